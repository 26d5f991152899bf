// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "support/testdir.h"

#include <QProcess>

using namespace cairn;
using namespace cairn::test;

template <>
char* QTest::toString(const Json& t)
{
    return qstrdup(t.dump().c_str());
}

class CairnctlTest : public QObject {
    Q_OBJECT

private:
    struct Reply {
        int status;
        std::string out;
        std::string err;
    };

    Reply execute(const QString& program, const QStringList& arguments) const
    {
        QProcess process;
        process.setWorkingDirectory(QString::fromStdString(m_dir->path()));
        process.start(program, arguments);
        const bool ended = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
        return {.status = ended ? process.exitCode() : -1,
                .out = process.readAllStandardOutput().toStdString(),
                .err = process.readAllStandardError().toStdString()};
    }

    Reply ctl(const QString& line) const
    {
        return execute(QCoreApplication::applicationDirPath() + "/../bin/cairnctl", QProcess::splitCommand(line));
    }

    /// Parsed strictly, so that a bare NaN fails the test.
    Json json(const QString& line, int status = 0) const
    {
        const Reply reply = ctl(line + " --json");
        if (reply.status != status)
            throw std::runtime_error(fmt::format("exit {}: {}", reply.status, reply.err));
        return Json::parse(reply.out);
    }

    std::unique_ptr<TestDir> m_dir;

private Q_SLOTS:
    void init()
    {
        m_dir = std::make_unique<TestDir>();
        m_dir->copy("resources/samples/classifier", ".");
    }

    void readingVerbsFollowTheContract()
    {
        const Json run = json("scan .").at("runs").at(1);
        QCOMPARE_EQ(run.at("path"), "diverged");
        QCOMPARE_EQ(run.at("layout"), "plain");
        QCOMPARE_EQ(run.at("latest"), "diverged/checkpoints/step_320.pt");
        QVERIFY(run.at("checkpoints").back().at("metrics").at("loss") == "NaN");
        QVERIFY(json("history diverged/checkpoints").at("series").at("val_loss").back() == Json({320, "NaN"}));
        const Json inspected = json("inspect overfit/best.pt --stats --sha256");
        QCOMPARE_EQ(inspected.at("values").at("epoch"), 100);
        QCOMPARE_EQ(inspected.at("tensors").at(0).at("shape"), Json({64, 8}));
        QVERIFY(json("compare overfit/best.pt overfit/epoch_100.pt").at("identical") == true);
        QVERIFY(json("validate crashed", 1).at("results").at(1).at("verdict") == "corrupt");
        QCOMPARE(ctl("best overfit").out, "overfit/epoch_100.pt\n");
        QCOMPARE(ctl("latest diverged --valid").out, "diverged/checkpoints/step_200.pt\n");
        QCOMPARE(ctl("find overfit --step 160").out, "overfit/epoch_040.pt\n");
        QCOMPARE(ctl("validate --require epoch overfit/best.pt --require ema").status, 1);
        const Json stats = json("stats .");
        QCOMPARE_EQ(stats.at("total_checkpoints"), 28);
        QCOMPARE_EQ(stats.at("models").at("overfit").at("best_checkpoint_id"), "epoch_100");
        VERIFY_CONTAINS(ctl("scan overfit").out, "best: recorded by the trainer");
    }

    void statusTellsWrongUsageFromAFinding()
    {
        for (const char* line : {"", "frobnicate", "scan", "prune .", "prune . --keep-last -1", "compress . --level 12",
                                 "validate . --device tpu", "prune . --free lots", "prune . --free 1G --fit 1G",
                                 "watch .", "remove overfit/best.pt --force everything", "compare overfit/best.pt"})
            QCOMPARE(ctl(line).status, 2);
        VERIFY_CONTAINS(ctl("validate overfit --device cuda:63").err, "device 'cuda:63' is not available");
        VERIFY_CONTAINS(ctl("inspect nowhere.pt").err, "nowhere.pt: cannot open: No such file");
        QVERIFY(json("undo .", 1).at("error").at("kind") == "not-found");
    }

