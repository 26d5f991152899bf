// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "operations/evaluate/batch.h"
#include "operations/planners.h"

#include <cmath>

namespace cairn {
namespace {

/// A training loss says too little to choose by.
bool hasAScore(const Run& run, const Checkpoint& checkpoint)
{
    if (checkpoint.evaluation && checkpoint.evaluation->error.empty())
        return true;
    return run.metric && checkpoint.metric(run.metric->name)
           && (run.metricIsChosen || !isTrainingMetric(run.metric->name));
}

/// It is not once another command has given scores of the same names.
bool isInForce(const EvaluationRecord& record, const Checkpoint& checkpoint)
{
    return std::ranges::all_of(record.metrics, [&](const auto& score) {
        const double present = checkpoint.metric(score.first).value_or(NAN);
        return present == score.second || (std::isnan(present) && std::isnan(score.second));
    });
}

class EvaluationPlanner {
public:
    EvaluationPlanner(const EvaluateRequest& request, UserCommand command, const PlanContext& context)
        : m_request(request)
        , m_context(context)
        , m_batch{.command = std::move(command), .limit = request.jobs, .again = request.again}
    {
        if (request.timeout)
            m_batch.timeout = std::chrono::seconds(*request.timeout);
    }

    Result<> add(const Selection& selection)
    {
        const Run& run = selection.run;
        CAIRN_TRY(requireKnownState(run));
        if (std::ranges::count(run.strictFolders, run.path) > 0)
            return fail(ErrorKind::Refused, run.path,
                        "Accelerate would fail on the results in it; name the folder above");
        std::vector<Error> problems; // the scan has reported them
        std::map<std::pair<Path, std::string>, EvaluationRecord> records;
        for (EvaluationRecord& record : readEvaluationRecords(m_context.fs, run.path, problems)) {
            if (record.command == m_batch.command.digest())
                records[{record.key, record.stamp}] = record;
        }
        for (const Checkpoint& checkpoint : run.checkpoints) {
            const auto record = records.find({stateKey(run.path, checkpoint.path), stampOf(checkpoint)});
            if (isWanted(selection, checkpoint))
                consider(run, checkpoint, record == records.end() || m_request.again ? nullptr : &record->second);
        }
        return {};
    }

    Plan finish()
    {
        if (m_batch.command.expectsShell())
            m_plan.note(NoticeCode::RunsCommand,
                        "No shell runs the command, so |, >, && and ~ reach the program as they are.");
        if (!m_batch.command.uses("{checkpoint}") && !m_batch.command.uses("{step}"))
            m_plan.note(NoticeCode::RunsCommand,
                        "The command has no {checkpoint}, so it is not told what to evaluate.");
        m_plan.details = std::move(m_details);
        if (!m_batch.jobs.empty())
            m_plan.evaluations = std::make_shared<EvaluationBatch>(std::move(m_batch));
        return std::move(m_plan);
    }

private:
    /// A copy gets the scores of its source.
    bool isWanted(const Selection& selection, const Checkpoint& checkpoint) const
    {
        const auto isNamed = [&](const Path& path) { return checkpoint.owns(path); };
        if (!selection.includes(checkpoint.path) && std::ranges::none_of(selection.paths, isNamed))
            return false;
        if (!checkpoint.source.empty() && selection.includes(checkpoint.source))
            return false;
        if (m_request.savedAfter && checkpoint.modified <= *m_request.savedAfter)
            return false;
        return !m_request.unscoredOnly || !hasAScore(selection.run, checkpoint);
    }

    void consider(const Run& run, const Checkpoint& checkpoint, const EvaluationRecord* record)
    {
        const auto skip = [&](Why why, std::string text) {
            m_plan.skipped.push_back(itemFor(checkpoint, {{why, std::move(text)}}));
        };
        const bool hasResult = record && record->error.empty();
        if (hasResult && isInForce(*record, checkpoint)) {
            m_plan.keep.push_back(itemFor(checkpoint, {{Why::Other, "it has a result of this command"}}));
            m_details.known.push_back({checkpoint.path, record->metrics, {}, true, logOf(run.path, *record)});
        } else if (record && !m_request.retries) {
            skip(Why::Other, "this command has been tried on it");
        } else if (const auto unsettled = m_context.unsettled(checkpoint.modified)) {
            skip(unsettled->why, unsettled->text);
        } else if (verdictOf(checkpoint.findings) == Verdict::Corrupt) {
            skip(Why::Damaged, fmt::format("it is damaged ({})", gravestMessage(checkpoint.findings)));
        } else if (const Result<> writable = m_context.fs.requireWritable(run.path); !writable) {
            skip(Why::Other, fmt::format("its result could not be kept ({})", writable.error().cause));
        } else {
            const bool needsCopy = checkpoint.compressed || !checkpoint.bases.empty();
            const char* how = needsCopy ? "as a whole, temporary copy" : "where it lies";
            m_plan.items.push_back(
                itemFor(checkpoint, {{Why::Other, hasResult ? "its earlier result of this command comes back" : how}}));
            m_batch.jobs.push_back({run.path, checkpoint});
        }
    }

    const EvaluateRequest& m_request;
    const PlanContext& m_context;
    EvaluationBatch m_batch;
    EvaluateDetails m_details;
    Plan m_plan{Operation::Evaluate};
};

} // namespace

void noteUnrankedEvaluations(FileSystem& fs, const Run& run, Plan& plan)
{
    const auto isEvaluated = [](const Checkpoint& checkpoint) { return checkpoint.evaluation.has_value(); };
    if (run.metricIsChosen || std::ranges::none_of(run.checkpoints, isEvaluated))
        return;
    std::vector<Error> problems; // the scan has reported them
    std::set<std::string> names;
    for (const EvaluationRecord& record : readEvaluationRecords(fs, run.path, problems)) {
        for (const auto& [name, value] : record.metrics)
            names.insert(name);
    }
    if (names.empty() || (run.metric && names.contains(run.metric->name)))
        return;
    plan.note(
        NoticeCode::DoubtfulBest,
        fmt::format(
            "{} is ranked by {}, and not by {} from your evaluations. To keep the best by that, rank the run by it.",
            nameOf(run.path), run.metric ? run.metric->name : "nothing", byRelevance({names.begin(), names.end()})[0]));
}

Result<Plan> planEvaluate(const std::vector<Selection>& selections, const EvaluateRequest& request,
                          const PlanContext& context)
{
    constexpr std::size_t mostJobs = 256;
    if (request.jobs < 1 || request.jobs > mostJobs)
        return fail(ErrorKind::Usage, {}, "from 1 to {} evaluations can run at once", mostJobs);
    if (request.timeout && (*request.timeout < 1 || *request.timeout > INT32_MAX))
        return fail(ErrorKind::Usage, {}, "the timeout must be from 1 to {} seconds", INT32_MAX);
    EvaluationPlanner planner(request, CAIRN_TRY(UserCommand::parse(request.command)), context);
    for (const Selection& selection : selections)
        CAIRN_TRY(planner.add(selection));
    return planner.finish();
}

} // namespace cairn
