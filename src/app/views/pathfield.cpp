// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/pathfield.h"

#include "app/strings.h"
#include "app/theme.h"
#include "app/views/plandialog.h"
#include "app/views/remotebrowser.h"

#include <QAction>
#include <QFileDialog>

namespace cairn::app {

PathField::PathField(QWidget* parent)
    : QLineEdit(parent)
{
    QAction* choose = addAction(theme::icon("open"), TrailingPosition);
    choose->setToolTip(tr("Choose a folder"));
    connect(choose, &QAction::triggered, this, &PathField::browse);
}

void PathField::setPath(const Path& path)
{
    m_initial = path;
    setText(QFile::decodeName(withoutOrigin(path).c_str()));
}

Path PathField::path() const
{
    if (text().isEmpty())
        return {};
    if (text() == QFile::decodeName(withoutOrigin(m_initial).c_str())) // which may not survive being text
        return m_initial;
    Path typed = toPath(text());
    if (isRemote(typed))
        return typed;
    const Session* session = remoteSessionOf(this);
    if (session && (typed.is_absolute() || text().startsWith("~/")))
        return withOrigin(session->origin(), typed);
    return m_initial.parent_path() / toPath(text().startsWith("~/") ? QDir::homePath() + text().mid(1) : text());
}

void PathField::browse()
{
    const auto take = [this](const Path& folder) { setPath(m_namesFolder ? folder : folder / path().filename()); };
    if (Session* session = remoteSessionOf(this)) {
        auto* browser = new RemoteBrowser(*session, RemoteBrowser::Use::ChooseFolder, this);
        connect(browser, &RemoteBrowser::chosen, this, take);
        browser->open();
        return browser->go(isRemote(path().parent_path()) ? path().parent_path() : session->folder());
    }
    auto* dialog = new QFileDialog(this, tr("Choose a Folder"), QFile::decodeName(path().parent_path().c_str()));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    connect(dialog, &QFileDialog::fileSelected, this, [take](const QString& folder) { take(toPath(folder)); });
    dialog->open();
}

} // namespace cairn::app
