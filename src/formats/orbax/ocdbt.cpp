// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "codec/checksums.h"
#include "codec/zstddecoder.h"
#include "formats/foreign.h"
#include "formats/orbax/store.h"

namespace cairn::orbax {
namespace {

using Numbers = std::vector<std::uint64_t>;

constexpr std::string_view manifestMagic = "\x0c\xdb\x3a\x2a";
constexpr std::string_view nodeMagic = "\x0c\xdb\x20\xde";

struct DataFile {
    std::string name;
    std::string base; ///< what the names in its own nodes start with
};

/// The body of a manifest or a node. Each field of its entries is a column.
struct Body {
    Body(SourcePtr decoded, Allowance& spendFrom)
        : bytes(std::move(decoded))
        , in(*bytes)
        , allowance(spendFrom)
    {
    }

    Failure damaged() const { return corrupt(in.path(), "its list of keys or files is damaged"); }

    Result<Numbers> column(std::uint64_t count)
    {
        if (count > in.remaining())
            return damaged();
        CAIRN_TRY(allowance.spend(count * sizeof(std::uint64_t)));
        Numbers numbers(count);
        for (std::uint64_t& number : numbers)
            number = CAIRN_TRY(in.varint());
        return numbers;
    }

    /// Texts that each begin with part of the one before. With `marks`, a column of lengths within them comes too.
    Result<std::vector<std::string>> texts(Numbers* marks)
    {
        const std::uint64_t count = CAIRN_TRY(in.varint());
        const Numbers shared = CAIRN_TRY(column(count - std::min<std::uint64_t>(count, 1)));
        const Numbers own = CAIRN_TRY(column(count));
        if (marks)
            *marks = CAIRN_TRY(column(count));
        std::vector<std::string> texts;
        for (std::size_t i = 0; i < count; ++i) {
            std::string text = i == 0 ? std::string() : texts.back().substr(0, shared[i - 1]);
            text += CAIRN_TRY(in.take(own[i]));
            CAIRN_TRY(allowance.spend(KiB / 2 + 2 * text.size()));
            texts.push_back(std::move(text));
        }
        return texts;
    }

    Result<std::vector<DataFile>> files(const std::string& base)
    {
        Numbers baseLengths;
        std::vector<DataFile> files;
        for (const std::string& name : CAIRN_TRY(texts(&baseLengths))) {
            CAIRN_TRY(allowance.spend(2 * base.size()));
            files.push_back({base + name, base + name.substr(0, baseLengths[files.size()])});
        }
        return files;
    }

    SourcePtr bytes;
    ByteReader in;
    Allowance& allowance;
};

class OcdbtReader {
public:
    OcdbtReader(Parts& parts, const std::string& place, Allowance& allowance, const Task& task)
        : m_parts(parts)
        , m_place(place)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Store> read()
    {
        const SourcePtr manifest = CAIRN_TRY(open(m_place + "manifest.ocdbt"));
        if (!manifestMagic.starts_with(CAIRN_TRY(manifest->head(4))))
            return unrecognised(*manifest, m_task);
        Body body(CAIRN_TRY(bodyOf(*manifest, manifestMagic)), m_allowance);
        CAIRN_TRY(skipConfiguration(body.in));
        const std::vector<DataFile> files = CAIRN_TRY(body.files(m_place));
        const std::uint64_t versions = CAIRN_TRY(body.in.varint());
        CAIRN_TRY(body.column(versions));  // their numbers
        CAIRN_TRY(body.in.skip(versions)); // their heights
        const std::vector<Place> roots = CAIRN_TRY(readPlaces(body, files, versions));
        if (roots.empty())
            return body.damaged();
        if (roots.back().length != UINT64_MAX) // an empty tree has no root
            CAIRN_TRY(readNode(roots.back(), {}, deepest));
        return std::move(m_store);
    }

private:
    static constexpr unsigned deepest = 64;

    struct Place {
        DataFile file;
        std::uint64_t offset = 0;
        std::uint64_t length = 0;
    };

    Result<SourcePtr> open(const std::string& name)
    {
        SourcePtr source = CAIRN_TRY(m_parts.open(name, "its OCDBT index"));
        if (m_admitted.insert(name).second)
            m_allowance.admit(*source);
        return source;
    }

    /// Checks the header and the CRC, and takes off the compression.
    Result<SourcePtr> bodyOf(ByteSource& framed, std::string_view magic)
    {
        constexpr std::uint64_t crcSize = 4;
        const Path& path = framed.path();
        ByteReader in(framed, magic.size());
        const auto length = CAIRN_TRY(in.number<std::uint64_t>());
        const std::uint64_t version = CAIRN_TRY(in.varint());
        const std::uint64_t compression = CAIRN_TRY(in.varint());
        if (CAIRN_TRY(framed.head(magic.size())) != magic || length < in.position() + crcSize
            || length > maxHeaderBytes)
            return corrupt(path, "the header of its OCDBT index is damaged");
        CAIRN_TRY(m_allowance.spend(length));
        const std::string bytes = CAIRN_TRY(framed.readString(0, length));
        if (crc32c(Bytes(bytes).first(length - crcSize)) != loadLittle<std::uint32_t>(bytes, length - crcSize))
            return corrupt(path, "the CRC of its OCDBT index does not match");
        if (version != 0 || compression > 1)
            return fail(ErrorKind::Unsupported, path, "there is no reader for this version of OCDBT");
        SourcePtr stored = memorySource(bytes.substr(in.position(), length - crcSize - in.position()), path);
        if (compression == 0)
            return stored;
        const auto decoder = zstdDecoder(stored);
        std::string body;
        for (std::string block(16 * KiB, '\0'); const std::size_t count = CAIRN_TRY(decoder->decode(block));) {
            CAIRN_TRY(m_allowance.spend(2 * count));
            body.append(block, 0, count);
        }
        return memorySource(std::move(body), path);
    }

