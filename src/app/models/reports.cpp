// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/reports.h"

#include "actions/summary.h"
#include "app/strings.h"

#include <QCoreApplication>

#include <array>

namespace cairn::app {
namespace {

QString tr(const char* text)
{
    return QCoreApplication::translate("reports", text);
}

Cell valueCell(const std::optional<Scalar>& value)
{
    if (!value)
        return {"–", {}, Tone::Muted};
    const QString text = shown(formatScalar(*value).substr(0, 2000));
    return {text.left(200), {}, Tone::Plain, text};
}

Cell badgeCell(const QString& text, Tone tone, const QString& toolTip = {})
{
    return {{}, double(tone), tone, toolTip, {{text, tone}}};
}

Cell changeCell(const TensorDifference& tensor)
{
    const QString change = shown(describeChange(tensor));
    if (tensor.shapeA != tensor.shapeB)
        return badgeCell(tr("reshaped"), Tone::Warning, change);
    if (tensor.dtypeA != tensor.dtypeB)
        return badgeCell(change, tensor.equal ? Tone::Muted : Tone::Accent);
    return tensor.equal ? badgeCell(tr("equal"), Tone::Muted) : badgeCell(tr("changed"), Tone::Accent);
}

} // namespace

Rows tensorRows(const std::shared_ptr<const Inspection>& inspection)
{
    return {{{tr("Name"), tr("The keys that lead to the tensor")},
             {tr("Shape"), tr("Sorts by the number of elements"), true},
             {tr("Dtype"), tr("The type of its elements")}},
            inspection->tensors.size(),
            [inspection](std::size_t row, int column) -> Cell {
                const TensorSummary& tensor = inspection->tensors[row];
                if (column == 0)
                    return {tensor.name.empty() ? tr("(the whole file)") : shown(tensor.name)};
                if (column == 2)
                    return {shown(tensor.dtype), {}, Tone::Muted};
                const QString shape = shown(formatShape(tensor.shape)).mid(1).chopped(1).replace(", ", "×");
                return {shape.isEmpty() ? tr("scalar") : shape, double(tensor.elements), Tone::Plain,
                        shown(countOf(tensor.elements, "element") + ", " + formatBytes(tensor.bytes))};
            }};
}

Rows valueRows(const std::shared_ptr<const Inspection>& inspection)
{
    return {{{tr("Name"), tr("The keys that lead to the value")}, {tr("Value"), tr("As stored in the checkpoint")}},
            inspection->values.size(),
            [inspection](std::size_t row, int column) {
                const StoredValue& stored = inspection->values[row];
                return column == 0 ? Cell{shown(stored.name)} : valueCell(stored.value);
            }};
}

Rows fileRows(const Checkpoint& checkpoint)
{
    return {{{tr("File"), tr("Its path within the checkpoint")}, {tr("Size"), tr("On disk"), true}},
            checkpoint.files.size(),
            [files = checkpoint.files, base = checkpoint.isFolder ? checkpoint.path : checkpoint.path.parent_path()](
                std::size_t row, int column) {
                return column == 0 ? Cell{shown(relativePath(files[row].path, base).native())}
                                   : bytesCell(files[row].info.size);
            }};
}

Rows tensorDifferenceRows(const std::shared_ptr<const Comparison>& comparison)
{
    return {{{tr("Tensor"), tr("Its name in A")},
             {tr("Change"), tr("How B differs from A")},
             {tr("Relative L2"), tr("The norm of B − A over the norm of A"), true},
             {tr("L2"), tr("The norm of B − A"), true},
             {tr("Max abs"), tr("The largest change in one element"), true},
             {tr("Cosine"), tr("1 if A and B point the same way"), true}},
            comparison->tensors.size() + comparison->onlyInA.size() + comparison->onlyInB.size(),
            [comparison](std::size_t row, int column) -> Cell {
                if (row >= comparison->tensors.size()) {
                    const std::size_t extra = row - comparison->tensors.size();
                    const bool inA = extra < comparison->onlyInA.size();
                    if (column == 0)
                        return {shown(inA ? comparison->onlyInA[extra]
                                          : comparison->onlyInB[extra - comparison->onlyInA.size()])};
                    return column == 1 ? badgeCell(inA ? tr("only in A") : tr("only in B"), Tone::Warning)
                                       : numberCell({});
                }
                const TensorDifference& tensor = comparison->tensors[row];
                if (column < 2)
                    return column == 0 ? Cell{shown(tensor.name)} : changeCell(tensor);
                constexpr std::array fields{&Distance::relativeL2, &Distance::l2, &Distance::maxAbs, &Distance::cosine};
                return tensor.distance ? numberCell(*tensor.distance.*fields[column - 2]) : numberCell({});
            }};
}

Rows valueDifferenceRows(const std::shared_ptr<const Comparison>& comparison)
{
    return {{{tr("Value"), tr("Only those that differ are listed")},
             {tr("In A"), tr("As stored in A")},
             {tr("In B"), tr("As stored in B")}},
            comparison->values.size(),
            [comparison](std::size_t row, int column) {
                const ValueDifference& value = comparison->values[row];
                return column == 0 ? Cell{shown(value.name)} : valueCell(column == 1 ? value.a : value.b);
            }};
}

Rows planRows(const Plan& plan, const Path& base)
{
    struct Line {
        Badge action;
        PlanItem item;
    };
    auto lines = std::make_shared<std::vector<Line>>();
    for (const PlanItem& item : plan.items) {
        const std::string_view verb = verbFor(plan, item);
        lines->push_back(
            {{shown(verb), isOneOf(verb, {"Remove", "Delete", "Replace"}) ? Tone::Bad : Tone::Accent}, item});
    }
    for (const PlanItem& item : passedOver(plan, plan.skipped))
        lines->push_back({{tr("Skip"), Tone::Muted}, item});
    for (const PlanItem& item : plan.keep)
        lines->push_back({{tr("Keep"), Tone::Good}, item});
    return {{{tr("Action"), tr("What happens to it")},
             {tr("Item"), tr("A checkpoint, or one of its files")},
             {tr("Size"), tr("As it is now"), true},
             {tr("Why"), tr("The reasons, or what it becomes")}},
            lines->size(),
            [lines, base](std::size_t row, int column) -> Cell {
                const auto& [action, item] = (*lines)[row];
                if (column == 0)
                    return badgeCell(action.text, action.tone);
                if (column == 1)
                    return {shown(item.path == base ? nameOf(base) : relativePath(item.path, base).native())};
                if (column == 2)
                    return bytesCell(item.bytes);
                if (!item.reasons.empty())
                    return {shown(describe(item.reasons)), {}, Tone::Muted};
                return {tr("becomes %1, about %2").arg(shown(nameOf(item.output)), shown(formatBytes(item.bytesAfter))),
                        {},
                        Tone::Muted};
            }};
}

} // namespace cairn::app
