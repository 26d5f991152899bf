// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/planners.h"

namespace cairn {

/// The steps that strip one checkpoint, and what they save.
struct Stripping {
    std::vector<Step> steps;
    std::set<Path> dropped; ///< the files and folders that go whole
    Path output;            ///< the checkpoint's path afterwards
    bool unpacks = false;   ///< a compressed file is written back plain
    std::uint64_t saved = 0;
    std::uint64_t written = 0;
};

/// Fails, with the reason, if it has nothing that can be dropped; and as Usage if it would be left without weights.
Result<Stripping> strippingOf(const Checkpoint& checkpoint, const PlanContext& context);

/// Makes these copies of the checkpoint's files leave out what stripping would.
Result<> leaveOutState(const Checkpoint& checkpoint, std::vector<CopiedFile>& copies, const PlanContext& context);

/// In words, which loader will fail on the checkpoint once it is stripped; empty if none is known to.
std::string_view loaderBrokenBy(const Stripping& stripping, const Checkpoint& checkpoint, const Run& run);

} // namespace cairn
