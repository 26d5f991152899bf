// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/validate.h"

#include <mutex>
#include <set>

namespace cairn {

/// Validations on disk, each under the signature of what it read, so that a changed file finds none. It is a cache:
/// its failures are ignored, and it serves only for display, never to decide what may be removed. Any thread may call
/// it.
class ValidationStore {
public:
    /// With an empty folder it keeps nothing.
    ValidationStore(FileSystem& fs, Path folder)
        : m_fs(fs)
        , m_folder(std::move(folder))
    {
    }

    void save(const Validation& validation);
    std::vector<Validation> load(const Run& run);

private:
    void listOnce();

    FileSystem& m_fs;
    Path m_folder;
    std::mutex m_mutex;
    std::optional<std::set<std::string>> m_signatures;
};

} // namespace cairn
