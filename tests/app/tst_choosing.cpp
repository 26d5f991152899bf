// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/chartgrid.h"
#include "app/plots/metricplot.h"
#include "app/plots/sweepplots.h"
#include "app/views/sampleviews.h"
#include "app/windowdriver.h"
#include "base/text.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDesktopServices>
#include <QDialog>
#include <QLineEdit>
#include <QMenu>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QToolButton>
#include <QTreeWidget>

using namespace cairn;
using namespace cairn::app;
using namespace cairn::test;

/// Chooses the best model as a user would: from a sweep's charts and leaderboard, by its samples, and by evaluating.
class ChoosingTest : public WindowDriver {
    Q_OBJECT

public Q_SLOTS:
    void play(const QUrl& url) { m_played = contentsOf(url.toLocalFile().toStdString()); }

private:
    static constexpr const char* winner = "adam-lr0.01-seed2";

    void open(const char* sample, Page page)
    {
        if (!m_dir->has(sample))
            m_dir->copy(Path("resources/samples") / sample, sample);
        m_window->session().open(place(sample));
        settle();
        go(page);
    }

    ChartGrid& grid() const { return *find<ChartGrid>(); }
    const Chart& chart(const ChartTags& tags = {"val/loss"}) const
    {
        const ChartPicture* picture = grid().pictureOf(tags);
        if (!picture)
            throw std::runtime_error("it has not been drawn: " + tags[0]);
        return picture->chart;
    }

    void key(QWidget* widget, Qt::Key pressed) const
    {
        QTest::keyClick(widget, pressed);
        settle();
    }

    void clickAt(QWidget* widget, QPoint position) const
    {
        QTest::mouseClick(widget, Qt::LeftButton, {}, position);
        settle();
    }

    void hover(QWidget* widget, QPoint position) const
    {
        QTest::mouseMove(m_window->windowHandle(), widget->mapTo(m_window.get(), position));
        settle();
    }

    void drag(QWidget* widget, QPointF from, QPointF to, Qt::KeyboardModifiers modifiers = {}) const
    {
        QTest::mousePress(widget, Qt::LeftButton, modifiers, from.toPoint());
        QTest::mouseRelease(widget, Qt::LeftButton, modifiers, to.toPoint());
        settle();
    }

    void tick(const char* name, int row, int column = 0) const
    {
        const auto* view = find<QAbstractItemView>(name);
        const QRect cell = view->visualRect(view->model()->index(row, column));
        clickAt(view->viewport(), {cell.left() + 11, cell.center().y()});
    }

    void choose(QMenu* menu, const QString& text) const
    {
        for (QAction* action : menu->actions()) {
            if (action->text().remove('&') == text)
                return clickAt(menu, menu->actionGeometry(action).center());
        }
        throw std::runtime_error("the menu has no " + text.toStdString());
    }

    QString headings() const
    {
        const QAbstractItemModel* model = find<QTableView>("leaderboard")->model();
        QStringList titles;
        for (int column = 0; column < model->columnCount(); ++column)
            titles << model->headerData(column, Qt::Horizontal).toString();
        return titles.join('|');
    }

    qsizetype selectedRuns() const { return find<QTableView>("leaderboard")->selectionModel()->selectedRows().size(); }
    const SampleGrid& samples() const { return find<SampleModel>()->grid(); }

    void clickSample(int row, int column) const
    {
        const auto* table = find<SampleTable>();
        clickAt(table->viewport(), table->visualRect(table->model()->index(row, column)).center());
    }

    DecodedSample decoded(int row, int column) const
    {
        find<SampleStore>()->get(*samples().at(row, column), 64);
        settle();
        return *find<SampleStore>()->get(*samples().at(row, column), 64);
    }

    /// It runs with a checkpoint, its step and a folder for samples.
    void describeEvaluation(const std::string& script) const
    {
        const Path file = m_dir->write("score.sh", script);
        clickTool("evaluateAction");
        find<QLineEdit>("evaluationCommand")->setText(QString("sh %1 {checkpoint} {step} {out}").arg(file.c_str()));
        settle();
    }

