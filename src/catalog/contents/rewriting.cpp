// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/contents/incremental.h"
#include "formats/open.h"
#include "formats/pickle/builder.h"
#include "formats/tensorreader.h"
#include "formats/torchdocument.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view weightsKey = "model_state_dict";

Result<std::set<std::string>> weightKeys(const SourcePtr& file, const Task& task)
{
    const TorchDocument document = CAIRN_TRY(openTorchDocument(file, task));
    const pickle::Pickle& graph = document.pickle;
    const auto pairs = graph.entries(graph.get(graph.root, weightsKey));
    if (pairs.empty() || graph.entries(graph.root).empty())
        return fail(ErrorKind::Refused, file->path(), "it has no {}, which the incremental form needs", weightsKey);
    std::set<std::string> keys;
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
        if (!graph.text(pairs[i]))
            return fail(ErrorKind::Refused, file->path(), "a key of its {} is not text", weightsKey);
        keys.emplace(*graph.text(pairs[i]));
    }
    return keys;
}

Result<bool> areIdentical(const Tensor& a, const Tensor& b, Task& task)
{
    if (a.kind != TensorKind::Dense || b.kind != TensorKind::Dense || a.dtype != b.dtype || a.shape != b.shape)
        return false;
    TensorReader first(a, task);
    TensorReader second(b, task);
    std::string one;
    std::string other;
    for (std::uint64_t left = a.bytes(); left > 0 && one == other; left -= one.size()) {
        one.resize(std::min(left, 256 * KiB));
        other.resize(one.size());
        CAIRN_TRY(first.read(one));
        CAIRN_TRY(second.read(other));
        CAIRN_TRY(task.check());
    }
    return one == other;
}

/// What the storages take that no tensor outside `omitted` uses.
std::uint64_t bytesSaved(const Contents& contents, const std::set<std::string>& omitted)
{
    std::map<const ByteSource*, bool> stays;
    for (const Tensor& tensor : contents.tensors) {
        const bool goes = tensor.name.starts_with(std::string(weightsKey) + '/')
                          && omitted.contains(tensor.name.substr(weightsKey.size() + 1));
        for (const TensorPiece& piece : tensor.pieces)
            stays[piece.source.get()] |= !goes;
    }
    std::uint64_t bytes = 0;
    for (const auto& [storage, isUsed] : stays)
        bytes += isUsed ? 0 : storage->size();
    return bytes;
}

} // namespace

Result<Increment> incrementOver(const SourcePtr& full, const SourcePtr& base, Task& task)
{
    const std::set<std::string> keys = CAIRN_TRY(weightKeys(full, task));
    for (const std::string& key : CAIRN_TRY(weightKeys(base, task))) {
        if (!keys.contains(key))
            return fail(ErrorKind::Refused, full->path(), "it lacks '{}', which loading would take from {}", key,
                        nameOf(base->path()));
    }
    if (!isUtf8(base->path().native()))
        return fail(ErrorKind::Refused, base->path(), "the path of its base is not valid UTF-8");
    const Contents own = CAIRN_TRY(openSource(full, task));
    const Contents under = CAIRN_TRY(openSource(base, task));
    std::map<std::string_view, const Tensor*> inBase;
    for (const Tensor& tensor : under.tensors)
        inBase[tensor.name] = &tensor;
    Increment increment{base->path()};
    for (const Tensor& tensor : own.tensors) {
        const std::string key = tensor.name.substr(tensor.name.find('/') + 1);
        if (tensor.name == joinName(weightsKey, key) && keys.contains(key) && inBase.contains(tensor.name)
            && CAIRN_TRY(areIdentical(tensor, *inBase[tensor.name], task)))
            increment.omitted.insert(key);
    }
    increment.savedBytes = bytesSaved(own, increment.omitted);
    if (increment.savedBytes > 0)
        increment.baseDigest = CAIRN_TRY(baseDigestOf(under, task));
    return increment;
}

Result<> writeIncrement(const SourcePtr& full, const Increment& increment, ByteSink& sink, Task& task)
{
    const TorchDocument document = CAIRN_TRY(openTorchDocument(full, task));
    const pickle::Pickle& graph = document.pickle;
    pickle::Recipe recipe{document.ref(graph.root)};
    const auto keepUnless = [&](pickle::Value dict, const std::set<std::string>& dropped) {
        std::vector<pickle::Ref>& kept = recipe.entries[document.ref(dict)];
        const auto pairs = graph.entries(dict);
        for (std::size_t i = 0; i < pairs.size(); i += 2) {
            if (!dropped.contains(std::string(graph.text(pairs[i]).value_or(""))))
                kept.insert(kept.end(), {document.ref(pairs[i]), document.ref(pairs[i + 1])});
        }
    };
    keepUnless(graph.get(graph.root, weightsKey), increment.omitted);
    keepUnless(graph.root, {"is_full", "base_checkpoint", std::string(baseDigestKey)});
    pickle::Builder added;
    for (const pickle::Value value :
         {added.text("is_full"), pickle::Builder::boolean(false), added.text("base_checkpoint"),
          added.text(increment.base), added.text(std::string(baseDigestKey)), added.text(increment.baseDigest)})
        recipe.entries[recipe.root].push_back({&added.pickle, value});
    return writeTorchZip({&document}, recipe, sink, task);
}

} // namespace cairn
