// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/inference/namedparts.h"
#include "catalog/inference/parts.h"
#include "catalog/inference/siblings.h"
#include "catalog/inference/vocabulary.h"
#include "catalog/scan/linkedlogs.h"
#include "catalog/scan/links.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// The name that a folder would have had if its save had finished; empty if it is not a staging folder.
std::string_view stagedName(std::string_view name)
{
    if (name.starts_with("tmp-") || name.starts_with("tmp_"))
        return name.substr(4);
    return name.ends_with("-tmp") || name.ends_with("_tmp") || name.ends_with(".tmp") ? name.substr(0, name.size() - 4)
                                                                                      : "";
}

bool isDocument(const DirEntry& entry)
{
    return entry.info.type != FileType::Folder && isDocumentExtension(extensionOf(entry.name));
}

/// Whether it could be a part of a save, or have its scores.
bool mayBeSpare(const DirEntry& entry)
{
    const bool mayMatchASave = std::ranges::any_of(entry.name, isDigit) || copyKindOf(stemOf(entry.name));
    const bool needsAWord = entry.info.type == FileType::Folder || isDocument(entry);
    return mayMatchASave && !entry.name.starts_with('.') && (!needsAWord || namesStateOrMarker(entry.name));
}

std::vector<Checkpoint> sparesAmong(FolderTree& tree, const Path& folder, const std::vector<const DirEntry*>& entries)
{
    std::vector<Checkpoint> spares;
    for (const auto& [entry, numbering] : numberEntries(entries, true)) {
        const auto kind = numbering.name.isNumbered() ? CheckpointKind::Save : copyKindOf(stemOf(entry->name));
        const bool leadsToFolder = entry->info.type == FileType::Link && linkedFolder(tree.fs(), folder / entry->name);
        const bool isAlias = entry->info.type == FileType::Link && kind != CheckpointKind::Save;
        if (kind && !leadsToFolder && !isAlias)
            spares.push_back(checkpointAt(tree, folder / entry->name, entry->info, *kind, numbering));
    }
    return spares;
}

bool saysCheckpoint(std::string_view name)
{
    return hasWord(name, {"checkpoint", "ckpt"});
}

/// Lists what the names in one folder propose as checkpoints. Evidence decides later whether rules may thin them.
class Proposer {
public:
    Proposer(FolderTree& tree, const Path& folder)
        : m_tree(tree)
        , m_folder(folder)
    {
        m_holding.folder = folder;
    }

    Holding run(const Path& focus)
    {
        if (focus.empty())
            m_tree.listAhead(m_folder);
        m_entries = numberEntries(candidates(), wasChangedByCairn());
        for (const NamedEntry& named : m_entries) {
            const DirEntry& entry = *named.entry;
            m_isListed = false;
            if (entry.info.type == FileType::Folder)
                considerFolder(named, focus);
            else if (entry.info.type != FileType::Link || !considerLinkedFolder(entry))
                considerFile(named);
            if (!m_isListed && mayBeSpare(entry))
                m_holding.unlisted.push_back(entry);
        }
        admitHollowFolders();
        const bool showsTraining =
            m_loneModel && (!m_tree.logsIn(m_folder).empty() || m_tree.find(m_folder, "trainer_state.json"));
        if (m_holding.checkpoints.empty() && showsTraining)
            addNamedParts(m_holding.checkpoints.emplace_back(checkpointAt(m_tree, m_folder / m_loneModel->name,
                                                                          m_loneModel->info, CheckpointKind::Export)),
                          *m_loneModel);
        return std::move(m_holding);
    }

private:
    std::vector<const DirEntry*> candidates()
    {
        std::vector<const DirEntry*> entries;
        for (const DirEntry& entry : m_tree.list(m_folder)) {
            if (entry.name.starts_with(doomedPrefix))
                addLeftover(entry, "a deletion that never finished");
            if (entry.name.starts_with('.') || entry.name == keptFolderName || m_namedParts.contains(entry))
                continue;
            if (!isDocument(entry))
                entries.push_back(&entry);
            else if (entry.info.size <= KiB && mayBeSpare(entry))
                m_holding.unlisted.push_back(entry);
        }
        return entries;
    }

    /// A prune may have left a save with no siblings.
    bool wasChangedByCairn()
    {
        return m_tree.find(m_folder, stateFolderName)
               || (isCheckpointContainer(nameOf(m_folder)) && m_tree.find(m_folder.parent_path(), stateFolderName));
    }

