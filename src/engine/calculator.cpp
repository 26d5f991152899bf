// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/parallel.h"
#include "base/text.h"
#include "engine/engine.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

std::string idOf(int gpu)
{
    return gpu == noGpu ? "cpu" : fmt::format("cuda:{}", gpu);
}

} // namespace

Calculator::Calculator(const Engine& engine, int gpu, Task& task)
    : m_engine(engine)
    , m_firstGpu(gpu)
    , m_gpu(gpu)
    , m_task(task)
{
}

Calculator::~Calculator()
{
    giveNotice();
}

std::string Calculator::device() const
{
    return idOf(m_gpu);
}

// A CPU works fastest on what fits its cache. A GPU needs enough to outweigh each launch, and yet little, since a
// training job may be sharing it.
std::size_t Calculator::chunkElements() const
{
    return m_gpu == noGpu ? 64 * KiB : MiB;
}

// On a GPU one reads, one transfers and one waits for its result.
std::size_t Calculator::workers() const
{
    return m_gpu == noGpu ? streamWorkers() : 3;
}

template <typename T, typename Work>
Result<T> Calculator::run(const Work& work) const
{
    for (;;) {
        const int gpu = m_gpu;
        giveNotice();
        try {
            return work(gpu);
        } catch (const std::exception& error) {
            const std::string_view why = error.what();
            if (gpu == noGpu || !containsAny(why, {"out of memory", "ALLOC_FAILED"}))
                return fail(ErrorKind::Engine, {}, "LibTorch failed on {}: {}", idOf(gpu),
                            why.substr(0, why.find('\n')));
            m_gpu = noGpu;
        }
    }
}

void Calculator::giveNotice() const
{
    if (m_gpu != m_firstGpu && std::this_thread::get_id() == m_owner && !std::exchange(m_gaveNotice, true))
        m_task.notify({NoticeCode::FellBackToCpu,
                       fmt::format("The memory of {} is full, so the CPU does the work.", idOf(m_firstGpu))});
}

Result<NonFinite> Calculator::countNonFinite(Chunk chunk) const
{
    return run<NonFinite>([&](int gpu) { return m_engine.countNonFinite(gpu, chunk); });
}

Result<Moments> Calculator::moments(Chunk chunk) const
{
    return run<Moments>([&](int gpu) { return m_engine.moments(gpu, chunk); });
}

Result<std::vector<double>> Calculator::histogram(Chunk chunk, double low, double high, int bins) const
{
    return run<std::vector<double>>([&](int gpu) {
        std::vector<double> counts(bins);
        m_engine.histogram(gpu, chunk, low, high, counts);
        return counts;
    });
}

Result<Difference> Calculator::difference(Chunk a, Chunk b) const
{
    return run<Difference>([&](int gpu) { return m_engine.difference(gpu, a, b); });
}

Result<> Calculator::mean(std::span<const Chunk> chunks, DType dtype, MutableBytes out) const
{
    return run<void>([&](int gpu) {
        m_engine.mean(gpu, chunks, dtype, out);
        return Result<>();
    });
}

EngineInfo infoOf(const Engine& engine)
{
    EngineInfo info{engine.version(), {{"cpu", "CPU"}}};
    for (int gpu = 0; gpu < engine.gpuCount(); ++gpu)
        info.devices.push_back({idOf(gpu), fmt::format("CUDA GPU {}", gpu)});
    return info;
}

Result<std::unique_ptr<Calculator>> openCalculator(const Engine& engine, std::string_view request, Task& task)
{
    const EngineInfo info = infoOf(engine);
    const auto chosen = std::ranges::find(info.devices, CAIRN_TRY(chooseDevice(request, info)), &Device::id);
    auto calculator = std::make_unique<Calculator>(engine, int(chosen - info.devices.begin()) - 1, task);
    const float probe = 0; // finds a broken driver now, while another device can still be chosen
    const auto works =
        calculator->countNonFinite({DType::Float32, {reinterpret_cast<const char*>(&probe), sizeof probe}});
    if (works)
        return calculator;
    if (request != "auto" || chosen == info.devices.begin())
        return Failure(works.error());
    task.notify({NoticeCode::FellBackToCpu, works.error().cause + ". The CPU does the work."});
    return std::make_unique<Calculator>(engine, noGpu, task);
}

Result<std::unique_ptr<Calculator>> openCalculator(std::string_view request, Task& task)
{
    CAIRN_TRY(checkDeviceSyntax(request));
    return openCalculator(*CAIRN_TRY(loadEngine()), request, task);
}

} // namespace cairn
