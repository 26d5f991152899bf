// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/direction.h"
#include "base/text.h"
#include "metrics/readers.h"
#include "metrics/rowtable.h"
#include "metrics/textlines.h"

#include <cmath>
#include <ranges>
#include <utility>

namespace cairn {
namespace {

constexpr std::uint64_t largestTextLog = 256 * MiB;
constexpr std::size_t longestPrintedLine = 4 * KiB;
constexpr std::size_t mostLineForms = 4096;

using NamedNumber = std::pair<std::string, double>;

/// CatBoost names its scores by their sets alone.
bool judges(const std::string& name)
{
    return guessDirection(name) || name == "learn";
}

/// The lines that have the same names in the same order.
struct LineForm {
    std::vector<std::string> names;
    bool hasStep = false;
    bool hasEpoch = false;

    bool hasPlace() const { return hasStep || hasEpoch; }
    auto operator<=>(const LineForm&) const = default;
};

struct Occurrences {
    bool hasMetrics = false; ///< if not, it gives only a place
    std::size_t firstRow = 0;
    std::size_t lastRow = 0;
    bool varies = false; ///< settings that are printed at each start do not
};

struct PrintedRow {
    const std::pair<const LineForm, Occurrences>* form;
    double step;
    double epoch;
    double stepOfBar;
    std::vector<double> values;
};

class TextLogReader {
public:
    explicit TextLogReader(const std::vector<LinePattern>& patterns)
        : m_patterns(patterns)
    {
    }

    void addLine(std::string_view raw, bool isUnfinished)
    {
        constexpr std::size_t longestHeading = 60;
        if (raw.size() > longestPrintedLine || (raw.size() > longestHeading && std::ranges::none_of(raw, isDigit)))
            return;
        const std::string text = withoutTerminalCodes(raw);
        if (isUnfinished && mayBeCutInANumber(text))
            return;
        m_lastLine = text;
        for (const LinePattern& pattern : m_patterns) {
            if (const auto line = pattern.match(text))
                return add(*line);
        }
        if (!m_patterns.empty())
            return;
        // A dict may be printed right behind a bar.
        const std::size_t dict = contains(text, "%|") ? std::min(text.find("{'"), text.size()) : 0;
        for (const std::string_view part :
             {std::string_view(text).substr(0, dict), std::string_view(text).substr(dict)}) {
            if (!trimmed(part).empty())
                addUndeclared(trimmed(part));
        }
    }

