// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/restorer.h"

#include "base/parallel.h"
#include "codec/checksums.h"
#include "codec/pack/jobs.h"

namespace cairn::pack {
namespace {

/// About one full chunk, so that a part stays in its core's cache from decoding to writing.
constexpr std::uint64_t partSize = 192 * KiB;

} // namespace

Restorer::Restorer(std::shared_ptr<Reader> pack, Task& task)
    : m_pack(std::move(pack))
    , m_task(task)
    , m_parts(jobsOf(m_pack->chunks(), partSize))
{
}

Result<> Restorer::write(WritableFile& file)
{
    // A RAM disk has nothing to sync, so a part can be read back at once, which takes half as long as later.
    m_wasReadBack = file.isOnRamDisk();
    const std::vector<SourcePtr> readers = shareAmong(m_pack, streamWorkers());
    return forEachPart(readers.size(), [&](Part part, std::size_t worker, MutableBytes room) -> Result<> {
        CAIRN_TRY(static_cast<Reader&>(*readers[worker]).decodeAll(part, room, Reader::Check::Later));
        CAIRN_TRY(file.writeAt(part.front().offset, room));
        if (m_wasReadBack) {
            CAIRN_TRY(file.readAt(part.front().offset, room));
            check(part, room);
        }
        return {};
    });
}

Result<bool> Restorer::matches(const SourcePtr& written)
{
    if (written->size() != m_pack->size())
        return false;
    const std::vector<SourcePtr> readers = shareAmong(written, streamWorkers());
    const auto readBack = [&](Part part, std::size_t worker, MutableBytes room) -> Result<> {
        CAIRN_TRY(readers[worker]->read(part.front().offset, room));
        check(part, room);
        return {};
    };
    CAIRN_TRY(m_wasReadBack ? m_task.advance(written->size()) : forEachPart(readers.size(), readBack));
    return !m_differs;
}

Result<> Restorer::forEachPart(std::size_t workers, const PartWork& work)
{
    std::vector<Buffer> buffers(workers);
    std::atomic<std::uint64_t> unreported = 0;
    CAIRN_TRY(runSharingCores(m_parts.size(), workers, [&](std::size_t job, std::size_t worker) -> Result<> {
        const Part part = m_parts[job];
        CAIRN_TRY(work(part, worker, buffers[worker].room(sizeOf(part))));
        unreported += sizeOf(part);
        return worker == 0 ? m_task.advance(unreported.exchange(0)) : Result<>();
    }));
    return m_task.advance(unreported);
}

void Restorer::check(Part part, Bytes readBack)
{
    for (const Chunk& chunk : part) {
        if (updateCrc32(0, readBack.subspan(chunk.offset - part.front().offset, chunk.size)) != chunk.crc)
            m_differs = true;
    }
}

} // namespace cairn::pack
