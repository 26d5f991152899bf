// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/discovery.h"

#include "base/text.h"
#include "catalog/links.h"
#include "catalog/names.h"
#include "catalog/seriesevidence.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

void addFiles(Checkpoint& checkpoint, std::vector<TreeEntry> files)
{
    checkpoint.files.reserve(checkpoint.files.size() + files.size());
    for (TreeEntry& file : files) {
        checkpoint.bytes += file.info.size;
        checkpoint.modified =
            checkpoint.files.empty() ? file.info.modified : std::max(checkpoint.modified, file.info.modified);
        checkpoint.compressed = checkpoint.compressed || hasWrapperSuffix(file.path.native());
        if (roleOfFile(nameOf(file.path)) == Role::Optimizer) {
            checkpoint.resumable = true;
            checkpoint.optimizerBytes += file.info.size;
        }
        checkpoint.files.push_back(std::move(file));
    }
}

void addCompanion(Checkpoint& checkpoint, const Checkpoint& companion)
{
    std::ranges::copy(companion.roots(), std::back_inserter(checkpoint.companions));
    addFiles(checkpoint, companion.files);
}

/// The name that a folder would have had if its save had finished; empty if it is not a staging folder.
std::string_view stagedName(std::string_view name)
{
    if (name.starts_with("tmp-") || name.starts_with("tmp_"))
        return name.substr(4);
    return name.ends_with("-tmp") || name.ends_with("_tmp") || name.ends_with(".tmp") ? name.substr(0, name.size() - 4)
                                                                                      : "";
}

/// "100 3 " for `ckpt_step100_rank3.pt`
std::string numbersOf(std::string_view name)
{
    std::string numbers;
    for (const char c : name) {
        if (isDigit(c))
            numbers += c;
        else if (!numbers.empty() && isDigit(numbers.back()))
            numbers += ' ';
    }
    return numbers;
}

bool saysCheckpoint(std::string_view name)
{
    return hasWord(name, {"checkpoint", "ckpt"});
}

class Discovery {
public:
    Discovery(FolderTree& tree, const Path& folder)
        : m_tree(tree)
        , m_folder(folder)
    {
        m_holding.folder = folder;
    }

    Holding run(const Path& focus)
    {
        if (focus.empty())
            m_tree.listAhead(m_folder);
        for (const DirEntry& entry : m_tree.list(m_folder)) {
            if (entry.name.starts_with(doomedPrefix))
                addLeftover(entry, "a deletion that never finished");
            if (entry.name.starts_with('.') || entry.name == keptFolderName)
                continue;
            if (entry.info.type == FileType::Folder)
                considerFolder(entry, focus);
            else if (entry.info.type != FileType::Link || !considerLinkedFolder(entry))
                considerFile(entry);
        }
        admitHollowFolders();
        attachCompanions();
        if (m_holding.checkpoints.empty() && m_loneModel && !m_tree.logsIn(m_folder).empty())
            add(*m_loneModel, CheckpointKind::Export);
        m_holding.isReadStrictly = isNumberedByAccelerate();
        return std::move(m_holding);
    }

private:
    Checkpoint make(const DirEntry& entry, CheckpointKind kind) const
    {
        return checkpointAt(m_tree, m_folder / entry.name, entry.info, kind);
    }

    void add(const DirEntry& entry, CheckpointKind kind) { m_holding.checkpoints.push_back(make(entry, kind)); }

    void addFolder(const DirEntry& entry, CheckpointKind kind)
    {
        if (!hasRunBeneath(m_folder / entry.name, entry.name))
            add(entry, kind);
    }

    void addLeftover(const DirEntry& entry, std::string reason)
    {
        m_holding.leftovers.push_back(leftoverAt(m_tree, m_folder / entry.name, entry.info, std::move(reason)));
    }

