// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/savings.h"

#include "actions/protection.h"
#include "catalog/ranking.h"
#include "codec/gzipwriter.h"

#include <algorithm>

namespace cairn {

std::vector<Fate> likelyFates(const Run& run)
{
    std::set<const Checkpoint*> kept{run.find(run.best), run.find(run.trainerBest), run.find(run.latest)};
    const auto isDamaged = [](const Checkpoint& c) { return verdictOf(c.findings) == Verdict::Corrupt; };
    for (const auto& [name, newestFirst] : seriesOf(run)) {
        std::size_t filled = 0;
        for (std::size_t i = 0; i < newestFirst.size() && filled < suggestedKeepLast; ++i) {
            kept.insert(newestFirst[i]);
            filled += isDamaged(*newestFirst[i]) ? 0 : 1;
        }
    }
    if (const auto ranked = run.metric ? rankBy(run, *run.metric) : std::vector<const Checkpoint*>(); !ranked.empty())
        kept.insert(ranked.front());
    const CheckpointIndex index(run);
    for (const Link& link : run.links)
        kept.insert(index.owner(link.target));
    for (const RecordedBest& best : run.otherBests)
        kept.insert(index.find(best.path));
    const auto isKept = [&](const Checkpoint& c) {
        return kept.contains(&c) || c.pinned || !run.holds.empty() || run.doubtAbout(c)
               || c.kind != CheckpointKind::Save;
    };
    KeepReasons bases;
    protectBases(run, isKept, bases);

    std::vector<Fate> fates;
    for (const Checkpoint& c : run.checkpoints) {
        const bool stays = isKept(c) || (!bases.empty() && bases.contains(c.path));
        const Fate ifSound = stays ? Fate::Protected : Fate::Reclaimable;
        fates.push_back(isDamaged(c) ? Fate::Damaged : ifSound);
    }
    return fates;
}

Savings& Savings::operator+=(const Savings& other)
{
    for (const auto field :
         {&Savings::leftovers, &Savings::prune, &Savings::strip, &Savings::compress, &Savings::trash})
        this->*field += other.*field;
    return *this;
}

Savings savingsOf(const Run& run)
{
    Savings savings{.trash = run.trashBytes};
    for (const Leftover& leftover : run.leftovers)
        savings.leftovers += run.holds.empty() ? leftover.bytes : 0;
    const std::vector<Fate> fates = likelyFates(run);
    for (std::size_t i = 0; i < fates.size(); ++i) {
        if (const Checkpoint& c = run.checkpoints[i]; fates[i] == Fate::Reclaimable) {
            savings.prune += c.bytes;
            savings.strip += c.compressed ? 0 : c.optimizerBytes;
        }
    }
    return savings;
}

Result<std::uint64_t> estimateCompression(FileSystem& fs, const Run& run)
{
    const std::vector<Fate> fates = likelyFates(run);
    std::uint64_t bytes = 0;
    const Checkpoint* sample = nullptr;
    for (std::size_t i = 0; i < fates.size(); ++i) {
        if (const Checkpoint& c = run.checkpoints[i]; fates[i] == Fate::Reclaimable && !c.compressed && c.bytes > 0) {
            bytes += c.bytes;
            sample = &c;
        }
    }
    if (!sample)
        return 0;
    const SourcePtr source = CAIRN_TRY(
        fs.open(std::ranges::max_element(sample->files, {}, [](const TreeEntry& f) { return f.info.size; })->path));
    const double ratio =
        double(CAIRN_TRY(estimateGzipSize(*source, minGzipLevel))) / double(std::max<std::uint64_t>(source->size(), 1));
    return std::uint64_t(double(bytes) * std::max(1 - ratio, 0.0));
}

} // namespace cairn
