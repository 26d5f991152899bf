// SPDX-License-Identifier: GPL-3.0-or-later
// Measures how long the window keeps the UI thread busy at scale, and how soon it shows its first rows.
// Each figure stands beside that of a peer: the same data handed to Qt or QCustomPlot directly, on the UI thread.
// Beside the sshd of tests/system/servers.py, it opens everything through that, at a round trip of 50 ms.
#include "app/mainwindow.h"
#include "app/plots/metricplot.h"
#include "bench/peers.h"
#include "remote/router.h"
#include "service/service.h"
#include "support/testdir.h"

#include <QApplication>
#include <QBuffer>
#include <QComboBox>
#include <QDialog>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QProcess>
#include <QPushButton>
#include <QScrollBar>
#include <QSlider>
#include <QTableView>
#include <QTreeView>

#include <algorithm>
#include <random>

using namespace cairn;
using namespace cairn::app;
using namespace cairn::test;

namespace {

constexpr int runs = 500;
constexpr int checkpointsPerRun = 20;
constexpr int tensors = 100'000;
constexpr int curves = 10;
constexpr int points = 1'000'000;

/// Empty if there is none.
Path serverFolder()
{
    return qgetenv("CAIRN_TEST_SERVER").toStdString();
}

Path place(const Path& path)
{
    return withOrigin(serverFolder().empty() ? "" : "ssh://far", path);
}

/// Both ways, by the latest link.
double kilobytesCarried()
{
    QTest::qWait(200);
    return std::stod(contentsOf(serverFolder() / "carried")) / 1e3;
}

/// Does things to a window, and keeps the longest time for which its event loop did not turn.
class Probe {
public:
    Probe()
    {
        m_window.resize(1366, 768);
        m_window.show();
        std::ignore = QTest::qWaitForWindowExposed(&m_window);
        QTest::qWait(100);
        const auto logIn = [this](Job& job) { return m_router->ask(LocateRequest{place("/")}, job.task); };
        session().jobs().start(JobKind::Reading, logIn, [](const Result<Location>& root) { must(root); });
        std::ignore = QTest::qWaitFor([this] { return session().jobs().isIdle(); }, 60'000);
    }

    Session& session() { return m_window.session(); }

    template <typename T>
    T& find(const char* name)
    {
        return *m_window.findChild<T*>(name);
    }

    void act(const char* what, const std::function<void()>& action)
    {
        QElapsedTimer gap;
        double longest = 0;
        int idleTurns = 0;
        QEventLoop loop;
        QTimer beat;
        beat.setTimerType(Qt::PreciseTimer);
        QObject::connect(&beat, &QTimer::timeout, [&] {
            longest = std::max(longest, double(gap.nsecsElapsed()) / 1e6);
            gap.restart();
            idleTurns = session().jobs().isIdle() && !session().hasNews() ? idleTurns + 1 : 0;
            if (idleTurns > 200) // long enough for what the window puts off
                loop.quit();
        });
        beat.start(1);
        gap.start();
        action();
        loop.exec();
        fmt::print("    {:<44}{:6.0f} ms\n", what, longest);
        worst = std::max(worst, longest);
    }

    double worst = 0;

private:
    const std::unique_ptr<Client> m_service = makeService();
    const std::unique_ptr<Client> m_router = makeRouter(*m_service);
    MainWindow m_window{*m_router};
};

void report(const char* what, double own, const char* peer, double peers)
{
    fmt::print("{}: {:.0f} ms; {}: {:.0f} ms; ratio {:.2f}\n\n", what, own, peer, peers, own / peers);
}

void awaitRows(const QTableView& table)
{
    while (!table.isVisible() || table.model()->rowCount() == 0)
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    QApplication::processEvents(); // which paints them
}

void overTheLink(const TestDir& dir)
{
    constexpr int idleSeconds = 30;
    Probe probe;
    QElapsedTimer clock;
    clock.start();
    probe.session().open(place(dir / "sweep"));
    awaitRows(probe.find<QTableView>("leaderboard"));
    fmt::print("from an open connection to the first rows: {} ms\n", clock.elapsed());
    probe.act("review a run", [&] { probe.session().reveal(place(dir / "sweep/run250")); });
    const double before = kilobytesCarried();
    QTest::qWait(idleSeconds * 1000);
    fmt::print("an idle window: {:.2f} kB/s\n\n", (kilobytesCarried() - before) / idleSeconds);
}

void manyRuns(const TestDir& dir)
{
    Probe probe;
    probe.act("open", [&] { probe.session().open(place(dir / "sweep")); });
    auto& board = probe.find<QTableView>("leaderboard");
    probe.act("sort", [&] { board.sortByColumn(0, Qt::DescendingOrder); });
    probe.act("scroll", [&] { board.scrollToBottom(); });
    probe.act("filter", [&] { probe.find<QLineEdit>("runFilter").setText("run1"); });
    probe.act("review a run", [&] { probe.session().reveal(place(dir / "sweep/run250")); });
    probe.act("show the disk page", [&] { probe.session().showPage(Page::Disk); });
    probe.act("validate them all", [&] { probe.find<QAction>("validateFolderAction").trigger(); });
    probe.act("refresh", [&] { probe.session().refresh(); });
    report("500 runs, 10,000 checkpoints, longest stall", probe.worst, "a QStandardItemModel of 10,000 rows",
           bench::fillStandardTable(runs * checkpointsPerRun));
}

void manyTags(const TestDir& dir)
{
    constexpr int sweepRuns = 200;
    constexpr int tags = 300;
    constexpr int steps = 100;
    for (int run = 0; run < sweepRuns; ++run) {
        std::string log = "step,val/loss";
        for (int tag = 1; tag < tags; ++tag)
            log += fmt::format(",layer{}/gauge{}", tag / 20, tag % 20);
        for (int step = 1; step <= steps; ++step) {
            log += fmt::format("\n{}", step);
            for (int tag = 0; tag < tags; ++tag)
                log += fmt::format(",{:.3f}",
                                   9.0 / (step + run % 9) + 0.05 * std::sin(step * (tag + run + 1)) + run / 400.0);
        }
        const Path folder = fmt::format("tags/run{}", run);
        dir.writeRun(folder, {2, 1});
        dir.write(folder / "log.csv", log + '\n');
        dir.write(folder / "config.yaml",
                  fmt::format("seed: {}\nlr: {}\nwidth: {}\n", run % 5, 0.001 * (1 + run / 5 % 8), run / 40));
    }
    Probe probe;
    Sweep& sweep = probe.session().sweep();
    probe.act("open", [&] { probe.session().open(place(dir / "tags")); });
    probe.act("choose columns", [&] { probe.find<QPushButton>("chooseColumns").click(); });
    probe.act("close the list", [&] { probe.find<QDialog>(nullptr).reject(); });
    probe.act("show the charts", [&] { probe.session().showPage(Page::Charts); });
    auto& grid = probe.find<QAbstractScrollArea>("chartGrid");
    probe.act("hover", [&] { QTest::mouseMove(grid.viewport(), {200, 220}); });
    probe.act("scroll", [&] { grid.verticalScrollBar()->setValue(9000); });
    probe.act("smooth", [&] { probe.find<QSlider>("chartSmoothing").setValue(10); });
    probe.act("maximise", [&] { QTest::keyClick(&grid, Qt::Key_M); });
    probe.act("hide a run", [&] { sweep.setShown({place(dir / "tags/run7")}, false); });
    probe.act("search", [&] { probe.find<QLineEdit>("tagSearch").setText("gauge1"); });
    probe.act("group", [&] { sweep.change([](SweepChoices& choices) { choices.groupBy = {"lr", "width"}; }); });
    probe.act("review a run", [&] { probe.session().reveal(place(dir / "tags/run150")); });
    report("200 runs of 300 tags, longest stall", probe.worst, "a QStandardItemModel of 60,000 rows",
           bench::fillStandardTable(sweepRuns * tags));
}

void manySamples(const TestDir& dir)
{
    constexpr int saves = 100;
    constexpr int prompts = 50;
    QImage image(512, 512, QImage::Format_RGB32);
    for (int i = 0; i < 512 * 512; ++i)
        image.setPixel(i % 512, i / 512, qRgb(i % 512 / 2, i / 1024, i % 7 * 30));
    QBuffer png;
    image.save(&png, "PNG");
    dir.writeRun("painter", std::vector(saves, 1.0));
    for (int i = 0; i < saves * prompts; ++i)
        dir.write(fmt::format("painter/samples/step_{}_{}.png", 1 + i / prompts, i % prompts),
                  png.data().toStdString());
    Probe probe;
    probe.act("open", [&] { probe.session().open(place(dir / "painter")); });
    probe.act("show the samples", [&] { probe.session().showPage(Page::Samples); });
    auto& table = probe.find<QTableView>("sampleGrid");
    probe.act("go to the last", [&] { table.setCurrentIndex(table.model()->index(prompts - 1, saves - 1)); });
    probe.act("make them small", [&] { probe.find<QSlider>("sampleSize").setValue(0); });
    probe.act("scroll", [&] { table.scrollToTop(); });
    probe.act("side by side", [&] { probe.find<QPushButton>("sideBySide").click(); });
    probe.act("refresh", [&] { probe.session().refresh(); });
    QElapsedTimer peer;
    peer.start();
    for (int i = 0; i < prompts; ++i)
        image = QImage::fromData(png.data()).scaled(128, 128, Qt::KeepAspectRatio, Qt::SmoothTransformation);
    report("5,000 samples, longest stall", probe.worst, "decoding 50 of them", double(peer.elapsed()));
}

void manyTensors(const TestDir& dir)
{
    for (const int step : {1, 2}) {
        Floats all;
        for (int i = 0; i < tensors; ++i)
            all[fmt::format("layers.{}.experts.{}.w{}", i / 2000, i % 2000 / 2, i % 2)] = {float(i % 7 + step)};
        dir.write(fmt::format("wide/step_{}.safetensors", step), safetensors(all));
    }
    const std::vector<Path> pair{place(dir / "wide/step_1.safetensors"), place(dir / "wide/step_2.safetensors")};
    Probe probe;
    probe.act("open", [&] { probe.session().open(place(dir / "wide")); });
    probe.act("inspect", [&] { probe.session().select({pair[0]}); });
    probe.act("search", [&] { probe.find<QLineEdit>("contentFilter").setText("w1"); });
    probe.act("inspect another", [&] { probe.session().select({pair[1]}); });
    probe.act("compare", [&] {
        probe.session().select(pair);
        probe.find<QAction>("compareAction").trigger();
    });
    probe.act("sort the differences",
              [&] { probe.find<QTableView>("differenceTable").sortByColumn(2, Qt::DescendingOrder); });
    probe.act("filter them", [&] { probe.find<QLineEdit>("nameFilter").setText("w0"); });
    report("100,000 tensors, longest stall", probe.worst, "a QStandardItemModel of 100,000 rows",
           bench::fillStandardTable(tensors));
}

void longCurves(const TestDir& dir)
{
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): every measurement is of the same data
    std::normal_distribution<double> noise(0, 0.05);
    constexpr int spikeStep = 654'321;
    constexpr double spike = 9;
    std::set<Path> all;
    Series last;
    for (int run = 0; run < curves; ++run) {
        std::string log = "step,loss\n";
        last.clear();
        for (int step = 1; step <= points; ++step) {
            last.push_back({double(step), 1 + run * 0.1 + 2 / std::log(step + 10) + noise(random)});
            if (step == spikeStep)
                last.back().value = spike;
            log += fmt::format("{},{:.5f}\n", step, last.back().value);
        }
        dir.write(fmt::format("long/run{}/log.csv", run), log);
        all.insert(place(dir.write(fmt::format("long/run{}/step_{}.pt", run, points), weights(1)).parent_path()));
    }
    Probe probe;
    probe.act("open", [&] { probe.session().open(place(dir / "long")); });
    probe.act("overlay", [&] {
        probe.session().showPage(Page::Review);
        probe.session().setOverlays(all);
    });
    if (!serverFolder().empty()) {
        const Series& shown = probe.session().current()->history.series.at("loss");
        fmt::print("    {:.0f} kB carried since the login; a spike of one step is {}\n", kilobytesCarried(),
                   std::ranges::count(shown, spike, &Point::value) == 1 ? "kept" : "LOST");
    }
    auto& plot = probe.find<MetricPlot>("plot");
    probe.act("hover", [&] { QTest::mouseMove(&plot, plot.rect().center()); });
    probe.act("zoom", [&] { QTest::keyClick(&plot, Qt::Key_Plus); });
    probe.act("pan", [&] { QTest::keyClick(&plot, Qt::Key_Left); });
    probe.act("smooth", [&] { probe.find<QSlider>("smoothing").setValue(5); });
    probe.act("smooth more", [&] { probe.find<QSlider>("smoothing").setValue(15); });
    probe.act("reset", [&] { plot.resetZoom(); });
    report("ten curves of a million points, longest stall", probe.worst, "QCustomPlot given them directly",
           bench::plotDirectly(last, curves, plot.size()));
}

/// The median time from starting this program, in that role, to its saying that it has painted.
double launchTime(const QStringList& role)
{
    std::vector<double> times;
    for (int attempt = 0; attempt < 7; ++attempt) {
        QProcess child;
        QElapsedTimer clock;
        clock.start();
        child.start(QApplication::applicationFilePath(), role);
        child.waitForReadyRead();
        times.push_back(double(clock.nsecsElapsed()) / 1e6);
        child.waitForFinished();
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

int announceFirstRows(QTableView& table)
{
    awaitRows(table);
    fmt::print("painted\n");
    return std::fflush(stdout);
}

int run(const QStringList& arguments)
{
    if (arguments.value(1) == "--bare")
        return announceFirstRows(*bench::bareTable());
    theme::apply(theme::Mode::Light);
    if (arguments.value(1) == "--launch") {
        const auto service = makeService();
        MainWindow window(*service);
        window.session().open(arguments.value(2).toStdString());
        window.show();
        return announceFirstRows(*window.findChild<QTableView*>("leaderboard"));
    }
    const TestDir dir;
    qputenv("XDG_CONFIG_HOME", (dir / "config").c_str());
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, (dir / "config").c_str());
    for (int i = 0; i < runs; ++i) {
        std::vector<double> losses(checkpointsPerRun);
        std::ranges::generate(losses, [step = 0, i]() mutable { return 1 + std::sin(i + 0.2 * ++step); });
        dir.writeRun(fmt::format("sweep/run{}", i), losses);
        dir.write(fmt::format("sweep/run{}/config.yaml", i), fmt::format("seed: {}\nlr: {}\n", i, 0.001 * (i % 5)));
    }
    if (!serverFolder().empty())
        overTheLink(dir);
    else
        report("from launch to the first rows", launchTime({"--launch", (dir / "sweep").c_str()}), "a bare Qt table",
               launchTime({"--bare"}));
    manyRuns(dir);
    manyTags(dir);
    manySamples(dir);
    manyTensors(dir);
    longCurves(dir);
    return 0;
}

} // namespace

int main(int argc, char** argv)
{
    try {
        const QApplication application(argc, argv);
        return run(QApplication::arguments());
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
