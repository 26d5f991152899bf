// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"
#include "support/torchfile.h"

#include <algorithm>
#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules justTheLast{.keepLast = 1};

/// Weights of which only one value in the middle is trained.
std::string barelyTrained(float value)
{
    std::vector<float> values(100'000, 0.5F);
    values[50'000] = value;
    return safetensors({{"embed.weight", values}});
}

void writeEpochs(const TestDir& dir, const Path& run, int body)
{
    for (int epoch = 0; epoch < 4; ++epoch)
        dir.write(run / fmt::format("epoch_{}.pt", epoch), epochFile(epoch, body));
}

/// As a trainer writes it, with no digest.
std::string incrementOn(const Path& base, std::string_view head = "[1, 1]")
{
    return torchFile(fmt::format(R"({{"epoch": 1, "is_full": false, "base_checkpoint": "{}",
                                      "model_state_dict": {{"head.weight": {}}}}})",
                                 base.native(), head));
}

} // namespace

/// In doubt, Cairn keeps the file and says why.
class DoubtsTest : public Planning {
    Q_OBJECT

private:
    WatchRound watch(const Path& folder, const RetentionRules& rules = justTheLast)
    {
        return must(TestService().ask(WatchRequest{.folder = folder, .rules = rules, .applies = true},
                                      m_task)); // each round is as after a restart
    }

    Result<Plan> standAlone(const Path& path)
    {
        return m_service.plan(StandAloneRequest{.paths = {path}, .permanent = true}, m_task);
    }
    Pick best(const Path& path) { return must(m_service.ask(BestRequest{.path = path}, m_task)); }

private Q_SLOTS:
    void aWatchPassesOverALogThatIsBeingRewritten_data()
    {
        QTest::addColumn<QByteArray>("log");
        QTest::newRow("empty") << QByteArray("");
        QTest::newRow("heading") << QByteArray("step,val_loss\n");
        QTest::newRow("half") << QByteArray("step,val_loss\n1,4\n");
        QTest::newRow("gone") << QByteArray("-");
    }
    void aWatchPassesOverALogThatIsBeingRewritten()
    {
        QFETCH(QByteArray, log);
        const TestDir dir;
        dir.writeRun("run", {4, 1, 3});
        QCOMPARE(dir.names(watch(dir / "run").removed), "run/step_1.pt");
        dir.write("run/step_4.pt", weights(4));
        dir.write("run/log.csv", log.toStdString());
        if (log == "-")
            std::filesystem::remove(dir / "run/log.csv");
        for (int round = 0; round < 2; ++round) {
            const WatchRound passed = watch(dir / "run");
            QVERIFY(passed.removed.empty());
            VERIFY_CONTAINS(passed.warnings.at(0).text, "log.csv");
        }
        dir.write("run/log.csv", "step,val_loss\n1,4\n2,1\n3,3\n4,0.5\n");
        QCOMPARE(dir.names(watch(dir / "run").removed), "run/step_2.pt run/step_3.pt");
    }

    void aWatchRemembersABestThatTheLogHasForgotten()
    {
        const TestDir dir;
        dir.writeRun("run", {4, 1, 3});
        watch(dir / "run");
        dir.write("run/step_4.pt", weights(4));
        dir.write("run/step_5.pt", weights(5));
        dir.write("run/log.csv", "step,val_loss\n3,3.0000001\n4,2.5000001\n5,2.0000001\n");
        QCOMPARE(dir.names(watch(dir / "run").removed), "run/step_3.pt run/step_4.pt");
        QVERIFY(watch(dir / "run").removed.empty());
    }

    void aWatchSparesDebrisThatIsNewerThanTheNewestSave()
    {
        const TestDir dir;
        dir.writeRun("run", {2, 1});
        dir.write("run/step_1.pt.tmp", "old");
        dir.setAge("run/step_2.pt", 3600);
        dir.write("run/step_3.pt.tmp", "stalled");
        dir.setAge("run/step_3.pt.tmp", 600);
        QCOMPARE(dir.names(watch(dir / "run", {.leftovers = true}).removed), "run/step_1.pt.tmp");
    }

