// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/locator.h"

#include "api/values/location.h"
#include "base/text.h"
#include "base/users.h"
#include "catalog/contents/storedfacts.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/links.h"
#include "catalog/scan/runfinder.h"
#include "catalog/state/lodgers.h"
#include "catalog/state/packeddata.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "formats/spanning.h"

#include <algorithm>
#include <unistd.h>
#include <utility>

namespace cairn {
namespace {

/// Absolute, by way of the links through which the user's shell entered its working folder.
Path asSpelled(const Path& path)
{
    if (path.is_absolute())
        return path;
    const std::unique_ptr<char, void (*)(void*)> folder(::get_current_dir_name(), std::free);
    return folder ? folder.get() / path : absolutePath(path);
}

/// Follows each link in the path of a folder, unless it is a mount.
Result<Path> keepingMounts(FolderTree& tree, const Path& folder)
{
    FileSystem& fs = tree.fs();
    Path place;
    for (const Path& part : folder) {
        if (part == "..")
            place = CAIRN_TRY(fs.resolve(place)).parent_path();
        else if (!part.empty() && part != ".")
            place /= part;
        if (CAIRN_TRY(fs.stat(place)).type == FileType::Link && !mountAt(tree, place))
            place = CAIRN_TRY(fs.resolve(place));
    }
    return place;
}

/// Gathers the selections of a request, one for each run.
class Selections {
public:
    void add(Selection selection)
    {
        const auto [place, isNew] = m_byRun.try_emplace(selection.run.path, all.size());
        if (isNew)
            return all.push_back(std::move(selection));
        Selection& known = all[place->second];
        known.paths.push_back(selection.paths[0]);
        known.isLoose = known.isLoose && selection.isLoose;
        if (selection.barringLink.empty())
            known.barringLink.clear();
        std::ranges::move(selection.outsideLinks, std::back_inserter(known.outsideLinks));
        // A loose file joins the run that it lies in as a final model would, outside every series.
        if (!selection.isLoose)
            std::swap(known.run, selection.run);
        const CheckpointIndex index(known.run);
        std::erase_if(selection.run.checkpoints, [&](const Checkpoint& c) { return index.owner(c.path) != nullptr; });
        for (Checkpoint& checkpoint : selection.run.checkpoints) {
            checkpoint.kind = CheckpointKind::Export;
            known.run.checkpoints.push_back(std::move(checkpoint));
        }
    }

    /// Adds a path to the selection that has a checkpoint there already, if one has.
    bool addToOwner(const Path& path)
    {
        for (; m_indexed < all.size(); ++m_indexed) {
            for (const Checkpoint& checkpoint : all[m_indexed].run.checkpoints) {
                for (const Path& root : checkpoint.roots())
                    m_byRoot.emplace(root, m_indexed);
            }
        }
        for (Path root = path; root.has_relative_path(); root = root.parent_path()) {
            if (const auto owner = m_byRoot.find(root); owner != m_byRoot.end()) {
                all[owner->second].paths.push_back(path);
                return true;
            }
        }
        return false;
    }

    std::vector<Selection> all;

private:
    std::map<Path, std::size_t> m_byRun;
    std::map<Path, std::size_t> m_byRoot;
    std::size_t m_indexed = 0;
};

bool hasAnythingAt(const Run& run, const Path& path)
{
    const auto isThere = [&](const Checkpoint& c) { return c.owns(path) || isWithin(c.path, path); };
    const bool hasAbsentOnes = (!run.orphans.empty() || !run.archived.empty()) && isWithin(run.path, path);
    return !run.via.path.empty() || hasAbsentOnes || std::ranges::any_of(run.checkpoints, isThere);
}

} // namespace

std::vector<Link> referencesOutOf(const Run& run)
{
    std::vector<Link> references = run.links;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        for (const Path& base : checkpoint.bases)
            references.push_back({checkpoint.path, base});
    }
    if (references.empty())
        return references;
    const CheckpointIndex index(run);
    std::erase_if(references, [&](const Link& link) { return index.owner(link.target) != nullptr; });
    return references;
}

