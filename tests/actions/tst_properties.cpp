// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/dice.h"
#include "support/planning.h"

#include <algorithm>
#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

/// What the test knows of a run by having made it, without asking the code under test.
struct MadeRun {
    std::vector<Path> saves;
    std::vector<Path> sound;
    std::set<Path> mustStay;
    std::vector<Path> toPin;
};

MadeRun makeRun(const TestDir& dir, const Path& run, Dice& dice)
{
    const bool inFolders = dice.oneIn(2);
    const std::size_t count = 2 + dice.below(9);
    MadeRun made;
    Path newestResumable;
    std::pair<std::size_t, Path> best(SIZE_MAX, {});
    std::string log = "step,val_loss\n";
    for (std::size_t step = 1; step <= count; ++step) {
        const Path save = run / fmt::format(fmt::runtime(inFolders ? "checkpoint-{}" : "step_{}.pt"), step);
        const Path file = inFolders ? save / "model.safetensors" : save;
        const std::size_t fate = dice.below(8); // 0 is cut short, 1 has diverged, and 2 cannot resume
        dir.write(file,
                  weights(fate == 1 ? NAN : float(step), fate != 2).substr(0, fate == 0 ? 300 : std::string::npos));
        made.saves.push_back(save);
        if (fate >= 2)
            made.sound.push_back(save);
        newestResumable = fate > 2 ? save : newestResumable;
        if (const std::size_t loss = 16 * dice.below(1000) + step; step == 1 || !dice.oneIn(5)) {
            log += fmt::format("{},{}\n", step, loss);
            best = std::min(best, std::pair(loss, save));
        }
        const std::size_t mark = dice.below(16);
        if (mark == 0)
            made.toPin.push_back(save);
        else if (mark == 1)
            std::filesystem::create_symlink(dir / save, dir / fmt::format("{}-deployed{}", run.native(), step));
        else if (mark == 2)
            dir.setAge(file, 10);
        if (mark <= 2)
            made.mustStay.insert(save);
    }
    dir.write(run / "log.csv", log);
    dir.write(run / "notes.txt", "mine");
    if (dice.oneIn(3))
        dir.write(run / "step_99.pt.tmp", "debris");
    made.mustStay.insert({made.saves.back(), best.second, run / "log.csv", run / "notes.txt", newestResumable,
                          made.sound.empty() ? Path() : made.sound.back()});
    return made;
}

RetentionRules makeRules(Dice& dice)
{
    RetentionRules rules{dice.perhaps(dice.below(3)), dice.perhaps(dice.below(3)),
                         dice.perhaps(std::int64_t(1 + dice.below(4)))};
    rules.leftovers = dice.oneIn(2);
    rules.damaged = dice.oneIn(2);
    rules.keepNewerThan = dice.perhaps<std::int64_t>(3600);
    (dice.oneIn(2) ? rules.freeBytes : rules.fitBytes) = dice.perhaps<std::uint64_t>(dice.below(60'000));
    rules.needsSuccessor = dice.oneIn(4);
    if (!checkRules(rules))
        rules.keepLast = 0;
    return rules;
}

} // namespace

class PropertiesTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void nothingProtectedGoesAndUndoRestoresEveryByte_data()
    {
        QTest::addColumn<unsigned>("seed");
        for (unsigned seed = 1; seed <= 100; ++seed)
            QTest::addRow("seed %u", seed) << seed;
    }
    void nothingProtectedGoesAndUndoRestoresEveryByte()
    {
        QFETCH(unsigned, seed);
        Dice dice(seed);
        const TestDir dir;
        const std::vector<MadeRun> runs{makeRun(dir, "a", dice), makeRun(dir, "b", dice)};
        for (const MadeRun& made : runs) {
            for (const Path& save : made.toPin)
                apply(pin(dir / save));
        }

        std::vector<Snapshot> earlier;
        for (int change = 0; change < 4; ++change) {
            const MadeRun& chosen = runs[dice.below(runs.size())];
            const std::size_t kind = dice.below(5);
            const Path pick = dir / chosen.saves[dice.below(chosen.saves.size())];
            const auto thin = [&] { return kind == 1 ? compress(dir.path()) : prune(dir.path(), makeRules(dice)); };
            const Result<Plan> plan = kind == 0 ? promote(pick) : thin();
            if (!plan || plan->isEmpty()) {
                QVERIFY2(plan || kind == 0 || contains(errorOf(plan), "rank"), errorOf(plan).c_str());
                continue;
            }
            for (const std::vector<PlanItem>* items : {&plan->keep, &plan->items})
                QVERIFY(kind == 1
                        || std::ranges::none_of(*items, [](const PlanItem& item) { return item.reasons.empty(); }));
            earlier.push_back(dir.snapshot());
            apply(plan);

            const Snapshot now = dir.snapshot();
            for (const auto& [name, bytes] : earlier.front()) {
                const auto guards = [&name = name](const MadeRun& made) {
                    return made.mustStay.contains(name) || made.mustStay.contains(Path(name).parent_path());
                };
                QVERIFY2(std::ranges::none_of(runs, guards) || (now.contains(name) && now.at(name) == bytes),
                         name.c_str());
            }
        }
        for (; !earlier.empty(); earlier.pop_back()) {
            apply(undo(dir.path()));
            QVERIFY(dir.snapshot() == earlier.back());
        }
    }
};

QTEST_APPLESS_MAIN(PropertiesTest)
#include "tst_properties.moc"
