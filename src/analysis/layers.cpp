// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/layers.h"

#include "base/text.h"
#include "formats/dtype.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostCheckpoints = 64;

/// "model_state_dict/" or "model.safetensors/", if every weight begins with it.
std::size_t sharedContainer(const std::vector<const TensorDifference*>& weights)
{
    std::string_view shared = weights.empty() ? "" : std::string_view(weights[0]->name);
    shared = shared.substr(0, shared.rfind('/') + 1);
    return std::ranges::all_of(weights, [&](const TensorDifference* t) { return t->name.starts_with(shared); })
               ? shared.size()
               : 0;
}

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

std::vector<LayerChange> changeByLayer(const Comparison& comparison)
{
    std::vector<const TensorDifference*> weights;
    for (const TensorDifference& tensor : comparison.tensors) {
        if (tensor.role == Role::Weights && tensor.distance
            && isFloating(dtypeNamed(tensor.dtypeA).value_or(DType::Bool)))
            weights.push_back(&tensor);
    }
    const std::size_t start = sharedContainer(weights);
    std::vector<LayerChange> layers;
    std::vector<double> norms;
    std::map<std::string_view, std::size_t> places;
    for (const TensorDifference* tensor : weights) {
        std::string_view name = std::string_view(tensor->name).substr(start);
        name = name.substr(0, name.find_last_of("./"));
        const auto [place, isNew] = places.try_emplace(name, layers.size());
        if (isNew) {
            layers.push_back({std::string(name)});
            norms.push_back(0);
        }
        layers[place->second].relativeL2 = std::hypot(layers[place->second].relativeL2, tensor->distance->l2);
        norms[place->second] = std::hypot(norms[place->second], tensor->distance->normA);
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        // A layer that starts at zero, as an adapter does, has changed wholly and not infinitely.
        double& change = layers[i].relativeL2;
        if (!std::isfinite(norms[i]))
            change = NAN;
        else if (change != 0)
            change /= norms[i] == 0 ? change : norms[i];
    }
    return layers;
}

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
        const auto comparison = compareCheckpoints(fs, *from, *to, calculator, quiet, Scope::Weights);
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
