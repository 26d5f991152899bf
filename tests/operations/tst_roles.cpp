// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/planning.h"
#include "support/torchfile.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const std::vector<float> some(400, 1);

std::string noise(int step)
{
    return trainedWeights(step, 400);
}

/// A ZeRO-3 save of one rank and eight values, with `gathered` of them also in a file of their own.
void writeZeroSave(const TestDir& dir, std::size_t gathered)
{
    dir.write("checkpoint-1/latest", "global_step1");
    dir.write("checkpoint-1/model.safetensors", safetensors({{"fc.weight", std::vector<float>(gathered, 1)}}));
    dir.write("checkpoint-1/global_step1/zero_pp_rank_0_mp_rank_00_model_states.pt",
              torchFile(R"({"dp_world_size": 1})"));
    dir.write(
        "checkpoint-1/global_step1/zero_pp_rank_0_mp_rank_00_optim_states.pt",
        torchFile(
            R"({"optimizer_state_dict": {"zero_stage": 3, "fp32_flat_groups": {"0": [1, 1, 1, 1, 1, 1, 1, 1]}}})"));
}

} // namespace

class RolesTest : public Planning {
    Q_OBJECT

private:
    Result<Plan> strip(const Path& path)
    {
        return m_service.plan(StripRequest{.paths = {path}, .force = true}, m_task);
    }

