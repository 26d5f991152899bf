// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "codec/decodedsource.h"
#include "formats/readers.h"
#include "formats/sources.h"
#include "formats/wire.h"

#include <array>

namespace cairn {
namespace {

struct OnnxType {
    std::string_view name;
    unsigned bits = 0; ///< of an element that is no dtype; 0 if not known
};

// By `data_type`.
constexpr auto onnxTypes = std::to_array<OnnxType>({
    {"undefined"},       {"float32"},     {"uint8"},           {"int8"},       {"uint16"},   {"int16"},
    {"int32"},           {"int64"},       {"string"},          {"bool"},       {"float16"},  {"float64"},
    {"uint32"},          {"uint64"},      {"complex64"},       {"complex128"}, {"bfloat16"}, {"float8_e4m3fn"},
    {"float8_e4m3fnuz"}, {"float8_e5m2"}, {"float8_e5m2fnuz"}, {"uint4", 4},   {"int4", 4},  {"float4_e2m1", 4},
    {"float8_e8m0fnu"},  {"uint2", 2},    {"int2", 2},
});

/// Gives the low `width` bytes of each number in a list of varints.
class VarintDecoder final : public Decoder {
public:
    VarintDecoder(SourcePtr numbers, std::size_t width)
        : m_numbers(std::move(numbers))
        , m_in(*m_numbers)
        , m_width(width)
    {
    }

    std::unique_ptr<Decoder> clone() const override { return nullptr; }

    Result<std::size_t> decode(MutableBytes out) override
    {
        std::size_t count = 0;
        for (; count + m_width <= out.size() && m_in.remaining() > 0; count += m_width) {
            const std::uint64_t number = CAIRN_TRY(m_in.varint());
            std::memcpy(out.data() + count, &number, m_width);
        }
        return count;
    }

private:
    SourcePtr m_numbers;
    ByteReader m_in;
    std::size_t m_width;
};

struct OnnxTensor {
    std::string name;
    Shape shape;
    std::uint64_t type = 0;
    WireField data;
    bool isVarints = false;
    bool isExternal = false;
    std::map<std::string, std::string> external;
};

// The numbers of the fields are those of onnx.proto.
class OnnxReader {
public:
    OnnxReader(const SourcePtr& source, Parts* parts, std::string name, Allowance& allowance, const Task& task)
        : m_source(source)
        , m_in(*source)
        , m_parts(parts)
        , m_name(std::move(name))
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read()
    {
        const Result<> outcome = readModel();
        // Any protobuf message may begin as a model does.
        const bool isOnnx = extensionOf(nameOf(m_in.path())) == "onnx" || !m_contents.tensors.empty();
        if (outcome.failedAs(ErrorKind::Corrupt) && !isOnnx)
            return fail(ErrorKind::Unsupported, m_in.path(), "it looks like protobuf, but is no whole ONNX model");
        CAIRN_TRY(outcome);
        // Some exporters put all the weights in Constant nodes. Beside initializers, those are only shapes and axes.
        for (std::size_t i = 0; !m_hasInitializers && i < m_constants.size(); ++i)
            CAIRN_TRY(add(m_constants[i]));
        m_contents.framework = Framework::Onnx;
        m_contents.isModel = true;
        return std::move(m_contents);
    }

private:
    static constexpr int deepest = 32;

    template <typename Visit>
    Result<> within(const WireField& message, const Visit& visit)
    {
        CAIRN_TRY(m_task.check());
        return forEachField(m_in, message.end(), [&](const WireField& field) -> Result<> {
            CAIRN_TRY(m_allowance.work());
            return visit(field);
        });
    }

    Result<std::string> textOf(const WireField& field)
    {
        return std::string(CAIRN_TRY(m_in.take(std::min(field.end() - field.start, 4 * KiB))));
    }

    Result<std::pair<std::string, std::string>> readEntry(const WireField& message)
    {
        std::pair<std::string, std::string> entry;
        CAIRN_TRY(within(message, [&](const WireField& field) -> Result<> {
            (field.number == 1 ? entry.first : entry.second) = CAIRN_TRY(textOf(field));
            return {};
        }));
        return entry;
    }

