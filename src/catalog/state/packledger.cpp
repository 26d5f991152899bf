// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/packledger.h"

#include "base/digest.h"
#include "base/json.h"
#include "base/userfolders.h"
#include "catalog/inference/names.h"
#include "catalog/scan/links.h"
#include "catalog/state/runstate.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

Json pathsToJson(const std::set<Path>& paths, const Path& keeper)
{
    Json list = Json::array();
    for (const Path& path : paths)
        list.push_back(pathToJson(relativePath(path, keeper)));
    return list;
}

Result<std::set<Path>> pathsFromJson(const Json& list, const Path& keeper)
{
    if (!list.is_array())
        return corrupt(ledgerFile(keeper), "a list of paths is missing");
    std::set<Path> paths;
    for (const Json& item : list) {
        const auto path = pathFromJson(item);
        if (!path)
            return corrupt(ledgerFile(keeper), "one of its paths is not a path");
        paths.insert(absolutePath(keeper / *path));
    }
    return paths;
}

/// The pack that a file stands for; empty if it is no reference.
Result<pack::Id> packNamedBy(FileSystem& fs, const TreeEntry& entry)
{
    const bool isNamedSo = hasPackSuffix(nameOf(entry.path)) && entry.info.size < 4 * KiB;
    const bool hasTheSize = entry.info.size == pack::referenceSize;
    if (entry.info.type != FileType::File || (!hasTheSize && !isNamedSo))
        return pack::Id();
    const SourcePtr file = CAIRN_TRY(fs.open(entry.path));
    if (!hasTheSize) {
        if (const auto kind = pack::readHeader(*file); kind.failedAs(ErrorKind::Unsupported))
            return Failure(kind.error()); // perhaps a reference of a later version
        return pack::Id();
    }
    if (!isNamedSo && CAIRN_TRY(file->head(pack::magic.size())) != pack::magic)
        return pack::Id();
    return CAIRN_TRY(pack::readReference(*file)).id;
}

/// What lies behind the links among `entries` that may be mounts, by the names that those give it.
Result<std::vector<TreeEntry>> entriesBehindLinks(FileSystem& fs, const Path& home,
                                                  const std::vector<TreeEntry>& entries)
{
    std::vector<TreeEntry> found;
    for (const auto& [link, info] : entries) {
        if (info.type != FileType::Link || !mayHoldOutput(nameOf(link)))
            continue;
        const auto target = linkedFolder(fs, link);
        if (!target || isWithin(*target, home) || isWithin(home, *target))
            continue;
        for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, *target)))
            found.push_back({rebased(entry.path, *target, link), entry.info});
    }
    return found;
}

/// What a reference in the trash was called before.
Path beforeTrash(const Path& reference)
{
    for (Path folder = reference; folder.has_relative_path(); folder = folder.parent_path()) {
        const Path trash = folder.parent_path();
        const Path home = trash.parent_path().parent_path();
        if (trash == trashFolder(home))
            return rebased(reference, folder, home);
    }
    return reference;
}

/// The references that the journal says were made in a run, each with the one that it was coded against.
std::map<Path, Path> journalledNeighbours(FileSystem& fs, const Path& keeper, const Path& home)
{
    std::map<Path, Path> neighbours;
    for (const TreeEntry& file : listTree(fs, journalFolder(home)).value_or(std::vector<TreeEntry>())) {
        const Json entry = readJsonFile(fs, file.path).value_or(Json());
        if (stringAt(entry, "status") != "done")
            continue;
        for (const Json& step : member(entry, "steps")) {
            const auto pathAt = [&](std::string_view key) {
                const auto path = pathFromJson(member(step, key));
                return path ? home / *path : Path();
            };
            if (stringAt(step, "kind") == "compress" && pathAt("store") == pack::storeOf(keeper))
                neighbours[pathAt("output")] = pathAt("neighbour");
            else if (stringAt(step, "kind") == "restore")
                neighbours.erase(pathAt("path"));
        }
    }
    return neighbours;
}

