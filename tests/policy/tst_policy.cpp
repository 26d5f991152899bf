// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "policy/leaderboard.h"
#include "policy/outlook.h"
#include "policy/retention.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;

namespace {

/// Saves named 1, 2 and so on, which were written at the second 0 and exist nowhere.
Run runWith(const Path& path, const std::vector<double>& losses, const std::string& metric = "val_loss")
{
    Run run{.path = path, .home = path, .metric = RankingMetric{metric}, .ownMetric = RankingMetric{metric}};
    for (const double loss : losses) {
        const std::int64_t step = std::ssize(run.checkpoints) + 1;
        run.checkpoints.push_back({.path = path / std::to_string(step), .step = step, .metrics = {{metric, loss}}});
    }
    return run;
}

Facts factsAt(std::int64_t second)
{
    return {.time = second * nanosPerSecond, .validate = presumedValidation};
}

std::string goneFrom(const RunJudgement& judged)
{
    std::vector<std::string> names;
    for (const Judgement& judgement : judged.checkpoints) {
        if (judgement.goes)
            names.push_back(nameOf(judgement.checkpoint->path));
    }
    return join(names, " ");
}

std::string orderOf(const Ranking& ranking)
{
    std::vector<std::string> bests(ranking.standings.size());
    std::ranges::transform(ranking.standings, bests.begin(), &Standing::best);
    return join(bests, " ");
}

} // namespace

class PolicyTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theClockIsAFact()
    {
        const Run run = runWith("/r", {3, 2, 1});
        const RetentionRules rules{.keepLast = 1};
        QCOMPARE(goneFrom(must(judgeRun(run, rules, {}, factsAt(1000)))), "1 2");
        QCOMPARE(goneFrom(must(judgeRun(run, rules, {}, factsAt(100)))), "");
    }

    void onlyWhatTheDecisionNeedsIsValidated()
    {
        const Run run = runWith("/r", {5, 1, 4, 3, 2});
        Facts facts = factsAt(1000);
        std::set<std::string> asked;
        facts.validate = [&](const Checkpoint& checkpoint) {
            asked.insert(nameOf(checkpoint.path));
            return presumedValidation(checkpoint);
        };
        QCOMPARE(goneFrom(must(judgeRun(run, {.keepLast = 1}, {}, facts))), "1 3 4");
        QCOMPARE(join({asked.begin(), asked.end()}, " "), "2 5");
    }

    void anIncompleteNewestIsKeptAndSoIsTheSaveBeforeIt()
    {
        Run run = runWith("/r", {1, 2, 3, 4});
        run.checkpoints[3].findings.push_back({.code = FindingCode::Incomplete});
        const RunJudgement judged = must(judgeRun(run, {.keepLast = 0}, {}, factsAt(1000)));
        QCOMPARE(goneFrom(judged), "2");
        QCOMPARE(describe(judged.checkpoints[3].reasons), "newest, but incomplete");
    }

    void aPromotionStandsForItsRun()
    {
        std::vector runs{runWith("/a", {1, 5}), runWith("/b", {2, 3})};
        runs[0].promoted = "/a/2";
        const Ranking ranking = rankRuns(rivalsIn(runs), {});
        QCOMPARE(orderOf(ranking), "/b/1 /a/2");
        QCOMPARE(ranking.why, "lowest val_loss (2) among 2 runs, with each promotion standing for its run");
    }

    void oneRunsOwnRankingDoesNotMoveItInTheSweep_data()
    {
        QTest::addColumn<QString>("metric");
        QTest::newRow("another metric") << "accuracy";
        QTest::newRow("the other end") << "val_loss";
    }

    void oneRunsOwnRankingDoesNotMoveItInTheSweep()
    {
        QFETCH(QString, metric);
        std::vector runs{runWith("/a", {1, 5}), runWith("/b", {2, 3})};
        runs[0].checkpoints[1].metrics["accuracy"] = 0.9;
        runs[0].metric = {metric.toStdString(), Direction::Max};
        runs[0].metricIsChosen = true;
        QCOMPARE(orderOf(rankRuns(rivalsIn(runs), {})), "/a/1 /b/1");
    }

    void oneMeasureHasManyNamesUnlessOneIsChosen()
    {
        const std::vector runs{runWith("/a", {3}), runWith("/b", {1}, "eval/loss"), runWith("/c", {0}, "wer"),
                               runWith("/d", {})};
        const Ranking ranking = rankRuns(rivalsIn(runs), {});
        QCOMPARE(orderOf(ranking), "/b/1 /a/1 /c/1 ");
        QCOMPARE(ranking.rivals, 2U);
        QCOMPARE(must(bestAmong(rivalsIn(runs), {.name = "val_loss"})).why, "lowest val_loss (3) among 1 run");
    }
};

QTEST_APPLESS_MAIN(PolicyTest)
#include "tst_policy.moc"
