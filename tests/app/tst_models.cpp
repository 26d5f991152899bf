// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/checkpointmodel.h"
#include "app/models/reports.h"
#include "app/models/runtreemodel.h"
#include "app/session.h"
#include "support/testdir.h"

#include <QAbstractItemModelTester>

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

private Q_SLOTS:
    void theTreeFollowsTheDisk()
    {
        const TestDir dir;
        for (const char* run : {"sweep/run10", "sweep/run9", "alone"})
            dir.writeRun(run, {1});
        Session session;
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

    void checkpointsSortByValueWithNaNLast()
    {
        const TestDir dir;
        dir.writeRun(".", {10, NAN, 9, 0.5});
        Session session;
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
        Session session;
        session.open(dir.path());
        QTRY_VERIFY(session.jobs().isIdle());
        Task task;
        session.record(must(session.workspace().validate({dir.path()}, {"cpu"}, task)).at(0));
        QVERIFY(session.validationOf(session.current()->run.checkpoints[0]));
        dir.setAge("step_1.pt", 1000);
        session.refresh();
        QTRY_VERIFY(session.jobs().isIdle());
        QVERIFY(!session.validationOf(session.current()->run.checkpoints[0]));
    }

    void reportsAreSoundModelsAndTooltipsAreInert()
    {
        const auto inspection = std::make_shared<Inspection>();
        inspection->tensors.push_back({"<b>w</b>", "float32", {2, 3}, 6, 24});
        inspection->values.push_back({"epoch", std::int64_t(3)});
        const auto comparison = std::make_shared<Comparison>();
        comparison->tensors.push_back({"both"});
        comparison->onlyInA = {"old"};
        comparison->onlyInB = {"new"};
        RowsModel model;
        const QAbstractItemModelTester tester(&model);
        model.setRows(tensorRows(inspection));
        QCOMPARE(columnOf(model, 1), "2×3");
        QVERIFY(model.index(0, 0).data(Qt::ToolTipRole).toString().contains("&lt;b&gt;"));
        model.setRows(valueRows(inspection));
        QCOMPARE(columnOf(model, 1), "3");
        model.setRows(tensorDifferenceRows(comparison));
        QCOMPARE(columnOf(model, 0), "both old new");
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
