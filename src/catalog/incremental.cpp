// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/incremental.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/torchdocument.h"

#include <algorithm>
#include <set>

namespace cairn {

std::optional<std::string> storedBaseOf(const Contents& contents)
{
    const auto* isFull = std::get_if<bool>(contents.value("is_full"));
    if (!isFull || *isFull)
        return std::nullopt;
    const auto* base = std::get_if<std::string>(contents.value("base_checkpoint"));
    return base ? *base : std::string();
}

std::vector<Path> findBases(FileSystem& fs, const Path& dependent, const std::string& stored)
{
    const Path path = replaceAll(stored, "\\", "/");
    const Path folder = dependent.parent_path();
    std::vector<Path> guesses;
    // A base in a folder of another name is meant to be elsewhere; otherwise a copy of the run has its own.
    if (path.has_parent_path() && path.parent_path().filename() != folder.filename())
        guesses = {path.is_absolute() ? path : folder / path,
                   folder.parent_path() / path.parent_path().filename() / path.filename()};
    guesses.push_back(folder / path.filename());
    if (path.is_absolute())
        guesses.push_back(path);

    std::vector<Path> found;
    for (const Path& guess : guesses) {
        for (const Path& file : {guess, Path(guess) += gzipWrapper().suffix, Path(guess) += packWrapper().suffix}) {
            const Path real = fs.resolve(file.parent_path()).value_or(folder) / file.filename();
            if (statTarget(fs, file).value_or(FileInfo()).type == FileType::File && real != dependent
                && std::ranges::count(found, real) == 0)
                found.push_back(real);
        }
    }
    return found;
}

Result<> addBaseTensors(FileSystem& fs, const Path& dependent, Contents& contents, const Task& task)
{
    const auto stored = storedBaseOf(contents);
    if (!stored)
        return {};
    const std::vector<Path> bases = findBases(fs, dependent, *stored);
    if (bases.empty()) {
        contents.problems.push_back(
            {ErrorKind::Corrupt, dependent,
             fmt::format("its base '{}' is missing, so it holds only part of the weights", nameOf(Path(*stored)))});
        return {};
    }
    contents.base = bases[0];
    auto base = openFile(fs, bases[0], task);
    if (!base) {
        contents.problems.push_back(
            {base.error().kind, dependent,
             fmt::format("its base cannot be read ({}: {})", nameOf(bases[0]), base.error().cause)});
        return task.check();
    }
    std::set<std::string> own;
    for (const Tensor& tensor : contents.tensors)
        own.insert(tensor.name);
    std::erase_if(base->tensors, [&](const Tensor& tensor) {
        return !tensor.name.starts_with("model_state_dict/") || own.contains(tensor.name);
    });
    base->values.clear();
    contents.absorb(std::move(*base), {});
    return {};
}

Result<> writeStandAlone(const SourcePtr& dependent, const SourcePtr& base, ByteSink& sink, Task& task)
{
    using pickle::Ref;
    constexpr std::string_view weightsKey = "model_state_dict";
    const TorchDocument own = CAIRN_TRY(openTorchDocument(dependent, task));
    const TorchDocument under = CAIRN_TRY(openTorchDocument(base, task));
    const auto weightsOf = [&](const TorchDocument& d) { return d.ref(d.pickle.get(d.pickle.root, weightsKey)); };
    if (under.pickle.entries(weightsOf(under).value).empty())
        return fail(ErrorKind::Unsupported, base->path(), "it has no {} to build on", weightsKey);

    // The base's dict is the one that is filled, since it has the order and the `_metadata` of a whole state dict.
    pickle::Recipe recipe{own.ref(own.pickle.root)};
    std::vector<Ref>& weights = recipe.entries[weightsOf(under)];
    std::map<std::string_view, std::size_t> places;
    for (const TorchDocument* layer : {&under, &own}) {
        const auto pairs = layer->pickle.entries(weightsOf(*layer).value);
        for (std::size_t i = 0; i < pairs.size(); i += 2) {
            const auto name = layer->pickle.text(pairs[i]);
            if (!name)
                return fail(ErrorKind::Unsupported, dependent->path(), "a key of its {} is not text", weightsKey);
            const auto [place, isNew] = places.try_emplace(*name, weights.size() + 1);
            if (isNew)
                weights.resize(weights.size() + 2, layer->ref(pairs[i]));
            weights[place->second] = layer->ref(pairs[i + 1]);
        }
    }

    std::vector<Ref>& top = recipe.entries[recipe.root];
    const auto pairs = own.pickle.entries(own.pickle.root);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
        const auto key = own.pickle.text(pairs[i]);
        const Ref value = own.ref(key == "is_full" ? pickle::Value{pickle::Kind::Bool, 1} : pairs[i + 1]);
        if (key != "base_checkpoint")
            top.insert(top.end(), {own.ref(pairs[i]), key == weightsKey ? weightsOf(under) : value});
    }
    return writeTorchZip({&own, &under}, recipe, sink, task);
}

} // namespace cairn
