// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "support/faultyfilesystem.h"
#include "support/planning.h"
#include "support/torchfile.h"

#include <algorithm>

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules onlyTheLast{.keepLast = 1};

std::string entriesOf(const Path& folder)
{
    std::vector<std::string> names;
    for (const DirEntry& entry : must(realFileSystem().list(folder)))
        names.push_back(entry.name);
    std::ranges::sort(names);
    return join(names, " ");
}

void writeAccelerate(const TestDir& dir, const Path& folder)
{
    for (int save = 0; save < 4; ++save) {
        const Path path = folder / fmt::format("checkpoint_{}", save);
        dir.write(path / "model.safetensors", weights(float(save)));
        dir.write(path / "random_states_0.pkl", torchFile(R"({"step": 0})"));
    }
}

/// The saves are named by their times, and listed from the worst to the best, which is the second.
void writeRay(const TestDir& dir)
{
    Json snapshot{{"checkpoint_report_indices", {0, 3, 2, 1}}, {"pending_training_results", Json::array()}};
    struct Report {
        int index;
        int loss;
    };
    const std::vector<Report> reports{
        {.index = 0, .loss = 9},
        {.index = 3, .loss = 6},
        {.index = 2, .loss = 5},
        {.index = 1, .loss = 2},
    };
    for (const auto& [index, loss] : reports) {
        const std::string name = fmt::format("checkpoint_2026-01-01_10-00-0{0}.{0}{0}7165", index);
        dir.write(name + "/model.pt", weights(float(index)));
        snapshot["checkpoint_results"].push_back({{"checkpoint_dir_name", name}, {"metrics", {{"val_loss", loss}}}});
    }
    snapshot["latest_checkpoint_result"] = snapshot["checkpoint_results"][1];
    dir.write("checkpoint_manager_snapshot.json", snapshot.dump());
}

Path raySave(int index)
{
    return fmt::format("checkpoint_2026-01-01_10-00-0{0}.{0}{0}7165", index);
}

/// The report indices in the snapshot, which must be those of its results, and then that of the latest.
std::string rayListing(const TestDir& dir)
{
    const Json snapshot = must(readJsonFile(realFileSystem(), dir / "checkpoint_manager_snapshot.json"));
    const auto indexOf = [](const Json& result) { return stringAt(result, "checkpoint_dir_name").value_or("").at(29); };
    std::string named;
    std::string listed;
    for (const Json& result : snapshot.at("checkpoint_results"))
        named += indexOf(result);
    for (const Json& index : snapshot.at("checkpoint_report_indices"))
        listed += index.dump();
    return named == listed ? named + ' ' + indexOf(snapshot.at("latest_checkpoint_result")) : "out of step";
}

/// `scores` are by step, up to that of the save.
void writeTrainerSave(const TestDir& dir, const Path& run, const std::map<int, double>& scores, int best,
                      const Json& more = Json::object())
{
    const int step = scores.rbegin()->first;
    Json state{{"global_step", step},
               {"best_metric", scores.at(best)},
               {"best_model_checkpoint", fmt::format("/old/out/checkpoint-{}", best)}};
    for (const auto& [at, score] : scores)
        state["log_history"].push_back({{"step", at}, {"eval_score", score}});
    state.update(more);
    const Path save = run / fmt::format("checkpoint-{}", step);
    dir.write(save / "model.safetensors", weights(float(step)));
    dir.write(save / "trainer_state.json", state.dump());
}

std::string lightningSave(int epoch, const std::map<std::string, std::string>& bests)
{
    Json save{{"epoch", epoch}, {"global_step", 10 * epoch}, {"state_dict", {{"fc.weight", {epoch, 1}}}}};
    for (const auto& [monitor, best] : bests) {
        const std::string name = fmt::format("ModelCheckpoint{{'monitor': '{}', 'mode': 'max'}}", monitor);
        save["callbacks"][name] = {{"monitor", monitor}, {"best_model_path", "/old/checkpoints/" + best}};
    }
    return torchFile(save.dump());
}

} // namespace

