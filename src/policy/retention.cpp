// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/retention.h"

#include "base/text.h"
#include "policy/cadence.h"
#include "policy/leftovers.h"
#include "policy/peaks.h"

#include <algorithm>

namespace cairn {
namespace {

/// Whether a list that has the protection would say nothing new with the rule's reason. It decides no fate.
bool repeats(const Reason& reason, const Reason& protection)
{
    const bool isTheNewest = protection.why == Why::Newest && reason.why == Why::LastN;
    return isTheNewest || protection.text.starts_with(reason.text);
}

class Judge {
public:
    Judge(const Run& run, const RetentionRules& rules, const Facts& facts)
        : m_run(run)
        , m_rules(rules)
        , m_facts(facts)
    {
    }

    Result<RunJudgement> judge(const std::optional<RankingMetric>& metric, KeepReasons remembered)
    {
        if (m_rules.damaged
            || std::ranges::any_of(m_run.checkpoints, [this](const Checkpoint& c) { return isAtStake(c); }))
            m_protected = CAIRN_TRY(protectionsOf(m_run, m_facts));
        for (auto& [path, reasons] : remembered)
            std::ranges::move(reasons, std::back_inserter(m_protected[path]));
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            if (const auto reason = m_facts.scope.against(checkpoint))
                m_protected[checkpoint.path].push_back(*reason);
        }
        if (metric)
            m_ranked = rankEachSeries(m_run, *metric);
        for (const auto& [series, newestFirst] : seriesOf(m_run)) {
            if (isAtStake(*newestFirst.front()))
                CAIRN_TRY(applyRules(series, newestFirst, metric));
        }
        protectBases(
            m_run,
            [this](const Checkpoint& c) {
                return !m_protected[c.path].empty() || !m_wanted[c.path].empty() || !isAtStake(c)
                       || !m_damage[c.path].empty() || verdictOf(c.findings) == Verdict::Corrupt;
            },
            m_protected);

        RunJudgement result{&m_run, metric};
        for (const Checkpoint& checkpoint : m_run.checkpoints)
            result.checkpoints.push_back(CAIRN_TRY(decide(checkpoint)));
        if (m_rules.leftovers)
            CAIRN_TRY(judgeLeftovers(m_run, m_rules, m_facts, result));
        return result;
    }

private:
    /// Whether it goes unless something keeps it.
    bool isAtStake(const Checkpoint& c) const { return m_rules.thinsOut() || (m_rules.rolling && c.isRolling); }

    Result<> applyRules(const std::string& series, const Sequence& newestFirst,
                        const std::optional<RankingMetric>& metric)
    {
        const std::size_t last = m_rules.keepLast.value_or(0);
        CAIRN_TRY(fillSlots(newestFirst, last, [&](std::size_t, const Checkpoint&) {
            return Reason{Why::LastN, last == 1 ? "the last one" : fmt::format("among the last {}", last)};
        }));
        if (metric)
            CAIRN_TRY(keepBest(series, newestFirst, *metric));
        if (m_rules.keepEvery)
            keepEverySteps(newestFirst, *m_rules.keepEvery);
        if (m_rules.keepEveryEpochs)
            CAIRN_TRY(keepEveryEpochs(newestFirst, *m_rules.keepEveryEpochs));
        if (m_rules.keepNewerThan)
            keepRecent(newestFirst, *m_rules.keepNewerThan);
        return m_rules.needsSuccessor ? awaitSuccessors(newestFirst) : Result<>();
    }

    Result<bool> isDependable(const Checkpoint& checkpoint) const
    {
        if (m_facts.unsettled(checkpoint.modified))
            return false;
        return canBeReliedOn(checkpoint, CAIRN_TRY(m_facts.validate(checkpoint)));
    }

    /// Keeps the first `count` candidates that can be used. One that is NaN, half saved or suspect fills no slot, and
    /// stays only if it would have had one.
    Result<> fillSlots(const Sequence& candidates, std::size_t count,
                       const std::function<Reason(std::size_t, const Checkpoint&)>& reason)
    {
        std::size_t filled = 0;
        for (std::size_t i = 0; i < candidates.size() && filled < count; ++i) {
            const Checkpoint& candidate = *candidates[i];
            if (m_rules.needsSuccessor && m_facts.unsettled(candidate.modified))
                continue;
            const Validation validation = CAIRN_TRY(m_facts.validate(candidate));
            if (validation.verdict == Verdict::Corrupt)
                m_damage[candidate.path] = gravestMessage(validation.findings);
            else if (canBeReliedOn(candidate, validation))
                m_wanted[candidate.path].push_back(reason(++filled, candidate));
            else if (i < count && !m_rules.needsSuccessor)
                m_wanted[candidate.path].push_back(
                    {Why::Unranked, "it fills no slot: " + gravestMessage(validation.findings)});
        }
        return {};
    }

    Result<> keepBest(const std::string& series, const Sequence& all, const RankingMetric& metric)
    {
        const Sequence& ranked = m_ranked[series];
        for (const auto& [path, reasons] : neighboursOfBestPoint(m_run, all, metric))
            m_wanted[path].push_back(reasons[0]);
        // The best by a metric that the user names is the best, whichever rules are in use.
        CAIRN_TRY(fillSlots(ranked, std::max<std::size_t>(m_rules.keepBest.value_or(0), 1),
                            [&](std::size_t place, const Checkpoint& c) {
                                return Reason{Why::BestK, place == 1
                                                              ? describeRank(c, metric)
                                                              : fmt::format("number {} by {} ({})", place, metric.name,
                                                                            formatNumber(*c.metric(metric.name)))};
                            }));
        for (const Checkpoint* checkpoint : all) {
            if (m_rules.keepBest.value_or(0) > 0 && !checkpoint->metric(metric.name))
                wantUnjudged(*checkpoint, fmt::format("has no {} to be judged by", metric.name));
        }
        return {};
    }

