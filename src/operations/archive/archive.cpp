// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/archive/archive.h"

#include "base/digest.h"
#include "base/text.h"
#include "catalog/state/archived.h"
#include "catalog/state/packeddata.h"
#include "codec/pack/reader.h"
#include "operations/archive/transfer.h"
#include "operations/compress/transcoding.h"
#include "operations/derive/outputs.h"
#include "operations/remove/disposal.h"

#include "metrics/logs.h"
#include <algorithm>
#include <map>

namespace cairn {
namespace {

/// A readable name with a digest after it, within the limit of any file system.
std::string tagged(const Path& path, std::string_view facts, std::size_t digits)
{
    constexpr std::size_t longestName = 120;
    FastDigest digest;
    digest.add(facts);
    std::string name = nameOf(path).substr(0, longestName);
    std::ranges::replace_if(
        name, [](char c) { return !isLetter(c) && !isDigit(c) && !contains("-_.=,+", {&c, 1}); }, '_');
    return fmt::format("{}-{}", name, digest.hex().substr(0, digits));
}

std::optional<std::string> obstacleToArchiving(FileSystem& fs, const Run& run, const Checkpoint& checkpoint,
                                               const ArchiveLocation& target)
{
    if (const auto reason = liesBehindLink(checkpoint))
        return reason->text;
    if (!checkpoint.bases.empty())
        return "it is incremental; make it stand alone first";
    if (!checkpoint.packs.empty() && !checkpoint.twins().empty())
        return "it is there both packed and plain; remove one of the two first";
    for (const Path& root : checkpoint.roots()) {
        const auto entries = listTree(fs, root);
        if (!entries)
            return entries.error().text();
        for (const auto& [path, info] : *entries) {
            const Path name = relativePath(path, run.path);
            if (path == run.path || !isWithin(path, run.path) || std::ranges::count(name, Path(stateFolderName)) > 0
                || name == manifestName)
                return fmt::format("{} could not be put back in its run", nameOf(path));
            if (info.type != FileType::File && info.type != FileType::Folder)
                return fmt::format("{} is a link or a special file, which an archive cannot hold", nameOf(path));
            if (!target.remote.empty() && printable(name.native()) != name.native())
                return fmt::format("rclone would change the name of {}", nameOf(path));
        }
    }
    return std::nullopt;
}

/// A reference goes as its original, since its data would stay behind.
Result<Parcel> parcelOf(FileSystem& fs, const Run& run, const Checkpoint& checkpoint)
{
    Parcel parcel{
        .manifest = {
            .run = run.path, .step = checkpoint.step, .epoch = checkpoint.epoch, .metrics = checkpoint.metrics}};
    Manifest& manifest = parcel.manifest;
    std::string facts;
    for (const Path& root : checkpoint.roots()) {
        for (const TreeEntry& file : CAIRN_TRY(listTree(fs, root))) {
            const bool isFolder = file.info.type == FileType::Folder;
            const bool unpacks = !isFolder && !packsBehind(fs, file).empty();
            const Path name =
                relativePath(unpacks ? Path(withoutWrapperSuffix(file.path.native())) : file.path, run.path);
            ManifestEntry entry{
                .path = name, .folder = isFolder, .mode = file.info.mode, .modified = file.info.modified};
            if (!isFolder) {
                entry.bytes = unpacks ? CAIRN_TRY(pack::originalSize(*CAIRN_TRY(fs.open(file.path)))) : file.info.size;
                parcel.files.push_back({.name = name, .from = file.path, .unpacks = unpacks});
                facts += fmt::format("{} {} {}/", name.native(), entry.bytes, entry.modified);
            }
            if (file.path == root)
                manifest.parts.push_back(name);
            manifest.entries.push_back(std::move(entry));
        }
        facts += CAIRN_TRY(sampleOf(fs, root));
    }
    manifest.checkpoint = manifest.parts[0];
    parcel.place = tagged(manifest.checkpoint, facts, 12);
    for (Outgoing& file : parcel.files)
        file.name = parcel.place / file.name;
    return parcel;
}

class Archiver {
public:
    Archiver(ArchiveLocation target, const PlanContext& context, Plan& plan)
        : m_target(std::move(target))
        , m_context(context)
        , m_fs(context.fs)
        , m_plan(plan)
    {
    }