    std::string m_played;

private Q_SLOTS:
    void theWinnerIsNamedExplainedAndExportedInTwoClicks()
    {
        open("sweep", Page::Overview);
        VERIFY_CONTAINS(spoken("leaderCard"), winner);
        VERIFY_CONTAINS(spoken("leaderCard"), "lowest val/loss");
        QCOMPARE(headings(), "Run|val/loss ↓|At|Last|lr|optimizer|seed|Trend|Size|Health|Written|Read");
        QCOMPARE(nameOf(m_window->session().currentRunPath()), winner);
        QVERIFY(rowNames("runTree").startsWith("adam-lr0.003-seed1 adam-lr0.003-seed2 adam-lr0.01-seed1"));
        click(find<QPushButton>("exportBest"));
        agree();
        VERIFY_CONTAINS(contentsOf(*m_dir / "sweep" / winner / "export/README.md"), "- optimizer: ");
    }

    void columnsAreChosenAndFollowTheFilter()
    {
        open("sweep", Page::Overview);
        type("runFilter", "lr < 0.01 optimizer=ADAM");
        QCOMPARE(rowNames("leaderboard").count("adam-lr0.003"), 2);
        QCOMPARE(headings(), "Run|val/loss ↓|At|Last|seed|Trend|Size|Health|Written|Read");
        type("runFilter", "lr>=1e-2 seed!=1 val/accuracy>0");
        QCOMPARE(find<QTableView>("leaderboard")->model()->rowCount(), 4);
        type("runFilter", "");
        click(find<QPushButton>("chooseColumns"));
        type("columnSearch", "val/");
        for (const int column : {2, 3, 4, 5}) {
            tick("columnList", 0, column);
            tick("columnList", 1, column);
        }
        key(find<QDialog>(), Qt::Key_Escape);
        VERIFY_CONTAINS(headings().toStdString(), "|seed|best val/loss|best val/accuracy|last val/loss|");
        QCOMPARE_GT(find<QTableView>("leaderboard")->horizontalScrollBar()->maximum(), 0);
    }

    void brushingSelectsRunsAndTheyArePlottedTogether()
    {
        open("sweep", Page::Overview);
        auto* parallel = find<ParallelPlot>();
        const QPolygonF best = parallel->shapeOf(0);
        const QPointF reach(0, 5);
        drag(parallel, best[0] - reach, best[0] + reach);
        QCOMPARE(selectedRuns(), 4);
        drag(parallel, best[1] - reach, best[1] + reach, Qt::ControlModifier);
        QCOMPARE(selectedRuns(), 2);
        auto* scatter = find<ScatterPlot>();
        const double x = scatter->shapeOf(0)[0].x();
        drag(scatter, {x - 5, 1}, {x + 5, scatter->height() - 1.0});
        QCOMPARE(selectedRuns(), 4);
        click(find<QPushButton>("plotTogether"));
        QCOMPARE(chart().lines.size(), 4U);
    }

    void aLargeSweepIsPlottedWhole()
    {
        constexpr std::size_t runs = 60;
        for (std::size_t run = 0; run < runs; ++run) {
            m_dir->writeRun(fmt::format("large/run{}", run), {2, 1 + double(run)});
            m_dir->write(fmt::format("large/run{}/config.yaml", run), fmt::format("width: {}\n", run % 4));
        }
        open("large", Page::Overview);
        QTRY_COMPARE(find<ParallelPlot>()->axes().runs.size(), runs);
        QVERIFY(find<ScatterPlot>()->isVisible());
    }

    void chartsAreSearchedPinnedCombinedAndMaximised()
    {
        open("sweep", Page::Charts);
        QCOMPARE(grid().cards().size(), 30U);
        QCOMPARE(chart().lines.size(), 12U);
        QVERIFY(!grid().pictureOf(grid().cards().back().tags));
        std::set<QRgb> colors;
        for (const auto& [run, ink] : m_window->session().sweep().inks())
            colors.insert(ink.color().rgb());
        QCOMPARE(colors.size(), 12U);

        const QRect second = grid().cards().at(1).area;
        clickAt(grid().viewport(), second.topRight() + QPoint(-38, 16));
        QCOMPARE(grid().cards().at(0).tags.at(0), "val/accuracy");
        type("tagSearch", "loss$");
        click(find<QToolButton>("combineTags"));
        QCOMPARE(grid().cards().size(), 3U);
        QCOMPARE(chart({"val/loss", "train/loss"}).lines.size(), 24U);
        click(find<QCheckBox>("legendTraining"));
        QCOMPARE(chart({"val/loss", "train/loss"}).lines.size(), 12U);
        QVERIFY(!find<QCheckBox>("sidebarTraining")->isChecked());

        hover(grid().viewport(), grid().cards().at(0).area.center());
        key(&grid(), Qt::Key_M);
        QCOMPARE(grid().cards().size(), 1U);
        QCOMPARE(grid().cards()[0].area.height(), grid().viewport()->height());
        drag(grid().viewport(), {300, 200}, {400, 200});
        QCOMPARE_GT(chart(grid().cards()[0].tags).x.low, 100.0);
        key(&grid(), Qt::Key_Escape);
        QCOMPARE(grid().cards().size(), 2U);
    }

