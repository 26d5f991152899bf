// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/allowance.h"

namespace cairn {

void Allowance::admit(const ByteSource& file)
{
    constexpr std::uint64_t beyondAnyMachine = std::uint64_t(1) << 50; // keeps the sum from overflowing
    m_path = file.path();
    m_exceeded = false;
    m_limit = std::min(m_limit + perStoredByte * std::min(file.storedSize(), beyondAnyMachine), beyondAnyMachine);
}

Failure Allowance::exceeded()
{
    m_exceeded = true;
    return fail(ErrorKind::Unsupported, m_path,
                "listing it would pass the memory limit of {} MiB, which is {} MiB plus {} times its size on disk",
                m_limit / MiB, base / MiB, perStoredByte);
}

Result<> Allowance::addTensor(Contents& contents, Tensor tensor)
{
    CAIRN_TRY(spend(heldBy(tensor)));
    CAIRN_TRY(makeRoom(contents.tensors));
    contents.tensors.push_back(std::move(tensor));
    return {};
}

Result<> Allowance::addValue(Contents& contents, const std::string& name, Scalar value)
{
    if (contents.values.size() == maxValues)
        return {};
    const auto* text = std::get_if<std::string>(&value);
    CAIRN_TRY(spend(heldBy(name) + (text ? heldBy(*text) : 0)));
    CAIRN_TRY(makeRoom(contents.values));
    contents.addValue(name, std::move(value));
    return {};
}

Result<> Allowance::absorb(Contents& contents, Contents other, std::string_view prefix)
{
    const std::size_t values = std::min(other.values.size(), maxValues - contents.values.size());
    // A name that is appended to may get twice the room that it needs.
    CAIRN_TRY(spend((other.tensors.size() + values) * 2 * prefix.size()));
    CAIRN_TRY(makeRoom(contents.tensors, other.tensors.size()));
    CAIRN_TRY(makeRoom(contents.values, values));
    contents.absorb(std::move(other), prefix);
    return {};
}

std::uint64_t Allowance::heldBy(std::string_view text)
{
    constexpr std::size_t longestInPlace = 15;
    return text.size() > longestInPlace ? blockOverhead + text.size() : 0;
}

std::uint64_t Allowance::heldBy(const Shape& shape)
{
    return shape.empty() ? 0 : blockOverhead + shape.capacity() * sizeof(std::int64_t);
}

std::uint64_t Allowance::heldBy(const Tensor& tensor)
{
    std::uint64_t bytes =
        heldBy(tensor.name) + heldBy(tensor.encodedType) + heldBy(tensor.encoding) + heldBy(tensor.shape);
    bytes += blockOverhead + tensor.pieces.capacity() * sizeof(TensorPiece) + tensor.parts.capacity() * sizeof(Tensor);
    for (const TensorPiece& piece : tensor.pieces)
        bytes += heldBy(piece.shape) + heldBy(piece.strides) + heldBy(piece.origin);
    for (const Tensor& part : tensor.parts)
        bytes += heldBy(part);
    return bytes;
}

} // namespace cairn
