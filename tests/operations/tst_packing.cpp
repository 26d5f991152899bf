// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/digest.h"
#include "base/text.h"
#include "catalog/state/packeddata.h"
#include "codec/pack/container.h"
#include "support/dice.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"

#include <algorithm>
#include <cmath>
#include <fstream>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::size_t large = 150'000;

std::string stepName(int step, std::string_view suffix = ".cairn")
{
    return fmt::format("step_{}.pt{}", step, suffix);
}

void writeSteps(const TestDir& dir, int first, int last, std::size_t count = 4096, const Path& run = ".")
{
    for (int step = first; step <= last; ++step)
        dir.write(run / stepName(step, ""), trainedWeights(step, count));
}

std::vector<TreeEntry> chainOf(const Path& reference)
{
    return packsBehind(realFileSystem(), {reference, must(realFileSystem().stat(reference))});
}

/// The length of each step's chain, and a dash for a step that is not packed.
std::string chainLengths(const TestDir& dir, int last)
{
    std::string lengths;
    for (int step = 1; step <= last; ++step)
        lengths += dir.has(stepName(step)) ? std::to_string(chainOf(dir / stepName(step)).size()) : "-";
    return lengths;
}

std::vector<DirEntry> storeOf(const Path& run)
{
    return must(realFileSystem().list(pack::storeOf(run)));
}

double storeSize(const Path& run)
{
    std::uint64_t bytes = 0;
    for (const DirEntry& entry : storeOf(run))
        bytes += entry.info.allocated;
    return double(bytes);
}

void flipByte(const Path& file, std::size_t at)
{
    std::string bytes = contentsOf(file);
    bytes.at(at) ^= 1;
    std::ofstream(file, std::ios::binary) << bytes;
}

} // namespace

class PackingTest : public Planning {
    Q_OBJECT

private:
    Result<Plan> pack(const Path& path, Compression way = Compression::Delta)
    {
        return m_service.plan(CompressRequest{.paths = {path}, .force = true, .compression = way}, m_task);
    }

private Q_SLOTS:
    void aPackedCheckpointStaysACheckpoint_data()
    {
        QTest::addColumn<bool>("deltas");
        QTest::newRow("alone") << false;
        QTest::newRow("with deltas") << true;
    }
    void aPackedCheckpointStaysACheckpoint()
    {
        QFETCH(bool, deltas);
        const TestDir dir;
        dir.copy("resources/samples/classifier/overfit", ".");
        std::filesystem::permissions(dir / "epoch_040.pt", std::filesystem::perms(0640));
        const FileInfo before = must(realFileSystem().stat(dir / "epoch_040.pt"));
        const Snapshot original = dir.snapshot();
        const std::uint64_t plainBytes = run(dir.path()).bytes;
        const Outcome outcome = apply(pack(dir.path(), deltas ? Compression::Delta : Compression::Pack));

        const Run packed = run(dir.path());
        const Path file = dir / "epoch_040.pt.cairn";
        QCOMPARE(packed.checkpoints.size(), outcome.items.size());
        QCOMPARE(packed.bytes, plainBytes - bytesOf(outcome.items) + bytesAfterOf(outcome.items));
        QCOMPARE(nameOf(packed.best), "epoch_100.pt.cairn");
        QVERIFY(packed.find(file)->metric("val_loss"));
        QCOMPARE_GT(packed.find(file)->bytes, before.size / 2);
        QCOMPARE(chainOf(file).empty(), !deltas);
        QVERIFY(chainOf(dir / "best.pt.cairn").empty());
        QCOMPARE(must(m_service.ask(InspectRequest{.path = file}, m_task)).format, "torch-zip+pack");
        QVERIFY(validate(file).resumable);
        QVERIFY(must(m_service.ask(CompareRequest{dir / "epoch_100.pt.cairn", dir / "best.pt.cairn", "cpu"}, m_task))
                    .identical);

        apply(promote(file));
        QVERIFY(contentsOf(dir / "best.pt") == original.at("epoch_040.pt"));
        QVERIFY(!dir.has("best.pt.cairn"));
        apply(undo(dir.path()));
        apply(restore(dir.path()));
        QVERIFY(dir.snapshot() == original);
        const FileInfo after = must(realFileSystem().stat(dir / "epoch_040.pt"));
        QCOMPARE(after.mode, 0640U);
        QCOMPARE(after.modified, before.modified);
        QVERIFY(!deltas || storeOf(dir.path()).empty());
    }

