// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/planners.h"

namespace cairn {

/// How one file joins the chains of its run.
struct ChainPlace {
    Path file;
    bool isReference = false; ///< if not, it becomes a pack that stands alone
    Path neighbour;           ///< the plain file or the reference that it is coded against; may be empty
};

/// Places each of `files`, in an order in which a neighbour comes before the file that needs it.
/// A file extends the chain of the checkpoint before it if it can. Otherwise chains run back from the newest, so that
/// pruning the oldest re-bases nothing. What people carry out of a run, such as `best.pt`, joins none.
/// One of `files` that is packed already counts as new. `isLoose` is that of a Selection.
std::vector<ChainPlace> placeInChains(FileSystem& fs, const Run& run, bool isLoose, const std::vector<Path>& files);

} // namespace cairn
