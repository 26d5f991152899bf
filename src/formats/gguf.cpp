// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "formats/readers.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::uint32_t stringType = 8;
constexpr std::uint32_t arrayType = 9;
constexpr std::uint64_t longestListedArray = 64; // longer ones are vocabularies

// By type number. The places of string and array are not used.
constexpr std::array valueTypes{DType::UInt8,  DType::Int8,    DType::UInt16, DType::Int16, DType::UInt32,
                                DType::Int32,  DType::Float32, DType::Bool,   DType::UInt8, DType::UInt8,
                                DType::UInt64, DType::Int64,   DType::Float64};

struct TensorType {
    std::uint32_t number;
    std::string_view name;
    std::int64_t blockElements = 0; ///< 0 for a plain dtype
    std::int64_t blockBytes = 0;
};

constexpr auto tensorTypes = std::to_array<TensorType>({
    {0, "float32"},
    {1, "float16"},
    {24, "int8"},
    {25, "int16"},
    {26, "int32"},
    {27, "int64"},
    {28, "float64"},
    {30, "bfloat16"},
    {2, "q4_0", 32, 18},
    {3, "q4_1", 32, 20},
    {6, "q5_0", 32, 22},
    {7, "q5_1", 32, 24},
    {8, "q8_0", 32, 34},
    {9, "q8_1", 32, 36},
    {10, "q2_k", 256, 84},
    {11, "q3_k", 256, 110},
    {12, "q4_k", 256, 144},
    {13, "q5_k", 256, 176},
    {14, "q6_k", 256, 210},
    {15, "q8_k", 256, 292},
    {16, "iq2_xxs", 256, 66},
    {17, "iq2_xs", 256, 74},
    {18, "iq3_xxs", 256, 98},
    {19, "iq1_s", 256, 50},
    {20, "iq4_nl", 32, 18},
    {21, "iq3_s", 256, 110},
    {22, "iq2_s", 256, 82},
    {23, "iq4_xs", 256, 136},
    {29, "iq1_m", 256, 56},
    {34, "tq1_0", 256, 54},
    {35, "tq2_0", 256, 66},
    {39, "mxfp4", 32, 17},
    {40, "nvfp4", 64, 36},
    {41, "q1_0", 128, 18},
});

struct TensorRecord {
    std::string name;
    Shape shape;
    std::uint32_t type = 0;
    std::uint64_t offset = 0;
};

class GgufReader {
public:
    GgufReader(const SourcePtr& source, Allowance& allowance, const Task& task)
        : m_source(source)
        , m_in(*source, 4)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read()
    {
        if (const auto version = CAIRN_TRY(m_in.number<std::uint32_t>()); version != 2 && version != 3)
            return fail(ErrorKind::Unsupported, m_in.path(), "there is no reader for GGUF version {}", version);
        const std::uint64_t tensors = CAIRN_TRY(count());
        const std::uint64_t keys = CAIRN_TRY(count());
        if (tensors > maxTensors)
            return fail(ErrorKind::Unsupported, m_in.path(), "it has more than {} tensors", maxTensors);
        for (std::uint64_t i = 0; i < keys; ++i) {
            const std::string key = CAIRN_TRY(text());
            CAIRN_TRY(readValue(CAIRN_TRY(m_in.number<std::uint32_t>()), &key, 0));
        }
        std::vector<TensorRecord> records;
        for (std::uint64_t i = 0; i < tensors; ++i) {
            CAIRN_TRY(m_allowance.makeRoom(records));
            records.push_back(CAIRN_TRY(readRecord()));
            CAIRN_TRY(m_allowance.spend(Allowance::heldBy(records.back().shape)));
        }

        const auto* stated = std::get_if<std::int64_t>(m_contents.value("general.alignment"));
        const std::uint64_t alignment = stated ? *stated : 32;
        if (alignment == 0 || alignment > 1024 * MiB)
            return corrupt(m_in.path(), "its alignment is impossible");
        const std::uint64_t start = (m_in.position() + alignment - 1) / alignment * alignment;
        for (const TensorRecord& record : records)
            m_starts.push_back(start + record.offset);
        std::ranges::sort(m_starts);
        for (const TensorRecord& record : records)
            CAIRN_TRY(m_allowance.addTensor(m_contents, CAIRN_TRY(tensorOf(record, start))));
        return std::move(m_contents);
    }

private:
    /// A count of things that each take at least a byte of the header.
    Result<std::uint64_t> count()
    {
        CAIRN_TRY(m_task.check());
        const auto number = CAIRN_TRY(m_in.number<std::uint64_t>());
        CAIRN_TRY(requireRange(*m_source, m_in.position(), number));
        if (m_in.position() + number > maxHeaderBytes)
            return fail(ErrorKind::Unsupported, m_in.path(), "its header is larger than the limit of {} bytes",
                        maxHeaderBytes);
        return number;
    }

