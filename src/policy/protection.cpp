// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/protection.h"

#include "base/text.h"
#include "policy/peaks.h"
#include "policy/ranking.h"

#include <algorithm>

namespace cairn {
namespace {

/// What to add to the reason for keeping a checkpoint that cannot be used.
std::string reservationAbout(const Validation& validation)
{
    if (validation.verdict == Verdict::Corrupt)
        return ", but damaged";
    if (hasFinding(validation.findings, FindingCode::Placeholder))
        return ", but its weights are only placeholders";
    if (!validation.finiteWeights)
        return ", but its weights are not finite";
    return validation.complete ? "" : ", but incomplete";
}

class Protector {
public:
    Protector(const Run& run, const Facts& facts)
        : m_run(run)
        , m_facts(facts)
    {
    }

    Result<KeepReasons> run()
    {
        keep(m_run.promoted, Why::Best, "promoted to best");
        protectEarlierPromotions();
        keep(m_run.trainerBest, Why::Best, "the trainer's best");
        for (const RecordedBest& best : m_run.otherBests)
            keep(best.path, Why::Best,
                 best.by.empty() ? "once the trainer's best" : "the trainer's best by " + best.by);
        if (const Checkpoint* latest = m_run.find(m_run.latest); latest && m_run.home != m_run.path)
            keep(latest->path, Why::Newest, "the trainer's latest");
        protectNamesakesOfLostPins();
        protectLikelyBases();
        const auto series = seriesOf(m_run);
        std::vector<std::pair<RankingMetric, std::map<std::string, Sequence>>> rankings;
        for (const RankingMetric& metric : rankingMetrics())
            rankings.emplace_back(metric, rankEachSeries(m_run, metric));
        const std::optional<RankingMetric> curve = curveMetricOf(m_run);
        for (const auto& [name, newestFirst] : series) {
            m_suffix = series.size() > 1 ? " of " + name : "";
            for (auto& [metric, ranked] : rankings)
                CAIRN_TRY(protectBest(ranked[name], metric));
            for (const auto& [path, reasons] :
                 curve ? neighboursOfBestPoint(m_run, newestFirst, *curve) : KeepReasons())
                keep(path, reasons[0].why, reasons[0].text);
            CAIRN_TRY(protectNewest(newestFirst));
        }
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            protectByNature(checkpoint);
            // It is judged by its plain file, but removing it would take the other as well.
            if (checkpoint.twins().empty())
                continue;
            if (hasFinding(CAIRN_TRY(m_facts.validate(checkpoint)).findings, FindingCode::TwinDiffers))
                keep(checkpoint.path, Why::Copy, "its compressed and plain files differ");
        }
        return withLinkTargets();
    }

