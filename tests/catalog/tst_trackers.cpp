// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "codec/checksums.h"
#include "formats/zipwriter.h"
#include "support/curves.h"
#include "support/dice.h"
#include "support/planning.h"

#include <protozero/pbf_writer.hpp>
#include <sqlite3.h>

using namespace cairn;
using namespace cairn::test;

namespace {

const std::string runId(32, 'a');
const std::string otherId(32, 'b');

/// The columns of MLflow's tables that Cairn reads.
class Store {
public:
    explicit Store(const Path& file, std::string_view journal = "DELETE")
    {
        sqlite3_open(file.c_str(), &m_connection);
        run(fmt::format("PRAGMA journal_mode = {}; PRAGMA synchronous = OFF", journal));
        run("CREATE TABLE runs (run_uuid, start_time, end_time, lifecycle_stage);"
            "CREATE TABLE metrics (key, value, timestamp, run_uuid, step, is_nan);"
            "CREATE TABLE latest_metrics (run_uuid); CREATE TABLE params (key, value, run_uuid);"
            "CREATE TABLE logged_models (model_id, source_run_id);"
            "CREATE TABLE inputs (destination_type, destination_id, step);"
            "CREATE TABLE logged_model_metrics (model_id, metric_name, metric_timestamp_ms, metric_step, "
            "metric_value)");
    }
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    ~Store() { sqlite3_close(m_connection); }

    void run(const std::string& sql)
    {
        if (sqlite3_exec(m_connection, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
            throw std::runtime_error(sqlite3_errmsg(m_connection));
    }

    /// `val_loss` at steps from 1, in a run that lasted the two days around that many days ago.
    void addRun(const std::string& id, const std::vector<double>& losses, std::int64_t daysAgo = 7)
    {
        constexpr std::int64_t day = 86'400'000;
        const std::int64_t middle = now() / 1'000'000 - daysAgo * day;
        run(fmt::format(
            "INSERT INTO runs VALUES ('{0}', {1}, {2}, 'active'); INSERT INTO latest_metrics VALUES ('{0}')", id,
            middle - day, middle + day));
        for (std::size_t i = 0; i < losses.size(); ++i)
            run(fmt::format("INSERT INTO metrics VALUES ('val_loss', {}, {}, '{}', {}, 0)", losses[i], i, id, i + 1));
    }

private:
    sqlite3* m_connection = nullptr;
};

std::string field(std::uint32_t number, const std::string& bytes)
{
    std::string message;
    protozero::pbf_writer(message).add_string(number, bytes);
    return message;
}

std::string eventAt(std::int64_t step, std::string event)
{
    protozero::pbf_writer(event).add_int64(2, step);
    std::string record;
    appendLittle(record, std::uint64_t(event.size()));
    appendLittle(record, maskedCrc(crc32c(record)));
    record += event;
    appendLittle(record, maskedCrc(crc32c(event)));
    return record;
}

std::string scalars(const std::string& tag, const Series& points)
{
    std::string records;
    for (const Point point : points) {
        std::string value = field(1, tag);
        protozero::pbf_writer(value).add_float(2, float(point.value));
        records += eventAt(std::int64_t(point.step), field(5, field(1, value)));
    }
    return records;
}

std::string hparams(const std::string& tag, const std::string& content)
{
    return eventAt(0, field(5, field(1, field(1, "_hparams_/" + tag) + field(9, field(1, field(2, content))))));
}

std::string npy(std::string_view shape, const std::vector<double>& values)
{
    const std::string header = fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({})}}\n", shape);
    std::string file("\x93NUMPY\1\0", 8);
    appendLittle(file, std::uint16_t(header.size()));
    return file + header + std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
}

void writeSaves(const TestDir& dir, const Path& folder, std::string_view pattern = "step_{}.pt")
{
    for (int step = 1; step <= 3; ++step)
        dir.write(folder / fmt::format(fmt::runtime(pattern), step), weights(float(step)));
}

} // namespace

