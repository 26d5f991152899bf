// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/logs.h"
#include "metrics/readers.h"
#include "support/curves.h"
#include "support/dice.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;

namespace {

QString curvesIn(const std::string& text, const std::vector<LinePattern>& patterns = {})
{
    const auto history = readTextLog(*memorySource(text, "train.log"), patterns, {});
    return history ? textOf(*history) : QString::fromStdString(history.error().text());
}

} // namespace

class PrintedTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsWhatTrainersPrint_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("curves");
        QTest::newRow("phrases")
            << "epoch: 1, lr: 4.00e-02 - train loss: 1.02 - valid loss: 9.34e-01, valid error: 42.71\n"
               "epoch: 2, lr: 4.00e-02 - train loss: 0.7 - valid loss: 0.8, valid error: 40.62\n"
            << "lr 1:0.04 2:0.04; train loss 1:1.02 2:0.7; valid error 1:42.71 2:40.62; valid loss 1:0.934 2:0.8";
        QTest::newRow("bars between") << "step 500 | loss 2.1\nstep 1,000 | loss nan\n" << "loss 500:2.1 1000:NaN";
        QTest::newRow("a dict")
            << "{'loss': tensor(1.5, device='cuda:0'), 'epoch': 0.5}\n{'loss': '1.25', 'epoch': 1.0}\n"
            << "loss 0.5:1.5 1:1.25";
        QTest::newRow("rounds") << "[0]\tvalidation_0-rmse:0.9\n[1]\tvalidation_0-rmse:0.8\n"
                                << "validation_0-rmse 0:0.9 1:0.8";
        QTest::newRow("a logger") << "2026-01-02 03:04:05,678 - INFO - Epoch 1 val_loss=0.5\n"
                                     "2026-01-02 03:05:05,678 - INFO - Epoch 2 val_loss=0.4\n"
                                  << "val_loss 1:0.5 2:0.4";
        QTest::newRow("phases on lines of their own")
            << "Epoch 0/1\n---\ntrain Loss: 0.6 Acc: 0.7\nval Loss: 0.5 Acc: 0.8\nEpoch 1/1\ntrain Loss: 0.4 Acc: "
               "0.8\nval Loss: 0.3 Acc: 0.9\n"
            << "train Acc 0:0.7 1:0.8; train Loss 0:0.6 1:0.4; val Acc 0:0.8 1:0.9; val Loss 0:0.5 1:0.3";
        QTest::newRow("Keras")
            << "Epoch 1/2\n\x1b[1m1/4\x1b[0m ━━ 0s 2ms/step - loss: 9\b\b\r4/4 ━━ 0s 2ms/step - loss: 0.9 - val_loss: "
               "1.1\n"
               "Epoch 2/2\n1/4 ━━ 0s 2ms/step - loss: 8\r4/4 ━━ 0s 2ms/step - loss: 0.7 - val_loss: 1\n"
            << "loss 1:0.9 2:0.7; val_loss 1:1.1 2:1";
        QTest::newRow("a bar that shows the epoch before")
            << "Epoch 0: 100%|##| 4/4 [00:01<00:00, 2.0it/s, val_loss=0.9]\rEpoch 0:   0%|  | 0/4 [00:00<?, ?it/s, "
               "val_loss=0.9]\r"
               "Epoch 1:  50%|# | 2/4 [00:01<00:01, 2.0it/s, val_loss=0.9]\rEpoch 1: 100%|##| 4/4 [00:02<00:00, "
               "2.0it/s, val_loss=0.9]\r"
               "Epoch 1: 100%|##| 4/4 [00:02<00:00, 2.0it/s, val_loss=0.5]\rEpoch 2:  50%|# | 2/4 [00:01<00:01, "
               "2.0it/s, val_loss=0.5]\n"
            << "val_loss 0:0.9 1:0.5";
        QTest::newRow("a bar over steps")
            << " 10%|#  | 10/100 [00:01<00:09, 9.9it/s, loss=2.5]\r 20%|## | 20/100 [00:02<00:08, 9.9it/s, loss=2]\n"
            << "loss 10:2.5 20:2";
        QTest::newRow("running means") << "Epoch: [0][9/10]\tLoss 0.5 (0.75)\nEpoch: [1][9/10]\tLoss 0.25 (0.5)\n"
                                       << "Loss 0:0.75 1:0.5";
        QTest::newRow("a share")
            << "Epoch 1\nTest set: Accuracy: 90/200 (45%)\nEpoch 2\nTest set: Accuracy: 150/200 (75%)\n"
            << "Test Accuracy 1:45 2:75";
        QTest::newRow("the epoch comes after") << "val loss 0.5\nEpoch 1 done\nval loss 0.4\nEpoch 2 done\n"
                                               << "val loss 1:0.5 2:0.4";
        QTest::newRow("talk of the best")
            << "epoch 1 val_loss 0.3\nBest so far: epoch 1, val_loss 0.3\nepoch 2 val_loss 0.6 best_loss 0.3\n"
               "Best so far: epoch 1, val_loss 0.3\nEpoch 2: val_loss did not improve from 0.3\n"
            << "val_loss 1:0.3 2:0.6";
        QTest::newRow("settings at each start") << "epoch: 90, loss_weight: 2, loss: 1\nepoch 1 loss 0.5\nepoch: 90, "
                                                   "loss_weight: 2, loss: 1\nepoch 2 loss 0.4\n"
                                                << "loss 1:0.5 2:0.4";
        QTest::newRow("every rank") << "epoch 1 loss 0.5\nepoch 1 loss 0.5\nepoch 2 loss 0.4\nepoch 2 loss 0.4\n"
                                    << "loss 1:0.5 2:0.4";
        QTest::newRow("cut in a number") << "step 1 loss 0.512\nstep 2 loss 0.413\nstep 3 loss 0.3"
                                         << "loss 1:0.512 2:0.413";
        QTest::newRow("no last line ending") << "step 1 loss 0.512\r\nstep 2 loss 0.413" << "loss 1:0.512 2:0.413";
        QTest::newRow("the batches of a test")
            << "Epoch: [0][9/9] Acc@1 50 (51)\nTest: [1/9] Acc@1 95 (95)\n * Acc@1 60\nEpoch: [1][9/9] Acc@1 70 "
               "(71)\nTest: [1/9] Acc@1 90 (90)\n * Acc@1 65\n"
            << "Acc@1 0:51 1:71; Test Acc@1 0:60 1:65";
        QTest::newRow("a heading") << "Epoch 1\nTest Error: \n Avg loss: 0.5 \nEpoch 2\nTest Error: \n Avg loss: 0.4 \n"
                                   << "Test Avg loss 1:0.5 2:0.4";
        QTest::newRow("one name for two phases") << "EPOCH 1:\nLOSS train 2 valid 3\nEPOCH 2:\nLOSS train 1 valid 2\n"
                                                 << "LOSS train 1:2 2:1; LOSS valid 1:3 2:2";
        QTest::newRow("phases in brackets") << "Epoch(val) [1][4/4]  top1: 60\nEpoch(val) [2][4/4]  top1: 70\n"
                                            << "val top1 1:60 2:70";
        QTest::newRow("an epoch with no name") << "Train: 0 [39/40]  Loss: 2 (3)\nTrain: 1 [39/40]  Loss: 1 (2)\n"
                                               << "Train Loss 0:3 1:2";
        QTest::newRow("epochs in brackets") << "[1/5] valid_loss: 0.5\n[2/5] valid_loss: 0.4\n"
                                            << "valid_loss 1:0.5 2:0.4";
        QTest::newRow("dicts under a bar") << " 50%|# | 30/60 [00:01<00:01]{'eval_loss': 2, 'epoch': 0.5}\n100%|##| "
                                              "4/4\r100%|##| 60/60 [00:02<00:00]\r{'eval_loss': 1, 'epoch': 1.0}\n"
                                           << "eval_loss 30:2 60:1";
        QTest::newRow("the best, again")
            << "[1]\tl2 loss: 1\n[2]\tl2 loss: 2\nEarly stopping, best iteration is:\n[1]\tl2 loss: 7\n"
            << "l2 loss 1:1 2:2";
        QTest::newRow("thousands") << "epoch 1 mse 2,700.5\nepoch 2 mse 1,200.0\nepoch 3 mse 1,100\n"
                                   << "mse 1:2700.5 2:1200";
        QTest::newRow("decimal commas") << "step 1 loss 0,5\nstep 2 loss 0,25\n" << "loss 1:0.5 2:0.25";
    }
    void readsWhatTrainersPrint()
    {
        QFETCH(QString, text);
        QFETCH(QString, curves);
        QCOMPARE(curvesIn(text.toStdString()), curves);
    }

    void otherTextGivesNoCurve()
    {
        for (const char* text : {"epoch 3 loss 0.5\nall done\n", "step 1 took 3 s\nstep 2 took 4 s\n",
                                 "Downloading: 50%|# | 1/2 [00:01<00:01]\rDownloading: 100%|##| 2/2 [00:02<00:00]\n"})
            QCOMPARE(curvesIn(text), "train.log: none of its lines repeat a pattern with a metric");
        VERIFY_CONTAINS(curvesIn("loss 0.5\nloss 0.4\n").toStdString(), "no step or epoch");
    }

    void aDeclaredPatternTakesOnlyItsOwnLines()
    {
        const std::vector patterns{must(LinePattern::parse("E{epoch} * => {val_loss}/{val_acc}"))};
        QCOMPARE(curvesIn("epoch 9 loss 1\nE1 any 77 =>  0.5/80\nepoch 10 loss 2\n[t] E12 => 2.5e-1/90\n", patterns),
                 "val_acc 1:80 12:90; val_loss 1:0.5 12:0.25");
        VERIFY_CONTAINS(errorOf(LinePattern::parse("E{epoch")), "a name in braces");
        VERIFY_CONTAINS(errorOf(LinePattern::parse("loss *")), "needs a field");
    }

    void aLaterJobContinuesAnEarlierOne()
    {
        const TestDir dir;
        const std::vector files{dir.write("slurm-10.out", "step 2 loss 0.25\nstep 3 loss 0.125\n"),
                                dir.write("slurm-9.out", "step 1 loss 1\nstep 2 loss 0.5\n")};
        const History history = must(readLogs(realFileSystem(), files, Axis::Step, {}));
        QCOMPARE(textOf(history), "loss 1:1 2:0.25 3:0.125");
        QCOMPARE(dir.names(history.sources.at("loss")), "slurm-9.out slurm-10.out");
    }

    void anyUsualSpellingReadsBack()
    {
        const auto oneOf = [](Dice& dice, Words choices) {
            return std::string(choices.begin()[dice.below(choices.size())]);
        };
        for (unsigned seed = 1; seed <= 300; ++seed) {
            Dice dice(seed);
            const std::string lead =
                oneOf(dice, {"", "[2026-01-02 03:04:05] ", "INFO:root:", "0: ", "12:30:01 | INFO | ", "\x1b[32m"});
            const std::string axis = oneOf(dice, {"epoch", "Epoch", "step", "iter", "global_step"});
            const std::string binds = oneOf(dice, {" ", ": ", "=", " = ", ":"});
            const std::string parts = oneOf(dice, {" ", ", ", " | ", " - ", "\t", "; "});
            const std::string total = oneOf(dice, {"", "/900"});
            const std::string ending = oneOf(dice, {"\n", "\r\n"});
            const std::string train = oneOf(dice, {"train_loss", "train loss", "train/loss"});
            const std::string held = oneOf(dice, {"val_acc", "valid error", "eval/f1", "dev-wer"});
            History expected;
            std::string text;
            for (std::size_t place = 1, count = 2 + dice.below(9); count-- > 0; place += 1 + dice.below(40)) {
                text += fmt::format("{}{}{}{}{}", lead, axis, binds, place, total);
                for (const std::string& name : {train, held}) {
                    const double value = double(dice.below(4000)) / 64;
                    text +=
                        fmt::format(fmt::runtime(seed % 2 == 0 ? "{}{}{}{}" : "{}{}{}{:e}"), parts, name, binds, value);
                    expected.series[name].push_back({double(place), *parseNumber(fmt::format("{:e}", value))});
                }
                text += ending
                        + oneOf(dice,
                                {"", "Saved to out/model_3.pt\n", "Warning: 2 workers are idle\n", " 40%|## | 2/5\r"});
            }
            QVERIFY2(curvesIn(text) == textOf(expected), (text + curvesIn(text).toStdString()).c_str());
        }
    }
};

QTEST_APPLESS_MAIN(PrintedTest)
#include "tst_printed.moc"
