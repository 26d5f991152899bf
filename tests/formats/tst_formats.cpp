// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "formats/open.h"
#include "formats/tensorreader.h"
#include "support/testdir.h"

#include <algorithm>
#include <numeric>
#include <random>

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

Path fixture(const std::string& name)
{
    return sourcePath("tests/fixtures/files") / name;
}

Json expectations()
{
    return must(readJsonFile(realFileSystem(), fixture("expected.json")));
}

/// Opens bytes as a file, and reads all that they hold.
Result<> readWhole(const std::string& bytes, const Path& name)
{
    Task task;
    const Contents contents = CAIRN_TRY(openSource(memorySource(bytes, name), task));
    for (const Tensor& tensor : contents.tensors) {
        std::string data(tensor.kind == TensorKind::Dense ? std::min(tensor.bytes(), MiB) : 0, '\0');
        CAIRN_TRY(TensorReader(tensor, task, MiB).read(data));
    }
    for (const SourcePtr& source : contents.checked)
        CAIRN_TRY(source->verify(task));
    return {};
}

std::string withHeader(const std::string& header, std::size_t dataBytes)
{
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), 8) + header + std::string(dataBytes, '\1');
}

void addFixtureRows(bool filesOnly)
{
    QTest::addColumn<QByteArray>("name");
    const Json all = expectations();
    for (const auto& entry : all.items()) {
        if (!filesOnly || !std::filesystem::is_directory(fixture(entry.key())))
            QTest::newRow(entry.key().c_str()) << QByteArray::fromStdString(entry.key());
    }
}

} // namespace

class FormatsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void agreesWithTheWriter_data() { addFixtureRows(false); }
    void agreesWithTheWriter()
    {
        QFETCH(QByteArray, name);
        const Json expected = expectations()[name.toStdString()];
        const TestService service;
        Task task;
        const Inspection found = must(service.ask(
            InspectRequest{.path = fixture(name.toStdString()), .statistics = true, .sha256 = true, .device = "cpu"},
            task));
        QCOMPARE(found.format, expected["format"].get<std::string>());
        QCOMPARE(found.tensors.size(), expected["tensors"].size());
        for (const TensorSummary& tensor : found.tensors) {
            QVERIFY2(expected["tensors"].contains(tensor.name), tensor.name.c_str());
            const Json& want = expected["tensors"][tensor.name];
            QCOMPARE(tensor.dtype, want["dtype"].get<std::string>());
            QCOMPARE(tensor.shape, want["shape"].get<Shape>());
            QVERIFY2(tensor.sha256 == want.value("sha256", ""), tensor.name.c_str());
            if (!want.contains("min"))
                continue;
            QCOMPARE(tensor.statistics->nan, want["nan"].get<std::uint64_t>());
            QCOMPARE(tensor.statistics->inf, want["inf"].get<std::uint64_t>());
            QCOMPARE(*tensor.statistics->min, want["min"].get<double>());
            QCOMPARE(*tensor.statistics->max, want["max"].get<double>());
            QCOMPARE(*tensor.statistics->l2, want["l2"].get<double>());
        }
        for (const auto& want : expected["values"].items()) {
            const auto stored = std::ranges::find(found.values, want.key(), &StoredValue::name);
            QVERIFY2(stored != found.values.end(), want.key().c_str());
            QVERIFY2(std::visit([](const auto& value) { return Json(value); }, stored->value) == want.value(),
                     want.key().c_str());
        }
        const Validation validation =
            must(service.ask(ValidateRequest{.paths = {found.path}, .device = "cpu"}, task)).at(0);
        QCOMPARE(std::string(nameOf(validation.verdict)), expected["verdict"].get<std::string>());
    }

    void anyTruncationIsCorrupt_data() { addFixtureRows(true); }
    void anyTruncationIsCorrupt()
    {
        QFETCH(QByteArray, name);
        const std::string bytes = contentsOf(fixture(name.toStdString()));
        // With less than its magic, a file could be of any format. That of tar lies far in.
        const std::size_t shortest = name == "oldest.pth" ? 264 : 16;
        for (std::size_t length = shortest; length + 16 < bytes.size(); length += bytes.size() / 61 + 1) {
            const auto result = readWhole(bytes.substr(0, length), name.toStdString());
            QVERIFY2(result.failedAs(ErrorKind::Corrupt), fmt::format("at {}: {}", length, errorOf(result)).c_str());
        }
    }

    void damageNeverCrashesAndAlwaysNamesTheFile_data() { addFixtureRows(true); }
    void damageNeverCrashesAndAlwaysNamesTheFile()
    {
        QFETCH(QByteArray, name);
        const std::string original = contentsOf(fixture(name.toStdString()));
        std::minstd_rand random(original.size());
        for (int round = 0; round < 100; ++round) {
            std::string bytes = original;
            for (int change = 0; change <= round % 4; ++change)
                bytes[random() % bytes.size()] = static_cast<char>(random());
            const auto result = readWhole(bytes, "damaged");
            if (!result) {
                QCOMPARE(result.error().path, "damaged");
                QVERIFY2(!result.error().cause.empty(), errorOf(result).c_str());
            }
        }
    }

    void namesTheDefect_data()
    {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QByteArray>("cause");
        const auto row = [](const std::string& bytes, const char* cause) {
            QTest::newRow(cause) << QByteArray::fromStdString(bytes) << QByteArray(cause);
        };
        const auto entry = [](const char* name, const char* shape, int from, int to) {
            return fmt::format(R"("{}":{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})", name, shape, from, to);
        };
        row("", "the file is empty");
        row(std::string(600, '\0'), "nothing but zeros");
        row("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
        row("<!DOCTYPE html><html>", "web page");
        row(withHeader("{" + entry("w", "[2]", 0, 8) + "}", 5), "3 of its");
        row(withHeader("{" + entry("w", "[2]", 0, 8) + "}", 9), "1 bytes at its end");
        row(withHeader("{" + entry("w", "[1]", 0, 8) + "}", 8), "shape of tensor 'w' does not match");
        row(withHeader("{" + entry("w", "[4294967296,4294967296]", 0, 8) + "}", 8), "'w' has an impossible shape");
        row(withHeader("{" + entry("a", "[2]", 0, 8) + "," + entry("b", "[2]", 4, 12) + "}", 12), "'b' overlaps");
        row(withHeader("{" + entry("a", "[1]", 0, 4) + "," + entry("a", "[1]", 4, 8) + "}", 8), "listed twice");
        row(withHeader(R"({"w":{"dtype":"F32"}})", 0), "lacks a dtype, a shape or its offsets");
        row(withHeader("{,}", 0), "safetensors header is damaged");
        row("\x80\x02h\x05.", "value that it never stored");
        row("\x80\x02s.", "lacks its operands");
        row("\x80\x04\x8e\xff\xff\xff\xff\xff\xff\xff\x0f.", "more are missing");
        row("\x80\x02N"s + std::string(5000, '\x85') + ".", "nested too deeply");
        std::string zip = contentsOf(fixture("weights.pt"));
        zip[zip.find("running_var")] ^= 1;
        row(zip, "CRC of record 'weights/data.pkl'");
    }
    void namesTheDefect()
    {
        QFETCH(QByteArray, bytes);
        QFETCH(QByteArray, cause);
        VERIFY_CONTAINS(errorOf(readWhole(bytes.toStdString(), "model.pt")), cause.toStdString());
    }

    void cyclesAndEndlessSharingEnd()
    {
        const Contents cyclic = must(openSource(memorySource("\x80\x02}q\0(U\x04selfh\0U\x01nK\x07u."s), {}));
        QCOMPARE(cyclic.values.size(), 1U);
        QCOMPARE(std::get<std::int64_t>(*cyclic.value("n")), 7);
        std::string doubling = "\x80\x02)"; // each level is a pair of the one below: 2^60 paths
        for (int level = 0; level < 60; ++level)
            doubling += "2\x86";
        QVERIFY(must(openSource(memorySource(doubling + "."), {})).values.empty());
    }

    void stridedReadsMatchIndexingForAnyBlockSize()
    {
        std::string storage(250, '\0');
        std::iota(storage.begin(), storage.end(), 0);
        std::minstd_rand random(storage.size());
        const auto upTo = [&](unsigned limit) { return std::int64_t(random() % limit); };
        for (int round = 0; round < 300; ++round) {
            const Shape shape{1 + upTo(4), 1 + upTo(5), 1 + upTo(6)};
            const Shape strides{upTo(20), upTo(20), upTo(20)};
            const Tensor tensor = must(denseTensor("t", DType::UInt8, {memorySource(storage), 3, shape, strides}));
            std::string expected;
            for (std::int64_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i)
                expected += storage[3 + i / (shape[1] * shape[2]) * strides[0] + i / shape[2] % shape[1] * strides[1]
                                    + i % shape[2] * strides[2]];
            std::string read(expected.size(), '\0');
            TensorReader reader(tensor, {}, 1 + upTo(50));
            const std::size_t cut = upTo(unsigned(read.size()));
            must(reader.read(MutableBytes(read).first(cut)));
            must(reader.read(MutableBytes(read).subspan(cut)));
            QVERIFY(read == expected);
        }
    }
};

QTEST_APPLESS_MAIN(FormatsTest)
#include "tst_formats.moc"
