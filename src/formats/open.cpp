// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/open.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/readers.h"
#include "formats/roles.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::uint64_t headSize = 512;
constexpr int maxWrappers = 3;

struct Format {
    bool (*matches)(std::string_view head);
    Result<Contents> (*read)(const SourcePtr& source, const Task& task);
};

// Safetensors is first, since the length that it starts with can look like another format's magic.
constexpr std::array formats{
    Format{looksLikeSafetensors, readSafetensors},
    Format{looksLikeZip, readTorchZip},
    Format{looksLikeNpy, readNpy},
    Format{looksLikeGguf, readGguf},
    Format{looksLikePickle, readPickleFile},
    Format{looksLikeTar, readTorchTar},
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

/// Says what a file is that no reader takes: damage where that is certain, and otherwise an unknown format.
Failure unrecognised(const Path& path, std::string_view head)
{
    const std::string text = lowered(trimmed(head));
    if (head.empty())
        return corrupt(path, "the file is empty");
    if (head.starts_with("version https://git-lfs"))
        return corrupt(path, "it is a Git LFS pointer, not the data; fetch it with `git lfs pull`");
    if (text.starts_with("<!doctype html") || text.starts_with("<html") || text.starts_with("<?xml"))
        return corrupt(path, "it is a web page, probably from a download that failed");
    if (head.starts_with("\x89HDF"))
        return fail(ErrorKind::Unsupported, path, "there is no reader for HDF5");

    const std::string extension = extensionOf(nameOf(path));
    if (head.find_first_not_of('\0') == std::string_view::npos
        && (extension != "bin" || contains(nameOf(path), "model")))
        return corrupt(path, "it begins with zeros where its header should be");
    if (promisesTensors(path)) {
        return corrupt(path, "it does not begin as a .{} file does: its header is damaged, or it is something else",
                       extension);
    }
    return fail(ErrorKind::Unsupported, path, "there is no reader for its format");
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
    std::string wrappers;
    source = CAIRN_TRY(unwrapFully(std::move(source), task, &wrappers));
    const std::string head = CAIRN_TRY(source->head(headSize));
    const Format* format = formatOf(head);
    // JSON under a name that promises tensors is a server's error message, not a checkpoint.
    if (!format && (!looksLikeJson(head) || promisesTensors(source->path())))
        return unrecognised(source->path(), head);
    Contents contents = CAIRN_TRY(format ? format->read(source, task) : readJsonValues(source, task));
    contents.format += wrappers;
    if (!wrappers.empty())
        contents.checked.push_back(source);
    return contents;
}

Result<Contents> openFile(FileSystem& fs, const Path& path, const Task& task)
{
    if (extensionOf(nameOf(path)) == "distcp")
        return fail(ErrorKind::Unsupported, path, "it is one part of a distributed checkpoint; open its folder");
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
