// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/container.h"

#include "support/faultyfilesystem.h"
#include "support/testdir.h"

#include <QStorageInfo>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <fstream>
#include <thread>

using namespace cairn;
using namespace cairn::test;

namespace {

/// Whether `path` is the file in which that step of a change is staged.
bool isStaged(const Path& path, int step)
{
    return nameOf(path.parent_path()) == "staging" && path.extension() == fmt::format(".{}", step);
}

/// Holds threads until another opens it. The time limit only keeps a failing test from hanging.
class Gate {
public:
    void open()
    {
        const std::scoped_lock lock(m_mutex);
        m_isOpen = true;
        m_opened.notify_all();
    }

    Result<> pass()
    {
        std::unique_lock lock(m_mutex);
        if (!m_opened.wait_for(lock, std::chrono::minutes(1), [&] { return m_isOpen; }))
            return fail(ErrorKind::Refused, {}, "the gate was never opened");
        return {};
    }

private:
    std::mutex m_mutex;
    std::condition_variable m_opened;
    bool m_isOpen = false;
};

/// A run of three packs, each of several parts, with a plan to restore them.
struct PackedRun {
    explicit PackedRun(Compression way = Compression::Pack)
    {
        for (int step = 1; step <= 3; ++step)
            dir.write(fmt::format("step_{}.pt", step), trainedWeights(step, 100'000));
        original = dir.snapshot();
        mustApply(service,
                  service.plan(CompressRequest{.paths = {dir.path()}, .force = true, .compression = way}, task));
        packed = dir.snapshot();
        plan = must(service.plan(RestoreRequest{{dir.path()}}, task));
    }

    Outcome restore() { return service.apply(plan, task); }

    TestDir dir;
    FaultyFileSystem fs;
    TestService service{fs};
    Task task;
    Snapshot original;
    Snapshot packed;
    Plan plan;
};

void addDisks()
{
    QTest::addColumn<bool>("isRamDisk");
    QTest::newRow("disk") << false;
    QTest::newRow("RAM disk") << true;
}

} // namespace

class RestoringTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everythingComesBackAndIsCountedOnTheCallersThread_data() { addDisks(); }
    void everythingComesBackAndIsCountedOnTheCallersThread()
    {
        QFETCH(bool, isRamDisk);
        for (const Compression way : {Compression::Pack, Compression::Delta}) {
            PackedRun run(way);
            run.fs.isRamDisk = isRamDisk;
            std::set<std::thread::id> threads;
            Progress last;
            run.task = Task({}, [&](const Progress& progress) {
                threads.insert(std::this_thread::get_id());
                last = progress;
            });
            QVERIFY(!run.restore().error);
            QVERIFY(run.dir.snapshot() == run.original);
            QVERIFY(threads == std::set{std::this_thread::get_id()});
            QCOMPARE(last.done, 2 * bytesAfterOf(run.plan.items));
            QCOMPARE(run.fs.earlyReads > 0, isRamDisk);
        }
    }

    void aRealRamDiskIsReadBackAtOnce()
    {
        const QTemporaryDir folder("/dev/shm/cairn-XXXXXX");
        if (!folder.isValid() || QStorageInfo(folder.path()).fileSystemType() != "tmpfs")
            QSKIP("there is no RAM disk");
        const auto file = must(realFileSystem().create(folder.filePath("file").toStdString()));
        QVERIFY(file->isOnRamDisk());
        must(file->writeAt(3, std::string_view("def")));
        must(file->writeAt(0, std::string_view("abc")));
        std::string middle(4, 0);
        must(file->readAt(1, middle));
        QCOMPARE(middle, "bcde");
    }

    void aBadWriteIsNoticed_data() { addDisks(); }
    void aBadWriteIsNoticed()
    {
        QFETCH(bool, isRamDisk);
        PackedRun run;
        run.fs.isRamDisk = isRamDisk;
        run.fs.corruptsWrites = true;
        VERIFY_CONTAINS(run.restore().error.value().text(), "step_1.pt.cairn: what was written from it did not read");
        QVERIFY(run.dir.snapshot() == run.packed);
        QVERIFY(!run.dir.has(".cairn/staging"));
    }