class TrackersTest : public Planning {
    Q_OBJECT

private:
    RunData load(const Path& path) { return must(m_service.run(path, Depth::Shallow, m_task)); }
    std::string bestOf(const Path& path) { return nameOf(run(path).best); }

private Q_SLOTS:
    void aTrackedRunIsFoundByItsId()
    {
        const TestDir dir;
        writeSaves(dir, Path("mlruns/1") / runId / "artifacts/checkpoints");
        Store store(dir / "mlflow.db");
        store.addRun(otherId, {1, 2, 3});
        store.addRun(runId, {3, 1, 2});
        store.run(
            fmt::format("INSERT INTO params VALUES ('lr', '0.5', '{0}');"
                        "INSERT INTO metrics VALUES ('val_loss', 0, 9, '{0}', 4, 1), ('system/cpu', 5, 9, '{0}', 0, 0)",
                        runId));
        const RunData data = load(dir.path());
        QCOMPARE(nameOf(data.run.path), runId);
        QCOMPARE(textOf(data.history), "val_loss 1:3 2:1 3:2 4:NaN");
        QCOMPARE(nameOf(data.run.best), "step_2.pt");
        QCOMPARE(describeSource(data, "val_loss"), "../../../mlflow.db");
        QCOMPARE(data.run.parameters.at(0).value, Scalar(0.5));
    }

    void withoutAnIdItIsFoundByItsTimeOrReported()
    {
        const TestDir dir;
        writeSaves(dir, "checkpoints");
        Store store(dir / "mlflow.db");
        store.addRun(otherId, {1, 2, 3}, 30);
        store.addRun(runId, {3, 1, 2});
        QCOMPARE(bestOf(dir.path()), "step_2.pt");
        store.addRun(std::string(32, 'c'), {1, 2, 3});
        QCOMPARE(bestOf(dir.path()), "");
        VERIFY_CONTAINS(run(dir.path()).problems.at(0).text(), "mlflow.db: neither an id nor a time");
    }

    void aStepThatCountsEpochsIsReadSo()
    {
        const TestDir dir;
        writeSaves(dir, "tracked/checkpoints", "epoch_{}.pt");
        Store(dir / "tracked/mlflow.db").addRun(runId, {3, 1, 2});
        QCOMPARE(bestOf(dir / "tracked"), "epoch_2.pt");
        writeSaves(dir, "printed");
        dir.write("printed/train.log", "epoch 1 val_loss 3\nepoch 2 val_loss 1\nepoch 3 val_loss 2\n");
        QCOMPARE(bestOf(dir / "printed"), "step_2.pt");
    }

    void aCountOfSavesIsNoStep()
    {
        const TestDir dir;
        for (const char* ending : {".index", ".data-00000-of-00001"}) {
            for (int count = 1; count <= 3; ++count)
                dir.copy(Path("tests/fixtures/frameworks/tf_object/ckpt-1") += ending,
                         fmt::format("ckpt-{}{}", count, ending));
        }
        dir.write("log.csv", "step,val_loss\n10,3\n20,1\n30,2\n");
        QCOMPARE(bestOf(dir.path()), "ckpt-2.index");
    }

    void theWholeAndTheLastSetRankFirst()
    {
        QCOMPARE(byRelevance({"loss_cls", "total_loss"})[0], "total_loss");
        QCOMPARE(byRelevance({"validation_0-logloss", "validation_1-logloss"})[0], "validation_1-logloss");
    }

    void loggedModelsHaveTheirOwnStepsAndScores()
    {
        const TestDir dir;
        Store store(dir / "mlflow.db");
        store.addRun(runId, {9, 9});
        struct LoggedModel {
            char letter;
            int step;
            double loss;
        };
        const std::vector<LoggedModel> models{
            {.letter = 'f', .step = 1, .loss = 0.5},
            {.letter = 'e', .step = 1, .loss = 0.25},
            {.letter = 'd', .step = 2, .loss = 0.75},
        };
        for (const auto& [letter, step, loss] : models) {
            const std::string id = "m-" + std::string(32, letter);
            dir.write("mlruns/1/models/" + id + "/artifacts/MLmodel", "flavors: {}\n");
            dir.write("mlruns/1/models/" + id + "/artifacts/data/model.pth", weights(float(letter)));
            store.run(fmt::format("INSERT INTO logged_models VALUES ('{0}', '{1}'); INSERT INTO inputs VALUES "
                                  "('MODEL_OUTPUT', '{0}', {2});"
                                  "INSERT INTO logged_model_metrics VALUES ('{0}', 'val_loss', 1, {2}, {3})",
                                  id, runId, step, loss));
        }
        const Run found = run(dir.path());
        QCOMPARE(nameOf(found.best), "m-" + std::string(32, 'e'));
        QCOMPARE(nameOf(found.latest), "m-" + std::string(32, 'd'));
    }

