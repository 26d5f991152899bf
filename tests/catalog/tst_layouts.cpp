// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "support/testdir.h"

#include <array>

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

std::string pickledText(const std::string& text)
{
    return "\x8c"s + static_cast<char>(text.size()) + text;
}

/// A pickled dict, whose values are pickled already.
std::string pickledDict(const std::vector<std::pair<std::string, std::string>>& entries)
{
    std::string bytes = "}(";
    for (const auto& [key, value] : entries)
        bytes += pickledText(key) + value;
    return bytes + "u";
}

std::string pickledInt(char value)
{
    return {'K', value};
}

/// A numpy array of one byte.
std::string pickledArray(char value)
{
    return "cnumpy.core.numeric\n_frombuffer\n(C\1"s + value + "cnumpy\ndtype\n" + pickledText("u1") + "\x85RK\1\x85"
           + pickledText("C") + "tR";
}

std::string pickleFile(const std::vector<std::pair<std::string, std::string>>& entries)
{
    return "\x80\x04" + pickledDict(entries) + ".";
}

std::string registryEntry(const std::string& model, int second, double score)
{
    return fmt::format(
        R"({{"checkpoint_id": "{0}_20260101_00000{1}", "file_path": "old/{0}/{0}_20260101_00000{1}.pt", )"
        R"("created_at": "2026-01-01T00:00:0{1}", "file_size_mb": 1.5, "performance_score": {2}, "epoch": null}})",
        model, second, score);
}

void writeRegistry(const TestDir& dir, const char* name)
{
    dir.write(name, fmt::format(R"({{"cnn": [{}, {}, {}, {}], "rnn": [{}]}})", registryEntry("cnn", 4, 2),
                                registryEntry("cnn", 1, 9), registryEntry("cnn", 2, 1), registryEntry("cnn", 3, 5),
                                registryEntry("rnn", 1, 7)));
    for (const int second : {1, 2, 4, 5})
        dir.write(fmt::format("cnn/cnn_20260101_00000{}.pt", second), weights(float(second)));
}

} // namespace

class LayoutsTest : public QObject {
    Q_OBJECT

private:
    RunData load(const Path& path) { return must(m_service.run(path, Depth::Deep, m_task)); }
    Validation validate(const Path& path)
    {
        return must(m_service.ask(ValidateRequest{.paths = {path}, .device = "cpu"}, m_task)).at(0);
    }
    std::string complaint(const Path& path) { return gravestMessage(validate(path).findings); }
    Result<Plan> pruneToOne(const Path& path)
    {
        return m_service.plan(PruneRequest{path, {.keepLast = 1, .leftovers = true}}, m_task);
    }

    TestService m_service;
    Task m_task;

private Q_SLOTS:
    void aRegistryIsKnownByItsSchema()
    {
        const TestDir dir;
        writeRegistry(dir, "renamed.json");
        dir.write("checkpoint_metadata.json", R"({"cnn": {"owner": "another tool"}})");
        const Run run = load(dir / "cnn").run;
        QCOMPARE(run.layout, "registry");
        QCOMPARE(dir.names(std::vector{run.best, run.latest}), "cnn/cnn_20260101_000001.pt cnn/cnn_20260101_000004.pt");
        VERIFY_CONTAINS(run.problems.at(0).text(), "000003.pt: it is gone");
        VERIFY_CONTAINS(gravestMessage(run.checkpoints.back().findings), "no entry for it");

        const auto models = must(m_service.ask(StatisticsRequest{dir.path()}, m_task));
        QCOMPARE(models.at("cnn").checkpoints, 4U);
        QCOMPARE(models.at("cnn").sizeMb, 6.0);
        QCOMPARE(models.at("rnn").bestValue, 7.0);
        std::filesystem::remove(dir / "renamed.json");
        const std::vector<Run> left = must(m_service.scan({dir.path(), Depth::Shallow}, m_task)).runs;
        QCOMPARE(std::ranges::count(left, "registry", &Run::layout), 0);
    }

