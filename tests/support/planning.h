// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/testdir.h"

namespace cairn::test {

/// Short ways to plan and apply, for the tests of actions.
class Planning : public QObject {
protected:
    Result<Plan> prune(const Path& path, const RetentionRules& rules)
    {
        return m_service.plan(PruneRequest{path, rules}, m_task);
    }
    Result<Plan> remove(const Path& path, RemoveRequest request = {})
    {
        request.checkpoints = {path};
        return m_service.plan(request, m_task);
    }
    Result<Plan> promote(const Path& path, PromoteRequest request = {})
    {
        request.checkpoint = path;
        return m_service.plan(request, m_task);
    }
    Result<Plan> compress(const Path& path, bool force = false)
    {
        return m_service.plan(CompressRequest{.paths = {path}, .level = 6, .force = force}, m_task);
    }
    Result<Plan> pin(const Path& path, bool pinned = true)
    {
        return m_service.plan(PinRequest{.checkpoints = {path}, .pinned = pinned}, m_task);
    }
    Result<Plan> repair(const Path& path) { return m_service.plan(RepairRequest{.folder = path}, m_task); }
    Result<Plan> putBack(const Path& folder, const Path& item)
    {
        return m_service.plan(PutBackRequest{.folder = folder, .items = {folder / item}}, m_task);
    }
    Result<Plan> undo(const Path& path) { return m_service.plan(UndoRequest{.folder = path}, m_task); }
    Result<Plan> restore(const Path& path) { return m_service.plan(RestoreRequest{{path}}, m_task); }
    Result<Plan> emptyTrash(const Path& path) { return m_service.plan(EmptyTrashRequest{.folder = path}, m_task); }
    Result<Plan> packWithDeltas(const Path& path)
    {
        return m_service.plan(
            CompressRequest{.paths = {path}, .level = 6, .force = true, .compression = Compression::Delta}, m_task);
    }
    Validation validate(const Path& path)
    {
        return must(m_service.ask(ValidateRequest{.paths = {path}, .device = "cpu"}, m_task)).at(0);
    }
    std::vector<Run> scan(const Path& path) { return must(m_service.scan({path, Depth::Deep}, m_task)).runs; }
    Outcome apply(Result<Plan> plan) { return mustApply(m_service, std::move(plan)); }
    Run run(const Path& path) { return must(m_service.run(path, Depth::Shallow, m_task)).run; }

    TestService m_service;
    Task m_task;
};

} // namespace cairn::test
