// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/pointers.h"

#include "base/text.h"
#include "catalog/storedpaths.h"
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
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    std::string text = CAIRN_TRY(readFile(fs, file, largestPointer));
    if (text.starts_with(byteOrderMark))
        text.erase(0, byteOrderMark.size());
    Pointer pointer;
    if (text.find('\0') != std::string::npos || addFields(text, pointer))
        return pointer;
    for (const std::string_view line : split(text, '\n'))
        addValue({}, trimmed(line), pointer);
    return pointer;
}

void followPointers(FolderTree& tree, const Path& folder, Run& run)
{
    std::optional<StoredPaths> paths;
    for (const DirEntry& entry : tree.list(folder)) {
        if (!mayBePointer(entry))
            continue;
        const Path file = folder / entry.name;
        const auto pointer = readPointer(tree.fs(), file);
        if (pointer.failedAs(ErrorKind::Unreadable))
            run.hold(pointer.error());
        if (!pointer)
            continue;
        if (!paths)
            paths.emplace(run);
        for (const std::string& name : pointer->names) {
            if (const Checkpoint* target = paths->findLoosely(name))
                run.links.push_back({file, target->path});
        }
        for (const std::int64_t number : pointer->numbers) {
            for (const Checkpoint& checkpoint : run.checkpoints) {
                if (checkpoint.isOriginal() && isNumberedAs(checkpoint, number))
                    run.links.push_back({file, checkpoint.path});
            }
        }
    }
}

/// Megatron and verl write the step once every rank has saved, so a later save with fewer files was cut short.
void followTrackedStep(FolderTree& tree, const Path& folder, Run& run)
{
    constexpr std::string_view name = "latest_checkpointed_iteration.txt";
    if (!tree.find(folder, name))
        return;
    const auto step = parseInteger(trimmed(readFile(tree.fs(), folder / name, largestPointer).value_or("")));
    const auto isSave = [&](const Checkpoint& c) { return c.isOriginal() && c.path.parent_path() == folder; };
    const auto tracked =
        std::ranges::find_if(run.checkpoints, [&](const Checkpoint& c) { return step && c.step == step && isSave(c); });
    if (tracked == run.checkpoints.end())
        return;
    run.links.push_back({folder / name, tracked->path});
    for (Checkpoint& later : run.checkpoints) {
        if (later.step <= step || !isSave(later) || later.files.size() >= tracked->files.size())
            continue;
        later.resumable = false;
        later.findings.push_back(
            {Verdict::Ok, "incomplete",
             fmt::format("training cannot resume from it: it has {} where {} has {}, and {} does not name it",
                         countOf(later.files.size(), "file"), nameOf(tracked->path), tracked->files.size(), name)});
    }
}

} // namespace cairn