    void runsAreHiddenHighlightedAndReadOut()
    {
        open("sweep", Page::Charts);
        const Point last = chart().lines.at(0).values.points().back();
        const QPoint onLine =
            grid().pictureOf({"val/loss"})->placeOf(last).toPoint() + plotAreaOf(grid().cards().at(0).area).topLeft();
        hover(grid().viewport(), onLine);
        QCOMPARE(label("readOutHeading"), "val/loss at 400");
        const auto* legend = find<QTreeWidget>("legend");
        QCOMPARE(legend->topLevelItem(0)->text(1).toStdString(), formatNumber(last.value));
        QCOMPARE(m_window->session().sweep().highlighted().size(), 1U);
        hover(legend->viewport(), legend->visualItemRect(legend->topLevelItem(0)).center());
        QCOMPARE(nameOf(*m_window->session().sweep().highlighted().begin()), winner);

        tick("legend", 0);
        QCOMPARE(chart().lines.size(), 11U);
        tick("runTree", 11);
        QCOMPARE(chart().lines.size(), 10U);
        clickRow("runTree", "sgd-lr0.01-seed1");
        QCOMPARE(chart().lines.size(), 1U);
        click(find<QToolButton>("showAllRuns"));
        QCOMPARE(chart().lines.size(), 12U);
    }

    void seedsAreGroupedAndTheViewComesBack()
    {
        open("sweep", Page::Charts);
        key(find<QComboBox>("colorBy"), Qt::Key_Down);
        std::set<QRgb> colors;
        for (const auto& [run, ink] : m_window->session().sweep().inks())
            colors.insert(ink.color().rgb());
        QCOMPARE(colors.size(), 3U);
        find<QMenu>("groupMenu")->popup({});
        choose(find<QMenu>("groupMenu"), "All but the Seed");
        QCOMPARE(chart().lines.size(), 6U);
        const ChartLine& line = chart().lines[0];
        QCOMPARE_LT(line.lowest[3].value, line.highest[3].value);
        QCOMPARE(line.values.points()[3].value, (line.lowest[3].value + line.highest[3].value) / 2);
        key(&grid(), Qt::Key_P);
        go(Page::Configuration);
        clickRow("runTree", "sgd-lr0.01-seed1");
        QCOMPARE(row("lr", "configurationTable"), "lr|0.01|0.003, 0.03");

        m_window->close();
        launch();
        open("sweep", Page::Charts);
        QCOMPARE(nameOf(m_window->session().currentRunPath()), "sgd-lr0.01-seed1");
        QCOMPARE(grid().cards().size(), 31U);
        QCOMPARE(chart().lines.size(), 6U);
    }

    void samplesAreBrowsedHeldSideBySidePinnedAndPromoted()
    {
        open("painter", Page::Samples);
        QCOMPARE(samples().tags.join(' '), "samples/flower samples/moon samples/waves");
        QCOMPARE(samples().moments.size(), 6U);
        clickSample(0, 1);
        key(find<SampleTable>(), Qt::Key_Right);
        key(find<SampleTable>(), Qt::Key_S);
        key(find<QWidget>("sampleViewer"), Qt::Key_Down);
        VERIFY_CONTAINS(spoken("heldSample"), "samples/moon · step_300.pt");
        VERIFY_CONTAINS(spoken("currentSample"), "samples/moon · step_400.pt");
        click(find<QPushButton>("pinActionButton"));
        VERIFY_CONTAINS(spoken("currentSample"), "pinned");
        click(find<QPushButton>("promoteActionButton"));
        VERIFY_CONTAINS(row("checkpoint", "rivalTable"), "checkpoint|step_400.pt|step_");
        VERIFY_CONTAINS(row("train/loss", "rivalTable"), "|worse");
        click(find<QCheckBox>("weightsOnly"));
        agree();
        VERIFY_CONTAINS(spoken("currentSample"), "best");

        key(find<QWidget>("sampleViewer"), Qt::Key_Escape);
        const int width = find<SampleTable>()->columnWidth(0);
        key(find<SampleTable>(), Qt::Key_Plus);
        QCOMPARE_GT(find<SampleTable>()->columnWidth(0), width);
        click(find<QCheckBox>("unsavedSteps"));
        QCOMPARE(samples().moments.size(), 12U);
    }

