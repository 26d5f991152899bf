// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/hdf5/client.h"

#include "base/assistant.h"
#include "base/bytereader.h"
#include "base/installation.h"
#include "base/text.h"
#include "formats/hdf5/protocol.h"

#include <mutex>

namespace cairn::hdf5 {
namespace {

/// Starting a process takes longer than listing a file, so some are kept.
class IdleReaders {
public:
    Result<std::unique_ptr<Assistant>> take()
    {
        const std::scoped_lock lock(m_mutex);
        if (m_readers.empty())
            return Assistant::start(CAIRN_TRY(installedFile("hdf5-reader")));
        std::unique_ptr<Assistant> reader = std::move(m_readers.back());
        m_readers.pop_back();
        return reader;
    }

    void keep(std::unique_ptr<Assistant> reader)
    {
        constexpr std::size_t most = 4;
        const std::scoped_lock lock(m_mutex);
        if (m_readers.size() < most)
            m_readers.push_back(std::move(reader));
    }

private:
    std::mutex m_mutex;
    std::vector<std::unique_ptr<Assistant>> m_readers;
};

Result<> tell(Assistant& reader, Say kind, Bytes bytes, const Task& task)
{
    std::string header;
    appendLittle(header, Header{kind, bytes.size()});
    CAIRN_TRY(reader.send(header, task));
    return reader.send(bytes, task);
}

/// Only what libhdf5 plainly calls damage is Corrupt. It may be older than the library that wrote the file.
Failure failureFor(const std::string& said, ByteSource& file)
{
    const std::string cause = printable(said.substr(0, 200));
    if (const std::size_t stored = cause.find("stored_eof = ");
        cause.starts_with("truncated") && stored != std::string::npos)
        return truncated(file.path(), "it ends after {} of its {} bytes", file.size(), cause.substr(stored + 13));
    if (contains(cause, "required filter"))
        return fail(ErrorKind::Unsupported, file.path(), "it is compressed with a plugin of HDF5 ({})", cause);
    const bool hasOldestFormat = file.head(9).value_or("").ends_with('\0');
    const bool mayBeNewer = contains(cause, "datatype") || (contains(cause, "version") && !hasOldestFormat);
    if (mayBeNewer || containsAny(cause, {"alloc", "already open", "changed while", "driver"}))
        return fail(ErrorKind::Unsupported, file.path(), "libhdf5 cannot read it ({})", cause);
    return corrupt(file.path(), "its HDF5 data is damaged or incomplete ({})", cause);
}

struct Reply {
    Say kind = Say::Failed;
    std::string bytes;
    std::optional<Error> unreadable; ///< why some bytes could not be served
};

/// Fails only if the link does, or on a stop.
Result<Reply> converse(Assistant& reader, ByteSource& file, const Json& request, const Task& task)
{
    std::string encoded;
    Json::to_cbor(request, encoded);
    CAIRN_TRY(tell(reader, Say::Request, encoded, task));
    for (Reply reply;;) {
        const auto header = loadLittle<Header>(CAIRN_TRY(reader.receive(sizeof(Header), task)));
        if (header.length > longestMessage)
            return fail(ErrorKind::Unsupported, {}, "its answer is too long");
        reply.kind = header.kind;
        reply.bytes = CAIRN_TRY(reader.receive(header.length, task));
        if (reply.kind != Say::Want || reply.bytes.size() != sizeof(Range))
            return reply;
        const auto range = loadLittle<Range>(reply.bytes);
        const auto bytes = file.readString(range.offset, std::min(range.length, longestMessage));
        if (!bytes)
            reply.unreadable = bytes.error();
        CAIRN_TRY(tell(reader, Say::Data, bytes ? Bytes(*bytes) : Bytes(), task));
    }
}

} // namespace

Result<std::string> ask(ByteSource& file, Json request, const Task& task)
{
    static IdleReaders idle;
    auto reader = idle.take();
    if (!reader)
        return fail(ErrorKind::Unsupported, file.path(), "Cairn's HDF5 reader is not installed ({})",
                    reader.error().text());
    request["size"] = file.size();
    auto reply = converse(**reader, file, request, task);
    CAIRN_TRY(task.check());
    if (!reply)
        return fail(ErrorKind::Unsupported, file.path(),
                    "the HDF5 reader ended on it: the file may be damaged, or libhdf5 is missing");
    if (reply->unreadable)
        return Failure(*reply->unreadable);
    if (reply->kind != Say::Answer) // and the process goes, since libhdf5 may not have recovered
        return failureFor(reply->bytes, file);
    idle.keep(std::move(*reader));
    return std::move(reply->bytes);
}

} // namespace cairn::hdf5
