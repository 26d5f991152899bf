// SPDX-License-Identifier: GPL-3.0-or-later
// When a rule may remove a file that no layout declares.
#include "base/text.h"
#include "support/networks.h"
#include "support/planning.h"
#include "support/torchfile.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules oneOfEach{.keepLast = 1};

std::string storingStep(int step, int weight)
{
    return torchFile(fmt::format(R"({{"step": {}, "model": {{"fc.weight": [{}, 1]}}}})", step, weight));
}

} // namespace

class EvidenceTest : public Planning {
    Q_OBJECT

private:
    Result<Plan> mark(const Path& path, std::optional<bool> areSaves)
    {
        return m_service.plan(MarkRequest{.checkpoints = {path}, .areSaves = areSaves}, m_task);
    }

    static void writeEnsemble(const TestDir& dir)
    {
        for (unsigned i = 1; i <= 3; ++i)
            dir.write(fmt::format("model_{}.pt", i), network(i, 1));
    }

private Q_SLOTS:
    void evidenceDecides_data()
    {
        QTest::addColumn<QByteArray>("form");
        QTest::addColumn<QByteArray>("contents");
        QTest::addColumn<int>("interval");
        QTest::addColumn<bool>("isThinned");
        QTest::addColumn<QByteArray>("why");
        struct Case {
            const char* form;
            const char* contents;
            int interval;
            bool isThinned;
            const char* why;
        };
        const std::vector<Case> cases{
            {.form = "epoch_{}.pt",
             .contents = "unrelated",
             .interval = 1,
             .isThinned = true,
             .why = "counts training"},
            {.form = "checkpoint_{}.pt",
             .contents = "opaque",
             .interval = 1,
             .isThinned = true,
             .why = "number checkpoints"},
            {.form = "model_{}.pt", .contents = "drifting", .interval = 1, .isThinned = true, .why = "drift"},
            {.form = "model_{}.pt",
             .contents = "own steps",
             .interval = 1,
             .isThinned = true,
             .why = "the step that its name has"},
            {.form = "model_{}.pt", .contents = "rising steps", .interval = 1, .isThinned = true, .why = "rise"},
            {.form = "model_{}.h5", .contents = "opaque", .interval = 500, .isThinned = true, .why = "500 apart"},
            {.form = "logged/model_{}.h5",
             .contents = "opaque",
             .interval = 1,
             .isThinned = true,
             .why = "those of the log"},
            {.form = "model_{}.h5", .contents = "opaque", .interval = 1, .isThinned = false, .why = "nothing shows"},
            {.form = "logged/model_{}.pt",
             .contents = "unrelated",
             .interval = 1,
             .isThinned = false,
             .why = "unrelated"},
            {.form = "model_{}.pt", .contents = "unrelated", .interval = 500, .isThinned = false, .why = "unrelated"},
            {.form = "logged/model_{}.pt",
             .contents = "tuned",
             .interval = 1,
             .isThinned = false,
             .why = "equally far apart"},
            {.form = "checkpoint_{}.pt", .contents = "one step", .interval = 1, .isThinned = false, .why = "same step"},
            {.form = "model_{}.pt", .contents = "growing", .interval = 128, .isThinned = false, .why = "shapes"},
            {.form = "model_202{}.pt", .contents = "drifting", .interval = 1, .isThinned = false, .why = "years"},
            {.form = "model_class_{}.pt",
             .contents = "drifting",
             .interval = 1,
             .isThinned = false,
             .why = "tells models apart"},
            {.form = "eval/epoch_{}.pt", .contents = "data", .interval = 1, .isThinned = false, .why = "no model"},
            {.form = "step{}/models--lab--net/model.safetensors",
             .contents = "drifting",
             .interval = 1000,
             .isThinned = false,
             .why = "downloaded"},
        };
        for (const Case& each : cases)
            QTest::addRow("%s of %s by %d", each.form, each.contents, each.interval)
                << QByteArray(each.form) << QByteArray(each.contents) << each.interval << each.isThinned
                << QByteArray(each.why);
    }
    void evidenceDecides()
    {
        QFETCH(QByteArray, form);
        QFETCH(QByteArray, contents);
        QFETCH(int, interval);
        QFETCH(bool, isThinned);
        QFETCH(QByteArray, why);
        const TestDir dir;
        for (int i = 1; i <= 4; ++i) {
            const std::map<QByteArray, std::string> kinds{
                {"unrelated", network(i, 1)},
                {"drifting", network(0, i)},
                {"tuned", network(0, 4, i)},
                {"growing", network(0, i, 0, fmt::format("layer{}", i))},
                {"data", results(i)},
                {"opaque", "\x89HDF\r\n"},
                {"own steps", storingStep(i, i)},
                {"rising steps", storingStep(70 * i, i)},
                {"one step", storingStep(70, i)},
            };
            dir.write(fmt::format(fmt::runtime(form.toStdString()), i * interval), kinds.at(contents));
        }
        if (form.startsWith("logged/"))
            dir.write("logged/log.csv", "epoch,val_loss\n1,4\n2,3\n3,2\n4,1\n");
        const Run found = scan(dir.path()).at(0);
        QCOMPARE(found.checkpoints.size(), 4U);
        VERIFY_CONTAINS(found.evidence.begin()->second.why, why.toStdString());
        const Plan plan = must(prune(dir.path(), oneOfEach));
        QCOMPARE(!plan.items.empty(), isThinned);
        if (!isThinned)
            VERIFY_CONTAINS(textOf(plan.notes), why.toStdString());
    }

