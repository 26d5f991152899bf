// SPDX-License-Identifier: GPL-3.0-or-later
#include "fuzz/targets.h"

#include "catalog/names.h"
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

template <Result<Contents> (*read)(const SourcePtr&, const Task&)>
void fileFormat(const std::string& input)
{
    readTensors(read(memorySource(input), {}));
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

/// The input is the metadata, and every data file as well: a seed is a `.metadata` with its data files behind it.
void distributed(const std::string& input)
{
    const SourcePtr data = memorySource(input.substr(std::min(input.find("PK\3\4"), input.size())));
    readTensors(readDistributed(memorySource(input), [&](const std::string&) { return Result<SourcePtr>(data); }, {}));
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
