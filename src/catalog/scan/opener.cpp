// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/opener.h"

#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {

bool Opener::isCheapToOpen(const Checkpoint& checkpoint) const
{
    const auto isStream = [](const TreeEntry& file) {
        return hasWrapperSuffix(file.path.native()) && !hasPackSuffix(file.path.native());
    };
    return depth == Depth::Deep || checkpoint.bytes < 16 * MiB || std::ranges::none_of(checkpoint.files, isStream);
}

Result<std::shared_ptr<const StoredFacts>> Opener::read(const Checkpoint& checkpoint) const
{
    return facts.read(tree.fs(), checkpoint, task);
}

Result<std::shared_ptr<const StoredFacts>> Opener::readInto(Checkpoint& checkpoint) const
{
    auto stored = CAIRN_TRY(read(checkpoint));
    checkpoint.step = checkpoint.step || checkpoint.counterIsIndex ? checkpoint.step : stored->step;
    checkpoint.epoch = checkpoint.epoch ? checkpoint.epoch : stored->epoch;
    for (const auto& [name, value] : stored->metrics) // a name has it rounded
        checkpoint.metrics[name] = value;
    checkpoint.resumable = stored->hasOptimizer && !checkpoint.hasFinding(FindingCode::Incomplete);
    checkpoint.optimizerBytes = std::min(std::max(checkpoint.optimizerBytes, stored->optimizerBytes), checkpoint.bytes);
    for (const Finding& finding : stored->findings) {
        if (std::ranges::count(checkpoint.findings, finding) == 0)
            checkpoint.findings.push_back(finding);
    }
    return stored;
}

} // namespace cairn
