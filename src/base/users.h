// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>

namespace cairn {

/// The login name, or the number if it has none. Answers are remembered, since a directory server may give them.
std::string userNamed(std::uint32_t id);
std::string currentUser();

} // namespace cairn