    void aStoreIsReadWhileItIsWrittenAndNothingIsLeftBesideIt()
    {
        for (const char* journal : {"DELETE", "WAL"}) {
            const TestDir dir;
            writeSaves(dir, Path("mlruns/1") / runId / "artifacts");
            {
                Store store(dir / "mlflow.db", journal);
                store.addRun(runId, {3, 1, 2});
                store.run("BEGIN; UPDATE metrics SET value = -value");
                QCOMPARE(bestOf(dir.path()), "step_2.pt");
                store.run("COMMIT");
                QCOMPARE(bestOf(dir.path()), "step_1.pt");
            }
            const Snapshot atRest = dir.snapshot(true);
            QCOMPARE(bestOf(dir.path()), "step_1.pt");
            QVERIFY(dir.snapshot(true) == atRest);
        }
    }

    void aStoreThatCannotBeReadHoldsItsRuns_data()
    {
        QTest::addColumn<QString>("sql");
        QTest::addColumn<QString>("cause");
        QTest::newRow("locked") << "BEGIN EXCLUSIVE" << "keeps it locked";
        QTest::newRow("a view") << "ALTER TABLE metrics RENAME TO m; CREATE VIEW metrics AS SELECT * FROM m"
                                << "prohibited";
        QTest::newRow("of another program") << "DROP TABLE runs" << "lacks MLflow's tables";
    }
    void aStoreThatCannotBeReadHoldsItsRuns()
    {
        QFETCH(QString, sql);
        QFETCH(QString, cause);
        const TestDir dir;
        writeSaves(dir, Path("mlruns/1") / runId / "artifacts");
        Store store(dir / "mlflow.db");
        store.addRun(runId, {3, 1, 2});
        store.run(sql.toStdString());
        const Plan plan = must(prune(dir.path(), {.keepLast = 1}));
        QVERIFY(plan.items.empty());
        VERIFY_CONTAINS(plan.notes.at(0).text, cause.toStdString());
    }

    void rowsInAnyOrderGiveTheLastValueOfEachStep()
    {
        for (unsigned seed = 1; seed <= 20; ++seed) {
            Dice dice(seed);
            const TestDir dir;
            writeSaves(dir, Path("mlruns/1") / runId / "artifacts");
            Store store(dir / "mlflow.db");
            std::map<double, std::pair<std::size_t, double>> latest;
            for (std::size_t row = 0; row < 30; ++row) {
                const auto step = double(1 + dice.below(9));
                const std::pair entry(dice.below(1000) * 30 + row, double(dice.below(100)));
                store.run(fmt::format("INSERT INTO metrics VALUES ('loss', {}, {}, '{}', {}, 0)", entry.second,
                                      entry.first, runId, step));
                latest[step] = std::max(latest[step], entry);
            }
            History expected;
            for (const auto& [step, entry] : latest)
                expected.series["loss"].push_back({step, entry.second});
            QCOMPARE(textOf(load(dir.path()).history), textOf(expected));
        }
    }

