// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/service.h"

#include "api/values/location.h"
#include "base/suffixes.h"
#include "operations/apply.h"
#include "operations/recover/aftermath.h"
#include "service/answers.h"
#include "service/planner.h"
#include "service/recovery.h"

namespace cairn {
namespace {

/// Whatever was asked of it, a checkpoint that is not there may only be archived or packed.
Error explainAbsence(const Workspace& workspace, Error error, Task& task)
{
    const bool mayBeArchived =
        error.kind == ErrorKind::NotFound && !error.path.empty() && !ArchiveLocation::namesRemote(error.path.native());
    if (const auto archived = mayBeArchived ? findArchived(workspace, error.path, task) : std::nullopt)
        error.cause = fmt::format("it is archived at {}; recall it first", archived->archived);
    else if (const Path packed = Path(error.path) += packSuffix;
             mayBeArchived && !workspace.fs.stat(error.path) && workspace.fs.stat(packed))
        error.cause = fmt::format("it has been packed, and is now named {}", nameOf(packed));
    return error;
}

class Service final : public Client {
public:
    explicit Service(std::shared_ptr<Workspace> workspace)
        : m_workspace(std::move(workspace))
    {
    }

    Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) override
    {
        const auto dispatch = [&]<typename R>(const R& own) -> Result<std::any> {
            auto reply = answerWithParts(own, task, receiver);
            if (!reply)
                return Failure(explainAbsence(*m_workspace, std::move(reply.error()), task));
            return Result<std::any>(tl::in_place, std::move(*reply));
        };
        return std::visit(dispatch, request);
    }

private:
    template <typename R>
    Result<typename R::Reply> answerWithParts(const R& request, Task& task, const PartReceiver& receiver)
    {
        if constexpr (requires { typename R::Part; })
            return answer(*m_workspace, request, task, [&](R::Part part) { return receiver(std::move(part)); });
        else
            return answer(*m_workspace, request, task);
    }

    std::shared_ptr<Workspace> m_workspace;
};

bool goesByProtections(Operation operation)
{
    return operation == Operation::Prune || operation == Operation::Compress || operation == Operation::Strip
           || operation == Operation::Increment || operation == Operation::Shrink || operation == Operation::Archive;
}

/// Protection can come from anywhere in the folder, so only a new plan shows that the old one still holds.
Result<> requireStillPlanned(Workspace& workspace, const PlanRequest& request, const std::map<Path, ItemAction>& items,
                             Task& task)
{
    const Plan fresh = CAIRN_TRY(makePlan(workspace, request.change, request.settings, task));
    if (fresh.refusal)
        return Failure(*fresh.refusal);
    std::map<Path, ItemAction> planned;
    for (const PlanItem& item : fresh.items)
        planned[item.path] = item.action;
    for (const auto& [item, action] : items) {
        if (planned[item] != action)
            return fail(ErrorKind::Refused, item, "a new plan would leave it alone, so nothing was done");
    }
    return {};
}

} // namespace

Result<Preview> answer(Workspace& workspace, const PlanRequest& request, Task& task)
{
    if (!request.dryRun)
        CAIRN_TRY(recoverBefore(workspace, request.change, task));
    Plan plan = CAIRN_TRY(makePlan(workspace, request.change, request.settings, task, {request.validatesAtMost}));
    if (request.dryRun || plan.uncheckedBytes > 0)
        return static_cast<Preview&&>(plan);
    if (goesByProtections(plan.operation) && !plan.isEmpty()) {
        std::map<Path, ItemAction> items;
        for (const PlanItem& item : plan.items)
            items[item.path] = item.action;
        plan.recheck = [&workspace, request, items = std::move(items)](Task& later) {
            return requireStillPlanned(workspace, request, items, later);
        };
    }
    return workspace.plans.add(std::move(plan));
}

Result<Outcome> answer(Workspace& workspace, const ApplyRequest& request, Task& task)
{
    Plan plan = CAIRN_TRY(workspace.plans.take(request.plan));
    if (!request.rechecks)
        plan.recheck = nullptr;
    return applyPlan(workspace.fs, plan, task);
}

Result<Outcome> answer(Workspace& workspace, const AftermathRequest& request, Task& task)
{
    return aftermathOf(workspace.fs, request.plan, task);
}

std::unique_ptr<Client> makeService(std::shared_ptr<Workspace> workspace)
{
    return std::make_unique<Service>(std::move(workspace));
}

std::unique_ptr<Client> makeService(FileSystem& fs, const Path& cacheFolder)
{
    return makeService(std::make_shared<Workspace>(fs, cacheFolder));
}

} // namespace cairn
