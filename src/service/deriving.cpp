// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"
#include "service/planner.h"

#include <algorithm>

namespace cairn {
namespace {

Result<std::vector<Origin>> originsOf(const Locator& locator, FileSystem& fs, const std::vector<Path>& paths,
                                      Task& task)
{
    std::vector<std::pair<std::shared_ptr<const Run>, bool>> runs;
    for (Selection& selection : CAIRN_TRY(locator.select(paths, Depth::Deep, task)))
        runs.emplace_back(std::make_shared<const Run>(std::move(selection.run)), selection.isLoose);
    std::vector<Origin> origins;
    for (const Path& given : paths) {
        const Path path = CAIRN_TRY(locator.real(given));
        const auto found = std::ranges::find_if(runs, [&](const auto& run) { return run.first->owner(path); });
        if (found == runs.end())
            return fail(ErrorKind::Usage, path, "it is a run; name a checkpoint of it");
        Checkpoint checkpoint = *found->first->owner(path);
        if (checkpoint.path != path) { // a part of it has its metrics
            FolderTree tree(fs);
            Checkpoint part = checkpointAt(tree, path, CAIRN_TRY(fs.stat(path)), checkpoint.kind);
            std::tie(part.step, part.epoch, part.metrics) =
                std::tie(checkpoint.step, checkpoint.epoch, checkpoint.metrics);
            checkpoint = std::move(part);
        }
        origins.push_back({found->first, std::move(checkpoint), found->second});
    }
    return origins;
}

Result<> checkCast(std::optional<DType> dtype)
{
    if (dtype && (*dtype < DType::Float16 || *dtype > DType::Float64))
        return fail(ErrorKind::Usage, {}, "'{}' is not float16, bfloat16, float32 or float64", nameOf(*dtype));
    return {};
}

} // namespace

Result<Plan> Planner::plan(ExportRequest request)
{
    CAIRN_TRY(checkCast(request.dtype));
    request.folder = CAIRN_TRY(futurePath(m_fs, request.folder));
    for (Path& extra : request.extras)
        extra = CAIRN_TRY(m_locator.real(extra));
    const Origin origin = CAIRN_TRY(originsOf(m_locator, m_fs, {request.checkpoint}, m_task))[0];
    return complete(planExport(origin, request, m_context), {origin.run.get()}, {});
}

Result<Plan> Planner::plan(AverageRequest request)
{
    CAIRN_TRY(checkCast(request.dtype));
    const bool picks = request.best || request.last;
    if (picks && (request.paths.size() != 1 || (request.best && request.last)))
        return fail(ErrorKind::Usage, {}, "either the best or the last are picked, and from one run");
    request.file = CAIRN_TRY(futurePath(m_fs, request.file));
    std::vector<Origin> origins;
    if (picks) {
        const auto from =
            std::make_shared<const Run>(CAIRN_TRY(loadRun(m_workspace, request.paths[0], Depth::Deep, m_task)).run);
        origins = CAIRN_TRY(pickForAverage(from, request, m_context));
    } else {
        origins = CAIRN_TRY(originsOf(m_locator, m_fs, request.paths, m_task));
    }
    std::set<const Run*> runs;
    for (const Origin& origin : origins)
        runs.insert(origin.run.get());
    return complete(planAverage(origins, request, m_context), {runs.begin(), runs.end()}, {});
}

Result<Plan> Planner::plan(const IncrementRequest& request)
{
    return planForPaths(request.paths, [&](const auto& selections, const auto& context) {
        return planIncrements(selections, request, context);
    });
}

Result<Plan> Planner::plan(const StandAloneRequest& request)
{
    return planForPaths(request.paths, [&](const auto& selections, const auto& context) {
        return planStandAlone(selections, request.permanent, context);
    });
}

Result<Plan> Planner::plan(RegisterRequest request)
{
    request.registry = CAIRN_TRY(futurePath(m_fs, request.registry));
    if (m_fs.stat(request.registry).value_or(FileInfo()).type == FileType::File) // its JSON file
        request.registry = request.registry.parent_path();
    const Origin origin = CAIRN_TRY(originsOf(m_locator, m_fs, {request.checkpoint}, m_task))[0];

    const Path folder = request.registry / request.model;
    const auto scanned = scanAll(m_workspace, folder, Depth::Deep, m_task);
    if (!scanned && !scanned.failedAs(ErrorKind::NotFound) && !request.model.empty())
        return Failure(scanned.error());
    const Run* existing = nullptr;
    if (scanned) {
        m_context.links.add(scanned->links);
        for (const Run& found : scanned->runs) {
            if (found.path == folder && found.home == request.registry)
                existing = &found;
        }
    }
    return complete(planRegister(origin, existing, request, m_context), {}, {});
}

Result<Plan> Planner::plan(const EvaluateRequest& request)
{
    return planForPaths(request.paths, [&](const auto& selections, const auto& context) {
        return planEvaluate(selections, request, context);
    });
}

Result<Plan> Planner::plan(const PublishRequest& request)
{
    const Origin origin = CAIRN_TRY(originsOf(m_locator, m_fs, {request.checkpoint}, m_task))[0];
    return complete(planPublish(origin, request, m_context), {origin.run.get()}, {});
}

} // namespace cairn
