// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/space.h"
#include "policy/budget.h"

namespace cairn {

/// Measures for a budget by the files on disk. What is given up is added to `freed`, which must outlive it.
class DiskMeter final : public SpaceMeter {
public:
    /// Lists the files of every checkpoint that the budget may give up.
    static Result<DiskMeter> survey(FileSystem& fs, const std::vector<RunJudgement>& runs, FreedSpace& freed);

    std::uint64_t freed() const override { return m_freed->bytes(); }
    std::uint64_t gainFrom(const Checkpoint& checkpoint) const override;
    void giveUp(const Checkpoint& checkpoint) override;
    std::size_t reachOf(const Checkpoint& checkpoint) const override;

private:
    FreedSpace* m_freed = nullptr;
    std::map<const Checkpoint*, Files> m_files;
};

} // namespace cairn
