// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/numpy.h"

#include "base/text.h"

#include <algorithm>

namespace cairn::pickle {
namespace {

struct ArrayRecord {
    Value type;
    Value data;
    std::optional<Shape> shape;
    bool columnMajor = false;
    std::optional<Shape> axes; ///< result axis i is stored axis `axes[i]`
};

std::optional<ArrayRecord> recordOf(const Pickle& pickle, Value value)
{
    const std::string_view maker = pickle.maker(value);
    const auto arguments = pickle.arguments(value);
    if (maker == "numpy.core.multiarray.scalar" && arguments.size() == 2)
        return ArrayRecord{arguments[0], arguments[1], Shape()};
    if (maker == "numpy.core.numeric._frombuffer" && arguments.size() >= 4)
        return ArrayRecord{arguments[1], arguments[0], pickle.shape(arguments[2]), pickle.text(arguments[3]) == "F",
                           arguments.size() > 4 ? pickle.shape(arguments[4]) : std::nullopt};
    if (maker == "numpy.core.multiarray._reconstruct") {
        if (const auto state = pickle.items(pickle.object(value)->state); state.size() == 5)
            return ArrayRecord{state[2], state[4], pickle.shape(state[1]), Pickle::integer(state[3]) == 1};
    }
    return std::nullopt;
}

std::optional<NumpyType> typeOf(const Pickle& pickle, Value value)
{
    if (pickle.maker(value) != "numpy.dtype" || pickle.arguments(value).empty())
        return std::nullopt;
    auto type = parseNumpyType(pickle.text(pickle.arguments(value)[0]).value_or(""));
    if (const auto state = pickle.items(pickle.object(value)->state); type && state.size() > 1)
        type->bigEndian = pickle.text(state[1]) == ">";
    return type;
}

bool permute(TensorPiece& piece, const Shape& axes)
{
    if (axes.size() != piece.shape.size())
        return false;
    const TensorPiece stored = piece;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        if (axes[i] < 0 || axes[i] >= std::ssize(axes) || std::ranges::count(axes, axes[i]) != 1)
            return false;
        piece.shape[i] = stored.shape[axes[i]];
        piece.strides[i] = stored.strides[axes[i]];
    }
    return true;
}

} // namespace

std::optional<NumpyType> parseNumpyType(std::string_view description)
{
    const bool bigEndian = description.starts_with('>');
    description.remove_prefix(std::min(description.find_first_not_of("<>|="), description.size()));
    if (description == "b1")
        return NumpyType{DType::Bool, false};
    const std::int64_t size = description.empty() ? 0 : parseInteger(description.substr(1)).value_or(0);
    for (const std::string_view family : {"float", "int", "uint", "complex"}) {
        if (size > 0 && size <= 16 && description[0] == family[0]) {
            if (const auto dtype = dtypeNamed(fmt::format("{}{}", family, size * 8)))
                return NumpyType{*dtype, bigEndian};
        }
    }
    return std::nullopt;
}

Shape columnMajorStrides(const Shape& shape)
{
    Shape strides = rowMajorStrides({shape.rbegin(), shape.rend()});
    std::ranges::reverse(strides);
    return strides;
}

Result<std::optional<Tensor>> numpyTensor(const Pickle& pickle, Value value, const std::string& name,
                                          Allowance& allowance, const Task& task)
{
    const auto record = recordOf(pickle, value);
    const auto type = record ? typeOf(pickle, record->type) : std::nullopt;
    if (!type)
        return std::nullopt;
    TensorPiece piece;
    piece.source = CAIRN_TRY(pickle.bytes(record->data, allowance, task));
    if (piece.source && record->shape && checkedElements(*record->shape)) {
        piece.shape = *record->shape;
        piece.strides = record->columnMajor ? columnMajorStrides(piece.shape) : rowMajorStrides(piece.shape);
        piece.bigEndian = type->bigEndian;
        if (!record->axes || permute(piece, *record->axes))
            return CAIRN_TRY(denseTensor(name, type->dtype, std::move(piece)));
    }
    return corrupt(pickle.source->path(), "the record of array '{}' is malformed", name);
}

} // namespace cairn::pickle
