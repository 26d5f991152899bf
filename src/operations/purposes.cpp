// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/purposes.h"

#include "catalog/layouts/layout.h"

namespace cairn {
namespace {

class OwnConventions final : public Conventions {
public:
    std::optional<Purpose> purposeNamed(std::string_view name) const override
    {
        const auto operation = operationNamed(name);
        return operation ? std::optional(purposeOf(*operation)) : std::nullopt;
    }

    bool describesCopy(const Path& file) const override { return nameOf(file) == bestModelInfoName; }

    std::optional<std::string> relist(const Path& record, const std::string& current, std::string_view earlier,
                                      const std::vector<Path>& returned) const override
    {
        const auto merged =
            layoutOfRecord(record).recordsAfterRestoring({record, current}, earlier, returned).value_or(std::nullopt);
        return merged ? std::optional(merged->text) : std::nullopt;
    }
};

} // namespace

const Conventions& journalConventions()
{
    static const OwnConventions conventions;
    return conventions;
}

Purpose purposeOf(Operation operation)
{
    const bool copiesPlainly =
        operation == Operation::Promote || operation == Operation::Keep || operation == Operation::Register;
    return {.name = std::string(nameOf(operation)),
            .noun = std::string(nounFor(operation)),
            .freesSpace = operation == Operation::Prune || operation == Operation::Archive,
            .copiesPlainly = copiesPlainly,
            .onlyAnnotates = onlyAnnotates(operation),
            .thinsOut = operation == Operation::Prune || operation == Operation::Shrink};
}

Operation operationOf(const JournalEntry& entry)
{
    return operationNamed(entry.purpose.name).value(); // NOLINT(bugprone-unchecked-optional-access): no other is read
}

} // namespace cairn
