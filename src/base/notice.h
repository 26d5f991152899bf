// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/fields.h"

#include <string>

namespace cairn {

/// What a notice is about. Programs go by this, and never by its text.
enum class NoticeCode {
    // What a plan does beside the obvious.
    IncludesProtected,
    EndsResuming,
    RemovesWholeRuns,
    RemovesWholeSaves,
    WritesPlain,
    NeedsItsRun,
    NeedsItsBase,
    RecodesPacks,
    ClearsPacks,
    BehindLink,
    MovesState,
    Uploads,
    Undoes,
    Irreversible,
    Weights,
    Promotion,
    Registration,
    RunsCommand,
    Shrinks,
    Casts,
    Archives,
    SharesBlocks,

    // Why it does less than was asked.
    RunOnHold,
    RunPassedOver,
    UnprovenSeries,
    DoubtfulBest,
    BudgetInTrash,
    BudgetMissed,
    TrainerIsLive,
    OutOfScope,

    // Warnings.
    NotFinite,
    Overflow,
    UnknownProtections,
    NamedLikeASave,
    SameDisk,
    PushesToHub,

    // What happened on the way.
    Recovered,
    FellBackToCpu,
    TimesNotKept,
    PacksRemain,
    StateNotMoved,
    WatchCannotRemember,
    DiskNearlyFull,
    NotYetValidated,
    AwaitsServer,
};

/// Something that the user should know, and that is no failure.
struct Notice {
    NoticeCode code = NoticeCode::IncludesProtected;
    std::string text;

    bool isWarning() const { return code >= NoticeCode::NotFinite && code <= NoticeCode::PushesToHub; }
    bool operator==(const Notice&) const = default;

    CAIRN_FIELDS(code, text)
};

} // namespace cairn
