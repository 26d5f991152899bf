// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/metricplot.h"
#include "app/windowdriver.h"
#include "support/networks.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QFileDialog>
#include <QInputDialog>
#include <QLineEdit>
#include <QMenu>
#include <QMimeData>
#include <QPushButton>
#include <QSpinBox>
#include <QToolBar>

#include <QRadioButton>
#include <algorithm>

using namespace cairn;
using namespace cairn::app;
using namespace cairn::test;

/// Makes every kind of change through the real window.
class WindowTest : public WindowDriver {
    Q_OBJECT

private Q_SLOTS:
    void theWholeJob()
    {
        const TestDir& dir = *m_dir;
        const Snapshot original = dir.snapshot();
        const auto originalOf = [&](const std::string& name) { return original.at("classifier/overfit/" + name); };
        const Path run = dir / "classifier/overfit";
        openSamples("overfit");
        VERIFY_CONTAINS(label("folderTotals"), "4 runs");
        VERIFY_CONTAINS(row("epoch_100.pt"), "epoch_100.pt best|400|100|");
        VERIFY_CONTAINS(row("epoch_240.pt"), "epoch_240.pt latest|");
        QCOMPARE(find<MetricPlot>("plot")->markers().size(), 12U);

        clickTool("validateAction");
        VERIFY_CONTAINS(label("bannerText"), "Validated 13 checkpoints on ");
        VERIFY_CONTAINS(row("epoch_020.pt"), "|Sound");

        clickRow("checkpointTable", "epoch_020.pt");
        VERIFY_CONTAINS(row("weight", "tensorTree"), "|64×8|f32|512|");
        QCOMPARE(row("epoch", "valueTable"), "epoch|20");
        VERIFY_CONTAINS(row("epoch_020.pt", "fileTable"), " kB");
        QVERIFY(!find<QAction>("compareAction")->isEnabled());
        clickRow("checkpointTable", "epoch_040.pt", Qt::ControlModifier);
        clickTool("compareAction");
        QCOMPARE(label("verdict"), "24 of 24 tensors differ");
        VERIFY_CONTAINS(row("model_state_dict/head.bias", "differenceTable"), "|changed|");
        go(Page::Review);

        clickTool("compressAction");
        click(find<QRadioButton>("gzip"));
        QTest::keyClick(find<QSpinBox>("level"), Qt::Key_Up);
        settle();
        VERIFY_CONTAINS(label("summary"), "Compresses 2 files");
        QCOMPARE(dir.snapshot(true), original); // nothing so far has changed anything
        agree();
        VERIFY_CONTAINS(label("bannerText"), "Compressed 2 files, saving ");
        QVERIFY(contentsOf(run / "epoch_020.pt.gz") == gzipped(originalOf("epoch_020.pt"), 7));
        QVERIFY(!dir.has(run / "epoch_020.pt"));
        QVERIFY(dir.has(run / "epoch_040.pt.gz"));

        clickRow("checkpointTable", "epoch_020.pt.gz");
        clickTool("restoreAction");
        agree();
        QVERIFY(contentsOf(run / "epoch_020.pt") == originalOf("epoch_020.pt"));
        QVERIFY(!dir.has(run / "epoch_020.pt.gz"));

        clickRow("checkpointTable", "epoch_040.pt.gz");
        clickTool("promoteAction");
        QVERIFY(contentsOf(run / "best.pt") == originalOf("epoch_100.pt"));
        agree();
        QVERIFY(contentsOf(run / "best.pt") == originalOf("epoch_040.pt"));
        VERIFY_CONTAINS(row("epoch_040.pt.gz"), "epoch_040.pt.gz best|");

        const Snapshot promoted = dir.snapshot();
        clickTool("pruneAction");
        VERIFY_CONTAINS(label("summary"), "Moves 8 items to the trash");
        QTest::keyClick(find<QSpinBox>("lastCount"), Qt::Key_Down);
        settle();
        VERIFY_CONTAINS(label("summary"), "Moves 9 items to the trash");
        QCOMPARE(dir.snapshot(), promoted);
        agree();
        QCOMPARE(dir.snapshot().size(), promoted.size() - 9);
        QVERIFY(dir.has(run / "epoch_040.pt.gz"));
        QVERIFY(dir.has(run / "epoch_100.pt"));
        QVERIFY(dir.has(run / "epoch_240.pt"));
        QCOMPARE(find<MetricPlot>("plot")->markers().size(), 3U);

        for (int change = 0; change < 4; ++change) {
            clickTool("undoAction");
            agree();
            QVERIFY(change > 0 || dir.snapshot() == promoted);
        }
        QCOMPARE(dir.snapshot(), original);
        VERIFY_CONTAINS(row("epoch_100.pt"), "epoch_100.pt best|");
        clickTool("undoAction");
        VERIFY_CONTAINS(label("notes"), "nothing to undo");
        QVERIFY(!find<QPushButton>("applyButton")->isEnabled());
    }