    void aLogThatCannotBeReadHoldsOnlyItsRun_data()
    {
        QTest::addColumn<QByteArray>("name");
        QTest::newRow("named as a log") << QByteArray("log.csv");
        QTest::newRow("named otherwise") << QByteArray("val.csv");
    }
    void aLogThatCannotBeReadHoldsOnlyItsRun()
    {
        QFETCH(QByteArray, name);
        const TestDir dir;
        dir.writeRun("a", {3, 1, 2});
        dir.writeRun("b", {3, 2, 1});
        const Path log = dir / "a" / name.toStdString();
        dir.move("a/log.csv", log);
        FaultyFileSystem fs;
        fs.beforeRead = [&](const Path& path) {
            return path == log ? systemFailure(EACCES, path, "cannot open") : Result<>();
        };
        const Plan plan = must(TestService(fs).plan(PruneRequest{dir.path(), {.keepLast = 1, .keepBest = 1}}, m_task));
        QCOMPARE(dir.names(plan.items), "b/step_1.pt b/step_2.pt");
        VERIFY_CONTAINS(plan.notes.at(0).text, name.toStdString() + ": cannot open");
    }

    void aPinThatMatchesNothingHoldsTheRunUntilItIsSettled()
    {
        const TestDir dir;
        for (int step = 1; step <= 3; ++step)
            dir.write(fmt::format("run/checkpoints/step_{}.pt", step), weights(float(step)));
        dir.write("run/log.csv", "step,val_loss\n1,3\n2,2\n3,1\n");
        apply(pin(dir / "run/checkpoints/step_1.pt"));
        dir.move("run/checkpoints", "run/ckpts");
        const Plan held = must(prune(dir / "run", justTheLast));
        QVERIFY(held.isEmpty());
        VERIFY_CONTAINS(held.notes.at(0).text, "checkpoints/step_1.pt: it is pinned");
        QVERIFY(must(remove(dir / "run/ckpts/step_1.pt")).refusal);

        apply(repair(dir / "run"));
        QCOMPARE(dir.names(must(prune(dir / "run", justTheLast)).items), "run/ckpts/step_2.pt");
        std::filesystem::remove(dir / "run/ckpts/step_1.pt");
        QVERIFY(must(prune(dir / "run", justTheLast)).isEmpty());
        apply(pin(dir / "run/ckpts/step_1.pt", false));
        QCOMPARE(dir.names(must(prune(dir / "run", justTheLast)).items), "run/ckpts/step_2.pt");
    }

    void aPinLeftInTheRunAboveStillHolds()
    {
        const TestDir dir;
        dir.writeRun("run", {3, 2, 1});
        apply(pin(dir / "run/step_1.pt"));
        for (const std::string name : {"step_1.pt", "step_2.pt", "step_3.pt", "log.csv"})
            dir.move("run/" + name, "run/first_try/" + name);
        QVERIFY(must(prune(dir / "run/first_try", justTheLast)).isEmpty());
        apply(repair(dir / "run/first_try"));
        QCOMPARE(dir.names(must(prune(dir / "run", justTheLast)).items), "run/first_try/step_2.pt");
    }

    void removingAPinnedCheckpointByForceTakesItsPinAlong()
    {
        const TestDir dir;
        dir.writeRun("run", {3, 2, 1});
        apply(pin(dir / "run/step_1.pt"));
        apply(remove(dir / "run/step_1.pt", {.overrides = {Why::Pinned}}));
        apply(undo(dir / "run"));
        QVERIFY(run(dir / "run").checkpoints[0].pinned);
        apply(remove(dir / "run/step_1.pt", {.overrides = {Why::Pinned}, .permanent = true}));
        QVERIFY(run(dir / "run").holds.empty());
    }

    void undoRespectsPins()
    {
        const TestDir dir;
        dir.writeRun("run", {3, 2, 1});
        apply(m_service.plan(KeepRequest{{dir / "run/step_1.pt"}}, m_task));
        apply(pin(dir / "run/cairn-kept/step_1.pt"));
        VERIFY_CONTAINS(errorOf(undo(dir / "run")), "it is pinned, and undoing would take it away");
        apply(compress(dir / "run/step_2.pt"));
        apply(restore(dir / "run/step_2.pt.gz"));
        apply(pin(dir / "run/step_2.pt"));
        VERIFY_CONTAINS(errorOf(undo(dir / "run")), "it is pinned, and undoing would compress it");
    }

