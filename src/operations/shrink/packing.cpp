// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/shrink/packing.h"

#include "codec/pack/reader.h"
#include "formats/open.h"
#include "formats/regions.h"
#include "journal/packs/coding.h"

#include <algorithm>
#include <array>
#include <random>

namespace cairn {

/// One pack, from its planning to its staging.
struct PackInstaller::Job {
    PackSource source;
    Path realFile;             ///< behind any mount
    Path pack;                 ///< in the store; empty if it stands alone
    std::shared_ptr<Job> base; ///< of the same change
    Path storedBase;           ///< or else a pack that is there already
    pack::Reference written;

    /// Through the packs as they are on disk, so that reading back proves the whole chain.
    Result<SourcePtr> openBase(FileSystem& fs, const InstallStep::StagedPlaces& staged) const
    {
        if (base)
            return CAIRN_TRY(
                pack::Reader::openOver(CAIRN_TRY(fs.open(staged(base->pack))), CAIRN_TRY(base->openBase(fs, staged))));
        if (storedBase.empty())
            return SourcePtr();
        return CAIRN_TRY(pack::Reader::open(CAIRN_TRY(fs.open(storedBase))));
    }

    Result<> stage(FileSystem& fs, const Path& place, const InstallStep::StagedPlaces& staged, Task& task)
    {
        task.describe("Shrinking " + nameOf(source.file));
        const SourcePtr under = CAIRN_TRY(openBase(fs, staged));
        pack::Input input = CAIRN_TRY(packInput(CAIRN_TRY(source.open(fs, task)), under, task));
        input.baseId = (base ? base->pack : storedBase).stem();
        written = CAIRN_TRY(stagePackOf(fs, input, realFile, pack.parent_path(), place, task));
        written.id = pack.stem();
        return {};
    }
};

namespace {

/// The journal must name a pack before it is written, so this one is not named by its contents.
pack::Id newPackId()
{
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Result<SourcePtr> openReduced(FileSystem& fs, const PackSource& source, bool isOutline, const Task& task)
{
    const SourcePtr file = CAIRN_TRY(fs.open(source.file));
    if (!source.reduction)
        return unwrapFully(file, task);
    const auto reduced = CAIRN_TRY(ReducedFile::open(file, *source.reduction, task));
    if (!reduced)
        return fail(ErrorKind::Refused, source.file, "it has changed since the plan was made");
    return isOutline ? reduced->outline() : reduced->source(task);
}

Result<Step> builtStep(FileSystem& fs, const Path& path, const Path& source, InstallStep::Builder build)
{
    Step step = CAIRN_TRY(installStep(fs, path, source, {}));
    std::get<InstallStep>(step.action).build = std::move(build);
    return step;
}

Result<Step> packStep(FileSystem& fs, const Path& path, const std::shared_ptr<PackInstaller::Job>& job)
{
    return builtStep(fs, path, job->source.file, std::bind_front(&PackInstaller::Job::stage, job));
}

} // namespace

Result<SourcePtr> PackSource::outline(FileSystem& fs, const Task& task) const
{
    return openReduced(fs, *this, true, task);
}

Result<SourcePtr> PackSource::open(FileSystem& fs, const Task& task) const
{
    return openReduced(fs, *this, false, task);
}

/// A reference must be able to find its pack from where it really is.
Path PackInstaller::storeFor(const Path& file) const
{
    const auto mount = std::ranges::find_if(m_run.mounts, [&](const Mount& each) { return isWithin(file, each.link); });
    return pack::storeOf(mount == m_run.mounts.end() ? m_run.path : mount->home);
}

Result<Step> PackInstaller::alone(const PackSource& source, const Path& output) const
{
    return packStep(m_fs, output, std::make_shared<Job>(Job{source, behind(m_run.mounts, source.file)}));
}

Result<std::array<Step, 2>> PackInstaller::inChain(const PackSource& source, const Path& output, const Path& neighbour)
{
    const Path store = storeFor(source.file);
    const auto job =
        std::make_shared<Job>(Job{source, behind(m_run.mounts, source.file), pack::fileOf(store, newPackId())});
    if (const auto earlier = m_jobs.find(neighbour); earlier != m_jobs.end()) {
        job->base = earlier->second->pack.parent_path() == store ? earlier->second : nullptr;
    } else if (!neighbour.empty()) {
        const Path stored = pack::fileOf(store, CAIRN_TRY(pack::readReference(*CAIRN_TRY(m_fs.open(neighbour)))).id);
        const auto file = m_fs.open(stored);
        job->storedBase = file && pack::Reader::open(*file) ? stored : Path();
    }
    m_jobs[source.file] = job;

    const auto refer = [job](FileSystem& fs, const Path& staged, const InstallStep::StagedPlaces&, Task&) {
        return stageReferenceTo(fs, job->written, job->realFile, staged);
    };
    std::array<Step, 2> steps;
    steps[0] = CAIRN_TRY(packStep(m_fs, job->pack, job));
    steps[1] = CAIRN_TRY(builtStep(m_fs, output, source.file, refer));
    return steps;
}

} // namespace cairn
