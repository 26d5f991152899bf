// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/torn.h"

#include "base/text.h"
#include "catalog/inference/vocabulary.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

/// How many files there are of each name, with `*` for its numbers.
using Parts = std::map<std::string, std::size_t>;

std::string withoutNumbers(std::string_view name)
{
    std::string text;
    for (const char c : name) {
        if (!isDigit(c))
            text += c;
        else if (!text.ends_with('*'))
            text += '*';
    }
    return text;
}

/// Files that come and go in sound saves: results, temporary files, and those named by a hash.
bool isIncidental(std::string_view path)
{
    constexpr std::size_t shortestHash = 16;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const bool isHashed =
        name.size() >= shortestHash && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    const bool isDocument = isDocumentExtension(extensionOf(name)) && !namesStateOrMarker(name);
    return isHashed || isDocument || namesScores(name) || namesUnfinished(name) || contains(name, ".tfevents.")
           || isWithinTemporary(path);
}

/// Remembers what it makes of each name, since the saves of a series repeat them.
class PartLister {
public:
    Parts partsOf(const Checkpoint& save)
    {
        Parts parts;
        std::string_view previous;
        for (const TreeEntry& file : save.files) {
            const std::string_view plain = withoutWrapperSuffix(file.path.native());
            if (std::exchange(previous, plain) == plain) // a compressed twin
                continue;
            const std::string key = withoutNumbers(withinSave(save, plain));
            const auto [known, isNew] = m_isIncidental.try_emplace(key);
            if (isNew)
                known->second = isIncidental(withinSave(save, plain));
            // An index says how many shards there are, and it may say otherwise for each save.
            if (!known->second)
                parts[key] = contains(key, "-of-") && save.isFolder ? 1 : parts[key] + 1;
        }
        return parts;
    }

private:
    static std::string_view withinSave(const Checkpoint& save, std::string_view file)
    {
        const std::string& path = save.path.native();
        if (save.isFolder && file.starts_with(path) && file.size() > path.size() && file[path.size()] == '/')
            return file.substr(path.size() + 1);
        const std::size_t folder = path.rfind('/');
        const bool isBeside = file.starts_with(std::string_view(path).substr(0, folder + 1));
        return file.substr((isBeside ? folder : path.rfind('/', folder - 1)) + 1);
    }

    std::map<std::string, bool> m_isIncidental;
};

Parts inBoth(const Parts& one, const Parts& other)
{
    Parts both;
    for (const auto& [name, count] : one) {
        if (const auto found = other.find(name); found != other.end())
            both[name] = std::min(count, found->second);
    }
    return both;
}

/// Empty if it lacks nothing.
std::string describeLack(const Parts& parts, const Parts& expected)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> missing;
    for (const auto& [name, count] : expected) {
        const auto found = parts.find(name);
        const std::size_t held = found == parts.end() ? 0 : found->second;
        if (held < count)
            missing.push_back(count == 1 ? name : fmt::format("{} of {} {}", count - held, count, name));
    }
    if (missing.size() > mostNamed) {
        missing.resize(mostNamed);
        missing.emplace_back("more");
    }
    return missing.empty() ? "" : fmt::format("it lacks {}, which its siblings have", join(missing, ", "));
}

/// People and trainers drop these from older saves on purpose.
bool isDroppedOnPurpose(const std::string& name)
{
    return roleOfFile(nameOf(Path(name))) != Role::Weights || namesStateOrMarker(name)
           || hasWord(name, {"optimizer", "optim"});
}

/// A quick test, for folders alone.
bool haveSameFileNames(const Checkpoint& one, const Checkpoint& other)
{
    const bool areLoneFolders = one.isFolder && other.isFolder && one.companions.empty() && other.companions.empty();
    const auto within = [](const Checkpoint& save) {
        return [&save](const TreeEntry& file) {
            return std::string_view(file.path.native()).substr(save.path.native().size());
        };
    };
    return areLoneFolders && std::ranges::equal(one.files, other.files, {}, within(one), within(other));
}

void markAmong(const std::vector<Checkpoint*>& saves)
{
    constexpr std::size_t longestTear = 2; // a change that lasts longer was meant
    PartLister lister;
    std::vector<Parts> parts(saves.size());
    if (std::ranges::all_of(saves, [&](const Checkpoint* save) { return haveSameFileNames(*save, *saves[0]); }))
        return;
    std::ranges::transform(saves, parts.begin(), [&](const Checkpoint* save) { return lister.partsOf(*save); });
    for (std::size_t i = 1; i < saves.size(); ++i) {
        if (parts[i] == parts[i - 1])
            continue;
        Parts expected = i > 1 ? inBoth(parts[i - 1], parts[i - 2]) : parts[0];
        std::size_t end = i;
        while (end < saves.size() && end <= i + longestTear && !describeLack(parts[end], expected).empty())
            ++end;
        if (end == i || end > i + longestTear)
            continue;
        if (end < saves.size())
            std::erase_if(expected, [](const auto& part) { return isDroppedOnPurpose(part.first); });
        for (; i < end; ++i) {
            if (const std::string lack = describeLack(parts[i], expected); !lack.empty()) {
                markIncomplete(*saves[i], lack);
                parts[i] = parts[i - 1];
            }
        }
        --i;
    }
}

/// Returns whether any of its files is named as a marker, whatever its size.
bool markIfUnfinished(Checkpoint& save)
{
    constexpr std::uint64_t largestMarker = KiB;
    bool isAnyNamedSo = false;
    for (const TreeEntry& file : save.files) {
        if (file.path.native() == save.path.native() || !namesUnfinished(nameOf(file.path)))
            continue;
        isAnyNamedSo = true;
        if (file.info.size <= largestMarker)
            markIncomplete(save, nameOf(file.path) + " says that it was never finished");
    }
    return isAnyNamedSo;
}

} // namespace

void markIncomplete(Checkpoint& save, std::string_view because)
{
    save.resumable = false;
    if (!save.hasFinding(FindingCode::Incomplete))
        save.findings.push_back(
            {Verdict::Ok, FindingCode::Incomplete, fmt::format("training cannot resume from it: {}", because)});
}

void markTornSaves(Run& run)
{
    std::map<std::string_view, std::vector<Checkpoint*>> bySeries;
    std::map<std::string_view, bool> mayHaveMarker; ///< by the names in the last save of each
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.kind != CheckpointKind::Save)
            continue;
        std::vector<Checkpoint*>& saves = bySeries[checkpoint.series];
        const bool hasNoMarker =
            !saves.empty() && haveSameFileNames(checkpoint, *saves.back()) && !mayHaveMarker[checkpoint.series];
        if (!hasNoMarker)
            mayHaveMarker[checkpoint.series] = markIfUnfinished(checkpoint);
        saves.push_back(&checkpoint);
    }
    for (const auto& [series, saves] : bySeries) {
        // A script's own payload may be anything.
        const auto hasParts = [](const Checkpoint* save) { return save->files.size() > 1 && !save->mayLackTensors; };
        if (std::ranges::any_of(saves, hasParts))
            markAmong(saves);
    }
}

} // namespace cairn
