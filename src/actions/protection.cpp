// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/protection.h"

#include "actions/scores.h"
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/ranking.h"
#include "catalog/runstate.h"

#include <algorithm>

namespace cairn {
namespace {

/// What to add to the reason for keeping a checkpoint that cannot be used.
std::string reservationAbout(const Validation& validation)
{
    if (validation.verdict == Verdict::Corrupt)
        return ", but damaged";
    if (!validation.finiteWeights)
        return ", but its weights are not finite";
    return validation.complete ? "" : ", but incomplete";
}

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
            if (!checkpoint.twins().empty()
                && std::ranges::count(CAIRN_TRY(validationOf(checkpoint)).findings, "twin-differs", &Finding::code) > 0)
                keep(checkpoint.path, Why::Copy, "its compressed and plain files differ");
        }
        return withLinkTargets();
    }

    KeepReasons withLinkTargets()
    {
        constexpr std::ptrdiff_t mostNamed = 3;
        const CheckpointIndex index(m_run);
        for (const Link& link : m_context.linksInto(m_run)) {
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

    /// The context reads an incremental file anew each time, and several protections ask about the same ones.
    Result<Validation> validationOf(const Checkpoint& checkpoint)
    {
        if (!m_validations.contains(checkpoint.path))
            m_validations.emplace(checkpoint.path, CAIRN_TRY(m_context.validate(checkpoint)));
        return m_validations.at(checkpoint.path);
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
                bySeries[isOfAPart ? seriesKey(promotion.source).native() : source->series] = source->path;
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
            const Validation validation = CAIRN_TRY(validationOf(*checkpoint));
            const bool isUsable = validation.isUsable() && !checkpoint->hasFinding("undersized");
            const char* condition = isFirst ? "" : " once damaged ones are passed over";
            if (isFirst || validation.finiteWeights)
                keep(checkpoint->path, Why::Best,
                     describeRank(*checkpoint, metric) + m_suffix + condition + reservationAbout(validation));
            if (isUsable)
                break;
        }
        return {};
    }

    /// Neither a save that may yet change nor a backup, which no trainer looks for, can stand in for the rest.
    bool isDependable(const Checkpoint& checkpoint) const
    {
        return checkpoint.kind == CheckpointKind::Save && !m_context.unsettled(checkpoint.modified);
    }

    Result<> protectNewest(const Sequence& newestFirst)
    {
        const Checkpoint& newest = *newestFirst.front();
        const std::string reservation = isDependable(newest) ? reservationAbout(CAIRN_TRY(validationOf(newest))) : "";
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
            const Validation validation = CAIRN_TRY(validationOf(*checkpoint));
            if (checkpoint->hasFinding("undersized")) {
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
    std::map<Path, Validation> m_validations;
};

} // namespace

void LinkSet::add(const std::vector<Link>& links)
{
    for (const Link& link : links)
        m_links.emplace(link.target, link.path);
}

std::vector<Link> LinkSet::into(const Run& run) const
{
    std::vector<Path> folders{run.path};
    for (const Mount& mount : run.mounts)
        folders.push_back(mount.target);
    std::vector<Link> found;
    for (const Path& folder : folders) {
        const auto end = m_links.lower_bound({folder.native() + '0', {}}); // '0' is the character after '/'
        for (auto link = m_links.lower_bound({folder, {}}); link != end; ++link) {
            if (isWithin(link->first, folder))
                found.push_back({link->second, run.knownAs(link->first)});
        }
    }
    return found;
}

std::vector<Link> PlanContext::linksInto(const Run& run) const
{
    std::vector<Link> all = run.links;
    std::ranges::move(links.into(run), std::back_inserter(all));
    return all;
}

std::vector<Error> PlanContext::holdsOn(const Run& run) const
{
    std::vector<Error> holds = run.holds;
    if (layoutNamed(run.layout).insistsOnListedSaves() && isLive(run))
        holds.push_back({ErrorKind::Refused,
                         {},
                         "its trainer may still be running, would list the removed saves again, and could not resume"});
    const auto newestLog =
        std::ranges::max_element(run.logs, {}, [](const TreeEntry& log) { return log.info.modified; });
    if (run.logsAreBehind && newestLog != run.logs.end() && unsettled(newestLog->info.modified))
        holds.push_back({ErrorKind::Corrupt, newestLog->path,
                         "it has just changed and ends well before the newest save, so it may be half rewritten"});
    return holds;
}

std::string describeHolds(const Run& run, const std::vector<Error>& holds)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> texts;
    for (const Error& hold : std::span(holds).first(std::min(holds.size(), mostNamed))) {
        const Path name = hold.path.empty() ? Path() : relativePath(hold.path, run.path);
        texts.push_back(Error{hold.kind, name, hold.cause}.text());
    }
    if (holds.size() > mostNamed)
        texts.push_back(fmt::format("and {} more", holds.size() - mostNamed));
    return join(texts, "; ");
}

bool lacksOnlyWhatIsElsewhere(const std::vector<Finding>& findings)
{
    return std::ranges::all_of(findings, [](const Finding& finding) {
        return finding.verdict != Verdict::Corrupt || finding.needsWhatIsElsewhere;
    });
}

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
    return checkpoint.hasFinding("unreadable");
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

Result<> expectState(FileSystem& fs, RunChange& change, const Run& run)
{
    CAIRN_TRY(expect(fs, change, pinsFile(run.path)));
    for (const Mount& mount : run.mounts)
        CAIRN_TRY(expect(fs, change, pinsFile(mount.home)));
    for (const Path& annex : run.annexes)
        CAIRN_TRY(expect(fs, change, pinsFile(annex)));
    CAIRN_TRY(expect(fs, change, rankingFile(run.path)));
    CAIRN_TRY(expect(fs, change, seriesFile(run.path)));
    return expect(fs, change, promotionFile(run.path));
}

} // namespace cairn
