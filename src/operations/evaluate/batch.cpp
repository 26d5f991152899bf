// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/evaluate/batch.h"

#include "base/digest.h"
#include "base/parallel.h"
#include "base/worker.h"
#include "catalog/contents/storedfacts.h"
#include "operations/evaluate/attempt.h"

#include <atomic>
#include <random>

namespace cairn {
namespace {

constexpr std::string_view scratchSuffix = ".working";

/// A folder for one evaluation. Its lock tells others that it is not the debris of a crash.
class Scratch {
public:
    Scratch(FileSystem& fs, const Path& run)
        : m_fs(fs)
    {
        std::random_device random;
        path = evaluationsFolder(run) / fmt::format("{:08x}{:08x}{}", random(), random(), scratchSuffix);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch()
    {
        m_lock.reset();
        std::ignore = removeTree(m_fs, path);
    }

    Result<> make()
    {
        CAIRN_TRY(makeFolders(m_fs, path));
        m_lock = CAIRN_TRY(m_fs.lock(path / "lock"));
        return {};
    }

    static void clearAbandoned(FileSystem& fs, const Path& run)
    {
        for (const DirEntry& entry : fs.list(evaluationsFolder(run)).value_or(std::vector<DirEntry>())) {
            const Path folder = evaluationsFolder(run) / entry.name;
            const bool isScratch = entry.info.type == FileType::Folder && entry.name.ends_with(scratchSuffix);
            const bool hasBegun = isScratch && exists(fs, folder / "out").value_or(false);
            const bool isAbandoned = hasBegun && fs.lock(folder / "lock").has_value();
            if (isAbandoned)
                std::ignore = removeTree(fs, folder);
        }
    }

    Path path;

private:
    FileSystem& m_fs;
    std::unique_ptr<FileLock> m_lock;
};

/// A trainer may well delete it once the command has loaded it, but must not have written to it.
Result<> requireNotRewritten(FileSystem& fs, const Checkpoint& checkpoint)
{
    for (const TreeEntry& file : checkpoint.files) {
        const FileInfo info = statTarget(fs, file.path).value_or(file.info);
        if (info.size != file.info.size || info.modified != file.info.modified)
            return fail(ErrorKind::Refused, checkpoint.path, "it was written to meanwhile, so no result was kept");
    }
    return {};
}

class BatchRunner {
public:
    BatchRunner(FileSystem& fs, const EvaluationBatch& batch)
        : m_fs(fs)
        , m_batch(batch)
    {
        std::set<Path> runs;
        for (const EvaluationJob& job : batch.jobs)
            runs.insert(job.run);
        std::vector<Error> problems; // the scan has reported them
        for (const Path& run : runs) {
            Scratch::clearAbandoned(fs, run);
            for (EvaluationRecord& record : readEvaluationRecords(fs, run, problems)) {
                if (!batch.again && record.error.empty())
                    m_slots[{run, record.output}].metrics = std::move(record.metrics);
            }
        }
    }

    /// Any number of threads may call it at once.
    Evaluation evaluate(const EvaluationJob& job, Task task)
    {
        Evaluation result{job.checkpoint.path};
        if (const Result<> done = evaluateInto(job, result, task); !done) {
            const Error& error = done.error();
            const bool isOfIt = error.path.empty() || error.path == result.path;
            result.error = {error.kind, result.path, isOfIt ? error.cause : error.text()};
        }
        return result;
    }

private:
    /// What one command makes of one set of weights, whichever checkpoints have them.
    struct Slot {
        std::mutex mutex;
        std::optional<Metrics> metrics;
    };

    Slot& slotFor(const Path& run, const std::string& output)
    {
        const std::scoped_lock lock(m_mutex);
        return m_slots[{run, output}];
    }

