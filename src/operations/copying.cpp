// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/copying.h"

#include "base/text.h"
#include "catalog/contents/incremental.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "formats/spanning.h"

#include <algorithm>

namespace cairn {
namespace {

Result<std::uint64_t> sizeOfCopy(FileSystem& fs, const CopiedFile& file)
{
    if (file.bytes)
        return *file.bytes;
    const SourcePtr source = file.from.empty() ? memorySource(file.text) : CAIRN_TRY(fs.open(file.from));
    const Wrapper* wrapper = CAIRN_TRY(wrapperOf(*source));
    std::uint64_t bytes = wrapper ? CAIRN_TRY(wrapper->innerSize(*source)) : source->size();
    if (!file.others.empty()) { // its base
        Contents contents = CAIRN_TRY(openSource(source, {}));
        const std::size_t own = contents.tensors.size();
        CAIRN_TRY(addBaseTensors(fs, file.from, contents, {}));
        for (std::size_t i = own; i < contents.tensors.size(); ++i)
            bytes += contents.tensors[i].bytes();
    }
    return bytes;
}

} // namespace

CopiedFile copyOf(const Checkpoint& source, const Path& from, Path name)
{
    CopiedFile file{.name = std::move(name), .from = from};
    if (from != source.path || source.bases.empty())
        return file;
    file.others = {source.bases[0]};
    file.rewrite = [base = source.bases[0]](FileSystem& fs, const SourcePtr& dependent, ByteSink& sink,
                                            Task& task) -> Result<> {
        return writeStandAlone(dependent, CAIRN_TRY(fs.open(base)), sink, task);
    };
    return file;
}

std::vector<CopiedFile> copiesOfFiles(FileSystem& fs, const Checkpoint& source)
{
    std::vector<CopiedFile> files;
    std::set<Path> names;
    for (const TreeEntry& file : source.files) {
        const Path inner = source.nameWithin(file.path);
        const bool unpacks = !source.isFolder || isCompressedPart(nameOf(inner));
        const Path name = unpacks ? Path(withoutWrapperSuffix(inner.native())) : inner;
        if (!isWithinTemporary(inner.native()) && names.insert(name).second)
            files.push_back(copyOf(source, file.path, name));
    }
    for (const TreeEntry& model : source.isFolder ? std::vector<TreeEntry>() : source.files) {
        for (const Path& shared : externalDataOf(fs, model.path)) {
            const Path name =
                source.nameWithin(model.path).parent_path() / relativePath(shared, model.path.parent_path());
            if (const Path plain = withoutWrapperSuffix(name.native()); names.insert(plain).second)
                files.push_back(copyOf(source, shared, plain));
        }
    }
    return files;
}

bool namesItsParts(FileSystem& fs, const Checkpoint& source)
{
    const bool isSplit =
        isOneOf(extensionOf(nameOf(source.path)), {"gguf", "weights.json"}) && !source.companions.empty();
    return isSplit || (!source.isFolder && !externalDataOf(fs, source.path).empty());
}

Result<Validation> checkCopyable(const Checkpoint& source, const PlanContext& context, RunChange& change)
{
    if (const auto reason = context.unsettled(source.modified))
        return fail(ErrorKind::Refused, source.path, "it {}", reason->text);
    if (!source.bases.empty())
        CAIRN_TRY(expect(context.fs, change, source.bases[0]));
    Validation validation = CAIRN_TRY(context.validate(source));
    if (validation.verdict == Verdict::Corrupt)
        return fail(ErrorKind::Refused, source.path, "it is damaged ({})", gravestMessage(validation.findings));
    if (const auto doubt = std::ranges::find(validation.findings, FindingCode::DoubtfulBase, &Finding::code);
        doubt != validation.findings.end())
        return fail(ErrorKind::Refused, source.path, "it cannot be made whole ({})", doubt->message);
    CAIRN_TRY(expect(context.fs, change, source));
    return validation;
}

Result<std::uint64_t> requireRoom(FileSystem& fs, const Path& run, const std::vector<Step>& installs)
{
    std::uint64_t bytes = 0;
    for (const Step& install : installs) {
        for (const CopiedFile& file : std::get<InstallStep>(install.action).files)
            bytes += CAIRN_TRY(sizeOfCopy(fs, file));
    }
    if (const std::uint64_t free = CAIRN_TRY(roomIn(fs, run)); free < bytes)
        return fail(ErrorKind::NoSpace, run, "the copy needs {}, and only {} is free", formatBytes(bytes),
                    formatBytes(free));
    return bytes;
}

} // namespace cairn
