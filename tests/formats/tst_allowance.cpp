// SPDX-License-Identifier: GPL-3.0-or-later
#include "bytes.h"
#include "formats/allowance.h"
#include "formats/fileset.h"
#include "formats/open.h"
#include "formats/tensorwriter.h"

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

using Maker = std::function<std::string()>;

constexpr std::string_view pastTheLimit = "MiB, which is 128 MiB plus 64 times its size on disk";

std::string pickleOf(const std::string& operations)
{
    return "\x80\x02" + operations + ".";
}

std::string pickledText(const std::string& text)
{
    return "X" + little(std::uint32_t(text.size())) + text;
}

/// Each level is a pair of the one below.
std::string doubled(const std::string& value, std::size_t levels)
{
    return value + repeated("2\x86", levels);
}

/// 100,000 values under one name of 4 kB: a few kB in a file, and 400 MB when listed.
std::string underLongKeys()
{
    const std::string key = "}" + pickledText(std::string(1000, 'k'));
    return repeated(key, 4) + "(" + std::string(100'000, 'N') + "l" + std::string(4, 's');
}

std::string npyOf(const std::string& type, const std::string& shape, const std::string& data)
{
    const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}}}\n", type, shape);
    return "\x93NUMPY\1\0"s + little(std::uint16_t(header.size())) + header + data;
}

std::string safetensorsWith(const std::string& header)
{
    return little(std::uint64_t(header.size())) + header;
}

std::string ggufWith(const std::string& key, const std::string& value)
{
    return "GGUF" + little(3, std::uint64_t(0), std::uint64_t(1), std::uint64_t(key.size())) + key + value;
}

