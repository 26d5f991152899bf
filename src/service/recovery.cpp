// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/recovery.h"

#include "operations/apply.h"
#include "operations/recover/strays.h"
#include "service/selecting.h"

namespace cairn {
namespace {

template <typename T, typename... Kinds>
concept OneOf = (std::same_as<T, Kinds> || ...);

template <typename R>
std::vector<Path> placesChangedBy(const R& request)
{
    // An undo is itself for the interrupted change, and would otherwise take back the one before it. The others only
    // read their sources, which may be another user's.
    if constexpr (OneOf<R, UndoRequest, ExportRequest, AverageRequest, RegisterRequest, EvaluateRequest>)
        return {};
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
        if (Result<> recovered = recoverRun(workspace.fs, owner, task); outcome)
            outcome = std::move(recovered);
    }
    for (const Path& folder : strays) {
        const Result<> moved = moveStateOut(workspace.fs, folder, task);
        task.notify(moved ? describeMove(folder) : describeFailedMove(folder, moved.error()));
    }
    return outcome;
}

} // namespace cairn
