// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"
#include "api/values/device.h"
#include "api/values/preview.h"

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
    /// Bytes. The checkpoints past that are taken to be sound, and the plan can then only be shown.
    std::optional<std::uint64_t> validatesAtMost;

    CAIRN_FIELDS(change, settings, dryRun, validatesAtMost)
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

/// What became of a plan whose answer was lost on the way, by the journals. It waits for whoever may still be applying
/// the plan, and finishes or rolls back what was interrupted.
struct AftermathRequest {
    static constexpr std::string_view tag = "aftermath";
    using Reply = Outcome;

    Preview plan;

    CAIRN_FIELDS(plan)
};

} // namespace cairn
