// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"

namespace cairn {

/// The service, in this process. With a `cacheFolder`, validations are remembered there for other processes too.
std::unique_ptr<Client> makeService(FileSystem& fs = realFileSystem(), const Path& cacheFolder = {});

} // namespace cairn
