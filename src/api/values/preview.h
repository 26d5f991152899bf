// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/operation.h"
#include "api/values/reasons.h"
#include "api/values/registryscore.h"
#include "base/notice.h"

namespace cairn {

enum class Compression { Gzip, Pack, Delta };

std::string_view nameOf(Compression compression);

/// What compressing the same files one way would give, judged from samples.
struct CompressionEstimate {
    Compression compression = Compression::Gzip;
    std::uint64_t bytes = 0;
    std::uint64_t bytesAfter = 0;

    CAIRN_FIELDS(compression, bytes, bytesAfter)
};

/// "saves about 1.2 GB (18.1%)"
std::string describeSaving(const CompressionEstimate& estimate);

/// "1.2 GB (18.1%)"
std::string describeSaved(std::uint64_t before, std::uint64_t after);

// What only some operations have to tell.

struct NoDetails {
    static constexpr std::string_view tag = "none";

    CAIRN_FIELDS() // NOLINT(readability-redundant-string-init): the list is empty
};

struct CompressDetails {
    static constexpr std::string_view tag = "compress";

    std::vector<CompressionEstimate> estimates; ///< if they were asked for: one for each way

    /// Only a lone file of torch.save can be loaded through gzip.open. Folders and other formats are opened by name.
    bool trainerOpensGzip = true;
    Compression recommended = Compression::Delta; ///< if there are estimates
    std::string whyRecommended;

    CAIRN_FIELDS(estimates, trainerOpensGzip, recommended, whyRecommended)
};

/// Whether and how a trainer can open the result.
std::string_view describeAccess(Compression compression, const CompressDetails& details);

struct UndoDetails {
    static constexpr std::string_view tag = "undo";

    std::string id; ///< of the change that is taken back
    Operation operation = Operation::Prune;

    CAIRN_FIELDS(id, operation)
};

struct RegisterDetails {
    static constexpr std::string_view tag = "register";

    Score score;

    CAIRN_FIELDS(score)
};

struct PublishDetails {
    static constexpr std::string_view tag = "publish";

    Publication publication;
    std::vector<std::string> command; ///< it runs before any step

    CAIRN_FIELDS(publication, command)
};

/// What the user's command made of one checkpoint.
struct Evaluation {
    Path path;
    Metrics metrics;
    std::optional<Error> error;
    bool isReused = false; ///< these weights had a result of this command
    Path log;

    CAIRN_FIELDS(path, metrics, error, isReused, log)
};

struct EvaluateDetails {
    static constexpr std::string_view tag = "evaluate";

    std::vector<Evaluation> known; ///< of those that need no evaluating

    CAIRN_FIELDS(known)
};

/// Names a plan to the service that made it. Empty for a plan that cannot be applied.
using PlanId = std::string;

/// What a change will do, for people. The steps stay with the service, under `id`.
struct Preview {
    Operation operation = Operation::Prune;
    PlanId id;
    std::string summary; ///< "Moves 5 items to the trash."
    std::vector<PlanItem> keep;
    std::vector<PlanItem> items;   ///< what changes
    std::vector<PlanItem> skipped; ///< what a rule passed over
    std::vector<Notice> notes;     ///< to be read before agreeing
    bool changesAnything = false;
    bool mayBePermanent = false;      ///< it takes something away
    bool permanent = false;           ///< removals bypass the trash
    std::uint64_t freedBytes = 0;     ///< allocated to the removals, and free once they have left the trash
    std::uint64_t shortBytes = 0;     ///< by which a budget is missed
    std::set<Why> overrides;          ///< the protections that it breaks
    std::optional<Error> refusal;     ///< why it may be shown but not applied: an override that was not given
    std::uint64_t uncheckedBytes = 0; ///< of the checkpoints that it only took to be sound; if any, it has no id
    std::vector<Path> homes;          ///< the folders whose journals will record it
    std::variant<NoDetails, CompressDetails, UndoDetails, RegisterDetails, PublishDetails, EvaluateDetails> details;

    /// The details, which are empty unless they are of this kind.
    template <typename Details>
    const Details& detailsAs() const
    {
        static const Details none;
        const Details* found = std::get_if<Details>(&details);
        return found ? *found : none;
    }

    CAIRN_FIELDS(operation, id, summary, keep, items, skipped, notes, changesAnything, mayBePermanent, permanent,
                 freedBytes, shortBytes, overrides, refusal, uncheckedBytes, homes, details)
};

/// What applying a plan did. It is filled in even if the work stopped early.
struct Outcome {
    std::string id;              ///< of the change in the journal
    std::string summary;         ///< "Moved 5 items to the trash."
    std::vector<PlanItem> items; ///< those that changed, with their real sizes
    std::vector<PlanItem> skipped;
    std::vector<Notice> warnings;        ///< of work that is left to a later change
    std::vector<Path> folders;           ///< whose runs may have changed
    std::optional<Error> error;          ///< why it stopped; Cancelled if the user asked
    std::vector<Evaluation> evaluations; ///< those that ended, well or not

    CAIRN_FIELDS(id, summary, items, skipped, warnings, folders, error, evaluations)
};

/// Those of `skipped` that the plan does not also list as kept.
std::vector<PlanItem> passedOver(const Preview& plan, const std::vector<PlanItem>& skipped);

} // namespace cairn