/// What trainers record, and what they need from a folder.
class TrainersTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void projectsThatLinkIntoOneFolderLeaveEachOtherAlone()
    {
        const TestDir dir;
        for (const std::string name : {"a", "b"}) {
            writeAccelerate(dir, "scratch/" + name);
            dir.link(name + "/checkpoints", dir / "scratch" / name);
            apply(pin(dir / name / "checkpoints/checkpoint_1"));
        }
        apply(prune(dir / "scratch/a", onlyTheLast));
        QCOMPARE(entriesOf(dir / "scratch/a"), "checkpoint_1 checkpoint_3");
        QCOMPARE(entriesOf(dir / "scratch/b"), "checkpoint_0 checkpoint_1 checkpoint_2 checkpoint_3");
        QVERIFY(!prune(dir / "scratch", onlyTheLast));

        apply(prune(dir / "b", onlyTheLast));
        apply(undo(dir / "a"));
        QCOMPARE(entriesOf(dir / "scratch/a"), "checkpoint_0 checkpoint_1 checkpoint_2 checkpoint_3");
        QCOMPARE(entriesOf(dir / "scratch/b"), "checkpoint_1 checkpoint_3");
        apply(prune(dir / "a", onlyTheLast));
        apply(emptyTrash(dir / "a"));
        QVERIFY(!undo(dir / "a"));
        apply(undo(dir / "b"));
        QCOMPARE(entriesOf(dir / "scratch/b"), "checkpoint_0 checkpoint_1 checkpoint_2 checkpoint_3");
    }

    void nothingIsPutAmongAcceleratesSaves_data()
    {
        QTest::addColumn<bool>("isLinked");
        QTest::newRow("in the project") << false;
        QTest::newRow("behind a link") << true;
    }
    void nothingIsPutAmongAcceleratesSaves()
    {
        QFETCH(bool, isLinked);
        const TestDir dir;
        const Path saves = dir / "project/checkpoints";
        const Path real = isLinked ? dir / "scratch/job" : saves;
        writeAccelerate(dir, real);
        if (isLinked)
            dir.link(saves, real);
        FaultyFileSystem fs;
        const TestService service(fs);
        std::set<std::string> seen;
        fs.beforeChange = [&](const Path&) {
            for (const DirEntry& entry : must(realFileSystem().list(real)))
                seen.insert(entry.name);
            return Result<>();
        };
        mustApply(service, pin(saves / "checkpoint_0"));
        mustApply(service, m_service.plan(KeepRequest{{saves / "checkpoint_0"}}, m_task));
        mustApply(service, promote(saves / "checkpoint_3"));
        mustApply(service, remove(saves / "checkpoint_1"));
        mustApply(service, prune(saves, {.keepLast = 1, .permanent = true}));
        QCOMPARE(entriesOf(real), "checkpoint_0 checkpoint_3");
        QCOMPARE(seen.size(), 4U);
        VERIFY_CONTAINS(errorOf(m_service.plan(
                            ExportRequest{.checkpoint = saves / "checkpoint_3", .folder = saves / "served"}, m_task)),
                        "Accelerate");
    }

    void stateThatWasLeftAmongThemMovesOutWhole_data()
    {
        QTest::addColumn<bool>("recovers");
        QTest::newRow("before a change") << true;
        QTest::newRow("after one") << false;
    }
    void stateThatWasLeftAmongThemMovesOutWhole()
    {
        QFETCH(bool, recovers);
        const TestDir dir;
        dir.copy("tests/fixtures/state-v1-accelerate", ".");
        const Path saves = dir / "checkpoints";
        VERIFY_CONTAINS(run(dir.path()).problems.at(0).text(), "Accelerate fails on it");
        for (const bool hasMoved : {false, true}) {
            if (hasMoved && recovers)
                must(m_service.recover(dir.path(), m_task));
            else if (hasMoved)
                apply(repair(dir.path()));
            const Run found = run(dir.path());
            QCOMPARE(found.checkpoints.size(), 6U);
            QVERIFY(found.find(saves / "checkpoint_1")->pinned);
            QCOMPARE(found.find(saves / "checkpoint_1")->note, "for the report");
            QCOMPARE(found.promoted, saves / "checkpoint_2");
            QVERIFY(found.holds.empty());
            QCOMPARE(validate(saves / "checkpoint_3").verdict, Verdict::Ok);
            QCOMPARE(dir.names(must(emptyTrash(dir.path())).items), "checkpoints/checkpoint_0");
        }
        QCOMPARE(entriesOf(saves), "checkpoint_1 checkpoint_2 checkpoint_3 checkpoint_4");
        for (const Operation expected : {Operation::Prune, Operation::Compress, Operation::Promote, Operation::Keep}) {
            QCOMPARE(must(undo(dir.path())).detailsAs<UndoDetails>().operation, expected);
            apply(undo(dir.path()));
        }
        QCOMPARE(entriesOf(dir.path()), ".cairn checkpoints");
        QCOMPARE(entriesOf(saves / "checkpoint_0"), "model.safetensors random_states_0.pkl");
        QVERIFY(run(dir.path()).promotions.empty());
    }

    void raysSnapshotStaysTrue()
    {
        const TestDir dir;
        writeRay(dir);
        const Snapshot before = dir.snapshot();
        QCOMPARE(run(dir.path()).best, dir / raySave(1));
        apply(prune(dir.path(), onlyTheLast));
        QCOMPARE(rayListing(dir), "31 3");
        apply(putBack(dir.path(), raySave(2)));
        QCOMPARE(rayListing(dir), "321 3");
        dir.setAge("checkpoint_manager_snapshot.json", 9000);
        apply(remove(dir / raySave(3), {.overrides = {Why::Newest}}));
        QCOMPARE(rayListing(dir), "21 2");
        for (int change = 0; change < 3; ++change)
            apply(undo(dir.path()));
        QVERIFY(dir.snapshot() == before);

        std::filesystem::remove_all(dir / raySave(0));
        VERIFY_CONTAINS(run(dir.path()).problems.at(0).cause, "Ray Train will not resume");
        dir.setAge("checkpoint_manager_snapshot.json", 9000);
        apply(repair(dir.path()));
        QCOMPARE(rayListing(dir), "321 3");
    }

    void nothingIsRemovedWhereRaysSnapshotCannotBeKeptTrue()
    {
        const TestDir dir;
        writeRay(dir);
        dir.setAge(raySave(3) / "model.pt", 600);
        VERIFY_CONTAINS(must(prune(dir.path(), onlyTheLast)).notes.at(0).text, "may still be running");
        VERIFY_CONTAINS(errorOf(remove(dir / raySave(0))), "may still be running");
        dir.write("checkpoint_manager_snapshot.json", "{\"checkpoint_results\": [{");
        VERIFY_CONTAINS(errorOf(prune(dir.path(), onlyTheLast)), "checkpoint_manager_snapshot.json");

        const TestDir nested;
        nested.writeRun("saves", {2, 1});
        nested.write("checkpoint_manager_snapshot.json",
                     R"({"checkpoint_results": [{"checkpoint_dir_name": "saves/step_1.pt"}]})");
        QVERIFY(must(prune(nested.path(), onlyTheLast)).isEmpty());
    }

    void aTrainerThatPushesItsFolderIsWarnedOf()
    {
        const TestDir dir;
        writeTrainerSave(dir, ".", {{1, 1}}, 1);
        writeTrainerSave(dir, ".", {{1, 1}, {2, 2}}, 2);
        QVERIFY(must(prune(dir.path(), onlyTheLast)).notes.empty());
        dir.write("checkpoint-2/training_args.bin", torchFile(R"({"push_to_hub": true})"));
        VERIFY_CONTAINS(must(prune(dir.path(), onlyTheLast)).notes.at(0).text, "push_to_hub");
        QVERIFY(must(prune(dir.path(), {.keepLast = 1, .permanent = true})).notes.empty());
    }

    void theStateWrittenLastHasTheBest()
    {
        const TestDir dir;
        std::map<int, double> diverged;
        for (int step = 1; step <= 5; ++step) {
            diverged[step] = step <= 2 ? step : 0.5;
            writeTrainerSave(dir, ".", diverged, std::min(step, 2));
        }
        writeTrainerSave(dir, ".", {{1, 1}, {2, 2}, {3, 9}}, 3);
        writeTrainerSave(dir, ".", {{1, 1}, {2, 2}, {3, 9}, {4, 8}}, 3);
        dir.setAge("checkpoint-3/trainer_state.json", 9000);
        dir.setAge("checkpoint-4/trainer_state.json", 8000);
        const Run found = run(dir.path());
        QCOMPARE(nameOf(found.best), "checkpoint-3");
        QCOMPARE(found.checkpoints.back().metric("eval_score"), 0.5);
        QCOMPARE(dir.names(must(prune(dir.path(), onlyTheLast)).items), "checkpoint-1");
    }

    void aRecordedDirectionBeatsTheName()
    {
        const TestDir dir;
        const std::map<int, double> scores{{1, 3}, {2, 1}, {3, 2}, {4, 4}};
        for (auto last = std::next(scores.begin()); last != scores.end(); ++last)
            writeTrainerSave(dir, ".", {scores.begin(), std::next(last)}, 2);
        QCOMPARE(run(dir.path()).metric.value().direction, Direction::Min);

        std::filesystem::remove_all(dir / "checkpoint-2");
        dir.write("checkpoint-4/training_args.bin",
                  torchFile(R"({"metric_for_best_model": "score", "greater_is_better": false})"));
        const Run found = run(dir.path());
        QCOMPARE(nameOf(found.best), "checkpoint-3");
        VERIFY_CONTAINS(found.whyBest, "the trainer's best, checkpoint-2, is gone");
        VERIFY_CONTAINS(must(prune(dir.path(), onlyTheLast)).notes.at(0).text, "checkpoint-2, is gone");
    }

    void aPreemptedRunIsNotAFinishedOne()
    {
        const TestDir dir;
        Json state{{"max_steps", 100}, {"save_steps", 500}};
        state["stateful_callbacks"]["TrainerControl"]["args"]["should_training_stop"] = true;
        writeTrainerSave(dir, "preempted", {{3, 1}}, 3, state);
        writeTrainerSave(dir, "finished", {{100, 1}}, 100, state);
        Json& stopper = state["stateful_callbacks"]["EarlyStoppingCallback"];
        stopper["args"]["early_stopping_patience"] = 2;
        stopper["attributes"]["early_stopping_patience_counter"] = 2;
        writeTrainerSave(dir, "stopped", {{3, 1}}, 3, state);
        dir.writeRun("slurm", {2, 1});
        dir.write("slurm/hpc_ckpt_1.ckpt", weights(3));
        for (const auto& [name, patience] : {std::pair("yolo-killed", 50), {"yolo-stopped", 1}}) {
            dir.write(Path(name) / "args.yaml", fmt::format("epochs: 100\npatience: {}\n", patience));
            dir.write(Path(name) / "results.csv", "epoch,metrics/mAP50-95(B)\n1,0.5\n2,0.4\n");
            dir.write(Path(name) / "weights/last.pt", weights(2));
        }
        std::vector<Run> runs = scan(dir.path());
        std::erase_if(runs, [](const Run& each) { return !each.isUnfinished; });
        QCOMPARE(dir.names(runs), "preempted slurm yolo-killed");
    }

    void eachOfLightningsCallbacksKeepsItsBest_data()
    {
        QTest::addColumn<QByteArray>("form");
        QTest::addColumn<QByteArray>("inside");
        QTest::newRow("files") << QByteArray("epoch={}.ckpt") << QByteArray();
        QTest::newRow("own names") << QByteArray("net_epoch_{}.ckpt") << QByteArray();
        QTest::newRow("DeepSpeed") << QByteArray("epoch={}.ckpt")
                                   << QByteArray("/checkpoint/mp_rank_00_model_states.pt");
    }
    void eachOfLightningsCallbacksKeepsItsBest()
    {
        QFETCH(QByteArray, form);
        QFETCH(QByteArray, inside);
        const TestDir dir;
        const auto nameAt = [&](int epoch) { return replaceAll(form.toStdString(), "{}", std::to_string(epoch)); };
        for (int epoch = 0; epoch < 5; ++epoch)
            dir.write(nameAt(epoch) + inside.toStdString(),
                      lightningSave(epoch, {{"a", nameAt(std::min(epoch, 1))}, {"b", nameAt(std::min(epoch, 2))}}));
        QCOMPARE(dir.names(must(prune(dir.path(), onlyTheLast)).items),
                 QString::fromStdString(nameAt(0) + ' ' + nameAt(3)));
    }

    void anEarlyUltralyticsLogCountsFromZero()
    {
        const TestDir dir;
        dir.write("args.yaml", "epochs: 3\n");
        dir.write("results.csv", "epoch,metrics/mAP50-95(B)\n0,0.1\n1,0.9\n2,0.5\n");
        for (int epoch = 0; epoch < 3; ++epoch)
            dir.write(fmt::format("weights/epoch{}.pt", epoch), weights(float(epoch)));
        QCOMPARE(nameOf(run(dir.path()).best), "epoch1.pt");
    }

    void lightningsRecordTellsItsVersionsApart()
    {
        const TestDir dir;
        dir.write("best.ckpt", lightningSave(0, {{"a", "best.ckpt"}}));
        dir.write("best-v1.ckpt", lightningSave(1, {{"a", "best-v1.ckpt"}}));
        dir.write("best-v2.ckpt", lightningSave(2, {{"a", "best-v1.ckpt"}}));
        QCOMPARE(nameOf(scan(dir.path()).at(0).best), "best-v1.ckpt");
    }
};

QTEST_APPLESS_MAIN(TrainersTest)
#include "tst_trainers.moc"