    void undoKeepsACopyWhoseSourceOnlyLooksTheSame()
    {
        const TestDir dir;
        dir.writeRun("run", {2, 1});
        apply(m_service.plan(KeepRequest{{dir / "run/step_1.pt"}}, m_task));
        dir.write("run/step_1.pt", weights(7)); // with the same size and time
        QCOMPARE(must(m_service.plan(KeepRequest{{dir / "run/step_1.pt"}}, m_task)).items.size(), 1U);
        apply(undo(dir / "run"));
        QVERIFY(contentsOf(must(emptyTrash(dir / "run")).items.at(0).output) == weights(1));
    }

    void theTrashIsAsPrivateAsTheFolderThatAFileCameFrom()
    {
        const TestDir dir;
        for (int step = 1; step <= 2; ++step)
            dir.write(fmt::format("run/checkpoints/step_{}.pt", step), weights(float(step)));
        dir.write("run/log.csv", "step,val_loss\n1,2\n2,1\n");
        std::filesystem::permissions(dir / "run/checkpoints", std::filesystem::perms::owner_all);
        apply(prune(dir / "run", justTheLast));
        const Path trashed = must(emptyTrash(dir / "run")).items.at(0).output;
        QCOMPARE(must(realFileSystem().stat(trashed.parent_path())).mode & 0777, 0700U);
    }

    void aSampleDoesNotMakeACopy_data()
    {
        QTest::addColumn<int>("saves");
        QTest::addColumn<float>("value");
        struct Case {
            const char* name;
            int saves;
            float valueInBest;
        };
        const std::vector<Case> cases{
            {.name = "among several", .saves = 3, .valueInBest = 9.F},
            {.name = "beside one", .saves = 1, .valueInBest = 9.F},
            {.name = "a true copy", .saves = 3, .valueInBest = 1.F},
        };
        for (const Case& each : cases)
            QTest::newRow(each.name) << each.saves << each.valueInBest;
    }
    void aSampleDoesNotMakeACopy()
    {
        QFETCH(int, saves);
        QFETCH(float, value);
        const TestDir dir;
        for (int step = 1; step <= saves; ++step)
            dir.write(fmt::format("step_{}.safetensors", step), barelyTrained(float(step)));
        dir.write("best.safetensors", barelyTrained(value));
        const bool isCopy = value == 1;
        QCOMPARE(nameOf(best(dir.path()).path), isCopy ? "step_1.safetensors" : "best.safetensors");
        const Path last = dir / fmt::format("step_{}.safetensors", saves);
        QCOMPARE(must(promote(last, {.permanent = true})).refusal.has_value(), !isCopy);
    }

    void aRecordDoesNotMakeACopy()
    {
        const TestDir dir;
        for (int step = 1; step <= 2; ++step)
            dir.write(fmt::format("checkpoint-{}/model.safetensors", step), barelyTrained(float(step)));
        apply(promote(dir / "checkpoint-1"));
        QVERIFY(!must(promote(dir / "checkpoint-2", {.permanent = true})).refusal);
        dir.write("checkpoint-1/model.safetensors", barelyTrained(9));
        QVERIFY(must(TestService().plan(PromoteRequest{.checkpoint = dir / "checkpoint-2", .permanent = true}, m_task))
                    .refusal);
    }

    void aBaseIsKnownByItsDigest()
    {
        const TestDir dir;
        writeEpochs(dir, "run", 1);
        apply(m_service.plan(IncrementRequest{.paths = {dir / "run"}, .permanent = true}, m_task));
        dir.move("run", "old");
        writeEpochs(dir, "run", 2);
        QCOMPARE(validate(dir / "old/epoch_1.pt").verdict, Verdict::Ok);

        dir.move("old/epoch_0.pt", "aside.pt");
        VERIFY_CONTAINS(gravestMessage(validate(dir / "old/epoch_1.pt").findings),
                        "is not the file that it was built on");
        QVERIFY(must(standAlone(dir / "old")).isEmpty());
        QVERIFY(must(prune(dir / "old", {.damaged = true})).isEmpty());

        dir.move("aside.pt", "old/epoch_0.pt");
        apply(standAlone(dir / "old"));
        const Path truth = dir.write("truth.pt", epochFile(1, 1));
        QVERIFY(must(m_service.ask(CompareRequest{dir / "old/epoch_1.pt", truth, "cpu"}, m_task)).identical);
    }

