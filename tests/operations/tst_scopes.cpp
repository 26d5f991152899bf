// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/savedrules.h"
#include "base/text.h"
#include "base/users.h"
#include "support/planning.h"
#include "support/trainingrun.h"

#include <QProcess>

#include <numeric>

using namespace cairn;
using namespace cairn::test;

class ScopesTest : public Planning {
    Q_OBJECT

private:
    Result<Plan> pruneWithin(const Path& folder, const Scope& scope)
    {
        return m_service.plan(
            PruneRequest{.folder = folder, .rules = {.keepLast = 1, .leftovers = true}, .scope = scope}, m_task);
    }

    Duplicates duplicatesIn(const Path& folder) { return must(m_service.ask(DuplicatesRequest{folder}, m_task)); }

private Q_SLOTS:
    void severalFoldersMakeOnePlanAndOneUndo()
    {
        const TestDir dir;
        for (const char* run : {"a/x", "b/y", "c/z"})
            dir.writeRun(run, {2, 1});
        const Snapshot before = dir.snapshot();
        const PruneRequest request{.folder = dir / "a", .rules = {.keepLast = 1}, .more = {dir / "b", dir / "a/x"}};
        QCOMPARE(dir.names(apply(m_service.plan(request, m_task)).items), "a/x/step_1.pt b/y/step_1.pt");
        apply(undo(dir / "a"));
        QCOMPARE(dir.snapshot(), before);
    }

    void exclusionsAreOfFoldersCheckpointsOrTheirParts()
    {
        const TestDir dir;
        dir.writeRun("a/x", {3, 2, 1});
        dir.writeRun("b/y", {3, 2, 1});
        dir.write("b/y/step_4.pt.tmp", "half");
        for (const int step : {1, 2, 3})
            dir.write(fmt::format("c/checkpoint-{}/model.safetensors", step), trainedWeights(step));
        const Scope scope{
            {dir / "a", dir / "b/y/step_1.pt", dir / "b/y/step_4.pt.tmp", dir / "c/checkpoint-2/model.safetensors"}};
        const Plan plan = must(pruneWithin(dir.path(), scope));
        QCOMPARE(dir.names(plan.items), "b/y/step_2.pt c/checkpoint-1");
        QCOMPARE(reasonsFor(plan.skipped, "x"), "excluded");

        const Scope fewer{{dir / "a", dir / "b/y/step_1.pt", dir / "c"}};
        QCOMPARE(dir.names(must(m_service.plan(CompressRequest{.paths = {dir.path()}, .scope = fewer}, m_task)).items),
                 "b/y/step_2.pt");
        QCOMPARE(dir.names(must(m_service.plan(StripRequest{.paths = {dir.path()}, .scope = fewer}, m_task)).items),
                 "b/y/step_2.pt");
    }

    void aMisspeltExclusionIsAnError()
    {
        const TestDir dir;
        dir.writeRun("vision", {2, 1});
        const Scope scope{{dir / "visoin"}};
        VERIFY_CONTAINS(errorOf(pruneWithin(dir.path(), scope)), "visoin: it is to be excluded");
        VERIFY_CONTAINS(errorOf(m_service.plan(EmptyTrashRequest{.folder = dir.path(), .scope = scope}, m_task)),
                        "visoin: it is to be excluded");
    }

    void whatIsLeftOutStillProtectsWhatItLinksTo()
    {
        const TestDir dir;
        dir.writeRun("base", {3, 2, 1});
        dir.writeRun("tuned", {2, 1});
        dir.link("tuned/start.pt", dir / "base/step_1.pt");
        QCOMPARE(dir.names(must(pruneWithin(dir.path(), {{dir / "tuned"}})).items), "base/step_2.pt");
    }

