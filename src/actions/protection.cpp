// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/protection.h"

#include "base/text.h"
#include "catalog/ranking.h"
#include "catalog/runstate.h"

#include <algorithm>

namespace cairn {
namespace {

using Sequence = std::vector<const Checkpoint*>;

class Protector {
public:
    Protector(const Run& run, const PlanContext& context)
        : m_run(run)
        , m_context(context)
    {
    }

    Result<KeepReasons> run()
    {
        keep(m_run.promoted, Why::Best, "promoted to best");
        protectEarlierPromotions();
        keep(m_run.trainerBest, Why::Best, "the trainer's best");
        if (const Checkpoint* latest = m_run.find(m_run.latest); latest && m_run.home != m_run.path)
            keep(latest->path, Why::Newest, "the trainer's latest");
        const auto series = seriesOf(m_run);
        for (const auto& [name, newestFirst] : series) {
            m_suffix = series.size() > 1 ? " of " + name : "";
            for (const RankingMetric& metric : rankingMetrics())
                CAIRN_TRY(protectBest(name, metric));
            CAIRN_TRY(protectNewest(newestFirst));
        }
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            protectByNature(checkpoint);
            // It is judged by its plain file, but removing it would take the other as well.
            if (!checkpoint.twins().empty()
                && std::ranges::count(CAIRN_TRY(m_context.validate(checkpoint)).findings, "twin-differs",
                                      &Finding::code)
                       > 0)
                keep(checkpoint.path, Why::Copy, "its compressed and plain files differ");
        }
        return withLinkTargets();
    }

    KeepReasons withLinkTargets()
    {
        for (const std::vector<Link>* links : {&m_run.links, &m_context.links}) {
            for (const Link& link : *links) {
                if (const Checkpoint* target = m_run.owner(link.target); target && !target->owns(link.path))
                    keep(target->path, Why::LinkTarget, relativePath(link.path, m_run.path).native() + " refers to it");
            }
        }
        return std::move(m_reasons);
    }

private:
    void keep(const Path& path, Why why, std::string text)
    {
        if (!path.empty() && std::ranges::count(m_reasons[path], text, &Reason::text) == 0)
            m_reasons[path].push_back({why, std::move(text)});
    }

    /// Promoting a discriminator does not take back the promotion of its generator.
    void protectEarlierPromotions()
    {
        std::map<std::string, Path> bySeries;
        for (const Promotion& promotion : m_run.promotions) {
            for (const Checkpoint& c : m_run.checkpoints) {
                if (stateKey(m_run.path, c.path) == promotion.source)
                    bySeries[c.series] = c.path;
            }
        }
        const Checkpoint* latest = m_run.find(m_run.promoted);
        for (const auto& [series, path] : bySeries) {
            if (latest && latest->isOriginal() && series != latest->series)
                keep(path, Why::Best, "promoted to best of " + series);
        }
    }

    /// Where each model has its own log, the run's metric comes once for each: `a_log/val_loss`, `b_log/val_loss`.
    std::vector<RankingMetric> rankingMetrics() const
    {
        if (!m_run.metric)
            return {};
        std::vector<RankingMetric> metrics{*m_run.metric};
        if (m_run.metricIsChosen && m_run.ownMetric)
            metrics.push_back(*m_run.ownMetric);
        const std::string& own = m_run.metric->name;
        const std::size_t slash = own.find('/');
        for (const std::string& name : slash == std::string::npos || isValidationMetric(own.substr(0, slash))
                                           ? std::vector<std::string>()
                                           : m_run.metricNames()) {
            if (name != own && name.ends_with(own.substr(slash)))
                metrics.push_back({name, m_run.metric->direction});
        }
        return metrics;
    }

    /// If the best is damaged, the runner-up is protected with it.
    Result<> protectBest(const std::string& series, const RankingMetric& metric)
    {
        bool first = true;
        for (const Checkpoint* checkpoint : rankBy(m_run, metric)) {
            if (checkpoint->series != series)
                continue;
            keep(checkpoint->path, Why::Best,
                 describeRank(*checkpoint, metric) + m_suffix + (first ? "" : " once damaged ones are passed over"));
            first = false;
            if (CAIRN_TRY(m_context.validate(*checkpoint)).verdict != Verdict::Corrupt)
                break;
        }
        return {};
    }

    Result<> protectNewest(const Sequence& newestFirst)
    {
        const Checkpoint& newest = *newestFirst.front();
        keep(newest.path, Why::Newest, "newest" + m_suffix);
        // A restart from an earlier step makes the order of steps and the order of times disagree.
        const Checkpoint& lastWritten = *std::ranges::max(newestFirst, {}, &Checkpoint::modified);
        if (lastWritten.modified > newest.modified + 2 * nanosPerSecond) {
            keep(lastWritten.path, Why::Newest, "written last" + m_suffix);
            Sequence byTime = newestFirst;
            std::ranges::stable_sort(byTime, std::greater(), &Checkpoint::modified);
            CAIRN_TRY(protectSound(byTime));
        }
        return protectSound(newestFirst);
    }

