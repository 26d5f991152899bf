// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/reports.h"

#include "app/models/translate.h"
#include "app/strings.h"

namespace cairn::app {

Rows valueRows(const std::vector<StoredValue>& parameters, const std::shared_ptr<const Inspection>& inspection,
               const std::string& filter)
{
    const auto values = std::make_shared<std::vector<StoredValue>>();
    const auto add = [&, wanted = lowered(filter)](const std::vector<StoredValue>& all, const std::string& prefix) {
        for (const StoredValue& stored : all) {
            if (contains(lowered(prefix + stored.name), wanted))
                values->push_back({prefix + stored.name, stored.value});
        }
    };
    add(inspection->values, "");
    add(parameters, "run config/");
    return {{{tr("Name"), tr("The keys that lead to the value")},
             {tr("Value"), tr("As stored in the checkpoint, or in the run's configuration")}},
            values->size(),
            [values](std::size_t row, int column) {
                return column == 0 ? Cell{shown((*values)[row].name)} : valueCell((*values)[row].value);
            }};
}

Rows fileRows(const Checkpoint& checkpoint)
{
    return {{{tr("File"), tr("Its path within the checkpoint")}, {tr("Size"), tr("On disk"), true}},
            checkpoint.files.size(),
            [files = checkpoint.files, base = checkpoint.isFolder && checkpoint.companions.empty()
                                                  ? checkpoint.path
                                                  : checkpoint.path.parent_path()](std::size_t row, int column) {
                return column == 0 ? Cell{shown(relativePath(files[row].path, base).native())}
                                   : bytesCell(files[row].info.size);
            }};
}

Rows planRows(const Preview& plan, const Path& base)
{
    struct Line {
        Badge action;
        PlanItem item;
        bool isPart = false; ///< it is counted in the size of its item
    };
    auto lines = std::make_shared<std::vector<Line>>();
    for (const PlanItem& item : plan.items) {
        const Badge action{shown(labelOf(item.action)), takesAway(item.action) ? Tone::Bad : Tone::Accent};
        lines->push_back({action, item});
        for (const Path& part : item.parts) {
            const bool isInside = isWithin(part, item.path);
            if (part != item.path)
                lines->push_back(
                    {action, {part, 0, {{Why::Other, (isInside ? "in " : "goes with ") + nameOf(item.path)}}}, true});
        }
    }
    for (const PlanItem& item : passedOver(plan, plan.skipped))
        lines->push_back({{tr("Skip"), Tone::Muted}, item});
    for (const PlanItem& item : plan.keep)
        lines->push_back({{plan.operation == Operation::Average ? tr("Read") : tr("Keep"), Tone::Good}, item});
    return {{{tr("Action"), tr("What happens to it")},
             {tr("Item"), tr("A checkpoint, or one of its files")},
             {tr("Size"), tr("As it is now"), true},
             {tr("Why"), tr("The reasons, or what it becomes")}},
            lines->size(),
            [lines, base](std::size_t row, int column) -> Cell {
                const auto& [action, item, isPart] = (*lines)[row];
                if (column == 0)
                    return badgeCell(action.text, action.tone);
                if (column == 1)
                    return {
                        shown(item.path == base
                                  ? nameOf(base)
                                  : (isWithin(item.path, base) ? relativePath(item.path, base) : item.path).native())};
                if (column == 2)
                    return isPart ? Cell() : bytesCell(item.bytes);
                if (!item.reasons.empty())
                    return {shown(describe(item.reasons)), {}, Tone::Muted};
                const QString size = shown(formatBytes(item.bytesAfter));
                return {item.output == item.path ? tr("shrinks to about %1").arg(size)
                                                 : tr("becomes %1, about %2").arg(shown(nameOf(item.output)), size),
                        {},
                        Tone::Muted};
            }};
}

} // namespace cairn::app
