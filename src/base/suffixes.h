// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string_view>

namespace cairn {

inline constexpr std::string_view gzipSuffix = ".gz";
inline constexpr std::string_view zstdSuffix = ".zst";
inline constexpr std::string_view packSuffix = ".cairn";
/// Ends the name of a folder that has the archived checkpoints of one run. No scan looks into one.
inline constexpr std::string_view archiveSuffix = ".cairn-archive";
inline constexpr std::string_view backupSuffix = ".backup";

/// `name` less a wrapper's suffix, if it has one: "a.pt.gz" gives "a.pt".
std::string_view withoutWrapperSuffix(std::string_view name);

constexpr std::string_view withoutBackupSuffix(std::string_view name)
{
    return name.substr(0, name.size() - (name.ends_with(backupSuffix) ? backupSuffix.size() : 0));
}

} // namespace cairn