Result<Path> Locator::real(const Path& path) const
{
    const bool isFolder = CAIRN_TRY(statTarget(m_fs, path)).type == FileType::Folder;
    const Path spelled = asSpelled(path);
    const Path folder = isFolder ? spelled : spelled.parent_path();
    const auto withName = [&](const Path& place) { return isFolder ? place : place / path.filename(); };
    const Path resolved = CAIRN_TRY(m_fs.resolve(folder));
    for (const Path& lodger : {resolved, resolved.parent_path()}) { // or one of its saves
        if (const auto link = linkToLodger(m_fs, lodger);
            link && m_fs.resolve(link->parent_path()) == link->parent_path())
            return withName(rebased(resolved, lodger, *link));
    }
    if (resolved == absolutePath(folder))
        return withName(resolved);
    FolderTree tree(m_fs);
    const Path mounted = CAIRN_TRY(keepingMounts(tree, folder));
    const Path run = mounted == resolved ? Path() : runAround(tree, withName(mounted));
    const bool isPartOfTheRun = !run.empty() && m_fs.resolve(run) == run;
    return withName(isPartOfTheRun ? mounted : resolved);
}

Result<Path> Locator::named(const Path& path) const
{
    const Path spelled = absolutePath(asSpelled(path));
    if (m_fs.stat(spelled).value_or(FileInfo()).type != FileType::Link || !linkedFolder(m_fs, spelled))
        return real(path);
    FolderTree tree(m_fs);
    Path link = CAIRN_TRY(real(spelled.parent_path())) / spelled.filename();
    const auto holding = findHolding(tree, link.parent_path());
    return holding && holding->owns(link) ? link : real(path);
}

Path Locator::nearestFolder(const Path& path) const
{
    Path folder = absolutePath(asSpelled(path)).parent_path();
    while (folder.has_relative_path() && !statTarget(m_fs, folder))
        folder = folder.parent_path();
    return folder;
}

Path Locator::place(const Path& path) const
{
    const Path folder = nearestFolder(path);
    return rebased(absolutePath(asSpelled(path)), folder, real(folder).value_or(folder));
}

std::optional<Link> Locator::linkFollowed(const Path& path) const
{
    constexpr int levels = 3; // further up it is how the machine is set up, as with a linked /home
    Path link = absolutePath(asSpelled(path));
    for (int level = 0; level < levels && link.has_relative_path(); ++level, link = link.parent_path()) {
        const auto target =
            m_fs.stat(link).value_or(FileInfo()).type == FileType::Link ? linkedFolder(m_fs, link) : std::nullopt;
        if (target && real(link) == *target)
            return Link{link, *target};
    }
    return std::nullopt;
}

std::vector<Link> Locator::linksOnTheWay(const Path& path) const
{
    const auto link = linkFollowed(path);
    FolderTree tree(m_fs);
    return link ? linksAbove(tree, link->path) : std::vector<Link>();
}

Result<Checkpoint> Locator::loose(const Path& path) const
{
    FolderTree tree(m_fs);
    const FileInfo info = CAIRN_TRY(m_fs.stat(path));
    if (info.type == FileType::Folder) {
        // Its own files, or a pipeline's index, must show it to be one model and not a shelf of them.
        const bool isModel = std::ranges::any_of(tree.list(path), [](const DirEntry& entry) {
            const std::string name(withoutWrapperSuffix(entry.name));
            return entry.info.type != FileType::Folder
                   && (hasCheckpointExtension(name) || formatLedBy(name) || formatWithPart(name)
                       || isOneOf(entry.name, {"model_index.json", "_CHECKPOINT_METADATA"}));
        });
        if (!isModel)
            return tree.problem(path) ? Failure(*tree.problem(path))
                                      : fail(ErrorKind::NotFound, path, "no checkpoints were found there");
    }
    Checkpoint checkpoint = checkpointAt(tree, path, info, CheckpointKind::Save);
    addPackedData(m_fs, checkpoint);
    return checkpoint;
}

