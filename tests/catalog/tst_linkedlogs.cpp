// SPDX-License-Identifier: GPL-3.0-or-later
// How a run finds its logs, and a log its run.
#include "base/text.h"
#include "support/networks.h"
#include "support/planning.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const std::string secondIsBest = "step,val_loss\n1,3\n2,1\n3,2\n";

void writeThreeSaves(const TestDir& dir, const Path& folder)
{
    for (int step = 1; step <= 3; ++step)
        dir.write(folder / fmt::format("step_{}.pt", step), network(0, step));
}

} // namespace

class LinkedLogsTest : public Planning {
    Q_OBJECT

private:
    History historyOf(const Path& path) { return must(m_service.run(path, Depth::Shallow, m_task)).history; }

private Q_SLOTS:
    void aLogElsewhereIsFound_data()
    {
        QTest::addColumn<QByteArray>("saves");
        QTest::addColumn<QByteArray>("log");
        struct Case {
            const char* name;
            QByteArray saves;
            QByteArray log;
        };
        const std::vector<Case> cases{
            {.name = "by name", .saves = "otter/checkpoints", .log = "tensorboard_logs/otter/metrics.csv"},
            {.name = "by name, side by side", .saves = "checkpoints/otter", .log = "logs/otter/metrics.csv"},
            {.name = "by run id",
             .saves = "project/k2rn7/checkpoints",
             .log = "wandb/run-20260101_100000-k2rn7/log.csv"},
            {.name = "by place", .saves = "tf_ckpts", .log = "logs/metrics.csv"},
        };
        for (const Case& each : cases)
            QTest::newRow(each.name) << each.saves << each.log;
    }
    void aLogElsewhereIsFound()
    {
        QFETCH(QByteArray, saves);
        QFETCH(QByteArray, log);
        const TestDir dir;
        writeThreeSaves(dir, saves.toStdString());
        dir.write(log.toStdString(), secondIsBest);
        const std::vector<Run> runs = scan(dir.path());
        QCOMPARE(runs.size(), 1U);
        QCOMPARE(nameOf(runs[0].best), "step_2.pt");
    }

    void aLogThatMayBeAnotherRunsIsNotTaken()
    {
        const TestDir dir;
        writeThreeSaves(dir, "first");
        writeThreeSaves(dir, "second");
        dir.write("logs/metrics.csv", secondIsBest);
        QVERIFY(run(dir / "first").logs.empty());
    }

    void aLogWithNoCheckpointYetIsARun()
    {
        const TestDir dir;
        dir.writeRun("old", {2, 1});
        dir.write("old/tb/early/metrics.csv", secondIsBest);
        dir.write("new/logs/metrics.csv", secondIsBest);
        dir.write("tables/results.csv", "name,value\na,1\n");
        QCOMPARE(dir.names(scan(dir.path())), "new old");
        QCOMPARE(historyOf(dir / "new").series.at("val_loss").size(), 3U);
        QCOMPARE(run(dir.path()).path, dir / "old");
    }

    void aTrainersSaveHasItsCurvesUnderAnyNameAndTakesLaterScores()
    {
        const TestDir dir;
        const std::string state =
            R"({"global_step": 2, "log_history": [{"step": 1, "loss": 2}, {"step": 2, "loss": 1}]})";
        for (const Path folder : {"handed-on", "out/checkpoint-1", "out/checkpoint-2"}) {
            dir.write(folder / "model.safetensors", network(0, 1));
            dir.write(folder / "trainer_state.json", state);
        }
        dir.write("out/later.csv", "step,test_acc\n1,0.9\n2,0.8\n");
        QCOMPARE(historyOf(dir / "handed-on").series.at("loss").size(), 2U);
        QCOMPARE(
            nameOf(must(m_service.ask(BestRequest{.path = dir / "out", .metric = {.name = "test_acc"}}, m_task)).path),
            "checkpoint-1");
    }

    void countedSavesTakeTheEvaluationsInTurn()
    {
        const TestDir dir;
        for (int index = 0; index < 3; ++index) {
            dir.write(fmt::format("checkpoints/checkpoint_{}/model.safetensors", index), network(0, index));
            dir.write(fmt::format("checkpoints/checkpoint_{}/random_states_0.pkl", index), results(0));
        }
        dir.write("logs/metrics.csv", "step,val_loss\n60,3\n120,1\n180,2\n");
        QCOMPARE(nameOf(run(dir.path()).best), "checkpoint_1");
        dir.write("logs/metrics.csv", "step,val_loss\n60,3\n120,1\n");
        QVERIFY(run(dir.path()).best.empty());
    }

    void aTextColumnSplitsOnlyWhatRepeatsItsSteps()
    {
        const TestDir dir;
        dir.write("log.csv", "step,stage,loss\n1,warmup,4\n2,warmup,3\n3,main,2\n4,main,1\n");
        QCOMPARE(historyOf(dir.path()).series.at("loss").size(), 4U);
        dir.write("log.csv", "step,fold,loss\n1,a,4\n2,a,3\n1,b,2\n2,b,1\n");
        QCOMPARE(historyOf(dir.path()).series.at("b/loss").size(), 2U);
    }
};

QTEST_APPLESS_MAIN(LinkedLogsTest)
#include "tst_linkedlogs.moc"
