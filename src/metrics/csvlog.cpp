// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "metrics/readers.h"
#include "metrics/rowtable.h"
#include "metrics/textlines.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t maxLinesBeforeHeader = 50;

using Cells = std::vector<std::string>;

/// Returns false if a quoted cell is still open.
bool splitCells(std::string_view line, char separator, Cells& cells)
{
    cells.assign(1, {});
    bool quoted = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char c = line[i];
        if (c == '"' && quoted && i + 1 < line.size() && line[i + 1] == '"')
            cells.back() += line[++i];
        else if (c == '"' && (quoted || trimmed(cells.back()).empty()))
            quoted = !quoted;
        else if (c != separator || quoted)
            cells.back() += c;
        else
            cells.emplace_back();
    }
    for (std::string& cell : cells) {
        if (contains(cell, "\xc2\xa0"))
            cell = replaceAll(cell, "\xc2\xa0", " ");
        if (const std::string_view bare = trimmed(cell); bare.size() != cell.size())
            cell = std::string(bare);
    }
    return !quoted;
}

bool isHeader(const Cells& cells)
{
    if (cells.size() < 2 || parseNumber(cells[0]))
        return false;
    const auto isInteger = [](const std::string& cell) { return parseInteger(cell).has_value(); };
    const auto isNumber = [](const std::string& cell) { return parseNumber(cell).has_value(); };
    if (std::ranges::any_of(cells, RowTable::isAxis))
        return std::ranges::none_of(cells, isInteger);
    return std::ranges::none_of(cells, isNumber) && std::ranges::any_of(cells, RowTable::namesCheckpoint);
}

/// Whether `text` is digits in groups of three, as "1,234,567" is for a comma.
bool isGrouped(std::string_view text, char mark)
{
    if (text.size() <= 4 || text[text.size() - 4] != mark)
        return false;
    const auto groups = split(text.substr(text.starts_with('-') ? 1 : 0), mark);
    return groups[0].size() <= 3 && !groups[0].starts_with('0')
           && std::ranges::all_of(groups, [&](const std::string_view& group) {
                  return parseInteger(group) && (&group == groups.data() || group.size() == 3);
              });
}

/// As "1,234" could for a comma, and "0,234" or "1,234,567" could not.
bool couldBeDecimalOrThousands(std::string_view cell, char mark)
{
    return isGrouped(cell, mark) && std::ranges::count(cell, mark) == 1;
}

/// Without a percent sign or the spaces and apostrophes that group digits, and with a plain minus.
std::string withoutOrnaments(std::string_view cell)
{
    std::string text = replaceAll(cell.substr(0, cell.size() - (cell.ends_with('%') ? 1 : 0)), "\xe2\x88\x92", "-");
    for (const std::string_view grouping : {" ", "\xe2\x80\xaf", "'"})
        text = replaceAll(text, grouping, "");
    return text;
}

/// Depends on no other cell. "1,234" is thousands in a step or epoch, and in a file separated by commas.
/// "1.234" is thousands only in a step or epoch of a file separated by semicolons.
std::optional<double> numberIn(std::string_view cell, char separator, bool isAxis)
{
    if (const auto plain = parseNumber(cell)) {
        const bool pointGroups = separator == ';' && isAxis && isGrouped(cell, '.');
        return pointGroups ? parseNumber(replaceAll(cell, ".", "")) : plain;
    }
    if (cell.starts_with("tensor(") || cell.starts_with("np.float")) { // printed by Python, not converted
        cell.remove_prefix(cell.find('(') + 1);
        return parseNumber(cell.substr(0, cell.find_first_of(",)")));
    }
    if (isAxis && contains(cell, "/")) // "3/10"
        return parseNumber(trimmed(cell.substr(0, cell.find('/'))));
    const std::string text = withoutOrnaments(cell);
    const std::size_t comma = text.rfind(',');
    const std::size_t point = text.rfind('.');
    if (comma == std::string::npos)
        return parseNumber(text);
    const bool isDecimalComma = !isAxis && separator != ',' && couldBeDecimalOrThousands(text, ',');
    if (!isDecimalComma && isGrouped(text.substr(0, point), ','))
        return parseNumber(replaceAll(text, ",", ""));
    if (point != std::string::npos && !isGrouped(text.substr(0, comma), '.'))
        return std::nullopt;
    return parseNumber(replaceAll(replaceAll(text, ".", ""), ",", "."));
}

class CsvReader {
public:
    explicit CsvReader(ByteSource& source)
        : m_path(source.path())
        , m_lines(source)
    {
    }

    Result<History> read(const Task& task)
    {
        CAIRN_TRY(findHeader());
        Cells cells;
        while (CAIRN_TRY(nextRow(cells))) {
            if (m_lines.number() % 4096 == 0)
                CAIRN_TRY(task.check());
            if (isHeader(cells)) // written again after a resume, perhaps with other columns
                useHeader(cells);
            else if (!m_lines.isUnfinished() || cells.size() >= m_columns.size())
                addRow(cells);
        }
        History history = CAIRN_TRY(std::move(m_table).finish(m_path));
        noteDoubtfulMark();
        for (const Column& column : m_columns) {
            if (column.hasNumbers && !column.firstText.empty())
                note(column.firstText);
        }
        if (!m_note.empty())
            history.problems.push_back({ErrorKind::Corrupt, m_path, m_note});
        return history;
    }

private:
    struct Column {
        std::size_t id;
        bool isAxis;
        bool hasNumbers = false;
        std::string firstText; ///< a note on the first cell that was no number
    };

