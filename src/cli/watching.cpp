// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"

#include <algorithm>

namespace cairn::cli {
namespace {

/// Tells what each round did, and a warning only when it is new. It keeps the totals for the JSON at the end.
class WatchLog {
public:
    explicit WatchLog(const Context& context)
        : m_console(context.console)
        , m_json(context.arguments.json)
    {
    }

    void add(WatchRound round)
    {
        if (round.error)
            round.warnings.push_back(Error{{}, m_console.spell(round.error->path), round.error->cause}.text());
        for (const std::string& warning : round.warnings) {
            if (std::ranges::count(m_all.warnings, warning) == 0)
                m_console.warn(warning);
        }
        const std::string time = replaceAll(formatLocalTime(now()).substr(0, 19), "T", " ");
        for (const PlanItem& item : round.removed) {
            say(fmt::format("{}  {}: {}", time, m_console.spell(item.path), describe(item.reasons)));
            for (const Path& part : item.parts) {
                if (part != item.path)
                    say(fmt::format("{}  {}: goes with {}", time, m_console.spell(part), nameOf(item.path)));
            }
        }
        if (!round.summary.empty())
            say(fmt::format("{}  {}", time, round.summary));
        std::fflush(stdout);
        std::ranges::move(round.removed, std::back_inserter(m_all.removed));
        m_all.freedBytes += round.freedBytes;
        m_all.warnings = std::move(round.warnings);
    }

    Json toJson(bool applied) const
    {
        return {{"remove", listWithReasons(m_console, m_all.removed)},
                {"freed_bytes", m_all.freedBytes},
                {"warnings", m_all.warnings},
                {"applied", applied}};
    }

    void say(const std::string& text) { m_json ? m_console.warn(text) : m_console.line(text); }

private:
    Console& m_console;
    bool m_json;
    WatchRound m_all;
};

} // namespace

Result<int> watch(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    const WatchOptions options{arguments.rules, arguments.trashLimit, arguments.yes};
    CAIRN_TRY(checkWatch(options));
    const Path folder = CAIRN_TRY(workspace.realFolder(arguments.paths[0]));
    const std::chrono::seconds interval(
        std::clamp<std::int64_t>(arguments.interval.value_or(defaultWatchSeconds), 1, INT32_MAX));
    const bool repeats = arguments.yes && !arguments.once;

    WatchLog log(context);
    if (repeats)
        log.say(fmt::format("Watching {}, with a look every {}. Ctrl+C stops.", console.spell(folder),
                            formatDuration(interval.count())));
    bool failed = false;
    for (bool again = true; again; again = repeats && task.sleep(interval)) {
        auto round = watchOnce(workspace, folder, options, arguments.change, task);
        console.clearProgress();
        if (round.failedAs(ErrorKind::Cancelled))
            break;
        failed = round && round->error;
        log.add(CAIRN_TRY(std::move(round)));
    }
    if (arguments.json)
        console.writeJson(log.toJson(arguments.yes));
    else if (!arguments.yes)
        console.line("Nothing was changed. Add --yes to start watching.");
    return failed && !repeats ? 1 : 0;
}

} // namespace cairn::cli
