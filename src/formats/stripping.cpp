// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/stripping.h"

#include "base/bytereader.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/open.h"
#include "formats/readers.h"
#include "formats/torchdocument.h"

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

struct StrippedSafetensors {
    std::string header; ///< with its length
    std::vector<SourcePtr> data;
    std::uint64_t size = 0;
};

/// Nothing if there is nothing to drop.
Result<std::optional<StrippedSafetensors>> stripSafetensors(const SourcePtr& source, const Task& task)
{
    const Contents contents = CAIRN_TRY(openSource(source, task));
    if (std::ranges::none_of(contents.tensors, isOptimizerKey, &Tensor::name))
        return std::nullopt;
    const auto length = loadLittle<std::uint64_t>(CAIRN_TRY(source->readString(0, 8)));
    Json header = CAIRN_TRY(parseJson(CAIRN_TRY(source->readString(8, length)), source->path()));
    StrippedSafetensors stripped;
    for (const Tensor& tensor : contents.tensors) { // in the order of their data
        if (isOptimizerKey(tensor.name)) {
            header.erase(tensor.name);
            continue;
        }
        Json& offsets = header[tensor.name]["data_offsets"];
        stripped.data.push_back(
            CAIRN_TRY(sliceSource(source, 8 + length + offsets[0].get<std::uint64_t>(), tensor.bytes())));
        offsets = {stripped.size, stripped.size + tensor.bytes()};
        stripped.size += tensor.bytes();
    }
    std::string text = header.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    appendLittle(stripped.header, std::uint64_t(text.size()));
    stripped.header += text;
    stripped.size += stripped.header.size();
    return stripped;
}

} // namespace

Result<std::optional<std::uint64_t>> strippedSize(const SourcePtr& file, const Task& task)
{
    constexpr std::uint64_t perMember = 200; // its two headers and its padding
    const SourcePtr source = CAIRN_TRY(unwrapFully(file, task));
    if (looksLikeSafetensors(CAIRN_TRY(source->head(16)))) {
        const auto stripped = CAIRN_TRY(stripSafetensors(source, task));
        return stripped ? std::optional(stripped->size) : std::nullopt;
    }
    if (!CAIRN_TRY(isTorchFile(*source)))
        return std::nullopt;
    const TorchDocument document = CAIRN_TRY(openTorchDocument(source, task));
    const Stripper stripper(document);
    if (stripper.recipe.entries.empty())
        return std::nullopt;
    std::set<std::string> keys;
    std::uint64_t bytes = 3 * perMember;
    const std::string graph = CAIRN_TRY(writePickle(stripper.recipe, [&](const Ref& ref) -> Result<std::string> {
        const pickle::StorageId id = CAIRN_TRY(parseStorageId(document.pickle, ref.value));
        bytes += keys.insert(id.key).second ? id.bytes + perMember : 0;
        return id.key;
    }));
    return bytes + graph.size();
}

Result<> writeStripped(const SourcePtr& file, ByteSink& sink, Task& task)
{
    const SourcePtr source = CAIRN_TRY(unwrapFully(file, task));
    if (!looksLikeSafetensors(CAIRN_TRY(source->head(16)))) {
        const TorchDocument document = CAIRN_TRY(openTorchDocument(source, task));
        CAIRN_TRY(writeTorchZip({&document}, Stripper(document).recipe, sink, task));
    } else if (const auto stripped = CAIRN_TRY(stripSafetensors(source, task))) {
        CAIRN_TRY(sink.write(stripped->header));
        for (const SourcePtr& data : stripped->data)
            CAIRN_TRY(forEachBlock(*data, task, [&](Bytes block) { return sink.write(block); }));
    }
    Task quiet = task.quiet();
    return source->verify(quiet);
}

} // namespace cairn
