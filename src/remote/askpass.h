// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/descriptor.h"

#include <optional>

namespace cairn {

// ssh hands its prompts to the program lib/cairn/askpass, which passes them to the window through a socket that only
// this user can open. A question is one packet: ssh's hint, a line feed and the prompt. The answer is another.

inline constexpr const char* askpassVariable = "CAIRN_ASKPASS_SOCKET";
inline constexpr std::size_t longestPacket = 16384;

Result<Descriptor> listenForPrompts(const Path& path);
Result<Descriptor> connectForPrompt(const Path& path);

bool sendPacket(const Descriptor& socket, std::string_view text);
/// Nothing if the other end has gone.
std::optional<std::string> receivePacket(const Descriptor& socket);

} // namespace cairn
