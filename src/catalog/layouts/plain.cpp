// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"

#include <algorithm>

namespace cairn {
namespace {

/// A training loop of someone's own: all that is known comes from names, logs and the files themselves.
class PlainLayout final : public Layout {
public:
    std::string_view name() const override { return "plain"; }
    bool leavesSavesToTheScript() const override { return true; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        // A final model with no log beside it is a download as likely as a run.
        const auto isExport = [](const Checkpoint& c) { return c.kind == CheckpointKind::Export; };
        return !holding.checkpoints.empty()
               && (!std::ranges::all_of(holding.checkpoints, isExport) || !tree.logsIn(holding.folder).empty());
    }
};

} // namespace

const Layout& plainLayout()
{
    static const PlainLayout layout;
    return layout;
}

} // namespace cairn
