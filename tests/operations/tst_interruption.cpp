// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"

#include "support/faultyfilesystem.h"
#include "support/testdir.h"
#include "support/torchfile.h"

#include <algorithm>
#include <atomic>

using namespace cairn;
using namespace cairn::test;

namespace {

enum class Fault { PowerCut, PowerCutWithoutSwap, PowerCutWithLittleRoom, OneFailure, DiskFillsUp };

/// Deltas take only files of some size.
void writeRun(const TestDir& dir, bool isLarge = false)
{
    for (const std::string_view name : {"1", "2", "3", "0.backup"}) {
        dir.write(fmt::format("checkpoint-{}/model.safetensors", name),
                  isLarge ? trainedWeights(name[0] - '0', 1100) : weights(name[0]));
        dir.write(fmt::format("checkpoint-{}/training_state.json", name), fmt::format(R"({{"step": {}}})", name[0]));
    }
    dir.write("best_model/model.safetensors", weights(9));
}

Result<Plan> planOf(std::string_view action, const TestService& service, const TestDir& dir)
{
    Task task;
    const Path first = dir / "checkpoint-1";
    if (action == "prune" || action == "delete")
        return service.plan(PruneRequest{dir.path(), {.keepLast = 1, .permanent = action == "delete"}}, task);
    if (action == "promote" || action == "overwrite")
        return service.plan(
            PromoteRequest{.checkpoint = first, .permanent = action == "overwrite", .givesUpOnlyCopy = true}, task);
    if (action == "compress")
        return service.plan(CompressRequest{.paths = {dir.path()}}, task);
    if (action == "pack" || action == "delta")
        return service.plan(CompressRequest{.paths = {dir.path()},
                                            .compression = action == "pack" ? Compression::Pack : Compression::Delta},
                            task);
    if (action == "strip")
        return service.plan(StripRequest{.paths = {dir / "other/epoch_1.pt"}, .force = true}, task);
    if (action == "unzip-strip")
        return service.plan(StripRequest{.paths = {dir / "other/epoch_1.safetensors.gz"}, .force = true}, task);
    if (action == "export")
        return service.plan(ExportRequest{.checkpoint = first, .folder = dir / "served"}, task);
    if (action == "average")
        return service.plan(AverageRequest{.paths = {first, dir / "checkpoint-2"}, .file = dir / "mean.pt"}, task);
    if (action == "register")
        return service.plan(
            RegisterRequest{.checkpoint = dir / "other/epoch_1.pt", .registry = dir / "saved", .model = "m"}, task);
    if (action == "incremental")
        return service.plan(IncrementRequest{.paths = {dir / "other"}}, task);
    if (action == "standalone")
        return service.plan(StandAloneRequest{.paths = {dir / "other"}}, task);
    if (action == "publish")
        return service.plan(PublishRequest{.checkpoint = first}, task);
    if (action == "rank")
        return service.plan(RankRequest{dir / "other", {.name = "val_loss", .direction = Direction::Max}}, task);
    if (action == "unpin")
        return service.plan(PinRequest{.checkpoints = {first}, .pinned = false}, task);
    if (action == "keep")
        return service.plan(KeepRequest{{first}}, task);
    if (action == "pin")
        return service.plan(PinRequest{.checkpoints = {first}}, task);
    if (action == "note")
        return service.plan(NoteRequest{first, "text"}, task);
    if (action == "repair")
        return service.plan(RepairRequest{.folder = dir.path()}, task);
    if (action == "put-back")
        return service.plan(PutBackRequest{.folder = dir.path(), .items = {first}}, task);
    if (action == "empty")
        return service.plan(EmptyTrashRequest{.folder = dir.path()}, task);
    return action == "restore" ? service.plan(RestoreRequest{{dir.path()}}, task)
                               : service.plan(UndoRequest{.folder = dir.path()}, task);
}

/// The contents of every file, unpacked and wherever it lies, that is not a mere draft.
std::set<std::string> surviving(const TestDir& dir)
{
    std::set<std::string> contents;
    for (const auto& [name, bytes] : dir.snapshot(true)) {
        if (!containsAny(name, {"staging/", "packs/"}))
            contents.insert({bytes, must(originalOf(dir / name))});
    }
    return contents;
}

/// Applies a plan with a fault at the given call. Returns whether there was such a call.
bool applyWithFault(const Plan& plan, Fault fault, int failAt)
{
    FaultyFileSystem faulty;
    faulty.canExchange = fault != Fault::PowerCutWithoutSwap;
    if (fault == Fault::PowerCutWithLittleRoom) // one file at a time, so every call is reached in a fixed order
        faulty.spaceLeft = 3 * plan.items.at(0).bytesAfter;
    std::atomic<int> calls = 0;
    faulty.beforeChange = [&](const Path& path) {
        const int call = calls++;
        const bool fails = call == failAt || (call > failAt && fault != Fault::OneFailure);
        return fails ? systemFailure(fault >= Fault::OneFailure ? ENOSPC : EIO, path, "cannot write") : Result<>();
    };
    Task task;
    const Outcome outcome = TestService(faulty).apply(plan, task);
    if (calls <= failAt && outcome.error)
        throw std::runtime_error(outcome.error->text());
    if (fault < Fault::OneFailure) {
        faulty.dropUnsyncedData();
        faulty.dropUnsyncedNames();
    }
    return calls > failAt;
}

/// The checkpoint folders, under their own names, that lack a file.
std::string brokenFolders(const TestDir& dir)
{
    std::string broken;
    for (const DirEntry& entry : must(realFileSystem().list(dir.path()))) {
        if (entry.name.starts_with("checkpoint-") && must(realFileSystem().list(dir / entry.name)).size() < 2)
            broken += entry.name;
    }
    return broken;
}

/// Without the record of a promotion, which has the time in it.
Snapshot timeless(Snapshot files)
{
    files.erase("best_model/best_model_info.json");
    return files;
}

/// How far apart the calls are that fail in turn.
int stride()
{
    return std::max(qEnvironmentVariableIntValue("CAIRN_FAULT_STRIDE"), 1);
}

/// Two processes may share the rows, as the even and the odd half.
bool takesNextRow()
{
    static int row = 0;
    const QByteArray half = qgetenv("CAIRN_FAULT_HALF");
    return half.isEmpty() || (row++ % 2 == 0) == (half == "even");
}

const char* nameOfFault(Fault fault)
{
    switch (fault) {
    case Fault::PowerCut:
        return "power cut";
    case Fault::PowerCutWithoutSwap:
        return "power cut without swap";
    case Fault::PowerCutWithLittleRoom:
        return "power cut with little room";
    case Fault::OneFailure:
        return "one failure";
    case Fault::DiskFillsUp:
        return "disk fills up";
    }
    return "";
}

void addFaults(const char* actions)
{
    std::vector faults{Fault::PowerCut, Fault::OneFailure, Fault::DiskFillsUp};
    if (containsAny(actions, {"promote", "overwrite"}))
        faults.push_back(Fault::PowerCutWithoutSwap);
    if (std::string_view(actions).ends_with("restore"))
        faults.push_back(Fault::PowerCutWithLittleRoom);
    for (const Fault fault : faults) {
        if (takesNextRow())
            QTest::addRow("%s, %s", actions, nameOfFault(fault)) << QByteArray(actions) << int(fault);
    }
}

} // namespace