    Checkpoint make(const NamedEntry& named, CheckpointKind kind) const
    {
        return checkpointAt(m_tree, m_folder / named.entry->name, named.entry->info, kind, named.numbering);
    }

    void addNamedParts(Checkpoint& save, const DirEntry& entry) const
    {
        for (const DirEntry* part : m_namedParts.of(entry)) {
            save.companions.push_back(m_folder / part->name);
            addFiles(save, checkpointAt(m_tree, m_folder / part->name, part->info, save.kind).files);
        }
    }

    void add(const NamedEntry& named, CheckpointKind kind)
    {
        m_isListed = true;
        std::vector<Checkpoint>& all = m_holding.checkpoints;
        Checkpoint made = make(named, kind);
        addNamedParts(made, *named.entry);
        if (!named.numbering.isRanked)
            return addOrPairTwin(all, std::move(made));
        const auto [first, isFirst] =
            m_ranked.try_emplace({made.series, made.step, made.epoch, made.counter}, all.size());
        if (isFirst)
            all.push_back(std::move(made));
        else
            addPart(all[first->second], made);
    }

    void addFolder(const NamedEntry& named, CheckpointKind kind)
    {
        if (!hasRunBeneath(m_folder / named.entry->name, named.entry->name))
            add(named, kind);
    }

    void addLeftover(const DirEntry& entry, std::string reason)
    {
        m_isListed = true;
        m_holding.leftovers.push_back(leftoverAt(m_tree, m_folder / entry.name, entry.info, std::move(reason)));
    }

    /// `batch_3` and `seed_2` are no saves, but `epoch_1_batch_300` and `model_500_seed_2` may be.
    static bool soundsLikeSomethingElse(std::string_view stem, const Numbering& numbering)
    {
        const bool isCounted = numbering.basis == Basis::CountingWord || !hasWord(stem, {"batch", "samples", "tokens"});
        return numbering.isInferred && isCounted ? namesData(stem) : namesSomethingElse(stem);
    }

    /// Where no word labels its number, a folder is as likely an experiment or a download.
    bool mayBeUnlabelledSave(const NamedEntry& named)
    {
        const std::string& name = named.entry->name;
        const Numbering& numbering = named.numbering;
        const bool isAmongCheckpoints =
            isOneOf(nameOf(m_folder), {"checkpoints", "checkpoint", "ckpts", "ckpt"}) && !m_siblings.mayBeDownloads();
        if (const auto number = parseInteger(name)) {
            const bool isRound = *number >= 50 && *number % 10 == 0;
            const bool hasPlace = isCheckpointContainer(nameOf(m_folder)) || !m_tree.logsIn(m_folder).empty();
            const bool countsFar = m_siblings.countOf("*") > 2 && m_siblings.highestOf("*") >= 10'000;
            return isAmongCheckpoints || countsFar || (isRound && hasPlace);
        }
        const bool hasSiblings = m_siblings.countOf(numbering.name.series) > 1 || wasChangedByCairn();
        if (!numbering.isInferred || !hasSiblings || soundsLikeSomethingElse(name, numbering))
            return false;
        if (numbering.isTimed)
            return m_tree.find(m_folder, "latest") != nullptr && isAmongCheckpoints;
        return numbering.name.padded || (!m_siblings.mayBeDownloads() && (isAmongCheckpoints || insistsOnModel(name)));
    }

