// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/torch.h"

#include "base/text.h"
#include "formats/allowance.h"

#include <algorithm>
#include <array>

namespace cairn::pickle {
namespace {

using MaybeTensor = std::optional<Tensor>;
using Arguments = std::span<const Value>;

constexpr std::size_t longestStorageKey = 256;

struct StorageClass {
    std::string_view name;
    DType dtype;
    std::string_view quantizedType;
};

constexpr auto storageClasses = std::to_array<StorageClass>({
    {"DoubleStorage", DType::Float64},
    {"FloatStorage", DType::Float32},
    {"HalfStorage", DType::Float16},
    {"BFloat16Storage", DType::BFloat16},
    {"LongStorage", DType::Int64},
    {"IntStorage", DType::Int32},
    {"ShortStorage", DType::Int16},
    {"CharStorage", DType::Int8},
    {"ByteStorage", DType::UInt8},
    {"BoolStorage", DType::Bool},
    {"ComplexFloatStorage", DType::Complex64},
    {"ComplexDoubleStorage", DType::Complex128},
    {"UntypedStorage", DType::UInt8},
    {"_UntypedStorage", DType::UInt8},
    {"QInt8Storage", DType::Int8, "qint8"},
    {"QUInt8Storage", DType::UInt8, "quint8"},
    {"QInt32Storage", DType::Int32, "qint32"},
});

std::string_view lastComponent(std::string_view global)
{
    return global.substr(global.rfind('.') + 1);
}

class TensorBuilder {
public:
    TensorBuilder(const Pickle& pickle, const std::string& name, const Container& container, Allowance& allowance,
                  const Task& task)
        : m_pickle(pickle)
        , m_name(name)
        , m_container(container)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<MaybeTensor> build(Value value)
    {
        if (value.kind == Kind::Persistent || m_pickle.maker(value) == "torch.storage._load_from_bytes")
            return CAIRN_TRY(storage(value));
        // Early versions make an empty parameter, and then give it its data as state.
        const bool fromState =
            m_pickle.maker(value) == "torch.nn.parameter.Parameter" && m_pickle.arguments(value).empty();
        return call(m_pickle.maker(value),
                    fromState ? m_pickle.items(m_pickle.object(value)->state) : m_pickle.arguments(value));
    }

private:
    Result<MaybeTensor> call(std::string_view global, Arguments arguments)
    {
        if (!global.starts_with("torch._utils._rebuild_") && !global.starts_with("torch._tensor._rebuild_")
            && !global.starts_with("torch.tensor._rebuild_") && global != "torch.nn.parameter.Parameter")
            return std::nullopt;
        const std::string_view builder = lastComponent(global);
        if (arguments.empty() || ++m_calls > 32) // builders can be made to refer to each other in a ring
            return malformed();

        if (builder.starts_with("_rebuild_parameter") || builder == "Parameter")
            return build(arguments[0]);
        if (builder.starts_with("_rebuild_from_type") && arguments.size() > 2)
            return call(m_pickle.global(arguments[0]), m_pickle.items(arguments[2]));
        if (builder.starts_with("_rebuild_tensor"))
            return CAIRN_TRY(strided(arguments, builder == "_rebuild_tensor_v3"));
        if (builder == "_rebuild_qtensor")
            return CAIRN_TRY(quantized(arguments));
        if (builder.starts_with("_rebuild_sparse"))
            return CAIRN_TRY(sparse(arguments));
        if (builder == "_rebuild_meta_tensor_no_storage")
            return CAIRN_TRY(placeholder(arguments));
        return std::nullopt; // listed as an object, with whatever tensors it is made from
    }

    Failure malformed() const
    {
        return corrupt(m_pickle.source->path(), "the record of tensor '{}' is malformed", m_name);
    }

    Result<DType> dtype(Value value) const
    {
        const std::string_view name = lastComponent(m_pickle.global(value));
        if (const auto known = dtypeNamed(name))
            return *known;
        return fail(ErrorKind::Unsupported, m_pickle.source->path(), "tensor '{}' has the unknown dtype '{}'", m_name,
                    name);
    }

