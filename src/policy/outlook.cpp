// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/outlook.h"

#include "policy/retention.h"

namespace cairn {
namespace {

Fate fateOf(const Judgement& judgement)
{
    if (judgement.has(Why::Damaged) || verdictOf(judgement.checkpoint->findings) == Verdict::Corrupt)
        return Fate::Damaged;
    return judgement.goes ? Fate::Reclaimable : Fate::Protected;
}

/// As a plan counts it: what is allocated to its files, unless they have other names, and its own packs.
std::uint64_t likelyGainFrom(const Checkpoint& checkpoint)
{
    if (!checkpoint.linkTarget.empty())
        return 0;
    std::uint64_t sizes = 0;
    std::uint64_t allocated = 0;
    for (const TreeEntry& file : checkpoint.files) {
        sizes += file.info.size;
        allocated += file.info.links > 1 ? 0 : file.info.allocated;
    }
    const std::uint64_t packs = checkpoint.bytes - std::min(checkpoint.bytes, sizes);
    return allocated + packs;
}

} // namespace

Validation presumedValidation(const Checkpoint& checkpoint)
{
    Validation validation{
        .path = checkpoint.path, .verdict = verdictOf(checkpoint.findings), .findings = checkpoint.findings};
    validation.finiteWeights = !checkpoint.hasFinding(FindingCode::NanWeights);
    validation.complete =
        !checkpoint.hasFinding(FindingCode::Incomplete) && !checkpoint.hasFinding(FindingCode::DoubtfulBase);
    validation.resumable = validation.isSound() && checkpoint.resumable;
    return validation;
}

Assessment assess(const Run& run, const Facts& facts)
{

    const Result<RunJudgement> ruled = judgeRun(run, suggestedRules(), std::nullopt, facts);
    const RunJudgement judged = ruled && facts.holdsOn(run).empty() ? *ruled : keepWhole(run);

    Assessment assessment{.savings = {.trash = run.trashBytes}, .liveUntil = liveUntil(run, facts.settleSeconds)};
    for (const Judgement& judgement : judged.checkpoints) {
        assessment.fates.push_back(fateOf(judgement));
        if (judgement.goes)
            assessment.savings.prune += likelyGainFrom(*judgement.checkpoint);
    }
    assessment.savings.leftovers = bytesOf(judged.leftovers);
    return assessment;
}

} // namespace cairn
