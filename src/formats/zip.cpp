// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/zip.h"

#include "base/buffer.h"
#include "base/bytereader.h"
#include "codec/inflater.h"
#include "codec/piecewisecrc.h"
#include "formats/allowance.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t localHeaderSize = 30;
constexpr std::size_t entrySize = 46;
constexpr std::size_t endRecordSize = 22;
constexpr std::size_t locatorSize = 20;
constexpr std::size_t endRecord64Size = 56;
constexpr std::uint16_t stored = 0;
constexpr std::uint16_t deflated = 8;
constexpr char encryptedFlag = 1;
constexpr std::uint64_t bestDeflateRatio = 1040;

struct Entry {
    std::string name;
    std::uint16_t method = stored;
    std::uint32_t crc = 0;
    std::uint64_t size = 0;
    std::uint64_t packedSize = 0;
    std::uint64_t offset = 0;
};

class MemberSource final : public ByteSource {
public:
    MemberSource(SourcePtr archive, Entry entry, bool hasCrc, const Task& task)
        : m_archive(std::move(archive))
        , m_entry(std::move(entry))
        , m_hasCrc(hasCrc)
        , m_task(task.quiet())
    {
    }

    const Path& path() const override { return m_archive->path(); }
    std::uint64_t size() const override { return m_entry.size; }
    std::uint64_t storedSize() const override { return std::min(m_entry.packedSize, m_archive->storedSize()); }
    void release() { m_data.reset(); }
    bool allowsConcurrentReads() override { return locate() && m_data->allowsConcurrentReads(); }

    std::optional<std::uint64_t> offsetIn(const ByteSource& whole) override
    {
        return locate() ? m_data->offsetIn(whole) : std::nullopt;
    }

    Result<> verify(Task& task) override
    {
        CAIRN_TRY(locate());
        Buffer buffer;
        for (std::uint64_t at = m_sum.known().end; at < size(); at = m_sum.known().end) {
            CAIRN_TRY(read(at, buffer.room(std::min(MiB, size() - at))));
            CAIRN_TRY(task.check());
        }
        if (m_hasCrc && m_sum.known().crc != m_entry.crc)
            return corrupt(path(), "the CRC of record '{}' does not match: its bytes changed after it was saved",
                           m_entry.name);
        return {};
    }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        CAIRN_TRY(locate());
        CAIRN_TRY(m_data->read(offset, out));
        m_sum.add(offset, out);
        return {};
    }

private:
    /// Put off until needed, so that listing an archive does not seek through all of it.
    Result<> locate()
    {
        if (m_data)
            return {};
        const std::string header = CAIRN_TRY(m_archive->readString(m_entry.offset, localHeaderSize));
        if (!header.starts_with("PK\3\4"))
            return corrupt(path(), "the header of record '{}' is damaged", m_entry.name);
        const std::uint64_t start = m_entry.offset + localHeaderSize + loadLittle<std::uint16_t>(header, 26)
                                    + loadLittle<std::uint16_t>(header, 28);
        m_data = CAIRN_TRY(sliceSource(m_archive, start, m_entry.packedSize));
        if (m_entry.method == deflated)
            m_data = decodedSource([packed = m_data] { return deflateDecoder(packed); }, path(), size(), m_task);
        return {};
    }

    SourcePtr m_archive;
    Entry m_entry;
    bool m_hasCrc;
    Task m_task;
    SourcePtr m_data;
    PiecewiseCrc m_sum;
};

struct Directory {
    std::uint64_t entries = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
};

Result<Directory> findDirectory(ByteSource& archive)
{
    // The end record is last, unless a comment of up to 64 KiB follows it.
    for (const std::uint64_t reach : {locatorSize + endRecordSize, locatorSize + endRecordSize + 64 * KiB}) {
        const std::uint64_t length = std::min(reach, archive.size());
        const std::string tail = CAIRN_TRY(archive.readString(archive.size() - length, length));
        const std::size_t at = tail.rfind("PK\5\6", length - endRecordSize);
        if (length < endRecordSize || at == std::string::npos || (at < locatorSize && length < archive.size()))
            continue;
        if (at < locatorSize || tail.compare(at - locatorSize, 4, "PK\6\7") != 0)
            return Directory{loadLittle<std::uint16_t>(tail, at + 10), loadLittle<std::uint32_t>(tail, at + 12),
                             loadLittle<std::uint32_t>(tail, at + 16)};
        const auto offset = loadLittle<std::uint64_t>(tail, at - locatorSize + 8);
        const std::string record = CAIRN_TRY(archive.readString(offset, endRecord64Size));
        if (!record.starts_with("PK\6\6"))
            return corrupt(archive.path(), "the end of its zip directory is damaged");
        return Directory{loadLittle<std::uint64_t>(record, 32), loadLittle<std::uint64_t>(record, 40),
                         loadLittle<std::uint64_t>(record, 48)};
    }
    const std::uint64_t length = std::min<std::uint64_t>(archive.size(), 256);
    if (CAIRN_TRY(archive.readString(archive.size() - length, length)) == std::string(length, '\0'))
        return corrupt(archive.path(), "it ends in zeros where its zip directory should be: the save did not finish");
    return truncated(archive.path(), "it ends after {} bytes, before its zip directory", archive.size());
}