    /// A whole storage, as a vector.
    Result<Tensor> storage(Value value)
    {
        if (value.kind == Kind::Persistent && m_container.tensorByKey) {
            const auto key = m_pickle.text(m_pickle.sequences[value.bits][0]);
            Tensor tensor = CAIRN_TRY(m_container.tensorByKey(parseInteger(key.value_or("")).value_or(-1)));
            tensor.name = m_name;
            return tensor;
        }
        if (value.kind == Kind::Persistent && m_container.storage) {
            const StorageId id = CAIRN_TRY(parseStorageId(m_pickle, m_pickle.sequences[value.bits][0]));
            const Storage found = CAIRN_TRY(m_container.storage(id));
            const Shape shape{std::int64_t((id.bytes - id.viewOffset) / sizeOf(id.dtype))};
            const TensorPiece piece{found.source, id.viewOffset, shape, {}, {}, found.position, found.bigEndian};
            Tensor tensor = CAIRN_TRY(denseTensor(m_name, id.dtype, piece));
            tensor.encodedType = id.quantizedType;
            return tensor;
        }
        if (value.kind == Kind::Persistent)
            return fail(ErrorKind::Unsupported, m_pickle.source->path(), "its pickle refers to data kept outside it");
        const Arguments arguments = m_pickle.arguments(value);
        const SourcePtr bytes =
            arguments.empty() ? nullptr : CAIRN_TRY(m_pickle.bytes(arguments[0], m_allowance, m_task));
        if (!bytes || !m_container.nestedFile)
            return malformed();
        Contents nested = CAIRN_TRY(m_container.nestedFile(bytes));
        if (nested.tensors.size() != 1 || nested.tensors[0].pieces.size() != 1)
            return malformed();
        nested.tensors[0].name = m_name;
        nested.tensors[0].pieces[0].position = value.bits;
        return std::move(nested.tensors[0]);
    }

    Result<Tensor> strided(Arguments arguments, bool namesDtype)
    {
        const std::size_t flagsAt = namesDtype ? 7 : 6;
        if (arguments.size() < (namesDtype ? 7 : 4))
            return malformed();
        Tensor whole = CAIRN_TRY(storage(arguments[0]));
        const DType type = namesDtype ? CAIRN_TRY(dtype(arguments[6])) : whole.dtype;
        const std::int64_t offset = Pickle::integer(arguments[1]).value_or(-1);
        auto shape = m_pickle.shape(arguments[2]);
        auto strides = m_pickle.shape(arguments[3]);
        if (offset < 0 || offset >> 56 || !shape || !strides)
            return malformed();

        TensorPiece piece = std::move(whole.pieces[0]);
        piece.offset += offset * sizeOf(type);
        piece.shape = std::move(*shape);
        piece.strides = std::move(*strides);
        Tensor tensor = CAIRN_TRY(denseTensor(m_name, type, std::move(piece)));
        tensor.encodedType = whole.encodedType;
        if (arguments.size() > flagsAt) {
            CAIRN_TRY(m_allowance.spend(m_pickle.searchLength(arguments[flagsAt])));
            tensor.conjugated = Pickle::integer(m_pickle.get(arguments[flagsAt], "conj")) == 1;
            tensor.negated = Pickle::integer(m_pickle.get(arguments[flagsAt], "neg")) == 1;
        }
        return tensor;
    }

    /// Tensors among `values` become parts, and the rest describe the encoding.
    Result<> addParts(Tensor& tensor, Arguments values)
    {
        tensor.kind = TensorKind::Encoded;
        for (const Value value : values.first(std::min<std::size_t>(values.size(), 8))) {
            if (MaybeTensor part = CAIRN_TRY(build(value)))
                tensor.parts.push_back(std::move(*part));
            else if (const auto number = Pickle::number(value))
                tensor.encoding += fmt::format("{} ", *number);
        }
        return {};
    }

