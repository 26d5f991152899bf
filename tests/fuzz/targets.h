// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <span>
#include <string>

namespace cairn::test {

/// Feeds one parser. It may reject the input, but must not crash, hang or run out of memory.
struct FuzzTarget {
    std::string_view name;
    void (*run)(const std::string& input);
};

std::span<const FuzzTarget> fuzzTargets();

} // namespace cairn::test
