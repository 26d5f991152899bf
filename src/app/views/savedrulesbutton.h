// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/rules.h"

#include <QPushButton>

#include <functional>
#include <optional>

namespace cairn::app {

/// A menu of the rules that are saved by name, which also saves and forgets them.
class SavedRulesButton : public QPushButton {
    Q_OBJECT

public:
    /// `current` gives the rules on show.
    explicit SavedRulesButton(std::function<Result<RetentionRules>()> current, QWidget* parent = nullptr);

Q_SIGNALS:
    void chosen(const cairn::RetentionRules& rules);

private:
    void fillMenu();
    void askForName();
    void store(const std::string& name, const std::optional<RetentionRules>& rules);
    void complain(const Error& error);

    std::function<Result<RetentionRules>()> m_current;
};

} // namespace cairn::app