    void damageThatDecodesIsBlamedOnThePack_data() { addDisks(); }
    void damageThatDecodesIsBlamedOnThePack()
    {
        QFETCH(bool, isRamDisk);
        PackedRun run;
        run.fs.isRamDisk = isRamDisk;
        std::string bytes = run.packed.at("step_2.pt.cairn");
        bytes.at(10'000) ^= 1; // in a plane that is stored raw
        run.dir.write("step_2.pt.cairn", bytes);
        run.plan = must(run.service.plan(RestoreRequest{{run.dir.path()}}, run.task));
        const Outcome outcome = run.restore();
        VERIFY_CONTAINS(outcome.error.value().text(), "step_2.pt.cairn: the packed data for bytes ");
        QCOMPARE(run.dir.names(outcome.items), "step_1.pt.cairn step_3.pt.cairn");
        QVERIFY(contentsOf(run.dir / "step_2.pt.cairn") == bytes);
        QVERIFY(!run.dir.has("step_2.pt"));
    }

    void theNextFileIsBegunEarlyOnlyWithAmpleRoom()
    {
        for (const bool isAmple : {true, false}) {
            PackedRun run;
            run.fs.spaceLeft = run.plan.items.at(0).bytesAfter * (isAmple ? 5 : 3);
            Gate secondBegun;
            std::atomic<bool> overlapped = false;
            run.fs.beforeChange = [&](const Path& path) {
                if (isStaged(path, 1)) {
                    overlapped = overlapped || !run.dir.has("step_1.pt");
                    secondBegun.open();
                }
                return isAmple && isStaged(path, 0) ? secondBegun.pass() : Result<>();
            };
            QVERIFY(!run.restore().error);
            QVERIFY(run.dir.snapshot() == run.original);
            QCOMPARE(overlapped.load(), isAmple);
        }
    }

    void aQuotaWithRoomForOneFileIsEnough_data()
    {
        QTest::addColumn<int>("loser");
        QTest::newRow("the first file runs into it") << 0;
        QTest::newRow("the second does") << 1;
    }
    void aQuotaWithRoomForOneFileIsEnough()
    {
        QFETCH(int, loser);
        PackedRun run;
        Gate winnerBegun;
        Gate loserRefused;
        const auto isTaken = [&](int step) {
            return std::ranges::any_of(
                must(realFileSystem().list(run.dir / ".cairn/staging")),
                [&](const DirEntry& file) { return file.name.ends_with(fmt::format(".{}", step)); });
        };
        std::atomic<int> refusals = 0;
        run.fs.beforeChange = [&](const Path& path) -> Result<> {
            if (isStaged(path, 1 - loser) && isTaken(1 - loser)) {
                winnerBegun.open();
                return loserRefused.pass();
            }
            if (!isStaged(path, loser))
                return {};
            CAIRN_TRY(winnerBegun.pass());
            if (!isTaken(1 - loser))
                return {};
            ++refusals;
            loserRefused.open();
            return systemFailure(EDQUOT, path, "cannot write");
        };
        QVERIFY(!run.restore().error);
        QVERIFY(run.dir.snapshot() == run.original);
        QCOMPARE(refusals.load(), 1);
    }

    void aPackThatChangesWhileItsFileWaitsStays()
    {
        PackedRun run;
        Gate secondWritten;
        run.fs.beforeRead = [&](const Path& path) {
            if (isStaged(path, 1))
                secondWritten.open();
            if (!isStaged(path, 0))
                return Result<>();
            const Result<> passed = secondWritten.pass();
            std::ofstream(run.dir / "step_2.pt.cairn", std::ios::app) << "more";
            return passed;
        };
        const Outcome outcome = run.restore();
        VERIFY_CONTAINS(outcome.error.value().text(), "step_2.pt.cairn: it changed while it was being read");
        QCOMPARE(run.dir.names(outcome.items), "step_1.pt.cairn");
        QVERIFY(contentsOf(run.dir / "step_2.pt.cairn").ends_with("more"));
        QVERIFY(!run.dir.has("step_2.pt"));
        QVERIFY(!run.dir.has(".cairn/staging"));
    }

    void cancellingStopsAFileHalfway()
    {
        constexpr int parts = 40;
        const TestDir dir;
        dir.write("model.bin", std::string(parts * pack::maxChunkSize, 'x'));
        FaultyFileSystem fs;
        const TestService service(fs);
        std::stop_source stop;
        Task task(stop.get_token(), {});
        mustApply(service, service.plan(CompressRequest{.paths = {dir / "model.bin"},
                                                        .level = 6,
                                                        .force = true,
                                                        .compression = Compression::Pack},
                                        task));
        const Snapshot packed = dir.snapshot();
        std::atomic<int> writes = 0;
        fs.beforeChange = [&](const Path& path) {
            if (isStaged(path, 0) && ++writes > 3) {
                stop.request_stop();
                std::this_thread::sleep_for(std::chrono::milliseconds(500)); // a slow disk
            }
            return Result<>();
        };
        const Outcome outcome = service.apply(must(service.plan(RestoreRequest{{dir.path()}}, task)), task);
        QCOMPARE(outcome.error.value().kind, ErrorKind::Cancelled);
        QCOMPARE_GT(writes, 3);
        QCOMPARE_LT(writes, parts);
        QVERIFY(dir.snapshot() == packed);
        QVERIFY(!dir.has(".cairn/staging"));
    }

    void cancellingKeepsWhatIsDoneAndNothingElse()
    {
        PackedRun run;
        std::stop_source stop;
        run.task = Task(stop.get_token(), [&](const Progress& progress) {
            if (progress.activity.ends_with("step_2.pt.cairn"))
                stop.request_stop();
        });
        const Outcome outcome = run.restore();
        QCOMPARE(outcome.error.value().kind, ErrorKind::Cancelled);
        QCOMPARE(run.dir.names(outcome.items), "step_1.pt.cairn");
        Snapshot expected = run.packed;
        expected.erase("step_1.pt.cairn");
        expected.insert(run.original.extract("step_1.pt"));
        QVERIFY(run.dir.snapshot() == expected);
        QVERIFY(!run.dir.has(".cairn/staging"));
    }
};

QTEST_APPLESS_MAIN(RestoringTest)
#include "tst_restoring.moc"
