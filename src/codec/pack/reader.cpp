// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/reader.h"

#include "base/filesystem.h"
#include "base/parallel.h"
#include "codec/checksums.h"
#include "codec/pack/jobs.h"
#include "codec/pack/stores.h"

#include <algorithm>

namespace cairn::pack {
namespace {

/// An error about a pack in the store, as one about the file that the user knows.
template <typename T>
Result<T> about(const Path& name, Result<T> result)
{
    if (result || result.error().path == name || result.failedAs(ErrorKind::Cancelled))
        return result;
    const std::string pack = ".cairn/packs/" + nameOf(result.error().path);
    if (result.failedAs(ErrorKind::NotFound))
        return Failure(Error{ErrorKind::Corrupt, name, "the data that it needs, " + pack + ", is missing", true});
    return Failure(Error{.kind = result.error().kind,
                         .path = name,
                         .cause = fmt::format("{}, in {}", result.error().cause, pack),
                         .isTruncation = result.error().isTruncation});
}

Result<FileSystem*> fileSystemOf(const ByteSource& file)
{
    if (!file.fileSystem())
        return fail(ErrorKind::Unsupported, file.path(), "it refers to another pack, and so must be a file of its own");
    return file.fileSystem();
}

} // namespace

Result<std::uint64_t> originalSize(ByteSource& file)
{
    if (CAIRN_TRY(readHeader(file)) == Kind::Reference)
        return CAIRN_TRY(readReference(file)).size;
    return CAIRN_TRY(readTrailer(file)).size;
}

Result<std::shared_ptr<Reader>> Reader::open(const SourcePtr& file)
{
    if (CAIRN_TRY(readHeader(*file)) == Kind::Pack)
        return openChain(file, file->path(), 0);
    const Reference reference = CAIRN_TRY(readReference(*file));
    FileSystem& fs = *CAIRN_TRY(fileSystemOf(*file));
    const SourcePtr pack = CAIRN_TRY(about(file->path(), fs.open(CAIRN_TRY(findPack(fs, file->path(), reference.id)))));
    auto reader = CAIRN_TRY(openChain(pack, file->path(), 0));
    if (reader->size() != reference.size || crcOf(reader->m_index->chunks) != reference.crc)
        return corrupt(file->path(), "its data in .cairn/packs is that of another file");
    return reader;
}

Result<std::shared_ptr<Reader>> Reader::openChain(const SourcePtr& file, const Path& name, std::size_t above)
{
    auto reader = CAIRN_TRY(about(name, openOver(file, nullptr)));
    reader->m_path = name;
    const Id& baseId = reader->m_index->trailer.base;
    if (baseId.empty())
        return reader;
    if (above + 1 == longestChain)
        return corrupt(name, "its chain has more than {} packs", longestChain);
    FileSystem& fs = *CAIRN_TRY(fileSystemOf(*file));
    const SourcePtr baseFile = CAIRN_TRY(about(name, fs.open(fileOf(file->path().parent_path(), baseId))));
    const auto base = CAIRN_TRY(openChain(baseFile, name, above + 1));
    reader->m_base = base;
    reader->m_chainLength += base->m_chainLength;
    return reader;
}

Result<std::shared_ptr<Reader>> Reader::openOver(const SourcePtr& file, const SourcePtr& base)
{
    auto reader = std::make_shared<Reader>();
    reader->m_path = file->path();
    reader->m_file = file;
    reader->m_index = std::make_shared<const Index>(CAIRN_TRY(readIndex(*file)));
    reader->m_base = base;
    reader->m_checked.resize(reader->m_index->chunks.size());
    return reader;
}

SourcePtr Reader::forAnotherThread()
{
    auto other = std::make_shared<Reader>();
    other->m_path = m_path;
    other->m_file = m_file->forAnotherThread();
    other->m_index = m_index;
    other->m_base = m_base ? m_base->forAnotherThread() : nullptr;
    other->m_chainLength = m_chainLength;
    other->m_checked.resize(m_checked.size());
    return other->m_file && (other->m_base || !m_base) ? other : nullptr;
}

Result<> Reader::decode(std::size_t index, MutableBytes out, Check check)
{
    const Chunk& chunk = m_index->chunks[index];
    const auto damaged = [&] {
        return about<void>(m_path, corrupt(m_file->path(), "the packed data for bytes {} to {} is damaged",
                                           chunk.offset, chunk.offset + chunk.size));
    };
    const MutableBytes base = m_baseBytes.room(chunk.method == Method::Planes ? 0 : chunk.size);
    if (!base.empty() && (!m_base || !requireRange(*m_base, chunk.baseOffset, base.size())))
        return damaged();
    if (!base.empty())
        CAIRN_TRY(m_base->read(chunk.baseOffset, base));
    CAIRN_TRY(about(m_path, m_file->read(chunk.storedOffset, m_decoder.roomFor(chunk))));
    if (!m_decoder.decode(chunk, base, out) || (check == Check::Now && updateCrc32(0, out) != chunk.crc))
        return damaged();
    m_checked[index] = check == Check::Now;
    return {};
}

Result<> Reader::decodeAll(std::span<const Chunk> part, MutableBytes out, Check check)
{
    for (const Chunk& chunk : part)
        CAIRN_TRY(decode(&chunk - chunks().data(), out.subspan(chunk.offset - part.front().offset, chunk.size), check));
    return {};
}

Result<> Reader::readAt(std::uint64_t offset, MutableBytes out)
{
    const std::vector<Chunk>& chunks = m_index->chunks;
    std::size_t index = std::ranges::upper_bound(chunks, offset, {}, &Chunk::offset) - chunks.begin() - 1;
    for (; !out.empty(); ++index) {
        const std::size_t skipped = offset - chunks[index].offset;
        const std::size_t count = std::min(out.size(), chunks[index].size - skipped);
        if (m_cached != index && count == chunks[index].size) {
            CAIRN_TRY(decode(index, out.first(count)));
        } else {
            if (m_cached != index) {
                m_cached.reset();
                CAIRN_TRY(decode(index, m_cache.room(chunks[index].size)));
                m_cached = index;
            }
            std::copy_n(&m_cache.room(chunks[index].size)[skipped], count, out.data());
        }
        out = out.subspan(count);
        offset += count;
    }
    return {};
}

Result<> Reader::verify(Task& task)
{
    Buffer buffer;
    for (std::size_t index = 0; index < m_checked.size(); ++index) {
        if (!m_checked[index])
            CAIRN_TRY(decode(index, buffer.room(m_index->chunks[index].size)));
        CAIRN_TRY(task.check());
    }
    return {};
}

Result<> Reader::stream(Task& task, const std::function<Result<>(Bytes)>& sink)
{
    const auto jobs = jobsOf(chunks());
    const std::vector<SourcePtr> readers = shareAmong(shared_from_this(), streamWorkers());
    return runInOrder(
        jobs.size(), readers.size(),
        [&](std::size_t job, std::size_t worker, Buffer& buffer) -> Result<Bytes> {
            const MutableBytes bytes = buffer.room(sizeOf(jobs[job]));
            CAIRN_TRY(static_cast<Reader&>(*readers[worker]).decodeAll(jobs[job], bytes));
            return bytes;
        },
        [&](std::size_t, Bytes bytes) -> Result<> {
            CAIRN_TRY(sink(bytes));
            return task.advance(bytes.size());
        });
}

} // namespace cairn::pack
