// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <map>
#include <set>

namespace cairn {

/// The files of a checkpoint folder, by their path within it less any wrapper's suffix.
using FileNames = std::map<std::string, Path>;

/// The files that one file of a save may name. Names are relative to a folder, and never lead out of it.
class Parts {
public:
    /// What `files` lacks is looked for on the disk, since several saves may share a file.
    Parts(FileSystem& fs, Path folder, const FileNames* files, const Task& task);

    FileSystem& fs() const { return m_fs; }
    const Path& folder() const { return m_folder; }

    /// The file of that name, compressed or not; empty if there is none.
    Path find(const std::string& name) const;
    /// Unwrapped, and opened once. `listedBy` names the file that needs it.
    Result<SourcePtr> open(const std::string& name, std::string_view listedBy);
    /// The failure for a name that find() does not find.
    Failure missing(const std::string& name, std::string_view listedBy) const;
    /// The names that begin with `prefix`, which is empty or ends in a slash.
    std::vector<std::string> namesUnder(const std::string& prefix) const;

    /// Has open() give this for the name.
    void substitute(const std::string& name, SourcePtr source) { m_opened[name] = std::move(source); }
    /// Marks a file as part of what has been read, as open() does.
    void claim(const std::string& name) { m_claimed.insert(name); }
    const std::set<std::string>& claimed() const { return m_claimed; }
    bool isClaimed(const std::string& name) const { return m_claimed.contains(name); }
    /// The wrappers that open() took off since the last call, to verify.
    std::vector<SourcePtr> takeChecked();

private:
    FileSystem& m_fs;
    Path m_folder;
    const FileNames* m_files;
    Task m_task;
    std::map<std::string, SourcePtr> m_opened;
    std::set<std::string> m_claimed;
    std::vector<SourcePtr> m_checked;
};

/// Opens a file of a save, and takes off a wrapper only if its name says so: raw tensor data may begin with anything.
Result<SourcePtr> openPart(FileSystem& fs, const Path& file, const Task& task);

/// All of a name but its last component: "a/b/" for "a/b/c".
std::string placeOf(const std::string& name);

} // namespace cairn
