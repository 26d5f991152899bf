// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/usage.h"
#include "app/session.h"

#include <array>
#include <memory>
#include <vector>

namespace cairn::app {

/// What a part of the disk holds. The first three are those of Fate.
enum class Usage { Protected, Reclaimable, Damaged, Trash, Other };

using UsageTotals = std::array<std::uint64_t, std::size_t(Usage::Other) + 1>;

/// A folder, divided among the folders in it and its own parts, which add up to it.
struct DiskNode {
    struct Part {
        Usage usage = Usage::Other;
        std::uint64_t bytes = 0;
        const Checkpoint* checkpoint = nullptr; ///< of `run`
        bool isLeftovers = false;
    };

    Path path;
    std::uint64_t bytes = 0;
    std::shared_ptr<const RunSummary> run; ///< if it is one
    bool hasRuns = false;                  ///< at or beneath it
    std::vector<DiskNode> folders;
    std::vector<Part> parts;
    UsageTotals totals{};

    /// The folder itself if it is among these, or else the nearest around it.
    const DiskNode& nearest(const Path& folder) const;
};

/// With `usage`, the sizes are those of `du`, and what belongs to no run is there too. Until that is known, they are
/// the runs' own. What lies behind a link is on no map, as `du` does not count it.
DiskNode mapDisk(const Path& folder, const RunSummaries& runs, const DiskUsage* usage);

} // namespace cairn::app
