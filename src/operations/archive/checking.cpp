// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/archive/checking.h"

#include <algorithm>

namespace cairn {

Result<Manifest> ManifestReader::at(const ArchiveLocation& place)
{
    if (!m_texts.contains(place.text()) && !m_readFolders.contains(place.parent().text())) {
        if (const Result<> read = readAll(place.parent()); !read && !read.failedAs(ErrorKind::NotFound))
            return Failure(read.error());
    }
    const auto text = m_texts.find(place.text());
    if (text == m_texts.end())
        return fail(ErrorKind::NotFound, place.text(),
                    "it has no manifest, so it is unfinished or damaged; if it has moved, say where it is now");
    return parseManifest(text->second, (place / manifestName).text());
}

Result<> ManifestReader::readAll(const ArchiveLocation& root)
{
    m_readFolders.insert(root.text());
    for (auto& [folder, text] : CAIRN_TRY(CAIRN_TRY(openStore(m_fs, root))->readManifests(m_task)))
        m_texts[(root / folder).text()] = std::move(text);
    return {};
}

Result<std::vector<ArchiveLocation>> ManifestReader::placesIn(const ArchiveLocation& location)
{
    const ArchiveLocation root = location.cutAt(1);
    CAIRN_TRY(readAll(root));
    std::vector<Path> folders = CAIRN_TRY(CAIRN_TRY(openStore(m_fs, root))->listFolders(m_task));
    std::ranges::sort(folders);
    std::vector<ArchiveLocation> places;
    for (const Path& folder : folders) {
        const ArchiveLocation place = root / folder;
        if (!place.parent().path.native().ends_with(archiveSuffix))
            continue;
        m_readFolders.insert(place.parent().text());
        places.push_back(place);
    }
    if (places.empty())
        return fail(ErrorKind::NotFound, root.text(), "no archived checkpoint was found there");
    return places;
}

bool namesArchive(FileSystem& fs, const Path& path)
{
    if (ArchiveLocation::namesRemote(path.native()) || liesInArchive(absolutePath(path)))
        return true;
    return std::ranges::any_of(fs.list(path).value_or(std::vector<DirEntry>()),
                               [](const DirEntry& entry) { return entry.name.ends_with(archiveSuffix); });
}

Result<Validation> checkCopy(FileSystem& fs, ManifestReader& manifests, const ArchiveLocation& place, const Path& name,
                             Task& task)
{
    Validation validation{.path = name.empty() ? Path(place.text()) : name,
                          .device = "cpu",
                          .signature = signatureOf({}),
                          .engine = "builtin"};
    const auto manifest = manifests.at(place);
    if (manifest.failedAs(ErrorKind::NotFound) || manifest.failedAs(ErrorKind::Corrupt)) {
        const bool isMissing = manifest.failedAs(ErrorKind::NotFound);
        validation.findings.push_back(
            {Verdict::Corrupt, isMissing ? FindingCode::MissingFile : FindingCode::Damaged, manifest.error().text()});
        validation.verdict = Verdict::Corrupt;
        return validation;
    }

    std::vector<ManifestEntry> files = CAIRN_TRY(manifest).entries;
    std::erase_if(files, [](const ManifestEntry& entry) { return entry.folder; });
    std::vector<Path> names(files.size());
    std::ranges::transform(files, names.begin(), &ManifestEntry::path);
    task.describe("Reading back " + nameOf(manifest->checkpoint));
    task.begin(manifest->bytes());
    const ArchiveStore::Digests digests = CAIRN_TRY(CAIRN_TRY(openStore(fs, place))->readBack(names, task));
    for (const ManifestEntry& file : files) {
        const Result<std::string>& digest = digests.at(file.path);
        const std::string copy = (place / file.path).text();
        if (digest.failedAs(ErrorKind::NotFound))
            validation.findings.push_back(
                {Verdict::Corrupt, FindingCode::MissingFile, copy + ": it is missing from the archive"});
        else if (!digest)
            validation.findings.push_back({Verdict::Corrupt, FindingCode::Unreadable,
                                           copy + ": it cannot be read back: " + digest.error().cause});
        else if (*digest != file.sha256)
            validation.findings.push_back(
                {Verdict::Corrupt, FindingCode::Damaged, copy + ": it differs from what was archived"});
    }
    validation.verdict = verdictOf(validation.findings);
    if (name.empty())
        validation.path = (place / manifest->checkpoint).text();
    return validation;
}

} // namespace cairn
