// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tensorreader.h"

#include "base/text.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace cairn {
namespace {

struct Box {
    Shape origin;
    Shape shape;
};

/// One axis of a copy, with its steps in bytes.
struct Axis {
    std::uint64_t count;
    std::uint64_t from;
    std::uint64_t to;
};

bool isRowMajor(const TensorPiece& piece)
{
    const Shape expected = rowMajorStrides(piece.shape);
    for (std::size_t axis = 0; axis < expected.size(); ++axis) {
        if (piece.shape[axis] > 1 && piece.strides[axis] != expected[axis])
            return false;
    }
    return true;
}

std::size_t componentSize(DType dtype)
{
    return sizeOf(dtype) / (isComplex(dtype) ? 2 : 1);
}

void swapBytes(MutableBytes bytes, std::size_t width)
{
    for (std::size_t at = 0; at < bytes.size(); at += width)
        std::ranges::reverse(bytes.subspan(at, width));
}

void applySigns(const Tensor& tensor, MutableBytes bytes)
{
    if ((!tensor.negated && !tensor.conjugated) || !isFloating(tensor.dtype))
        return;
    const std::size_t width = componentSize(tensor.dtype);
    for (std::size_t at = 0; at < bytes.size(); at += width) {
        const bool imaginary = at % sizeOf(tensor.dtype) != 0;
        if (tensor.negated != (tensor.conjugated && imaginary))
            bytes[at + width - 1] ^= '\x80';
    }
}

/// Copies elements out of a source along any axes, through a window that follows the reads.
class Gatherer {
public:
    Gatherer(const TensorPiece& piece, DType dtype, const Task& task)
        : m_piece(piece)
        , m_dtype(dtype)
        , m_task(task)
    {
    }

    /// `axes` has the widest step in the source first.
    Result<> copy(std::span<const Axis> axes, std::uint64_t from, char* to)
    {
        const std::size_t size = sizeOf(m_dtype);
        if (axes.size() > 1) {
            for (std::uint64_t i = 0; i < axes[0].count; ++i)
                CAIRN_TRY(copy(axes.subspan(1), from + i * axes[0].from, to + i * axes[0].to));
            return {};
        }
        const Axis axis = axes.empty() ? Axis{1, 0, 0} : axes[0];
        if (axis.from == size && axis.to == size && axis.count * size >= 4 * KiB && !m_piece.bigEndian)
            return m_piece.source->read(from, {to, axis.count * size});
        if (axis.from == size && axis.to == size && !m_piece.bigEndian) {
            if (from < m_start || from + axis.count * size > m_start + m_window.size())
                CAIRN_TRY(moveWindow(from));
            std::memcpy(to, m_window.data() + (from - m_start), axis.count * size);
            return {};
        }
        for (std::uint64_t i = 0; i < axis.count; ++i, from += axis.from) {
            if (from < m_start || from + size > m_start + m_window.size())
                CAIRN_TRY(moveWindow(from));
            char* element = to + i * axis.to;
            std::memcpy(element, m_window.data() + (from - m_start), size);
            if (m_piece.bigEndian)
                swapBytes({element, size}, componentSize(m_dtype));
        }
        return {};
    }

private:
    Result<> moveWindow(std::uint64_t from)
    {
        CAIRN_TRY(m_task.check());
        m_start = from;
        m_window.resize(std::min(16 * KiB, m_piece.source->size() - from));
        return m_piece.source->read(from, m_window);
    }

    const TensorPiece& m_piece;
    DType m_dtype;
    const Task& m_task;
    std::uint64_t m_start = 0;
    std::string m_window;
};

/// Axes that continue each other on both sides become one.
std::vector<Axis> merged(const std::vector<Axis>& axes)
{
    std::vector<Axis> result;
    for (const Axis& axis : axes) {
        const bool continues =
            !result.empty() && result.back().from == axis.count * axis.from && result.back().to == axis.count * axis.to;
        if (continues)
            result.back() = {result.back().count * axis.count, axis.from, axis.to};
        else
            result.push_back(axis);
    }
    return result;
}

/// Copies the part of `piece` that lies in `box` to its place in `out`, which holds the box row-major.
Result<> copyOverlap(const TensorPiece& piece, DType dtype, const Box& box, char* out, const Task& task)
{
    const std::uint64_t size = sizeOf(dtype);
    const Shape outStrides = rowMajorStrides(box.shape);
    std::vector<Axis> axes;
    std::uint64_t from = piece.offset;
    for (std::size_t axis = 0; axis < box.shape.size(); ++axis) {
        const std::int64_t origin = piece.origin.empty() ? 0 : piece.origin[axis];
        const std::int64_t first = std::max(origin, box.origin[axis]);
        const std::int64_t end = std::min(origin + piece.shape[axis], box.origin[axis] + box.shape[axis]);
        if (first >= end)
            return {};
        from += std::uint64_t(first - origin) * piece.strides[axis] * size;
        out += (first - box.origin[axis]) * outStrides[axis] * size;
        if (end - first > 1)
            axes.push_back({std::uint64_t(end - first), piece.strides[axis] * size, outStrides[axis] * size});
    }
    std::ranges::stable_sort(axes, std::greater(), &Axis::from);
    return Gatherer(piece, dtype, task).copy(merged(axes), from, out);
}

/// The largest box of at most `limit` elements that starts at element `first` and is one row-major stretch.
Box boxAt(const Shape& shape, std::uint64_t first, std::uint64_t limit)
{
    const Shape strides = rowMajorStrides(shape);
    Box box{Shape(shape.size(), 0), shape};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        box.origin[axis] = std::int64_t(first) / strides[axis] % shape[axis];
        const std::int64_t fit = std::int64_t(limit) / strides[axis];
        box.shape[axis] = std::clamp<std::int64_t>(fit, 1, shape[axis] - box.origin[axis]);
        if (fit > 0)
            break;
    }
    return box;
}

} // namespace

