// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/orbax/zarr.h"

#include "base/bytereader.h"
#include "base/text.h"
#include "codec/checksums.h"
#include "codec/inflater.h"
#include "codec/zstddecoder.h"
#include "formats/grid.h"
#include "formats/jsonvalues.h"
#include "formats/pickle/numpy.h"

namespace cairn::orbax {
namespace {

/// What the two versions of an array's metadata both say.
struct ArrayLayout {
    std::optional<Shape> shape;
    std::optional<Shape> chunk;      ///< what one key holds
    std::optional<Shape> innerChunk; ///< if that is a shard of smaller ones
    std::string type;
    std::string keyPrefix;
    std::string separator;
    std::string compression;
    bool isBigEndian = false;
    bool isColumnMajor = false;
    bool fillsWithZeros = true;
    std::string unknown; ///< a feature that has no reader
};

bool isZeroFill(const Json& fill)
{
    const bool isComplexZero = fill.is_array() && std::ranges::all_of(fill, [](const Json& part) { return part == 0; });
    return fill.is_null() || fill == 0 || fill == false || isComplexZero;
}

ArrayLayout layoutOfVersion2(const Json& metadata)
{
    ArrayLayout layout{shapeOf(member(metadata, "shape")), shapeOf(member(metadata, "chunks"))};
    layout.type = stringAt(metadata, "dtype").value_or("records");
    if (const auto numpy = pickle::parseNumpyType(layout.type)) {
        layout.type = nameOf(numpy->dtype);
        layout.isBigEndian = numpy->bigEndian;
    }
    layout.separator = stringAt(metadata, "dimension_separator").value_or(".");
    layout.compression = stringAt(member(metadata, "compressor"), "id").value_or("");
    layout.isColumnMajor = stringAt(metadata, "order") == "F";
    layout.fillsWithZeros = isZeroFill(member(metadata, "fill_value"));
    layout.unknown = member(metadata, "filters").empty() ? "" : "filters";
    return layout;
}

void addCodecs(const Json& codecs, ArrayLayout& layout)
{
    for (const Json& codec : codecs) {
        const std::string name = stringAt(codec, "name").value_or("a codec with no name");
        const Json& settings = member(codec, "configuration");
        const Json& indexCodecs = member(settings, "index_codecs");
        const bool hasUsualIndex = indexCodecs.is_array() && indexCodecs.size() == 2
                                   && stringAt(indexCodecs[1], "name") == "crc32c"
                                   && stringAt(settings, "index_location").value_or("end") == "end";
        if (name == "bytes") {
            layout.isBigEndian = stringAt(settings, "endian") == "big";
        } else if (name == "sharding_indexed" && hasUsualIndex && codecs.size() == 1 && !layout.innerChunk) {
            layout.innerChunk = shapeOf(member(settings, "chunk_shape")).value_or(Shape{0});
            addCodecs(member(settings, "codecs"), layout);
        } else if (layout.compression.empty()) {
            layout.compression = name;
        } else {
            layout.unknown = layout.compression + " and " + name;
        }
    }
}

ArrayLayout layoutOfVersion3(const Json& metadata)
{
    ArrayLayout layout{shapeOf(member(metadata, "shape")),
                       shapeOf(member(member(member(metadata, "chunk_grid"), "configuration"), "chunk_shape"))};
    layout.type = stringAt(metadata, "data_type").value_or("records");
    const Json& encoding = member(metadata, "chunk_key_encoding");
    const bool hasOldKeys = stringAt(encoding, "name") == "v2";
    layout.keyPrefix = hasOldKeys ? "" : "c";
    layout.separator = stringAt(member(encoding, "configuration"), "separator").value_or(hasOldKeys ? "." : "/");
    layout.fillsWithZeros = isZeroFill(member(metadata, "fill_value"));
    addCodecs(member(metadata, "codecs"), layout);
    return layout;
}

class ArrayReader {
public:
    ArrayReader(const ZarrReader& zarr, const std::string& key, const std::string& name, ArrayLayout layout)
        : m_zarr(zarr)
        , m_key(key)
        , m_layout(std::move(layout))
        , m_tensor{.name = name}
    {
    }

