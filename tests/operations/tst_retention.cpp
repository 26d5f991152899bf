// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "base/units.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"

#include <algorithm>
#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

/// Saves of a trainer whose epochs have 100 steps, and that counts both from 0.
void writePipelines(const TestDir& dir, const std::string& prefix, const std::vector<int>& steps)
{
    for (const int step : steps) {
        const Path folder = fmt::format("ckpts/{}-ep{:02}-gs{:05}", prefix, step / 100, step);
        dir.write(folder / "unet/diffusion_pytorch_model.safetensors", weights(float(step)));
        dir.write(folder / "unet/config.json", "{}");
        dir.write(folder / "model_index.json", R"({"unet": ["diffusers", "UNet"]})");
    }
}

/// The numbers that end the names.
QString stepsOf(const std::vector<PlanItem>& items)
{
    QStringList steps;
    for (const PlanItem& item : items) {
        const std::string stem = item.path.stem();
        steps << QString::number(std::stoi(stem.substr(stem.find_last_not_of("0123456789") + 1)));
    }
    return steps.join(' ');
}

} // namespace

class RetentionTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void quantitiesAreReadAsPeopleWriteThem()
    {
        QCOMPARE(parseSize("200 GB"), 200'000'000'000U);
        QCOMPARE(parseSize("1.5KiB"), 1536U);
        QCOMPARE(parseDuration("1.5h"), 5400);
        QCOMPARE(parseRatio("1/4"), 0.25);
        QVERIFY(!parseSize("-1GB"));
        QVERIFY(!parseSize("GB"));
        QVERIFY(!parseSize("1 XB"));
        QVERIFY(!parseSize("9999999999 PB"));
        QVERIFY(!parseDuration("3 fortnights"));
        QVERIFY(!parseRatio("0"));
        QVERIFY(!parseRatio("1/0"));
        QVERIFY(!parseRatio(""));
    }

    void epochCadencesMatchTheTrainers()
    {
        const TestDir dir;
        writePipelines(dir, "a", {10, 33, 50, 66, 80, 99, 133, 149, 166, 199, 299, 399, 420});
        QCOMPARE(stepsOf(must(prune(dir.path(), {.keepEveryEpochs = 0.33})).items), "10 50 80 149");
        QCOMPARE(stepsOf(must(prune(dir.path(), {.keepEveryEpochs = 1})).keep), "99 199 299 399 420");
        QCOMPARE(stepsOf(must(prune(dir.path(), {.keepEveryEpochs = 2})).keep), "199 399 420");
        dir.write("ckpts/a-ep01-gs00199/unet/diffusion_pytorch_model.safetensors", "");
        QCOMPARE(stepsOf(must(prune(dir.path(), {.keepEveryEpochs = 2})).keep), "166 199 399 420");

        const TestDir plain;
        for (int epoch = 1; epoch <= 11; ++epoch)
            plain.write(fmt::format("epoch_{}.pt", epoch), weights(1));
        QCOMPARE(stepsOf(must(prune(plain.path(), {.keepEveryEpochs = 5})).keep), "5 10 11");
        QVERIFY(must(prune(plain.path(), {.keepEveryEpochs = 0.5})).isEmpty());
    }

    void onlyOlderRollingSavesGo()
    {
        const TestDir dir;
        writePipelines(dir, "a", {99, 199});
        writePipelines(dir, "rolling-a", {33, 233, 266});
        QCOMPARE(stepsOf(must(prune(dir.path(), {.rolling = true})).items), "33 233");
        std::filesystem::remove(dir / "ckpts/rolling-a-ep02-gs00266/model_index.json");
        QCOMPARE(stepsOf(must(prune(dir.path(), {.rolling = true})).items), "33");
    }

    void ageCountsFromNowAndARestartKeepsBothNewest()
    {
        const TestDir dir;
        dir.writeRun(".", {5, 4, 3, 2, 1});
        dir.setAge("step_2.pt", 3600);
        dir.setAge("step_3.pt", 600);
        const Plan plan = must(prune(dir.path(), {.keepNewerThan = 7200}));
        QCOMPARE(stepsOf(plan.keep), "2 3 5");
        VERIFY_CONTAINS(reasonsFor(plan.keep, "step_3.pt"), "written last");
        VERIFY_CONTAINS(plan.notes.at(0).text, "the trainer recorded no best");
    }

    void aBudgetLeavesTheSurvivorsSpread()
    {
        const TestDir dir;
        std::vector<double> losses(32);
        std::ranges::generate(losses, [loss = 100]() mutable { return --loss; });
        dir.writeRun("a", losses);
        dir.writeRun("b", losses);
        const std::uint64_t each = allocatedSize(dir / "a/step_1.pt");
        const Plan plan = must(prune(dir.path(), {.freeBytes = 48 * each - 1}));
        QCOMPARE(plan.freedBytes, 48 * each);
        std::map<Path, int> lastKept;
        for (const PlanItem& item : plan.keep) {
            const int step = stepsOf({item}).toInt();
            QVERIFY2(step - std::exchange(lastKept[item.path.parent_path()], step) <= 8,
                     qPrintable(stepsOf(plan.keep)));
        }

        const Plan tooMuch = must(prune(dir.path(), {.keepLast = 2, .freeBytes = 61 * each}));
        QCOMPARE(stepsOf(tooMuch.keep), "31 32 31 32");
        QCOMPARE(tooMuch.shortBytes, each);
    }

    void aBudgetCountsTheTrashAndSparesWhatFreesNothing()
    {
        const TestDir dir;
        dir.writeRun("a", {6, 5, 4, 3, 2, 1});
        const std::uint64_t each = allocatedSize(dir / "a/step_1.pt");
        const auto used = [&] {
            std::uint64_t bytes = 0;
            for (const auto& [name, contents] : dir.snapshot(true))
                bytes += name.starts_with("a/") ? allocatedSize(dir / name) : 0;
            return bytes;
        };
        apply(prune(dir / "a", {.keepLast = 4}));
        const Plan enough = must(prune(dir / "a", {.fitBytes = used() - 2 * each}));
        QVERIFY(enough.isEmpty());
        VERIFY_CONTAINS(enough.notes.back().text, "in the trash already");

        std::filesystem::create_hard_link(dir / "a/step_4.pt", dir / "elsewhere");
        const Plan plan = must(prune(dir / "a", {.permanent = true, .fitBytes = used() - 4 * each}));
        QCOMPARE(reasonsFor(plan.keep, "step_4.pt"), "removing it would free nothing");
        QCOMPARE(plan.freedBytes, 4 * each);
        apply(plan);
        QCOMPARE(dir.names(run(dir / "a").checkpoints), "a/step_4.pt a/step_6.pt");
        QCOMPARE(run(dir / "a").trashBytes, 0U);
    }

    void aSparseFileFreesOnlyWhatItOccupies()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        std::filesystem::resize_file(dir.write("step_3.pt.tmp", "x"), 1024 * MiB);
        dir.setAge("step_3.pt.tmp", 1000);
        QVERIFY(must(prune(dir.path(), {.leftovers = true})).freedBytes < MiB);
    }

    void aSweepKeepsItsTopRunsAndEveryLog()
    {
        const TestDir dir;
        dir.writeRun("broken", {9, 0.1});
        dir.write("broken/step_2.pt", weights(NAN));
        dir.writeRun("first", {2, 1});
        dir.writeRun("live", {8, 7});
        dir.setAge("live/log.csv", 1);
        dir.writeRun("pinned", {6, 5});
        dir.writeRun("tied", {1, 3});
        dir.write("unscored/step_1.pt", weights(1));
        for (const int step : {1, 2}) {
            dir.write(fmt::format("inside/checkpoint-{}/model.safetensors", step), weights(1));
            dir.write(fmt::format("inside/checkpoint-{}/training_state.json", step),
                      fmt::format(R"({{"step": {}, "metrics": {{"val_loss": 4.{}}}}})", step, step));
        }
        apply(pin(dir / "pinned/step_1.pt"));
        const Snapshot before = dir.snapshot();

        RetentionRules rules{.keepRuns = 1};
        const Plan preview = must(prune(dir.path(), rules));
        QCOMPARE(dir.names(preview.items),
                 "broken/step_1.pt broken/step_2.pt inside/checkpoint-1 inside/checkpoint-2 pinned/step_2.pt");
        VERIFY_CONTAINS(reasonsFor(preview.skipped, "live"), "still be training");
        VERIFY_CONTAINS(reasonsFor(preview.skipped, "unscored"), "no finite val_loss");
        VERIFY_CONTAINS(m_service.apply(preview, m_task).error.value().text(), "needs confirmation");
        rules.confirmsRuns = true;
        apply(prune(dir.path(), rules));
        QCOMPARE(must(m_service.scan({dir.path(), Depth::Shallow}, m_task)).runs.size(), 7U);
        QCOMPARE(must(m_service.run(dir / "inside", Depth::Shallow, m_task)).history.series.at("val_loss").back().value,
                 4.2);
        apply(undo(dir.path()));
        QCOMPARE(dir.snapshot(), before);
    }

    void aSweepSparesWhatItCannotJudge()
    {
        const TestDir dir;
        dir.writeRun("copied", {0.5, 9});
        dir.write("copied/best_model/model.safetensors", weights(1));
        dir.write("copied/best_model/best_model_info.json", R"({"source_checkpoint": "step_1.pt"})");
        dir.write("copied/step_1.pt", "");
        dir.writeRun("crashed", {3});
        dir.write("crashed/step_2.pt.tmp", "half");
        dir.writeRun("second", {1});
        dir.writeRun("unscored-best", {4});
        dir.write("unscored-best/best.pt", weights(7));
        QCOMPARE(dir.names(must(prune(dir.path(), {.keepRuns = 1})).items), "second/step_1.pt");
    }

    void aWatchMeetsItsBudgetEvenIfOneRunIsLocked()
    {
        const TestDir dir;
        dir.writeRun("a", {4, 3, 2, 1});
        dir.writeRun("b", {4, 3, 2, 1});
        const auto lock = must(realFileSystem().lock(dir / "a"));
        const WatchRound round = must(m_service.ask(
            WatchRequest{.folder = dir.path(), .rules = {.fitBytes = 1}, .trashLimit = MiB, .applies = true}, m_task));
        VERIFY_CONTAINS(round.error.value().cause, "another Cairn");
        QCOMPARE(run(dir / "b").checkpoints.size(), 1U);
        QCOMPARE(run(dir / "b").trashBytes, 0U);
    }

    void aWatchWaitsForAValidSuccessor()
    {
        const TestDir dir;
        FaultyFileSystem fs;
        const TestService service(fs);
        const auto look = [&] {
            return must(
                service.ask(WatchRequest{.folder = dir.path(), .rules = {.keepLast = 2}, .applies = true}, m_task));
        };
        QVERIFY(!look().error); // there is nothing yet
        for (const int step : {1, 2, 3})
            dir.write(fmt::format("step_{}.pt", step), weights(1));
        dir.setAge("step_3.pt", 1);
        QCOMPARE(stepsOf(look().removed), "");
        dir.write("step_3.pt", weights(NAN));
        dir.write("step_4.pt", weights(NAN));
        dir.write("step_5.pt", weights(1).substr(0, 100));
        QCOMPARE(stepsOf(look().removed), "");
        dir.write("step_5.pt", weights(5));
        fs.spaceLeft = 10;
        const WatchRound round = look();
        QCOMPARE(stepsOf(round.removed), "1 3 4");
        QCOMPARE_GT(round.freedBytes, 0U);
        QCOMPARE(run(dir.path()).trashBytes, 0U);
        VERIFY_CONTAINS(round.warnings.back().text, "no room for its next checkpoint");
        QVERIFY(service.ask(WatchRequest{.folder = dir.path(), .rules = {.freeBytes = 1}, .applies = true}, m_task)
                    .failedAs(ErrorKind::Usage));
    }

    void aWatchCapsTheTrashButSparesAPreviousBest()
    {
        const TestDir dir;
        dir.write("best.pt", weights(0));
        dir.write("step_1.pt", weights(1));
        apply(promote(dir / "step_1.pt"));
        const WatchRequest options{.folder = dir.path(),
                                   .rules = {.keepLast = 1},
                                   .trashLimit = 3 * allocatedSize(dir / "step_1.pt"),
                                   .applies = true};
        for (int step = 2; step <= 7; ++step) {
            dir.write(fmt::format("step_{}.pt", step), weights(float(step)));
            QVERIFY(!must(m_service.ask(options, m_task)).error);
        }
        QCOMPARE(dir.names(must(m_service.plan(EmptyTrashRequest{.folder = dir.path()}, m_task)).items),
                 "best.pt step_5.pt step_6.pt");
    }
};

QTEST_APPLESS_MAIN(RetentionTest)
#include "tst_retention.moc"
