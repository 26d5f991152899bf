// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/path.h"
#include "base/text.h"

#include <QFile>
#include <QString>

namespace cairn::app {

/// Text from the core, which may hold names from files, with control characters made visible.
inline QString shown(std::string_view text)
{
    return QString::fromStdString(printable(text));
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
