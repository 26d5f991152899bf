// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "codec/pack/reader.h"

#include <atomic>

namespace cairn::pack {

/// Writes the original of a pack to a file, on every core. Each CRC is checked once, on what is read back, so the file
/// may hold damage until matches() has said otherwise. The two calls together advance `task` by twice the size.
class Restorer {
public:
    Restorer(std::shared_ptr<Reader> pack, Task& task);

    Result<> write(WritableFile& file);
    /// Whether that file, synced and opened anew, has the size and the CRCs of the original. On a RAM disk the CRCs are
    /// those of what write() read back.
    Result<bool> matches(const SourcePtr& written);

private:
    using Part = std::span<const Chunk>;
    using PartWork = std::function<Result<>(Part part, std::size_t worker, MutableBytes room)>;

    Result<> forEachPart(std::size_t workers, const PartWork& work);
    void check(Part part, Bytes readBack);

    std::shared_ptr<Reader> m_pack;
    Task& m_task;
    std::vector<Part> m_parts;
    bool m_wasReadBack = false;
    std::atomic<bool> m_differs = false;
};

} // namespace cairn::pack
