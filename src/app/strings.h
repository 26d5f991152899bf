// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/path.h"
#include "base/text.h"

#include <QFile>
#include <QRegularExpression>
#include <QString>

namespace cairn::app {

/// Text from the core, which may hold names from files, with control characters made visible.
inline QString shown(std::string_view text)
{
    return QString::fromStdString(printable(text));
}

/// The name or path of a run, less the time that Ray Tune appends to it, which tells no trials apart.
inline QString shownRun(std::string_view name)
{
    static const QRegularExpression time(R"((?<=\w)_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$)");
    return name.find('=') == std::string_view::npos ? shown(name) : shown(name).remove(time);
}

/// Qt guesses whether a tooltip is HTML, so one that holds a name from a file must be escaped.
inline QString asToolTip(const QString& text)
{
    return text.isEmpty() ? text : "<p style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

inline Path toPath(const QString& name)
{
    return QFile::encodeName(name).toStdString();
}

} // namespace cairn::app
