// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string_view>

namespace cairn {

enum class Operation {
    Prune,
    Promote,
    Compress,
    Restore,
    Pin,
    Unpin,
    Undo,
    EmptyTrash,
    Note,
    Keep,
    PutBack,
    Repair,
    Rank,
    Strip,
    Export,
    Average,
    Increment,
    StandAlone,
    Register,
    Publish,
    DropOrphans,
    Mark,
    Evaluate,
    Shrink,
    Archive,
    Recall,
    Reflink,
};

std::string_view nameOf(Operation operation);

std::optional<Operation> operationNamed(std::string_view name);

/// "promotion", for use in a sentence.
std::string_view nounFor(Operation operation);

/// Pins, notes, marks and the ranking change no checkpoint, so undo passes over them.
constexpr bool onlyAnnotates(Operation operation)
{
    return operation == Operation::Pin || operation == Operation::Unpin || operation == Operation::Note
           || operation == Operation::Rank || operation == Operation::Mark;
}

} // namespace cairn