    void mmengineCountsValidationInEpochsOrIterations()
    {
        for (const bool isByEpoch : {true, false}) {
            const TestDir dir;
            writeSaves(dir, ".", isByEpoch ? "epoch_{}.pth" : "iter_{}0.pth");
            dir.write("last_checkpoint", isByEpoch ? "epoch_3.pth" : "iter_30.pth");
            std::string log;
            for (int epoch = 1; epoch <= 3; ++epoch) {
                const std::string ownEpoch = isByEpoch ? fmt::format("\"epoch\": {}, ", epoch) : "";
                log += fmt::format("{{\"lr\": 1, \"loss\": {}, {}\"iter\": {}0, \"step\": {}0}}\n", 9 - epoch, ownEpoch,
                                   epoch, epoch);
                log += fmt::format("{{\"mIoU\": {}, \"step\": {}}}\n", epoch == 2 ? 70 : 60,
                                   isByEpoch ? epoch : 10 * epoch);
            }
            dir.write("20260102_030405/vis_data/scalars.json", log);
            QCOMPARE(bestOf(dir.path()), isByEpoch ? "epoch_2.pth" : "iter_20.pth");
        }
    }

    void anEvaluationIsTheMeanOfItsEpisodes()
    {
        const TestDir dir;
        writeSaves(dir, "checkpoints", "rl_model_{}_steps.zip");
        StringSink file;
        ZipWriter zip(file, m_task);
        must(zip.add("timesteps.npy", *memorySource(npy("3,", {1, 2, 3}))));
        must(zip.add("results.npy", *memorySource(npy("3, 2", {9, 1, 6, 7, 2, 2}))));
        must(zip.finish());
        dir.write("results/evaluations.npz", file.bytes);
        QCOMPARE(textOf(load(dir.path()).history), "eval/mean_reward 1:5 2:6.5 3:2");
        QCOMPARE(bestOf(dir.path()), "rl_model_2_steps.zip");
        dir.write("results/evaluations.npz", file.bytes.substr(0, 200));
        VERIFY_CONTAINS(run(dir.path()).holds.at(0).text(), "evaluations.npz");
    }

    void scoresMayNameTheirCheckpoint()
    {
        for (const auto& [name, text] :
             {std::pair("metric-fid.jsonl",
                        "{\"results\": {\"fid\": 9}, \"snapshot_pkl\": \"net-1.pt\", \"timestamp\": 5}\n"
                        "{\"results\": {\"fid\": 4}, \"snapshot_pkl\": \"/old/net-2.pt\", \"timestamp\": 6}\n"),
              {"scores.csv", "checkpoint,fid\nnet-1,9\nnet-2,4\n"}}) {
            const TestDir dir;
            writeSaves(dir, ".", "net-{}.pt");
            dir.write(name, text);
            const RunData data = load(dir.path());
            QCOMPARE(nameOf(data.run.best), "net-2.pt");
            QCOMPARE(textOf(data.history), "fid 1:9 2:4");
            QCOMPARE(describeSource(data, "fid"), name);
        }
    }

    void ultralyticsRanksByTheFitnessOfItsTask()
    {
        for (const char* columns :
             {"metrics/mAP50-95(B),metrics/mAP50-95(M)", "metrics/mAP50-95(P),metrics/mAP50-95(B)",
              "metrics/accuracy_top1,metrics/accuracy_top5"}) {
            const TestDir dir;
            writeSaves(dir, "weights", "epoch{}.pt");
            dir.write("args.yaml", "epochs: 4\n");
            dir.write("results.csv", fmt::format("epoch,{}\n1,0,0\n2,0.7,0.1\n3,0.5,0.5\n4,0.1,0.7\n", columns));
            QCOMPARE(bestOf(dir.path()), "epoch2.pt");
        }
    }

    void eachCurveOfAGroupHasAFolder()
    {
        const TestDir dir;
        writeSaves(dir, ".");
        dir.write("events.out.tfevents.1.host.7.0", "");
        dir.write("loss_train/events.out.tfevents.1.host.7.1", scalars("loss", {{1, 3}, {2, 2}, {3, 1}}));
        dir.write("loss_val/events.out.tfevents.1.host.7.2", scalars("loss", {{1, 3}, {2, 1}, {3, 2}}));
        dir.write("other_run/events.out.tfevents.1.host.8.0", scalars("val_acc", {{1, 1}}));
        QCOMPARE(textOf(load(dir.path()).history), "loss_train/loss 1:3 2:2 3:1; loss_val/loss 1:3 2:1 3:2");
        QCOMPARE(bestOf(dir.path()), "step_2.pt");
    }

