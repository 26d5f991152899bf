// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/contents/sameness.h"
#include "catalog/scan/foldertree.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "operations/copying.h"
#include "operations/planners.h"

#include <algorithm>

namespace cairn {

Result<Plan> planKeep(const Run& run, const std::vector<Path>& checkpoints, const PlanContext& context)
{
    FileSystem& fs = context.fs;
    const Path folder = run.path / keptFolderName;
    Plan plan{Operation::Keep};
    RunChange change{run.home};
    for (const Path& path : checkpoints) {
        const Checkpoint& source = *run.find(path);
        std::string prefix;
        const bool isFolder = source.spansFolders() || namesItsParts(fs, source);
        const auto placeOf = [&](const Path& file) {
            const std::string name = nameOf(file);
            return folder
                   / (prefix + std::string(isFolder && !source.isFolder ? stemOf(name) : withoutWrapperSuffix(name)));
        };
        const auto isCopied = [&] {
            const Checkpoint* kept = run.find(placeOf(path)); // the source may have been saved anew since
            return kept && kept->modified == source.modified
                   && (kept == &source || holdsAllOf(fs, *kept, source, context.task).value_or(false));
        };
        for (int attempt = 2; !isCopied()
                              && (CAIRN_TRY(exists(fs, placeOf(path)))
                                  || std::ranges::count(change.steps, placeOf(path), &Step::path) > 0);
             ++attempt)
            prefix = fmt::format("copy{}-", attempt);
        const Path copy = placeOf(path);
        if (CAIRN_TRY(exists(fs, copy))) {
            plan.skipped.push_back(
                {path, source.bytes, {{Why::Copy, relativePath(copy, run.path).native() + " is there already"}}});
            continue;
        }
        CAIRN_TRY(checkCopyable(source, context, change));
        std::vector<Step> installs;
        if (isFolder)
            installs.push_back(CAIRN_TRY(installStep(fs, copy, path, copiesOfFiles(fs, source))));
        for (const CopiedFile& file : isFolder ? std::vector<CopiedFile>() : copiesOfFiles(fs, source))
            installs.push_back(CAIRN_TRY(installStep(fs, placeOf(file.name), file.from, {copyOf(source, file.from)})));
        for (const Step& install : installs)
            CAIRN_TRY(expect(fs, change, install.path));
        const std::uint64_t bytes = CAIRN_TRY(requireRoom(fs, run.path, installs));
        plan.items.push_back({path, source.bytes, {{Why::Copy, "copied out of the trainer's reach"}}, copy, bytes});
        std::ranges::move(installs, std::back_inserter(change.steps));
    }
    if (!change.steps.empty())
        plan.add(std::move(change));
    return plan;
}

} // namespace cairn
