// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tensorwriter.h"

#include "base/bytereader.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/pickle/builder.h"
#include "formats/pickle/pickler.h"
#include "formats/pickle/torch.h"
#include "formats/readers.h"
#include "formats/zipwriter.h"

#include <algorithm>

namespace cairn {
namespace {

using pickle::Builder;
using pickle::Value;

/// What torch.save makes of a tensor that has a storage to itself.
Value tensorValue(Builder& in, const OutputTensor& tensor, std::size_t key)
{
    const auto sizes = [&](const Shape& numbers) {
        std::vector<Value> items(numbers.size());
        std::ranges::transform(numbers, items.begin(), Builder::integer);
        return in.tuple(std::move(items));
    };
    const std::string_view typed = pickle::storageClassOf(tensor.dtype);
    const Value storage = in.persistent(in.tuple(
        {in.text("storage"), typed.empty() ? in.global("torch.storage", "UntypedStorage") : in.global("torch", typed),
         in.text(std::to_string(key)), in.text("cpu"),
         Builder::integer(std::int64_t(tensor.bytes() / (typed.empty() ? 1 : sizeOf(tensor.dtype))))}));
    std::vector arguments{storage,
                          Builder::integer(0),
                          sizes(tensor.shape),
                          sizes(rowMajorStrides(tensor.shape)),
                          Builder::boolean(false),
                          in.orderedDict({})};
    if (typed.empty())
        arguments.push_back(in.global("torch", nameOf(tensor.dtype)));
    return in.call(in.global("torch._utils", typed.empty() ? "_rebuild_tensor_v3" : "_rebuild_tensor_v2"),
                   std::move(arguments));
}

Result<std::string> stateDictPickle(const std::vector<OutputTensor>& tensors)
{
    Builder builder;
    std::vector<Value> entries;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        entries.push_back(builder.text(tensors[i].name));
        entries.push_back(tensors[i].tiedTo ? entries[2 * *tensors[i].tiedTo + 1]
                                            : tensorValue(builder, tensors[i], i));
    }
    const Value root = builder.orderedDict(std::move(entries));
    return writePickle(pickle::Recipe{{&builder.pickle, root}}, [](const pickle::Ref& id) -> Result<std::string> {
        return CAIRN_TRY(parseStorageId(*id.pickle, id.value)).key;
    });
}

/// The widest first, which leaves each aligned with no gaps.
std::vector<const OutputTensor*> safetensorsOrder(const std::vector<OutputTensor>& tensors)
{
    std::vector<const OutputTensor*> order;
    for (const OutputTensor& tensor : tensors)
        order.push_back(&tensor);
    std::ranges::stable_sort(order, std::greater(), [](const OutputTensor* tensor) { return sizeOf(tensor->dtype); });
    return order;
}

Result<std::string> safetensorsHeader(const std::vector<OutputTensor>& tensors)
{
    std::string header = R"({"__metadata__":{"format":"pt"})";
    std::uint64_t offset = 0;
    for (const OutputTensor* tensor : safetensorsOrder(tensors)) {
        const std::string_view dtype = safetensorsNameOf(tensor->dtype);
        if (dtype.empty() || !isUtf8(tensor->name) || tensor->name == "__metadata__")
            return fail(ErrorKind::Refused, {}, "safetensors cannot hold the {} tensor '{}'; write a .pt file instead",
                        nameOf(tensor->dtype), tensor->name);
        const Json entry{
            {"dtype", dtype}, {"shape", tensor->shape}, {"data_offsets", {offset, offset + tensor->bytes()}}};
        header += ',' + Json(tensor->name).dump() + ':' + entry.dump();
        offset += tensor->bytes();
    }
    header += '}';
    header.resize((header.size() + 7) / 8 * 8, ' ');
    std::string length;
    appendLittle(length, std::uint64_t(header.size()));
    return length + header;
}

} // namespace

Result<std::uint64_t> sizeOfTensorFile(const std::vector<OutputTensor>& tensors, TensorFormat format)
{
    const bool isTorch = format == TensorFormat::Torch;
    const std::uint64_t perMember = isTorch ? 220 : 0; // its two headers and its padding
    std::uint64_t bytes =
        CAIRN_TRY(isTorch ? stateDictPickle(tensors) : safetensorsHeader(tensors)).size() + 3 * perMember;
    for (const OutputTensor& tensor : tensors)
        bytes += isTorch && tensor.tiedTo ? 0 : tensor.bytes() + perMember;
    return bytes;
}

Result<> writeTensors(const std::vector<OutputTensor>& tensors, TensorFormat format, ByteSink& sink, Task& task)
{
    if (format == TensorFormat::Safetensors) {
        CAIRN_TRY(sink.write(CAIRN_TRY(safetensorsHeader(tensors))));
        for (const OutputTensor* tensor : safetensorsOrder(tensors))
            CAIRN_TRY(forEachBlock(*tensor->open(), task, [&](Bytes block) { return sink.write(block); }));
        return {};
    }
    ZipWriter zip(sink, task);
    CAIRN_TRY(zip.add("archive/data.pkl", *memorySource(CAIRN_TRY(stateDictPickle(tensors)))));
    CAIRN_TRY(zip.add("archive/byteorder", *memorySource("little")));
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (!tensors[i].tiedTo)
            CAIRN_TRY(zip.add(fmt::format("archive/data/{}", i), *tensors[i].open()));
    }
    CAIRN_TRY(zip.add("archive/version", *memorySource("3\n")));
    return zip.finish();
}

} // namespace cairn