    void loggedMediaAreShownAndBadOnesExplained()
    {
        for (const int step : {10, 20})
            m_dir->write(fmt::format("media/step_{}.pt", step), trainedWeights(step));
        m_dir->copy("tests/fixtures/media/tensorboard", "media");
        const std::string png = contentsOf(sourcePath("resources/samples/painter/samples/step_0100_moon.png"));
        m_dir->write("media/samples/step_10.png", png.substr(0, png.size() / 2));
        QImage vast(8000, 8000, QImage::Format_Mono);
        vast.fill(0);
        QVERIFY(vast.save((*m_dir / "media/samples/step_20.png").c_str()));
        open("media", Page::Samples);
        QCOMPARE(samples().tags.join(' '), "faces/a samples speech story");
        QCOMPARE(decoded(0, 1).fullSize, QSize(6, 4));
        QCOMPARE(decoded(1, 0).problem, "The image is damaged or cut off.");
        QCOMPARE(decoded(1, 1).problem, "Too large to show: 8000 × 8000 pixels.");
        QCOMPARE(decoded(3, 0).text, "<b>Once</b> upon step 10");
        QDesktopServices::setUrlHandler("file", this, "play");
        clickSample(2, 0);
        key(find<SampleTable>(), Qt::Key_Return);
        QDesktopServices::unsetUrlHandler("file");
        QVERIFY(m_played.starts_with("RIFF"));
    }

    void anEvaluationScoresCheckpointsAndAddsSamples()
    {
        open("painter", Page::Review);
        describeEvaluation("case $2 in\n"
                           "200) echo no memory >&2; exit 3;;\n"
                           "300|500) echo at $2 > $3/story.txt; printf '{\"fid\": %s}' $2;;\n"
                           "*) echo '{\"seconds\": 1}';;\n"
                           "esac");
        agree();
        VERIFY_CONTAINS(label("bannerText"),
                        "failed for 1 of 6 checkpoints. step_200.pt: the command exited with status 3");
        VERIFY_CONTAINS(spoken("bestCard"), "2 of 6 scored, step_300.pt, lowest fid (300)");
        const MetricPlot& plot = *find<MetricPlot>("plot");
        const double axis = plot.canvas().frames(plot.plot()).back().area.bottom();
        for (const Marker& marker : plot.markers())
            QCOMPARE(plot.positionOf(marker).y() > axis, marker.step != 300 && marker.step != 500);
        click(find<QPushButton>("bannerAction"));
        QCOMPARE(find<QPlainTextEdit>("evaluationLog")->toPlainText(), "no memory\n");
        key(find<QDialog>(), Qt::Key_Escape);
        go(Page::Samples);
        QCOMPARE(samples().tags.at(0), "evaluation/story");
        QCOMPARE(decoded(0, 4).text, "at 500");
    }

