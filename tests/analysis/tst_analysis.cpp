// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "engine/engine.h"
#include "support/testdir.h"

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

/// An engine with two GPUs that cannot be used, as when a training job has filled them.
class FullGpus final : public Engine {
public:
    const EngineInfo& info() const override { return m_info; }

    Result<std::unique_ptr<Calculator>> calculator(const std::string& device) const override
    {
        return device == "cpu" ? openCalculator("cpu") : fail(ErrorKind::Engine, {}, "{} is out of memory", device);
    }

private:
    EngineInfo m_info{"2.0", {{"cpu"}, {"cuda:0"}, {"cuda:1"}}};
};

} // namespace

class AnalysisTest : public QObject {
    Q_OBJECT

private:
    Validation validate(const Path& path) { return must(m_workspace.validate({path}, {"cpu"}, m_task)).at(0); }

    Comparison compare(const Floats& a, const Floats& b)
    {
        const TestDir dir;
        return must(m_workspace.compare(dir.write("a", safetensors(a)), dir.write("b", safetensors(b)), "cpu", m_task));
    }

    Workspace m_workspace;
    Task m_task;

private Q_SLOTS:
    void devicesAreChosenOrRefused()
    {
        const EngineInfo cpuOnly{"1.13", {{"cpu"}}};
        QCOMPARE(must(chooseDevice("auto", cpuOnly)), "cpu");
        VERIFY_CONTAINS(errorOf(chooseDevice("cuda", cpuOnly)), "device 'cuda' is not available");
        QVERIFY(chooseDevice("tpu", cpuOnly).failedAs(ErrorKind::Usage));
        const FullGpus gpus;
        QCOMPARE(must(chooseDevice("auto", gpus.info())), "cuda:0");
        QCOMPARE(must(chooseDevice("cuda:1", gpus.info())), "cuda:1");
        VERIFY_CONTAINS(errorOf(chooseDevice("cuda:2", gpus.info())), "offers cpu, cuda:0, cuda:1");
        QCOMPARE(must(openCalculator(gpus, "auto"))->device(), "cpu");
        VERIFY_CONTAINS(errorOf(openCalculator(gpus, "cuda")), "out of memory");
    }

    void countsAcrossChunksAndIgnoresAnOverflowingSum()
    {
        const TestDir dir;
        std::vector<float> values(200'000, 3e38F);
        QCOMPARE(validate(dir.write("large", safetensors({{"fc.weight", values}}))).verdict, Verdict::Ok);
        values.front() = values.back() = NAN;
        values[70'000] = -INFINITY;
        const Validation result = validate(dir.write("diverged", safetensors({{"fc.weight", values}})));
        QCOMPARE(result.findings.at(0).message, "'fc.weight' has 2 NaN and 1 infinite among its 200,000 values");
        QCOMPARE(result.findings[0].tensor, "fc.weight");
        QVERIFY(!result.isSound());
    }

    void infinityByDesignIsNoWarning()
    {
        const TestDir dir;
        const Floats tensors{
            {"h.0.attn_mask", {0, -INFINITY}}, {"callbacks/kth_value", {INFINITY}}, {"fc.weight", {1}}};
        QCOMPARE(validate(dir.write("a", safetensors(tensors))).verdict, Verdict::Ok);
    }

    void requiredKeysAndUngatheredWeightsAreChecked()
    {
        const Path file = sourcePath("tests/fixtures/files/training_legacy.pth");
        QCOMPARE(must(m_workspace.validate({file}, {"cpu", {"epoch", "model", "args/lr"}}, m_task)).at(0).verdict,
                 Verdict::Ok);
        const Validation lacking = must(m_workspace.validate({file}, {"cpu", {"mode"}}, m_task)).at(0);
        QVERIFY(lacking.verdict == Verdict::Corrupt && lacking.findings.at(0).code == "missing-key");
        const TestDir dir;
        QCOMPARE(validate(dir.write("a", safetensors({{"fc.weight", {}}, {"fc.bias", {1}}}))).findings.at(0).code,
                 "placeholder");
    }

    void anAttributeIsHarmlessUntilItIsCalled()
    {
        const TestDir dir;
        const std::string lookUp = "\x80\x02"
                                   "cbuiltins\ngetattr\ncmine\nMode\nU\x04slow\x86R";
        QCOMPARE(validate(dir.write("a", lookUp + ".")).verdict, Verdict::Ok);
        QCOMPARE(validate(dir.write("b", lookUp + ")R.")).findings.at(0).code, "runs-code");
    }

    void aFlippedBitIsFoundAndItsTensorNamed()
    {
        const TestDir dir;
        std::string bytes = contentsOf(sourcePath("tests/fixtures/files/weights.pt"));
        bytes[(bytes.find("weights/data/0") + 18 + 63) / 64 * 64 + 8] ^= 1; // data is aligned after its header
        const Validation result = validate(dir.write("a.pt", bytes));
        QCOMPARE(result.verdict, Verdict::Corrupt);
        VERIFY_CONTAINS(result.findings.at(0).message, "a.pt: the CRC of record");
        QCOMPARE(result.findings[0].tensor, "0.weight");
    }

    void aFolderGetsOneVerdict()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", ".");
        QVERIFY(validate(dir / "checkpoint-80").resumable);
        std::filesystem::remove(dir / "checkpoint-400/trainer_state.json");
        const Validation interrupted = validate(dir / "checkpoint-400");
        QVERIFY(interrupted.verdict == Verdict::Ok && !interrupted.resumable);
        QCOMPARE(nameOf(must(m_workspace.latest(dir.path(), true, "cpu", m_task)).path), "checkpoint-320");
        std::filesystem::remove(dir / "checkpoint-160/model.safetensors");
        QCOMPARE(gravestMessage(validate(dir / "checkpoint-160").findings), "the folder holds no model weights");
    }

    void shardsAreOneSetAndAllAreNeeded()
    {
        const TestDir dir;
        dir.write("m/model.safetensors.index.json", R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})");
        dir.write("m/1.safetensors", safetensors({{"a", {1}}}));
        VERIFY_CONTAINS(gravestMessage(validate(dir / "m").findings), "2.safetensors: this shard is missing");
        dir.write("m/2.safetensors.gz", gzipped(safetensors({{"b", {2}}})));
        QCOMPARE(validate(dir / "m").verdict, Verdict::Ok);
        QCOMPARE(must(m_workspace.inspect(dir / "m", {}, m_task)).tensors.at(1).name, "model.safetensors/b");
    }