    void considerFolder(const DirEntry& entry, const Path& focus)
    {
        const Path path = m_folder / entry.name;
        const ParsedName name = parseName(entry.name);
        if (!name.labelled && !focus.empty() && !isWithin(focus, path))
            return;
        if ((!name.labelled || copyKindOf(entry.name)) && m_tree.find(path, "best_model_info.json")) {
            add(entry, CheckpointKind::BestCopy);
        } else if (const auto number = parseInteger(entry.name)) {
            // Orbax names a save by its step alone. Elsewhere a bare number is as likely a seed or a fold.
            const bool isRound =
                *number >= 50 && *number % 10 == 0 && isOneOf(nameOf(m_folder), {"checkpoints", "checkpoint", "ckpts"});
            if (m_tree.find(path, "_CHECKPOINT_METADATA") || (isRound && !isRunItself(path) && holdsWeights(path, 1)))
                addFolder(entry, CheckpointKind::Save);
        } else if (!name.labelled) {
            const auto kind = copyKindOf(entry.name);
            if (kind && !isCheckpointContainer(entry.name) && !isRunItself(path) && holdsWeights(path, 1))
                addFolder(entry, *kind);
        } else if (isRunItself(path)) {
            return;
        } else if (const std::string_view staged = stagedName(entry.name); !staged.empty()) {
            if ((saysCheckpoint(staged) || hasSaveLike(staged)) && !hasRunBeneath(path, entry.name))
                addLeftover(entry, "a save that never finished");
        } else if (entry.name.ends_with(backupSuffix)) {
            if ((saysCheckpoint(entry.name) || holdsWeights(path, 3)) && !hasRunBeneath(path, entry.name))
                addBackup(entry);
        } else if (!namesSomethingElse(entry.name)) {
            if (holdsWeights(path, 3))
                addFolder(entry, CheckpointKind::Save);
            else if (std::ranges::all_of(m_tree.list(path), [](const DirEntry& e) {
                         return e.name.ends_with(".json") || isTemporaryName(e.name);
                     }))
                m_hollow.push_back(&entry);
        }
    }

    /// A save that was moved to another disk and linked back is still one. False if the link leads to no folder.
    bool considerLinkedFolder(const DirEntry& entry)
    {
        const Path path = m_folder / entry.name;
        if (!parseName(entry.name).labelled)
            return false;
        const auto target = linkedFolder(m_tree.fs(), path);
        if (!target)
            return false;
        const Path here = m_tree.fs().resolve(m_folder).value_or(m_folder);
        const bool isAlias = isWithin(*target, here) || isWithin(here, *target);
        if (isAlias || namesSomethingElse(entry.name) || isRunItself(path) || !holdsWeights(path, 3))
            return true;
        DirEntry folder = entry;
        folder.info.type = FileType::Folder;
        m_holding.checkpoints.emplace_back(make(folder, CheckpointKind::Save)).linkTarget = *target;
        return true;
    }

    /// Accelerate takes a number from the name of every entry of `checkpoints/`, to rotate its saves and to resume.
    bool isNumberedByAccelerate()
    {
        const auto isItsSave = [](const Checkpoint& c) {
            const auto isRandomState = [](const TreeEntry& file) {
                return nameOf(file.path).starts_with("random_states_");
            };
            return c.series == "checkpoint_*/" && std::ranges::any_of(c.files, isRandomState);
        };
        return nameOf(m_folder) == "checkpoints" && std::ranges::any_of(m_holding.checkpoints, isItsSave)
               && m_tree.logsIn(m_folder).empty();
    }

    void addBackup(const DirEntry& entry)
    {
        const std::string original = entry.name.substr(0, entry.name.size() - backupSuffix.size());
        if (!m_tree.find(m_folder, original))
            return add(entry, CheckpointKind::Backup);
        addLeftover(entry, "a spare backup of " + original);
        m_holding.leftovers.back().spareOf = m_folder / original;
    }

    /// Whether a folder here has weights, and this name but for its numbers.
    bool hasSaveLike(std::string_view name)
    {
        const std::string series = parseName(name).series;
        return std::ranges::any_of(m_tree.list(m_folder), [&](const DirEntry& entry) {
            return entry.info.type == FileType::Folder && parseName(entry.name).series == series
                   && holdsWeights(m_folder / entry.name, 3);
        });
    }

    /// `lr0.1_ep10/` with a log, a best or a series of its own is an experiment, whatever its name suggests.
    bool isRunItself(const Path& folder) { return looksLikeRun(folder, nameOf(folder)); }

    /// So is `ep10/` with such a folder for each seed. `name` is that of the folder that would be the checkpoint.
    bool hasRunBeneath(const Path& folder, std::string_view name)
    {
        return std::ranges::any_of(m_tree.list(folder), [&](const DirEntry& entry) {
            if (!isWorthEntering(entry))
                return false;
            const Path inner = folder / entry.name;
            return m_tree.find(inner, stateFolderName) || (holdsWeights(inner, 3) && looksLikeRun(inner, name))
                   || hasRunBeneath(inner, name);
        });
    }

    bool looksLikeRun(const Path& folder, std::string_view name)
    {
        const bool namedAsSave = saysCheckpoint(name);
        for (const DirEntry& entry : m_tree.list(folder)) {
            if (entry.info.type == FileType::Folder) {
                if (entry.name == stateFolderName || isOneOf(entry.name, {"checkpoints", "ckpts"})
                    || (isCheckpointContainer(entry.name) && holdsSeries(folder / entry.name, namedAsSave)))
                    return true;
            }
        }
        return holdsSeries(folder, namedAsSave || copyKindOf(name)) || (!namedAsSave && !m_tree.logsIn(folder).empty());
    }

