// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/context.h"

namespace cairn {

bool Selection::includes(const Path& file) const
{
    if (sortedPaths.empty())
        sortedPaths.insert(paths.begin(), paths.end());
    return liesInAny(file, sortedPaths);
}

Result<KeepReasons> Selection::protections(const PlanContext& context) const
{
    KeepReasons reasons = isLoose ? protectionsOfLoose(run, context) : CAIRN_TRY(protectionsOf(run, context));
    for (const Path& named : paths) { // evidence binds only rules
        if (const auto found = reasons.find(named); found != reasons.end())
            std::erase_if(found->second, [](const Reason& reason) { return reason.why == Why::Unproven; });
    }
    return reasons;
}

} // namespace cairn