    void damageIsNamedAndDebrisCanBeCleared()
    {
        openSamples("diverged");
        clickTool("validateAction");
        VERIFY_CONTAINS(row("step_320.pt"), "|Bad weights");
        clickRow("runTree", "crashed");
        VERIFY_CONTAINS(row("checkpoint-80"), "|Damaged");
        clickRow("checkpointTable", "checkpoint-80");
        VERIFY_CONTAINS(label("findings"), "pytorch_model.bin: truncated");

        clickTool("pruneAction");
        click(find<QCheckBox>("keepLast"));
        agree();
        QVERIFY(!m_dir->has("classifier/crashed/checkpoint-280-tmp"));
        QVERIFY(m_dir->has("classifier/crashed/checkpoint-40"));
        find<QAction>("trashAction")->trigger();
        settle();
        clickRow("planTree", "checkpoint-280-tmp");
        click(find<QPushButton>("itemButton"));
        agree();
        QVERIFY(m_dir->has("classifier/crashed/checkpoint-280-tmp"));
        find<QAction>("trashAction")->trigger();
        settle();
        agree();
        QVERIFY(std::filesystem::is_empty(*m_dir / "classifier/crashed/.cairn/trash"));
    }

    void aProtectedPickNeedsItsOverrideAndMayGoAtOnce()
    {
        openSamples("overfit");
        clickRow("checkpointTable", "epoch_100.pt");
        find<QAction>("removeAction")->trigger();
        settle();
        QVERIFY(!find<QPushButton>("applyButton")->isEnabled());
        click(find<QCheckBox>("override-best"));
        click(find<QCheckBox>("permanent"));
        QCOMPARE(find<QPushButton>("applyButton")->text(), "Delete for Good");
        agree();
        QVERIFY(!m_dir->has("classifier/overfit/epoch_100.pt"));
        QVERIFY(!m_dir->has("classifier/overfit/.cairn/trash"));
    }

    void aBudgetAndASweepAreSetInTheForm()
    {
        openSamples("overfit");
        clickTool("pruneAction");
        click(find<QCheckBox>("budget"));
        QTest::keyClick(find<QComboBox>("budgetKind"), Qt::Key_Down);
        find<QLineEdit>("budgetSize")->selectAll();
        QTest::keyClicks(find<QLineEdit>("budgetSize"), "100 k");
        settle();
        VERIFY_CONTAINS(label("summary"), "Moves 2 items");
        click(find<QCheckBox>("allRuns"));
        click(find<QCheckBox>("keepRuns"));
        find<QSpinBox>("runCount")->setValue(1);
        settle();
        VERIFY_CONTAINS(label("notes"), "The logs stay");
        click(find<QCheckBox>("override-best"));
        QVERIFY(!find<QPushButton>("applyButton")->isEnabled());
        click(find<QCheckBox>("override-newest"));
        agree();
        VERIFY_CONTAINS(label("bannerText"), "to the trash");
    }

    void aLiveRunIsPinnedCopiedAnnotatedAndWatched()
    {
        m_dir->setAge("classifier/overfit/log.csv", 1);
        openSamples("overfit");
        clickRow("checkpointTable", "epoch_020.pt");
        find<QAction>("pinAction")->trigger();
        settle();
        VERIFY_CONTAINS(label("bannerText"), "ignores pins");
        click(find<QPushButton>("bannerAction"));
        agree();
        QVERIFY(m_dir->has("classifier/overfit/cairn-kept/epoch_020.pt"));
        find<QAction>("noteAction")->trigger();
        QTest::keyClicks(find<QInputDialog>()->findChild<QLineEdit*>(), "early");
        QTest::keyClick(find<QInputDialog>(), Qt::Key_Return);
        settle();
        VERIFY_CONTAINS(row("epoch_020.pt"), "pinned note|");

        clickTool("watchAction");
        QVERIFY(!find<QAction>("watchAction")->isChecked());
        agree();
        QVERIFY(find<QAction>("watchAction")->isChecked());
        VERIFY_CONTAINS(label("bannerText"), "Removed 8 items, and freed");
        clickTool("watchAction");
        QVERIFY(!find<QAction>("watchAction")->isChecked());
    }

