// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/run.h"

#include "api/values/address.h"
#include "base/digest.h"
#include "base/text.h"

#include <algorithm>
#include <set>

namespace cairn {

std::string_view nameOf(CheckpointKind kind)
{
    switch (kind) {
    case CheckpointKind::Save:
        return "save";
    case CheckpointKind::Backup:
        return "backup";
    case CheckpointKind::BestCopy:
        return "best-copy";
    case CheckpointKind::LastCopy:
        return "last-copy";
    case CheckpointKind::Kept:
        return "kept-copy";
    case CheckpointKind::Export:
        break;
    }
    return "export";
}

std::string describe(std::string_view series, const Evidence& evidence)
{
    if (evidence.standing == Evidence::Standing::Unread)
        return fmt::format("{}: {} whether rules may thin them, and a prune or a deep scan reads those", series,
                           evidence.why);
    const bool areSaves = evidence.standing == Evidence::Standing::Saves;
    return fmt::format("{}: {} them, since {}", series, areSaves ? "rules may thin" : "no rule removes", evidence.why);
}

std::vector<Path> Checkpoint::roots() const
{
    std::vector<Path> all = companions;
    all.insert(all.begin(), path);
    return all;
}

bool Checkpoint::spansFolders() const
{
    const Path folder = path.parent_path();
    return isFolder
           || std::ranges::any_of(files, [&](const TreeEntry& file) { return file.path.parent_path() != folder; });
}

Path Checkpoint::nameWithin(const Path& file) const
{
    const auto hasSister = [&](const Path& companion) { return companion.parent_path() != path.parent_path(); };
    // The companions are in order, so the first and the last show whether any lies in a sister folder.
    const bool spansSisters = !companions.empty() && (hasSister(companions.front()) || hasSister(companions.back()));
    if (spansSisters)
        return relativePath(file, path.parent_path().parent_path());
    return relativePath(file, isFolder && isWithin(file, path) ? path : path.parent_path());
}

const TreeEntry* Checkpoint::twin() const
{
    const auto found = std::ranges::find_if(files, [&](const TreeEntry& file) {
        return withoutWrapperSuffix(file.path.native()) == path.native() && file.path != path;
    });
    return found == files.end() ? nullptr : &*found;
}

std::vector<std::pair<Path, Path>> Checkpoint::twins() const
{
    std::vector<std::pair<Path, Path>> pairs;
    if (!compressed)
        return pairs;
    std::set<std::string_view> names;
    for (const TreeEntry& file : files)
        names.insert(file.path.native());
    for (const TreeEntry& file : files) {
        const std::string_view plain = withoutWrapperSuffix(file.path.native());
        if (plain != file.path.native() && names.contains(plain))
            pairs.emplace_back(plain, file.path);
    }
    return pairs;
}

bool Checkpoint::owns(const Path& file) const
{
    return isWithin(file, path)
           || std::ranges::any_of(companions, [&](const Path& root) { return isWithin(file, root); });
}

bool Checkpoint::hasFile(std::string_view name) const
{
    return std::ranges::any_of(files,
                               [&](const TreeEntry& file) { return withoutWrapperSuffix(nameOf(file.path)) == name; });
}

std::optional<double> Checkpoint::metric(const std::string& name) const
{
    const auto found = metrics.find(name);
    return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

bool Checkpoint::hasFinding(FindingCode code) const
{
    return cairn::hasFinding(findings, code);
}

bool Checkpoint::isUnusable() const
{
    return verdictOf(findings) == Verdict::Corrupt || hasFinding(FindingCode::NanWeights);
}

Path behind(const std::vector<Mount>& mounts, const Path& path)
{
    for (const Mount& mount : mounts) {
        if (isWithin(path, mount.link))
            return rebased(path, mount.link, mount.target);
    }
    return path;
}

std::string describe(const Promotion& promotion)
{
    return fmt::format("{}: {} promoted {}{}", replaceAll(promotion.time.substr(0, 16), "T", " "), promotion.user,
                       nameOf(promotion.source), promotion.note.empty() ? "" : ": " + promotion.note);
}

const Evidence* Run::doubtAbout(const Checkpoint& checkpoint) const
{
    const auto found = checkpoint.isOriginal() ? evidence.find(checkpoint.series) : evidence.end();
    const bool isProven = found == evidence.end() || found->second.standing == Evidence::Standing::Saves;
    return isProven ? nullptr : &found->second;
}

const Checkpoint* Run::find(const Path& checkpoint) const
{
    const auto found =
        std::ranges::find_if(checkpoints, [&](const Checkpoint& c) { return c.path.native() == checkpoint.native(); });
    return found == checkpoints.end() ? nullptr : &*found;
}

const Checkpoint* Run::owner(const Path& file) const
{
    const Path known = knownAs(file);
    const auto found = std::ranges::find_if(checkpoints, [&](const Checkpoint& c) { return c.owns(known); });
    return found == checkpoints.end() ? nullptr : &*found;
}

Path Run::knownAs(const Path& real) const
{
    for (const Mount& mount : mounts) {
        if (isWithin(real, mount.target))
            return rebased(real, mount.target, mount.link);
    }
    return real;
}

Path Run::shownAs(const Path& file) const
{
    return via.path.empty() || file.empty() ? file : rebased(file, via.target, via.path);
}

void Run::hold(Error why)
{
    problems.push_back(why);
    holds.push_back(std::move(why));
}

std::vector<std::string> Run::metricNames() const
{
    std::set<std::string> names;
    for (const Checkpoint& checkpoint : checkpoints) {
        for (const auto& [name, value] : checkpoint.metrics)
            names.insert(name);
    }
    return byRelevance({names.begin(), names.end()});
}

std::string describe(const Run& run, const Orphan& orphan)
{
    if (orphan.reference.empty())
        return "packed data whose checkpoint is unknown, and is not in the run";
    return fmt::format("the data of {}, which is no longer there", relativePath(orphan.reference, run.path).native());
}

std::vector<Checkpoint> withArchived(const Run& run)
{
    const auto isEarlier = [](const Checkpoint& one, const Checkpoint& other) {
        return one.step && other.step ? one.step < other.step : one.modified < other.modified;
    };
    std::vector<Checkpoint> all;
    auto archived = run.archived.begin();
    for (const Checkpoint& present : run.checkpoints) {
        for (; archived != run.archived.end() && isEarlier(*archived, present); ++archived)
            all.push_back(*archived);
        all.push_back(present);
    }
    all.insert(all.end(), archived, run.archived.end());
    return all;
}

CheckpointIndex::CheckpointIndex(const Run& run)
    : m_run(run)
{
    for (const Checkpoint& checkpoint : run.checkpoints) {
        m_byRoot.emplace(checkpoint.path.native(), &checkpoint);
        for (const Path& companion : checkpoint.companions)
            m_byRoot.emplace(companion.native(), &checkpoint);
    }
}

const Checkpoint* CheckpointIndex::find(const Path& checkpoint) const
{
    const auto found = m_byRoot.find(checkpoint.native());
    const bool isItself = found != m_byRoot.end() && found->second->path.native() == checkpoint.native();
    return isItself ? found->second : nullptr;
}

const Checkpoint* CheckpointIndex::owner(const Path& file) const
{
    const Path known = m_run.knownAs(file);
    for (std::string_view path = known.native(); path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
        if (const auto found = m_byRoot.find(path); found != m_byRoot.end())
            return found->second;
    }
    return nullptr;
}

std::string describeSource(const RunData& data, const std::string& metric)
{
    const auto sources = data.history.sources.find(metric);
    if (sources == data.history.sources.end() || sources->second.empty())
        return data.hasLog && data.logGoesWithCheckpoints ? "the trainer's records" : "the checkpoints";
    const std::vector<Path>& files = sources->second;
    const std::string last = files.back().lexically_relative(data.run.path);
    return files.size() == 1 ? last : fmt::format("{} and {}", last, countOf(files.size() - 1, "more file"));
}

std::string signatureOf(const Checkpoint& checkpoint)
{
    FastDigest digest;
    for (const auto* files : {&checkpoint.files, &checkpoint.packs}) {
        for (const TreeEntry& file : *files)
            digest.add(fmt::format("{}/{} {} {} {}", withoutOrigin(file.path).native(), file.info.size,
                                   file.info.modified, file.info.inode, file.info.mode));
    }
    return digest.hex();
}

Path stateKey(const Path& run, const Path& checkpoint)
{
    std::string key(withoutWrapperSuffix(relativePath(checkpoint, run).native()));
    key.resize(key.size() - (key.ends_with(backupSuffix) ? backupSuffix.size() : 0));
    return key;
}

std::map<std::string, Sequence> seriesOf(const Run& run)
{
    std::map<std::string, Sequence> series;
    for (std::size_t i = run.checkpoints.size(); i-- > 0;) {
        if (run.checkpoints[i].isOriginal())
            series[run.checkpoints[i].series].push_back(&run.checkpoints[i]);
    }
    return series;
}

} // namespace cairn
