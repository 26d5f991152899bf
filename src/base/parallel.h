// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/buffer.h"

namespace cairn {

// Dividing one job among the cores. For a job that runs beside others, see worker.h.

/// Caps every count below, for the whole process. 0 takes the cap away.
void limitThreads(std::size_t most);
std::optional<std::size_t> threadLimit();

/// Caps only the threads that compute, and not those that wait for a disk.
void limitCores(std::size_t most);
/// Those that this process may run on.
std::size_t coreCount();
/// How many of `wanted` threads may be started for work that mostly waits, whatever the number of cores.
std::size_t waitingThreads(std::size_t wanted);

/// Workers from a store that the process shares, so that nested jobs on a slow disk cannot multiply without end.
class WaitingCrew {
public:
    explicit WaitingCrew(std::size_t jobs);
    WaitingCrew(const WaitingCrew&) = delete;
    WaitingCrew& operator=(const WaitingCrew&) = delete;
    ~WaitingCrew();

    /// At least one, which is this thread.
    std::size_t workers() const { return m_helpers + 1; }

private:
    std::size_t m_helpers = 0;
};

/// The threads worth using for work on a stream: one for each core, up to what a disk can feed.
std::size_t streamWorkers();

/// Makes the bytes of one job. It may keep them in `buffer`, which is reused. No two calls with one `worker` overlap.
using Produce = std::function<Result<Bytes>(std::size_t job, std::size_t worker, Buffer& buffer)>;
using Consume = std::function<Result<>(std::size_t job, Bytes bytes)>;

/// Produces the jobs on `workers` threads, this one among them, and consumes them here in order.
/// It holds two buffers for each worker, and ends at the first failure in that order.
Result<> runInOrder(std::size_t jobs, std::size_t workers, const Produce& produce, const Consume& consume);

using DoJob = std::function<Result<>(std::size_t job, std::size_t worker)>;

/// Does the jobs on `workers` threads; worker 0 is this one. None is begun after a failure, which it returns.
Result<> runInAnyOrder(std::size_t jobs, std::size_t workers, const DoJob& work);
/// The same, but calls that overlap divide the cores: while there are two, half the workers of each pause.
Result<> runSharingCores(std::size_t jobs, std::size_t workers, const DoJob& work);

/// A source for each worker, `source` first. There is only that one if it cannot be shared.
std::vector<SourcePtr> shareAmong(const SourcePtr& source, std::size_t workers);

/// Whether they hold the same bytes. It advances `task` by their size.
Result<bool> holdSameBytes(const SourcePtr& a, const SourcePtr& b, Task& task);

} // namespace cairn
