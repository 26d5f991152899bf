// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/wrapper.h"

#include "base/bytereader.h"
#include "base/parallel.h"
#include "base/text.h"
#include "codec/inflater.h"
#include "codec/pack/reader.h"
#include "codec/zstddecoder.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

/// The trailer has the size modulo 4 GiB, and gzip never shrinks by unpacking.
Result<std::uint64_t> gzipInnerSize(ByteSource& input)
{
    std::uint64_t size = loadLittle<std::uint32_t>(
        CAIRN_TRY(input.readString(input.size() - std::min(input.size(), std::uint64_t(4)), 4)));
    while (size + 4096 * MiB / 2 < input.size())
        size += 4096 * MiB;
    return size;
}

/// The best that zstd can do, and better than gzip can. Only a wrapper inside another passes it.
constexpr std::uint64_t bestWrapperRatio = 32'768;

/// Refuses to give more than a file of that size on disk may stand for.
class BoundedDecoder final : public Decoder {
public:
    BoundedDecoder(std::unique_ptr<Decoder> decoder, SourcePtr input, std::uint64_t decoded = 0)
        : m_decoder(std::move(decoder))
        , m_input(std::move(input))
        , m_decoded(decoded)
    {
    }

    std::unique_ptr<Decoder> clone() const override
    {
        auto copy = m_decoder->clone();
        return copy ? std::make_unique<BoundedDecoder>(std::move(copy), m_input, m_decoded) : nullptr;
    }

    Result<std::size_t> decode(MutableBytes out) override
    {
        const std::size_t count = CAIRN_TRY(m_decoder->decode(out));
        m_decoded += count;
        if (m_decoded / bestWrapperRatio > m_input->storedSize())
            return fail(ErrorKind::Unsupported, m_input->path(),
                        "it expands past the limit of {} times its size on disk", bestWrapperRatio);
        return count;
    }

private:
    std::unique_ptr<Decoder> m_decoder;
    SourcePtr m_input;
    std::uint64_t m_decoded;
};

/// What is inside a wrapper, which takes only the room of the wrapper on disk.
class UnwrappedSource final : public ByteSource {
public:
    UnwrappedSource(SourcePtr decoded, std::uint64_t storedSize)
        : m_decoded(std::move(decoded))
        , m_storedSize(storedSize)
    {
    }

    const Path& path() const override { return m_decoded->path(); }
    std::uint64_t size() const override { return m_decoded->size(); }
    std::uint64_t storedSize() const override { return m_storedSize; }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override { return m_decoded->read(offset, out); }

private:
    SourcePtr m_decoded;
    std::uint64_t m_storedSize;
};

/// Without its dictionary such a frame fails to decode just as a damaged one does.
Result<> refuseZstdDictionary(ByteSource& input, const Wrapper& wrapper)
{
    constexpr char dictionaryIdBits = 3;
    const std::string head = CAIRN_TRY(input.head(5));
    if (wrapper.decoder == zstdDecoder && head.size() == 5 && (head[4] & dictionaryIdBits) != 0)
        return fail(ErrorKind::Unsupported, input.path(),
                    "it is compressed with a zstd dictionary; decompress it first");
    return {};
}

constexpr std::array wrappers{
    // With its method byte, since a safetensors header length may begin with the first two.
    Wrapper{"gzip", gzipSuffix, "\x1f\x8b\x08", gzipDecoder, gzipInnerSize},
    Wrapper{"zstd", zstdSuffix, "\x28\xb5\x2f\xfd", zstdDecoder, zstdInnerSize},
    Wrapper{"pack", pack::suffix, pack::magic, nullptr, pack::originalSize},
};

} // namespace

const Wrapper& gzipWrapper()
{
    return wrappers[0];
}

const Wrapper& packWrapper()
{
    return wrappers[2];
}

Result<const Wrapper*> wrapperOf(ByteSource& source)
{
    const std::string head = CAIRN_TRY(source.head(8));
    for (const Wrapper& wrapper : wrappers) {
        if (head.starts_with(wrapper.magic))
            return &wrapper;
    }
    return nullptr;
}

Result<SourcePtr> unwrap(const SourcePtr& source, const Wrapper& wrapper, const Task& task)
{
    if (!wrapper.decoder)
        return CAIRN_TRY(pack::Reader::open(source));
    CAIRN_TRY(refuseZstdDictionary(*source, wrapper));
    const auto factory = [source, make = wrapper.decoder] {
        return std::make_unique<BoundedDecoder>(make(source), source);
    };
    SourcePtr decoded = CAIRN_TRY(decodedSource(factory, source->path(), task));
    return std::make_shared<UnwrappedSource>(std::move(decoded), source->storedSize());
}

Result<> forEachUnwrappedBlock(const SourcePtr& source, const Wrapper& wrapper, Task& task,
                               const std::function<Result<>(Bytes)>& sink)
{
    if (!wrapper.decoder)
        return CAIRN_TRY(pack::Reader::open(source))->stream(task, sink);
    const auto decoder = wrapper.decoder(source);
    std::string buffer(MiB, '\0');
    while (const std::size_t count = CAIRN_TRY(decoder->decode(buffer))) {
        CAIRN_TRY(sink(Bytes(buffer).first(count)));
        CAIRN_TRY(task.advance(count));
    }
    return {};
}

Result<bool> unwrapsTo(const SourcePtr& wrapped, const SourcePtr& plain, Task& task)
{
    const Wrapper* wrapper = CAIRN_TRY(wrapperOf(*wrapped));
    if (!wrapper)
        return false;
    if (!wrapper->decoder)
        return holdSameBytes(CAIRN_TRY(pack::Reader::open(wrapped)), plain, task);
    bool same = true;
    Buffer buffer;
    std::uint64_t offset = 0;
    CAIRN_TRY(forEachUnwrappedBlock(wrapped, *wrapper, task, [&](Bytes block) -> Result<> {
        same = same && requireRange(*plain, offset, block.size());
        if (const MutableBytes expected = buffer.room(block.size()); same) {
            CAIRN_TRY(plain->read(offset, expected));
            same = std::string_view(expected.data(), expected.size()) == std::string_view(block.data(), block.size());
        }
        offset += block.size();
        return {};
    }));
    return same && offset == plain->size();
}

bool hasPackSuffix(std::string_view name)
{
    return equalsLowered(name.substr(withoutWrapperSuffix(name).size()), pack::suffix);
}

bool hasWrapperSuffix(std::string_view name)
{
    return withoutWrapperSuffix(name).size() != name.size();
}

std::vector<std::string_view> wrapperSuffixes()
{
    std::vector<std::string_view> suffixes{""};
    for (const Wrapper& wrapper : wrappers)
        suffixes.push_back(wrapper.suffix);
    return suffixes;
}

} // namespace cairn
