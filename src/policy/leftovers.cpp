// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/leftovers.h"

#include <algorithm>

namespace cairn {
namespace {

class LeftoverJudge {
public:
    LeftoverJudge(const Run& run, const RetentionRules& rules, const Facts& facts)
        : m_rules(rules)
        , m_facts(facts)
        , m_index(run)
    {
        for (const Link& link : facts.linksInto(run))
            m_linked.insert(link.target);
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (verdictOf(checkpoint.findings) == Verdict::Corrupt)
                continue;
            m_hasUndamaged = true;
            if (checkpoint.isOriginal())
                m_lastSave = std::max(m_lastSave, checkpoint.modified);
        }
    }

    Result<std::optional<Reason>> reasonToSpare(const Leftover& leftover) const
    {
        if (m_facts.scope.touches(leftover.path))
            return Reason{Why::OutOfScope, "excluded"};
        if (auto reason = m_facts.unsettled(leftover.modified))
            return reason;
        // A writer can stall for longer than any settling time, but not past its own next save.
        const bool isCairns = nameOf(leftover.path).starts_with(doomedPrefix);
        if (m_rules.needsSuccessor && leftover.modified >= m_lastSave && !isCairns)
            return Reason{Why::BeingWritten, "it is newer than the newest save, and may yet become one"};
        if (const auto link = m_linked.lower_bound(leftover.path);
            link != m_linked.end() && isWithin(*link, leftover.path))
            return Reason{Why::LinkTarget, "a link points to it"};
        if (!m_hasUndamaged)
            return Reason{Why::Copy, "the run has no undamaged checkpoint, so this may be all that is left"};
        if (leftover.spareOf.empty())
            return std::nullopt;
        const Checkpoint* original = m_index.find(leftover.spareOf);
        if (original && !m_facts.unsettled(original->modified) && CAIRN_TRY(m_facts.validate(*original)).isSound())
            return std::nullopt;
        return Reason{Why::Copy, fmt::format("{} is not known to be sound, so this may be the only good copy",
                                             nameOf(leftover.spareOf))};
    }

private:
    const RetentionRules& m_rules;
    const Facts& m_facts;
    CheckpointIndex m_index;
    std::set<Path> m_linked;
    bool m_hasUndamaged = false;
    Timestamp m_lastSave = 0;
};

} // namespace

Result<> judgeLeftovers(const Run& run, const RetentionRules& rules, const Facts& facts, RunJudgement& result)
{
    const LeftoverJudge judge(run, rules, facts);
    for (const Leftover& leftover : run.leftovers) {
        if (const auto reason = CAIRN_TRY(judge.reasonToSpare(leftover)))
            result.sparedLeftovers.push_back({leftover.path, leftover.bytes, {*reason}});
        else
            result.leftovers.push_back({leftover.path, leftover.bytes, {{Why::Leftover, leftover.reason}}});
    }
    return {};
}

} // namespace cairn
