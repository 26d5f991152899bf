// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/savedrules.h"
#include "app/plots/treemapview.h"
#include "app/views/plantree.h"
#include "app/windowdriver.h"
#include "base/text.h"
#include "base/users.h"
#include "support/trainingrun.h"

#include <QAbstractItemModelTester>
#include <QCheckBox>
#include <QComboBox>
#include <QContextMenuEvent>
#include <QInputDialog>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QRadioButton>
#include <QSpinBox>

#include <numeric>
#include <unistd.h>

using namespace cairn;
using namespace cairn::app;
using namespace cairn::test;

class FreeingTest : public WindowDriver {
    Q_OBJECT

private:
    /// Opens `disk/` in place of the samples.
    void openDisk()
    {
        m_window->session().open(place("disk"));
        settle();
    }

    bool giveAway(const Path& folder, uid_t owner) const
    {
        return std::ranges::all_of(must(listTree(realFileSystem(), *m_dir / folder)), [&](const TreeEntry& entry) {
            return ::lchown(entry.path.c_str(), owner, owner) == 0;
        });
    }

    Snapshot within(const std::string& folder) const
    {
        Snapshot files = m_dir->snapshot(true);
        std::erase_if(files, [&](const auto& file) { return !file.first.starts_with(folder + '/'); });
        return files;
    }

    void rightClick(QWidget* widget, QPoint position) const
    {
        QTest::mousePress(widget, Qt::RightButton, {}, position);
        QContextMenuEvent event(QContextMenuEvent::Mouse, position, widget->mapToGlobal(position));
        QCoreApplication::sendEvent(widget, &event);
        QTest::mouseRelease(widget, Qt::RightButton, {}, position);
        settle();
    }

    void rightClickRow(const char* viewName, const QString& name) const
    {
        const auto* view = find<QAbstractItemView>(viewName);
        rightClick(view->viewport(), view->visualRect(rowNamed(viewName, name)).center());
    }

    void pick(const QString& text, QMenu* menu = nullptr) const
    {
        menu = menu ? menu : find<QMenu>("targetMenu");
        const QList<QAction*> actions = menu->actions();
        const auto action =
            std::ranges::find(actions, text, [](const QAction* each) { return each->text().remove('&'); });
        if (action == actions.end())
            throw std::runtime_error("the menu has no " + text.toStdString());
        (*action)->trigger();
        menu->close();
        settle();
    }

    void toggle(const QString& name) const
    {
        auto* tree = find<PlanTree>();
        tree->setCurrentIndex(rowNamed("planTree", name));
        QTest::keyClick(tree, Qt::Key_Space);
        settle();
    }

    int tickOf(const QString& name) const { return rowNamed("planTree", name).data(Qt::CheckStateRole).toInt(); }

    void choose(const char* box, const QString& text) const
    {
        find<QComboBox>(box)->setCurrentText(text);
        settle();
    }

    void typeTarget() const
    {
        type("archiveTarget", (*m_dir / "cold").c_str());
        QTRY_VERIFY(find<QPushButton>("applyButton")->isEnabled());
    }

    void cancel() const { click(find<QPushButton>("cancelButton")); }

private Q_SLOTS:
    void oneOfThreeOwnersFoldersIsCleaned()
    {
        for (const char* run : {"disk/mine/a", "disk/mine/b", "disk/second/a", "disk/third/a"})
            writeTrainingRun(*m_dir, run, 4);
        if (!giveAway("disk/second", 60001) || !giveAway("disk/third", 60002))
            QSKIP("only root can give files to other owners");
        const Snapshot second = within("disk/second");
        const Snapshot third = within("disk/third");
        openDisk();
        VERIFY_CONTAINS(row("second/a", "leaderboard"), userNamed(60001));
        type("runFilter", QString("owner=%1 written>1d").arg(userNamed(60002).c_str()));
        QCOMPARE(rowNames("leaderboard"), "third/a");
        type("runFilter", "");

        click(find<QWidget>("reclaimCard"));
        new QAbstractItemModelTester(find<PlanTree>()->model(), find<PlanTree>());
        QCOMPARE(rowNames("planTree"), "mine/a mine/b second/a third/a");
        QCOMPARE(tickOf("mine/b"), Qt::Checked);
        QCOMPARE(tickOf("second/a"), Qt::Unchecked);
        VERIFY_CONTAINS(label("summary"), "Moves 4 items");
        toggle("second/a");
        VERIFY_CONTAINS(label("summary"), "Moves 6 items");
        QCOMPARE(tickOf("third/a"), Qt::Unchecked);
        cancel();

        rightClickRow("runTree", "mine");
        pick("Prune…");
        QCOMPARE(rowNames("planTree"), "a b");
        agree();
        rightClickRow("runTree", "mine");
        pick("Trash…");
        agree();
        QCOMPARE(
            std::ranges::count_if(within("disk/mine"), [](const auto& file) { return file.first.ends_with(".pt"); }),
            4);
        QCOMPARE(within("disk/second"), second);
        QCOMPARE(within("disk/third"), third);
    }

