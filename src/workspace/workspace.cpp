// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/workspace.h"

#include "actions/apply.h"
#include "codec/wrapper.h"
#include "workspace/private.h"

#include <algorithm>

namespace cairn {

Workspace::Workspace(FileSystem& fs, const Path& cacheFolder)
    : m_private(std::make_unique<Private>(fs, cacheFolder))
{
}

Workspace::~Workspace() = default;

Result<Path> Workspace::realPath(const Path& path) const
{
    return m_private->locator.real(path);
}

Result<Path> Workspace::realFolder(const Path& path) const
{
    const Path real = CAIRN_TRY(realPath(path));
    return CAIRN_TRY(m_private->fs.stat(real)).type == FileType::Folder ? real : real.parent_path();
}

Result<ScanResult> Workspace::scan(const Path& folder, Depth depth, Task& task, const RunReceiver& receiver) const
{
    return m_private->scanner.scan(CAIRN_TRY(realPath(folder)), depth, task, receiver);
}

Result<RunData> Workspace::run(const Path& path, Depth depth, Task& task) const
{
    return m_private->scanner.load(CAIRN_TRY(realPath(path)), depth, task);
}

Result<Inspection> Workspace::inspect(const Path& path, const InspectOptions& options, Task& task) const
{
    const Checkpoint checkpoint = CAIRN_TRY(m_private->locator.checkpoint(path, task));
    // A device that was asked for by name must exist, even if no statistics are.
    std::unique_ptr<Calculator> calculator;
    if (options.statistics || (options.device != "auto" && options.device != "cpu"))
        calculator = CAIRN_TRY(openCalculator(options.device, task));
    return inspectCheckpoint(m_private->fs, checkpoint, options.statistics ? calculator.get() : nullptr, options.sha256,
                             task);
}

Result<std::vector<Validation>> Workspace::validate(const std::vector<Path>& paths, const ValidateOptions& options,
                                                    Task& task,
                                                    const std::function<void(const Validation&)>& observer) const
{
    const std::vector<Checkpoint> checkpoints = CAIRN_TRY(m_private->locator.checkpoints(paths, task));
    task.describe("Loading LibTorch");
    const auto calculator = CAIRN_TRY(openCalculator(options.device, task));
    std::uint64_t bytes = 0;
    for (const Checkpoint& checkpoint : checkpoints)
        bytes += checkpoint.bytes;
    task.begin(bytes);
    std::vector<Validation> results;
    for (const Checkpoint& checkpoint : checkpoints) {
        results.push_back(CAIRN_TRY(m_private->validate(checkpoint, *calculator, options.requiredKeys, task)));
        if (observer)
            observer(results.back());
    }
    return results;
}

Result<Comparison> Workspace::compare(const Path& a, const Path& b, std::string_view device, Task& task) const
{
    const Checkpoint first = CAIRN_TRY(m_private->locator.checkpoint(a, task));
    const Checkpoint second = CAIRN_TRY(m_private->locator.checkpoint(b, task));
    task.describe("Loading LibTorch");
    return compareCheckpoints(m_private->fs, first, second, *CAIRN_TRY(openCalculator(device, task)), task);
}

std::vector<Validation> Workspace::rememberedValidations(const Run& run) const
{
    return m_private->store.load(run);
}

Result<Distribution> Workspace::distribution(const std::vector<std::pair<Path, std::string>>& tensors,
                                             std::string_view device, Task& task) const
{
    std::vector<std::pair<Checkpoint, std::string>> located;
    located.reserve(tensors.size());
    for (const auto& [path, name] : tensors)
        located.emplace_back(CAIRN_TRY(m_private->locator.checkpoint(path, task)), name);
    return distributionOf(m_private->fs, located, *CAIRN_TRY(openCalculator(device, task)), task);
}

Result<Drift> Workspace::drift(const Path& path, std::string_view device, Task& task) const
{
    const Run found = CAIRN_TRY(run(path, Depth::Deep, task)).run;
    task.describe("Loading LibTorch");
    return driftOf(m_private->fs, found, *CAIRN_TRY(openCalculator(device, task)), task);
}

Result<Savings> Workspace::savings(const Path& folder, Task& task) const
{
    Savings total;
    for (const Run& found : CAIRN_TRY(scan(folder, Depth::Deep, task)).runs) {
        CAIRN_TRY(task.check());
        total += savingsOf(found);
        total.compress += estimateCompression(m_private->fs, found).value_or(0);
    }
    return total;
}

Result<Fingerprints> Workspace::fingerprints(const Path& folder, Task& task) const
{
    return fingerprintsOf(m_private->fs, folder, task);
}

Result<Pick> Workspace::best(const Path& path, const MetricChoice& metric, Task& task) const
{
    return bestAmong(CAIRN_TRY(m_private->scanSome(path, task)).runs, metric);
}

Result<Pick> Workspace::latest(const Path& path, bool valid, std::string_view device, Task& task) const
{
    const Run found = CAIRN_TRY(run(path, Depth::Deep, task)).run;
    if (!valid && !found.latest.empty())
        return Pick{found.latest, "newest"};
    std::vector<const Checkpoint*> candidates;
    for (const Checkpoint& checkpoint : found.checkpoints) {
        if (checkpoint.isOriginal() && checkpoint.path != found.latest)
            candidates.push_back(&checkpoint);
    }
    if (const Checkpoint* newest = found.find(found.latest))
        candidates.push_back(newest);
    for (; !candidates.empty(); candidates.pop_back()) {
        const Validation validation = CAIRN_TRY(m_private->validateOnce(*candidates.back(), device, task));
        if (validation.isSound() || (validation.verdict == Verdict::Unsupported && validation.complete))
            return Pick{validation.path, "newest that is sound"};
    }
    return fail(ErrorKind::NotFound, path, "none of its checkpoints is sound");
}

Result<Pick> Workspace::atStep(const Path& path, std::int64_t step, Task& task) const
{
    return pickAtStep(CAIRN_TRY(run(path, Depth::Deep, task)).run, step);
}

Result<std::map<std::string, ModelStatistics>> Workspace::statistics(const Path& folder, Task& task) const
{
    const Path real = CAIRN_TRY(realPath(folder));
    return statisticsOf(m_private->fs, real, CAIRN_TRY(scan(real, Depth::Deep, task)).runs);
}

Result<Checkpoint> Workspace::checkpoint(const Path& path, Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun({path}, Depth::Names, task));
    CAIRN_TRY(requireKnownState(selection.run));
    return *selection.run.find(selection.paths[0]);
}

