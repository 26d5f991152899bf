// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "operations/compress/transcoding.h"
#include "operations/derive/weightsonly.h"

#include <array>
#include <set>

namespace cairn {
namespace {

/// These protect a checkpoint for its weights, which stay, or for resuming, which a finished run has no need of.
bool yieldsOnceFinished(const Reason& reason)
{
    return reason.why == Why::Best || reason.why == Why::Newest || reason.why == Why::NewestSound
           || reason.why == Why::NewestResumable || reason.why == Why::Copy;
}

class Stripper {
public:
    Stripper(const StripRequest& request, const PlanContext& context)
        : m_request(request)
        , m_context(context)
        , m_fs(context.fs)
    {
        m_plan.permanent = request.permanent;
    }

    Result<Plan> plan(const std::vector<Selection>& selections)
    {
        for (const Selection& selection : selections)
            CAIRN_TRY(addRun(selection));
        if (m_plan.isEmpty() && m_misuse)
            return Failure(*m_misuse);

        if (m_endsResuming && m_request.finished)
            m_plan.note(NoticeCode::EndsResuming,
                        "This includes the best and the newest checkpoints, so the training of these runs cannot be "
                        "taken up exactly where it ended. The weights stay.");
        else if (m_endsResuming)
            m_plan.note(NoticeCode::EndsResuming,
                        fmt::format("Training cannot resume exactly from a stripped checkpoint.{}",
                                    m_request.force ? " Protected checkpoints are included." : ""));
        m_cast.note(m_request.dtype, m_plan);
        if (m_unpacks)
            m_plan.note(NoticeCode::WritesPlain,
                        "A compressed file is written back plain. It can be compressed again.");
        m_warnings.erase("");
        for (const std::string_view warning : m_warnings)
            m_plan.note(NoticeCode::EndsResuming, std::string(warning));
        return std::move(m_plan);
    }

private:
    std::optional<Reason> obstacleTo(const Run& run) const
    {
        if (!m_request.force && !run.holds.empty())
            return Reason{Why::Held, describeHolds(run, run.holds)};
        return m_request.finished ? m_context.unfinished(run) : std::nullopt;
    }

    Result<KeepReasons> protectionsIn(const Selection& selection) const
    {
        KeepReasons protections = m_request.force ? KeepReasons() : CAIRN_TRY(selection.protections(m_context));
        for (auto& [path, reasons] : protections) {
            const Checkpoint* checkpoint = m_request.finished ? selection.run.find(path) : nullptr;
            if (checkpoint && checkpoint->kind != CheckpointKind::Kept)
                std::erase_if(reasons, yieldsOnceFinished);
        }
        if (m_request.dtype) // what is built on a base needs its very weights
            protectBases(selection.run, [](const Checkpoint&) { return true; }, protections);
        return protections;
    }

    Result<> addRun(const Selection& selection)
    {
        const Run& run = selection.run;
        CAIRN_TRY(requireKnownState(run));
        if (const auto reason = obstacleTo(run)) {
            m_plan.skipped.push_back({run.path, run.bytes, {*reason}});
            return {};
        }

        KeepReasons protections = CAIRN_TRY(protectionsIn(selection));
        RunChange change{run.home};
        std::uint64_t written = 0;
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (!selection.includes(checkpoint.path))
                continue;
            if (const auto reason = m_context.scope.against(checkpoint)) {
                m_plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {*reason}});
                continue;
            }
            const auto stripping = strippingIfAllowed(checkpoint, protections[checkpoint.path]);
            CAIRN_TRY(m_context.task.check());
            if (stripping.failedAs(ErrorKind::Usage) && !m_misuse)
                m_misuse = {ErrorKind::Refused, checkpoint.path, stripping.error().cause};
            if (!stripping) {
                skip(m_plan, checkpoint.path, checkpoint.bytes, stripping.error().cause);
                continue;
            }
            CAIRN_TRY(addCheckpoint(run, checkpoint, *stripping, change));
            written += stripping->written();
        }

