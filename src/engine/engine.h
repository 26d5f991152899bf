// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/device.h"
#include "base/bytesource.h"
#include "engine/module.h"

#include <atomic>
#include <thread>

namespace cairn {

/// Arithmetic on one device. A complex element counts as two real ones. Any thread may call it.
/// When a GPU runs out of memory it goes on with the CPU, and gives notice of that.
class Calculator {
public:
    /// `task` must outlive it, and is used only on the thread that makes and destroys it.
    Calculator(const Engine& engine, int gpu, Task& task);
    ~Calculator();

    /// The one in use now.
    std::string device() const;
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
    Result<> mean(std::span<const Chunk> chunks, DType dtype, MutableBytes out) const;

private:
    template <typename T, typename Work>
    Result<T> run(const Work& work) const;
    void giveNotice() const;

    const Engine& m_engine;
    const int m_firstGpu;
    mutable std::atomic<int> m_gpu;
    Task& m_task;
    const std::thread::id m_owner = std::this_thread::get_id();
    mutable bool m_gaveNotice = false;
};

/// Loads the module on the first call, which takes about a second: not for the UI thread. It is never unloaded.
Result<const Engine*> loadEngine();
EngineInfo infoOf(const Engine& engine);

/// A calculator for `request`. With "auto", a GPU that fails for any reason gives way to the CPU.
Result<std::unique_ptr<Calculator>> openCalculator(const Engine& engine, std::string_view request, Task& task);
Result<std::unique_ptr<Calculator>> openCalculator(std::string_view request, Task& task);

} // namespace cairn
