// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/pointers.h"

#include "base/encoding.h"
#include "base/text.h"
#include "catalog/scan/storedpaths.h"
#include "formats/roles.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t largestPointer = 4 * KiB;

void addValue(std::string_view key, std::string_view value, Pointer& pointer)
{
    const bool mayCount = key.empty() || hasWord(key, {"step", "epoch", "iter", "iteration"});
    if (const auto number = parseInteger(value); number && mayCount)
        pointer.numbers.push_back(*number);
    else if (!value.empty() && !parseNumber(value))
        pointer.names.emplace_back(value);
}

/// YAML also covers JSON, and TensorFlow's `model_checkpoint_path: "ckpt-7"`. Only the top level counts.
bool addFields(const std::string& text, Pointer& pointer)
{
    try {
        const YAML::Node root = YAML::Load(text);
        if (root.IsScalar() && text.starts_with('"'))
            addValue({}, root.Scalar(), pointer);
        if (!root.IsMap())
            return false;
        for (const auto& field : root) {
            const auto key = field.first.as<std::string>("?");
            if (field.second.IsScalar() && !key.starts_with("all_"))
                addValue(key, field.second.Scalar(), pointer);
        }
        return true;
    } catch (const YAML::Exception&) {
        return false;
    }
}

bool isNumberedAs(const Checkpoint& checkpoint, std::int64_t number)
{
    if (checkpoint.counter)
        return checkpoint.counter == number;
    return checkpoint.step == number || checkpoint.epoch == double(number);
}

} // namespace

bool mayBePointer(const DirEntry& entry)
{
    if (entry.info.type != FileType::File || entry.info.size > largestPointer || entry.name.starts_with('.'))
        return false;
    const bool isText = isOneOf(extensionOf(entry.name), {"", "txt", "json", "yaml", "yml", "path", "ptr"});
    return isText && (entry.name == "checkpoint" || hasWord(entry.name, {"latest", "last", "best", "resume"}));
}

Result<Pointer> readPointer(FileSystem& fs, const Path& file)
{
    const std::string text = CAIRN_TRY(readTextFile(fs, file, largestPointer));
    Pointer pointer;
    if (text.find('\0') != std::string::npos || addFields(text, pointer))
        return pointer;
    for (const std::string_view line : split(text, '\n'))
        addValue({}, trimmed(line), pointer);
    return pointer;
}

void followPointer(FileSystem& fs, const Path& file, Run& run)
{
    const auto pointer = readPointer(fs, file);
    if (pointer.failedAs(ErrorKind::Unreadable))
        run.hold(pointer.error());
    if (!pointer)
        return;
    const StoredPaths paths(run);
    for (const std::string& name : pointer->names) {
        if (const Checkpoint* target = paths.findLoosely(name))
            run.links.push_back({file, target->path});
    }
    for (const std::int64_t number : pointer->numbers) {
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (checkpoint.isOriginal() && isNumberedAs(checkpoint, number))
                run.links.push_back({file, checkpoint.path});
        }
    }
}

void followPointers(FolderTree& tree, const Path& folder, Run& run)
{
    for (const DirEntry& entry : tree.list(folder)) {
        if (mayBePointer(entry))
            followPointer(tree.fs(), folder / entry.name, run);
    }
}

} // namespace cairn
