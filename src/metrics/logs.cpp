// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/logs.h"

#include "base/text.h"
#include "metrics/readers.h"
#include "metrics/rowtable.h"

#include <algorithm>
#include <array>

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

/// A `.log` file may also be CSV, as Keras's is.
Result<History> readJsonOrCsvLog(ByteSource& source, const Task& task)
{
    const std::string head = CAIRN_TRY(source.head(256));
    const std::size_t end = std::min(head.find_first_of(",;\t"), head.size());
    const std::string_view rest = trimmed(std::string_view(head).substr(std::min(end + 1, head.size())));
    // A number after "epoch" makes it a line of text, and no header.
    const bool isCsv = !rest.empty() && !isDigit(rest.front()) && RowTable::isAxis(head.substr(0, end));
    return isCsv ? readCsvLog(source, task) : readJsonLinesLog(source, task);
}

// Where formats log the same metric, the earlier one here is believed.
constexpr std::array formats{
    LogFormat{[](const Path& file, std::string_view) { return !mlflowMetricName(file).empty(); }, readMlflowLog, true},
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
    const LogFormat* format;
    History history;

    /// Logs of one family are attempts at the same thing: their paths differ only in numbers, times and hosts.
    std::vector<std::string> family() const
    {
        if (!format->namedByTool) // but the number of a fold or a seed makes another experiment
            return hasWord(nameOf(file), {"fold", "seed", "trial"}) ? std::vector{file.native()}
                                                                    : wordsOf(file.native());
        const std::string folder = nameOf(file.parent_path());
        return std::ranges::count_if(folder, isDigit) >= 6 ? std::vector<std::string>() : wordsOf(folder);
    }

    /// Tools put the time in the name of the file or of its folder.
    std::string order() const
    {
        const std::string folder = replaceAll(nameOf(file.parent_path()), "offline-", "");
        if (!format->namedByTool)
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
    history = {Axis::Step, std::move(converted), {}, {}, std::move(history.problems)};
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
            Series& target = merged.series[rival == others.end() ? name : labelOf(log, **rival) + "/" + name];
            if (target.empty())
                target = std::move(points);
            else
                target.insert(target.end(), points.begin(), points.end());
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
    const auto head = source ? (*source)->head(64 * KiB) : std::string();
    if (!head)
        return false;
    if (trimmed(*head).starts_with('[') && containsAny(*head, {R"("step")", R"("epoch")"}))
        return true; // the start of an array does not parse alone
    const auto history = format->read(*memorySource(*head), {});
    // A file of one JSON object is a summary, and only a .jsonl file may have a single line so far.
    const std::size_t fewest = name.ends_with(".json") && name != "result.json" ? 2 : 1;
    return history
           && std::ranges::any_of(history->series, [&](const auto& series) { return series.second.size() >= fewest; });
}

bool isNamedAsLog(std::string_view name)
{
    if (contains(name, ".tfevents.") || name.ends_with(".wandb"))
        return true;
    return (name.ends_with(".csv") || name.ends_with(".jsonl")) && soundsLikeLog(lowered(name));
}

Result<History> readLogs(FileSystem& fs, const std::vector<Path>& files, Axis preferred, const Task& task)
{
    History merged;
    std::vector<Log> logs;
    for (const Path& file : files) {
        const LogFormat* format = formatOf(file);
        const auto source = fs.open(file);
        auto history = source ? format->read(**source, task) : Failure(source.error());
        CAIRN_TRY(task.check());
        if (!history) {
            merged.problems.push_back(history.error());
            continue;
        }
        merged.problems.insert(merged.problems.end(), history->problems.begin(), history->problems.end());
        merged.epochs.insert(merged.epochs.end(), history->epochs.begin(), history->epochs.end());
        if (!history->series.empty())
            logs.push_back({file, format, std::move(*history)});
    }
    std::ranges::stable_sort(logs, [](const Log& a, const Log& b) {
        return a.format == b.format ? naturalLess(a.order(), b.order()) : a.format < b.format;
    });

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
