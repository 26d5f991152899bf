// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "operations/derive/outputs.h"
#include "policy/ranking.h"

#include <algorithm>

namespace cairn {
namespace {

/// By their places if they are all of one run, and otherwise by time.
void sortOldestFirst(std::vector<Origin>& origins)
{
    const bool inOneRun = std::ranges::all_of(origins, [&](const Origin& o) {
        return !o.isLoose && o.run == origins[0].run && o.run->find(o.checkpoint.path);
    });
    if (inOneRun)
        std::ranges::stable_sort(origins, {}, [](const Origin& o) { return o.run->find(o.checkpoint.path); });
    else
        std::ranges::stable_sort(origins, {}, [](const Origin& o) { return o.checkpoint.modified; });
}

} // namespace

Result<std::vector<Origin>> pickForAverage(const std::shared_ptr<const Run>& run, const AverageRequest& request,
                                           const PlanContext& context)
{
    std::vector<const Checkpoint*> candidates;
    if (request.best)
        candidates = rankBy(*run, CAIRN_TRY(resolveMetric(*run, request.metric)));
    for (std::size_t i = request.best ? 0 : run->checkpoints.size(); i-- > 0;) {
        if (run->checkpoints[i].isOriginal())
            candidates.push_back(&run->checkpoints[i]);
    }
    const std::size_t count = request.best.value_or(request.last.value_or(0));
    std::vector<Origin> picked;
    for (const Checkpoint* candidate : candidates) {
        if (picked.size() == count || context.unsettled(candidate->modified))
            continue;
        if (!picked.empty() && candidate->isOriginal() && picked[0].checkpoint.isOriginal()
            && candidate->series != picked[0].checkpoint.series)
            continue; // another model
        if (const Validation validation = CAIRN_TRY(context.validate(*candidate));
            validation.verdict != Verdict::Corrupt && validation.finiteWeights)
            picked.push_back({run, *candidate});
    }
    if (picked.size() < count)
        return fail(ErrorKind::Refused, run->path, "it has only {} to pick from",
                    countOf(picked.size(), "sound checkpoint"));
    return picked;
}

Result<Plan> planAverage(std::vector<Origin> origins, const AverageRequest& request, const PlanContext& context)
{
    if (origins.size() < 2)
        return fail(ErrorKind::Usage, {}, "averaging takes two checkpoints or more");
    if (hasWrapperSuffix(nameOf(request.file)))
        return fail(ErrorKind::Usage, request.file, "the average is written uncompressed; compress it afterwards");
    sortOldestFirst(origins);
    Plan plan{Operation::Average};
    WeightsRecipe recipe{{},
                         request.model,
                         request.dtype,
                         extensionOf(nameOf(request.file)) == "safetensors" ? TensorFormat::Safetensors
                                                                            : TensorFormat::Torch,
                         context.compute};
    for (const Origin& origin : origins) {
        if (std::ranges::count(plan.keep, origin.checkpoint.path, &PlanItem::path) > 0)
            return fail(ErrorKind::Usage, origin.checkpoint.path, "it is named twice");
        recipe.sources.push_back(origin.checkpoint);
        plan.keep.push_back({origin.checkpoint.path,
                             origin.checkpoint.bytes,
                             {{Why::Other, &origin == &origins.back() ? "is averaged, and gives the integer buffers"
                                                                      : "is averaged"}}});
    }
    RunChange change;
    const WeightsPreview preview = CAIRN_TRY(checkWeights(recipe, context, change, plan));
    plan.items.push_back(
        {request.file,
         preview.bytes,
         {{Why::Other, "the means of " + countOf(preview.tensors, "tensor") + ", as a bare state dict"}}});
    plan.writtenBytes = preview.bytes;
    change.steps.push_back(CAIRN_TRY(
        installStep(context.fs, request.file, origins.back().checkpoint.path, {weightsFile(recipe, preview)})));
    CAIRN_TRY(addOutput(context.fs, origins.back(), request.file, std::move(change), plan));
    return plan;
}

} // namespace cairn
