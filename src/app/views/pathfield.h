// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/path.h"

#include <QLineEdit>

namespace cairn::app {

/// A path that can be typed, or changed by choosing the folder that it lies in.
class PathField : public QLineEdit {
    Q_OBJECT

public:
    explicit PathField(QWidget* parent = nullptr);

    /// What is typed without a leading slash is taken to lie beside this.
    void setPath(const Path& path);
    Path path() const;
    /// Makes the chosen folder the path itself.
    void setNamesFolder() { m_namesFolder = true; }

private:
    void browse();

    Path m_initial;
    bool m_namesFolder = false;
};

} // namespace cairn::app
