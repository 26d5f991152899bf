// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/compress/neighbours.h"
#include "operations/derive/weightsonly.h"
#include "operations/shrink/packing.h"
#include "policy/retention.h"

#include <map>
#include <optional>
#include <vector>

namespace cairn {

/// Plans to strip, cast and pack the checkpoints that a prune would otherwise remove.
class Shrinker {
public:
    using Gains = std::map<const Checkpoint*, std::uint64_t>;

    Shrinker(std::optional<DType> dtype, const PlanContext& context)
        : m_dtype(dtype)
        , m_context(context)
    {
    }

    /// Looks into each checkpoint that goes, unless it is damaged. One that cannot be shrunk is kept as it is. One that
    /// is shrunk already is left for a budget to decide on.
    Result<> survey(std::vector<RunJudgement>& runs);

    /// Diverts all that go and can be shrunk, and keeps the others that are not damaged.
    void divertAll(std::vector<RunJudgement>& runs) const;
    /// Keeps those that go and are shrunk already.
    void keepShrunk(std::vector<RunJudgement>& runs) const;
    /// After a budget has chosen what goes: diverts what it spared, and what goes for another reason.
    void divertSpared(std::vector<RunJudgement>& runs) const;

    /// What shrinking frees for each of those that are diverted, by an estimate.
    Result<Gains> gainsFrom(const std::vector<RunJudgement>& runs);
    Result<> addSteps(const std::vector<RunJudgement>& runs, Plan& plan);

private:
    struct Candidate {
        Stripping stripping;
        std::vector<PackSource> sources;
        std::vector<Path> replaced; ///< those files, and the ones that go whole
    };

    struct Placed {
        const Checkpoint* checkpoint = nullptr;
        const PackSource* source = nullptr;
        ChainPlace place;
        std::uint64_t bytes = 0; ///< by an estimate
    };

    Result<Candidate> examine(const Run& run, const Checkpoint& checkpoint);
    Result<bool> isWorthPacking(const TreeEntry& file);
    void divert(Judgement& judgement) const;
    /// In an order in which a file comes after the one that it is coded against.
    Result<std::vector<Placed>> place(const RunJudgement& judged);
    Result<std::uint64_t> estimate(const PackSource& source, const PackSource& neighbour);
    Result<RunChange> changeFor(const RunJudgement& judged, const std::vector<Placed>& placed) const;
    Result<> addItems(const RunJudgement& judged, const std::vector<Placed>& placed, Plan& plan) const;
    void addNotes(const std::vector<RunJudgement>& runs, Plan& plan) const;

    std::optional<DType> m_dtype;
    const PlanContext& m_context;
    std::map<const Checkpoint*, Candidate> m_candidates;
    std::map<const Checkpoint*, std::string> m_whyUnreduced;    ///< of some that packing would not make smaller either
    std::map<std::pair<Path, Path>, std::uint64_t> m_estimates; ///< by the file and its neighbour
};

/// What an item takes now that it has been shrunk.
std::uint64_t sizeWhenShrunk(FileSystem& fs, const PlanItem& item);

} // namespace cairn