    Result<> readModel()
    {
        bool hasGraph = false;
        bool hasOperators = false;
        CAIRN_TRY(within({.value = m_source->size(), .hasBytes = true}, [&](const WireField& field) -> Result<> {
            hasGraph = hasGraph || (field.number == 7 && field.hasBytes);
            hasOperators = hasOperators || field.number == 8;
            if (field.number == 2 || field.number == 3)
                return m_allowance.addValue(m_contents, field.number == 2 ? "producer_name" : "producer_version",
                                            CAIRN_TRY(textOf(field)));
            if (field.number == 14) {
                auto [key, value] = CAIRN_TRY(readEntry(field));
                return m_allowance.addValue(m_contents, joinName("metadata", key), std::move(value));
            }
            return field.number == 7 ? readGraph(field, 0) : Result<>();
        }));
        if (!hasGraph || !hasOperators)
            return truncated(m_in.path(), "it ends before its {}", hasGraph ? "operator sets" : "graph");
        return {};
    }

    Result<> readGraph(const WireField& graph, int depth)
    {
        if (depth > deepest)
            return fail(ErrorKind::Unsupported, m_in.path(), "its graphs are nested more than {} deep", deepest);
        return within(graph, [&](const WireField& field) -> Result<> {
            m_hasInitializers = m_hasInitializers || field.number == 5;
            if (field.number == 5)
                return add(CAIRN_TRY(readTensor(field)));
            if (field.number == 15)
                return addSparse(field);
            return field.number == 1 ? readNode(field, depth) : Result<>();
        });
    }

    Result<> readNode(const WireField& node, int depth)
    {
        std::string output;
        const auto readAttribute = [&](const WireField& field) -> Result<> {
            if (field.number == 6 || field.number == 11)
                return readGraph(field, depth + 1);
            if (field.number != 5)
                return {};
            OnnxTensor constant = CAIRN_TRY(readTensor(field));
            constant.name = output;
            if (constant.isExternal) // so that its file is checked
                return add(constant);
            CAIRN_TRY(m_allowance.spend(output.size() + Allowance::heldBy(constant.shape)));
            CAIRN_TRY(m_allowance.makeRoom(m_constants));
            m_constants.push_back(std::move(constant));
            return {};
        };
        return within(node, [&](const WireField& field) -> Result<> {
            if (field.number == 2)
                output = CAIRN_TRY(textOf(field));
            return field.number == 5 ? within(field, readAttribute) : Result<>();
        });
    }

    Result<> readSizes(const WireField& field, Shape& shape)
    {
        if (!field.hasBytes && shape.size() <= maxRank)
            shape.push_back(std::int64_t(field.value));
        while (m_in.position() < field.end() && shape.size() <= maxRank)
            shape.push_back(std::int64_t(CAIRN_TRY(m_in.varint())));
        return {};
    }

    Result<OnnxTensor> readTensor(const WireField& message)
    {
        OnnxTensor tensor;
        CAIRN_TRY(within(message, [&](const WireField& field) -> Result<> {
            const bool isVarints = field.number == 5 || field.number == 7 || field.number == 11;
            if (field.number == 1)
                return readSizes(field, tensor.shape);
            if (field.number == 2) {
                tensor.type = field.value;
            } else if (field.number == 8) {
                tensor.name = CAIRN_TRY(textOf(field));
            } else if (field.number == 13) {
                if (auto entry = CAIRN_TRY(readEntry(field)); isOneOf(entry.first, {"location", "offset", "length"}))
                    tensor.external.insert(std::move(entry));
            } else if (field.number == 14) {
                tensor.isExternal = field.value == 1;
            } else if (isVarints || field.number == 4 || field.number == 9 || field.number == 10) {
                if (!field.hasBytes)
                    return fail(ErrorKind::Unsupported, m_in.path(), "its lists of numbers are not packed");
                tensor.data = field;
                tensor.isVarints = isVarints;
            }
            return {};
        }));
        return tensor;
    }

    /// The bytes of its elements. `expected` is null for a type whose size is not known.
    Result<SourcePtr> dataOf(OnnxTensor stored, std::size_t width, std::optional<std::uint64_t> expected)
    {
        if (stored.isExternal) {
            const SourcePtr file = CAIRN_TRY(m_parts->open(placeOf(m_name) + stored.external["location"], m_name));
            const std::uint64_t offset = parseInteger(stored.external["offset"]).value_or(0);
            const std::uint64_t rest = expected.value_or(file->size() - std::min(offset, file->size()));
            return sliceSource(file, offset, parseInteger(stored.external["length"]).value_or(rest));
        }
        SourcePtr bytes = CAIRN_TRY(sliceSource(m_source, stored.data.start, stored.data.value));
        if (!stored.isVarints || !expected || width > sizeof(std::uint64_t) || *expected / width > bytes->size())
            return bytes;
        const auto decoder = [bytes, width] { return std::make_unique<VarintDecoder>(bytes, width); };
        return m_contents.checked.emplace_back(m_chunks->add(bytes->path(), *expected, [=, task = m_task.quiet()] {
            return Result<SourcePtr>(decodedSource(decoder, bytes->path(), *expected, task));
        }));
    }