    void chainsRunBackFromTheNewestAreBoundedAndSurviveAnUndo()
    {
        const TestDir dir;
        writeSteps(dir, 1, 10);
        apply(pack(dir.path()));
        QCOMPARE(chainLengths(dir, 10), "2187654321");
        writeSteps(dir, 11, 12);
        apply(pack(dir.path()));
        QCOMPARE(chainLengths(dir, 12), "218765432123");
        const Snapshot packed = dir.snapshot();
        apply(restore(dir.path()));
        apply(undo(dir.path()));
        QVERIFY(dir.snapshot() == packed);
        QCOMPARE(chainLengths(dir, 12), "218765432123");
    }

    void theFilesOfFoldersChainWithTheirCounterparts()
    {
        const TestDir dir;
        for (const int step : {1, 2}) {
            dir.write(fmt::format("checkpoint-{}/model.safetensors", step), trainedWeights(step));
            dir.write(fmt::format("checkpoint-{}/optimizer.pt", step), trainedWeights(step, 2000));
            dir.write(fmt::format("checkpoint-{}/training_state.json", step),
                      R"({"step": 1})" + std::string(9000, ' '));
        }
        QCOMPARE(apply(pack(dir.path())).items.size(), 4U);
        for (const char* name : {"model.safetensors.cairn", "optimizer.pt.cairn"})
            QCOMPARE(chainOf(dir / "checkpoint-1" / name).at(1).path, chainOf(dir / "checkpoint-2" / name).at(0).path);
        QCOMPARE(validate(dir / "checkpoint-1").tensors, 4U);
    }