    Result<EvaluationRecord> recordFor(const EvaluationJob& job, const Task& task)
    {
        const Checkpoint& checkpoint = job.checkpoint;
        EvaluationRecord record{.key = stateKey(job.run, checkpoint.path),
                                .command = m_batch.command.digest(),
                                .step = checkpoint.step,
                                .stamp = stampOf(checkpoint),
                                .modified = checkpoint.modified};
        record.weights = CAIRN_TRY(identityOf(m_fs, checkpoint, task));
        record.sample = CAIRN_TRY(m_facts.read(m_fs, checkpoint, task))->weightsSample;
        FastDigest output;
        output.add(record.command + record.weights);
        if (m_batch.command.uses("{step}"))
            output.add(std::to_string(checkpoint.step.value_or(-1)));
        record.output = output.hex();
        return record;
    }

    Result<> evaluateInto(const EvaluationJob& job, Evaluation& result, Task& task)
    {
        CAIRN_TRY(task.check());
        EvaluationRecord record = CAIRN_TRY(recordFor(job, task));
        result.log = logOf(job.run, record);
        Slot& slot = slotFor(job.run, record.output);
        const std::scoped_lock lock(slot.mutex);
        result.isReused = slot.metrics.has_value();
        const Result<Metrics> metrics = slot.metrics ? *slot.metrics : compute(job, record, task);
        if (metrics.failedAs(ErrorKind::Cancelled))
            return Failure(metrics.error());
        CAIRN_TRY(requireNotRewritten(m_fs, job.checkpoint));
        record.time = now();
        if (metrics) {
            slot.metrics = record.metrics = result.metrics = *metrics;
            return writeEvaluationRecord(m_fs, job.run, record);
        }
        record.error = metrics.error().cause;
        record.output.clear();
        const bool hasEarlierResult = exists(m_fs, Path(result.log).replace_extension(".json")).value_or(true);
        if (!hasEarlierResult)
            std::ignore = writeEvaluationRecord(m_fs, job.run, record);
        return Failure(metrics.error());
    }

    Result<Metrics> compute(const EvaluationJob& job, const EvaluationRecord& record, Task& task)
    {
        Scratch scratch(m_fs, job.run);
        CAIRN_TRY(scratch.make());
        Metrics metrics =
            CAIRN_TRY(attemptEvaluation(m_fs, m_batch, job.checkpoint, scratch.path, logOf(job.run, record), task));
        const Path samples = evaluationsFolder(job.run) / record.output;
        CAIRN_TRY(removeTree(m_fs, samples));
        if (!m_fs.list(scratch.path / "out").value_or(std::vector<DirEntry>()).empty())
            CAIRN_TRY(moveDurably(m_fs, scratch.path / "out", samples));
        return metrics;
    }

    FileSystem& m_fs;
    const EvaluationBatch& m_batch;
    FactsCache m_facts;
    std::mutex m_mutex;
    std::map<std::pair<Path, std::string>, Slot> m_slots; ///< by run and output
};

} // namespace

std::vector<Evaluation> runBatch(FileSystem& fs, const EvaluationBatch& batch, Task& task)
{
    const std::size_t count = batch.jobs.size();
    BatchRunner runner(fs, batch);
    std::vector<Evaluation> results(count);
    std::atomic<std::size_t> ended = 0;
    const Task quiet = task.quiet();
    const auto work = [&](std::size_t job, std::size_t) {
        results[job] = runner.evaluate(batch.jobs[job], quiet);
        ++ended;
        return Result<>();
    };
    task.begin(0); // a pace in bytes would mean nothing here
    const Worker worker(
        [&](const std::stop_token&) { std::ignore = runInAnyOrder(count, std::min(batch.limit, count), work); });
    do {
        task.describe(fmt::format("Evaluating: {} of {} done", ended.load(), count));
    } while (!worker.waitFor(std::chrono::milliseconds(200)));
    std::erase_if(results,
                  [](const Evaluation& result) { return result.error && result.error->kind == ErrorKind::Cancelled; });
    return results;
}

} // namespace cairn
