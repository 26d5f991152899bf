// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/stripping.h"

#include "base/bytereader.h"
#include "base/json.h"
#include "base/text.h"
#include "codec/checksums.h"
#include "formats/casting.h"
#include "formats/open.h"
#include "formats/pickle/builder.h"
#include "formats/readers.h"
#include "formats/sources.h"
#include "formats/zipwriter.h"

#include <algorithm>

namespace cairn {
namespace {

using pickle::Kind;
using pickle::Ref;
using pickle::Value;

class Stripper {
public:
    explicit Stripper(const TorchDocument& document)
        : recipe{document.ref(document.pickle.root)}
        , m_document(document)
        , m_pickle(document.pickle)
    {
        visit(m_pickle.root, 0);
    }

    pickle::Recipe recipe;

private:
    bool has(Value value, std::string_view key) const { return m_pickle.get(value, key).kind != Kind::None; }

    bool isTrainingState(Value value) const
    {
        return (has(value, "state") && has(value, "param_groups"))
               || (has(value, "last_epoch") && (has(value, "base_lrs") || has(value, "_last_lr")))
               || m_pickle.maker(value).starts_with("torch.optim.optimizer")
               || m_pickle.maker(value).starts_with("torch.optim.lr_scheduler");
    }

    /// Random state has no structure to know it by. A dotted key is a module's own buffer.
    bool isDropped(std::string_view key, Value value) const
    {
        const auto items = m_pickle.items(value);
        const bool isRandom = (hasWord(key, {"rng"}) || contains(lowered(key), "random_state")) && !contains(key, ".")
                              && value.kind >= Kind::Tuple;
        return isRandom || isOptimizerKey(key) || isTrainingState(value)
               || (!items.empty() && std::ranges::all_of(items, [this](Value item) { return isTrainingState(item); }));
    }

    void visit(Value value, int depth)
    {
        constexpr int deepest = 4;
        const bool isSequence = value.kind == Kind::Tuple || value.kind == Kind::List;
        const auto items = isSequence ? m_pickle.items(value) : m_pickle.entries(value);
        if (items.empty() || depth > deepest || !m_seen.insert(m_document.ref(value)).second)
            return;
        std::vector<Ref> kept;
        bool changed = false;
        for (std::size_t i = isSequence ? 0 : 1; i < items.size(); i += isSequence ? 1 : 2) {
            const std::string_view key = isSequence ? "" : m_pickle.text(items[i - 1]).value_or("");
            const bool drops = isDropped(key, items[i]);
            changed = changed || drops;
            if (isSequence)
                kept.push_back(m_document.ref(drops ? Value() : items[i]));
            else if (!drops)
                kept.insert(kept.end(), {m_document.ref(items[i - 1]), m_document.ref(items[i])});
            if (!drops && !contains(key, "state_dict") && key != "model") // nothing inside a model's own state goes
                visit(items[i], depth + 1);
        }
        if (changed)
            recipe.entries[m_document.ref(value)] = std::move(kept);
    }

