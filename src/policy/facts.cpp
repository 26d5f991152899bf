// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/facts.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {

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

std::vector<Link> Facts::linksInto(const Run& run) const
{
    std::vector<Link> all = run.links;
    std::ranges::move(links.into(run), std::back_inserter(all));
    return all;
}

std::vector<Error> Facts::holdsOn(const Run& run) const
{
    std::vector<Error> holds = run.holds;
    if (run.insistsOnListedSaves && isLive(run))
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

std::optional<Reason> Facts::unsettled(Timestamp modified) const
{
    // A time in the future, from a server whose clock is ahead, counts as recent.
    const std::int64_t age = (time - modified) / nanosPerSecond;
    if (settleSeconds <= 0 || age >= settleSeconds)
        return std::nullopt;
    return Reason{Why::BeingWritten, fmt::format("may still be being written (changed {} ago)", formatDuration(age))};
}

bool Facts::isLive(const Run& run) const
{
    return settleSeconds > 0 && time < liveUntil(run, settleSeconds);
}

std::optional<Reason> Facts::unfinished(const Run& run) const
{
    if (isLive(run))
        return Reason{Why::BeingWritten, "it may still be training"};
    if (run.isUnfinished)
        return Reason{Why::Other, "its training was interrupted before its end"};
    return std::nullopt;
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

Result<> requireKnownState(const Run& run)
{
    if (run.stateProblem)
        return fail(ErrorKind::Refused, run.stateProblem->path, "{}; the run is left as it is",
                    run.stateProblem->cause);
    return {};
}

} // namespace cairn