    void aBaseStaysThoughItOrItsDependentIsRenamed_data()
    {
        QTest::addColumn<bool>("isTheBase");
        QTest::newRow("the base") << true;
        QTest::newRow("the dependent") << false;
    }
    void aBaseStaysThoughItOrItsDependentIsRenamed()
    {
        QFETCH(bool, isTheBase);
        const TestDir dir;
        writeEpochs(dir, "run", 1);
        apply(m_service.plan(IncrementRequest{.paths = {dir / "run"}, .permanent = true}, m_task));
        dir.write("run/epoch_4.pt", epochFile(4, 1));
        dir.move(isTheBase ? "run/epoch_0.pt" : "run/epoch_1.pt", isTheBase ? "run/epoch_00.pt" : "run/paper.pt");
        const Plan plan = must(prune(dir / "run", justTheLast));
        VERIFY_CONTAINS(reasonsFor(plan.keep, isTheBase ? "epoch_00.pt" : "epoch_0.pt"),
                        isTheBase ? "missing base" : "paper.pt refers to it");
    }

    void aLogThatIsHalfRewrittenHoldsEvenTheFirstRound()
    {
        const TestDir dir;
        dir.writeRun("run", {4, 1, 3, 5});
        dir.setAge(dir.write("run/log.csv", "step,val_loss\n1,4\n"), 1);
        QCOMPARE(dir.names(watch(dir / "run").removed), "");
        QVERIFY(must(prune(dir / "run", justTheLast)).isEmpty());
        dir.setAge(dir.write("run/log.csv", "step,val_loss\n1,4\n2,1\n3,3\n"), 1);
        QCOMPARE(dir.names(watch(dir / "run").removed), "run/step_1.pt run/step_3.pt");
    }

    void aDoubtfulBaseBlocksEveryRewrite_data()
    {
        QTest::addColumn<QByteArray>("doubt");
        for (const char* doubt : {"those differ", "another run", "written after it", "later epoch", "other shapes"})
            QTest::newRow(doubt) << QByteArray(doubt);
    }
    void aDoubtfulBaseBlocksEveryRewrite()
    {
        QFETCH(QByteArray, doubt);
        const TestDir dir;
        const Path file = dir.write("old/epoch_1.pt",
                                    incrementOn(dir / "run/epoch_0.pt", doubt == "other shapes" ? "[1]" : "[1, 1]"));
        if (doubt != "another run")
            dir.write("old/epoch_0.pt", epochFile(doubt == "later epoch" ? 5 : 0, 1));
        if (doubt == "those differ" || doubt == "another run")
            writeEpochs(dir, "run", 2);
        if (doubt == "written after it")
            dir.setAge("old/epoch_0.pt", 3600);
        const Validation validation = validate(file);
        QCOMPARE(validation.verdict, Verdict::Warning);
        VERIFY_CONTAINS(gravestMessage(validation.findings), doubt.toStdString());
        QVERIFY(must(standAlone(file)).isEmpty());
        VERIFY_CONTAINS(errorOf(promote(file)), "in doubt");
        VERIFY_CONTAINS(errorOf(m_service.plan(ExportRequest{.checkpoint = file, .folder = dir / "served"}, m_task)),
                        "in doubt");
    }

    void aCopyOfTheRunRaisesNoDoubt()
    {
        const TestDir dir;
        for (const std::string run : {"run", "copy"}) {
            dir.write(run + "/epoch_0.pt", epochFile(0, 1));
            dir.write(run + "/epoch_1.pt", incrementOn(dir / "run/epoch_0.pt"));
        }
        QCOMPARE(validate(dir / "copy/epoch_1.pt").verdict, Verdict::Ok);
        QCOMPARE(scan(dir / "copy").at(0).checkpoints.at(1).bases.at(0), dir / "copy/epoch_0.pt");
    }