class InterruptionTest : public QObject {
    Q_OBJECT

private:
    /// Applies all the actions but the last, and plans that.
    Plan prepare(const QByteArray& actions, const TestDir& dir) const
    {
        const QList<QByteArray> steps = actions.split(' ');
        for (const QByteArray& step : steps.first(steps.size() - 1))
            mustApply(m_service, planOf(step.toStdString(), m_service, dir));
        return must(planOf(steps.last().toStdString(), m_service, dir));
    }

    FaultyFileSystem m_healthy; ///< for its speed: it does not really sync
    TestService m_service{m_healthy};
    Task m_task;
    TestDir m_programs; ///< with a stand-in for wandb, which uploads nothing

private Q_SLOTS:
    void initTestCase()
    {
        m_programs.write("wandb", "#!/bin/sh\n");
        std::filesystem::permissions(m_programs / "wandb", std::filesystem::perms::owner_all);
        qputenv("PATH", m_programs.path().c_str());
    }

    void everyStepCanFail_data()
    {
        QTest::addColumn<QByteArray>("actions"); // the last is the one that is interrupted
        QTest::addColumn<int>("fault");
        for (const char* actions : {"prune",
                                    "promote",
                                    "compress",
                                    "compress restore",
                                    "keep",
                                    "pin",
                                    "note",
                                    "repair",
                                    "prune put-back",
                                    "prune undo",
                                    "promote undo",
                                    "compress undo",
                                    "keep undo",
                                    "repair undo",
                                    "strip",
                                    "strip undo",
                                    "unzip-strip",
                                    "unzip-strip undo",
                                    "export",
                                    "average",
                                    "average undo",
                                    "register",
                                    "pack",
                                    "pack restore",
                                    "delta",
                                    "delta restore",
                                    "delta restore undo",
                                    "incremental",
                                    "incremental undo",
                                    "incremental standalone",
                                    "incremental standalone undo",
                                    "publish",
                                    "publish undo",
                                    "rank",
                                    "pin unpin",
                                    "export undo",
                                    "register undo"})
            addFaults(actions);
    }
    void everyStepCanFail()
    {
        QFETCH(QByteArray, actions);
        QFETCH(int, fault);
        int failAt = fault % stride();
        for (bool reached = true; reached; failAt += stride()) {
            const TestDir dir;
            writeRun(dir, actions.startsWith("delta"));
            if (actions.startsWith("strip") || actions.startsWith("register"))
                dir.copy("resources/samples/classifier/diverged/checkpoints/step_40.pt", "other/epoch_1.pt");
            if (actions.startsWith("unzip"))
                dir.write("other/epoch_1.safetensors.gz", gzipped(weights(7), 0));
            for (int epoch = 0; epoch < 3 && (actions.startsWith("incremental") || actions == "rank"); ++epoch)
                dir.write(fmt::format("other/epoch_{}.pt", epoch),
                          epochFile(epoch, 1, fmt::format(R"(, "val_loss": {})", epoch)));
            const Snapshot original = dir.snapshot();
            reached = applyWithFault(prepare(actions, dir), Fault(fault), failAt);

            const std::set<std::string> left = surviving(dir);
            for (const auto& [name, bytes] : original)
                QVERIFY2(left.contains(bytes), fmt::format("{} was lost at call {}", name, failAt).c_str());
            QCOMPARE(brokenFolders(dir), "");
            must(m_service.recover(dir.path(), m_task));
            for (const Run& run : must(m_service.scan({dir.path(), Depth::Names}, m_task)).runs)
                QVERIFY(!run.stateProblem);
            for (int changes = 0; changes < 3 && m_service.plan(UndoRequest{.folder = dir.path()}, m_task); ++changes)
                mustApply(m_service, m_service.plan(UndoRequest{.folder = dir.path()}, m_task));
            QVERIFY2(dir.snapshot() == original, fmt::format("not restored after call {}", failAt).c_str());
            if (actions.startsWith("delta")) {
                mustApply(m_service, planOf("note", m_service, dir));
                QVERIFY2(must(m_service.run(dir.path(), Depth::Names, m_task)).run.orphans.empty(),
                         fmt::format("a pack was orphaned by call {}", failAt).c_str());
            }
        }
        QVERIFY(failAt > 10);
    }

