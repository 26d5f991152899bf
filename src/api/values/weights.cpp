// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/weights.h"

#include <array>

namespace cairn {

std::string_view nameOf(Role role)
{
    switch (role) {
    case Role::Weights:
        return "weights";
    case Role::Optimizer:
        return "optimizer";
    case Role::Other:
        break;
    }
    return "other";
}

} // namespace cairn
