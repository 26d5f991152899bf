// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/inspect.h"
#include "analysis/layers.h"
#include "codec/wrapper.h"
#include "engine/engine.h"
#include "formats/models.h"
#include "operations/archive/checking.h"
#include "service/answers.h"
#include "service/selecting.h"

namespace cairn {
namespace {

struct ToValidate {
    std::vector<Path> paths;
    std::vector<std::pair<ArchiveLocation, Path>> copies; ///< their places, and where they were if a run says so
};

Result<ToValidate> sortOutCopies(const Workspace& workspace, const ValidateRequest& request, ManifestReader& manifests,
                                 Task& task)
{
    ToValidate sorted;
    std::vector<Selection> archived;
    const auto hasCheckpoints = [&](const Path& path) {
        return workspace.locator.checkpoints({path}, task).has_value();
    };
    for (const Path& path : request.paths) {
        const bool isArchive = namesArchive(workspace.fs, path);
        for (const ArchiveLocation& place :
             isArchive ? CAIRN_TRY(manifests.placesIn(CAIRN_TRY(ArchiveLocation::parse(path.native()))))
                       : std::vector<ArchiveLocation>())
            sorted.copies.emplace_back(place, Path());
        if (ArchiveLocation::namesRemote(path.native()) || liesInArchive(absolutePath(path)))
            continue;
        const bool seeksCopies = request.archived || !statTarget(workspace.fs, path);
        const bool hasCopies = (seeksCopies && addArchivedAt(workspace, path, archived, task)) || isArchive;
        if (!hasCopies || hasCheckpoints(path))
            sorted.paths.push_back(path);
    }
    for (const Selection& selection : archived) {
        for (const Checkpoint& checkpoint : selection.run.archived) {
            if (selection.includes(checkpoint.path))
                sorted.copies.emplace_back(CAIRN_TRY(ArchiveLocation::parse(checkpoint.archived)).cutAt(1),
                                           checkpoint.path);
        }
    }
    return sorted;
}

} // namespace

Result<std::optional<std::vector<Checkpoint>>> checkpointsToValidate(Workspace& workspace,
                                                                     const ValidateRequest& request, Task& task)
{
    ManifestReader manifests(workspace.fs, task);
    const auto [paths, copies] = CAIRN_TRY(sortOutCopies(workspace, request, manifests, task));
    if (!copies.empty())
        return std::nullopt;
    return CAIRN_TRY(workspace.locator.checkpoints(paths, task));
}

Result<Inspection> answer(Workspace& workspace, const InspectRequest& request, Task& task)
{
    const Checkpoint checkpoint = CAIRN_TRY(workspace.locator.checkpoint(request.path, task));
    LazyCalculator lazy(workspace.fs, computeOf(request), task);
    CAIRN_TRY(lazy.requireNamed(checkpoint));
    const Calculator* calculator = request.statistics ? CAIRN_TRY(lazy.get(checkpoint)) : nullptr;
    return inspectCheckpoint(workspace.fs, checkpoint, calculator, request.sha256, task);
}

Result<std::vector<std::string>> answer(Workspace& workspace, const ModelsRequest& request, Task& task)
{
    const Checkpoint checkpoint = CAIRN_TRY(workspace.locator.checkpoint(request.checkpoint, task));
    return modelsIn(CAIRN_TRY(openCheckpoint(workspace.fs, checkpoint, task)));
}

Result<std::vector<Validation>> answer(Workspace& workspace, const ValidateRequest& request, Task& task,
                                       const Receiver<Validation>& receiver)
{
    ManifestReader manifests(workspace.fs, task);
    const auto [paths, copies] = CAIRN_TRY(sortOutCopies(workspace, request, manifests, task));
    std::vector<Validation> results;
    for (const auto& [place, name] : copies) {
        results.push_back(CAIRN_TRY(checkCopy(workspace.fs, manifests, place, name, task)));
        CAIRN_TRY(receiver(results.back()));
    }
    if (paths.empty() && !copies.empty())
        return results;

    const std::vector<Checkpoint> checkpoints = CAIRN_TRY(workspace.locator.checkpoints(paths, task));
    const auto calculator = CAIRN_TRY(calculatorFor(workspace.fs, computeOf(request), checkpoints, task));
    std::uint64_t bytes = 0;
    for (const Checkpoint& checkpoint : checkpoints)
        bytes += checkpoint.bytes;
    task.begin(bytes);
    for (const Checkpoint& checkpoint : checkpoints) {
        results.push_back(CAIRN_TRY(workspace.validations.read(checkpoint, *calculator, request.requiredKeys, task)));
        CAIRN_TRY(receiver(results.back()));
    }
    return results;
}

Result<Comparison> answer(Workspace& workspace, const CompareRequest& request, Task& task)
{
    const Checkpoint first = CAIRN_TRY(workspace.locator.checkpoint(request.a, task));
    const Checkpoint second = CAIRN_TRY(workspace.locator.checkpoint(request.b, task));
    const auto calculator = CAIRN_TRY(calculatorFor(workspace.fs, computeOf(request), std::array{first, second}, task));
    return compareCheckpoints(workspace.fs, first, second, *calculator, task);
}

Result<Distribution> answer(Workspace& workspace, const DistributionRequest& request, Task& task)
{
    std::vector<std::pair<Checkpoint, std::string>> located;
    located.reserve(request.tensors.size());
    for (const auto& [path, name] : request.tensors)
        located.emplace_back(CAIRN_TRY(workspace.locator.checkpoint(path, task)), name);
    return distributionOf(workspace.fs, located, *CAIRN_TRY(openCalculator(computeOf(request), {}, task)), task);
}

Result<Drift> answer(Workspace& workspace, const DriftRequest& request, Task& task)
{
    const Run run = CAIRN_TRY(loadRun(workspace, request.run, Depth::Deep, task)).run;
    return driftOf(workspace.fs, run,
                   *CAIRN_TRY(calculatorFor(workspace.fs, computeOf(request), run.checkpoints, task)), task);
}

Result<std::uint64_t> answer(Workspace& workspace, const ContentsRequest& request, Task& task,
                             const Receiver<Block>& receiver)
{
    SourcePtr source = CAIRN_TRY(workspace.fs.open(request.file));
    if (request.length)
        source = CAIRN_TRY(sliceSource(source, request.offset, *request.length));
    const Wrapper* wrapper = request.length ? nullptr : CAIRN_TRY(wrapperOf(*source));
    std::uint64_t total = 0;
    const auto pass = [&](Bytes bytes) {
        total += bytes.size();
        return receiver({bytes});
    };
    CAIRN_TRY(wrapper ? forEachUnwrappedBlock(source, *wrapper, task, pass) : forEachBlock(*source, task, pass));
    return total;
}

Result<EngineInfo> answer(Workspace&, const DevicesRequest&, Task& task)
{
    return describeEngines(task);
}

} // namespace cairn
