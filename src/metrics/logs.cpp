// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/logs.h"

#include "base/encoding.h"
#include "base/text.h"
#include "metrics/readers.h"
#include "metrics/rowtable.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

namespace cairn {
namespace {

struct LogFormat {
    bool (*named)(const Path& file, std::string_view lowerCaseName);
    Result<History> (*read)(ByteSource& source, const Task& task);
    /// A tool names such files, and starts a new one for each attempt. Others may be data, so their content decides.
    bool namedByTool = false;
};

bool soundsLikeLog(std::string_view name)
{
    return containsAny(name, {"log", "metric", "history", "result", "progress", "stats", "scalars", "loss"});
}

bool namedAsCsv(const Path&, std::string_view name)
{
    return name.ends_with(".csv") || name.ends_with(".tsv");
}

bool namedAsJsonLines(const Path&, std::string_view name)
{
    return name.ends_with(".jsonl") || name.ends_with(".ndjson")
           || (soundsLikeLog(name) && (name.ends_with(".json") || name.ends_with(".log") || name.ends_with(".txt")));
}

bool namedAsMmengineLog(const Path& file, std::string_view name)
{
    return name == "scalars.json" && nameOf(file.parent_path()) == "vis_data";
}

/// A `.log` file may also be CSV, as Keras's is.
Result<History> readJsonOrCsvLog(ByteSource& source, const Task& task)
{
    const std::string head = CAIRN_TRY(textHead(source, 256));
    const std::size_t end = std::min(head.find_first_of(",;\t"), head.size());
    const std::string_view rest = trimmed(std::string_view(head).substr(std::min(end + 1, head.size())));
    // A number after "epoch" makes it a line of text, and no header.
    const bool isCsv = !rest.empty() && !isDigit(rest.front()) && RowTable::isAxis(head.substr(0, end));
    return isCsv ? readCsvLog(source, task) : readJsonLinesLog(source, task);
}

// Where formats log the same metric, the earlier one here is believed.
constexpr std::array formats{
    LogFormat{[](const Path& file, std::string_view) { return !mlflowMetricName(file).empty(); }, readMlflowLog, true},
    LogFormat{[](const Path&, std::string_view name) { return name == "evaluations.npz"; }, readEvaluations, true},
    LogFormat{namedAsMmengineLog, readMmengineLog, true},
    LogFormat{namedAsJsonLines, readJsonOrCsvLog},
    LogFormat{namedAsCsv, readCsvLog},
    LogFormat{[](const Path&, std::string_view name) { return contains(name, ".tfevents."); }, readEventLog, true},
    LogFormat{[](const Path&, std::string_view name) { return name.ends_with(".wandb"); }, readWandbLog, true},
};

const LogFormat* formatOf(const Path& file)
{
    const std::string name = lowered(nameOf(file));
    const auto* found =
        std::ranges::find_if(formats, [&](const LogFormat& format) { return format.named(file, name); });
    return found == formats.end() ? nullptr : found;
}

struct Log {
    Path file;
    const LogFormat* format; ///< null for printed output
    History history;

    bool isNamedByTool() const { return format && format->namedByTool; }

    /// `add_scalars("loss", {"val": x})` writes the tag `loss` in a folder `loss_val`.
    bool isOfAScalarGroup() const
    {
        return isNamedByTool() && history.series.size() == 1
               && nameOf(file.parent_path()).starts_with(replaceAll(history.series.begin()->first, "/", "_") + '_');
    }

    /// Logs of one family are attempts at the same thing: their paths differ only in numbers, times and hosts.
    std::vector<std::string> family() const
    {
        if (isOfAScalarGroup())
            return {nameOf(file.parent_path())};
        if (!isNamedByTool()) // but the number of a fold or a seed makes another experiment
            return hasWord(nameOf(file), {"fold", "seed", "trial"}) ? std::vector{file.native()}
                                                                    : wordsOf(file.native());
        const std::string folder = nameOf(file.parent_path());
        return std::ranges::count_if(folder, isDigit) >= 6 ? std::vector<std::string>() : wordsOf(folder);
    }

