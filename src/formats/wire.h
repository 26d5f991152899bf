// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytereader.h"

namespace cairn {

/// One field of a protobuf message.
struct WireField {
    std::uint64_t number = 0;
    std::uint64_t value = 0; ///< a number, or the length of its bytes
    bool hasBytes = false;
    std::uint64_t start = 0; ///< of its bytes

    std::uint64_t end() const { return start + (hasBytes ? value : 0); }
};

/// Walks a message that ends at `end`, and may be too large for the memory that protobuf's libraries would put it in.
/// Whatever `visit` leaves of a field's bytes is passed over.
Result<> forEachField(ByteReader& in, std::uint64_t end, const std::function<Result<>(const WireField&)>& visit);

} // namespace cairn
