// SPDX-License-Identifier: GPL-3.0-or-later
#include "bench/peers.h"

#include <QStandardItemModel>
#include <qcustomplot.h>

namespace cairn::bench {
namespace {

std::unique_ptr<QTableView> tableOf(int rows)
{
    auto table = std::make_unique<QTableView>();
    auto* model = new QStandardItemModel(rows, 6, table.get());
    for (int cell = 0; cell < rows * model->columnCount(); ++cell)
        model->setItem(cell / model->columnCount(), cell % model->columnCount(),
                       new QStandardItem(QString::number(cell)));
    table->setModel(model);
    table->resize(1366, 768);
    return table;
}

} // namespace

double fillStandardTable(int rows)
{
    QElapsedTimer clock;
    clock.start();
    const auto table = tableOf(rows);
    std::ignore = table->grab();
    return double(clock.nsecsElapsed()) / 1e6;
}

double plotDirectly(const Series& points, int curves, QSize size)
{
    QVector<double> steps;
    QVector<double> values;
    for (const Point point : points) {
        steps << point.step;
        values << point.value;
    }
    QCustomPlot plot;
    plot.resize(size);
    QElapsedTimer clock;
    clock.start();
    for (int curve = 0; curve < curves; ++curve)
        plot.addGraph()->setData(steps, values, true);
    plot.rescaleAxes();
    std::ignore = plot.grab();
    return double(clock.nsecsElapsed()) / 1e6;
}

std::unique_ptr<QTableView> bareTable()
{
    auto table = tableOf(1);
    table->show();
    return table;
}

} // namespace cairn::bench
