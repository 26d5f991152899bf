// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/planning.h"

using namespace cairn;
using namespace cairn::test;

namespace {

std::size_t packsIn(const Path& run)
{
    return must(realFileSystem().list(run / ".cairn/packs")).size();
}

} // namespace

/// Packs whose references are not where they were.
class OrphansTest : public Planning {
    Q_OBJECT

private:
    void writePacked(const TestDir& dir, const Path& folder = "run")
    {
        dir.write("run/log.csv", "step,val_loss\n1,4\n2,3\n3,2\n4,1\n");
        for (int step = 1; step <= 4; ++step)
            dir.write(folder / fmt::format("step_{}.pt", step), trainedWeights(step));
        apply(packWithDeltas(dir / "run"));
    }

    Result<Plan> dropOrphans(const Path& path) { return m_service.plan(DropOrphansRequest{{path}}, m_task); }

private Q_SLOTS:
    void noOtherChangeClearsAnOrphan()
    {
        const TestDir dir;
        writePacked(dir);
        dir.move("run/step_3.pt.cairn", "far/away/step_3.pt.cairn");
        apply(pin(dir / "run/step_4.pt.cairn"));
        apply(m_service.plan(NoteRequest{dir / "run/step_4.pt.cairn", "text"}, m_task));
        apply(remove(dir / "run/step_1.pt.cairn"));
        VERIFY_CONTAINS(describe(must(emptyTrash(dir / "run")).skipped.at(0).reasons), "step_3.pt.cairn");
        apply(emptyTrash(dir / "run"));
        apply(prune(dir / "run", {.permanent = true, .fitBytes = 1}));
        QCOMPARE(packsIn(dir / "run"), 2U);

        const Run found = run(dir / "run");
        QCOMPARE(found.orphans.size(), 1U);
        QCOMPARE(found.orphans[0].reference, dir / "run/step_3.pt.cairn");
        QCOMPARE(found.orphans[0].bytes, std::filesystem::file_size(found.orphans[0].pack));
        QCOMPARE(found.trashBytes, 0U);
        dir.move("far/away/step_3.pt.cairn", "run/step_3.pt.cairn");
        QVERIFY(must(originalOf(dir / "run/step_3.pt.cairn")) == trainedWeights(3));
        QVERIFY(run(dir / "run").orphans.empty());
    }

    void aCopyOfAReferenceThatCairnHasSeenKeepsItsPack_data()
    {
        QTest::addColumn<bool>("isPinned");
        QTest::newRow("pinned") << true;
        QTest::newRow("in the same plan") << false;
    }
    void aCopyOfAReferenceThatCairnHasSeenKeepsItsPack()
    {
        QFETCH(bool, isPinned);
        const TestDir dir;
        writePacked(dir);
        const Path copy = dir.write("keep/step_2.pt.cairn", contentsOf(dir / "run/step_2.pt.cairn"));
        if (isPinned)
            apply(pin(copy));
        apply(prune(isPinned ? dir / "run" : dir.path(), {.keepLast = 1, .permanent = true}));
        QVERIFY(!dir.has("run/step_2.pt.cairn"));
        QVERIFY(must(originalOf(copy)) == trainedWeights(2));
        QVERIFY(must(dropOrphans(dir.path())).isEmpty());
    }

    void anOrphanIsNotMixedUpWithALaterFileOfItsName()
    {
        const TestDir dir;
        writePacked(dir);
        std::filesystem::remove(dir / "run/step_2.pt.cairn");
        dir.write("run/step_2.pt", trainedWeights(7));
        apply(packWithDeltas(dir / "run"));
        QCOMPARE(dir.names(std::vector{must(restore(dir / "run")).items.back().output}), "run/cairn-kept/step_2.pt");
        apply(remove(dir / "run/step_2.pt.cairn", {.permanent = true}));
        QCOMPARE(run(dir / "run").orphans.size(), 1U);
        apply(restore(dir / "run"));
        QVERIFY(contentsOf(dir / "run/step_2.pt") == trainedWeights(2));
    }

