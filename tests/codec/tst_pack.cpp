// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/parallel.h"
#include "codec/pack/chunkcoder.h"
#include "codec/pack/narrowplane.h"
#include "codec/pack/planes.h"
#include "codec/pack/reader.h"
#include "formats/regions.h"
#include "support/dice.h"
#include "support/testdir.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

using namespace cairn;
using namespace cairn::test;

namespace {

void flip(char& byte, std::uint64_t bits)
{
    byte = char(static_cast<unsigned char>(byte) ^ bits);
}

/// Counts what is read, and cannot be shared, so that packing it takes one thread.
class WatchedSource final : public ByteSource {
public:
    explicit WatchedSource(std::string bytes)
        : m_inner(memorySource(std::move(bytes)))
    {
    }

    const Path& path() const override { return m_inner->path(); }
    std::uint64_t size() const override { return m_inner->size(); }

    std::uint64_t bytesRead = 0;

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        bytesRead += out.size();
        return m_inner->read(offset, out);
    }

private:
    SourcePtr m_inner;
};

std::string packed(pack::Input input)
{
    input.baseId = std::string(32, 'a');
    StringSink sink;
    Task task;
    must(pack::write(input, sink, task));
    return sink.bytes;
}

std::string packedFile(const std::string& bytes, const SourcePtr& base = nullptr)
{
    return packed(must(packInput(memorySource(bytes), base, {})));
}

Result<std::string> unpacked(const std::string& bytes, const SourcePtr& base = nullptr)
{
    StringSink sink;
    Task task;
    CAIRN_TRY(CAIRN_TRY(pack::Reader::openOver(memorySource(bytes, "x.cairn"), base))->stream(task, [&](Bytes block) {
        return sink.write(block);
    }));
    return sink.bytes;
}

/// The upper `width` bytes of floats, so 2 gives bfloat16.
std::string floats(Dice& dice, std::size_t count, std::size_t width)
{
    std::string bytes;
    for (std::size_t i = 0; i < count; ++i) {
        const auto value = std::bit_cast<std::array<char, 4>>(dice.normal());
        bytes.append(value.end() - width, value.end());
    }
    return bytes;
}

std::string anyBytes(Dice& dice, std::size_t size)
{
    constexpr std::array extremes{'\0', '\x7f', '\x80', '\xff'}; // which make zeros, infinities and NaNs of both signs
    const std::size_t kind = dice.below(5);
    std::string bytes = kind < 2 ? floats(dice, size / 2 + 1, 2 + 2 * kind) : "";
    bytes.resize(size);
    for (char& byte : kind > 2 ? std::span(bytes) : std::span<char>())
        byte = kind == 3 ? char(dice.below(256)) : extremes[dice.below(4)];
    for (char& byte : dice.oneIn(3) ? std::span(bytes) : std::span<char>())
        byte &= 0x7f; // which leaves no negative value, whatever the width
    return bytes;
}

