// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/plan.h"

#include "base/digest.h"
#include "base/text.h"
#include "catalog/packeddata.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace cairn {
namespace {

// In the order of the enumeration. The journal stores these.
constexpr auto operationNames = std::to_array<std::string_view>(
    {"prune",       "promote",    "compress", "restore", "pin",     "unpin", "undo",   "empty-trash",
     "note",        "keep",       "put-back", "repair",  "rank",    "strip", "export", "average",
     "incremental", "standalone", "register", "publish", "orphans", "mark"});

std::uint64_t sumOf(const std::vector<PlanItem>& items, std::uint64_t PlanItem::* field)
{
    return std::transform_reduce(items.begin(), items.end(), std::uint64_t(0), std::plus(), std::mem_fn(field));
}

} // namespace

std::string_view nameOf(Operation operation)
{
    return operationNames[std::size_t(operation)];
}

std::string_view nameOf(Compression compression)
{
    return std::array{"gzip", "pack", "delta"}[std::size_t(compression)];
}

std::optional<Operation> operationNamed(std::string_view name)
{
    const auto* found = std::ranges::find(operationNames, name);
    return found == operationNames.end() ? std::nullopt : std::optional(Operation(found - operationNames.begin()));
}

std::string_view nounFor(Operation operation)
{
    static const std::map<Operation, std::string_view> nouns{
        {Operation::Promote, "promotion"},
        {Operation::Compress, "compression"},
        {Operation::Strip, "stripping"},
        {Operation::Keep, "copying"},
        {Operation::PutBack, "return from the trash"},
        {Operation::Average, "averaging"},
        {Operation::Increment, "conversion"},
        {Operation::StandAlone, "conversion"},
        {Operation::Register, "registration"},
        {Operation::Publish, "publication"},
        {Operation::DropOrphans, "deletion of packed data"},
    };
    return nouns.contains(operation) ? nouns.at(operation) : nameOf(operation);
}

const std::map<std::string, Why>& overridableProtections()
{
    static const std::map<std::string, Why> names{
        {"best", Why::Best},         {"newest", Why::Newest},
        {"sound", Why::NewestSound}, {"resumable", Why::NewestResumable},
        {"pinned", Why::Pinned},     {"linked", Why::LinkTarget},
        {"base", Why::Base},         {"copy", Why::Copy},
    };
    return names;
}

std::string_view nameOf(Why protection)
{
    for (const auto& [name, why] : overridableProtections()) {
        if (why == protection)
            return name;
    }
    return {};
}

std::string describe(const std::vector<Reason>& reasons)
{
    std::vector<std::string> texts(reasons.size());
    std::ranges::transform(reasons, texts.begin(), &Reason::text);
    return join(texts, "; ");
}

PlanItem itemFor(const Checkpoint& checkpoint, std::vector<Reason> reasons)
{
    PlanItem item{checkpoint.path, checkpoint.bytes, std::move(reasons)};
    if (!checkpoint.companions.empty())
        item.parts = checkpoint.roots();
    return item;
}

bool Plan::removes() const
{
    return operation != Operation::Undo && std::ranges::any_of(changes, [](const RunChange& change) {
               return std::ranges::count(change.steps, StepKind::Trash, &Step::kind) > 0;
           });
}

void Plan::add(RunChange change)
{
    const auto same = std::find_if(changes.rbegin(), changes.rend(),
                                   [&](const RunChange& other) { return other.run.native() == change.run.native(); });
    if (same == changes.rend())
        return changes.push_back(std::move(change));
    same->freedBytes += change.freedBytes;
    same->isWitness = same->isWitness || change.isWitness;
    std::ranges::move(change.givesUp, std::back_inserter(same->givesUp));
    std::ranges::move(change.outsideReferences, std::back_inserter(same->outsideReferences));
    same->createsHome = same->createsHome || change.createsHome;
    std::ranges::move(change.steps, std::back_inserter(same->steps));
    std::ranges::move(change.expectations, std::back_inserter(same->expectations));
}

bool liesInAny(const Path& file, const std::set<Path>& roots)
{
    for (Path path = file; !roots.contains(path); path = path.parent_path()) {
        if (!path.has_relative_path())
            return false;
    }
    return true;
}

std::uint64_t bytesOf(const std::vector<PlanItem>& items)
{
    return sumOf(items, &PlanItem::bytes);
}

std::uint64_t bytesAfterOf(const std::vector<PlanItem>& items)
{
    return sumOf(items, &PlanItem::bytesAfter);
}

Result<std::uint64_t> sizeOfTree(FileSystem& fs, const Path& path)
{
    std::uint64_t bytes = 0;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path)))
        bytes += entry.info.type == FileType::File ? sizeWithPack(fs, entry.path) : 0;
    return bytes;
}

Result<std::string> stateOf(FileSystem& fs, const Path& path)
{
    if (!CAIRN_TRY(exists(fs, path)))
        return "absent";
    FastDigest digest;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path))) {
        digest.add(relativePath(entry.path, path).native());
        if (entry.info.type != FileType::Folder)
            digest.add(fmt::format("/{} {}/", entry.info.size, entry.info.modified));
    }
    return digest.hex();
}

Result<std::string> sampleOf(FileSystem& fs, const Path& path)
{
    FastDigest digest;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path))) {
        digest.add(relativePath(entry.path, path).native());
        if (entry.info.type != FileType::File)
            continue;
        const SourcePtr file = CAIRN_TRY(fs.open(entry.path));
        const std::uint64_t length = std::min(file->size(), 64 * KiB);
        digest.add(std::to_string(file->size()));
        digest.add(CAIRN_TRY(file->head(length)));
        digest.add(CAIRN_TRY(file->readString(file->size() - length, length)));
    }
    return digest.hex();
}

Result<> expect(FileSystem& fs, RunChange& change, const Path& path)
{
    std::string state = CAIRN_TRY(stateOf(fs, path));
    change.expectations.push_back({path, std::move(state)});
    return {};
}

Result<> expect(FileSystem& fs, RunChange& change, const Checkpoint& checkpoint)
{
    for (const Path& root : checkpoint.roots())
        CAIRN_TRY(expect(fs, change, root));
    // Validation may have taken minutes, and what it judged must be what is there now.
    for (const TreeEntry& file : checkpoint.files) {
        const auto info = statTarget(fs, file.path);
        if (file.info.type == FileType::File
            && (!info || info->size != file.info.size || info->modified != file.info.modified))
            return fail(ErrorKind::Refused, file.path, "it changed while the plan was being made; try again");
    }
    return {};
}

Result<Step> installStep(FileSystem& fs, const Path& destination, const Path& source, std::vector<CopiedFile> files)
{
    Step step{StepKind::Install, destination};
    step.files = std::move(files);
    step.source = source;
    step.sourceState = CAIRN_TRY(stateOf(fs, source));
    return step;
}

Result<Step> moveStep(FileSystem& fs, const Path& from, const Path& to)
{
    Step step{StepKind::Move, from, to};
    step.digest = CAIRN_TRY(sampleOf(fs, from));
    return step;
}

Result<Step> recordStep(FileSystem& fs, const Path& file, std::string text)
{
    Step step{StepKind::Record, file};
    if (CAIRN_TRY(exists(fs, file)))
        step.before = CAIRN_TRY(readFile(fs, file, maxRecordBytes));
    step.after = std::move(text);
    return step;
}

} // namespace cairn
