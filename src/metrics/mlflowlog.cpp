// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "metrics/readers.h"
#include "metrics/textlines.h"

#include <algorithm>

namespace cairn {

std::string mlflowMetricName(const Path& file)
{
    constexpr std::string_view marker = "/metrics/";
    constexpr std::size_t idLength = 32;
    const std::string_view path = file.native();
    for (std::size_t at = path.find(marker, idLength); at != std::string_view::npos; at = path.find(marker, at + 1)) {
        if (path.substr(at - idLength, idLength).find_first_not_of("0123456789abcdef") == std::string_view::npos)
            return std::string(path.substr(at + marker.size()));
    }
    return {};
}

void addMlflowMetric(History& history, const std::string& name, Series points, const Series& times)
{
    // A metric logged without steps has them all at 0, and only its order to go by.
    if (std::ranges::all_of(points, [](Point point) { return point.step == 0; })) {
        for (std::size_t i = 0; i < points.size(); ++i)
            points[i].step = double(i);
    } else {
        history.times.insert(history.times.end(), times.begin(), times.end());
    }
    if (!points.empty())
        (name == "epoch" ? history.epochs : history.series[name]) = std::move(points);
}

Result<History> readMlflowLog(ByteSource& source, const Task& task)
{
    History history;
    Series points;
    Series times;
    TextLines lines(source);
    while (const auto line = CAIRN_TRY(lines.next())) {
        CAIRN_TRY(task.check());
        std::vector<std::string_view> fields = split(trimmed(*line), ' '); // time, value, step, and perhaps a data set
        std::erase(fields, "");
        if (fields.empty() || (lines.isUnfinished() && fields.size() < 3))
            continue;
        const auto value = fields.size() > 1 ? parseNumber(fields[1]) : std::nullopt;
        const auto step = parseInteger(fields.size() > 2 ? fields[2] : "0");
        if (const auto time = parseNumber(fields[0]); time && value && step)
            times.push_back({double(*step), *time / 1000});
        if (value && step)
            points.push_back({double(*step), *value});
        else if (history.problems.empty())
            history.problems.push_back({ErrorKind::Corrupt, source.path(),
                                        fmt::format("line {} is not a time, a value and a step", lines.number())});
    }
    addMlflowMetric(history, mlflowMetricName(source.path()), std::move(points), times);
    history.settle();
    return history;
}

} // namespace cairn