Result<> Workspace::stream(const Path& file, const std::function<Result<>(Bytes)>& sink, Task& task) const
{
    const SourcePtr source = CAIRN_TRY(m_private->fs.open(file));
    const Wrapper* wrapper = CAIRN_TRY(wrapperOf(*source));
    return wrapper ? forEachUnwrappedBlock(source, *wrapper, task, sink) : forEachBlock(*source, task, sink);
}

Result<std::uint64_t> Workspace::freeSpace(const Path& folder) const
{
    return m_private->fs.freeSpace(folder);
}

Result<EngineInfo> Workspace::engine()
{
    return infoOf(*CAIRN_TRY(loadEngine()));
}

Result<Plan> Workspace::planPrune(const Path& folder, const RetentionRules& rules, const ChangeOptions& options,
                                  Task& task) const
{
    CAIRN_TRY(checkRules(rules));
    ScanResult scanned = CAIRN_TRY(m_private->scanSome(folder, task));
    PlanContext context = m_private->context(options, task);
    context.links = scanned.links;
    const Path real = CAIRN_TRY(realPath(folder));
    for (const Run& run : scanned.runs) {
        // The rules could remove the very folder that was named, or its neighbours.
        if (const Checkpoint* whole = run.owner(real); whole && whole->path != real && realFolder(real) == real)
            return fail(ErrorKind::Refused, folder, "it is only a part of {}; to prune that run, name {}",
                        whole->path.native(), run.path.native());
        addLinks(context, run);
    }
    if (!rules.nestedRuns && isWithin(scanned.runs.back().path, scanned.runs.front().path))
        scanned.runs.resize(1);
    return m_private->complete(options, task, cairn::planPrune(real, scanned.runs, rules, context));
}

Result<Plan> Workspace::planRemove(const std::vector<Path>& checkpoints, const RemoveOptions& remove,
                                   const ChangeOptions& options, Task& task) const
{
    const std::vector<Selection> selections = CAIRN_TRY(m_private->selectWhole(checkpoints, Depth::Deep, task));
    return m_private->complete(options, task,
                               cairn::planRemove(selections, remove, m_private->context(selections, options, task)));
}

Result<Plan> Workspace::planRepair(const Path& folder, bool permanent, const ChangeOptions& options, Task& task) const
{
    const Path real = CAIRN_TRY(realFolder(folder));
    const ScanResult scanned = CAIRN_TRY(scan(real, Depth::Deep, task));
    return m_private->complete(options, task,
                               cairn::planRepair(real, scanned.runs, permanent, m_private->context(options, task)));
}

