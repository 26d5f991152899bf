// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/testservice.h"

#include "base/text.h"
#include "operations/apply.h"
#include "service/answers.h"
#include "service/planner.h"
#include "service/recovery.h"

namespace cairn::test {

TestService::TestService(FileSystem& fs, const Path& cacheFolder)
    : m_workspace(std::make_shared<Workspace>(fs, cacheFolder))
    , m_client(makeService(m_workspace))
{
}

Result<TestService::Scanned> TestService::scan(const ScanRequest& request, Task& task,
                                               const std::function<void(const Run&)>& observer) const
{
    Scanned scanned;
    std::mutex mutex;
    const auto receive = [&](FoundRun found) {
        const std::scoped_lock lock(mutex);
        if (observer)
            observer(found.run);
        scanned.runs.push_back(std::move(found.run));
        return Result<>();
    };
    scanned.problems = CAIRN_TRY(m_client->ask(request, task, receive)).problems;
    std::ranges::sort(scanned.runs, naturalLess, [](const Run& run) { return run.shownAs(run.path).native(); });
    return scanned;
}

Result<RunData> TestService::run(const Path& path, Depth depth, Task& task) const
{
    return CAIRN_TRY(ask(RunRequest{path, depth}, task)).data;
}

Result<Plan> TestService::plan(const Change& change, Task& task, const PlanSettings& settings) const
{
    return makePlan(*m_workspace, change, settings, task);
}

Outcome TestService::apply(const Plan& plan, Task& task) const
{
    return applyPlan(m_workspace->fs, plan, task);
}

Result<> TestService::recover(const Path& folder, Task& task) const
{
    return recoverBefore(*m_workspace, RepairRequest{folder}, task);
}

} // namespace cairn::test
