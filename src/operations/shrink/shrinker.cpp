// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/shrink/shrinker.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/regions.h"
#include "formats/roles.h"
#include "formats/spanning.h"
#include "operations/compress/transcoding.h"
#include "operations/remove/disposal.h"
#include "operations/space.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

Path packedNameOf(const Path& file)
{
    return Path(withoutWrapperSuffix(file.native())) += pack::suffix;
}

bool isAtStake(const Judgement& judgement)
{
    return judgement.goes && !judgement.has(Why::Damaged);
}

void keepAsItIs(Judgement& judgement, std::string why)
{
    judgement = {.checkpoint = judgement.checkpoint, .reasons = {{Why::Other, std::move(why)}}, .passedOver = true};
}

/// Empty if it loses all that was asked for.
std::string describeUnreduced(const Stripping& stripping)
{
    if (!stripping.keepsState && !stripping.keepsWideWeights)
        return {};
    const std::string_view both =
        stripping.keepsWideWeights ? "its optimizer state and its dtype" : "its optimizer state";
    return fmt::format("it keeps {}, since Cairn does not rewrite its format",
                       stripping.keepsState ? both : "its dtype");
}

/// As the disk will count a new file.
std::uint64_t inBlocks(std::uint64_t bytes)
{
    constexpr std::uint64_t block = 4 * KiB;
    return (bytes + block - 1) / block * block;
}

std::uint64_t allocationOf(std::uint64_t bytes, const ChainPlace& place)
{
    return place.isReference ? inBlocks(bytes - pack::referenceSize) + inBlocks(pack::referenceSize) : inBlocks(bytes);
}

} // namespace

Result<> Shrinker::survey(std::vector<RunJudgement>& runs)
{
    for (RunJudgement& judged : runs) {
        KeepReasons bases; // what is built on them stays, and needs their very weights
        protectBases(*judged.run, [](const Checkpoint&) { return true; }, bases);
        for (Judgement& judgement : judged.checkpoints) {
            const Checkpoint& checkpoint = *judgement.checkpoint;
            if (!isAtStake(judgement))
                continue;
            m_context.task.describe("Looking into " + nameOf(checkpoint.path));
            if (bases.contains(checkpoint.path)) {
                keepAsItIs(judgement, describe(bases.at(checkpoint.path)));
                continue;
            }
            auto candidate = examine(*judged.run, checkpoint);
            CAIRN_TRY(m_context.task.check());
            if (!candidate)
                keepAsItIs(judgement, "it cannot be shrunk: " + candidate.error().cause);
            else if (!candidate->replaced.empty())
                m_candidates.emplace(&checkpoint, std::move(*candidate));
            else if (std::string why = describeUnreduced(candidate->stripping); !why.empty())
                m_whyUnreduced[&checkpoint] = std::move(why);
        }
    }
    return {};
}

Result<Shrinker::Candidate> Shrinker::examine(const Run& run, const Checkpoint& checkpoint)
{
    const auto refuse = [&](std::string_view why) { return fail(ErrorKind::Refused, checkpoint.path, "{}", why); };
    if (const auto reason = liesBehindLink(checkpoint))
        return refuse(reason->text);
    if (!checkpoint.bases.empty())
        return refuse("it is incremental; make it stand alone first");
    if (!checkpoint.twins().empty())
        return refuse("it is there both compressed and plain; remove one of the two first");

    Candidate candidate;
    if (auto stripping = surveyStripping(checkpoint, m_dtype, m_context); !stripping.failedAs(ErrorKind::Usage))
        candidate.stripping =
            CAIRN_TRY(std::move(stripping)); // where the optimizer has the only weights, it is just packed
    const Stripping& stripping = candidate.stripping;
    candidate.replaced.assign(stripping.dropped.begin(), stripping.dropped.end());

    for (const TreeEntry& file : checkpoint.files) {
        const auto rewriting =
            std::ranges::find(stripping.rewritings, file.path, [](const Rewriting& each) { return each.file.path; });
        const bool isRewritten = rewriting != stripping.rewritings.end();
        const bool isDebris = std::ranges::count(run.leftovers, file.path, &Leftover::path) > 0
                              || isWithinTemporary(relativePath(file.path, checkpoint.path.parent_path()).native());
        if (stripping.drops(file.path) || isDebris || (!isRewritten && !CAIRN_TRY(isWorthPacking(file))))
            continue;
        if (file.info.links > 1)
            return refuse(nameOf(file.path) + " has other hard links, so that would free nothing");
        if (std::ranges::count(run.links, file.path, &Link::target) > 0)
            return refuse("a link or a record names " + nameOf(file.path) + ", and would lose it");
        candidate.sources.push_back({file.path, isRewritten ? std::optional(rewriting->reduction) : std::nullopt});
        candidate.replaced.push_back(file.path);
    }
    return candidate;
}

