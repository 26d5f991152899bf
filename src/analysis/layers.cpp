// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/layers.h"

#include "api/values/dtype.h"
#include "base/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostCheckpoints = 64;

std::vector<const Checkpoint*> checkpointsToFollow(const Run& run, std::vector<Error>& problems)
{
    std::map<std::string, std::vector<const Checkpoint*>> bySeries{{}};
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.isOriginal() && verdictOf(checkpoint.findings) == Verdict::Corrupt)
            problems.push_back({ErrorKind::Corrupt, checkpoint.path, gravestMessage(checkpoint.findings)});
        else if (checkpoint.isOriginal())
            bySeries[checkpoint.series].push_back(&checkpoint);
    }
    const auto& all =
        std::ranges::max_element(bySeries, {}, [](const auto& series) { return series.second.size(); })->second;
    std::vector<const Checkpoint*> chosen(std::min(all.size(), mostCheckpoints));
    for (std::size_t i = 0; i < chosen.size(); ++i)
        chosen[i] = all[chosen.size() > 1 ? i * (all.size() - 1) / (chosen.size() - 1) : 0];
    return chosen;
}

} // namespace

Result<Drift> driftOf(FileSystem& fs, const Run& run, const Calculator& calculator, Task& task)
{
    Drift drift;
    const std::vector<const Checkpoint*> chosen = checkpointsToFollow(run, drift.problems);
    if (chosen.size() < 2)
        return fail(ErrorKind::NotFound, run.path, "it needs two undamaged checkpoints of one series");
    std::uint64_t work = 0;
    for (const Checkpoint* checkpoint : chosen)
        work += checkpoint->bytes;
    task.begin(work);
    std::map<std::string, std::size_t> rows;
    const Checkpoint* from = chosen[0];
    for (const Checkpoint* to : std::span(chosen).subspan(1)) {
        task.describe("Following the layers to " + nameOf(to->path));
        Task quiet = task.quiet();
        const auto comparison = compareCheckpoints(fs, *from, *to, calculator, quiet, Coverage::Weights);
        CAIRN_TRY(task.advance(to->bytes));
        if (comparison.failedAs(ErrorKind::Engine))
            return Failure(comparison.error());
        if (!comparison) {
            drift.problems.push_back(comparison.error());
            from = from->owns(comparison.error().path) ? to : from;
            continue;
        }
        Drift::Interval& interval = drift.intervals.emplace_back(Drift::Interval{from->path, to->path, to->step});
        for (const LayerChange& change : changeByLayer(*comparison)) {
            const auto [row, isNew] = rows.try_emplace(change.layer, rows.size());
            if (isNew)
                drift.layers.push_back(change.layer);
            interval.changes.resize(rows.size());
            interval.changes[row->second] = change.relativeL2;
        }
        from = to;
    }
    for (Drift::Interval& interval : drift.intervals)
        interval.changes.resize(rows.size());
    return drift;
}

} // namespace cairn
