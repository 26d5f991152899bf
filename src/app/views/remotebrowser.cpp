// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/remotebrowser.h"

#include "api/hosts.h"
#include "app/settings.h"
#include "app/strings.h"
#include "app/views/parts.h"

#include <QComboBox>
#include <QDir>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>
#include <QToolButton>

#include <map>

namespace cairn::app {
namespace {

constexpr int entryPathRole = Qt::UserRole;
constexpr int isFolderRole = Qt::UserRole + 1;

/// Those of the recent folders first.
QStringList knownHosts()
{
    QStringList hosts;
    for (const Path& folder : Settings().recentFolders()) {
        if (isRemote(folder))
            hosts << shown(originOf(folder).substr(sshScheme.size()));
    }
    for (const std::string& host : hostsInSshConfig(toPath(QDir::homePath()) / ".ssh/config"))
        hosts << shown(host);
    hosts.removeDuplicates();
    return hosts;
}

/// Enter belongs to the field that it is pressed in, so no button takes it by itself.
QPushButton* plainButton(const char* name, const QString& text)
{
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setAutoDefault(false);
    return button;
}

QLineEdit* hintedField(const char* name, const QString& hint)
{
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setPlaceholderText(hint);
    return field;
}

} // namespace

RemoteBrowser::RemoteBrowser(Session& session, Use use, QWidget* parent)
    : QDialog(parent)
    , m_session(session)
    , m_use(use)
    , m_job(session.jobs())
    , m_path(hintedField("remotePath", {}))
    , m_up(plainButton("goUp", tr("&Up")))
    , m_entries(new QListWidget)
    , m_status(plainLabel("note"))
    , m_choose(plainButton("chooseRemote", use == Use::OpenFolder ? tr("Open") : tr("Choose")))
{
    const std::map<Use, QString> titles{
        {Use::OpenFolder, tr("Open a folder on a server")},
        {Use::ChooseFolder, tr("Choose a folder on %1").arg(shown(hostOf(session.folder())))},
        {Use::ChooseFile, tr("Choose a file on %1").arg(shown(hostOf(session.folder())))}};
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(use == Use::OpenFolder ? tr("Open Remote") : tr("Choose"));
    m_path->setAccessibleName(tr("Folder"));
    m_entries->setObjectName("remoteEntries");
    m_entries->setAccessibleName(tr("What is in the folder"));
    m_entries->setUniformItemSizes(true);
    m_entries->setIconSize({16, 16});
    m_entries->setFrameShape(QFrame::NoFrame);
    m_status->setObjectName("remoteStatus");
    m_status->setWordWrap(true);
    m_status->setTextInteractionFlags(Qt::TextSelectableByMouse);
    QPushButton* cancel = plainButton("cancelRemote", tr("Cancel"));

    QVBoxLayout* layout = pageLayout(this);
    layout->addWidget(plainLabel("title", titles.at(use)));
    if (use == Use::OpenFolder)
        layout->addWidget(makeHostForm());
    layout->addLayout(rowOf({m_path, m_up}));
    layout->addWidget(cardAround(rowOf({m_entries})), 1);
    layout->addWidget(m_status);
    layout->addLayout(rowOf({nullptr, cancel, m_choose}));
    resize(640, 520);
    say(use == Use::OpenFolder ? tr("Cairn logs in with your own ssh. Nothing has to be installed on the server.")
                               : QString(),
        Tone::Plain);
    updateButtons();

    connect(m_path, &QLineEdit::returnPressed, this, [this] {
        const Path typed = toPath(m_path->text());
        const bool isWhole = typed.is_absolute() || m_path->text().startsWith('~');
        go(isWhole ? withOrigin(originOf(m_listing.folder), typed) : m_listing.folder / typed);
    });
    connect(m_up, &QPushButton::clicked, this, [this] { go(m_listing.folder.parent_path()); });
    connect(m_entries, &QListWidget::itemActivated, this,
            [this](const QListWidgetItem* item) { item->data(isFolderRole).toBool() ? go(selectedPath()) : choose(); });
    connect(m_entries, &QListWidget::itemSelectionChanged, this, &RemoteBrowser::updateButtons);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_choose, &QPushButton::clicked, this, &RemoteBrowser::choose);
}

