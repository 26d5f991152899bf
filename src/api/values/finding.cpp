// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/finding.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {

std::string_view nameOf(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Ok:
        return "ok";
    case Verdict::Unsupported:
        return "unsupported";
    case Verdict::Warning:
        return "warning";
    case Verdict::Corrupt:
        break;
    }
    return "corrupt";
}

Verdict verdictOf(const std::vector<Finding>& findings)
{
    return findings.empty() ? Verdict::Ok : std::ranges::max(findings, {}, &Finding::verdict).verdict;
}

Finding findingOf(const Error& error, const Path& folder)
{
    const std::string message = Error{error.kind, relativePath(error.path, folder), error.cause}.text();
    if (error.kind == ErrorKind::Unsupported)
        return {Verdict::Unsupported, FindingCode::Unsupported, message};
    if (error.kind == ErrorKind::Refused && error.needsWhatIsElsewhere)
        return {Verdict::Warning, FindingCode::DoubtfulBase, message, {}, true};
    if (error.kind == ErrorKind::Corrupt) {
        const FindingCode code = error.isTruncation ? FindingCode::Truncated : FindingCode::Damaged;
        return {Verdict::Corrupt, code, message, {}, error.needsWhatIsElsewhere};
    }
    return {Verdict::Corrupt, FindingCode::Unreadable, message};
}

std::string gravestMessage(const std::vector<Finding>& findings)
{
    return findings.empty() ? std::string() : std::ranges::max_element(findings, {}, &Finding::verdict)->message;
}

bool hasFinding(const std::vector<Finding>& findings, FindingCode code)
{
    return std::ranges::count(findings, code, &Finding::code) > 0;
}

} // namespace cairn