    /// Tools put the time in the name of the file or of its folder.
    std::string order() const
    {
        const std::string folder = replaceAll(nameOf(file.parent_path()), "offline-", "");
        if (!isNamedByTool())
            return file.parent_path() / file.stem();
        return file.extension() == ".wandb" ? folder : nameOf(file);
    }
};

/// Moves an epoch-keyed log to steps, if `epochs` gives the step of any of its points.
bool convertToSteps(History& history, const Series& epochs)
{
    std::map<double, double> stepOfEpoch;
    for (const Point point : epochs)
        stepOfEpoch[point.value] = point.step;
    std::map<std::string, Series> converted;
    for (const auto& [name, points] : history.series) {
        for (const Point point : points) {
            if (const auto step = stepOfEpoch.find(point.step); step != stepOfEpoch.end())
                converted[name].push_back({step->second, point.value});
        }
    }
    if (converted.empty())
        return false;
    history.axis = Axis::Step;
    history.series = std::move(converted);
    history.resumes.clear();
    history.times.clear();
    return true;
}

/// What tells a log from another of the same format: its name, or else its folder.
std::string labelOf(const Log& log, const Log& other)
{
    return log.file.parent_path() == other.file.parent_path() ? log.file.stem().native()
                                                              : nameOf(log.file.parent_path());
}

void mergeSeries(std::vector<Log>& logs, History& merged)
{
    std::map<std::string, std::vector<const Log*>> loggers;
    for (const Log& log : logs) {
        for (const auto& [name, points] : log.history.series) {
            if (auto& others = loggers[name]; others.empty() || others[0]->format == log.format)
                others.push_back(&log);
        }
    }
    for (Log& log : logs) {
        for (auto& [name, points] : log.history.series) {
            const std::vector<const Log*>& others = loggers[name];
            if (others[0]->format != log.format)
                continue;
            const auto rival =
                std::ranges::find_if(others, [&](const Log* other) { return other->family() != log.family(); });
            std::string shown = rival == others.end() ? name : labelOf(log, **rival) + "/" + name;
            if (log.isOfAScalarGroup())
                shown = nameOf(log.file.parent_path()) + "/" + name;
            merged.sources[shown].push_back(log.file);
            Series& target = merged.series[shown];
            if (target.empty())
                target = std::move(points);
            else
                target.insert(target.end(), points.begin(), points.end());
        }
    }
}

/// A writer that is told where training resumed voids what was logged beyond that in its folder.
void applyPurges(std::vector<Log>& logs)
{
    std::map<Path, double> voidFrom;
    for (Log& log : std::views::reverse(logs)) {
        if (!contains(nameOf(log.file), ".tfevents."))
            continue;
        double& from = voidFrom.try_emplace(log.file.parent_path(), HUGE_VAL).first->second;
        const auto reaches = [&](const auto& named) { return named.second.back().step >= from; };
        if (std::ranges::any_of(log.history.series, reaches)) {
            log.history.cutAt(from);
            log.history.resumes.push_back(from);
        }
        from = std::min(from, log.history.purgedFrom.value_or(HUGE_VAL));
    }
}

/// A name such as `train.log` leaves open whether it is a table or printed output.
Result<Log> readLog(FileSystem& fs, const Path& file, const std::vector<LinePattern>& patterns, const Task& task)
{
    const SourcePtr source = CAIRN_TRY(fs.open(file));
    const bool mayBePrinted = isNamedAsOutput(nameOf(file)) || !formatOf(file);
    if (mayBePrinted && !isLog(fs, file)) {
        History printed = CAIRN_TRY(readTextLog(*source, patterns, task));
        return Log{file, nullptr, std::move(printed)};
    }
    History history = CAIRN_TRY(formatOf(file)->read(*source, task));
    return Log{file, formatOf(file), std::move(history)};
}

/// All but its curves.
void takeRecords(Log& log, History& merged)
{
    History& own = log.history;
    merged.problems.insert(merged.problems.end(), own.problems.begin(), own.problems.end());
    merged.evaluated.merge(own.evaluated);
    merged.isRounded = merged.isRounded || own.isRounded;
    if (!own.parameters.empty())
        merged.parameters = std::move(own.parameters);
    for (const auto& [checkpoint, scores] : own.scoresByName) {
        for (const auto& [name, value] : scores) {
            merged.scoresByName[checkpoint][name] = value;
            merged.sources[name] = {log.file};
        }
    }
}

} // namespace

bool isLog(FileSystem& fs, const Path& file)
{
    const LogFormat* format = formatOf(file);
    if (!format)
        return false;
    const std::string name = lowered(nameOf(file));
    if (format->namedByTool || (soundsLikeLog(name) && (namedAsCsv(file, name) || name.ends_with(".jsonl"))))
        return true; // so that the user hears of it if it cannot be read
    const auto source = fs.open(file);
    if (source.failedAs(ErrorKind::Unreadable))
        return true; // it may be the only record of which checkpoint is best
    const auto head = source ? textHead(**source, 64 * KiB) : std::string();
    if (!head)
        return false;
    if (trimmed(*head).starts_with('[') && containsAny(*head, {R"("step")", R"("epoch")"}))
        return true; // the start of an array does not parse alone
    const auto history = format->read(*memorySource(*head), {});
    // A file of one JSON object is a summary, and only a .jsonl file may have a single line so far.
    const std::size_t fewest = name.ends_with(".json") && name != "result.json" ? 2 : 1;
    const auto isLongEnough = [&](const auto& series) { return series.second.size() >= fewest; };
    return history && (std::ranges::any_of(history->series, isLongEnough) || history->scoresByName.size() >= fewest);
}

bool isNamedAsLog(std::string_view name)
{
    if (contains(name, ".tfevents.") || name.ends_with(".wandb"))
        return true;
    return (name.ends_with(".csv") || name.ends_with(".jsonl")) && soundsLikeLog(lowered(name));
}

bool isNamedByTool(const Path& file)
{
    const LogFormat* format = formatOf(file);
    return format && format->namedByTool;
}

bool isNamedAsOutput(std::string_view name)
{
    const std::size_t dot = name.rfind('.');
    const std::string_view extension = dot == std::string_view::npos ? "" : name.substr(dot + 1);
    const bool isOfABatchJob =
        extension.size() > 3 && contains("oe", extension.substr(0, 1)) && parseInteger(extension.substr(1));
    if (isOneOf(extension, {"log", "out", "err"}) || isOfABatchJob)
        return true;
    return isOneOf(extension, {"txt", ""})
           && hasWord(name, {"log", "logs", "out", "output", "stdout", "stderr", "console", "training", "loss",
                             "losses", "metrics", "history", "progress", "results"});
}

bool printsMetrics(FileSystem& fs, const Path& file, const std::vector<LinePattern>& patterns)
{
    constexpr std::uint64_t atEachEnd = 128 * KiB;
    const auto source = fs.open(file);
    if (!source)
        return false;
    const std::uint64_t size = (*source)->size();
    std::string sample = (*source)->head(atEachEnd).value_or("");
    if (size > atEachEnd) {
        const std::uint64_t start = std::max(atEachEnd, (size - atEachEnd) / 2 * 2);
        sample += (*source)->readString(start, size - start).value_or("");
    }
    return readTextLog(*memorySource(std::move(sample)), patterns, {}).has_value();
}

Result<History> readLogs(FileSystem& fs, const std::vector<Path>& files, Axis preferred, const Task& task,
                         const std::vector<LinePattern>& patterns)
{
    History merged;
    std::vector<Log> logs;
    for (const Path& file : files) {
        auto log = readLog(fs, file, patterns, task);
        CAIRN_TRY(task.check());
        if (!log) {
            merged.problems.push_back(log.error());
            continue;
        }
        takeRecords(*log, merged);
        logs.push_back(std::move(*log));
    }
    std::ranges::stable_sort(logs, [](const Log& a, const Log& b) {
        if (a.format == b.format)
            return naturalLess(a.order(), b.order());
        return !b.format || (a.format && a.format < b.format);
    });
    applyPurges(logs);
    for (const Log& log : logs)
        merged.epochs.insert(merged.epochs.end(), log.history.epochs.begin(), log.history.epochs.end());
    std::erase_if(logs, [](const Log& log) { return log.history.series.empty(); });

    for (Log& log : logs) {
        if (log.history.axis == Axis::Epoch)
            convertToSteps(log.history, merged.epochs);
    }
    const bool anyPreferred = std::ranges::any_of(logs, [&](const Log& log) { return log.history.axis == preferred; });
    merged.axis = anyPreferred || logs.empty() ? preferred : logs[0].history.axis;
    const auto timed = std::ranges::find_if(
        logs, [&](const Log& log) { return log.history.axis == merged.axis && !log.history.times.empty(); });
    for (Log& log : logs) {
        if (log.history.axis == merged.axis) {
            // Clocks of different formats have different origins.
            if (timed != logs.end() && log.format == timed->format)
                merged.times.insert(merged.times.end(), log.history.times.begin(), log.history.times.end());
            merged.resumes.insert(merged.resumes.end(), log.history.resumes.begin(), log.history.resumes.end());
            continue;
        }
        merged.problems.push_back({ErrorKind::Unsupported, log.file,
                                   "it is left out: one log counts steps and another epochs, and none gives both"});
        log.history.series.clear();
    }
    mergeSeries(logs, merged);
    merged.settle();
    return merged;
}

} // namespace cairn
