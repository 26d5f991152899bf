// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/pack/chunkcoder.h"

namespace cairn::pack {

/// The original of a pack. A read decodes only the chunks that it touches, and checks each against its CRC.
class Reader final : public ByteSource {
public:
    /// `file` is a pack or a reference. It reads the index, and those of the bases.
    static Result<std::shared_ptr<Reader>> open(const SourcePtr& file);
    /// A pack whose base, if it has one, is given.
    static Result<std::shared_ptr<Reader>> openOver(const SourcePtr& file, const SourcePtr& base);

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_index->trailer.size; }
    std::uint64_t storedSize() const override { return m_file->size() + (m_base ? m_base->storedSize() : 0); }
    Result<> verify(Task& task) override;
    SourcePtr forAnotherThread() override;

    /// This pack and those beneath it.
    std::size_t chainLength() const { return m_chainLength; }

    std::span<const Chunk> chunks() const { return m_index->chunks; }

    /// With `Later`, damage may go unnoticed: the caller must check the CRCs before any use.
    enum class Check { Now, Later };

    /// `part` is a run of chunks(), and `out` is as long as they are.
    Result<> decodeAll(std::span<const Chunk> part, MutableBytes out, Check check = Check::Now);
    /// Hands the original to `sink` in order, decoding on every core and advancing `task`.
    Result<> stream(Task& task, const std::function<Result<>(Bytes)>& sink);

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override;

private:
    static Result<std::shared_ptr<Reader>> openChain(const SourcePtr& file, const Path& name, std::size_t above);

    Result<> decode(std::size_t index, MutableBytes out, Check check = Check::Now);

    Path m_path;
    SourcePtr m_file;
    std::shared_ptr<const Index> m_index;
    SourcePtr m_base;
    std::size_t m_chainLength = 1;

    ChunkDecoder m_decoder;
    Buffer m_baseBytes;
    Buffer m_cache;
    std::optional<std::size_t> m_cached;
    std::vector<bool> m_checked;
};

/// The size of the original, from a pack or a reference alone.
Result<std::uint64_t> originalSize(ByteSource& file);

} // namespace cairn::pack