    void aRegistryEntryGoesAndReturnsWithItsFile()
    {
        const TestDir dir;
        writeRegistry(dir, "checkpoint_metadata.json");
        const Snapshot before = dir.snapshot();
        QCOMPARE(dir.names(mustApply(m_service, pruneToOne(dir / "cnn")).items), "cnn/cnn_20260101_000002.pt");
        const Json registry = must(readJsonFile(realFileSystem(), dir / "checkpoint_metadata.json"));
        QCOMPARE(registry["cnn"].size(), 3U);
        QCOMPARE(registry["rnn"].size(), 1U);
        QVERIFY(!contains(registry.dump(), "000002"));
        QCOMPARE(load(dir / "cnn").run.trashBytes, weights(2).size());
        mustApply(m_service, m_service.plan(UndoRequest{.folder = dir / "cnn"}, m_task));
        QCOMPARE(dir.snapshot(), before);

        dir.write("checkpoint_metadata.json", R"({"cnn": [)"); // caught while the trainer rewrites it
        VERIFY_CONTAINS(errorOf(pruneToOne(dir.path())), "the run is left as it is");
    }

    void anIncrementalFileStandsForTheFullModel()
    {
        const TestDir dir;
        const auto full = [](char a, char b) {
            return pickleFile(
                {{"model_state_dict", pickledDict({{"a.w", pickledArray(a)}, {"b.w", pickledArray(b)}})}});
        };
        dir.write("checkpoint_epoch_0.pt", full(0, 0));
        dir.write("checkpoint_epoch_1.pt", full(1, 1));
        const Path dependent = dir.write("checkpoint_epoch_2.pt",
                                         pickleFile({{"model_state_dict", pickledDict({{"a.w", pickledArray(2)}})},
                                                     {"is_full", "\x89"},
                                                     {"base_checkpoint", pickledText("/gone/checkpoint_epoch_1.pt")}}));
        QCOMPARE(load(dir.path()).run.layout, "incremental");
        QCOMPARE(nameOf(must(m_service.ask(InspectRequest{.path = dependent}, m_task)).base), "checkpoint_epoch_1.pt");
        QVERIFY(
            must(m_service.ask(CompareRequest{dependent, dir.write("whole", full(2, 1)), "cpu"}, m_task)).identical);
        QCOMPARE(dir.names(must(pruneToOne(dir.path())).items), "checkpoint_epoch_0.pt");
        QCOMPARE(
            dir.names(must(m_service.plan(CompressRequest{.paths = {dir / "checkpoint_epoch_1.pt"}}, m_task)).skipped),
            "checkpoint_epoch_1.pt");
        std::filesystem::remove(dir / "checkpoint_epoch_1.pt");
        VERIFY_CONTAINS(complaint(dependent), "its base 'checkpoint_epoch_1.pt' is missing");
    }

    void rayCheckpointsJoinOnTheirIterationAndTheBestSpansTrials()
    {
        const TestDir dir;
        const auto result = [](int iteration, double loss, const char* folder) {
            return fmt::format(
                       R"({{"training_iteration": {}, "val": {{"loss": {}}}, "pid": 7, "checkpoint_dir_name": "{}"}})",
                       iteration, loss, folder)
                   + "\n";
        };
        dir.write("old/result.json", result(1, 9, "") + result(2, 3, ""));
        dir.write("old/checkpoint_50/.is_checkpoint", "");
        dir.write("old/checkpoint_50/.tune_metadata", pickleFile({{"iteration", pickledInt(2)}}));
        dir.write("old/checkpoint_50/checkpoint", R"({"weight": 0.5})");
        dir.write("old/checkpoint_50/model.ab12.tmp/part", "x");
        dir.write("new/params.json", R"({"lr": 0.1})");
        dir.write("new/result.json",
                  result(1, 1, "") + result(2, 5, "checkpoint_000000") + result(3, 4, "checkpoint_000001"));
        dir.write("new/checkpoint_000000/model.pt", weights(1));
        dir.write("new/checkpoint_000001/model.pt", weights(2));

        const RunData trial = load(dir / "new");
        QCOMPARE(trial.run.checkpoints.at(0).metrics, (Metrics{{"val/loss", 5}}));
        QCOMPARE(trial.run.parameters.at(0).name, "lr");
        QCOMPARE(load(dir / "old").run.checkpoints.at(0).step, 2);
        QCOMPARE(dir.names(load(dir / "old").run.leftovers), "old/checkpoint_50/model.ab12.tmp");
        QCOMPARE(validate(dir / "old/checkpoint_50").verdict, Verdict::Ok);
        QCOMPARE(must(m_service.ask(BestRequest{.path = dir.path()}, m_task)).why, "lowest val/loss (3) among 2 runs");
        QCOMPARE(nameOf(must(m_service.ask(FindRequest{.path = dir / "new", .step = 3}, m_task)).path),
                 "checkpoint_000001");
        VERIFY_CONTAINS(errorOf(m_service.ask(FindRequest{.path = dir / "new", .step = 9}, m_task)), "nearest: 3");
    }

