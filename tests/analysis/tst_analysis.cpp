// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/pipeline.h"
#include "analysis/validate.h"
#include "base/text.h"
#include "formats/sources.h"
#include "formats/tensorwriter.h"
#include "support/testdir.h"

#include <cmath>
#include <numeric>

using namespace cairn;
using namespace cairn::test;

class AnalysisTest : public QObject {
    Q_OBJECT

private:
    Validation validate(const Path& path)
    {
        return must(m_service.ask(ValidateRequest{.paths = {path}, .device = "cpu"}, m_task)).at(0);
    }

    Comparison compare(const Floats& a, const Floats& b)
    {
        const TestDir dir;
        return must(m_service.ask(CompareRequest{dir.write("a", safetensors(a)), dir.write("b", safetensors(b)), "cpu"},
                                  m_task));
    }

    TestService m_service;
    Task m_task;

private Q_SLOTS:
    void distancesKeepTheirDigitsAtAnyScale_data()
    {
        QTest::addColumn<float>("scale");
        QTest::addColumn<float>("change");
        for (const float scale : {1e-30F, 1e-12F, 1.0F, 1e17F, 1e30F}) {
            for (const float change : {1e-6F, 0.1F, 100.0F})
                QTest::addRow("%g by %g", scale, change) << scale << change;
        }
    }
    void distancesKeepTheirDigitsAtAnyScale()
    {
        QFETCH(float, scale);
        QFETCH(float, change);
        std::vector<float> a(700'001);
        std::vector<float> b(a.size());
        Difference sums;
        for (std::size_t i = 0; i < a.size(); ++i) {
            const double x = a[i] = scale * float(int(i % 101) - 50);
            const double y = b[i] = a[i] + scale * change * float(int(i % 103) - 51);
            sums = {.equal = false,
                    .maxAbs = std::max(sums.maxAbs, std::abs(y - x)),
                    .squaredDistance = sums.squaredDistance + (y - x) * (y - x),
                    .squaredNormA = sums.squaredNormA + x * x,
                    .squaredNormB = sums.squaredNormB + y * y,
                    .dot = sums.dot + x * y};
        }
        const Distance found = compare({{"w", a}}, {{"w", b}}).tensors.at(0).distance.value();
        for (const double ratio : {found.maxAbs / sums.maxAbs, found.l2 / std::sqrt(sums.squaredDistance),
                                   found.normA / std::sqrt(sums.squaredNormA)})
            QVERIFY(std::abs(ratio - 1) < 1e-6);
        QVERIFY(std::abs(found.cosine - sums.dot / std::sqrt(sums.squaredNormA) / std::sqrt(sums.squaredNormB)) < 1e-6);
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
        QCOMPARE(
            must(m_service.ask(
                     ValidateRequest{.paths = {file}, .device = "cpu", .requiredKeys = {"epoch", "model", "args/lr"}},
                     m_task))
                .at(0)
                .verdict,
            Verdict::Ok);
        const Validation lacking =
            must(m_service.ask(ValidateRequest{.paths = {file}, .device = "cpu", .requiredKeys = {"mode"}}, m_task))
                .at(0);
        QCOMPARE(lacking.verdict, Verdict::Corrupt);
        QCOMPARE(lacking.findings.at(0).code, FindingCode::MissingKey);
        const TestDir dir;
        QCOMPARE(validate(dir.write("a", safetensors({{"fc.weight", {}}, {"fc.bias", {1}}}))).findings.at(0).code,
                 FindingCode::Placeholder);
    }

    void anAttributeIsHarmlessUntilItIsCalled()
    {
        const TestDir dir;
        const std::string lookUp = "\x80\x02"
                                   "cbuiltins\ngetattr\ncmine\nMode\nU\x04slow\x86R";
        QCOMPARE(validate(dir.write("a", lookUp + ".")).verdict, Verdict::Ok);
        QCOMPARE(validate(dir.write("b", lookUp + ")R.")).findings.at(0).code, FindingCode::RunsCode);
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

    void aFlippedBitIsFoundAnywhereInATensorThatThreadsShare()
    {
        constexpr std::int64_t count = 3'000'000;
        const OutputTensor tensor{.name = "fc.weight", .dtype = DType::Float32, .shape = {count}, .open = [] {
                                      return memorySource(std::string(4 * count, 1));
                                  }};
        StringSink file;
        QVERIFY(writeTensors({tensor}, TensorFormat::Torch, file, m_task));
        const TestDir dir;
        QCOMPARE(validate(dir.write("sound.pt", file.bytes)).verdict, Verdict::Ok);
        for (const std::size_t at : {10'000U, 6'000'000U, 11'999'000U}) {
            const std::string damaged = std::string(file.bytes).replace(at, 1, "\3");
            const Validation result = validate(dir.write(fmt::format("damaged{}.pt", at), damaged));
            VERIFY_CONTAINS(result.findings.at(0).message, "the CRC of record");
        }
    }

    void aTensorThatCannotBeReadFailsOnceAndTheNextIsStillRead()
    {
        constexpr std::int64_t count = 2'000'000;
        const SourcePtr source = memorySource(std::string(4 * count, 0));
        const Tensor cut{.shape = {count}, .pieces = {{source, 2 * count, {count}, {1}}}};
        const Tensor whole{.shape = {count}, .pieces = {{source, 0, {count}, {1}}}};
        const std::vector<Operands> operands{{&cut}, {&whole}};
        std::vector<std::size_t> failures;
        std::size_t bytes = 0;
        QVERIFY(forEachChunk<std::size_t>(
            operands, *must(openCalculator({"cpu"}, {}, m_task)), m_task,
            [](const ChunkPair& chunks) { return Result<std::size_t>(chunks[0].bytes.size()); },
            [&](std::size_t index, const Result<std::size_t>& size) {
                if (!size)
                    failures.push_back(index);
                bytes += index == 1 ? size.value_or(0) : 0;
                return Result<>();
            }));
        QCOMPARE(failures, std::vector<std::size_t>{0});
        QCOMPARE(bytes, source->size());
    }

    void tensorsThatThreadsReadApartAreStillTakenInOrder()
    {
        // Every third is too small to get a thread, and one breaks off halfway.
        constexpr std::size_t broken = 4;
        const auto chunks = std::make_shared<ChunkSources>(1);
        std::vector<Tensor> tensors;
        std::vector<std::vector<float>> expected;
        for (std::size_t i = 0; i < 12; ++i) {
            std::vector<float> values(i % 3 == 2 ? 10 : 700'001 + i);
            std::iota(values.begin(), values.end(), float(i));
            const auto count = std::int64_t(values.size());
            const std::string stored(reinterpret_cast<const char*>(values.data()), (i == broken ? 2 : 4) * count);
            const SourcePtr source = chunks->add({}, 4 * count, [stored] { return memorySource(stored); }, true);
            tensors.push_back({.shape = {count}, .pieces = {{source, 0, {count}, {1}}}});
            expected.push_back(std::move(values));
        }
        std::vector<Operands> operands;
        operands.reserve(tensors.size());
        for (const Tensor& tensor : tensors)
            operands.push_back({&tensor});

        std::vector<std::string> found(tensors.size());
        std::vector<std::size_t> order;
        std::vector<std::size_t> failures;
        QVERIFY(forEachChunk<std::string>(
            operands, *must(openCalculator({"cpu"}, {}, m_task)), m_task,
            [](const ChunkPair& pair) {
                return Result<std::string>(std::string(pair[0].bytes.data(), pair[0].bytes.size()));
            },
            [&](std::size_t index, const Result<std::string>& bytes) {
                order.push_back(index);
                found[index] += bytes.value_or("");
                if (!bytes)
                    failures.push_back(index);
                return Result<>();
            }));
        QVERIFY(std::ranges::is_sorted(order));
        QCOMPARE(failures, std::vector<std::size_t>{broken});
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const std::string_view whole(reinterpret_cast<const char*>(expected[i].data()), 4 * expected[i].size());
            QVERIFY(whole.starts_with(found[i]));
            QCOMPARE(found[i].size() == whole.size(), i != broken);
        }
    }

    void aFolderGetsOneVerdict()
    {
        const TestDir dir;
        dir.copy("resources/samples/language/tiny-gpt", ".");
        QVERIFY(validate(dir / "checkpoint-80").resumable);
        std::filesystem::remove(dir / "checkpoint-400/trainer_state.json");
        const Validation interrupted = validate(dir / "checkpoint-400");
        QCOMPARE(interrupted.verdict, Verdict::Ok);
        QVERIFY(!interrupted.resumable);
        QCOMPARE(
            nameOf(must(m_service.ask(LatestRequest{.path = dir.path(), .valid = true, .device = "cpu"}, m_task)).path),
            "checkpoint-320");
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
        QCOMPARE(must(m_service.ask(InspectRequest{.path = dir / "m"}, m_task)).tensors.at(1).name,
                 "model.safetensors/b");
    }

    void aTwinThatDiffersIsAWarning()
    {
        const TestDir dir;
        dir.write("step_1.pt.gz", gzipped(weights(1)));
        QCOMPARE(validate(dir.write("step_1.pt", weights(1))).verdict, Verdict::Ok);
        QCOMPARE(validate(dir.write("step_1.pt", weights(2))).findings.at(0).code, FindingCode::TwinDiffers);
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
        QVERIFY(
            must(m_service.ask(CompareRequest{files / "training.pt.gz", files / "training_legacy.pth", "cpu"}, m_task))
                .identical);
        QVERIFY(must(m_service.ask(CompareRequest{files / "dtypes.pt", files / "dtypes.safetensors", "cpu"}, m_task))
                    .identical);
        QVERIFY(must(m_service.ask(CompareRequest{files / "views.pt", files / "views.pt", "cpu"}, m_task)).identical);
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
        QVERIFY(m_service.ask(ValidateRequest{.paths = {file}, .device = "cpu"}, task).failedAs(ErrorKind::Cancelled));
        QCOMPARE_LE(last.done, MiB);
        QCOMPARE_GT(last.total, 2'000'000U);
    }
};

QTEST_APPLESS_MAIN(AnalysisTest)
#include "tst_analysis.moc"
