// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/storedpaths.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "metrics/logs.h"
#include "metrics/readers.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view trainerStateName = "trainer_state.json";

struct TrainerState {
    Json json;
    Timestamp written = 0;

    std::optional<std::int64_t> step() const { return integerAt(json, "global_step"); }
};

/// The states that speak for a run. The two differ if training went back to an earlier step.
struct LatestStates {
    TrainerState highest;
    std::optional<TrainerState> writtenLast;
};

/// The one at the top of the run is the newest only if training ended.
LatestStates latestStates(FolderTree& tree, Run& run)
{
    std::vector<const TreeEntry*> files;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const std::string wanted = (checkpoint.path.native() + '/').append(trainerStateName);
        const auto isState = [&](const TreeEntry& file) { return file.path.native() == wanted; };
        const auto file = std::ranges::find_if(checkpoint.files, isState);
        if (checkpoint.isOriginal() && file != checkpoint.files.end())
            files.push_back(&*file);
    }
    const auto read = [&](const TreeEntry& file) -> std::optional<TrainerState> {
        auto json = readJsonFile(tree.fs(), file.path);
        if (json)
            return TrainerState{std::move(*json), file.info.modified};
        if (json.failedAs(ErrorKind::Unreadable))
            run.hold(json.error());
        else
            run.problems.push_back(json.error());
        return std::nullopt;
    };
    LatestStates states;
    for (; !files.empty() && states.highest.json.is_null(); files.pop_back())
        states.highest = read(*files.back()).value_or(TrainerState());
    TreeEntry atTop;
    if (const DirEntry* top = tree.find(run.path, trainerStateName)) {
        atTop = {run.path / trainerStateName, top->info};
        auto state = read(atTop);
        if (state && (states.highest.json.is_null() || state->step() >= states.highest.step()))
            states.highest = std::move(*state);
        else if (state)
            files.push_back(&atTop);
    }
    const auto timeOf = [](const TreeEntry* file) { return file->info.modified; };
    std::ranges::stable_sort(files, {}, timeOf);
    const Timestamp clearlyLater = states.highest.written + 2 * nanosPerSecond;
    for (; !files.empty() && !states.writtenLast && timeOf(files.back()) > clearlyLater; files.pop_back())
        states.writtenLast = read(*files.back());
    return states;
}

History historyOf(const TrainerState& state, const Run& run)
{
    const Path file = run.path / trainerStateName;
    History history = historyFromRecords(member(state.json, "log_history"), file).value_or(History());
    history.attributeTo(file);
    return history;
}

/// Whether `other` logged something that `whole` did not. If not, only its time is out of order.
bool branchesOff(const History& other, const History& whole)
{
    return std::ranges::any_of(other.series, [&](const auto& named) {
        const auto same = whole.series.find(named.first);
        return std::ranges::any_of(named.second, [&](const Point& point) {
            const auto value = same == whole.series.end() ? std::nullopt : valueAt(same->second, point.step);
            return !std::isnan(point.value) && value != point.value;
        });
    });
}

void giveMetrics(Checkpoint& checkpoint, const History& history)
{
    for (const auto& [metric, series] : history.series) {
        if (const auto value = checkpoint.step ? valueAt(series, double(*checkpoint.step)) : std::nullopt)
            checkpoint.metrics[metric] = *value;
    }
}

/// What the state calls a metric of the Trainer's events.
std::string nameInState(const std::string& tag)
{
    if (tag.starts_with("eval/"))
        return "eval_" + tag.substr(5);
    return tag.starts_with("train/") ? tag.substr(6) : tag;
}