    Result<> add(const std::vector<RunJudgement>& runs)
    {
        std::map<Path, std::vector<RunJudgement>> byHome; // the runs of a registry rewrite one file
        for (const RunJudgement& judged : runs) {
            if (std::ranges::any_of(judged.checkpoints, &Judgement::isDiverted))
                byHome[judged.run->home].push_back(onlyDiverted(judged));
        }
        if (byHome.empty())
            return {};
        CAIRN_TRY(checkTarget(runs));

        Plan removals{Operation::Prune};
        removals.permanent = m_plan.permanent;
        removals.changes = std::exchange(m_plan.changes, {});
        removals.items = m_plan.items;
        for (const auto& [home, judged] : byHome)
            m_plan.parts.push_back(CAIRN_TRY(partFor(judged)));
        if (!removals.isEmpty())
            m_plan.parts.push_back(std::move(removals));
        m_plan.operation = Operation::Archive;

        if (m_target.remote.empty())
            CAIRN_TRY(requireSpace(m_fs, m_target.path, m_missingBytes));
        m_plan.notes.insert(m_plan.notes.begin(),
                            {NoticeCode::Archives, fmt::format("They are copied to {}, and deleted here only once the "
                                                               "copies have been read back. Recall brings them back.",
                                                               m_target.text())});
        if (m_unpacks)
            m_plan.note(NoticeCode::WritesPlain,
                        "What is packed with deltas is archived unpacked, so that it stands alone.");
        return {};
    }

private:
    static RunJudgement onlyDiverted(const RunJudgement& judged)
    {
        RunJudgement own{.run = judged.run, .checkpoints = judged.checkpoints, .savedLog = judged.savedLog};
        for (Judgement& judgement : own.checkpoints)
            judgement.goes = std::exchange(judgement.isDiverted, false);
        return own;
    }

    Result<> checkTarget(const std::vector<RunJudgement>& runs)
    {
        if (liesInArchive(m_target.path) || std::ranges::count(m_target.path, Path(stateFolderName)) > 0)
            return fail(ErrorKind::Refused, m_target.text(),
                        "it lies inside a folder that Cairn looks after; name the archive itself");
        CAIRN_TRY(CAIRN_TRY(openStore(m_fs, m_target))->requireReachable(m_context.task));
        if (!m_target.remote.empty())
            return {};

        Path nearest = m_target.path;
        while (!CAIRN_TRY(exists(m_fs, nearest)))
            nearest = nearest.parent_path();
        if (nearest != m_target.path) // it may be misspelt, or a disk that is not mounted
            m_plan.note(
                NoticeCode::Archives,
                fmt::format("The archive's folder does not exist yet, and will be made in {}.", nearest.native()));
        const Path real = CAIRN_TRY(m_fs.resolve(nearest));
        const std::uint64_t device = CAIRN_TRY(m_fs.stat(real)).device;
        bool sharesDisk = false;
        for (const RunJudgement& judged : runs) {
            const Run& run = *judged.run;
            const auto holdsTarget = [&](const Leftover& leftover) {
                return isWithin(run.knownAs(real), leftover.path);
            };
            if (run.owner(real) || std::ranges::any_of(run.leftovers, holdsTarget))
                return fail(ErrorKind::Refused, m_target.path, "it lies inside a checkpoint of {}", nameOf(run.path));
            sharesDisk = sharesDisk || std::ranges::any_of(judged.checkpoints, [&](const Judgement& judgement) {
                             const std::vector<TreeEntry>& files = judgement.checkpoint->files;
                             return judgement.isDiverted && !files.empty() && files[0].info.device == device;
                         });
        }
        if (sharesDisk)
            m_plan.note(NoticeCode::SameDisk, "Warning: the archive is on the same disk, so the disk gains no space.");
        return {};
    }

