// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/gzipwriter.h"

#include "base/parallel.h"
#include "codec/checksums.h"

#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace cairn {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t inputPerJob = MiB;
constexpr std::size_t mostDeflaters = 32;
constexpr std::uint64_t windowSize = 32 * KiB;
constexpr auto header = "\x1f\x8b\x08\0\0\0\0\0\0\x03"sv; // deflate, no name, no time, Unix
constexpr std::size_t trailerSize = 8;

/// Deflates a block that follows `history`. It ends on a whole byte, so blocks can be joined into one stream.
Result<std::string> deflateWithZlib(std::string_view history, std::string_view block, int level, bool last)
{
    z_stream stream{};
    if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return fail(ErrorKind::Usage, {}, "gzip cannot compress at level {}", level);
    if (!history.empty())
        deflateSetDictionary(&stream, reinterpret_cast<const Bytef*>(history.data()), uInt(history.size()));
    std::string packed(deflateBound(&stream, block.size()) + 16, '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(block.data());
    stream.avail_in = uInt(block.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = uInt(packed.size());
    const int status = deflate(&stream, last ? Z_FINISH : Z_SYNC_FLUSH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    if (status != (last ? Z_STREAM_END : Z_OK))
        return fail(ErrorKind::Unreadable, {}, "zlib failed with status {}", status);
    return packed;
}

/// The same, with no history. Empty if that fails.
std::string deflateWithIsal(std::string_view block, bool last)
{
    std::vector<std::uint8_t> workspace(ISAL_DEF_LVL1_DEFAULT);
    const auto stream = std::make_unique<isal_zstream>();
    isal_deflate_stateless_init(stream.get());
    stream->level = 1;
    stream->level_buf = workspace.data();
    stream->level_buf_size = std::uint32_t(workspace.size());
    stream->end_of_stream = last ? 1 : 0;
    stream->flush = last ? NO_FLUSH : FULL_FLUSH;

    std::string packed(block.size() + block.size() / 64 + KiB, '\0');
    stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(block.data()));
    stream->avail_in = std::uint32_t(block.size());
    stream->next_out = reinterpret_cast<std::uint8_t*>(packed.data());
    stream->avail_out = std::uint32_t(packed.size());
    packed.resize(isal_deflate_stateless(stream.get()) == COMP_OK ? stream->total_out : 0);
    return packed;
}

/// Weights have few repeats, and there ISA-L packs as well as zlib in a twentieth of the time. What does repeat is
/// worth zlib's search, and so is all at the levels above the usual one.
Result<std::string> deflateBlock(std::string_view history, std::string_view block, int level, bool last)
{
    constexpr int usualLevel = 6;
    constexpr double leastShareOfNoise = 0.75;
    std::string quick = level <= usualLevel ? deflateWithIsal(block, last) : std::string();
    if (!quick.empty() && double(quick.size()) >= leastShareOfNoise * double(block.size()))
        return quick;
    return deflateWithZlib(history, block, level, last);
}

} // namespace

Result<> writeGzip(ByteSource& input, ByteSink& output, int level, Task& task)
{
    CAIRN_TRY(output.write(header));
    const std::size_t jobs = std::max<std::uint64_t>((input.size() + inputPerJob - 1) / inputPerJob, 1);
    const auto lengthOf = [&](std::size_t job) { return std::min(inputPerJob, input.size() - job * inputPerJob); };
    const bool isShared = input.allowsConcurrentReads();
    std::mutex reading;
    std::vector<std::uint32_t> checksums(jobs);
    const auto deflateJob = [&](std::size_t job, std::size_t, Buffer& buffer) -> Result<Bytes> {
        const std::uint64_t history = job == 0 ? 0 : windowSize;
        const MutableBytes text = buffer.room(history + lengthOf(job));
        {
            const auto lock = isShared ? std::unique_lock<std::mutex>() : std::unique_lock(reading);
            CAIRN_TRY(input.read(job * inputPerJob - history, text));
        }
        const std::string_view block(text.data() + history, lengthOf(job));
        checksums[job] = updateCrc32(0, block);
        const std::string packed = CAIRN_TRY(deflateBlock({text.data(), history}, block, level, job + 1 == jobs));
        const MutableBytes room = buffer.room(packed.size());
        packed.copy(room.data(), room.size());
        return room;
    };

    std::uint32_t crc = 0;
    const auto writeJob = [&](std::size_t job, Bytes packed) -> Result<> {
        crc = joinCrc32(crc, checksums[job], lengthOf(job));
        CAIRN_TRY(output.write(packed));
        return task.advance(lengthOf(job));
    };
    CAIRN_TRY(runInOrder(jobs, std::min(coreCount(), mostDeflaters), deflateJob, writeJob));

    const std::array trailer{crc, static_cast<std::uint32_t>(input.size())};
    return output.write({reinterpret_cast<const char*>(trailer.data()), trailerSize});
}

Result<std::uint64_t> estimateGzipSize(ByteSource& input, int level)
{
    constexpr std::uint64_t samples = 64;
    constexpr std::uint64_t sampleSize = 8 * KiB;
    const bool whole = input.size() <= samples * sampleSize;
    std::string sample = CAIRN_TRY(input.head(whole ? input.size() : 0));
    for (std::uint64_t i = 0; i < samples && !whole; ++i) {
        const std::uint64_t stretch = input.size() / samples;
        sample += CAIRN_TRY(input.readString(i * stretch + (stretch - sampleSize) / 2, sampleSize));
    }
    const std::uint64_t packed = CAIRN_TRY(deflateBlock({}, sample, level, true)).size();
    const double scale = whole ? 1 : double(input.size()) / double(sample.size());
    return header.size() + std::uint64_t(double(packed) * scale) + trailerSize;
}

} // namespace cairn
