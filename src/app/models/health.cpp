// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/health.h"

#include "api/values/advice.h"
#include "app/strings.h"

#include <algorithm>

namespace cairn::app {

namespace {

Health judge(const std::vector<Finding>& findings, const Validation* validation)
{
    QStringList details;
    for (const Finding& finding : findings)
        details << shown(finding.message);

    const Verdict verdict = verdictOf(findings);
    if (verdict == Verdict::Corrupt)
        return {QObject::tr("Damaged"), Tone::Bad, details};
    const auto has = [&](FindingCode code) { return std::ranges::count(findings, code, &Finding::code) > 0; };
    if ((validation && !validation->finiteWeights) || has(FindingCode::NanWeights))
        return {QObject::tr("Bad weights"), Tone::Warning, details};
    if (verdict == Verdict::Warning)
        return {QObject::tr("Warning"), Tone::Warning, details};
    if (has(FindingCode::Incomplete))
        return {QObject::tr("Incomplete"), Tone::Warning, details};
    if (has(FindingCode::Undersized))
        return {QObject::tr("Suspect"), Tone::Warning, details};
    if (verdict == Verdict::Unsupported)
        return {QObject::tr("No reader"), Tone::Muted, details};
    if (!validation)
        return {QObject::tr("Unchecked"), Tone::Muted, details};
    details.prepend(validation->resumable ? QObject::tr("Sound, and training can resume from it.")
                                          : QObject::tr("Sound, but it has no optimizer state to resume from."));
    return {QObject::tr("Sound"), Tone::Good, details};
}

} // namespace

Health healthOf(const Checkpoint& checkpoint, const Validation* validation)
{
    if (!checkpoint.archived.empty() && (!validation || validation->findings.empty())) {
        const QString detail = validation
                                   ? QObject::tr("Its copy reads back as it was archived.")
                                   : QObject::tr("Recall brings it back. Promoting or exporting it does so first.");
        return {QObject::tr("Archived"), validation ? Tone::Good : Tone::Muted, {detail}};
    }
    std::vector<Finding> findings = validation ? validation->findings : checkpoint.findings;
    std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
    Health health = judge(findings, validation);
    for (const Finding& finding : findings) {
        if (const QString advice = shown(adviceFor(finding)); !advice.isEmpty() && !health.advice.contains(advice))
            health.advice << advice;
    }
    return health;
}

} // namespace cairn::app
