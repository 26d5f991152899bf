// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QCoreApplication>

namespace cairn::app {

/// For text that is made outside any QObject.
inline QString tr(const char* text)
{
    return QCoreApplication::translate("models", text);
}

} // namespace cairn::app