    Result<> protectSound(const Sequence& newestFirst)
    {
        bool needSound = true;
        for (const Checkpoint* checkpoint : newestFirst) {
            // Neither a save that may yet change nor a backup, which no trainer looks for, can stand in for the rest.
            const bool dependable =
                checkpoint->kind == CheckpointKind::Save && !m_context.unsettled(checkpoint->modified);
            if (!dependable || (!needSound && !checkpoint->resumable))
                continue;
            const Validation validation = CAIRN_TRY(m_context.validate(*checkpoint));
            if (validation.isSound() && needSound && checkpoint != newestFirst.front())
                keep(checkpoint->path, Why::NewestSound, "newest that is sound" + m_suffix);
            if (validation.resumable && !needSound)
                keep(checkpoint->path, Why::NewestResumable, "newest that can resume" + m_suffix);
            needSound = needSound && !validation.isSound();
            if (validation.resumable)
                break;
        }
        return {};
    }

    void protectByNature(const Checkpoint& checkpoint)
    {
        if (checkpoint.pinned)
            keep(checkpoint.path, Why::Pinned, "pinned");
        if (const auto reason = m_context.unsettled(checkpoint.modified))
            keep(checkpoint.path, reason->why, reason->text);
        if (checkpoint.kind == CheckpointKind::Backup)
            keep(checkpoint.path, Why::Copy, "a backup that is the only copy");
        else if (checkpoint.kind == CheckpointKind::Export)
            keep(checkpoint.path, Why::Copy, "the final model");
        else if (checkpoint.kind == CheckpointKind::Kept)
            keep(checkpoint.path, Why::Copy, "a copy kept out of the trainer's reach");
        else if (!checkpoint.isOriginal())
            keep(checkpoint.path, Why::Copy, "scripts open it by name");
    }

    const Run& m_run;
    const PlanContext& m_context;
    std::string m_suffix;
    KeepReasons m_reasons;
};

} // namespace

std::optional<Reason> PlanContext::unsettled(Timestamp modified) const
{
    // A time in the future, from a server whose clock is ahead, counts as recent.
    const std::int64_t age = (now() - modified) / nanosPerSecond;
    if (settleSeconds <= 0 || age >= settleSeconds)
        return std::nullopt;
    return Reason{Why::BeingWritten, fmt::format("may still be being written (changed {} ago)", formatDuration(age))};
}

bool PlanContext::isLive(const Run& run) const
{
    return settleSeconds > 0 && now() < liveUntil(run, settleSeconds);
}

Timestamp liveUntil(const Run& run, std::int64_t settleSeconds)
{
    constexpr std::int64_t day = 86400;
    std::int64_t interval = 0;
    for (const auto& [name, newestFirst] : seriesOf(run)) {
        if (newestFirst.size() > 1)
            interval = std::max(interval, (newestFirst[0]->modified - newestFirst[1]->modified) / nanosPerSecond);
    }
    return run.modified + std::max(settleSeconds, std::min(2 * interval, day)) * nanosPerSecond;
}

bool isUnreadable(const Checkpoint& checkpoint)
{
    return std::ranges::count(checkpoint.findings, "unreadable", &Finding::code) > 0;
}

std::map<std::string, Sequence> seriesOf(const Run& run)
{
    std::map<std::string, Sequence> series;
    for (std::size_t i = run.checkpoints.size(); i-- > 0;) {
        if (run.checkpoints[i].isOriginal())
            series[run.checkpoints[i].series].push_back(&run.checkpoints[i]);
    }
    return series;
}

Result<KeepReasons> protectionsOf(const Run& run, const PlanContext& context)
{
    CAIRN_TRY(requireKnownState(run));
    return Protector(run, context).run();
}

KeepReasons protectionsOfLoose(const Run& standIn, const PlanContext& context)
{
    return Protector(standIn, context).withLinkTargets();
}

Result<> requireKnownState(const Run& run)
{
    if (run.stateProblem)
        return fail(ErrorKind::Refused, run.stateProblem->path, "{}; the run is left as it is",
                    run.stateProblem->cause);
    return {};
}

void protectBases(const Run& run, const std::function<bool(const Checkpoint&)>& isKept, KeepReasons& reasons)
{
    std::vector<const Checkpoint*> pending;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.bases.empty() && isKept(checkpoint))
            pending.push_back(&checkpoint);
    }
    for (std::size_t i = 0; i < pending.size(); ++i) {
        for (const Path& path : pending[i]->bases) {
            const Checkpoint* base = run.owner(path);
            if (base && std::ranges::count(reasons[base->path], Why::Base, &Reason::why) == 0) {
                reasons[base->path].push_back({Why::Base, "the base of " + nameOf(pending[i]->path)});
                pending.push_back(base);
            }
        }
    }
}

Result<> expectState(FileSystem& fs, RunChange& change, const Run& run)
{
    CAIRN_TRY(expect(fs, change, pinsFile(run.path)));
    CAIRN_TRY(expect(fs, change, rankingFile(run.path)));
    return expect(fs, change, promotionFile(run.path));
}

} // namespace cairn