/// For a file that has nothing to drop or cast. Small records such as `training_args.bin` stay as they are.
Result<bool> Shrinker::isWorthPacking(const TreeEntry& file)
{
    const std::string name = nameOf(file.path);
    const bool holdsTensors =
        hasCheckpointExtension(name) || isRawTensorData(std::string(withoutWrapperSuffix(file.path.native())));
    const bool isSmallRecord = roleOfFile(name) == Role::Other && file.info.size < MiB;
    if (!holdsTensors || isSmallRecord || hasPackSuffix(name) || name.starts_with('.'))
        return false;
    if (CAIRN_TRY(m_context.fs.stat(file.path)).type != FileType::File)
        return false;
    const bool isWrapped = CAIRN_TRY(wrapperOf(*CAIRN_TRY(m_context.fs.open(file.path)))) != nullptr;
    if (isWrapped != hasWrapperSuffix(name)) // its name could not be given back
        return false;
    return CAIRN_TRY(estimate({file.path}, {})) < file.info.size;
}

void Shrinker::divert(Judgement& judgement) const
{
    if (const auto why = m_whyUnreduced.find(judgement.checkpoint); why != m_whyUnreduced.end())
        return keepAsItIs(judgement, why->second);
    if (!m_candidates.contains(judgement.checkpoint))
        return keepAsItIs(judgement, "it is as small as shrinking makes it");
    judgement.goes = false;
    judgement.isDiverted = true;
    if (judgement.has(Why::Budget))
        judgement.reasons = {{Why::Budget, "shrunk for the budget"}};
}

void Shrinker::divertAll(std::vector<RunJudgement>& runs) const
{
    for (RunJudgement& judged : runs) {
        for (Judgement& judgement : judged.checkpoints) {
            if (isAtStake(judgement))
                divert(judgement);
        }
    }
}

void Shrinker::keepShrunk(std::vector<RunJudgement>& runs) const
{
    for (RunJudgement& judged : runs) {
        for (Judgement& judgement : judged.checkpoints) {
            if (isAtStake(judgement) && !m_candidates.contains(judgement.checkpoint))
                divert(judgement);
        }
    }
}

void Shrinker::divertSpared(std::vector<RunJudgement>& runs) const
{
    for (RunJudgement& judged : runs) {
        for (Judgement& judgement : judged.checkpoints) {
            const bool wasSpared = !judgement.goes && m_candidates.contains(judgement.checkpoint);
            if (wasSpared || (isAtStake(judgement) && !judgement.has(Why::Budget)))
                divert(judgement);
        }
    }
}

Result<std::uint64_t> Shrinker::estimate(const PackSource& source, const PackSource& neighbour)
{
    if (const auto known = m_estimates.find({source.file, neighbour.file}); known != m_estimates.end())
        return known->second;
    const Task& task = m_context.task;
    const SourcePtr base = neighbour.file.empty() ? nullptr : neighbour.outline(m_context.fs, task).value_or(nullptr);
    const pack::Input input = CAIRN_TRY(packInput(CAIRN_TRY(source.outline(m_context.fs, task)), base, task));
    const std::uint64_t bytes = CAIRN_TRY(pack::estimateSize(input, task));
    return m_estimates[{source.file, neighbour.file}] = bytes;
}

