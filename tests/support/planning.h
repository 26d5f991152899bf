// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/testdir.h"

namespace cairn::test {

/// Short ways to plan and apply, for the tests of actions.
class Planning : public QObject {
protected:
    Result<Plan> prune(const Path& path, const RetentionRules& rules)
    {
        return m_workspace.planPrune(path, rules, {}, m_task);
    }
    Result<Plan> remove(const Path& path, const RemoveOptions& options = {})
    {
        return m_workspace.planRemove({path}, options, {}, m_task);
    }
    Result<Plan> promote(const Path& path, const PromoteOptions& options = {})
    {
        return m_workspace.planPromote(path, options, {}, m_task);
    }
    Result<Plan> compress(const Path& path, bool force = false)
    {
        return m_workspace.planCompress({path}, {.level = 6, .force = force}, {}, m_task);
    }
    Result<Plan> pin(const Path& path, bool pinned = true) { return m_workspace.planPin({path}, pinned, {}, m_task); }
    Result<Plan> repair(const Path& path) { return m_workspace.planRepair(path, false, {}, m_task); }
    Result<Plan> putBack(const Path& folder, const Path& item)
    {
        return m_workspace.planPutBack(folder, {folder / item}, m_task);
    }
    Result<Plan> undo(const Path& path) { return m_workspace.planUndo(path, m_task); }
    Result<Plan> restore(const Path& path) { return m_workspace.planRestore({path}, {}, m_task); }
    Result<Plan> emptyTrash(const Path& path) { return m_workspace.planEmptyTrash(path, m_task); }
    Result<Plan> packWithDeltas(const Path& path)
    {
        return m_workspace.planCompress({path}, {.level = 6, .force = true, .compression = Compression::Delta}, {},
                                        m_task);
    }
    Validation validate(const Path& path)
    {
        return must(m_workspace.validate({path}, {.device = "cpu"}, m_task)).at(0);
    }
    std::vector<Run> scan(const Path& path) { return must(m_workspace.scan(path, Depth::Deep, m_task)).runs; }
    Outcome apply(Result<Plan> plan) { return mustApply(m_workspace, std::move(plan)); }
    Run run(const Path& path) { return must(m_workspace.run(path, Depth::Shallow, m_task)).run; }

    Workspace m_workspace;
    Task m_task;
};

} // namespace cairn::test
