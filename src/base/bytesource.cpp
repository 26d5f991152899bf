// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytesource.h"

#include "base/buffer.h"

#include <algorithm>
#include <cstring>

namespace cairn {
namespace {

class MemorySource final : public ByteSource {
public:
    MemorySource(std::string bytes, Path path)
        : m_bytes(std::move(bytes))
        , m_path(std::move(path))
    {
    }

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_bytes.size(); }
    bool allowsConcurrentReads() override { return true; }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        std::memcpy(out.data(), m_bytes.data() + offset, out.size());
        return {};
    }

private:
    std::string m_bytes;
    Path m_path;
};

class SliceSource final : public ByteSource {
public:
    SliceSource(SourcePtr whole, std::uint64_t offset, std::uint64_t length)
        : m_whole(std::move(whole))
        , m_offset(offset)
        , m_length(length)
    {
    }

    const Path& path() const override { return m_whole->path(); }
    std::uint64_t size() const override { return m_length; }
    std::uint64_t storedSize() const override { return std::min(m_length, m_whole->storedSize()); }
    bool allowsConcurrentReads() override { return m_whole->allowsConcurrentReads(); }

    std::optional<std::uint64_t> offsetIn(const ByteSource& whole) override
    {
        const auto outer = m_whole->offsetIn(whole);
        return outer ? std::optional(*outer + m_offset) : std::nullopt;
    }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override { return m_whole->read(m_offset + offset, out); }

private:
    SourcePtr m_whole;
    std::uint64_t m_offset;
    std::uint64_t m_length;
};

} // namespace

Result<> requireRange(const ByteSource& source, std::uint64_t offset, std::uint64_t length)
{
    const std::uint64_t size = source.size();
    if (offset <= size && length <= size - offset)
        return {};
    std::uint64_t end = 0;
    if (__builtin_add_overflow(offset, length, &end))
        return corrupt(source.path(), "a stored length is impossibly large");
    return truncated(source.path(), "it ends after {} bytes, and at least {} more are missing", size, end - size);
}

Result<> ByteSource::read(std::uint64_t offset, MutableBytes out)
{
    CAIRN_TRY(requireRange(*this, offset, out.size()));
    return out.empty() ? Result<>() : readAt(offset, out);
}

Result<std::string> ByteSource::readString(std::uint64_t offset, std::uint64_t length)
{
    CAIRN_TRY(requireRange(*this, offset, length));
    // Grown as data arrives, since the size of a compressed source is only a claim.
    std::string bytes;
    while (bytes.size() < length) {
        const std::size_t have = bytes.size();
        bytes.resize(have + std::min(length - have, std::max(have, 4 * MiB)));
        CAIRN_TRY(read(offset + have, MutableBytes(bytes).subspan(have)));
    }
    return bytes;
}

Result<std::string> ByteSource::head(std::uint64_t length)
{
    return readString(0, std::min(length, size()));
}

std::optional<std::uint64_t> ByteSource::offsetIn(const ByteSource& whole)
{
    return this == &whole ? std::optional(std::uint64_t(0)) : std::nullopt;
}

SourcePtr memorySource(std::string bytes, Path path)
{
    return std::make_shared<MemorySource>(std::move(bytes), std::move(path));
}

Result<SourcePtr> sliceSource(SourcePtr whole, std::uint64_t offset, std::uint64_t length)
{
    CAIRN_TRY(requireRange(*whole, offset, length));
    return std::make_shared<SliceSource>(std::move(whole), offset, length);
}

Result<> forEachBlock(ByteSource& source, Task& task, const std::function<Result<>(Bytes)>& sink)
{
    Buffer buffer;
    for (std::uint64_t offset = 0; offset < source.size(); offset += MiB) {
        const MutableBytes block = buffer.room(std::min(MiB, source.size() - offset));
        CAIRN_TRY(source.read(offset, block));
        CAIRN_TRY(sink(block));
        CAIRN_TRY(task.advance(block.size()));
    }
    return {};
}

} // namespace cairn
