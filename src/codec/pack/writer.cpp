// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/writer.h"

#include "base/bytereader.h"
#include "base/digest.h"
#include "base/parallel.h"
#include "codec/pack/jobs.h"

#include <algorithm>

namespace cairn::pack {
namespace {

/// What one thread needs.
struct Worker {
    SourcePtr source;
    SourcePtr base;
    ChunkEncoder encoder;
    Buffer bytes;
    Buffer baseBytes;

    Result<Chunk> encode(const Region& region, char* out)
    {
        const MutableBytes own = bytes.room(region.size);
        MutableBytes other = baseBytes.room(region.baseOffset ? region.size : 0);
        CAIRN_TRY(source->read(region.offset, own));
        if (region.baseOffset && !base->read(*region.baseOffset, other))
            other = {}; // damage in a neighbour must not keep this file from being packed
        Chunk chunk = encoder.encode(own, region.values, other, out);
        chunk.baseOffset = chunk.method == Method::Planes ? 0 : *region.baseOffset;
        return chunk;
    }
};

std::vector<Worker> workersFor(const Input& input)
{
    const std::vector<SourcePtr> sources = shareAmong(input.source, streamWorkers());
    const std::vector<SourcePtr> bases =
        input.base ? shareAmong(input.base, sources.size()) : std::vector<SourcePtr>(sources.size());
    std::vector<Worker> workers;
    for (std::size_t i = 0; i < bases.size(); ++i)
        workers.push_back({sources[i], bases[i]});
    return workers;
}

Id idOf(const std::vector<Chunk>& chunks)
{
    FastDigest digest;
    for (const Chunk& chunk : chunks) {
        std::string facts;
        appendLittle(facts, chunk.size);
        appendLittle(facts, chunk.crc);
        digest.add(facts);
    }
    return digest.hex();
}

} // namespace

Result<Reference> write(const Input& input, ByteSink& output, Task& task)
{
    const std::vector<Region> regions = CAIRN_TRY(cutIntoChunks(*input.source, input.tensors, input.base.get(), task));
    const auto jobs = jobsOf(std::span(regions));
    std::vector<Worker> workers = workersFor(input);
    std::vector<Chunk> chunks(regions.size());
    CAIRN_TRY(output.write(headerBytes(Kind::Pack)));
    CAIRN_TRY(runInOrder(
        jobs.size(), workers.size(),
        [&](std::size_t job, std::size_t worker, Buffer& buffer) -> Result<Bytes> {
            std::size_t used = 0;
            for (const Region& region : jobs[job]) {
                Chunk& chunk = chunks[&region - regions.data()];
                chunk = CAIRN_TRY(
                    workers[worker].encode(region, &buffer.room(used + ChunkEncoder::bound(region.size))[used]));
                used += chunk.storedSize;
            }
            return buffer.room(used);
        },
        [&](std::size_t job, Bytes stored) -> Result<> {
            CAIRN_TRY(output.write(stored));
            return task.advance(sizeOf(jobs[job]));
        }));
    const bool usesBase =
        std::ranges::any_of(chunks, [](const Chunk& chunk) { return chunk.method != Method::Planes; });
    CAIRN_TRY(output.write(indexBytes(chunks, usesBase ? input.baseId : Id())));
    return Reference{idOf(chunks), input.source->size(), crcOf(chunks)};
}

Result<std::uint64_t> estimateSize(const Input& input, const Task& task)
{
    constexpr std::uint64_t samples = 64;
    constexpr std::uint64_t sampleSize = 16 * KiB;
    const std::vector<Region> regions = CAIRN_TRY(cutIntoChunks(*input.source, input.tensors, input.base.get(), task));
    const std::uint64_t size = input.source->size();
    const bool whole = size <= samples * sampleSize;
    Worker worker{input.source, input.base};
    Buffer out;
    double stored = 0;
    for (std::uint64_t i = 0; i < (whole ? regions.size() : samples); ++i) {
        CAIRN_TRY(task.check());
        const std::uint64_t place = size / samples * i + size / samples / 2;
        Region region = whole ? regions[i] : *std::prev(std::ranges::upper_bound(regions, place, {}, &Region::offset));
        region.size = whole ? region.size : std::min(region.size, sampleSize);
        const Chunk chunk = CAIRN_TRY(worker.encode(region, out.room(ChunkEncoder::bound(region.size)).data()));
        stored += chunk.storedSize * (whole ? 1 : double(size) / double(samples * region.size));
    }
    return headerSize + std::uint64_t(stored) + regions.size() * entrySize + trailerSize;
}

} // namespace cairn::pack