    void noOtherRuleTouchesThemButTheUserMay()
    {
        const TestDir dir;
        writeEnsemble(dir);
        QVERIFY(must(prune(dir.path(), {.permanent = true, .fitBytes = 1})).isEmpty());
        QVERIFY(must(compress(dir.path())).isEmpty());
        QCOMPARE(must(m_service.ask(SavingsRequest{dir.path()}, m_task)).prune, 0U);
        apply(remove(dir / "model_1.pt"));
        QVERIFY(!dir.has("model_1.pt"));
    }

    void theRunRemembersWhatTheUserSettles()
    {
        const TestDir dir;
        writeEnsemble(dir);
        apply(mark(dir / "model_1.pt", true));
        dir.write("model_10.pt", network(10, 1));
        QCOMPARE(dir.names(must(prune(dir.path(), oneOfEach)).items), "model_1.pt model_2.pt model_3.pt");
        apply(mark(dir / "model_10.pt", std::nullopt));
        QVERIFY(must(prune(dir.path(), oneOfEach)).isEmpty());
    }

    void aSparedSeriesStaysSoWhenItBecomesPartOfAnother()
    {
        const TestDir dir;
        for (const int step : {100, 200, 300})
            dir.write(fmt::format("ema_step{}.pt", step), network(0, step / 100));
        const Plan stale = must(prune(dir.path(), oneOfEach));
        apply(mark(dir / "ema_step100.pt", false));
        QVERIFY(m_service.apply(stale, m_task).error);
        for (const int step : {100, 200, 300})
            dir.write(fmt::format("model_step{}.pt", step), network(0, step / 100));
        QVERIFY(must(prune(dir.path(), oneOfEach)).isEmpty());
    }

    void marksOfVersion1StillOpen()
    {
        const TestDir dir;
        dir.copy(sourcePath("tests/fixtures/series-v1"), ".");
        writeEnsemble(dir);
        dir.writeRun(".", {3, 2, 1});
        QCOMPARE(dir.names(must(prune(dir.path(), oneOfEach)).items), "model_1.pt model_2.pt");
    }
};

QTEST_APPLESS_MAIN(EvidenceTest)
#include "tst_evidence.moc"