    Result<History> finish(const Path& path)
    {
        std::erase_if(m_rows, [this](const PrintedRow& row) { return m_patterns.empty() && !row.form->second.varies; });
        const auto isPlaced = [](const PrintedRow& row) { return row.form->first.hasPlace(); };
        const auto hasValues = [](const PrintedRow& row) { return !row.values.empty(); };
        if (std::ranges::none_of(m_rows, hasValues))
            return fail(ErrorKind::Unsupported, path, "none of its lines repeat a pattern with a metric");
        if (std::ranges::none_of(m_rows, isPlaced))
            return fail(ErrorKind::Unsupported, path,
                        "its lines give no step or epoch, so their metrics cannot be placed");
        placeLinesThatComeFirst();
        borrowStepsOfBars();

        RowTable table;
        for (const PrintedRow& row : m_rows) {
            table.startRow();
            if (!std::isnan(row.step))
                table.set(table.column("step"), row.step);
            if (!std::isnan(row.epoch))
                table.set(table.column("epoch"), row.epoch);
            for (std::size_t i = 0; i < row.values.size(); ++i)
                table.set(table.column(row.form->first.names[i]), row.values[i]);
        }
        History history = CAIRN_TRY(std::move(table).finish(path));
        history.isRounded = true;
        return history;
    }

private:
    void addUndeclared(std::string_view text)
    {
        PrintedLine line = parsePrintedLine(text);
        const bool isPlaced = line.step || line.epoch;
        if (!m_heading.empty() && !isPlaced && line.phase.empty() && !line.progress)
            line = parsePrintedLine(text, m_heading);
        const bool repeatsTheBest = std::exchange(m_announcesTheBest, line.isAboutTheBest && text.ends_with(':'));
        const bool isOfEvaluation = isValidationMetric(line.phase) || hasWord(line.phase, {"test", "testing"});
        const bool isPartial = line.progress && line.progress->first + 1 < line.progress->second;
        // What follows `Test:` or the batches of a test, and has no phase of its own, is its result.
        const bool isHeading =
            isOfEvaluation && (line.progress || std::ranges::none_of(line.values, judges, &NamedNumber::first));
        if (isHeading || isPlaced || !line.values.empty())
            m_heading = isHeading ? line.phase : "";
        if (repeatsTheBest)
            return;

        if (line.progress && containsAny(text, {"%|", "[=", "[>", "[.", "━", "/step"})) {
            if (line.values.empty() && isDigit(text[0]) && line.progress->second >= m_mainBar.second)
                m_mainBar = *line.progress;
            if (settleBar(line))
                add(line, true);
            return;
        }
        const auto isOfValidation = [](const NamedNumber& reading) { return isValidationMetric(reading.first); };
        const bool countsEpochs = text.starts_with('[') && line.progress && !isPlaced && line.phase.empty()
                                  && std::ranges::any_of(line.values, isOfValidation);
        if (countsEpochs) // `[3/20] train_loss: 0.4 valid_loss: 0.5`
            line.epoch = line.progress->first;
        else if (isPartial && isOfEvaluation) // the score of a few batches
            line.values.clear();
        const bool mayBorrowStep = text.starts_with("{'") && line.epoch && !line.step;
        add(line, false, mayBorrowStep && m_mainBar.second > 0 ? m_mainBar.first : NAN);
    }

    /// The Hugging Face Trainer prints no step, but the bar above each dict has it, if that rises with the epochs.
    void borrowStepsOfBars()
    {
        const PrintedRow* previous = nullptr;
        for (const PrintedRow& row : m_rows) {
            if (!row.form->first.hasPlace() || row.values.empty())
                continue;
            if (std::isnan(row.stepOfBar)
                || (previous && row.epoch > previous->epoch && row.stepOfBar <= previous->stepOfBar))
                return;
            previous = &row;
        }
        for (PrintedRow& row : m_rows)
            row.step = std::isnan(row.stepOfBar) ? row.step : row.stepOfBar;
    }

    /// A file may also just lack its last line ending. Its last number then has as many decimals as the one above it.
    bool mayBeCutInANumber(std::string_view text) const
    {
        const auto decimalsOf = [](std::string_view line) { return line.substr(line.find_last_of(". :=") + 1).size(); };
        const bool endsInANumber = text.find_last_of("0123456789.e-") + 1 == text.size();
        return endsInANumber && decimalsOf(text) != decimalsOf(m_lastLine);
    }

    /// A bar within an epoch counts once it is full. One that is all there is counts the steps.
    bool settleBar(PrintedLine& line) const
    {
        const auto [done, total] = *line.progress;
        const bool isOfEvaluation = !line.values.empty() && isValidationMetric(line.values[0].first);
        if (line.epoch || m_hasEpochs || isOfEvaluation)
            return done >= total;
        line.step = line.step.value_or(done);
        return !line.values.empty();
    }

