// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/scan/runfinder.h"
#include "journal/staging.h"
#include "operations/archive/checking.h"
#include "operations/compress/transcoding.h"
#include "operations/derive/outputs.h"
#include "operations/purposes.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

/// Fetches one part of a checkpoint, checks it, and gives it its times and permissions back.
Result<> stagePart(FileSystem& fs, const ArchivedCopy& copy, const Path& part, const Path& staged, Task& task)
{
    std::vector<ManifestEntry> entries;
    std::ranges::copy_if(copy.manifest.entries, std::back_inserter(entries),
                         [&](const ManifestEntry& entry) { return isWithin("/" / entry.path, "/" / part); });
    const auto placeOf = [&](const ManifestEntry& entry) { return rebased("/" / entry.path, "/" / part, staged); };
    std::vector<Path> files;
    for (const ManifestEntry& entry : entries) {
        if (entry.folder)
            CAIRN_TRY(makeFolders(fs, placeOf(entry)));
        else
            files.push_back(entry.path);
    }
    task.describe("Recalling " + nameOf(part));
    if (!files.empty())
        CAIRN_TRY(CAIRN_TRY(openStore(fs, copy.place))->fetch(part, files, staged, task));

    const FileInfo home = CAIRN_TRY(fs.stat(staged.parent_path()));
    std::ranges::reverse(entries); // a folder after its contents
    for (const ManifestEntry& entry : entries) {
        const Path path = placeOf(entry);
        if (!entry.folder && CAIRN_TRY(sha256Of(*CAIRN_TRY(fs.open(path)), task)) != entry.sha256)
            return corrupt((copy.place / entry.path).text(),
                           "it differs from what was archived, so nothing was recalled to its run");
        constexpr std::uint32_t ofFolders =
            03777; // a stranger's manifest must not make a program that runs as the user
        constexpr std::uint32_t ofFiles = 0777;
        FileInfo like = home;
        like.type = entry.folder ? FileType::Folder : FileType::File;
        like.mode = entry.mode & (entry.folder ? ofFolders : ofFiles);
        like.modified = entry.modified;
        CAIRN_TRY(fs.setAttributes(path, like));
        CAIRN_TRY(entry.folder ? fs.syncFolder(path) : Result<>());
    }
    return {};
}

class Recaller {
public:
    Recaller(const RecallRequest& request, const PlanContext& context)
        : m_request(request)
        , m_context(context)
        , m_fs(context.fs)
        , m_manifests(context.fs, context.task)
    {
    }

    Result<Plan> plan(const std::vector<Selection>& known, const std::vector<Path>& unknown)
    {
        for (const Selection& selection : known)
            CAIRN_TRY(addRecorded(selection));
        for (const Path& path : unknown)
            CAIRN_TRY(addUnrecorded(path));

        // Of several that had one name, the one that was written last.
        std::ranges::stable_sort(m_wanted, std::greater(),
                                 [](const Wanted& wanted) { return wanted.copy->manifest.modified(); });
        std::ranges::stable_sort(m_wanted, naturalLess, [](const Wanted& wanted) {
            return (wanted.run / wanted.copy->manifest.checkpoint).native();
        });
        for (const Wanted& wanted : m_wanted)
            CAIRN_TRY(addCheckpoint(wanted));
        for (RunChange& change : m_plan.changes) {
            CAIRN_TRY(requireSpace(m_fs, change.run, bytesOf(m_plan.items)));
            CAIRN_TRY(addRelisting(change));
        }
        if (!m_plan.isEmpty())
            m_plan.note(
                NoticeCode::Archives,
                "The archive keeps its copies. Pin a recalled checkpoint if rules or a watch should leave it here.");
        return std::move(m_plan);
    }

private:
    struct Wanted {
        std::shared_ptr<const ArchivedCopy> copy;
        Path run;
        Path home;
    };

    /// A run of a registry that has no file left no longer looks like one, but the journal beside the registry knows
    /// it.
    Path homeThatArchived(const Path& run, const Path& apparent)
    {
        const auto [home, isNew] = m_homes.try_emplace(run, apparent);
        if (!isNew || apparent != run)
            return home->second;
        const auto isOfRun = [&](const Step& step) { return isWithin(step.path, run); };
        for (const JournalEntry& entry :
             readJournal(m_fs, journalConventions(), run.parent_path()).value_or(std::vector<JournalEntry>())) {
            if (operationOf(entry) == Operation::Archive && std::ranges::any_of(entry.steps, isOfRun))
                home->second = run.parent_path();
        }
        return home->second;
    }

    Result<> want(const ArchiveLocation& place, const Path& run, const Path& home)
    {
        Manifest manifest = CAIRN_TRY(m_manifests.at(place));
        FolderTree tree(m_fs);
        m_wanted.push_back({std::make_shared<const ArchivedCopy>(ArchivedCopy{place, std::move(manifest)}), run,
                            homeThatArchived(run, home.empty() ? surroundingsOf(tree, run).home : home)});
        return {};
    }

    Result<> addRecorded(const Selection& selection)
    {
        const Run& run = selection.run;
        CAIRN_TRY(requireKnownState(run));
        for (const Checkpoint& archived : run.archived) {
            if (!selection.includes(archived.path))
                continue;
            if (const auto reason = m_context.scope.against(archived)) {
                m_plan.skipped.push_back({archived.path, archived.bytes, {*reason}});
                continue;
            }
            ArchiveLocation place = CAIRN_TRY(ArchiveLocation::parse(archived.archived)).cutAt(1);
            if (!m_request.from.empty())
                place = CAIRN_TRY(ArchiveLocation::parse(m_request.from)) / nameOf(place.parent().path)
                        / nameOf(place.path);
            CAIRN_TRY(m_request.to.empty() ? want(place, run.path, run.home) : want(place, m_request.to, {}));
        }

        return {};
    }