/// Events carry the curves on past the state, which was written at `stateTime`, and tables add scores that it lacks.
/// With no time the state is that of an earlier step, and the events may be those of the abandoned attempt.
void addOtherLogs(FolderTree& tree, const std::vector<Path>& logs, std::optional<Timestamp> stateTime, History& history,
                  const Task& task)
{
    std::vector<Path> events;
    std::vector<Path> tables;
    for (const Path& log : logs) {
        const DirEntry* entry = tree.find(log.parent_path(), nameOf(log));
        const bool isEvents = contains(nameOf(log), ".tfevents.");
        if (isEvents && entry && stateTime && entry->info.modified > *stateTime)
            events.push_back(log);
        else if (!isEvents && log.extension() != ".wandb" && nameOf(log) != trainerStateName)
            tables.push_back(log);
    }
    History later = readLogs(tree.fs(), events, Axis::Step, task).value_or(History()); // the caller sees a stop itself
    for (const auto& [tag, points] : later.series) {
        const auto known = history.series.find(nameInState(tag));
        if (known == history.series.end())
            continue;
        const double end = known->second.back().step;
        std::ranges::copy_if(points, std::back_inserter(known->second),
                             [&](const Point& point) { return point.step > end; });
        if (known->second.back().step > end)
            std::ranges::copy(later.sources[tag], std::back_inserter(history.sources[known->first]));
    }
    History scores = readLogs(tree.fs(), tables, Axis::Step, task).value_or(History());
    for (auto& [name, points] : scores.series) {
        if (scores.axis == Axis::Step && guessDirection(name)
            && history.series.try_emplace(name, std::move(points)).second)
            history.sources[name] = scores.sources[name];
    }
    history.scoresByName = std::move(scores.scoresByName);
    for (History* read : {&later, &scores})
        std::ranges::move(read->problems, std::back_inserter(history.problems));
}

bool wasStoppedEarly(const Json& callbacks)
{
    const Json& stopper = member(callbacks, "EarlyStoppingCallback");
    const auto waited = numberAt(member(stopper, "attributes"), "early_stopping_patience_counter");
    return waited && waited >= numberAt(member(stopper, "args"), "early_stopping_patience").value_or(1);
}

/// A preemption sets the same flag as early stopping does, so that alone shows no end.
/// Earlier versions did not save at the last step, so without the flag less than one interval to go counts as none.
bool hadFurtherToGo(const Json& state)
{
    const Json& callbacks = member(state, "stateful_callbacks");
    const auto value = [&](std::string_view key) { return numberAt(state, key).value_or(0); };
    if (member(member(member(callbacks, "TrainerControl"), "args"), "should_training_stop") == true)
        return value("global_step") < value("max_steps") && !wasStoppedEarly(callbacks);
    return value("global_step") + std::max(value("save_steps"), 1.0) <= value("max_steps");
}

/// Those of the save that was written last.
Contents trainingArguments(FolderTree& tree, const Run& run, const Task& task)
{
    const TreeEntry* last = nullptr;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        for (const TreeEntry& file : checkpoint.files) {
            const bool isLater = !last || file.info.modified >= last->info.modified;
            if (isLater && file.info.size < MiB
                && withoutWrapperSuffix(file.path.native()).ends_with("/training_args.bin"))
                last = &file;
        }
    }
    if (!last && !tree.find(run.path, "training_args.bin"))
        return {};
    return openFile(tree.fs(), last ? last->path : run.path / "training_args.bin", task).value_or(Contents());
}

void adoptArguments(const Contents& arguments, Run& run)
{
    const auto* pushes = std::get_if<bool>(arguments.value("push_to_hub"));
    run.uploadsItsFolder = pushes && *pushes;
    const auto* named = std::get_if<std::string>(arguments.value("metric_for_best_model"));
    const auto* isGreater = std::get_if<bool>(arguments.value("greater_is_better"));
    if (!named || !isGreater)
        return;
    const RankingMetric metric{named->starts_with("eval_") ? *named : "eval_" + *named,
                               *isGreater ? Direction::Max : Direction::Min};
    run.directions[metric.name] = metric.direction;
    if (std::ranges::count(run.metricNames(), metric.name) > 0)
        run.metric = metric;
}

