// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/parts.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

namespace cairn::app {

QVBoxLayout* pageLayout(QWidget* page)
{
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(16, 12, 16, 14);
    layout->setSpacing(10);
    return layout;
}

QHBoxLayout* rowOf(std::initializer_list<QWidget*> widgets)
{
    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    for (QWidget* widget : widgets) {
        if (widget)
            row->addWidget(widget);
        else
            row->addStretch(1);
    }
    return row;
}

QFrame* cardAround(QLayout* contents, QMargins margins)
{
    auto* card = new QFrame;
    card->setProperty("role", "card");
    card->setLayout(contents);
    contents->setContentsMargins(margins);
    return card;
}

QLabel* plainLabel(const char* role, const QString& text)
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setProperty("role", role);
    return label;
}

QPushButton* smallButton(const char* name, const QString& text, const QString& toolTip)
{
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setProperty("role", "small");
    button->setToolTip(toolTip);
    return button;
}

QToolButton* linkButton(const char* name, const QString& text)
{
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setText(text);
    button->setProperty("role", "link");
    return button;
}

QToolButton* toggleButton(const char* name, const QString& text, const QString& toolTip)
{
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setText(text);
    button->setToolTip(toolTip);
    button->setCheckable(true);
    return button;
}

QLineEdit* searchField(const char* name, const QString& placeholder)
{
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setPlaceholderText(placeholder);
    field->setAccessibleName(placeholder);
    field->setClearButtonEnabled(true);
    field->setMaximumWidth(240);
    return field;
}

QComboBox* chooser(const char* name, const QString& purpose, const QStringList& items)
{
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->setAccessibleName(purpose);
    box->setToolTip(purpose);
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    box->setMaximumWidth(200);
    box->addItems(items);
    return box;
}

} // namespace cairn::app
