// SPDX-License-Identifier: GPL-3.0-or-later
// The GPU worker. Its standard input is a socket, and it ends when that is closed.
#include "base/buffer.h"
#include "engine/gpucalls.h"
#include "engine/loader.h"
#include "engine/worker/gpumemory.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include <algorithm>

namespace cairn {
namespace {

bool receiveAll(MutableBytes out)
{
    return out.empty() || ::recv(STDIN_FILENO, out.data(), out.size(), MSG_WAITALL) == std::ssize(out);
}

bool sendAnswer(Bytes bytes, bool hasFailed = false)
{
    gpu::Answer answer{hasFailed, bytes.size()};
    return ::send(STDIN_FILENO, &answer, sizeof answer, MSG_NOSIGNAL) == sizeof answer
           && (bytes.empty() || ::send(STDIN_FILENO, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
}

void compute(const Engine& engine, const gpu::Call& call, std::span<const Chunk> chunks, MutableBytes out)
{
    const auto store = [&](auto result) { std::ranges::copy(gpu::bytesOfValue(result), out.begin()); };
    switch (call.work) {
    case gpu::Work::CountNonFinite:
        return store(engine.countNonFinite(call.gpu, chunks[0]));
    case gpu::Work::Moments:
        return store(engine.moments(call.gpu, chunks[0]));
    case gpu::Work::Histogram:
        return engine.histogram(call.gpu, chunks[0], call.low, call.high,
                                {reinterpret_cast<double*>(out.data()), out.size() / sizeof(double)});
    case gpu::Work::Difference:
        return store(engine.difference(call.gpu, chunks[0], chunks[1]));
    case gpu::Work::Mean:
        return engine.mean(call.gpu, chunks, call.dtype, out);
    }
}

/// `buffers` has one for the result, and one for each chunk.
bool answerCall(const Engine& engine, std::vector<Buffer>& buffers)
{
    gpu::Call call;
    if (!receiveAll(gpu::bytesOfValue(call)))
        return false;
    buffers.resize(call.chunks + 1);
    std::vector<Chunk> chunks;
    for (Buffer& buffer : std::span(buffers).subspan(1)) {
        gpu::ChunkHeader header;
        if (!receiveAll(gpu::bytesOfValue(header)) || !receiveAll(buffer.room(header.bytes)))
            return false;
        chunks.push_back({header.dtype, buffer.room(header.bytes)});
    }
    const MutableBytes result = buffers[0].room(call.resultBytes);
    try {
        compute(engine, call, chunks, result);
    } catch (const std::exception& error) {
        return sendAnswer(std::string_view(error.what()), true);
    }
    return sendAnswer(result);
}

bool greet(const Engine& engine)
{
    std::vector<std::uint64_t> memories(engine.gpuCount());
    for (int number = 0; std::uint64_t& memory : memories)
        memory = freeMemoryOf(number++).value_or(gpu::unknownMemory);
    return sendAnswer(std::string_view(engine.version()))
           && sendAnswer({reinterpret_cast<const char*>(memories.data()), std::span(memories).size_bytes()});
}

} // namespace
} // namespace cairn

// NOLINTNEXTLINE(bugprone-exception-escape): Cairn takes its end for a failure of the GPU
int main()
{
    using namespace cairn;
    std::ignore = std::signal(SIGINT, SIG_IGN); // Ctrl+C reaches it too, but it is Cairn that decides when to stop
    const auto engine = loadLibtorch();
    if (!engine)
        return sendAnswer(engine.error().cause, true) ? 0 : 1;
    std::vector<Buffer> buffers;
    for (bool goesOn = greet(**engine); goesOn;)
        goesOn = answerCall(**engine, buffers);
    return 0;
}
