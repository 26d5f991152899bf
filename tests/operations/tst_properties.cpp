// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/dice.h"
#include "support/planning.h"

#include <algorithm>
#include <cmath>
#include <utility>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr unsigned seedCount = 100;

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
    std::pair<std::size_t, Path> bestSound(SIZE_MAX, {});
    std::string log = "step,val_loss\n";
    for (std::size_t step = 1; step <= 3 * count; step += 3) { // a save may take the score of the very step before
        const Path save = run / fmt::format(fmt::runtime(inFolders ? "checkpoint-{}" : "step_{}.pt"), step);
        const Path file = inFolders ? save / "model.safetensors" : save;
        const std::size_t fate = dice.below(8); // 0 is cut short, 1 has diverged, and 2 cannot resume
        const std::vector<float> values(200, fate == 1 ? NAN : float(step));
        // All are of one size, since a much smaller one would be suspected of being cut short.
        const Floats tensors{{"model/fc.weight", values},
                             {"model/head.weight", values},
                             {fate == 2 ? "rng/state" : "optimizer/state/0/exp_avg", values}};
        dir.write(file, safetensors(tensors).substr(0, fate == 0 ? 300 : std::string::npos));
        made.saves.push_back(save);
        if (fate >= 2)
            made.sound.push_back(save);
        newestResumable = fate > 2 ? save : newestResumable;
        if (const std::size_t loss = 32 * dice.below(1000) + step; step == 1 || !dice.oneIn(5)) {
            log += fmt::format("{},{}\n", step, loss);
            best = std::min(best, std::pair(loss, fate == 1 ? Path() : save));
            if (fate >= 2)
                bestSound = std::min(bestSound, std::pair(loss, save));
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
                          made.sound.empty() ? Path() : made.sound.back(), bestSound.second});
    return made;
}

