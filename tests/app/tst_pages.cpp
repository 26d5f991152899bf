// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/histogramview.h"
#include "app/plots/layerviews.h"
#include "app/plots/metricplot.h"
#include "app/plots/treemapview.h"
#include "app/windowdriver.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QMessageBox>
#include <QPushButton>
#include <QScrollBar>
#include <QSlider>
#include <QSplitter>
#include <QTabBar>
#include <QTableView>
#include <QToolButton>

#include <algorithm>
#include <numeric>

using namespace cairn;
using namespace cairn::app;
using namespace cairn::test;

/// Looks at every page of the real window.
class PagesTest : public WindowDriver {
    Q_OBJECT

private:
    MetricPlot& plot() const { return *find<MetricPlot>("plot"); }
    Marker markerAt(double step) const { return *std::ranges::find(plot().markers(), step, &Marker::step); }
    QString selection() const
    {
        std::vector<Path> paths = m_window->session().selection();
        std::ranges::transform(paths, paths.begin(), withoutOrigin);
        return m_dir->names(paths).remove("classifier/overfit/");
    }

    void key(QWidget* widget, Qt::Key pressed) const
    {
        QTest::keyClick(widget, pressed);
        settle();
    }

    void chooseTab(const char* tabs, int index) const
    {
        QTabBar* bar = find<QTabWidget>(tabs)->tabBar();
        QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(index).center());
        settle();
    }

    void sortBy(const char* table, int column) const
    {
        QHeaderView* header = find<QTableView>(table)->horizontalHeader();
        QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, {header->sectionViewportPosition(column) + 20, 5});
        settle();
    }

    std::string exported(QKeyCombination keys, const char* name) const
    {
        press(keys);
        find<QFileDialog>()
            ->findChild<QLineEdit*>("fileNameEdit")
            ->setText((m_dir->path().parent_path() / name).c_str());
        QMetaObject::invokeMethod(find<QFileDialog>(), "accept");
        settle();
        return contentsOf(m_dir->path().parent_path() / name);
    }