pack::Id baseOf(FileSystem& fs, const Path& file)
{
    const auto source = fs.open(file);
    return source ? pack::readTrailer(**source).value_or(pack::Trailer()).base : pack::Id();
}

/// A store from before there were ledgers has only the journal. Its chains of neighbours match those of the packs.
void nameByJournal(FileSystem& fs, const Path& keeper, const Path& home, const References& references,
                   std::vector<Orphan>& orphans)
{
    const std::map<Path, Path> neighbours = journalledNeighbours(fs, keeper, home);
    std::map<pack::Id, Path> names;
    std::set<Path> present;
    for (const auto& [id, files] : references) {
        for (const TreeEntry& file : files)
            present.insert(names[id] = beforeTrash(file.path));
    }
    std::multimap<Path, Path> absentByNeighbour;
    for (const auto& [reference, neighbour] : neighbours) {
        if (!present.contains(reference))
            absentByNeighbour.emplace(neighbour, reference);
    }
    std::map<pack::Id, pack::Id> bases;
    for (const DirEntry& entry : fs.list(pack::storeOf(keeper)).value_or(std::vector<DirEntry>()))
        bases[Path(entry.name).stem()] = baseOf(fs, pack::storeOf(keeper) / entry.name);

    for (std::size_t round = 0; round < pack::longestChain; ++round) {
        for (const auto& [id, base] : bases) {
            const bool knowsBase = base.empty() || names.contains(base);
            const Path neighbour = names.contains(base) ? names.at(base) : Path();
            if (!names.contains(id) && knowsBase && absentByNeighbour.count(neighbour) == 1)
                names[id] = absentByNeighbour.find(neighbour)->second;
            else if (names.contains(id) && !knowsBase && neighbours.contains(names.at(id)))
                names[base] = neighbours.at(names.at(id));
        }
    }
    for (Orphan& orphan : orphans) {
        if (orphan.reference.empty() && !present.contains(names[orphan.pack.stem()]))
            orphan.reference = names[orphan.pack.stem()];
    }
}

} // namespace

bool PackLedger::hasGivenUp(const pack::Id& id) const
{
    const auto found = references.find(id);
    const auto wasBeingDeleted = [&](const Path& reference) {
        return deleting.contains(reference) && !wasAbsent(id, reference);
    };
    return found != references.end() && std::ranges::all_of(found->second, wasBeingDeleted);
}

bool PackLedger::wasAbsent(const pack::Id& id, const Path& reference) const
{
    const auto found = absent.find(id);
    return found != absent.end() && found->second.contains(reference);
}

Path ledgerFile(const Path& keeper)
{
    return stateFolder(keeper) / "references.json";
}

Path spareLedgerFile(const Path& keeper)
{
    FastDigest digest;
    digest.add(keeper.native());
    const Path state = userStateFolder();
    return state.empty() ? state : state / "references" / (digest.hex() + ".json");
}

Result<PackLedger> readPackLedger(FileSystem& fs, const Path& keeper)
{
    const Json document = CAIRN_TRY(readVersionedFile(fs, ledgerFile(keeper)));
    PackLedger ledger;
    if (document.is_null())
        return ledger;
    for (const auto& item : member(document, "packs").items())
        ledger.references[item.key()] = CAIRN_TRY(pathsFromJson(item.value(), keeper));
    for (const auto& item : member(document, "absent").items())
        ledger.absent[item.key()] = CAIRN_TRY(pathsFromJson(item.value(), keeper));
    ledger.deleting = CAIRN_TRY(pathsFromJson(member(document, "deleting"), keeper));
    ledger.converting = CAIRN_TRY(pathsFromJson(member(document, "converting"), keeper));
    const Json spare = readVersionedFile(fs, spareLedgerFile(keeper)).value_or(Json());
    ledger.deleting.merge(pathsFromJson(member(spare, "deleting"), keeper).value_or(std::set<Path>()));
    return ledger;
}