    void aDeletionIsFinishedOrRolledBack_data()
    {
        QTest::addColumn<QByteArray>("actions");
        QTest::addColumn<int>("fault");
        for (const char* actions : {"delete", "overwrite", "prune empty"})
            addFaults(actions);
    }
    void aDeletionIsFinishedOrRolledBack()
    {
        QFETCH(QByteArray, actions);
        QFETCH(int, fault);
        const auto setUp = [&](const TestDir& dir) {
            writeRun(dir);
            dir.writeRegistry({1, 3, 2});
            return prepare(actions, dir);
        };
        const TestDir model;
        const Plan modelPlan = setUp(model);
        const Snapshot before = timeless(model.snapshot());
        mustApply(m_service, modelPlan);
        const Snapshot after = timeless(model.snapshot());

        int failAt = fault % stride();
        for (bool reached = true; reached; failAt += stride()) {
            const TestDir dir;
            reached = applyWithFault(setUp(dir), Fault(fault), failAt);
            QCOMPARE(brokenFolders(dir), "");
            must(m_service.recover(dir.path(), m_task));
            // A disk with no room for any journal leaves hidden debris, or entries for a repair to drop.
            if (Fault(fault) >= Fault::OneFailure)
                mustApply(m_service, m_service.plan(PruneRequest{dir.path(), {.leftovers = true, .permanent = true}},
                                                    m_task, {.settleSeconds = 0}));
            const Snapshot now = timeless(dir.snapshot());
            if (now != before && now != after) {
                const std::string halfDone = fmt::format("half done after call {}", failAt);
                QVERIFY2(Fault(fault) >= Fault::OneFailure, halfDone.c_str());
                for (const auto& [name, bytes] : after) {
                    if (name.ends_with("metadata.json"))
                        continue;
                    QVERIFY2(now.contains(name), fmt::format("{}: {} is missing", halfDone, name).c_str());
                    QVERIFY2(now.at(name) == bytes, fmt::format("{}: {} differs", halfDone, name).c_str());
                }
            }
            if (const auto undo = m_service.plan(UndoRequest{.folder = dir.path()},
                                                 m_task)) // it must not bring back half a checkpoint
                mustApply(m_service, undo);
            QCOMPARE(brokenFolders(dir), "");
        }
        QVERIFY(failAt > 5);
    }

