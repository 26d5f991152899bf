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

} // namespace cairn::app
