// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/parts.h"

#include "codec/wrapper.h"
#include "formats/foreign.h"
#include "formats/standins.h"

#include <utility>

namespace cairn {

Parts::Parts(FileSystem& fs, Path folder, const FileNames* files, const Task& task)
    : m_fs(fs)
    , m_folder(std::move(folder))
    , m_files(files)
    , m_task(task.quiet())
{
}

Path Parts::find(const std::string& name) const
{
    if (m_files && m_files->contains(name))
        return m_files->at(name);
    for (const std::string_view suffix : wrapperSuffixes()) {
        if (Path file = m_folder / (name + std::string(suffix)); !m_fs.stat(file).failedAs(ErrorKind::NotFound))
            return file;
    }
    return {};
}

Result<SourcePtr> Parts::open(const std::string& name, std::string_view listedBy)
{
    const std::string plain = Path(name).lexically_normal().native();
    if (!staysInside(plain) || plain.find('\0') != std::string::npos)
        return fail(ErrorKind::Unsupported, m_folder / listedBy, "it names '{}', which lies outside its folder", name);
    claim(plain);
    if (const auto known = m_opened.find(plain); known != m_opened.end())
        return known->second;
    const Path file = find(plain);
    if (file.empty())
        return missing(plain, listedBy);
    SourcePtr source = CAIRN_TRY(openPart(m_fs, file, m_task));
    if (source->size() < KiB && isPointer(CAIRN_TRY(source->head(KiB))))
        return unrecognised(*source, m_task);
    if (hasWrapperSuffix(file.native()))
        m_checked.push_back(source);
    return m_opened[plain] = std::move(source);
}

Failure Parts::missing(const std::string& name, std::string_view listedBy) const
{
    const Path file = m_folder / name;
    for (const DirEntry& entry : m_fs.list(file.parent_path()).value_or(std::vector<DirEntry>())) {
        if (entry.name != nameOf(file) && withoutForeignSuffixes(entry.name) == nameOf(file))
            return fail(ErrorKind::Unsupported, file, "it is there only as {}; unpack that first", entry.name);
    }
    // The other files of a folder go with it. One beside a lone file may only have been left behind.
    return Failure(Error{.kind = ErrorKind::Corrupt,
                         .path = file,
                         .cause = fmt::format("this part is missing; {} lists it", nameOf(Path(listedBy))),
                         .needsWhatIsElsewhere = m_files == nullptr});
}

std::vector<std::string> Parts::namesUnder(const std::string& prefix) const
{
    std::vector<std::string> names;
    if (!m_files)
        return names;
    for (auto file = m_files->lower_bound(prefix); file != m_files->end() && file->first.starts_with(prefix); ++file)
        names.push_back(file->first);
    return names;
}

std::vector<SourcePtr> Parts::takeChecked()
{
    return std::exchange(m_checked, {});
}

Result<SourcePtr> openPart(FileSystem& fs, const Path& file, const Task& task)
{
    SourcePtr source = CAIRN_TRY(fs.open(file));
    const Wrapper* wrapper = hasWrapperSuffix(file.native()) ? CAIRN_TRY(wrapperOf(*source)) : nullptr;
    return wrapper ? unwrap(source, *wrapper, task) : source;
}

std::string placeOf(const std::string& name)
{
    return name.substr(0, name.rfind('/') + 1);
}

} // namespace cairn
