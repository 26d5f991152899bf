// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/chunks.h"
#include "base/parallel.h"

#include <array>
#include <map>
#include <mutex>

namespace cairn {

/// A dense tensor, or two of one shape whose elements go side by side.
struct Operands {
    const Tensor* a = nullptr;
    const Tensor* b = nullptr;
};

using ChunkPair = std::array<Chunk, 2>;

/// Hands out the chunks of many tensors in batches, to any thread. Plain files are read by all at once, and a
/// compressed file by one at a time and in order. Where each tensor is compressed by itself, a thread takes a whole
/// tensor. Within a tensor the elements come in any order that suits the file.
class BatchReader {
    struct Side;
    /// How far one pair of operands has been read.
    struct Cursor {
        std::size_t index = 0;
        std::uint64_t remaining = 0;
        std::array<std::shared_ptr<Side>, 2> sides;
    };

public:
    /// Belongs to one thread, which must go on calling next() with it until that says no.
    struct Batch {
        std::size_t number = 0;
        std::uint64_t bytes = 0;
        std::size_t used = 0; ///< of the buffer
        /// By the index of their operands. More chunks of those may follow a failure.
        std::vector<std::pair<std::size_t, Result<ChunkPair>>> chunks;
        std::unique_ptr<char[]> buffer; // NOLINT(modernize-avoid-c-arrays): only what is used gets touched
        Cursor own;                     ///< operands that no other thread reads
        std::size_t ownBatches = 0;     ///< how many of the next numbers are set aside for them
    };

    /// `operands` and their tensors must outlive it.
    BatchReader(std::span<const Operands> operands, std::size_t chunkElements, const Task& task);

    /// Whether there is enough to read that more threads would help.
    bool isWorthSharing() const;
    /// Fills `batch`, which may be an old one. False at the end, or once the task is stopped.
    bool next(Batch& batch);

private:
    /// A read that can wait until the lock is released.
    struct Postponed {
        std::shared_ptr<const Side> side;
        std::uint64_t first;
        MutableBytes room;
        std::size_t chunk; ///< its index in the batch
    };

    Cursor open(std::size_t index) const;
    std::size_t chunksPerBatch(const Cursor& cursor) const;
    bool fillFromShared(Batch& batch, std::vector<Postponed>& postponed);
    void fillFromOwn(Batch& batch, std::vector<Postponed>& postponed) const;
    void addChunk(Cursor& cursor, Batch& batch, std::vector<Postponed>& postponed) const;
    Result<ChunkPair> claim(Cursor& cursor, Batch& batch, std::vector<Postponed>& postponed) const;

    std::span<const Operands> m_operands;
    std::size_t m_chunkElements;
    Task m_task;

    std::mutex m_mutex; ///< guards the rest
    std::size_t m_batches = 0;
    std::size_t m_opened = 0;
    Cursor m_shared;
};

/// Calls `work(ChunkPair)` for every chunk, on several threads, so that reading overlaps with arithmetic. Then calls
/// `take(index of the operands, Result<T>)` here and in order, which makes sums the same on any number of cores.
/// A failure goes to `take` too, as the last word on those operands. A failure of `take` ends the call. It advances
/// `task`.
template <typename T, typename Work, typename Take>
Result<> forEachChunk(std::span<const Operands> operands, const Calculator& calculator, Task& task, const Work& work,
                      const Take& take)
{
    struct Finished {
        std::uint64_t bytes;
        std::vector<std::pair<std::size_t, Result<T>>> results;
    };
    BatchReader reader(operands, calculator.chunkElements(), task);
    std::mutex mutex;
    std::map<std::size_t, Finished> finished;
    const auto computeOne = [&](BatchReader::Batch& batch) {
        if (!reader.next(batch))
            return false;
        Finished done{batch.bytes};
        for (const auto& [index, chunks] : batch.chunks)
            done.results.emplace_back(index, chunks ? work(*chunks) : Result<T>(Failure(chunks.error())));
        const std::scoped_lock lock(mutex);
        finished.emplace(batch.number, std::move(done));
        return true;
    };
    std::size_t taken = 0;
    std::size_t failed = operands.size();
    const auto takeFinished = [&]() -> Result<> {
        for (;; ++taken) {
            std::unique_lock lock(mutex);
            auto node = finished.extract(taken);
            lock.unlock();
            if (!node)
                return task.check();
            for (auto& [index, result] : node.mapped().results) {
                if (index == failed)
                    continue;
                failed = result ? failed : index;
                CAIRN_TRY(take(index, std::move(result)));
            }
            CAIRN_TRY(task.advance(node.mapped().bytes));
        }
    };

    std::atomic<bool> hasFailed = false;
    const auto computeAll = [&](std::size_t, std::size_t worker) -> Result<> {
        for (BatchReader::Batch batch; !hasFailed && computeOne(batch);) {
            if (Result<> outcome = worker == 0 ? takeFinished() : Result<>(); !outcome) {
                hasFailed = true;
                return outcome;
            }
        }
        return {};
    };
    const std::size_t workers = reader.isWorthSharing() ? calculator.workers() : 1;
    CAIRN_TRY(runInAnyOrder(workers, workers, computeAll));
    return takeFinished();
}

} // namespace cairn
