// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"
#include "cli/submitting.h"
#include "cli/table.h"

namespace cairn::cli {
namespace {

struct ResultDocument {
    std::string path;
    Metrics metrics;
    OptionalText error;
    bool reused = false;
    OptionalText log;

    CAIRN_FIELDS(path, metrics, error, reused, log)
};

struct EvaluationDocument {
    std::vector<ResultDocument> results;

    CAIRN_FIELDS(results)
};

void printResults(Console& console, const std::vector<Evaluation>& results)
{
    Table table({"PATH", "RESULT"});
    for (const Evaluation& result : results) {
        std::vector<std::string> scores;
        for (const auto& [name, value] : result.metrics)
            scores.push_back(fmt::format("{} {}", name, formatNumber(value)));
        std::string text = scores.empty() ? "no scores" : join(scores, ", ");
        if (result.error)
            text = "failed: " + result.error->cause;
        table.add({console.spell(result.path), text + (result.isReused ? " (known)" : "")});
        if (result.error && !result.log.empty())
            table.add({"", "log: " + console.spell(result.log)});
    }
    console.write(table.text());
}

/// Runs rounds of one request, and tells what each did.
class Evaluator {
public:
    Evaluator(const Context& context, EvaluateRequest request)
        : m_context(context)
        , m_request(std::move(request))
    {
    }

    /// Only the first round tells of what is known already, or is passed over.
    Result<> runRound()
    {
        const auto& [client, flags, console, task] = m_context;
        const Preview plan = CAIRN_TRY(client.ask(PlanRequest{m_request, flags.settings}, task));
        addRound(plan, CAIRN_TRY(client.ask(ApplyRequest{plan.id}, task)));
        return {};
    }

    void addRound(const Preview& plan, const Outcome& outcome)
    {
        const auto& [client, flags, console, task] = m_context;
        const bool isFirst = !m_plan;
        std::vector<Evaluation> results = isFirst ? plan.detailsAs<EvaluateDetails>().known : std::vector<Evaluation>();
        std::ranges::copy(outcome.evaluations, std::back_inserter(results));
        std::ranges::stable_sort(
            results, [](const auto& a, const auto& b) { return naturalLess(a.path.native(), b.path.native()); });
        console.clearProgress();
        if (!flags.json && (isFirst || !results.empty())) {
            for (const Notice& note : isFirst ? plan.notes : std::vector<Notice>())
                console.line(note.text);
            printResults(console, results);
            for (const PlanItem& item : isFirst ? plan.skipped : std::vector<PlanItem>())
                console.line(fmt::format("{} was passed over: {}.", console.spell(item.path), describe(item.reasons)));
            console.line(outcome.summary);
            for (const Notice& warning : outcome.warnings)
                console.line(warning.text);
            std::fflush(stdout);
        }
        std::ranges::move(results, std::back_inserter(m_results));
        m_plan = plan;
        m_outcome = outcome;
        m_request.again = m_request.retries = false;
    }

    int finish(bool follows, const Json& more = Json::object()) const
    {
        Console& console = m_context.console;
        if (m_context.flags.json) {
            Json json = resultFields(console, m_results);
            json.update(changeFields(console, m_plan.value_or(Preview()), m_outcome, true));
            json.update(more);
            console.writeJson(json);
        }
        const bool wasCutShort = m_outcome.error && !follows;
        if (wasCutShort)
            console.warn(*m_outcome.error);
        const bool anyFailed =
            std::ranges::any_of(m_results, [](const Evaluation& result) { return result.error.has_value(); });
        return anyFailed || wasCutShort ? 1 : 0;
    }

    static Json resultFields(const Console& console, const std::vector<Evaluation>& results)
    {
        EvaluationDocument document;
        for (const Evaluation& result : results)
            document.results.push_back(
                {.path = console.spell(result.path),
                 .metrics = result.metrics,
                 .error = result.error ? OptionalText(result.error->cause) : std::nullopt,
                 .reused = result.isReused,
                 .log = result.log.empty() ? std::nullopt : OptionalText(console.spell(result.log))});
        return toJson(document);
    }

private:
    const Context& m_context;
    EvaluateRequest m_request;
    std::optional<Preview> m_plan;
    Outcome m_outcome;
    std::vector<Evaluation> m_results;
};

/// Those that are still to be evaluated have no metrics.
Json plannedEvaluationFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    std::vector<Evaluation> results = plan.detailsAs<EvaluateDetails>().known;
    for (const PlanItem& item : items)
        results.push_back({item.path});
    return Evaluator::resultFields(console, results);
}

} // namespace

Result<int> evaluate(const Context& context, const EvaluateArguments& arguments)
{
    const SlurmFlags& slurm = context.flags.slurm;
    if (slurm.submits && arguments.follows)
        return fail(ErrorKind::Usage, {}, "a job evaluates the checkpoints that are there now, so it cannot --follow");
    if (!context.flags.yes || (slurm.submits && !slurm.waits))
        return carryOut(context, arguments.request, context.flags.yes, plannedEvaluationFields);
    const std::chrono::seconds interval(
        std::clamp<std::int64_t>(arguments.interval.value_or(defaultWatchSeconds), 1, INT32_MAX));
    Evaluator evaluator(context, arguments.request);
    if (slurm.submits) {
        const Submission submission =
            CAIRN_TRY(submit(context, PlanRequest{arguments.request, context.flags.settings}));
        const Preview& plan = submission.draft.preview;
        evaluator.addRound(plan, submission.report ? submission.report->outcome
                                                   : Outcome{.summary = plan.summary, .skipped = plan.skipped});
        return evaluator.finish(false, submission.fields());
    }
    if (!arguments.follows) {
        CAIRN_TRY(evaluator.runRound());
        return evaluator.finish(false);
    }
    std::string lastWarning;
    do {
        const Result<> round = evaluator.runRound(); // training may not have saved yet
        if (round.failedAs(ErrorKind::Usage))
            return Failure(round.error());
        if (!round && !round.failedAs(ErrorKind::Cancelled)
            && std::exchange(lastWarning, round.error().text()) != round.error().text())
            context.console.warn(round.error());
    } while (context.task.sleep(interval));
    return evaluator.finish(true);
}

} // namespace cairn::cli