    void rowsAreUntickedAndThePlotFollowsThem()
    {
        for (const char* run : {"disk/a", "disk/b", "disk/c"})
            writeTrainingRun(*m_dir, run, 5);
        openDisk();
        clickRow("leaderboard", "b");
        clickRow("leaderboard", "c", Qt::ControlModifier);
        rightClickRow("leaderboard", "c");
        pick("Prune…");
        QCOMPARE(rowNames("planTree"), "b c");
        VERIFY_CONTAINS(row("b", "planTree"), "3 of 5 items");

        toggle("step_2.pt");
        QCOMPARE(m_window->session().selection(), std::vector{place("disk/b/step_2.pt")});
        QCOMPARE(tickOf("b"), Qt::PartiallyChecked);
        VERIFY_CONTAINS(row("step_2.pt", "planTree"), "Keep|");
        toggle("c");
        QCOMPARE(m_window->session().currentRunPath(), place("disk/c"));
        agree();
        QCOMPARE(within("disk/a").size(), 6U);
        QCOMPARE(within("disk/c").size(), 6U);
        QVERIFY(m_dir->has("disk/b/step_2.pt"));
        QVERIFY(!m_dir->has("disk/b/step_1.pt"));
    }

    void namesKeepWhatTellsThemApart()
    {
        const QString shared = "llama-finetune-with-a-long-description-of-the-experiment";
        const QStringList names =
            withoutSharedEnds({shared + "-step100-" + shared + ".pt", shared + "-step2000-" + shared + ".pt"}, 44);
        VERIFY_CONTAINS(names[0].toStdString(), "step100-");
        VERIFY_CONTAINS(names[1].toStdString(), "step2000-");
        QCOMPARE_LE(names[1].size(), 46);
        QCOMPARE(withoutSharedEnds({"a" + shared + "a", "b" + shared + "b"}, 10)[0], "a" + shared + "a");
    }

    void everyWayIntoPruneStartsFromTheSameRules()
    {
        openSamples("overfit");
        const auto rulesOnShow = [this] {
            QStringList rules{find<QSpinBox>("lastCount")->text()};
            for (const QCheckBox* box : find<QWidget>("PruneOptions")->findChildren<QCheckBox*>())
                rules << (box->isChecked() && box->objectName() != "allRuns" ? box->objectName() : QString());
            cancel();
            return rules.join(' ').simplified();
        };
        clickTool("pruneAction");
        QCOMPARE(rulesOnShow(), "2 keepLast leftovers");
        go(Page::Overview);
        click(find<QWidget>("reclaimCard"));
        QCOMPARE(rulesOnShow(), "2 keepLast leftovers");
        go(Page::Disk);
        click(find<QWidget>("pruneCard"));
        QCOMPARE(rulesOnShow(), "2 keepLast leftovers");
    }

    void rulesAreSavedAndTakenUpByName()
    {
        qputenv("XDG_CONFIG_HOME", (*m_dir / "settings").c_str());
        openSamples("overfit");
        clickTool("pruneAction");
        find<QSpinBox>("lastCount")->setValue(3);
        choose("outcome", "shrunk");
        choose("precision", "as bfloat16");
        QMenu* menu = find<QPushButton>("savedRules")->menu();
        menu->popup({});
        pick("Save These Rules As…", menu);
        find<QInputDialog>()->setTextValue("lab");
        find<QInputDialog>()->accept();
        QCOMPARE(describe(must(savedRulesNamed("lab"))), "--keep-last 3 --leftovers --shrink --dtype bfloat16");

        const RetentionRules odd{
            .keepLast = 20000, .keepEveryEpochs = 0.125, .keepNewerThan = 5400, .fitBytes = 1'234'567};
        must(saveRules("odd", odd));
        menu->popup({});
        pick("odd", menu);
        menu->popup({});
        pick("Save These Rules As…", menu);
        find<QInputDialog>()->setTextValue("again");
        find<QInputDialog>()->accept();
        const RetentionRules again = must(savedRulesNamed("again"));
        QCOMPARE(describe(again), describe(odd));
        QCOMPARE(again.fitBytes, odd.fitBytes);
    }

