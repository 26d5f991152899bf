// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "formats/regions.h"
#include "formats/roles.h"
#include "support/dice.h"
#include "support/planning.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const Path fixtures = "tests/fixtures/frameworks";

Json expectations()
{
    return must(readJsonFile(realFileSystem(), sourcePath(fixtures / "expected.json")));
}

void addFixtureRows()
{
    QTest::addColumn<QString>("name");
    const Json all = expectations();
    for (const auto& entry : all.items()) {
        if (entry.key() != "lzf.h5")
            QTest::newRow(entry.key().c_str()) << QString::fromStdString(entry.key());
    }
}

/// Those that hold tensors or say where they are. Orbax keeps some that a reader of the whole never needs.
std::vector<Path> essentialFiles(const Path& save)
{
    std::vector<Path> files;
    for (const TreeEntry& file : must(listTree(realFileSystem(), save))) {
        const std::string name = nameOf(file.path);
        const bool isEssential = file.path == save || hasCheckpointExtension(name)
                                 || containsAny(name, {".index", ".data"})
                                 || (name == "manifest.ocdbt" && !contains(file.path.native(), "ocdbt.process_"));
        if (file.info.type == FileType::File && isEssential)
            files.push_back(file.path);
    }
    return files;
}

} // namespace

class FrameworksTest : public Planning {
    Q_OBJECT

private:
    Inspection inspect(const Path& path)
    {
        return must(m_service.ask(InspectRequest{.path = path, .sha256 = true, .device = "cpu"}, m_task));
    }
    Comparison compare(const Path& a, const Path& b)
    {
        return must(m_service.ask(CompareRequest{a, b, "cpu"}, m_task));
    }

    /// With all its messages, so that a failure reads well.
    std::string verdictOn(const Path& path)
    {
        const Validation validation = validate(path);
        std::string text(nameOf(validation.verdict));
        for (const Finding& finding : validation.findings)
            text += "; " + finding.message;
        return text;
    }

private Q_SLOTS:
    void agreesWithTheWriter_data() { addFixtureRows(); }
    void agreesWithTheWriter()
    {
        QFETCH(QString, name);
        const TestDir dir;
        const Path save = dir.copy(fixtures / name.toStdString(), name.toStdString());
        const Inspection found = inspect(save);
        Json expected = expectations()[name.toStdString()];
        expected.erase("main.h5/stored"); // it lies in another file
        if (name == "links.h5")           // h5py visits a data set once, however many names it has
            expected["second_name"] = Json(expected["a/b/weight"]);
        for (const TensorSummary& tensor : found.tensors) {
            if (tensor.sha256.empty()) // encoded, which the writer's list leaves out
                continue;
            QVERIFY2(expected.contains(tensor.name), tensor.name.c_str());
            const Json want = expected[tensor.name];
            QCOMPARE(tensor.dtype, want["dtype"].get<std::string>());
            QCOMPARE(tensor.shape, want["shape"].get<Shape>());
            QVERIFY2(tensor.sha256 == want["sha256"].get<std::string>(), tensor.name.c_str());
            expected.erase(tensor.name);
        }
        for (const StoredValue& stored : found.values) // a NumPy scalar is a value
            expected.erase(stored.name);
        QVERIFY2(expected.empty(), expected.dump().c_str());
        const std::string verdict = verdictOn(save);
        QVERIFY2(verdict.starts_with(name == "hdf5_external" ? "warning" : "ok"), verdict.c_str());
    }

    void aFileThatIsCutShortIsNamed_data() { addFixtureRows(); }
    void aFileThatIsCutShortIsNamed()
    {
        QFETCH(QString, name);
        const TestDir dir;
        const Path save = dir.copy(fixtures / name.toStdString(), name.toStdString());
        for (const Path& file : essentialFiles(save)) {
            const std::string bytes = contentsOf(file);
            for (const std::size_t length : {bytes.size() * 2 / 3, bytes.size() - 1}) {
                dir.write(file, bytes.substr(0, length));
                const std::string verdict = verdictOn(save);
                QVERIFY2(verdict.starts_with("corrupt"),
                         fmt::format("{} at {}: {}", nameOf(file), length, verdict).c_str());
                VERIFY_CONTAINS(verdict, nameOf(file));
            }
            dir.write(file, bytes);
        }
    }

