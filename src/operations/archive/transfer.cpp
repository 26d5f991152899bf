// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/archive/transfer.h"

#include "base/digest.h"
#include "base/worker.h"
#include "codec/wrapper.h"

#include <algorithm>
#include <map>

namespace cairn {
namespace {

using Expected = std::map<Path, std::string>;

Result<Expected> digestsOf(FileSystem& fs, const std::vector<Outgoing>& files, Task task)
{
    Expected digests;
    for (const Outgoing& file : files)
        digests[file.name] = CAIRN_TRY(sha256Of(*CAIRN_TRY(file.open(fs, task)), task));
    return digests;
}

class Transfer {
public:
    Transfer(FileSystem& fs, ArchiveStore& store, Shipment shipment, Task& task)
        : m_fs(fs)
        , m_store(store)
        , m_shipment(std::move(shipment))
        , m_task(task)
    {
    }

    Result<> run()
    {
        std::vector<Outgoing> files;
        for (const Parcel& parcel : m_shipment.parcels)
            files.insert(files.end(), parcel.files.begin(), parcel.files.end());
        m_task.describe("Archiving " + nameOf(m_shipment.run));
        const Expected expected = CAIRN_TRY(sendAndDigest(files));
        const std::vector<Outgoing> manifests = manifestsWith(expected);

        m_task.describe("Reading back the archive of " + nameOf(m_shipment.run));
        if (const std::vector<Outgoing> stale = CAIRN_TRY(thoseThatDiffer(files, expected)); !stale.empty()) {
            CAIRN_TRY(requireUnclaimed());
            CAIRN_TRY(replace(stale, expected));
        }
        return replace(manifests, CAIRN_TRY(digestsOf(m_fs, manifests, m_task.quiet())));
    }

private:
    Result<Expected> sendAndDigest(const std::vector<Outgoing>& files)
    {
        Result<Expected> digests;
        const Worker digesting([&](const std::stop_token& stop) { digests = digestsOf(m_fs, files, Task(stop, {})); });
        CAIRN_TRY(m_store.send(files, ArchiveStore::Existing::Kept, m_shipment.run, m_task));
        while (!digesting.waitFor(std::chrono::milliseconds(50)))
            CAIRN_TRY(m_task.check());
        return digests;
    }

    std::vector<Outgoing> manifestsWith(const Expected& expected)
    {
        std::vector<Outgoing> manifests;
        for (Parcel& parcel : m_shipment.parcels) {
            for (ManifestEntry& entry : parcel.manifest.entries)
                entry.sha256 = entry.folder ? "" : expected.at(parcel.place / entry.path);
            manifests.push_back({.name = parcel.place / manifestName, .text = textOf(parcel.manifest)});
        }
        return manifests;
    }

    Result<std::vector<Outgoing>> thoseThatDiffer(const std::vector<Outgoing>& files, const Expected& expected)
    {
        std::vector<Path> names(files.size());
        std::ranges::transform(files, names.begin(), &Outgoing::name);
        const auto digests = m_store.readBack(names, m_task);
        CAIRN_TRY(m_task.check());
        std::vector<Outgoing> differing;
        for (const Outgoing& file : files) {
            const Result<std::string> digest = digests ? digests->at(file.name) : Failure(digests.error());
            if (!digest)
                return fail(ErrorKind::Unreadable, shown(file),
                            "the copy cannot be read back, so the original stays: {}", digest.error().cause);
            if (*digest != expected.at(file.name))
                differing.push_back(file);
        }
        return differing;
    }

    Result<> replace(const std::vector<Outgoing>& files, const Expected& expected)
    {
        CAIRN_TRY(m_store.send(files, ArchiveStore::Existing::Replaced, m_shipment.run, m_task));
        if (const std::vector<Outgoing> differing = CAIRN_TRY(thoseThatDiffer(files, expected)); !differing.empty())
            return fail(ErrorKind::Refused, shown(differing[0]),
                        "the copy did not read back the same, so the original stays");
        return {};
    }

    /// Another checkpoint gets the same place only if it has the same path, sizes, times and ends.
    Result<> requireUnclaimed()
    {
        const std::map<Path, std::string> texts = CAIRN_TRY(m_store.readManifests(m_task));
        for (const Parcel& parcel : m_shipment.parcels) {
            const auto earlier =
                texts.contains(parcel.place) ? parseManifest(texts.at(parcel.place), {}) : parcel.manifest;
            if (earlier
                && !std::ranges::equal(earlier->entries, parcel.manifest.entries, {}, &ManifestEntry::sha256,
                                       &ManifestEntry::sha256))
                return fail(ErrorKind::Refused, (m_shipment.folder / parcel.place).text(),
                            "it holds another checkpoint, and will not be overwritten");
        }
        return {};
    }

    Path shown(const Outgoing& file) const { return (m_shipment.folder / file.name).text(); }

    FileSystem& m_fs;
    ArchiveStore& m_store;
    Shipment m_shipment;
    Task& m_task;
};

} // namespace

Result<SourcePtr> Outgoing::open(FileSystem& fs, const Task& task) const
{
    if (from.empty())
        return memorySource(text, name);
    const SourcePtr file = CAIRN_TRY(fs.open(from));
    return unpacks ? unwrap(file, packWrapper(), task) : file;
}

Result<std::string> sha256Of(ByteSource& source, Task& task)
{
    Sha256 digest;
    CAIRN_TRY(forEachBlock(source, task, [&](Bytes block) {
        digest.add(block);
        return Result<>();
    }));
    return digest.finishHex();
}

Result<> transfer(FileSystem& fs, Shipment shipment, Task& task)
{
    const auto store = CAIRN_TRY(openStore(fs, shipment.folder));
    return Transfer(fs, *store, std::move(shipment), task).run();
}

} // namespace cairn
