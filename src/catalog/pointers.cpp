// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/pointers.h"

#include "base/text.h"
#include "catalog/layouts/layout.h"

#include <algorithm>

namespace cairn {
namespace {

std::string pointerText(FolderTree& tree, const Path& folder, std::string_view name)
{
    return tree.find(folder, name) ? std::string(trimmed(readFile(tree.fs(), folder / name, 4 * KiB).value_or("")))
                                   : "";
}

/// Megatron and verl write the step once every rank has saved, so a later save with fewer files was cut short.
void followTrackedStep(FolderTree& tree, const Path& folder, Run& run)
{
    constexpr std::string_view name = "latest_checkpointed_iteration.txt";
    const auto step = parseInteger(pointerText(tree, folder, name));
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

} // namespace

void followPointers(FolderTree& tree, const Path& folder, Run& run)
{
    for (const std::string_view name : {"latest", "last_checkpoint"}) {
        if (const Checkpoint* target = findByStoredPath(run, pointerText(tree, folder, name)))
            run.links.push_back({folder / name, target->path});
    }
    followTrackedStep(tree, folder, run);
}

} // namespace cairn
