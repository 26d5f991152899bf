// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"
#include "api/queries.h"

namespace cairn {

/// What every plan takes beside the change itself.
struct PlanSettings {
    std::int64_t settleSeconds = defaultSettleSeconds; ///< what changed more recently may still be being written
    std::string device = "auto";                       ///< for the validation that planning does
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(settleSeconds, device, engine)
};

/// Makes a plan. First it finishes or rolls back any interrupted change there, so that the plan sees the runs as they
/// will be.
struct PlanRequest {
    static constexpr std::string_view tag = "plan";
    using Reply = Preview;

    Change change;
    PlanSettings settings;
    bool dryRun = false; ///< touch nothing, not even an interrupted change; the preview then has no id

    CAIRN_FIELDS(change, settings, dryRun)
};

/// Carries out a plan, once. It is refused if a file that the plan relied on has changed. Even when it is stopped or
/// fails half way, the reply says what it did.
struct ApplyRequest {
    static constexpr std::string_view tag = "apply";
    using Reply = Outcome;

    PlanId plan;
    /// Plan again, and refuse if a checkpoint that would go has gained protection, as from a new link or score. A
    /// caller that has only just planned can do without.
    bool rechecks = true;

    CAIRN_FIELDS(plan, rechecks)
};

/// What one look at the folder did.
struct WatchRound {
    std::vector<PlanItem> removed; ///< or shrunk or archived, as their actions say
    std::uint64_t freedBytes = 0;
    std::string summary; ///< empty if nothing happened
    std::vector<Notice> warnings;
    std::optional<Error> error; ///< why it could not prune this time

    CAIRN_FIELDS(removed, freedBytes, summary, warnings, error)
};

/// Prunes a folder in which training may be going on. Asking now and then keeps the folder within its limits, and needs
/// no notifications, which network mounts do not send. Only wrong usage and a stop fail it: whatever else goes wrong
/// may be gone by the next round.
struct WatchRequest {
    static constexpr std::string_view tag = "watch";
    using Reply = WatchRound;

    Path folder;
    RetentionRules rules;
    /// If set, what is pruned waits in a trash of at most this size. Otherwise it is deleted at once.
    std::optional<std::uint64_t> trashLimit;
    PlanSettings settings;
    bool applies = false; ///< if not, the round only says what it would remove

    Scope scope;

    /// The rules as a round applies them.
    RetentionRules roundRules() const;

    CAIRN_FIELDS(folder, rules, trashLimit, settings, applies, scope)
};

/// Refuses the rules that make sense only once.
Result<> checkWatch(const WatchRequest& request);

using Request = std::variant<LocateRequest, ScanRequest, RunRequest, CheckpointRequest, ChangedRequest, BestRequest,
                             LeaderboardRequest, LatestRequest, FindRequest, StatisticsRequest, SavingsRequest,
                             FreeSpaceRequest, InspectRequest, ModelsRequest, ValidateRequest, CompareRequest,
                             DistributionRequest, DriftRequest, ContentsRequest, DevicesRequest, PlanRequest,
                             ApplyRequest, WatchRequest, SamplesRequest, UsageRequest, DuplicatesRequest>;

} // namespace cairn