private Q_SLOTS:
    void theOverviewAnswersAndEachAnswerActs()
    {
        openSamples();
        VERIFY_CONTAINS(spoken("leaderCard"), "Best of 4 runs, overfit/epoch_100.pt");
        VERIFY_CONTAINS(row("classifier/overfit", "leaderboard"), "|val_loss ↓|0.4245|400|0.7236|");
        click(find<QWidget>("leaderCard"));
        QCOMPARE(selection(), "epoch_100.pt");
        go(Page::Overview);
        click(find<QWidget>("folderHealthCard"));
        QCOMPARE(label("checkpointName"), "checkpoint-80");
        VERIFY_CONTAINS(label("findings"), "Copy it again, or resume from an earlier one");
        go(Page::Overview);
        click(find<QWidget>("reclaimCard"));
        QVERIFY(find<QCheckBox>("allRuns")->isChecked());
        agree();
        QVERIFY(!m_dir->has("language/tiny-gpt/checkpoint-80"));
        QVERIFY(!m_dir->has("classifier/crashed/checkpoint-280-tmp"));
    }

    void theOverviewFollowsAPromotionAndNotOneRunsRanking()
    {
        m_dir->writeRun("sweep/a", {1, 5});
        m_dir->writeRun("sweep/b", {2, 3});
        Task task;
        const TestService other;
        mustApply(other, other.plan(RankRequest{*m_dir / "sweep/a", {"val_loss", Direction::Max}}, task));
        m_window->session().open(place("sweep"));
        settle();
        QCOMPARE(rowNames("leaderboard"), "a b");

        mustApply(other, other.plan(PromoteRequest{*m_dir / "sweep/a/step_2.pt"}, task));
        m_window->session().refresh();
        settle();
        VERIFY_CONTAINS(spoken("leaderCard"), "b/step_1.pt");
        VERIFY_CONTAINS(row("a", "leaderboard"), "a promoted|5|");
    }

    void aDialogPlansForARunAsRecoveryLeavesIt()
    {
        m_dir->writeRun("cut", {4, 3, 2, 1});
        m_dir->write(
            "cut/.cairn/journal/1-a.json",
            R"({"version": 1, "operation": "prune", "status": "started", "steps": [{"kind": "trash", "path": "step_1.pt"}]})");
        m_dir->move("cut/step_1.pt", "cut/.cairn/trash/1-a/step_1.pt");
        openSamples("cut");
        clickTool("pruneAction");
        VERIFY_CONTAINS(row("step_1.pt", "planTree"), "Remove|");
        agree();
        VERIFY_CONTAINS(label("bannerText"), "Moved 2 items");
    }

    void theLeaderboardSortsFiltersAndShowsWhatDiffers()
    {
        struct Trial {
            const char* name;
            double rate;
            double loss;
        };
        const std::vector<Trial> trials{
            {.name = "a", .rate = 0.1, .loss = 3.0},
            {.name = "b", .rate = 0.01, .loss = 1.0},
            {.name = "c", .rate = 0.5, .loss = 2.0},
        };
        for (const auto& [name, rate, loss] : trials) {
            m_dir->writeRun(Path("sweep") / name, {4, loss});
            m_dir->write(Path("sweep") / name / "config.yaml", fmt::format("seed: 1\noptimizer:\n  lr: {}\n", rate));
        }
        m_dir->setAge("sweep/c/log.csv", 1);
        m_window->session().open(place("sweep"));
        settle();
        QCOMPARE(rowNames("leaderboard"), "b c a");
        VERIFY_CONTAINS(row("c", "leaderboard"), "c training|");
        const QAbstractItemModel* model = find<QTableView>("leaderboard")->model();
        QCOMPARE(model->headerData(4, Qt::Horizontal).toString(), "optimizer/lr");
        sortBy("leaderboard", 4);
        QCOMPARE(rowNames("leaderboard"), "b a c");
        press(Qt::CTRL | Qt::Key_F);
        QVERIFY(find<QLineEdit>("runFilter")->hasFocus());
        type("runFilter", "lr=0.5");
        QCOMPARE(rowNames("leaderboard"), "c");
        type("runFilter", "");

        clickRow("leaderboard", "a");
        clickRow("leaderboard", "c", Qt::ControlModifier);
        click(find<QPushButton>("compareBests"));
        QCOMPARE(row("optimizer/lr", "sideBySideTable"), "optimizer/lr|config|0.1|0.5|differs");
        VERIFY_CONTAINS(row("val_loss", "sideBySideTable"), "|B is better");
        QVERIFY(find<QTableView>("sideBySideTable")->isVisible());
        clickRow("runTree", "b");
        clickRow("runTree", "a", Qt::ControlModifier);
        clickRow("runTree", "c", Qt::ControlModifier);
        const std::size_t color = plot().plot().panels.at(0).curves.at(2).color;
        clickRow("runTree", "a", Qt::ControlModifier);
        const std::vector<Plot::Curve>& curves = plot().plot().panels.at(0).curves;
        QCOMPARE(curves.size(), 2U);
        QCOMPARE(curves[1].label, "c · val_loss");
        QCOMPARE(curves[1].color, color);
        QCOMPARE_NE(curves[0].color, color);
        clickRow("runTree", "b");
        QCOMPARE(plot().plot().panels.at(0).curves.size(), 1U);
    }

    void markersAndRowsSelectEachOther()
    {
        openSamples("overfit");
        sortBy("checkpointTable", 3);
        QVERIFY(rowNames("checkpointTable").startsWith("epoch_100.pt")); // by val_loss
        QTest::mouseClick(&plot(), Qt::LeftButton, {}, plot().positionOf(markerAt(640)));
        QCOMPARE(find<QTableView>("checkpointTable")->selectionModel()->selectedRows().value(0).data().toString(),
                 "epoch_160.pt");
        clickRow("checkpointTable", "epoch_060.pt");
        QVERIFY(markerAt(240).selected);
        QVERIFY(!markerAt(640).selected);
        QCOMPARE(markerAt(400).symbol, Symbol::Best);
        QCOMPARE(markerAt(960).symbol, Symbol::Latest);

        const QPoint end = plot().positionOf(markerAt(320)) + QPoint(10, 30);
        QTest::mousePress(&plot(), Qt::LeftButton, {}, plot().positionOf(markerAt(160)) - QPoint(10, 0));
        QTest::mouseMove(&plot(), end);
        QTest::mouseRelease(&plot(), Qt::LeftButton, {}, end);
        QCOMPARE(selection(), "epoch_040.pt epoch_060.pt epoch_080.pt");
        press(Qt::CTRL | Qt::Key_I);
        QCOMPARE(markerAt(160).symbol, Symbol::Pinned);

        clickTool("pruneAction");
        QCOMPARE(std::ranges::count_if(find<MetricPlot>("previewPlot")->markers(), &Marker::doomed), 6);
        QVERIFY(markerAt(80).doomed);
        QVERIFY(!markerAt(160).doomed);
        key(find<QDialog>(), Qt::Key_Escape);
        QVERIFY(!markerAt(80).doomed);
    }

    void thePlotStacksSmoothsZoomsAndChangesItsAxis()
    {
        openSamples("overfit");
        QCOMPARE(plot().plot().panels.size(), 2U);
        QCOMPARE(plot().plot().panels[0].curves.size(), 2U);
        find<QMenu>("metricMenu")->popup({});
        find<QMenu>("metricMenu")->actions().at(0)->trigger();
        find<QMenu>("metricMenu")->close();
        settle();
        QCOMPARE(plot().plot().panels.size(), 1U);
        QCOMPARE(plot().plot().panels[0].group, "acc");

        key(find<QSlider>("smoothing"), Qt::Key_End);
        QVERIFY(plot().plot().panels[0].curves[0].smooth);
        click(find<QToolButton>("logScale"));
        QVERIFY(plot().canvas().frames(plot().plot()).at(0).logarithmic);
        key(find<QComboBox>("axis"), Qt::Key_Down);
        QCOMPARE(plot().plot().xOf(400), 100.0);
        key(&plot(), Qt::Key_Plus);
        const Span zoomed = plot().range();
        key(&plot(), Qt::Key_Right);
        QVERIFY(plot().isZoomed());
        QCOMPARE_GT(plot().range().low, zoomed.low);
        click(find<QToolButton>("resetZoom"));
        QVERIFY(!plot().isZoomed());
    }

    void aRunRemembersItsRankingAndItsValidations()
    {
        openSamples("overfit");
        clickTool("validateAction");
        key(find<QComboBox>("rankMetric"), Qt::Key_End);
        QCOMPARE(find<QComboBox>("rankMetric")->currentText(), "train_loss");
        key(find<QComboBox>("rankDirection"), Qt::Key_Down);
        m_dir->setAge("classifier/overfit/epoch_040.pt", 5000);
        launch();
        openSamples("overfit");
        VERIFY_CONTAINS(spoken("bestCard"), "epoch_020.pt, highest train_loss");
        VERIFY_CONTAINS(row("epoch_020.pt"), "|Sound");
        VERIFY_CONTAINS(row("epoch_040.pt"), "|Unchecked");
    }

    void thePlotAndTheTableAreExported()
    {
        openSamples("overfit");
        QCOMPARE(QImage::fromData(QByteArray::fromStdString(exported(Qt::CTRL | Qt::Key_E, "a.png"))).width(),
                 2 * plot().width());
        QVERIFY(exported(Qt::CTRL | Qt::Key_E, "a.pdf").starts_with("%PDF"));
        VERIFY_CONTAINS(exported(Qt::CTRL | Qt::SHIFT | Qt::Key_E, "a.csv"), "\r\nepoch_100.pt,400,100,0.4245");
    }

    void theInspectorSearchesAndCounts()
    {
        openSamples("overfit");
        clickRow("checkpointTable", "epoch_020.pt");
        VERIFY_CONTAINS(spoken("composition"), "Weights 19.7 kB, Optimizer 39.5 kB, Other");
        QCOMPARE(row("run config/lr", "valueTable"), "run config/lr|0.002");
        type("contentFilter", "HEAD bias");
        QCOMPARE(rowNames("tensorTree"), "model_state_dict/head.bias");
        clickRow("tensorTree", "model_state_dict/head.bias");
        VERIFY_CONTAINS(label("tensorFacts"), "mean");
        clickRow("checkpointTable", "epoch_040.pt"); // the same tensor is followed
        const std::vector<double> counts = find<HistogramView>("histogram")->distribution().counts.at(0);
        QCOMPARE(std::accumulate(counts.begin(), counts.end(), 0.0), 3.0);
    }

    void twoCheckpointsAndAWholeRunAreCompared()
    {
        m_dir->write("x/step_1.pt", safetensors({{"a.w", {1, 2}}, {"same.w", {1}}, {"grown.w", {1}}, {"old.w", {1}}}));
        m_dir->write("x/step_2.pt",
                     safetensors({{"a.w", {2, 4}}, {"same.w", {1}}, {"grown.w", {1, 2}}, {"new.w", {1}}}));
        openSamples("x");
        go(Page::Compare);
        click(find<QPushButton>("compareOffer"));
        QCOMPARE(find<LayerChart>()->layerCount(), 2U);
        QCOMPARE(find<HistogramView>("pairHistogram")->distribution().counts.size(), 2U);
        for (const char* name : {"a.w", "same.w", "new.w", "old.w", "grown.w"}) {
            key(find<QComboBox>("changeFilter"), Qt::Key_Down);
            QCOMPARE(rowNames("differenceTable"), name);
        }

        clickRow("runTree", "diverged");
        chooseTab("compareModes", 1);
        click(find<QPushButton>("measureDrift"));
        QCOMPARE(find<HeatMap>()->layerCount(), 3U);
        QTest::mouseClick(find<HeatMap>(), Qt::LeftButton, {}, {find<HeatMap>()->width() - 5, 5});
        settle();
        VERIFY_CONTAINS(label("sides"), "A is step_280.pt and B is step_320.pt");
    }

    void theDiskPageSelectsAndEachSuggestionOpensItsPlan()
    {
        openSamples();
        go(Page::Disk);
        VERIFY_CONTAINS(label("freeSpace"), "free on this disk");
        auto* map = find<TreemapView>();
        const auto tile = *std::ranges::find_if(map->tiles(), [](const TreemapView::Tile& t) {
            return t.part && t.part->checkpoint && nameOf(t.part->checkpoint->path) == "epoch_100.pt";
        });
        QCOMPARE(tile.part.value_or(DiskNode::Part()).usage, Usage::Protected);
        QTest::mouseClick(map, Qt::LeftButton, {}, tile.area.center().toPoint());
        settle();
        QCOMPARE(selection(), "epoch_100.pt");
        QCOMPARE_LT(find<QWidget>("pruneCard")->y(), find<QWidget>("stripCard")->y());
        QVERIFY(!find<QWidget>("trashCard")->isVisible());
        for (const auto& [card, summary] :
             {std::pair("pruneCard", "Moves "), {"compressCard", "Compresses "}, {"shrinkCard", "Shrinks "}}) {
            click(find<QWidget>(card));
            VERIFY_CONTAINS(label("summary"), summary);
            key(find<QDialog>(), Qt::Key_Escape);
        }
        click(find<QWidget>("stripCard"));
        agree();
        QVERIFY(!m_dir->has("language/tiny-gpt/checkpoint-80/optimizer.pt"));
        click(find<QWidget>("trashCard"));
        VERIFY_CONTAINS(label("summary"), "Emptying the trash");
    }

    void trainingShowsUpWithoutMovingAnything()
    {
        std::vector<double> losses(60, 1.0);
        m_dir->writeRun("live", losses);
        openSamples("live");
        m_window->poller().look();
        settle();
        clickRow("checkpointTable", "step_2.pt");
        QScrollBar* scroll = find<QTableView>("checkpointTable")->verticalScrollBar();
        scroll->setValue(30);
        key(&plot(), Qt::Key_Plus);
        const Span zoomed = plot().range();

        losses.push_back(0.5);
        m_dir->writeRun("live", losses);
        m_dir->writeRun("new", {1});
        m_window->poller().look();
        settle();
        VERIFY_CONTAINS(row("step_61.pt"), "best latest|61|–|0.5000");
        QCOMPARE(plot().plot().panels.at(0).curves.at(0).raw.points().size(), 61U);
        QCOMPARE(selection(), "live/step_2.pt");
        QCOMPARE(scroll->value(), 30);
        QVERIFY(plot().range() == zoomed);
        VERIFY_CONTAINS(label("folderTotals"), "6 runs");

        std::filesystem::remove_all(*m_dir / "live");
        m_window->poller().look();
        settle();
        VERIFY_CONTAINS(label("folderTotals"), "5 runs");
    }

    void jobsAreListedAndClosingDuringAChangeAsks()
    {
        openSamples("overfit");
        press(Qt::CTRL | Qt::Key_J);
        press(Qt::CTRL | Qt::Key_D);
        QCOMPARE(label("bannerText"), "Compare: Select two checkpoints first, with Ctrl.");
        clickTool("compressAction");
        m_diskStalls = true;
        QTest::mouseClick(find<QPushButton>("applyButton"), Qt::LeftButton);
        const QAbstractItemModel* jobs = find<QTableView>("jobTable")->model();
        QCOMPARE(jobs->index(0, 0).data(Qt::AccessibleTextRole).toString(), "running");
        QTimer::singleShot(0, this, [this] { find<QMessageBox>()->defaultButton()->click(); });
        QVERIFY(!m_window->close());
        QTest::mouseClick(find<QPushButton>("cancelSelected"), Qt::LeftButton);
        m_diskStalls = false;
        m_diskStalls.notify_all();
        settle();
        VERIFY_CONTAINS(jobs->index(0, 1).data().toString().toStdString(), "Cancelled");
    }

    void theThemeTheLayoutAndRecentFoldersComeBack()
    {
        openSamples("overfit");
        QCOMPARE_LE(m_window->minimumSizeHint().width(), 1280);
        QCOMPARE_LE(m_window->minimumSizeHint().height(), 680);
        find<QMenu>("themeMenu")->actions().at(2)->trigger();
        settle();
        QVERIFY(plot().grab().toImage().pixelColor(2, 2).lightness() < 64);
        find<QSplitter>("browser")->setSizes({300, 1065});
        m_window->close();
        launch();
        QVERIFY(theme::isDark());
        find<QMenu>("recentMenu")->actions().at(0)->trigger();
        settle();
        QCOMPARE(m_window->session().folder(), place());
        QCOMPARE(find<QSplitter>("browser")->sizes().at(0), 300);
    }

    void everyControlHasAName()
    {
        openSamples("overfit");
        go(Page::Disk);
        clickTool("pruneAction");
        for (const QWidget* widget : m_window->findChildren<QWidget*>()) {
            const auto* button = qobject_cast<const QAbstractButton*>(widget);
            const bool isOurs = !widget->objectName().isEmpty() && !widget->objectName().startsWith("qt_")
                                && !widget->inherits("QTabWidget");
            const bool hasCaption = button && !button->text().isEmpty();
            if (isOurs && (widget->focusPolicy() & Qt::TabFocus) && !widget->isHidden())
                QVERIFY2(hasCaption || !widget->accessibleName().isEmpty(), qPrintable(widget->objectName()));
        }
    }
};

QTEST_MAIN(PagesTest)
#include "tst_pages.moc"