    const TorchDocument& m_document;
    const pickle::Pickle& m_pickle;
    std::set<Ref> m_seen;
};

bool isCastable(const Tensor& tensor, DType dtype)
{
    return tensor.kind == TensorKind::Dense && tensor.role() == Role::Weights && !tensor.shape.empty()
           && narrows(tensor.dtype, dtype);
}

void spareStorages(const Tensor& tensor, std::map<std::uint64_t, const Tensor*>& byStorage)
{
    for (const TensorPiece& piece : tensor.pieces)
        byStorage[piece.position] = nullptr;
    for (const Tensor& part : tensor.parts)
        spareStorages(part, byStorage);
}

/// By the position of each storage, one of its tensors. Null if any of them must keep its type.
std::map<std::uint64_t, const Tensor*> castableStorages(const Contents& contents, DType dtype)
{
    std::map<std::uint64_t, const Tensor*> byStorage;
    for (const Tensor& tensor : contents.tensors) {
        if (isCastable(tensor, dtype) && tensor.pieces.size() == 1)
            byStorage.try_emplace(tensor.pieces[0].position, &tensor);
        else
            spareStorages(tensor, byStorage);
    }
    return byStorage;
}

/// These name the dtype of a tensor a second time, beside its storage.
bool repeatsDtypes(const pickle::Pickle& pickle)
{
    return pickle.imports.contains("torch._utils._rebuild_wrapper_subclass")
           || pickle.imports.contains("torch._utils._rebuild_device_tensor_from_cpu_tensor");
}

Result<std::uint32_t> checksumOf(ByteSource& data, const Task& task)
{
    Task quiet = task.quiet();
    std::uint32_t crc = 0;
    CAIRN_TRY(forEachBlock(data, quiet, [&](Bytes block) {
        crc = updateCrc32(crc, block);
        return Result<>();
    }));
    CAIRN_TRY(data.verify(quiet));
    return crc;
}

} // namespace

Result<std::optional<ReducedFile>> ReducedFile::open(const SourcePtr& file, const Reduction& reduction,
                                                     const Task& task)
{
    ReducedFile reduced;
    reduced.m_original = CAIRN_TRY(unwrapFully(file, task));
    if (looksLikeSafetensors(CAIRN_TRY(reduced.m_original->head(16))))
        CAIRN_TRY(reduced.reduceSafetensors(reduction, task));
    else if (CAIRN_TRY(isTorchFile(*reduced.m_original)))
        CAIRN_TRY(reduced.reduceTorch(reduction, task));
    if (!reduced.m_dropsState && reduced.m_casts.empty())
        return std::nullopt;
    return reduced;
}

Result<> ReducedFile::reduceTorch(const Reduction& reduction, const Task& task)
{
    m_isZip = true;
    const TorchDocument document = CAIRN_TRY(openTorchDocument(m_original, task));
    pickle::Recipe recipe =
        reduction.dropsState ? Stripper(document).recipe : pickle::Recipe{document.ref(document.pickle.root)};
    m_dropsState = !recipe.entries.empty();

    pickle::Builder builder;
    Contents contents;
    std::map<const pickle::Storage*, const Tensor*> cast;
    const DType dtype = reduction.dtype.value_or(DType::Float64);
    if (reduction.dtype && !repeatsDtypes(document.pickle)) {
        contents = CAIRN_TRY(openSource(m_original, task));
        auto castable = castableStorages(contents, dtype);
        for (const Value value : document.pickle.persistentIds) {
            const pickle::StorageId id = CAIRN_TRY(parseStorageId(document.pickle, value));
            const auto storage = document.storages.find(id.key);
            const Tensor* tensor = storage == document.storages.end() ? nullptr : castable[storage->second.position];
            if (!tensor || tensor->dtype != id.dtype)
                continue;
            cast[&storage->second] = tensor;
            std::vector<Ref> fields;
            for (const Value field : document.pickle.items(value))
                fields.push_back(document.ref(field));
            fields[1] = {&builder.pickle, builder.global("torch", pickle::storageClassOf(dtype))};
            recipe.entries[document.ref(value)] = std::move(fields);
        }
    }
    if (recipe.entries.empty())
        return {};

    for (const auto& [name, data, storage] : CAIRN_TRY(torchMembers({&document}, recipe))) {
        Part& part = m_parts.emplace_back(Part{name, data});
        if (!storage)
            continue;
        const auto offset = data->offsetIn(*m_original);
        part.bare = offset ? CAIRN_TRY(sliceSource(m_original, *offset, data->size())) : data;
        if (const Tensor* tensor = cast[storage]) {
            m_casts.push_back({tensor->name, tensor->dtype, part.bare});
            part.data = castSource(part.data, tensor->dtype, dtype);
            part.bare = castSource(part.bare, tensor->dtype, dtype);
        }
    }
    return {};
}

Result<> ReducedFile::reduceSafetensors(const Reduction& reduction, const Task& task)
{
    const Contents contents = CAIRN_TRY(openSource(m_original, task));
    const auto length = loadLittle<std::uint64_t>(CAIRN_TRY(m_original->readString(0, 8)));
    Json header = CAIRN_TRY(parseJson(CAIRN_TRY(m_original->readString(8, length)), m_original->path()));

    struct Kept {
        const Tensor* tensor;
        DType dtype;
    };
    std::vector<Kept> kept;
    for (const Tensor& tensor : contents.tensors) { // in the order of their data
        const bool drops = reduction.dropsState && isOptimizerKey(tensor.name);
        m_dropsState = m_dropsState || drops;
        if (drops)
            header.erase(tensor.name);
        else
            kept.push_back(
                {&tensor, reduction.dtype && isCastable(tensor, *reduction.dtype) ? *reduction.dtype : tensor.dtype});
    }
    if (reduction.dtype) // the widest first, which leaves each aligned
        std::ranges::stable_sort(kept, std::greater(), [](const Kept& each) { return sizeOf(each.dtype); });

    m_parts.resize(1);
    std::uint64_t offset = 0;
    for (const auto& [tensor, dtype] : kept) {
        Json& entry = header[tensor->name];
        const auto [first, end] = entry["data_offsets"].get<std::array<std::uint64_t, 2>>();
        SourcePtr data = CAIRN_TRY(sliceSource(m_original, 8 + length + first, end - first));
        if (dtype != tensor->dtype) {
            m_casts.push_back({tensor->name, tensor->dtype, data});
            data = castSource(data, tensor->dtype, dtype);
            entry["dtype"] = safetensorsNameOf(dtype);
        }
        entry["data_offsets"] = {offset, offset + data->size()};
        offset += data->size();
        m_parts.push_back({{}, data, data});
    }

    std::string text = header.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    std::string start;
    appendLittle(start, std::uint64_t(text.size()));
    m_parts[0].data = memorySource(start + text, m_original->path());
    return {};
}

Result<> ReducedFile::write(ByteSink& sink, Task& task) const
{
    Task quiet = task.quiet();
    ZipWriter zip(sink, task);
    for (const Part& part : m_parts) {
        CAIRN_TRY(m_isZip ? zip.add(part.name, *part.data)
                          : forEachBlock(*part.data, task, [&](Bytes block) { return sink.write(block); }));
        CAIRN_TRY(part.data->verify(quiet)); // or a new checksum would vouch for damaged data
    }
    if (m_isZip)
        CAIRN_TRY(zip.finish());
    return m_original->verify(quiet);
}

Result<SourcePtr> ReducedFile::assemble(bool hasChecksums, const Task& task) const
{
    std::vector<SourcePtr> pieces;
    ZipRecords records;
    for (const Part& part : m_parts) {
        if (m_isZip)
            pieces.push_back(memorySource(records.before(part.name, part.data->size()), m_original->path()));
        pieces.push_back(part.bare ? part.bare : part.data);
        if (m_isZip)
            pieces.push_back(
                memorySource(records.after(hasChecksums || !part.bare ? CAIRN_TRY(checksumOf(*part.data, task)) : 0)));
    }
    if (m_isZip)
        pieces.push_back(memorySource(records.ending()));
    return joinedSource(std::move(pieces));
}

} // namespace cairn