    void rebasingCanFailAnywhere_data()
    {
        QTest::addColumn<QByteArray>("actions");
        QTest::addColumn<int>("fault");
        addFaults("rebase");
        addFaults("orphans");
    }
    void rebasingCanFailAnywhere()
    {
        QFETCH(QByteArray, actions);
        QFETCH(int, fault);
        const auto nameOfStep = [](int step) { return fmt::format("step_{}.pt.cairn", step); };
        int failAt = fault % stride();
        for (bool reached = true; reached; failAt += stride()) {
            const TestDir dir;
            for (int step = 1; step <= 5; ++step)
                dir.write(fmt::format("step_{}.pt", step), trainedWeights(step, 1100));
            mustApply(m_service, m_service.plan(CompressRequest{.paths = {dir.path()},
                                                                .level = 6,
                                                                .force = true,
                                                                .compression = Compression::Delta},
                                                m_task));
            std::filesystem::remove(dir / nameOfStep(5));
            const bool dropsOrphans = actions == "orphans";
            const Plan plan = must(
                dropsOrphans
                    ? m_service.plan(DropOrphansRequest{{dir.path()}}, m_task)
                    : m_service.plan(RemoveRequest{.checkpoints = {dir / nameOfStep(2)}, .permanent = true}, m_task));
            reached = applyWithFault(plan, Fault(fault), failAt);
            for (const bool isRecovered : {false, true}) {
                if (isRecovered)
                    mustApply(m_service, m_service.plan(PinRequest{.checkpoints = {dir / nameOfStep(1)}}, m_task));
                for (int step = 1; step <= 4; ++step) {
                    if (step == 2 && !dir.has(nameOfStep(2)))
                        continue;
                    QVERIFY2(must(originalOf(dir / nameOfStep(step))) == trainedWeights(step, 1100),
                             fmt::format("step {} differs after call {}", step, failAt).c_str());
                }
            }
            if (dropsOrphans)
                continue;
            mustApply(m_service, m_service.plan(RestoreRequest{{dir / nameOfStep(5)}}, m_task));
            QVERIFY(contentsOf(dir / "step_5.pt") == trainedWeights(5, 1100));
        }
        QVERIFY(failAt > 20);
    }

    void restoringAnOrphanBesideOthersCanFailAnywhere_data()
    {
        QTest::addColumn<QByteArray>("actions");
        QTest::addColumn<int>("fault");
        addFaults("orphan");
    }
    void restoringAnOrphanBesideOthersCanFailAnywhere()
    {
        QFETCH(int, fault);
        int failAt = fault % stride();
        for (bool reached = true; reached; failAt += stride()) {
            const TestDir dir;
            for (int step = 1; step <= 3; ++step)
                dir.write(fmt::format("step_{}.pt", step), trainedWeights(step, 1100));
            const Snapshot original = dir.snapshot();
            mustApply(m_service, m_service.plan(CompressRequest{.paths = {dir.path()},
                                                                .level = 6,
                                                                .force = true,
                                                                .compression = Compression::Delta},
                                                m_task));
            std::filesystem::remove(dir / "step_3.pt.cairn");
            reached = applyWithFault(must(planOf("restore", m_service, dir)), Fault(fault), failAt);
            for (const char* name : {"step_1.pt.cairn", "step_2.pt.cairn"}) { // what it did not get to is taken away
                if (!dir.has(std::string(name, 9)))
                    std::filesystem::remove(dir / name);
            }
            must(m_service.recover(dir.path(), m_task));
            mustApply(m_service, planOf("restore", m_service, dir));
            QVERIFY2(dir.snapshot() == original, fmt::format("not restored after call {}", failAt).c_str());
        }
        QVERIFY(failAt > 20);
    }

