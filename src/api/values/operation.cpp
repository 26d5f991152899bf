// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/operation.h"

#include <algorithm>
#include <array>
#include <map>

namespace cairn {
namespace {

// In the order of the enumeration. The journal stores these.
constexpr auto operationNames = std::to_array<std::string_view>(
    {"prune",    "promote",  "compress", "restore", "pin",      "unpin",  "undo",    "empty-trash", "note",
     "keep",     "put-back", "repair",   "rank",    "strip",    "export", "average", "incremental", "standalone",
     "register", "publish",  "orphans",  "mark",    "evaluate", "shrink", "archive", "recall",      "reflink"});

} // namespace

std::string_view nameOf(Operation operation)
{
    return operationNames[std::size_t(operation)];
}

std::optional<Operation> operationNamed(std::string_view name)
{
    const auto* found = std::ranges::find(operationNames, name);
    return found == operationNames.end() ? std::nullopt : std::optional(Operation(found - operationNames.begin()));
}

std::string_view nounFor(Operation operation)
{
    static const std::map<Operation, std::string_view> nouns{
        {Operation::Promote, "promotion"},
        {Operation::Compress, "compression"},
        {Operation::Strip, "stripping"},
        {Operation::Keep, "copying"},
        {Operation::PutBack, "return from the trash"},
        {Operation::Average, "averaging"},
        {Operation::Increment, "conversion"},
        {Operation::StandAlone, "conversion"},
        {Operation::Register, "registration"},
        {Operation::Publish, "publication"},
        {Operation::Evaluate, "evaluation"},
        {Operation::Shrink, "shrinking"},
        {Operation::Archive, "archiving"},
        {Operation::DropOrphans, "deletion of packed data"},
    };
    return nouns.contains(operation) ? nouns.at(operation) : nameOf(operation);
}

} // namespace cairn
