// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "bytes.h"
#include "catalog/contents/storedfacts.h"
#include "formats/open.h"

#include <random>

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

std::string noise(std::size_t size, unsigned seed = 1)
{
    std::mt19937 random(seed);
    std::string bytes(size, '\0');
    for (char& c : bytes)
        c = static_cast<char>(random());
    return bytes;
}

std::string asXz()
{
    return "\xfd\x37zXZ\0"s + noise(2000);
}

std::string tarOf(const std::string& name)
{
    std::string header(512, '\0');
    header.replace(0, name.size(), name).replace(124, 11, "00000001000").replace(257, 5, "ustar");
    return header + noise(512);
}

/// One raw block in a frame of one segment. `descriptor` may announce a dictionary.
std::string zstdOf(const std::string& bytes, const std::string& descriptor = "\xa0")
{
    const std::string block = little(std::uint32_t(bytes.size() << 3 | 1)).substr(0, 3);
    return "\x28\xb5\x2f\xfd" + descriptor + little(std::uint32_t(bytes.size())) + block + bytes;
}

Result<Contents> openBytes(const std::string& bytes, const Path& name)
{
    return openSource(memorySource(bytes, name), {});
}

/// Judges the folder as a checkpoint, whether or not a scan would take it for one.
Validation validated(const Path& folder)
{
    Checkpoint checkpoint;
    checkpoint.path = folder;
    checkpoint.isFolder = true;
    for (const TreeEntry& entry : must(listTree(realFileSystem(), folder))) {
        if (entry.info.type == FileType::File)
            checkpoint.files.push_back(entry);
    }
    Validation result;
    result.findings = structuralFindings(checkpoint, must(openCheckpoint(realFileSystem(), checkpoint, {})));
    result.verdict = verdictOf(result.findings);
    return result;
}

/// A folder of each kind that lists or implies its parts.
void writeFolders(const TestDir& dir)
{
    for (const std::string name : {"single", "sharded"})
        dir.write(name + "/config.json", R"({"model_type": "tiny"})");
    dir.write("single/model.safetensors", safetensors({{"fc.weight", {1}}}));
    dir.write("sharded/model.safetensors.index.json",
              R"({"weight_map": {"a.weight": "model-1.safetensors", "b.weight": "model-2.safetensors"}})");
    dir.write("sharded/model-1.safetensors", safetensors({{"a.weight", {1}}}));
    dir.write("sharded/model-2.safetensors", safetensors({{"b.weight", {2}}}));
    dir.write("pipeline/model_index.json", R"({"unet": ["diffusers", "UNet2DModel"]})");
    dir.write("pipeline/unet/config.json", "{}");
    dir.write("pipeline/unet/diffusion_pytorch_model.safetensors", safetensors({{"fc.weight", {1}}}));
    dir.copy("tests/fixtures/files/distributed", "distributed");
    dir.copy("tests/fixtures/deepspeed/zero2/global_step1", "global_step1");
}

} // namespace

class ForeignTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void isUnsupportedUnderAnyName_data()
    {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QByteArray>("cause");
        int number = 0;
        const auto row = [&](const std::string& bytes, const char* cause) {
            QTest::addRow("%d %s", ++number, cause) << QByteArray::fromStdString(bytes) << QByteArray(cause);
        };
        const std::string rest = noise(2000);
        row(asXz(), "xz");
        row("BZh91AY&SY" + rest, "bzip2");
        row("\x04\x22\x4d\x18" + rest, "lz4");
        row("7z\xbc\xaf\x27\x1c" + rest, "7z");
        row("Rar!\x1a\x07\x01" + rest, "RAR");
        row("age-encryption.org/v1\n" + rest, "with age");
        row("\x8c\x0d\x04\x09\x03\x02" + rest, "OpenPGP");
        row("\x85\x01\x8c\x03" + rest, "OpenPGP");
        row("-----BEGIN PGP MESSAGE-----\n", "OpenPGP");
        row("Salted__" + rest, "openssl");
        row("\0GITCRYPT\0"s + rest, "git-crypt");
        row("$ANSIBLE_VAULT;1.1;AES256\n3031", "ansible-vault");
        row("/annex/objects/SHA256E-s12--ab.pt\n", "git-annex");
        row("outs:\n- md5: 0123\n  path: model.pt\n", "DVC");
        row("\x89HDF\r\n\x1a\n" + rest, "libhdf5 cannot read it");
        row(std::string(512, '\0') + "\x89HDF\r\n\x1a\n" + rest, "HDF5");
        row("\x81\xa6params" + rest, "msgpack");
        row("\x08\x07\x12\x07pytorch" + rest, "ONNX");
        row("SQLite format 3\0"s + rest, "SQLite");
        row("\x78\x9c" + rest, "zlib");
        row("\x80\x02\x63joblib.numpy_pickle\nNumpyArrayWrapper\nq\0"s + rest, "joblib");
        row("\x80\x02K\1Q.", "data kept outside it");
        row(rest, "look random");
        row("\x80\x04" + rest, "look random");
        row("{\"" + replaceAll(rest, "\0"s, "\1"), "look random");
        row(little(1, 0, 123, 0) + std::string(200, '\1'), "no header that Cairn knows");
        row(std::string(3 * MiB, '\0') + "data", "begins with zeros");
        row("[section]\nkey = 1\n", "JSON");
        row("<?xml version=\"1.0\"?><net/>", "XML");
        row(zipOf({{.name = "a/data.pkl", .data = rest, .flags = 1}}), "encrypted zip");
        row(zipOf({{.name = "a/data.pkl", .data = rest, .method = 9}}), "deflate64");
        row(zipOf({{.name = "a/data.pkl", .data = rest, .method = 12}}), "bzip2");
        row(zipOf({{.name = "a/data.pkl", .data = rest, .method = 14}}), "lzma");
        row(zipOf({{.name = "a/data.pkl", .data = rest, .method = 93}}), "zstd");
        row(zipOf({{.name = "a/data.pkl", .data = "Salted__" + rest}}), "openssl");
        row(zipOf({{.name = "w.npy", .data = "Salted__" + rest}}), "is not an array");
        row(zipOf({{.name = "zarr/data/0", .data = rest}}), "zip archive that PyTorch did not write");
        row(tarOf("weights.bin"), "tar archive that PyTorch did not write");
        row(zstdOf(rest, "\xa1\x07"), "zstd dictionary");
    }
    void isUnsupportedUnderAnyName()
    {
        QFETCH(QByteArray, bytes);
        QFETCH(QByteArray, cause);
        const std::string plain = bytes.toStdString();
        std::vector<std::string> forms{plain, gzipped(plain)};
        if (plain.size() < 128 * KiB)
            forms.push_back(zstdOf(plain));
        for (const std::string& form : forms) {
            for (const char* name : {"m.pt", "m.safetensors", "m.ckpt", "m.npz", "m.gguf", "pytorch_model.bin"}) {
                const auto opened = openBytes(form, name);
                QVERIFY2(opened.failedAs(ErrorKind::Unsupported), errorOf(opened).c_str());
                VERIFY_CONTAINS(errorOf(opened), cause.toStdString());
            }
        }
    }

    void noFirstTwoBytesMakeNoiseCorrupt()
    {
        std::string bytes = replaceAll(noise(600), "\0"s, "\1");
        for (unsigned start = 0; start <= UINT16_MAX; ++start) {
            const auto opened = openBytes(bytes.replace(0, 2, little(std::uint16_t(start))), "m.ckpt");
            QVERIFY2(!opened.failedAs(ErrorKind::Corrupt), fmt::format("{:04x}: {}", start, errorOf(opened)).c_str());
        }
    }

    void emptinessAndZerosAreCorrupt()
    {
        for (const std::string& bytes : {""s, std::string(3, '\0'), std::string(3 * MiB, '\0'), gzipped("")})
            QVERIFY(openBytes(bytes, "m.ckpt").failedAs(ErrorKind::Corrupt));
    }

    void anLfsPointerNeedsWhatIsElsewhere()
    {
        const auto opened = openBytes("version https://git-lfs.github.com/spec/v1\n", "m.pt");
        QVERIFY(!opened);
        QVERIFY(opened.error().needsWhatIsElsewhere);
    }

    void aFolderWithASealedPartIsUnsupported_data()
    {
        QTest::addColumn<QByteArray>("part");
        for (const char* part :
             {"single/model.safetensors", "sharded/model-2.safetensors", "sharded/model.safetensors.index.json",
              "pipeline/unet/diffusion_pytorch_model.safetensors", "distributed/__1_0.distcp", "distributed/.metadata",
              "global_step1/mp_rank_00_model_states.pt"})
            QTest::newRow(part) << QByteArray(part);
    }
    void aFolderWithASealedPartIsUnsupported()
    {
        QFETCH(QByteArray, part);
        const std::string name = part.toStdString();
        const std::string folder = name.substr(0, name.find('/'));
        for (const std::string& sealed : {name, name + ".xz", name + ".gpg", name + ".gz.age", folder + "/all.7z"}) {
            const TestDir dir;
            writeFolders(dir);
            QVERIFY(std::filesystem::remove(dir / name));
            dir.write(sealed, asXz());
            const Validation result = validated(dir / folder);
            const std::string message = sealed + ": " + gravestMessage(result.findings);
            QVERIFY2(result.verdict != Verdict::Corrupt, message.c_str());
            const bool wasNeeded = !name.ends_with(".index.json") || !sealed.ends_with(".7z");
            if (wasNeeded)
                QVERIFY2(result.verdict == Verdict::Unsupported, message.c_str());
        }
    }

    void splitWeightsAreUnsupported()
    {
        const TestDir dir;
        const std::string file = trainedWeights(1);
        dir.write("m/config.json", "{}");
        dir.write("m/model.safetensors.aa", file.substr(0, file.size() / 2));
        dir.write("m/model.safetensors.ab", file.substr(file.size() / 2));
        const Validation result = validated(dir / "m");
        QCOMPARE(result.verdict, Verdict::Unsupported);
        VERIFY_CONTAINS(gravestMessage(result.findings), "split");
    }

    void aSealedCopyOrAChecksumChangesNoVerdict()
    {
        const TestDir dir;
        writeFolders(dir);
        dir.write("sharded/model-2.safetensors.xz", asXz());
        dir.write("single/source.7z", asXz());
        QCOMPARE(validated(dir / "sharded").verdict, Verdict::Ok);
        QCOMPARE(validated(dir / "single").verdict, Verdict::Ok);

        QVERIFY(std::filesystem::remove(dir / "sharded/model-1.safetensors"));
        dir.write("sharded/model-1.safetensors.sha256", "0123abcd");
        dir.write("sharded/train.log.xz", asXz());
        QCOMPARE(validated(dir / "sharded").verdict, Verdict::Corrupt);
        dir.write("single/model.safetensors", "");
        QCOMPARE(validated(dir / "single").verdict, Verdict::Corrupt);
    }

    void gzippedListsOfPartsAreRead()
    {
        const TestDir dir;
        writeFolders(dir);
        for (const char* name :
             {"sharded/model.safetensors.index.json", "distributed/.metadata", "distributed/__0_0.distcp"})
            dir.write(name, gzipped(contentsOf(dir / name)));
        QCOMPARE(validated(dir / "sharded").verdict, Verdict::Ok);
        QCOMPARE(validated(dir / "distributed").verdict, Verdict::Ok);
    }
};

QTEST_APPLESS_MAIN(ForeignTest)
#include "tst_foreign.moc"
