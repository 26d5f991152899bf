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
    if (rules.shrinks && !rules.archiveTo.empty())
        return wrong("what no rule keeps is either shrunk or archived, not both");
    if (rules.dtype && !rules.shrinks)
        return wrong("weights are cast only when they are shrunk");
    return checkNarrowing(rules.dtype);
}

Result<> checkNarrowing(std::optional<DType> dtype)
{
    if (dtype && (*dtype < DType::Float16 || *dtype > DType::Float32))
        return fail(ErrorKind::Usage, {}, "'{}' is not float16, bfloat16 or float32", nameOf(*dtype));
    return {};
}

RetentionRules suggestedRules()
{
    return {.keepLast = suggestedKeepLast, .leftovers = true};
}

} // namespace cairn