        if (const std::uint64_t free = CAIRN_TRY(roomIn(m_fs, run.mounts.empty() ? run.path : run.mounts[0].target));
            free < written)
            return fail(ErrorKind::NoSpace, run.path, "the stripped files need {}, and only {} is free",
                        formatBytes(written), formatBytes(free));
        if (change.steps.empty())
            return {};
        CAIRN_TRY(expectState(m_fs, change, run));
        m_plan.add(std::move(change));
        return {};
    }

    Result<Stripping> strippingIfAllowed(const Checkpoint& checkpoint, const std::vector<Reason>& protections) const
    {
        if (const auto reason = m_context.unsettled(checkpoint.modified))
            return fail(ErrorKind::Refused, checkpoint.path, "{}", reason->text);
        if (!protections.empty())
            return fail(ErrorKind::Refused, checkpoint.path, "protected: {}", describe(protections));
        if (const auto reason = liesBehindLink(checkpoint))
            return fail(ErrorKind::Refused, checkpoint.path, "{}", reason->text);
        if (checkpoint.hasFinding(FindingCode::DoubtfulBase))
            return fail(ErrorKind::Refused, checkpoint.path, "{}", gravestMessage(checkpoint.findings));
        if (verdictOf(checkpoint.findings) == Verdict::Corrupt)
            return fail(ErrorKind::Refused, checkpoint.path, "damaged: {}", gravestMessage(checkpoint.findings));
        if (m_request.dtype && !checkpoint.bases.empty())
            return fail(ErrorKind::Refused, checkpoint.path, "it is incremental; make it stand alone to cast it");
        return strippingOf(checkpoint, m_request.dtype, m_context);
    }

    Result<> addCheckpoint(const Run& run, const Checkpoint& checkpoint, const Stripping& stripping, RunChange& change)
    {
        CAIRN_TRY(expect(m_fs, change, checkpoint));
        PlanItem item{checkpoint.path, checkpoint.bytes, describeDropped(stripping), checkpoint.path,
                      checkpoint.bytes - stripping.saved()};
        std::set<Path> parts = stripping.dropped;
        CAIRN_TRY(addDropping(m_fs, run, checkpoint, stripping, change.steps));
        for (const auto& [file, reduction, bytes] : stripping.rewritings) {
            const Path plain = withoutWrapperSuffix(file.path.native());
            std::array steps{trashStep(file.path), Step()};
            steps[1] = CAIRN_TRY(
                installStep(m_fs, plain, file.path, {{.from = file.path, .rewrite = rewriterFor(reduction)}}));
            if (plain != file.path) // under two names, the new file is in place before the old one goes
                std::swap(steps[0], steps[1]);
            for (Step& step : steps)
                CAIRN_TRY(addStepWithin(m_fs, checkpoint, std::move(step), change.steps));
            parts.insert(file.path);
            item.output = file.path == checkpoint.path ? plain : item.output;
            m_unpacks = m_unpacks || plain != file.path;
        }
        item.parts.assign(parts.begin(), parts.end());
        m_plan.items.push_back(std::move(item));

        m_cast.add(stripping.cast);
        m_endsResuming = m_endsResuming || stripping.endsResuming;
        if (stripping.endsResuming)
            m_warnings.insert(loaderBrokenBy(stripping, checkpoint, run));
        return {};
    }

    const StripRequest& m_request;
    const PlanContext& m_context;
    FileSystem& m_fs;
    Plan m_plan{Operation::Strip};
    std::optional<Error> m_misuse;
    bool m_unpacks = false;
    bool m_endsResuming = false;
    CastReport m_cast;
    std::set<std::string_view> m_warnings;
};

} // namespace

Result<Plan> planStrip(const std::vector<Selection>& selections, const StripRequest& request,
                       const PlanContext& context)
{
    CAIRN_TRY(checkNarrowing(request.dtype));
    return Stripper(request, context).plan(selections);
}

} // namespace cairn
