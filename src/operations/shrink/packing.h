// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/stripping.h"
#include "journal/step.h"

#include <array>
#include <map>
#include <memory>
#include <optional>

namespace cairn {

/// A file as it is to be packed.
struct PackSource {
    Path file;
    std::optional<Reduction> reduction;

    /// For estimates: a reduced file then lacks its checksums.
    Result<SourcePtr> outline(FileSystem& fs, const Task& task) const;
    Result<SourcePtr> open(FileSystem& fs, const Task& task) const;
};

/// Makes the steps that install packs of reduced files, with no copy between. Unlike compressing, which turns one file
/// at a time, they are all staged before any original moves, so the originals can wait in the trash.
class PackInstaller {
public:
    PackInstaller(FileSystem& fs, const Run& run)
        : m_fs(fs)
        , m_run(run)
    {
    }

    /// A pack that stands alone, at `output`.
    Result<Step> alone(const PackSource& source, const Path& output) const;
    /// A pack in the run's store, and then its reference at `output`. It is coded against `neighbour`, which is a
    /// reference or the file of an earlier call, or empty.
    Result<std::array<Step, 2>> inChain(const PackSource& source, const Path& output, const Path& neighbour);

    struct Job;

private:
    Path storeFor(const Path& file) const;

    FileSystem& m_fs;
    const Run& m_run;
    std::map<Path, std::shared_ptr<Job>> m_jobs; ///< by their files
};

} // namespace cairn
