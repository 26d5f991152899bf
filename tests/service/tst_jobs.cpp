// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/enumnames.h"
#include "base/text.h"
#include "batch/record.h"
#include "support/faultyfilesystem.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;

namespace {

/// Runs, and a Slurm that takes every job and runs none, so that a test can do the tasks itself.
class Cluster {
public:
    Cluster()
    {
        for (const auto& [name, script] : {std::pair("sbatch", "echo 7"), {"squeue", "true"}})
            std::filesystem::permissions(m_tools.write(name, fmt::format("#!/bin/sh\n{}\n", script)),
                                         std::filesystem::perms::owner_all);
        qputenv("PATH", m_tools.path().c_str());
        qputenv("CAIRN_JOBS_DIR", (m_tools / "jobs").c_str());
    }

    void addRun(const char* name) const
    {
        dir.writeRun(name, {4, 3, 2, 1});
        for (int step = 1; step <= 4; ++step)
            dir.write(fmt::format("{}/step_{}.pt", name, step), weights(float(step)));
    }

    JobDraft submit(PlanRequest request, std::size_t tasks = defaultTasks)
    {
        const TestService service;
        JobDraft draft = must(service.ask(DraftRequest{std::move(request), tasks}, task));
        must(service.ask(SubmitRequest{draft.job}, task));
        return draft;
    }

    /// Returns its faults.
    std::string work(const Path& job, std::size_t index = 0)
    {
        std::string text;
        for (const Error& fault : must(TestService().ask(TaskRequest{job, index}, task)))
            text += fault.text();
        return text;
    }

    JobReport reportOn(const Path& job) { return must(TestService().ask(JobRequest{job}, task)); }
    PruneRequest prune() const { return {.folder = dir.path(), .rules = {.keepLast = 1}}; }
    Path jobs() const { return m_tools / "jobs"; }

    const TestDir dir;
    Task task;

private:
    const TestDir m_tools;
};

Change changeNamed(const QString& name, const Cluster& cluster)
{
    PruneRequest prune = cluster.prune();
    prune.rules.shrinks = name == "shrink";
    if (name == "pack")
        return CompressRequest{.paths = {cluster.dir.path()}, .compression = Compression::Delta};
    if (name == "strip")
        return StripRequest{.paths = {cluster.dir.path()}};
    return prune;
}

} // namespace

class JobsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sharesAreBalancedByBytes()
    {
        std::vector<WorkUnit> units;
        for (const std::uint64_t bytes : {10, 100, 30, 60, 40, 50, 10})
            units.push_back({.bytes = bytes});
        const std::vector<Share> shares = balanced(units, 3);
        QCOMPARE(shares.size(), 3U);
        for (const Share& share : shares)
            QCOMPARE(share.bytes(), 100U);
        QCOMPARE(balanced(units, 1000).size(), units.size());
    }

    void runsThatShareALockOrABudgetShareATask()
    {
        Cluster cluster;
        cluster.addRun("a");
        cluster.addRun("b");
        QCOMPARE(cluster.submit({cluster.prune()}).tasks, 2U);
        PruneRequest budget = cluster.prune();
        budget.rules.freeBytes = 1'000'000'000;
        const JobDraft draft = cluster.submit({budget});
        QCOMPARE(draft.tasks, 1U);
        QCOMPARE(cluster.work(draft.job), "");
        QCOMPARE(cluster.reportOn(draft.job).outcome.items.size(), 6U);
    }

    void aTaskValidatesWhatThePreviewOnlyPresumed()
    {
        Cluster cluster;
        cluster.addRun("a");
        std::string damaged = weights(4);
        damaged.replace(damaged.rfind("\x80\x40"), 2, "\xc0\x7f"); // its last weight is NaN, which a scan does not see
        cluster.dir.write("a/step_4.pt", damaged);
        const PlanRequest request{.change = cluster.prune(), .validatesAtMost = 0};
        const Preview tentative = must(TestService().ask(request, cluster.task));
        QCOMPARE(tentative.id, "");
        QVERIFY(tentative.uncheckedBytes > 0);

        const JobDraft draft = cluster.submit(request);
        QCOMPARE(cluster.dir.names(draft.preview.items), "a/step_1.pt a/step_2.pt a/step_3.pt");
        QCOMPARE(cluster.work(draft.job), "");
        const Outcome outcome = cluster.reportOn(draft.job).outcome;
        QCOMPARE(cluster.dir.names(outcome.items), "a/step_1.pt a/step_2.pt");
        VERIFY_CONTAINS(reasonsFor(outcome.skipped, "step_3.pt"), "newest");
        const BatchJob listed = must(TestService().ask(JobsRequest{cluster.dir.path()}, cluster.task)).at(0);
        VERIFY_CONTAINS(listed.summary, "Moved 2");
        VERIFY_CONTAINS(listed.errors.at(0).text(), "step_3.pt: it was left alone");
    }

    void aTaskTakesNoMoreThanThePreviewAndHeedsNewLinks()
    {
        Cluster cluster;
        cluster.addRun("a");
        cluster.addRun("b");
        const JobDraft draft = cluster.submit({cluster.prune()});
        cluster.dir.write("a/step_5.pt", weights(5));
        cluster.dir.link("b/start.pt", "../a/step_2.pt");
        QCOMPARE(cluster.work(draft.job, 0), "");
        QVERIFY(cluster.dir.has("a/step_4.pt"));
        QVERIFY(cluster.dir.has("a/step_2.pt"));
        QVERIFY(!cluster.dir.has("a/step_1.pt"));
        QVERIFY(cluster.dir.has("b/step_1.pt"));
    }

    void aJobKeepsToWhereItsLinkLed()
    {
        Cluster cluster;
        cluster.addRun("a");
        cluster.addRun("b");
        cluster.dir.link("current", "a");
        const JobDraft draft =
            cluster.submit({PruneRequest{.folder = cluster.dir / "current", .rules = {.keepLast = 1}}});
        for (const char* name : {"current", "a"})
            QCOMPARE(must(TestService().ask(JobsRequest{cluster.dir / name, false}, cluster.task)).size(), 1U);
        std::filesystem::remove(cluster.dir / "current");
        cluster.dir.link("current", "b");
        QCOMPARE(cluster.work(draft.job), "");
        QCOMPARE(cluster.dir.names(cluster.reportOn(draft.job).outcome.items), "a/step_1.pt a/step_2.pt a/step_3.pt");
    }

    void aFolderThatHasGoneFailsOnlyItsOwnTask()
    {
        Cluster cluster;
        for (const char* name : {"a", "b", "spared"})
            cluster.addRun(name);
        PruneRequest request{.folder = cluster.dir / "b", .rules = {.keepLast = 1}, .more = {cluster.dir / "a"}};
        request.scope.exclude = {cluster.dir / "spared"};
        const JobDraft draft = cluster.submit({request});
        for (const char* name : {"b", "spared"})
            std::filesystem::remove_all(cluster.dir / name);
        QCOMPARE(cluster.work(draft.job, 0), "");
        QVERIFY(!cluster.dir.has("a/step_1.pt"));
        VERIFY_CONTAINS(cluster.work(draft.job, 1), (cluster.dir / "b").native());
    }

    void anUndoEndsTheWholeJob()
    {
        Cluster cluster;
        cluster.addRun("a");
        cluster.addRun("b");
        const Snapshot before = cluster.dir.snapshot();
        const JobDraft draft = cluster.submit({cluster.prune()});
        QCOMPARE(cluster.work(draft.job, 0), "");
        const TestService service;
        mustApply(service, service.plan(UndoRequest{cluster.dir.path()}, cluster.task));
        VERIFY_CONTAINS(cluster.work(draft.job, 1), "the job was undone");
        QCOMPARE(cluster.dir.snapshot(), before);
    }

    void aJobForGpusIsDraftedWithoutOne()
    {
        Cluster cluster;
        cluster.addRun("a");
        QCOMPARE(cluster.submit({.change = cluster.prune(), .settings = {.device = "cuda:7"}}).tasks, 1U);
    }

    void aTaskMayDieAtAnyMoment_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"prune", "pack", "strip", "shrink"})
            QTest::newRow(name) << name;
    }

    /// The next attempt finishes it and reports all of it, and one undo takes back both.
    void aTaskMayDieAtAnyMoment()
    {
        QFETCH(const QString, name);
        const int stride = 3 * std::max(1, qEnvironmentVariableIntValue("CAIRN_FAULT_STRIDE"));
        for (int moment = 0;; moment += stride) {
            Cluster cluster;
            cluster.addRun("a");
            cluster.addRun("b");
            const Snapshot before = cluster.dir.snapshot();
            const JobDraft draft = cluster.submit({changeNamed(name, cluster)}, 1);
            QCOMPARE(draft.preview.items.size(), 6U);

            FaultyFileSystem dying;
            std::atomic<int> changes = 0;
            dying.beforeChange = [&](const Path& path) -> Result<> {
                if (changes++ >= moment)
                    return fail(ErrorKind::Unreadable, path, "the node is down");
                return {};
            };
            std::ignore = TestService(dying).ask(TaskRequest{draft.job}, cluster.task);
            QCOMPARE(cluster.work(draft.job), "");
            const JobReport report = cluster.reportOn(draft.job);
            QCOMPARE(enumName(report.job.state), "done");
            QCOMPARE(cluster.dir.names(report.outcome.items), cluster.dir.names(draft.preview.items));

            const TestService service;
            mustApply(service, service.plan(UndoRequest{cluster.dir.path()}, cluster.task));
            QVERIFY2(cluster.dir.snapshot() == before, qPrintable(QString::number(moment)));
            if (changes <= moment)
                break;
        }
    }

    void aStoredJobOpens()
    {
        Cluster cluster;
        std::filesystem::create_directories(cluster.jobs());
        std::filesystem::copy(sourcePath("tests/fixtures/job-v1"), cluster.jobs() / "1");
        const JobReport report = cluster.reportOn(cluster.jobs() / "1");
        QCOMPARE(report.job.id, "7");
        QCOMPARE(report.job.operation, "prune");
        QCOMPARE(enumName(report.job.state), "failed");
        QCOMPARE(report.job.done, 1U);
        QCOMPARE(report.outcome.items.size(), 1U);
        VERIFY_CONTAINS(report.job.errors.at(0).cause, "DUE TO TIME LIMIT");
        VERIFY_CONTAINS(cluster.work(cluster.jobs() / "1", 1), "/scratch/runs/b");
    }
};

QTEST_APPLESS_MAIN(JobsTest)
#include "tst_jobs.moc"
