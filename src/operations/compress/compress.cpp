// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "codec/gzipwriter.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/regions.h"
#include "formats/roles.h"
#include "formats/spanning.h"
#include "operations/compress/neighbours.h"
#include "operations/compress/transcoding.h"

#include <algorithm>

namespace cairn {
namespace {

/// A way that asks more of the user must save clearly more.
void recommendWay(CompressDetails& details)
{
    if (details.estimates.empty())
        return;
    constexpr double clearGain = 0.03; // of the size before
    const auto gainsOn = [&](Compression way, Compression other) {
        const auto after = [&](Compression each) { return double(details.estimates[std::size_t(each)].bytesAfter); };
        return after(other) - after(way) > clearGain * double(details.estimates[0].bytes);
    };
    if (gainsOn(Compression::Delta, Compression::Pack) && gainsOn(Compression::Delta, Compression::Gzip)) {
        details.recommended = Compression::Delta;
        details.whyRecommended = "neighbouring checkpoints have much in common";
    } else if (!gainsOn(Compression::Pack, Compression::Gzip)
               && (details.trainerOpensGzip || gainsOn(Compression::Gzip, Compression::Pack))) {
        details.recommended = Compression::Gzip;
        details.whyRecommended = "packing would save little more, and any program reads gzip";
    } else {
        details.recommended = Compression::Pack;
        details.whyRecommended = "it is quick, each file stands alone, and deltas would save little more";
    }
}

class CompressPlanner {
public:
    CompressPlanner(const CompressRequest& request, const PlanContext& context)
        : m_request(request)
        , m_context(context)
        , m_fs(context.fs)
        , m_suffix(request.compression == Compression::Gzip ? gzipWrapper().suffix : packWrapper().suffix)
    {
    }

    Result<Plan> plan(const std::vector<Selection>& selections)
    {
        for (const Selection& selection : selections)
            CAIRN_TRY(addRun(selection));
        for (const Compression way : {Compression::Gzip, Compression::Pack, Compression::Delta}) {
            if (m_request.compares && !m_all.empty())
                m_details.estimates.push_back(CAIRN_TRY(estimateAll(way)));
        }
        recommendWay(m_details);
        m_plan.details = m_details;
        if (m_request.force && !m_plan.isEmpty())
            m_plan.note(NoticeCode::IncludesProtected,
                        "Protected checkpoints are included. Until they are restored, the trainer may "
                        "not find its best or be able to resume.");
        if (m_makesReferences)
            m_plan.note(NoticeCode::NeedsItsRun,
                        "With deltas the data lives in the run's .cairn folder. Move or copy the whole "
                        "run, and restore a checkpoint before taking it out alone.");
        return std::move(m_plan);
    }

private:
    struct Candidate {
        ChainPlace place;
        std::uint64_t bytes = 0;
        std::uint64_t bytesAfter = 0;
    };

    Result<> addRun(const Selection& selection)
    {
        const std::map<Path, const Checkpoint*> owners = CAIRN_TRY(chooseFiles(selection));
        std::vector<Path> files;
        for (const auto& [file, owner] : owners)
            files.push_back(file);
        std::ranges::sort(files, naturalLess, [](const Path& file) { return std::string_view(file.native()); });
        std::vector<ChainPlace> places = placeInChains(m_fs, selection.run, selection.isLoose, files);
        const bool deltas = m_request.compression == Compression::Delta;
        if (!deltas)
            std::ranges::sort(places, naturalLess,
                              [](const ChainPlace& place) { return std::string_view(place.file.native()); });

        std::vector<Transcoding> transcodings;
        for (const ChainPlace& place : places) {
            const std::uint64_t bytes = CAIRN_TRY(m_fs.stat(place.file)).size;
            const std::uint64_t after = CAIRN_TRY(estimate(place, m_request.compression));
            m_all.push_back({place, bytes, std::min(after, bytes)});
            const Checkpoint& owner = *owners.at(place.file);
            const bool isLoneTorchFile = !owner.isFolder && owner.companions.empty()
                                         && CAIRN_TRY(isTorchFile(*CAIRN_TRY(m_fs.open(place.file))));
            m_details.trainerOpensGzip = m_details.trainerOpensGzip && isLoneTorchFile;
            if (after >= bytes) {
                skip(m_plan, place.file, bytes, "it would not get smaller");
                continue;
            }
            Transcoding made{
                owners.at(place.file), {place.file, bytes, {}, outputOf(place.file), after}, {.compresses = true}};
            made.step.level = m_request.compression == Compression::Gzip ? m_request.level : 0;
            if (deltas && place.isReference) {
                m_makesReferences = true;
                made.step.store = pack::storeOf(selection.run.path);
                made.step.neighbour = owners.contains(place.neighbour) ? outputOf(place.neighbour) : place.neighbour;
            }
            transcodings.push_back(std::move(made));
        }
        return addTranscodings(m_fs, m_plan, selection.run, std::move(transcodings));
    }

