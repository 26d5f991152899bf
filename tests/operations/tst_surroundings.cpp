// SPDX-License-Identifier: GPL-3.0-or-later
// What protects a checkpoint must outlast whatever appears beside it, be that Cairn's doing or the user's.
#include "base/json.h"
#include "base/text.h"
#include "support/planning.h"

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

/// Five saves in `folder`, of which the third is the best by the log above.
void writeNestedRun(const TestDir& dir, const Path& folder)
{
    dir.writeRun(folder, {5, 4, 1, 2, 3});
    std::filesystem::rename(dir / folder / "log.csv", dir / "log.csv");
}

} // namespace

class SurroundingsTest : public Planning {
    Q_OBJECT

private:
    QString prunedToOne(const TestDir& dir) { return dir.names(must(prune(dir.path(), {.keepLast = 1})).items); }

private Q_SLOTS:
    void aPromotedCopyDoesNotSplitItsRun()
    {
        const TestDir dir;
        writeNestedRun(dir, "resnet");
        apply(promote(dir / "resnet/step_2.pt"));
        QCOMPARE(prunedToOne(dir), "resnet/step_1.pt resnet/step_4.pt");
    }

    void pinsHoldWhateverAppearsBesideThem_data()
    {
        QTest::addColumn<QString>("file");
        QTest::newRow("another folder of saves") << "finetune/step_1.pt";
        QTest::newRow("a log among the saves") << "resnet/metrics.csv";
        QTest::newRow("state among the saves") << "resnet/.cairn/lock";
    }
    void pinsHoldWhateverAppearsBesideThem()
    {
        QFETCH(QString, file);
        const TestDir dir;
        writeNestedRun(dir, "resnet");
        apply(pin(dir / "resnet/step_1.pt"));
        dir.write(file.toStdString(), file.endsWith(".pt") ? weights(9) : "step,bleu\n5,1\n");
        QCOMPARE(prunedToOne(dir), "resnet/step_2.pt resnet/step_4.pt");
        QCOMPARE(run(dir / "resnet").path, dir.path());
    }