    Result<Tensor> read()
    {
        // TensorStore gives each element of its narrower types a byte.
        const auto dtype = dtypeNamed(m_layout.type);
        const bool isNarrow = containsAny(m_layout.type, {"int4", "int2", "float4_", "float6_", "float8_"});
        if (!m_layout.unknown.empty())
            return unsupported(m_layout.unknown);
        if (!dtype && !isNarrow)
            return unsupported("the dtype " + m_layout.type);
        if (!isOneOf(m_layout.compression, {"", "zstd", "gzip"}))
            return unsupported(m_layout.compression);
        if (!m_layout.shape || !checkedElements(*m_layout.shape) || !isBox(m_layout.chunk)
            || (m_layout.innerChunk && !isBox(m_layout.innerChunk)))
            return corrupt(m_zarr.folder, "tensor '{}' has an impossible shape", m_tensor.name);
        m_tensor.dtype = dtype.value_or(DType::UInt8);
        m_tensor.shape = *m_layout.shape;

        const Grid grid{m_tensor.shape, *m_layout.chunk};
        for (std::uint64_t i = 0; i < grid.size(); ++i) {
            CAIRN_TRY(m_zarr.task.check());
            const Shape coordinates = grid.coordinatesOf(i);
            const auto found = m_zarr.store.find(keyOf(coordinates));
            const StoredBytes* stored = found == m_zarr.store.end() ? nullptr : &found->second;
            m_storedBytes += stored ? stored->size : 0;
            if (stored && m_layout.innerChunk)
                CAIRN_TRY(addShard(*stored, grid.originOf(coordinates)));
            else
                CAIRN_TRY(addChunk(stored, grid.box, grid.originOf(coordinates)));
        }
        CAIRN_TRY(requirePlausibleSize(m_tensor, m_storedBytes, m_zarr.folder));
        if (dtype)
            return std::move(m_tensor);
        Tensor encoded{
            .name = m_tensor.name, .kind = TensorKind::Encoded, .dtype = DType::UInt8, .shape = m_tensor.shape};
        encoded.encodedType = m_layout.type.substr(0, 40);
        encoded.parts.push_back(std::move(m_tensor));
        return encoded;
    }

private:
    Failure unsupported(std::string_view what) const
    {
        return fail(ErrorKind::Unsupported, m_zarr.folder, "tensor '{}' is stored with {}, which has no reader",
                    m_tensor.name, what.substr(0, 80));
    }

    bool isBox(const std::optional<Shape>& box) const
    {
        return box && box->size() == m_layout.shape->size() && checkedElements(*box).value_or(0) > 0;
    }

    std::string keyOf(const Shape& coordinates) const
    {
        std::string key = m_layout.keyPrefix;
        for (const std::int64_t coordinate : coordinates)
            key.append(key.empty() ? "" : m_layout.separator.substr(0, 1)).append(std::to_string(coordinate));
        return m_key + '/' + (key.empty() ? "0" : key);
    }

