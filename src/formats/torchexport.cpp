// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/archives.h"
#include "formats/jsonvalues.h"

#include <array>

namespace cairn {
namespace {

/// Reads what `torch.export.save` wrote. PyTorch 2.9 and later store each tensor's bytes as a record, and earlier ones
/// a file of `torch.save`.
class ExportedProgram {
public:
    ExportedProgram(const ZipIndex& index, Allowance& allowance, const Task& task)
        : m_index(index)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read()
    {
        const auto isProgram = [](const auto& member) { return contains(member.first, "/models/"); };
        const bool hasSeveral = std::ranges::count_if(m_index, isProgram) > 1;
        bool hasWeights = false;
        for (const auto& [name, member] : membersByPosition(m_index)) {
            const std::string base = nameOf(Path(name));
            const bool liesWithWeights = containsAny(placeOf(name), {"/data/weights/", "/data/constants/"});
            const bool isList = liesWithWeights && base.ends_with("_config.json");
            const bool isSaved = (liesWithWeights && base.ends_with(".pt"))
                                 || isOneOf(base, {"serialized_state_dict.pt", "serialized_constants.pt"});
            const std::string program = base.substr(0, isList ? base.rfind('_', base.size() - 13) : base.rfind('.'));
            if (isList)
                CAIRN_TRY(addListed(member, placeOf(name), hasSeveral ? program : ""));
            else if (isSaved && member.data->size() > 0)
                CAIRN_TRY(absorbMember(m_contents, member, hasSeveral ? program : "", m_allowance, m_task));
            hasWeights = hasWeights || isList || isSaved;
        }
        if (!hasWeights)
            return fail(ErrorKind::Unsupported, path(), "it is a compiled package, with its weights inside its code");
        m_contents.isModel = true;
        return std::move(m_contents);
    }

private:
    const Path& path() const { return m_index.begin()->second.data->path(); }

    /// By the numbers of the export schema.
    static std::optional<DType> dtypeNumbered(std::int64_t number)
    {
        using enum DType;
        constexpr std::array early{UInt8,   Int8,      Int16,     Int32,      Int64, Float16, Float32,
                                   Float64, Complex32, Complex64, Complex128, Bool,  BFloat16};
        constexpr std::array late{UInt16,         Float8E4M3, Float8E5M2, Float8E4M3Fnuz,
                                  Float8E5M2Fnuz, Float8E8M0, UInt32,     UInt64};
        constexpr std::int64_t firstLate = 28;
        if (number >= 1 && number <= std::ssize(early))
            return early[number - 1];
        if (number >= firstLate && number < firstLate + std::ssize(late))
            return late[number - firstLate];
        return std::nullopt;
    }

    static Shape sizesIn(const Json& list)
    {
        Shape sizes;
        for (const Json& size : list)
            sizes.push_back(integerAt(size, "as_int").value_or(-1));
        return sizes;
    }

    Result<Tensor> tensorOf(const std::string& name, const Json& meta, const ZipMember& record) const
    {
        const std::int64_t number = integerAt(meta, "dtype").value_or(0);
        const Shape shape = sizesIn(member(meta, "sizes"));
        const auto dtype = dtypeNumbered(number);
        const std::int64_t first = integerAt(member(meta, "storage_offset"), "as_int").value_or(0);
        if (first < 0 || first >> 56 || !checkedElements(shape))
            return corrupt(path(), "the record of tensor '{}' is malformed", name);
        if (record.data->size() == 0 && checkedElements(shape) > 0) // it was exported with fake tensors
            return Tensor{
                .name = name, .kind = TensorKind::Placeholder, .dtype = dtype.value_or(DType::UInt8), .shape = shape};
        if (!dtype) {
            const TensorPiece bytes{record.data, 0, {std::int64_t(record.data->size())}, {}, {}, record.position};
            return encodedTensor(name, fmt::format("type {}", number), shape, bytes);
        }
        return denseTensor(
            name, *dtype,
            {record.data, first * sizeOf(*dtype), shape, sizesIn(member(meta, "strides")), {}, record.position});
    }

    Result<> addListed(const ZipMember& list, const std::string& place, const std::string& prefix)
    {
        const Json document = CAIRN_TRY(readJsonMember(list, m_allowance, m_task));
        for (const auto& entry : member(document, "config").items()) {
            const std::string name = joinName(prefix, entry.key());
            const std::string record = place + stringAt(entry.value(), "path_name").value_or("");
            const Json& meta = member(entry.value(), "tensor_meta");
            const auto found = m_index.find(record);
            if (found == m_index.end())
                return corrupt(path(), "the record '{}', which holds tensor '{}', is missing", record, name);
            if (member(entry.value(), "use_pickle") != true)
                CAIRN_TRY(m_allowance.addTensor(m_contents, CAIRN_TRY(tensorOf(name, meta, found->second))));
            else if (meta.is_object()) // a subclass; without that it is an object, and no tensor
                CAIRN_TRY(absorbMember(m_contents, found->second, name, m_allowance, m_task));
        }
        return {};
    }

    const ZipIndex& m_index;
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents{"torch-export"};
};

} // namespace

bool isExportArchive(const ZipIndex& index)
{
    return std::ranges::any_of(index, [](const auto& member) {
        return member.first.ends_with("/archive_format") || member.first == "serialized_exported_program.json";
    });
}

Result<Contents> readExportArchive(const ZipIndex& index, Allowance& allowance, const Task& task)
{
    return ExportedProgram(index, allowance, task).read();
}

} // namespace cairn
