// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/lease.h"
#include "base/processid.h"
#include "support/testdir.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <thread>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string leaseName(const ProcessId& holder)
{
    return fmt::format("lock.lease_{}_{}_{}_{}_999999999_shared", holder.host, holder.space, holder.pid,
                       holder.started);
}

std::ptrdiff_t threadCount()
{
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

} // namespace

class LocksTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLockLeavesOnlyItsFileBehind()
    {
        const TestDir dir;
        auto held = must(realFileSystem().lock(dir / "lock"));
        VERIFY_CONTAINS(errorOf(realFileSystem().lock(dir / "lock")), fmt::format("process {} on ", ::getpid()));
        held = nullptr;
        QCOMPARE(dir.snapshot(), (Snapshot{{"lock", ""}}));
    }

    void aVersionThatKnowsNoLeasesExcludesAndIsExcluded()
    {
        const TestDir dir;
        auto held = must(realFileSystem().lock(dir / "lock"));
        const int older = ::open((dir / "lock").c_str(), O_RDWR | O_CLOEXEC);
        struct flock range{};
        range.l_type = F_WRLCK;
        QCOMPARE(::fcntl(older, F_OFD_SETLK, &range), -1);
        held = nullptr;
        QCOMPARE(::fcntl(older, F_OFD_SETLK, &range), 0);
        VERIFY_CONTAINS(errorOf(realFileSystem().lock(dir / "lock")), "another Cairn");
        ::close(older);
    }

    void aLaterProcessWithTheSamePidIsNotTheHolder()
    {
        const TestDir dir;
        ProcessId holder = thisProcess();
        const Path live = dir.write(leaseName(holder), "");
        VERIFY_CONTAINS(errorOf(realFileSystem().lock(dir / "lock")), "another Cairn");
        must(realFileSystem().remove(live));

        --holder.started;
        dir.write(leaseName(holder), "");
        dir.setAge(leaseName(holder), 0);
        must(realFileSystem().lock(dir / "lock"));
        QVERIFY(!dir.has(leaseName(holder)));
    }

    void aLeaseWithAStrangeNameIsJudgedByItsTime()
    {
        for (const char* name : {"lock.lease_", "lock.lease_a_b_c_d_e_f", "lock.lease_host_00_-1_0_0_shared"}) {
            const TestDir dir;
            dir.write(name, "");
            std::filesystem::last_write_time(dir / name, std::chrono::file_clock::now());
            VERIFY_CONTAINS(errorOf(realFileSystem().lock(dir / "lock")), "another Cairn");
            dir.setAge(name, 3600);
            must(realFileSystem().lock(dir / "lock"));
            QVERIFY(!dir.has(name));
        }
    }

    void racersNeverBothWinAndSeldomAllLose()
    {
        constexpr int rounds = 40;
        constexpr int racers = 4;
        const TestDir dir;
        int roundsWon = 0;
        for (int round = 0; round < rounds; ++round) {
            std::atomic<int> winners = 0;
            std::barrier together(racers);
            const auto race = [&] {
                together.arrive_and_wait();
                const auto lease = Lease::take(dir / "lock", KernelLock::Absent);
                winners += lease.has_value() ? 1 : 0;
                together.arrive_and_wait();
            };
            std::vector<std::jthread> threads;
            for (int i = 0; i < racers; ++i)
                threads.emplace_back(race);
            threads.clear();
            QCOMPARE_LE(winners.load(), 1);
            roundsWon += winners;
        }
        QCOMPARE_GE(roundsWon, rounds - 2); // all lose if one stalls for half a second
        QCOMPARE(dir.snapshot(), Snapshot());
    }

    void aThousandLocksShareOneThread()
    {
        const TestDir dir;
        const std::ptrdiff_t before = threadCount();
        std::vector<std::unique_ptr<FileLock>> held;
        for (int run = 0; run < 1000; ++run)
            held.push_back(must(realFileSystem().lock(dir.write(fmt::format("{}/lock", run), ""))));
        QCOMPARE_LE(threadCount(), before + 1);
    }
};

QTEST_APPLESS_MAIN(LocksTest)
#include "tst_locks.moc"