    Path outputOf(const Path& file) const { return Path(file) += m_suffix; }

    /// The files that may be compressed, with their checkpoints. The plan says why others are passed over.
    Result<std::map<Path, const Checkpoint*>> chooseFiles(const Selection& selection)
    {
        CAIRN_TRY(requireKnownState(selection.run));
        KeepReasons protections;
        if (!m_request.force) {
            protections = CAIRN_TRY(selection.protections(m_context));
            protectBases(selection.run, [](const Checkpoint&) { return true; }, protections);
        }
        std::multimap<Path, Path> links;
        for (const Link& link : m_context.linksInto(selection.run))
            links.emplace(link.target, link.path);
        std::map<Path, const Checkpoint*> owners;
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            const std::vector<TreeEntry> files = selectedFiles(selection, checkpoint);
            if (files.empty())
                continue;
            CAIRN_TRY(m_context.task.check());
            if (const auto reason = obstacleTo(checkpoint, protections[checkpoint.path])) {
                m_plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {*reason}});
                continue;
            }
            for (const TreeEntry& file : files) {
                if (const auto reason = m_context.scope.against(file.path))
                    m_plan.skipped.push_back({file.path, file.info.size, {*reason}});
                else if (const Path link = linkTo(links, file.path); !link.empty())
                    skip(m_plan, file.path, file.info.size,
                         nameOf(link) + " is a link to it, which its new name would break");
                else if (file.info.type == FileType::File && CAIRN_TRY(isCompressible(checkpoint, file))
                         && CAIRN_TRY(mayReplace(m_fs, m_plan, file, outputOf(file.path))))
                    owners[file.path] = &checkpoint;
            }
        }
        return owners;
    }

    /// `links` are by their targets, and pointer files are among them.
    Path linkTo(const std::multimap<Path, Path>& links, const Path& file) const
    {
        const auto [first, last] = links.equal_range(file);
        for (auto link = first; link != last; ++link) {
            if (m_fs.stat(link->second).value_or(FileInfo()).type == FileType::Link)
                return link->second;
        }
        return {};
    }

    std::optional<Reason> obstacleTo(const Checkpoint& checkpoint, const std::vector<Reason>& protections) const
    {
        if (auto reason = m_context.scope.against(checkpoint.path))
            return reason;
        if (auto reason = m_context.unsettled(checkpoint.modified))
            return reason;
        if (auto reason = liesBehindLink(checkpoint))
            return reason;
        if (!protections.empty())
            return Reason{protections[0].why, "protected: " + describe(protections)};
        if (verdictOf(checkpoint.findings) == Verdict::Corrupt)
            return Reason{Why::Damaged, "damaged: " + gravestMessage(checkpoint.findings)};
        return std::nullopt;
    }

    /// A pack also takes a checkpoint in a format that has no reader, but never a folder's records or config.
    Result<bool> isCompressible(const Checkpoint& checkpoint, const TreeEntry& file)
    {
        const std::string name = nameOf(file.path);
        const SourcePtr source = CAIRN_TRY(m_fs.open(file.path));
        const bool isTensors =
            CAIRN_TRY(isTensorFile(*source)) || (isRawTensorData(file.path) && !CAIRN_TRY(wrapperOf(*source)));
        const bool isWrapped = !isTensors && CAIRN_TRY(wrapperOf(*source));
        const bool packsAnyway = m_request.compression != Compression::Gzip && !isWrapped
                                 && (file.path == checkpoint.path || hasCheckpointExtension(name));
        if ((isTensors || packsAnyway) && !name.starts_with('.') && !hasPackSuffix(name))
            return true;
        const bool isCompressedData = isWrapped && isRawTensorData(file.path);
        if (isCompressedData)
            skip(m_plan, file.path, file.info.size, "its trainer has compressed it already");
        if (file.path == checkpoint.path || (!checkpoint.isFolder && hasCheckpointExtension(name)))
            skip(m_plan, file.path, checkpoint.bytes,
                 isWrapped ? "it is compressed already" : "it is not a file of tensors");
        return false;
    }

    Result<std::uint64_t> estimate(const ChainPlace& place, Compression way) const
    {
        const Task& task = m_context.task;
        const SourcePtr source = CAIRN_TRY(m_fs.open(place.file));
        if (way == Compression::Gzip)
            return estimateGzipSize(*source, m_request.level);
        SourcePtr base;
        if (way == Compression::Delta && !place.neighbour.empty())
            base = unwrapFully(CAIRN_TRY(m_fs.open(place.neighbour)), task).value_or(nullptr);
        const std::uint64_t reference = way == Compression::Delta && place.isReference ? pack::referenceSize : 0;
        return reference + CAIRN_TRY(pack::estimateSize(CAIRN_TRY(packInput(source, base, task)), task));
    }

    /// The ways that were not chosen are judged from some of the files, picked evenly by bytes. Those that begin a
    /// chain shrink far less than the rest, and so are picked apart.
    Result<CompressionEstimate> estimateAll(Compression way) const
    {
        constexpr std::uint64_t samples = 8;
        CompressionEstimate total{way};
        for (const bool hasNeighbour : {false, true}) {
            std::vector<const Candidate*> group;
            std::uint64_t bytes = 0;
            for (const Candidate& candidate : m_all) {
                if (candidate.place.neighbour.empty() != hasNeighbour)
                    bytes += group.emplace_back(&candidate)->bytes;
            }
            total.bytes += bytes;
            std::uint64_t passed = 0;
            for (const Candidate* candidate : group) {
                const auto pointsBefore = [&](std::uint64_t at) {
                    return (at * samples + bytes / 2) / std::max<std::uint64_t>(bytes, 1);
                };
                const std::uint64_t points = pointsBefore(passed + candidate->bytes) - pointsBefore(passed);
                passed += candidate->bytes;
                if (way == m_request.compression) {
                    total.bytesAfter += candidate->bytesAfter;
                } else if (points > 0) {
                    const double share =
                        std::min(double(CAIRN_TRY(estimate(candidate->place, way))) / double(candidate->bytes), 1.0);
                    total.bytesAfter += std::uint64_t(share * double(bytes * points) / samples);
                }
            }
        }
        return total;
    }

    const CompressRequest& m_request;
    const PlanContext& m_context;
    FileSystem& m_fs;
    std::string_view m_suffix;
    Plan m_plan{Operation::Compress};
    std::vector<Candidate> m_all;
    CompressDetails m_details;
    bool m_makesReferences = false;
};

} // namespace

Result<Plan> planCompress(const std::vector<Selection>& selections, const CompressRequest& request,
                          const PlanContext& context)
{
    if (request.level < minGzipLevel || request.level > maxGzipLevel)
        return fail(ErrorKind::Usage, {}, "the gzip level must be from {} to {}", minGzipLevel, maxGzipLevel);
    return CompressPlanner(request, context).plan(selections);
}

} // namespace cairn