    void aTwinThatDiffersIsAWarning()
    {
        const TestDir dir;
        dir.write("step_1.pt.gz", gzipped(weights(1)));
        QCOMPARE(validate(dir.write("step_1.pt", weights(1))).verdict, Verdict::Ok);
        QCOMPARE(validate(dir.write("step_1.pt", weights(2))).findings.at(0).code, "twin-differs");
    }

    void measuresDifferences()
    {
        const Comparison result =
            compare({{"moved", {3, 4}}, {"old", {1}}, {"same", {NAN, INFINITY, 1}}, {"wider", {1}}},
                    {{"moved", {3, 0}}, {"new", {1}}, {"same", {NAN, INFINITY, 1}}, {"wider", {1, 1}}});
        QCOMPARE(summarize(result), "2 of 3 tensors differ; 1 only in A; 1 only in B.");
        const Distance moved = *result.tensors.at(0).distance;
        QCOMPARE((std::vector{moved.maxAbs, moved.l2, moved.relativeL2, moved.cosine}),
                 (std::vector{4.0, 4.0, 0.8, 0.6}));
        QVERIFY(result.tensors[1].equal);
        QCOMPARE(describeChange(result.tensors[2]), "[1] to [2]");
        QVERIFY(!compare({{"w", {1}}}, {{"w", {NAN}}}).identical);
    }

    void comparesAcrossFormats()
    {
        const Path files = sourcePath("tests/fixtures/files");
        QVERIFY(must(m_workspace.compare(files / "training.pt.gz", files / "training_legacy.pth", "cpu", m_task))
                    .identical);
        QVERIFY(must(m_workspace.compare(files / "dtypes.pt", files / "dtypes.safetensors", "cpu", m_task)).identical);
        QVERIFY(must(m_workspace.compare(files / "views.pt", files / "views.pt", "cpu", m_task)).identical);
    }

    void pairsAcrossPrefixesAndSaysHow()
    {
        const Comparison wrapped = compare({{"module.fc.weight", {1}}}, {{"_orig_mod.fc.weight", {1}}});
        QVERIFY(wrapped.identical);
        VERIFY_CONTAINS(wrapped.mapping.at(0), "'module.'");
        const Comparison nested = compare({{"fc.weight", {1}}}, {{"ema/fc.weight", {2}}, {"model/fc.weight", {1}}});
        QCOMPARE(nested.tensors.at(0).nameInB, "model/fc.weight");
        QCOMPARE(nested.mapping.at(0), "the top level in A was paired with 'model/' in B");
    }

    void reportsProgressAndStops()
    {
        const TestDir dir;
        const Path file = dir.write("a", safetensors({{"w", std::vector<float>(500'000)}}));
        std::stop_source stop;
        Progress last;
        Task task(stop.get_token(), [&](const Progress& progress) {
            last = progress.done > 0 && !stop.stop_requested() ? progress : last;
            if (progress.done > 0)
                stop.request_stop();
        });
        QVERIFY(m_workspace.validate({file}, {"cpu"}, task).failedAs(ErrorKind::Cancelled));
        QVERIFY(last.done <= MiB && last.total > 2'000'000);
    }
};

QTEST_APPLESS_MAIN(AnalysisTest)
#include "tst_analysis.moc"