    void cancellingAPlanChangesNothing()
    {
        openSamples("tiny-gpt");
        const Snapshot before = m_dir->snapshot(true);
        clickTool("pruneAction");
        click(find<QCheckBox>("allRuns"));
        QTest::keyClick(find<QDialog>(), Qt::Key_Escape);
        settle();
        QVERIFY(!m_window->findChild<QDialog*>());
        QCOMPARE(m_dir->snapshot(true), before);
    }

    void everyActionIsInTheToolbarAMenuAndTheContextMenu()
    {
        for (const char* name : {"validateAction", "compareAction", "compressAction", "restoreAction", "promoteAction",
                                 "pruneAction", "undoAction"}) {
            const QList<QObject*> places = find<QAction>(name)->associatedObjects();
            QVERIFY(places.contains(find<QToolBar>()));
            QVERIFY(places.contains(find<QMenu>("contextMenu")));
            QVERIFY(std::ranges::any_of(places, [](QObject* place) { return place->parent()->inherits("QMenuBar"); }));
        }
        openSamples("overfit");
        Q_EMIT find<QAbstractItemView>("checkpointTable")->customContextMenuRequested({10, 10});
        QVERIFY(find<QMenu>("contextMenu")->isVisible());
    }

    void theWaysToCompressAreComparedAndDeltasRestore()
    {
        openSamples("overfit");
        const Snapshot original = m_dir->snapshot();
        clickTool("compressAction");
        VERIFY_CONTAINS(label("packSaving"), "saves about");
        click(find<QWidget>("delta"));
        VERIFY_CONTAINS(label("summary"), label("deltaSaving").substr(6));
        agree();
        clickRow("checkpointTable", "epoch_020.pt.cairn");
        VERIFY_CONTAINS(spoken("composition"), "Weights 19.7 kB");
        clickTool("restoreAction");
        agree();
        QVERIFY(contentsOf(*m_dir / "classifier/overfit/epoch_020.pt")
                == original.at("classifier/overfit/epoch_020.pt"));
    }

    void newCheckpointsAreMadeFromOldOnes()
    {
        openSamples("overfit");
        const auto open = [this](const char* action) {
            find<QAction>(action)->trigger();
            settle();
        };
        clickRow("checkpointTable", "epoch_100.pt");
        open("exportAction");
        find<QComboBox>("format")->setCurrentText("safetensors");
        find<QComboBox>("dtype")->setCurrentText("bfloat16");

        type("destination", "epoch_020.pt");
        VERIFY_CONTAINS(label("notes"), "it already exists");
        type("destination", "served");
        agree();
        VERIFY_CONTAINS(contentsOf(*m_dir / "classifier/overfit/served/model.safetensors"), "BF16");

        open("averageAction");
        QCOMPARE(label("summary"), "Averages 3 checkpoints into average.pt.");
        agree();
        QVERIFY(m_dir->has("classifier/overfit/average.pt"));

        open("registerAction");
        type("loss", "0.25");
        VERIFY_CONTAINS(label("notes"), "80 from 100 / (1 + loss 0.25); 35.1 from 50 / (1 + val_loss 0.42");
        agree();
        m_window->session().reveal(place("registry/overfit"));
        settle();
        click(find<QWidget>("bestCard"));
        VERIFY_CONTAINS(label("remarks"), "80 from 100 / (1 + loss 0.25)");

        for (const auto& [action, says] :
             {std::pair("incrementAction", "nothing to convert"), {"standAloneAction", "nothing to convert"}}) {
            open(action);
            VERIFY_CONTAINS(label("summary"), says);
            click(find<QPushButton>("cancelButton"));
        }
        open("publishAction");
        type("modelName", "a b");
        VERIFY_CONTAINS(label("notes"), "W&B takes only");
    }

