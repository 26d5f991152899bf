// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/allowance.h"

namespace cairn {

/// Whether the source ends as a table of LevelDB's does.
Result<bool> endsAsTable(ByteSource& source);

/// Every key of such a table with its value, after checking each block's CRC.
Result<std::map<std::string, std::string>> readTable(ByteSource& source, Allowance& allowance, const Task& task);

} // namespace cairn
