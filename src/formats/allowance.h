// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

#include <algorithm>

namespace cairn {

/// The memory that listing one file, or one folder, may take. Readers spend from it before they allocate.
/// Nothing is given back, and work that keeps no memory is charged a little too, so it bounds time as well.
/// Every failure is Unsupported, and names the limit.
class Allowance {
public:
    static constexpr std::uint64_t base = 128 * MiB;
    static constexpr std::uint64_t perStoredByte = 64;

    Allowance() = default;
    explicit Allowance(const ByteSource& file) { admit(file); }
    Allowance(const Allowance&) = delete;
    Allowance& operator=(const Allowance&) = delete;

    /// Adds the share of a file that is about to be read. Failures name it from now on.
    void admit(const ByteSource& file);

    std::uint64_t remaining() const { return m_limit - m_spent; }
    /// The failure to return for what does not fit.
    Failure exceeded();
    /// Whether something did not fit since the last file was admitted.
    bool wasExceeded() const { return m_exceeded; }

    /// Checks that there is room for memory that is freed before anything else is spent.
    Result<> require(std::uint64_t bytes) { return bytes > remaining() ? exceeded() : Result<>(); }

    Result<> spend(std::uint64_t bytes)
    {
        if (bytes > remaining()) [[unlikely]]
            return exceeded();
        m_spent += bytes;
        return {};
    }

    /// For one step that passes over `bytes` and keeps none of them.
    Result<> work(std::uint64_t bytes = 0) { return spend(8 + bytes / 16); }

    /// Grows `items`, if it has to, so that `count` more fit.
    template <typename T>
    Result<> makeRoom(std::vector<T>& items, std::size_t count = 1)
    {
        if (count <= items.capacity() - items.size()) [[likely]]
            return {};
        const std::size_t capacity = std::max(2 * items.capacity(), items.size() + count);
        CAIRN_TRY(spend(blockOverhead + (capacity - items.capacity()) * sizeof(T)));
        items.reserve(capacity);
        return {};
    }

    // These act as the members of Contents do, and charge for what is kept.
    Result<> addTensor(Contents& contents, Tensor tensor);
    Result<> addValue(Contents& contents, const std::string& name, Scalar value);
    Result<> absorb(Contents& contents, Contents other, std::string_view prefix);

    /// What a thing holds on the heap, beyond its own size.
    static std::uint64_t heldBy(std::string_view text);
    static std::uint64_t heldBy(const Shape& shape);
    static std::uint64_t heldBy(const Tensor& tensor);

    /// What the allocator adds to a block, and what a map adds to an entry.
    static constexpr std::uint64_t blockOverhead = 16;
    static constexpr std::uint64_t nodeOverhead = 48;

private:
    Path m_path;
    std::uint64_t m_limit = base;
    std::uint64_t m_spent = 0;
    bool m_exceeded = false;
};

} // namespace cairn