    void wantUnjudged(const Checkpoint& checkpoint, std::string why)
    {
        if (verdictOf(checkpoint.findings) != Verdict::Corrupt)
            m_wanted[checkpoint.path].push_back({Why::Unranked, std::move(why)});
    }

    void keepEverySteps(const Sequence& all, std::int64_t every)
    {
        for (const Checkpoint* checkpoint : all) {
            if (!checkpoint->step)
                wantUnjudged(*checkpoint, "its step is unknown");
            else if (*checkpoint->step % every == 0)
                m_wanted[checkpoint->path].push_back({Why::EveryN, fmt::format("a multiple of {} steps", every)});
        }
    }

    Result<> keepEveryEpochs(const Sequence& newestFirst, double every)
    {
        std::map<std::int64_t, Sequence> byStretch;
        const auto stretches = stretchesOf(m_run, newestFirst, every);
        for (std::size_t i = 0; i < newestFirst.size(); ++i) {
            if (stretches[i])
                byStretch[*stretches[i]].push_back(newestFirst[i]);
            else
                wantUnjudged(*newestFirst[i],
                             newestFirst[i]->epoch ? "its place in its epoch is unknown" : "its epoch is unknown");
        }
        for (const auto& [stretch, saves] : byStretch) {
            CAIRN_TRY(fillSlots(saves, 1, [&](std::size_t, const Checkpoint&) {
                return Reason{Why::EveryN, "one is kept " + describeCadence(every)};
            }));
        }
        return {};
    }

    void keepRecent(const Sequence& all, std::int64_t seconds)
    {
        for (const Checkpoint* checkpoint : all) {
            if ((m_facts.time - checkpoint->modified) / nanosPerSecond < seconds)
                m_wanted[checkpoint->path].push_back({Why::Recent, "newer than " + formatDuration(seconds)});
        }
    }

    Result<> awaitSuccessors(const Sequence& newestFirst)
    {
        for (const Checkpoint* checkpoint : newestFirst) {
            if (CAIRN_TRY(isDependable(*checkpoint))) {
                if (m_wanted[checkpoint->path].empty())
                    m_wanted[checkpoint->path].push_back({Why::Recent, "it has no valid successor yet"});
                break;
            }
            m_wanted[checkpoint->path].push_back({Why::Recent, "it has no valid successor yet"});
        }
        return {};
    }

    /// Only a request to remove damage is worth reading every byte for.
    Result<std::vector<Finding>> findingsOf(const Checkpoint& checkpoint) const
    {
        return m_rules.damaged ? CAIRN_TRY(m_facts.validate(checkpoint)).findings : checkpoint.findings;
    }

    Result<Judgement> decide(const Checkpoint& checkpoint)
    {
        const std::vector<Reason>& protections = m_protected[checkpoint.path];
        const std::vector<Reason>& wanted = m_wanted[checkpoint.path];
        Judgement result{&checkpoint, protections};
        std::ranges::copy_if(wanted, std::back_inserter(result.reasons), [&](const Reason& reason) {
            return std::ranges::none_of(protections,
                                        [&](const Reason& protection) { return repeats(reason, protection); });
        });
        const std::vector<Finding> findings =
            protections.empty() ? CAIRN_TRY(findingsOf(checkpoint)) : std::vector<Finding>();
        std::string damage = protections.empty() ? m_damage[checkpoint.path] : "";
        if (verdictOf(findings) == Verdict::Corrupt)
            damage = gravestMessage(findings);
        if (!damage.empty() && m_rules.damaged && !isUnreadable(checkpoint) && !lacksOnlyWhatIsElsewhere(findings))
            return Judgement{&checkpoint, {{Why::Damaged, "damaged: " + damage}}, true};
        if (result.reasons.empty() && damage.empty() && isAtStake(checkpoint))
            return Judgement{
                &checkpoint, {{Why::NoRule, m_rules.thinsOut() ? "no rule keeps it" : "an older rolling save"}}, true};
        if (!damage.empty())
            result.reasons.push_back({Why::Damaged, (m_rules.damaged ? "it may not be damaged at all: "
                                                                     : "damaged, and removed only on request: ")
                                                        + damage});
        result.passedOver = wanted.empty() && checkpoint.isOriginal() && isAtStake(checkpoint);
        if (result.reasons.empty())
            result.reasons.push_back({Why::Other, "no rule removes it"});
        return result;
    }

    const Run& m_run;
    const RetentionRules& m_rules;
    const Facts& m_facts;
    KeepReasons m_protected;
    KeepReasons m_wanted;
    std::map<Path, std::string> m_damage;
    std::map<std::string, Sequence> m_ranked;
};

} // namespace

bool Judgement::has(Why why) const
{
    return std::ranges::count(reasons, why, &Reason::why) > 0;
}

Result<RunJudgement> judgeRun(const Run& run, const RetentionRules& rules, const std::optional<RankingMetric>& metric,
                              const Facts& facts, KeepReasons remembered)
{
    return Judge(run, rules, facts).judge(metric, std::move(remembered));
}

RunJudgement keepWhole(const Run& run)
{
    RunJudgement result{&run};
    for (const Checkpoint& checkpoint : run.checkpoints)
        result.checkpoints.push_back({&checkpoint, {{Why::Held, "its run is on hold"}}});
    return result;
}

} // namespace cairn
