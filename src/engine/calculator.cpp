// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/parallel.h"
#include "base/text.h"
#include "engine/builtinengine.h"
#include "engine/engine.h"

#include <utility>

namespace cairn {
namespace {

const Engine& cpuEngine(const Engine* libtorch)
{
    static const BuiltinEngine builtin;
    return libtorch ? *libtorch : builtin;
}

/// On a MIG slice, LibTorch's allocator fails an assertion about NVML while it composes the usual message.
bool meansFullGpu(std::string_view error)
{
    return containsAny(error, {"out of memory", "ALLOC_FAILED", "NVML_SUCCESS"});
}

} // namespace

Calculator::Calculator(Setup setup, Task& task)
    : m_gpu(setup.gpu)
    , m_isOptional(setup.isOptional)
    , m_libtorch(setup.libtorch)
    , m_readsFromAfar(setup.readsFromAfar)
    , m_task(task)
    , m_gpus(std::move(setup.gpus))
{
}

Calculator::~Calculator()
{
    giveNotice();
}

std::shared_ptr<const Engine> Calculator::gpusInUse() const
{
    const std::scoped_lock lock(m_mutex);
    return m_gpus;
}

std::string Calculator::device() const
{
    return gpusInUse() ? fmt::format("cuda:{}", m_gpu) : "cpu";
}

EngineChoice Calculator::engine() const
{
    return m_libtorch || gpusInUse() ? EngineChoice::Libtorch : EngineChoice::Builtin;
}

// A CPU works fastest on what fits its cache. A GPU needs enough to outweigh each launch, and yet little, since a
// training job may be sharing it.
std::size_t Calculator::chunkElements() const
{
    return gpusInUse() ? MiB : 64 * KiB;
}

std::size_t Calculator::workers() const
{
    constexpr std::size_t readsInFlight = 16;
    constexpr std::size_t besideGpu = 3; // some read while one waits for it
    if (gpusInUse())
        return waitingThreads(besideGpu);
    return m_readsFromAfar ? waitingThreads(readsInFlight) : streamWorkers();
}

/// The first chunks for a GPU that Cairn chose go to the CPU as well, to see which is the quicker.
template <typename T, typename Work>
T Calculator::runOnGpu(const Engine& gpus, const Work& work) const
{
    using Clock = std::chrono::steady_clock;
    constexpr int warmingCalls = 2;
    constexpr int trialCalls = 18;
    std::unique_lock lock(m_trialMutex);
    if (!m_isOptional || m_trial.calls == trialCalls) {
        lock.unlock();
        return work(gpus, m_gpu);
    }
    const auto start = Clock::now();
    work(cpuEngine(m_libtorch), noGpu);
    const auto between = Clock::now();
    T result = work(gpus, m_gpu);
    if (++m_trial.calls > warmingCalls) {
        m_trial.ofCpu += between - start;
        m_trial.ofGpu += Clock::now() - between;
    }
    if (m_trial.calls == trialCalls && m_trial.ofCpu / streamWorkers() <= m_trial.ofGpu)
        leaveGpu({});
    return result;
}

template <typename T, typename Work>
Result<T> Calculator::run(const Work& work) const
{
    for (;;) {
        const std::shared_ptr<const Engine> gpus = gpusInUse();
        giveNotice();
        try {
            return gpus ? runOnGpu<T>(*gpus, work) : work(cpuEngine(m_libtorch), noGpu);
        } catch (const std::exception& error) {
            CAIRN_TRY(m_task.check());
            const std::string_view why = error.what();
            const std::string where = gpus ? fmt::format("cuda:{}", m_gpu) : "cpu";
            const std::string cause = fmt::format("LibTorch failed on {}: {}", where, why.substr(0, why.find('\n')));
            if (gpus && meansFullGpu(why))
                leaveGpu(fmt::format("The memory of {} is full, so the CPU does the work.", where));
            else if (gpus && m_isOptional)
                leaveGpu(cause + ". The CPU does the work.");
            else
                return fail(ErrorKind::Engine, {}, "{}", cause);
        }
    }
}

void Calculator::leaveGpu(std::string notice) const
{
    const std::scoped_lock lock(m_mutex);
    if (std::exchange(m_gpus, nullptr))
        m_notice = std::move(notice);
}

void Calculator::giveNotice() const
{
    if (std::this_thread::get_id() != m_owner)
        return;
    std::unique_lock lock(m_mutex);
    std::string notice = std::exchange(m_notice, {});
    lock.unlock();
    if (!notice.empty())
        m_task.notify({NoticeCode::FellBackToCpu, std::move(notice)});
}

Result<NonFinite> Calculator::countNonFinite(Chunk chunk) const
{
    return run<NonFinite>([&](const Engine& engine, int gpu) { return engine.countNonFinite(gpu, chunk); });
}

Result<Moments> Calculator::moments(Chunk chunk) const
{
    return run<Moments>([&](const Engine& engine, int gpu) { return engine.moments(gpu, chunk); });
}

Result<std::vector<double>> Calculator::histogram(Chunk chunk, double low, double high, int bins) const
{
    return run<std::vector<double>>([&](const Engine& engine, int gpu) {
        std::vector<double> counts(bins);
        engine.histogram(gpu, chunk, low, high, counts);
        return counts;
    });
}

Result<Difference> Calculator::difference(Chunk a, Chunk b) const
{
    return run<Difference>([&](const Engine& engine, int gpu) { return engine.difference(gpu, a, b); });
}

Result<> Calculator::mean(std::span<const Chunk> chunks, DType dtype, MutableBytes out) const
{
    const MutableBytes written = CAIRN_TRY(run<MutableBytes>([&](const Engine& engine, int gpu) {
        engine.mean(gpu, chunks, dtype, out);
        return out;
    }));
    availableKernels().front()->unifyNans(dtype, written);
    return {};
}

} // namespace cairn
