// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/service.h"

#include "operations/apply.h"
#include "service/answers.h"
#include "service/planner.h"
#include "service/recovery.h"

namespace cairn {
namespace {

class Service final : public Client {
public:
    explicit Service(std::shared_ptr<Workspace> workspace)
        : m_workspace(std::move(workspace))
    {
    }

    Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) override
    {
        const auto dispatch = [&]<typename R>(const R& own) -> Result<std::any> {
            typename R::Reply reply = CAIRN_TRY(answerWithParts(own, task, receiver));
            return Result<std::any>(tl::in_place, std::move(reply));
        };
        return std::visit(dispatch, request);
    }

private:
    template <typename R>
    Result<typename R::Reply> answerWithParts(const R& request, Task& task, const PartReceiver& receiver)
    {
        if constexpr (requires { typename R::Part; })
            return answer(*m_workspace, request, task,
                          [&](typename R::Part part) { return receiver(std::move(part)); });
        else
            return answer(*m_workspace, request, task);
    }

    std::shared_ptr<Workspace> m_workspace;
};

} // namespace

Result<Preview> answer(Workspace& workspace, const PlanRequest& request, Task& task)
{
    if (!request.dryRun)
        CAIRN_TRY(recoverBefore(workspace, request.change, task));
    Plan plan = CAIRN_TRY(makePlan(workspace, request.change, request.settings, task));
    if (request.dryRun)
        return static_cast<Preview&&>(plan);
    return workspace.plans.add(std::move(plan));
}

Result<Outcome> answer(Workspace& workspace, const ApplyRequest& request, Task& task)
{
    return applyPlan(workspace.fs, CAIRN_TRY(workspace.plans.take(request.plan)), task);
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
