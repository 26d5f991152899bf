// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"
#include "operations/plan.h"

namespace cairn {
struct Workspace;
}

namespace cairn::test {

/// The service as the tests of the core see it: a plan comes with its steps, and any service may apply it.
class TestService {
public:
    explicit TestService(FileSystem& fs = realFileSystem(), const Path& cacheFolder = {});

    template <typename R>
    Result<typename R::Reply> ask(R request, Task& task) const
    {
        return m_client->ask(std::move(request), task);
    }

    struct Scanned {
        std::vector<Run> runs; ///< in the order of their paths
        std::vector<Error> problems;
    };

    /// `observer` sees each run as it comes.
    Result<Scanned> scan(const ScanRequest& request, Task& task,
                         const std::function<void(const Run&)>& observer = {}) const;
    Result<RunData> run(const Path& path, Depth depth, Task& task) const;

    /// Nothing is recovered first.
    Result<Plan> plan(const Change& change, Task& task, const PlanSettings& settings = {}) const;
    Outcome apply(const Plan& plan, Task& task) const;
    /// As before any change to that folder.
    Result<> recover(const Path& folder, Task& task) const;

private:
    std::shared_ptr<Workspace> m_workspace;
    std::shared_ptr<Client> m_client;
};

} // namespace cairn::test
