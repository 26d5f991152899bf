// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "service/service.h"
#include "support/testdir.h"

#include <cmath>
#include <fstream>

using namespace cairn;
using namespace cairn::test;

namespace {

PruneRequest pruneOf(const TestDir& dir)
{
    return {dir.path(), {.keepLast = 1}};
}

Path cacheOf(const TestDir& dir)
{
    return dir.path().parent_path() / "cache";
}

/// The checkpoints whose every byte a new service reads for the request.
template <typename R>
std::string validatedBy(const TestDir& dir, const R& request)
{
    constexpr std::string_view lead = "Validating ";
    std::set<std::string> names;
    Task task({}, [&](const Progress& progress) {
        if (progress.activity.starts_with(lead))
            names.insert(progress.activity.substr(lead.size()));
    });
    must(TestService(realFileSystem(), cacheOf(dir)).ask(request, task));
    return join({names.begin(), names.end()}, " ");
}

} // namespace

class ServiceTest : public QObject {
    Q_OBJECT

    TestService m_service;
    Task m_task;

private Q_SLOTS:
    void aPlanIsAppliedOnceAndOnlyByItsService()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        const Preview preview = must(m_service.ask(PlanRequest{pruneOf(dir)}, m_task));
        QCOMPARE(dir.names(preview.items), "step_1.pt step_2.pt");
        VERIFY_CONTAINS(preview.summary, "Moves 2 items to the trash");
        QVERIFY(TestService().ask(ApplyRequest{preview.id}, m_task).failedAs(ErrorKind::NotFound));
        QVERIFY(dir.has("step_1.pt"));

