// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/emptypage.h"

#include "app/session.h"
#include "app/strings.h"
#include "ui_emptypage.h"

#include <QToolButton>

namespace cairn::app {

EmptyPage::EmptyPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::EmptyPage>())
{
    m_ui->setupUi(this);
    m_ui->logo->setPixmap(theme::logo().pixmap(88));
    connect(m_ui->openButton, &QPushButton::clicked, this, &EmptyPage::openRequested);
    connect(m_ui->remoteButton, &QPushButton::clicked, this, &EmptyPage::remoteRequested);
}

EmptyPage::~EmptyPage() = default;

void EmptyPage::explain(const Session& session, const std::vector<Path>& recentFolders)
{
    while (const QLayoutItem* item = m_ui->recent->takeAt(0)) {
        item->widget()->deleteLater();
        delete item;
    }
    for (const Path& folder : recentFolders) {
        if (session.isScanning() || folder == session.folder() || m_ui->recent->count() == 5)
            continue;
        auto* button = new QToolButton(this);
        button->setText(fontMetrics().elidedText(shown(folder.native()), Qt::ElideMiddle, 520).replace('&', "&&"));
        button->setProperty("role", "link");
        connect(button, &QToolButton::clicked, this, [this, folder] { Q_EMIT folderChosen(folder); });
        m_ui->recent->addWidget(button, 0, Qt::AlignHCenter);
    }
    m_ui->openButton->setVisible(!session.isScanning());
    m_ui->remoteButton->setVisible(!session.isScanning());
    if (session.isScanning()) {
        m_ui->title->setText(tr("Looking for runs…"));
        m_ui->detail->setText(shown(session.folder().native()));
    } else if (session.folder().empty()) {
        m_ui->title->setText(tr("Open a folder of training runs"));
        m_ui->detail->setText(tr("Choose one, or drop it on this window. Looking changes nothing in it."));
    } else {
        m_ui->title->setText(tr("No runs were found"));
        m_ui->detail->setText(
            tr("Nothing beneath %1 is named like a checkpoint,\nas checkpoint-500/, epoch_7.pt and best.pth are.")
                .arg(shown(session.folder().native())));
    }
}

} // namespace cairn::app
