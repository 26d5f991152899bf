// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/inference/names.h"
#include "support/faultyfilesystem.h"
#include "support/testdir.h"

#include <cmath>

using namespace cairn;
using namespace cairn::test;

class CatalogTest : public QObject {
    Q_OBJECT

private:
    std::vector<Run> scan(const Path& path, Depth depth = Depth::Shallow)
    {
        return must(m_service.scan({path, depth}, m_task)).runs;
    }

    TestService m_service;
    Task m_task;

private Q_SLOTS:
    void parsesNames_data()
    {
        QTest::addColumn<QString>("expected");
        QTest::newRow("checkpoint00007") << "checkpoint* #7";
        QTest::newRow("G_1000") << "G_* #1000";
        QTest::newRow("epoch=2-step=30-val_loss=0.65-v1") << "epoch=*-step=*-val_loss=* s30 e2 val_loss=0.65";
        QTest::newRow("resnet50_ep_7_val_acc_0.91") << "resnet50_ep_*_val_acc_* e7 val_acc=0.91";
        QTest::newRow("lr0.1_fold2_iter500") << "lr0.1_fold2_iter* s500";
        QTest::newRow("rolling-my-art-ep02-gs00035") << "rolling-my-art-ep*-gs* s35 e2";
        QTest::newRow("weights.03-0.52") << "weights.*-* #3";
        QTest::newRow("net_20260310_001235") << "net_* #20260310001235";
        QTest::newRow("ep3_val_loss=9.1e-05") << "ep*_val_loss=* e3 val_loss=9.1e-05";
        QTest::newRow("model_epoch2_acc95") << "model_epoch*_acc* e2 acc=95";
        QTest::newRow("step_1.5M") << "step_* s1500000";
        QTest::newRow("model_100k") << "model_* #100000";
        QTest::newRow("model_2024-12-30") << "model_* #20241230000000";
        QTest::newRow("hf_model_0001_2") << "hf_model_0001_* #2";
        QTest::newRow("lr1e4") << "lr1e4";
        QTest::newRow("resnet18") << "resnet18";
    }
    void parsesNames()
    {
        const ParsedName name = parseName(QTest::currentDataTag());
        std::string text = name.series;
        for (const auto& [mark, number] : {std::pair("s", name.step), {"e", name.epoch}, {"#", name.counter}})
            text += number ? fmt::format(" {}{}", mark, *number) : "";
        for (const auto& [metric, value] : name.metrics)
            text += fmt::format(" {}={}", metric, value);
        QTEST(QString::fromStdString(text), "expected");
    }

    void theSampleRunsTellTheirStories()
    {
        const TestDir dir;
        dir.copySamples();
        const Snapshot before = dir.snapshot(true);
        const std::vector<Run> runs = scan(dir.path(), Depth::Deep);
        QCOMPARE(dir.names(runs), "classifier/crashed classifier/diverged classifier/overfit language/tiny-gpt");
        QCOMPARE(dir.snapshot(true), before);

        const Run& crashed = runs[0];
        QCOMPARE(crashed.layout, "stepdirs");
        QCOMPARE(dir.names(crashed.leftovers),
                 "classifier/crashed/checkpoint-200.backup classifier/crashed/checkpoint-280-tmp");
        VERIFY_CONTAINS(gravestMessage(crashed.find(crashed.path / "checkpoint-80")->findings),
                        "pytorch_model.bin: truncated");
        QCOMPARE(crashed.find(crashed.path / "best_model")->source, crashed.best);
        QVERIFY(std::isnan(*runs[1].find(runs[1].latest)->metric("val_loss")));
        QCOMPARE(nameOf(runs[2].best), "epoch_100.pt");
        QCOMPARE(nameOf(runs[2].latest), "epoch_240.pt");
        QCOMPARE(runs[2].find(runs[2].best)->step, 400);
        QCOMPARE(runs[3].layout, "huggingface");
        QCOMPARE(runs[3].metric->name, "eval_loss");
        QCOMPARE(must(m_service.run(runs[3].path, Depth::Shallow, m_task)).history.series.at("loss").size(), 80U);

        std::uint64_t total = 0;
        for (const auto& [name, contents] : before)
            total += contents.size();
        QCOMPARE(runs[0].bytes + runs[1].bytes + runs[2].bytes + runs[3].bytes, total);
        QVERIFY(total < 3'000'000);
    }

    void everyPathClimbsToTheSameRun()
    {
        const TestDir dir;
        dir.copySamples();
        for (const char* path : {"", "/checkpoints", "/checkpoints/step_40.pt"})
            QCOMPARE(dir.names(scan(dir / ("classifier/diverged" + std::string(path)))), "classifier/diverged");
        QCOMPARE(dir.names(scan(dir / "language/tiny-gpt/checkpoint-80/optimizer.pt")), "language/tiny-gpt");
    }

