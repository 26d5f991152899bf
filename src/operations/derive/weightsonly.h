// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/stripping.h"
#include "operations/planners.h"

#include <optional>
#include <set>
#include <vector>

namespace cairn {

/// A file of a checkpoint that is written anew.
struct Rewriting {
    TreeEntry file;
    Reduction reduction;
    std::uint64_t bytes = 0; ///< of the new file, which is plain
};

/// What the casts of a plan do to the weights.
struct CastReport {
    double ofElement = 0; ///< the largest change of one weight, as a share of its value
    double ofNorm = 0;    ///< the largest change of one tensor, as a share of its norm
    std::string tensor;   ///< that one; empty if nothing is cast

    void add(const CastReport& other);
    /// Says so in the plan, if anything is cast.
    void note(std::optional<DType> dtype, Plan& plan) const;
};

/// What stripping one checkpoint takes away.
struct Stripping {
    std::set<Path> dropped; ///< the files and folders that go whole
    std::uint64_t droppedBytes = 0;
    std::vector<Rewriting> rewritings;
    bool endsResuming = false;
    bool keepsState = false;       ///< it has optimizer state, in a format that Cairn does not rewrite
    bool keepsWideWeights = false; ///< likewise, weights that were to be cast
    CastReport cast;

    bool changesAnything() const { return !dropped.empty() || !rewritings.empty(); }
    std::uint64_t written() const;
    std::uint64_t saved() const;
    bool drops(const Path& file) const { return liesInAny(file, dropped); }
};

/// All that could be dropped or cast, which may be nothing. It fails as Usage if that would leave no weights, and as
/// Refused if the cast overflows. With a `dtype` it reads all the weights.
Result<Stripping> surveyStripping(const Checkpoint& checkpoint, std::optional<DType> dtype, const PlanContext& context);
/// The same for files that are written back plain. It fails, with the reason, unless the checkpoint gets smaller.
Result<Stripping> strippingOf(const Checkpoint& checkpoint, std::optional<DType> dtype, const PlanContext& context);

/// The steps that take away what goes whole, and that keep the scores of the user's evaluations through a cast.
Result<> addDropping(FileSystem& fs, const Run& run, const Checkpoint& checkpoint, const Stripping& stripping,
                     std::vector<Step>& steps);
/// Adds a step that leaves the time of a checkpoint's folder as it is.
Result<> addStepWithin(FileSystem& fs, const Checkpoint& checkpoint, Step step, std::vector<Step>& steps);
CopiedFile::Rewriter rewriterFor(const Reduction& reduction);

/// Makes these copies of the checkpoint's files leave out what stripping would.
Result<> leaveOutState(const Checkpoint& checkpoint, std::vector<CopiedFile>& copies, const PlanContext& context);

/// "loses optimizer.pt, scheduler.pt"; nothing if no file goes whole.
std::vector<Reason> describeDropped(const Stripping& stripping);
/// In words, which loader will fail on the checkpoint once it is stripped; empty if none is known to.
std::string_view loaderBrokenBy(const Stripping& stripping, const Checkpoint& checkpoint, const Run& run);

} // namespace cairn
