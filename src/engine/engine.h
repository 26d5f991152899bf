// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/device.h"
#include "base/bytesource.h"
#include "engine/module.h"

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

namespace cairn {

/// Arithmetic on one device. A complex element counts as two real ones. Any thread may call it.
/// It gives a GPU up when it goes on with the CPU, or is destroyed.
class Calculator {
public:
    struct Setup {
        std::shared_ptr<const Engine> gpus; ///< null for the CPU alone
        int gpu = noGpu;
        /// If Cairn chose the GPU, it goes on with the CPU after any error, or if that proves the quicker. One that the
        /// user named is left only when its memory is full.
        bool isOptional = false;
        const Engine* libtorch = nullptr; ///< for the CPU; null for the built-in engine
        bool readsFromAfar = false;
    };

    /// `task` must outlive it, and is used only on the thread that makes and destroys it.
    Calculator(Setup setup, Task& task);
    ~Calculator();

    /// The one in use now.
    std::string device() const;
    EngineChoice engine() const;
    /// How many elements to pass at a time.
    std::size_t chunkElements() const;
    /// How many threads are worth calling it at once.
    std::size_t workers() const;

    Result<NonFinite> countNonFinite(Chunk chunk) const;
    Result<Moments> moments(Chunk chunk) const;
    /// Counts the elements from `low` to `high`, which is greater, in equal bins.
    Result<std::vector<double>> histogram(Chunk chunk, double low, double high, int bins) const;
    /// The chunks have the same number of elements, of any two dtypes.
    Result<Difference> difference(Chunk a, Chunk b) const;
    /// The mean of chunks of floats, taken in doubles and rounded to `dtype`, of 16 bits or more. Of one chunk, a cast.
    /// Every NaN in it has the same bits.
    Result<> mean(std::span<const Chunk> chunks, DType dtype, MutableBytes out) const;

private:
    template <typename T, typename Work>
    Result<T> run(const Work& work) const;
    template <typename T, typename Work>
    T runOnGpu(const Engine& gpus, const Work& work) const;
    std::shared_ptr<const Engine> gpusInUse() const;
    void leaveGpu(std::string notice) const;
    void giveNotice() const;

    const int m_gpu;
    const bool m_isOptional;
    const Engine* const m_libtorch;
    const bool m_readsFromAfar;
    Task& m_task;
    const std::thread::id m_owner = std::this_thread::get_id();

    mutable std::mutex m_trialMutex; ///< guards the trial
    mutable struct {
        int calls = 0;
        std::chrono::nanoseconds ofGpu{};
        std::chrono::nanoseconds ofCpu{};
    } m_trial;

    mutable std::mutex m_mutex; ///< guards the rest
    mutable std::shared_ptr<const Engine> m_gpus;
    mutable std::string m_notice;
};

/// What a calculator is wanted for.
struct Workload {
    std::uint64_t bytes = 0;
    bool isFarAway = false; ///< on a disk where waiting is the cost
};

/// LibTorch with its GPUs, for as long as `engine` is held.
struct Gpus {
    std::shared_ptr<const Engine> engine;
    EngineInfo info;
};

/// Where engines come from. Tests replace these.
struct Engines {
    std::function<bool()> hasGpuDriver;
    std::function<Result<Gpus>(const Task&)> startGpus;
    std::function<Result<const Engine*>()> loadLibtorch;
};

const Engines& installedEngines();

/// It may take seconds. With no LibTorch, it has the CPU and says how to get more.
Result<EngineInfo> describeEngines(const Task& task);

/// On `auto` it tries the GPU with the most free memory, and only for work that could repay starting it.
Result<std::unique_ptr<Calculator>> openCalculator(const Compute& compute, const Workload& workload, Task& task,
                                                   const Engines& engines = installedEngines());

} // namespace cairn
