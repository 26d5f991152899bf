// SPDX-License-Identifier: GPL-3.0-or-later
// Layouts as data: the built-in ones, and those of users.
#include "base/text.h"
#include "support/networks.h"
#include "support/planning.h"

#include <unistd.h>

using namespace cairn;
using namespace cairn::test;

namespace {

const RetentionRules newestOnly{.keepLast = 1};

const std::string ownLayout = "name: mine\n"
                              "saves: nets/gen.{step}.dat\n"
                              "parts: [\"nets/gen.{step}.ok\", \"extra/{step}.{rank}.blob\"]\n"
                              "needs: \"*.ok\"\n"
                              "pointers: nets/head\n"
                              "logs: curves/*.csv\n";

void writeOwnRun(const TestDir& dir)
{
    for (const int step : {1, 2, 3, 4, 5}) {
        dir.write(fmt::format("run/nets/gen.{}.dat", step), network(step, 1));
        dir.write(fmt::format("run/extra/{}.0.blob", step), "state");
        if (step < 5)
            dir.write(fmt::format("run/nets/gen.{}.ok", step), "");
    }
    dir.write("run/nets/head", "gen.1.dat");
    dir.write("run/curves/a.csv", "step,val_loss\n1,4\n2,1\n3,2\n4,3\n");
}

} // namespace

class DeclaredTest : public Planning {
    Q_OBJECT

private:
    Result<TestService::Scanned> check(const TestDir& dir, const std::string& text)
    {
        return m_service.scan(
            ScanRequest{.folder = dir.path(), .depth = Depth::Shallow, .layouts = dir.write("try.yaml", text)}, m_task);
    }

private Q_SLOTS:
    void builtInLayoutsFindTheirSaves_data()
    {
        QTest::addColumn<QString>("forms");
        QTest::addColumn<QString>("others");
        struct Case {
            const char* layout;
            const char* forms;
            const char* others = "";
        };
        const std::vector<Case> cases{
            {.layout = "accelerate",
             .forms = "checkpoints/checkpoint_#/model.safetensors checkpoints/checkpoint_#/random_states_0.pkl"},
            {.layout = "composer", .forms = "ep#-ba#0-rank0.pt ep#-ba#0-rank1.pt"},
            {.layout = "detectron2", .forms = "model_000#999.pth", .others = "last_checkpoint"},
            {.layout = "fairseq", .forms = "checkpoint_1_#000.pt", .others = "checkpoint_last.pt"},
            {.layout = "ignite", .forms = "checkpoint_#.pt", .others = "best_model_1_acc=0.5.pt"},
            {.layout = "keras", .forms = "epoch_0#.keras"},
            {.layout = "kohya", .forms = "style-00000#.safetensors style-00000#-state/optimizer.bin"},
            {.layout = "megatron",
             .forms = "iter_000000#/mp_rank_00/model_optim_rng.pt",
             .others = "latest_checkpointed_iteration.txt"},
            {.layout = "mmengine", .forms = "epoch_#.pth", .others = "last_checkpoint best_acc_epoch_1.pth"},
            {.layout = "nemo", .forms = "gpt--epoch=0-consumed_samples=#00.0/weights/model.pt"},
            {.layout = "orbax", .forms = "#/_CHECKPOINT_METADATA #/default/_METADATA"},
            {.layout = "paddle", .forms = "#.pdparams #.pdopt"},
            {.layout = "skorch", .forms = "params_#.pt optimizer_#.pt criterion_#.pt", .others = "history.json"},
            {.layout = "speechbrain",
             .forms = "CKPT+2026-01-0#+10-00-00+00/model.ckpt CKPT+2026-01-0#+10-00-00+00/CKPT.yaml"},
            {.layout = "stable-baselines3", .forms = "rl_model_#00_steps.zip rl_model_replay_buffer_#00_steps.pkl"},
            {.layout = "tensorflow", .forms = "ckpt-#.index ckpt-#.data-00000-of-00002 ckpt-#.data-00001-of-00002"},
            {.layout = "textual-inversion", .forms = "learned_embeds-steps-#00.safetensors"},
            {.layout = "timm", .forms = "checkpoint-#.pth.tar", .others = "args.yaml summary.csv last.pth.tar"},
            {.layout = "torchtitan", .forms = "checkpoint/step-#/__0_0.distcp checkpoint/step-#/.metadata"},
            {.layout = "verl",
             .forms = "global_step_#/actor/model_world_size_1_rank_0.pt",
             .others = "latest_checkpointed_iteration.txt"},
            {.layout = "xgboost", .forms = "model_#0.ubj"},
        };
        for (const Case& each : cases)
            QTest::newRow(each.layout) << each.forms << each.others;
    }
    void builtInLayoutsFindTheirSaves()
    {
        QFETCH(QString, forms);
        QFETCH(QString, others);
        const TestDir dir;
        for (const QString& name : others.split(' ', Qt::SkipEmptyParts))
            dir.write(name.toStdString(), name.contains(".pt") ? network(9, 1) : "x");
        for (int step = 1; step <= 3; ++step) {
            for (QString form : forms.split(' '))
                dir.write(form.replace('#', QString::number(step)).toStdString(),
                          form.endsWith("yaml") ? "" : network(0, step));
        }
        const Run found = run(dir.path());
        QCOMPARE(QString::fromStdString(found.layout), QString(QTest::currentDataTag()));
        const Checkpoint* latest = found.find(found.latest);
        QVERIFY(latest);
        const auto isSave = [&](const Checkpoint& c) {
            return c.isOriginal() && c.metrics.empty() && std::ssize(c.files) == forms.count(' ') + 1;
        };
        QCOMPARE(std::ranges::count_if(found.checkpoints, isSave), 3);
        QVERIFY(!found.doubtAbout(*std::ranges::find_if(found.checkpoints, isSave)));
    }

