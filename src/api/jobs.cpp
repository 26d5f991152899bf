// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/jobs.h"

namespace cairn {

bool canBeSubmitted(const Change& change)
{
    const auto isAnyOf = [&]<typename... Kinds>() { return (std::holds_alternative<Kinds>(change) || ...); };
    return isAnyOf.operator()<PruneRequest, CompressRequest, StripRequest, ArchiveRequest, EvaluateRequest>();
}

std::string JobDraft::script(const SbatchOptions& chosen) const
{
    return "#!/bin/sh\n" + directivesFor(overlaid(options, chosen)) + '\n' + commands;
}

} // namespace cairn
