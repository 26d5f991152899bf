// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/planners.h"
#include "base/text.h"
#include "catalog/layouts/layout.h"

#include <algorithm>

namespace cairn {
namespace {

using Sequence = std::vector<const Checkpoint*>;

/// Counts what removing files would free: a file with other hard links frees nothing until the last one goes.
class FreedSpace {
public:
    Result<> add(FileSystem& fs, const Path& root)
    {
        for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, root))) {
            if (entry.info.type == FileType::File
                && ++m_linksSeen[{entry.info.device, entry.info.inode}] == entry.info.links)
                m_bytes += entry.info.size;
        }
        return {};
    }

    std::uint64_t bytes() const { return m_bytes; }

private:
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> m_linksSeen;
    std::uint64_t m_bytes = 0;
};

class RunPruner {
public:
    RunPruner(const Run& run, const RetentionRules& rules, const PlanContext& context, Plan& plan)
        : m_run(run)
        , m_rules(rules)
        , m_context(context)
        , m_plan(plan)
        , m_change{run.home}
    {
    }

    Result<> plan(const std::optional<RankingMetric>& metric)
    {
        if (m_rules.thinsOut() || m_rules.damaged)
            m_protected = CAIRN_TRY(protectionsOf(m_run, m_context));
        for (const auto& [series, newestFirst] : seriesOf(m_run)) {
            CAIRN_TRY(fillSlots(newestFirst, m_rules.keepLast.value_or(0), [&](std::size_t, const Checkpoint&) {
                return Reason{Why::LastN, *m_rules.keepLast == 1 ? "the last one"
                                                                 : fmt::format("among the last {}", *m_rules.keepLast)};
            }));
            if (metric)
                CAIRN_TRY(keepBest(series, newestFirst, *metric));
            if (m_rules.keepEvery)
                keepEvery(newestFirst);
        }
        protectBases(
            m_run,
            [this](const Checkpoint& c) {
                return !m_protected[c.path].empty() || !m_wanted[c.path].empty() || !m_rules.thinsOut()
                       || !m_damage[c.path].empty() || verdictOf(c.findings) == Verdict::Corrupt;
            },
            m_protected);
        for (const Checkpoint& checkpoint : m_run.checkpoints)
            CAIRN_TRY(decide(checkpoint));
        for (const Leftover& leftover : m_run.leftovers) {
            if (m_rules.leftovers)
                CAIRN_TRY(decide(leftover));
        }
        if (m_change.steps.empty())
            return {};
        CAIRN_TRY(expectState(m_context.fs, m_change, m_run));
        m_plan.add(std::move(m_change));
        return {};
    }

private:
    /// Keeps the first `count` candidates that are not damaged.
    Result<> fillSlots(const Sequence& candidates, std::size_t count,
                       const std::function<Reason(std::size_t, const Checkpoint&)>& reason)
    {
        std::size_t filled = 0;
        for (std::size_t i = 0; i < candidates.size() && filled < count; ++i) {
            const Validation validation = CAIRN_TRY(m_context.validate(*candidates[i]));
            if (validation.verdict == Verdict::Corrupt)
                m_damage[candidates[i]->path] = gravestMessage(validation.findings);
            else
                m_wanted[candidates[i]->path].push_back(reason(++filled, *candidates[i]));
        }
        return {};
    }

    Result<> keepBest(const std::string& series, const Sequence& all, const RankingMetric& metric)
    {
        Sequence ranked = rankBy(m_run, metric);
        std::erase_if(ranked, [&](const Checkpoint* c) { return c->series != series; });
        // The best by a metric that the user names is the best, whichever rules are in use.
        CAIRN_TRY(fillSlots(ranked, std::max<std::size_t>(m_rules.keepBest.value_or(0), 1),
                            [&](std::size_t place, const Checkpoint& c) {
                                return Reason{Why::BestK, place == 1
                                                              ? describeRank(c, metric)
                                                              : fmt::format("number {} by {} ({})", place, metric.name,
                                                                            formatNumber(*c.metric(metric.name)))};
                            }));
        for (const Checkpoint* checkpoint : all) {
            if (m_rules.keepBest.value_or(0) > 0 && !checkpoint->metric(metric.name)
                && verdictOf(checkpoint->findings) != Verdict::Corrupt)
                m_wanted[checkpoint->path].push_back(
                    {Why::Unranked, fmt::format("has no {} to be judged by", metric.name)});
        }
        return {};
    }

