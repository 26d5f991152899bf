// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/recovery.h"

#include "base/users.h"
#include "operations/apply.h"
#include "operations/recover/strays.h"
#include "service/selecting.h"

namespace cairn {
namespace {

template <typename T, typename... Kinds>
concept OneOf = (std::same_as<T, Kinds> || ...);

template <typename R>
std::vector<Path> everyFolderOf(const R& request)
{
    std::vector<Path> folders = request.more;
    folders.push_back(request.folder);
    if constexpr (requires { request.linkedRun; })
        folders.push_back(request.linkedRun);
    return folders;
}

/// Recovering a run is a change to it, and so keeps to the owner and the exclusions of a scope.
bool isLeftOut(const Workspace& workspace, const Path& folder, const Change& change)
{
    const auto scopeOf = [](const auto& request) {
        if constexpr (requires { request.scope; })
            return request.scope;
        else
            return Scope();
    };
    const Scope scope = std::visit(scopeOf, change);
    const std::uint32_t owner = workspace.fs.stat(folder).value_or(FileInfo()).owner;
    if (!scope.owner.empty() && scope.owner != userNamed(owner) && scope.owner != std::to_string(owner))
        return true;
    return std::ranges::any_of(scope.exclude, [&](const Path& path) { return isWithin(folder, absolutePath(path)); });
}

template <typename R>
std::vector<Path> placesChangedBy(const R& request)
{
    // An undo is itself for the interrupted change, and would otherwise take back the one before it. The others only
    // read their sources, which may be another user's.
    if constexpr (OneOf<R, UndoRequest, ExportRequest, AverageRequest, RegisterRequest, EvaluateRequest>)
        return {};
    else if constexpr (requires { request.more; })
        return everyFolderOf(request);
    else if constexpr (requires { request.linkedRun; })
        return {request.folder, request.linkedRun};
    else if constexpr (requires { request.folder; })
        return {request.folder};
    else if constexpr (requires { request.run; })
        return {request.run};
    else if constexpr (requires { request.checkpoint; })
        return {request.checkpoint};
    else if constexpr (requires { request.checkpoints; })
        return request.checkpoints;
    else
        return request.paths;
}

} // namespace

Result<> recoverBefore(const Workspace& workspace, const Change& change, Task& task)
{
    std::vector<Path> paths = std::visit([](const auto& request) { return placesChangedBy(request); }, change);
    std::erase_if(paths,
                  [&](const Path& path) { return statTarget(workspace.fs, path).failedAs(ErrorKind::NotFound); });
    const auto [owners, strays] = CAIRN_TRY(findStateOwners(workspace, paths, task));
    Result<> outcome;
    for (const Path& owner : owners) {
        if (isLeftOut(workspace, owner, change))
            continue;
        if (Result<> recovered = recoverRun(workspace.fs, owner, task); outcome)
            outcome = std::move(recovered);
    }
    for (const Path& folder : strays) {
        if (isLeftOut(workspace, folder, change))
            continue;
        const Result<> moved = moveStateOut(workspace.fs, folder, task);
        task.notify(moved ? describeMove(folder) : describeFailedMove(folder, moved.error()));
    }
    return outcome;
}

} // namespace cairn