    Result<Plan> partFor(const std::vector<RunJudgement>& runs)
    {
        Plan part{Operation::Archive};
        part.permanent = true;
        CAIRN_TRY(addRemovals(runs, m_context, part));
        part.items.clear();
        part.keep.clear();
        part.skipped.clear();

        std::vector<Shipment> shipments;
        for (const RunJudgement& judged : runs)
            shipments.push_back(CAIRN_TRY(shipmentFor(judged, part)));
        part.transfer = [shipments](FileSystem& fs, Task& task) -> Result<> {
            for (const Shipment& shipment : shipments)
                CAIRN_TRY(transfer(fs, shipment, task));
            return {};
        };
        m_plan.freedBytes += part.freedBytes;
        m_plan.items.insert(m_plan.items.end(), part.items.begin(), part.items.end());
        return part;
    }

    /// Some trainers keep their log in their checkpoints, and the newest has the most of it.
    Result<> keepCurves(const RunJudgement& judged, RunChange& records) const
    {
        const auto takesLatest = [&](const Judgement& each) {
            return each.goes && each.checkpoint->path == judged.run->latest;
        };
        if (std::ranges::none_of(judged.checkpoints, takesLatest))
            return {};
        if (const RunData data = CAIRN_TRY(m_context.load(*judged.run));
            data.logGoesWithCheckpoints && !data.history.series.empty())
            records.steps.push_back(
                CAIRN_TRY(recordStep(m_fs, archivedCurvesFile(judged.run->path), csvOf(data.history))));
        return {};
    }

    Result<Shipment> shipmentFor(const RunJudgement& judged, Plan& part)
    {
        const Run& run = *judged.run;
        Shipment shipment{run.path, m_target / (tagged(run.path, run.path.native(), 8) + std::string(archiveSuffix))};
        RunChange records{run.home};
        for (const Judgement& judgement : judged.checkpoints) {
            if (!judgement.goes)
                continue;
            const Parcel& parcel = shipment.parcels.emplace_back(CAIRN_TRY(parcelOf(m_fs, run, *judgement.checkpoint)));
            Checkpoint archived = *judgement.checkpoint;
            archived.path = run.path / parcel.manifest.checkpoint;
            archived.bytes = parcel.manifest.bytes();
            archived.archived = (shipment.folder / parcel.place / parcel.manifest.checkpoint).text();
            const Path record = archivedFolder(run.path) / (parcel.place.native() + ".json");
            records.steps.push_back(CAIRN_TRY(recordStep(m_fs, record, archiveRecordText(run.path, archived))));

            PlanItem& item = part.items.emplace_back(itemFor(*judgement.checkpoint, judgement.reasons));
            item.output = archived.archived;
            item.bytesAfter = archived.bytes;
            item.action = ItemAction::Archive;
            m_unpacks = m_unpacks || std::ranges::any_of(parcel.files, &Outgoing::unpacks);
            for (const ManifestEntry& entry :
                 m_target.remote.empty() ? parcel.manifest.entries : std::vector<ManifestEntry>())
                m_missingBytes +=
                    exists(m_fs, shipment.folder.path / parcel.place / entry.path).value_or(false) ? 0 : entry.bytes;
        }
        CAIRN_TRY(keepCurves(judged, records));
        part.add(std::move(records));
        return shipment;
    }