    void aMovedReferenceFindsItsDataAndSaysWhere()
    {
        const TestDir dir;
        writePacked(dir);
        const Path moved = dir / "far/away/from/it/model.pt.cairn";
        dir.move("run/step_2.pt.cairn", moved);
        const Validation validation = validate(moved);
        QCOMPARE(validation.verdict, Verdict::Warning);
        VERIFY_CONTAINS(gravestMessage(validation.findings), (dir / "run").native());
        dir.move("run", "renamed");
        QVERIFY(validate(moved).findings.at(0).needsWhatIsElsewhere);
        QCOMPARE(run(dir / "renamed").orphans.size(), 1U); // from which on the store is known again
        apply(restore(moved));
        QVERIFY(contentsOf(dir / "far/away/from/it/model.pt") == trainedWeights(2));
    }

    void anOrphanIsRestoredFromItsPack_data()
    {
        QTest::addColumn<QByteArray>("aim");
        for (const char* aim : {"run", "run/checkpoints/step_2.pt.cairn", "run/checkpoints/step_2.pt"})
            QTest::newRow(aim) << QByteArray(aim);
    }
    void anOrphanIsRestoredFromItsPack()
    {
        QFETCH(QByteArray, aim);
        const TestDir dir;
        writePacked(dir, "run/checkpoints");
        std::filesystem::remove(dir / "run/checkpoints/step_2.pt.cairn");
        const Snapshot before = dir.snapshot();
        const Outcome outcome = apply(restore(dir / aim.toStdString()));
        QCOMPARE(outcome.items.size(), aim == "run" ? 4U : 1U);
        QVERIFY(contentsOf(dir / "run/checkpoints/step_2.pt") == trainedWeights(2));
        apply(undo(dir / "run"));
        QVERIFY(dir.snapshot() == before);
    }

    void aRunThatLostEveryReferenceGetsThemAllBack()
    {
        const TestDir dir;
        writePacked(dir, "run/checkpoints");
        std::filesystem::remove_all(dir / "run/checkpoints");
        std::filesystem::remove(dir / "run/log.csv");
        QCOMPARE(scan(dir.path()).at(0).orphans.size(), 4U);
        apply(restore(dir / "run"));
        for (int step = 1; step <= 4; ++step)
            QVERIFY(contentsOf(dir / fmt::format("run/checkpoints/step_{}.pt", step)) == trainedWeights(step));
    }

    void onlyAPlanThatNamesAnOrphanDeletesIt()
    {
        const TestDir dir;
        writePacked(dir);
        std::filesystem::remove(dir / "run/step_2.pt.cairn");
        std::filesystem::remove(dir / "run/step_4.pt.cairn");
        QCOMPARE(must(dropOrphans(dir.path())).items.size(), 2U);
        const Plan plan = must(dropOrphans(dir / "run/step_4.pt.cairn"));
        VERIFY_CONTAINS(describe(plan.items.at(0).reasons), "step_4.pt.cairn");
        apply(plan);
        QCOMPARE(packsIn(dir / "run"), 3U);
        QCOMPARE(run(dir / "run").orphans.at(0).reference, dir / "run/step_2.pt.cairn");
        QVERIFY(must(originalOf(dir / "run/step_1.pt.cairn")) == trainedWeights(1));
    }

    void aReferenceThatComesBackOutdatesTheDeletion()
    {
        const TestDir dir;
        writePacked(dir);
        dir.move("run/step_2.pt.cairn", "keep/it");
        const Plan plan = must(dropOrphans(dir / "run"));
        dir.move("keep/it", "run/step_2.pt.cairn");
        VERIFY_CONTAINS(m_service.apply(plan, m_task).error.value().text(), "has changed");
        QCOMPARE(packsIn(dir / "run"), 4U);
    }

    void aSharedPackStaysForTheReferenceThatWasMoved()
    {
        const TestDir dir;
        for (int step = 1; step <= 3; ++step)
            dir.write(fmt::format("run/step_{}.pt", step), trainedWeights(step == 3 ? 3 : 1));
        apply(packWithDeltas(dir / "run"));
        dir.move("run/step_1.pt.cairn", "keep/step_1.pt.cairn");
        apply(remove(dir / "run/step_2.pt.cairn", {.permanent = true}));
        QVERIFY(must(originalOf(dir / "keep/step_1.pt.cairn")) == trainedWeights(1));
    }

