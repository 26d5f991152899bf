// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/planning.h"

#include <algorithm>

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules keepOne{.keepLast = 1};

void writeSaves(const TestDir& dir, const Path& folder, int count = 4)
{
    for (int step = 1; step <= count; ++step)
        dir.write(folder / fmt::format("step_{}.pt", step), weights(float(step)));
}

/// Its best is step 2, and its checkpoints are in `scratch/job`.
void writeMountedRun(const TestDir& dir)
{
    writeSaves(dir, "scratch/job");
    dir.write("home/run/log.csv", "step,val_loss\n1,4\n2,1\n3,2\n4,3\n");
    dir.link("home/run/checkpoints", dir / "scratch/job");
}

} // namespace

class LinksTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void everyLinkOfAChainIsProtected()
    {
        const TestDir dir;
        for (int step = 1; step <= 4; ++step)
            dir.link(fmt::format("run/step_{}.pt", step),
                     dir.write(fmt::format("store/{}", step), weights(float(step))));
        dir.link("run/chosen.pt", "step_2.pt");
        dir.link("deployed.pt", "run/chosen.pt");
        QCOMPARE(dir.names(must(prune(dir / "run", keepOne)).items), "run/step_1.pt run/step_3.pt");
    }

    void aLinkInANeighbourThatServesIsProtected()
    {
        const TestDir dir;
        writeSaves(dir, "run/checkpoints");
        dir.link("deploy/model.pt", "../run/checkpoints/step_2.pt");
        QCOMPARE(dir.names(must(prune(dir / "run", keepOne)).items),
                 "run/checkpoints/step_1.pt run/checkpoints/step_3.pt");
    }

    void aPinOutlastsTheLinkThatItWasMadeThrough_data()
    {
        QTest::addColumn<bool>("movesBack");
        QTest::newRow("the folder moves back") << true;
        QTest::newRow("only the files move on") << false;
    }
    void aPinOutlastsTheLinkThatItWasMadeThrough()
    {
        QFETCH(bool, movesBack);
        const TestDir dir;
        writeMountedRun(dir);
        apply(pin(dir / "home/run/checkpoints/step_3.pt"));
        std::filesystem::remove(dir / "home/run/checkpoints");
        dir.move("scratch/job", "home/run/checkpoints");
        if (!movesBack)
            std::filesystem::remove_all(dir / "home/run/checkpoints/.cairn");
        QCOMPARE(dir.names(must(prune(dir / "home/run", keepOne)).items), "home/run/checkpoints/step_1.pt");
    }

    void stateThatComesBackFromBehindALinkDoesNotSplitTheRun()
    {
        const TestDir dir;
        writeMountedRun(dir);
        apply(remove(dir / "home/run/checkpoints/step_1.pt"));
        apply(pin(dir / "scratch/job/step_3.pt"));
        std::filesystem::remove(dir / "home/run/checkpoints");
        dir.move("scratch/job", "home/run/checkpoints");
        const std::vector<Run> runs = scan(dir / "home");
        QCOMPARE(runs.size(), 1U);
        QCOMPARE(runs[0].path, dir / "home/run");
        QVERIFY(runs[0].find(dir / "home/run/checkpoints/step_3.pt")->pinned);
        apply(undo(dir / "home/run"));
        QVERIFY(dir.has("home/run/checkpoints/step_1.pt"));
    }

    void anUndoThatALinkWouldStopDoesNotBegin()
    {
        const TestDir dir;
        writeSaves(dir, "run/checkpoints");
        dir.write("run/log.csv", "step,val_loss\n1,4\n2,1\n3,2\n4,3\n");
        apply(remove(dir / "run/checkpoints/step_1.pt"));
        dir.move("run/checkpoints", "scratch/job");
        dir.link("run/checkpoints", dir / "scratch/job");
        VERIFY_CONTAINS(errorOf(undo(dir / "run")), "its folder has become a link");
        apply(putBack(dir / "run", "checkpoints/step_1.pt"));
        QVERIFY(contentsOf(dir / "run/cairn-kept/step_1.pt") == weights(1));
    }

    void aPromotionDoesNotChangeASaveThatLinksToTheBest()
    {
        const TestDir dir;
        writeSaves(dir, "run");
        dir.move("run/step_2.pt", "run/best.pt");
        dir.link("run/step_2.pt", "best.pt");
        VERIFY_CONTAINS(errorOf(promote(dir / "run/step_3.pt")), "step_2.pt is a link to it");
    }

    void pointersProtectWhatTheyName_data()
    {
        QTest::addColumn<QByteArray>("file");
        QTest::addColumn<QByteArray>("text");
        struct Pointer {
            const char* file;
            const char* text;
        };
        const std::vector<Pointer> pointers{
            {.file = "all/run/last_checkpoint", .text = "checkpoints/step_2.pt\n"},
            {.file = "all/run/latest.txt", .text = "\xEF\xBB\xBFstep_2.pt\r\n"},
            {.file = "all/run/checkpoints/latest", .text = "2"},
            {.file = "all/run/best.json", .text = R"({"path": "C:\\old\\checkpoints\\step_2.pt", "loss": 3})"},
            {.file = "all/run/checkpoints/checkpoint",
             .text = "model_checkpoint_path: \"step_2\"\nall_model_checkpoint_paths: \"step_1\"\n"},
            {.file = "all/resume.txt", .text = "run/checkpoints/step_2.pt"},
        };
        for (const auto& [file, text] : pointers)
            QTest::newRow(file) << QByteArray(file) << QByteArray(text);
    }
    void pointersProtectWhatTheyName()
    {
        QFETCH(QByteArray, file);
        QFETCH(QByteArray, text);
        const TestDir dir;
        writeSaves(dir, "all/run/checkpoints");
        dir.write("all/run/log.csv", "step,val_loss\n1,4\n2,3\n3,2\n4,1\n");
        dir.write(file.toStdString(), text.toStdString());
        QCOMPARE(dir.names(must(prune(dir / "all/run", keepOne)).items),
                 "all/run/checkpoints/step_1.pt all/run/checkpoints/step_3.pt");
    }

    void aLinkInACrowdedFolderAboveProtects()
    {
        const TestDir dir;
        writeSaves(dir, "sweep/run");
        for (int i = 0; i < 2100; ++i)
            dir.write(fmt::format("job{}.out", i), "");
        dir.link("served", "sweep/run/step_1.pt");
        QCOMPARE(dir.names(must(prune(dir / "sweep/run", keepOne)).items), "sweep/run/step_2.pt sweep/run/step_3.pt");
    }

    void aDanglingLinkIsShownAndProtectsWhatItMeant()
    {
        const TestDir dir;
        writeSaves(dir, "run");
        dir.link("run/best.pt", "/old/place/step_2.pt");
        dir.link("purged", "/no/such/scratch");
        VERIFY_CONTAINS(run(dir / "run").problems.at(0).text(), "best.pt: it is a link to /old/place/step_2.pt");
        QCOMPARE(dir.names(must(m_service.scan({dir.path(), Depth::Shallow}, m_task)).problems), "purged");
        QCOMPARE(dir.names(must(prune(dir / "run", keepOne)).items), "run/step_1.pt run/step_3.pt");
    }

    void aScanFollowsLinksAndCountsEachRunOnce()
    {
        const TestDir dir;
        dir.writeRun("scratch/a", {2, 1});
        dir.writeRun("home/b", {2, 1});
        dir.link("home/first", dir / "scratch/a");
        dir.link("home/everything", dir / "scratch");
        dir.link("home/again", "b");
        dir.link("home/b/up", "..");
        dir.link("scratch/a/back", dir / "home");
        dir.link("home/loop", "loop");
        const std::vector<Run> runs = scan(dir / "home");
        QCOMPARE(dir.names(runs), "home/b scratch/a");
        QCOMPARE(runs[1].shownAs(runs[1].path), dir / "home/everything/a");
    }

    void aRunKeepsItsCheckpointsBehindALink()
    {
        const TestDir dir;
        writeMountedRun(dir);
        for (const Path& folder : {dir.path(), dir / "home", dir / "home/run/checkpoints"}) {
            const std::vector<Run> runs = scan(folder);
            QCOMPARE(dir.names(runs), "home/run");
            QCOMPARE(runs[0].best, dir / "home/run/checkpoints/step_2.pt");
        }
    }

    void aChangeReachesThroughOnlyIfItIsAimedThere()
    {
        const TestDir dir;
        writeMountedRun(dir);
        dir.writeRun("scratch/whole", {3, 2, 1});
        dir.link("home/whole", dir / "scratch/whole");
        for (const Plan& plan : {must(prune(dir / "home", keepOne)), must(compress(dir / "home", true))}) {
            QVERIFY(plan.isEmpty());
            QCOMPARE(dir.names(plan.skipped), "home/run home/whole");
        }
        VERIFY_CONTAINS(must(prune(dir / "home/whole", keepOne)).notes.back().text,
                        "really in " + (dir / "scratch/whole").native());
        for (const char* aim : {"home/run", "home/run/checkpoints"}) {
            const Plan plan = must(prune(dir / aim, keepOne));
            QCOMPARE(dir.names(plan.items), "home/run/checkpoints/step_1.pt home/run/checkpoints/step_3.pt");
            VERIFY_CONTAINS(plan.notes.back().text, "really in " + (dir / "scratch/job").native());
        }
    }

    void changesBehindALinkStayOnItsDiskAndCanBeUndone()
    {
        const TestDir dir;
        writeMountedRun(dir);
        const Snapshot before = dir.snapshot();
        QCOMPARE(apply(compress(dir / "home/run")).items.size(), 2U);
        apply(prune(dir / "home/run", keepOne));
        QVERIFY(dir.has("scratch/job/.cairn/trash"));
        QVERIFY(!dir.has("home/run/.cairn/trash"));
        QVERIFY(run(dir / "home/run").trashBytes > 0);
        QVERIFY(must(emptyTrash(dir / "home")).isEmpty());
        apply(putBack(dir / "home/run", "checkpoints/step_1.pt.gz"));
        apply(promote(dir / "home/run/checkpoints/step_4.pt"));
        for (int change = 0; change < 4; ++change)
            apply(undo(dir / "home/run"));
        QVERIFY(dir.snapshot() == before);
    }

    void aPinBehindALinkHoldsByEitherPath()
    {
        const TestDir dir;
        writeMountedRun(dir);
        apply(pin(dir / "home/run/checkpoints/step_1.pt"));
        QCOMPARE(dir.names(must(prune(dir / "scratch/job", keepOne)).items),
                 "scratch/job/step_2.pt scratch/job/step_3.pt");
        apply(pin(dir / "scratch/job/step_3.pt"));
        QVERIFY(must(prune(dir / "home/run", keepOne)).isEmpty());
        apply(pin(dir / "home/run/checkpoints/step_3.pt", false));
        QCOMPARE(dir.names(must(prune(dir / "home/run", keepOne)).items), "home/run/checkpoints/step_3.pt");
    }

    void linksBesideALinkedRunProtect()
    {
        const TestDir dir;
        dir.writeRun("scratch/deep/down/job", {4, 3, 2, 1});
        dir.link("home/project/checkpoints", dir / "scratch/deep/down/job");
        dir.link("home/project/best.pt", "checkpoints/step_1.pt");
        for (const char* aim : {"home/project", "home/project/checkpoints"})
            QCOMPARE(must(prune(dir / aim, keepOne)).items.size(), 2U);
    }

    void aSaveThatIsALinkIsListedAndOnlyTheLinkGoes()
    {
        const TestDir dir;
        for (int step = 1; step <= 3; ++step)
            dir.write(fmt::format("run/checkpoint-{}/model.safetensors", step), weights(float(step)));
        dir.move("run/checkpoint-1", "scratch/first");
        dir.link("run/checkpoint-1", dir / "scratch/first");
        QCOMPARE(run(dir / "run").checkpoints.size(), 3U);
        VERIFY_CONTAINS(reasonsFor(must(compress(dir / "run")).skipped, "checkpoint-1"), "it is a link");
        apply(pin(dir / "run/checkpoint-1"));
        QVERIFY(run(dir / "run").checkpoints[0].pinned);
        apply(remove(dir / "run/checkpoint-1", {.overrides = {Why::Pinned}, .permanent = true}));
        QVERIFY(!dir.has("run/checkpoint-1"));
        QVERIFY(dir.has("scratch/first/model.safetensors"));
    }

    void logsBehindALinkAreRead()
    {
        const TestDir dir;
        writeSaves(dir, "run");
        dir.write("scratch/logs/log.csv", "step,val_loss\n1,4\n2,1\n3,2\n4,3\n");
        dir.link("run/logs", dir / "scratch/logs");
        QCOMPARE(run(dir / "run").best, dir / "run/step_2.pt");
        std::filesystem::remove_all(dir / "scratch");
        QVERIFY(must(prune(dir / "run", keepOne)).isEmpty());
    }
};

QTEST_APPLESS_MAIN(LinksTest)
#include "tst_links.moc"
