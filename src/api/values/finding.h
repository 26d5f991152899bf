// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <vector>

namespace cairn {

/// In rising order of gravity; a checkpoint's verdict is the gravest among its findings.
enum class Verdict { Ok, Unsupported, Warning, Corrupt };

std::string_view nameOf(Verdict verdict);

/// Programs know these by enumName(). adviceFor() says what each means to the user.
enum class FindingCode {
    Truncated,
    Damaged,
    MissingFile,
    MissingWeights,
    MissingKey,
    Unreadable,
    Unsupported,
    Incomplete,
    NonFinite,
    NanWeights,
    Undersized,
    DoubtfulBase,
    DataElsewhere,
    Placeholder,
    RunsCode,
    NeedsClasses,
    Incremental,
    TwinDiffers,
    Unlisted,
    StaleShard,
    NoChecksums,
    External,
};

struct Finding {
    Verdict verdict = Verdict::Ok; ///< Ok for a note that leaves the verdict alone
    FindingCode code = FindingCode::Damaged;
    std::string message;
    std::string tensor;                ///< where one applies
    bool needsWhatIsElsewhere = false; ///< as for an Error

    bool operator==(const Finding&) const = default;

    CAIRN_FIELDS(verdict, code, message, tensor, needsWhatIsElsewhere)
};

Verdict verdictOf(const std::vector<Finding>& findings);

bool hasFinding(const std::vector<Finding>& findings, FindingCode code);
/// The finding for a file that could not be read. It names the file as seen from `folder`.
Finding findingOf(const Error& error, const Path& folder);

/// The message of the first of the gravest findings; empty if there is none.
std::string gravestMessage(const std::vector<Finding>& findings);

} // namespace cairn
