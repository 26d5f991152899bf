// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "formats/pickle/walker.h"
#include "formats/readers.h"

#include <charconv>

// The first format of torch.save: a tar of `storages`, `tensors` and `pickle`.

namespace cairn {
namespace {

using pickle::Pickle;

constexpr std::uint64_t blockSize = 512;

Result<std::map<std::string, SourcePtr>> readMembers(const SourcePtr& archive)
{
    std::map<std::string, SourcePtr> members;
    std::uint64_t offset = 0;
    for (int entry = 0; entry < 16; ++entry) { // PyTorch writes four, each after a header of its own at most
        const std::string header = CAIRN_TRY(archive->readString(offset, blockSize));
        std::uint64_t size = 0;
        if (header[0] == '\0' || std::from_chars(&header[124], &header[136], size, 8).ec != std::errc())
            break;
        const std::string name = header.substr(0, header.find('\0'));
        const bool isExtendedHeader = header[156] == 'x' || header[156] == 'g';
        if (!isExtendedHeader && !isOneOf(name, {"sys_info", "pickle", "tensors", "storages"}))
            break; // another program's archive, whose layout is not for this reader to judge
        members[name] = CAIRN_TRY(sliceSource(archive, offset + blockSize, size));
        offset += blockSize + (size + blockSize - 1) / blockSize * blockSize;
    }
    return members;
}

class TarReader {
public:
    TarReader(const Path& path, Allowance& allowance, const Task& task)
        : m_path(path)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read(const SourcePtr& storages, const SourcePtr& tensors, const SourcePtr& object)
    {
        CAIRN_TRY(readStorages(storages));
        CAIRN_TRY(readTensors(tensors));
        m_offset = 0;
        Pickle graph = CAIRN_TRY(next(object));
        graph.imports.merge(m_imports);
        pickle::Container container;
        container.tensorByKey = [this](std::int64_t key) -> Result<Tensor> {
            const auto found = m_tensors.find(key);
            return found == m_tensors.end() ? Result<Tensor>(damaged()) : found->second;
        };
        Contents contents = CAIRN_TRY(pickle::listContents(graph, container, m_allowance, m_task));
        contents.format = "torch-tar";
        return contents;
    }

private:
    Failure damaged() const { return corrupt(m_path, "its list of storages or tensors is damaged"); }

    Result<Pickle> next(const SourcePtr& source)
    {
        CAIRN_TRY(m_task.check());
        Pickle graph = CAIRN_TRY(pickle::readPickle(source, m_offset, m_allowance, m_task));
        m_offset = graph.end;
        m_imports.insert(graph.imports.begin(), graph.imports.end());
        return graph;
    }

    Result<> add(pickle::Value key, DType dtype, TensorPiece piece)
    {
        Tensor tensor = CAIRN_TRY(denseTensor(std::to_string(key.bits), dtype, std::move(piece)));
        CAIRN_TRY(m_allowance.spend(sizeof(Tensor) + Allowance::nodeOverhead + Allowance::heldBy(tensor)));
        m_tensors[key.bits] = std::move(tensor);
        return {};
    }

    /// A part of a storage that has been read already.
    Result<> addView(pickle::Value key, pickle::Value storage, std::int64_t first, const Shape& shape,
                     const Shape& strides)
    {
        const auto whole = m_tensors.find(storage.bits);
        if (whole == m_tensors.end() || first < 0 || first >> 56 || whole->second.pieces[0].offset >> 61)
            return damaged();
        TensorPiece piece = whole->second.pieces[0];
        piece.offset += first * sizeOf(whole->second.dtype);
        piece.shape = shape;
        piece.strides = strides;
        return add(key, whole->second.dtype, std::move(piece));
    }

    Result<> readStorages(const SourcePtr& source)
    {
        m_offset = 0;
        for (std::int64_t left = CAIRN_TRY(next(source)).root.bits; left > 0; --left) {
            const Pickle record = CAIRN_TRY(next(source)); // key, location, class; then a count and the data
            const auto fields = record.items(record.root);
            const auto dtype = fields.size() == 3 ? pickle::dtypeOfStorage(record.global(fields[2])) : std::nullopt;
            if (!dtype)
                return damaged();
            const auto count = loadLittle<std::int64_t>(CAIRN_TRY(source->readString(m_offset, 8)));
            CAIRN_TRY(add(fields[0], *dtype, {source, m_offset + 8, {count}, {}, {}, m_offset}));
            m_offset += 8 + count * sizeOf(*dtype);
        }
        const Pickle views = CAIRN_TRY(next(source));
        for (const pickle::Value view : views.items(views.root)) {
            const auto fields = views.items(view); // key, storage, offset, count
            CAIRN_TRY(fields.size() == 4 ? addView(fields[0], fields[1], fields[2].bits, {fields[3].bits}, {})
                                         : damaged());
        }
        return {};
    }

    Result<> readTensors(const SourcePtr& source)
    {
        m_offset = 0;
        for (std::int64_t left = CAIRN_TRY(next(source)).root.bits; left > 0; --left) {
            const Pickle record = CAIRN_TRY(next(source)); // key, storage, class; then rank, shape, strides, offset
            const auto fields = record.items(record.root);
            ByteReader in(*source, m_offset);
            const std::size_t rank = CAIRN_TRY(in.number<std::uint64_t>()) & UINT32_MAX;
            if (fields.size() != 3 || rank > maxRank)
                return damaged();
            Shape shape(rank);
            Shape strides(rank);
            for (Shape* numbers : {&shape, &strides}) {
                for (std::int64_t& number : *numbers)
                    number = CAIRN_TRY(in.number<std::int64_t>());
            }
            CAIRN_TRY(addView(fields[0], fields[1], CAIRN_TRY(in.number<std::int64_t>()), rank == 0 ? Shape{0} : shape,
                              strides));
            m_offset = in.position();
        }
        return {};
    }

    const Path& m_path;
    Allowance& m_allowance;
    const Task& m_task;
    std::uint64_t m_offset = 0;
    std::map<std::int64_t, Tensor> m_tensors; ///< and storages, as vectors
    std::map<std::string, ImportUse> m_imports;
};

} // namespace

bool looksLikeTar(std::string_view head)
{
    return head.size() > 262 && head.substr(257, 5) == "ustar";
}

Result<Contents> readTorchTar(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    auto members = CAIRN_TRY(readMembers(source));
    if (!members["storages"] || !members["tensors"] || !members["pickle"])
        return fail(ErrorKind::Unsupported, source->path(), "it is a tar archive that PyTorch did not write");
    return TarReader(source->path(), allowance, task).read(members["storages"], members["tensors"], members["pickle"]);
}

} // namespace cairn