    /// `path` is where checkpoints were, if the request names the archive; otherwise it is a location in one.
    Result<> addUnrecorded(const Path& path)
    {
        const bool searches = !m_request.from.empty();
        const ArchiveLocation location = CAIRN_TRY(ArchiveLocation::parse(searches ? m_request.from : path.native()));
        const std::vector<ArchiveLocation> places = CAIRN_TRY(m_manifests.placesIn(location));
        const bool hasSeveralRuns = places.front().parent().path != places.back().parent().path;
        const std::size_t before = m_wanted.size() + m_plan.skipped.size();
        std::vector<PlanItem> unreadable;
        for (const ArchiveLocation& place : places) {
            const auto manifest = m_manifests.at(place);
            if (!manifest) {
                unreadable.push_back({place.text(), 0, {{Why::Other, manifest.error().cause}}});
                continue;
            }
            const Path original = absolutePath(manifest->run / manifest->checkpoint);
            if (searches && !isWithin(original, path)
                && withoutWrapperSuffix(path.native()) != withoutWrapperSuffix(original.native()))
                continue;
            const ScopeFilter& scope = m_context.scope;
            if (scope.touches(original) || scope.touches(absolutePath(place.text()))) {
                m_plan.skipped.push_back({original, manifest->bytes(), {{Why::OutOfScope, "excluded"}}});
                continue;
            }
            if (!searches && m_request.to.empty())
                return fail(ErrorKind::Usage, path, "say which folder to recall it to; its run was {}",
                            manifest->run.native());
            const Path runFolder = hasSeveralRuns && !searches ? place.parent().path.stem() : Path();
            CAIRN_TRY(want(place, absolutePath(m_request.to.empty() ? manifest->run : m_request.to / runFolder), {}));
        }
        if (m_wanted.size() + m_plan.skipped.size() == before)
            return fail(ErrorKind::NotFound, path, "{} has no checkpoint that was there", location.text());
        std::ranges::move(unreadable, std::back_inserter(m_plan.skipped));
        return {};
    }

    Result<> addCheckpoint(const Wanted& wanted)
    {
        const Manifest& manifest = wanted.copy->manifest;
        PlanItem item{
            wanted.run / manifest.checkpoint, manifest.bytes(), {{Why::Other, "from " + wanted.copy->place.text()}}};
        for (const Path& part : manifest.parts)
            item.parts.push_back(wanted.run / part);
        for (const Path& part : item.parts) {
            std::optional<Reason> obstacle = m_context.scope.against(part);
            if (m_taken.contains(part))
                obstacle = {Why::Other, fmt::format("a later checkpoint has its name; name {} to recall it elsewhere",
                                                    wanted.copy->place.text())};
            else if (CAIRN_TRY(exists(m_fs, part)))
                obstacle = {Why::Other, nameOf(part) + " is there already"};
            if (obstacle) {
                m_plan.skipped.push_back({item.path, item.bytes, {*obstacle}});
                return {};
            }
        }

        RunChange change{.run = wanted.home, .createsHome = true};
        for (const Path& part : manifest.parts) {
            const Path& path = *m_taken.insert(wanted.run / part).first;
            CAIRN_TRY(expect(m_fs, change, path));
            Step& step = change.steps.emplace_back(CAIRN_TRY(installStep(m_fs, path, path, {})));
            auto& install = std::get<InstallStep>(step.action);
            install.isFromElsewhere = true;
            install.build = [copy = wanted.copy, part](FileSystem& fs, const Path& staged,
                                                       const InstallStep::StagedPlaces&,
                                                       Task& task) { return stagePart(fs, *copy, part, staged, task); };
        }
        m_plan.writtenBytes += item.bytes;
        m_plan.items.push_back(std::move(item));
        m_plan.add(std::move(change));
        return {};
    }

    /// Archiving took the checkpoints out of the list of a trainer that keeps one. The journal has what that said.
    Result<> addRelisting(RunChange& change)
    {
        std::vector<Path> returned(change.steps.size());
        std::ranges::transform(change.steps, returned.begin(), &Step::path);
        std::map<Path, std::string> texts;
        for (const JournalEntry& entry : CAIRN_TRY(readJournal(m_fs, journalConventions(), change.run))) {
            for (const Step& step : operationOf(entry) == Operation::Archive ? entry.steps : std::vector<Step>()) {
                const auto* record = step.as<RecordStep>();
                const bool isTrainers =
                    record && record->before && std::ranges::count(step.path, Path(stateFolderName)) == 0;
                if (!isTrainers)
                    continue;
                const std::string current = texts.contains(step.path)
                                                ? texts[step.path]
                                                : readFile(m_fs, step.path, maxRecordBytes).value_or("");
                if (auto merged = journalConventions().relist(step.path, current, *record->before, returned))
                    texts[step.path] = std::move(*merged);
            }
        }
        for (auto& [file, text] : texts) {
            CAIRN_TRY(expect(m_fs, change, file));
            change.steps.push_back(CAIRN_TRY(recordStep(m_fs, file, std::move(text))));
        }
        return {};
    }

    const RecallRequest& m_request;
    const PlanContext& m_context;
    FileSystem& m_fs;
    ManifestReader m_manifests;
    Plan m_plan{Operation::Recall};
    std::vector<Wanted> m_wanted;
    std::set<Path> m_taken;
    std::map<Path, Path> m_homes; ///< by their runs
};

} // namespace

Result<Plan> planRecall(const std::vector<Selection>& known, const std::vector<Path>& unknown,
                        const RecallRequest& request, const PlanContext& context)
{
    return Recaller(request, context).plan(known, unknown);
}

} // namespace cairn