    void lightningGoesByItsCallbackAndTheLaterAttempt()
    {
        const TestDir dir;
        const auto save = [&](const std::string& name, char step) {
            const std::string callback = pickledDict(
                {{"monitor", pickledText("quality")}, {"best_model_path", pickledText("/gone/epoch=0-step=10.ckpt")}});
            dir.write("checkpoints/" + name,
                      pickleFile({{"global_step", pickledInt(step)},
                                  {"callbacks", pickledDict({{"ModelCheckpoint{'mode': 'max'}", callback}})}}));
        };
        save("epoch=0-step=10.ckpt", 10);
        save("epoch=1-step=20.ckpt", 20);
        save("epoch=1-step=20-v1.ckpt", 20);
        dir.write("metrics.csv", "epoch,step,quality\n0,9,0.8\n1,10,0\n1,19,0.1\n1,19,0.3\n");
        const Run run = load(dir.path()).run;
        QCOMPARE(dir.names(std::vector{run.best, run.latest}),
                 "checkpoints/epoch=0-step=10.ckpt checkpoints/epoch=1-step=20-v1.ckpt");
        QCOMPARE(run.metric->direction, Direction::Max);
        QCOMPARE(run.checkpoints[0].metric("quality"), 0.8);
        QVERIFY(run.checkpoints[1].metrics.empty());
        QCOMPARE(run.checkpoints[2].metric("quality"), 0.3);
    }

    void ultralyticsNamesCountFromZeroEvenOnceEpochZeroIsGone()
    {
        const TestDir dir;
        dir.write("args.yaml", "task: detect\n");
        dir.write("results.csv", "  epoch,  metrics/mAP50-95(B), val/box_loss\n1, 0.1, 1\n2, 0.2, 2\n3, 0.3, 3\n");
        dir.write("weights/epoch1.pt", weights(1));
        QCOMPARE(load(dir.path()).run.whyBest, "highest metrics/mAP50-95(B) (0.2)");
    }

    void aRollingSaveNeedsEveryComponent()
    {
        const TestDir dir;
        const std::string save = "ckpts/rolling-data-step5-ep01-gs00012/";
        dir.write(save + "model_index.json",
                  R"({"_class_name": "P", "unet": ["diffusers", "UNet"], "safety": [null, null]})");
        dir.write(save + "unet/config.json", "{}");
        dir.write(save + "optimizer_unet.pt", weights(1));
        VERIFY_CONTAINS(complaint(dir / save), "unet: the weights of this component are missing");
        dir.write(save + "unet/diffusion_pytorch_model.safetensors", weights(1));
        QCOMPARE(validate(dir / save).verdict, Verdict::Ok);
        QCOMPARE(load(dir / "ckpts").run.checkpoints.at(0).step, 12);
    }

