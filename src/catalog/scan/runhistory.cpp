// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/runhistory.h"

#include "base/text.h"
#include "catalog/scan/doubts.h"
#include "catalog/scan/tracking.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "metrics/logs.h"

#include <algorithm>

namespace cairn {
namespace {

bool namesGiveSteps(const Run& run)
{
    return std::ranges::none_of(run.checkpoints, [](const Checkpoint& c) { return c.epoch && !c.step; });
}

void giveNamedScores(const History& history, Run& run)
{
    for (std::size_t i = 0; !history.scoresByName.empty() && i < run.checkpoints.size(); ++i) {
        Checkpoint& checkpoint = run.checkpoints[i];
        const std::string name = nameOf(checkpoint.path);
        for (const std::string_view spelling : {stemOf(name), withoutWrapperSuffix(name)}) {
            const auto scores = history.scoresByName.find(std::string(spelling));
            for (const auto& [metric, value] : scores == history.scoresByName.end() ? Metrics() : scores->second)
                checkpoint.metrics[metric] = value;
        }
    }
}

/// Why a file that is named as a log has no reader; empty for any other file.
std::string obstacleIn(const std::string& name, bool runHasCurves)
{
    if (!containsAny(name, {"log", "metrics", "history", "progress", "scalars", "losses", "tfevents"}))
        return {};
    const std::string_view plain = withoutWrapperSuffix(name);
    if (plain != name && isNamedAsLog(plain))
        return "it is compressed; unpack it to have it read";
    const std::string extension = extensionOf(name);
    const bool isTable = isOneOf(extension, {"parquet", "feather", "arrow", "xlsx", "xls", "ods", "db", "sqlite"});
    const bool isDump = isOneOf(extension, {"pkl", "pickle", "npy", "npz", "mat"});
    const bool isLogOfRun = hasWord(name, {"log", "logs", "metrics", "history", "progress", "scalars", "losses"})
                            && std::ranges::none_of(stemOf(name), isDigit);
    if (isLogOfRun && (isTable || (isDump && !runHasCurves)))
        return fmt::format("Cairn has no reader for a log in a .{} file; save it as CSV or JSON lines", extension);
    return {};
}

void reportUnreadLogs(FolderTree& tree, bool hasCurves, Run& run)
{
    for (const DirEntry& entry : tree.list(run.path)) {
        if (entry.info.type != FileType::File)
            continue;
        const auto isKnown = [&] {
            const Path file = run.path / entry.name;
            return std::ranges::count(run.logs, run.path / withoutWrapperSuffix(entry.name), &TreeEntry::path) > 0
                   || std::ranges::count(run.problems, file, &Error::path) > 0 || run.owner(file);
        };
        const bool isSilentOutput = !hasCurves && entry.info.size > 0 && isNamedAsOutput(entry.name)
                                    && hasWord(entry.name, {"train", "training"});
        const std::string cause = isSilentOutput
                                      ? "none of its lines repeat a pattern with a step or epoch and a metric"
                                      : obstacleIn(entry.name, hasCurves);
        if (cause.empty() || isKnown())
            continue;
        const Error problem{ErrorKind::Unsupported, run.path / entry.name, cause};
        if (!hasCurves && hasWrapperSuffix(entry.name)) // it is the run's own log, and has its best
            run.hold(problem);
        else
            run.problems.push_back(problem);
    }
}

} // namespace

Result<> readRunHistory(FolderTree& tree, const std::vector<Path>& logs, const std::vector<LinePattern>& patterns,
                        RunData& data, const Task& task)
{
    Run& run = data.run;
    History& history = data.history;
    if (!history.series.empty()) {
        std::ranges::copy(history.problems, std::back_inserter(run.problems));
    } else {
        history = CAIRN_TRY(readLogs(tree.fs(), logs, namesGiveSteps(run) ? Axis::Step : Axis::Epoch, task, patterns));
        const bool hasExactCurves = !history.isEmpty() && !history.isRounded;
        if (History tracked = hasExactCurves ? History() : CAIRN_TRY(readTrackedHistory(tree, run, task));
            !tracked.isEmpty()) {
            tracked.problems = std::move(history.problems);
            history = std::move(tracked);
        }
        holdForLogs(tree, history, run);
    }
    giveNamedScores(history, run);
    reportUnreadLogs(tree, !history.isEmpty(), run);
    return {};
}

} // namespace cairn