Result<std::vector<Shrinker::Placed>> Shrinker::place(const RunJudgement& judged)
{
    std::map<Path, Placed> byFile;
    std::vector<Path> files;
    for (const Judgement& judgement : judged.checkpoints) {
        if (!judgement.isDiverted)
            continue;
        for (const PackSource& source : m_candidates.at(judgement.checkpoint).sources) {
            byFile[source.file] = {judgement.checkpoint, &source};
            files.push_back(source.file);
        }
    }
    std::vector<Placed> all;
    if (files.empty())
        return all;
    for (const ChainPlace& place : placeInChains(m_context.fs, *judged.run, false, files)) {
        Placed& placed = all.emplace_back(byFile.at(place.file));
        const auto neighbour = byFile.find(place.neighbour);
        placed.place = place;
        placed.bytes = CAIRN_TRY(estimate(*placed.source, neighbour == byFile.end() ? PackSource{place.neighbour}
                                                                                    : *neighbour->second.source));
        placed.bytes += place.isReference ? pack::referenceSize : 0;
    }
    return all;
}

Result<Shrinker::Gains> Shrinker::gainsFrom(const std::vector<RunJudgement>& runs)
{
    Gains gains;
    for (const RunJudgement& judged : runs) {
        std::optional<FreedSpace> freed;
        for (const Judgement& judgement : judged.checkpoints) {
            if (!judgement.isDiverted)
                continue;
            if (!freed)
                freed.emplace(m_context.fs, std::set{judged.run->home}, m_context.task);
            const std::uint64_t before = freed->bytes();
            freed->add(CAIRN_TRY(filesBeneath(m_context.fs, m_candidates.at(judgement.checkpoint).replaced)));
            gains[judgement.checkpoint] = freed->bytes() - before;
        }
        for (const Placed& placed : CAIRN_TRY(place(judged)))
            gains[placed.checkpoint] -= std::min(gains[placed.checkpoint], allocationOf(placed.bytes, placed.place));
    }
    return gains;
}

Result<RunChange> Shrinker::changeFor(const RunJudgement& judged, const std::vector<Placed>& placed) const
{
    FileSystem& fs = m_context.fs;
    RunChange change{judged.run->home};
    PackInstaller installer(fs, *judged.run);
    for (const auto& [checkpoint, source, place, bytes] : placed) {
        const Path output = packedNameOf(source->file);
        CAIRN_TRY(expect(fs, change, output));
        if (!place.isReference) {
            CAIRN_TRY(addStepWithin(fs, *checkpoint, CAIRN_TRY(installer.alone(*source, output)), change.steps));
            continue;
        }
        auto [data, reference] = CAIRN_TRY(installer.inChain(*source, output, place.neighbour));
        change.steps.push_back(std::move(data));
        CAIRN_TRY(addStepWithin(fs, *checkpoint, std::move(reference), change.steps));
    }
    for (const Placed& each : placed)
        CAIRN_TRY(addStepWithin(fs, *each.checkpoint, trashStep(each.source->file), change.steps));

    for (const Judgement& judgement : judged.checkpoints) {
        if (!judgement.isDiverted)
            continue;
        const Checkpoint& checkpoint = *judgement.checkpoint;
        CAIRN_TRY(addDropping(fs, *judged.run, checkpoint, m_candidates.at(&checkpoint).stripping, change.steps));
        CAIRN_TRY(expect(fs, change, checkpoint));
    }
    CAIRN_TRY(expectRun(judged, m_context, change));
    return change;
}

Result<> Shrinker::addItems(const RunJudgement& judged, const std::vector<Placed>& placed, Plan& plan) const
{
    std::map<const Checkpoint*, std::uint64_t> packed;
    for (const Placed& each : placed)
        packed[each.checkpoint] += each.bytes;
    for (const Judgement& judgement : judged.checkpoints) {
        if (!judgement.isDiverted)
            continue;
        const Checkpoint& checkpoint = *judgement.checkpoint;
        const Candidate& candidate = m_candidates.at(&checkpoint);
        std::uint64_t replaced = 0;
        for (const Path& path : candidate.replaced)
            replaced += CAIRN_TRY(sizeOfTree(m_context.fs, path));

        PlanItem item = itemFor(checkpoint, judgement.reasons);
        std::ranges::move(describeDropped(candidate.stripping), std::back_inserter(item.reasons));
        if (std::string why = describeUnreduced(candidate.stripping); !why.empty())
            item.reasons.push_back({Why::Other, std::move(why)});
        const bool isRenamed = std::ranges::count(candidate.sources, checkpoint.path, &PackSource::file) > 0;
        item.output = isRenamed ? packedNameOf(checkpoint.path) : checkpoint.path;
        item.bytesAfter = checkpoint.bytes - std::min(checkpoint.bytes, replaced) + packed[&checkpoint];
        item.action = ItemAction::Shrink;
        plan.items.push_back(std::move(item));
        plan.writtenBytes += checkpoint.bytes - std::min(checkpoint.bytes, candidate.stripping.saved());
    }
    return {};
}

