// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/commands.h"

#include "app/models/csvexport.h"
#include "app/plots/metricplot.h"
#include "app/slurmjobs.h"
#include "app/strings.h"
#include "app/views/remotebrowser.h"

#include <QClipboard>
#include <QDesktopServices>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMessageBox>
#include <QPointer>
#include <QSaveFile>

#include <algorithm>

namespace cairn::app {
namespace {

Message noticeOf(const std::vector<Validation>& results)
{
    if (results.empty())
        return {};
    const Validation& worst = *std::ranges::max_element(results, {}, &Validation::verdict);
    const QString lead =
        Commands::tr("Validated %1 on %2").arg(shown(countOf(results.size(), "checkpoint")), shown(worst.device));
    const auto troubled = std::ssize(results) - std::ranges::count(results, Verdict::Ok, &Validation::verdict);
    if (troubled == 0)
        return {Tone::Good, Commands::tr("%1: no damage, and every weight is finite.").arg(lead)};
    return {
        worst.verdict == Verdict::Corrupt ? Tone::Bad : Tone::Warning,
        Commands::tr("%1: %2 to look at. In %3, %4.")
            .arg(lead, QString::number(troubled), shown(nameOf(worst.path)), shown(gravestMessage(worst.findings)))};
}

std::vector<Path> unusableIn(const std::vector<Validation>& results)
{
    std::vector<Path> paths;
    for (const Validation& result : results) {
        if (!result.isUsable())
            paths.push_back(result.path);
    }
    return paths;
}

} // namespace

Commands::Commands(Session& session, SlurmJobs& slurm, QWidget* window)
    : m_session(session)
    , m_slurm(slurm)