    std::string tensorsOf(const Path& path)
    {
        std::vector<std::string> names;
        for (const TensorSummary& tensor :
             must(m_service.ask(InspectRequest{.path = path, .statistics = true, .device = "cpu"}, m_task)).tensors)
            names.push_back(fmt::format("{}={}", tensor.name, tensor.statistics->max.value_or(0)));
        std::ranges::sort(names);
        return join(names, " ");
    }

private Q_SLOTS:
    void flatKeysAreStrippedFromAnyFileAndComeBack_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"step_1.safetensors", "step_1.pt", "step_1.safetensors.gz", "step_1.pt.gz"})
            QTest::newRow(name) << QString(name);
    }
    void flatKeysAreStrippedFromAnyFileAndComeBack()
    {
        QFETCH(QString, name);
        const TestDir dir;
        const std::string bytes =
            name.contains("safetensors")
                ? safetensors({{"fc.weight", {2}}, {"optimizer.state.0.exp_avg", some}, {"z.weight", {3}}})
                : torchFile(
                      R"({"fc.weight": [2], "optimizer.state.0.exp_avg": [1, 1], "optimizer.state.0.step": [1], "z.weight": [3]})");
        dir.write(name.toStdString(), name.endsWith(".gz") ? gzipped(bytes, 0) : bytes);
        const Snapshot original = dir.snapshot();
        QVERIFY(scan(dir.path()).at(0).checkpoints.at(0).optimizerBytes > 0);
        const Plan plan = must(strip(dir.path()));
        apply(plan);
        QCOMPARE(dir.snapshot().size(), 1);
        QCOMPARE(tensorsOf(plan.items.at(0).output), "fc.weight=2 z.weight=3");
        apply(undo(dir.path()));
        QVERIFY(dir.snapshot() == original);
    }

    void anOptimizersFolderGoesWhole()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/files/distributed", "checkpoint-1/optimizer_0");
        dir.write("checkpoint-1/model.safetensors", noise(1));
        QVERIFY(run(dir.path()).checkpoints.at(0).optimizerBytes > 0);
        const Plan plan = must(strip(dir.path()));
        VERIFY_CONTAINS(plan.notes.back().text, "load_state() fails");
        apply(plan);
        QVERIFY(!dir.has("checkpoint-1/optimizer_0"));
        QCOMPARE(validate(dir / "checkpoint-1").verdict, Verdict::Ok);
    }

    void theRanksGoOnlyBesideAllTheWeights()
    {
        const TestDir dir;
        writeZeroSave(dir, 3);
        VERIFY_CONTAINS(errorOf(strip(dir.path())), "no weights outside its optimizer state");
        writeZeroSave(dir, 7);
        const Plan plan = must(strip(dir.path()));
        QCOMPARE(dir.names(plan.items.at(0).parts), "checkpoint-1/global_step1 checkpoint-1/latest");
        VERIFY_CONTAINS(plan.notes.back().text, "DeepSpeed cannot load");
        apply(plan);
        QCOMPARE(validate(dir / "checkpoint-1").verdict, Verdict::Ok);
    }

    void aFormatThatIsNotRewrittenSaysSo()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/frameworks/dense.keras", "epoch_1.keras");
        VERIFY_CONTAINS(reasonsFor(must(strip(dir.path())).skipped, "epoch_1.keras"), "export the weights instead");
        apply(m_service.plan(ExportRequest{.checkpoint = dir / "epoch_1.keras", .folder = dir / "served"}, m_task));
        QCOMPARE(std::ranges::count(tensorsOf(dir / "served"), '='), 2);
    }

    void aFlattenedAverageIsExportedUnderTheModelsNamesOrRefused()
    {
        const TestDir dir;
        const auto exported = [&](const Floats& tensors) {
            ExportRequest options{.folder = dir / "served"};
            options.model.ema = true;
            options.checkpoint = dir.write("last.safetensors", safetensors(tensors));
            return m_service.plan(options, m_task);
        };
        VERIFY_CONTAINS(errorOf(exported({{"model.a.b.weight", {1}}, {"model_ema.cweight", {2}}})),
                        "'cweight' fits none");
        VERIFY_CONTAINS(
            errorOf(exported({{"model.a.b.weight", {1}}, {"model.ab.weight", {1}}, {"model_ema.abweight", {2}}})),
            "fits several");
        VERIFY_CONTAINS(errorOf(exported({{"a.weight", {1}}, {"shadow_params/0", {2}}})), "a list with no names");
        const Plan plan =
            must(exported({{"model.a.b.weight", {1}}, {"coder.weight", {5}}, {"model_ema.abweight", {2}}}));
        apply(plan);
        QCOMPARE(tensorsOf(plan.items.at(0).path), "coder.weight=5 model.a.b.weight=2");
    }

    void shardsOfAnEarlierSaveAreLeftovers()
    {
        const TestDir dir;
        const std::string stale = "checkpoint-1/model-00001-of-00002.safetensors";
        dir.write(stale, safetensors({{"fc.weight", {1}}}));
        dir.write("checkpoint-1/model-00001-of-00001.safetensors", safetensors({{"fc.weight", {2}}}));
        dir.write("checkpoint-1/model.safetensors.index.json",
                  R"({"weight_map": {"fc.weight": "model-00001-of-00001.safetensors"}})");
        dir.setAge(stale, 86400);
        QVERIFY(run(dir.path()).leftovers.empty()); // it may be of a later save that broke off
        dir.setAge(stale, std::int64_t(30) * 86400);
        QCOMPARE(tensorsOf(dir / "checkpoint-1"), "model.safetensors/fc.weight=2");
        const Plan plan = must(prune(dir.path(), {.leftovers = true}));
        QCOMPARE(dir.names(plan.items), QString::fromStdString(stale));
        apply(plan);
        QVERIFY(validate(dir / "checkpoint-1").findings.empty());
    }

    void aCopyTakesOnlyANameOfItsOwnFormat()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/frameworks/dense.keras", "epoch_1.keras");
        dir.copy("tests/fixtures/frameworks/half.weights.h5", "best.weights.h5");
        apply(promote(dir / "epoch_1.keras"));
        QVERIFY(dir.has("best_model/epoch_1.keras"));
        QCOMPARE(contentsOf(dir / "best.weights.h5"),
                 contentsOf(sourcePath("tests/fixtures/frameworks/half.weights.h5")));
    }
};

QTEST_APPLESS_MAIN(RolesTest)
#include "tst_roles.moc"