    static Result<> skipConfiguration(ByteReader& in)
    {
        CAIRN_TRY(in.skip(16)); // its id
        if (CAIRN_TRY(in.varint()) != 0)
            return fail(ErrorKind::Unsupported, in.path(), "there is no reader for OCDBT's numbered manifests");
        CAIRN_TRY(in.varint());                              // the largest inline value
        CAIRN_TRY(in.varint());                              // the largest node
        CAIRN_TRY(in.skip(1));                               // the arity of the tree of versions
        return in.skip(CAIRN_TRY(in.varint()) == 0 ? 0 : 4); // zstd has a level
    }

    /// The lengths come last, unless they are known.
    Result<std::vector<Place>> readPlaces(Body& body, const std::vector<DataFile>& files, std::uint64_t count,
                                          const Numbers* knownLengths = nullptr)
    {
        const Numbers ids = CAIRN_TRY(body.column(count));
        const Numbers offsets = CAIRN_TRY(body.column(count));
        const Numbers lengths = knownLengths ? *knownLengths : CAIRN_TRY(body.column(count));
        std::vector<Place> places;
        for (std::size_t i = 0; i < count; ++i) {
            if (ids[i] >= files.size())
                return body.damaged();
            CAIRN_TRY(m_allowance.spend(2 * files[ids[i]].name.size()));
            places.push_back({files[ids[i]], offsets[i], lengths[i]});
        }
        return places;
    }

    Result<SourcePtr> bytesAt(const Place& place)
    {
        return sliceSource(CAIRN_TRY(open(place.file.name)), place.offset, place.length);
    }

    Result<> readNode(const Place& place, const std::string& prefix, unsigned heightOfParent)
    {
        CAIRN_TRY(m_task.check());
        CAIRN_TRY(m_allowance.spend(16 * KiB));
        Body body(CAIRN_TRY(bodyOf(*CAIRN_TRY(bytesAt(place)), nodeMagic)), m_allowance);
        const unsigned height = CAIRN_TRY(body.in.number<std::uint8_t>());
        if (height >= heightOfParent)
            return body.damaged();
        const std::vector<DataFile> files = CAIRN_TRY(body.files(place.file.base));
        if (height == 0)
            return readLeaf(body, files, prefix);
        Numbers commonLengths;
        const std::vector<std::string> keys = CAIRN_TRY(body.texts(&commonLengths));
        const std::vector<Place> children = CAIRN_TRY(readPlaces(body, files, keys.size()));
        for (std::size_t i = 0; i < keys.size(); ++i)
            CAIRN_TRY(readNode(children[i], prefix + keys[i].substr(0, commonLengths[i]), height));
        return {};
    }

    Result<> readLeaf(Body& body, const std::vector<DataFile>& files, const std::string& prefix)
    {
        const std::vector<std::string> keys = CAIRN_TRY(body.texts(nullptr));
        const Numbers lengths = CAIRN_TRY(body.column(keys.size()));
        const Numbers isElsewhere = CAIRN_TRY(body.column(keys.size()));
        Numbers lengthsElsewhere;
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (isElsewhere[i])
                lengthsElsewhere.push_back(lengths[i]);
        }
        const std::vector<Place> places =
            CAIRN_TRY(readPlaces(body, files, lengthsElsewhere.size(), &lengthsElsewhere));
        auto place = places.begin();
        for (std::size_t i = 0; i < keys.size(); ++i) {
            CAIRN_TRY(m_allowance.spend(prefix.size()));
            const SourcePtr value =
                CAIRN_TRY(isElsewhere[i] ? bytesAt(*place++) : sliceSource(body.bytes, body.in.position(), lengths[i]));
            CAIRN_TRY(body.in.skip(isElsewhere[i] ? 0 : lengths[i]));
            m_store[prefix + keys[i]] = {value->path(), value->size(), [value] { return Result<SourcePtr>(value); },
                                         true, value->allowsConcurrentReads()};
        }
        return {};
    }

    Parts& m_parts;
    const std::string& m_place;
    Allowance& m_allowance;
    const Task& m_task;
    std::set<std::string> m_admitted;
    Store m_store;
};

} // namespace

Result<Store> readOcdbt(Parts& parts, const std::string& place, Allowance& allowance, const Task& task)
{
    return OcdbtReader(parts, place, allowance, task).read();
}

} // namespace cairn::orbax