    Result<Tensor> quantized(Arguments arguments)
    {
        if (arguments.size() < 5)
            return malformed();
        Tensor tensor;
        const Tensor& codes = tensor.parts.emplace_back(CAIRN_TRY(strided(arguments.first(4), false)));
        tensor.name = m_name;
        tensor.dtype = codes.dtype;
        tensor.shape = codes.shape;
        tensor.encodedType = codes.encodedType;
        CAIRN_TRY(addParts(tensor, m_pickle.items(arguments[4])));
        return tensor;
    }

    Result<Tensor> sparse(Arguments arguments)
    {
        Tensor tensor;
        tensor.name = m_name;
        const Arguments data = arguments.size() > 1 ? m_pickle.items(arguments[1]) : Arguments();
        CAIRN_TRY(addParts(tensor, data));
        // Every layout lists its indices, then the values, then the shape.
        const auto shape = tensor.parts.size() < data.size() ? m_pickle.shape(data[tensor.parts.size()]) : std::nullopt;
        if (tensor.parts.empty() || !shape || shape->size() > maxRank)
            return malformed();
        tensor.dtype = tensor.parts.back().dtype;
        tensor.shape = *shape;
        return tensor;
    }

    Result<Tensor> placeholder(Arguments arguments)
    {
        const auto shape = arguments.size() > 1 ? m_pickle.shape(arguments[1]) : std::nullopt;
        if (!shape || !checkedElements(*shape))
            return malformed();
        Tensor tensor;
        tensor.name = m_name;
        tensor.kind = TensorKind::Placeholder;
        tensor.dtype = CAIRN_TRY(dtype(arguments[0]));
        tensor.shape = *shape;
        return tensor;
    }

    const Pickle& m_pickle;
    const std::string& m_name;
    const Container& m_container;
    Allowance& m_allowance;
    const Task& m_task;
    int m_calls = 0;
};

} // namespace

std::optional<DType> dtypeOfStorage(std::string_view storageClass)
{
    const auto* type = std::ranges::find(storageClasses, lastComponent(storageClass), &StorageClass::name);
    return type == storageClasses.end() ? std::nullopt : std::optional(type->dtype);
}

std::string_view storageClassOf(DType dtype)
{
    const auto* type = std::ranges::find(storageClasses, dtype, &StorageClass::dtype);
    return type == storageClasses.end() ? std::string_view() : type->name;
}

Result<StorageId> parseStorageId(const Pickle& pickle, Value id)
{
    const Path& path = pickle.source->path();
    const Arguments fields = pickle.items(id); // 'storage', class, key, location, count, and in old files a view
    if (fields.size() < 5 || pickle.text(fields[0]) != "storage")
        return fail(ErrorKind::Unsupported, path, "its pickle refers to outside data that is not a torch storage");
    const std::string_view className = lastComponent(pickle.global(fields[1]));
    const auto* type = std::ranges::find(storageClasses, className, &StorageClass::name);
    if (type == storageClasses.end())
        return fail(ErrorKind::Unsupported, path, "it uses the unknown storage class '{}'", className);

    const Arguments view = fields.size() > 5 ? pickle.items(fields[5]) : Arguments();
    const std::int64_t count = Pickle::integer(fields[4]).value_or(-1);
    const std::int64_t first = view.size() == 3 ? Pickle::integer(view[1]).value_or(-1) : 0;
    const auto key = pickle.text(fields[2]);
    if (!key || first < 0 || count < first || count >> 56)
        return corrupt(path, "the record of a storage is malformed");
    if (key->size() > longestStorageKey)
        return fail(ErrorKind::Unsupported, path, "the key of a storage is longer than {} bytes", longestStorageKey);
    const std::uint64_t size = sizeOf(type->dtype);
    return StorageId{std::string(*key), type->dtype, type->quantizedType, count * size, first * size};
}

Result<MaybeTensor> torchTensor(const Pickle& pickle, Value value, const std::string& name, const Container& container,
                                Allowance& allowance, const Task& task)
{
    return TensorBuilder(pickle, name, container, allowance, task).build(value);
}

} // namespace cairn::pickle