Result<Selection> Locator::looseSelection(const Path& path, Depth depth, Task& task) const
{
    Checkpoint checkpoint = CAIRN_TRY(loose(path));
    if (depth == Depth::Deep) {
        const auto facts = CAIRN_TRY(m_facts.read(m_fs, checkpoint, task));
        std::ranges::copy(facts->findings, std::back_inserter(checkpoint.findings));
        checkpoint.epoch = facts->epoch ? facts->epoch : checkpoint.epoch;
        checkpoint.metrics.insert(facts->metrics.begin(), facts->metrics.end());
        checkpoint.bases = facts->bases;
    }
    Selection selection{{}, {path}, true};
    FolderTree tree(m_fs);
    const Surroundings around =
        checkpoint.isFolder ? Surroundings{path, path} : surroundingsOf(tree, path.parent_path());
    selection.run.path = around.run;
    selection.run.home = around.home;
    selection.run.user = userNamed(CAIRN_TRY(m_fs.stat(path)).owner);
    selection.run.modified = checkpoint.modified;
    if (liesInArchive(path))
        selection.run.stateProblem = {ErrorKind::Refused, path, "it is part of an archive; recall it to change it"};
    if (depth == Depth::Deep)
        selection.outsideLinks = linksAbove(tree, path);
    if (depth == Depth::Deep && around.isRun) {
        const Run run = CAIRN_TRY(Scanner(m_fs, m_facts).load(around.run, depth, task)).run;
        std::ranges::copy(referencesOutOf(run), std::back_inserter(selection.outsideLinks));
    }
    selection.run.checkpoints.push_back(std::move(checkpoint));
    return selection;
}

Result<std::vector<Selection>> Locator::select(const std::vector<Path>& paths, Depth depth, Task& task) const
{
    std::vector<Path> reals;
    reals.reserve(paths.size());
    for (const Path& given : paths)
        reals.push_back(CAIRN_TRY(real(given)));
    return selectReal(reals, depth, task);
}

Result<std::vector<Selection>> Locator::selectReal(const std::vector<Path>& paths, Depth depth, Task& task) const
{
    Selections selections;
    for (const Path& path : paths) {
        if (selections.addToOwner(path))
            continue;
        auto scanned = Scanner(m_fs, m_facts).scan(path, depth, task);
        ScanResult result = scanned.failedAs(ErrorKind::NotFound) ? ScanResult() : CAIRN_TRY(std::move(scanned));
        std::erase_if(result.runs, [&](const Run& run) { return !hasAnythingAt(run, path); });
        if (result.runs.empty())
            selections.add(CAIRN_TRY(looseSelection(path, depth, task)));
        for (Run& run : result.runs) {
            const Path* link = barringLink(run, path);
            Selection selection{{},
                                {run.via.path.empty() ? path : run.path},
                                false,
                                std::exchange(result.links, {}),
                                link ? *link : Path()};
            selection.run = std::move(run);
            selections.add(std::move(selection));
        }
    }
    return std::move(selections.all);
}

Result<std::vector<Checkpoint>> Locator::checkpoints(const std::vector<Path>& paths, Task& task) const
{
    const std::vector<Selection> selections = CAIRN_TRY(select(paths, Depth::Names, task));
    std::map<Path, const Checkpoint*> byPath;
    for (const Selection& selection : selections) {
        for (const Checkpoint& checkpoint : selection.run.checkpoints)
            byPath.emplace(checkpoint.path, &checkpoint);
    }
    std::vector<Checkpoint> found;
    for (const Path& given : paths) {
        const Path path = CAIRN_TRY(real(given));
        const std::size_t before = found.size();
        if (const auto itself = byPath.find(path); itself != byPath.end()) {
            found.push_back(*itself->second);
            continue;
        }
        for (const Selection& selection : selections) {
            const bool isBehindLink = !selection.run.via.path.empty() && isWithin(selection.run.via.path, path);
            std::ranges::copy_if(selection.run.checkpoints, std::back_inserter(found),
                                 [&](const Checkpoint& c) { return isBehindLink || isWithin(c.path, path); });
        }
        if (found.size() == before)
            found.push_back(CAIRN_TRY(loose(path)));
    }
    return found;
}

Result<Checkpoint> Locator::checkpoint(const Path& path, Task& task) const
{
    std::vector<Checkpoint> found = CAIRN_TRY(checkpoints({path}, task));
    if (found.size() > 1)
        return fail(ErrorKind::Usage, path, "it holds {} checkpoints; name one of them", found.size());
    // A folder with nothing but one save of several files is that save, and its tensors are named as a folder's are.
    const bool spansFiles = !found[0].isFolder && !found[0].companions.empty()
                            && formatLedBy(std::string(withoutWrapperSuffix(nameOf(found[0].path))));
    if (spansFiles && found[0].path.parent_path() == CAIRN_TRY(real(path)))
        return loose(found[0].path.parent_path());
    return std::move(found[0]);
}

} // namespace cairn
