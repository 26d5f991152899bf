// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QBoxLayout>
#include <QFrame>

class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QToolButton;

namespace cairn::app {

// The controls of the pages that are put together in code, with their look and their names for screen readers.

QVBoxLayout* pageLayout(QWidget* page);
/// A null widget stands for the spare room.
QHBoxLayout* rowOf(std::initializer_list<QWidget*> widgets);
QFrame* cardAround(QLayout* contents, QMargins margins = {1, 4, 1, 4});
QLabel* plainLabel(const char* role, const QString& text = {});
QPushButton* smallButton(const char* name, const QString& text, const QString& toolTip);
QToolButton* linkButton(const char* name, const QString& text);
QToolButton* toggleButton(const char* name, const QString& text, const QString& toolTip);
QLineEdit* searchField(const char* name, const QString& placeholder);
QComboBox* chooser(const char* name, const QString& purpose, const QStringList& items = {});

} // namespace cairn::app
