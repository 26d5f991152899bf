// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/savedrulesbutton.h"

#include "api/savedrules.h"
#include "app/strings.h"

#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>

namespace cairn::app {

SavedRulesButton::SavedRulesButton(std::function<Result<RetentionRules>()> current, QWidget* parent)
    : QPushButton(tr("Saved Rules"), parent)
    , m_current(std::move(current))
{
    setObjectName("savedRules");
    setToolTip(tr("cairnctl takes the same rules, with --rules NAME"));
    setAutoDefault(false);
    setMenu(new QMenu(this));
    menu()->setToolTipsVisible(true);
    connect(menu(), &QMenu::aboutToShow, this, &SavedRulesButton::fillMenu);
}

void SavedRulesButton::fillMenu()
{
    qDeleteAll(menu()->findChildren<QMenu*>());
    menu()->clear();
    const Result<SavedRules> saved = readSavedRules();
    if (!saved)
        menu()->addAction(shown(saved.error().text()))->setEnabled(false);
    auto* forgetting = new QMenu(tr("&Forget"), menu());
    for (const auto& named : saved.value_or(SavedRules())) {
        const QString label = shown(named.first).replace('&', "&&");
        menu()
            ->addAction(label, this, [this, named] { Q_EMIT chosen(named.second); })
            ->setToolTip(asToolTip(shown(describe(named.second))));
        forgetting->addAction(label, this, [this, named] { store(named.first, std::nullopt); });
    }
    menu()->addSeparator();
    menu()->addAction(tr("&Save These Rules As…"), this, &SavedRulesButton::askForName);
    menu()->addMenu(forgetting)->setEnabled(!forgetting->isEmpty());
}

void SavedRulesButton::askForName()
{
    const Result<RetentionRules> rules = m_current();
    if (!rules)
        return complain(rules.error());
    auto* dialog = new QInputDialog(window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Save Rules"));
    dialog->setLabelText(tr("<p>A name for <tt>%1</tt></p>").arg(shown(describe(*rules)).toHtmlEscaped()));
    dialog->setOkButtonText(tr("Save"));
    connect(dialog, &QInputDialog::textValueSelected, this,
            [this, rules](const QString& name) { store(name.trimmed().toStdString(), *rules); });
    dialog->open();
}

void SavedRulesButton::store(const std::string& name, const std::optional<RetentionRules>& rules)
{
    if (const Result<> saved = saveRules(name, rules); !saved)
        complain(saved.error());
}

void SavedRulesButton::complain(const Error& error)
{
    auto* box = new QMessageBox(QMessageBox::Warning, tr("The Rules Were Not Saved"), shown(error.text()),
                                QMessageBox::Close, window());
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

} // namespace cairn::app
