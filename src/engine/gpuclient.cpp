// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/assistant.h"
#include "base/installation.h"
#include "engine/gpucalls.h"
#include "engine/gpuworker.h"
#include "engine/loader.h"

#include <stdexcept>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

namespace cairn {
namespace {

class WorkerEngine final : public Engine {
public:
    WorkerEngine(std::unique_ptr<Assistant> worker, const Task& task)
        : m_worker(std::move(worker))
        , m_task(task.quiet())
    {
    }

    Result<EngineInfo> greet()
    {
        m_info.version = CAIRN_TRY(receive());
        m_info.devices = {{"cpu", "CPU"}};
        const std::string memories = CAIRN_TRY(receive());
        for (std::size_t number = 0; number < memories.size() / sizeof(std::uint64_t); ++number) {
            std::uint64_t free = 0;
            std::memcpy(&free, &memories[number * sizeof free], sizeof free);
            m_info.devices.push_back({fmt::format("cuda:{}", number), fmt::format("CUDA GPU {}", number),
                                      free == gpu::unknownMemory ? std::nullopt : std::optional(free)});
        }
        return m_info;
    }

    const char* version() const override { return m_info.version.c_str(); }
    int gpuCount() const override { return int(m_info.devices.size()) - 1; }

    NonFinite countNonFinite(int device, Chunk chunk) const override
    {
        return callFor<NonFinite>({.work = gpu::Work::CountNonFinite, .gpu = device}, std::array{chunk});
    }

    Moments moments(int device, Chunk chunk) const override
    {
        return callFor<Moments>({.work = gpu::Work::Moments, .gpu = device}, std::array{chunk});
    }

    void histogram(int device, Chunk chunk, double low, double high, std::span<double> counts) const override
    {
        call({.work = gpu::Work::Histogram, .gpu = device, .low = low, .high = high}, std::array{chunk},
             {reinterpret_cast<char*>(counts.data()), counts.size_bytes()});
    }

    Difference difference(int device, Chunk a, Chunk b) const override
    {
        return callFor<Difference>({.work = gpu::Work::Difference, .gpu = device}, std::array{a, b});
    }

    void mean(int device, std::span<const Chunk> chunks, DType dtype, std::span<char> out) const override
    {
        call({.work = gpu::Work::Mean, .dtype = dtype, .gpu = device}, chunks, out);
    }

private:
    template <typename T>
    static Result<T> fromWorker(Result<T> result)
    {
        if (result || result.failedAs(ErrorKind::Cancelled))
            return result;
        return fail(ErrorKind::Engine, {}, "the process that runs LibTorch has ended");
    }

    Result<std::string> receive() const
    {
        gpu::Answer answer;
        std::ranges::copy(CAIRN_TRY(fromWorker(m_worker->receive(sizeof answer, m_task))),
                          gpu::bytesOfValue(answer).begin());
        std::string bytes = CAIRN_TRY(fromWorker(m_worker->receive(answer.bytes, m_task)));
        if (answer.hasFailed)
            return fail(ErrorKind::Engine, {}, "{}", bytes);
        return bytes;
    }

    Result<std::string> exchange(gpu::Call request, std::span<const Chunk> chunks) const
    {
        const std::scoped_lock lock(m_mutex);
        CAIRN_TRY(m_task.check()); // a call that was stopped may have been sent in part
        CAIRN_TRY(fromWorker(m_worker->send(gpu::bytesOfValue(request), m_task)));
        for (const Chunk chunk : chunks) {
            gpu::ChunkHeader header{chunk.dtype, chunk.bytes.size()};
            CAIRN_TRY(fromWorker(m_worker->send(gpu::bytesOfValue(header), m_task)));
            CAIRN_TRY(fromWorker(m_worker->send(chunk.bytes, m_task)));
        }
        return receive();
    }

    void call(gpu::Call request, std::span<const Chunk> chunks, MutableBytes out) const
    {
        request.chunks = chunks.size();
        request.resultBytes = out.size();
        const auto result = exchange(request, chunks);
        if (!result)
            throw std::runtime_error(result.error().cause);
        result->copy(out.data(), out.size());
    }

    template <typename T>
    T callFor(const gpu::Call& request, std::span<const Chunk> chunks) const
    {
        T result;
        call(request, chunks, gpu::bytesOfValue(result));
        return result;
    }

    std::unique_ptr<Assistant> m_worker;
    Task m_task;
    EngineInfo m_info;
    mutable std::mutex m_mutex; ///< held for a whole call
};

} // namespace

Result<Gpus> startGpuWorker(const Task& task)
{
    if (isUploadedAgent()) // it has neither a worker nor an engine
        CAIRN_TRY(loadLibtorch());
    auto worker = Assistant::start(CAIRN_TRY(installedFile("gpu-worker")));
    if (!worker)
        return fail(ErrorKind::Engine, {}, "{}", worker.error().text());
    const auto engine = std::make_shared<WorkerEngine>(std::move(*worker), task);
    EngineInfo info = CAIRN_TRY(engine->greet());
    return Gpus{engine, std::move(info)};
}

} // namespace cairn
