// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/diskmap.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn::app {
namespace {

class DiskMapper {
public:
    DiskMapper(const Path& top, const RunSummaries& runs, const DiskUsage* usage)
        : m_runs(runs)
    {
        for (const auto& [path, run] : runs) {
            if (run->via.path.empty() && isWithin(path, top))
                link(path, top);
        }
        for (std::size_t i = 0; usage && i < usage->folders.size(); ++i) {
            const FolderUsage& folder = usage->folders[i];
            m_measured[folder.path.native()] = folder.bytes;
            if (isWithin(folder.path, top) && !liesInRun(folder.path, top))
                link(folder.path, top);
        }
    }

    DiskNode map(const Path& path) const
    {
        DiskNode node{.path = path};
        if (const auto run = m_runs.find(path); run != m_runs.end())
            node.run = run->second;
        node.hasRuns = node.run != nullptr;
        const bool isCairns = nameOf(path) == stateFolderName; // as beside the runs of a registry
        std::uint64_t inFolders = 0;
        if (const auto inner = m_inner.find(path.native()); inner != m_inner.end() && !isCairns) {
            for (const std::string& folder : inner->second) {
                const DiskNode& made = node.folders.emplace_back(map(folder));
                inFolders += made.bytes;
                node.hasRuns = node.hasRuns || made.hasRuns;
                std::ranges::transform(node.totals, made.totals, node.totals.begin(), std::plus());
            }
        }

        const auto measured = m_measured.find(path.native());
        const std::uint64_t ofRun = node.run ? node.run->bytesOnDisk() : 0;
        node.bytes = measured == m_measured.end() ? inFolders + ofRun : std::max(measured->second, inFolders);
        if (node.run)
            node.parts = partsOf(*node.run);
        fit(node.parts, node.bytes - inFolders, isCairns ? Usage::Trash : Usage::Other);
        for (const DiskNode::Part& part : node.parts)
            node.totals.at(std::size_t(part.usage)) += part.bytes;
        return node;
    }

private:
    void link(Path folder, const Path& top)
    {
        while (folder != top && m_inner[folder.parent_path().native()].insert(folder.native()).second)
            folder = folder.parent_path();
    }

    bool liesInRun(Path folder, const Path& top) const
    {
        while (folder != top && !m_runs.contains(folder))
            folder = folder.parent_path();
        return m_runs.contains(folder);
    }

    static std::vector<DiskNode::Part> partsOf(const RunSummary& run)
    {
        std::vector<DiskNode::Part> parts{{Usage::Reclaimable, run.savings.leftovers, nullptr, true}};
        if (run.home == run.path && run.mounts.empty())
            parts.push_back({Usage::Trash, run.trashBytes});
        for (std::size_t i = 0; i < run.checkpoints.size(); ++i) {
            const Checkpoint& checkpoint = run.checkpoints[i];
            if (checkpoint.linkTarget.empty()
                && (run.mounts.empty() || behind(run.mounts, checkpoint.path) == checkpoint.path))
                parts.push_back({Usage(run.fates[i]), checkpoint.bytes, &checkpoint});
        }
        return parts;
    }

    /// Hard links, holes and compression can make files larger than the blocks that they take.
    static void fit(std::vector<DiskNode::Part>& parts, std::uint64_t bytes, Usage ofTheRest)
    {
        std::uint64_t known = 0;
        for (const DiskNode::Part& part : parts)
            known += part.bytes;
        const double share = known > bytes ? double(bytes) / double(known) : 1;
        for (DiskNode::Part& part : parts) {
            part.bytes = std::min(std::uint64_t(double(part.bytes) * share), bytes);
            bytes -= part.bytes;
        }
        parts.push_back({ofTheRest, bytes});
        std::erase_if(parts, [](const DiskNode::Part& part) { return part.bytes == 0; });
    }

    const RunSummaries& m_runs;
    std::map<std::string, std::uint64_t> m_measured;
    std::map<std::string, std::set<std::string>> m_inner;
};

} // namespace

const DiskNode& DiskNode::nearest(const Path& folder) const
{
    const auto inner = std::ranges::find_if(folders, [&](const DiskNode& node) { return isWithin(folder, node.path); });
    return inner == folders.end() ? *this : inner->nearest(folder);
}

DiskNode mapDisk(const Path& folder, const RunSummaries& runs, const DiskUsage* usage)
{
    return DiskMapper(folder, runs, usage).map(folder);
}

} // namespace cairn::app
