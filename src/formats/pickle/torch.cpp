// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/torch.h"

#include "base/text.h"
#include "formats/allowance.h"
#include "formats/pickle/numpy.h"

#include <algorithm>
#include <array>

namespace cairn::pickle {
namespace {

using MaybeTensor = std::optional<Tensor>;
using Arguments = std::span<const Value>;

constexpr std::size_t longestStorageKey = 256;
constexpr int mostCalls = 256;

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
    {"QUInt4x2Storage", DType::UInt8, "quint4x2"},
    {"QUInt2x4Storage", DType::UInt8, "quint2x4"},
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
        if (global == "torch.nested._internal.nested_tensor._rebuild_njt")
            return CAIRN_TRY(madeOfParts("nested", arguments));
        if (!global.starts_with("torch._utils._rebuild_") && !global.starts_with("torch._tensor._rebuild_")
            && !global.starts_with("torch.tensor._rebuild_") && global != "torch.nn.parameter.Parameter")
            return std::nullopt;
        const std::string_view builder = lastComponent(global);
        if (arguments.empty() || ++m_calls > mostCalls) // builders can be made to refer to each other in a ring
            return malformed();

        if (builder.starts_with("_rebuild_parameter") || builder == "Parameter"
            || builder == "_rebuild_device_tensor_from_cpu_tensor")
            return build(arguments[0]);
        if (builder == "_rebuild_device_tensor_from_numpy")
            return numpyTensor(m_pickle, arguments[0], m_name, m_allowance, m_task);
        if (builder == "_rebuild_nested_tensor")
            return CAIRN_TRY(madeOfParts("nested", arguments));
        if (builder.starts_with("_rebuild_from_type") && arguments.size() > 3
            && m_pickle.global(arguments[0]).ends_with("_rebuild_wrapper_subclass"))
            return CAIRN_TRY(subclass(m_pickle.items(arguments[2]), arguments[3]));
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

    /// Without its module, as in "float32".
    std::string_view nameOfGlobal(Value value) const { return lastComponent(m_pickle.global(value)).substr(0, 64); }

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
        const auto known = namesDtype ? dtypeNamed(nameOfGlobal(arguments[6])) : whole.dtype;
        const std::int64_t offset = Pickle::integer(arguments[1]).value_or(-1);
        auto shape = m_pickle.shape(arguments[2]);
        auto strides = m_pickle.shape(arguments[3]);
        if (offset < 0 || offset >> 56 || !shape || !strides)
            return malformed();

        if (!known || isOneOf(whole.encodedType, {"quint4x2", "quint2x4"})) {
            const std::string_view name = known ? whole.encodedType : nameOfGlobal(arguments[6]);
            return encodedTensor(m_name, name, std::move(*shape), std::move(whole.pieces[0]));
        }
        const DType type = *known;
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

    static void addPart(Tensor& tensor, Tensor part)
    {
        if (part.kind == TensorKind::Dense)
            tensor.parts.push_back(std::move(part));
        else
            std::ranges::move(part.parts, std::back_inserter(tensor.parts));
    }

    /// Finds tensors in dicts, lists and the attributes of objects.
    Result<> addPartsWithin(Tensor& tensor, Value value, int depth)
    {
        constexpr int deepest = 5;
        CAIRN_TRY(m_allowance.work());
        if (value.kind < Kind::Tuple || depth > deepest)
            return {};
        if (MaybeTensor part = CAIRN_TRY(build(value))) {
            CAIRN_TRY(m_allowance.spend(Allowance::heldBy(*part)));
            addPart(tensor, std::move(*part));
            return {};
        }
        for (const Arguments inner : {m_pickle.items(value), m_pickle.entries(value)}) {
            for (const Value item : inner)
                CAIRN_TRY(addPartsWithin(tensor, item, depth + 1));
        }
        const Object* object = m_pickle.object(value);
        return object ? addPartsWithin(tensor, object->state, depth + 1) : Result<>();
    }

    /// It takes the shape and dtype of the first tensor among `values`.
    Result<Tensor> madeOfParts(std::string_view type, Arguments values)
    {
        Tensor tensor{.name = m_name, .kind = TensorKind::Encoded};
        tensor.encodedType = type;
        if (++m_calls > mostCalls)
            return malformed();
        for (const Value value : values)
            CAIRN_TRY(addPartsWithin(tensor, value, 0));
        if (!tensor.parts.empty()) {
            tensor.dtype = tensor.parts[0].dtype;
            tensor.shape = tensor.parts[0].shape;
        }
        return tensor;
    }

    /// `arguments` are its class, dtype and shape, and its data is in its attributes. A DTensor whose one rank has all
    /// of it is a plain tensor.
    Result<Tensor> subclass(Arguments arguments, Value state)
    {
        const auto shape = arguments.size() > 2 ? m_pickle.shape(arguments[2]) : std::nullopt;
        if (!shape || !checkedElements(*shape))
            return malformed();
        const std::string_view type = nameOfGlobal(arguments[0]);
        const Value attributes = m_pickle.items(state).empty() ? state : m_pickle.items(state).back();
        CAIRN_TRY(m_allowance.spend(m_pickle.searchLength(attributes)));
        const Value local = m_pickle.get(attributes, "_local_tensor");
        const bool isDistributed = type == "DTensor" && local.kind != Kind::None;
        Tensor tensor = CAIRN_TRY(madeOfParts(type, {isDistributed ? &local : &state, 1}));
        if (isDistributed && tensor.parts.size() == 1 && tensor.shape == *shape)
            return std::move(tensor.parts[0]);
        tensor.shape = *shape;
        return tensor;
    }

    /// Tensors among `values` become parts, and the rest describe the encoding.
    Result<> addParts(Tensor& tensor, Arguments values)
    {
        tensor.kind = TensorKind::Encoded;
        for (const Value value : values.first(std::min<std::size_t>(values.size(), 8))) {
            if (MaybeTensor part = CAIRN_TRY(build(value)))
                addPart(tensor, std::move(*part));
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
        const Tensor codes = CAIRN_TRY(strided(arguments.first(4), false));
        addPart(tensor, codes);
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
        tensor.dtype = dtypeNamed(nameOfGlobal(arguments[0])).value_or(DType::UInt8);
        tensor.encodedType = nameOfGlobal(arguments[0]);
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
