// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/staging.h"

#include "base/digest.h"
#include "catalog/state/runstate.h"
#include "codec/gzipwriter.h"
#include "codec/pack/restorer.h"
#include "codec/wrapper.h"
#include "formats/open.h"

namespace cairn {
namespace {

using Producer = std::function<Result<>(ByteSink&)>;

class DigestingSink final : public ByteSink {
public:
    DigestingSink(ByteSink& sink, FastDigest& digest)
        : m_sink(sink)
        , m_digest(digest)
    {
    }

    Result<> write(Bytes bytes) override
    {
        m_digest.add(bytes);
        return m_sink.write(bytes);
    }

private:
    ByteSink& m_sink;
    FastDigest& m_digest;
};

/// Returns the digest of what it wrote.
Result<std::string> writeAndMatch(FileSystem& fs, const Path& from, const Path& to, const FileInfo& like, Task& task,
                                  const Producer& produce)
{
    FastDigest written;
    CAIRN_TRY(writeDurably(fs, to, like, [&](ByteSink& file) {
        DigestingSink sink(file, written);
        return produce(sink);
    }));
    CAIRN_TRY(requireMatch(from, CAIRN_TRY(digestOf(*CAIRN_TRY(fs.open(to)), task)) == written.hex()));
    return written.hex();
}

Result<std::string> copyFile(FileSystem& fs, const SourcePtr& source, bool unwraps, const Path& to,
                             const FileInfo& like, Task& task)
{
    const Wrapper* wrapper = unwraps ? CAIRN_TRY(wrapperOf(*source)) : nullptr;
    return writeAndMatch(fs, source->path(), to, like, task, [&](ByteSink& sink) {
        const auto pass = [&](Bytes block) { return sink.write(block); };
        return wrapper ? forEachUnwrappedBlock(source, *wrapper, task, pass) : forEachBlock(*source, task, pass);
    });
}

Result<std::string> rewriteFile(FileSystem& fs, const SourcePtr& source, const CopiedFile& file, const Path& to,
                                const FileInfo& like, Task& task)
{
    const auto rewrite = [&](ByteSink& sink) { return file.rewrite(fs, source, sink, task); };
    std::string digest = CAIRN_TRY(writeAndMatch(fs, source->path(), to, like, task, rewrite));
    CAIRN_TRY(openFile(fs, to, task));
    return digest;
}

/// What the umask, the group and any default ACL make of a new file there.
Result<FileInfo> attributesOfNewFile(FileSystem& fs, const Path& path)
{
    CAIRN_TRY(makeFolders(fs, path.parent_path()));
    CAIRN_TRY(CAIRN_TRY(fs.create(path))->finish());
    const FileInfo info = CAIRN_TRY(fs.stat(path));
    CAIRN_TRY(fs.remove(path));
    return info;
}

std::string combined(const std::map<Path, std::string>& digests)
{
    FastDigest all;
    for (const auto& [name, digest] : digests)
        all.add(name.native() + '/' + digest);
    return all.hex();
}

} // namespace

Path stagingFolder(const Path& run)
{
    return stateFolder(run) / "staging";
}

Result<> makeFoldersLike(FileSystem& fs, const Path& folder, const Path& like)
{
    if (folder.filename() != like.filename() || CAIRN_TRY(exists(fs, folder)))
        return makeFolders(fs, folder);
    CAIRN_TRY(makeFoldersLike(fs, folder.parent_path(), like.parent_path()));
    CAIRN_TRY(fs.makeFolder(folder, like));
    return fs.syncFolder(folder.parent_path());
}

Result<> moveInto(FileSystem& fs, const Path& from, const Path& to)
{
    CAIRN_TRY(makeFoldersLike(fs, to.parent_path(), from.parent_path()));
    return moveDurably(fs, from, to);
}

Result<> writeDurably(FileSystem& fs, const Path& path, const FileInfo& like,
                      const std::function<Result<>(WritableFile&)>& produce)
{
    const auto file = CAIRN_TRY(fs.create(path));
    CAIRN_TRY(fs.setAttributes(path, like)); // before the data, which may be private
    CAIRN_TRY(produce(*file));
    CAIRN_TRY(file->finish());
    return fs.setAttributes(path, like);
}

Result<> requireMatch(const Path& original, const Result<bool>& same)
{
    if (same.failedAs(ErrorKind::Corrupt) || !CAIRN_TRY(same))
        return fail(ErrorKind::Refused, original,
                    "what was written from it did not read back the same, so it stays as it is");
    return {};
}

Result<std::string> stageCopy(FileSystem& fs, const Step& step, const Path& staged, Task& task)
{
    const auto& install = std::get<InstallStep>(step.action);
    // A file made from text takes after the copied ones, so that the copy does not look as if still being written.
    FileInfo like = install.files.at(0).from.empty() ? CAIRN_TRY(statTarget(fs, install.source)) : FileInfo();
    like.mode &= 0666;
    for (const CopiedFile& file : install.files)
        like = file.from.empty() ? like : CAIRN_TRY(statTarget(fs, file.from));
    std::map<Path, std::string> digests;
    for (const CopiedFile& file : install.files) {
        const Path to = file.name.empty() ? staged : staged / file.name;
        const std::string text = file.lateText ? CAIRN_TRY(file.lateText(fs, task)) : file.text;
        const SourcePtr source = file.from.empty() ? memorySource(text, step.path) : CAIRN_TRY(fs.open(file.from));
        FileInfo own = file.from.empty() ? like : CAIRN_TRY(statTarget(fs, file.from));
        if (install.isOrdinary) {
            const FileInfo fresh = CAIRN_TRY(attributesOfNewFile(fs, to));
            std::tie(own.mode, own.owner, own.group) = std::tie(fresh.mode, fresh.owner, fresh.group);
        }
        const bool unwraps = nameOf(file.name.empty() ? step.path : file.name) != nameOf(file.from);
        CAIRN_TRY(makeFolders(fs, to.parent_path()));
        digests[relativePath(to, staged)] = CAIRN_TRY(file.rewrite ? rewriteFile(fs, source, file, to, own, task)
                                                                   : copyFile(fs, source, unwraps, to, own, task));
        CAIRN_TRY(fs.syncFolder(to.parent_path()));
    }
    return combined(digests);
}

Result<std::string> stageBuilt(FileSystem& fs, const InstallStep& step, const Path& staged,
                               const InstallStep::StagedPlaces& others, Task& task)
{
    CAIRN_TRY(makeFolders(fs, staged.parent_path()));
    CAIRN_TRY(step.build(fs, staged, others, task));
    CAIRN_TRY(fs.syncFolder(staged.parent_path()));
    return digestOfTree(fs, staged, task);
}

Result<> stageCompressed(FileSystem& fs, const Path& from, const Path& staged, int level, Task& task)
{
    const SourcePtr source = CAIRN_TRY(fs.open(from));
    CAIRN_TRY(writeDurably(fs, staged, CAIRN_TRY(fs.stat(from)),
                           [&](ByteSink& sink) { return writeGzip(*source, sink, level, task); }));
    return requireMatch(from, unwrapsTo(CAIRN_TRY(fs.open(staged)), source, task));
}

Result<> stageUnwrapped(FileSystem& fs, const Path& from, const Path& staged, Task& task)
{
    const SourcePtr source = CAIRN_TRY(fs.open(from));
    const FileInfo like = CAIRN_TRY(fs.stat(from));
    if (CAIRN_TRY(wrapperOf(*source)) != &packWrapper()) {
        CAIRN_TRY(copyFile(fs, source, true, staged, like, task));
        return {};
    }
    const auto packed = CAIRN_TRY(pack::Reader::open(source));
    pack::Restorer restorer(packed, task);
    CAIRN_TRY(writeDurably(fs, staged, like, [&](WritableFile& file) { return restorer.write(file); }));
    const Result<bool> same = restorer.matches(CAIRN_TRY(fs.open(staged)));
    if (same && !*same)
        CAIRN_TRY(packed->verify(task)); // names the damage, if the pack is to blame and not the disk
    return requireMatch(from, same);
}

Result<std::string> digestOfTree(FileSystem& fs, const Path& path, const Task& task)
{
    Task quiet = task.quiet();
    std::map<Path, std::string> digests;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path))) {
        if (entry.info.type != FileType::Folder)
            digests[relativePath(entry.path, path)] = entry.info.type == FileType::File
                                                          ? CAIRN_TRY(digestOf(*CAIRN_TRY(fs.open(entry.path)), quiet))
                                                          : "link";
    }
    return combined(digests);
}

} // namespace cairn
