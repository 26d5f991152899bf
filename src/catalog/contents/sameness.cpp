// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/contents/sameness.h"

#include "base/digest.h"
#include "base/parallel.h"
#include "catalog/contents/storedfacts.h"
#include "catalog/layouts/layout.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/tensorreader.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

Result<> addTensor(const Tensor& tensor, FastDigest& digest, const Task& task)
{
    digest.add(fmt::format("{} {}", tensor.typeName(), tensor.encoding));
    for (const auto size : tensor.shape)
        digest.add(fmt::format(" {}", size));
    digest.add(std::string_view(":"));
    for (const Tensor& part : tensor.parts)
        CAIRN_TRY(addTensor(part, digest, task));
    if (tensor.kind != TensorKind::Dense)
        return {};
    TensorReader reader(tensor, task);
    std::string block;
    for (std::uint64_t left = tensor.bytes(); left > 0; left -= block.size()) {
        block.resize(std::min(left, 256 * KiB));
        CAIRN_TRY(reader.read(block));
        CAIRN_TRY(task.check());
        digest.add(block);
    }
    return {};
}

Result<std::multiset<std::string>> digestsOf(std::vector<const Tensor*> tensors, bool byName, const Task& task)
{
    std::ranges::stable_sort(tensors, {}, &Tensor::position); // going backwards in a compressed file is slow
    std::multiset<std::string> digests;
    for (const Tensor* tensor : tensors) {
        FastDigest digest;
        if (byName)
            digest.add(tensor->name + '\n');
        CAIRN_TRY(addTensor(*tensor, digest, task));
        digests.insert(digest.hex());
    }
    return digests;
}

/// Each tensor goes by the last key of its name, since a copy may be a bare state dict.
Result<std::multiset<std::string>> tensorsOf(FileSystem& fs, const Checkpoint& checkpoint, const Task& task)
{
    Contents contents = CAIRN_TRY(openWholeSave(fs, checkpoint, task));
    if (!contents.problems.empty())
        return Failure(contents.problems[0]);
    std::vector<const Tensor*> tensors;
    for (Tensor& tensor : contents.tensors) {
        tensor.name.erase(0, tensor.name.rfind('/') + 1);
        tensors.push_back(&tensor);
    }
    return digestsOf(tensors, true, task);
}

/// A holder that is only a link to the copy would go with it.
bool leadsInto(FileSystem& fs, const Checkpoint& holder, const Checkpoint& copy)
{
    return std::ranges::any_of(
        holder.files, [&](const TreeEntry& file) { return copy.owns(fs.resolve(file.path).value_or(file.path)); });
}

bool holdsEachFile(FileSystem& fs, const Checkpoint& holder, const Checkpoint& copy, const Task& task)
{
    const auto keyOf = [](const Checkpoint& checkpoint, const Path& file) {
        return std::string(withoutWrapperSuffix(checkpoint.nameWithin(file).native()));
    };
    std::map<std::string, Path> held;
    for (const TreeEntry& file : holder.files)
        held.emplace(keyOf(holder, file.path), file.path);
    return std::ranges::all_of(copy.files, [&](const TreeEntry& file) {
        if (nameOf(file.path) == bestModelInfoName)
            return true;
        if (file.path == copy.path && !holder.isFolder)
            return unpackToSame(fs, holder.path, file.path, task);
        const auto counterpart = held.find(keyOf(copy, file.path));
        return counterpart != held.end() && unpackToSame(fs, counterpart->second, file.path, task);
    });
}

} // namespace

Result<std::string> digestOfTensors(const std::vector<const Tensor*>& tensors, bool byName, const Task& task)
{
    FastDigest all;
    for (const std::string& digest : CAIRN_TRY(digestsOf(tensors, byName, task)))
        all.add(digest);
    return all.hex();
}

bool holdsEveryFileOf(FileSystem& fs, const Checkpoint& holder, const Checkpoint& copy, const Task& task)
{
    return holder.bases.empty() && !leadsInto(fs, holder, copy) && holdsEachFile(fs, holder, copy, task);
}

Result<bool> holdsAllOf(FileSystem& fs, const Checkpoint& holder, const Checkpoint& copy, const Task& task)
{
    if (leadsInto(fs, holder, copy))
        return false;
    if (holdsEveryFileOf(fs, holder, copy, task))
        return true;
    const auto wanted = tensorsOf(fs, copy, task);
    const auto held = wanted ? tensorsOf(fs, holder, task) : wanted;
    CAIRN_TRY(task.check());
    return held && !wanted->empty() && std::ranges::includes(*held, *wanted);
}

bool unpackToSame(FileSystem& fs, const Path& one, const Path& other, const Task& task)
{
    const auto same = [&]() -> Result<bool> {
        const SourcePtr first = CAIRN_TRY(unwrapFully(CAIRN_TRY(fs.open(one)), task));
        const SourcePtr second = CAIRN_TRY(unwrapFully(CAIRN_TRY(fs.open(other)), task));
        Task quiet = task.quiet();
        return holdSameBytes(first, second, quiet);
    }();
    return same.value_or(false);
}

} // namespace cairn
