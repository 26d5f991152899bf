// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/health.h"

#include "app/strings.h"

#include <algorithm>

namespace cairn::app {

Health healthOf(const Checkpoint& checkpoint, const Validation* validation)
{
    std::vector<Finding> findings = validation ? validation->findings : checkpoint.findings;
    std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
    QStringList details;
    for (const Finding& finding : findings)
        details << shown(finding.message);

    const Verdict verdict = verdictOf(findings);
    if (verdict == Verdict::Corrupt)
        return {QObject::tr("Damaged"), Tone::Bad, details};
    if (validation && !validation->finiteWeights)
        return {QObject::tr("Bad weights"), Tone::Warning, details};
    if (verdict == Verdict::Warning)
        return {QObject::tr("Warning"), Tone::Warning, details};
    if (std::ranges::count(findings, "incomplete", &Finding::code) > 0)
        return {QObject::tr("Incomplete"), Tone::Warning, details};
    if (verdict == Verdict::Unsupported)
        return {QObject::tr("No reader"), Tone::Muted, details};
    if (!validation)
        return {QObject::tr("Unchecked"), Tone::Muted, details};
    details.prepend(validation->resumable ? QObject::tr("Sound, and training can resume from it.")
                                          : QObject::tr("Sound, but it has no optimizer state to resume from."));
    return {QObject::tr("Sound"), Tone::Good, details};
}

} // namespace cairn::app
