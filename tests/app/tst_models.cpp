// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/checkpointmodel.h"
#include "app/models/csvexport.h"
#include "app/models/plot.h"
#include "app/models/runtreemodel.h"
#include "app/models/tensortree.h"
#include "app/models/treemap.h"
#include "app/session.h"
#include "app/settings.h"
#include "service/service.h"
#include "support/testdir.h"

#include <QAbstractItemModelTester>

#include <algorithm>
#include <cmath>

using namespace cairn;
using namespace cairn::app;
using namespace cairn::test;

namespace {

/// One column of a model, with children in brackets.
QString columnOf(const QAbstractItemModel& model, int column, const QModelIndex& parent = {})
{
    QStringList cells;
    for (int row = 0; row < model.rowCount(parent); ++row) {
        const QModelIndex first = model.index(row, 0, parent);
        cells << model.index(row, column, parent).data().toString()
                     + (model.hasChildren(first) ? "[" + columnOf(model, column, first) + "]" : "");
    }
    return cells.join(' ');
}

} // namespace

class ModelsTest : public QObject {
    Q_OBJECT

    const std::unique_ptr<Client> m_client = makeService();

private Q_SLOTS:
    void theTreeFollowsTheDisk()
    {
        const TestDir dir;
        for (const char* run : {"sweep/run10", "sweep/run9", "alone"})
            dir.writeRun(run, {1});
        Session session(*m_client);
        RunTreeModel model(session);
        const QAbstractItemModelTester tester(&model);
        session.open(dir.path());
        QTRY_VERIFY(session.jobs().isIdle());
        QCOMPARE(columnOf(model, 0), "alone sweep[run9 run10]");
        QCOMPARE(model.totalBytes(), 3 * session.current()->run.bytes);
        QCOMPARE(RunTreeModel::runAt(model.indexOf(dir / "sweep/run9")), dir / "sweep/run9");

        std::filesystem::remove_all(dir / "sweep");
        session.refresh();
        QTRY_VERIFY(session.jobs().isIdle());
        QCOMPARE(columnOf(model, 0), "alone");
        QCOMPARE(model.totalBytes(), session.current()->run.bytes);
    }

    void damageShowsInARunThatWasNeverOpened()
    {
        const TestDir dir;
        dir.writeRun("a", {1});
        dir.writeRun("b", {1, 2});
        dir.write("b/step_1.pt", weights(1).substr(0, 300));
        Session session(*m_client);
        session.open(dir.path());
        QTRY_VERIFY(session.jobs().isIdle());
        QCOMPARE(session.currentRunPath(), dir / "a");
        QCOMPARE(session.healthOf(*session.runs().at(dir / "b"))[Tone::Bad], 1U);
    }

    void checkpointsSortByValueWithNaNLast()
    {
        const TestDir dir;
        dir.writeRun(".", {10, NAN, 9, 0.5});
        Session session(*m_client);
        CheckpointModel model(session);
        const QAbstractItemModelTester tester(&model);
        session.open(dir.path());
        QTRY_VERIFY(session.jobs().isIdle());
        const int loss = CheckpointModel::firstMetricColumn;
        const QPersistentModelIndex first = model.index(0, 0);
        model.sort(loss, Qt::AscendingOrder);
        QCOMPARE(columnOf(model, loss), "0.5000 9 10 NaN");
        QCOMPARE(first.data().toString(), "step_1.pt");
        QCOMPARE(model.index(0, 0).data(Qt::AccessibleTextRole).toString(), "step_4.pt best latest");
        model.sort(loss, Qt::DescendingOrder);
        session.refresh();
        QTRY_VERIFY(session.jobs().isIdle());
        QCOMPARE(columnOf(model, loss), "10 9 0.5000 NaN");
    }

    void aValidationLapsesWhenTheFileChanges()
    {
        const TestDir dir;
        dir.writeRun(".", {1});
        Session session(*m_client);
        session.open(dir.path());
        QTRY_VERIFY(session.jobs().isIdle());
        Task task;
        session.record(must(session.client().ask(ValidateRequest{.paths = {dir.path()}, .device = "cpu"}, task)).at(0));
        QVERIFY(session.validationOf(session.current()->run.checkpoints[0]));
        dir.setAge("step_1.pt", 1000);
        session.refresh();
        QTRY_VERIFY(session.jobs().isIdle());
        QVERIFY(!session.validationOf(session.current()->run.checkpoints[0]));
    }

    void tensorsFormATreeWithInertTooltips()
    {
        const auto inspection = std::make_shared<Inspection>();
        for (const char* name : {"model.pt/fc.weight", "model.pt/fc.bias", "model.pt/a.b.<b>c", "step"})
            inspection->tensors.push_back(
                {.name = name, .dtype = "float32", .shape = {2, 3}, .elements = 6, .bytes = 24});
        TensorTreeModel model;
        const QAbstractItemModelTester tester(&model);
        model.setTree(std::make_shared<TensorTree>(makeTensorTree(inspection, "")));
        QCOMPARE(columnOf(model, 0), "model.pt[fc[weight bias] a.b.<b>c] step");
        QCOMPARE(columnOf(model, 3), "18[12[6 6] 6] 6");
        QVERIFY(model.indexOf("model.pt/a.b.<b>c").data(Qt::ToolTipRole).toString().contains("&lt;b&gt;"));

        const auto crowd = std::make_shared<Inspection>();
        for (int i = 0; i < 600; ++i)
            crowd->tensors.push_back({.name = fmt::format("w{}", i)});
        model.setTree(std::make_shared<TensorTree>(makeTensorTree(crowd, "")));
        QCOMPARE(model.indexOf("w599").parent().data().toString(), "[501–600]");
        model.setTree(std::make_shared<TensorTree>(makeTensorTree(crowd, "W5 99")));
        QCOMPARE(columnOf(model, 0), "w599");
    }