    void nothingChangesWithoutYes()
    {
        const Snapshot before = m_dir->snapshot(true);
        for (const char* line : {"prune . --keep-last 1 --leftovers", "promote overfit/epoch_020.pt", "compress ."})
            QVERIFY(json(line).at("applied") == false);
        QCOMPARE(m_dir->snapshot(true), before);

        const Json pruned = json("prune overfit --keep-last 2 --yes");
        QCOMPARE_EQ(pruned.at("applied"), true);
        QCOMPARE(pruned.at("remove").size(), 9U);
        QCOMPARE_EQ(pruned.at("remove")[0].at("path"), "overfit/epoch_020.pt");
        QVERIFY(json("trash . --yes").at("freed_bytes") == pruned.at("freed_bytes"));
        QVERIFY(json("undo . --yes").at("operation") == "prune");
        QCOMPARE(m_dir->snapshot(), before);
    }

    void overridesAreAskedForByName()
    {
        VERIFY_CONTAINS(ctl("remove overfit/epoch_100.pt overfit/epoch_240.pt").out, "Add --force best,newest --yes");
        QVERIFY(json("remove overfit/epoch_100.pt --yes", 1).at("overrides") == Json::array({"best"}));
        QVERIFY(json("prune . --keep-runs 1 --yes", 1).at("applied") == false);
        const Json removed = json("remove --force best,newest overfit/epoch_100.pt overfit/epoch_240.pt --yes");
        QCOMPARE(removed.at("remove").size(), 2U);
        QCOMPARE_EQ(removed.at("trashed_bytes"), removed.at("freed_bytes"));
        QVERIFY(json("trash . --restore overfit/epoch_100.pt --yes").at("applied") == true);
        QVERIFY(m_dir->has("overfit/epoch_100.pt"));
        QVERIFY(!m_dir->has("overfit/epoch_240.pt"));
    }

    void notesPinsAndPromotionsShowInAScan()
    {
        QCOMPARE(ctl("note overfit/epoch_020.pt \"a good start\"").out, "a good start\n");
        QVERIFY(json("pin overfit/epoch_020.pt --copy").at("copy") == "overfit/cairn-kept/epoch_020.pt");
        json("promote overfit/epoch_040.pt --note sharper --yes");
        const Json run = json("scan overfit").at("runs").at(0);
        QCOMPARE_EQ(run.at("checkpoints").at(0).at("note"), "a good start");
        QCOMPARE_EQ(run.at("checkpoints").at(1).at("kind"), "kept-copy");
        QVERIFY(run.at("promotions").at(0).at("note") == "sharper");
        QVERIFY(json("watch overfit --keep-last 1 --once --yes").at("remove").size() == 8);
    }

    void aSeriesCanBeMarkedAndALayoutTried()
    {
        QVERIFY(json("scan overfit").at("runs").at(0).at("series").at(0).at("standing") == "saves");
        QVERIFY(json("mark overfit/epoch_040.pt --as never").at("series").at(0).at("marked") == true);
        QVERIFY(json("prune overfit --keep-last 1 --settle 0").at("remove").empty());
        VERIFY_CONTAINS(ctl("scan overfit").out, "epoch_*.pt: no rule removes them");
        QCOMPARE(ctl("mark overfit/epoch_040.pt").status, 2);

        m_dir->write("mine.yaml", "name: mine\nsaves: epoch_{epoch}.pt\n");
        QVERIFY(json("layout check mine.yaml overfit").at("runs").at(0).at("layout") == "mine");
        m_dir->write("mine.yaml", "name: mine\nsaves: ../epoch_{epoch}.pt\n");
        const Reply refused = ctl("layout check mine.yaml overfit");
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.err, "mine.yaml: line 2");
    }

    void pythonLoadsWhatCompressWrote()
    {
        const Json item = json("compress overfit/epoch_020.pt --level 9 --yes").at("items").at(0);
        QCOMPARE_EQ(item.at("output"), "overfit/epoch_020.pt.gz");
        QCOMPARE_LT(item.at("bytes_after"), item.at("bytes_before"));
        // Debian's PyTorch belongs to Debian's interpreter, whichever one is first on the path.
        const Reply loaded = execute(qEnvironmentVariable("CAIRN_PYTHON"),
                                     {sourcePath("tests/cli/load_compressed.py").c_str(), "overfit/epoch_020.pt.gz",
                                      sourcePath("resources/samples/classifier/overfit/epoch_020.pt").c_str()});
        QVERIFY2(loaded.status == 0, loaded.err.c_str());
    }

    void namesFromFilesCannotDriveTheTerminal()
    {
        m_dir->write("[a,b]", safetensors({{"\\u001b[2Jw", {1}}}));
        VERIFY_CONTAINS(ctl("inspect [a,b]").out, "\\x1b[2Jw");
    }
};

QTEST_GUILESS_MAIN(CairnctlTest)
#include "tst_cairnctl.moc"
