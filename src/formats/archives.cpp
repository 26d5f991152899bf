// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/archives.h"
#include "base/text.h"
#include "formats/jsonvalues.h"

#include <array>

namespace cairn {
namespace {

bool isNpz(const ZipIndex& index)
{
    return std::ranges::all_of(index, [](const auto& member) { return member.first.ends_with(".npy"); });
}

struct ArchiveKind {
    bool (*matches)(const ZipIndex& index);
    Result<Contents> (*read)(const ZipIndex& index, Allowance& allowance, const Task& task);
};

constexpr std::array archiveKinds{
    ArchiveKind{isTorchArchive, readTorchArchive},   ArchiveKind{isNpz, readNpz},
    ArchiveKind{isKerasArchive, readKerasArchive},   ArchiveKind{isAgentArchive, readAgentArchive},
    ArchiveKind{isExportArchive, readExportArchive},
};

Result<Contents> readArchive(const SourcePtr& source, bool isInner, Allowance& allowance, const Task& task)
{
    const ZipIndex index = CAIRN_TRY(readZipIndex(source, allowance, task));
    // An archive in an archive is one of the first two kinds, which hold no further ones.
    const auto kinds = std::span(archiveKinds).first(isInner ? 2 : archiveKinds.size());
    const auto kind =
        std::ranges::find_if(kinds, [&](const ArchiveKind& k) { return !index.empty() && k.matches(index); });
    if (kind == kinds.end())
        return fail(ErrorKind::Unsupported, source->path(), "it is a zip archive that PyTorch did not write");
    Contents contents = CAIRN_TRY(kind->read(index, allowance, task));
    for (const auto& [name, member] : membersByPosition(index))
        contents.checked.push_back(member.data);
    if (!index.begin()->second.hasCrc && !isInner)
        contents.remarks.push_back({source->path(), FindingCode::NoChecksums,
                                    "it was saved without checksums, so changed bytes would not show"});
    return contents;
}

Result<Contents> openArchiveMember(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    const std::string head = CAIRN_TRY(source->head(16));
    if (looksLikeZip(head))
        return readArchive(source, true, allowance, task);
    return looksLikeHdf5(head) ? readHdf5(source, allowance, task) : readPickleFile(source, allowance, task);
}

} // namespace

bool looksLikeZip(std::string_view head)
{
    return head.starts_with("PK\3\4");
}

Result<Contents> readZip(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    return readArchive(source, false, allowance, task);
}

Result<> absorbMember(Contents& contents, const ZipMember& member, std::string_view prefix, Allowance& allowance,
                      const Task& task)
{
    auto inner = openArchiveMember(member.data, allowance, task);
    Task quiet = task.quiet();
    if (!inner && !allowance.wasExceeded())
        CAIRN_TRY(member.data->verify(quiet));
    return allowance.absorb(contents, CAIRN_TRY(std::move(inner)), prefix);
}

Result<Json> readJsonMember(const ZipMember& member, Allowance& allowance, const Task& task)
{
    CAIRN_TRY(allowance.require(member.data->size()));
    Task quiet = task.quiet();
    CAIRN_TRY(member.data->verify(quiet));
    return readJsonDocument(*member.data, allowance, task);
}

} // namespace cairn