std::string ledgerText(const PackLedger& ledger, const Path& keeper)
{
    Json document{{"version", stateVersion},
                  {"packs", Json::object()},
                  {"absent", Json::object()},
                  {"deleting", pathsToJson(ledger.deleting, keeper)},
                  {"converting", pathsToJson(ledger.converting, keeper)}};
    for (const auto& [id, paths] : ledger.references)
        document["packs"][id] = pathsToJson(paths, keeper);
    for (const auto& [id, paths] : ledger.absent)
        document["absent"][id] = pathsToJson(paths, keeper);
    return pythonJson(document) + '\n';
}

bool isPackName(const std::string& name)
{
    constexpr std::size_t digits = 32;
    return name.find_first_not_of("0123456789abcdef") == digits && name.substr(digits) == pack::suffix;
}

Result<References> referencesBeneath(FileSystem& fs, const Path& home)
{
    std::vector<TreeEntry> entries = CAIRN_TRY(listTree(fs, home));
    std::ranges::move(CAIRN_TRY(entriesBehindLinks(fs, home, entries)), std::back_inserter(entries));
    // While a registry's JSON is away, each of its runs is its own home, but has what was pruned in the trash above.
    if (const Path above = trashFolder(home.parent_path()); CAIRN_TRY(exists(fs, above)))
        std::ranges::move(CAIRN_TRY(listTree(fs, above)), std::back_inserter(entries));
    References references;
    for (TreeEntry& entry : entries) {
        if (const pack::Id id = CAIRN_TRY(packNamedBy(fs, entry)); !id.empty())
            references[id].push_back(std::move(entry));
    }
    return references;
}

Result<> addListedReferences(FileSystem& fs, const PackLedger& ledger, References& references)
{
    for (const auto& [id, paths] : ledger.references) {
        std::set<Path> unseen = paths;
        for (const TreeEntry& file : references[id])
            unseen.erase(file.path);
        for (const Path& path : unseen) {
            const TreeEntry entry{path, fs.stat(path).value_or(FileInfo())};
            if (CAIRN_TRY(packNamedBy(fs, entry)) == id)
                references[id].push_back(entry);
        }
    }
    return {};
}

std::vector<Orphan> orphansAmong(FileSystem& fs, const Path& keeper, const Path& home,
                                 const std::vector<TreeEntry>& packs)
{
    PackLedger ledger = readPackLedger(fs, keeper).value_or(PackLedger());
    References references;
    std::ignore = addListedReferences(fs, ledger, references);
    const auto isOrphan = [&](const TreeEntry& file) {
        const pack::Id id = file.path.stem();
        return isPackName(nameOf(file.path)) && references[id].empty() && !ledger.hasGivenUp(id);
    };
    if (std::ranges::none_of(packs, isOrphan)) // the usual case, which spares the walk
        return {};
    references = referencesBeneath(fs, home).value_or(References());
    std::ignore = addListedReferences(fs, ledger, references);

    std::vector<Orphan> orphans;
    for (const TreeEntry& file : packs) {
        if (!isOrphan(file))
            continue;
        const auto listed = ledger.references.find(file.path.stem());
        const Path reference = listed == ledger.references.end() ? Path() : beforeTrash(*listed->second.begin());
        orphans.push_back({file.path, reference, file.info.size});
    }
    if (std::ranges::count(orphans, Path(), &Orphan::reference) > 0)
        nameByJournal(fs, keeper, home, references, orphans);
    for (Orphan& orphan : orphans) { // a restore writes there, and the run may come from a stranger
        if (!isWithin(absolutePath(orphan.reference), keeper) || orphan.reference.empty())
            orphan.reference.clear();
    }
    return orphans;
}

} // namespace cairn
