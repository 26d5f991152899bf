// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/pathfield.h"

#include "app/strings.h"
#include "app/theme.h"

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
    setText(QFile::decodeName(path.c_str()));
}

Path PathField::path() const
{
    if (text().isEmpty())
        return {};
    if (text() == QFile::decodeName(m_initial.c_str())) // which may not survive being text
        return m_initial;
    return m_initial.parent_path() / toPath(text().startsWith("~/") ? QDir::homePath() + text().mid(1) : text());
}

void PathField::browse()
{
    auto* dialog = new QFileDialog(this, tr("Choose a Folder"), QFile::decodeName(path().parent_path().c_str()));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& folder) {
        setPath(m_namesFolder ? toPath(folder) : toPath(folder) / path().filename());
    });
    dialog->open();
}

} // namespace cairn::app
