// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/contents.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

/// How many bytes from the piece's source its elements need, or null if the strides are impossible.
std::optional<std::uint64_t> extentOf(const TensorPiece& piece, std::size_t elementSize)
{
    std::uint64_t extent = 1;
    for (std::size_t axis = 0; axis < piece.shape.size(); ++axis) {
        std::uint64_t reach = 0;
        if (piece.strides[axis] < 0 || __builtin_mul_overflow(piece.shape[axis] - 1, piece.strides[axis], &reach)
            || __builtin_add_overflow(extent, reach, &extent))
            return std::nullopt;
    }
    if (__builtin_mul_overflow(extent, elementSize, &extent) || __builtin_add_overflow(extent, piece.offset, &extent))
        return std::nullopt;
    return extent;
}

} // namespace

std::uint64_t Tensor::elements() const
{
    return checkedElements(shape).value_or(0);
}

std::uint64_t Tensor::bytes() const
{
    std::uint64_t total = kind == TensorKind::Dense ? elements() * sizeOf(dtype) : 0;
    for (const Tensor& part : parts)
        total += part.bytes();
    return total;
}

std::uint64_t Tensor::position() const
{
    if (!pieces.empty())
        return pieces.front().position;
    return parts.empty() ? 0 : parts.front().position();
}

void Contents::addValue(std::string name, Scalar value)
{
    if (values.size() < maxValues)
        values.push_back({std::move(name), std::move(value)});
}

const Scalar* Contents::value(std::string_view name) const
{
    const auto found = std::ranges::find(values, name, &StoredValue::name);
    return found == values.end() ? nullptr : &found->value;
}

void Contents::absorb(Contents other, std::string_view prefix)
{
    if (nextPosition == 0)
        nextPosition = 1 + (tensors.empty() ? 0 : std::ranges::max_element(tensors, {}, &Tensor::position)->position());
    const std::uint64_t start = nextPosition;
    for (Tensor& tensor : other.tensors) {
        tensor.name = joinName(prefix, tensor.name);
        for (TensorPiece& piece : tensor.pieces)
            piece.position += start;
        for (Tensor& part : tensor.parts) {
            for (TensorPiece& piece : part.pieces)
                piece.position += start;
        }
        nextPosition = std::max(nextPosition, tensor.position() + 1);
        tensors.push_back(std::move(tensor));
    }
    for (StoredValue& stored : other.values)
        addValue(joinName(prefix, stored.name), std::move(stored.value));
    for (auto& [file, used] : other.imports)
        imports[file].merge(used);
    checked.insert(checked.end(), other.checked.begin(), other.checked.end());
    problems.insert(problems.end(), other.problems.begin(), other.problems.end());
    remarks.insert(remarks.end(), other.remarks.begin(), other.remarks.end());
    isModel = isModel || other.isModel;
    if (framework == Framework::Torch)
        framework = other.framework;
}

std::string joinName(std::string_view outer, std::string_view inner)
{
    return std::string(outer).append(outer.empty() || inner.empty() ? "" : "/").append(inner);
}

std::optional<std::uint64_t> checkedElements(const Shape& shape)
{
    std::uint64_t product = 1;
    bool empty = false;
    for (const std::int64_t size : shape) {
        empty = empty || size == 0;
        if (size < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) || product >> 56)
            return std::nullopt;
    }
    if (shape.size() > maxRank)
        return std::nullopt;
    return empty ? 0 : product;
}

Shape rowMajorStrides(const Shape& shape)
{
    Shape strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis > 1; --axis)
        strides[axis - 2] = strides[axis - 1] * std::max<std::int64_t>(shape[axis - 1], 1);
    return strides;
}

Result<Tensor> denseTensor(std::string name, DType dtype, TensorPiece piece)
{
    const Path& path = piece.source->path();
    const auto elements = checkedElements(piece.shape);
    if (!elements)
        return corrupt(path, "tensor '{}' has an impossible shape", name);
    if (piece.strides.empty())
        piece.strides = rowMajorStrides(piece.shape);
    if (piece.strides.size() != piece.shape.size())
        return corrupt(path, "tensor '{}' has strides that do not fit its shape", name);
    if (*elements > 0) {
        const auto extent = extentOf(piece, sizeOf(dtype));
        if (!extent)
            return corrupt(path, "tensor '{}' has impossible strides", name);
        if (*extent > piece.source->size())
            return truncated(path, "tensor '{}' lacks {} of its bytes", name, *extent - piece.source->size());
    }
    Tensor tensor;
    tensor.name = std::move(name);
    tensor.dtype = dtype;
    tensor.shape = piece.shape;
    tensor.pieces.push_back(std::move(piece));
    return tensor;
}

Result<Tensor> encodedTensor(std::string name, std::string_view type, Shape shape, TensorPiece bytes)
{
    if (!checkedElements(shape))
        return corrupt(bytes.source->path(), "tensor '{}' has an impossible shape", name);
    Tensor tensor{.name = name, .kind = TensorKind::Encoded, .dtype = DType::UInt8, .shape = std::move(shape)};
    tensor.encodedType = type;
    tensor.parts.push_back(CAIRN_TRY(denseTensor(std::move(name), DType::UInt8, std::move(bytes))));
    return tensor;
}

Result<> requirePlausibleSize(const Tensor& tensor, std::uint64_t storedBytes, const Path& file)
{
    constexpr std::uint64_t bestRatio = 40'000;
    if (tensor.bytes() > 1024 * MiB && tensor.bytes() / bestRatio > storedBytes)
        return fail(ErrorKind::Unsupported, file, "tensor '{}' stores too little of its {} to be read", tensor.name,
                    formatBytes(tensor.bytes()));
    return {};
}

bool liesWithin(const TensorPiece& piece, const Shape& shape)
{
    if (piece.shape.size() != shape.size() || piece.origin.size() != shape.size() || !checkedElements(shape))
        return false;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (piece.origin[axis] < 0 || piece.origin[axis] > shape[axis] - piece.shape[axis])
            return false;
    }
    return true;
}

} // namespace cairn