    void anyFileCanBePacked()
    {
        const TestDir dir;
        const std::string bytes = "\x89HDF\r\n" + trainedWeights(1, 20'000);
        dir.write("model.h5", bytes);
        QVERIFY(apply(pack(dir / "model.h5")).items.at(0).bytesAfter < bytes.size() * 85 / 100);
        QVERIFY(must(originalOf(dir / "model.h5.cairn")) == bytes);
        QCOMPARE(validate(dir / "model.h5.cairn").verdict, Verdict::Unsupported);
    }

    void thePlanComparesTheWaysAndItsEstimatesHold()
    {
        const TestDir dir;
        writeSteps(dir, 1, 4, large);
        const Plan plan =
            must(m_service.plan(CompressRequest{.paths = {dir.path()}, .force = true, .compares = true}, m_task));
        QCOMPARE(plan.detailsAs<CompressDetails>().estimates.size(), 3U);
        for (const CompressionEstimate& estimate : plan.detailsAs<CompressDetails>().estimates) {
            const auto real = double(bytesAfterOf(apply(pack(dir.path(), estimate.compression)).items));
            QVERIFY(std::abs(double(estimate.bytesAfter) / real - 1) < 0.03);
            apply(undo(dir.path()));
        }
    }

    void pruningRebasesAndThePlanAllowsForIt_data()
    {
        QTest::addColumn<int>("step");
        QTest::addColumn<QByteArray>("lengths");
        struct Case {
            const char* name;
            int removedStep;
            QByteArray chainLengths;
        };
        const std::vector<Case> cases{
            {.name = "the end", .removedStep = 1, .chainLengths = "-321"},
            {.name = "the middle", .removedStep = 3, .chainLengths = "32-1"},
            {.name = "the root", .removedStep = 4, .chainLengths = "321-"},
        };
        for (const Case& each : cases)
            QTest::newRow(each.name) << each.removedStep << each.chainLengths;
    }
    void pruningRebasesAndThePlanAllowsForIt()
    {
        QFETCH(int, step);
        QFETCH(QByteArray, lengths);
        const TestDir dir;
        writeSteps(dir, 1, 4, large);
        apply(pack(dir.path()));
        writeSteps(dir, 5, 5);
        const double before = storeSize(dir.path());
        const Plan plan = must(remove(dir / stepName(step)));
        QCOMPARE(plan.notes.size(), step == 1 ? 0U : 1U);
        apply(plan);
        QCOMPARE(storeSize(dir.path()), before); // the trash keeps it whole
        QVERIFY(run(dir.path()).trashBytes > large);
        QCOMPARE(must(emptyTrash(dir.path())).freedBytes, plan.freedBytes);

        apply(emptyTrash(dir.path()));
        QVERIFY(std::abs(double(plan.freedBytes) / (before - storeSize(dir.path())) - 1) < 0.06);
        QCOMPARE(chainLengths(dir, 4), lengths.toStdString());
        for (const int other : {1, 2, 3, 4})
            QVERIFY(other == step || must(originalOf(dir / stepName(other))) == trainedWeights(other, large));
    }

    void aBudgetCountsThePacks()
    {
        const TestDir dir;
        writeSteps(dir, 1, 8, large);
        apply(pack(dir.path()));
        const double before = storeSize(dir.path());
        RetentionRules rules{.permanent = true};
        rules.freeBytes = 700'000; // each delta is about 300 kB
        const Plan plan = must(prune(dir.path(), rules));
        QCOMPARE(plan.items.size(), 3U);
        apply(plan);
        QVERIFY(before - storeSize(dir.path()) >= 700'000);
    }

    void whatOthersDoToOneCheckpointHarmsNoOther()
    {
        for (unsigned seed = 0; seed < 12; ++seed) {
            Dice dice(seed);
            const TestDir dir;
            std::map<int, std::string> names;
            for (int last = 0; last < 12; last += 4) {
                writeSteps(dir, last + 1, last + 4);
                apply(pack(dir.path()));
                for (int step = last + 1; step <= last + 4; ++step)
                    names[step] = stepName(step);
                for (int round = 0; round < 2; ++round) {
                    const auto victim = std::next(names.begin(), std::ptrdiff_t(dice.below(names.size())));
                    if (dice.oneIn(3)) {
                        std::filesystem::rename(dir / victim->second, dir / (victim->second + ".old"));
                        victim->second += ".old";
                        continue;
                    }
                    if (dice.oneIn(2))
                        dir.write(victim->second, "something else");
                    else
                        std::filesystem::remove(dir / victim->second);
                    names.erase(victim);
                }
            }
            apply(m_service.plan(DropOrphansRequest{{dir.path()}}, m_task));
            QCOMPARE(storeOf(dir.path()).size(), names.size());
            for (const auto& [step, name] : names)
                QVERIFY(must(originalOf(dir / name)) == trainedWeights(step));
        }
    }

    void aRunOfARegistryMovesWithItsPacks()
    {
        const TestDir dir;
        dir.writeRegistry({1, 2, 3});
        const auto nameOfStep = [](int n) { return fmt::format("m_20260101_00000{}.pt", n); };
        for (const int n : {1, 2, 3})
            dir.write("m/" + nameOfStep(n), trainedWeights(n));
        apply(pack(dir.path()));
        apply(prune(dir.path(), {.keepLast = 2}));
        std::filesystem::rename(dir / "checkpoint_metadata.json", dir / "away");
        apply(compress(dir.write("m/loose.pt", trainedWeights(9)))); // a change whose home is the model's folder
        std::filesystem::rename(dir / "away", dir / "checkpoint_metadata.json");
        std::filesystem::remove(dir / "m/.cairn/lock");
        QVERIFY(must(originalOf(must(emptyTrash(dir.path())).items.at(0).output)) == trainedWeights(1));
        apply(emptyTrash(dir.path()));
        QCOMPARE(storeOf(dir / "m").size(), 2U);

        const TestDir other;
        std::filesystem::rename(dir / "m", other / "moved");
        apply(restore(other / "moved"));
        QVERIFY(contentsOf(other / "moved" / nameOfStep(2)) == trainedWeights(2));
    }

    void identicalFilesShareAPack()
    {
        const TestDir dir;
        for (const int step : {1, 2})
            dir.write(stepName(step, ""), trainedWeights(1));
        apply(pack(dir.path()));
        QCOMPARE(storeOf(dir.path()).size(), 1U);
        apply(remove(dir / stepName(1), {.permanent = true}));
        QVERIFY(must(originalOf(dir / stepName(2))) == trainedWeights(1));
    }

    void damageIsNamedAndNothingIsRestoredOrCleared()
    {
        const TestDir dir;
        writeSteps(dir, 1, 3);
        apply(pack(dir.path()));
        const Path middle = chainOf(dir / stepName(2)).at(0).path;
        const std::string signature = validate(dir / stepName(1)).signature;
        flipByte(middle, 3000);
        const Validation validation = validate(dir / stepName(1));
        QCOMPARE(validation.verdict, Verdict::Corrupt);
        QCOMPARE_NE(validation.signature, signature);
        VERIFY_CONTAINS(validation.findings.at(0).message, nameOf(middle) + " (tensor 'head.weight')");
        QVERIFY(validate(dir / stepName(3)).isSound());
        const Outcome outcome = m_service.apply(must(restore(dir / stepName(1))), m_task);
        VERIFY_CONTAINS(outcome.error.value().text(), "step_1.pt.cairn: the packed data for bytes");
        QVERIFY(!dir.has(stepName(1, "")));

        const RemoveRequest forGood{.permanent = true};
        VERIFY_CONTAINS(apply(remove(dir / stepName(2), forGood)).warnings.at(0).text, "stays until a later change");
        apply(pin(dir / stepName(3)));
        flipByte(middle, 3000);
        flipByte(dir / stepName(1), 20);
        VERIFY_CONTAINS(apply(pin(dir / stepName(3), false)).warnings.at(0).text,
                        "this reference to a pack is damaged");
        flipByte(dir / stepName(1), 20);
        QVERIFY(must(originalOf(dir / stepName(1))) == trainedWeights(1));

        std::ofstream(chainOf(dir / stepName(1)).at(0).path, std::ios::binary) << contentsOf(middle);
        VERIFY_CONTAINS(errorOf(originalOf(dir / stepName(1))), "that of another file");
        const TestDir elsewhere;
        VERIFY_CONTAINS(errorOf(originalOf(elsewhere.write("a.cairn", contentsOf(dir / stepName(1))))),
                        "that of another file");
    }

    void aDamagedFileDoesNotHoldUpTheRestoringOfOthers()
    {
        const TestDir dir;
        writeSteps(dir, 1, 3);
        apply(pack(dir.path()));
        flipByte(chainOf(dir / stepName(1)).at(0).path, 3000);
        const Outcome outcome = m_service.apply(must(restore(dir.path())), m_task);
        QCOMPARE(dir.names(outcome.items), "step_2.pt.cairn step_3.pt.cairn");
        QCOMPARE(outcome.error.value().path, dir / stepName(1));
        QVERIFY(dir.has(stepName(1)));
        VERIFY_CONTAINS(outcome.error.value().text(), "the packed data for bytes");
        QVERIFY(!dir.has(stepName(1, "")));
    }

    void aPackIsNotRemovedForTheSakeOfADamagedFileBesideIt()
    {
        const TestDir dir;
        writeSteps(dir, 1, 3);
        apply(pack(dir.path()));
        dir.write(stepName(1, ""), trainedWeights(1).substr(0, 999));
        const Plan plan = must(prune(dir.path(), {.keepLast = 1, .damaged = true}));
        QCOMPARE(dir.names(plan.items), "step_2.pt.cairn");
        VERIFY_CONTAINS(reasonsFor(plan.keep, "step_1.pt"), "its compressed and plain files differ");
    }

    void theTargetOfALinkKeepsItsName()
    {
        const TestDir dir;
        writeSteps(dir, 1, 3);
        std::filesystem::create_symlink("step_1.pt", dir / "best.pt");
        apply(pack(dir.path()));
        QCOMPARE(chainLengths(dir, 3), "-21");
    }

    void dataThatCouldNotBeClearedIsAnnouncedAndGoesBeforeAnyCheckpoint()
    {
        const TestDir dir;
        writeSteps(dir, 1, 4, large);
        apply(pack(dir.path()));
        FaultyFileSystem fs;
        fs.beforeChange = [](const Path& path) {
            return nameOf(path.parent_path()) == "packs" ? systemFailure(EIO, path, "cannot remove") : Result<>();
        };
        const Outcome outcome = mustApply(TestService(fs), remove(dir / stepName(1), {.permanent = true}));
        VERIFY_CONTAINS(outcome.warnings.at(0).text, "stays until a later change");
        VERIFY_CONTAINS(must(restore(dir / stepName(2))).notes.back().text, "This also clears");
        VERIFY_CONTAINS(must(restore(dir / stepName(4))).notes.at(0).text, "will be coded anew");
        RetentionRules rules{.permanent = true};
        rules.freeBytes = 200'000;
        apply(prune(dir.path(), rules));
        QCOMPARE(chainLengths(dir, 4), "-321");
        QCOMPARE(storeOf(dir.path()).size(), 3U);
    }

    void packsOfEveryVersionOpen_data()
    {
        QTest::addColumn<int>("version");
        QTest::newRow("version 1") << 1;
        QTest::newRow("version 2") << 2;
    }
    void packsOfEveryVersionOpen()
    {
        QFETCH(int, version);
        const TestDir dir;
        dir.copy(fmt::format("tests/fixtures/pack-v{}", version), ".");
        QCOMPARE(chainLengths(dir, 3), "321");
        apply(undo(dir.path()));
        const std::string sums = contentsOf(dir / "SHA256SUMS");
        for (const std::string name : {"best.pt", "step_1.pt", "step_2.pt", "step_3.pt"}) {
            Sha256 digest;
            digest.add(contentsOf(dir / name));
            VERIFY_CONTAINS(sums, digest.finishHex() + "  " + name);
        }
    }
};

QTEST_APPLESS_MAIN(PackingTest)
#include "tst_packing.moc"
