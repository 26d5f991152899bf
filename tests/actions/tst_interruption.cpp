// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "codec/wrapper.h"
#include "support/faultyfilesystem.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;

namespace {

void writeRun(const TestDir& dir)
{
    for (const int step : {1, 2, 3}) {
        dir.write(fmt::format("checkpoint-{}/model.safetensors", step), weights(float(step)));
        dir.write(fmt::format("checkpoint-{}/training_state.json", step), fmt::format(R"({{"step": {}}})", step));
    }
    dir.write("best_model/model.safetensors", weights(9));
}

Result<Plan> planOf(std::string_view action, const Workspace& workspace, const TestDir& dir)
{
    Task task;
    if (action == "prune")
        return workspace.planPrune(dir.path(), {1}, {}, task);
    if (action == "promote")
        return workspace.planPromote(dir / "checkpoint-1", false, {}, task);
    if (action == "compress")
        return workspace.planCompress({dir.path()}, {}, {}, task);
    return action == "restore" ? workspace.planRestore({dir.path()}, {}, task) : workspace.planUndo(dir.path(), task);
}

/// The contents of every file, unpacked and wherever it lies, that is not a mere draft.
std::set<std::string> surviving(const TestDir& dir)
{
    std::set<std::string> contents;
    for (const auto& [name, bytes] : dir.snapshot(true)) {
        if (!contains(name, "staging/"))
            contents.insert(
                name.ends_with(".gz") ? must(must(unwrap(memorySource(bytes), gzipWrapper(), {}))->head(MiB)) : bytes);
    }
    return contents;
}

} // namespace

class InterruptionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyStepCanFail_data()
    {
        QTest::addColumn<QByteArray>("actions"); // the last is the one that is interrupted
        QTest::addColumn<bool>("powerCut");
        for (const char* actions :
             {"prune", "promote", "compress", "compress restore", "prune undo", "promote undo", "compress undo"}) {
            QTest::addRow("%s, power cut", actions) << QByteArray(actions) << true;
            QTest::addRow("%s, one write fails", actions) << QByteArray(actions) << false;
        }
    }
    void everyStepCanFail()
    {
        QFETCH(QByteArray, actions);
        QFETCH(bool, powerCut);
        Task task;
        int failAt = 0;
        for (bool reached = true; reached; ++failAt) {
            const TestDir dir;
            writeRun(dir);
            const Snapshot original = dir.snapshot();
            FaultyFileSystem healthy;
            const Workspace workspace(healthy);
            const auto steps = actions.split(' ');
            if (steps.size() > 1)
                mustApply(workspace, planOf(steps[0].toStdString(), workspace, dir));
            const Plan plan = must(planOf(steps.last().toStdString(), workspace, dir));

            FaultyFileSystem faulty;
            int calls = 0;
            faulty.beforeChange = [&](const Path& path) {
                const int call = calls++;
                return call == failAt || (powerCut && call > failAt) ? systemFailure(ENOSPC, path, "cannot write")
                                                                     : Result<>();
            };
            const Outcome outcome = Workspace(faulty).apply(plan, task);
            reached = calls > failAt;
            QVERIFY(reached || !outcome.error);
            faulty.dropUnsyncedData();

            const std::set<std::string> left = surviving(dir);
            for (const auto& [name, bytes] : original)
                QVERIFY2(left.contains(bytes), fmt::format("{} was lost at call {}", name, failAt).c_str());
            must(workspace.recover({dir.path()}, task));
            for (int changes = 0; changes < 3 && workspace.planUndo(dir.path(), task); ++changes)
                mustApply(workspace, workspace.planUndo(dir.path(), task));
            QVERIFY2(dir.snapshot() == original, fmt::format("not restored after call {}", failAt).c_str());
        }
        QVERIFY(failAt > 10);
    }

    void anOriginalStaysIfItsReplacementReadsBackWrong()
    {
        for (const char* action : {"compress", "promote"}) {
            const TestDir dir;
            writeRun(dir);
            const Snapshot original = dir.snapshot();
            FaultyFileSystem fs;
            fs.corruptsWrites = true;
            const Workspace workspace(fs);
            Task task;
            VERIFY_CONTAINS(workspace.apply(must(planOf(action, workspace, dir)), task).error.value().text(),
                            "did not read back the same");
            QCOMPARE(dir.snapshot(), original);
        }
    }

    void cancellingKeepsWhatIsDoneAndItCanBeUndone()
    {
        const TestDir dir;
        writeRun(dir);
        const Snapshot original = dir.snapshot();
        const Workspace workspace;
        std::stop_source stop;
        Task task(stop.get_token(), [&](const Progress& progress) {
            if (contains(progress.activity, "checkpoint-2"))
                stop.request_stop();
        });
        const Outcome outcome = workspace.apply(must(planOf("compress", workspace, dir)), task);
        QCOMPARE(outcome.error.value().kind, ErrorKind::Cancelled);
        QCOMPARE(dir.names(outcome.items), "checkpoint-1/model.safetensors");
        mustApply(workspace, planOf("undo", workspace, dir));
        QCOMPARE(dir.snapshot(), original);
    }
};

QTEST_APPLESS_MAIN(InterruptionTest)
#include "tst_interruption.moc"
