// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/requests.h"

namespace cairn {

RetentionRules WatchRequest::roundRules() const
{
    RetentionRules applied = rules;
    applied.needsSuccessor = true;
    applied.permanent = !trashLimit;
    return applied;
}

bool hasEffects(const Request& request)
{
    const auto isAnyOf = [&]<typename... Kinds>() { return (std::holds_alternative<Kinds>(request) || ...); };
    return isAnyOf.operator()<ApplyRequest, WatchRequest, SubmitRequest, RetryJobRequest, TaskRequest>();
}

Result<> checkWatch(const WatchRequest& request)
{
    if (request.rules.freeBytes)
        return fail(ErrorKind::Usage, {},
                    "a watch would free that much again and again; give the space to fit in instead");
    if (request.rules.keepRuns)
        return fail(ErrorKind::Usage, {}, "a watch never removes whole runs");
    return checkRules(request.rules);
}

} // namespace cairn
