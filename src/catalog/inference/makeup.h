// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/foldertree.h"

namespace cairn {

struct Contents;

Makeup makeupOf(const Contents& contents);
/// Opens the file once in a scan, unless that would mean decompressing much.
Makeup makeupOf(FolderTree& tree, const TreeEntry& file);

/// A digest of the names and shapes of the weights; empty if there are none.
std::string shapesOf(const Contents& contents);

} // namespace cairn