QWidget* RemoteBrowser::makeHostForm()
{
    m_host = chooser("remoteHost", tr("Host"), knownHosts());
    m_host->setEditable(true);
    m_host->setMaximumWidth(QWIDGETSIZE_MAX);
    m_host->setInsertPolicy(QComboBox::NoInsert);
    m_host->lineEdit()->setPlaceholderText(tr("A host of your ssh config, or USER@HOST:PORT"));
    m_connect = plainButton("connectHost", tr("&Connect"));
    QToolButton* more = linkButton("hostOptions", tr("Options"));
    more->setCheckable(true);
    m_agentFolder = hintedField("agentFolder", tr("~/.cache/cairn/agents"));
    m_program = hintedField("remoteProgram", tr("None: Cairn uploads an agent, which uses no GPU"));

    auto* options = new QWidget;
    auto* fields = new QFormLayout(options);
    fields->setContentsMargins({});
    fields->addRow(tr("Folder for the &agent"), m_agentFolder);
    fields->addRow(tr("The server's own cairnc&tl"), m_program);
    options->hide();
    auto* form = new QWidget;
    auto* layout = new QVBoxLayout(form);
    layout->setContentsMargins({});
    QHBoxLayout* row = rowOf({m_host, more, m_connect});
    row->setStretch(0, 1);
    layout->addLayout(row);
    layout->addWidget(options);

    connect(more, &QToolButton::toggled, options, &QWidget::setVisible);
    connect(m_host, &QComboBox::currentTextChanged, this, &RemoteBrowser::showHostSettings);
    connect(m_connect, &QPushButton::clicked, this, &RemoteBrowser::connectToHost);
    for (const QLineEdit* field : {m_host->lineEdit(), m_agentFolder, m_program})
        connect(field, &QLineEdit::returnPressed, this, &RemoteBrowser::connectToHost);
    showHostSettings();
    return form;
}

std::string RemoteBrowser::typedOrigin() const
{
    const std::string text = m_host->currentText().trimmed().toStdString();
    return originOf(isRemote(text) ? text : std::string(sshScheme) + text);
}

void RemoteBrowser::showHostSettings()
{
    const HostSettings settings = settingsOfHost(typedOrigin()).value_or(HostSettings());
    m_agentFolder->setText(QString::fromStdString(settings.agentFolder));
    m_program->setText(QString::fromStdString(settings.program));
}

void RemoteBrowser::connectToHost()
{
    const std::string origin = typedOrigin();
    const auto save = [&]() -> Result<> {
        CAIRN_TRY(Login::parse(origin));
        HostSettings settings = CAIRN_TRY(settingsOfHost(origin));
        settings.agentFolder = m_agentFolder->text().trimmed().toStdString();
        settings.program = m_program->text().trimmed().toStdString();
        return saveSettingsOfHost(origin, settings);
    };
    if (const Result<> saved = save(); !saved)
        return say(shown(saved.error().text()), Tone::Bad);
    const Path pasted = toPath(m_host->currentText().trimmed());
    go(isRemote(pasted) && pasted != origin ? pasted : withOrigin(origin, "~"));
}

void RemoteBrowser::go(const Path& folder)
{
    if (originOf(folder) != originOf(m_listing.folder)) {
        showListing(Listing());
        say(tr("Connecting to %1…").arg(shown(hostOf(folder))), Tone::Plain);
    }
    if (m_host && originOf(folder) != typedOrigin())
        m_host->setCurrentText(shown(originOf(folder).substr(sshScheme.size())));
    m_job.start(
        JobKind::Reading,
        [&client = m_session.client(), folder](Job& job) { return client.ask(ListRequest{folder}, job.task); },
        [this](const Result<Listing>& listing) { showListing(listing); });
}

void RemoteBrowser::showListing(const Result<Listing>& listing)
{
    if (!listing)
        return say(shown(listing.error().text()), Tone::Bad);
    m_listing = *listing;
    m_path->setText(QFile::decodeName(withoutOrigin(m_listing.folder).c_str()));
    m_entries->clear();
    const auto add = [this](const std::string& name, const QIcon& icon, bool isFolder) {
        if (name.starts_with('.') || contains(name, "/")) // the first can still be typed
            return;
        auto* item = new QListWidgetItem(icon, shown(name), m_entries);
        item->setData(entryPathRole, QByteArray::fromStdString((m_listing.folder / name).native()));
        item->setData(isFolderRole, isFolder);
        if (!isFolder && m_use != Use::ChooseFile)
            item->setFlags(Qt::NoItemFlags);
    };
    const QIcon folderIcon = theme::icon("open", Tone::Muted);
    const QIcon fileIcon = theme::icon("dot", Tone::Muted);
    for (const std::string& name : m_listing.folders)
        add(name, folderIcon, true);
    for (const std::string& name : m_listing.files)
        add(name, fileIcon, false);
    say(m_listing.isCut ? tr("There are more than can be listed. Type the path of the one that you want.") : QString(),
        Tone::Plain);
    updateButtons();
}

void RemoteBrowser::say(const QString& text, Tone tone)
{
    m_status->setText(text);
    m_status->setVisible(!text.isEmpty());
    theme::setTone(m_status, tone);
}

Path RemoteBrowser::selectedPath() const
{
    const QListWidgetItem* item = m_entries->selectedItems().value(0);
    return item ? item->data(entryPathRole).toByteArray().toStdString() : std::string();
}

void RemoteBrowser::updateButtons()
{
    const bool isConnected = isRemote(m_listing.folder);
    const QListWidgetItem* item = m_entries->selectedItems().value(0);
    m_path->setEnabled(isConnected);
    m_up->setEnabled(isConnected && m_listing.folder != originOf(m_listing.folder));
    m_choose->setEnabled(m_use == Use::ChooseFile ? item && !item->data(isFolderRole).toBool() : isConnected);
}

void RemoteBrowser::choose()
{
    const Path path = selectedPath().empty() ? m_listing.folder : selectedPath();
    accept();
    Q_EMIT chosen(path);
}

} // namespace cairn::app