const std::map<std::string, Maker>& bombs()
{
    static const std::map<std::string, Maker> makers{
        {"deflated lists",
         [] { return zipOf({{.name = "a/data.pkl", .data = pickleOf(std::string(8 * MiB, ']')), .method = 8}}); }},
        {"a deep stack", [] { return gzipped(pickleOf("N" + std::string(16 * MiB, '2'))); }},
        {"marks", [] { return gzipped(pickleOf(std::string(24 * MiB, '('))); }},
        {"the memo", [] { return gzipped(pickleOf("N" + std::string(16 * MiB, '\x94'))); }},
        {"operations that keep nothing", [] { return gzipped(pickleOf(repeated("N0", 12 * MiB) + "N")); }},
        {"objects", [] { return gzipped(pickleOf("N" + repeated("2R", 2 * MiB))); }},
        {"a long line", [] { return gzipped(pickleOf("V" + std::string(48 * MiB, 'a') + "\n")); }},
        {"a long integer",
         [] { return gzipped(pickleOf("\x8b" + little(std::uint32_t(48 * MiB)) + std::string(48 * MiB, 1))); }},
        {"a long class name, reused",
         [] { return pickleOf(pickledText(std::string(500, 'm')) + "q\0"s + repeated("h\0h\0\x93"s, 200'000)); }},
        {"a long text, shared", [] { return pickleOf(doubled(pickledText(std::string(60'000, 't')), 20)); }},
        {"long keys", [] { return pickleOf(underLongKeys()); }},
        {"a tensor, shared",
         [] {
             const std::string tensor = "ctorch._utils\n_rebuild_meta_tensor_no_storage\nctorch\nfloat32\nK\1\x85\x86R";
             return pickleOf(doubled(tensor, 22));
         }},
        {"one state for many objects",
         [] { return pickleOf("(" + std::string(100'000, 'N') + "dq\0("s + repeated("NNRh\0b"s, 20'000) + "l"); }},
        {"an array of objects in an npz",
         [] { return zipOf({{.name = "a.npy", .data = npyOf("|O", "()", pickleOf(underLongKeys())), .method = 8}}); }},
        {"a long name in an npz",
         [] {
             const std::string array = npyOf("|O", "()", pickleOf("(" + std::string(10'000, 'N') + "l"));
             return zipOf({{.name = std::string(60'000, 'n') + ".npy", .data = array}});
         }},
        {"a zip directory", [] { return gzipped(zipOf({{.name = std::string(2000, 'n'), .listings = 30'000}})); }},
        {"a JSON tree", [] { return gzipped("[" + repeated("[],", 2 * MiB) + "0]"); }},
        {"a long JSON key", [] { return "{\"" + std::string(4000, 'k') + "\":[" + repeated("0,", 100'000) + "0]}"; }},
        {"newlines for an error to quote",
         [] { return gzipped(safetensorsWith("{" + std::string(8 * MiB, '\n') + "!")); }},
        {"safetensors entries", [] { return gzipped(safetensorsWith("{" + repeated(R"("":{},)", MiB) + "}")); }},
        {"GGUF arrays under a long key",
         [] {
             const std::string length = little(std::uint64_t(64));
             const std::string row = little(0) + length + std::string(64, '\0');
             const std::string table = little(9) + length + repeated(row, 64);
             return ggufWith(std::string(1000, 'k'), little(9, 9) + length + repeated(table, 64));
         }},
    };
    return makers;
}

Result<Contents> openBytes(const std::string& bytes)
{
    return openSource(memorySource(bytes, "m.ckpt"), {});
}

} // namespace

class AllowanceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void growsWithTheSizeOnDisk()
    {
        const std::string wrapped = gzipped(std::string(MiB, 'a'));
        const SourcePtr plain = must(unwrapFully(memorySource(gzipped(wrapped)), {}));
        const std::uint64_t stored = gzipped(wrapped).size();
        QCOMPARE(plain->storedSize(), stored);
        QCOMPARE(must(sliceSource(plain, 0, MiB / 2))->storedSize(), stored);
        QCOMPARE(must(sliceSource(plain, 0, 3))->storedSize(), 3U);

        Allowance allowance(*plain);
        must(allowance.spend(128 * MiB + 64 * stored));
        QVERIFY(allowance.spend(1).failedAs(ErrorKind::Unsupported));
    }

    void aSmallFileCannotTakeMuch_data()
    {
        QTest::addColumn<QByteArray>("name");
        for (const auto& [name, make] : bombs())
            QTest::newRow(name.c_str()) << QByteArray::fromStdString(name);
    }
    void aSmallFileCannotTakeMuch()
    {
        QFETCH(QByteArray, name);
        const std::string bytes = bombs().at(name.toStdString())();
        QVERIFY(bytes.size() < MiB);
        const auto opened = openBytes(bytes);
        QVERIFY2(opened.failedAs(ErrorKind::Unsupported), errorOf(opened).c_str());
        VERIFY_CONTAINS(errorOf(opened), pastTheLimit);
    }

    void otherMultipliersAreRefused()
    {
        const std::string key = "}" + pickledText(std::string(1000, 'k'));
        VERIFY_CONTAINS(errorOf(openBytes(pickleOf(repeated(key, 20) + "N" + std::string(20, 's')))),
                        "name that is too long");
        const std::string array = npyOf("|u1", "(1000,)", std::string(1000, 'a'));
        VERIFY_CONTAINS(errorOf(openBytes(zipOf({{.name = "a.npy", .data = array, .listings = 50}}))), "overlap");
        const std::string members = repeated(gzipped(std::string(MiB, 'a')), 200);
        VERIFY_CONTAINS(errorOf(openBytes(gzipped(gzipped(members)))), "32768 times its size on disk");
    }

    void theFilesOfAFolderShareOneAllowance()
    {
        const TestDir dir;
        const std::string part = pickleOf(doubled(pickledText(std::string(40'000, 't')), 10));
        must(openBytes(part));
        std::vector<Path> files;
        for (const char* name : {"a.pkl", "b.pkl", "c.pkl", "d.pkl"})
            files.push_back(dir.write(name, part));
        const Contents contents = must(openFileSet(realFileSystem(), dir.path(), files, {}));
        QVERIFY(!contents.problems.empty());
        QCOMPARE(contents.problems[0].kind, ErrorKind::Unsupported);
        VERIFY_CONTAINS(contents.problems[0].cause, pastTheLimit);
    }

    void aMillionFloatsStillOpen()
    {
        std::string list = "]";
        for (int batch = 0; batch < 1000; ++batch) {
            list += '(';
            for (int i = 0; i < 1000; ++i)
                list += "G" + little(__builtin_bswap64(std::bit_cast<std::uint64_t>(1.0 / (1 + batch * 1000 + i))));
            list += 'e';
        }
        const std::string file = pickleOf("}" + pickledText("training_loss_history") + list + "s");
        QCOMPARE(must(openBytes(file)).values.size(), 1'000'000U);
        QCOMPARE(must(openBytes(gzipped(file, 1))).values.size(), 1'000'000U);
    }

    void manyTensorsStillOpen()
    {
        constexpr std::size_t count = 200'000;
        std::vector<OutputTensor> tensors;
        tensors.reserve(count);
        for (std::size_t i = 0; i < count; ++i) {
            tensors.push_back({.name = fmt::format("model.layers.{}.experts.{}.weight", i / 500, i % 500),
                               .dtype = DType::Float32,
                               .shape = {1, 1},
                               .open = [i] { return memorySource(little(float(i))); }});
        }
        for (const TensorFormat format : {TensorFormat::Torch, TensorFormat::Safetensors}) {
            StringSink file;
            Task task;
            must(writeTensors(tensors, format, file, task));
            QCOMPARE(must(openBytes(file.bytes)).tensors.size(), count);
            QCOMPARE(must(openBytes(gzipped(file.bytes))).tensors.size(), count);
        }
    }
};

QTEST_APPLESS_MAIN(AllowanceTest)
#include "tst_allowance.moc"
