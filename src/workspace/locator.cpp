// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/locator.h"

#include "base/text.h"
#include "catalog/packeddata.h"
#include "catalog/runfinder.h"
#include "catalog/storedfacts.h"
#include "formats/roles.h"

#include <algorithm>
#include <utility>

namespace cairn {

std::vector<Link> referencesOutOf(const Run& run)
{
    std::vector<Link> references = run.links;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        for (const Path& base : checkpoint.bases)
            references.push_back({checkpoint.path, base});
    }
    std::erase_if(references, [&](const Link& link) { return run.owner(link.target) != nullptr; });
    return references;
}

Result<Path> Locator::real(const Path& path) const
{
    if (CAIRN_TRY(statTarget(m_fs, path)).type == FileType::Folder)
        return m_fs.resolve(path);
    return CAIRN_TRY(m_fs.resolve(path.has_parent_path() ? path.parent_path() : ".")) / path.filename();
}

Result<Checkpoint> Locator::loose(const Path& path) const
{
    FolderTree tree(m_fs);
    const FileInfo info = CAIRN_TRY(m_fs.stat(path));
    if (info.type == FileType::Folder) {
        // Its own files, or a pipeline's index, must show it to be one model and not a shelf of them.
        const bool isModel = std::ranges::any_of(tree.list(path), [](const DirEntry& entry) {
            return entry.info.type != FileType::Folder
                   && (hasCheckpointExtension(entry.name)
                       || isOneOf(entry.name,
                                  {"model_index.json", ".metadata", "_CHECKPOINT_METADATA", "saved_model.pb"}));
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
        checkpoint.findings = facts->findings;
        checkpoint.epoch = facts->epoch ? facts->epoch : checkpoint.epoch;
        checkpoint.metrics.insert(facts->metrics.begin(), facts->metrics.end());
        if (facts->storedBase)
            checkpoint.bases = findBases(m_fs, path, *facts->storedBase);
    }
    Selection selection{{}, {path}, true};
    FolderTree tree(m_fs);
    const Surroundings around =
        checkpoint.isFolder ? Surroundings{path, path} : surroundingsOf(tree, path.parent_path());
    selection.run.path = around.run;
    selection.run.home = around.home;
    if (depth == Depth::Deep)
        selection.outsideLinks = linksIn(tree, path.parent_path());
    if (depth == Depth::Deep && around.isRun) {
        const Run run = CAIRN_TRY(Scanner(m_fs, m_facts).load(around.run, depth, task)).run;
        std::ranges::copy(referencesOutOf(run), std::back_inserter(selection.outsideLinks));
    }
    selection.run.checkpoints.push_back(std::move(checkpoint));
    return selection;
}

Result<std::vector<Selection>> Locator::select(const std::vector<Path>& paths, Depth depth, Task& task) const
{
    std::vector<Selection> selections;
    const auto add = [&](Selection selection) {
        const auto known = std::ranges::find_if(
            selections, [&](const Selection& other) { return other.run.path == selection.run.path; });
        if (known == selections.end())
            return selections.push_back(std::move(selection));
        known->paths.push_back(selection.paths[0]);
        known->isLoose = known->isLoose && selection.isLoose;
        std::ranges::move(selection.outsideLinks, std::back_inserter(known->outsideLinks));
        // A loose file joins the run that it lies in as a final model would, outside every series.
        if (!selection.isLoose)
            std::swap(known->run, selection.run);
        for (Checkpoint& checkpoint : selection.run.checkpoints) {
            checkpoint.kind = CheckpointKind::Export;
            if (!known->run.owner(checkpoint.path))
                known->run.checkpoints.push_back(std::move(checkpoint));
        }
    };
    for (const Path& given : paths) {
        const Path path = CAIRN_TRY(real(given));
        const auto owner =
            std::ranges::find_if(selections, [&](const Selection& known) { return known.run.owner(path); });
        if (owner != selections.end()) {
            owner->paths.push_back(path);
            continue;
        }
        auto scanned = Scanner(m_fs, m_facts).scan(path, depth, task);
        ScanResult result = scanned.failedAs(ErrorKind::NotFound) ? ScanResult() : CAIRN_TRY(std::move(scanned));
        std::vector<Run>& runs = result.runs;
        std::erase_if(runs, [&](const Run& run) {
            return std::ranges::none_of(run.checkpoints,
                                        [&](const Checkpoint& c) { return c.owns(path) || isWithin(c.path, path); });
        });
        if (runs.empty())
            add(CAIRN_TRY(looseSelection(path, depth, task)));
        for (Run& run : runs)
            add({std::move(run), {path}, false, std::exchange(result.links, {})});
    }
    return selections;
}

Result<std::vector<Checkpoint>> Locator::checkpoints(const std::vector<Path>& paths, Task& task) const
{
    const std::vector<Selection> selections = CAIRN_TRY(select(paths, Depth::Names, task));
    std::vector<Checkpoint> found;
    for (const Path& given : paths) {
        const Path path = CAIRN_TRY(real(given));
        const std::size_t before = found.size();
        for (const Selection& selection : selections)
            std::ranges::copy_if(selection.run.checkpoints, std::back_inserter(found),
                                 [&](const Checkpoint& c) { return isWithin(c.path, path); });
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
    return std::move(found[0]);
}

} // namespace cairn