    void deepSpeedNeedsEveryRank()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/deepspeed", ".");
        for (const std::string stage : {"zero2", "zero3"}) {
            QCOMPARE(load(dir / stage).run.layout, "deepspeed");
            const Validation healthy = validate(dir / stage / "global_step2");
            QVERIFY2(healthy.verdict == Verdict::Ok, gravestMessage(healthy.findings).c_str());
            QVERIFY2(healthy.resumable, gravestMessage(healthy.findings).c_str());
            dir.write(stage + "/latest", "global_step1");
            QVERIFY(must(pruneToOne(dir / stage)).isEmpty());
            std::filesystem::remove(dir / stage / "global_step2/zero_pp_rank_1_mp_rank_00_optim_states.pt");
            VERIFY_CONTAINS(complaint(dir / stage / "global_step2"),
                            "zero_pp_rank_1_mp_rank_00_optim_states.pt: this rank's file is missing");
            std::filesystem::remove(dir / stage / "global_step2/zero_pp_rank_0_mp_rank_00_optim_states.pt");
        }
        QCOMPARE(validate(dir / "zero2/global_step2").verdict, Verdict::Ok);
        VERIFY_CONTAINS(complaint(dir / "zero3/global_step2"), "under ZeRO-3 it holds part of the weights");
    }

    void aDeepSpeedFolderBelongsToItsTrainersCheckpoint()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/deepspeed/zero3/global_step2", "checkpoint-2/global_step2");
        dir.write("checkpoint-2/trainer_state.json", R"({"global_step": 2})");
        QCOMPARE(dir.names(load(dir / "checkpoint-2/global_step2").run.checkpoints), "checkpoint-2");
        QVERIFY(validate(dir / "checkpoint-2").resumable);
    }

    void aDistributedSaveNeedsItsMetadataAndEveryFile()
    {
        const TestDir dir;
        for (const char* name : {"step-1", "step-2", "step-3"})
            dir.copy("tests/fixtures/files/distributed", name);
        std::filesystem::remove(dir / "step-2/__1_0.distcp");
        std::filesystem::remove(dir / "step-3/.metadata");
        VERIFY_CONTAINS(complaint(dir / "step-2"), "__1_0.distcp: this part is missing");
        VERIFY_CONTAINS(complaint(dir / "step-3"), ".metadata: it is missing");
        mustApply(m_service,
                  m_service.plan(CompressRequest{.paths = {dir / "step-1"}, .level = 6, .force = true}, m_task));
        QVERIFY(must(m_service.ask(
                         CompareRequest{dir / "step-1", sourcePath("tests/fixtures/files/distributed"), "cpu"}, m_task))
                    .identical);
    }

    void formatsWithNoReaderAreStillManaged()
    {
        struct Kind {
            const char* pattern;
            std::string bytes;
        };
        const std::vector<Kind> kinds{
            {.pattern = "weights.0{}-0.5.h5", .bytes = "\x89HDF\r\n"},
            {.pattern = "model-000{}.params", .bytes = "\x12\x01"},
            {.pattern = "epoch_{}.onnx", .bytes = "\x08\x07"},
            {.pattern = "{}/_CHECKPOINT_METADATA", .bytes = "{}"},
        };
        for (const auto& [pattern, bytes] : kinds) {
            const TestDir dir;
            for (const int step : {1, 2, 3, 4})
                dir.write(fmt::format(fmt::runtime(pattern), step), bytes);
            dir.write("log.csv", "step,lr\n1,4\n2,3\n3,2\n4,1\n");
            const std::vector<Checkpoint> checkpoints = load(dir.path()).run.checkpoints;
            QCOMPARE(checkpoints.size(), 4U);
            QCOMPARE(validate(checkpoints[0].path).verdict, Verdict::Unsupported);
            mustApply(m_service, m_service.plan(PromoteRequest{.checkpoint = checkpoints[0].path}, m_task));
            QCOMPARE(dir.names(mustApply(m_service, pruneToOne(dir.path())).items),
                     dir.names(std::vector{checkpoints[1].path}));
        }
    }

    void logsAreFoundWhereTheirToolsPutThem()
    {
        const std::string id(32, 'a');
        struct Case {
            std::string fixture;
            std::string place;
            std::string saves;
        };
        const std::vector<Case> cases{
            {.fixture = "events.out.tfevents.1000.hosta",
             .place = "tb/events.out.tfevents.1.a",
             .saves = "checkpoints"},
            {.fixture = "run-a.wandb",
             .place = "wandb/offline-run-20260101_000000-a/run-a.wandb",
             .saves = "checkpoints"},
            {.fixture = "0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f/metrics", .place = "metrics", .saves = "artifacts/saved"},
        };
        for (const auto& [fixture, place, saves] : cases) {
            const TestDir dir;
            dir.copy("tests/fixtures/logs/" + fixture, Path(id) / place);
            dir.write(id + "/meta.yaml", "");
            const Run run = load(dir.write(Path(id) / saves / "step_4.pt", weights(4))).run;
            QCOMPARE(run.path, dir / id);
            QCOMPARE(run.checkpoints.at(0).metric("loss"), 0.25);
        }
    }
};

QTEST_APPLESS_MAIN(LayoutsTest)
#include "tst_layouts.moc"