    void theDiskPageAddsUpZoomsAndKeepsItsWord()
    {
        for (const char* run : {"disk/team/a", "disk/team/b", "disk/solo"})
            writeTrainingRun(*m_dir, run, 5, run[5] == 's' ? 2048 : 8192);
        m_dir->write("disk/datasets/train.bin", std::string(900'000, 'x'));
        openDisk();
        go(Page::Disk);
        Task task;
        const std::uint64_t bytes = must(TestService().ask(UsageRequest{*m_dir / "disk"}, task)).folders.at(0).bytes;
        auto* map = find<TreemapView>();
        map->repaint();
        QCOMPARE(std::transform_reduce(map->tiles().begin(), map->tiles().end(), std::uint64_t(0), std::plus(),
                                       std::mem_fn(&TreemapView::Tile::bytes)),
                 bytes);
        VERIFY_CONTAINS(spoken("usage"), "Datasets, logs and other files 9");
        VERIFY_CONTAINS(spoken("owners"), currentUser() + ' ' + formatBytes(bytes));
        VERIFY_CONTAINS(spoken("ages"), "under a month");

        const auto boxOf = [&](const char* name) {
            return std::ranges::find(map->boxes(), name,
                                     [](const TreemapView::Tile& box) { return nameOf(box.node->path); })
                ->area;
        };
        QTest::mouseDClick(map, Qt::LeftButton, {}, boxOf("team").topLeft().toPoint() + QPoint(8, 8));
        settle();
        QCOMPARE(label("diskTitle"), "team");
        for (const char* card : {"pruneCard", "shrinkCard", "stripCard", "compressCard", "duplicatesCard"}) {
            const QString figure = QString::fromStdString(spoken(card)).section(", ", 1, 1).remove("about ");
            click(find<QWidget>(card));
            VERIFY_CONTAINS(label("summary"), figure.toStdString());
            QVERIFY2(!rowNames("planTree").contains("solo"), card);
            cancel();
        }

        QTest::keyClick(map, Qt::Key_Backspace);
        settle();
        map->repaint();
        rightClick(map, boxOf("team").topLeft().toPoint() + QPoint(8, 8));
        pick("Shrink…");
        VERIFY_CONTAINS(label("notes"), "training cannot resume exactly");
        agree();
        QVERIFY(m_dir->has("disk/team/b/step_1.pt.cairn"));
        QVERIFY(m_dir->has("disk/solo/step_1.pt"));
        VERIFY_CONTAINS(spoken("usage"), "Trash ");
    }

    void anArchivedCheckpointStaysInTheTableAndIsRecalledToBePromoted()
    {
        writeTrainingRun(*m_dir, "disk", 4);
        openDisk();
        clickTool("pruneAction");
        choose("outcome", "archived");
        QVERIFY(!find<QPushButton>("applyButton")->isEnabled());
        typeTarget();
        agree();
        QVERIFY(!m_dir->has("disk/step_2.pt"));
        VERIFY_CONTAINS(row("step_2.pt"), "archived|2|");
        VERIFY_CONTAINS(row("step_2.pt"), "|0.5000|");

        clickRow("checkpointTable", "step_2.pt");
        VERIFY_CONTAINS(label("remarks"), "Archived at " + (*m_dir / "cold").native());
        QVERIFY(!find<QAction>("removeAction")->isEnabled());
        clickTool("validateAction");
        VERIFY_CONTAINS(label("findings"), "reads back as it was archived");

        clickTool("promoteAction");
        VERIFY_CONTAINS(label("summary"), "Recalls 1 checkpoint");
        agree();
        VERIFY_CONTAINS(label("summary"), "Makes step_2.pt the best");
        agree();
        QCOMPARE(contentsOf(*m_dir / "disk/step_2.pt"), trainingFile(2));
        VERIFY_CONTAINS(row("step_2.pt"), "best");

        clickRow("checkpointTable", "step_3.pt");
        find<QAction>("archiveAction")->trigger();
        settle();
        VERIFY_CONTAINS(label("summary"), "Archives 1 checkpoint"); // to where the last went
    }

    void compressRecommendsAWay()
    {
        for (const int step : {1, 2, 3, 4})
            m_dir->write(fmt::format("disk/checkpoint-{}/model.safetensors", step), trainedWeights(step));
        openDisk();
        clickTool("compressAction");
        VERIFY_CONTAINS(label("recommendation"), "Pack with deltas is recommended");
        QVERIFY(find<QRadioButton>("delta")->isChecked());
        QCOMPARE(label("gzipAccess"), "a trainer needs it restored first");
    }
};

QTEST_MAIN(FreeingTest)
#include "tst_freeing.moc"

#include <algorithm>