    void someLayoutsHaveOnlyCopies()
    {
        const TestDir dir;
        for (const auto& [name, score] : {std::pair("best", 9), {"last", 8}}) {
            dir.write(fmt::format("spacy/model-{}/config.cfg", name), "");
            dir.write(fmt::format("spacy/model-{}/textcat/model", name), network(score, 1));
            dir.write(fmt::format("spacy/model-{}/meta.json", name),
                      fmt::format(R"({{"performance": {{"cats_score": {}}}}})", score));
            dir.write(fmt::format("mlruns/1/models/m-{}/artifacts/MLmodel", score), "");
        }
        const std::vector<Run> runs = must(m_service.scan({dir.path(), Depth::Shallow}, m_task)).runs;
        QCOMPARE(runs.at(0).layout, "mlflow-models");
        QCOMPARE(runs.at(0).checkpoints.size(), 2U);
        QCOMPARE(nameOf(runs.at(1).best), "model-best");
        QCOMPARE(runs[1].find(runs[1].best)->metric("cats_score"), 9);
        QVERIFY(must(prune(dir.path(), {.keepLast = 0})).isEmpty());
    }

    void aUsersLayoutCountsWhereverItIsKept_data()
    {
        QTest::addColumn<QByteArray>("file");
        for (const char* file : {"run/cairn-layout.yaml", "cairn-layout.yaml", "config/cairn/layouts/mine.yaml"})
            QTest::newRow(file) << QByteArray(file);
    }
    void aUsersLayoutCountsWhereverItIsKept()
    {
        QFETCH(QByteArray, file);
        const TestDir dir;
        const QByteArray config = qgetenv("XDG_CONFIG_HOME");
        const auto restoreConfig = qScopeGuard([&] { qputenv("XDG_CONFIG_HOME", config); });
        qputenv("XDG_CONFIG_HOME", (dir / "config").c_str());
        writeOwnRun(dir);
        dir.write(file.toStdString(), "\xEF\xBB\xBF" + replaceAll(ownLayout, "\n", "\r\n"));
        QCOMPARE(run(dir / "run/nets").path, dir / "run");
        const Plan plan = must(prune(dir / "run", newestOnly));
        QCOMPARE(dir.names(plan.items), "run/nets/gen.3.dat");
        QCOMPARE(dir.names(plan.items[0].parts), "run/nets/gen.3.dat run/extra/3.0.blob run/nets/gen.3.ok");
    }