    void considerFolder(const NamedEntry& named, const Path& focus)
    {
        const DirEntry& entry = *named.entry;
        const Path path = m_folder / entry.name;
        const ParsedName& name = named.numbering.name;
        if (!name.labelled && !focus.empty() && !isWithin(focus, path))
            return;
        if ((!name.labelled || copyKindOf(entry.name)) && m_tree.find(path, "best_model_info.json")) {
            add(named, CheckpointKind::BestCopy);
        } else if (!name.labelled) {
            const auto copy = isCheckpointContainer(entry.name) ? std::nullopt : copyKindOf(entry.name);
            const bool isProposed = copy || (!entry.name.ends_with(backupSuffix) && mayBeUnlabelledSave(named));
            if (isProposed && !isRunItself(path) && holdsWeights(path, 1))
                addFolder(named, copy.value_or(CheckpointKind::Save));
        } else if (isRunItself(path)) {
            return;
        } else if (const std::string_view staged = stagedName(entry.name); !staged.empty()) {
            if ((saysCheckpoint(staged) || hasSaveLike(staged)) && !hasRunBeneath(path, entry.name))
                addLeftover(entry, "a save that never finished");
        } else if (entry.name.ends_with(backupSuffix)) {
            if ((saysCheckpoint(entry.name) || holdsWeights(path, 3)) && !hasRunBeneath(path, entry.name))
                addBackup(named);
        } else if (!soundsLikeSomethingElse(entry.name, named.numbering)) {
            const auto isMeagre = [](const DirEntry& e) {
                return e.name.ends_with(".json") || isTemporaryName(e.name);
            };
            if (holdsWeights(path, 3))
                addFolder(named, CheckpointKind::Save);
            else if (std::ranges::all_of(m_tree.list(path), isMeagre))
                m_hollow.push_back(&named);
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
        FileInfo folder = entry.info;
        folder.type = FileType::Folder;
        m_holding.checkpoints.emplace_back(checkpointAt(m_tree, path, folder, CheckpointKind::Save)).linkTarget =
            *target;
        m_isListed = true;
        return true;
    }

    void addBackup(const NamedEntry& named)
    {
        const DirEntry& entry = *named.entry;
        const std::string original = entry.name.substr(0, entry.name.size() - backupSuffix.size());
        if (!m_tree.find(m_folder, original))
            return add(named, CheckpointKind::Backup);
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
        if (holdsSeries(folder, namedAsSave || copyKindOf(name)))
            return true;
        // A copy of one save may well have the output of its job beside it.
        const auto isNumberedModel = [](const DirEntry& entry) {
            return hasCheckpointExtension(entry.name) && std::ranges::any_of(stemOf(entry.name), isDigit)
                   && !contains(entry.name, "-of-");
        };
        const auto hasOutput = [&] {
            return copyKindOf(name) && std::ranges::count_if(m_tree.list(folder), isNumberedModel) > 1
                   && !outputIn(m_tree, folder).empty();
        };
        return !namedAsSave && (!m_tree.logsIn(folder).empty() || hasOutput());
    }

    bool holdsSeries(const Path& folder, bool mayHoldCopies)
    {
        std::set<std::tuple<std::optional<std::int64_t>, std::optional<std::int64_t>, std::optional<std::int64_t>>>
            numbers;
        for (const DirEntry& entry : m_tree.list(folder)) {
            const bool isFolder = entry.info.type == FileType::Folder;
            const bool mayShowIt = !mayHoldCopies || std::ranges::any_of(entry.name, isDigit);
            if (!mayShowIt || (!isFolder && !hasCheckpointExtension(entry.name)))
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

    /// Under an extension that is not known, only the content can show a checkpoint.
    bool mayHoldAModel(const NamedEntry& named)
    {
        const DirEntry& entry = *named.entry;
        const ParsedName& name = named.numbering.name;
        const std::string extension = extensionOf(entry.name);
        if (hasCheckpointExtension(entry.name) || isForeignModelExtension(extension))
            return true;
        if (isOneOf(extension, {"json", "yaml", "yml"}))
            return false;
        if (extension == "zip" && m_siblings.isZippedAgent(entry))
            return true;
        if (extension.empty() && name.counter && name.series == "checkpoint_*") // as Flax writes
            return true;
        const bool isNamedSo =
            name.labelled || (named.numbering.isInferred && extension != "zip" && namesModel(stemOf(entry.name)));
        return (isNamedSo && m_siblings.holdsTensors(entry))
               || (extension.empty() && name.padded && m_siblings.repeatsOneModel(name.series));
    }

    void considerFile(const NamedEntry& named)
    {
        const DirEntry& entry = *named.entry;
        const std::string_view stem = stemOf(entry.name);
        const ParsedName& name = named.numbering.name;
        if (isTemporaryName(entry.name)) {
            if (hasCheckpointExtension(stem) || name.labelled)
                addLeftover(entry, "a file whose save never finished");
            return;
        }
        if (isOneOf(stem, {"model", "weights", "pytorch_model", "adapter_model"})
            || stem.starts_with("model-00001-of-"))
            m_loneModel = hasCheckpointExtension(entry.name) ? &entry : m_loneModel;
        if (roleOfFile(entry.name) != Role::Weights || !mayHoldAModel(named) || isPartOfOneSave(m_folder, name))
            return;
        const bool mimicsAModel = hasWord(stem, {"grad", "grads", "gradient", "gradients"}) && !namesModel(stem);
        if (mimicsAModel)
            return;
        if (soundsLikeSomethingElse(stem, named.numbering)
            && !(name.labelled && m_siblings.holdsModels(name.series, entry)))
            return;
        if (!named.numbering.isOrdered()) {
            // A link such as `latest.pt` is no checkpoint of its own; it protects its target.
            if (const auto kind = copyKindOf(stem); kind && entry.info.type == FileType::File)
                add(named, *kind);
            return;
        }
        // Arrays and pickles are mostly data, so their names must say that they are models.
        const std::string extension = extensionOf(entry.name);
        const bool mostlyData = isOneOf(extension, {"npy", "npz", "pkl", "pickle", "h5", "hdf5", "bin"})
                                && !(name.labelled && (extension[0] == 'h' || m_siblings.wasSavedByTorch(entry)));
        const bool isForeignSeries =
            isOneOf(extension, {"weights", "caffemodel", "params"}) && m_siblings.countOf(name.series) > 2;
        if (namesModel(stem) || isForeignSeries || (name.labelled && (!mostlyData || wordsOf(stem).size() == 1))
            || (name.labelled && m_siblings.holdsModels(name.series, entry))
            || (!mostlyData && m_siblings.countsSaves(name)))
            add(named, CheckpointKind::Save);
    }

    /// A folder with no weights is a failed save if others like it have them.
    void admitHollowFolders()
    {
        std::set<std::string> series;
        for (std::size_t i = 0; !m_hollow.empty() && i < m_holding.checkpoints.size(); ++i)
            series.insert(m_holding.checkpoints[i].series);
        for (const NamedEntry* named : m_hollow) {
            Checkpoint hollow = make(*named, CheckpointKind::Save);
            if (series.contains(hollow.series))
                m_holding.checkpoints.push_back(std::move(hollow));
        }
    }

    using Place =
        std::tuple<std::string, std::optional<std::int64_t>, std::optional<double>, std::optional<std::int64_t>>;

    FolderTree& m_tree;
    const Path& m_folder;
    Holding m_holding;
    std::vector<NamedEntry> m_entries;
    Siblings m_siblings{m_tree, m_folder, m_entries};
    std::map<Place, std::size_t> m_ranked; ///< where the first rank of each save is among the checkpoints
    std::vector<const NamedEntry*> m_hollow;
    NamedParts m_namedParts{m_tree, m_folder};
    const DirEntry* m_loneModel = nullptr;
    bool m_isListed = false; ///< the entry that is being considered
};

} // namespace

Holding discoverByName(FolderTree& tree, const Path& folder, const Path& focus)
{
    return Proposer(tree, folder).run(focus);
}

void joinParts(FolderTree& tree, Holding& holding, bool joinsNetworks)
{
    std::set<std::string> listed;
    for (std::size_t i = 0; !holding.unlisted.empty() && i < holding.checkpoints.size(); ++i) {
        for (const Path& root : holding.checkpoints[i].roots())
            listed.insert(nameOf(root));
    }
    std::vector<const DirEntry*> entries;
    for (const DirEntry& entry : holding.unlisted) {
        if (!listed.empty() && !listed.contains(entry.name))
            entries.push_back(&entry);
    }
    std::vector<Checkpoint> spares = sparesAmong(tree, holding.folder, entries);
    const auto copies = std::ranges::stable_partition(spares, &Checkpoint::isOriginal);
    const std::vector<Checkpoint> sparesOfCopies(copies.begin(), copies.end());
    spares.erase(copies.begin(), copies.end());
    joinSaves(tree, holding.checkpoints, std::move(spares), joinsNetworks);
    joinCopies(holding.checkpoints, sparesOfCopies);
    holding.unlisted.clear();
}

std::vector<Checkpoint> sparesIn(FolderTree& tree, const Path& folder)
{
    std::vector<const DirEntry*> entries;
    for (const DirEntry& entry : tree.list(folder)) {
        if (mayBeSpare(entry) && !isTemporaryName(entry.name))
            entries.push_back(&entry);
    }
    return sparesAmong(tree, folder, entries);
}

} // namespace cairn
