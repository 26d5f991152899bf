// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/decodedsource.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace cairn {
namespace {

constexpr std::uint64_t blockSize = MiB;
constexpr std::uint64_t firstBlockSize = 64 * KiB;
constexpr std::size_t maxBookmarks = 128;

/// Holds one decoded block. Going back restarts from the nearest bookmark, a saved copy of the decoder; when there
/// are too many, every second one is dropped.
class DecodedSource final : public ByteSource {
public:
    DecodedSource(DecoderFactory factory, Path path, std::uint64_t size, const Task& task)
        : m_factory(std::move(factory))
        , m_path(std::move(path))
        , m_size(size)
        , m_task(task.quiet())
    {
    }

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_size; }

    Result<> measure()
    {
        m_keepsLastBlock = true;
        restartBefore(0);
        while (m_decoder)
            CAIRN_TRY(decodeBlock());
        m_size = blockEnd();
        m_block.shrink_to_fit();
        return {};
    }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        while (!out.empty()) {
            CAIRN_TRY(seek(offset));
            const std::size_t count = std::min<std::uint64_t>(out.size(), blockEnd() - offset);
            std::memcpy(out.data(), m_block.data() + (offset - m_blockStart), count);
            out = out.subspan(count);
            offset += count;
        }
        if (offset == m_size && !m_keepsLastBlock) // an archive has many members, most of them read once
            forget();
        return {};
    }

private:
    std::uint64_t blockEnd() const { return m_blockStart + m_block.size(); }

    void forget()
    {
        m_decoder.reset();
        m_bookmarks.clear();
        std::string().swap(m_block);
        m_blockStart = 0;
    }

    Result<> seek(std::uint64_t offset)
    {
        if (offset >= m_blockStart && offset < blockEnd())
            return {};
        const auto ahead = m_bookmarks.upper_bound(blockEnd());
        if (offset < m_blockStart || !m_decoder || (ahead != m_bookmarks.end() && ahead->first <= offset))
            restartBefore(offset);
        while (offset >= blockEnd()) {
            if (!m_decoder)
                return corrupt(m_path, "compressed data ends after {} of its {} bytes", blockEnd(), m_size);
            CAIRN_TRY(decodeBlock());
        }
        return {};
    }

    void restartBefore(std::uint64_t offset)
    {
        auto bookmark = m_bookmarks.upper_bound(offset);
        const bool found = bookmark != m_bookmarks.begin();
        m_decoder = found ? (--bookmark)->second->clone() : m_factory();
        m_blockStart = found ? bookmark->first : 0;
        m_block.clear();
    }

    Result<> decodeBlock()
    {
        CAIRN_TRY(m_task.check());
        m_blockStart = blockEnd();
        addBookmark();
        // Of many members of an archive only the start is read, and each then holds on to its block.
        const bool startsMember = m_blockStart == 0 && !m_keepsLastBlock;
        const std::uint64_t length = startsMember ? firstBlockSize : blockSize - m_blockStart % blockSize;
        m_block.resize(std::min(length, m_size - m_blockStart));
        const auto count = m_decoder->decode(m_block);
        if (!count) {
            forget();
            return Failure(count.error());
        }
        if (*count < m_block.size())
            m_decoder.reset();
        m_block.resize(*count);
        return {};
    }

    void addBookmark()
    {
        if (m_blockStart == 0 || m_blockStart % m_spacing != 0 || m_bookmarks.contains(m_blockStart))
            return;
        if (auto copy = m_decoder->clone())
            m_bookmarks.emplace(m_blockStart, std::move(copy));
        if (m_bookmarks.size() > maxBookmarks) {
            m_spacing *= 2;
            std::erase_if(m_bookmarks, [&](const auto& bookmark) { return bookmark.first % m_spacing != 0; });
        }
    }

    DecoderFactory m_factory;
    Path m_path;
    std::uint64_t m_size;
    Task m_task;
    bool m_keepsLastBlock = false;

    std::unique_ptr<Decoder> m_decoder; ///< stands at blockEnd(); null at the end of the stream
    std::uint64_t m_blockStart = 0;
    std::string m_block;
    std::uint64_t m_spacing = blockSize;
    std::map<std::uint64_t, std::unique_ptr<Decoder>> m_bookmarks;
};

} // namespace

Result<SourcePtr> decodedSource(DecoderFactory factory, Path path, const Task& task)
{
    auto source = std::make_shared<DecodedSource>(std::move(factory), std::move(path), UINT64_MAX, task);
    CAIRN_TRY(source->measure());
    return source;
}

SourcePtr decodedSource(DecoderFactory factory, Path path, std::uint64_t size, const Task& task)
{
    return std::make_shared<DecodedSource>(std::move(factory), std::move(path), size, task);
}

} // namespace cairn
