// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/standins.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"

namespace cairn {
namespace {

/// Checksums, signatures and locks also take the name of a file and add a suffix.
constexpr std::uint64_t largestSidecar = KiB;

bool namesPartOfCheckpoint(std::string_view name)
{
    return hasCheckpointExtension(name) || name.ends_with(".json") || isOneOf(name, {".metadata", "checkpoint"});
}

/// Some trainers save a torch file as `model.zip` or `model.tar`.
bool holdsTorchSave(FileSystem& fs, const Path& file)
{
    const auto source = fs.open(file);
    return source && isTorchFile(**source).value_or(false);
}

bool holdsOpaqueData(FileSystem& fs, const Path& file)
{
    const auto source = fs.open(file);
    return source && (*source)->size() > largestSidecar && !isTensorFile(**source).value_or(true);
}

/// The name of the checkpoint file to which `name` adds one suffix of an unknown kind. Empty if there is none.
std::string beforeUnknownSuffix(const std::string& name)
{
    const std::string base = nameOf(Path(name));
    const std::string original = base.substr(0, base.rfind('.'));
    const std::string extension = extensionOf(base);
    const bool hasOwnMeaning = namesPartOfCheckpoint(base) || isCompanionExtension(extension)
                               || isOneOf(extension, {"index", "meta", "crc"}) || contains(base, ".data-");
    if (hasOwnMeaning || !hasCheckpointExtension(original))
        return {};
    return name.substr(0, name.size() - base.size()) + original;
}

} // namespace

StandIns standInsAmong(FileSystem& fs, const FileNames& files)
{
    StandIns found;
    std::map<std::string, std::vector<Path>> suffixed; // by the name of the original
    for (const auto& [name, file] : files) {
        const std::string base = nameOf(Path(name));
        const std::string original(withoutForeignSuffixes(base));
        if (original == base) {
            if (const std::string whole = beforeUnknownSuffix(name); !whole.empty() && !files.contains(whole))
                suffixed[whole].push_back(file);
        } else if (holdsTorchSave(fs, file)) {
            continue;
        } else if (namesPartOfCheckpoint(original)) {
            found.parts.try_emplace(name.substr(0, name.size() - base.size()) + original, file);
        } else if (!isCompanionExtension(extensionOf(original))) {
            found.archives.push_back(file);
        }
    }
    for (const auto& [whole, candidates] : suffixed) {
        const auto opaque =
            std::ranges::find_if(candidates, [&](const Path& file) { return holdsOpaqueData(fs, file); });
        if (opaque == candidates.end())
            continue;
        found.parts.try_emplace(whole, *opaque);
        if (candidates.size() > 1)
            found.splitParts.insert(candidates.begin(), candidates.end());
    }
    return found;
}

std::string_view withoutForeignSuffixes(std::string_view name)
{
    for (;;) {
        name = withoutWrapperSuffix(name);
        // extensionOf() takes nothing that starts with a digit.
        const std::string extension = lowered(name).ends_with(".7z") ? "7z" : extensionOf(name);
        const bool compresses = isOneOf(extension, {"xz", "lzma", "bz2", "bz3", "lz4", "lz", "lzo", "br", "sz", "z",
                                                    "zlib", "zstd", "gzip", "znn"});
        const bool archives = isOneOf(extension, {"7z", "rar", "zip", "tar", "tgz", "txz", "tbz2", "tzst"});
        const bool encrypts =
            isOneOf(extension, {"gpg", "pgp", "asc", "age", "enc", "encrypted", "aes", "crypt", "cpt", "vault"});
        if (!compresses && !archives && !encrypts && extension != "dvc")
            return name;
        name.remove_suffix(extension.size() + 1);
    }
}

bool isCompanionExtension(std::string_view extension)
{
    return isOneOf(extension, {"md", "txt", "log", "yaml", "yml", "csv", "jsonl", "py", "png", "jpg", "html", "jinja"});
}

} // namespace cairn
