// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/comparisonrows.h"

#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>
#include <array>

namespace cairn::app {
namespace {

struct TensorLine {
    TensorChange kind;
    std::string_view name;
    const TensorDifference* difference = nullptr; ///< null if it is on one side only
};

TensorChange kindOf(const TensorDifference& tensor)
{
    if (tensor.shapeA != tensor.shapeB)
        return TensorChange::Reshaped;
    return tensor.equal ? TensorChange::Unchanged : TensorChange::Changed;
}

Cell cellOf(const TensorLine& line, int column)
{
    // In the order of the enumeration.
    constexpr std::array labels{"changed", "unchanged", "added", "removed", "reshaped"};
    constexpr std::array tones{Tone::Accent, Tone::Muted, Tone::Good, Tone::Bad, Tone::Warning};
    constexpr std::array fields{&Distance::relativeL2, &Distance::l2, &Distance::maxAbs, &Distance::cosine};
    if (column == 0)
        return {shown(line.name)};
    if (column > 1)
        return numberCell(line.difference && line.difference->distance
                              ? std::optional(*line.difference->distance.*fields.at(column - 2))
                              : std::nullopt);
    Cell cell = badgeCell(tr(labels.at(std::size_t(line.kind))), tones.at(std::size_t(line.kind)));
    if (const std::string change = line.difference ? describeChange(*line.difference) : ""; !change.empty())
        cell.badges.append({shown(change), Tone::Muted});
    return cell;
}

struct ValueLine {
    QString kind;
    ValueDifference value;
    bool differs = false;
    std::optional<Direction> direction;
};

void addPaired(std::vector<ValueLine>& lines, const QString& kind, const std::vector<StoredValue>& a,
               const std::vector<StoredValue>& b)
{
    std::map<std::string, ValueDifference> byName;
    for (const StoredValue& stored : a)
        byName[stored.name].a = stored.value;
    for (const StoredValue& stored : b)
        byName[stored.name].b = stored.value;
    const auto first = std::ssize(lines);
    for (const auto& [name, sides] : byName)
        lines.push_back({kind, {name, sides.a, sides.b}, sides.a != sides.b});
    std::stable_partition(lines.begin() + first, lines.end(), std::mem_fn(&ValueLine::differs));
}

std::vector<StoredValue> asValues(const Metrics& metrics)
{
    std::vector<StoredValue> values;
    for (const auto& [name, value] : metrics)
        values.push_back({name, value});
    return values;
}

Cell markOf(const ValueLine& line)
{
    const auto* a = line.value.a ? std::get_if<double>(&*line.value.a) : nullptr;
    const auto* b = line.value.b ? std::get_if<double>(&*line.value.b) : nullptr;
    if (line.differs && line.direction && a && b
        && (isBetter(*a, *b, *line.direction) || isBetter(*b, *a, *line.direction)))
        return badgeCell(isBetter(*a, *b, *line.direction) ? tr("A is better") : tr("B is better"), Tone::Good);
    return line.differs ? badgeCell(tr("differs"), Tone::Accent) : Cell();
}

} // namespace

Rows tensorDifferenceRows(const std::shared_ptr<const Comparison>& comparison, std::optional<TensorChange> kind,
                          const std::string& filter)
{
    const auto lines = std::make_shared<std::vector<TensorLine>>();
    const auto add = [&, wanted = lowered(filter)](TensorLine line) {
        if (kind.value_or(line.kind) == line.kind && contains(lowered(line.name), wanted))
            lines->push_back(line);
    };
    for (const TensorDifference& tensor : comparison->tensors)
        add({kindOf(tensor), tensor.name, &tensor});
    for (const std::string& name : comparison->onlyInA)
        add({TensorChange::Removed, name});
    for (const std::string& name : comparison->onlyInB)
        add({TensorChange::Added, name});
    return {{{tr("Tensor"), tr("Its name in A")},
             {tr("Change"), tr("How B differs from A")},
             {tr("Relative L2"), tr("The norm of B − A over the norm of A"), true},
             {tr("L2"), tr("The norm of B − A"), true},
             {tr("Max abs"), tr("The largest change in one element"), true},
             {tr("Cosine"), tr("1 if A and B point the same way"), true}},
            lines->size(),
            [lines, comparison](std::size_t row, int column) { return cellOf((*lines)[row], column); },
            {},
            [lines](std::size_t row) {
                const TensorLine& line = (*lines)[row];
                if (line.difference)
                    return line.difference->name + '\n' + line.difference->nameInB;
                return line.kind == TensorChange::Added ? '\n' + std::string(line.name) : std::string(line.name) + '\n';
            }};
}

Rows sideBySideRows(const Side& a, const Side& b, const Comparison& comparison, const std::string& filter)
{
    const auto lines = std::make_shared<std::vector<ValueLine>>();
    addPaired(*lines, tr("metric"), asValues(a.metrics), asValues(b.metrics));
    std::map<std::string, std::size_t> ranks;
    std::vector<std::string> names;
    for (const ValueLine& line : *lines)
        names.push_back(line.value.name);
    for (const std::string& name : byRelevance(names))
        ranks.emplace(name, ranks.size());
    std::ranges::sort(*lines, {}, [&](const ValueLine& line) { return ranks.at(line.value.name); });
    for (ValueLine& line : *lines)
        line.direction = guessDirection(line.value.name);
    addPaired(*lines, tr("config"), a.parameters, b.parameters);
    // A run logs dozens of gauges, which would push the parameters out of sight.
    constexpr std::size_t leadingMetrics = 4;
    std::ranges::stable_sort(*lines, {}, [&](const ValueLine& line) {
        const bool isMinor = line.kind == tr("metric") && ranks.at(line.value.name) >= leadingMetrics;
        return std::pair(!line.differs, isMinor);
    });
    const QString stored = tr("stored");
    for (const ValueDifference& value : comparison.values)
        lines->push_back({stored, value, true});
    for (const StoredValue& same : comparison.sameValues)
        lines->push_back({stored, {same.name, same.value, same.value}});
    std::erase_if(*lines, [wanted = lowered(filter)](const ValueLine& line) {
        return !contains(lowered(line.value.name), wanted);
    });
    return {{{tr("Name"), tr("A metric, a parameter of the run, or a value stored in the checkpoint")},
             {tr("Kind"), tr("Where it comes from")},
             {tr("A"), a.name},
             {tr("B"), b.name},
             {tr("Difference"), tr("Empty if they are the same")}},
            lines->size(),
            [lines](std::size_t row, int column) {
                const ValueLine& line = (*lines)[row];
                if (column < 2)
                    return column == 0 ? Cell{shown(line.value.name)} : Cell{line.kind, {}, Tone::Muted};
                if (column == 4)
                    return markOf(line);
                Cell cell = valueCell(column == 2 ? line.value.a : line.value.b);
                cell.tone = line.differs ? cell.tone : Tone::Muted;
                return cell;
            }};
}

} // namespace cairn::app
