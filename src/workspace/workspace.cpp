// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/workspace.h"

#include "catalog/layouts/declaration.h"
#include "catalog/layouts/layout.h"
#include "codec/wrapper.h"
#include "workspace/private.h"

#include <algorithm>

namespace cairn {
namespace {

/// `path` is that of one of their checkpoints.
Checkpoint& checkpointAmong(std::vector<Run>& runs, const Path& path)
{
    Run& run = *std::ranges::find_if(runs, [&](const Run& each) { return each.find(path) != nullptr; });
    return *std::ranges::find(run.checkpoints, path, &Checkpoint::path);
}

/// The findings that make a checkpoint unusable.
std::vector<Finding> faultsOf(const Validation& validation)
{
    if (validation.verdict == Verdict::Corrupt)
        return validation.findings;
    const auto nonFinite = std::ranges::find(validation.findings, "non-finite", &Finding::code);
    if (validation.finiteWeights || nonFinite == validation.findings.end())
        return {};
    return {{Verdict::Warning, "nan-weights", nonFinite->message}};
}

} // namespace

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
    return CAIRN_TRY(statTarget(m_private->fs, real)).type == FileType::Folder ? real : real.parent_path();
}

Result<ScanResult> Workspace::scan(const Path& folder, Depth depth, Task& task, const RunReceiver& receiver) const
{
    Scanner scanner = m_private->scanner;
    scanner.findsUnsavedRuns = true;
    return scanner.scan(CAIRN_TRY(realPath(folder)), depth, task, receiver);
}

Result<ScanResult> Workspace::tryLayouts(const Path& file, const Path& folder, Depth depth, Task& task) const
{
    Scanner scanner = m_private->scanner;
    scanner.trialLayouts = CAIRN_TRY(readLayouts(m_private->fs, file));
    ScanResult result = CAIRN_TRY(scanner.scan(CAIRN_TRY(realPath(folder)), depth, task));
    std::erase_if(result.runs, [&](const Run& run) {
        return std::ranges::count(scanner.trialLayouts, run.layout, &Declaration::name) == 0;
    });
    return result;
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
    std::vector<Run> runs = CAIRN_TRY(m_private->scanSome(path, task)).runs;
    std::vector<Error> passedOver;
    for (;;) {
        Pick pick = CAIRN_TRY(bestAmong(runs, metric));
        Checkpoint& best = checkpointAmong(runs, pick.path);
        const auto validation = m_private->validateOnce(best, "cpu", task);
        CAIRN_TRY(task.check());
        const std::vector<Finding> faults = validation ? faultsOf(*validation) : std::vector<Finding>();
        if (!faults.empty())
            passedOver.push_back({ErrorKind::Corrupt, best.path, gravestMessage(faults)});
        if (faults.empty() || best.isUnusable()) { // which only a promotion by force can be
            std::ranges::move(passedOver, std::back_inserter(pick.warnings));
            return pick;
        }
        std::ranges::copy(faults, std::back_inserter(best.findings));
    }
}

Result<Pick> Workspace::latest(const Path& path, bool valid, std::string_view device, Task& task) const
{
    const Run found = CAIRN_TRY(run(path, Depth::Newest, task)).run;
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
        if (validation.isSound() || (validation.isUsable() && !candidates.back()->hasFinding("undersized")))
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

} // namespace cairn
