// SPDX-License-Identifier: GPL-3.0-or-later
// Trainers that have no layout of their own, and are read by the conventions that they share or break.
#include "base/text.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

class ConventionsTest : public QObject {
    Q_OBJECT

private:
    RunData load(const Path& path) { return must(m_service.run(path, Depth::Deep, m_task)); }
    std::string bestOf(const TestDir& dir) { return nameOf(load(dir.path()).run.best); }
    Result<Plan> pruneToOne(const TestDir& dir)
    {
        return m_service.plan(PruneRequest{dir.path(), {.keepLast = 1}}, m_task);
    }
    bool hasRuns(const TestDir& dir)
    {
        return !must(m_service.scan({dir.path(), Depth::Shallow}, m_task)).runs.empty();
    }

    static void writeAll(const TestDir& dir, const QString& names, const std::string& contents = weights(1))
    {
        for (const QString& name : names.split(' '))
            dir.write(name.toStdString(), contents);
    }

    TestService m_service;
    Task m_task;

private Q_SLOTS:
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
            {.name = "kohya",
             .files = "style_v2-000001.safetensors style_v2-000002.safetensors",
             .removed = "style_v2-000001.safetensors"},
            {.name = "HiFi-GAN", .files = "g_00005000 g_00010000", .removed = "g_00005000"},
            {.name = "ESPnet", .files = "9epoch.pth 10epoch.pth", .removed = "9epoch.pth"},
            {.name = "SpeechBrain",
             .files = "CKPT+2026-01-01+10-00-00+00/model.ckpt CKPT+2026-01-01+11-00-00+00/model.ckpt",
             .removed = "CKPT+2026-01-01+10-00-00+00"},
            {.name = "round numbers",
             .files = "weights/unet_100.pt weights/unet_200.pt",
             .removed = "weights/unet_100.pt"},
            {.name = "no file on its place alone",
             .files = "checkpoints/unet_3.pt checkpoints/unet_7.pt",
             .removed = ""},
        };
        for (const Case& each : cases)
            QTest::newRow(each.name) << each.files << each.removed;
    }
    void pruningToOneRemoves()
    {
        QFETCH(QString, files);
        const TestDir dir;
        writeAll(dir, files, safetensors({{"fc.weight", {1}}}));
        QTEST(dir.names(must(pruneToOne(dir)).items), "removed");
    }

    void theLastOfAPaddedSeriesStaysACheckpoint()
    {
        const TestDir dir;
        writeAll(dir, "style-000001.safetensors style-000002.safetensors", safetensors({{"fc.weight", {1}}}));
        mustApply(m_service, pruneToOne(dir));
        QCOMPARE(dir.names(load(dir.path()).run.checkpoints), "style-000002.safetensors");
    }

    void downloadsShardsAndDataAreNoSeries()
    {
        const TestDir dir;
        writeAll(dir, "weights/resnet-50.pth weights/resnet-101.pth weights/resnet-152.pth "
                      "models/checkpoints/dream_7.safetensors models/checkpoints/dream_8.safetensors");
        dir.write("big/out-000001.safetensors", safetensors({{"first.weight", {1}}}));
        dir.write("big/out-000002.safetensors", safetensors({{"second.weight", {1}}}));
        writeAll(dir, "speech/utterance_000001.pt speech/utterance_000002.pt", safetensors({{"mel", {1}}}));
        QVERIFY(!hasRuns(dir));
    }

    void theNumberedPartsOfAnAccelerateSaveStayTogether()
    {
        const TestDir dir;
        for (const char* folder : {"checkpoints/checkpoint_0", "checkpoints/checkpoint_1", "state"}) {
            for (const char* part : {"model.safetensors", "model_1.safetensors", "model_2.safetensors",
                                     "random_states_0.pkl", "custom_checkpoint_0.pkl", "custom_checkpoint_1.pkl"})
                dir.write(Path(folder) / part, weights(1));
        }
        QCOMPARE(dir.names(must(pruneToOne(dir)).items), "checkpoints/checkpoint_0");
    }

    void aMegatronSaveThatLacksARankCannotStandInForTheTrackedOne()
    {
        const TestDir dir;
        for (const char* rank : {"1/mp_rank_00", "1/mp_rank_01", "2/mp_rank_00", "2/mp_rank_01", "3/mp_rank_00"})
            dir.write(fmt::format("iter_000000{}/model_optim_rng.pt", rank), weights(1));
        dir.write("latest_checkpointed_iteration.txt", "2");
        QCOMPARE(
            nameOf(must(m_service.ask(LatestRequest{.path = dir.path(), .valid = true, .device = "cpu"}, m_task)).path),
            "iter_0000002");
        QCOMPARE(dir.names(must(pruneToOne(dir)).items), "iter_0000001");
    }

    void aStoredIterationGivesWayToNamesThatTheLogBearsOut()
    {
        const TestDir dir;
        const auto save = [](char iteration) { return "\x80\x04}\x8c\x09iterationK"s + iteration + "s."; };
        dir.write("G_100.pth", save(1));
        dir.write("G_200.pth", save(2));
        dir.write("log.csv", "step,loss\n100,1\n200,2\n");
        QCOMPARE(load(dir.path()).run.checkpoints.at(1).step, 200);
        dir.write("log.csv", "step,loss\n1,1\n2,2\n");
        QCOMPARE(load(dir.path()).run.checkpoints.at(1).step, 2);
    }

    void igniteNegatesItsLosses()
    {
        for (const char* metric : {"val_loss", "neg_val_loss"}) {
            const TestDir dir;
            writeAll(dir, QString("best_model_1_%1=-0.9.pt best_model_2_%1=-0.3.pt").arg(metric));
            QCOMPARE(load(dir.path()).run.whyBest, "lowest val_loss (0.3)");
        }
        const TestDir dir;
        writeAll(dir, "epoch=1-val_loss=-0.9.ckpt epoch=2-val_loss=-0.3.ckpt");
        QCOMPARE(load(dir.path()).run.whyBest, "lowest val_loss (-0.9)");
    }

    void ofBestsNamedByTheirScoreTheLastWrittenStands()
    {
        const TestDir dir;
        writeAll(dir, "best_model_0.5.pt best_model_0.9.pt");
        dir.setAge("best_model_0.9.pt", 3600);
        QCOMPARE(bestOf(dir), "best_model_0.9.pt");
    }

    void aBestLinkSaysMoreThanAnAverage()
    {
        const TestDir dir;
        writeAll(dir, "1epoch.pth 2epoch.pth");
        dir.write("valid.acc.ave_2best.pth", weights(9));
        std::filesystem::create_symlink("1epoch.pth", dir / "valid.acc.best.pth");
        QCOMPARE(bestOf(dir), "1epoch.pth");
    }

    void aScoreOutranksATrainingLoss()
    {
        QCOMPARE(byRelevance({"Loss/learning_rate", "Loss/value", "Train/mean_reward"}).front(), "Train/mean_reward");
        QCOMPARE(byRelevance({"total_loss", "bbox/AP50", "bbox/AP"}).front(), "bbox/AP");
        QCOMPARE(byRelevance({"episode_reward_max", "episode_reward_mean"}).front(), "episode_reward_mean");
        QCOMPARE(byRelevance({"val_loss", "val_map", "map"}).front(), "val_loss");
        QVERIFY(!guessDirection("Loss/learning_rate"));
    }

    void stepsThatRestartAfterAnEvaluationAreNoResume()
    {
        const TestDir dir;
        writeAll(dir, "epoch_1.pth epoch_2.pth");
        dir.write("log.csv", "epoch,iter,loss,bbox_mAP\n1,50,4,\n1,100,3,\n1,25,,0.9\n2,50,2,\n2,100,1,\n2,25,,0.8\n");
        const RunData data = load(dir.path());
        QVERIFY(data.history.resumes.empty());
        QCOMPARE(data.run.whyBest, "highest bbox_mAP (0.9)");
    }

    void kerasNamesCountFromOneAndItsLogIsCsv()
    {
        const TestDir dir;
        writeAll(dir, "model-01.keras model-02.keras", "\x89HDF\r\n");
        for (const char* separator : {",", ";", "\t"}) {
            dir.write("training.log", replaceAll("epoch,val_loss\n0,0.9\n1,0.3\n2,0.5\n3,0.6\n", ",", separator));
            QCOMPARE(bestOf(dir), "model-02.keras");
        }
        dir.write("training.log", "epoch\t0\tloss\t0.9\nepoch\t1\tloss\t0.3\n");
        QVERIFY(!load(dir.path()).hasLog);
    }

    void stableBaselinesModelsAreKnownAmongZipFiles()
    {
        const TestDir dir;
        const auto zipWith = [](const std::string& name) {
            return "PK\3\4"s + std::string(22, '\0') + char(name.size()) + std::string(3, '\0') + name;
        };
        writeAll(dir, "rl_model_100_steps.zip best_model.zip", zipWith("data"));
        dir.write("model_200.zip", zipWith("database.sql"));
        dir.write("rl_model_vecnormalize_100_steps.pkl", "\x80\x04}.");
        QCOMPARE(dir.names(load(dir.path()).run.checkpoints), "rl_model_100_steps.zip best_model.zip");
    }

    void lightningsRunIsAboveItsCheckpoints()
    {
        const TestDir dir;
        writeAll(dir, "bare/checkpoints/epoch_0.ckpt hydra/checkpoints/epoch_0.ckpt");
        dir.write("bare/hparams.yaml", "lr: 1\n");
        dir.write("hydra/csv/version_0/metrics.csv", "epoch,step,val_loss\n0,9,0.5\n");
        QCOMPARE(load(dir / "bare/checkpoints").run.path, dir / "bare");
        QCOMPARE(load(dir / "hydra/checkpoints").run.whyBest, "lowest val_loss (0.5)");
    }

    void theLatestIsOfTheMainSeries()
    {
        const TestDir dir;
        writeAll(dir, "epoch_1.pt epoch_2.pt swa_epoch_2.pt");
        QCOMPARE(nameOf(load(dir.path()).run.latest), "epoch_2.pt");
    }
};

QTEST_APPLESS_MAIN(ConventionsTest)
#include "tst_conventions.moc"