    Result<Tensor> tensorOf(const OnnxTensor& stored)
    {
        const std::string unknown = fmt::format("type {}", stored.type);
        const OnnxType type = stored.type < onnxTypes.size() ? onnxTypes[stored.type] : OnnxType{unknown};
        const auto dtype = dtypeNamed(type.name);
        const auto elements = checkedElements(stored.shape);
        if (!elements)
            return corrupt(m_in.path(), "tensor '{}' has an impossible shape", stored.name);
        if (stored.isExternal && !m_parts)
            return Tensor{.name = stored.name, .kind = TensorKind::Placeholder, .shape = stored.shape};

        std::optional<std::uint64_t> expected;
        if (dtype || type.bits > 0)
            expected = dtype ? *elements * sizeOf(*dtype) : (*elements * type.bits + 7) / 8;
        const SourcePtr data = CAIRN_TRY(dataOf(stored, dtype ? sizeOf(*dtype) : 1, expected));
        if (expected && *expected != data->size())
            return corrupt(m_in.path(), "the shape of tensor '{}' does not match the length of its data", stored.name);
        const TensorPiece piece{data, 0, dtype ? stored.shape : Shape{std::int64_t(data->size())}, {}, {}, ++m_count};
        return dtype ? denseTensor(stored.name, *dtype, piece)
                     : encodedTensor(stored.name, type.name, stored.shape, piece);
    }

    Result<> add(const OnnxTensor& stored)
    {
        constexpr std::uint64_t stringType = 8;
        CAIRN_TRY(m_allowance.spend(KiB / 2)); // its sources
        return stored.type == stringType ? Result<>() : m_allowance.addTensor(m_contents, CAIRN_TRY(tensorOf(stored)));
    }

    /// Its values come first and give it its name, then their indices.
    Result<> addSparse(const WireField& message)
    {
        Tensor tensor{.kind = TensorKind::Encoded};
        CAIRN_TRY(within(message, [&](const WireField& field) -> Result<> {
            if (field.number < 3 && tensor.parts.size() < 2)
                tensor.parts.push_back(CAIRN_TRY(tensorOf(CAIRN_TRY(readTensor(field)))));
            return field.number == 3 ? readSizes(field, tensor.shape) : Result<>();
        }));
        if (tensor.parts.empty() || !checkedElements(tensor.shape))
            return corrupt(m_in.path(), "the record of a sparse tensor is malformed");
        tensor.name = tensor.parts[0].name;
        tensor.dtype = tensor.parts[0].dtype;
        return m_allowance.addTensor(m_contents, std::move(tensor));
    }

    const SourcePtr& m_source;
    ByteReader m_in;
    Parts* m_parts;
    std::string m_name;
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents{"onnx"};
    std::shared_ptr<ChunkSources> m_chunks = std::make_shared<ChunkSources>(4);
    std::vector<OnnxTensor> m_constants;
    bool m_hasInitializers = false;
    std::uint64_t m_count = 0;
};

} // namespace

bool looksLikeOnnx(std::string_view head)
{
    // The version of the format, from 3 on, and then the name of the producer or a later field.
    return head.size() > 3 && head[0] == '\x08' && head[1] >= 3 && head[1] < 32
           && contains("\x12\x1a\x22\x28\x32\x3a", head.substr(2, 1));
}

Result<Contents> readOnnx(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    return OnnxReader(source, nullptr, {}, allowance, task).read();
}

Result<Contents> readOnnxWithData(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    const SourcePtr source = CAIRN_TRY(parts.open(name, name));
    allowance.admit(*source);
    if (!looksLikeOnnx(CAIRN_TRY(source->head(4))))
        return openFileSlice(source, allowance, task);
    return OnnxReader(source, &parts, name, allowance, task).read();
}

} // namespace cairn