    void aFolderWithARunBeneathItIsNoCheckpoint_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"ep10", "ckpt_7b", "tmp_e5", "ckpt_7-tmp", "ep10.backup", "best"})
            QTest::newRow(name) << name;
    }
    void aFolderWithARunBeneathItIsNoCheckpoint()
    {
        QFETCH(QString, name);
        const TestDir dir;
        const Path inner = Path(name.toStdString()) / "seeds/a";
        dir.writeRun(inner, {2, 1});
        dir.writeRun("other", {2, 1});
        dir.write(inner / "../../init.pt", weights(9));
        dir.write("ep20/model.pt", weights(9));
        dir.write("ckpt_8b/model.pt", weights(9));
        const RetentionRules rules{.keepLast = 1, .leftovers = true};
        QCOMPARE(dir.names(must(prune(dir / inner, rules)).items), name + "/seeds/a/step_1.pt");
        const QStringList all = dir.names(must(prune(dir.path(), rules)).items).split(' ');
        QCOMPARE(QSet(all.begin(), all.end()), QSet<QString>({name + "/seeds/a/step_1.pt", "other/step_1.pt"}));
    }

    void aNameAloneMakesNoFolderALeftover()
    {
        const TestDir dir;
        for (const char* folder : {"epoch_1", "epoch_2-tmp"})
            dir.write(Path(folder) / "model.pt", weights(1));
        for (const char* folder : {"tmp_e2_analysis", "notes_ep3", "notes_ep3.backup", "plots_ep1", "plots_ep2-tmp"})
            dir.write(Path(folder) / "notes.txt", "mine");
        QCOMPARE(dir.names(run(dir.path()).leftovers), "epoch_2-tmp");
    }

    void aHashInAFoldersNameIsNoEpoch()
    {
        const TestDir dir;
        for (const char* folder : {"job_e5a3f9", "job_e7a3f9", "net_e1s10", "net_e2s10"})
            dir.write(Path(folder) / "model.pt", weights(1));
        QCOMPARE(dir.names(run(dir.path()).checkpoints), "net_e1s10 net_e2s10");
    }

    void aPathInARunDoesNotStandForTheRunsBesideIt()
    {
        const TestDir dir;
        writeNestedRun(dir, "ckpt");
        dir.writeRun("finetune", {2, 1});
        std::filesystem::create_symlink(dir / "ckpt/step_1.pt", dir / "finetune/start");
        for (const char* path : {"ckpt", "ckpt/step_2.pt"})
            QCOMPARE(dir.names(must(prune(dir / path, {.keepLast = 1})).items), "ckpt/step_2.pt ckpt/step_4.pt");
    }

    void aFolderInsideACheckpointDoesNotPruneTheRunAroundIt()
    {
        const TestDir dir;
        dir.write("ep10/seed/model.pt", weights(1));
        dir.write("ep20/seed/model.pt", weights(2));
        VERIFY_CONTAINS(errorOf(prune(dir / "ep10/seed", {.keepLast = 1})),
                        "it is only a part of " + (dir / "ep10").native());
    }

    void aLogAmongTheSavesDoesNotHideTheRunsOwn()
    {
        const TestDir dir;
        writeNestedRun(dir, "ckpt");
        apply(remove(dir / "ckpt/step_1.pt"));
        dir.write("ckpt/metrics.csv", "step,bleu\n5,1\n");
        QCOMPARE(prunedToOne(dir), "ckpt/step_2.pt ckpt/step_4.pt");
    }

    void aLogBegunAfterAPinIsRead()
    {
        const TestDir dir;
        writeNestedRun(dir, "ckpt");
        std::filesystem::rename(dir / "log.csv", dir / "away");
        apply(pin(dir / "ckpt/step_1.pt"));
        std::filesystem::rename(dir / "away", dir / "log.csv");
        QCOMPARE(prunedToOne(dir), "ckpt/step_2.pt ckpt/step_4.pt");
    }

    void aChangeToALooseFileIsRecordedInTheRunAroundIt()
    {
        const TestDir dir;
        const TestDir other;
        writeNestedRun(dir, "ckpt");
        other.writeRun(".", {2, 1});
        dir.write("ckpt/pretrained.pt", weights(9));
        const Snapshot before = dir.snapshot();
        apply(compress(dir / "ckpt/pretrained.pt"));
        apply(m_service.plan(AverageRequest{.paths = {other.path()}, .file = dir / "ckpt/init.pt", .last = 2}, m_task));
        QVERIFY(dir.has("ckpt/pretrained.pt.gz"));
        QVERIFY(dir.has("ckpt/init.pt"));
        QVERIFY(!dir.has("ckpt/.cairn"));
        apply(undo(dir / "ckpt/init.pt"));
        apply(undo(dir / "ckpt/pretrained.pt.gz"));
        QCOMPARE(dir.snapshot(), before);
    }

    void aLooseFileIsProtectedByWhatRefersToIt()
    {
        const TestDir dir;
        dir.write("run/base.pt", weights(1));
        dir.write("run/epoch_1.pt",
                  "\x80\x04}(\x8c\x07is_full\x89\x8c\x0f"s + "base_checkpoint\x8c\x07" + "base.pt" + "u.");
        VERIFY_CONTAINS(reasonsFor(must(compress(dir / "run/base.pt")).skipped, "base.pt"), "epoch_1.pt refers to it");
        dir.write("shelf/pretrained.pt", weights(1));
        std::filesystem::create_symlink("pretrained.pt", dir / "shelf/init.pt");
        VERIFY_CONTAINS(reasonsFor(must(compress(dir / "shelf/pretrained.pt", true)).skipped, "pretrained.pt"),
                        "init.pt is a link to it");
    }

    void anOutputNamedLikeASaveIsWarnedOf()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        const auto notesFor = [&](const char* name) {
            return textOf(
                must(m_service.plan(AverageRequest{.paths = {dir.path()}, .file = dir / name, .last = 2}, m_task))
                    .notes);
        };
        VERIFY_CONTAINS(notesFor("step_3.pt"), "step_3.pt is named like the saves");
        QVERIFY(!contains(notesFor("mean.pt"), "named like"));
    }

    void strippingKeepsFilesThatOnlySoundLikeTrainingState()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", ".");
        for (const char* name : {"feature_scaler.pt", "random_projection.pt", "noise_scheduler.pt", "opt_policy.pt"})
            dir.write(Path("checkpoint-80") / name, weights(1, false));
        const Plan plan = must(m_service.plan(StripRequest{.paths = {dir / "checkpoint-80"}, .force = true}, m_task));
        QCOMPARE(reasonsFor(plan.items, "checkpoint-80"), "loses optimizer.pt, rng_state.pth, scheduler.pt");
        apply(plan);
        QVERIFY(dir.has("checkpoint-80/feature_scaler.pt"));
        QVERIFY(!dir.has("checkpoint-80/scheduler.pt"));
    }

    void aRegistryIsInOrderOfTimeThoughItsEpochsBeginAgain()
    {
        const TestDir dir;
        dir.writeRegistry({9, 1, 1, 1});
        Json registry = must(readJsonFile(realFileSystem(), dir / "checkpoint_metadata.json"));
        for (int i = 0; const int epoch : {49, 50, 1, 2})
            registry["m"][i++]["epoch"] = epoch;
        dir.write("checkpoint_metadata.json", registry.dump());
        QCOMPARE(dir.names(must(prune(dir.path(), {.keepLast = 2})).items), "m/m_20260101_000002.pt");
    }

    void afterARestartTheSoundSaveBeforeABrokenOneStays()
    {
        const TestDir dir;
        dir.writeRun(".", {4, 3, 2, 1});
        dir.write("step_2.pt", weights(2).substr(0, 500));
        dir.setAge("step_1.pt", 7200);
        dir.setAge("step_2.pt", 3600);
        QCOMPARE(prunedToOne(dir), "step_3.pt");
    }

    void undoDoesNotTrashWhatIsPinned()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        apply(prune(dir.path(), {.keepLast = 1}));
        apply(putBack(dir.path(), "step_1.pt"));
        apply(pin(dir / "step_1.pt"));
        VERIFY_CONTAINS(errorOf(undo(dir.path())), "step_1.pt: it is pinned");
    }
};

QTEST_APPLESS_MAIN(SurroundingsTest)
#include "tst_surroundings.moc"
