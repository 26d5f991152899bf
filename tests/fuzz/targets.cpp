// SPDX-License-Identifier: GPL-3.0-or-later
#include "fuzz/targets.h"

#include "api/pipe/messages.h"
#include "base/bytereader.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/inference/names.h"
#include "codec/checksums.h"
#include "codec/pack/reader.h"
#include "codec/wrapper.h"
#include "formats/readers.h"
#include "formats/roles.h"
#include "formats/tensorreader.h"
#include "metrics/media.h"
#include "metrics/mlflowstore.h"
#include "metrics/readers.h"

#include "operations/archive/manifest.h"
#include <algorithm>
#include <array>
#include <fstream>
#include <unistd.h>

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
    for (const pack::Values values : {pack::Values{.areTensor = true, .width = 2, .mantissaBits = 7},
                                      {.areTensor = true, .width = 4, .mantissaBits = 23},
                                      {.areTensor = true, .width = 8, .mantissaBits = 52}}) {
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

/// The input is the file that names the others, and each of those too, from the first `mark` on.
void spanning(decltype(readBundle) read, const std::string& leader, Words others, std::string_view mark,
              const std::string& input)
{
    const std::string data = input.substr(std::min(input.find(mark), input.size()));
    FileNames names{{leader, leader}};
    for (const std::string_view name : others)
        names.emplace(name, name);
    Parts parts(realFileSystem(), "/nonexistent", &names, {});
    for (const auto& [name, path] : names)
        parts.substitute(name, memorySource(name == leader ? input : data));
    Allowance allowance;
    readTensors(read(parts, leader, allowance, {}));
}

/// A seed is a `.metadata` with its data files behind it.
void distributed(const std::string& input)
{
    spanning(readDistributed, ".metadata", {"__0_0.distcp", "__1_0.distcp"}, "PK\3\4", input);
}

/// Each call starts a process, which is wasted on other input.
void hdf5(const std::string& input)
{
    if (looksLikeHdf5(input))
        fileFormat<readHdf5>(input);
}

void bundle(const std::string& input)
{
    spanning(readBundle, "a.index", {"a.data-00000-of-00001"}, "", input);
}

void onnx(const std::string& input)
{
    spanning(readOnnxWithData, "model.onnx", {"model.onnx.data"}, "", input);
}

/// The input is each file in turn that describes others. A database's files get the length and CRC that they need.
void orbax(const std::string& input)
{
    constexpr std::size_t lengthAt = 4;
    std::string mended = input;
    if (input.size() > 20) {
        std::string length;
        appendLittle(length, std::uint64_t(input.size()));
        mended.replace(lengthAt, length.size(), length).resize(input.size() - 4);
        appendLittle(mended, crc32c(mended));
    }
    const std::string tree =
        R"({"tree_metadata": {"w": {"key_metadata": [{"key": "w"}], "value_metadata": {"value_type": "jax.Array"}}}})";
    for (const std::string_view fuzzed : {"_METADATA", "manifest.ocdbt", "w/.zarray", "w/zarr.json"}) {
        const std::map<std::string, std::string> files{
            {std::string(fuzzed), fuzzed == "manifest.ocdbt" ? mended : input},
            {"_METADATA", tree},
            {"w/0", input},
            {"w/0.0", input},
            {"w/c/0", input},
            {"w/c/0/0", input}};
        FileNames names;
        Parts parts(realFileSystem(), "/nonexistent", &names, {});
        for (const auto& [name, bytes] : files) {
            names.emplace(name, name);
            parts.substitute(name, memorySource(bytes));
        }
        Allowance allowance;
        readTensors(readOrbax(parts, "_METADATA", allowance, {}));
    }
}

void printed(const std::string& input)
{
    std::ignore = readTextLog(*memorySource(input), {}, {});
    if (const auto pattern = LinePattern::parse(input.substr(0, input.find('\n'))))
        std::ignore = readTextLog(*memorySource(input), {*pattern}, {});
}

/// SQLite opens only real files.
void trackingStore(const std::string& input)
{
    if (!input.starts_with("SQLite format 3"))
        return;
    const Path file = std::filesystem::temp_directory_path() / fmt::format("cairn-fuzz-{}.db", ::getpid());
    std::ofstream(file, std::ios::binary) << input;
    if (const auto store = Database::open(realFileSystem(), file, {})) {
        for (const TrackedRun& run : trackedRunsIn(**store).value_or(std::vector<TrackedRun>()))
            std::ignore = historyOfTrackedRun(**store, run.id);
        std::ignore = loggedModelIn(**store, "m");
    }
    std::filesystem::remove(file);
}

void json(const std::string& input)
{
    fileFormat<readJsonValues>(input);
    logFormat<readJsonLinesLog>(input);
    logFormat<readMmengineLog>(input);
}

void events(const std::string& input)
{
    logFormat<readEventLog>(input);
    std::vector<Sample> samples;
    std::ignore = findEventSamples(*memorySource(input), samples, {});
}

/// The text parsers that are too small to need a target each.
void text(const std::string& input)
{
    logFormat<readCsvLog>(input);
    logFormat<readMlflowLog>(input);
    parseName(stemOf(input.substr(0, 255)));
}

/// Whatever reads as a request must read the same once it has been written again.
void request(const std::string& input)
{
    const auto message = parseJson(input, {});
    const auto read = message ? requestFromJson(*message) : Failure(message.error());
    if (!read)
        return;
    const Json written = requestToJson(*read);
    if (const auto again = requestFromJson(written); !again || requestToJson(*again) != written)
        std::abort();
}

/// No path of a manifest that is accepted may lead out of the run.
void manifest(const std::string& input)
{
    for (const ManifestEntry& entry : parseManifest(input, {}).value_or(Manifest()).entries) {
        if (!staysInside(entry.path))
            std::abort();
    }
}

constexpr auto targets = std::to_array<FuzzTarget>({
    {"pickle", fileFormat<readPickleFile>},
    {"zip", fileFormat<readZip>},
    {"tar", fileFormat<readTorchTar>},
    {"safetensors", fileFormat<readSafetensors>},
    {"npy", fileFormat<readNpy>},
    {"gguf", fileFormat<readGguf>},
    {"hdf5", hdf5},
    {"flax", fileFormat<readFlax>},
    {"onnx", onnx},
    {"bundle", bundle},
    {"orbax", orbax},
    {"wrappers", wrappers},
    {"pack", packs},
    {"repack", packRoundTrip},
    {"distributed", distributed},
    {"json", json},
    {"request", request},
    {"manifest", manifest},
    {"text", text},
    {"printed", printed},
    {"evaluations", logFormat<readEvaluations>},
    {"sqlite", trackingStore},
    {"events", events},
    {"wandb", logFormat<readWandbLog>},
});

} // namespace

std::span<const FuzzTarget> fuzzTargets()
{
    return targets;
}

} // namespace cairn::test