    void runsAreChosenByOwnerAndByIdleness()
    {
        const TestDir dir;
        dir.writeRun("old", {2, 1});
        dir.writeRun("recent", {2, 1});
        dir.setAge("recent/log.csv", 3600);
        QCOMPARE(run(dir / "old").user, currentUser());

        const Plan idle = must(pruneWithin(dir.path(), {.owner = currentUser(), .idleSeconds = 86400}));
        QCOMPARE(dir.names(idle.items), "old/step_1.pt");
        VERIFY_CONTAINS(reasonsFor(idle.skipped, "recent"), "it changed");
        const Plan ofNobody = must(pruneWithin(dir.path(), {.owner = "no-such-user"}));
        QVERIFY(ofNobody.isEmpty());
        VERIFY_CONTAINS(textOf(ofNobody.notes), "The owners are: " + currentUser());

        apply(pruneWithin(dir.path(), {}));
        const auto emptied = [&](const Scope& scope) {
            return dir.names(
                must(m_service.plan(EmptyTrashRequest{.folder = dir.path(), .scope = scope}, m_task)).items);
        };
        QCOMPARE(emptied({.idleSeconds = 86400}), "old/step_1.pt");
        QCOMPARE(emptied({.owner = "no-such-user"}), "");
        QCOMPARE(emptied({.exclude = {dir / "old"}}), "recent/step_1.pt");
        QCOMPARE(emptied({.exclude = {dir / "recent/step_1.pt"}}), "old/step_1.pt");
    }

