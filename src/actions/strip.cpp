// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/transcoding.h"
#include "base/text.h"
#include "catalog/storedfacts.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "formats/stripping.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view holdsOnlyWeights = "it has no weights outside its optimizer state";

/// A name says only what a file may be: `scaler.pkl` can hold a data set's means, and `opt_policy.pt` a model.
bool onlyServesResuming(const Path& file, const PlanContext& context)
{
    const std::string name = nameOf(file);
    if (!hasCheckpointExtension(name) || roleOfFile(name) == Role::Weights)
        return false;
    if (hasWord(name, {"optim", "optims", "optimizer", "optimizers", "optimiser", "rng"})
        || contains(lowered(name), "random_state"))
        return true;
    if (!hasWord(name, {"opt", "scheduler", "scaler"}))
        return false;
    const auto contents = openFile(context.fs, file, context.task);
    return contents && std::ranges::any_of(contents->values, [](const StoredValue& stored) {
               return containsAny(stored.name, {"param_groups", "last_epoch", "growth_factor"});
           });
}

/// The steps that strip one checkpoint, and what they save.
struct Stripping {
    std::vector<Step> steps;
    std::set<Path> dropped; ///< the files that go whole
    std::uint64_t saved = 0;
    std::uint64_t written = 0;
};

/// Under ZeRO-3 the optimizer's files hold the only weights.
Result<> requireWeightsElsewhere(const Checkpoint& checkpoint, const std::set<Path>& dropped,
                                 const PlanContext& context)
{
    const Contents contents = CAIRN_TRY(openWholeSave(context.fs, checkpoint, context.task));
    const auto isWeight = [](const Tensor& t) {
        return roleOfTensor(t.name, t.shape.size()) == Role::Weights && t.elements() > 0;
    };
    const auto goes = [&](const Tensor& t) {
        return isWeight(t) && !t.pieces.empty() && dropped.contains(t.pieces[0].source->path());
    };
    if (std::ranges::none_of(contents.tensors, isWeight) || std::ranges::any_of(contents.tensors, goes))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", holdsOnlyWeights);
    return {};
}

Result<> addFile(const Checkpoint& checkpoint, const TreeEntry& file, const PlanContext& context, Stripping& result)
{
    FileSystem& fs = context.fs;
    std::optional<std::uint64_t> size;
    if (onlyServesResuming(file.path, context)) {
        result.dropped.insert(file.path);
    } else {
        if (hasWrapperSuffix(file.path.native()) && hasCheckpointExtension(nameOf(file.path)))
            return fail(ErrorKind::Refused, file.path, "it is compressed; restore it first");
        const SourcePtr source = CAIRN_TRY(fs.open(file.path));
        size = CAIRN_TRY(isTorchFile(*source)) && roleOfFile(nameOf(file.path)) == Role::Weights
                   ? CAIRN_TRY(strippedSize(source, context.task))
                   : std::nullopt;
        if (!size || *size >= file.info.size || CAIRN_TRY(fs.stat(file.path)).type == FileType::Link)
            return {};
    }
    result.steps.push_back({StepKind::Trash, file.path});
    if (checkpoint.isFolder)
        result.steps.back().folderTime = CAIRN_TRY(fs.stat(file.path.parent_path())).modified;
    if (size)
        result.steps.push_back(CAIRN_TRY(installStep(fs, file.path, file.path, {{.from = file.path, .strips = true}})));
    result.saved += file.info.size - size.value_or(0);
    result.written += size.value_or(0);
    return {};
}

Result<Stripping> strippingOf(const Checkpoint& checkpoint, const std::vector<Reason>& protections,
                              const PlanContext& context)
{
    if (const auto reason = context.unsettled(checkpoint.modified))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", reason->text);
    if (!protections.empty())
        return fail(ErrorKind::Refused, checkpoint.path, "protected: {}", describe(protections));
    if (const auto reason = liesBehindLink(checkpoint))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", reason->text);
    if (checkpoint.hasFinding("doubtful-base"))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", gravestMessage(checkpoint.findings));
    if (verdictOf(checkpoint.findings) == Verdict::Corrupt)
        return fail(ErrorKind::Refused, checkpoint.path, "damaged: {}", gravestMessage(checkpoint.findings));
    Stripping result;
    for (const TreeEntry& file : checkpoint.files)
        CAIRN_TRY(addFile(checkpoint, file, context, result));
    if (result.steps.empty())
        return fail(ErrorKind::Refused, checkpoint.path, "it has no optimizer state that Cairn can drop");
    CAIRN_TRY(requireWeightsElsewhere(checkpoint, result.dropped, context));
    return result;
}

std::vector<Reason> describeDropped(const std::set<Path>& dropped)
{
    constexpr std::size_t mostNamed = 6;
    if (dropped.empty())
        return {};
    std::vector<std::string> names;
    std::ranges::transform(dropped, std::back_inserter(names), [](const Path& file) { return nameOf(file); });
    if (names.size() > mostNamed) {
        names.resize(mostNamed);
        names.back() = countOf(dropped.size() - mostNamed + 1, "more file");
    }
    return {{Why::Other, "loses " + join(names, ", ")}};
}

} // namespace

Result<Plan> planStrip(const std::vector<Selection>& selections, bool force, bool permanent, const PlanContext& context)
{
    Plan plan{Operation::Strip};
    plan.permanent = permanent;
    for (const Selection& selection : selections) {
        const Run& run = selection.run;
        CAIRN_TRY(requireKnownState(run));
        KeepReasons protections = force ? KeepReasons() : CAIRN_TRY(selection.protections(context));
        if (!force && !run.holds.empty()) {
            plan.skipped.push_back({run.path, run.bytes, {{Why::Held, describeHolds(run, run.holds)}}});
            continue;
        }
        RunChange change{run.home};
        std::uint64_t written = 0;
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (!selection.includes(checkpoint.path))
                continue;
            auto stripping = strippingOf(checkpoint, protections[checkpoint.path], context);
            CAIRN_TRY(context.task.check());
            if (!stripping) {
                plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {{Why::Other, stripping.error().cause}}});
                continue;
            }
            CAIRN_TRY(expect(context.fs, change, checkpoint));
            plan.items.push_back({checkpoint.path, checkpoint.bytes, describeDropped(stripping->dropped),
                                  checkpoint.path, checkpoint.bytes - stripping->saved});
            for (const Step& step : stripping->steps) {
                if (step.kind == StepKind::Trash)
                    plan.items.back().parts.push_back(step.path);
            }
            std::ranges::move(stripping->steps, std::back_inserter(change.steps));
            written += stripping->written;
        }
        if (const std::uint64_t free =
                CAIRN_TRY(roomIn(context.fs, run.mounts.empty() ? run.path : run.mounts[0].target));
            free < written)
            return fail(ErrorKind::NoSpace, run.path, "the stripped files need {}, and only {} is free",
                        formatBytes(written), formatBytes(free));
        if (change.steps.empty())
            continue;
        CAIRN_TRY(expectState(context.fs, change, run));
        plan.add(std::move(change));
    }
    for (const PlanItem& item : plan.isEmpty() ? plan.skipped : std::vector<PlanItem>()) {
        if (item.reasons[0].text == holdsOnlyWeights)
            return fail(ErrorKind::Refused, item.path, "{}", holdsOnlyWeights);
    }
    if (!plan.isEmpty())
        plan.notes.push_back(fmt::format("Training cannot resume exactly from a stripped checkpoint.{}",
                                         force ? " Protected checkpoints are included." : ""));
    return plan;
}

} // namespace cairn
