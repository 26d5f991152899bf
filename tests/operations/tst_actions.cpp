// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"

#include <algorithm>
#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules lastOne{.keepLast = 1};

} // namespace

class ActionsTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void whateverAnyRuleWantsIsKept()
    {
        const TestDir dir;
        dir.writeRun(".", {5, 1, 2, 6, 7, 8, 9});
        const Snapshot before = dir.snapshot(true);
        QCOMPARE(dir.names(must(prune(dir.path(), {.keepLast = 2})).keep), "step_2.pt step_6.pt step_7.pt");
        QCOMPARE(dir.names(must(prune(dir.path(), {.keepBest = 2, .keepEvery = 5})).keep),
                 "step_2.pt step_3.pt step_5.pt step_7.pt");
        QCOMPARE(dir.names(must(prune(dir.path(),
                                      {.keepBest = 2, .metric = {.name = "val_loss", .direction = Direction::Max}}))
                               .keep),
                 "step_2.pt step_6.pt step_7.pt");
        QCOMPARE(must(prune(dir.path(), lastOne)).freedBytes, 5 * allocatedSize(dir / "step_1.pt"));
        QVERIFY(prune(dir.path(), {}).failedAs(ErrorKind::Usage));
        VERIFY_CONTAINS(errorOf(prune(dir.path(), {.keepBest = 1, .metric = {.name = "bleu"}})), "they have val_loss");
        QCOMPARE(dir.snapshot(true), before);
    }

    void soundnessIsCheckedNotAssumed()
    {
        const TestDir dir;
        dir.writeRun(".", {1, 2, 3, 4, 5, 6, 7});
        dir.write("step_4.pt", weights(4, false));
        dir.write("step_5.pt", weights(NAN));
        dir.write("step_6.pt", weights(6).substr(0, 500));
        dir.write("step_7.pt", "");
        const Plan plan = must(prune(dir.path(), {.keepLast = 0}));
        QCOMPARE(dir.names(plan.items), "step_2.pt step_5.pt");
        QCOMPARE(reasonsFor(plan.keep, "step_3.pt"), "newest that can resume");
        QCOMPARE(reasonsFor(plan.keep, "step_4.pt"), "newest that is sound");
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "step_6.pt"), "removed only on request");
        QCOMPARE(reasonsFor(plan.keep, "step_7.pt"), "newest, but damaged");
        QCOMPARE(dir.names(must(prune(dir.path(), {.damaged = true})).items), "step_6.pt");
        QCOMPARE(reasonsFor(must(prune(dir.path(), lastOne)).keep, "step_4.pt"), "newest that is sound; the last one");
    }

    void pinsLinksAndFreshFilesAreProtected()
    {
        const TestDir dir;
        dir.writeRun("a", {1, 2, 3, 4, 5, 6, 7});
        apply(pin(dir / "a/step_2.pt"));
        std::filesystem::create_symlink("a/step_3.pt", dir / "deployed");
        dir.setAge("a/step_4.pt", 30);
        dir.setAge("a/step_7.pt", 10);
        QCOMPARE(dir.names(must(prune(dir.path(), lastOne)).items), "a/step_5.pt"); // 6 stands in while 7 may change
        QCOMPARE(dir.names(must(compress(dir.path())).items), "a/step_5.pt");
        apply(pin(dir / "a/step_2.pt", false));
        QCOMPARE(dir.names(must(m_service.plan(PruneRequest{dir.path(), lastOne}, m_task, {.settleSeconds = 0})).items),
                 "a/step_2.pt a/step_4.pt a/step_5.pt a/step_6.pt");
    }

    void eachSeriesIsJudgedAloneAndCompanionsGoTogether()
    {
        const TestDir dir;
        for (const char* name : {"a_ep1.pt", "a_ep2.pt", "a_ep3.pt", "b_ep1.pt", "b_ep2.pt", "optim_a_ep1.pt",
                                 "optim_a_ep3.pt", "notes.txt"})
            dir.write(name, weights(1));
        apply(prune(dir.path(), lastOne));
        QCOMPARE(dir.snapshot().size(), 4U);
        for (const char* name : {"a_ep3.pt", "optim_a_ep3.pt", "b_ep2.pt", "notes.txt"})
            QVERIFY2(dir.has(name), name);
    }

    void aBackupGoesOnlyBesideASoundCheckpoint()
    {
        const TestDir dir;
        dir.copy("resources/samples/classifier/crashed", ".");
        const RetentionRules leftovers{.leftovers = true};
        QCOMPARE(dir.names(must(prune(dir.path(), leftovers)).items), "checkpoint-200.backup checkpoint-280-tmp");
        dir.write("checkpoint-200/pytorch_model.bin", "");
        VERIFY_CONTAINS(reasonsFor(must(prune(dir.path(), leftovers)).skipped, "checkpoint-200.backup"),
                        "only good copy");
        std::filesystem::remove_all(dir / "checkpoint-200");
        VERIFY_CONTAINS(
            reasonsFor(must(prune(dir.path(), {.keepLast = 1, .leftovers = true})).keep, "checkpoint-200.backup"),
            "only copy");
    }

    void aStalePlanAndASecondCairnAreRefused()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        const Plan plan = must(prune(dir.path(), lastOne));
        std::filesystem::create_directory(dir / ".cairn");
        {
            const auto other = must(realFileSystem().lock(dir / ".cairn/lock"));
            VERIFY_CONTAINS(m_service.apply(plan, m_task).error.value().text(), "another Cairn");
        }
        std::filesystem::remove(dir / "step_3.pt"); // the one that the plan keeps
        VERIFY_CONTAINS(m_service.apply(plan, m_task).error.value().text(),
                        "step_3.pt: it has changed since the plan was made");
        QVERIFY(dir.has("step_1.pt"));
        QVERIFY(dir.has("step_2.pt"));
    }

    void oneUndoReachesEveryRunAndSurvivesAMove()
    {
        const TestDir dir;
        dir.writeRun("old/a", {2, 1});
        dir.writeRun("old/b", {2, 1});
        const Snapshot before = dir.snapshot();
        apply(prune(dir.path(), lastOne));
        std::filesystem::rename(dir / "old", dir / "new");
        dir.write("new/b/step_1.pt", "newer");
        VERIFY_CONTAINS(errorOf(undo(dir / "new/a")), "undoing would overwrite it");
        std::filesystem::remove(dir / "new/b/step_1.pt");
        apply(undo(dir / "new/a"));
        std::filesystem::rename(dir / "new", dir / "old");
        QCOMPARE(dir.snapshot(), before);
        VERIFY_CONTAINS(errorOf(undo(dir.path())), "nothing to undo");
    }

    void onlyEmptyingOrAPermanentPruneFreesSpace()
    {
        const TestDir dir;
        dir.writeRun(".", {4, 3, 2, 1});
        apply(prune(dir.path(), {.keepLast = 3}));
        QCOMPARE(run(dir.path()).trashBytes, weights(1).size());
        QCOMPARE(dir.names(apply(m_service.plan(EmptyTrashRequest{.folder = dir.path()}, m_task)).items), "step_1.pt");
        VERIFY_CONTAINS(errorOf(undo(dir.path())), "no longer in the trash");
        std::filesystem::create_hard_link(dir / "step_2.pt", dir / "elsewhere");
        const RetentionRules forGood{.keepLast = 1, .permanent = true};
        QCOMPARE(must(prune(dir.path(), forGood)).freedBytes, allocatedSize(dir / "step_3.pt"));
        apply(prune(dir.path(), forGood));
        QVERIFY(!dir.has("step_3.pt"));
        QCOMPARE(run(dir.path()).trashBytes, 0U);
        VERIFY_CONTAINS(errorOf(undo(dir.path())), "cannot be undone");
    }

    void promotionReplacesTheWholeBestFolder()
    {
        const TestDir dir;
        dir.copy("resources/samples/classifier/crashed", ".");
        dir.write("best_model/stale.txt", "of the previous best");
        const Snapshot before = dir.snapshot();
        apply(compress(dir / "checkpoint-120"));
        apply(promote(dir / "checkpoint-120"));
        QVERIFY(contentsOf(dir / "best_model/pytorch_model.bin") == before.at("checkpoint-120/pytorch_model.bin"));
        QVERIFY(!dir.has("best_model/stale.txt"));
        const Json info = must(readJsonFile(realFileSystem(), dir / "best_model/best_model_info.json"));
        QCOMPARE(integerAt(info, "step"), 120);
        QCOMPARE(nameOf(run(dir.path()).best), "checkpoint-120");
        QCOMPARE(nameOf(run(dir.path()).trainerBest), "checkpoint-240");
        VERIFY_CONTAINS(errorOf(promote(dir / "checkpoint-80")), "truncated");
        apply(promote(dir / "checkpoint-40")); // Cairn's own copy does not count as still being written
        for (int change = 0; change < 3; ++change)
            apply(undo(dir.path()));
        QCOMPARE(dir.snapshot(), before);
        QCOMPARE(run(dir.path()).trashBytes, 0U);
    }

    void promotionUsesTheBestFileAndUndoLosesNothing()
    {
        const TestDir dir;
        dir.writeRun(".", {1, 2, 3});
        dir.write("best.pt", weights(1));
        dir.write("step_3.pt", weights(NAN));
        VERIFY_CONTAINS(errorOf(promote(dir / "step_3.pt")), "not usable");
        apply(promote(dir / "step_2.pt"));
        QVERIFY(contentsOf(dir / "best.pt") == weights(2));
        QCOMPARE(std::filesystem::hard_link_count(dir / "best.pt"), 1U);

        dir.write("best.pt", weights(9));
        VERIFY_CONTAINS(errorOf(undo(dir.path())), "has been rewritten");
        dir.write("best.pt", weights(2));
        std::filesystem::remove(dir / "step_2.pt"); // the copy is now the only one
        apply(undo(dir.path()));
        QVERIFY(contentsOf(dir / "best.pt") == weights(1));
        QCOMPARE(run(dir.path()).trashBytes, weights(2).size());
    }

    void promotionReplacesCompanionsAndNeverAStranger()
    {
        const TestDir dir;
        for (const char* name : {"a/best_model.pt", "a/best_optimizer.pt", "a/model_1.pt", "b/epoch_1.pt",
                                 "b/best_model/epoch_1.pt", "b/best_model/epoch_2.pt"})
            dir.write(name, weights(1));
        dir.write("a/optimizer_1.pt", weights(2));
        const Snapshot before = dir.snapshot();
        apply(promote(dir / "a/model_1.pt"));
        QVERIFY(contentsOf(dir / "a/best_optimizer.pt") == weights(2));
        apply(undo(dir.path()));
        QCOMPARE(dir.snapshot(), before);
        VERIFY_CONTAINS(errorOf(promote(dir / "b/epoch_1.pt")), "it is in the way");
    }

    void compressionKeepsBytesTimesAndPermissions()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 1, 2});
        std::filesystem::permissions(dir / "step_1.pt", std::filesystem::perms(0640));
        const Snapshot before = dir.snapshot();
        const FileInfo original = must(realFileSystem().stat(dir / "step_1.pt"));
        const Outcome outcome = apply(compress(dir.path()));
        QCOMPARE(dir.names(outcome.items), "step_1.pt");
        QCOMPARE(dir.names(outcome.skipped), "step_2.pt step_3.pt");
        QCOMPARE(outcome.items[0].bytesAfter, std::filesystem::file_size(dir / "step_1.pt.gz"));
        QVERIFY(!dir.has("step_1.pt"));
        QCOMPARE(apply(compress(dir.path(), true)).items.size(), 2U);
        QCOMPARE(nameOf(run(dir.path()).best), "step_2.pt.gz");

        apply(m_service.plan(RestoreRequest{{dir.path()}}, m_task));
        QCOMPARE(dir.snapshot(), before);
        const FileInfo restored = must(realFileSystem().stat(dir / "step_1.pt"));
        QCOMPARE(std::pair(restored.mode, restored.modified), std::pair(original.mode, original.modified));
        dir.write("step_1.pt.gz", gzipped("other"));
        VERIFY_CONTAINS(reasonsFor(must(compress(dir / "step_1.pt")).skipped, "step_1.pt"), "files differ");
        VERIFY_CONTAINS(reasonsFor(must(compress(dir / "step_1.pt", true)).skipped, "step_1.pt"), "is there already");
    }

    void aFileOutsideAnyRunCanBeCompressed()
    {
        const TestDir dir;
        apply(compress(dir.write("download.safetensors", weights(1))));
        QVERIFY(dir.has("download.safetensors.gz"));
        apply(undo(dir.path()));
        QCOMPARE(dir.snapshot(), (Snapshot{{"download.safetensors", weights(1)}}));
    }

    void promotionsAreRecordedAndNeverFalsifyAScore()
    {
        const TestDir dir;
        dir.writeRegistry({1, 3, 2});
        const std::string registry = contentsOf(dir / "checkpoint_metadata.json");
        const Plan plan = must(promote(dir / "m/m_20260101_000001.pt", {.note = "better by eye"}));
        VERIFY_CONTAINS(plan.notes.at(0).text, "highest score in its registry");
        apply(plan);
        apply(promote(dir / "m/m_20260101_000003.pt", {.permanent = true}));
        const Run promoted = run(dir / "m");
        QCOMPARE(promoted.promotions.size(), 2U);
        VERIFY_CONTAINS(describe(promoted.promotions[0]), " promoted m_20260101_000001.pt: better by eye");
        QCOMPARE(nameOf(promoted.best), "m_20260101_000003.pt");
        QCOMPARE(promoted.trashBytes, 0U);
        QVERIFY(!dir.has("m/best_model/m_20260101_000001.pt"));
        QCOMPARE(contentsOf(dir / "checkpoint_metadata.json"), registry);
    }

    void theBestIsNeverMissingWhileItIsSwapped()
    {
        const TestDir dir;
        dir.copy("resources/samples/classifier/crashed", ".");
        FaultyFileSystem fs;
        int gaps = 0;
        fs.beforeChange = [&](const Path&) {
            gaps += dir.has("best_model/pytorch_model.bin") ? 0 : 1;
            return Result<>();
        };
        const TestService service(fs);
        mustApply(service, promote(dir / "checkpoint-40"));
        mustApply(service, undo(dir.path()));
        QCOMPARE(gaps, 0);
    }

    void aProtectedCheckpointGoesOnlyIfItsProtectionIsNamed()
    {
        const TestDir dir;
        dir.writeRun(".", {1, 2, 3, 4});
        apply(pin(dir / "step_1.pt"));
        apply(remove(dir / "step_2.pt"));
        const Plan barred = must(remove(dir / "step_1.pt", {.overrides = {Why::Best}}));
        QCOMPARE(barred.overrides, (std::set{Why::Best, Why::Pinned}));
        VERIFY_CONTAINS(m_service.apply(barred, m_task).error.value().text(), "The overrides needed are: pinned");
        QVERIFY(dir.has("step_1.pt"));
        apply(remove(dir / "step_1.pt", {.overrides = barred.overrides}));
        QCOMPARE(dir.names(run(dir.path()).checkpoints), "step_3.pt step_4.pt");
        dir.setAge("step_4.pt", 1);
        VERIFY_CONTAINS(errorOf(remove(dir / "step_4.pt", {.overrides = {Why::Newest, Why::BeingWritten}})),
                        "being written");
    }

    void aPinOnALiveRunOffersACopyThatOutlivesRotation()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", ".");
        const Snapshot before = dir.snapshot();
        QVERIFY(must(pin(dir / "checkpoint-80")).notes.empty());
        dir.setAge("checkpoint-400/trainer_state.json", 5);
        VERIFY_CONTAINS(must(pin(dir / "checkpoint-80")).notes.at(0).text, "ignores pins");
        apply(m_service.plan(KeepRequest{{dir / "checkpoint-80"}}, m_task));
        apply(undo(dir.path()));
        QVERIFY(dir.snapshot() == before);
        QVERIFY(!dir.has("cairn-kept"));

        apply(m_service.plan(KeepRequest{{dir / "checkpoint-80"}}, m_task));
        std::filesystem::remove_all(dir / "checkpoint-80");
        apply(prune(dir.path(), lastOne));
        QCOMPARE(must(m_service.scan({dir.path(), Depth::Deep}, m_task)).runs.size(), 1U);
        const Run after = run(dir / "cairn-kept/checkpoint-80");
        QCOMPARE(after.find(dir / "cairn-kept/checkpoint-80")->step, 80);
        QVERIFY(contentsOf(dir / "cairn-kept/checkpoint-80/optimizer.pt") == before.at("checkpoint-80/optimizer.pt"));
    }

    void notesFollowACheckpointAndFoldersKeepTheirTime()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", ".");
        dir.setAge("checkpoint-80", 5000);
        const auto folderTime = [&] { return must(realFileSystem().stat(dir / "checkpoint-80")).modified; };
        const Timestamp original = folderTime();
        apply(m_service.plan(NoteRequest{dir / "checkpoint-80", "before the \"lr\" drop"}, m_task));
        apply(compress(dir / "checkpoint-80"));
        QCOMPARE(folderTime(), original);
        apply(m_service.plan(NoteRequest{dir / "checkpoint-160", "other"}, m_task));
        apply(undo(dir.path())); // of the compression
        QCOMPARE(folderTime(), original);
        QCOMPARE(must(m_service.ask(CheckpointRequest{dir / "checkpoint-80"}, m_task)).note, "before the \"lr\" drop");
        apply(m_service.plan(NoteRequest{dir / "checkpoint-80", ""}, m_task));
        QCOMPARE(must(m_service.ask(CheckpointRequest{dir / "checkpoint-80"}, m_task)).note, "");
    }

    void oneItemComesBackFromTheTrashWithAllItNeeds()
    {
        const TestDir dir;
        for (const char* name : {"model_1.pt", "optim_1.pt", "model_2.pt", "model_3.pt", "model_4.pt", "optim_4.pt"})
            dir.write(name, weights(1));
        dir.write("log.csv", "step,lr\n1,4\n2,3\n3,2\n4,1\n");
        apply(prune(dir.path(), lastOne));
        QCOMPARE(dir.names(apply(putBack(dir.path(), "model_1.pt")).items), "model_1.pt optim_1.pt");
        dir.write("model_2.pt", weights(2));
        QCOMPARE(dir.names(apply(putBack(dir.path(), "model_2.pt")).items), "cairn-kept/model_2.pt");
        QVERIFY(contentsOf(dir / "model_2.pt") == weights(2));
        VERIFY_CONTAINS(errorOf(putBack(dir.path(), "model_1.pt")), "not in the trash");
        apply(undo(dir.path()));
        QCOMPARE(dir.names(must(m_service.plan(EmptyTrashRequest{.folder = dir.path()}, m_task)).items),
                 "model_2.pt model_3.pt");
    }

    void aRegistryLosesAndRegainsEntriesWithTheirFiles()
    {
        const TestDir dir;
        dir.writeRegistry({1, 2, 5, 3, 4});
        const auto listed = [&] {
            return must(readJsonFile(realFileSystem(), dir / "checkpoint_metadata.json")).at("m").size();
        };
        apply(prune(dir.path(), lastOne));
        QCOMPARE(listed(), 2U);
        apply(putBack(dir.path(), "m/m_20260101_000002.pt"));
        QCOMPARE(run(dir / "m").find(dir / "m/m_20260101_000002.pt")->metric("performance_score"), 2.0);

        std::filesystem::remove(dir / "m/m_20260101_000003.pt");
        VERIFY_CONTAINS(reasonsFor(must(repair(dir.path())).skipped, "checkpoint_metadata.json"), "being written");
        dir.setAge("checkpoint_metadata.json", 1000);
        QCOMPARE(dir.names(apply(repair(dir / "m")).items), "m/m_20260101_000003.pt");
        QCOMPARE(listed(), 2U);
        std::filesystem::remove_all(dir / "m");
        dir.setAge("checkpoint_metadata.json", 1000);
        apply(repair(dir.path()));
        QCOMPARE(listed(), 0U);
    }

    void repairPutsBackTheOnlyGoodCopy()
    {
        const TestDir dir;
        dir.copy("resources/samples/classifier/crashed", ".");
        const std::string good = contentsOf(dir / "checkpoint-200.backup/pytorch_model.bin");
        QVERIFY(must(repair(dir.path())).isEmpty());
        dir.write("checkpoint-200/pytorch_model.bin", "");
        std::filesystem::rename(dir / "checkpoint-120", dir / "checkpoint-120.backup");
        const Snapshot broken = dir.snapshot();
        QCOMPARE(dir.names(apply(repair(dir.path())).items),
                 "checkpoint-120.backup checkpoint-200 checkpoint-200.backup");
        QVERIFY(contentsOf(dir / "checkpoint-200/pytorch_model.bin") == good);
        QVERIFY(dir.has("checkpoint-120"));
        apply(undo(dir.path()));
        QCOMPARE(dir.snapshot(), broken);
    }

    void theOnlyGoodCopyOfTheBestIsNotDeletedUnasked()
    {
        const TestDir dir;
        dir.copy("resources/samples/classifier/crashed", ".");
        QVERIFY(!must(promote(dir / "checkpoint-40", {.permanent = true})).refusal);
        dir.write("checkpoint-240/pytorch_model.bin", "");
        QVERIFY(must(promote(dir / "checkpoint-40", {.permanent = true})).refusal);
        QVERIFY(!must(promote(dir / "checkpoint-40", {.permanent = true, .givesUpOnlyCopy = true})).refusal);
    }

    void eachSeriesKeepsItsOwnPromotion()
    {
        const TestDir dir;
        for (const char* name : {"a_ep1.pt", "a_ep2.pt", "a_ep3.pt", "b_ep1.pt", "b_ep2.pt", "best_a.pt"})
            dir.write(name, weights(float(name[0] + name[4])));
        apply(promote(dir / "a_ep1.pt"));
        apply(promote(dir / "b_ep1.pt"));
        QVERIFY(contentsOf(dir / "best_a.pt") == contentsOf(dir / "a_ep1.pt"));
        QCOMPARE(dir.names(must(prune(dir.path(), lastOne)).items), "a_ep2.pt");
    }

    void aNameThatIsSavedAnewLosesItsPromotionAndGetsANewCopy()
    {
        const TestDir dir;
        dir.writeRun(".", {1, 2});
        dir.write("best.pt", weights(1));
        dir.write("last.pt", weights(3));
        apply(promote(dir / "last.pt"));
        apply(m_service.plan(KeepRequest{{dir / "last.pt"}}, m_task));
        QVERIFY(must(m_service.plan(KeepRequest{{dir / "last.pt"}}, m_task)).isEmpty());
        dir.write("last.pt", weights(4));
        dir.setAge("last.pt", 1000);
        QCOMPARE(nameOf(run(dir.path()).best), "best.pt");
        apply(m_service.plan(KeepRequest{{dir / "last.pt"}}, m_task));
        QVERIFY(contentsOf(dir / "cairn-kept/copy2-last.pt") == weights(4));
    }

    void aDeletionThatCouldNotFinishDoesNotBegin()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", ".");
        const Snapshot before = dir.snapshot();
        FaultyFileSystem fs;
        fs.readOnlyFolder = dir / "checkpoint-160";
        const Plan plan = must(prune(dir.path(), {.keepLast = 1, .permanent = true}));
        VERIFY_CONTAINS(TestService(fs).apply(plan, m_task).error.value().text(), "checkpoint-160: cannot delete");
        QCOMPARE(dir.snapshot(), before);
    }

    void theChosenRankingIsRememberedAndTheTrainersBestStaysProtected()
    {
        const TestDir dir;
        dir.writeRun(".", {1, 5, 3, 2});
        apply(m_service.plan(RankRequest{dir.path(), {.name = "val_loss", .direction = Direction::Max}}, m_task));
        QCOMPARE(nameOf(run(dir.path()).best), "step_2.pt");
        QCOMPARE(dir.names(must(prune(dir.path(), lastOne)).items), "step_3.pt");
        apply(m_service.plan(RankRequest{dir.path(), {}}, m_task));
        QCOMPARE(nameOf(run(dir.path()).best), "step_1.pt");
    }

    void strippingDropsOnlyWhatResumingNeeds()
    {
        const TestDir dir;
        dir.copy("resources/samples/classifier/overfit", "files");
        dir.copy("resources/samples/language/tiny-gpt", "folders");
        dir.copy("tests/fixtures/deepspeed/zero3", "zero3");
        const Snapshot before = dir.snapshot();
        const Plan plan = must(m_service.plan(StripRequest{.paths = {dir.path()}}, m_task));
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "epoch_240.pt"), "protected");
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "global_step1"), "no weights outside");
        apply(plan);
        QVERIFY(!dir.has("folders/checkpoint-80/optimizer.pt"));
        QVERIFY(dir.has("folders/checkpoint-80/trainer_state.json"));
        const Comparison change =
            must(m_service.ask(CompareRequest{sourcePath("resources/samples/classifier/overfit/epoch_020.pt"),
                                              dir / "files/epoch_020.pt", "cpu"},
                               m_task));
        QCOMPARE(change.tensors.size(), 6U);
        QVERIFY(std::ranges::all_of(change.tensors, &TensorDifference::equal));
        apply(undo(dir.path()));
        QCOMPARE(dir.snapshot(), before);
    }

    void aFileIsJudgedByTheClockOfItsDisk()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        dir.setAge("step_3.pt", 3000);
        dir.setAge("step_2.pt", 3610);
        FaultyFileSystem fs;
        fs.diskLag = 3600 * nanosPerSecond;
        VERIFY_CONTAINS(TestService(fs).apply(must(prune(dir.path(), lastOne)), m_task).error.value().text(),
                        "step_2.pt: it may still be being written, by the clock of its disk");
    }

    void stateOfVersion1StillOpensAndUndoes()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/state-v1", ".");
        QCOMPARE(nameOf(run(dir.path()).promoted), "step_3.pt");
        QVERIFY(run(dir.path()).find(dir / "step_4.pt")->pinned);
        QCOMPARE(run(dir.path()).find(dir / "step_4.pt")->note, "for the report");
        QCOMPARE(run(dir.path()).promotions.at(0).note, "best by eye");
        QCOMPARE(run(dir.path()).find(dir / "step_3.pt")->publication.value().runId, "k3x9q2ma");
        QVERIFY(run(dir.path()).metricIsChosen);
        for (const Operation expected :
             {Operation::Keep, Operation::PutBack, Operation::Compress, Operation::Prune, Operation::Promote}) {
            QCOMPARE(must(undo(dir.path())).detailsAs<UndoDetails>().operation, expected);
            apply(undo(dir.path()));
        }
        QCOMPARE(dir.names(run(dir.path()).checkpoints),
                 "step_1.pt step_2.pt best.pt step_3.pt step_4.pt step_5.pt step_6.pt");
        QCOMPARE(nameOf(run(dir.path()).best), "step_2.pt");
    }

    void stateThatCannotBeTrustedStopsEveryChange()
    {
        const TestDir dir;
        dir.writeRun("run", {2, 1});
        dir.write("run/.cairn/pins.json", R"({"version": 2, "pins": []})");
        VERIFY_CONTAINS(errorOf(prune(dir.path(), lastOne)), "a later Cairn wrote it");
        dir.write("run/.cairn/pins.json", R"({"version": 1, )");
        VERIFY_CONTAINS(errorOf(compress(dir.path())), "pins.json: its JSON is damaged");
        dir.write(
            "run/.cairn/journal/1-a.json",
            R"({"version": 1, "operation": "prune", "status": "done", "steps": [{"kind": "trash", "path": "../x"}]})");
        VERIFY_CONTAINS(errorOf(undo(dir.path())), "outside the run");
    }
};

QTEST_APPLESS_MAIN(ActionsTest)
#include "tst_actions.moc"