    void foldersOpenByMenuAndByDropping()
    {
        find<QAction>("openAction")->trigger();
        find<QFileDialog>()->selectFile((*m_dir / "language").c_str());
        QMetaObject::invokeMethod(find<QFileDialog>(), "accept");
        settle();
        QCOMPARE(label("runName"), "tiny-gpt");

        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile((*m_dir / "classifier/diverged").c_str())});
        QDragEnterEvent enter({5, 5}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QDropEvent drop(QPoint(5, 5), Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QCoreApplication::sendEvent(m_window.get(), &enter);
        QCoreApplication::sendEvent(m_window.get(), &drop);
        settle();
        QCOMPARE(label("runName"), "diverged");

        m_window->session().open(place("missing"));
        settle();
        VERIFY_CONTAINS(label("bannerText"), "missing: cannot open");
        QCOMPARE(label("runName"), "diverged");
    }

    void aDeviceThatIsAbsentIsAnError()
    {
        openSamples("overfit");
        QTest::keyClick(find<QComboBox>("deviceChooser"), Qt::Key_End);
        clickTool("validateAction");
        Task asking;
        const bool hasGpu = must(TestService().ask(DevicesRequest(), asking)).devices.size() > 1;
        VERIFY_CONTAINS(label("bannerText"), hasGpu ? "on cuda:0" : "device 'cuda' is not available");
    }

    void aRunBehindALinkIsShownAndPrunedThere()
    {
        const TestDir scratch;
        scratch.writeRun("job", {4, 3, 2, 1});
        scratch.write("job/optimizer_step_1.pt", weights(1));
        m_dir->link("classifier/linked", scratch / "job");
        openSamples("linked");
        VERIFY_CONTAINS(label("folderTotals"), "5 runs");
        clickTool("pruneAction");
        VERIFY_CONTAINS(row("optimizer_step_1.pt", "planTree"), "goes with step_1.pt");
        agree();
        QVERIFY(!scratch.has("job/optimizer_step_1.pt"));
        clickTool("undoAction");
        agree();
        QVERIFY(scratch.has("job/optimizer_step_1.pt"));
        QCOMPARE(rowNames("checkpointTable"), "step_1.pt step_2.pt step_3.pt step_4.pt");
    }

    void aSeriesWithNoEvidenceIsSettledInOneStep()
    {
        for (unsigned i = 1; i <= 5; ++i)
            m_dir->write(fmt::format("members/model_{}.pt", i), network(i, 1));
        openSamples("members");
        VERIFY_CONTAINS(label("seriesEvidence"), "no rule removes them, since their weights are unrelated");
        click(find<QPushButton>("markSaves"));
        VERIFY_CONTAINS(label("seriesEvidence"), "marked as saves");
        clickTool("pruneAction");
        agree();
        QVERIFY(!m_dir->has("members/model_1.pt"));
        clickRow("checkpointTable", "model_5.pt");
        find<QAction>("spareAction")->trigger();
        settle();
        VERIFY_CONTAINS(label("seriesEvidence"), "never to be pruned");
        click(find<QPushButton>("unmarkSeries"));
        VERIFY_CONTAINS(label("seriesEvidence"), "unrelated");
    }

    void lostPinsAndOrphansAreSettledFromTheRunsPage()
    {
        const TestDir& dir = *m_dir;
        const TestService service;
        Task task;
        for (int step = 1; step <= 3; ++step)
            dir.write(fmt::format("amiss/step_{}.pt", step), trainedWeights(step));
        mustApply(service, service.plan(PinRequest{.checkpoints = {dir / "amiss/step_1.pt"}}, task));
        mustApply(
            service,
            service.plan(
                CompressRequest{.paths = {dir / "amiss"}, .level = 6, .force = true, .compression = Compression::Delta},
                task));
        std::filesystem::remove(dir / "amiss/step_1.pt.cairn");
        openSamples("amiss");
        VERIFY_CONTAINS(label("problems"), "On hold");
        click(find<QPushButton>("unpinLost"));
        VERIFY_CONTAINS(label("problems"), "The run still holds the data of step_1.pt.cairn");
        QVERIFY(!find<QPushButton>("unpinLost")->isVisible());

        click(find<QPushButton>("restoreOrphans"));
        agree();
        QVERIFY(contentsOf(dir / "amiss/step_1.pt") == trainedWeights(1));
        click(find<QPushButton>("deleteOrphans"));
        agree();
        QVERIFY(!find<QLabel>("problems")->isVisible());
    }

    void aStalledDiskBlocksNothingAndCanBeCancelled()
    {
        openSamples("overfit");
        m_diskStalls = true;
        find<QAction>("validateAction")->trigger();
        QTRY_VERIFY(find<QPushButton>("cancelJob")->isVisible());
        QTest::mouseClick(find<QPushButton>("cancelJob"), Qt::LeftButton);
        m_diskStalls = false;
        m_diskStalls.notify_all();
        settle();
        VERIFY_CONTAINS(row("epoch_240.pt"), "|Unchecked");
        QVERIFY(!find<QLabel>("bannerText")->isVisible());
        QVERIFY(!find<QPushButton>("cancelJob")->isVisible());
    }
};

QTEST_MAIN(WindowTest)
#include "tst_window.moc"
