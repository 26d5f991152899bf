// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/loginprompts.h"

#include "api/values/address.h"
#include "app/strings.h"
#include "app/views/parts.h"

#include <QApplication>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTimer>

#include <algorithm>

namespace cairn::app {
namespace {

QWidget* frontWindow()
{
    if (QWidget* modal = QApplication::activeModalWidget())
        return modal;
    const QWidgetList windows = QApplication::topLevelWidgets();
    const auto main =
        std::ranges::find_if(windows, [](const QWidget* window) { return window->inherits("QMainWindow"); });
    return main == windows.end() ? nullptr : *main;
}

QString shownLines(std::string_view text)
{
    QStringList lines;
    for (const std::string_view line : split(text.substr(0, 2000), '\n'))
        lines << shown(trimmed(line));
    return lines.join('\n');
}

} // namespace

struct LoginPrompts::Exchange {
    Prompt prompt;
    std::optional<Result<std::string>> answer;
    bool isWithdrawn = false;
};

LoginPrompts::LoginPrompts()
{
    connect(this, &LoginPrompts::promptPending, this, &LoginPrompts::showPending, Qt::QueuedConnection);
}

Prompter LoginPrompts::prompter()
{
    return [this](const Prompt& prompt, const Task& task) { return ask(prompt, task); };
}

Result<std::string> LoginPrompts::ask(const Prompt& prompt, const Task& task)
{
    const auto exchange = std::make_shared<Exchange>(Exchange{prompt});
    {
        const std::scoped_lock lock(m_mutex);
        m_pending.push_back(exchange);
    }
    Q_EMIT promptPending(QPrivateSignal());
    for (;;) {
        const Result<> waited = task.sleep(std::chrono::milliseconds(20));
        const std::scoped_lock lock(m_mutex);
        exchange->isWithdrawn = !waited;
        CAIRN_TRY(waited);
        if (exchange->answer)
            return std::move(*exchange->answer);
    }
}

void LoginPrompts::showPending()
{
    std::unique_lock lock(m_mutex);
    const auto pending = std::exchange(m_pending, {});
    lock.unlock();
    for (const auto& exchange : pending)
        show(exchange);
}

void LoginPrompts::show(const std::shared_ptr<Exchange>& exchange)
{
    const Prompt& prompt = exchange->prompt;
    const bool isSecret = prompt.kind == Prompt::Kind::Secret;
    auto* dialog = new QDialog(frontWindow());
    dialog->setObjectName("loginPrompt");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Log In"));
    QLabel* text = plainLabel("", shownLines(prompt.text));
    text->setObjectName("promptText");
    text->setWordWrap(true);
    text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* secret = new QLineEdit;
    secret->setObjectName("secret");
    secret->setAccessibleName(text->text());
    secret->setEchoMode(QLineEdit::Password);
    auto* cancel = new QPushButton(tr("Cancel"));
    auto* agree = new QPushButton(isSecret ? tr("Log In") : tr("Yes, Connect"));
    cancel->setObjectName("declinePrompt");
    agree->setObjectName("answerPrompt");

    QVBoxLayout* layout = pageLayout(dialog);
    layout->addWidget(plainLabel("title", tr("Log in to %1").arg(shown(hostOf(prompt.origin)))));
    layout->addWidget(text);
    layout->addWidget(secret);
    layout->addLayout(rowOf({nullptr, cancel, agree}));
    secret->setVisible(isSecret);
    agree->setVisible(prompt.kind != Prompt::Kind::Hint);
    (isSecret ? agree : cancel)->setDefault(true); // a stray Enter must not trust a host
    (isSecret ? static_cast<QWidget*>(secret) : cancel)->setFocus();

    connect(cancel, &QPushButton::clicked, dialog, &QDialog::reject);
    connect(agree, &QPushButton::clicked, dialog, &QDialog::accept);
    connect(dialog, &QDialog::finished, this, [this, exchange, secret, isSecret](int result) {
        const std::scoped_lock lock(m_mutex);
        if (result == QDialog::Accepted)
            exchange->answer.emplace(isSecret ? secret->text().toStdString() : "yes");
        else
            exchange->answer.emplace(fail(ErrorKind::Cancelled, {}, "declined"));
        secret->clear();
    });
    auto* watch = new QTimer(dialog);
    connect(watch, &QTimer::timeout, this, [this, exchange, dialog] {
        std::unique_lock lock(m_mutex);
        const bool isWithdrawn = exchange->isWithdrawn;
        lock.unlock();
        if (isWithdrawn)
            dialog->reject();
    });
    watch->start(100);
    dialog->resize(isSecret ? 460 : 680, 0);
    dialog->open();
}

} // namespace cairn::app