    void aSweepReadOnManyThreadsIsAsItsRunsAreAlone()
    {
        const TestDir dir;
        for (int trial = 0; trial < 24; ++trial)
            dir.writeRun(fmt::format("trial{}", trial), {3, trial % 2 == 0 ? 1.0 : 4.0, 2});
        // A run whose checkpoints are in one of its many folders.
        dir.write("wide/metrics.csv", "step,val_loss\n1,2\n2,1\n");
        dir.write("wide/checkpoints/step_1.pt", weights(1));
        dir.write("wide/checkpoints/step_2.pt", weights(2));
        for (char name = 'a'; name < 'm'; ++name)
            dir.write(fmt::format("wide/notes_{}/readme.md", name), "text");

        std::atomic<int> received = 0;
        must(m_service.scan({dir.path(), Depth::Shallow}, m_task, [&](const Run&) { ++received; }));
        QCOMPARE(received.load(), 25);
        const std::vector<Run> runs = must(m_service.scan({dir.path(), Depth::Shallow}, m_task)).runs;
        QCOMPARE(runs.size(), 25U);
        QCOMPARE(dir.names(std::vector{runs[0].best, runs[23].best, runs[24].best}),
                 "trial0/step_2.pt trial23/step_3.pt wide/checkpoints/step_2.pt");
        for (const Run& run : runs) {
            const Run alone = must(m_service.run(run.path, Depth::Shallow, m_task)).run;
            QCOMPARE(dir.names(scan(run.path).at(0).checkpoints), dir.names(alone.checkpoints));
            QCOMPARE(dir.names(run.checkpoints), dir.names(alone.checkpoints));
            QCOMPARE(run.bytes, alone.bytes);
        }

        std::stop_source stop;
        Task stopping(stop.get_token(), {});
        QVERIFY(m_service.scan({dir.path(), Depth::Shallow}, stopping, [&](const Run&) { stop.request_stop(); })
                    .failedAs(ErrorKind::Cancelled));
    }

    void experimentsDataAndDownloadsAreNotCheckpoints()
    {
        const TestDir dir;
        for (const char* name : {"sweep/seed_1/model.pt", "sweep/seed_2/model.pt", "sweep/fold_1.pt", "sweep/fold_2.pt",
                                 "data/batch_1.pt", "data/batch_2.pt", "data/1.pt", "data/2.pt", "hub/resnet-50.pth",
                                 "hub/model-00001-of-00002.safetensors", "run/embeddings_epoch_1.pt", "run/vae.pt",
                                 "run/epoch_1.png", "run/epoch_1.pt", "grid/ep10/model.pt", "grid/ep20/model.pt"})
            dir.write(name, contains(name, "embeddings") ? safetensors({{"vectors", {1}}}) : weights(1));
        for (const char* log : {"grid/ep10/log.csv", "grid/ep20/log.csv", "sweep/results.csv"})
            dir.write(log, "epoch,loss\n1,0.5\n");
        const std::vector<Run> runs = scan(dir.path());
        QCOMPARE(dir.names(runs), "grid/ep10 grid/ep20 run sweep");
        QVERIFY(runs[3].checkpoints.empty());
        QCOMPARE(dir.names(runs[2].checkpoints), "run/epoch_1.pt");
    }

    void pruningToOneRemoves_data()
    {
        QTest::addColumn<QString>("files");
        QTest::addColumn<QString>("removed");
        struct Case {
            const char* name;
            const char* files;
            const char* removed;
        };
        const std::vector<Case> cases{
            {.name = "no experiment with a best of its own",
             .files = "net_ep1/best.pt net_ep2/best.pt tmp_ep3/last.pt step_1.pt",
             .removed = ""},
            {.name = "no dated experiment",
             .files = "ep9_20260101_000000/model.pt ep9_20260102_000000/model.pt",
             .removed = ""},
            {.name = "no shard of the newest",
             .files = "model_01_100.pt model_02_100.pt model_01_200.pt model_02_200.pt",
             .removed = "model_01_100.pt model_02_100.pt"},
            {.name = "no fold's best", .files = "best_model_0.pt best_model_1.pt", .removed = ""},
            {.name = "by epoch where steps restart",
             .files = "epoch_0_step_9.pt epoch_1_step_5.pt",
             .removed = "epoch_0_step_9.pt"},
            {.name = "a model named like data",
             .files = "data_aug_epoch1.pt data_aug_epoch2.pt",
             .removed = "data_aug_epoch1.pt"},
            {.name = "one file for everything",
             .files = "iter_1/mp_rank_00/model_optim_rng.pt iter_2/mp_rank_00/model_optim_rng.pt",
             .removed = "iter_1"},
            {.name = "round steps", .files = "checkpoints/100/a.pt checkpoints/200/a.pt", .removed = "checkpoints/100"},
            {.name = "no seed",
             .files = "checkpoints/100/a.pt checkpoints/200/a.pt checkpoints/42/a.pt",
             .removed = ""},
        };
        for (const Case& each : cases)
            QTest::newRow(each.name) << each.files << each.removed;
    }
    void pruningToOneRemoves()
    {
        QFETCH(QString, files);
        const TestDir dir;
        for (const QString& name : files.split(' '))
            dir.write(name.toStdString(), weights(1));
        QTEST(
            dir.names(must(m_service.plan(PruneRequest{dir.path(), {.keepLast = 1, .leftovers = true}}, m_task)).items),
            "removed");
    }