    void keepEvery(const Sequence& all)
    {
        for (const Checkpoint* checkpoint : all) {
            if (!checkpoint->step)
                m_wanted[checkpoint->path].push_back({Why::Unranked, "its step is unknown"});
            else if (*checkpoint->step % *m_rules.keepEvery == 0)
                m_wanted[checkpoint->path].push_back(
                    {Why::EveryN, fmt::format("a multiple of {} steps", *m_rules.keepEvery)});
        }
    }

    Result<std::string> damageOf(const Checkpoint& checkpoint)
    {
        // Only a request to remove damage is worth reading every byte for.
        const auto findings =
            m_rules.damaged ? CAIRN_TRY(m_context.validate(checkpoint)).findings : checkpoint.findings;
        return verdictOf(findings) == Verdict::Corrupt ? gravestMessage(findings) : m_damage[checkpoint.path];
    }

    Result<> decide(const Checkpoint& checkpoint)
    {
        const std::vector<Reason>& protections = m_protected[checkpoint.path];
        const std::vector<Reason>& wanted = m_wanted[checkpoint.path];
        PlanItem item{checkpoint.path, checkpoint.bytes, protections};
        std::ranges::copy_if(wanted, std::back_inserter(item.reasons), [&](const Reason& reason) {
            const auto covers = [&](const Reason& p) {
                return p.text.starts_with(reason.text) || (p.why == Why::Newest && reason.why == Why::LastN);
            };
            return std::ranges::none_of(protections, covers);
        });
        const std::string damage = protections.empty() ? CAIRN_TRY(damageOf(checkpoint)) : "";
        const bool unreadable = std::ranges::count(checkpoint.findings, "unreadable", &Finding::code) > 0;

        if (!damage.empty() && m_rules.damaged && !unreadable)
            return remove(checkpoint, {Why::Damaged, "damaged: " + damage});
        if (item.reasons.empty() && damage.empty() && m_rules.thinsOut())
            return remove(checkpoint, {Why::NoRule, "no rule keeps it"});
        if (!damage.empty())
            item.reasons.push_back({Why::Damaged, "damaged, and removed only on request: " + damage});
        if (wanted.empty() && !item.reasons.empty() && checkpoint.isOriginal() && m_rules.thinsOut())
            m_plan.skipped.push_back(item);
        if (item.reasons.empty())
            item.reasons.push_back({Why::Other, "no rule removes it"});
        m_plan.keep.push_back(std::move(item));
        // The plan holds only while what it keeps is still there. A save in progress is bound to change.
        if (!m_context.unsettled(checkpoint.modified) && !unreadable)
            CAIRN_TRY(expect(m_context.fs, m_change, checkpoint));
        return {};
    }

    Result<> remove(const Checkpoint& checkpoint, Reason reason)
    {
        m_plan.items.push_back({checkpoint.path, checkpoint.bytes, {std::move(reason)}});
        for (const Path& root : checkpoint.roots())
            m_change.steps.push_back({StepKind::Trash, root});
        return expect(m_context.fs, m_change, checkpoint);
    }

    Result<std::optional<Reason>> reasonToSpare(const Leftover& leftover) const
    {
        if (auto reason = m_context.unsettled(leftover.modified))
            return reason;
        for (const std::vector<Link>* links : {&m_run.links, &m_context.links}) {
            if (std::ranges::any_of(*links, [&](const Link& link) { return isWithin(link.target, leftover.path); }))
                return Reason{Why::LinkTarget, "a link points to it"};
        }
        if (std::ranges::all_of(m_run.checkpoints,
                                [](const Checkpoint& c) { return verdictOf(c.findings) == Verdict::Corrupt; }))
            return Reason{Why::Copy, "the run has no undamaged checkpoint, so this may be all that is left"};
        if (leftover.spareOf.empty())
            return std::nullopt;
        const Checkpoint* original = m_run.find(leftover.spareOf);
        if (original && !m_context.unsettled(original->modified) && CAIRN_TRY(m_context.validate(*original)).isSound())
            return std::nullopt;
        return Reason{Why::Copy, fmt::format("{} is not known to be sound, so this may be the only good copy",
                                             nameOf(leftover.spareOf))};
    }

