// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/advice.h"

#include <map>

namespace cairn {

std::string_view adviceFor(const Finding& finding)
{
    constexpr std::string_view useAnother =
        "Fetch it again if it has a source. Otherwise use an earlier one, and remove this.";
    constexpr std::string_view diverged =
        "Training diverged. Resume from the newest sound checkpoint, perhaps with a lower learning rate.";
    if (finding.verdict == Verdict::Corrupt && finding.needsWhatIsElsewhere)
        return "Bring back the file or the run that it needs. This file itself may be sound.";
    static const std::map<FindingCode, std::string_view> byCode{
        {FindingCode::Truncated, "Its save or copy was cut off. Copy it again, or resume from an earlier one."},
        {FindingCode::Damaged, useAnother},
        {FindingCode::MissingFile, useAnother},
        {FindingCode::MissingWeights, useAnother},
        {FindingCode::MissingKey, "Check that it is the kind of checkpoint that your loader expects."},
        {FindingCode::Unreadable, "Check its permissions, and that its disk is mounted. It may well be sound."},
        {FindingCode::Unsupported, "Check it with the library that wrote it. Cairn never counts it as damaged."},
        {FindingCode::Incomplete, "Its weights can still be used. To resume, take an earlier one."},
        {FindingCode::NonFinite, diverged},
        {FindingCode::NanWeights, diverged},
        {FindingCode::Undersized, "Check that it loads. Until then, Cairn keeps the save before it too."},
        {FindingCode::DoubtfulBase, "Leave only its true base within its reach, beside it and with its own time."},
        {FindingCode::DataElsewhere, "It is lost if that run is deleted."},
        {FindingCode::Placeholder, "Gather the sharded weights before saving, or convert the full checkpoint."},
        {FindingCode::RunsCode, "Load it only if you trust its source, or with weights_only=True."},
        {FindingCode::NeedsClasses, "Load it where those classes can be imported, with weights_only=False."},
        {FindingCode::Incremental,
         "Keep the two together, uncompressed. Promoting it writes a copy that stands alone."},
        {FindingCode::TwinDiffers, "Move away whichever of the two is outdated."},
        {FindingCode::Unlisted, "It was probably saved just before a crash. Keep it only if you want it."},
    };
    const auto found = byCode.find(finding.code);
    return found == byCode.end() ? std::string_view() : found->second;
}

} // namespace cairn
