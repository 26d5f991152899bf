// SPDX-License-Identifier: GPL-3.0-or-later
// What is one save, and when it is complete.
#include "base/text.h"
#include "support/networks.h"
#include "support/planning.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules theLastSave{.keepLast = 1};

/// Writes each of `forms` at each of `steps`, a minute apart.
void writeSets(const TestDir& dir, const QString& forms, const std::vector<int>& steps)
{
    std::int64_t age = 500'000;
    for (const int step : steps) {
        unsigned part = 0;
        for (const QString& form : forms.split(' ')) {
            const std::string name = QString(form).replace('#', QString::number(step)).toStdString();
            std::string contents = network(part, step / 100, 0, fmt::format("part{}", part));
            if (name.ends_with(".json") || contains(name, "DONE"))
                contents = name.ends_with(".json") ? "{}" : "";
            dir.setAge(dir.write(name, contents), age -= 60);
            ++part;
        }
    }
}

QString filesIn(const TestDir& dir)
{
    QStringList names;
    for (const auto& [name, bytes] : dir.snapshot())
        names << QString::fromStdString(name);
    return names.join(' ');
}

} // namespace

class SavesTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void allThatWasWrittenAtOneStepIsOneSave_data()
    {
        QTest::addColumn<QString>("forms");
        QTest::newRow("networks") << "G_#.pth D_#.pth";
        QTest::newRow("networks with no telling word") << "backbone_step#.pt projector_step#.pt";
        QTest::newRow("ranks") << "ckpt_step#_rank0.pt ckpt_step#_rank1.pt ckpt_step#_rank2.pt";
        QTest::newRow("ranks with no word") << "model_#_0.pt model_#_1.pt";
        QTest::newRow("state and marker") << "model_#.pt optim_#_rank0.pt optim_#_rank1.pt meta_#.json DONE_#";
        QTest::newRow("an average") << "model#.pt ema_0.999_#.pt";
        QTest::newRow("a folder of state") << "style-step#.pt style-step#-state/model.safetensors";
        QTest::newRow("sister folders") << "actor/step_#/model.pt critic/step_#/model.pt";
        QTest::newRow("a sister of state") << "models/net_#.pth training_states/#.state";
    }
    void allThatWasWrittenAtOneStepIsOneSave()
    {
        QFETCH(QString, forms);
        const TestDir dir;
        const TestDir expected;
        writeSets(dir, forms, {100, 200, 300, 400});
        writeSets(expected, forms, {300, 400});
        for (const TestDir* each : {&dir, &expected}) // the job died before its last file
            std::filesystem::remove(*each / QString(forms.section(' ', -1)).replace('#', "400").toStdString());
        const Snapshot before = dir.snapshot();

        const std::vector<Run> runs = scan(dir.path());
        QCOMPARE(runs.size(), 1U);
        const std::vector<Checkpoint>& saves = runs[0].checkpoints;
        QCOMPARE(saves.size(), 4U);
        QCOMPARE(std::ssize(saves[0].files), forms.count(' ') + 1);
        QVERIFY(!validate(saves[3].path).isUsable());
        QCOMPARE(must(m_service.ask(LatestRequest{.path = dir.path(), .valid = true, .device = "cpu"}, m_task)).path,
                 saves[2].path);

        apply(prune(dir.path(), theLastSave));
        QCOMPARE(filesIn(dir), filesIn(expected));
        apply(m_service.plan(PutBackRequest{.folder = dir.path(), .items = {saves[0].roots().back()}}, m_task));
        for (const TreeEntry& file : saves[0].files)
            QVERIFY2(std::filesystem::exists(file.path), file.path.c_str());
        apply(undo(dir.path()));
        apply(undo(dir.path()));
        QVERIFY(dir.snapshot() == before);
    }

    void aSaveIsCopiedAndCompressedWhole_data() { allThatWasWrittenAtOneStepIsOneSave_data(); }
    void aSaveIsCopiedAndCompressedWhole()
    {
        QFETCH(QString, forms);
        const TestDir dir;
        writeSets(dir, forms, {100, 200, 300});
        const Snapshot before = dir.snapshot();
        const Checkpoint save = scan(dir.path()).at(0).checkpoints.at(1);
        apply(packWithDeltas(dir.path()));
        QCOMPARE(scan(dir.path()).at(0).checkpoints.size(), 3U);
        apply(restore(dir.path()));
        QVERIFY(dir.snapshot() == before);

        apply(promote(save.path));
        apply(m_service.plan(KeepRequest{{save.path}}, m_task));
        const Snapshot after = dir.snapshot();
        for (const TreeEntry& file : save.files) {
            const auto isCopy = [&](const auto& other) {
                return nameOf(Path(other.first)) == nameOf(file.path) && other.second == contentsOf(file.path)
                       && containsAny(other.first, {"best_model/", "cairn-kept/"});
            };
            QCOMPARE(std::ranges::count_if(after, isCopy), 2);
        }
    }

    void numbersThatRiseTogetherAreOneAxis_data()
    {
        QTest::addColumn<QStringList>("names");
        struct Case {
            const char* name;
            const char* saves;
        };
        const std::vector<Case> rows{
            {.name = "epoch and update",
             .saves = "checkpoint_1_500 checkpoint_1_1000 checkpoint_2_1500 checkpoint_10_9000"},
            {.name = "epoch and batch", .saves = "net_epoch1_batch500 net_epoch1_batch1000 net_epoch2_batch500"},
            {.name = "letters", .saves = "voice_e9_s90 voice_e10_s100 voice_e11_s110"},
            {.name = "fractions", .saves = "model_epoch_0.5 model_epoch_1 model_epoch_1.25 model_epoch_1.5"},
            {.name = "a date",
             .saves = "model_2025-12-31_23-50-00 model_2026-01-01_00-10-00 model_2026-01-01_00-30-00"},
            {.name = "a compact date", .saves = "model_20251231T235000 model_20260101T001000 model_20260101T003000"},
            {.name = "the day first", .saves = "model_31-12-2025_23h50 model_01-01-2026_00h10 model_01-01-2026_00h30"},
            {.name = "a month's name", .saves = "model_Dec31_23-50-00 model_Jan01_00-10-00 model_Jan01_00-30-00"},
            {.name = "a number in the middle", .saves = "td3_5000_actor td3_10000_actor td3_15000_actor"},
        };
        for (const auto& [row, names] : rows)
            QTest::newRow(row) << QString(names).split(' ');
    }
    void numbersThatRiseTogetherAreOneAxis()
    {
        QFETCH(QStringList, names);
        const TestDir dir;
        for (int i = 0; i < names.size(); ++i)
            dir.setAge(dir.write(names[i].toStdString() + ".pt", network(0, i)), 90'000 - 600 * i);
        apply(prune(dir.path(), theLastSave));
        QCOMPARE(filesIn(dir), names.last() + ".pt");
    }

    void whatOnlySharesAStepIsNoPart_data()
    {
        QTest::addColumn<QByteArray>("form");
        QTest::addColumn<bool>("isData");
        for (const char* form :
             {"logits_epoch_{}.pt", "attention_epoch_{}.pt", "epoch_{}.npz", "epoch_{}.png", "metrics_{}.pt",
              "model_epoch_{}_maps.pt", "model_epoch_{}.pt.examples", "replay_{}.pt"})
            QTest::newRow(form) << QByteArray(form) << true;
        QTest::newRow("a rival") << QByteArray("baseline_epoch_{}.pt") << false;
        QTest::newRow("a later conversion") << QByteArray("model_epoch_{}.safetensors") << false;
    }
    void whatOnlySharesAStepIsNoPart()
    {
        QFETCH(QByteArray, form);
        QFETCH(bool, isData);
        const TestDir dir;
        const auto other = [&](int epoch) { return fmt::format(fmt::runtime(form.toStdString()), epoch); };
        for (int epoch = 1; epoch <= 3; ++epoch) {
            const std::int64_t age = 90'000 - 600 * epoch;
            dir.setAge(dir.write(fmt::format("model_epoch_{}.pt", epoch), network(0, epoch)), age);
            dir.setAge(dir.write(other(epoch), isData ? results(epoch) : network(1, epoch)),
                       form.endsWith("tensors") ? age / 2 : age);
        }
        QCOMPARE(must(remove(dir / "model_epoch_2.pt")).items.at(0).parts.size(), 0U);
        apply(prune(dir.path(), theLastSave));
        QVERIFY(!dir.has("model_epoch_1.pt"));
        QCOMPARE(dir.has(other(1)), isData);
        if (isData)
            QCOMPARE(nameOf(scan(dir.path()).at(0).latest), "model_epoch_3.pt");
    }

    void foldsAndSeedsStaySeparate()
    {
        const TestDir dir;
        writeSets(dir, "model_#_seed1.pt model_#_seed2.pt optim_#_seed1.pt optim_#_seed2.pt", {100, 200, 300});
        dir.write("log.csv", "seed,step,val_loss\n1,100,1\n1,200,2\n1,300,3\n2,100,3\n2,200,1\n2,300,2\n");
        const Plan plan = must(prune(dir.path(), theLastSave));
        QCOMPARE(dir.names(plan.items), "model_100_seed2.pt model_200_seed1.pt");
        QCOMPARE(nameOf(plan.items[0].parts.at(1)), "optim_100_seed2.pt");
    }

    void aMarkerOrAMissingFileMakesASaveIncomplete()
    {
        const TestDir dir;
        writeSets(dir, "step_#/model.pt step_#/optimizer.pt", {100, 200, 300, 400, 500});
        std::filesystem::remove(dir / "step_200/optimizer.pt"); // on purpose, since complete ones follow
        std::filesystem::remove(dir / "step_500/optimizer.pt");
        dir.write("step_400-unfinished", "");
        std::vector<Checkpoint> torn = run(dir.path()).checkpoints;
        std::erase_if(torn, [](const Checkpoint& c) { return !c.hasFinding(FindingCode::Incomplete); });
        QCOMPARE(dir.names(torn), "step_400 step_500");
        QCOMPARE(
            nameOf(must(m_service.ask(LatestRequest{.path = dir.path(), .valid = true, .device = "cpu"}, m_task)).path),
            "step_300");
    }

    void aChangeThatLastsWasMeant()
    {
        const TestDir dir;
        writeSets(dir, "step#_rank0.pt step#_rank1.pt step#_rank2.pt", {100, 200});
        writeSets(dir, "step#_rank0.pt step#_rank1.pt", {300, 400, 500});
        QCOMPARE(
            nameOf(must(m_service.ask(LatestRequest{.path = dir.path(), .valid = true, .device = "cpu"}, m_task)).path),
            "step500_rank0.pt");
    }

    void aPinOrANoteOnAnyPartHoldsTheSave()
    {
        const TestDir dir;
        writeSets(dir, "D_#.pth", {100, 200, 300});
        apply(pin(dir / "D_100.pth"));
        apply(m_service.plan(NoteRequest{dir / "D_100.pth", "sharp"}, m_task));
        writeSets(dir, "G_#.pth", {100, 200, 300});
        QCOMPARE(dir.names(must(prune(dir.path(), theLastSave)).items), "G_200.pth");
        QCOMPARE(run(dir.path()).checkpoints.at(0).note, "sharp");
        apply(pin(dir / "D_100.pth", false));
        QCOMPARE(dir.names(must(prune(dir.path(), theLastSave)).items), "G_100.pth G_200.pth");
    }

    void aPromotionReplacesEachPartOfTheBest()
    {
        const TestDir dir;
        writeSets(dir, "G_#.pth D_#.pth", {100, 200, 300});
        dir.write("best_G.pth", contentsOf(dir / "G_100.pth"));
        dir.write("best_D.pth", contentsOf(dir / "D_100.pth"));
        apply(promote(dir / "D_200.pth"));
        QVERIFY(contentsOf(dir / "best_G.pth") == contentsOf(dir / "G_200.pth"));
        QVERIFY(contentsOf(dir / "best_D.pth") == contentsOf(dir / "D_200.pth"));
        std::filesystem::remove(dir / "best_D.pth");
        apply(promote(dir / "G_300.pth"));
        QVERIFY(contentsOf(dir / "best_G.pth") == contentsOf(dir / "G_300.pth"));
    }

    void scoresInOrBesideASaveCount_data()
    {
        QTest::addColumn<QByteArray>("form");
        for (const char* form : {"step_{}/metrics.json", "step_{}.yaml", "meta_{}.json", "metrics_{}.json"})
            QTest::newRow(form) << QByteArray(form);
    }
    void scoresInOrBesideASaveCount()
    {
        QFETCH(QByteArray, form);
        const TestDir dir;
        writeSets(dir, form.contains('/') ? "step_#/model.pt" : "step_#.pt", {100, 200, 300});
        for (const auto& [step, loss] : {std::pair(100, 3), {200, 1}, {300, 2}})
            dir.write(fmt::format(fmt::runtime(form.toStdString()), step), fmt::format("{{\"val_loss\": {}}}", loss));
        VERIFY_CONTAINS(nameOf(run(dir.path()).best), "step_200");
    }
};

QTEST_APPLESS_MAIN(SavesTest)
#include "tst_saves.moc"
