// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/rules.h"

#include <map>
#include <optional>

namespace cairn {

/// The rules that the user has given names to. The window and cairnctl share the file, which docs/state.md describes.
using SavedRules = std::map<std::string, RetentionRules>;

/// None if there is no file. One that is damaged, or has a rule that this Cairn does not know, is an error.
Result<SavedRules> readSavedRules();
/// The error names those that there are.
Result<RetentionRules> savedRulesNamed(const std::string& name);
/// With no rules, the name is forgotten. Consent is never saved: neither to delete at once, nor to remove whole runs.
Result<> saveRules(const std::string& name, const std::optional<RetentionRules>& rules);

/// As the options of cairnctl that give them: "--keep-last 2 --leftovers".
std::string describe(const RetentionRules& rules);

} // namespace cairn
