// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/location.h"
#include "base/text.h"
#include "operations/archive/rclone.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"
#include "support/trainingrun.h"

using namespace cairn;
using namespace cairn::test;

namespace {

Snapshot within(const TestDir& dir, const std::string& folder)
{
    Snapshot files;
    for (const auto& [name, bytes] : dir.snapshot()) {
        if (name.starts_with(folder + '/'))
            files[name.substr(folder.size() + 1)] = bytes;
    }
    return files;
}

void writeFolders(const TestDir& dir, const std::string& run, int first = 0)
{
    for (const int step : {1, 2, 3}) {
        dir.write(fmt::format("{}/checkpoint-{}/model.safetensors", run, step), trainedWeights(first + step));
        dir.write(fmt::format("{}/checkpoint-{}/logs/notes.txt", run, step), "text");
    }
}

} // namespace

class ArchivingTest : public Planning {
    Q_OBJECT

private:
    Result<Plan> archive(const Path& path, const Path& target, bool force = false)
    {
        return m_service.plan(ArchiveRequest{.paths = {path}, .target = target, .force = force}, m_task);
    }

    Result<Plan> recall(const Path& path, RecallRequest request = {})
    {
        request.paths = {path};
        return m_service.plan(request, m_task);
    }

    std::string failureOf(Result<Plan> plan)
    {
        return m_service.apply(must(std::move(plan)), m_task).error.value_or(Error()).text();
    }

private Q_SLOTS:
    void aCheckpointLeavesTheDiskButNotItsRun()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        const Snapshot before = within(dir, "run");
        const FileInfo info = must(realFileSystem().stat(dir / "run/step_1.pt"));
        const Plan plan = must(archive(dir / "run", dir / "cold"));
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "step_3.pt"), "protected");
        QVERIFY(!dir.has("cold"));

        const Outcome outcome = apply(plan);
        QCOMPARE(contentsOf(outcome.items.at(0).output), trainingFile(1));
        const Run archived = run(dir / "run");
        QCOMPARE(dir.names(archived.checkpoints), "run/step_3.pt");
        QCOMPARE(dir.names(withArchived(archived)), "run/step_1.pt run/step_2.pt run/step_3.pt");
        QCOMPARE(archived.archived[1].metric("val_loss"), 0.5);
        QCOMPARE(archived.archived[0].archived, outcome.items[0].output.native());
        QCOMPARE(archived.trashBytes, 0U);
        VERIFY_CONTAINS(errorOf(m_service.ask(InspectRequest{dir / "run/step_1.pt"}, m_task)), "it is archived at");
        VERIFY_CONTAINS(errorOf(undo(dir / "run")), "recall brings");

        QCOMPARE(dir.names(apply(recall(dir / "run/step_2.pt")).items), "run/step_2.pt");
        apply(recall(dir / "run"));
        QCOMPARE(within(dir, "run"), before);
        QCOMPARE(must(realFileSystem().stat(dir / "run/step_1.pt")).modified, info.modified);
        QCOMPARE(must(realFileSystem().stat(dir / "run/step_1.pt")).mode, info.mode);
        QVERIFY(run(dir / "run").archived.empty());
    }

    void undoingARecallKeepsTheCopyInTheTrash()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        apply(archive(dir / "run", dir / "cold"));
        apply(recall(dir / "run"));
        must(removeTree(realFileSystem(), dir / "cold"));
        apply(undo(dir / "run"));
        QCOMPARE(run(dir / "run").trashBytes, trainingFile(1).size());
    }

    void itIsRecalledAfterTheRunHasMovedOrGone()
    {
        const TestDir dir;
        writeFolders(dir, "run");
        const Snapshot before = within(dir, "run");
        const Path copy = apply(archive(dir / "run", dir / "cold", true)).items.at(0).output;
        QCOMPARE(run(dir / "run").archived.size(), 3U);

        dir.move("run", "moved");
        apply(recall(dir / "moved"));
        QCOMPARE(within(dir, "moved"), before);

        dir.move("cold", "colder");
        apply(recall(dir / "run", {.from = dir / "colder"}));
        QCOMPARE(within(dir, "run"), before);

        const Path place = rebased(copy, dir / "cold", dir / "colder");
        VERIFY_CONTAINS(errorOf(recall(place)), "say which folder");
        QCOMPARE(dir.names(apply(recall(place, {.to = dir / "one"})).items), "one/checkpoint-1");
        apply(recall(dir / "colder", {.to = dir / "all"}));
        QCOMPARE(within(dir, "all"), before);
    }

    void aMovedArchiveIsFoundWhereTheUserSays()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        apply(archive(dir / "run", dir / "cold"));
        dir.move("cold", "colder");
        VERIFY_CONTAINS(errorOf(recall(dir / "run")), "if it has moved, say where");
        apply(recall(dir / "run", {.from = dir / "colder"}));
        QCOMPARE(contentsOf(dir / "run/step_1.pt"), trainingFile(1));
    }

    void runsOfOneNameDoNotCollide()
    {
        const TestDir dir;
        std::map<Path, std::string> copies;
        for (int first = 0;
             const char* place : {"vision/run", "speech/run", "vision/run"}) { // the last is trained anew
            must(removeTree(realFileSystem(), dir / place));
            writeFolders(dir, place, first += 10);
            copies[apply(archive(dir / place / "checkpoint-1", dir / "cold")).items.at(0).output] =
                trainedWeights(first + 1);
        }
        QCOMPARE(copies.size(), 3U);
        for (const auto& [copy, weights] : copies)
            QCOMPARE(contentsOf(copy / "model.safetensors"), weights);
    }

    void deltasAreArchivedWholeAndTheirNeighboursStaySound()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 4);
        apply(m_service.plan(CompressRequest{.paths = {dir / "run"}, .compression = Compression::Delta}, m_task));
        QCOMPARE(contentsOf(apply(archive(dir / "run/step_3.pt.cairn", dir / "cold")).items.at(0).output),
                 trainingFile(3));
        QCOMPARE(must(originalOf(dir / "run/step_1.pt.cairn")), trainingFile(1));
        apply(recall(dir / "run/step_3.pt.cairn"));
        QCOMPARE(contentsOf(dir / "run/step_3.pt"), trainingFile(3));
    }

    void aPruneArchivesAndStillTrashesLeftovers()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        dir.write("run/step_4.pt.tmp", "half");
        const Plan plan = must(prune(dir / "run", {.keepLast = 1, .leftovers = true, .archiveTo = dir / "cold"}));
        QCOMPARE(dir.names(itemsWith(ItemAction::Archive, plan.items)), "run/step_1.pt run/step_2.pt");
        QCOMPARE(apply(plan).items.size(), 3U);
        QCOMPARE(run(dir / "run").trashBytes, 4U);
        apply(undo(dir / "run"));
        QVERIFY(dir.has("run/step_4.pt.tmp"));
    }

    void aWatchArchives()
    {
        const TestDir dir;
        writeTrainingRun(dir, "runs/a", 3);
        const WatchRequest request{
            .folder = dir / "runs", .rules = {.keepLast = 1, .archiveTo = dir / "cold"}, .applies = true};
        VERIFY_CONTAINS(must(m_service.ask(request, m_task)).summary, "Archived 2 checkpoints");
        QCOMPARE(must(m_service.ask(request, m_task)).summary, "");
        QCOMPARE(run(dir / "runs/a").archived.size(), 2U);
    }

    void noChangeReachesIntoAnArchive()
    {
        const TestDir dir;
        writeFolders(dir, "run");
        const Path copy = apply(archive(dir / "run", dir / "cold")).items.at(0).output;
        const Snapshot before = within(dir, "cold");
        QCOMPARE(dir.names(scan(dir.path())), "run");
        for (const Path& aim : {dir / "cold", copy.parent_path().parent_path(), copy.parent_path(), copy}) {
            QVERIFY(prune(aim, {.keepLast = 0}).value_or(Plan()).isEmpty());
            QVERIFY(compress(aim, true).value_or(Plan()).isEmpty());
        }
        VERIFY_CONTAINS(errorOf(archive(dir / "run", dir / "run/checkpoint-3/cold", true)), "inside a checkpoint");
        QCOMPARE(within(dir, "cold"), before);
    }

    void aForcedPinWaitsForItsCheckpoint()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        apply(pin(dir / "run/step_1.pt"));
        QVERIFY(must(archive(dir / "run/step_1.pt", dir / "cold")).isEmpty());
        apply(archive(dir / "run/step_1.pt", dir / "cold", true));
        QVERIFY(run(dir / "run").holds.empty());
        apply(recall(dir / "run"));
        QVERIFY(run(dir / "run").checkpoints[0].pinned);
    }

    void scoresThatOnlyTheCheckpointHadStayOnTheCurve()
    {
        const TestDir dir;
        for (const char* name : {"step=1-val_loss=0.10.ckpt", "step=2-val_loss=0.20.ckpt", "step=3-val_loss=0.30.ckpt"})
            dir.write(Path("run") / name, trainedWeights(name[5]));
        apply(archive(dir / "run/step=1-val_loss=0.10.ckpt", dir / "cold", true));
        QCOMPARE(must(m_service.run(dir / "run", Depth::Shallow, m_task)).history.series.at("val_loss").size(), 3U);
        const Pick best = must(m_service.ask(BestRequest{dir / "run"}, m_task));
        QCOMPARE(nameOf(best.path), "step=2-val_loss=0.20.ckpt");
        VERIFY_CONTAINS(best.warnings.at(0).cause, "lowest val_loss (0.1), but is archived");
    }

    void aRegistryListsOnlyWhatIsThere()
    {
        const TestDir dir;
        const TestDir cold;
        dir.writeRegistry({1, 2, 3});
        apply(archive(dir / "m/m_20260101_000001.pt", cold.path()));
        QVERIFY(!contains(contentsOf(dir / "checkpoint_metadata.json"), "000001"));
        apply(recall(dir / "m"));
        VERIFY_CONTAINS(contentsOf(dir / "checkpoint_metadata.json"), "m_20260101_000001");
        QCOMPARE(run(dir / "m").checkpoints[0].metric("performance_score"), 1);
    }

    void aModelThatWasArchivedWholeGetsItsEntriesBack()
    {
        const TestDir dir;
        const TestDir cold;
        dir.writeRegistry({1, 3, 2});
        apply(archive(dir / "m", cold.path(), true));
        apply(recall(dir.path()));
        QCOMPARE(nameOf(run(dir / "m").best), "m_20260101_000002.pt");
        QCOMPARE(run(dir / "m").checkpoints[0].metric("performance_score"), 1);
    }

    void aBackupDoesNotStandForItsArchivedOriginal()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        dir.write("run/step_1.pt.backup", trainingFile(7));
        apply(archive(dir / "run/step_1.pt", dir / "cold"));
        QCOMPARE(dir.names(run(dir / "run").archived), "run/step_1.pt");
        apply(recall(dir / "run"));
        QCOMPARE(contentsOf(dir / "run/step_1.pt"), trainingFile(1));
    }

    void aNameThatWasTakenSinceIsReported()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        apply(archive(dir / "run/step_1.pt", dir / "cold"));
        VERIFY_CONTAINS(errorOf(m_service.ask(FindRequest{dir / "run", 1}, m_task)), "it is archived at");
        apply(recall(dir / "run"));
        QVERIFY(must(recall(dir / "run")).skipped.empty());
        dir.write("run/step_1.pt", trainingFile(7));
        dir.setAge("run/step_1.pt", 3600);
        VERIFY_CONTAINS(reasonsFor(must(recall(dir / "run")).skipped, "step_1.pt"), "another checkpoint has its name");
    }

    void aLogThatLayInTheCheckpointsStaysOnTheCurve()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", "run");
        for (const DirEntry& entry : must(realFileSystem().list(dir / "run"))) {
            if (!entry.name.starts_with("checkpoint-"))
                must(removeTree(realFileSystem(), dir / "run" / entry.name));
        }
        const auto points = [&] {
            return must(m_service.run(dir / "run", Depth::Shallow, m_task)).history.series.at("loss").size();
        };
        const std::size_t before = points();
        apply(archive(dir / "run", dir / "cold", true));
        QCOMPARE(points(), before);
        VERIFY_CONTAINS(errorOf(m_service.ask(BestRequest{dir / "run"}, m_task)), "all its checkpoints are archived");
        apply(recall(dir / "run"));
        QCOMPARE(points(), before);
    }

    void aRescueNamesWhatItCannotTakeAndLeavesOutWhatIsExcluded()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 5);
        const Plan plan = must(archive(dir / "run", dir / "cold"));
        VERIFY_CONTAINS(textOf(plan.notes), "does not exist yet, and will be made in " + dir.path().native());
        const Outcome outcome = apply(plan);
        must(realFileSystem().remove(outcome.items[0].output.parent_path() / "cairn-manifest.json"));
        const std::vector<Validation> results = must(m_service.ask(ValidateRequest{{dir / "cold"}}, m_task));
        QCOMPARE(results.size(), 4U);
        VERIFY_CONTAINS(gravestMessage(results[0].findings), "it has no manifest");

        const Scope scope{{outcome.items[1].output.parent_path(), dir / "run/step_3.pt"}};
        const Plan rescue = must(recall(dir / "cold", {.to = dir / "rescued", .scope = scope}));
        QCOMPARE(dir.names(rescue.items), "rescued/step_4.pt");
        QCOMPARE(rescue.skipped.size(), 3U);
    }

    void damageInTheArchiveIsFoundAndNeverRecalled()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 4);
        const Outcome outcome = apply(archive(dir / "run", dir / "cold"));
        dir.write(outcome.items[0].output, trainingFile(9));
        must(realFileSystem().remove(outcome.items[1].output));

        for (const ValidateRequest& request :
             {ValidateRequest{.paths = {dir / "run"}, .archived = true}, ValidateRequest{{dir / "cold"}}}) {
            const std::vector<Validation> results = must(m_service.ask(request, m_task));
            VERIFY_CONTAINS(gravestMessage(results.at(0).findings), "differs from what was archived");
            VERIFY_CONTAINS(gravestMessage(results.at(1).findings), "missing from the archive");
            QCOMPARE(results.at(2).verdict, Verdict::Ok);
        }
        QCOMPARE(validate(dir / "run/step_1.pt").verdict, Verdict::Corrupt);
        VERIFY_CONTAINS(failureOf(recall(dir / "run/step_1.pt")), "differs from what was archived");
        QVERIFY(!dir.has("run/step_1.pt"));
        apply(recall(dir / "run", {.scope = {.exclude = {dir / "run/step_1.pt", dir / "run/step_2.pt"}}}));
        QCOMPARE(contentsOf(dir / "run/step_3.pt"), trainingFile(3));
    }

    void aCopyThatDoesNotReadBackKeepsTheOriginalAndIsMendedLater()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        const Snapshot before = within(dir, "run");
        const Plan plan = must(archive(dir / "run", dir / "cold"));
        FaultyFileSystem faulty;
        faulty.corruptsWrites = true;
        VERIFY_CONTAINS(reasonsFor(TestService(faulty).apply(plan, m_task).skipped, "step_1.pt"),
                        "did not read back the same");

        faulty.corruptsWrites = false;
        faulty.beforeRead = [&](const Path& path) {
            return isWithin(path, dir / "cold") ? systemFailure(EACCES, path, "cannot open") : Result<>();
        };
        VERIFY_CONTAINS(reasonsFor(TestService(faulty).apply(plan, m_task).skipped, "step_1.pt"),
                        "cannot be read back, so the original stays");
        QCOMPARE(within(dir, "run"), before);
        QCOMPARE(within(dir, "cold").size(), 1U); // and no manifest

        QCOMPARE(contentsOf(apply(plan).items.at(0).output), trainingFile(1));
    }

    void aFullTargetIsRefusedInThePlan()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        FaultyFileSystem faulty;
        faulty.spaceLeft = 1000;
        const auto plan =
            TestService(faulty).plan(ArchiveRequest{.paths = {dir / "run"}, .target = dir / "cold"}, m_task);
        QVERIFY(plan.failedAs(ErrorKind::NoSpace));
        QCOMPARE(plan.error().path, dir / "cold");
    }

    void aChangeDuringTheTransferKeepsTheCheckpoint()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        FaultyFileSystem faulty;
        faulty.beforeChange = [&](const Path& path) {
            if (contains(nameOf(path), "manifest"))
                dir.write("run/step_1.pt", trainingFile(1) + "more");
            return Result<>();
        };
        const Outcome outcome = TestService(faulty).apply(must(archive(dir / "run", dir / "cold")), m_task);
        VERIFY_CONTAINS(outcome.error.value_or(Error()).cause, "has changed");
        QCOMPARE(contentsOf(dir / "run/step_1.pt"), trainingFile(1) + "more");
    }

    void aManifestCannotWriteOutsideTheRun_data()
    {
        QTest::addColumn<QString>("path");
        for (const char* path : {"../escaped.pt", "/escaped.pt", ".cairn/pins.json", "a/../../escaped.pt", "."})
            QTest::addRow("%s", path) << path;
    }

    void aManifestCannotWriteOutsideTheRun()
    {
        QFETCH(QString, path);
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        const Path manifest =
            apply(archive(dir / "run", dir / "cold")).items.at(0).output.parent_path() / "cairn-manifest.json";
        dir.write(manifest, replaceAll(contentsOf(manifest), "step_1.pt", path.toStdString()));
        VERIFY_CONTAINS(errorOf(recall(dir / "run")), "can be no part of the checkpoint");
    }

    void remotesAreOnlyEverNamed()
    {
        QCOMPARE(must(ArchiveLocation::parse("rclone:lab-s3:bucket/runs/")).text(), "rclone:lab-s3:bucket/runs");
        for (const char* text : {"rclone::s3,secret_access_key=hunter2:b", "rclone:lab,pass=hunter2:b",
                                 "rclone:--config=hunter2:b", "rclone:hunter2", "s3://me:hunter2@b"}) {
            const auto location = ArchiveLocation::parse(text);
            QVERIFY2(location.failedAs(ErrorKind::Usage), text);
            QVERIFY2(!contains(errorOf(location), "hunter2"), text);
        }
        qputenv("RCLONE_CONFIG_LAB_SECRET_ACCESS_KEY", "correct-horse");
        QCOMPARE(withoutSecrets("Put https://me:pw@host/b?sig=abc failed\n\twith correct-horse"),
                 "Put https://host/b failed with ***");
    }

    void theFirstVersionOfAnArchiveStillOpens()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/archive-v1/run", "run");
        dir.copy("tests/fixtures/archive-v1/cold", "cold");
        const Checkpoint archived = run(dir / "run").archived.at(0);
        QCOMPARE(archived.step, 1);
        QCOMPARE(archived.metric("val_loss"), 0.5);
        apply(recall(dir / "run", {.from = dir / "cold"}));
        QCOMPARE(validate(dir / "run/step_1.safetensors").verdict, Verdict::Ok);
    }
};

QTEST_GUILESS_MAIN(ArchivingTest)
#include "tst_archiving.moc"

#include <map>