    void aReferenceTakenOutOfTheTrashByHandKeepsItsData()
    {
        const TestDir dir;
        writePacked(dir);
        apply(prune(dir / "run", {.keepLast = 2}));
        dir.move(must(emptyTrash(dir / "run")).items.at(0).output, "keep/rescued.cairn");
        apply(emptyTrash(dir / "run"));
        QCOMPARE(packsIn(dir / "run"), 3U);
        QVERIFY(must(originalOf(dir / "keep/rescued.cairn")) == trainedWeights(1));
        QCOMPARE(run(dir / "run").orphans.at(0).reference, dir / "run/step_1.pt.cairn");
    }

    void checkpointsMovedToScratchAndLinkedBackKeepTheirPacks()
    {
        const TestDir dir;
        writePacked(dir, "run/checkpoints");
        dir.move("run/checkpoints", "scratch/job");
        dir.link("run/checkpoints", dir / "scratch/job");
        apply(m_service.plan(NoteRequest{dir / "run/checkpoints/step_4.pt.cairn", "text"}, m_task));
        QCOMPARE(packsIn(dir / "run"), 4U);
        QVERIFY(run(dir / "run").orphans.empty());

        apply(prune(dir / "run", {.keepLast = 3}));
        QCOMPARE(packsIn(dir / "run"), 4U);
        apply(emptyTrash(dir / "run"));
        QCOMPARE(packsIn(dir / "run"), 3U);
        apply(restore(dir / "run"));
        QCOMPARE(packsIn(dir / "run"), 0U);
        QVERIFY(contentsOf(dir / "scratch/job/step_2.pt") == trainedWeights(2));
    }

    void aReferenceWithoutItsDataIsNotRemovedAsDamaged()
    {
        const TestDir dir;
        writePacked(dir);
        dir.move("run/.cairn/packs", "aside/packs");
        QVERIFY(must(prune(dir / "run", {.damaged = true})).isEmpty());
    }

    void theOrphansOfAStoreWithNoLedgerAreNamedByTheJournal()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/pack-v2", ".");
        std::filesystem::remove(dir / "step_2.pt.cairn");
        std::filesystem::remove(dir / "step_3.pt.cairn");
        apply(pin(dir / "step_1.pt.cairn"));
        std::set<std::string> names;
        for (const Orphan& orphan : run(dir.path()).orphans)
            names.insert(nameOf(orphan.reference));
        QCOMPARE(names, (std::set<std::string>{"step_2.pt.cairn", "step_3.pt.cairn"}));
    }

    void aPackIsAsPrivateAsTheFolderThatItsFileWasIn()
    {
        using std::filesystem::perms;
        const TestDir dir;
        for (int step = 1; step <= 2; ++step)
            dir.write(fmt::format("run/checkpoints/step_{}.pt", step), trainedWeights(step));
        dir.write("run/log.csv", "step,val_loss\n1,4\n");
        std::filesystem::permissions(dir / "run/checkpoints", perms::owner_all);
        apply(packWithDeltas(dir / "run"));
        QCOMPARE(must(realFileSystem().list(dir / "run/.cairn/packs")).at(0).info.mode & 0077, 0U);
    }

    void stateOfVersion2Opens()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/state-v2", ".");
        QCOMPARE(run(dir / "packed").orphans.at(0).reference, dir / "packed/step_2.pt.cairn");
        QCOMPARE(validate(dir / "incremental/epoch_1.pt").verdict, Verdict::Ok);
        dir.write("watched/log.csv", "step,val_loss\n3,2\n");
        VERIFY_CONTAINS(must(prune(dir / "watched", {.keepLast = 1, .needsSuccessor = true})).notes.at(0).text,
                        "shorter");
        QCOMPARE(apply(undo(dir / "sweep/3")).items.size(), 6U);
    }
};

QTEST_APPLESS_MAIN(OrphansTest)
#include "tst_orphans.moc"