    void eachFoldsBestIsKeptByItsOwnLog()
    {
        const TestDir dir;
        for (const char* name : {"fold1_epoch_1.pt", "fold1_epoch_2.pt", "fold1_epoch_3.pt", "fold2_epoch_1.pt",
                                 "fold2_epoch_2.pt", "fold2_epoch_3.pt"})
            dir.write(name, weights(1));
        dir.write("fold1_log.csv", "epoch,val_loss\n1,1\n2,2\n3,3\n");
        dir.write("fold2_log.csv", "epoch,val_loss\n1,2\n2,1\n3,3\n");
        const QString kept = dir.names(must(m_service.plan(PruneRequest{dir.path(), {.keepLast = 1}}, m_task)).keep);
        QVERIFY2(kept.contains("fold1_epoch_1.pt"), qPrintable(kept));
        QVERIFY2(kept.contains("fold2_epoch_2.pt"), qPrintable(kept));
    }

    void aBestLinkShowsWhereARunWithNoLogIs()
    {
        const TestDir dir;
        dir.write("checkpoints/epoch_1.pt", weights(1));
        dir.write("checkpoints/epoch_2.pt", weights(2));
        std::filesystem::create_symlink("checkpoints/epoch_1.pt", dir / "best.pt");
        const Run run = scan(dir / "checkpoints").at(0);
        QCOMPARE(dir.names(std::vector{run.path, run.best}), ". checkpoints/epoch_1.pt");
    }

    void companionsAndTwinsAreOneCheckpoint()
    {
        const TestDir dir;
        for (const char* name : {"model_7.pt", "optim_7.pt", "model_10.pt", "optim_99.pt"})
            dir.write(name, weights(1));
        dir.write("model_10.pt.gz", gzipped(weights(1)));
        const Run run = scan(dir.path()).at(0);
        QCOMPARE(dir.names(run.checkpoints), "model_7.pt model_10.pt");
        QCOMPARE(dir.names(run.checkpoints[0].companions), "optim_7.pt");
        QCOMPARE(dir.names(run.checkpoints[1].files), "model_10.pt model_10.pt.gz");
    }

    void filesThatCountFromZeroMeetALogThatCountsFromOne()
    {
        const TestDir dir;
        dir.write("epoch_0.pt", weights(0));
        dir.write("epoch_1.pt", weights(1));
        dir.write("log.csv", "epoch,val_acc\n1,0.9\n2,0.7\n");
        const Run run = scan(dir.path()).at(0);
        QCOMPARE(run.checkpoints[1].metric("val_acc"), 0.7);
        QCOMPARE(nameOf(run.best), "epoch_0.pt");
    }

    void theBestNamesItsSourceUntilThatIsGone()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, NAN});
        QCOMPARE(scan(dir.path()).at(0).whyBest, "lowest val_loss (2)");
        dir.write("best.pt", weights(1));
        QCOMPARE(nameOf(scan(dir.path()).at(0).best), "step_1.pt");
        QCOMPARE(
            nameOf(must(m_service.ask(BestRequest{.path = dir.path(), .metric = {.name = "val_loss"}}, m_task)).path),
            "step_2.pt");
        std::filesystem::remove(dir / "step_1.pt");
        QCOMPARE(nameOf(scan(dir.path()).at(0).best), "best.pt");
    }

    void withNoLogTheValuesComeFromInside()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/files/training_legacy.pth", "ep_3.m");
        QVERIFY(scan(dir.path()).at(0).checkpoints.at(0).metrics.empty());
        QCOMPARE(scan(dir.path(), Depth::Deep).at(0).checkpoints.at(0).metric("val_loss"), 0.25);
    }

    void whatCannotBeReadIsNamedAndTheRestLoads()
    {
        const TestDir dir;
        dir.writeRun("good", {2, 1});
        dir.writeRun("locked", {1});
        dir.write("good/bad\xff_step_9.pt", weights(9));
        std::filesystem::create_symlink(dir.path(), dir / "good/loop");
        std::filesystem::create_symlink("step_3.pt", dir / "good/step_3.pt");
        FaultyFileSystem fs;
        fs.beforeRead = [](const Path& path) {
            return isOneOf(nameOf(path), {"locked", "step_1.pt"}) ? systemFailure(EACCES, path, "cannot open")
                                                                  : Result<>();
        };
        const auto result = must(TestService(fs).scan({dir.path(), Depth::Deep}, m_task));
        VERIFY_CONTAINS(result.problems.at(0).text(), "locked: cannot open: Permission denied");
        const Run& run = result.runs.at(0);
        QCOMPARE(run.checkpoints.size(), 4U);
        QCOMPARE(gravestMessage(run.checkpoints[0].findings), "step_1.pt: cannot open: Permission denied");
        QVERIFY(run.checkpoints[1].findings.empty());
        VERIFY_CONTAINS(gravestMessage(run.checkpoints[2].findings), "symbolic links");
    }
};

QTEST_APPLESS_MAIN(CatalogTest)
#include "tst_catalog.moc"
