// SPDX-License-Identifier: GPL-3.0-or-later
// Every call of a shrink, an archiving and a recall fails in turn.
#include "base/text.h"
#include "support/faultyfilesystem.h"
#include "support/testdir.h"

#include <atomic>

using namespace cairn;
using namespace cairn::test;

namespace {

enum class Fault { PowerCut, OneFailure, DiskFillsUp };

constexpr std::size_t weightCount = 1100; // enough for deltas

void writeRun(const TestDir& dir)
{
    for (const int step : {1, 2, 3}) {
        dir.write(fmt::format("run/checkpoint-{}/model.safetensors", step), trainedWeights(step, weightCount));
        dir.write(fmt::format("run/checkpoint-{}/optimizer.safetensors", step), weights(float(step)));
    }
}

Change changeFor(std::string_view action, const TestDir& dir)
{
    if (action == "archive")
        return PruneRequest{dir / "run", {.keepLast = 1, .archiveTo = dir / "cold"}};
    if (action == "recall")
        return RecallRequest{.paths = {dir / "run"}, .from = dir / "cold"};
    if (action == "undo")
        return UndoRequest{dir / "run"};
    return PruneRequest{dir / "run", {.keepLast = 1, .permanent = action == "shrink-for-good", .shrinks = true}};
}

/// Returns whether there was such a call.
bool applyWithFault(const Plan& plan, Fault fault, int failAt)
{
    FaultyFileSystem faulty;
    std::atomic<int> calls = 0;
    faulty.beforeChange = [&](const Path& path) {
        const int call = calls++;
        const bool fails = call == failAt || (call > failAt && fault != Fault::OneFailure);
        return fails ? systemFailure(fault == Fault::PowerCut ? EIO : ENOSPC, path, "cannot write") : Result<>();
    };
    Task task;
    const Outcome outcome = TestService(faulty).apply(plan, task);
    if (calls <= failAt && outcome.error)
        throw std::runtime_error(outcome.error->text());
    if (fault == Fault::PowerCut) {
        faulty.dropUnsyncedData();
        faulty.dropUnsyncedNames();
    }
    return calls > failAt;
}

Snapshot filesOfRun(const TestDir& dir)
{
    Snapshot files = dir.snapshot();
    std::erase_if(files, [](const auto& file) { return !file.first.starts_with("run/"); });
    return files;
}

} // namespace

class SparingTest : public QObject {
    Q_OBJECT

private:
    Outcome perform(std::string_view action, const TestDir& dir)
    {
        return mustApply(m_service, m_service.plan(changeFor(action, dir), m_task));
    }

    /// Calls `check` after each fault and the recovery from it.
    void interruptEverywhere(const std::vector<std::string_view>& actions,
                             const std::function<void(const TestDir&, const Snapshot&)>& check)
    {
        QFETCH(int, fault);
        const int stride = std::max(qEnvironmentVariableIntValue("CAIRN_FAULT_STRIDE"), 1);
        int failAt = 0;
        for (bool wasReached = true; wasReached && !QTest::currentTestFailed(); failAt += stride) {
            const TestDir dir;
            writeRun(dir);
            const Snapshot original = filesOfRun(dir);
            for (const std::string_view action : std::span(actions).first(actions.size() - 1))
                perform(action, dir);
            wasReached =
                applyWithFault(must(m_service.plan(changeFor(actions.back(), dir), m_task)), Fault(fault), failAt);
            must(m_service.recover(dir / "run", m_task));
            check(dir, original);
            if (QTest::currentTestFailed())
                qWarning("the fault was at call %d", failAt);
        }
        QCOMPARE_GT(failAt, 20);
    }

    /// The run is as it was or wholly shrunk, and can then be shrunk.
    void checkShrinking(const TestDir& dir, const Snapshot& original)
    {
        const bool isShrunk = dir.has("run/checkpoint-1/model.safetensors.cairn");
        if (!isShrunk)
            QCOMPARE(filesOfRun(dir), original);
        perform("shrink-for-good", dir);
        QCOMPARE(filesOfRun(dir).size(), 4U);
        for (const int step : {1, 2})
            QCOMPARE(must(originalOf(dir / fmt::format("run/checkpoint-{}/model.safetensors.cairn", step))),
                     trainedWeights(step, weightCount));
        QVERIFY(must(m_service.run(dir / "run", Depth::Names, m_task)).run.orphans.empty());
    }

    /// Each checkpoint is here or can be recalled, and an archiving goes through afterwards.
    void checkArchiving(const TestDir& dir, const Snapshot& original)
    {
        if (filesOfRun(dir) != original)
            perform("recall", dir);
        QCOMPARE(filesOfRun(dir), original);
        QCOMPARE(perform("archive", dir).items.size(), 2U);
        QCOMPARE(dir.snapshot().size(), 2U + 2 * 3); // nothing half written is left
    }

    static void addFaults()
    {
        QTest::addColumn<int>("fault");
        QTest::addRow("power cut") << int(Fault::PowerCut);
        QTest::addRow("one failure") << int(Fault::OneFailure);
        QTest::addRow("disk fills up") << int(Fault::DiskFillsUp);
    }

    FaultyFileSystem m_healthy; ///< for its speed: it does not really sync
    TestService m_service{m_healthy};
    Task m_task;

private Q_SLOTS:
    void shrinking_data() { addFaults(); }
    void shrinking() { interruptEverywhere({"shrink"}, std::bind_front(&SparingTest::checkShrinking, this)); }

    void shrinkingForGood_data() { addFaults(); }
    void shrinkingForGood()
    {
        interruptEverywhere({"shrink-for-good"}, std::bind_front(&SparingTest::checkShrinking, this));
    }

    void undoingAShrink_data() { addFaults(); }
    void undoingAShrink()
    {
        interruptEverywhere({"shrink", "undo"}, std::bind_front(&SparingTest::checkShrinking, this));
    }

    void archiving_data() { addFaults(); }
    void archiving() { interruptEverywhere({"archive"}, std::bind_front(&SparingTest::checkArchiving, this)); }

    void recalling_data() { addFaults(); }
    void recalling()
    {
        interruptEverywhere({"archive", "recall"}, std::bind_front(&SparingTest::checkArchiving, this));
    }
};

QTEST_GUILESS_MAIN(SparingTest)
#include "tst_sparing.moc"