    void aMissingPartIsNamed_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("part");
        struct Case {
            const char* name;
            const char* fixture;
            const char* missingPart;
        };
        const std::vector<Case> cases{
            {.name = "data of a bundle", .fixture = "tf_object", .missingPart = "ckpt-1.data-00000-of-00001"},
            {.name = "index of a bundle", .fixture = "tf_object", .missingPart = "ckpt-1.index"},
            {.name = "external data", .fixture = "onnx_per_tensor", .missingPart = "large"},
            {.name = "shard of Keras", .fixture = "keras_sharded", .missingPart = "model_00001.weights.h5"},
            {.name = "database", .fixture = "orbax_default", .missingPart = "manifest.ocdbt"},
            {.name = "tree", .fixture = "orbax_default", .missingPart = "_METADATA"},
            {.name = "chunk", .fixture = "orbax_zarr2", .missingPart = "params.kernel/0.0"},
        };
        for (const Case& each : cases)
            QTest::newRow(each.name) << each.fixture << each.missingPart;
    }
    void aMissingPartIsNamed()
    {
        QFETCH(QString, name);
        QFETCH(QString, part);
        const TestDir dir;
        const Path save = dir.copy(fixtures / name.toStdString(), "save");
        QVERIFY(std::filesystem::remove(save / part.toStdString()));
        const std::string verdict = verdictOn(save);
        QVERIFY2(verdict.starts_with("corrupt"), verdict.c_str());
        VERIFY_CONTAINS(verdict, name == "orbax_zarr2" ? "chunk of tensor 'params/kernel'" : part.toStdString());
    }

    void filesThatNameEachOtherAreOneSave()
    {
        const TestDir dir;
        for (const std::string stem : {"epoch_1", "epoch_2"}) {
            for (const char* ending : {"_00000.weights.h5", "_00001.weights.h5"})
                dir.copy(fixtures / "keras_sharded/model" += ending, "keras/" + stem + ending);
            const std::string index = contentsOf(sourcePath(fixtures / "keras_sharded/model.weights.json"));
            dir.write("keras/" + stem + ".weights.json", replaceAll(index, "model_", stem + '_'));
            for (const char* ending : {".index", ".data-00000-of-00001"})
                dir.copy(fixtures / "tf_object/ckpt-1" += ending, "tf/" + stem + ending);
        }
        const Plan plan = must(prune(dir.path(), {.keepLast = 1}));
        QCOMPARE(plan.items.size(), 2);
        QCOMPARE(dir.names(plan.items[0].parts),
                 "keras/epoch_1.weights.json keras/epoch_1_00000.weights.h5 keras/epoch_1_00001.weights.h5");
        QCOMPARE(dir.names(plan.items[1].parts), "tf/epoch_1.index tf/epoch_1.data-00000-of-00001");
        QCOMPARE(verdictOn(dir / "tf/epoch_2.index"), "ok");
        QCOMPARE(verdictOn(dir / "keras/epoch_2.weights.json"), "ok");
    }

    void externalDataGoesWithItsModelUnlessItIsShared()
    {
        const TestDir dir;
        const std::string model = contentsOf(sourcePath(fixtures / "onnx_external/model.onnx"));
        const std::string data = contentsOf(sourcePath(fixtures / "onnx_external/model.onnx.data"));
        for (const auto& [epoch, name] : {std::pair(1, "weights_001.bin"),
                                          {2, "weights_shared_"},
                                          {3, "weights_shared_"},
                                          {4, "weights_004.bin"}}) {
            dir.write(fmt::format("epoch_{}.onnx", epoch), replaceAll(model, "model.onnx.data", name));
            dir.write(name, data);
        }
        dir.write("best.onnx", contentsOf(sourcePath(fixtures / "raw.onnx")));
        QCOMPARE(dir.names(run(dir.path()).find(dir / "epoch_1.onnx")->roots()), "epoch_1.onnx weights_001.bin");
        QCOMPARE(dir.names(run(dir.path()).find(dir / "epoch_2.onnx")->roots()), "epoch_2.onnx");
        for (const char* name : {"epoch_1.onnx", "epoch_2.onnx"}) {
            QCOMPARE(validate(dir / name).verdict, Verdict::Ok);
            apply(promote(dir / name));
            QCOMPARE(verdictOn(dir / "best_model"), "ok");
        }
    }

    void aChecksumCatchesAFlippedBit()
    {
        const TestDir dir;
        for (const char* file : {"tf_object/ckpt-1.data-00000-of-00001", "dense.keras", "ppo.zip"}) {
            const Path save = *Path(file).begin();
            dir.copy(fixtures / save, save);
            std::string bytes = contentsOf(dir / file);
            bytes[bytes.size() / 2] ^= 1;
            dir.write(file, bytes);
            const std::string verdict = verdictOn(dir / save);
            QVERIFY2(verdict.starts_with("corrupt"), verdict.c_str());
        }
    }

    void damageNeverCrashesAndAlwaysNamesAFile_data() { addFixtureRows(); }
    void damageNeverCrashesAndAlwaysNamesAFile()
    {
        QFETCH(QString, name);
        const TestDir dir;
        const Path save = dir.copy(fixtures / name.toStdString(), name.toStdString());
        std::vector<TreeEntry> files = must(listTree(realFileSystem(), save));
        std::erase_if(files,
                      [](const TreeEntry& file) { return file.info.type != FileType::File || file.info.size == 0; });
        Dice dice(unsigned(name.size() + files[0].info.size));
        for (int round = 0; round < 20; ++round) {
            const Path& file = files[dice.below(files.size())].path;
            const std::string original = contentsOf(file);
            std::string bytes = original;
            for (int change = 0; change <= round % 4; ++change)
                bytes[dice.below(bytes.size())] = static_cast<char>(dice.below(256));
            dir.write(file, bytes);
            const auto found = m_service.ask(InspectRequest{.path = save, .sha256 = true, .device = "cpu"}, m_task);
            for (const Error& problem : found ? found->problems : std::vector{found.error()}) {
                QVERIFY2(isWithin(problem.path, save), problem.text().c_str());
                QVERIFY2(!problem.cause.empty(), problem.text().c_str());
            }
            dir.write(file, original);
        }
    }

    void aFilterThatNeedsAPluginIsUnsupported()
    {
        const std::string verdict = verdictOn(sourcePath(fixtures / "lzf.h5"));
        QVERIFY2(verdict.starts_with("unsupported; lzf.h5: it is compressed with a plugin"), verdict.c_str());
    }

    void whatAFileKeepsElsewhereIsNotFollowed()
    {
        const TestDir dir;
        dir.copy(fixtures / "hdf5_external", "save");
        const Inspection found = inspect(dir / "save/main.h5");
        QCOMPARE(found.tensors.size(), 1);
        QCOMPARE(found.tensors[0].name, "own");
        VERIFY_CONTAINS(verdictOn(dir / "save/main.h5"), "is kept in another file, which is not followed");
    }

    void theSameWeightsAreFoundEqualInEveryFramework()
    {
        const Words names{"same.pt", "same.weights.h5", "same.msgpack", "same.onnx"};
        for (const std::string_view a : names) {
            for (const std::string_view b : names) {
                const Comparison found = compare(sourcePath(fixtures / a), sourcePath(fixtures / b));
                QVERIFY2(found.identical, fmt::format("{} and {}: {}", a, b, summarize(found)).c_str());
                QCOMPARE(found.tensors.size(), a == "same.pt" && a == b ? 11 : 10);
            }
        }
    }

    void aChangedWeightShowsAcrossFrameworks()
    {
        const TestDir dir;
        std::string bytes = contentsOf(sourcePath(fixtures / "same.msgpack"));
        bytes[bytes.size() - 4] ^= 1; // the last value of the last tensor
        const Comparison found = compare(sourcePath(fixtures / "same.pt"), dir.write("same.msgpack", bytes));
        QCOMPARE(summarize(found), "1 of 10 tensors differs.");
        QCOMPARE(std::ranges::find(found.tensors, false, &TensorDifference::equal)->name, "norm.running_var");
    }

    void aSaveMeetsItsOwnItemOrFile()
    {
        struct Case {
            const char* whole;
            const char* part;
            int equalTensors;
        };
        const std::vector<Case> cases{
            {.whole = "orbax_step", .part = "orbax_step/state", .equalTensors = 7},
            {.whole = "tf_object", .part = "tf_object/ckpt-1.index", .equalTensors = 19},
        };
        for (const auto& [whole, part, count] : cases) {
            const TestDir dir;
            const Comparison found = compare(dir.copy(fixtures / whole, "whole"), sourcePath(fixtures / part));
            QCOMPARE(std::ranges::count(found.tensors, true, &TensorDifference::equal), count);
            QVERIFY(found.onlyInB.empty());
        }
    }

    void theirTensorsAreFoundForPacking()
    {
        for (const char* name : {"dense.keras", "legacy.h5", "train_state.msgpack", "raw.onnx", "ppo.zip",
                                 "exported.pt2", "tf_object/ckpt-1.data-00000-of-00001"}) {
            const SourcePtr file = must(realFileSystem().open(sourcePath(fixtures / name)));
            QVERIFY2(must(packInput(file, nullptr, {})).tensors.size() >= 5, name);
        }
    }

    void aPackedSaveReadsTheSameAndComesBackWhole_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"dense.keras", "chunked.h5", "ppo.zip", "tf_object", "onnx_external", "orbax_step"})
            QTest::newRow(name) << QString(name);
    }
    void aPackedSaveReadsTheSameAndComesBackWhole()
    {
        QFETCH(QString, name);
        const TestDir dir;
        const Path save = dir.copy(fixtures / name.toStdString(), name.toStdString());
        const Snapshot original = dir.snapshot();
        Path packed = save;
        for (const Path& file : essentialFiles(save)) {
            StringSink sink;
            const SourcePtr source = must(realFileSystem().open(file));
            must(pack::write(must(packInput(source, nullptr, {})), sink, m_task));
            dir.write(file.native() + ".cairn", sink.bytes);
            std::filesystem::remove(file);
            packed = file == save ? Path(file.native() + ".cairn") : save;
            QCOMPARE(must(originalOf(file.native() + ".cairn")), original.at(relativePath(file, dir.path())));
        }
        const Comparison found = compare(sourcePath(fixtures / name.toStdString()), packed);
        QVERIFY2(found.identical, summarize(found).c_str());
        QVERIFY2(!found.tensors.empty(), summarize(found).c_str());
    }

    void optimizersAreToldFromWeights()
    {
        for (const char* name :
             {"optimizer/vars/2", "opt_state/0/mu/Dense_0/bias", "policy.optimizer.pth/state/0/exp_avg",
              "net/kernel/.OPTIMIZER_SLOT/optimizer/m/.ATTRIBUTES/VARIABLE_VALUE", "dense/kernel/Adam_1",
              "optimizer.state.exp_avg.decoder.fc.weight", "chained_0.optimizer.distributed.0.param"})
            QVERIFY2(roleOfTensor(name, 2) == Role::Optimizer, name);
        for (const char* name :
             {"layers/dense/vars/0", "batch_stats/BatchNorm_0/mean", "net/kernel/.ATTRIBUTES/VARIABLE_VALUE",
              "optimizer.fc.weight", "opt.decoder.fc.weight", "model.optimizer.gain"})
            QVERIFY2(roleOfTensor(name, 2) == Role::Weights, name);
    }
};

QTEST_APPLESS_MAIN(FrameworksTest)
#include "tst_frameworks.moc"
