// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/documents.h"

#include "base/text.h"

namespace cairn::cli {

OptionalText unlessEmpty(std::string text)
{
    return text.empty() ? OptionalText() : std::move(text);
}

Scalar wholeIfPossible(double number)
{
    const auto whole = wholeNumber(number);
    return whole ? Scalar(*whole) : Scalar(number);
}

std::map<std::string, Scalar> byName(const std::vector<StoredValue>& values)
{
    std::map<std::string, Scalar> named;
    for (const StoredValue& stored : values)
        named[stored.name] = stored.value;
    return named;
}

std::vector<std::string> textsOf(const std::vector<Notice>& notices)
{
    std::vector<std::string> texts(notices.size());
    std::ranges::transform(notices, texts.begin(), &Notice::text);
    return texts;
}

std::vector<FindingDocument> documentsOf(const std::vector<Finding>& findings)
{
    std::vector<FindingDocument> documents;
    for (const Finding& finding : findings) {
        const std::string_view severity = finding.verdict == Verdict::Ok ? "note" : nameOf(finding.verdict);
        documents.push_back({.code = finding.code, .message = finding.message, .severity = std::string(severity)});
        if (!finding.tensor.empty())
            documents.back().tensor = finding.tensor;
    }
    return documents;
}

SeriesDocument documentOf(const std::string& series, const Evidence& evidence)
{
    return {.name = series, .standing = evidence.standing, .evidence = evidence.why, .marked = evidence.isChosen};
}

} // namespace cairn::cli
