// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/files.h"
#include "api/jobs.h"
#include "api/planning.h"
#include "api/queries.h"

namespace cairn {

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

using Request =
    std::variant<LocateRequest, ScanRequest, RunRequest, CheckpointRequest, ChangedRequest, BestRequest,
                 LeaderboardRequest, LatestRequest, FindRequest, StatisticsRequest, SavingsRequest, FreeSpaceRequest,
                 InspectRequest, ModelsRequest, ValidateRequest, CompareRequest, DistributionRequest, DriftRequest,
                 ContentsRequest, DevicesRequest, PlanRequest, ApplyRequest, WatchRequest, SamplesRequest, UsageRequest,
                 DuplicatesRequest, AftermathRequest, ListRequest, DigestsRequest, StagingRequest, DraftRequest,
                 SubmitRequest, JobsRequest, JobRequest, CancelJobRequest, RetryJobRequest, TaskRequest>;

/// Whether it may have done something that must not be done again.
bool hasEffects(const Request& request);

} // namespace cairn
