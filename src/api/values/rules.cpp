// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/rules.h"

namespace cairn {

Result<> checkRules(const RetentionRules& rules)
{
    const auto wrong = [](std::string_view why) { return fail(ErrorKind::Usage, {}, "{}", why); };
    if (!rules.thinsOut() && !rules.rolling && !rules.keepRuns && !rules.leftovers && !rules.damaged)
        return wrong("no rule is given: say which checkpoints to keep, or ask for leftovers to go");
    if (rules.keepEvery.value_or(1) < 1)
        return wrong("the number of steps between kept checkpoints must be at least 1");
    if (!(rules.keepEveryEpochs.value_or(1) >= 1e-6))
        return wrong("the number of epochs between kept checkpoints must be above 0");
    if (rules.keepNewerThan.value_or(0) < 0)
        return wrong("the age of the checkpoints to keep cannot be negative");
    if (rules.keepRuns.value_or(1) < 1)
        return wrong("at least one run must be kept");
    if (rules.freeBytes && rules.fitBytes)
        return wrong("give either the space to free or the space to fit in, not both");
    return {};
}

} // namespace cairn