    void aChangeBehindALinkCanFailAnywhere_data()
    {
        QTest::addColumn<QByteArray>("actions");
        QTest::addColumn<int>("fault");
        addFaults("prune");
        addFaults("promote");
    }
    void aChangeBehindALinkCanFailAnywhere()
    {
        QFETCH(QByteArray, actions);
        QFETCH(int, fault);
        int failAt = fault % stride();
        for (bool reached = true; reached; failAt += stride()) {
            const TestDir dir;
            dir.writeRun("scratch", {3, 2, 1});
            dir.write("scratch/best.pt", weights(9));
            dir.move("scratch/log.csv", "run/log.csv");
            dir.link("run/checkpoints", dir / "scratch");
            const Snapshot original = dir.snapshot();
            const Plan plan =
                must(actions == "prune"
                         ? m_service.plan(PruneRequest{dir / "run", {.keepLast = 1}}, m_task)
                         : m_service.plan(PromoteRequest{.checkpoint = dir / "run/checkpoints/step_1.pt"}, m_task));
            reached = applyWithFault(plan, Fault(fault), failAt);
            must(m_service.recover(dir / "run", m_task));
            if (const auto undo = m_service.plan(UndoRequest{.folder = dir / "run"}, m_task))
                mustApply(m_service, undo);
            QVERIFY2(dir.snapshot() == original, fmt::format("not restored after call {}", failAt).c_str());
        }
        QVERIFY(failAt > 20);
    }

    void movingStateOutCanFailAnywhere_data()
    {
        QTest::addColumn<QByteArray>("actions");
        QTest::addColumn<int>("fault");
        addFaults("move");
    }
    void movingStateOutCanFailAnywhere()
    {
        QFETCH(int, fault);
        const auto moveOut = [&](const TestDir& dir) { must(m_service.recover(dir.path(), m_task)); };
        const auto essentials = [](const TestDir& dir) {
            Snapshot files = dir.snapshot(true);
            std::erase_if(files, [](const auto& file) {
                return containsAny(file.first, {"/lock", "staging/", "references.json"});
            });
            return files;
        };
        const TestDir model;
        model.copy("tests/fixtures/state-v1-accelerate", ".");
        moveOut(model);
        int failAt = fault % stride();
        for (bool reached = true; reached; failAt += stride()) {
            const TestDir dir;
            dir.copy("tests/fixtures/state-v1-accelerate", ".");
            reached = applyWithFault(must(planOf("repair", m_service, dir)), Fault(fault), failAt);
            const Run run = must(m_service.run(dir.path(), Depth::Names, m_task)).run;
            QVERIFY(run.find(dir / "checkpoints/checkpoint_1")->pinned);
            moveOut(dir);
            QVERIFY2(essentials(dir) == essentials(model), fmt::format("not whole after call {}", failAt).c_str());
        }
        QVERIFY(failAt > 40);
    }

    void anOriginalStaysIfItsReplacementReadsBackWrong()
    {
        for (const char* action : {"compress", "pack", "delta", "promote", "delta restore"}) {
            const TestDir dir;
            writeRun(dir, true);
            const Plan plan = prepare(action, dir);
            const Snapshot original = dir.snapshot();
            FaultyFileSystem fs;
            fs.corruptsWrites = true;
            const TestService service(fs);
            Task task;
            VERIFY_CONTAINS(service.apply(plan, task).error.value().text(), "did not read back the same");
            QCOMPARE(dir.snapshot(), original);
        }
    }

    void cancellingKeepsWhatIsDoneAndItCanBeUndone_data()
    {
        QTest::addColumn<QByteArray>("action");
        for (const char* action : {"compress", "pack"})
            QTest::newRow(action) << QByteArray(action);
    }
    void cancellingKeepsWhatIsDoneAndItCanBeUndone()
    {
        QFETCH(QByteArray, action);
        const TestDir dir;
        writeRun(dir);
        const Snapshot original = dir.snapshot();
        const TestService service;
        std::stop_source stop;
        Task task(stop.get_token(), [&](const Progress& progress) {
            if (contains(progress.activity, "checkpoint-2"))
                stop.request_stop();
        });
        const Outcome outcome = service.apply(must(planOf(action.toStdString(), service, dir)), task);
        QCOMPARE(outcome.error.value().kind, ErrorKind::Cancelled);
        QCOMPARE(dir.names(outcome.items), "checkpoint-1/model.safetensors");
        mustApply(service, planOf("undo", service, dir));
        QCOMPARE(dir.snapshot(), original);
    }
};

QTEST_APPLESS_MAIN(InterruptionTest)
#include "tst_interruption.moc"
