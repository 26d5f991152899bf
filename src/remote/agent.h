// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/task.h"

#include "base/bytesource.h"
#include <map>

namespace cairn {

/// This installation's cairnctl with every library that it needs, the C library included, so that it runs on any Linux
/// of the same architecture. It has no LibTorch.
class Agent {
public:
    /// Reads and hashes its files.
    static Result<Agent> gather(const Task& task);

    /// It holds a digest of all of them.
    std::string name() const;
    /// A line for each file: its SHA-256, its size and its path.
    const std::string& manifest() const { return m_manifest; }
    /// Their contents in that order, as one gzip stream.
    Result<std::string> compressed(const Task& task) const;

private:
    struct File {
        Path source; ///< empty if it is made of `text`
        std::string text;
    };

    Result<> addProgram(const Path& program, const std::string& launcher, const Task& task);
    void addLibrary(const Path& file);
    void addRestOfGlibc(const Path& folder);
    Result<> describe(const Task& task);
    static Result<SourcePtr> contentsOf(const File& file);

    std::map<std::string, File> m_files;
    std::string m_manifest;
};

} // namespace cairn