TensorReader::TensorReader(const Tensor& tensor, const Task& task, std::uint64_t blockBytes)
    : m_tensor(tensor)
    , m_task(task.quiet())
    , m_blockElements(std::max<std::uint64_t>(blockBytes / sizeOf(tensor.dtype), 1))
    , m_direct(tensor.pieces.size() == 1 && tensor.pieces[0].shape == tensor.shape && isRowMajor(tensor.pieces[0]))
{
}

Result<> TensorReader::read(MutableBytes out)
{
    if (m_direct) {
        CAIRN_TRY(readAt(m_next, out));
        m_next += out.size() / sizeOf(m_tensor.dtype);
        return {};
    }
    for (MutableBytes rest = out; !rest.empty();) {
        if (m_blockUsed == m_block.size())
            CAIRN_TRY(gatherBlock());
        const std::size_t count = m_block.copy(rest.data(), rest.size(), m_blockUsed);
        m_blockUsed += count;
        rest = rest.subspan(count);
    }
    applySigns(m_tensor, out);
    return {};
}

bool TensorReader::allowsConcurrentReads() const
{
    return m_direct && m_tensor.pieces[0].source->allowsConcurrentReads();
}

Result<> TensorReader::readAt(std::uint64_t first, MutableBytes out) const
{
    const TensorPiece& piece = m_tensor.pieces[0];
    CAIRN_TRY(piece.source->read(piece.offset + first * sizeOf(m_tensor.dtype), out));
    if (piece.bigEndian)
        swapBytes(out, componentSize(m_tensor.dtype));
    applySigns(m_tensor, out);
    return {};
}

Result<> TensorReader::gatherBlock()
{
    if (m_next == 0) {
        // Zero strides let a few stored bytes claim more elements than could ever be read.
        std::uint64_t stored = 0;
        for (const TensorPiece& piece : m_tensor.pieces)
            stored += std::min(piece.source->size(), MiB * MiB);
        if (m_tensor.bytes() > 1024 * MiB && m_tensor.bytes() / 1024 > stored)
            return fail(ErrorKind::Unsupported, m_tensor.pieces.empty() ? Path() : m_tensor.pieces[0].source->path(),
                        "tensor '{}' repeats its stored data too many times to be read", m_tensor.name);
    }
    const Box box = boxAt(m_tensor.shape, m_next, m_blockElements);
    const std::uint64_t count = checkedElements(box.shape).value_or(0);
    m_block.assign(count * sizeOf(m_tensor.dtype), '\0');
    m_blockUsed = 0;
    m_next += count;
    for (const TensorPiece& piece : m_tensor.pieces)
        CAIRN_TRY(copyOverlap(piece, m_tensor.dtype, box, m_block.data(), m_task));
    return {};
}

Tensor inStorageOrder(Tensor tensor)
{
    if (tensor.pieces.size() != 1 || tensor.pieces[0].shape != tensor.shape)
        return tensor;
    const Shape strides = tensor.pieces[0].strides;
    std::vector<std::size_t> order(strides.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t axis) { return strides[axis]; });
    return transposed(std::move(tensor), order);
}

Tensor transposed(Tensor tensor, const std::vector<std::size_t>& order)
{
    const auto reorder = [&](Shape& sizes) {
        const Shape before = sizes;
        for (std::size_t axis = 0; axis < before.size(); ++axis)
            sizes[axis] = before[order[axis]];
    };
    reorder(tensor.shape);
    for (TensorPiece& piece : tensor.pieces) {
        reorder(piece.shape);
        reorder(piece.strides);
        reorder(piece.origin);
    }
    return tensor;
}

std::optional<double> scalarValue(const Tensor& tensor)
{
    std::array<char, 8> element{};
    if (tensor.kind != TensorKind::Dense || tensor.elements() != 1 || isComplex(tensor.dtype)
        || !TensorReader(tensor, {}).read({element.data(), sizeOf(tensor.dtype)}))
        return std::nullopt;
    return elementValue(tensor.dtype, element.data());
}

std::optional<Scalar> storedNumber(const Tensor& tensor)
{
    const auto number = scalarValue(tensor);
    if (!number)
        return std::nullopt;
    if (tensor.dtype == DType::Bool)
        return *number != 0;
    const auto whole = isFloating(tensor.dtype) ? std::nullopt : wholeNumber(*number);
    return whole ? Scalar(*whole) : Scalar(*number);
}

} // namespace cairn
