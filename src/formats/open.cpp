// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/open.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/foreign.h"
#include "formats/readers.h"
#include "formats/roles.h"
#include "formats/spanning.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::uint64_t headSize = 512;
constexpr int maxWrappers = 3;

struct Format {
    bool (*matches)(std::string_view head);
    Result<Contents> (*read)(const SourcePtr& source, Allowance& allowance, const Task& task);
};

// Safetensors is first, since the length that it starts with can look like another format's magic.
constexpr std::array formats{
    Format{looksLikeSafetensors, readSafetensors},
    Format{looksLikeZip, readZip},
    Format{looksLikeNpy, readNpy},
    Format{looksLikeGguf, readGguf},
    Format{looksLikeHdf5, readHdf5},
    Format{looksLikePickle, readPickleFile},
    Format{looksLikeTar, readTorchTar},
    Format{looksLikeFlax, readFlax},
    Format{looksLikeOnnx, readOnnx},
};

const Format* formatOf(std::string_view head)
{
    const auto* found = std::ranges::find_if(formats, [&](const Format& format) { return format.matches(head); });
    return found == formats.end() ? nullptr : found;
}

bool promisesTensors(const Path& path)
{
    return isOneOf(extensionOf(nameOf(path)), {"pt", "pth", "pth.tar", "safetensors", "npy", "npz", "gguf"})
           || (nameOf(path).starts_with("pytorch_model") && extensionOf(nameOf(path)) == "bin");
}

Result<Contents> readAnyFormat(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    const std::string head = CAIRN_TRY(source->head(headSize));
    if (const Format* format = formatOf(head))
        return format->read(source, allowance, task);
    const bool isNamedAsHdf5 = isOneOf(extensionOf(nameOf(source->path())), {"h5", "weights.h5", "hdf5"});
    if (isNamedAsHdf5 && CAIRN_TRY(hasHdf5AfterUserBlock(*source)))
        return readHdf5(source, allowance, task);
    if (!looksLikeJson(head))
        return unrecognised(*source, task);
    if (promisesTensors(source->path()))
        return fail(ErrorKind::Unsupported, source->path(), "it holds JSON text in place of tensors");
    auto values = readJsonValues(source, allowance, task);
    // Logs, INI files and JSON lines begin with a bracket too.
    if (values.failedAs(ErrorKind::Corrupt) && extensionOf(nameOf(source->path())) != "json")
        return fail(ErrorKind::Unsupported, source->path(), "it is text that begins as JSON does, but is not JSON");
    return values;
}

/// `wrappers` names those that were taken off, and is empty for a plain file.
Result<Contents> readUnwrapped(const SourcePtr& source, const std::string& wrappers, Allowance& allowance,
                               const Task& task)
{
    if (!wrappers.empty()) // it holds on to one decoded block
        CAIRN_TRY(allowance.spend(std::min(source->size(), MiB)));
    Contents contents = CAIRN_TRY(readAnyFormat(source, allowance, task));
    contents.format += wrappers;
    if (!wrappers.empty())
        contents.checked.push_back(source);
    return contents;
}

} // namespace

Result<SourcePtr> unwrapFully(SourcePtr source, const Task& task, std::string* wrappers)
{
    for (int depth = 0; depth <= maxWrappers; ++depth) {
        const Wrapper* wrapper =
            looksLikeSafetensors(CAIRN_TRY(source->head(16))) ? nullptr : CAIRN_TRY(wrapperOf(*source));
        if (!wrapper)
            return source;
        if (wrappers)
            wrappers->insert(0, fmt::format("+{}", wrapper->name));
        source = CAIRN_TRY(unwrap(source, *wrapper, task));
    }
    return fail(ErrorKind::Unsupported, source->path(), "it is compressed more than {} times over", maxWrappers);
}

Result<Contents> openSource(SourcePtr source, const Task& task)
{
    Allowance allowance;
    return openFolderFile(std::move(source), allowance, task);
}

Result<Contents> openFolderFile(SourcePtr source, Allowance& allowance, const Task& task)
{
    std::string wrappers;
    source = CAIRN_TRY(unwrapFully(std::move(source), task, &wrappers));
    allowance.admit(*source);
    return readUnwrapped(source, wrappers, allowance, task);
}

Result<Contents> openFileSlice(SourcePtr source, Allowance& allowance, const Task& task)
{
    std::string wrappers;
    source = CAIRN_TRY(unwrapFully(std::move(source), task, &wrappers));
    return readUnwrapped(source, wrappers, allowance, task);
}

Result<> requireKnownHeader(ByteSource& source, const Task& task)
{
    if (CAIRN_TRY(isTensorFile(source)) || CAIRN_TRY(wrapperOf(source)))
        return {};
    return unrecognised(source, task);
}

Result<Contents> openFile(FileSystem& fs, const Path& path, const Task& task)
{
    const std::string name(withoutWrapperSuffix(nameOf(path)));
    const SpanningFormat* format = formatLedBy(name);
    if (format && !format->needsItsFolder) {
        Parts parts(fs, path.parent_path(), nullptr, task);
        std::string wrappers;
        const SourcePtr source = CAIRN_TRY(unwrapFully(CAIRN_TRY(fs.open(path)), task, &wrappers));
        parts.substitute(name, source);
        Allowance allowance;
        Contents contents = CAIRN_TRY(format->read(parts, name, allowance, task));
        contents.format += wrappers;
        std::ranges::move(parts.takeChecked(), std::back_inserter(contents.checked));
        contents.checked.push_back(source);
        return contents;
    }
    if (const SpanningFormat* owner = format ? format : formatWithPart(name); owner && owner->needsItsFolder)
        return fail(ErrorKind::Unsupported, path, "it is one part of {}; open its folder", owner->description);
    return openSource(CAIRN_TRY(fs.open(path)), task);
}

Result<bool> isTorchFile(ByteSource& source)
{
    const std::string head = CAIRN_TRY(source.head(headSize));
    return (looksLikeZip(head) && contains(head, "/data.pkl"))
           || (looksLikePickle(head) && contains(head.substr(0, 32), legacyMagic));
}

Result<bool> isTensorFile(ByteSource& source)
{
    return formatOf(CAIRN_TRY(source.head(headSize))) != nullptr;
}

} // namespace cairn