Result<Plan> Workspace::planPromote(const Path& checkpoint, const PromoteOptions& promote, const ChangeOptions& options,
                                    Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun({checkpoint}, Depth::Deep, task));
    return m_private->complete(options, task,
                               cairn::planPromote(selection.run, *selection.run.find(selection.paths[0]), promote,
                                                  m_private->context(options, task)));
}

Result<Plan> Workspace::planCompress(const std::vector<Path>& paths, const CompressOptions& compress,
                                     const ChangeOptions& options, Task& task) const
{
    const std::vector<Selection> selections = CAIRN_TRY(m_private->locator.select(paths, Depth::Deep, task));
    return m_private->complete(
        options, task, cairn::planCompress(selections, compress, m_private->context(selections, options, task)));
}

Result<Plan> Workspace::planStrip(const std::vector<Path>& paths, bool force, bool permanent,
                                  const ChangeOptions& options, Task& task) const
{
    const std::vector<Selection> selections = CAIRN_TRY(m_private->locator.select(paths, Depth::Deep, task));
    return m_private->complete(
        options, task, cairn::planStrip(selections, force, permanent, m_private->context(selections, options, task)));
}

Result<Plan> Workspace::planRestore(const std::vector<Path>& paths, const ChangeOptions& options, Task& task) const
{
    const std::vector<Selection> selections = CAIRN_TRY(m_private->locator.select(paths, Depth::Names, task));
    return m_private->complete(options, task, cairn::planRestore(selections, m_private->context(options, task)));
}

Result<Plan> Workspace::planPin(const std::vector<Path>& checkpoints, bool pinned, const ChangeOptions& options,
                                Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun(checkpoints, Depth::Shallow, task));
    return cairn::planPin(selection.run, selection.paths, pinned, m_private->context(options, task));
}

Result<Plan> Workspace::planKeep(const std::vector<Path>& checkpoints, const ChangeOptions& options, Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun(checkpoints, Depth::Deep, task));
    return m_private->complete(options, task,
                               cairn::planKeep(selection.run, selection.paths, m_private->context(options, task)));
}

Result<Plan> Workspace::planNote(const Path& checkpoint, const std::string& text, Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun({checkpoint}, Depth::Names, task));
    return cairn::planNote(m_private->fs, selection.run, selection.paths[0], text);
}

Result<Plan> Workspace::planRank(const Path& path, const MetricChoice& choice, Task& task) const
{
    return cairn::planRank(m_private->fs, CAIRN_TRY(run(path, Depth::Deep, task)).run, choice);
}

Result<Plan> Workspace::planUndo(const Path& folder, Task& task) const
{
    return cairn::planUndo(m_private->fs, folder, CAIRN_TRY(m_private->stateOwners(folder, task)), task);
}

Result<Plan> Workspace::planEmptyTrash(const Path& folder, Task& task, std::optional<std::uint64_t> limit) const
{
    return cairn::planEmptyTrash(m_private->fs, CAIRN_TRY(m_private->stateOwners(folder, task)), limit, task);
}

Result<Plan> Workspace::planPutBack(const Path& folder, const std::vector<Path>& items, Task& task) const
{
    const std::vector<Path> owners = CAIRN_TRY(m_private->stateOwners(folder, task));
    std::vector<Path> paths;
    for (const Path& item : items) { // it is not there, so only the folders that lead to it can be resolved
        const Path path = absolutePath(item);
        paths.push_back(realPath(path.parent_path()).value_or(path.parent_path()) / path.filename());
    }
    return cairn::planPutBack(m_private->fs, owners, paths, task);
}

Outcome Workspace::apply(const Plan& plan, Task& task) const
{
    return applyPlan(m_private->fs, plan, task);
}

Result<> Workspace::recover(const std::vector<Path>& paths, Task& task) const
{
    std::vector<Path> runs;
    for (const Path& path : paths) {
        const Path real = CAIRN_TRY(realPath(path));
        const bool isFile = CAIRN_TRY(m_private->fs.stat(real)).type != FileType::Folder;
        if (!isFile || std::ranges::none_of(runs, [&](const Path& run) { return isWithin(real, run); }))
            std::ranges::copy(CAIRN_TRY(m_private->stateOwners(real, task)), std::back_inserter(runs));
    }
    Result<> outcome;
    for (const Path& run : runs) {
        if (Result<> recovered = recoverRun(m_private->fs, run, task); outcome)
            outcome = std::move(recovered);
    }
    return outcome;
}

} // namespace cairn