    KeepReasons withLinkTargets()
    {
        constexpr std::ptrdiff_t mostNamed = 3;
        const CheckpointIndex index(m_run);
        for (const Link& link : m_facts.linksInto(m_run)) {
            const Checkpoint* target = index.owner(link.target);
            if (!target || target->owns(m_run.knownAs(link.path)))
                continue;
            if (std::ranges::count(m_reasons[target->path], Why::LinkTarget, &Reason::why) < mostNamed)
                keep(target->path, Why::LinkTarget, relativePath(link.path, m_run.path).native() + " refers to it");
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
        std::map<Path, const Checkpoint*> byKey;
        for (std::size_t i = 0; !m_run.promotions.empty() && i < m_run.checkpoints.size(); ++i) {
            for (const Path& part : m_run.checkpoints[i].roots())
                byKey[stateKey(m_run.path, part)] = &m_run.checkpoints[i];
        }
        for (const Promotion& promotion : m_run.promotions) {
            const Checkpoint* source = byKey[promotion.source];
            const bool isOfAPart = source && stateKey(m_run.path, source->path) != promotion.source;
            if (source)
                bySeries[isOfAPart ? promotion.series : source->series] = source->path;
        }
        const Checkpoint* latest = m_run.find(m_run.promoted);
        for (const auto& [series, path] : bySeries) {
            if (latest && latest->isOriginal() && path != latest->path)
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

    void protectNamesakesOfLostPins()
    {
        std::map<std::string, Path> lost;
        for (const Path& pin : m_run.lostPins)
            lost[nameOf(pin)] = relativePath(pin, m_run.path);
        for (std::size_t i = 0; !lost.empty() && i < m_run.checkpoints.size(); ++i) {
            const Path& path = m_run.checkpoints[i].path;
            if (const auto pin = lost.find(nameOf(stateKey(m_run.path, path))); pin != lost.end())
                keep(path, Why::Pinned, "it may be the pinned " + pin->second.native());
        }
    }

    /// A base that seems to be missing may only have been renamed. It is then the last whole save before its dependent.
    void protectLikelyBases()
    {
        std::map<std::string_view, const Checkpoint*> lastWhole;
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            const bool lacksItsBase = m_run.layout == "incremental" && checkpoint.bases.empty()
                                      && std::ranges::any_of(checkpoint.findings, &Finding::needsWhatIsElsewhere);
            if (!lacksItsBase && checkpoint.bases.empty())
                lastWhole[checkpoint.series] = &checkpoint;
            const Checkpoint* base = lacksItsBase ? lastWhole[checkpoint.series] : nullptr;
            if (base && !m_reasons.contains(base->path))
                keep(base->path, Why::Base, "it may be the missing base of " + nameOf(checkpoint.path));
        }
    }

    /// If the best is damaged, half saved or NaN, the runner-up is protected with it.
    Result<> protectBest(const Sequence& ranked, const RankingMetric& metric)
    {
        for (const Checkpoint* checkpoint : ranked) {
            const bool isFirst = checkpoint == ranked.front();
            const Validation validation = CAIRN_TRY(m_facts.validate(*checkpoint));

            const char* condition = isFirst ? "" : " once damaged ones are passed over";
            if (isFirst || validation.finiteWeights)
                keep(checkpoint->path, Why::Best,
                     describeRank(*checkpoint, metric) + m_suffix + condition + reservationAbout(validation));
            if (canBeReliedOn(*checkpoint, validation))
                break;
        }
        return {};
    }

    /// Neither a save that may yet change nor a backup, which no trainer looks for, can stand in for the rest.
    bool isDependable(const Checkpoint& checkpoint) const
    {
        return checkpoint.kind == CheckpointKind::Save && !m_facts.unsettled(checkpoint.modified);
    }

    Result<> protectNewest(const Sequence& newestFirst)
    {
        const Checkpoint& newest = *newestFirst.front();
        const std::string reservation =
            isDependable(newest) ? reservationAbout(CAIRN_TRY(m_facts.validate(newest))) : "";
        keep(newest.path, Why::Newest, "newest" + m_suffix + reservation);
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
        std::size_t unread = 0;
        for (const Checkpoint* checkpoint : newestFirst) {
            if (!isDependable(*checkpoint) || (!needSound && !checkpoint->resumable))
                continue;
            const Validation validation = CAIRN_TRY(m_facts.validate(*checkpoint));
            if (checkpoint->hasFinding(FindingCode::Undersized)) {
                if (validation.isUsable() && checkpoint != newestFirst.front())
                    keep(checkpoint->path, Why::NewestSound, "it may be the newest that is sound" + m_suffix);
                continue;
            }
            // One that cannot be read may be sound, but that is not known.
            if (needSound && validation.isUsable() && !validation.isSound() && ++unread <= 2
                && checkpoint != newestFirst.front())
                keep(checkpoint->path, Why::NewestSound, "no newer one is known to be sound" + m_suffix);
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
        if (const Evidence* doubt = m_run.doubtAbout(checkpoint))
            keep(checkpoint.path, Why::Unproven, doubt->why);
        if (checkpoint.pinned)
            keep(checkpoint.path, Why::Pinned, "pinned");
        if (const auto reason = m_facts.unsettled(checkpoint.modified))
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
    const Facts& m_facts;
    std::string m_suffix;
    KeepReasons m_reasons;
};

} // namespace

bool lacksOnlyWhatIsElsewhere(const std::vector<Finding>& findings)
{
    return std::ranges::all_of(findings, [](const Finding& finding) {
        return finding.verdict != Verdict::Corrupt || finding.needsWhatIsElsewhere;
    });
}

bool isUnreadable(const Checkpoint& checkpoint)
{
    return checkpoint.hasFinding(FindingCode::Unreadable);
}

Result<KeepReasons> protectionsOf(const Run& run, const Facts& facts)
{
    CAIRN_TRY(requireKnownState(run));
    return Protector(run, facts).run();
}

KeepReasons protectionsOfLoose(const Run& standIn, const Facts& facts)
{
    return Protector(standIn, facts).withLinkTargets();
}

void protectBases(const Run& run, const std::function<bool(const Checkpoint&)>& isKept, KeepReasons& reasons)
{
    std::vector<const Checkpoint*> pending;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.bases.empty() && isKept(checkpoint))
            pending.push_back(&checkpoint);
    }
    if (pending.empty())
        return;
    const CheckpointIndex index(run);
    for (std::size_t i = 0; i < pending.size(); ++i) {
        for (const Path& path : pending[i]->bases) {
            const Checkpoint* base = index.owner(path);
            if (base && std::ranges::count(reasons[base->path], Why::Base, &Reason::why) == 0) {
                reasons[base->path].push_back({Why::Base, "the base of " + nameOf(pending[i]->path)});
                pending.push_back(base);
            }
        }
    }
}

} // namespace cairn