    /// A shard ends with the offset and length of each of its chunks, and their CRC.
    Result<> addShard(const StoredBytes& stored, const Shape& origin)
    {
        constexpr std::uint64_t entrySize = 16;
        const Grid inner{*m_layout.chunk, *m_layout.innerChunk};
        const std::uint64_t indexSize = inner.size() * entrySize;
        const SourcePtr shard = CAIRN_TRY(stored.open());
        CAIRN_TRY(requireRange(*shard, 0, indexSize + 4));
        CAIRN_TRY(m_zarr.allowance.spend(indexSize));
        const std::string index = CAIRN_TRY(shard->readString(shard->size() - indexSize - 4, indexSize + 4));
        if (crc32c(Bytes(index).first(indexSize)) != loadLittle<std::uint32_t>(index, indexSize))
            return corrupt(stored.file, "a shard of tensor '{}' is cut short or damaged", m_tensor.name);
        for (std::uint64_t i = 0; i < inner.size(); ++i) {
            Shape place = inner.originOf(inner.coordinatesOf(i));
            std::ranges::transform(place, origin, place.begin(), std::plus());
            const auto offset = loadLittle<std::uint64_t>(index, i * entrySize);
            const auto length = loadLittle<std::uint64_t>(index, i * entrySize + 8);
            const StoredBytes chunk{stored.file, length,
                                    [open = stored.open, offset, length]() -> Result<SourcePtr> {
                                        return sliceSource(CAIRN_TRY(open()), offset, length);
                                    },
                                    stored.isOpen, stored.isIndependent};
            CAIRN_TRY(addChunk(offset == UINT64_MAX ? nullptr : &chunk, inner.box, place));
        }
        return {};
    }

    Result<SourcePtr> sourceOf(const StoredBytes* stored, std::uint64_t bytes) const
    {
        if (!stored && m_zarr.storesEveryChunk)
            return corrupt(m_zarr.folder, "a chunk of tensor '{}' is missing", m_tensor.name);
        if (!stored && !m_layout.fillsWithZeros)
            return unsupported("a fill value other than zero");
        if (!stored)
            return zerosSource(bytes, m_zarr.folder);
        if (m_layout.compression.empty() && stored->size < bytes)
            return truncated(stored->file, "a chunk of tensor '{}' lacks {} bytes", m_tensor.name,
                             bytes - stored->size);
        if (m_layout.compression.empty() && stored->isOpen)
            return stored->open();
        const auto decoder = m_layout.compression == "zstd" ? zstdDecoder : gzipDecoder;
        const auto open = [stored = *stored, isPlain = m_layout.compression.empty(), decoder, bytes,
                           task = m_zarr.task.quiet()]() -> Result<SourcePtr> {
            const SourcePtr input = CAIRN_TRY(stored.open());
            return isPlain ? input : decodedSource([=] { return decoder(input); }, stored.file, bytes, task);
        };
        return m_zarr.contents.checked.emplace_back(
            m_zarr.chunks->add(stored->file, bytes, open, stored->isIndependent));
    }

    /// A chunk at the edge is stored whole.
    Result<> addChunk(const StoredBytes* stored, const Shape& box, const Shape& origin)
    {
        CAIRN_TRY(m_zarr.allowance.spend(KiB + m_key.size()));
        const Shape shape = Grid{m_tensor.shape, box}.extentAt(origin);
        if (std::ranges::any_of(shape, [](std::int64_t size) { return size <= 0; }))
            return {};
        const SourcePtr source = CAIRN_TRY(sourceOf(stored, checkedElements(box).value_or(0) * sizeOf(m_tensor.dtype)));
        const Shape strides = m_layout.isColumnMajor ? pickle::columnMajorStrides(box) : rowMajorStrides(box);
        m_tensor.pieces.push_back(
            {source, 0, shape, strides, origin, m_zarr.contents.tensors.size(), m_layout.isBigEndian});
        return {};
    }

    const ZarrReader& m_zarr;
    const std::string& m_key;
    ArrayLayout m_layout;
    Tensor m_tensor;
    std::uint64_t m_storedBytes = 0;
};

} // namespace

Result<Tensor> ZarrReader::read(const std::string& key, const std::string& name) const
{
    const bool isVersion3 = store.contains(key + "/zarr.json");
    const auto found = store.find(key + (isVersion3 ? "/zarr.json" : "/.zarray"));
    if (found == store.end())
        return corrupt(folder, "tensor '{}' is missing; _METADATA lists it", name);
    const Json metadata = CAIRN_TRY(readJsonDocument(*CAIRN_TRY(found->second.open()), allowance, task));
    return ArrayReader(*this, key, name, isVersion3 ? layoutOfVersion3(metadata) : layoutOfVersion2(metadata)).read();
}

} // namespace cairn::orbax
