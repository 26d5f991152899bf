// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/disk/usage.h"

#include "base/users.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t mostFolders = 5000;
constexpr std::size_t mostProblems = 20;

struct Tally {
    std::uint64_t bytes = 0;
    std::map<std::uint32_t, std::uint64_t> byOwner;
    std::array<std::uint64_t, ageLimitsInDays.size() + 1> byAge{};

    void add(const Tally& other)
    {
        bytes += other.bytes;
        for (const auto& [owner, own] : other.byOwner)
            byOwner[owner] += own;
        std::ranges::transform(byAge, other.byAge, byAge.begin(), std::plus());
    }
};

class UsageWalk {
public:
    UsageWalk(FileSystem& fs, Task& task)
        : m_fs(fs)
        , m_task(task)
    {
    }

    Result<DiskUsage> measure(const Path& folder)
    {
        CAIRN_TRY(visit(folder, CAIRN_TRY(m_fs.stat(folder))));
        keepLargest();
        for (const auto& [path, tally] : m_folders) {
            FolderUsage& usage = m_usage.folders.emplace_back(FolderUsage{path, tally.bytes});
            for (const auto& [owner, bytes] : tally.byOwner)
                usage.byOwner[userNamed(owner)] += bytes;
            usage.byAge.assign(tally.byAge.begin(), tally.byAge.end());
        }
        return std::move(m_usage);
    }

private:
    void count(const FileInfo& info, Tally& tally)
    {
        constexpr Timestamp day = 86400 * nanosPerSecond;
        if (info.type != FileType::Folder && info.links > 1 && !m_linked.emplace(info.device, info.inode).second)
            return;
        tally.bytes += info.allocated;
        tally.byOwner[info.owner] += info.allocated;
        tally.byAge[std::ranges::upper_bound(ageLimitsInDays, (m_time - info.modified) / day)
                    - ageLimitsInDays.begin()] += info.allocated;
    }

    Result<Tally> visit(const Path& folder, const FileInfo& info)
    {
        CAIRN_TRY(m_task.check());
        Tally tally;
        count(info, tally);
        auto entries = m_fs.list(folder);
        if (!entries && !entries.failedAs(ErrorKind::NotFound) && m_usage.problems.size() < mostProblems)
            m_usage.problems.push_back(entries.error());
        for (const DirEntry& entry : std::move(entries).value_or(std::vector<DirEntry>())) {
            if (entry.info.type == FileType::Folder)
                tally.add(CAIRN_TRY(visit(folder / entry.name, entry.info)));
            else
                count(entry.info, tally);
        }
        m_folders.emplace_back(folder, tally);
        if (m_folders.size() >= 2 * mostFolders)
            keepLargest();
        return tally;
    }

    /// A folder is at least as large as any in it, and has a shorter path.
    void keepLargest()
    {
        std::ranges::sort(m_folders, [](const auto& a, const auto& b) {
            return std::pair(b.second.bytes, a.first.native().size())
                   < std::pair(a.second.bytes, b.first.native().size());
        });
        m_folders.resize(std::min(m_folders.size(), mostFolders));
    }

    FileSystem& m_fs;
    Task& m_task;
    const Timestamp m_time = now();
    std::set<std::pair<std::uint64_t, std::uint64_t>> m_linked;
    std::vector<std::pair<Path, Tally>> m_folders;
    DiskUsage m_usage;
};

} // namespace

Result<DiskUsage> measureUsage(FileSystem& fs, const Path& folder, Task& task)
{
    return UsageWalk(fs, task).measure(folder);
}

} // namespace cairn
