// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/preview.h"

#include "base/text.h"

#include <algorithm>
#include <array>

namespace cairn {

std::string_view nameOf(Compression compression)
{
    return std::array{"gzip", "pack", "delta"}[std::size_t(compression)];
}

std::string describeSaved(std::uint64_t before, std::uint64_t after)
{
    const std::uint64_t saved = before - std::min(before, after);
    return fmt::format("{} ({:.1f}%)", formatBytes(saved), before == 0 ? 0 : 100 * double(saved) / double(before));
}

std::string describeSaving(const CompressionEstimate& estimate)
{
    return "saves about " + describeSaved(estimate.bytes, estimate.bytesAfter);
}

std::string_view describeAccess(Compression compression, const CompressDetails& details)
{
    if (compression == Compression::Gzip && details.trainerOpensGzip)
        return "a trainer can open it directly, through gzip.open";
    if (compression == Compression::Delta)
        return "a trainer needs it restored first, and it must stay in its run";
    return "a trainer needs it restored first";
}

std::vector<PlanItem> passedOver(const Preview& plan, const std::vector<PlanItem>& skipped)
{
    std::set<Path> kept;
    for (const PlanItem& item : plan.keep)
        kept.insert(item.path);
    std::vector<PlanItem> rest;
    std::ranges::copy_if(skipped, std::back_inserter(rest),
                         [&](const PlanItem& item) { return !kept.contains(item.path); });
    return rest;
}

} // namespace cairn
