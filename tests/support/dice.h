// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <random>

namespace cairn::test {

/// Gives the same numbers with every standard library, which its distributions do not.
class Dice {
public:
    explicit Dice(unsigned seed)
        : m_engine(seed)
    {
    }

    std::size_t below(std::size_t limit) { return m_engine() % limit; }
    bool oneIn(std::size_t count) { return below(count) == 0; }

    /// Roughly normal, with a deviation of about 1.
    float normal() { return float(below(1 << 20) + below(1 << 20) + below(1 << 20)) / (1 << 19) - 3; }

    template <typename T>
    std::optional<T> perhaps(T value)
    {
        return oneIn(3) ? std::optional(value) : std::nullopt;
    }

private:
    std::mt19937 m_engine;
};

} // namespace cairn::test
