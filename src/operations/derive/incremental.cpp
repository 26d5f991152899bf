// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/contents/incremental.h"
#include "base/text.h"
#include "operations/compress/transcoding.h"
#include "operations/copying.h"
#include "operations/derive/outputs.h"

#include <algorithm>

namespace cairn {
namespace {

/// The original goes to the trash, and `file` takes its name.
Result<> addReplacement(FileSystem& fs, const Checkpoint& checkpoint, CopiedFile file, RunChange& change)
{
    change.steps.push_back(trashStep(checkpoint.path));
    change.steps.push_back(CAIRN_TRY(installStep(fs, checkpoint.path, checkpoint.path, {std::move(file)})));
    return {};
}

/// The trainer's loader reads only plain files, and of a link Cairn would replace the link.
Result<> requirePlainFile(FileSystem& fs, const Checkpoint& checkpoint)
{
    if (checkpoint.compressed)
        return fail(ErrorKind::Refused, checkpoint.path, "it is compressed; restore it first");
    if (CAIRN_TRY(fs.stat(checkpoint.path)).type != FileType::File)
        return fail(ErrorKind::Refused, checkpoint.path, "it is not a single file");
    return {};
}

/// A refusal is a reason to pass over the checkpoint. Anything else fails the plan.
Result<> orSkip(Plan& plan, const Checkpoint& checkpoint, const Result<>& outcome)
{
    if (outcome || outcome.failedAs(ErrorKind::Cancelled) || outcome.failedAs(ErrorKind::Engine)
        || outcome.failedAs(ErrorKind::NoSpace))
        return outcome;
    skip(plan, checkpoint.path, checkpoint.bytes, outcome.error().cause);
    return {};
}

Result<> finishRun(FileSystem& fs, const Run& run, RunChange change, Plan& plan)
{
    if (change.steps.empty())
        return {};
    CAIRN_TRY(requireSpace(fs, run.path, bytesAfterOf(plan.items)));
    CAIRN_TRY(expectState(fs, change, run));
    plan.add(std::move(change));
    return {};
}

class IncrementPlanner {
public:
    IncrementPlanner(const Selection& selection, const IncrementRequest& request, const PlanContext& context,
                     Plan& plan)
        : m_selection(selection)
        , m_request(request)
        , m_context(context)
        , m_plan(plan)
        , m_change{selection.run.home}
    {
    }

    Result<> plan()
    {
        const Run& run = m_selection.run;
        CAIRN_TRY(requireKnownState(run));
        if (!m_request.force)
            m_protections = CAIRN_TRY(m_selection.protections(m_context));
        for (const Checkpoint& checkpoint : run.checkpoints)
            m_needed.insert(checkpoint.bases.begin(), checkpoint.bases.end());
        for (const Link& link : m_context.linksInto(run))
            m_needed.insert(link.target);
        for (const Checkpoint& checkpoint : run.checkpoints) {
            const bool isWanted = m_selection.includes(checkpoint.path);
            if (checkpoint.kind != CheckpointKind::Save)
                continue;
            const Checkpoint*& base = m_bases[checkpoint.series];
            const auto epoch = wholeNumber(checkpoint.epoch.value_or(0.5));
            if (const bool isDue = epoch && *epoch % m_request.fullEvery == 0; !base || isDue) {
                base = canBeBase(checkpoint) ? &checkpoint : nullptr;
                if (isWanted && base) {
                    m_plan.keep.push_back({checkpoint.path,
                                           checkpoint.bytes,
                                           {{Why::Base, isDue ? "stays full, by its epoch"
                                                              : "stays full, since no full one comes before it"}}});
                    continue;
                }
            }
            if (isWanted)
                CAIRN_TRY(orSkip(m_plan, checkpoint, convert(checkpoint, base)));
        }
        return finishRun(m_context.fs, run, std::move(m_change), m_plan);
    }

private:
    bool canBeBase(const Checkpoint& checkpoint) const
    {
        return checkpoint.bases.empty() && verdictOf(checkpoint.findings) != Verdict::Corrupt
               && requirePlainFile(m_context.fs, checkpoint);
    }

