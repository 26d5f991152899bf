// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "metrics/logs.h"
#include "support/curves.h"
#include "support/testdir.h"

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

History historyOf(const std::vector<std::pair<std::string, std::string>>& logs)
{
    const TestDir dir;
    std::vector<Path> files;
    files.reserve(logs.size());
    for (const auto& [name, text] : logs)
        files.push_back(dir.write(name, text));
    return must(readLogs(realFileSystem(), files, Axis::Step, {}));
}

} // namespace

class LogsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsTheSameHoweverItWasSaved_data()
    {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QByteArray>("text");
        const auto csv = [](const char* form, const QByteArray& text) {
            QTest::newRow(form) << QByteArray("log.csv") << text;
        };
        const auto jsonl = [](const char* form, const QByteArray& text) {
            QTest::newRow(form) << QByteArray("log.jsonl") << text;
        };
        csv("clean", "step,loss\n1,0.5\n1000,0.25\n");
        csv("CRLF and a BOM", "\xef\xbb\xbfstep,loss\r\n1,0.5\r\n1000,0.25\r\n");
        csv("CR", "step,loss\r1,0.5\r1000,0.25");
        csv("semicolons", "step;loss\n1;0,5\n1.000;0,25\n");
        csv("tabs", "Step\tloss\n1\t5e-1\n1000\t.25\n");
        csv("padding and blanks", " step , loss \n\n 1 , 0.5 ,\n,\n1000,  0.25\n\n");
        csv("title", "Training log, run 4\n\nstep,loss\n1,0.5\n1000,0.25\n");
        csv("quotes", "\"step\",\"loss\",note\n\"1\",\"0,5\",\"two\nlines, \"\"quoted\"\"\"\n\"1,000\",0.25,\n");
        csv("header again, reordered", "step,loss\n1,0.5\nloss,step\n0.25,1000\n");
        csv("cut off", "step,loss,note\n1,0.5,a\n1000,0.25,b\n1001,0.1");
        csv("printed tensors", ",step,loss\n0,1,tensor(0.5000)\n1,1000,\"tensor(0.2500, device='cuda:0')\"\n");
        const QString wide = QChar(QChar::ByteOrderMark) + QString("step\tloss\r\n1\t0.5\r\n1000\t0.25\r\n");
        csv("UTF-16", QByteArray(reinterpret_cast<const char*>(wide.utf16()), 2 * wide.size()));
        jsonl("lines", "{\"step\": 1, \"loss\": 0.5, \"ok\": true}\r\n\n{\"step\": 1000, \"loss\": 0.25}");
        jsonl("one array", "[\n {\n  \"step\": 1,\n  \"loss\": 0.5\n },\n {\"step\": 1000, \"loss\": 0.25}\n]");
        jsonl("nested, cut off",
              "{\"step\": 1, \"metrics\": {\"loss\": 0.5}}\n{\"step\": 1000, \"loss\": \"0.25\"}\n{\"step\": 10");
    }
    void readsTheSameHoweverItWasSaved()
    {
        QFETCH(QByteArray, name);
        QFETCH(QByteArray, text);
        const History history = historyOf({{name.toStdString(), text.toStdString()}});
        QCOMPARE(textOf(history), "loss 1:0.5 1000:0.25");
        QVERIFY2(history.problems.empty(), history.problems.empty() ? "" : history.problems[0].cause.c_str());
    }

    void keepsValuesThatAreNotFinite()
    {
        QCOMPARE(textOf(historyOf({{"log.csv", "step,a,b\n1,nan,\n2,,inf\n"}})), "a 1:NaN; b 2:Infinity");
        QCOMPARE(textOf(historyOf({{"log.jsonl", "{\"step\": 1, \"a\": NaN}\n"}})), "a 1:NaN");
    }

    void theLaterAttemptWinsAndTheResumeIsKept()
    {
        const History history = historyOf({{"log.csv", "step,loss\n1,9\n2,8\n3,7\n4,6\n2,5\n3,4\n"}});
        QCOMPARE(textOf(history), "loss 1:9 2:5 3:4 4:6");
        QCOMPARE(history.resumes, std::vector<double>{2});
    }

    void noPointIsLostToACoarseAxis()
    {
        const History batches = historyOf({{"log.csv", "epoch,step,loss\n1,0,4\n1,1,3\n2,0,2\n2,1,1\n"}});
        QCOMPARE(batches.axis, Axis::Epoch);
        QCOMPARE(textOf(batches), "loss 0.5:4 1:3 1.5:2 2:1");
        QCOMPARE(textOf(historyOf({{"log.csv", "epoch,phase,loss\n1,train,4\n1,val,5\n"}})),
                 "train/loss 1:4; val/loss 1:5");
    }

    void logsAreMergedOnOneAxis()
    {
        QCOMPARE(textOf(historyOf(
                     {{"train.csv", "step,epoch,loss\n5,1,4\n10,1,3\n"}, {"val.csv", "epoch,loss,acc\n1,6,0.5\n"}})),
                 "acc 10:0.5; train/loss 5:4 10:3; val/loss 10:6");
    }

    void saysWhatItCouldNotRead()
    {
        VERIFY_CONTAINS(historyOf({{"log.csv", "step,loss\n1,0.5\n2,oops\n"}}).problems.at(0).text(),
                        "log.csv: line 3: 'oops'");
        VERIFY_CONTAINS(historyOf({{"log.csv", "step,loss\n1,0,5\n2,1\n"}}).problems.at(0).text(),
                        "line 2 has 3 cells under 2");
        VERIFY_CONTAINS(historyOf({{"log.csv", "step,loss\n1,\"1,234\"\n"}}).problems.at(0).text(),
                        "could have a decimal comma");
        VERIFY_CONTAINS(historyOf({{"log.csv", "loss,acc\n1,2\n"}}).problems.at(0).text(),
                        "no header with a step or epoch");
        const History glued = historyOf({{"log.jsonl", "{\"step\": 1, \"lo{\"step\": 2, \"loss\": 3}\n"}});
        VERIFY_CONTAINS(glued.problems.at(0).text(), "first line 1");
        QCOMPARE(textOf(glued), "loss 2:3");
    }

    void eventFilesAreReadInOrderOfTimeAndMayBeCutOff()
    {
        const std::string first = contentsOf(sourcePath("tests/fixtures/logs/events.out.tfevents.1000.hosta"));
        const std::string resumed = contentsOf(sourcePath("tests/fixtures/logs/events.out.tfevents.1001.hostb"));
        const History history = historyOf({{"events.out.tfevents.1000.b", resumed.substr(0, resumed.size() - 60)},
                                           {"events.out.tfevents.999.a", first}});
        QCOMPARE(textOf(history),
                 "loss 1:1 2:0.5 3:0.3333333 4:0.25 5:-0.2 6:-0.1666667 7:-0.1428571 8:-0.125 9:-0.1111111");
        QVERIFY(history.resumes == std::vector<double>{5});
        QVERIFY(history.problems.empty());
        QCOMPARE_EQ(valueAt(history.epochs, 6), 1);

        std::string damaged = first;
        damaged[damaged.find("loss")] = 'b';
        const History rest = historyOf({{"events.out.tfevents.1.a", damaged}});
        QCOMPARE(rest.series.at("loss").size(), 7U);
        VERIFY_CONTAINS(rest.problems.at(0).cause, "is damaged, and was left out");
    }

    void wandbRecordsSpanBlocksAndDamageCostsOneBlock()
    {
        std::string bytes = contentsOf(sourcePath("tests/fixtures/logs/run-a.wandb"));
        const History whole = historyOf({{"run-a.wandb", bytes}});
        QCOMPARE(whole.series.size(), 2U);
        QCOMPARE(whole.series.at("loss").size(), 10U);
        QCOMPARE_EQ(valueAt(whole.series.at("val/acc"), 5), 0.5);
        QVERIFY(historyOf({{"run-a.wandb", bytes.substr(0, 33'000)}}).problems.empty());
        bytes[20'000] ^= 1;
        const History rest = historyOf({{"run-a.wandb", bytes}});
        QCOMPARE(rest.problems.size(), 1U);
        QCOMPARE_EQ(valueAt(rest.series.at("loss"), 4), 0.25);
        QCOMPARE_EQ(valueAt(rest.series.at("loss"), 10), 0.1);
    }

    void mlflowNamesAMetricByItsPath()
    {
        const std::string metrics = std::string(32, 'f') + "/metrics/";
        QCOMPARE(textOf(historyOf({{metrics + "val/acc", "17 0.5 1\r\n18 nan 2 name digest\n19 0."},
                                   {metrics + "unstepped", "1 7 0\n2 8 0\n"}})),
                 "unstepped 0:7 1:8; val/acc 1:0.5 2:NaN");
    }

    void dataSetsAreNotLogs()
    {
        const TestDir dir;
        QVERIFY(!isLog(realFileSystem(), dir.write("train.csv", "id,label\n1,0\n")));
        QVERIFY(!isLog(realFileSystem(), dir.write("train.jsonl", "{\"text\": \"hi\", \"label\": 1}\n")));
        QVERIFY(isLog(realFileSystem(), dir.write("run7.csv", "epoch,loss\n1,0.5\n")));
    }

    void guessesDirectionsAndWhatToRankBy()
    {
        for (const char* name : {"val_loss", "eval/wer", "perplexity", "top1_error"})
            QCOMPARE(guessDirection(name), Direction::Min);
        for (const char* name : {"valAcc", "eval_f1", "reward", "metrics/mAP50(B)"})
            QCOMPARE(guessDirection(name), Direction::Max);
        for (const char* name : {"lr", "grad_norm", "loss_scale", "eval_runtime", "power"})
            QVERIFY(!guessDirection(name));
        QCOMPARE(join(byRelevance({"lr", "loss", "val_acc", "val_loss"}), " "), "val_loss val_acc loss lr");
        QVERIFY(!isBetter(NAN, 1, Direction::Min));
        QVERIFY(isBetter(1, NAN, Direction::Max));
        QCOMPARE(join(groupMetrics({"train/loss", "val_acc", "val_loss"}, "val_acc").at(1).metrics, " "),
                 "val_loss train/loss");
    }
};

QTEST_APPLESS_MAIN(LogsTest)
#include "tst_logs.moc"
