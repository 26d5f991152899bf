// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/sources.h"

#include <algorithm>
#include <atomic>

namespace cairn {
namespace {

class JoinedSource final : public ByteSource {
public:
    explicit JoinedSource(std::vector<SourcePtr> parts)
        : m_parts(std::move(parts))
    {
        for (const SourcePtr& part : m_parts)
            m_starts.push_back(m_starts.back() + part->size());
    }

    const Path& path() const override { return m_parts.front()->path(); }
    std::uint64_t size() const override { return m_starts.back(); }
    bool allowsConcurrentReads() override { return std::ranges::all_of(m_parts, &ByteSource::allowsConcurrentReads); }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        while (!out.empty()) {
            const std::size_t index = std::ranges::upper_bound(m_starts, offset) - m_starts.begin() - 1;
            const std::size_t count = std::min<std::uint64_t>(out.size(), m_starts[index + 1] - offset);
            CAIRN_TRY(m_parts[index]->read(offset - m_starts[index], out.first(count)));
            out = out.subspan(count);
            offset += count;
        }
        return {};
    }

private:
    std::vector<SourcePtr> m_parts;
    std::vector<std::uint64_t> m_starts{0};
};

class ZerosSource final : public ByteSource {
public:
    ZerosSource(std::uint64_t size, Path path)
        : m_size(size)
        , m_path(std::move(path))
    {
    }

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_size; }

protected:
    Result<> readAt(std::uint64_t, MutableBytes out) override
    {
        std::ranges::fill(out, '\0');
        return {};
    }

private:
    std::uint64_t m_size;
    Path m_path;
};

} // namespace

class ChunkSources::Chunk final : public ByteSource {
public:
    Chunk(std::shared_ptr<ChunkSources> all, Path path, std::uint64_t size, Opener open, bool isIndependent)
        : m_all(std::move(all))
        , m_number(m_all->m_added++)
        , m_path(std::move(path))
        , m_size(size)
        , m_open(std::move(open))
        , m_isIndependent(isIndependent)
    {
    }

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_size; }
    bool isIndependent() override { return m_isIndependent; }

    Result<> verify(Task& task) override
    {
        Task quiet = task.quiet();
        return m_wasReadToTheEnd ? Result<>() : forEachBlock(*this, quiet, [](Bytes) { return Result<>(); });
    }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        SourcePtr data = m_all->borrow(m_number);
        if (!data)
            data = CAIRN_TRY(m_open());
        CAIRN_TRY(data->read(offset, out));
        m_all->giveBack({m_number, std::move(data)});
        if (offset + out.size() == m_size)
            m_wasReadToTheEnd = true;
        return {};
    }

private:
    std::shared_ptr<ChunkSources> m_all;
    std::size_t m_number;
    Path m_path;
    std::uint64_t m_size;
    Opener m_open;
    bool m_isIndependent;
    std::atomic<bool> m_wasReadToTheEnd = false;
};

SourcePtr ChunkSources::add(Path path, std::uint64_t size, Opener open, bool isIndependent)
{
    return std::make_shared<Chunk>(shared_from_this(), std::move(path), size, std::move(open), isIndependent);
}

SourcePtr ChunkSources::borrow(std::size_t chunk)
{
    const std::scoped_lock lock(m_mutex);
    const auto found = std::ranges::find(m_open, chunk, &Opened::chunk);
    if (found != m_open.end()) {
        SourcePtr data = std::move(found->data);
        m_open.erase(found);
        return data;
    }
    // Room is made before the chunk opens, since one may be large.
    if (m_open.size() >= m_mostOpen)
        m_open.pop_front();
    return nullptr;
}

void ChunkSources::giveBack(Opened opened)
{
    const std::scoped_lock lock(m_mutex);
    m_open.push_back(std::move(opened));
}

SourcePtr joinedSource(std::vector<SourcePtr> parts)
{
    return parts.size() == 1 ? parts.front() : std::make_shared<JoinedSource>(std::move(parts));
}

SourcePtr zerosSource(std::uint64_t size, Path path)
{
    return std::make_shared<ZerosSource>(size, std::move(path));
}

} // namespace cairn
