// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/foreign.h"

#include "base/text.h"
#include "formats/roles.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace cairn {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t sampleSize = 512;

struct Signature {
    std::string_view magic;
    std::string_view cause;
};

constexpr auto signatures = std::to_array<Signature>({
    {"\xfd\x37zXZ\0"sv, "it is compressed with xz; decompress it first"},
    {"\x5d\0\0"sv, "it looks compressed with lzma; decompress it first"},
    {"BZh", "it is compressed with bzip2; decompress it first"},
    {"\x04\x22\x4d\x18", "it is compressed with lz4; decompress it first"},
    {"\x02\x21\x4c\x18", "it is compressed with lz4; decompress it first"},
    {"LZIP", "it is compressed with lzip; decompress it first"},
    {"\x89LZO", "it is compressed with lzop; decompress it first"},
    {"\x1f\x9d", "it is compressed with compress; decompress it first"},
    {"\xff\x06\0\0sNaPpY"sv, "it is compressed with Snappy; decompress it first"},
    {"\x50\x2a\x4d\x18", "it begins with a skippable frame, as pzstd writes; decompress it first"},
    {"ZF0x", "there is no reader for joblib's compressed files"},
    {"7z\xbc\xaf\x27\x1c", "it is a 7z archive; extract it first"},
    {"Rar!\x1a\x07", "it is a RAR archive; extract it first"},
    {"PK\7\x08", "it is one part of a split zip archive"},
    {"PK\5\6", "it is a zip archive that PyTorch did not write"},
    {"age-encryption.org/", "it is encrypted with age; decrypt it first"},
    {"-----BEGIN AGE ", "it is encrypted with age; decrypt it first"},
    {"-----BEGIN PGP ", "it is encrypted with OpenPGP; decrypt it first"},
    {"Salted__", "it is encrypted with openssl; decrypt it first"},
    {"U2FsdGVkX1", "it is encrypted with openssl; decrypt it first"},
    {"\0GITCRYPT"sv, "it is encrypted with git-crypt; unlock its repository first"},
    {"$ANSIBLE_VAULT;", "it is encrypted with ansible-vault; decrypt it first"},
    {"RCLONE\0\0"sv, "it is encrypted with rclone; decrypt it first"},
    {"/annex/objects/", "it is a git-annex pointer, not the data; fetch it with `git annex get`"},
    {"outs:", "it is a DVC pointer, not the data; fetch it with `dvc pull`"},
    {"\x89HDF", "it looks like HDF5 whose start is damaged"},
    {"SQLite format 3", "there is no reader for SQLite databases"},
    {"<?xml", "there is no reader for XML"},
});

unsigned byteAt(std::string_view head, std::size_t index)
{
    return index < head.size() ? static_cast<unsigned char>(head[index]) : 0;
}

/// A message starts with the packet that holds its session key: a tag, a length and a version.
bool looksLikeOpenPgp(std::string_view head)
{
    const unsigned tag = byteAt(head, 0);
    const bool hasLongLength = tag == 0x85 || (tag == 0xc1 && byteAt(head, 1) >= 192);
    const unsigned version = byteAt(head, hasLongLength ? 3 : 2);
    const bool isKeyPacket = tag == 0x84 || tag == 0x85 || tag == 0x8c || tag == 0xc1 || tag == 0xc3;
    return isKeyPacket && version >= 3 && version <= 6;
}

bool looksLikeZlib(std::string_view head)
{
    return byteAt(head, 0) == 0x78 && (byteAt(head, 0) * 256 + byteAt(head, 1)) % 31 == 0;
}

/// A map whose first key is a short string.
bool looksLikeMsgpack(std::string_view head)
{
    const bool isSmallMap = byteAt(head, 0) >> 4 == 0x8;
    const bool isLargeMap = byteAt(head, 0) == 0xde;
    const std::size_t key = isLargeMap ? 3 : 1;
    return (isSmallMap || isLargeMap) && byteAt(head, key) >> 5 == 0x5 && byteAt(head, key + 1) < 0x80;
}

