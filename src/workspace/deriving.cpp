// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"
#include "workspace/private.h"

namespace cairn {
namespace {

/// A path that need not exist yet, with the links resolved in as much of it as does.
Result<Path> futurePath(FileSystem& fs, const Path& given)
{
    if (given.empty())
        return fail(ErrorKind::Usage, {}, "say where it should go");
    const Path path = absolutePath(given);
    Path existing = path;
    while (!CAIRN_TRY(exists(fs, existing)))
        existing = existing.parent_path();
    if (existing != path && CAIRN_TRY(statTarget(fs, existing)).type != FileType::Folder)
        return fail(ErrorKind::Refused, existing, "it is not a folder");
    return absolutePath(fs.resolve(existing).value_or(existing) / relativePath(path, existing));
}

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

} // namespace

Result<std::vector<std::string>> Workspace::models(const Path& checkpoint, Task& task) const
{
    return modelsIn(
        CAIRN_TRY(openCheckpoint(m_private->fs, CAIRN_TRY(m_private->locator.checkpoint(checkpoint, task)), task)));
}

Result<Plan> Workspace::planExport(const Path& checkpoint, ExportOptions how, const ChangeOptions& options,
                                   Task& task) const
{
    how.folder = CAIRN_TRY(futurePath(m_private->fs, how.folder));
    for (Path& extra : how.extras)
        extra = CAIRN_TRY(realPath(extra));
    const Origin origin = CAIRN_TRY(originsOf(m_private->locator, m_private->fs, {checkpoint}, task))[0];
    return m_private->complete(options, task,
                               cairn::planExport(origin, how, options.device, m_private->context(options, task)),
                               {origin.run.get()}, {});
}

Result<Plan> Workspace::planAverage(const std::vector<Path>& paths, AverageOptions how, const ChangeOptions& options,
                                    Task& task) const
{
    const bool picks = how.best || how.last;
    if (picks && (paths.size() != 1 || (how.best && how.last)))
        return fail(ErrorKind::Usage, {}, "either the best or the last are picked, and from one run");
    how.file = CAIRN_TRY(futurePath(m_private->fs, how.file));
    const PlanContext context = m_private->context(options, task);
    const auto from = picks ? std::make_shared<const Run>(CAIRN_TRY(run(paths[0], Depth::Deep, task)).run) : nullptr;
    std::vector<Origin> origins = CAIRN_TRY(from ? pickForAverage(from, how, context)
                                                 : originsOf(m_private->locator, m_private->fs, paths, task));
    std::set<const Run*> runs;
    for (const Origin& origin : origins)
        runs.insert(origin.run.get());
    return m_private->complete(options, task, cairn::planAverage(origins, how, options.device, context),
                               {runs.begin(), runs.end()}, {});
}

Result<Plan> Workspace::planIncrements(const std::vector<Path>& paths, const IncrementOptions& how,
                                       const ChangeOptions& options, Task& task) const
{
    return m_private->planFor(
        CAIRN_TRY(m_private->locator.select(paths, Depth::Deep, task)), paths, options, task,
        [&](const auto& selections, const auto& context) { return cairn::planIncrements(selections, how, context); });
}

Result<Plan> Workspace::planStandAlone(const std::vector<Path>& paths, bool permanent, const ChangeOptions& options,
                                       Task& task) const
{
    return m_private->planFor(CAIRN_TRY(m_private->locator.select(paths, Depth::Deep, task)), paths, options, task,
                              [&](const auto& selections, const auto& context) {
                                  return cairn::planStandAlone(selections, permanent, context);
                              });
}

Result<Plan> Workspace::planRegister(const Path& checkpoint, RegisterOptions how, const ChangeOptions& options,
                                     Task& task) const
{
    FileSystem& fs = m_private->fs;
    how.registry = CAIRN_TRY(futurePath(fs, how.registry));
    if (fs.stat(how.registry).value_or(FileInfo()).type == FileType::File) // its JSON file
        how.registry = how.registry.parent_path();
    const Origin origin = CAIRN_TRY(originsOf(m_private->locator, fs, {checkpoint}, task))[0];
    PlanContext context = m_private->context(options, task);
    const Run* existing = nullptr;
    const auto scanned = scan(how.registry / how.model, Depth::Deep, task);
    if (!scanned && !scanned.failedAs(ErrorKind::NotFound) && !how.model.empty())
        return Failure(scanned.error());
    for (std::size_t i = 0; scanned && i < scanned->runs.size(); ++i) {
        context.links.add(scanned->links);
        if (const Run& found = scanned->runs[i]; found.path == how.registry / how.model && found.home == how.registry)
            existing = &found;
    }
    return m_private->complete(options, task, cairn::planRegister(origin, existing, how, context), {}, {});
}

Result<Plan> Workspace::planPublish(const Path& checkpoint, const PublishOptions& how, const ChangeOptions& options,
                                    Task& task) const
{
    const Origin origin = CAIRN_TRY(originsOf(m_private->locator, m_private->fs, {checkpoint}, task))[0];
    return m_private->complete(options, task, cairn::planPublish(origin, how, m_private->context(options, task)),
                               {origin.run.get()}, {});
}

} // namespace cairn