    void aLargeTableIsSortedOnAWorker()
    {
        JobRunner runner;
        RowsModel model;
        model.sortWith(runner);
        model.setRows({.columns = {{.title = "n", .isNumeric = true}}, .count = 5000, .cell = [](std::size_t row, int) {
                           return numberCell(double(row));
                       }});
        const QPersistentModelIndex first = model.index(0, 0);
        model.sort(0, Qt::DescendingOrder);
        QCOMPARE(first.row(), 0);
        QTRY_COMPARE(first.row(), 4999);
    }

    void namesStayTextInASpreadsheet()
    {
        const QStringList names{"1e5", "=cmd()", "Mar-1", "a,b", "plain"};
        RowsModel model;
        model.setRows({.columns = {{.title = "Name"}, {.title = "Loss", .isNumeric = true}},
                       .count = 5,
                       .cell = [&](std::size_t row, int column) {
                           return column == 0 ? Cell{names[int(row)]} : numberCell(-0.123456789);
                       }});
        const QString lines = QString::fromUtf8(csvOf(model)).replace('"', '\'').replace(",-0.123456789\r\n", " ");
        QCOMPARE(lines, "Name,Loss\r\n'=''1e5''' '=''=cmd()''' '=''Mar-1''' 'a,b' plain ");
        QVERIFY(csvOf(model).startsWith("\xEF\xBB\xBF"));
    }

    void aTraceKeepsItsSpikesAndItsGaps()
    {
        Series points;
        for (int i = 0; i < 100'000; ++i)
            points.push_back({double(i), i >= 500 && i < 700 ? NAN : 1.0});
        points[77'777].value = 50;
        const Trace trace(std::make_shared<Series>(points));
        for (const Span view : {Span{-1, 1e5}, Span{7e4, 8e4}, Span{77'770, 77'780}}) {
            const Series outline = trace.envelope(view, 300);
            QVERIFY(outline.size() <= 602);
            QVERIFY(std::ranges::count(outline, 50.0, &Point::value) == 1);
        }
        QVERIFY(trace.gaps() == std::vector({Span{500, 699}}));
        const Series smooth = smoothed(points, 100);
        QVERIFY(std::isnan(smooth[600].value));
        QCOMPARE(smooth[700].value, 1.0);
        QCOMPARE_LT(smooth[77'777].value, 1.3);
        QCOMPARE(smooth[77'767].value, smooth[77'787].value); // it does not lag
    }

    void timeComesFromTheLogOrElseFromTheFiles()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        for (const int step : {1, 2, 3})
            dir.setAge(fmt::format("step_{}.pt", step), 100'000 - step * 7200);
        const auto byTime = [&] {
            Task task;
            const auto data = std::make_shared<RunData>(must(TestService().run(dir.path(), Depth::Shallow, task)));
            return makePlot({{data}}, {.axis = XAxis::Time}, task);
        };
        QCOMPARE(byTime().axisTitle, "hours, judged by the times of the files");
        QCOMPARE(byTime().xOf(3), 4.0);
        dir.write("log.csv", "step,timestamp,val_loss\n1,1700000000,3\n2,1700000300,2\n3,1700000900,1\n");
        QCOMPARE(byTime().axisTitle, "minutes since the start");
        QCOMPARE(byTime().xOf(3), 15.0);
    }

    void tilesHaveTheirSharesAndDoNotOverlap()
    {
        const std::vector<double> sizes{6, 6, 4, 3, 2, 2, 1};
        const QRectF whole(10, 10, 60, 40);
        const std::vector<QRectF> tiles = squarify(sizes, whole);
        for (std::size_t i = 0; i < sizes.size(); ++i) {
            const QRectF inner = tiles.at(i).adjusted(0.01, 0.01, -0.01, -0.01);
            QCOMPARE(tiles[i].width() * tiles[i].height(), sizes[i] * 100);
            QVERIFY(whole.contains(inner));
            QCOMPARE(std::ranges::count_if(tiles, [&](const QRectF& tile) { return tile.intersects(inner); }), 1);
        }
    }

    void settingsOfVersion1Open()
    {
        const TestDir dir;
        const Settings settings(dir.copy("tests/fixtures/settings-v1.ini", "cairn.ini").c_str());
        QCOMPARE(settings.theme(), theme::Mode::Dark);
        QVERIFY(settings.recentFolders() == std::vector<Path>({"/data/my runs", "/data/sweep"}));
    }

    void theNewestReadWinsAndWorkStaysOffThisThread()
    {
        JobRunner runner;
        LatestJob latest(runner);
        std::vector<std::thread::id> delivered;
        const auto collect = [&](std::thread::id worker) { delivered.push_back(worker); };
        latest.start(
            JobKind::Reading,
            [](Job& job) {
                while (job.task.check())
                    std::this_thread::yield();
                return std::this_thread::get_id();
            },
            collect);
        latest.start(JobKind::Reading, [](Job&) { return std::this_thread::get_id(); }, collect);
        QTRY_VERIFY(runner.isIdle());
        QCOMPARE(delivered.size(), 1U);
        QVERIFY(delivered[0] != std::this_thread::get_id());
    }
};

QTEST_MAIN(ModelsTest)
#include "tst_models.moc"