/// Field 1 is a version, as in ONNX, or a message whose own field 1 is a name.
bool looksLikeProtobuf(std::string_view head)
{
    if (byteAt(head, 0) == 0x08)
        return byteAt(head, 1) < 0x20 && byteAt(head, 2) % 8 == 2;
    std::size_t lengthEnd = 1;
    while (byteAt(head, lengthEnd) >= 0x80)
        ++lengthEnd;
    return byteAt(head, 0) == 0x0a && byteAt(head, lengthEnd + 1) == 0x0a;
}

/// 512 random bytes take about 220 different values.
bool looksRandom(std::string_view head)
{
    std::bitset<256> seen;
    for (const char c : head)
        seen.set(static_cast<unsigned char>(c));
    return seen.count() > 190;
}

std::string_view foreignCause(std::string_view head)
{
    for (const Signature& signature : signatures) {
        if (head.starts_with(signature.magic))
            return signature.cause;
    }
    if (contains(head, ".git/annex/objects/"))
        return "it is a git-annex pointer, not the data; fetch it with `git annex get`";
    if (contains(head, "\nouts:"))
        return "it is a DVC pointer, not the data; fetch it with `dvc pull`";
    if (looksLikeOpenPgp(head))
        return "it looks encrypted with OpenPGP; decrypt it first";
    if (looksLikeZlib(head))
        return "it looks compressed with zlib, as joblib does it, and there is no reader for that";
    if (looksLikeMsgpack(head))
        return "it looks like msgpack that Flax did not write";
    if (looksLikeProtobuf(head))
        return "it looks like a protobuf message other than ONNX, and there is no reader for that";
    if (looksRandom(head))
        return "its bytes look random and have no known header: it may be encrypted or compressed";
    return "it has no header that Cairn knows, so there is no reader for its format";
}

bool isErrorPage(std::string_view head)
{
    const std::string text = lowered(trimmed(head));
    const bool isHtml = text.starts_with("<!doctype html") || text.starts_with("<html");
    return isHtml || (text.starts_with("<?xml") && containsAny(text, {"<error>", "<html"}));
}

bool isZeros(std::string_view bytes)
{
    return bytes.empty() || (bytes[0] == '\0' && bytes.substr(1) == bytes.substr(0, bytes.size() - 1));
}

Failure beginsWithZeros(ByteSource& source, const Task& task)
{
    const Path& path = source.path();
    const bool mayBeRawData = extensionOf(nameOf(path)) == "bin" && !contains(nameOf(path), "model");
    if (mayBeRawData)
        return fail(ErrorKind::Unsupported, path, "{}", foreignCause({}));
    for (std::uint64_t offset = 0; offset < source.size(); offset += MiB) {
        CAIRN_TRY(task.check());
        const std::string block = CAIRN_TRY(source.readString(offset, std::min(MiB, source.size() - offset)));
        if (isZeros(block))
            continue;
        // HDF5, for one, may leave room for another program's header.
        const std::string_view data = std::string_view(block).substr(block.find_first_not_of('\0'), sampleSize);
        return fail(ErrorKind::Unsupported, path, "it begins with zeros, and after them {}", foreignCause(data));
    }
    return corrupt(path, "it holds nothing but zeros");
}

} // namespace

Failure unrecognised(ByteSource& source, const Task& task)
{
    const Path& path = source.path();
    const std::string head = CAIRN_TRY(source.head(sampleSize));
    if (head.empty())
        return corrupt(path, "the file is empty");
    if (isZeros(head))
        return beginsWithZeros(source, task);
    if (isErrorPage(head))
        return corrupt(path, "it is a web page, probably from a download that failed");
    if (head.starts_with("version https://git-lfs")) {
        return Failure(Error{.kind = ErrorKind::Corrupt,
                             .path = path,
                             .cause = "it is a Git LFS pointer, not the data; fetch it with `git lfs pull`",
                             .needsWhatIsElsewhere = true});
    }
    return fail(ErrorKind::Unsupported, path, "{}", foreignCause(head));
}

bool isPointer(std::string_view head)
{
    return head.starts_with("version https://git-lfs") || contains(foreignCause(head), "pointer");
}

} // namespace cairn