    void add(const PrintedLine& line, bool isBar = false, double stepOfBar = NAN)
    {
        if (!std::isfinite(line.step.value_or(0)) || !std::isfinite(line.epoch.value_or(0)))
            return;
        LineForm form{{}, line.step.has_value(), line.epoch.has_value()};
        PrintedRow row{nullptr, line.step.value_or(NAN), line.epoch.value_or(NAN), stepOfBar};
        for (const auto& [name, value] : line.values) {
            form.names.push_back(name);
            row.values.push_back(value);
        }
        auto known = m_forms.find(form);
        if (known == m_forms.end()) {
            const bool hasMetrics = !m_patterns.empty() || std::ranges::any_of(form.names, judges);
            if (!(hasMetrics || form.hasPlace()) || m_forms.size() == mostLineForms)
                return;
            known = m_forms.emplace(std::move(form), Occurrences{hasMetrics, m_rows.size()}).first;
        }
        Occurrences& seen = known->second;
        row.form = &*known;
        if (!seen.hasMetrics)
            row.values.clear();
        m_hasEpochs = m_hasEpochs || line.epoch;

        const bool followsItsLike =
            !m_rows.empty() && m_rows.back().form == row.form && isAtSamePlace(m_rows.back(), row);
        if (followsItsLike && (isBar || m_rows.back().values == row.values)) { // drawn again, or printed by each rank
            m_rows.back() = std::move(row);
            return;
        }
        if (seen.firstRow < m_rows.size())
            seen.varies = seen.varies || !known->first.hasPlace() || !isAtSamePlace(m_rows[seen.firstRow], row);
        seen.lastRow = m_rows.size();
        m_rows.push_back(std::move(row));
    }

    static bool isAtSamePlace(const PrintedRow& one, const PrintedRow& other)
    {
        const LineForm& form = one.form->first;
        return (!form.hasStep || one.step == other.step) && (!form.hasEpoch || one.epoch == other.epoch);
    }

    /// A line with no place belongs to the one before it, unless its kind always comes first, as before "Epoch 3 done".
    void placeLinesThatComeFirst()
    {
        std::size_t firstPlaced = SIZE_MAX;
        std::size_t lastPlaced = 0;
        for (const auto& [form, seen] : m_forms) {
            if (form.hasPlace() && (seen.varies || !m_patterns.empty())) {
                firstPlaced = std::min(firstPlaced, seen.firstRow);
                lastPlaced = std::max(lastPlaced, seen.lastRow);
            }
        }
        std::map<const LineForm*, std::size_t> counts;
        std::set<std::pair<double, double>> places;
        for (const PrintedRow& row : m_rows) {
            const LineForm& form = row.form->first;
            ++counts[&form];
            if (form.hasPlace())
                places.emplace(form.hasEpoch ? row.epoch : 0, form.hasStep ? row.step : 0);
        }
        const PrintedRow* next = nullptr;
        for (PrintedRow& row : std::views::reverse(m_rows)) {
            const auto& [form, seen] = *row.form;
            const bool comesFirst =
                seen.firstRow < firstPlaced && seen.lastRow < lastPlaced && counts[&form] == places.size();
            if (form.hasPlace()) {
                next = &row;
            } else if (comesFirst && next) {
                row.step = next->step;
                row.epoch = next->epoch;
            }
        }
    }

    const std::vector<LinePattern>& m_patterns;
    std::map<LineForm, Occurrences> m_forms;
    std::vector<PrintedRow> m_rows;
    std::string m_lastLine;
    std::string m_heading; ///< the phase that the lines above have announced
    std::pair<double, double> m_mainBar{0, 0};
    bool m_announcesTheBest = false;
    bool m_hasEpochs = false;
};

} // namespace

Result<History> readTextLog(ByteSource& source, const std::vector<LinePattern>& patterns, const Task& task)
{
    if (source.size() > largestTextLog)
        return fail(ErrorKind::Unsupported, source.path(), "it is larger than the limit of {} MiB for printed text",
                    largestTextLog / MiB);
    TextLogReader reader(patterns);
    TextLines lines(source);
    while (const auto line = CAIRN_TRY(lines.next())) {
        if (lines.number() % 1024 == 0)
            CAIRN_TRY(task.check());
        reader.addLine(*line, lines.isUnfinished());
    }
    return reader.finish(source.path());
}

} // namespace cairn
