// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/opener.h"
#include "catalog/state/evaluations.h"

namespace cairn {
namespace {

/// Compressing and stripping keep the weights, and a trainer that saves under an old name does not.
Result<bool> stillHasWeights(const Opener& opener, const Checkpoint& checkpoint, const EvaluationRecord& record)
{
    if (stampOf(checkpoint) == record.stamp)
        return true;
    const bool hasItsTime = checkpoint.modified == record.modified;
    if (record.wasCast || opener.depth < Depth::Shallow || !opener.isCheapToOpen(checkpoint))
        return hasItsTime;
    if (CAIRN_TRY(opener.read(checkpoint))->weightsSample != record.sample)
        return false;
    if (hasItsTime)
        return true;
    if (opener.depth < Depth::Deep)
        return !record.sample.empty();
    const auto identity = identityOf(opener.tree.fs(), checkpoint, opener.task);
    CAIRN_TRY(opener.task.check());
    return identity.value_or("") == record.weights;
}

/// A copy has the weights of its source, and so its scores.
void shareWithCopies(Run& run)
{
    std::map<Path, Checkpoint*> byPath;
    for (Checkpoint& checkpoint : run.checkpoints)
        byPath[checkpoint.path] = &checkpoint;
    for (Checkpoint& copy : run.checkpoints) {
        Checkpoint* source = byPath[copy.source];
        if (source && copy.evaluation)
            source->metrics.insert(copy.metrics.begin(), copy.metrics.end());
        if (source && source->evaluation)
            copy.metrics = source->metrics;
    }
}

} // namespace

Result<std::vector<std::string>> applyEvaluations(const Opener& opener, RunData& data)
{
    Run& run = data.run;
    if (opener.depth == Depth::Names || !opener.tree.find(run.path, stateFolderName))
        return {};
    std::vector<Error> problems;
    const std::vector<EvaluationRecord> records = readEvaluationRecords(opener.tree.fs(), run.path, problems);
    for (const Error& problem : problems) // it may have had the best score
        run.hold(problem);
    if (records.empty())
        return {};
    std::map<Path, Checkpoint*> byKey;
    std::map<Path, Checkpoint*> byName; // for those that have moved within the run
    for (Checkpoint& checkpoint : run.checkpoints) {
        const Path key = stateKey(run.path, checkpoint.path);
        byKey[key] = &checkpoint;
        byName.emplace(key.filename(), &checkpoint);
    }
    std::set<std::string> names;
    std::map<std::string, std::map<double, double>> curves;
    for (const EvaluationRecord& record : records) {
        const bool isInPlace = byKey.contains(record.key);
        Checkpoint* checkpoint = isInPlace ? byKey[record.key] : byName[record.key.filename()];
        const bool isItsOwn = checkpoint && CAIRN_TRY(stillHasWeights(opener, *checkpoint, record));
        if (isInPlace && !isItsOwn && checkpoint->step == record.step)
            continue; // that step was trained again
        if (isItsOwn)
            checkpoint->evaluation = {logOf(run.path, record), record.error};
        const auto step = isItsOwn && checkpoint->step ? checkpoint->step : record.step;
        for (const auto& [name, value] : record.metrics) {
            if (isItsOwn) {
                checkpoint->metrics[name] = value;
                names.insert(name);
            }
            if (step)
                curves[name][double(*step)] = value;
        }
    }
    for (auto& [name, points] : curves) {
        Series& series = data.history.series[name];
        for (const Point logged : std::exchange(series, {}))
            points.emplace(logged.step, logged.value);
        for (const auto& [step, value] : points)
            series.push_back({step, value});
        data.history.sources[name].push_back(evaluationsFolder(run.path));
    }
    shareWithCopies(run);
    return byRelevance({names.begin(), names.end()});
}

} // namespace cairn