/// Regions of every kind, some of them overlapping or reaching outside, and a base that is more or less like them.
pack::Input anyInput(unsigned seed)
{
    Dice dice(seed);
    pack::Input input;
    std::string bytes;
    std::string base(dice.oneIn(2) ? 0 : dice.below(9), 'x');
    for (std::size_t count = dice.below(6); count > 0; --count) {
        std::string part = anyBytes(dice, dice.below(dice.oneIn(8) ? 600'000 : 5000));
        const pack::Values values{
            .areTensor = true, .width = std::uint8_t(1 << dice.below(4)), .mantissaBits = std::uint8_t(dice.below(15))};
        if (!dice.oneIn(4))
            input.tensors.push_back(
                {bytes.size(), part.size() + dice.perhaps(dice.below(2000)).value_or(0), values, base.size()});
        bytes += part;
        for (std::size_t i = 0, changes = dice.oneIn(4) ? 0 : part.size(); i < changes; i += values.width)
            flip(part[dice.oneIn(50) ? dice.below(changes) : i], dice.below(256) >> dice.below(8));
        base += part;
    }
    input.source = memorySource(bytes);
    input.base = dice.oneIn(4) ? nullptr : memorySource(base);
    return input;
}

} // namespace

class PackTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anythingComesBackWholeAndInParts()
    {
        std::set<pack::Method> methods;
        for (unsigned seed = 0; seed < 300; ++seed) {
            const pack::Input input = anyInput(seed);
            const std::string original = must(input.source->head(UINT32_MAX));
            const std::string bytes = packed(input);
            QVERIFY2(must(unpacked(bytes, input.base)) == original, std::to_string(seed).c_str());
            const auto reader = must(pack::Reader::openOver(memorySource(bytes), input.base));
            for (Dice dice(seed); !dice.oneIn(6);) {
                const std::size_t offset = dice.below(original.size() + 1);
                const std::size_t size = dice.below(original.size() - offset + 1);
                QVERIFY(must(reader->readString(offset, size)) == original.substr(offset, size));
            }
            for (const pack::Chunk& chunk : must(pack::readIndex(*memorySource(bytes))).chunks)
                methods.insert(chunk.method);
        }
        QCOMPARE(methods.size(), 3U);
    }

    void theBytesAreTheSameWithOneThread()
    {
        for (unsigned seed = 0; seed < 30; ++seed) {
            pack::Input input = anyInput(seed);
            const std::string original = must(input.source->head(UINT32_MAX));
            const std::string expected = packed(input);
            input.source = std::make_shared<WatchedSource>(original);
            QVERIFY(packed(input) == expected);
            QVERIFY(must(unpacked(expected, input.base)) == original);
        }
    }

    void planesAreTheSameOnEveryInstructionSet()
    {
        Dice dice(1);
        for (const std::size_t width : {2U, 4U, 8U}) {
            for (std::size_t count = 0; count < 200; ++count) {
                std::string values(count * width, 0);
                std::ranges::generate(values, [&] { return char(dice.below(256)); });
                std::string expected = values;
                pack::PlaneStarts planes{};
                for (std::size_t k = 0; k < width; ++k) {
                    planes[k] = expected.data() + k * count;
                    for (std::size_t i = 0; i < count; ++i) {
                        const auto byte = [&](std::size_t at) { return std::uint8_t(values[i * width + at % width]); };
                        expected[k * count + i] = char(byte(k) << 1 | byte(k + width - 1) >> 7);
                    }
                }
                for (const auto instructions : {pack::Instructions::Baseline, pack::Instructions::Best}) {
                    std::string out(values.size(), 0);
                    pack::splitPlanes(values, width, out.data(), instructions);
                    QVERIFY(out == expected);
                    pack::joinPlanes(planes, width, out, instructions);
                    QVERIFY(out == values);
                }
            }
        }
    }

    void aNarrowPlaneIsAsSpecified()
    {
        Dice dice(1);
        for (std::size_t count = 0; count < 300; ++count) {
            const std::size_t bit = dice.below(2);
            const std::size_t n = count / 8;
            std::string plane(count, 0);
            std::ranges::generate(plane, [&] { return char(2 * dice.below(128) + bit); });
            std::string stored(count, 0);
            const auto size = pack::narrowPlane(plane, stored);
            QCOMPARE(size.has_value(), n > 1);
            if (!size)
                continue;
            std::string expected = char(bit) + plane.substr(0, count - n);
            for (std::size_t at = 0; at < 7 * n; ++at)
                flip(expected[1 + at], bit ^ (std::uint8_t(plane[count - n + at % n]) >> (at / n + 1) & 1U));
            QVERIFY(stored.substr(0, *size) == expected);
            QVERIFY(pack::isNarrow(expected));

            std::string widened(count, 0);
            QVERIFY(pack::widenPlane(expected, widened));
            QVERIFY(widened == plane);
            QVERIFY(!pack::widenPlane(expected + 'x', widened));
            QVERIFY(!pack::widenPlane(expected.substr(1), widened));
            flip(plane[dice.below(count)], 1);
            QVERIFY(!pack::narrowPlane(plane, stored));
        }
    }

    void valuesOfOneSignGetANarrowPlane()
    {
        Dice dice(1);
        std::vector<float> squares(20'000);
        std::ranges::generate(squares, [&] { return std::pow(dice.normal(), 2.0F); });
        const std::string original = safetensors({{"exp_avg_sq", squares}});
        const std::string bytes = packedFile(original);
        const pack::Chunk chunk = must(pack::readIndex(*memorySource(bytes))).chunks.back();
        QCOMPARE(loadLittleAt<std::uint32_t>(&bytes[chunk.storedOffset]), 1 + 17'500U);
        QVERIFY(must(unpacked(bytes)) == original);
    }

    void aPlaneMayNotBeLongerThanItsBytes()
    {
        for (const std::uint32_t count : {9U, 11U}) {
            std::string stored;
            appendLittle(stored, std::uint32_t(10));
            // A zstd frame of ten bytes: one run of `count` times 'x'.
            stored.append({0x28, char(0xb5), 0x2f, char(0xfd), 0x20, char(count), char(count * 8 + 3), 0, 0, 'x'});
            const pack::Chunk chunk{.size = count, .storedSize = std::uint32_t(stored.size())};
            pack::ChunkDecoder decoder;
            std::ranges::copy(stored, decoder.roomFor(chunk).begin());
            std::string plane(count, 0);
            QCOMPARE(decoder.decode(chunk, {}, plane) && plane == std::string(count, 'x'), count > 10);
        }
    }

    void theTensorsOfEveryFormatAreFound()
    {
        for (const char* name : {"training_protocol2.pt", "training_legacy.pth", "oldest.pth", "dtypes.safetensors",
                                 "tiny.gguf", "fortran.npy", "views.pt"}) {
            const std::string bytes = contentsOf(sourcePath("tests/fixtures/files") / name);
            const pack::Input input = must(packInput(memorySource(bytes), memorySource(bytes), {}));
            QVERIFY2(!input.tensors.empty(), name);
            QVERIFY2(input.tensors[0].baseOffset == input.tensors[0].offset, name);
            QVERIFY2(must(unpacked(packedFile(bytes))) == bytes, name);
        }
    }

    void floatsShrinkEvenInAFormatWithNoReader()
    {
        Dice dice(1);
        for (const auto& [width, share] : {std::pair(4U, 0.85), {2U, 0.70}}) {
            for (std::size_t lead = 1; lead <= 4; ++lead) {
                const std::string bytes = std::string(lead, '?') + floats(dice, 150'000, width);
                QVERIFY(double(packedFile(bytes).size()) < share * double(bytes.size()));
            }
        }
        QVERIFY(packedFile(safetensors({{"mask", std::vector<float>(100'000, 1)}})).size() < 500);
    }

    void aDeltaStoresOnlyWhatMovedAndTheEstimateIsClose()
    {
        const std::string bytes = trainedWeights(2, 300'000);
        const SourcePtr base = memorySource(trainedWeights(1, 300'000));
        for (const auto& [against, share] : {std::pair(SourcePtr(), 0.84), {base, 0.27}}) {
            const auto size = double(packedFile(bytes, against).size());
            const auto estimate =
                double(must(pack::estimateSize(must(packInput(memorySource(bytes), against, {})), {})));
            QVERIFY(size < share * double(bytes.size()));
            QVERIFY(std::abs(estimate / size - 1) < 0.03);
        }
        QCOMPARE(must(pack::readTrailer(*memorySource(packedFile(weights(1), base)))).base, ""); // it gains nothing
    }

    void oneTensorIsReadAlone()
    {
        const std::string bytes = trainedWeights(1, 1'000'000);
        const auto file = std::make_shared<WatchedSource>(packedFile(bytes));
        QVERIFY(must(must(pack::Reader::openOver(file, nullptr))->readString(5'000'000, 100))
                == bytes.substr(5'000'000, 100));
        QVERIFY(file->bytesRead < 300 * KiB);
    }

    void noDamageIsRestoredSilently()
    {
        const std::string original = trainedWeights(2, 300);
        for (const SourcePtr& base : {SourcePtr(), memorySource(trainedWeights(1, 300))}) {
            const std::string whole = packedFile(original, base);
            for (std::size_t at = 0; at < whole.size(); ++at) {
                std::string bytes = whole;
                flip(bytes[at], 1U << at % 8);
                const Result<std::string> result = unpacked(bytes, base);
                QVERIFY(result ? *result == original : result.error().path == "x.cairn");
                QVERIFY(unpacked(whole.substr(0, at), base).failedAs(ErrorKind::Corrupt));
            }
        }
        const std::string delta = packedFile(original, memorySource(trainedWeights(1, 300)));
        VERIFY_CONTAINS(errorOf(unpacked(delta, memorySource(trainedWeights(3, 300)))), "the packed data for bytes ");
        VERIFY_CONTAINS(errorOf(unpacked(std::string(delta).replace(8, 1, "\3"), nullptr)), "a later Cairn wrote");
    }

    void parallelWorkEndsAtTheFirstFailureInOrder()
    {
        std::string consumed;
        const Result<> outcome = runInOrder(
            100, 4,
            [](std::size_t job, std::size_t, Buffer& buffer) -> Result<Bytes> {
                if (job >= 12)
                    return corrupt({}, "job {}", job);
                const std::string text = std::to_string(job);
                std::ranges::copy(text, buffer.room(text.size()).begin());
                return buffer.room(text.size());
            },
            [&](std::size_t, Bytes bytes) {
                consumed.append(bytes.data(), bytes.size());
                return Result<>();
            });
        QCOMPARE(consumed, "01234567891011");
        QCOMPARE(errorOf(outcome), "job 12");
    }

    void overlappingCallsDivideTheCores()
    {
        std::atomic<int> stage = 0;
        const auto reach = [&](int next) {
            stage = next;
            stage.notify_all();
            return Result<>();
        };
        const std::jthread other([&] {
            must(runSharingCores(1, 2, [&](std::size_t, std::size_t) {
                must(reach(1));
                stage.wait(1);
                return Result<>();
            }));
        });
        stage.wait(0);
        std::atomic<int> helpedEarly = 0;
        must(runSharingCores(10'000, 2, [&](std::size_t job, std::size_t worker) {
            if (worker == 1) {
                helpedEarly += stage == 1 ? 1 : 0;
                return reach(3);
            }
            if (job == 9000) { // lets the other call end, and waits for the worker that this sets free
                must(reach(2));
                stage.wait(2);
            }
            return Result<>();
        }));
        QCOMPARE(helpedEarly.load(), 0);
        QCOMPARE(stage.load(), 3);
    }
};

QTEST_APPLESS_MAIN(PackTest)
#include "tst_pack.moc"