    void usageIsWhatDuSays()
    {
        const TestDir dir;
        dir.writeRun("run", {3, 2, 1});
        dir.write("data/train.bin", std::string(100'000, 'x'));
        dir.setAge("data/train.bin", std::int64_t(400) * 86400);
        dir.link("data/latest", dir / "run");
        std::filesystem::create_hard_link(dir / "data/train.bin", dir / "data/again.bin");
        apply(prune(dir / "run", {.keepLast = 1}));

        QProcess du;
        du.start("du", {"-s", "--block-size=1", dir.path().c_str()});
        QVERIFY(du.waitForFinished());
        const FolderUsage whole = must(m_service.ask(UsageRequest{dir.path()}, m_task)).folders.at(0);
        QCOMPARE(whole.bytes, du.readAll().split('\t').at(0).toULongLong());
        QCOMPARE(whole.byOwner.at(currentUser()), whole.bytes);
        QCOMPARE(std::reduce(whole.byAge.begin(), whole.byAge.end()), whole.bytes);
        QCOMPARE(whole.byAge.back(), allocatedSize(dir / "data/train.bin"));
    }

    void duplicatesAreTheSameInEveryByte()
    {
        const TestDir dir;
        const std::string weights = trainedWeights(1, 100'000);
        std::string almost = weights;
        almost[weights.size() / 2 + 20'000] ^= 1; // between two samples
        dir.write("a/step_1.safetensors", weights);
        dir.write("b/step_1.safetensors", weights);
        dir.write("c/step_1.safetensors", almost);
        dir.write("models/base.safetensors", weights);
        dir.write("data/same.txt", weights);
        std::filesystem::create_hard_link(dir / "a/step_1.safetensors", dir / "models/linked.safetensors");
        dir.link("models/symbolic.safetensors", dir / "b/step_1.safetensors");

        const Duplicates found = duplicatesIn(dir.path());
        QCOMPARE(found.groups.size(), 1U);
        QCOMPARE(dir.names(found.groups[0].paths), "a/step_1.safetensors b/step_1.safetensors models/base.safetensors");
        QCOMPARE(found.groups[0].bytes, weights.size());
    }

    void aCopyGoesOnlyIfUnprotectedAndWhollyElsewhere()
    {
        const TestDir dir;
        for (const char* run : {"a", "b"}) {
            for (const int step : {1, 2, 3}) {
                dir.write(fmt::format("{}/checkpoint-{}/model.safetensors", run, step), trainedWeights(step));
                dir.write(fmt::format("{}/checkpoint-{}/notes.txt", run, step), step == 2 ? run : "same");
            }
        }
        const DeduplicateRequest request{.folder = dir.path(), .removes = true};
        const Plan plan = must(m_service.plan(request, m_task));
        QCOMPARE(dir.names(plan.items), "b/checkpoint-1");
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "checkpoint-2"), "only a part");
        VERIFY_CONTAINS(reasonsFor(plan.skipped, "checkpoint-3"), "newest");

        apply(pin(dir / "b/checkpoint-1"));
        const Plan other = must(m_service.plan(request, m_task));
        QCOMPARE(dir.names(other.items), "a/checkpoint-1");
        must(removeTree(realFileSystem(), dir / "b/checkpoint-1"));
        QVERIFY(m_service.apply(other, m_task).error);
        QVERIFY(dir.has("a/checkpoint-1"));
    }

    void savingsAreThoseOfThePlans()
    {
        const TestDir dir;
        dir.copySamples();
        writeTrainingRun(dir, "adam", 5);
        const Savings savings = must(m_service.ask(SavingsRequest{dir.path()}, m_task));
        RetentionRules rules = suggestedRules();
        QCOMPARE(savings.prune + savings.leftovers, must(prune(dir.path(), rules)).freedBytes);
        rules.shrinks = true;
        QCOMPARE(savings.shrink, must(prune(dir.path(), rules)).freedBytes);
        const Plan finished = must(m_service.plan(StripRequest{.paths = {dir.path()}, .finished = true}, m_task));
        QCOMPARE(savings.finished, bytesOf(finished.items) - bytesAfterOf(finished.items));
        QCOMPARE_GT(savings.finished, savings.strip);
    }

    void compressRecommendsAWayAndKnowsWhatTrainersOpen()
    {
        const TestDir dir;
        writeTrainingRun(dir, "files", 3);
        for (const int step : {1, 2, 3, 4})
            dir.write(fmt::format("folders/checkpoint-{}/model.safetensors", step), trainedWeights(step));
        const auto detailsOf = [&](const char* run) {
            return must(m_service.plan(CompressRequest{.paths = {dir / run}, .compares = true}, m_task))
                .detailsAs<CompressDetails>();
        };
        QVERIFY(detailsOf("files").trainerOpensGzip);
        QCOMPARE(detailsOf("folders").recommended, Compression::Delta);
        QCOMPARE(describeAccess(Compression::Gzip, detailsOf("folders")), "a trainer needs it restored first");
    }

    void rulesAreSavedWithoutConsent()
    {
        const TestDir dir;
        qputenv("XDG_CONFIG_HOME", dir.path().c_str());
        must(
            saveRules("tidy", RetentionRules{.keepLast = 3, .permanent = true, .confirmsRuns = true, .shrinks = true}));
        const RetentionRules rules = must(savedRulesNamed("tidy"));
        QCOMPARE(describe(rules), "--keep-last 3 --shrink");
        QVERIFY(!rules.permanent);
        QVERIFY(!rules.confirmsRuns);
        VERIFY_CONTAINS(errorOf(savedRulesNamed("tdiy")), "the names are tidy");
        QVERIFY(saveRules("none", RetentionRules()).failedAs(ErrorKind::Usage));
        must(saveRules("tidy", std::nullopt));
        QVERIFY(must(readSavedRules()).empty());

        dir.write("cairn/rules.json", contentsOf(sourcePath("tests/fixtures/rules-v1.json")));
        QCOMPARE(describe(must(savedRulesNamed("lab"))), "--keep-last 2 --keep-every 1000 --shrink --dtype bfloat16");
        dir.write("cairn/rules.json", R"({"version": 1, "rules": {"lab": {"keep_lats": 5}}})");
        VERIFY_CONTAINS(errorOf(readSavedRules()), "keep_lats");
    }
};

QTEST_GUILESS_MAIN(ScopesTest)
#include "tst_scopes.moc"
