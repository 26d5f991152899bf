// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/opener.h"

// What a scan cannot be sure of, and so must say.

namespace cairn {

/// Puts a hold on the run for each of its logs that may have had scores which are not to be had now.
/// `read` is what came of reading them.
void holdForLogs(FolderTree& tree, const History& read, Run& run);

/// Puts a hold on the run if the snapshot of Ray Train lists saves in `folder`, and Cairn could not keep it true.
void holdForSnapshotAbove(FolderTree& tree, const Path& folder, Run& run);

/// Reports each link that dangles, and lets it protect the checkpoint that it seems to mean.
void addDanglingLinks(const std::vector<Link>& dangling, Run& run);

/// Notes the newest saves of each series that are much smaller than those before them. The run is in order.
void markUndersized(Run& run);

/// Whether the logs end before several saves that are older than they are, as while they are being written anew.
bool logsAreBehind(const RunData& data);

/// A file that is not named like a checkpoint always stays. If it is incremental, it refers to its base as a link
/// would.
Result<> addBasesOfStrangers(const Opener& opener, const std::vector<Holding>& holdings, Run& run);

} // namespace cairn
