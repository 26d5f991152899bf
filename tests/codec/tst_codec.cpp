// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/checksums.h"
#include "codec/gzipwriter.h"
#include "codec/piecewisecrc.h"
#include "codec/wrapper.h"
#include "support/testdir.h"

#include <algorithm>
#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string noise(std::size_t size, unsigned alphabet)
{
    std::minstd_rand random(size);
    std::string bytes(size, '\0');
    for (char& byte : bytes)
        byte = static_cast<char>(random() % alphabet);
    return bytes;
}

Result<SourcePtr> unwrapped(std::string bytes)
{
    return unwrap(memorySource(std::move(bytes), "a.gz"), gzipWrapper(), {});
}

} // namespace

class CodecTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void roundTripsAtEveryBlockBoundary()
    {
        for (const std::size_t size : {0UL, 1UL, MiB - 1, MiB, MiB + 1, 2 * MiB}) {
            const std::string original = noise(size, 200);
            const SourcePtr inner = must(unwrapped(gzipped(original, 1)));
            QCOMPARE(inner->size(), size);
            QVERIFY(must(inner->head(size)) == original);
        }
    }

    void readsAnywhereInAnyOrder()
    {
        const std::string original = noise(5 * MiB + 17, 16);
        const SourcePtr inner = must(unwrapped(gzipped(original.substr(0, 3'000'000), 1) + std::string(5, '\0')
                                               + gzipped(original.substr(3'000'000), 1)));
        std::minstd_rand random(original.size());
        for (int i = 0; i < 40; ++i) {
            const std::size_t offset = random() % original.size();
            const std::size_t length = random() % std::min(original.size() - offset, 2 * MiB);
            QVERIFY(must(inner->readString(offset, length)) == original.substr(offset, length));
        }
    }

    void everyTruncationAndABadChecksumAreCorrupt()
    {
        std::string packed = gzipped(noise(300, 7));
        for (std::size_t length = 3; length < packed.size(); ++length)
            VERIFY_CONTAINS(errorOf(unwrapped(packed.substr(0, length))), "a.gz: truncated");
        VERIFY_CONTAINS(errorOf(unwrapped(packed + "trailing junk here")), "other data follows");
        packed[packed.size() - 6] ^= 1;
        VERIFY_CONTAINS(errorOf(unwrapped(packed)), "checksum does not match");
    }

    void theLevelMattersAndTheEstimateIsClose()
    {
        const std::string small = noise(50'000, 4);
        QVERIFY(gzipped(small, 9).size() < gzipped(small, 1).size());
        QCOMPARE(must(estimateGzipSize(*memorySource(small), 6)), gzipped(small).size());
        const std::string large = noise(2 * MiB, 64);
        const double ratio = double(must(estimateGzipSize(*memorySource(large), 1))) / double(gzipped(large, 1).size());
        QCOMPARE_GT(ratio, 0.98);
        QCOMPARE_LT(ratio, 1.02);
    }

    void aCrcIsPutTogetherFromPiecesInAnyOrder()
    {
        const std::string text = noise(1000, 256);
        const Bytes bytes = text;
        PiecewiseCrc backwards;
        for (std::size_t end = bytes.size(); end > 0; end -= 10) {
            QCOMPARE(backwards.known().end, 0U);
            backwards.add(end - 10, bytes.subspan(end - 10, 10));
        }
        QCOMPARE(backwards.known().end, bytes.size());
        QCOMPARE(backwards.known().crc, updateCrc32(0, bytes));

        for (unsigned seed = 1; seed <= 50; ++seed) {
            std::minstd_rand random(seed);
            PiecewiseCrc sum;
            while (sum.known().end < bytes.size()) {
                const std::size_t offset = random() % bytes.size();
                sum.add(offset, bytes.subspan(offset, std::min<std::size_t>(random() % 20, bytes.size() - offset)));
                QCOMPARE(sum.known().crc, updateCrc32(0, bytes.first(sum.known().end)));
            }
        }
    }

    void matchingNeedsEveryByte()
    {
        Task task;
        const SourcePtr wrapped = memorySource(gzipped("abcdef"));
        QVERIFY(must(unwrapsTo(wrapped, memorySource("abcdef"), task)));
        for (const char* other : {"abcde", "abcdefg", "abcxef"})
            QVERIFY(!must(unwrapsTo(wrapped, memorySource(other), task)));
    }
};

QTEST_APPLESS_MAIN(CodecTest)
#include "tst_codec.moc"
