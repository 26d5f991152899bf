// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/changelog.h"

#include "base/digest.h"

#include <algorithm>

namespace cairn {
namespace {

/// A digest, so that even another service can tell from it that nothing has changed.
std::string tokenOf(const Fingerprints& prints)
{
    FastDigest digest;
    for (const auto& [path, print] : prints)
        digest.add(path.native() + '\0' + print.digest);
    return digest.hex();
}

} // namespace

Result<ChangedFolders> ChangeLog::look(FileSystem& fs, const Path& folder, const ChangedRequest& request,
                                       const Task& task)
{
    const Timestamp start = now();
    const auto prints = std::make_shared<const Fingerprints>(CAIRN_TRY(fingerprintsOf(fs, folder, task)));
    ChangedFolders reply{.token = tokenOf(*prints)};
    if (request.since.empty()) {
        for (const auto& [path, print] : *prints) {
            if (request.recentSeconds > 0 && (start - print.newest) / nanosPerSecond <= request.recentSeconds)
                reply.folders.push_back(path);
        }
    } else if (request.since != reply.token) {
        const auto earlier = recall(request.since);
        reply.folders = earlier ? changedFolders(*earlier, *prints) : changedFolders({}, *prints);
    }
    remember({reply.token, prints});
    return reply;
}

std::shared_ptr<const Fingerprints> ChangeLog::recall(const std::string& token)
{
    const std::scoped_lock lock(m_mutex);
    const auto found = std::ranges::find(m_looks, token, &Look::token);
    return found == m_looks.end() ? nullptr : found->prints;
}

void ChangeLog::remember(Look look)
{
    constexpr std::size_t mostLooks = 16;
    const std::scoped_lock lock(m_mutex);
    std::erase_if(m_looks, [&](const Look& other) { return other.token == look.token; });
    m_looks.push_back(std::move(look));
    if (m_looks.size() > mostLooks)
        m_looks.pop_front();
}

} // namespace cairn