    , m_window(window)
{
}

void Commands::chooseFolder()
{
    const Path start = isRemote(m_session.folder()) ? Path() : m_session.folder();
    auto* dialog = new QFileDialog(m_window, tr("Open a Folder of Runs"), QFile::decodeName(start.c_str()));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    connect(dialog, &QFileDialog::fileSelected, this,
            [this](const QString& folder) { m_session.open(toPath(folder)); });
    dialog->open();
}

void Commands::chooseRemoteFolder(const Path& place)
{
    auto* dialog = new RemoteBrowser(m_session, RemoteBrowser::Use::OpenFolder, m_window);
    connect(dialog, &RemoteBrowser::chosen, &m_session, &Session::open);
    dialog->open();
    if (isRemote(place))
        dialog->go(place);
}

void Commands::validate()
{
    const std::vector<Path> paths = m_session.selectionOrRun();
    const CheckpointIndex checkpoints(m_session.current()->run);
    std::uint64_t bytes = 0;
    for (const Path& path : paths)
        bytes += checkpoints.find(path)->bytes;
    startValidation(paths, bytes);
}

void Commands::validateRun()
{
    m_session.select({});
    validate();
}

void Commands::validateFolder()
{
    std::uint64_t bytes = 0;
    for (const auto& [path, run] : m_session.runs())
        bytes += run->bytes;
    startValidation({m_session.folder()}, bytes);
}

void Commands::submitValidation(const std::vector<Path>& paths)
{
    m_slurm.offer(computedOn(m_session.compute(), ValidateRequest{paths}));
}

void Commands::startValidation(const std::vector<Path>& paths, std::uint64_t bytes)
{
    if (!m_session.hasSlurm() || bytes < heavyWork)
        return runValidation(paths);
    auto* question = new QMessageBox(
        QMessageBox::NoIcon, tr("Validate"),
        tr("This reads about %1. The machine has Slurm, so it may be a login node, where that much is not welcome.")
            .arg(shown(formatBytes(bytes))),
        QMessageBox::Cancel, m_window);
    question->setAttribute(Qt::WA_DeleteOnClose);
    QPushButton* here = question->addButton(tr("Validate &Here"), QMessageBox::ActionRole);
    QPushButton* submit = question->addButton(tr("Submit to S&lurm…"), QMessageBox::AcceptRole);
    here->setObjectName("validateHere");
    submit->setObjectName("slurmButton");
    question->setDefaultButton(submit);
    connect(here, &QPushButton::clicked, this, [this, paths] { runValidation(paths); });
    connect(submit, &QPushButton::clicked, this, [this, paths] { submitValidation(paths); });
    question->open();
}

void Commands::runValidation(const std::vector<Path>& paths)
{
    m_session.jobs().start(
        JobKind::Reading,
        [&session = m_session, paths, compute = m_session.compute()](Job& job) {
            const auto record = [&](const Validation& validation) {
                job.post([&session, validation] { session.record(validation); });
                return Result<>();
            };
            return session.client().ask(computedOn(compute, ValidateRequest{paths}), job.task, record);
        },
        [this](const Result<std::vector<Validation>>& results) {
            if (!results)
                return m_session.report(results.error());
            Q_EMIT m_session.noticed(noticeOf(*results));
            m_session.reload(unusableIn(*results)); // their runs may now have another best, and less to reclaim
        });
}

void Commands::showInFileManager()
{
    const std::vector<const Checkpoint*> selected = m_session.selected();
    Path folder = m_session.currentRunPath();
    if (selected.size() == 1)
        folder = selected[0]->isFolder ? selected[0]->path : selected[0]->path.parent_path();
    if (!QDesktopServices::openUrl(QUrl::fromLocalFile(QFile::decodeName(folder.c_str()))))
        m_session.report({ErrorKind::Unreadable, folder, "no file manager could be started"});
}

void Commands::askWhereToSave(const QString& title, const QString& name, const QStringList& filters,
                              const std::function<void(const QString&)>& save)
{
    auto* dialog = new QFileDialog(m_window, title, QDir::homePath());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    const auto useSuffixOf = [dialog](const QString& filter) {
        dialog->setDefaultSuffix(filter.section('.', -1).chopped(1));
    };
    useSuffixOf(filters.first());
    connect(dialog, &QFileDialog::filterSelected, dialog, useSuffixOf);
    dialog->selectFile(name + '.' + dialog->defaultSuffix());
    connect(dialog, &QFileDialog::fileSelected, this, save);
    dialog->open();
}

void Commands::writeFile(const QString& file, std::function<bool(QIODevice&)> write)
{
    m_session.jobs().start(
        JobKind::Reading,
        [file, write = std::move(write)](Job&) {
            QSaveFile output(file);
            const bool saved = output.open(QIODevice::WriteOnly) && write(output) && output.commit();
            return saved ? Message{Tone::Good, tr("Saved %1.").arg(file)}
                         : Message{Tone::Bad, tr("%1: cannot write: %2").arg(file, output.errorString())};
        },
        [this](const Message& notice) { Q_EMIT m_session.noticed(notice); });
}

void Commands::exportPlot(const MetricPlot& plot)
{
    askWhereToSave(tr("Export the Plot"), shown(nameOf(m_session.currentRunPath())),
                   {tr("PNG image (*.png)"), tr("PDF document (*.pdf)")}, [this, &plot](const QString& file) {
                       if (!file.endsWith(".pdf", Qt::CaseInsensitive))
                           return writeFile(file, [image = plot.canvas().toImage()](QIODevice& output) {
                               return image.save(&output, "PNG");
                           });
                       const bool saved = plot.canvas().savePdf(file);
                       Q_EMIT m_session.noticed({saved ? Tone::Good : Tone::Bad,
                                                 (saved ? tr("Saved %1.") : tr("%1: cannot write")).arg(file)});
                   });
}

void Commands::exportTable(const RowsModel& table)
{
    const Path subject = m_session.page() == Page::Overview ? m_session.folder() : m_session.currentRunPath();
    askWhereToSave(
        tr("Export the Table"), shown(nameOf(subject)), {tr("CSV table (*.csv)")}, [this, &table](const QString& file) {
            writeFile(file, [text = csvOf(table)](QIODevice& output) { return output.write(text) == text.size(); });
        });
}

void Commands::showAbout()
{
    const QString text =
        tr("<h3>Cairn %1</h3><p>A browser and manager for machine-learning checkpoints.</p><p>%2</p>"
           "<p>Free software under the GNU General Public License, version 3 or later, with no warranty.</p>")
            .arg(CAIRN_VERSION);
    auto* box = new QMessageBox(QMessageBox::NoIcon, tr("About Cairn"), text.arg(tr("Loading LibTorch…")),
                                QMessageBox::Close, m_window);
    box->setObjectName("about");
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setIconPixmap(m_window->windowIcon().pixmap(64));
    box->open();
    m_session.jobs().start(
        JobKind::Background,
        [&client = m_session.client()](Job& job) { return client.ask(DevicesRequest(), job.task); },
        [text, open = QPointer(box)](const Result<EngineInfo>& engine) {
            if (open)
                open->setText(text.arg(shown(engine ? describe(*engine) : engine.error().text()).toHtmlEscaped()));
        });
}

void Commands::copyPaths()
{
    QStringList lines;
    for (const Path& path :
         m_session.selection().empty() ? std::vector{m_session.currentRunPath()} : m_session.selection())
        lines << QFile::decodeName(path.c_str());
    QGuiApplication::clipboard()->setText(lines.join('\n'));
}

} // namespace cairn::app
