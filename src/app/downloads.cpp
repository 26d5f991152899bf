// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/downloads.h"

#include "api/download.h"
#include "app/strings.h"

#include <QFileDialog>
#include <QStandardPaths>

namespace cairn::app {
namespace {

/// The server has named it, and so it must not be able to pass for a file of settings.
Result<Path> localNameOf(const Path& source)
{
    const std::string name = nameOf(source);
    if (name.empty() || name.starts_with('.') || printable(name) != name)
        return fail(ErrorKind::Refused, source,
                    "that is no name to save it under; cairnctl download can give it another");
    return Path(name);
}

} // namespace

Downloads::Downloads(Session& session, QWidget* window)
    : m_session(session)
    , m_window(window)
{
}

void Downloads::offer(const std::vector<Path>& sources)
{
    auto* dialog = new QFileDialog(m_window, tr("Download %1 into a Folder").arg(shown(nameOf(sources.at(0)))),
                                   QStandardPaths::writableLocation(QStandardPaths::DownloadLocation));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->setLabelText(QFileDialog::Accept, tr("Download"));
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, sources](const QString& folder) { start(sources, toPath(folder)); });
    dialog->open();
}

void Downloads::start(const std::vector<Path>& sources, const Path& folder)
{
    const auto left = std::make_shared<std::vector<Path>>(sources); // the job's, until it ends
    const auto fetch = [&client = m_session.client(), left, folder](Job& job) -> Result<std::uint64_t> {
        std::uint64_t bytes = 0;
        CAIRN_TRY(client.ask(LocateRequest{left->at(0)}, job.task)); // which may log in again
        for (; !left->empty(); left->pop_back()) {
            const Path name = CAIRN_TRY(localNameOf(left->back()));
            bytes += CAIRN_TRY(download(client, left->back(), folder / name, job.task)).bytes;
        }
        return bytes;
    };
    m_session.jobs().start(
        JobKind::Reading, fetch, [this, left, folder, name = nameOf(sources[0])](const Result<std::uint64_t>& bytes) {
            if (bytes)
                return Q_EMIT m_session.noticed(
                    {Tone::Good, tr("Downloaded %1 (%2) into %3, and matched every digest.")
                                     .arg(shown(name), shown(formatBytes(*bytes)), shown(folder.native()))});
            if (!bytes.failedAs(ErrorKind::Disconnected) && !bytes.failedAs(ErrorKind::Cancelled))
                return m_session.report(bytes.error());
            Q_EMIT m_session.noticed(
                {Tone::Warning, tr("The download of %1 has stopped: %2.").arg(shown(name), shown(bytes.error().cause)),
                 tr("Resume"), [this, left, folder] { start(*left, folder); }});
        });
}

} // namespace cairn::app
