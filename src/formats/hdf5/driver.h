// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/hdf5/protocol.h"

#include <hdf5.h>

#include <string>
#include <string_view>

namespace cairn::hdf5 {

// The reader's side of the link, which is its standard input. The process ends when Cairn hangs up.

void send(Say kind, std::string_view bytes);
std::string receive();

/// Opens the file that Cairn serves. No other file can be opened through it.
hid_t openServedFile(std::uint64_t size);

} // namespace cairn::hdf5
