// SPDX-License-Identifier: GPL-3.0-or-later

#include "app/plots/metricplot.h"
#include "app/windowdriver.h"
#include "base/process.h"
#include "base/text.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>

#include <fstream>

using namespace cairn;
using namespace cairn::test;

/// What the window does only with a server or a cluster. tests/system/servers.py starts both for it.
class ServersTest : public WindowDriver {
    Q_OBJECT

    const Path m_server = qgetenv("CAIRN_TEST_SERVER").toStdString();

    void cutTheLink() const { std::ofstream(m_server / "cut").close(); }

    void mendTheLink() const
    {
        std::filesystem::remove(m_server / "cut");
        std::filesystem::remove(m_server / "mute");
    }

    bool waitFor(const std::function<bool()>& isSo) const { return QTest::qWaitFor(isSo, 120'000); }

    bool isAsked(const char* text) const
    {
        const auto* prompt = m_window->findChild<QLabel*>("promptText");
        return prompt && prompt->isVisible() && prompt->text().contains(text);
    }

    /// It does not wait for the job that has asked.
    void answer(const char* button) const
    {
        find<QPushButton>(button)->click();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    bool lookUntil(const std::function<bool()>& isSo) const
    {
        return waitFor([&] {
            m_window->poller().look();
            m_window->slurm().look();
            settle();
            QTest::qWait(100);
            return isSo();
        });
    }

    std::string firstJob() const
    {
        const QAbstractItemModel* model = find<QAbstractItemView>("jobTable")->model();
        const auto cell = [&](int column) { return model->index(0, column).data(Qt::AccessibleTextRole).toString(); };
        return (cell(0) + ' ' + cell(1)).toStdString();
    }

    bool bannerSays(const char* text) const { return contains(label("bannerText"), text); }

private Q_SLOTS:
    void cleanup()
    {
        mendTheLink();
        std::filesystem::remove(m_server / "login.sh");
        WindowDriver::cleanup();
    }

    void opensAFolderThatWasBrowsedTo()
    {
        m_dir->write("home/.ssh/config", "Host near behind\n");
        qputenv("HOME", (*m_dir / "home").c_str());
        click(find<QPushButton>("remoteButton"));
        QCOMPARE(find<QComboBox>("remoteHost")->count(), 2);
        click(find<QPushButton>("connectHost"));
        QCOMPARE(find<QLineEdit>("remotePath")->text().toStdString(), (m_server / "home").native());
        type("remotePath", (*m_dir / "language").c_str());
        QTest::keyClick(find<QLineEdit>("remotePath"), Qt::Key_Return);
        settle();
        click(find<QPushButton>("goUp"));
        clickRow("remoteEntries", "classifier");
        click(find<QPushButton>("chooseRemote"));

        QCOMPARE(m_window->windowTitle(), "classifier on near – Cairn");
        QVERIFY(rowNamed("runTree", "overfit").isValid());
        QCOMPARE(app::Settings().recentFolders().at(0), withOrigin("ssh://near", *m_dir / "classifier"));
        QVERIFY(!find<QAction>("showInFolderAction")->isEnabled());
    }

    void logsInAnewWithOtherOptions()
    {
        if (qEnvironmentVariableIsSet("CAIRN_REMOTE_PROGRAM"))
            QSKIP("an instrumented agent is not uploaded");
        openSamples();
        find<QAction>("openRemoteAction")->trigger();
        find<QLineEdit>("remoteProgram")->setText("no-such-cairnctl");
        click(find<QPushButton>("connectHost"));
        VERIFY_CONTAINS(label("remoteStatus"), "does not run there");
        find<QLineEdit>("remoteProgram")->clear();
        click(find<QPushButton>("connectHost"));
        QCOMPARE(label("remoteStatus"), "");
    }

    void noTwoActionsShareAKey()
    {
        std::set<QKeySequence> taken;
        for (const QAction* action : m_window->findChildren<QAction*>()) {
            for (const QKeySequence& keys : action->shortcuts())
                QVERIFY2(taken.insert(keys).second, qPrintable(keys.toString()));
        }
    }

    void asksAboutTheHostKeyAndForThePassphrase()
    {
        m_origin = "ssh://guarded";
        m_window->session().open(place());
        QVERIFY(waitFor([&] { return isAsked("fingerprint"); }));
        answer("declinePrompt");
        settle();
        VERIFY_CONTAINS(label("bannerText"), "needs an answer from you");
        QVERIFY(!std::filesystem::exists(m_server / "newly_known_hosts"));

        m_window->session().open(place());
        QVERIFY(waitFor([&] { return isAsked("fingerprint"); }));
        answer("answerPrompt");
        for (const char* phrase : {"a wrong one", "open sesame"}) {
            QVERIFY(waitFor([&] { return isAsked("passphrase"); }));
            QCOMPARE(find<QLineEdit>("secret")->echoMode(), QLineEdit::Password);
            find<QLineEdit>("secret")->setText(phrase);
            answer("answerPrompt");
        }
        settle();
        QCOMPARE(m_window->session().folder(), place());

        // Nothing was kept, and it does not ask again until the user wants it to.
        cutTheLink();
        QVERIFY(lookUntil([&] { return contains(label("linkText"), "logging in again needs you"); }));
        mendTheLink();
        find<QPushButton>("reconnect")->click();
        QVERIFY(waitFor([&] { return isAsked("passphrase"); }));
        answer("declinePrompt");
        settle();
    }

    void keepsWhatItShowsAndReconnects()
    {
        m_origin = "ssh://frail";
        openSamples("overfit");
        const QString rows = rowNames("checkpointTable");
        cutTheLink();
        QVERIFY(lookUntil([&] { return find<QWidget>("linkBar")->isVisible(); }));
        QCOMPARE(rowNames("checkpointTable"), rows);

        std::filesystem::remove(*m_dir / "classifier/overfit/epoch_020.pt");
        mendTheLink();
        QVERIFY(lookUntil([&] { return !find<QWidget>("linkBar")->isVisible(); }));
        QVERIFY(!rowNamed("checkpointTable", "epoch_020.pt").isValid());
    }

    void readsARunThatWasChosenWhileCutOff()
    {
        m_origin = "ssh://frail";
        openSamples("overfit");
        cutTheLink();
        QVERIFY(lookUntil([&] { return find<QWidget>("linkBar")->isVisible(); }));
        clickRow("runTree", "diverged");
        QVERIFY(!find<app::MetricPlot>("plot")->plot().isRead);
        QVERIFY(!find<QLabel>("bannerText")->isVisible());

        mendTheLink();
        QVERIFY(lookUntil([&] { return find<app::MetricPlot>("plot")->plot().isRead; }));
        QVERIFY(!find<app::MetricPlot>("plot")->plot().panels.empty());
    }

    void learnsFromTheJournalWhatBecameOfAChange()
    {
        m_origin = "ssh://frail";
        openSamples("overfit");
        const Snapshot before = m_dir->snapshot();
        clickTool("pruneAction");
        // The request gets through, and the first bytes of its answer do not.
        std::ofstream(m_server / "mute").close();
        find<QPushButton>("applyButton")->click();
        QVERIFY(waitFor([&] {
            return contains(m_window->session().jobs().foremost().value_or(app::JobRunner::Status()).progress.activity,
                            "Waiting for frail");
        }));
        mendTheLink();
        settle();
        VERIFY_CONTAINS(label("bannerText"), "journal");
        QCOMPARE(m_dir->snapshot() == before, bannerSays("nothing was changed"));
    }

    void downloadsAnExport()
    {
        openSamples("overfit");
        clickRow("checkpointTable", "epoch_100.pt");
        clickTool("exportAction");
        agree();
        QCOMPARE(find<QPushButton>("bannerAction")->text(), "Download…");
        click(find<QPushButton>("bannerAction"));
        const TestDir laptop;
        find<QLineEdit>("fileNameEdit")->setText(laptop.path().c_str());
        QMetaObject::invokeMethod(find<QFileDialog>(), "accept");
        settle();
        VERIFY_CONTAINS(label("bannerText"), "matched every digest");
        QCOMPARE(contentsOf(laptop / "export/model.pt"), contentsOf(*m_dir / "classifier/overfit/export/model.pt"));
    }

    void agesGoByTheServersClock()
    {
        const Path library = *m_dir / "lacking.so";
        const Path source = sourcePath("tests/system/lacking.c");
        // Not with QProcess, after which ThreadSanitizer lets no thread start.
        const ProgramResult compiled =
            must(runProgram({"/usr/bin/env", "cc", "-shared", "-fPIC", "-o", library, source}, Task()));
        QVERIFY2(compiled.succeeded, compiled.output.c_str());
        std::ofstream(m_server / "login.sh") << "export CLOCK_LEAD=" << 23 * 86400 << " LD_PRELOAD=" << library
                                             << " ASAN_OPTIONS=verify_asan_link_order=0\nexec sh";
        m_dir->writeRun("recent", {2, 1}); // a week old by our clock
        m_window->session().open(place("recent"));
        settle();
        VERIFY_CONTAINS(row("step_2.pt"), "30 days");
    }

    void submitsAPlanAndShowsItsJobAfterARestart()
    {
        if (!qEnvironmentVariableIsSet("SLURM_CONF"))
            QSKIP("Slurm cannot run here");
        openSamples("overfit");
        const Snapshot before = m_dir->snapshot();
        clickTool("pruneAction");
        QVERIFY(find<QPushButton>("applyButton")->isDefault());
        click(find<QPushButton>("slurmButton"));
        type("partition", "none");
        click(find<QPushButton>("submitJob"));
        VERIFY_CONTAINS(label("jobProblem"), "invalid partition");
        type("partition", "closed");
        VERIFY_CONTAINS(find<QPlainTextEdit>("jobScript")->toPlainText().toStdString(), "#SBATCH --partition=closed");
        click(find<QPushButton>("submitJob"));
        VERIFY_CONTAINS(firstJob(), "queued Slurm job 1: prune overfit");

        launch();
        openSamples("overfit");
        find<QAction>("jobsAction")->trigger();
        click(find<QPushButton>("cancelSelected"));
        QVERIFY(lookUntil([&] { return firstJob().starts_with("cancelled"); }));
        QCOMPARE(m_dir->snapshot(), before);

        click(find<QPushButton>("retrySelected"));
        QCOMPARE(find<QLineEdit>("partition")->text(), "closed");
        type("partition", "test");
        click(find<QPushButton>("submitJob"));
        QVERIFY(lookUntil([&] { return bannerSays("to the trash"); }));
        QVERIFY(!rowNamed("checkpointTable", "epoch_020.pt").isValid());
    }

    void offersSlurmBeforeHeavyWork()
    {
        if (!qEnvironmentVariableIsSet("SLURM_CONF"))
            QSKIP("Slurm cannot run here");
        constexpr std::uint64_t bytes = 6'000'000'000;
        const std::string header =
            fmt::format(R"({{"w": {{"dtype": "F32", "shape": [{}], "data_offsets": [0, {}]}}}})", bytes / 4, bytes);
        for (const char* name : {"heavy/step_1.safetensors", "heavy/step_2.safetensors"}) {
            const std::string start = char(header.size()) + std::string(7, '\0') + header;
            std::filesystem::resize_file(m_dir->write(name, start), start.size() + bytes); // which takes no space
            m_dir->setAge(name, 86400);
        }
        m_window->session().open(place("heavy"));
        settle();
        clickTool("validateAction");
        click(find<QPushButton>("slurmButton"));
        QCOMPARE(label("jobSummary"), "Validates 2 checkpoints (12.0 GB). It takes 2 tasks.");
        find<QDialog>()->reject();
        settle();

        clickTool("compressAction");
        QCOMPARE(find<QPushButton>("applyButton")->text(), "Validate &Here First");
    }
};

QTEST_MAIN(ServersTest)
#include "tst_servers.moc"
