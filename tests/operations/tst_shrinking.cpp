// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"
#include "support/torchfile.h"
#include "support/trainingrun.h"

using namespace cairn;
using namespace cairn::test;

class ShrinkingTest : public Planning {
    Q_OBJECT

private:
    Comparison compare(const Path& a, const Path& b)
    {
        return must(m_service.ask(CompareRequest{a, b, "cpu"}, m_task));
    }

    std::string tensorsIn(const Path& checkpoint)
    {
        std::vector<std::string> names;
        for (const TensorSummary& tensor : must(m_service.ask(InspectRequest{checkpoint}, m_task)).tensors)
            names.push_back(tensor.name + ':' + tensor.dtype);
        return join(names, " ");
    }

    std::uint64_t used(const Path& folder)
    {
        return must(m_service.ask(UsageRequest{folder}, m_task)).folders.at(0).bytes;
    }

private Q_SLOTS:
    void whatNoRuleKeepsLosesOnlyItsTrainingState()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 5);
        dir.write("original/step_2.pt", trainingFile(2));
        const Plan plan = must(prune(dir / "run", {.keepLast = 1, .shrinks = true}));
        QCOMPARE(dir.names(plan.items), "run/step_1.pt run/step_2.pt run/step_3.pt run/step_4.pt");
        VERIFY_CONTAINS(textOf(plan.notes), "training cannot resume exactly");
        VERIFY_CONTAINS(textOf(plan.notes), "The weights stay exact");

        const Outcome outcome = apply(plan);
        QCOMPARE(dir.names(run(dir / "run").checkpoints),
                 "run/step_1.pt.cairn run/step_2.pt.cairn run/step_3.pt.cairn run/step_4.pt.cairn run/step_5.pt");
        QCOMPARE(contentsOf(dir / "run/step_5.pt"), trainingFile(5));
        QCOMPARE(tensorsIn(dir / "run/step_2.pt.cairn"), "model/fc.weight:float32");
        QVERIFY(compare(dir / "original/step_2.pt", dir / "run/step_2.pt.cairn").tensors.at(0).equal);
        QCOMPARE(validate(dir / "run/step_1.pt.cairn").verdict, Verdict::Ok);
        QCOMPARE(run(dir / "run").checkpoints[1].metric("val_loss"), 0.5);
        QCOMPARE(outcome.items[1].bytesAfter, run(dir / "run").checkpoints[1].bytes);
        QCOMPARE_LT(outcome.items[1].bytesAfter, outcome.items[1].bytes / 4);
        QCOMPARE_LT(std::abs(double(bytesAfterOf(plan.items)) / double(bytesAfterOf(outcome.items)) - 1), 0.1);
        QCOMPARE(run(dir / "run").checkpoints[0].packs.size(), 4U);
    }

    void undoBringsTheOriginalsBackAndLeavesNoPack()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 4);
        const Snapshot before = dir.snapshot();
        apply(prune(dir / "run", {.keepLast = 1, .shrinks = true}));
        apply(undo(dir / "run"));
        QCOMPARE(dir.snapshot(), before);
        QCOMPARE(run(dir / "run").trashBytes, 0U);
        QVERIFY(run(dir / "run").orphans.empty());
    }

    void shrinkingAgainChangesNothingButTakesInNewSaves()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        const RetentionRules rules{.keepLast = 1, .permanent = true, .shrinks = true};
        apply(prune(dir / "run", rules));
        const Plan again = must(prune(dir / "run", rules));
        QVERIFY(again.isEmpty());
        VERIFY_CONTAINS(reasonsFor(again.skipped, "step_1.pt.cairn"), "as small as shrinking makes it");

        dir.write("run/step_4.pt", trainingFile(4));
        dir.write("run/metrics.csv", "step,val_loss\n1,4\n2,3\n3,2\n4,1\n");
        QCOMPARE(dir.names(apply(prune(dir / "run", rules)).items), "run/step_3.pt");
        QCOMPARE_GT(run(dir / "run").checkpoints[2].packs.size(), 1U);
        QCOMPARE(validate(dir / "run/step_3.pt.cairn").verdict, Verdict::Ok);
    }

    void compressedCheckpointsAreShrunkToo_data()
    {
        QTest::addColumn<int>("compression");
        for (const Compression way : {Compression::Gzip, Compression::Pack, Compression::Delta})
            QTest::addRow("%s", std::string(nameOf(way)).c_str()) << int(way);
    }

    void compressedCheckpointsAreShrunkToo()
    {
        QFETCH(int, compression);
        const TestDir dir;
        writeTrainingRun(dir, "run", 4);
        dir.write("original/step_1.pt", trainingFile(1));
        apply(m_service.plan(CompressRequest{.paths = {dir / "run"}, .compression = Compression(compression)}, m_task));
        const Snapshot compressed = dir.snapshot();

        apply(prune(dir / "run", {.keepLast = 1, .shrinks = true}));
        apply(undo(dir / "run"));
        QCOMPARE(dir.snapshot(), compressed);
        QCOMPARE(must(originalOf(run(dir / "run").checkpoints[0].path)), trainingFile(1));

        apply(prune(dir / "run", {.keepLast = 1, .permanent = true, .shrinks = true}));
        QCOMPARE(tensorsIn(dir / "run/step_1.pt.cairn"), "model/fc.weight:float32");
        QVERIFY(compare(dir / "original/step_1.pt", dir / "run/step_1.pt.cairn").tensors.at(0).equal);
        QCOMPARE(must(realFileSystem().list(dir / "run/.cairn/packs")).size(), 3U);
    }

    void aFolderKeepsItsRecordsAndItsTime()
    {
        const TestDir dir;
        for (const int step : {1, 2, 3}) {
            dir.write(fmt::format("run/checkpoint-{}/model.safetensors", step), trainedWeights(step));
            dir.write(fmt::format("run/checkpoint-{}/optimizer.pt", step), trainingFile(step));
            dir.write(fmt::format("run/checkpoint-{}/config.json", step), "{}");
        }
        const Timestamp time = must(realFileSystem().stat(dir / "run/checkpoint-1")).modified;
        apply(prune(dir / "run", {.keepLast = 1, .permanent = true, .shrinks = true}));
        QCOMPARE(dir.names(run(dir / "run").checkpoints[0].files),
                 "run/checkpoint-1/config.json run/checkpoint-1/model.safetensors.cairn");
        QCOMPARE(must(originalOf(dir / "run/checkpoint-1/model.safetensors.cairn")), trainedWeights(1));
        QCOMPARE(must(realFileSystem().stat(dir / "run/checkpoint-1")).modified, time);
    }

    void aCastSaysItsLargestError()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        dir.write("original/step_1.pt", trainingFile(1));
        const Plan plan = must(prune(dir / "run", {.keepLast = 1, .shrinks = true, .dtype = DType::BFloat16}));
        apply(plan);
        QCOMPARE(tensorsIn(dir / "run/step_1.pt.cairn"), "model/fc.weight:bfloat16");
        const double error = compare(dir / "original/step_1.pt", dir / "run/step_1.pt.cairn")
                                 .tensors.at(0)
                                 .distance.value_or(Distance())
                                 .relativeL2;
        VERIFY_CONTAINS(textOf(plan.notes), fmt::format("{:.3g}% for a whole tensor (model/fc.weight)", 100 * error));
        VERIFY_CONTAINS(textOf(plan.notes), "relative error is 0.377%"); // bfloat16 allows up to 2^-8
    }

    void aCastThatOverflowsLeavesTheCheckpoint()
    {
        const TestDir dir;
        dir.write("run/step_1.pt", torchFile(R"({"model": {"fc.weight": [1, 70000]}})"));
        dir.write("run/step_2.pt", torchFile(R"({"model": {"fc.weight": [2, 70000]}})"));
        const Plan plan = must(prune(dir / "run", {.keepLast = 1, .shrinks = true, .dtype = DType::Float16}));
        QVERIFY(plan.isEmpty());
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "step_1.pt"), "'model/fc.weight' has values too large for float16");
    }

    void aFormatThatIsNotRewrittenSaysSo()
    {
        const TestDir dir;
        for (const char* name : {"run/epoch_1.keras", "run/epoch_2.keras"})
            dir.write(name, contentsOf(sourcePath("tests/fixtures/frameworks/dense.keras")));
        const Plan plan = must(prune(dir / "run", {.keepLast = 1, .shrinks = true, .dtype = DType::BFloat16}));
        VERIFY_CONTAINS(reasonsFor(plan.items, "epoch_1.keras"), "its dtype, since Cairn does not rewrite its format");
        apply(plan);

        VERIFY_CONTAINS(errorOf(m_service.ask(InspectRequest{dir / "run/epoch_1.keras"}, m_task)),
                        "now named epoch_1.keras.cairn");
    }

    void stripCastsInPlace()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 2);
        dir.write("bare/model.safetensors", weights(1, false));
        apply(m_service.plan(
            StripRequest{.paths = {dir / "run", dir / "bare/model.safetensors"}, .dtype = DType::Float16}, m_task));
        QCOMPARE(tensorsIn(dir / "run/step_1.pt"), "model/fc.weight:float16");
        QVERIFY(!contains(tensorsIn(dir / "bare/model.safetensors"), "float32"));
        QCOMPARE(contentsOf(dir / "run/step_2.pt"), trainingFile(2));
    }

    void finishedRunsLoseEvenTheirNewestStateButNotAPin()
    {
        const TestDir dir;
        writeTrainingRun(dir, "done", 3);
        writeTrainingRun(dir, "live", 3);
        dir.setAge("live/metrics.csv", 1);
        apply(pin(dir / "done/step_1.pt"));
        const Plan plan = must(m_service.plan(StripRequest{.paths = {dir.path()}, .finished = true}, m_task));
        QCOMPARE(dir.names(plan.items), "done/step_2.pt done/step_3.pt");
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "live"), "may still be training");
        VERIFY_CONTAINS(textOf(plan.notes), "cannot be taken up exactly where it ended");
    }

    void aShrunkCheckpointIsPromotedAndExportedPlain()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 4);
        apply(prune(dir / "run", {.keepLast = 1, .permanent = true, .shrinks = true}));
        const Path shrunk = dir / "run/step_2.pt.cairn";
        const Outcome promoted = apply(promote(shrunk));
        QVERIFY(compare(shrunk, promoted.items.at(0).output / "step_2.pt").identical);
        const Outcome exported =
            apply(m_service.plan(ExportRequest{.checkpoint = shrunk, .folder = dir / "served"}, m_task));
        QCOMPARE(tensorsIn(exported.items.at(0).path), "fc.weight:float32");
    }

    void evaluationsOutlastACast()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        const std::string command = R"(/bin/echo '{"train_score": {step}, "of": "{checkpoint}"}')";
        apply(m_service.plan(EvaluateRequest{.paths = {dir / "run"}, .command = command}, m_task));
        apply(prune(dir / "run", {.keepLast = 1, .shrinks = true, .dtype = DType::BFloat16}));
        QCOMPARE(scan(dir / "run").at(0).checkpoints.at(0).metric("train_score"), 1);
        QCOMPARE(nameOf(scan(dir / "run").at(0).checkpoints.at(0).path), "step_1.pt.cairn");
    }

    void aBudgetShrinksBeforeItRemoves_data()
    {
        QTest::addColumn<double>("share");
        QTest::addColumn<bool>("shrinksAll");
        QTest::addColumn<bool>("removes");
        QTest::addRow("a little") << 0.8 << false << false;
        QTest::addRow("more than shrinking gives") << 0.25 << true << true;
    }

    void aBudgetShrinksBeforeItRemoves()
    {
        QFETCH(double, share);
        QFETCH(bool, shrinksAll);
        QFETCH(bool, removes);
        const TestDir dir;
        writeTrainingRun(dir, "run", 8, 32768);
        const auto limit = std::uint64_t(share * double(used(dir / "run")));
        const Plan plan = must(prune(dir / "run", {.permanent = true, .fitBytes = limit, .shrinks = true}));
        QCOMPARE(plan.shortBytes, 0U);
        QVERIFY(!itemsWith(ItemAction::Shrink, plan.items).empty());
        QCOMPARE(plan.items.size() == 7, shrinksAll);
        QCOMPARE(!removedAmong(plan.items).empty(), removes);
        apply(plan);
        QCOMPARE_LT(used(dir / "run"), limit + 32 * KiB); // the state's own folders and journal
        for (const Checkpoint& checkpoint : run(dir / "run").checkpoints)
            QCOMPARE(validate(checkpoint.path).verdict, Verdict::Ok);
    }

    void aRunBehindALinkKeepsItsPacksOnThatDisk()
    {
        const TestDir dir;
        writeTrainingRun(dir, "scratch/job", 4);
        dir.move("scratch/job/metrics.csv", "run/metrics.csv");
        dir.link("run/checkpoints", dir / "scratch/job");
        apply(prune(dir / "run", {.keepLast = 1, .permanent = true, .shrinks = true}));
        QCOMPARE(must(realFileSystem().list(dir / "scratch/job/.cairn/packs")).size(), 3U);
        QCOMPARE(validate(dir / "run/checkpoints/step_1.pt.cairn").verdict, Verdict::Ok);
    }

    void aWatchShrinksEachRunAndEmptiesItsTrash()
    {
        const TestDir dir;
        writeTrainingRun(dir, "a", 3);
        writeTrainingRun(dir, "b", 3);
        const WatchRequest request{
            .folder = dir.path(), .rules = {.keepLast = 1, .shrinks = true}, .trashLimit = 0, .applies = true};
        const WatchRound round = must(m_service.ask(request, m_task));
        QCOMPARE(dir.names(round.removed), "a/step_1.pt a/step_2.pt b/step_1.pt b/step_2.pt");
        VERIFY_CONTAINS(round.summary, "Shrank 4 checkpoints");
        QCOMPARE(run(dir / "a").trashBytes, 0U);
        QCOMPARE(must(m_service.ask(request, m_task)).summary, "");
    }

    void damageIsNeverVouchedFor()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        std::string flipped = trainingFile(1);
        flipped[flipped.find("/data/0") + 2000] ^= 1;
        dir.write("run/step_1.pt", flipped);
        const Snapshot before = dir.snapshot();
        const Outcome outcome =
            m_service.apply(must(prune(dir / "run", {.keepLast = 1, .permanent = true, .shrinks = true})), m_task);
        QVERIFY(outcome.error);
        VERIFY_CONTAINS(outcome.error->text(), "step_1.pt");
        QCOMPARE(dir.snapshot(), before);
    }

    void aBadWriteOrAFullDiskKeepsTheOriginals()
    {
        const TestDir dir;
        writeTrainingRun(dir, "run", 3);
        const Snapshot before = dir.snapshot();
        const PruneRequest request{dir / "run", {.keepLast = 1, .permanent = true, .shrinks = true}};
        FaultyFileSystem faulty;
        faulty.corruptsWrites = true;
        const Outcome outcome = TestService(faulty).apply(must(m_service.plan(request, m_task)), m_task);
        VERIFY_CONTAINS(outcome.error.value_or(Error()).cause, "did not read back the same");
        QCOMPARE(dir.snapshot(), before);

        faulty.spaceLeft = 1000;
        VERIFY_CONTAINS(errorOf(TestService(faulty).plan(request, m_task)), "before the originals go");
    }
};

QTEST_GUILESS_MAIN(ShrinkingTest)
#include "tst_shrinking.moc"
