// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cairn {

/// Names one process among those of all machines and all times.
struct ProcessId {
    std::string host;  ///< for people; only letters, digits, `-` and `.`
    std::string space; ///< hexadecimal; stands for one boot of one machine, and one container on it
    std::int64_t pid = 0;
    std::int64_t started = 0; ///< in clock ticks since the boot, which tells it from a later process with that pid
};

const ProcessId& thisProcess();

/// Its children, and theirs, as far as /proc shows them.
std::vector<ProcessId> descendantsOf(std::int64_t pid);

enum class Liveness { Running, Ended, Unknown };

/// A stopped process counts as running. One in another space is Unknown.
Liveness livenessOf(const ProcessId& process);

} // namespace cairn
