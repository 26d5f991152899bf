// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "metrics/readers.h"
#include "metrics/rowtable.h"
#include "metrics/textlines.h"

namespace cairn {
namespace {

constexpr std::uint64_t largestArray = 512 * MiB; // unlike lines, one array of records is parsed whole

/// Nested objects give names joined with `/`; one called `metrics` adds nothing to them.
void addFields(RowTable& table, const Json& record, const std::string& prefix)
{
    for (const auto& field : record.items()) {
        const std::string name = prefix + field.key();
        const Json& value = field.value();
        if (value.is_number()) {
            table.set(table.column(name), value.get<double>());
        } else if (value.is_object() && name.size() < 1024 && !isOneOf(name, {"config", "args", "hparams"})) {
            addFields(table, value, name == "metrics" ? "" : name + "/");
        } else if (const auto* text = value.get_ptr<const std::string*>()) {
            if (const auto number = parseNumber(trimmed(*text)))
                table.set(table.column(name), *number);
            else
                table.setText(table.column(name), *text);
        }
    }
}

void addRecords(RowTable& table, const Json& records)
{
    if (records.is_object()) {
        table.startRow();
        addFields(table, records, {});
    } else if (records.is_array()) {
        for (const Json& record : records)
            addRecords(table, record);
    }
}

/// `adjust` sees each whole line's record first.
Result<History> readRecordLines(ByteSource& source, const Task& task, const std::function<void(Json&)>& adjust)
{
    RowTable table;
    TextLines lines(source);
    std::size_t damaged = 0;
    std::size_t firstDamaged = 0;
    while (const auto line = CAIRN_TRY(lines.next())) {
        if (lines.number() % 1024 == 0)
            CAIRN_TRY(task.check());
        std::string_view text = trimmed(*line);
        text.remove_suffix(text.ends_with(',') ? 1 : 0);
        if (!contains(text, "{"))
            continue;
        if (auto record = parseJson(text, source.path())) {
            adjust(*record);
            addRecords(table, *record);
            continue;
        }
        if (!lines.isUnfinished() && damaged++ == 0)
            firstDamaged = lines.number();
        // A resumed trainer appends its first record to the line that the crash cut off.
        if (const std::size_t start = text.rfind("{\"");
            start > 0 && start != std::string_view::npos && !lines.isUnfinished())
            addRecords(table, parseJson(text.substr(start), source.path()).value_or(Json()));
    }
    History history = CAIRN_TRY(std::move(table).finish(source.path()));
    if (damaged > 0)
        history.problems.push_back(
            {ErrorKind::Corrupt, source.path(),
             fmt::format("{} could not be read as JSON, first line {}", countOf(damaged, "line"), firstDamaged)});
    return history;
}

} // namespace

Result<History> readJsonLinesLog(ByteSource& source, const Task& task)
{
    if (trimmed(CAIRN_TRY(textHead(source, 64))).starts_with('[') && source.size() <= largestArray) {
        if (const auto records = parseJson(CAIRN_TRY(textHead(source, largestArray)), source.path()))
            return historyFromRecords(*records, source.path());
    }
    return readRecordLines(source, task, [](Json&) {});
}

Result<History> readMmengineLog(ByteSource& source, const Task& task)
{
    bool isByEpoch = false;
    std::set<std::string> evaluated;
    const auto adjust = [&](Json& record) {
        if (!record.contains("step"))
            return;
        isByEpoch = isByEpoch || record.contains("epoch");
        const bool isOfTraining = record.contains("epoch") || record.contains("iter") || record.contains("lr");
        if (!isOfTraining) {
            record.erase("time");
            record.erase("data_time");
            for (const auto& field : record.items())
                evaluated.insert(field.key());
        }
        if (!isByEpoch)
            return;
        if (!isOfTraining)
            record["epoch"] = Json(record["step"]);
        record.erase("step");
        record.erase("iter");
    };
    History history = CAIRN_TRY(readRecordLines(source, task, adjust));
    history.evaluated = std::move(evaluated);
    return history;
}

Result<History> historyFromRecords(const Json& records, const Path& path)
{
    RowTable table;
    addRecords(table, records);
    return std::move(table).finish(path);
}

} // namespace cairn
