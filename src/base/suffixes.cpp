// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/suffixes.h"

#include "base/text.h"

namespace cairn {

std::string_view withoutWrapperSuffix(std::string_view name)
{
    for (const std::string_view suffix : {gzipSuffix, zstdSuffix, packSuffix}) {
        if (name.size() > suffix.size() && equalsLowered(name.substr(name.size() - suffix.size()), suffix))
            return name.substr(0, name.size() - suffix.size());
    }
    return name;
}

} // namespace cairn
