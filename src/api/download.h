// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"

#include <vector>

namespace cairn {

struct Download {
    Path output;
    std::vector<FileDigest> files;
    std::uint64_t bytes = 0;
    std::uint64_t resumedBytes = 0; ///< those that an earlier attempt had fetched
};

/// Copies a file or folder of the client's to `destination` on this machine, and overwrites nothing: a file
/// goes into a folder that is there, and a folder fills an empty one. The copy appears only once every file has matched
/// its digest. Until then they lie in a hidden folder, for the next attempt to go on from.
/// Whatever the client answers, nothing else is written, and nothing is made executable.
Result<Download> download(Client& client, const Path& source, const Path& destination, Task& task);

/// Fails if download() would refuse that destination for a folder.
Result<> checkDownloadTo(const Path& destination);

} // namespace cairn
