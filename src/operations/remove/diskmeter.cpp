// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/remove/diskmeter.h"

namespace cairn {

Result<DiskMeter> DiskMeter::survey(FileSystem& fs, const std::vector<RunJudgement>& runs, FreedSpace& freed)
{
    DiskMeter meter;
    meter.m_freed = &freed;
    for (const RunJudgement& run : runs) {
        for (const Judgement& judgement : run.checkpoints) {
            if (isForTheBudget(judgement))
                meter.m_files[judgement.checkpoint] = CAIRN_TRY(filesBeneath(fs, judgement.checkpoint->roots()));
        }
    }
    return meter;
}

std::uint64_t DiskMeter::gainFrom(const Checkpoint& checkpoint) const
{
    return m_freed->gainFrom(m_files.at(&checkpoint));
}

void DiskMeter::giveUp(const Checkpoint& checkpoint)
{
    m_freed->add(m_files.at(&checkpoint));
}

std::size_t DiskMeter::reachOf(const Checkpoint& checkpoint) const
{
    return checkpoint.packs.empty() ? 1 : pack::longestChain;
}

} // namespace cairn
