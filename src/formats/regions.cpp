// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/regions.h"

#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/spanning.h"

#include <algorithm>

namespace cairn {
namespace {

using Regions = std::multimap<std::string, pack::Region>;

pack::Values valuesOf(DType dtype)
{
    const auto width = std::uint8_t(sizeOf(dtype) / (isComplex(dtype) ? 2 : 1));
    if (!isFloating(dtype))
        return {true, width};
    constexpr std::array<std::uint8_t, 4> mantissaBits{3, 10, 23, 52}; // for each width
    return {true, width, dtype == DType::BFloat16 ? std::uint8_t(7) : mantissaBits[std::countr_zero(width)]};
}

void addRegions(const Tensor& tensor, const std::string& name, const ByteSource& file, Regions& regions)
{
    for (const Tensor& part : tensor.parts)
        addRegions(part, joinName(name, part.name), file, regions);
    for (const TensorPiece& piece : tensor.pieces) {
        std::uint64_t span = 1; // from its first element to its last
        for (std::size_t axis = 0; axis < piece.shape.size() && span > 0; ++axis)
            span = piece.shape[axis] == 0 ? 0 : span + std::uint64_t(piece.shape[axis] - 1) * piece.strides[axis];
        if (const auto start = span > 0 ? piece.source->offsetIn(file) : std::nullopt; start && !piece.bigEndian)
            regions.insert({name, {*start + piece.offset, span * sizeOf(tensor.dtype), valuesOf(tensor.dtype)}});
    }
}

/// The tensors of a data file are listed in another.
Result<Contents> openThroughLeader(FileSystem& fs, const SourcePtr& file, const std::string& path, const Task& task)
{
    const SpanningFormat& format = *formatWithPart(path);
    const Path leader = format.leadersOf(path).front();
    Parts parts(fs, leader.parent_path(), nullptr, task);
    parts.substitute(relativePath(path, leader.parent_path()), file);
    Allowance allowance;
    return format.read(parts, nameOf(leader), allowance, task);
}

Result<Contents> openForPacking(FileSystem* fs, const SourcePtr& file, const Task& task)
{
    if (!file)
        return Contents();
    const std::string path(withoutWrapperSuffix(file->path().native()));
    if (fs && isRawTensorData(path))
        return openThroughLeader(*fs, file, path, task);
    return isTensorFile(*file).value_or(false) ? openSource(file, task) : Contents();
}

Result<Regions> regionsOf(FileSystem* fs, const SourcePtr& file, const Task& task)
{
    Regions regions;
    const auto contents = openForPacking(fs, file, task);
    for (std::size_t i = 0; contents && i < contents->tensors.size(); ++i)
        addRegions(contents->tensors[i], contents->tensors[i].name, *file, regions);
    CAIRN_TRY(task.check());
    return regions;
}

} // namespace

Result<pack::Input> packInput(const SourcePtr& source, const SourcePtr& base, const Task& task)
{
    const Regions inBase = CAIRN_TRY(regionsOf(source->fileSystem(), base, task));
    pack::Input input{source, {}, base};
    for (auto [name, region] : CAIRN_TRY(regionsOf(source->fileSystem(), source, task))) {
        if (const auto other = inBase.find(name);
            other != inBase.end() && other->second.size == region.size && other->second.values == region.values)
            region.baseOffset = other->second.offset;
        input.tensors.push_back(region);
    }
    return input;
}

} // namespace cairn
