// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/queries.h"
#include "catalog/scan/fingerprints.h"

#include <deque>
#include <mutex>

namespace cairn {

/// Answers what has changed since an earlier look, of which it remembers the last few. Any thread may call it.
class ChangeLog {
public:
    /// `folder` is the real path of the request's.
    Result<ChangedFolders> look(FileSystem& fs, const Path& folder, const ChangedRequest& request, const Task& task);

private:
    struct Look {
        std::string token;
        std::shared_ptr<const Fingerprints> prints;
    };

    std::shared_ptr<const Fingerprints> recall(const std::string& token);
    void remember(Look look);

    std::mutex m_mutex;
    std::deque<Look> m_looks; ///< the one that was used last comes last
};

} // namespace cairn
