// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/task.h"

#include <memory>
#include <optional>
#include <span>

namespace cairn {

class ByteSource;
class FileSystem;

using SourcePtr = std::shared_ptr<ByteSource>;
using Bytes = std::span<const char>;
using MutableBytes = std::span<char>;

inline constexpr std::uint64_t KiB = 1024;
inline constexpr std::uint64_t MiB = 1024 * KiB;

/// Bytes that can be read at any position: a file, a part of one, or what a compressed stream stands for.
/// Used by one thread at a time, unless it allows more. Reading in ascending order is the fast way.
class ByteSource : public std::enable_shared_from_this<ByteSource> {
public:
    virtual ~ByteSource() = default;

    /// The file to name in errors.
    virtual const Path& path() const = 0;
    virtual std::uint64_t size() const = 0;
    /// What it takes on disk, at most. Less than size() if it is compressed.
    virtual std::uint64_t storedSize() const { return size(); }

    /// Fills all of `out`. A range past the end is Corrupt.
    Result<> read(std::uint64_t offset, MutableBytes out);
    /// Checks the range before it allocates.
    Result<std::string> readString(std::uint64_t offset, std::uint64_t length);
    /// The first `length` bytes, or all of them if there are fewer.
    Result<std::string> head(std::uint64_t length);

    /// Checks the source against its checksum, if it has one, reading only what has not been checked yet.
    virtual Result<> verify(Task&) { return {}; }

    /// Once this has said so, any number of threads may call read() at once.
    virtual bool allowsConcurrentReads() { return false; }
    /// Whether one thread may read it while others read other sources of the same file or save.
    virtual bool isIndependent() { return allowsConcurrentReads(); }
    /// The same bytes, to be read at the same time as this source. Null if that cannot be.
    virtual SourcePtr forAnotherThread() { return allowsConcurrentReads() ? shared_from_this() : nullptr; }
    /// Where its bytes lie in `whole`, if they lie there unchanged and in one piece.
    virtual std::optional<std::uint64_t> offsetIn(const ByteSource& whole);
    /// The file system on which it is a file, so that what it refers to can be found. Null if it is none.
    virtual FileSystem* fileSystem() const { return nullptr; }

protected:
    /// Called with a range that is inside the source and not empty.
    virtual Result<> readAt(std::uint64_t offset, MutableBytes out) = 0;
};

/// Fails, saying how much is missing, unless the range lies inside `source`.
Result<> requireRange(const ByteSource& source, std::uint64_t offset, std::uint64_t length);

SourcePtr memorySource(std::string bytes, Path path = {});
Result<SourcePtr> sliceSource(SourcePtr whole, std::uint64_t offset, std::uint64_t length);

/// Hands all of `source` to `sink` in order, advancing `task` by each block.
Result<> forEachBlock(ByteSource& source, Task& task, const std::function<Result<>(Bytes)>& sink);

class ByteSink {
public:
    virtual ~ByteSink() = default;
    virtual Result<> write(Bytes bytes) = 0;
};

} // namespace cairn