    ArchiveLocation m_target;
    const PlanContext& m_context;
    FileSystem& m_fs;
    Plan& m_plan;
    std::uint64_t m_missingBytes = 0; ///< in a folder; an earlier attempt may have left the rest
    bool m_unpacks = false;
};

Result<RunJudgement> judgeNamed(const Selection& selection, bool force, const PlanContext& context, Plan& plan)
{
    const Run& run = selection.run;
    CAIRN_TRY(requireKnownState(run));
    KeepReasons protections = CAIRN_TRY(selection.protections(context));
    const CheckpointIndex index(run);
    for (const Path& path : selection.paths) {
        if (const Checkpoint* whole = index.owner(path); whole && !selection.includes(whole->path))
            return fail(ErrorKind::Refused, path, "it is only a part of the checkpoint {}", whole->path.native());
    }
    RunJudgement judged{&run};
    for (const Checkpoint& checkpoint : run.checkpoints) {
        Judgement& judgement = judged.checkpoints.emplace_back(Judgement{&checkpoint});
        if (!selection.includes(checkpoint.path))
            continue;
        const std::vector<Reason>& reasons = protections[checkpoint.path];
        std::optional<Reason> obstacle = context.scope.against(checkpoint);
        if (!obstacle)
            obstacle = context.unsettled(checkpoint.modified);
        if (!obstacle && !force && !reasons.empty())
            obstacle = Reason{reasons[0].why, "protected: " + describe(reasons)};
        if (!obstacle && !force && verdictOf(checkpoint.findings) == Verdict::Corrupt)
            obstacle = Reason{Why::Damaged, "damaged: " + gravestMessage(checkpoint.findings)};

        if (obstacle)
            judgement = {.checkpoint = &checkpoint, .reasons = {*obstacle}, .passedOver = true};
        else
            judgement = {.checkpoint = &checkpoint, .reasons = reasons, .goes = true};
        if (judgement.goes && !reasons.empty()
            && std::ranges::count(plan.notes, NoticeCode::IncludesProtected, &Notice::code) == 0)
            plan.note(NoticeCode::IncludesProtected, "Protected checkpoints are included. Until they are recalled, the "
                                                     "trainer may not find its best or be able to resume.");
    }
    return judged;
}

} // namespace

void spareWhatCannotBeArchived(FileSystem& fs, std::vector<RunJudgement>& runs, const ArchiveLocation& target)
{
    for (RunJudgement& judged : runs) {
        KeepReasons bases;
        protectBases(*judged.run, [](const Checkpoint&) { return true; }, bases);
        for (Judgement& judgement : judged.checkpoints) {
            const Checkpoint& checkpoint = *judgement.checkpoint;
            if (!judgement.goes || judgement.has(Why::Damaged))
                continue;
            const auto obstacle = bases.contains(checkpoint.path)
                                      ? "it is " + describe(bases.at(checkpoint.path))
                                      : obstacleToArchiving(fs, *judged.run, checkpoint, target);
            if (obstacle)
                judgement = {.checkpoint = &checkpoint,
                             .reasons = {{Why::Other, "it cannot be archived: " + *obstacle}},
                             .passedOver = true};
        }
    }
}

void divertForArchive(std::vector<RunJudgement>& runs)
{
    for (RunJudgement& judged : runs) {
        for (Judgement& judgement : judged.checkpoints) {
            if (!judgement.has(Why::Damaged))
                judgement.isDiverted = std::exchange(judgement.goes, false);
        }
    }
}

Result<> addArchiving(const std::vector<RunJudgement>& runs, ArchiveLocation target, const PlanContext& context,
                      Plan& plan)
{
    return Archiver(std::move(target), context, plan).add(runs);
}

Result<Plan> planArchive(const std::vector<Selection>& selections, const ArchiveRequest& request,
                         const PlanContext& context)
{
    const ArchiveLocation target = CAIRN_TRY(ArchiveLocation::parse(request.target));
    Plan plan{Operation::Archive};
    plan.permanent = true;
    std::vector<RunJudgement> judged;
    for (const Selection& selection : selections) {
        const Run& run = selection.run;
        const std::vector<Error> holds = context.holdsOn(run);
        const bool mayOverrideHolds = request.force && !(run.insistsOnListedSaves && context.isLive(run));
        if (selection.isLoose)
            skip(plan, selection.paths[0], run.checkpoints.at(0).bytes, "it is not a checkpoint of a run");
        else if (!holds.empty() && !mayOverrideHolds)
            plan.skipped.push_back({run.path, run.bytes, {{Why::Held, describeHolds(run, holds)}}});
        else
            judged.push_back(CAIRN_TRY(judgeNamed(selection, request.force, context, plan)));
    }
    spareWhatCannotBeArchived(context.fs, judged, target);
    divertForArchive(judged);
    for (const RunJudgement& run : judged) {
        for (const Judgement& judgement : run.checkpoints) {
            if (judgement.passedOver)
                plan.skipped.push_back(itemFor(*judgement.checkpoint, judgement.reasons));
        }
    }
    CAIRN_TRY(addArchiving(judged, target, context, plan));
    return plan;
}

} // namespace cairn
