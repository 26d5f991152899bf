// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/stores.h"

#include "base/digest.h"
#include "base/filesystem.h"
#include "base/userfolders.h"

#include <mutex>
#include <set>

namespace cairn::pack {
namespace {

/// The stores that this process has met, and those that the user's cache lists.
class KnownStores {
public:
    static KnownStores& instance()
    {
        static KnownStores stores;
        return stores;
    }

    void add(const Path& store)
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_stores.insert(store).second || userCacheFolder().empty())
            return;
        FastDigest name;
        name.add(store.native());
        const Path file = folder() / name.hex();
        if (!exists(m_fs, file).value_or(true) && makeFolders(m_fs, folder()))
            std::ignore = writeAtomically(m_fs, file, store.native());
    }

    std::set<Path> all()
    {
        const std::scoped_lock lock(m_mutex);
        if (userCacheFolder().empty())
            return m_stores;
        for (const DirEntry& entry : m_fs.list(folder()).value_or(std::vector<DirEntry>())) {
            if (!m_readFiles.insert(entry.name).second)
                continue;
            if (const auto store = readFile(m_fs, folder() / entry.name, 8 * KiB))
                m_stores.insert(*store);
        }
        return m_stores;
    }

private:
    static Path folder() { return userCacheFolder() / "stores"; }

    FileSystem& m_fs = realFileSystem();
    std::mutex m_mutex;
    std::set<Path> m_stores;
    std::set<std::string> m_readFiles;
};

/// A reference in the trash belongs where it came from.
Path outOfTrash(std::string place)
{
    constexpr std::string_view trash = "/.cairn/trash/";
    if (const std::size_t at = place.rfind(trash); at != std::string::npos)
        place.erase(at, place.find('/', at + trash.size()) - at);
    return place;
}

/// Empty if there is none.
Result<Path> findAbove(FileSystem& fs, const Path& reference, const Id& id)
{
    for (Path folder = outOfTrash(reference); folder.has_relative_path();) {
        folder = folder.parent_path();
        if (Path file = fileOf(storeOf(folder), id); CAIRN_TRY(exists(fs, file)))
            return file;
    }
    return Path();
}

/// The stores that the neighbours of the folders around a reference would have.
std::vector<Path> storesNear(FileSystem& fs, const Path& reference)
{
    constexpr int levels = 2;
    constexpr std::size_t crowded = 1000;
    std::vector<Path> stores;
    Path folder = reference;
    for (int level = 0; level < levels; ++level) {
        folder = folder.parent_path();
        const std::vector<DirEntry> entries = fs.list(folder).value_or(std::vector<DirEntry>());
        for (const DirEntry& entry : entries) {
            if (entries.size() < crowded && entry.info.type == FileType::Folder)
                stores.push_back(storeOf(folder / entry.name));
        }
    }
    return stores;
}

Path findAmong(FileSystem& fs, const auto& stores, const Id& id)
{
    for (const Path& store : stores) {
        if (Path file = fileOf(store, id); exists(fs, file).value_or(false))
            return file;
    }
    return {};
}

} // namespace

Result<Path> findPack(FileSystem& fs, const Path& reference, const Id& id)
{
    const Path real = CAIRN_TRY(fs.resolve(reference));
    Path found = CAIRN_TRY(findAbove(fs, real, id));
    if (found.empty() && real != reference)
        found = CAIRN_TRY(findAbove(fs, absolutePath(reference), id));
    if (found.empty())
        found = findAmong(fs, KnownStores::instance().all(), id);
    if (found.empty())
        found = findAmong(fs, storesNear(fs, real), id);
    if (!found.empty())
        return found;
    const std::string cause =
        fmt::format("it is only a reference, and its data, {}, is in no folder above it; if it was moved, scan the run "
                    "that it came from, and try again",
                    fileOf(storeOf({}), id).native());
    return Failure(Error{ErrorKind::Corrupt, reference, cause, true});
}

void rememberStore(const Path& store)
{
    KnownStores::instance().add(store);
}

} // namespace cairn::pack