    void aSummaryOfSettingsIsNoCurve()
    {
        const TestDir dir;
        writeSaves(dir, ".");
        dir.write("tb/events.out.tfevents.1.host.7.0", scalars("val_loss", {{1, 3}, {2, 1}}));
        dir.write(
            "tb/1.5/events.out.tfevents.1.host.7.1",
            hparams("experiment", field(2, field(5, field(1, field(2, "val_loss")))))
                + hparams("session_start_info", field(3, field(1, field(1, "optimizer") + field(2, field(3, "adam")))))
                + hparams("session_end_info", "") + scalars("val_loss", {{0, 1}}));
        const RunData data = load(dir.path());
        QCOMPARE(textOf(data.history), "val_loss 1:3 2:1");
        QCOMPARE(data.run.parameters.at(0).value, Scalar("adam"));
    }

    void aPurgeVoidsWhatWasLoggedBeyondIt()
    {
        const TestDir dir;
        writeSaves(dir, ".");
        dir.write("events.out.tfevents.1.host", scalars("val_loss", {{1, 5}, {2, 4}, {3, 1}}));
        dir.write("events.out.tfevents.2.host", eventAt(2, field(7, "\x08\x01")) + scalars("val_loss", {{2, 3}}));
        const RunData data = load(dir.path());
        QCOMPARE(textOf(data.history), "val_loss 1:5 2:3");
        QCOMPARE(data.history.resumes, std::vector<double>{2});
    }

    void printedOutputServesWhereThereIsNoOtherLog()
    {
        const TestDir dir;
        writeSaves(dir, "checkpoints");
        const std::string text = "step 1 | val loss 3\nstep 2 | val loss 1\nstep 3 | val loss 2\n";
        dir.write("slurm-7.out", "starting\n" + text);
        dir.write("slurm-7.err", text);
        const RunData data = load(dir / "checkpoints");
        QCOMPARE(data.run.path, dir.path());
        QCOMPARE(nameOf(data.run.best), "step_2.pt");
        QCOMPARE(describeSource(data, "val loss"), "slurm-7.out");
        dir.write("log.csv", "step,val_loss\n1,1\n2,2\n");
        QCOMPARE(textOf(load(dir.path()).history), "val_loss 1:1 2:2");
    }

    void outputThatMayBeAnotherRunsIsLeftAlone()
    {
        const TestDir dir;
        writeSaves(dir, "out_a");
        writeSaves(dir, "out_b");
        dir.write("nohup.out", "step 1 val_loss 3\nstep 2 val_loss 1\n");
        dir.write("out_b.log", "step 1 val_loss 1\nstep 2 val_loss 3\n");
        QCOMPARE(bestOf(dir / "out_a"), "");
        QCOMPARE(bestOf(dir / "out_b"), "step_1.pt");
    }

    void aLayoutDeclaresItsOwnLines()
    {
        const TestDir dir;
        writeSaves(dir, ".");
        dir.write("cairn-layout.yaml",
                  "name: mine\nsaves: step_{step}.pt\nlogs: progress.dat\nlines: '<{step}> {val_loss}'\n");
        dir.write("progress.dat", "<1> 3\n<2> 1\n<3> 2\n");
        QCOMPARE(bestOf(dir.path()), "step_2.pt");
        dir.write("cairn-layout.yaml", "name: mine\nsaves: step_{step}.pt\nlines: ['<{step']\n");
        VERIFY_CONTAINS(run(dir.path()).holds.at(0).text(), "line 3");
    }

    void aLogWithNoReaderIsReported()
    {
        for (const char* name : {"metrics.parquet", "log.csv.gz", "history.pkl", "train.log"}) {
            const TestDir dir;
            writeSaves(dir, ".");
            dir.write(name, "PAR1");
            const Run found = run(dir.path());
            QCOMPARE(dir.names(found.problems), name);
            QCOMPARE(found.holds.size(), std::string_view(name) == "log.csv.gz" ? 1 : 0);
        }
    }
};

QTEST_APPLESS_MAIN(TrackersTest)
#include "tst_trackers.moc"