    Result<> decide(const Leftover& leftover)
    {
        if (std::ranges::any_of(m_change.steps, [&](const Step& step) { return isWithin(leftover.path, step.path); }))
            return {}; // it goes with its checkpoint
        if (const auto reason = CAIRN_TRY(reasonToSpare(leftover))) {
            m_plan.skipped.push_back({leftover.path, leftover.bytes, {*reason}});
            return {};
        }
        m_plan.items.push_back({leftover.path, leftover.bytes, {{Why::Leftover, leftover.reason}}});
        m_change.steps.push_back({StepKind::Trash, leftover.path});
        return expect(m_context.fs, m_change, leftover.path);
    }

    const Run& m_run;
    const RetentionRules& m_rules;
    const PlanContext& m_context;
    Plan& m_plan;
    RunChange m_change;
    KeepReasons m_protected;
    KeepReasons m_wanted;
    std::map<Path, std::string> m_damage;
};

Result<std::optional<RankingMetric>> metricFor(const Run& run, const RetentionRules& rules)
{
    CAIRN_TRY(requireKnownState(run));
    if (rules.keepBest.value_or(0) == 0 && rules.metric.isEmpty())
        return std::nullopt;
    return CAIRN_TRY(resolveMetric(run, rules.metric));
}

/// The record changes first, so that at no instant does it name a file that is gone.
Result<> rewriteRecords(FileSystem& fs, const Layout& layout, RunChange& change)
{
    std::vector<Path> removed(change.steps.size());
    std::ranges::transform(change.steps, removed.begin(), &Step::path);
    FolderTree tree(fs);
    if (auto rewrite = CAIRN_TRY(layout.recordsAfterRemoving(tree, change.run, removed))) {
        CAIRN_TRY(expect(fs, change, rewrite->file));
        change.steps.insert(change.steps.begin(), CAIRN_TRY(recordStep(fs, rewrite->file, std::move(rewrite->text))));
    }
    return {};
}

void noteDoubts(const Run& run, const RetentionRules& rules, Plan& plan)
{
    if (!rules.thinsOut() || !rules.metric.isEmpty() || !run.promoted.empty() || !run.trainerBest.empty())
        return;
    if (run.best.empty())
        plan.notes.push_back(
            fmt::format("{}: its best checkpoint is unknown, so none is kept for being the best.", nameOf(run.path)));
    else
        plan.notes.push_back(fmt::format("{}: the trainer recorded no best, so the one with the {} is taken to be it.",
                                         nameOf(run.path), run.whyBest));
}

} // namespace

Result<> checkRules(const RetentionRules& rules)
{
    if (!rules.thinsOut() && !rules.leftovers && !rules.damaged)
        return fail(ErrorKind::Usage, {},
                    "no rule is given: say which checkpoints to keep, or ask for leftovers to go");
    if (rules.keepEvery.value_or(1) < 1)
        return fail(ErrorKind::Usage, {}, "the number of steps between kept checkpoints must be at least 1");
    return {};
}

Result<Plan> planPrune(const std::vector<Run>& runs, const RetentionRules& rules, const PlanContext& context)
{
    CAIRN_TRY(checkRules(rules));
    Plan plan{Operation::Prune};
    plan.permanent = rules.permanent;
    std::size_t passedOver = 0;
    for (const Run& run : runs) {
        const auto metric = metricFor(run, rules);
        if (metric) {
            noteDoubts(run, rules, plan);
            CAIRN_TRY(RunPruner(run, rules, context, plan).plan(*metric));
        } else if (++passedOver == runs.size()) {
            return Failure(metric.error());
        } else {
            plan.skipped.push_back({run.path, run.bytes, {{Why::Other, metric.error().cause}}});
        }
    }
    FreedSpace freed;
    for (RunChange& change : plan.changes) {
        for (const Step& step : change.steps)
            CAIRN_TRY(freed.add(context.fs, step.path));
        CAIRN_TRY(
            rewriteRecords(context.fs, layoutNamed(std::ranges::find(runs, change.run, &Run::home)->layout), change));
    }
    plan.freedBytes = freed.bytes();
    return plan;
}

} // namespace cairn
