// SPDX-License-Identifier: GPL-3.0-or-later
#include "fuzz/targets.h"

#include "base/bytereader.h"
#include "catalog/names.h"
#include "codec/checksums.h"
#include "codec/pack/reader.h"
#include "codec/wrapper.h"
#include "formats/distributed.h"
#include "formats/readers.h"
#include "formats/roles.h"
#include "formats/tensorreader.h"
#include "metrics/readers.h"

#include <algorithm>
#include <array>

namespace cairn::test {
namespace {

void readTensors(const Result<Contents>& contents)
{
    constexpr std::size_t mostTensors = 200;
    if (!contents)
        return;
    for (const Tensor& tensor : std::span(contents->tensors).first(std::min(contents->tensors.size(), mostTensors))) {
        for (const Tensor& part : tensor.kind == TensorKind::Dense ? std::span(&tensor, 1) : tensor.parts) {
            std::string data(part.kind == TensorKind::Dense ? std::min(part.bytes(), 4 * KiB) : 0, '\0');
            std::ignore = TensorReader(inStorageOrder(part), {}, KiB).read(data);
        }
    }
    Task task;
    for (const SourcePtr& source : contents->checked)
        std::ignore = source->verify(task);
}

template <Result<Contents> (*read)(const SourcePtr&, Allowance&, const Task&)>
void fileFormat(const std::string& input)
{
    Allowance allowance;
    readTensors(read(memorySource(input), allowance, {}));
}

template <Result<History> (*read)(ByteSource&, const Task&)>
void logFormat(const std::string& input)
{
    std::ignore = read(*memorySource(input), {});
}

void wrappers(const std::string& input)
{
    const SourcePtr source = memorySource(input);
    const Wrapper* wrapper = wrapperOf(*source).value_or(nullptr);
    if (const auto inner = wrapper ? unwrap(source, *wrapper, {}) : source) {
        std::ignore = (*inner)->readString((*inner)->size() / 2, 1);
        std::ignore = (*inner)->head(KiB);
    }
}

/// The index gets the CRC that it needs, or hardly any mutation would reach the chunks. The input is its own base.
void packs(const std::string& input)
{
    std::string mended = input;
    if (const auto trailer = pack::readTrailer(*memorySource(input));
        trailer && trailer->chunks <= (input.size() - pack::trailerSize) / pack::entrySize) {
        const std::size_t crcAt = input.size() - pack::magic.size() - 4;
        std::string crc;
        appendLittle(crc, updateCrc32(0, Bytes(input).first(crcAt).subspan(input.size() - pack::trailerSize
                                                                           - trailer->chunks * pack::entrySize)));
        mended.replace(crcAt, crc.size(), crc);
    }
    std::ignore = pack::readReference(*memorySource(input));
    const auto index = pack::readIndex(*memorySource(mended));
    const auto reader = pack::Reader::openOver(memorySource(mended), memorySource(input));
    for (std::size_t i = 0; reader && i < std::min<std::size_t>(index->chunks.size(), 30); ++i)
        std::ignore = (*reader)->readString(index->chunks[i].offset, 1);
}

/// The input is its own base here too, a little out of step.
void packRoundTrip(const std::string& input)
{
    const std::string base = input.substr(input.size() / 100 * 4) + input.substr(0, input.size() / 100 * 4);
    for (const pack::Values values : {pack::Values{true, 2, 7}, {true, 4, 23}, {true, 8, 52}}) {
        pack::ChunkEncoder encoder;
        pack::ChunkDecoder decoder;
        const std::size_t size = std::min(input.size(), pack::maxChunkSize) / values.width * values.width;
        if (size == 0)
            return;
        std::string stored(pack::ChunkEncoder::bound(size), '\0');
        const pack::Chunk chunk =
            encoder.encode(Bytes(input).first(size), values, Bytes(base).first(size), stored.data());
        std::copy_n(stored.begin(), chunk.storedSize, decoder.roomFor(chunk).begin());
        if (std::string out(size, '\0');
            !decoder.decode(chunk, Bytes(base).first(size), out) || !input.starts_with(out))
            throw std::logic_error("a chunk did not come back the same");
    }
}

/// The input is the metadata, and every data file as well: a seed is a `.metadata` with its data files behind it.
void distributed(const std::string& input)
{
    const SourcePtr data = memorySource(input.substr(std::min(input.find("PK\3\4"), input.size())));
    const auto open = [&](const std::string&) { return Result<SourcePtr>(data); };
    Allowance allowance;
    readTensors(readDistributed(memorySource(input), open, allowance, {}));
}

void json(const std::string& input)
{
    fileFormat<readJsonValues>(input);
    logFormat<readJsonLinesLog>(input);
}

/// The text parsers that are too small to need a target each.
void text(const std::string& input)
{
    logFormat<readCsvLog>(input);
    logFormat<readMlflowLog>(input);
    parseName(stemOf(input.substr(0, 255)));
}

constexpr auto targets = std::to_array<FuzzTarget>({
    {"pickle", fileFormat<readPickleFile>},
    {"zip", fileFormat<readTorchZip>},
    {"tar", fileFormat<readTorchTar>},
    {"safetensors", fileFormat<readSafetensors>},
    {"npy", fileFormat<readNpy>},
    {"gguf", fileFormat<readGguf>},
    {"wrappers", wrappers},
    {"pack", packs},
    {"repack", packRoundTrip},
    {"distributed", distributed},
    {"json", json},
    {"text", text},
    {"events", logFormat<readEventLog>},
    {"wandb", logFormat<readWandbLog>},
});

} // namespace

std::span<const FuzzTarget> fuzzTargets()
{
    return targets;
}

} // namespace cairn::test
