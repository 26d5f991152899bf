// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/gzipwriter.h"

#include "codec/checksums.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <deque>
#include <future>
#include <thread>
#include <utility>

namespace cairn {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t inputPerJob = MiB;
constexpr std::uint64_t windowSize = 32 * KiB;
constexpr auto header = "\x1f\x8b\x08\0\0\0\0\0\0\x03"sv; // deflate, no name, no time, Unix
constexpr std::size_t trailerSize = 8;

/// Deflates a block that follows `history`. It ends on a whole byte, so blocks can be joined into one stream.
Result<std::string> deflateBlock(std::string_view history, std::string_view block, int level, bool last)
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

} // namespace

Result<> writeGzip(ByteSource& input, ByteSink& output, int level, Task& task)
{
    CAIRN_TRY(output.write(header));
    const std::size_t workers = std::clamp(std::thread::hardware_concurrency(), 1U, 32U);
    std::deque<std::future<Result<std::string>>> pending;
    std::string history;
    std::uint32_t crc = 0;
    std::uint64_t offset = 0;
    for (bool last = false; !last;) {
        std::string block = CAIRN_TRY(input.readString(offset, std::min(inputPerJob, input.size() - offset)));
        const std::size_t length = block.size();
        offset += length;
        last = offset == input.size();
        crc = updateCrc32(crc, block);
        std::string tail = block.substr(length - std::min(length, windowSize));
        pending.push_back(std::async(std::launch::async, deflateBlock, std::exchange(history, std::move(tail)),
                                     std::move(block), level, last));
        for (; pending.size() > (last ? 0 : workers); pending.pop_front())
            CAIRN_TRY(output.write(CAIRN_TRY(pending.front().get())));
        CAIRN_TRY(task.advance(length));
    }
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