    Result<std::string> text()
    {
        const std::uint64_t length = CAIRN_TRY(count());
        CAIRN_TRY(m_allowance.require(3 * length)); // reading makes copies
        CAIRN_TRY(m_allowance.spend(length));
        return std::string(CAIRN_TRY(m_in.take(length)));
    }

    /// Passes over the value if there is no `name`.
    Result<> readValue(std::uint32_t type, const std::string* name, int depth)
    {
        if (type >= valueTypes.size() || depth > 8)
            return corrupt(m_in.path(), "its GGUF header is damaged at byte {}", m_in.position());
        CAIRN_TRY(m_allowance.work(name ? name->size() : 0));
        Scalar value;
        if (type == arrayType) {
            const auto itemType = CAIRN_TRY(m_in.number<std::uint32_t>());
            const std::uint64_t length = CAIRN_TRY(count());
            const bool listed = name && name->size() < 1024 && length <= longestListedArray;
            for (std::uint64_t i = 0; i < length; ++i) {
                const std::string item = listed ? joinName(*name, std::to_string(i)) : "";
                CAIRN_TRY(readValue(itemType, listed ? &item : nullptr, depth + 1));
            }
            return {};
        }
        if (type == stringType) {
            value = CAIRN_TRY(text());
        } else {
            const DType dtype = valueTypes[type];
            const double number = elementValue(dtype, CAIRN_TRY(m_in.take(sizeOf(dtype))).data());
            if (dtype == DType::Bool)
                value = number != 0;
            else
                value = isFloating(dtype) || std::abs(number) >= 0x1p63 ? Scalar(number) : Scalar(std::int64_t(number));
        }
        return name ? m_allowance.addValue(m_contents, *name, std::move(value)) : Result<>();
    }

    Result<TensorRecord> readRecord()
    {
        TensorRecord record;
        record.name = CAIRN_TRY(text());
        const auto rank = CAIRN_TRY(m_in.number<std::uint32_t>());
        for (std::uint32_t axis = 0; axis < rank && axis <= maxRank; ++axis) // stored with the fastest first
            record.shape.insert(record.shape.begin(), CAIRN_TRY(m_in.number<std::int64_t>()));
        record.type = CAIRN_TRY(m_in.number<std::uint32_t>());
        record.offset = CAIRN_TRY(m_in.number<std::uint64_t>());
        if (!checkedElements(record.shape) || record.offset >> 62)
            return corrupt(m_in.path(), "tensor '{}' has an impossible shape or offset", record.name);
        return record;
    }

    Result<Tensor> tensorOf(const TensorRecord& record, std::uint64_t start) const
    {
        const auto* type = std::ranges::find(tensorTypes, record.type, &TensorType::number);
        TensorPiece piece{m_source, start + record.offset, record.shape, {}, {}, record.offset};
        if (type == tensorTypes.end()) { // its size is not known, so it reaches as far as the next
            const auto next = std::ranges::upper_bound(m_starts, piece.offset);
            const std::uint64_t end = next == m_starts.end() ? std::max(m_source->size(), piece.offset + 1) : *next;
            piece.shape = {std::int64_t(end - piece.offset)};
            return encodedTensor(record.name, fmt::format("type {}", record.type), record.shape, std::move(piece));
        }
        if (type->blockElements == 0)
            return denseTensor(record.name, *dtypeNamed(type->name), std::move(piece));

        Tensor tensor{record.name, TensorKind::Encoded};
        tensor.shape = record.shape;
        tensor.encodedType = type->name;
        piece.shape = {std::int64_t(tensor.elements()) / type->blockElements, type->blockBytes};
        tensor.parts.push_back(CAIRN_TRY(denseTensor(record.name, DType::UInt8, std::move(piece))));
        return tensor;
    }

    const SourcePtr& m_source;
    ByteReader m_in;
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents{"gguf"};
    std::vector<std::uint64_t> m_starts; ///< of the tensors, in order
};

} // namespace

bool looksLikeGguf(std::string_view head)
{
    return head.starts_with("GGUF");
}

Result<Contents> readGguf(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    return GgufReader(source, allowance, task).read();
}

} // namespace cairn