        VERIFY_CONTAINS(must(m_service.ask(ApplyRequest{preview.id}, m_task)).summary, "Moved 2 items to the trash");
        VERIFY_CONTAINS(errorOf(m_service.ask(ApplyRequest{preview.id}, m_task)), "it was applied already");
    }

    void aRefusedPlanCannotBeAppliedByItsId()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        const Preview preview = must(m_service.ask(PlanRequest{RemoveRequest{{dir / "step_2.pt"}}}, m_task));
        VERIFY_CONTAINS(must(m_service.ask(ApplyRequest{preview.id}, m_task)).error.value().text(), "overrides needed");
        QVERIFY(dir.has("step_2.pt"));
    }

    void planningRecoversFirstUnlessItIsADryRun()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        dir.write(
            ".cairn/journal/1-a.json",
            R"({"version": 1, "operation": "prune", "status": "started", "steps": [{"kind": "trash", "path": "step_1.pt"}]})");
        dir.move("step_1.pt", ".cairn/trash/1-a/step_1.pt");
        const Snapshot interrupted = dir.snapshot(true);
        QCOMPARE(must(m_service.ask(PlanRequest{.change = pruneOf(dir), .dryRun = true}, m_task)).id, "");
        QCOMPARE(dir.snapshot(true), interrupted);

        std::optional<Notice> told;
        Task task({}, [&](const Progress& progress) { told = progress.notice ? progress.notice : told; });
        const Preview preview = must(m_service.ask(PlanRequest{pruneOf(dir)}, task));
        QCOMPARE(told.value().code, NoticeCode::Recovered);
        QCOMPARE(dir.names(must(m_service.ask(ApplyRequest{preview.id}, m_task)).items), "step_1.pt step_2.pt");
    }

    void aLaterProcessPlansByEarlierValidationsButValidateReads()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        QCOMPARE(validatedBy(dir, PlanRequest{pruneOf(dir)}), "step_3.pt");
        QCOMPARE(validatedBy(dir, PlanRequest{pruneOf(dir)}), "");
        QCOMPARE(validatedBy(dir, BestRequest{dir.path()}), "");
        QCOMPARE(validatedBy(dir, ValidateRequest{{dir / "step_3.pt"}}), "step_3.pt");
    }

    void aFileThatIsRewrittenUnderItsOldTimeIsReadAgain()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        QCOMPARE(validatedBy(dir, PlanRequest{pruneOf(dir)}), "step_3.pt");
        QTest::qSleep(20); // past a tick of the disk's clock
        const auto time = std::filesystem::last_write_time(dir / "step_3.pt");
        std::fstream(dir / "step_3.pt", std::ios::in | std::ios::out) << weights(NAN);
        std::filesystem::last_write_time(dir / "step_3.pt", time);
        const Preview preview =
            must(TestService(realFileSystem(), cacheOf(dir)).ask(PlanRequest{pruneOf(dir)}, m_task));
        QCOMPARE(dir.names(preview.items), "step_1.pt");
    }

    void damageThatAnotherProcessFoundIsReadAgain()
    {
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        dir.write("step_1.pt", weights(1).substr(0, 500));
        QCOMPARE(validatedBy(dir, ValidateRequest{{dir.path()}}), "step_1.pt step_2.pt step_3.pt");
        QCOMPARE(validatedBy(dir, PlanRequest{PruneRequest{dir.path(), {.damaged = true}}}), "step_1.pt");
    }

    void aDamagedCacheIsNoCache()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        QCOMPARE(validatedBy(dir, BestRequest{dir.path()}), "step_2.pt");
        for (const auto& entry : std::filesystem::recursive_directory_iterator(cacheOf(dir))) {
            if (entry.is_regular_file())
                std::filesystem::resize_file(entry, 40);
        }
        QCOMPARE(validatedBy(dir, BestRequest{dir.path()}), "step_2.pt");
    }

    void theLeaderboardAndBestAgree()
    {
        const TestDir dir;
        dir.writeRun("a", {1, 5});
        dir.writeRun("b", {2, 3});
        const auto agreedBest = [&] {
            const Pick best = must(m_service.ask(BestRequest{dir.path()}, m_task));
            const Ranking ranking = must(m_service.ask(LeaderboardRequest{dir.path()}, m_task));
            return ranking.standings.at(0).best == best.path && ranking.why == best.why ? dir.names({best.path})
                                                                                        : "they differ";
        };
        QCOMPARE(agreedBest(), "a/step_1.pt");
        mustApply(m_service, m_service.plan(RankRequest{dir / "a", {"val_loss", Direction::Max}}, m_task));
        QCOMPARE(agreedBest(), "a/step_1.pt");
        mustApply(m_service, m_service.plan(PromoteRequest{dir / "a/step_2.pt"}, m_task));
        QCOMPARE(agreedBest(), "b/step_1.pt");
        dir.write("b/step_1.pt", weights(NAN));
        QCOMPARE(agreedBest(), "b/step_2.pt");
    }

    void savingsAreWhatThePlansSay()
    {
        const TestDir dir;
        dir.copySamples();
        must(m_service.ask(ValidateRequest{{dir.path()}}, m_task)); // so that nothing is presumed
        const Savings savings = must(m_service.ask(SavingsRequest{dir.path()}, m_task));
        const auto savedBy = [&](const Change& change) {
            const Plan plan = must(m_service.plan(change, m_task));
            return bytesOf(plan.items) - bytesAfterOf(plan.items);
        };
        QCOMPARE_GT(savings.strip, 0U);
        QCOMPARE(savings.strip, savedBy(StripRequest{{dir.path()}}));
        QCOMPARE(savings.compress, savedBy(CompressRequest{.paths = {dir.path()}, .compression = Compression::Delta}));
        QCOMPARE(savings.leftovers,
                 must(m_service.plan(PruneRequest{dir.path(), {.leftovers = true}}, m_task)).freedBytes);
        QCOMPARE(savings.prune,
                 must(m_service.plan(PruneRequest{dir.path(), {.keepLast = suggestedKeepLast}}, m_task)).freedBytes);
    }

    void whatChangedIsToldByFolder()
    {
        const TestDir dir;
        dir.writeRun("a", {1});
        dir.writeRun("b", {1});
        const auto since = [&](const std::string& token) {
            return must(m_service.ask(ChangedRequest{dir.path(), token}, m_task));
        };
        const ChangedFolders first = since("");
        QCOMPARE(dir.names(first.folders), "");
        QCOMPARE(dir.names(since(first.token).folders), "");

        dir.write("b/step_2.pt", weights(2));
        QCOMPARE(dir.names(since(first.token).folders), "b");
        QCOMPARE(dir.names(since("forgotten").folders), ". a b");
        dir.setAge("a/log.csv", 5);
        QCOMPARE(
            dir.names(must(m_service.ask(ChangedRequest{.folder = dir.path(), .recentSeconds = 60}, m_task)).folders),
            "a");
    }

    void aHeldPlanSparesWhatHasSinceGainedProtection_data()
    {
        QTest::addColumn<bool>("isLinked");
        QTest::newRow("a link from another folder") << true;
        QTest::newRow("a better score") << false;
    }

    void aHeldPlanSparesWhatHasSinceGainedProtection()
    {
        QFETCH(bool, isLinked);
        const TestDir dir;
        dir.writeRun("run", {3, 2, 1});
        const Preview preview = must(m_service.ask(PlanRequest{pruneOf(dir)}, m_task));
        if (isLinked)
            dir.link("deploy/model.pt", "../run/step_1.pt");
        else
            dir.write("run/log.csv", "step,val_loss\n1,0.5\n2,2\n3,1\n");
        const Snapshot before = dir.snapshot();
        const Outcome outcome = must(m_service.ask(ApplyRequest{preview.id}, m_task));
        VERIFY_CONTAINS(outcome.error.value().text(), "step_1.pt: a new plan would leave it alone");
        QCOMPARE(dir.snapshot(), before);
    }

    void whatTheCommandLineCannotSayIsCheckedToo()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        const Path first = dir / "step_1.pt";
        const auto planOf = [&](const Change& change) { return m_service.ask(PlanRequest{change}, m_task); };
        VERIFY_CONTAINS(errorOf(planOf(PruneRequest{dir.path(), {.keepNewerThan = -5}})), "cannot be negative");
        const RegisterRequest negative{.checkpoint = first, .registry = dir / "models", .model = "m", .epoch = -4};
        VERIFY_CONTAINS(errorOf(planOf(negative)), "cannot be negative");
        QCOMPARE(must(planOf(KeepRequest{{first, first}})).items.size(), 1U);
    }

    /// A program may leave out any member, which no front end does.
    void everyRequestSurvivesItsDefaults()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        const Snapshot before = dir.snapshot(true);
        const Path home = std::filesystem::current_path();
        std::filesystem::current_path(dir.path());
        const auto service = makeService();
        const auto send = [&](const Request& request) {
            const auto reply = service->send(request, m_task, [](const std::any&) { return Result<>(); });
            if (const auto* preview = reply ? std::any_cast<Preview>(&*reply) : nullptr)
                must(service->ask(ApplyRequest{preview->id}, m_task));
        };
        [&]<typename... Kinds>(const std::variant<Kinds...>&) { (send(Kinds()), ...); }(Request());
        [&]<typename... Kinds>(const std::variant<Kinds...>&) { (send(PlanRequest{Kinds()}), ...); }(Change());
        std::filesystem::current_path(home);
        QCOMPARE(dir.snapshot(true), before);
    }
};

QTEST_APPLESS_MAIN(ServiceTest)
#include "tst_service.moc"
