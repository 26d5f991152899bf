// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/derive/readme.h"

namespace cairn {

// What an export says of itself, for programs. docs/deriving.md describes both files.

inline constexpr std::string_view provenanceName = "provenance.json";
inline constexpr std::string_view checksumsName = "SHA256SUMS";

/// The promotion of this checkpoint, if it has had one.
const Promotion* promotionOf(const Origin& origin);
std::string provenanceText(const Origin& origin, const ExportFacts& facts);

/// The file that `sha256sum -c` checks these by. It must be written after them, and has the rewritten ones report to
/// it.
CopiedFile checksumsOf(std::vector<CopiedFile>& files);

} // namespace cairn