    void checkingALayoutShowsOnlyWhatItFinds()
    {
        const TestDir dir;
        writeOwnRun(dir);
        dir.writeRun("other", {2, 1});
        const TestService::Scanned found = must(check(dir, ownLayout));
        QCOMPARE(dir.names(found.runs), "run");
        QVERIFY(found.runs[0].checkpoints.at(4).hasFinding(FindingCode::Incomplete));
    }

    void aLayoutCanKeepItsSavesFromEveryRule()
    {
        const TestDir dir;
        for (const int step : {100, 200, 300}) {
            dir.write(fmt::format("model_{}.pt", step), network(0, step / 100));
            dir.write(fmt::format("ema_{}.pt", step), network(0, step / 100));
        }
        dir.write("cairn-layout.yaml", "name: averages\nsaves: ema_{step}.pt\nprune: never\n");
        apply(prune(dir.path(), newestOnly));
        QVERIFY(dir.has("ema_100.pt"));
        QVERIFY(!dir.has("model_100.pt"));
    }

    void aBadLayoutGetsItsLineAndHoldsTheRun_data()
    {
        QTest::addColumn<QByteArray>("line");
        QTest::addColumn<QByteArray>("cause");
        struct Case {
            const char* line;
            const char* cause;
        };
        const std::vector<Case> rows{
            {.line = "logs: ../secrets.csv", .cause = "stay inside"},
            {.line = "logs: /etc/passwd", .cause = "relative"},
            {.line = "logs: ~/log.csv", .cause = "relative"},
            {.line = "hook: registry", .cause = "no key `hook`"},
            {.line = "command: rm", .cause = "no key `command`"},
            {.line = "parts: a_{stop}.pt", .cause = "no field {stop}"},
            {.line = "parts: a_{step.pt", .cause = "braces"},
            {.line = "best: {name}", .cause = "quotes"},
            {.line = "best: *.pt", .cause = "quotes"},
            {.line = "best: a*b*c*d*", .cause = "wildcards"},
            {.line = "saves: again_{step}", .cause = "twice"},
            {.line = "version: 2", .cause = "version 1"},
            {.line = "strict: perhaps", .cause = "`true` or `false`"},
            {.line = "needs:", .cause = "no value"},
            {.line = "parts: far/away/{step}", .cause = "sister folder"},
        };
        for (const auto& [line, cause] : rows)
            QTest::newRow(line) << QByteArray(line) << QByteArray(cause);
    }
    void aBadLayoutGetsItsLineAndHoldsTheRun()
    {
        QFETCH(QByteArray, line);
        QFETCH(QByteArray, cause);
        const TestDir dir;
        dir.writeRun(".", {3, 2, 1});
        const std::string text = "name: mine\nsaves: step_{step}.pt\n" + line.toStdString() + '\n';
        VERIFY_CONTAINS(errorOf(check(dir, text)), "try.yaml: line 3: ");
        VERIFY_CONTAINS(errorOf(check(dir, text)), cause.toStdString());
        dir.write("cairn-layout.yaml", text);
        QVERIFY(must(prune(dir.path(), newestOnly)).isEmpty());
    }

    void aStrangersLayoutIsNotHeeded()
    {
        const TestDir dir;
        writeOwnRun(dir);
        if (::chown(dir.write("cairn-layout.yaml", ownLayout).c_str(), ::geteuid() + 1, ::getegid()) != 0)
            QSKIP("only root can give a file away");
        QCOMPARE(std::ranges::count(scan(dir.path()), "mine", &Run::layout), 0);
    }
};

QTEST_APPLESS_MAIN(DeclaredTest)
#include "tst_declared.moc"
