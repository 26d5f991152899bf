// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/validations.h"

#include "analysis/validate.h"
#include "api/json.h"
#include "base/digest.h"

namespace cairn {
namespace {

/// Raise the suffix when the same file would get another verdict.
constexpr const char* thisJudge = CAIRN_VERSION "/3";
constexpr Timestamp oneDay = 86400 * nanosPerSecond;
constexpr Timestamp keptFor = 180 * oneDay;

std::string digestOfText(std::string_view text)
{
    FastDigest digest;
    digest.add(text);
    return digest.hex();
}

/// It changes even if a file is rewritten and then given its old time back.
std::string stateOfFiles(FileSystem& fs, const std::vector<Path>& files)
{
    FastDigest digest;
    for (const Path& file : files) {
        const FileInfo info = statTarget(fs, file).value_or(FileInfo());
        digest.add(fmt::format("{} {} {} {}/", info.size, info.modified, info.touched, info.inode));
    }
    return digest.hex();
}

/// Of its files, and of the findings of the scan, which a validation takes over.
std::string stateOfCheckpoint(FileSystem& fs, const Checkpoint& checkpoint)
{
    std::vector<Path> files;
    for (const auto* entries : {&checkpoint.files, &checkpoint.packs})
        std::ranges::transform(*entries, std::back_inserter(files), &TreeEntry::path);
    std::string state = stateOfFiles(fs, files);
    for (const Finding& finding : checkpoint.findings) {
        if (finding.code != FindingCode::NanWeights) // a validation counts for itself
            state += ' ' + enumName(finding.code);
    }
    return state;
}

} // namespace

Validations::Validations(FileSystem& fs, Path folder, Observer observer)
    : m_fs(fs)
    , m_folder(std::move(folder))
    , m_observer(std::move(observer))
{
}

Result<Validation> Validations::read(const Checkpoint& checkpoint, const Calculator& calculator,
                                     const std::vector<std::string>& requiredKeys, Task& task)
{
    Entry entry{.judge = thisJudge, .time = now(), .ownState = stateOfCheckpoint(m_fs, checkpoint)};
    entry.validation = CAIRN_TRY(validateCheckpoint(m_fs, checkpoint, calculator, requiredKeys, task));
    // A refusal to read may end without the file changing.
    if (!requiredKeys.empty() || hasFinding(entry.validation.findings, FindingCode::Unreadable))
        return std::move(entry.validation);

    entry.otherState = stateOfFiles(m_fs, entry.validation.otherFiles);
    save(entry);
    m_observer(entry.validation);
    const std::scoped_lock lock(m_mutex);
    m_known[checkpoint.path] = {.entry = entry, .isOwn = true};
    return std::move(entry.validation);
}

Result<Validation> Validations::recent(const Checkpoint& checkpoint, LazyCalculator& calculator, Task& task)
{
    CAIRN_TRY(calculator.requireNamed(checkpoint));
    if (auto known = stillKnown(checkpoint))
        return std::move(*known);
    task.begin(checkpoint.bytes);
    return read(checkpoint, *CAIRN_TRY(calculator.get(checkpoint)), {}, task);
}

std::optional<Validation> Validations::stillKnown(const Checkpoint& checkpoint)
{
    if (const auto known = inMemory(checkpoint.path); known && stillHolds(*known, checkpoint))
        return known->entry.validation;
    if (const auto known = load(checkpoint.path); known && stillHolds(*known, checkpoint))
        return known->entry.validation;
    return std::nullopt;
}

std::vector<Validation> Validations::remembered(const Run& run)
{
    std::vector<Validation> found;
    std::map<Path, bool> hasEntries; // by the folder of the checkpoints, so that an unknown run costs one look
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const auto [folder, isNew] = hasEntries.try_emplace(checkpoint.path.parent_path());
        if (isNew)
            folder->second = !m_folder.empty() && exists(m_fs, folderFor(folder->first)).value_or(false);
        const auto isOfIt = [&](const std::optional<Known>& known) {
            return known && known->entry.validation.signature == signatureOf(checkpoint);
        };
        std::optional<Known> known = inMemory(checkpoint.path);
        if (!isOfIt(known) && folder->second)
            known = load(checkpoint.path);
        if (known && isOfIt(known))
            found.push_back(std::move(known->entry.validation));
    }
    return found;
}

Path Validations::folderFor(const Path& parent) const
{
    return m_folder / digestOfText(parent.native());
}

Path Validations::fileFor(const Path& checkpoint) const
{
    return folderFor(checkpoint.parent_path()) / digestOfText(nameOf(checkpoint));
}

std::optional<Validations::Known> Validations::inMemory(const Path& checkpoint)
{
    const std::scoped_lock lock(m_mutex);
    const auto found = m_known.find(checkpoint);
    return found == m_known.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Validations::Known> Validations::load(const Path& checkpoint)
{
    if (m_folder.empty())
        return std::nullopt;
    const Json stored = readJsonFile(m_fs, fileFor(checkpoint)).value_or(Json());
    const auto entry = json::Reader(json::Reader::UnknownKeys::Refused).read<Entry>(stored);
    if (!entry || entry->judge != thisJudge || entry->validation.path != checkpoint)
        return std::nullopt;
    const std::scoped_lock lock(m_mutex);
    return m_known[checkpoint] = {.entry = *entry};
}

bool Validations::stillHolds(const Known& known, const Checkpoint& checkpoint)
{
    const Entry& entry = known.entry;
    const Timestamp age = now() - entry.time;
    if (age < 0 || age >= oneDay)
        return false;
    // Damage may get it removed, and what it lacks may have come back.
    const bool lacksSomething = std::ranges::any_of(entry.validation.findings, &Finding::needsWhatIsElsewhere);
    if (lacksSomething || (entry.validation.verdict == Verdict::Corrupt && !known.isOwn))
        return false;
    return entry.validation.signature == signatureOf(checkpoint)
           && entry.ownState == stateOfCheckpoint(m_fs, checkpoint)
           && entry.otherState == stateOfFiles(m_fs, entry.validation.otherFiles);
}

/// It is not synced, nor atomic: a torn entry is no JSON, and so counts as none.
void Validations::save(const Entry& entry)
{
    if (m_folder.empty())
        return;
    std::call_once(m_firstSave, [this] { dropUnused(); });
    const Path path = fileFor(entry.validation.path);
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    std::ignore = m_fs.remove(path);
    if (const auto file = m_fs.create(path))
        std::ignore = (*file)->write(json::Writer()(entry).dump());
}

/// Once a day, removes the folders that nothing has been added to for long.
void Validations::dropUnused()
{
    const Path stamp = m_folder / "swept";
    if (const auto swept = m_fs.stat(stamp); swept && now() - swept->modified < oneDay)
        return;
    for (const DirEntry& entry : m_fs.list(m_folder).value_or(std::vector<DirEntry>())) {
        if (entry.name == nameOf(stamp) || now() - entry.info.modified > keptFor)
            std::ignore = removeTree(m_fs, m_folder / entry.name);
    }
    std::ignore = m_fs.create(stamp);
}

} // namespace cairn
