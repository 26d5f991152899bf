// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"

#include <algorithm>

namespace cairn::cli {
namespace {

struct WatchDocument {
    Items remove;
    std::vector<TranscodedDocument> shrink;
    Items archive;
    std::uint64_t freedBytes = 0;
    std::vector<std::string> warnings;
    bool applied = false;

    CAIRN_FIELDS(remove, shrink, archive, freedBytes, warnings, applied)
};

/// Tells what each round did, and a warning only when it is new. It keeps the totals for the JSON at the end.
class WatchLog {
public:
    explicit WatchLog(const Context& context)
        : m_console(context.console)
        , m_json(context.flags.json)
    {
    }

    void add(const WatchRound& round)
    {
        std::vector<std::string> warnings = textsOf(round.warnings);
        if (round.error)
            warnings.push_back(Error{{}, m_console.spell(round.error->path), round.error->cause}.text());
        for (const std::string& warning : warnings) {
            if (std::ranges::count(m_all.warnings, warning) == 0)
                m_console.warn(warning);
        }
        const std::string time = replaceAll(formatLocalTime(now()).substr(0, 19), "T", " ");
        for (const PlanItem& item : round.removed) {
            const std::string fate = takesAway(item.action) ? "" : lowered(labelOf(item.action)) + ' ';
            say(fmt::format("{}  {}{}: {}", time, fate, m_console.spell(item.path), describe(item.reasons)));
            for (const Path& part : item.parts) {
                if (part != item.path)
                    say(fmt::format("{}  {}: goes with {}", time, m_console.spell(part), nameOf(item.path)));
            }
        }
        if (!round.summary.empty())
            say(fmt::format("{}  {}", time, round.summary));
        std::fflush(stdout);
        std::ranges::move(documentsOf(m_console, removedAmong(round.removed)), std::back_inserter(m_all.remove));
        std::ranges::move(transcodedDocumentsOf(m_console, itemsWith(ItemAction::Shrink, round.removed)),
                          std::back_inserter(m_all.shrink));
        std::ranges::move(movedDocumentsOf(m_console, itemsWith(ItemAction::Archive, round.removed)),
                          std::back_inserter(m_all.archive));
        m_all.freedBytes += round.freedBytes;
        m_all.warnings = std::move(warnings);
    }

    WatchDocument document(bool applied) const
    {
        WatchDocument all = m_all;
        all.applied = applied;
        return all;
    }

    void say(const std::string& text) { m_json ? m_console.warn(text) : m_console.line(text); }

private:
    Console& m_console;
    bool m_json;
    WatchDocument m_all;
};

} // namespace

Result<int> watch(const Context& context, const WatchArguments& arguments)
{
    const auto& [client, flags, console, task] = context;
    WatchRequest request = arguments.request;
    request.rules = CAIRN_TRY(rulesFrom(arguments.rules, flags));
    request.settings = flags.settings;
    request.applies = flags.yes;
    CAIRN_TRY(checkWatch(request));
    request.folder = CAIRN_TRY(client.ask(LocateRequest{request.folder}, task)).folder;
    for (const Path& excluded : request.scope.exclude) // later rounds allow it to be gone
        CAIRN_TRY(
            client.ask(LocateRequest{excluded.is_absolute() ? withOrigin(flags.origin(), excluded) : excluded}, task));
    const std::chrono::seconds interval(
        std::clamp<std::int64_t>(arguments.interval.value_or(defaultWatchSeconds), 1, INT32_MAX));
    const bool repeats = flags.yes && !arguments.once;

    WatchLog log(context);
    if (repeats)
        log.say(fmt::format("Watching {}, with a look every {}. Ctrl+C stops.", console.spell(request.folder),
                            formatDuration(interval.count())));
    bool failed = false;
    for (bool again = true; again; again = repeats && task.sleep(interval)) {
        auto round = client.ask(request, task);
        console.clearProgress();
        if (round.failedAs(ErrorKind::Cancelled))
            break;
        if (repeats && round.failedAs(ErrorKind::Disconnected))
            round = WatchRound{.error = round.error()};
        failed = round && round->error;
        log.add(CAIRN_TRY(std::move(round)));
    }
    if (flags.json)
        console.writeJson(toJson(log.document(flags.yes)));
    else if (!flags.yes)
        console.line("Nothing was changed. Add --yes to start watching.");
    return failed && !repeats ? 1 : 0;
}

} // namespace cairn::cli