    bool holdsSeries(const Path& folder, bool mayHoldCopies)
    {
        std::set<std::tuple<std::optional<std::int64_t>, std::optional<std::int64_t>, std::optional<std::int64_t>>>
            numbers;
        for (const DirEntry& entry : m_tree.list(folder)) {
            const bool isFolder = entry.info.type == FileType::Folder;
            if (!isFolder && !hasCheckpointExtension(entry.name))
                continue;
            if (!isFolder && !mayHoldCopies && hasWord(entry.name, {"best", "last"}))
                return true;
            if (const ParsedName name = parseName(isFolder ? entry.name : stemOf(entry.name));
                name.labelled && !isPartOfOneSave(folder, name))
                numbers.emplace(name.step, name.epoch, name.counter);
        }
        return numbers.size() > 1;
    }

    bool isPartOfOneSave(const Path& folder, const ParsedName& name)
    {
        return numbersPartsOfASave(name.series) && m_tree.find(folder, "random_states_0.pkl");
    }

    bool holdsWeights(const Path& folder, int depth)
    {
        return m_tree.problem(folder) || std::ranges::any_of(m_tree.list(folder), [&](const DirEntry& entry) {
                   if (entry.info.type == FileType::Folder)
                       return depth > 0 && holdsWeights(folder / entry.name, depth - 1);
                   return (hasCheckpointExtension(entry.name) && !namesSomethingElse(stemOf(entry.name)))
                          || containsAny(entry.name, {"-of-", "_rank_", "_METADATA"}) || entry.name == ".metadata"
                          || isOneOf(withoutWrapperSuffix(entry.name),
                                     {"trainer_state.json", "training_state.json", "checkpoint"});
               });
    }

    void considerFile(const DirEntry& entry)
    {
        const std::string_view stem = stemOf(entry.name);
        if (isTemporaryName(entry.name)) {
            if (hasCheckpointExtension(stem) || parseName(stem).labelled)
                addLeftover(entry, "a file whose save never finished");
            return;
        }
        const std::string extension = extensionOf(entry.name);
        const bool known =
            hasCheckpointExtension(entry.name) || (extension == "zip" && m_evidence.isStableBaselinesModel(entry));
        // Under any other extension, only the content can show a checkpoint. These are never one.
        if (!known
            && isOneOf(extension, {"png", "jpg", "jpeg", "gif", "wav", "mp4", "json", "txt", "csv", "log", "yaml", "py",
                                   "md", "bak"}))
            return;
        const ParsedName name = parseName(stem);
        const bool isBareSave = extension.empty() && name.counter && name.series == "checkpoint_*"; // as Flax writes
        if (!known && !isBareSave && !(name.labelled && m_evidence.holdsTensors(entry))
            && !(extension.empty() && name.padded && m_evidence.repeatsOneModel(name.series)))
            return;
        if (isPartOfOneSave(m_folder, name)
            || (namesSomethingElse(stem) && !(name.labelled && m_evidence.holdsModels(name.series, entry))))
            return;

        // Arrays and pickles are mostly data, so their names must say that they are models.
        const bool mostlyData = isOneOf(extension, {"npy", "npz", "pkl", "pickle", "h5", "hdf5", "bin"})
                                && !(name.labelled && (extension[0] == 'h' || m_evidence.wasSavedByTorch(entry)));
        if (!name.isNumbered()) {
            // A link such as `latest.pt` is no checkpoint of its own; it protects its target.
            if (const auto kind = copyKindOf(stem); kind && entry.info.type == FileType::File)
                addFile(entry, *kind);
            else if (isOneOf(stem, {"model", "weights", "pytorch_model"}))
                m_loneModel = &entry;
        } else if (namesModel(stem) || (name.labelled && (!mostlyData || wordsOf(stem).size() == 1))
                   || (!mostlyData && m_evidence.countsSaves(name))) {
            addFile(entry, CheckpointKind::Save);
        }
    }

    void addFile(const DirEntry& entry, CheckpointKind kind)
    {
        if (roleOfFile(entry.name) == Role::Weights)
            addOrPairTwin(m_holding.checkpoints, make(entry, kind));
        else if (namesTrainerState(entry.name))
            addOrPairTwin(m_companions, make(entry, kind));
    }

    /// A folder with no weights is a failed save if others like it have them.
    void admitHollowFolders()
    {
        std::set<std::string> series;
        for (std::size_t i = 0; !m_hollow.empty() && i < m_holding.checkpoints.size(); ++i)
            series.insert(m_holding.checkpoints[i].series);
        for (const DirEntry* entry : m_hollow) {
            Checkpoint hollow = make(*entry, CheckpointKind::Save);
            if (series.contains(hollow.series))
                m_holding.checkpoints.push_back(std::move(hollow));
        }
    }