    Result<> findHeader()
    {
        Cells cells;
        while (auto line = CAIRN_TRY(m_lines.next())) {
            if (line->starts_with('#'))
                line = trimmed(line->substr(1));
            for (const char separator : {',', ';', '\t', '|'}) {
                if (splitCells(*line, separator, cells) && isHeader(cells)
                    && std::ranges::count(cells, "") + 1 < std::ssize(cells)) {
                    m_separator = separator;
                    useHeader(cells);
                    return {};
                }
            }
            if (m_lines.number() > maxLinesBeforeHeader)
                break;
        }
        return fail(ErrorKind::Unsupported, m_path, "it has no header with a step or epoch column");
    }

    Result<bool> nextRow(Cells& cells)
    {
        const auto line = CAIRN_TRY(m_lines.next());
        if (!line || splitCells(*line, m_separator, cells))
            return line.has_value();
        std::string joined(*line); // a quoted cell may span a few lines
        for (int extra = 0; extra < 32 && !splitCells(joined, m_separator, cells); ++extra)
            joined.append(" ").append(CAIRN_TRY(m_lines.next()).value_or("\""));
        return true;
    }

    void useHeader(const Cells& names)
    {
        m_columns.clear();
        std::map<std::string_view, int> seen;
        for (const std::string& name : names) {
            const int earlier = name.empty() ? 0 : seen[name]++;
            const std::string unique = earlier == 0 ? name : fmt::format("{}.{}", name, earlier);
            m_columns.push_back({m_table.column(unique), RowTable::isAxis(unique)});
        }
    }

    void addRow(Cells& cells)
    {
        while (!cells.empty() && cells.back().empty())
            cells.pop_back();
        if (cells.empty() || cells[0].starts_with('#'))
            return;
        if (cells.size() > m_columns.size()) {
            note(fmt::format("line {} has {} cells under {} headings, and was left out", m_lines.number(), cells.size(),
                             m_columns.size()));
            return;
        }
        // A row with text for its step, such as a total, would otherwise be taken for part of the row before it.
        for (std::size_t i = 0; i < cells.size(); ++i) {
            if (m_columns[i].isAxis && !isBlank(cells[i]) && !numberIn(cells[i], m_separator, true)) {
                note(fmt::format("line {} has '{}' for its step or epoch, and was left out", m_lines.number(),
                                 cells[i].substr(0, 40)));
                return;
            }
        }
        m_table.startRow();
        for (std::size_t i = 0; i < cells.size(); ++i) {
            Column& column = m_columns[i];
            if (isBlank(cells[i]))
                continue;
            if (const auto value = numberIn(cells[i], m_separator, column.isAxis)) {
                if (!column.isAxis)
                    recordMarks(cells[i]);
                m_table.set(column.id, *value);
                column.hasNumbers = true;
                continue;
            }
            m_table.setText(column.id, cells[i]);
            if (column.firstText.empty())
                column.firstText = fmt::format("line {}: '{}' is not a number, and was left out", m_lines.number(),
                                               cells[i].substr(0, 40));
        }
    }

    static bool isBlank(std::string_view cell)
    {
        return isOneOf(cell, {"", "-", "NA", "N/A", "n/a", "#N/A", "None", "null", "NULL"});
    }

    /// Gathers what noteDoubtfulMark() needs. None of it bears on how a cell is read.
    void recordMarks(std::string_view cell)
    {
        const auto place = [&] { return fmt::format("line {}: '{}'", m_lines.number(), cell); };
        if (m_separator != ',') {
            if (m_firstDoubtfulPoint.empty() && couldBeDecimalOrThousands(cell, '.'))
                m_firstDoubtfulPoint = place();
            if (m_hasDecimalCommas)
                return;
        }
        const bool hasLoneComma = std::ranges::count(cell, ',') == 1 && !containsAny(cell, {".", "("});
        if (!hasLoneComma)
            return;
        if (!couldBeDecimalOrThousands(withoutOrnaments(cell), ','))
            m_hasDecimalCommas = true;
        else if (m_firstDoubtfulComma.empty())
            m_firstDoubtfulComma = place();
    }

    /// Tells of a number such as "1,234" or "1.234" unless the rest of the file agrees with how it was read.
    void noteDoubtfulMark()
    {
        if (!m_firstDoubtfulComma.empty()) {
            if (m_separator == ',')
                note(m_firstDoubtfulComma + " could have a decimal comma, but was read as thousands");
            else if (m_separator != ';' && !m_hasDecimalCommas)
                note(m_firstDoubtfulComma + " could be thousands, but was read with a decimal comma");
        }
        if (!m_firstDoubtfulPoint.empty() && m_hasDecimalCommas)
            note(m_firstDoubtfulPoint + " could be thousands, but was read with a decimal point");
    }

    /// One note is enough to send the user to the file.
    void note(const std::string& text)
    {
        if (m_note.empty())
            m_note = text;
    }

    const Path& m_path;
    TextLines m_lines;
    RowTable m_table;
    char m_separator = ',';
    std::vector<Column> m_columns;
    std::string m_note;
    std::string m_firstDoubtfulComma;
    std::string m_firstDoubtfulPoint;
    bool m_hasDecimalCommas = false;
};

} // namespace

Result<History> readCsvLog(ByteSource& source, const Task& task)
{
    return CsvReader(source).read(task);
}

} // namespace cairn