    Result<> convert(const Checkpoint& checkpoint, const Checkpoint* base)
    {
        FileSystem& fs = m_context.fs;
        const auto refuse = [&](const std::string& why) {
            return fail(ErrorKind::Refused, checkpoint.path, "{}", why);
        };
        CAIRN_TRY(requirePlainFile(fs, checkpoint));
        if (!checkpoint.bases.empty())
            return refuse("it is incremental already");
        if (m_needed.contains(checkpoint.path))
            return refuse("another file builds on it, or links to it");
        if (const std::vector<Reason>& reasons = m_protections[checkpoint.path]; !reasons.empty())
            return refuse("protected: " + describe(reasons));
        if (!base || !checkpoint.epoch)
            return refuse(checkpoint.epoch ? "there is no full file for it to build on" : "its epoch is unknown");
        RunChange own{m_change.run};
        for (const Checkpoint* each : {&checkpoint, base}) {
            if (const auto checked = checkCopyable(*each, m_context, own); !checked)
                return each == base && checked.failedAs(ErrorKind::Refused)
                           ? refuse(
                                 fmt::format("its base would be {}, but {}", nameOf(base->path), checked.error().cause))
                           : Failure(checked.error());
        }
        const SourcePtr source = CAIRN_TRY(fs.open(checkpoint.path));
        Increment increment = CAIRN_TRY(incrementOver(source, CAIRN_TRY(fs.open(base->path)), m_context.task));
        if (increment.savedBytes == 0)
            return refuse("every tensor differs from " + nameOf(base->path) + ", so it would not get smaller");
        m_plan.items.push_back(
            {checkpoint.path,
             source->size(),
             {{Why::Other,
               fmt::format("takes {} from {}", countOf(increment.omitted.size(), "tensor"), nameOf(base->path))}},
             checkpoint.path,
             source->size() - std::min(source->size(), increment.savedBytes)});
        std::ranges::move(own.expectations, std::back_inserter(m_change.expectations));
        const auto rewrite = [increment](FileSystem&, const SourcePtr& full, ByteSink& sink, Task& task) {
            return writeIncrement(full, increment, sink, task);
        };
        return addReplacement(fs, checkpoint, {.from = checkpoint.path, .rewrite = rewrite}, m_change);
    }

    const Selection& m_selection;
    const IncrementRequest& m_request;
    const PlanContext& m_context;
    Plan& m_plan;
    RunChange m_change;
    KeepReasons m_protections;
    std::set<Path> m_needed;
    std::map<std::string, const Checkpoint*> m_bases; ///< by series
};

Result<> makeStandAlone(const Checkpoint& checkpoint, const PlanContext& context, RunChange& change, Plan& plan)
{
    CAIRN_TRY(requirePlainFile(context.fs, checkpoint));
    CAIRN_TRY(checkCopyable(checkpoint, context, change));
    const CopiedFile file = copyOf(checkpoint, checkpoint.path);
    const std::uint64_t bytes =
        CAIRN_TRY(requireRoom(context.fs, change.run, {{.action = InstallStep{.files = {file}}}}));
    plan.items.push_back({checkpoint.path,
                          checkpoint.bytes,
                          {{Why::Other, "takes in the rest from " + nameOf(checkpoint.bases[0])}},
                          checkpoint.path,
                          bytes});
    return addReplacement(context.fs, checkpoint, file, change);
}

} // namespace

Result<Plan> planIncrements(const std::vector<Selection>& selections, const IncrementRequest& request,
                            const PlanContext& context)
{
    if (request.fullEvery < 1)
        return fail(ErrorKind::Usage, {}, "a full file must come every 1 or more epochs");
    Plan plan{Operation::Increment};
    plan.permanent = request.permanent;
    for (const Selection& selection : selections)
        CAIRN_TRY(IncrementPlanner(selection, request, context, plan).plan());
    if (!plan.isEmpty())
        plan.note(NoticeCode::NeedsItsBase,
                  "Only a loader that knows the incremental form gets all the weights, and only while "
                  "each base stays at its present path.");
    if (!plan.isEmpty() && request.force)
        plan.note(NoticeCode::IncludesProtected,
                  "Protected checkpoints are included. Without such a loader, the trainer may not load "
                  "its best or be able to resume.");
    return plan;
}

Result<Plan> planStandAlone(const std::vector<Selection>& selections, bool permanent, const PlanContext& context)
{
    Plan plan{Operation::StandAlone};
    plan.permanent = permanent;
    for (const Selection& selection : selections) {
        RunChange change{selection.run.home};
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            if (selection.includes(checkpoint.path) && !checkpoint.bases.empty())
                CAIRN_TRY(orSkip(plan, checkpoint, makeStandAlone(checkpoint, context, change, plan)));
            else if (std::ranges::count(selection.paths, checkpoint.path) > 0)
                skip(plan, checkpoint.path, checkpoint.bytes,
                     verdictOf(checkpoint.findings) == Verdict::Corrupt
                         ? "damaged: " + gravestMessage(checkpoint.findings)
                         : "it stands alone already");
        }
        CAIRN_TRY(finishRun(context.fs, selection.run, std::move(change), plan));
    }
    return plan;
}

} // namespace cairn