/// Extra field 1 holds those of these three that did not fit in 32 bits.
void applyZip64(Entry& entry, std::string_view extra)
{
    while (extra.size() >= 4) {
        std::string_view field = extra.substr(4, loadLittle<std::uint16_t>(extra, 2));
        const bool isZip64 = loadLittle<std::uint16_t>(extra) == 1;
        extra.remove_prefix(4 + field.size());
        for (std::uint64_t* number : {&entry.size, &entry.packedSize, &entry.offset}) {
            if (isZip64 && *number == UINT32_MAX && field.size() >= 8) {
                *number = loadLittle<std::uint64_t>(field);
                field.remove_prefix(8);
            }
        }
    }
}

std::string zipMethodName(std::uint16_t method)
{
    switch (method) {
    case 9:
        return "deflate64";
    case 12:
        return "bzip2";
    case 14:
        return "lzma";
    case 20:
    case 93:
        return "zstd";
    case 95:
        return "xz";
    case 98:
        return "PPMd";
    default:
        return fmt::format("method {}", method);
    }
}

Failure encryptedZip(const Path& path)
{
    return fail(ErrorKind::Unsupported, path, "it is an encrypted zip archive; decrypt it first");
}

Result<Entry> readEntry(ByteReader& in)
{
    const std::string header(CAIRN_TRY(in.take(entrySize)));
    if (!header.starts_with("PK\1\2"))
        return corrupt(in.path(), "its zip directory is damaged");
    Entry entry;
    entry.method = loadLittle<std::uint16_t>(header, 10);
    entry.crc = loadLittle<std::uint32_t>(header, 16);
    entry.packedSize = loadLittle<std::uint32_t>(header, 20);
    entry.size = loadLittle<std::uint32_t>(header, 24);
    entry.offset = loadLittle<std::uint32_t>(header, 42);
    entry.name = CAIRN_TRY(in.take(loadLittle<std::uint16_t>(header, 28)));
    applyZip64(entry, CAIRN_TRY(in.take(loadLittle<std::uint16_t>(header, 30))));
    CAIRN_TRY(in.skip(loadLittle<std::uint16_t>(header, 32)));

    if ((header[8] & encryptedFlag) != 0)
        return encryptedZip(in.path());
    if (entry.method != stored && entry.method != deflated)
        return fail(ErrorKind::Unsupported, in.path(), "its zip record '{}' is compressed with {}; extract it first",
                    entry.name, zipMethodName(entry.method));
    if (entry.method == stored ? entry.size != entry.packedSize : entry.size / bestDeflateRatio > entry.packedSize)
        return corrupt(in.path(), "the sizes of record '{}' disagree", entry.name);
    return entry;
}

} // namespace

void ZipMember::release() const
{
    static_cast<MemberSource&>(*data).release();
}

Result<ZipIndex> readZipIndex(const SourcePtr& archive, Allowance& allowance, const Task& task)
{
    // The directory may be encrypted as well, and would then look damaged.
    if (const std::string first = CAIRN_TRY(archive->head(7)); first.size() == 7 && (first[6] & encryptedFlag) != 0)
        return encryptedZip(archive->path());
    const Directory directory = CAIRN_TRY(findDirectory(*archive));
    if (directory.entries > directory.size / entrySize || !requireRange(*archive, directory.offset, directory.size))
        return corrupt(archive->path(), "its zip directory is damaged, or part of the file is missing");
    if (directory.entries > maxTensors)
        return fail(ErrorKind::Unsupported, archive->path(), "it has more than {} records", maxTensors);

    CAIRN_TRY(allowance.spend(directory.entries
                              * (sizeof(MemberSource) + sizeof(ZipIndex::value_type) + 2 * Allowance::nodeOverhead)));
    std::vector<Entry> entries;
    CAIRN_TRY(allowance.makeRoom(entries, directory.entries));
    std::uint64_t packedTotal = 0;
    ByteReader in(*archive, directory.offset);
    for (std::uint64_t i = 0; i < directory.entries; ++i) {
        CAIRN_TRY(task.check());
        const std::uint64_t start = in.position();
        const Entry& entry = entries.emplace_back(CAIRN_TRY(readEntry(in)));
        CAIRN_TRY(allowance.work(in.position() - start));
        CAIRN_TRY(allowance.spend(3 * Allowance::heldBy(entry.name))); // here, in the index and in the member
        CAIRN_TRY(requireRange(*archive, entry.offset, entry.packedSize));
        packedTotal += entry.packedSize;
        if (packedTotal > archive->size()) // or a little data could be decoded over and over
            return fail(ErrorKind::Unsupported, archive->path(), "the records of its zip archive overlap");
    }
    // torch.save can be told to skip the sums, and then every one of them is zero.
    const bool hasCrcs = std::ranges::any_of(entries, [](const Entry& entry) { return entry.crc != 0; });
    ZipIndex index;
    for (const Entry& entry : entries) {
        if (!entry.name.ends_with('/'))
            index[entry.name] = {std::make_shared<MemberSource>(archive, entry, hasCrcs, task), entry.offset, hasCrcs};
    }
    return index;
}

std::vector<std::pair<std::string, ZipMember>> membersByPosition(const ZipIndex& index)
{
    std::vector<std::pair<std::string, ZipMember>> members(index.begin(), index.end());
    std::ranges::sort(members, {}, [](const auto& member) { return member.second.position; });
    return members;
}

} // namespace cairn
