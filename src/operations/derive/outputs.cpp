// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/derive/outputs.h"

#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/runfinder.h"
#include "formats/roles.h"
#include "operations/copying.h"

#include <algorithm>

namespace cairn {

Result<> requireSpace(FileSystem& fs, const Path& place, std::uint64_t bytes)
{
    Path folder = place;
    while (!CAIRN_TRY(exists(fs, folder)))
        folder = folder.parent_path();
    if (const std::uint64_t free = CAIRN_TRY(roomIn(fs, folder)); free < bytes)
        return fail(ErrorKind::NoSpace, place, "it needs {}, and only {} is free", formatBytes(bytes),
                    formatBytes(free));
    return {};
}

Result<WeightsPreview> checkWeights(const WeightsRecipe& recipe, const PlanContext& context, RunChange& change,
                                    Plan& plan)
{
    for (const Checkpoint& source : recipe.sources) {
        if (!CAIRN_TRY(checkCopyable(source, context, change)).finiteWeights)
            plan.note(NoticeCode::NotFinite,
                      fmt::format("Warning: {} has weights that are not finite.", nameOf(source.path)));
    }
    WeightsPreview preview = CAIRN_TRY(previewWeights(context.fs, recipe, context.task));
    std::ranges::copy(preview.notes, std::back_inserter(plan.notes));
    return preview;
}

CopiedFile weightsFile(const WeightsRecipe& recipe, const WeightsPreview& preview, Path name)
{
    CopiedFile file{.name = std::move(name), .from = preview.file}; // which gives only the attributes
    file.rewrite = [recipe](FileSystem& fs, const SourcePtr&, ByteSink& sink, Task& task) {
        return writeWeights(fs, recipe, sink, task);
    };
    for (std::size_t i = 0; i + 1 < recipe.sources.size(); ++i)
        file.others.push_back(recipe.sources[i].path);
    return file;
}

Result<> addOutput(FileSystem& fs, const Origin& origin, const Path& output, RunChange change, Plan& plan)
{
    const Run& run = *origin.run;
    if (const Checkpoint* owner = run.owner(output))
        return fail(ErrorKind::Refused, output, "it lies inside the checkpoint {}", nameOf(owner->path));
    if (std::ranges::count(output, Path(stateFolderName)) > 0)
        return fail(ErrorKind::Refused, output, "it lies inside Cairn's own folder");
    for (const Step& step : change.steps) {
        if (CAIRN_TRY(exists(fs, step.path)))
            return fail(ErrorKind::Refused, step.path, "it already exists, and will not be overwritten");
        CAIRN_TRY(expect(fs, change, step.path));
    }
    CAIRN_TRY(requireSpace(fs, output, plan.writtenBytes));
    const bool isInRun = !origin.isLoose && isWithin(output.parent_path(), run.home);
    FolderTree tree(fs);
    const Surroundings around = surroundingsOf(tree, output.parent_path());
    if (const std::string name = nameOf(output); around.isRun && parseName(stemOf(name)).labelled)
        plan.note(NoticeCode::NamedLikeASave,
                  fmt::format("Warning: {} is named like the saves beside it. A trainer may try to resume "
                              "from it, and pruning will count it as one of them.",
                              name));
    Path outermost = output;
    while (!CAIRN_TRY(exists(fs, outermost.parent_path())))
        outermost = outermost.parent_path();
    const auto neighbours = findHolding(tree, outermost.parent_path());
    if ((neighbours && neighbours->isReadStrictly)
        || std::ranges::count(run.strictFolders, run.knownAs(outermost.parent_path())) > 0)
        return fail(ErrorKind::Refused, output, "Accelerate fails on anything but its own saves in {}",
                    outermost.parent_path().native());
    change.run = isInRun ? run.home : around.home;
    change.createsHome = true;
    plan.add(std::move(change));
    if (!origin.isLoose && fs.requireWritable(run.home) && roomIn(fs, run.home).value_or(0) > MiB)
        plan.add({.run = run.home, .isWitness = true});
    return {};
}

} // namespace cairn