    void onlyTrainerStateGoesWithACheckpointAndThePlanListsIt()
    {
        const TestDir dir;
        for (int epoch = 1; epoch <= 2; ++epoch) {
            for (const char* name : {"model", "optimizer", "scheduler", "metrics", "losses", "random_baseline"})
                dir.write(fmt::format("{}_{}.pt", name, epoch), weights(float(epoch)));
        }
        dir.write("log.csv", "epoch,val_loss\n1,2\n2,1\n");
        const Plan plan = must(prune(dir.path(), justTheLast));
        QCOMPARE(dir.names(plan.items.at(0).parts), "model_1.pt optimizer_1.pt scheduler_1.pt");
        const std::size_t before = dir.snapshot().size();
        apply(plan);
        QCOMPARE(dir.snapshot().size(), before - 3);
    }

    void nanWeightsFillNoSlotAndAreNeverTheBest_data()
    {
        QTest::addColumn<int>("place");
        QTest::newRow("in the sample") << 0;
        QTest::newRow("past it") << 199;
    }
    void nanWeightsFillNoSlotAndAreNeverTheBest()
    {
        QFETCH(int, place);
        const TestDir dir;
        dir.writeRun(".", {9, 3, 1, 8, 7, 6});
        std::vector<float> values(200, 1);
        values.at(place) = NAN;
        for (const char* name : {"step_3.pt", "step_6.pt"})
            dir.write(name, safetensors({{"model/fc.weight", values}, {"optimizer/state/0/exp_avg", values}}));
        const Pick pick = best(dir.path());
        QCOMPARE(nameOf(pick.path), "step_2.pt");
        VERIFY_CONTAINS(pick.why, "step_3.pt");
        const Plan plan = must(prune(dir.path(), {.keepLast = 2, .keepBest = 1}));
        QCOMPARE(dir.names(plan.items), "step_1.pt");
        VERIFY_CONTAINS(reasonsFor(plan.keep, "step_6.pt"), "newest, but its weights are not finite");
    }

