// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/parallel.h"

#include "base/worker.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace cairn {
namespace {

std::atomic<std::size_t> mostThreads = SIZE_MAX;
std::atomic<std::size_t> coreLimit = SIZE_MAX;
std::atomic<std::size_t> waitingHelpers = 0;

class Pipeline {
public:
    Pipeline(std::size_t jobs, std::size_t workers, const Produce& produce)
        : m_jobs(jobs)
        , m_produce(produce)
        , m_slots(2 * workers)
    {
    }

    ~Pipeline()
    {
        const std::scoped_lock lock(m_mutex);
        m_claimed = m_jobs;
        m_roomMade.notify_all();
    }

    void addHelper(std::size_t worker)
    {
        m_helpers.emplace_back([this, worker](const std::stop_token&) {
            std::unique_lock lock(m_mutex);
            while (m_claimed < m_jobs) {
                if (!produceOne(worker, lock))
                    m_roomMade.wait(lock);
            }
        });
    }

    /// Consuming is what cannot be shared, so this thread produces only when it has nothing to consume.
    Result<> run(const Consume& consume)
    {
        std::unique_lock lock(m_mutex);
        while (m_consumed < m_jobs) {
            Slot& slot = m_slots[m_consumed % m_slots.size()];
            if (!slot.result) {
                if (!produceOne(0, lock))
                    m_produced.wait(lock);
                continue;
            }
            const Bytes bytes = CAIRN_TRY(*std::exchange(slot.result, std::nullopt));
            lock.unlock();
            CAIRN_TRY(consume(m_consumed, bytes));
            lock.lock();
            ++m_consumed;
            m_roomMade.notify_all();
        }
        return {};
    }

private:
    struct Slot {
        Buffer buffer;
        std::optional<Result<Bytes>> result;
    };

    bool produceOne(std::size_t worker, std::unique_lock<std::mutex>& lock)
    {
        if (m_claimed >= std::min(m_jobs, m_consumed + m_slots.size()))
            return false;
        const std::size_t job = m_claimed++;
        Slot& slot = m_slots[job % m_slots.size()];
        lock.unlock();
        Result<Bytes> result = m_produce(job, worker, slot.buffer);
        lock.lock();
        slot.result = std::move(result);
        m_produced.notify_one();
        return true;
    }

    const std::size_t m_jobs;
    const Produce& m_produce;
    std::mutex m_mutex; ///< guards the counts and the results
    std::condition_variable m_produced;
    std::condition_variable m_roomMade;
    std::size_t m_claimed = 0;
    std::size_t m_consumed = 0;
    std::vector<Slot> m_slots;
    std::vector<Worker> m_helpers; ///< last, so that they end before the rest does
};

/// What the crews that divide the cores among themselves have in common.
struct Cores {
    std::mutex mutex;
    std::condition_variable released;
    std::size_t crews = 0;
};

/// Workers that take jobs in any order. It has its share of the cores until it is destroyed.
class Crew {
public:
    Crew(Cores& cores, std::size_t jobs, std::size_t workers)
        : m_cores(cores)
        , m_jobs(jobs)
        , m_workers(workers)
    {
        const std::scoped_lock lock(m_cores.mutex);
        ++m_cores.crews;
    }

    ~Crew()
    {
        const std::scoped_lock lock(m_cores.mutex);
        m_claimed = m_jobs;
        --m_cores.crews;
        m_cores.released.notify_all();
    }

    /// `results` has one for each worker, and is complete once the crew is gone.
    void run(const DoJob& work, std::span<Result<>> results)
    {
        const auto serve = [this, &work, results](std::size_t worker) {
            while (const auto job = claim(worker, results[worker].has_value()))
                results[worker] = work(*job, worker);
        };
        for (std::size_t worker = 1; worker < std::min(m_workers, m_jobs); ++worker)
            m_helpers.emplace_back([serve, worker](const std::stop_token&) { serve(worker); });
        serve(0);
    }

private:
    std::optional<std::size_t> claim(std::size_t worker, bool goesOn)
    {
        std::unique_lock lock(m_cores.mutex);
        m_claimed = goesOn ? m_claimed : m_jobs;
        m_cores.released.wait(lock, [&] { return worker * m_cores.crews < m_workers || m_claimed == m_jobs; });
        return m_claimed < m_jobs ? std::optional(m_claimed++) : std::nullopt;
    }

