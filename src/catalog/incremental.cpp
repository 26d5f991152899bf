// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/incremental.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/open.h"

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
        for (const Path& file : {guess, Path(guess.native() + std::string(gzipWrapper().suffix))}) {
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

} // namespace cairn