    void aPlanSaysThatTheBestAndTheNewestAreDamaged()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 1, 2, 4, 5});
        for (const char* name : {"step_2.pt", "step_5.pt"})
            dir.write(name, weights(2).substr(0, 300));
        const Plan plan = must(prune(dir.path(), justTheLast));
        VERIFY_CONTAINS(reasonsFor(plan.keep, "step_2.pt"), "(1), but damaged");
        VERIFY_CONTAINS(reasonsFor(plan.keep, "step_5.pt"), "newest, but damaged");
    }

    void experimentsThatShareAFolderHaveTheirOwnScores_data()
    {
        QTest::addColumn<bool>("areFolds");
        QTest::newRow("a log for each") << false;
        QTest::newRow("folds in one log") << true;
    }
    void experimentsThatShareAFolderHaveTheirOwnScores()
    {
        QFETCH(bool, areFolds);
        const TestDir dir;
        const std::string first = areFolds ? "fold_0" : "wide";
        const std::string second = areFolds ? "fold_1" : "deep";
        for (int epoch = 1; epoch <= 3; ++epoch) {
            for (const std::string& name : {first, second})
                dir.write(fmt::format("{}_epoch_{}.pt", name, epoch), weights(float(epoch)));
        }
        if (areFolds) {
            dir.write("log.csv", "fold,epoch,val_loss\n0,1,1\n0,2,5\n0,3,6\n1,1,7\n1,2,2\n1,3,8\n");
        } else {
            dir.write("wide_log.csv", "epoch,val_loss\n1,1\n2,5\n3,6\n");
            dir.write("deep_log.csv", "epoch,val_loss\n1,7\n2,2\n3,8\n");
        }
        QCOMPARE(nameOf(best(dir.path()).path), first + "_epoch_1.pt");
        QCOMPARE(dir.names(must(prune(dir.path(), {.keepBest = 1})).items).toStdString(),
                 second + "_epoch_1.pt " + first + "_epoch_2.pt");
    }

    void aDamagedBestIsSaidToBeSo()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 1, 2});
        dir.write("best.pt", weights(2).substr(0, 300));
        const Pick pick = best(dir.path());
        QCOMPARE(nameOf(pick.path), "step_2.pt");
        VERIFY_CONTAINS(pick.warnings.at(0).cause, "best.pt, is damaged");
        VERIFY_CONTAINS(must(prune(dir.path(), justTheLast)).notes.at(0).text, "best.pt, is damaged");
    }

    void theSavesAroundTheBestPointOfTheCurveStay()
    {
        const TestDir dir;
        for (int step = 10; step <= 80; step += 10)
            dir.write(fmt::format("step_{}.pt", step), weights(float(step)));
        dir.write("log.csv", "step,val_loss\n25,1\n50,3\n75,2\n");
        const Plan plan = must(prune(dir.path(), justTheLast));
        QCOMPARE(dir.names(plan.keep), "step_20.pt step_30.pt step_50.pt step_80.pt");
        VERIFY_CONTAINS(plan.notes.at(0).text, "only 1 of 8 saves has a score");
        apply(plan);
        QVERIFY(must(prune(dir.path(), justTheLast)).isEmpty());
    }

    void aNewestSaveThatCannotBeReadIsNotKnownToBeSound()
    {
        const TestDir dir;
        const auto write = [&](int step, std::size_t size) {
            dir.write(fmt::format("step_{}.h5", step), "age-encryption.org/v1\n" + std::string(size, char(step)));
        };
        for (int step = 1; step <= 4; ++step)
            write(step, 1000);
        QCOMPARE(dir.names(must(prune(dir.path(), justTheLast)).items), "step_1.h5 step_2.h5");
        write(5, 300);
        QVERIFY(scan(dir.path()).at(0).checkpoints.back().hasFinding(FindingCode::Undersized));
        QCOMPARE(dir.names(must(prune(dir.path(), justTheLast)).items), "step_1.h5 step_2.h5");
        QCOMPARE(
            nameOf(must(m_service.ask(LatestRequest{.path = dir.path(), .valid = true, .device = "cpu"}, m_task)).path),
            "step_4.h5");
    }

    void latestOpensOnlyWhatItNeeds()
    {
        const TestDir dir;
        for (int epoch = 0; epoch < 10; ++epoch)
            dir.write(fmt::format("epoch_{}.pt", epoch), epochFile(epoch, 1));
        dir.write("best.pt", epochFile(2, 1));
        FaultyFileSystem fs;
        std::set<std::string> opened;
        fs.beforeRead = [&](const Path& path) {
            if (path.extension() == ".pt")
                opened.insert(nameOf(path));
            return Result<>();
        };
        const auto latest = [&] {
            return nameOf(must(TestService(fs).ask(LatestRequest{.path = dir.path(), .device = "cpu"}, m_task)).path);
        };
        QCOMPARE(latest(), "epoch_9.pt");
        QVERIFY2(opened.empty(), join(std::vector(opened.begin(), opened.end()), " ").c_str());
        dir.write("last.pt", epochFile(10, 1));
        QCOMPARE(latest(), "last.pt");
        QCOMPARE(opened, (std::set<std::string>{"epoch_9.pt", "last.pt"}));
    }

    void theJournalOfASweepGrowsWithItAndAnyRunCanUndoIt()
    {
        const TestDir dir;
        for (int run = 0; run < 12; ++run)
            dir.writeRun(std::to_string(run), {2, 1});
        const Snapshot before = dir.snapshot();
        apply(prune(dir.path(), justTheLast));
        const Path journal = dir / "7/.cairn/journal";
        const std::string entry = contentsOf(journal / must(realFileSystem().list(journal)).at(0).name);
        QCOMPARE(QByteArray::fromStdString(entry).count("\"../"), 3);
        dir.move("0", "away/0");
        apply(undo(dir / "7"));
        dir.move("away/0", "0");
        apply(undo(dir / "0"));
        QVERIFY(dir.snapshot() == before);
    }
};

QTEST_APPLESS_MAIN(DoubtsTest)
#include "tst_doubts.moc"
