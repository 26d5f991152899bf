// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/doubts.h"

#include "base/encoding.h"
#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/links.h"
#include "catalog/scan/storedpaths.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>
#include <utility>

namespace cairn {
namespace {

/// As a log is when its trainer has just begun to write it anew.
bool hasNoRows(FileSystem& fs, const TreeEntry& log)
{
    const std::string extension = extensionOf(nameOf(log.path));
    const bool hasHeading = isOneOf(extension, {"csv", "tsv"});
    if ((!hasHeading && !isOneOf(extension, {"jsonl", "ndjson", "json"})) || log.info.size > KiB)
        return false;
    const std::string text = readTextFile(fs, log.path, KiB).value_or("");
    return hasHeading ? trimmed(text).find_first_of("\r\n") == std::string_view::npos : trimmed(text).empty();
}

/// Compressed and incremental files are small for a reason.
bool hasTellingSize(const Checkpoint& checkpoint)
{
    return !checkpoint.compressed && checkpoint.bases.empty();
}

void markIfUndersized(Checkpoint& save, std::vector<std::uint64_t> earlierSizes)
{
    if (earlierSizes.empty() || verdictOf(save.findings) == Verdict::Corrupt)
        return;
    std::ranges::sort(earlierSizes);
    const std::uint64_t usual = earlierSizes[earlierSizes.size() / 2];
    if (4 * save.bytes < 3 * usual)
        save.findings.push_back({Verdict::Ok, FindingCode::Undersized,
                                 fmt::format("it has {} where the saves before it have {}, and may be cut short",
                                             formatBytes(save.bytes), formatBytes(usual))});
}

} // namespace

void holdForLogs(FolderTree& tree, const History& read, Run& run)
{
    for (const Error& problem : std::exchange(run.problems, {})) {
        const bool isLogFolder = problem.kind == ErrorKind::Unreadable && isLogContainer(nameOf(problem.path));
        if (isLogFolder && std::ranges::count(run.holds, problem.path, &Error::path) == 0)
            run.hold(problem);
        else
            run.problems.push_back(problem);
    }
    for (const Error& problem : read.problems) {
        const bool wasRefused = problem.kind == ErrorKind::Unreadable || problem.kind == ErrorKind::NotFound;
        if (wasRefused || read.isEmpty())
            run.hold(problem);
        else
            run.problems.push_back(problem);
    }
    for (const TreeEntry& log : run.logs) {
        if (std::ranges::count(run.holds, log.path, &Error::path) == 0 && hasNoRows(tree.fs(), log))
            run.hold({ErrorKind::Corrupt, log.path, "the log is empty"});
    }
}

void holdForSnapshotAbove(FolderTree& tree, const Path& folder, Run& run)
{
    constexpr int levels = 3;
    const bool keepsItTrue = run.insistsOnListedSaves;
    Path above = folder;
    for (int level = 0; level < levels; ++level, above = above.parent_path()) {
        if (!tree.find(above, raySnapshotName) || (level == 0 && keepsItTrue))
            continue;
        const std::string text = readFile(tree.fs(), above / raySnapshotName, 64 * MiB).value_or("");
        if (level == 0 || contains(text, '"' + relativePath(folder, above).native() + '/'))
            run.hold({ErrorKind::Refused, above / raySnapshotName,
                      "it lists these saves, and Ray Train would not resume without them"});
    }
}

void addDanglingLinks(const std::vector<Link>& dangling, Run& run)
{
    if (dangling.empty())
        return;
    const StoredPaths paths(run);
    for (const Link& link : dangling) {
        const Checkpoint* meant = paths.findOriginal(link.target.native());
        if (meant && meant->path == link.path)
            meant = nullptr;
        if (meant)
            run.links.push_back({link.path, meant->path});
        const Error problem = danglingProblem(link, meant ? meant->path : Path());
        if (isLogContainer(nameOf(link.path)))
            run.hold(problem);
        else
            run.problems.push_back(problem);
    }
}

void markUndersized(Run& run)
{
    constexpr std::size_t suspects = 3;
    constexpr std::size_t siblings = 5;
    std::map<std::string_view, std::vector<Checkpoint*>> bySeries;
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.kind == CheckpointKind::Save)
            bySeries[checkpoint.series].push_back(&checkpoint);
    }
    for (const auto& [name, saves] : bySeries) {
        for (std::size_t age = 0; age < std::min(suspects, saves.size()); ++age) {
            const std::size_t i = saves.size() - 1 - age;
            std::vector<std::uint64_t> sizes;
            for (std::size_t earlier = i - std::min(i, siblings); earlier < i; ++earlier) {
                if (hasTellingSize(*saves[earlier]))
                    sizes.push_back(saves[earlier]->bytes);
            }
            if (hasTellingSize(*saves[i]))
                markIfUndersized(*saves[i], std::move(sizes));
            if (!saves[i]->hasFinding(FindingCode::Undersized))
                break;
        }
    }
}

bool logsAreBehind(const RunData& data)
{
    if (!data.hasLog || data.logGoesWithCheckpoints || data.history.series.empty())
        return false;
    double end = 0;
    for (const auto& [name, series] : data.history.series)
        end = series.empty() ? end : std::max(end, series.back().step);
    Timestamp written = 0;
    for (const TreeEntry& log : data.run.logs)
        written = std::max(written, log.info.modified);
    std::set<std::int64_t> missed;
    for (const Checkpoint& save : data.run.checkpoints) {
        if (save.isOriginal() && save.step && double(*save.step) > end && save.modified + 2 * nanosPerSecond < written)
            missed.insert(*save.step);
    }
    return missed.size() > 1;
}

Result<> addBasesOfStrangers(const Opener& opener, const std::vector<Holding>& holdings, Run& run)
{
    constexpr std::size_t mostPerFolder = 100; // more are data
    std::set<Path> folders{run.path};
    for (const Holding& holding : holdings)
        folders.insert(holding.folder);
    const CheckpointIndex index(run);
    for (const Path& folder : folders) {
        std::size_t opened = 0;
        for (const DirEntry& entry : opener.tree.list(folder)) {
            const Path file = folder / entry.name;
            const bool isTorchFile =
                entry.info.type == FileType::File && isOneOf(extensionOf(entry.name), {"pt", "pth", "ckpt"});
            if (!isTorchFile || index.owner(file) || ++opened > mostPerFolder)
                continue;
            const auto facts =
                CAIRN_TRY(opener.read(checkpointAt(opener.tree, file, entry.info, CheckpointKind::Export)));
            for (const Path& base : facts->bases)
                run.links.push_back({file, run.knownAs(base)});
        }
    }
    return {};
}

} // namespace cairn