void Shrinker::addNotes(const std::vector<RunJudgement>& runs, Plan& plan) const
{
    CastReport cast;
    bool endsResuming = false;
    std::set<std::string_view> warnings;
    for (const RunJudgement& judged : runs) {
        for (const Judgement& judgement : judged.checkpoints) {
            const Stripping* stripping =
                judgement.isDiverted ? &m_candidates.at(judgement.checkpoint).stripping : nullptr;
            if (stripping)
                cast.add(stripping->cast);
            if (stripping && stripping->endsResuming) {
                endsResuming = true;
                warnings.insert(loaderBrokenBy(*stripping, *judgement.checkpoint, *judged.run));
            }
        }
    }

    std::vector<Notice> others = std::exchange(plan.notes, {});
    plan.note(NoticeCode::Shrinks,
              fmt::format(
                  "{}{}Cairn still reads a shrunk checkpoint. A trainer needs it restored first, and it must stay in "
                  "its run.",
                  endsResuming
                      ? "Optimizer, scheduler and random state are lost, so training cannot resume exactly from these. "
                      : "",
                  cast.tensor.empty() ? "The weights stay exact. " : ""));
    cast.note(m_dtype, plan);
    warnings.erase("");
    for (const std::string_view warning : warnings)
        plan.note(NoticeCode::EndsResuming, std::string(warning));
    std::ranges::move(others, std::back_inserter(plan.notes));
}

Result<> Shrinker::addSteps(const std::vector<RunJudgement>& runs, Plan& plan)
{
    struct Share {
        RunChange change;
        const Run* run = nullptr;
        std::uint64_t needed = 0;
    };
    Gains gains = CAIRN_TRY(gainsFrom(runs));
    std::vector<Share> shares;
    for (const RunJudgement& judged : runs) {
        if (std::ranges::none_of(judged.checkpoints, &Judgement::isDiverted))
            continue;
        const std::vector<Placed> placed = CAIRN_TRY(place(judged));
        CAIRN_TRY(addItems(judged, placed, plan));
        RunChange change = CAIRN_TRY(changeFor(judged, placed));
        Share& share = shares.emplace_back(Share{std::move(change), judged.run});
        for (const Placed& each : placed)
            share.needed += each.bytes;
        for (const Judgement& judgement : judged.checkpoints)
            share.change.freedBytes += gains[judgement.checkpoint];
    }
    if (shares.empty())
        return {};

    // All of a run is written before any of it goes, so on a full disk the small runs make room for the large.
    std::ranges::stable_sort(shares, {}, &Share::needed);
    std::uint64_t needed = 0;
    std::uint64_t released = 0;
    for (Share& share : shares) {
        const Run& run = *share.run;
        needed = plan.permanent ? share.needed : needed + share.needed;
        const std::uint64_t free =
            CAIRN_TRY(roomIn(m_context.fs, run.mounts.empty() ? run.path : run.mounts[0].target));
        if (free + released < needed)
            return fail(ErrorKind::NoSpace, run.path,
                        "shrinking it needs {} before the originals go, and only {} is free", formatBytes(needed),
                        formatBytes(free + released));
        released += plan.permanent ? share.change.freedBytes : 0;
        plan.freedBytes += share.change.freedBytes;
        plan.add(std::move(share.change));
    }
    plan.operation = Operation::Shrink;
    addNotes(runs, plan);
    return {};
}

std::uint64_t sizeWhenShrunk(FileSystem& fs, const PlanItem& item)
{
    std::uint64_t bytes = 0;
    for (const Path& root : item.parts.empty() ? std::vector{item.path} : item.parts)
        bytes += sizeOfTree(fs, exists(fs, root).value_or(false) ? root : packedNameOf(root)).value_or(0);
    return bytes;
}

} // namespace cairn