    Cores& m_cores;
    const std::size_t m_jobs;
    const std::size_t m_workers;
    std::size_t m_claimed = 0;     ///< guarded by the mutex of the cores
    std::vector<Worker> m_helpers; ///< last, so that they end before the rest does
};

Result<> runOn(Cores& cores, std::size_t jobs, std::size_t workers, const DoJob& work)
{
    std::vector<Result<>> results(workers);
    Crew(cores, jobs, workers).run(work, results);
    for (const Result<>& result : results)
        CAIRN_TRY(result);
    return {};
}

} // namespace

void limitThreads(std::size_t most)
{
    mostThreads = most == 0 ? SIZE_MAX : most;
}

std::optional<std::size_t> threadLimit()
{
    return mostThreads == SIZE_MAX ? std::nullopt : std::optional(mostThreads.load());
}

void limitCores(std::size_t most)
{
    coreLimit = most;
}

std::size_t coreCount()
{
    cpu_set_t allowed;
    const bool isKnown = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0; // it fails past 1,024 processors
    const std::size_t cores = isKnown ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
    return waitingThreads(std::min<std::size_t>(cores, coreLimit));
}

std::size_t waitingThreads(std::size_t wanted)
{
    return std::clamp<std::size_t>(wanted, 1, mostThreads);
}

WaitingCrew::WaitingCrew(std::size_t jobs)
{
    constexpr std::size_t mostInOneCrew = 48;
    constexpr std::size_t mostInAll = 128;
    const std::size_t wanted = std::clamp<std::size_t>(jobs, 1, mostInOneCrew) - 1;
    const std::size_t allowed = waitingThreads(mostInAll) - 1;
    for (std::size_t busy = waitingHelpers; busy < allowed;) {
        const std::size_t share = std::min(wanted, allowed - busy);
        if (waitingHelpers.compare_exchange_weak(busy, busy + share)) {
            m_helpers = share;
            return;
        }
    }
}

WaitingCrew::~WaitingCrew()
{
    waitingHelpers -= m_helpers;
}

std::size_t streamWorkers()
{
    return std::min<std::size_t>(coreCount(), 8);
}

Result<> runInOrder(std::size_t jobs, std::size_t workers, const Produce& produce, const Consume& consume)
{
    Pipeline pipeline(jobs, workers, produce);
    for (std::size_t worker = 1; worker < std::min(workers, jobs); ++worker)
        pipeline.addHelper(worker);
    return pipeline.run(consume);
}

Result<> runInAnyOrder(std::size_t jobs, std::size_t workers, const DoJob& work)
{
    Cores own;
    return runOn(own, jobs, workers, work);
}

Result<> runSharingCores(std::size_t jobs, std::size_t workers, const DoJob& work)
{
    static Cores common;
    return runOn(common, jobs, workers, work);
}

std::vector<SourcePtr> shareAmong(const SourcePtr& source, std::size_t workers)
{
    std::vector<SourcePtr> sources{source};
    while (SourcePtr another = sources.size() < workers ? source->forAnotherThread() : nullptr)
        sources.push_back(std::move(another));
    return sources;
}

Result<bool> holdSameBytes(const SourcePtr& a, const SourcePtr& b, Task& task)
{
    if (a->size() != b->size())
        return false;
    constexpr std::uint64_t jobSize = 4 * MiB;
    constexpr std::uint64_t pieceSize = 256 * KiB;
    const std::vector<SourcePtr> firsts = shareAmong(a, streamWorkers());
    const std::vector<SourcePtr> seconds = shareAmong(b, firsts.size());
    const auto endOf = [&](std::size_t job) { return std::min((job + 1) * jobSize, a->size()); };
    bool same = true;
    CAIRN_TRY(runInOrder((a->size() + jobSize - 1) / jobSize, seconds.size(),
                         [&](std::size_t job, std::size_t worker, Buffer& buffer) -> Result<Bytes> {
                             for (std::uint64_t offset = job * jobSize; offset < endOf(job); offset += pieceSize) {
                                 const std::size_t size = std::min(pieceSize, endOf(job) - offset);
                                 const MutableBytes both = buffer.room(2 * size);
                                 CAIRN_TRY(firsts[worker]->read(offset, both.first(size)));
                                 CAIRN_TRY(seconds[worker]->read(offset, both.last(size)));
                                 if (std::memcmp(both.data(), both.data() + size, size) != 0)
                                     return both;
                             }
                             return Bytes();
                         },
                         [&](std::size_t job, Bytes differing) {
                             same = same && differing.empty();
                             return task.advance(endOf(job) - job * jobSize);
                         }));
    return same;
}

} // namespace cairn
