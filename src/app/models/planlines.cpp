// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/planlines.h"

#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>

namespace cairn::app {
namespace {

/// How many characters at the start of the first, or with `fromEnd` at its end, all the others have too.
qsizetype sharedLength(const QStringList& names, bool fromEnd)
{
    const QString& first = names.first();
    qsizetype shared = first.size();
    for (const QString& name : names) {
        const qsizetype own =
            fromEnd ? std::mismatch(first.rbegin(), first.rend(), name.rbegin(), name.rend()).first - first.rbegin()
                    : std::ranges::mismatch(first, name).in1 - first.begin();
        shared = std::min(shared, own);
    }
    return shared;
}

} // namespace

Cell PlanLine::whyCell() const
{
    const QString size = shown(formatBytes(item.bytesAfter));
    QString why = shown(describe(item.reasons));
    if (item.action == ItemAction::Shrink)
        why = tr("to about %1; %2").arg(size, why);
    else if (item.action == ItemAction::Archive && why.isEmpty())
        why = tr("to %1").arg(shown(item.output.native()));
    else if (why.isEmpty())
        why = item.output == item.path ? tr("shrinks to about %1").arg(size)
                                       : tr("becomes %1, about %2").arg(shown(nameOf(item.output)), size);
    return {why, {}, Tone::Muted, why};
}

std::vector<PlanLine> linesOf(const Preview& plan)
{
    std::vector<PlanLine> lines;
    for (const PlanItem& item : plan.items) {
        const Badge action{shown(labelOf(item.action)), takesAway(item.action) ? Tone::Bad : Tone::Accent};
        lines.push_back({PlanLine::Kind::Changes, action, item});
        for (const Path& part : item.parts) {
            const std::string why = (isWithin(part, item.path) ? "in " : "goes with ") + nameOf(item.path);
            if (part != item.path)
                lines.push_back({PlanLine::Kind::Part, action, {part, 0, {{Why::Other, why}}}});
        }
    }
    for (const PlanItem& item : passedOver(plan, plan.skipped))
        lines.push_back({PlanLine::Kind::Stays, {tr("Skip"), Tone::Muted}, item});
    for (const PlanItem& item : plan.keep)
        lines.push_back({PlanLine::Kind::Stays,
                         {plan.operation == Operation::Average ? tr("Read") : tr("Keep"), Tone::Good},
                         item});
    return lines;
}

QString nameFrom(const Path& path, const Path& base)
{
    if (path == base)
        return shown(nameOf(base));
    return shown((isWithin(path, base) ? relativePath(path, base) : path).native());
}

Rows planRows(const Preview& plan, const Path& base)
{
    const auto lines = std::make_shared<const std::vector<PlanLine>>(linesOf(plan));
    const auto cell = [lines, base](std::size_t row, int column) {
        const PlanLine& line = (*lines)[row];
        if (column < 2)
            return column == 0 ? line.actionCell() : Cell{nameFrom(line.item.path, base)};
        return column == 2 ? line.sizeCell() : line.whyCell();
    };
    return {{{tr("Action"), tr("What happens to it")},
             {tr("Item"), tr("A checkpoint, or one of its files")},
             {tr("Size"), tr("As it is now"), true},
             {tr("Why"), tr("The reasons, or what it becomes")}},
            lines->size(),
            cell};
}

QStringList withoutSharedEnds(QStringList names, qsizetype longest)
{
    constexpr qsizetype context = 6; // of what is shared, beside the part that differs
    if (names.size() < 2)
        return names;
    const auto [shortest, widest] = std::ranges::minmax(names, {}, &QString::size);
    const qsizetype start = sharedLength(names, false);
    const qsizetype end = std::min(sharedLength(names, true), shortest.size() - start);
    const qsizetype excess = widest.size() - longest;
    const qsizetype cutStart = std::clamp<qsizetype>(excess, 0, std::max<qsizetype>(start - context, 0));
    const qsizetype cutEnd = std::clamp<qsizetype>(excess - cutStart, 0, std::max<qsizetype>(end - context, 0));
    for (QString& name : names) {
        if (cutEnd > 1)
            name = name.chopped(cutEnd) + u'…';
        if (cutStart > 1)
            name = u'…' + name.mid(cutStart);
    }
    return names;
}

} // namespace cairn::app