RetentionRules makeRules(Dice& dice)
{
    RetentionRules rules{.keepLast = dice.perhaps(dice.below(3)),
                         .keepBest = dice.perhaps(dice.below(3)),
                         .keepEvery = dice.perhaps(std::int64_t(1 + dice.below(4)))};
    rules.leftovers = dice.oneIn(2);
    rules.damaged = dice.oneIn(2);
    rules.keepNewerThan = dice.perhaps<std::int64_t>(3600);
    (dice.oneIn(2) ? rules.freeBytes : rules.fitBytes) = dice.perhaps<std::uint64_t>(dice.below(60'000));
    rules.needsSuccessor = dice.oneIn(4);
    if (!checkRules(rules))
        rules.keepLast = 0;
    return rules;
}

std::size_t savesLeft(const TestDir& dir, const MadeRun& made)
{
    return std::ranges::count_if(made.saves, [&](const Path& save) { return dir.has(save); });
}

/// A run that its owner moves, renames and links between Cairn's changes. It knows where everything is.
class Wanderer {
public:
    static constexpr int saves = 8;

    Wanderer(const TestDir& dir, Dice& dice)
        : best(1 + int(dice.below(saves)))
        , m_dir(dir)
        , m_dice(dice)
    {
        std::string log = "step,val_loss\n";
        for (int step = 1; step <= saves; ++step) {
            dir.write(folder() / fmt::format("step_{}.pt", step), trainedWeights(step, 1100));
            log += fmt::format("{},{}\n", step, step == best ? 0 : step);
            alive.insert(step);
        }
        dir.write(run() / "log.csv", log);
    }

    Path run() const { return m_dir / m_run; }
    Path folder() const { return run() / m_folder; }

    /// Empty if it is not in the run.
    Path fileOf(int step) const
    {
        for (const char* suffix : {"", ".cairn"}) {
            if (Path file = folder() / fmt::format("step_{}.pt{}", step, suffix); std::filesystem::exists(file))
                return file;
        }
        return {};
    }

    void wander()
    {
        const std::size_t kind = m_dice.below(5);
        const Path fresh = fmt::format("place{}", char('a' + m_moves++));
        if (kind == 0) {
            m_dir.move(run(), fresh / "run");
            m_run = fresh / "run";
        } else if (kind == 1) {
            const Path renamed = m_folder == "checkpoints" ? "ckpts" : "checkpoints";
            m_dir.move(folder(), run() / renamed);
            m_folder = renamed;
        } else if (kind == 2 && !std::filesystem::is_symlink(folder())) {
            m_dir.move(folder(), fresh / "scratch");
            m_dir.link(folder(), m_dir / fresh / "scratch");
        } else if (const int step = 1 + int(m_dice.below(saves)); kind == 3 && !fileOf(step).empty()) {
            away[step] = m_dir / fresh / fileOf(step).filename();
            m_dir.move(fileOf(step), away[step]);
        } else {
            bringBack();
        }
    }

    void bringBack()
    {
        for (const auto& [step, file] : std::exchange(away, {}))
            m_dir.move(file, folder() / file.filename());
    }

    int best;
    std::set<int> alive; ///< those that no plan has named for deletion
    std::map<int, Path> away;

private:
    const TestDir& m_dir;
    Dice& m_dice;
    Path m_run = "run";
    Path m_folder = "checkpoints";
    int m_moves = 0;
};

} // namespace

class PropertiesTest : public Planning {
    Q_OBJECT

private:
    /// How often a property was put to the test. Any of them would hold for a seed that removes nothing.
    struct Coverage {
        unsigned seeds = 0;
        unsigned seedsThatRemoved = 0;
    };

    void countSeed(bool removedSomething)
    {
        Coverage& coverage = m_coverage[QTest::currentTestFunction()];
        ++coverage.seeds;
        coverage.seedsThatRemoved += removedSomething ? 1 : 0;
    }

    std::map<std::string, Coverage> m_coverage; ///< by property

private Q_SLOTS:
    void cleanupTestCase()
    {
        for (const auto& [property, coverage] : m_coverage) {
            const std::string summary = fmt::format("{}: pruning removed a save with {} of {} seeds", property,
                                                    coverage.seedsThatRemoved, coverage.seeds);
            qInfo("%s", summary.c_str());
            if (coverage.seeds == seedCount) // a seed that is run alone may rightly remove nothing
                QVERIFY2(coverage.seedsThatRemoved >= seedCount / 3, summary.c_str());
        }
    }

    void nothingProtectedGoesAndUndoRestoresEveryByte_data()
    {
        QTest::addColumn<unsigned>("seed");
        for (unsigned seed = 1; seed <= seedCount; ++seed)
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

        const auto allSavesLeft = [&] { return savesLeft(dir, runs[0]) + savesLeft(dir, runs[1]); };
        bool removedSomething = false;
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
            const std::size_t savesBefore = allSavesLeft();
            apply(plan);
            if (plan->operation == Operation::Prune && allSavesLeft() < savesBefore)
                removedSomething = true;

            const Snapshot now = dir.snapshot();
            for (const auto& [name, bytes] : earlier.front()) {
                const auto guards = [&name = name](const MadeRun& made) {
                    return made.mustStay.contains(name) || made.mustStay.contains(Path(name).parent_path());
                };
                if (std::ranges::none_of(runs, guards))
                    continue;
                QVERIFY2(now.contains(name), name.c_str());
                QVERIFY2(now.at(name) == bytes, name.c_str());
            }
        }
        for (; !earlier.empty(); earlier.pop_back()) {
            apply(undo(dir.path()));
            QVERIFY(dir.snapshot() == earlier.back());
        }
        countSeed(removedSomething);
    }

    void whatNothingKeepsGoes_data() { nothingProtectedGoesAndUndoRestoresEveryByte_data(); }
    void whatNothingKeepsGoes()
    {
        QFETCH(unsigned, seed);
        Dice dice(seed);
        const TestDir dir;
        const MadeRun made = makeRun(dir, "run", dice);
        for (const Path& save : made.toPin)
            apply(pin(dir / save));
        for (const Path& save : made.saves) // one that is still being written makes more of the others stay
            dir.setAge(must(listTree(realFileSystem(), dir / save)).back().path, std::int64_t(7) * 86400);
        const std::size_t last = dice.below(4);
        const Plan plan = must(prune(dir / "run", {.keepLast = last}));
        apply(plan);
        for (std::size_t i = 0; i < made.sound.size(); ++i) {
            const Path& save = made.sound[i];
            const bool isAmongTheLast = made.sound.size() - i <= last;
            if (isAmongTheLast || !made.mustStay.contains(save))
                QVERIFY2(dir.has(save) == isAmongTheLast, reasonsFor(plan.keep, nameOf(save)).c_str());
        }
        countSeed(savesLeft(dir, made) < made.saves.size());
    }

    void nothingIsLostWhenFoldersMoveBetweenChanges_data() { nothingProtectedGoesAndUndoRestoresEveryByte_data(); }
    void nothingIsLostWhenFoldersMoveBetweenChanges()
    {
        QFETCH(unsigned, seed);
        Dice dice(seed);
        const TestDir dir;
        Wanderer owner(dir, dice);
        const int pinned = 1 + int(dice.below(Wanderer::saves));
        apply(pin(owner.fileOf(pinned)));
        for (int round = 0; round < 8; ++round) {
            owner.wander();
            const std::size_t kind = round == 0 ? 0 : dice.below(5);
            const Path someSave = owner.fileOf(1 + int(dice.below(Wanderer::saves)));
            if (kind == 0) {
                apply(packWithDeltas(owner.run()));
            } else if (kind == 1 && !someSave.empty()) {
                apply(m_service.plan(NoteRequest{someSave, "text"}, m_task));
            } else if (kind == 2 && !someSave.empty()) {
                apply(restore(someSave));
            } else if (kind == 3) {
                apply(emptyTrash(owner.run()));
            } else {
                const RetentionRules rules{.keepLast = 2 + dice.below(5), .permanent = dice.oneIn(2)};
                for (const PlanItem& item : apply(prune(owner.run(), rules)).items)
                    owner.alive.erase(nameOf(item.path)[5] - '0');
            }
        }
        owner.bringBack();
        for (const int step : {owner.best, pinned, Wanderer::saves})
            QVERIFY(owner.alive.contains(step));
        for (const int step : owner.alive)
            QVERIFY2(originalOf(owner.fileOf(step)) == trainedWeights(step, 1100),
                     errorOf(originalOf(owner.fileOf(step))).c_str());

        apply(repair(owner.run()));
        apply(prune(owner.run(), {.keepLast = 1}));
        for (const int step : owner.alive)
            QCOMPARE(owner.fileOf(step).empty(), step != owner.best && step != pinned && step != Wanderer::saves);
        countSeed(owner.alive.size() < Wanderer::saves);
    }
};

QTEST_APPLESS_MAIN(PropertiesTest)
#include "tst_properties.moc"
