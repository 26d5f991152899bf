// SPDX-License-Identifier: GPL-3.0-or-later
#include "batch/record.h"

#include <numeric>
#include <queue>

#include <algorithm>

namespace cairn {

std::uint64_t Share::bytes() const
{
    std::uint64_t sum = 0;
    for (const WorkUnit& unit : units)
        sum += unit.bytes;
    return sum;
}

std::vector<Share> balanced(std::vector<WorkUnit> units, std::size_t tasks)
{
    std::vector<Share> shares(std::min(tasks, units.size()));
    using Load = std::pair<std::uint64_t, std::size_t>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
    for (std::size_t share = 0; share < shares.size(); ++share)
        lightest.emplace(0, share);

    // The largest first, each to the share that has least.
    std::vector<std::size_t> bySize(units.size());
    std::iota(bySize.begin(), bySize.end(), 0);
    std::ranges::stable_sort(bySize, std::greater(), [&](std::size_t unit) { return units[unit].bytes; });
    std::vector<std::size_t> shareOf(units.size());
    for (const std::size_t unit : bySize) {
        const auto [load, share] = lightest.top();
        lightest.pop();
        shareOf[unit] = share;
        lightest.emplace(load + units[unit].bytes + 1, share); // even an empty one is some work
    }
    for (std::size_t unit = 0; unit < units.size(); ++unit)
        shares[shareOf[unit]].units.push_back(std::move(units[unit]));
    return shares;
}

} // namespace cairn
