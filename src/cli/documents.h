// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/json.h"
#include "api/values/run.h"
#include "base/notice.h"

namespace cairn::cli {

// What --json prints. Programs rely on every name here, so members are only ever added. Paths are text, since they are
// spelled as the user would open them.

using json::Omissible;
using OptionalText = std::optional<std::string>;

struct ProblemDocument {
    ErrorKind kind = ErrorKind::Unreadable;
    OptionalText path;
    std::string message;

    CAIRN_FIELDS(kind, path, message)
};

using Problems = std::vector<ProblemDocument>;

struct FailureDocument {
    ProblemDocument error;

    CAIRN_FIELDS(error)
};

struct FindingDocument {
    FindingCode code = FindingCode::Damaged;
    std::string message;
    std::string severity;
    Omissible<std::string> tensor;

    CAIRN_FIELDS(code, message, severity, tensor)
};

struct SeriesDocument {
    std::string name;
    Evidence::Standing standing = Evidence::Standing::Unknown;
    std::string evidence;
    bool marked = false;

    CAIRN_FIELDS(name, standing, evidence, marked)
};

/// A line of a plan.
struct ItemDocument {
    std::string path;
    std::uint64_t bytes = 0;
    std::vector<std::string> reasons;
    std::vector<std::string> parts;
    Omissible<OptionalText> output;
    Omissible<std::string> location; ///< in the trash

    CAIRN_FIELDS(path, bytes, reasons, parts, output, location)
};

using Items = std::vector<ItemDocument>;

/// A file or checkpoint that becomes another.
struct TranscodedDocument {
    std::string path;
    std::string output;
    std::uint64_t bytesBefore = 0;
    std::uint64_t bytesAfter = 0;
    std::vector<std::string> parts;

    CAIRN_FIELDS(path, output, bytesBefore, bytesAfter, parts)
};

template <typename Document>
Json toJson(const Document& document)
{
    return json::Writer(json::Writer::Style::Plain)(document);
}

/// Null in place of empty text.
OptionalText unlessEmpty(std::string text);
/// An integer where the number is whole, as steps and epochs mostly are.
Scalar wholeIfPossible(double number);
std::map<std::string, Scalar> byName(const std::vector<StoredValue>& values);
std::vector<std::string> textsOf(const std::vector<Notice>& notices);
std::vector<FindingDocument> documentsOf(const std::vector<Finding>& findings);
SeriesDocument documentOf(const std::string& series, const Evidence& evidence);

} // namespace cairn::cli