/// With no arguments to go by, the metric is the one that has the recorded value, and the side on which all its other
/// values lie gives the direction.
void adoptBestValue(const Json& state, const History& history, Run& run)
{
    const auto best = numberAt(state, "best_metric");
    std::vector<std::string> names;
    for (const auto& [name, series] : history.series) {
        if (best && std::ranges::count(series, *best, &Point::value) > 0)
            names.push_back(name);
    }
    if (names.empty() || run.metric)
        return;
    const std::string name = byRelevance(names)[0];
    bool anyLower = false;
    bool anyHigher = false;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const double value = checkpoint.superseded ? *best : checkpoint.metric(name).value_or(*best);
        anyLower = anyLower || value < *best;
        anyHigher = anyHigher || value > *best;
    }
    const Direction bySide = anyLower ? Direction::Max : Direction::Min;
    run.metric = {name, anyLower != anyHigher ? bySide : guessDirection(name).value_or(bySide)};
}

/// The Trainer of transformers: `checkpoint-<step>/` folders, each with the whole history so far.
class HuggingFaceLayout final : public Layout {
public:
    std::string_view name() const override { return "huggingface"; }
    bool keepsOwnLog() const override { return true; }
    std::string_view choosesBestBy() const override { return "the best_model_checkpoint in trainer_state.json"; }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>& logs, const Task& task) const override
    {
        Run& run = data.run;
        for (Checkpoint& checkpoint : run.checkpoints)
            checkpoint.step = checkpoint.step ? checkpoint.step : checkpoint.counter;
        const LatestStates states = latestStates(tree, run);
        data.history = historyOf(states.highest, run);
        const TrainerState* current = &states.highest;
        if (History branch = states.writtenLast ? historyOf(*states.writtenLast, run) : History();
            branchesOff(branch, data.history)) {
            current = &*states.writtenLast;
            for (Checkpoint& checkpoint : run.checkpoints) {
                checkpoint.superseded = checkpoint.step > current->step();
                if (checkpoint.superseded)
                    giveMetrics(checkpoint, data.history);
            }
            data.history = std::move(branch);
        }
        data.logGoesWithCheckpoints = !data.history.series.empty() && !tree.find(run.path, trainerStateName);
        if (!data.history.series.empty())
            addOtherLogs(tree, logs, current == &states.highest ? std::optional(current->written) : std::nullopt,
                         data.history, task);
        run.isUnfinished = hadFurtherToGo(current->json);
        placeSaves(tree, data);

        const StoredPaths paths(run);
        const auto storedBest = [](const TrainerState& state) {
            return stringAt(state.json, "best_model_checkpoint").value_or("");
        };
        addRecordedBest(run, paths.findOriginal(storedBest(*current)), storedBest(*current));
        if (states.writtenLast) {
            const TrainerState& other = current == &states.highest ? *states.writtenLast : states.highest;
            if (const Checkpoint* best = paths.findOriginal(storedBest(other)); best && best->path != run.trainerBest)
                run.otherBests.push_back({best->path});
        }
        adoptArguments(trainingArguments(tree, run, task), run);
        adoptBestValue(current->json, data.history, run);
    }

private:
    static void placeSaves(FolderTree& tree, RunData& data)
    {
        for (Checkpoint& checkpoint : data.run.checkpoints) {
            // A save between two log entries has its epoch only in its own state.
            const bool isLogged = checkpoint.step && valueAt(data.history.epochs, double(*checkpoint.step));
            if (!isLogged && checkpoint.hasFile(trainerStateName)) {
                const Json own = readJsonFile(tree.fs(), checkpoint.path / trainerStateName).value_or(Json());
                checkpoint.step = checkpoint.step ? checkpoint.step : integerAt(own, "global_step");
                checkpoint.epoch = numberAt(own, "epoch");
            }
            if (!checkpoint.superseded)
                giveMetrics(checkpoint, data.history);
        }
    }
};

} // namespace

const Layout& huggingFaceLayout()
{
    static const HuggingFaceLayout layout;
    return layout;
}

} // namespace cairn
