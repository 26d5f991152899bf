// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <optional>
#include <vector>

namespace cairn {

/// Nanoseconds since 1970.
using Timestamp = std::int64_t;
inline constexpr Timestamp nanosPerSecond = 1'000'000'000;
Timestamp now();

enum class FileType { File, Folder, Link, Other };

struct FileInfo {
    FileType type = FileType::Other;
    std::uint64_t size = 0;
    std::uint64_t allocated = 0; ///< its size, where the file system counts no blocks
    Timestamp modified = 0;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t links = 1;
    std::uint32_t mode = 0; ///< permission bits
    std::uint32_t owner = 0;
    std::uint32_t group = 0;
    Timestamp touched = 0;  ///< when it or its attributes last changed; unlike `modified`, no program can set it
    Timestamp accessed = 0; ///< when it was last read, as far as its file system keeps track

    CAIRN_FIELDS(type, size, allocated, modified, device, inode, links, mode, owner, group, touched, accessed)
};

struct DirEntry {
    std::string name;
    FileInfo info;
};

class WritableFile : public ByteSink {
public:
    /// Any number of threads may call these two at once. A file is written either with this or with write().
    virtual Result<> writeAt(std::uint64_t offset, Bytes bytes) = 0;
    /// Only on a RAM disk. Elsewhere, open the file after finish() to see what the disk holds.
    virtual Result<> readAt(std::uint64_t offset, MutableBytes out) = 0;
    virtual bool isOnRamDisk() const = 0;

    /// Makes the contents durable and closes the file. Its name is durable only after syncFolder().
    virtual Result<> finish() = 0;
};

/// Held until destroyed, or until the process dies.
class FileLock {
public:
    virtual ~FileLock() = default;

    /// How far the clock of the disk's server is behind ours.
    Timestamp diskLag = 0;
};

/// Every disk access of the core, so that tests can make any of them fail. Any thread may call it.
class FileSystem {
public:
    virtual ~FileSystem() = default;

    /// Describes a link itself, not its target.
    virtual Result<FileInfo> stat(const Path& path) = 0;
    /// In no particular order. Entries that vanish meanwhile are left out.
    virtual Result<std::vector<DirEntry>> list(const Path& folder) = 0;
    /// The path with every link followed.
    virtual Result<Path> resolve(const Path& path) = 0;
    /// What a link says, which need not exist.
    virtual Result<Path> readLink(const Path& link) = 0;
    /// Follows links, and opens regular files only.
    virtual Result<SourcePtr> open(const Path& path) = 0;
    /// Unsupported where the file system gives no figure.
    virtual Result<std::uint64_t> freeSpace(const Path& folder) = 0;

    /// Whether calls on the folder are round trips to a server, so that it pays to keep many in flight.
    virtual bool isFarAway(const Path& folder) = 0;
    /// Fails unless this user may add to the folder and remove from it.
    virtual Result<> requireWritable(const Path& folder) = 0;

    /// Fails if `path` exists.
    virtual Result<std::unique_ptr<WritableFile>> create(const Path& path) = 0;
    /// One level, with the owner, group and permissions of the folder `like`. At no moment is it more open than that.
    virtual Result<> makeFolder(const Path& path, const Path& like) = 0;
    /// Atomic. Replaces a file at `to`, so callers that must not do so check first.
    virtual Result<> rename(const Path& from, const Path& to) = 0;
    /// Gives each of two things the other's name, atomically. Unsupported on file systems that cannot, such as NFS.
    virtual Result<> exchange(const Path& one, const Path& other) = 0;
    /// A file, a link or an empty folder.
    virtual Result<> remove(const Path& path) = 0;
    /// Applies the permissions, owner, group and modification time of `like`, each as far as allowed.
    virtual Result<> setAttributes(const Path& path, const FileInfo& like) = 0;
    virtual Result<> syncFolder(const Path& folder) = 0;
    /// As WritableFile::finish(), for a file that another program wrote.
    virtual Result<> syncFile(const Path& file) = 0;

    /// Unsupported unless the file system of `file` may let files share their blocks. It changes nothing.
    virtual Result<> requireSharing(const Path& file) = 0;
    /// Makes `copy` use the blocks of `original`, until either is written to. The kernel compares them first, and
    /// neither file ever shows a change.
    virtual Result<> shareBlocks(const Path& original, const Path& copy) = 0;
    /// Equal for files that share all their blocks. Empty if it shares none, or that is unknown.
    virtual std::string sharedBlocksOf(const Path& file) = 0;
    /// Refused at once if someone else has it. On a file, which it creates, it holds across hosts, even where the file
    /// system has no locks. On a folder it needs no space, but may hold only on this host, or not at all.
    virtual Result<std::unique_ptr<FileLock>> lock(const Path& path) = 0;
};

FileSystem& realFileSystem();

/// Whether anything, even a dangling link, has that name. An error other than its absence is passed on.
Result<bool> exists(FileSystem& fs, const Path& path);
/// As stat(), after following links.
Result<FileInfo> statTarget(FileSystem& fs, const Path& path);
/// A file larger than `limit` is Unsupported.
Result<std::string> readFile(FileSystem& fs, const Path& path, std::uint64_t limit);
/// The free space in `folder`. With no figure it is taken to be ample: a write that finds none is rolled back.
Result<std::uint64_t> roomIn(FileSystem& fs, const Path& folder);
/// Creates `path` and its missing parents, durably, each with the permissions of its parent.
Result<> makeFolders(FileSystem& fs, const Path& path);
/// Renames durably, and refuses to replace anything.
Result<> moveDurably(FileSystem& fs, const Path& from, const Path& to);
/// After a crash `path` holds its old contents or the new. A new file takes its permissions from its folder.
Result<> writeAtomically(FileSystem& fs, const Path& path, std::string_view contents);
/// Where writeAtomically() puts the contents until they are complete.
Path draftOf(const Path& path);
/// Removes `path` and all beneath it without following links. Its absence is no error.
Result<> removeTree(FileSystem& fs, const Path& path);

struct TreeEntry {
    Path path;
    FileInfo info;

    CAIRN_FIELDS(path, info)
};
/// `path` and all beneath it, sorted, with each folder before its contents. Links are not followed.
Result<std::vector<TreeEntry>> listTree(FileSystem& fs, const Path& path);

} // namespace cairn