    void theUnscoredOrEachNewOneCanBeEvaluated()
    {
        m_dir->writeRun("live", {2, 1});
        m_dir->write("live/step_3.pt", weights(3));
        openSamples("live");
        describeEvaluation("printf '{\"fid\": %s}' $2");
        key(find<QComboBox>("evaluationScope"), Qt::Key_Down);
        VERIFY_CONTAINS(row("live/step_3.pt", "planTable"), "Evaluate|");
        QCOMPARE(label("summary"), "Runs the command on 1 checkpoint.");

        key(find<QComboBox>("evaluationScope"), Qt::Key_Down);
        m_dir->write("live/step_4.pt", weights(4));
        m_dir->setAge("live/step_4.pt", 3600);
        QTest::mouseClick(find<QPushButton>("applyButton"), Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(!row("step_4.pt").empty(), 60'000);
        JobRunner& jobs = m_window->session().jobs();
        QTRY_COMPARE_WITH_TIMEOUT(label("bannerText"), "Evaluated 1 checkpoint.", 60'000);
        jobs.cancel(jobs.statuses().at(0).id); // it would go on waiting
        settle();
        const Run& run = m_window->session().current()->run;
        QCOMPARE(run.checkpoints.at(3).metric("fid").value_or(0), 4.0);
        QVERIFY(!run.checkpoints.at(2).metric("fid"));
    }

    void evaluationsQueueAndCanBeCancelled()
    {
        open("painter", Page::Review);
        press(Qt::CTRL | Qt::Key_J);
        describeEvaluation("sleep 100");
        const JobRunner& jobs = m_window->session().jobs();
        const auto isDoing = [&](std::string_view activity) {
            return std::ranges::any_of(jobs.statuses(),
                                       [&](const auto& job) { return job.progress.activity.starts_with(activity); });
        };
        QTest::mouseClick(find<QPushButton>("applyButton"), Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(isDoing("Evaluating: 0 of 6"), 60'000);
        QTRY_VERIFY(!m_window->findChild<QDialog*>());
        find<QAction>("evaluateAction")->trigger(); // it remembers the command
        QTRY_VERIFY_WITH_TIMEOUT(find<QPushButton>("applyButton")->isEnabled(), 60'000);
        QTest::mouseClick(find<QPushButton>("applyButton"), Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(isDoing("Waiting for an earlier evaluation"), 60'000);
        for (const std::size_t left : {1, 0}) {
            QTest::mouseClick(find<QPushButton>("cancelSelected"), Qt::LeftButton);
            QTRY_COMPARE_WITH_TIMEOUT(jobs.statuses().size(), left, 60'000);
        }
        settle();
        VERIFY_CONTAINS(label("bannerText"), "Cancelled");
    }

    void howAFolderWasLeftInVersion1IsStillRead()
    {
        const Settings settings(m_dir->copy("tests/fixtures/settings-v1-folders.ini", "cairn.ini").c_str());
        const FolderView view = settings.viewOf("/runs");
        QCOMPARE(view.currentRun, Path("/runs/a"));
        QCOMPARE(view.choices.pinnedCharts.at(0).at(1), "train/loss");
        QCOMPARE(view.choices.columns.value().at(0), "best:val/loss");
        QCOMPARE(view.choices.groupBy.at(0), "lr");
        QCOMPARE(settings.evaluationCommand(), "score {checkpoint}");
    }

    void pointingAtAnOverlaidCurveHighlightsItsRun()
    {
        open("sweep", Page::Review);
        clickRow("runTree", "sgd-lr0.003-seed1", Qt::ControlModifier);
        auto* plot = find<MetricPlot>("plot");
        const Frame frame = plot->canvas().frames(plot->plot()).at(0);
        const Point point = frame.panel->curves.back().raw.points().at(30);
        hover(plot, QPointF(frame.xPixel(point.step), frame.yPixel(point.value)).toPoint());
        QVERIFY(m_window->session().sweep().highlighted().contains(place("sweep/sgd-lr0.003-seed1")));
    }

    void theReviewKeepsToWhatMatters()
    {
        std::vector<double> losses(60, 2.0);
        losses[44] = 1;
        m_dir->writeRun("long", losses);
        m_dir->write("long/log.csv", contentsOf(*m_dir / "long/log.csv") + "70,0.5\n");
        openSamples("long");
        const auto* table = find<QTableView>("checkpointTable");
        QVERIFY(table->viewport()->rect().contains(table->visualRect(table->model()->index(44, 0)).center()));
        QVERIFY(!find<QWidget>("inspector")->isVisible());
        VERIFY_CONTAINS(spoken("bestCard"), "the curve's best is 0.5, at 70");
        QCOMPARE(find<MetricPlot>("plot")->plot().peak.value_or(Point()).step, 70.0);
        clickRow("checkpointTable", "step_45.pt");
        QVERIFY(find<QWidget>("inspector")->isVisible());
        const auto isEntry = [](const QAction* action) { return action->isVisible() && !action->isSeparator(); };
        QCOMPARE_LE(std::ranges::count_if(find<QMenu>("contextMenu")->actions(), isEntry), 15);

        press(Qt::CTRL | Qt::Key_D);
        QVERIFY(find<QTimer>("bannerTimer")->isActive());
        find<QTimer>("bannerTimer")->start(0);
        QTRY_VERIFY(!find<QWidget>("banner")->isVisible());
    }
};

QTEST_MAIN(ChoosingTest)
#include "tst_choosing.moc"
