// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"
#include "codec/pack/entropy.h"

namespace cairn::pack {

/// Codes values of 2 or 4 bytes against the base's: a symbol for the length of each difference, and its bits.
struct Difference {
    /// The stream of bits is read and written a word at a time, so its buffer must have this much to spare.
    static constexpr std::size_t slack = 8;

    Bytes base;
    std::size_t width = 4;
    unsigned shift = 0;

    /// For each value, judged from a sample.
    Cost cost(Bytes values) const;
    /// Returns the size of the stream, which is less than that of the values.
    std::size_t encode(Bytes values, char* symbols, char* stream) const;
    /// False if the symbols and the stream do not fit each other.
    bool decode(const char* symbols, Bytes stream, MutableBytes values) const;
};

} // namespace cairn::pack
