// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/settings.h"

#include "api/json.h"
#include "base/digest.h"

#include <QUrl>

#include <algorithm>

namespace cairn::app {
namespace {

constexpr int version = 1;
constexpr int mostRecentFolders = 8;

/// In the order of the enumeration.
QStringList themeNames()
{
    return {"system", "light", "dark"};
}

QString keyOfFolder(const Path& folder)
{
    FastDigest digest;
    digest.add(folder.native());
    return "folders/" + QString::fromStdString(digest.hex());
}

} // namespace

Settings::Settings()
    : m_store(QSettings::IniFormat, QSettings::UserScope, "cairn", "cairn")
{
}

Settings::Settings(const QString& file)
    : m_store(file, QSettings::IniFormat)
{
}

void Settings::set(const QString& key, const QVariant& value)
{
    if (!m_store.contains("version"))
        m_store.setValue("version", version);
    m_store.setValue(key, value);
}

theme::Mode Settings::theme() const
{
    return theme::Mode(std::max<qsizetype>(themeNames().indexOf(m_store.value("theme").toString()), 0));
}

void Settings::setTheme(theme::Mode mode)
{
    set("theme", themeNames().at(int(mode)));
}

std::vector<Path> Settings::recentFolders() const
{
    std::vector<Path> folders;
    for (const QString& encoded : m_store.value("recent").toStringList())
        folders.emplace_back(QByteArray::fromPercentEncoding(encoded.toLatin1()).toStdString());
    return folders;
}

void Settings::addRecentFolder(const Path& folder)
{
    // Encoded, since a path need not be valid text.
    const QString encoded = QByteArray::fromStdString(folder.native()).toPercentEncoding("/");
    QStringList folders = m_store.value("recent").toStringList();
    folders.removeAll(encoded);
    folders.prepend(encoded);
    set("recent", QStringList(folders.mid(0, mostRecentFolders)));
}

FolderView Settings::viewOf(const Path& folder) const
{
    const Json json = parseJson(m_store.value(keyOfFolder(folder)).toString().toStdString(), {}).value_or(Json());
    return json::Reader(json::Reader::UnknownKeys::Ignored).read<FolderView>(json).value_or(FolderView());
}

void Settings::setViewOf(const Path& folder, const FolderView& view)
{
    set(keyOfFolder(folder), QString::fromStdString(json::Writer()(view).dump()));
}

QString Settings::archiveTarget() const
{
    return m_store.value("archive_target").toString();
}

void Settings::setArchiveTarget(const QString& target)
{
    set("archive_target", target);
}

QString Settings::evaluationCommand() const
{
    return m_store.value("evaluation_command").toString();
}

void Settings::setEvaluationCommand(const QString& command)
{
    set("evaluation_command", command);
}

QByteArray Settings::layout(const QString& name) const
{
    return m_store.value("layout/" + name).toByteArray();
}

void Settings::setLayout(const QString& name, const QByteArray& state)
{
    set("layout/" + name, state);
}

} // namespace cairn::app