    /// `optim_7` goes with `model_7`, and `optim_G_7` with `G_7`. One that has no weights beside it is left alone.
    void attachCompanions()
    {
        if (m_companions.empty())
            return;
        const auto placeOf = [](const Checkpoint& c) { return std::tuple(c.kind, c.step, c.epoch, c.counter); };
        // Names that differ only in their numbers have the same words, so the numbers choose among those.
        using ByNumbers = std::map<std::string, Checkpoint*>;
        std::map<decltype(placeOf(m_companions[0])), std::map<std::vector<std::string>, ByNumbers>> weights;
        for (Checkpoint& c : m_holding.checkpoints) {
            if (!c.isFolder)
                weights[placeOf(c)][wordsOf(nameOf(c.path))].emplace(numbersOf(nameOf(c.path)), &c);
        }
        for (const Checkpoint& companion : m_companions) {
            const std::string name = nameOf(companion.path);
            const std::vector<std::string> own = wordsOf(name);
            Checkpoint* closest = nullptr;
            std::ptrdiff_t mostShared = -1;
            for (const auto& [words, byNumbers] : weights[placeOf(companion)]) {
                const auto shared = std::ranges::count_if(
                    words, [&](const std::string& word) { return std::ranges::count(own, word) > 0; });
                if (shared <= mostShared)
                    continue;
                const auto alike = byNumbers.find(numbersOf(name));
                closest = (alike == byNumbers.end() ? byNumbers.begin() : alike)->second;
                mostShared = shared;
            }
            if (closest)
                addCompanion(*closest, companion);
        }
    }

    FolderTree& m_tree;
    const Path& m_folder;
    Holding m_holding;
    std::vector<const DirEntry*> m_hollow;
    std::vector<Checkpoint> m_companions;
    const DirEntry* m_loneModel = nullptr;
    SeriesEvidence m_evidence{m_tree, m_folder};
};

} // namespace

bool Holding::owns(const Path& path) const
{
    return std::ranges::any_of(checkpoints, [&](const Checkpoint& checkpoint) { return checkpoint.owns(path); })
           || std::ranges::any_of(leftovers, [&](const Leftover& leftover) { return isWithin(path, leftover.path); });
}

Holding discoverByName(FolderTree& tree, const Path& folder, const Path& focus)
{
    return Discovery(tree, folder).run(focus);
}

Checkpoint checkpointAt(FolderTree& tree, const Path& path, const FileInfo& info, CheckpointKind kind)
{
    Checkpoint checkpoint;
    checkpoint.path = path;
    checkpoint.kind = kind;
    checkpoint.isFolder = info.type == FileType::Folder;
    checkpoint.modified = info.modified;
    if (checkpoint.isFolder)
        addFiles(checkpoint, tree.filesUnder(path));
    else
        addFiles(checkpoint, {{path, info.type == FileType::Link ? statTarget(tree.fs(), path).value_or(info) : info}});
    if (checkpoint.isFolder && tree.problem(path))
        checkpoint.findings.push_back(findingOf(*tree.problem(path), path.parent_path()));

    const std::string fullName = nameOf(path);
    std::string_view stem = checkpoint.isFolder ? fullName : stemOf(fullName);
    stem.remove_suffix(stem.ends_with(backupSuffix) ? backupSuffix.size() : 0);
    ParsedName name = parseName(stem);
    checkpoint.step = name.step;
    checkpoint.epoch = name.epoch;
    checkpoint.counter = name.counter;
    checkpoint.metrics = std::move(name.metrics);
    // Dated folders are usually separate experiments, and `best_model_<n>` the best of each fold.
    const bool standsAlone =
        checkpoint.isFolder ? name.stamped : !name.labelled && checkpoint.metrics.empty() && hasWord(stem, {"best"});
    checkpoint.series =
        (standsAlone ? std::string(stem) : name.series) + (checkpoint.isFolder ? "/" : "." + extensionOf(fullName));
    return checkpoint;
}

void addOrPairTwin(std::vector<Checkpoint>& checkpoints, Checkpoint checkpoint)
{
    const std::string_view plain = withoutWrapperSuffix(checkpoint.path.native());
    // They come in the order of their names, so only names that begin alike lie between twins.
    for (std::size_t i = checkpoints.size(); checkpoint.compressed && i-- > 0;) {
        const std::string& other = checkpoints[i].path.native();
        if (other == plain)
            return addCompanion(checkpoints[i], checkpoint);
        if (!other.starts_with(plain))
            break;
    }
    checkpoints.push_back(std::move(checkpoint));
}

Leftover leftoverAt(FolderTree& tree, const Path& path, const FileInfo& info, std::string reason)
{
    const Checkpoint measured = checkpointAt(tree, path, info, CheckpointKind::Save);
    return {path, std::move(reason), {}, measured.bytes, measured.modified};
}

} // namespace cairn
