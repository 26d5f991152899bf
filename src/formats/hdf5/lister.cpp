// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/grid.h"
#include "formats/hdf5/client.h"
#include "formats/jsonvalues.h"
#include "formats/readers.h"
#include "formats/sources.h"

#include <utility>

namespace cairn {
namespace {

constexpr std::string_view hdf5Signature = "\x89HDF\r\n\x1a\n";

/// Turns the reader's listing into tensors. Those that lie in one piece are then read without it.
class Hdf5Lister {
public:
    Hdf5Lister(const SourcePtr& source, Allowance& allowance, const Task& task)
        : m_source(source)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read()
    {
        const std::string answer = CAIRN_TRY(hdf5::ask(*m_source, Json::object(), m_task));
        CAIRN_TRY(m_allowance.spend(16 * answer.size())); // as a tree
        const Json listing = Json::from_cbor(answer, true, false);
        for (const Json& dataset : member(listing, "datasets"))
            CAIRN_TRY(add(dataset));
        CAIRN_TRY(addJsonValues(m_contents, member(listing, "values"), m_allowance));
        const auto isOfKeras = [](const Tensor& tensor) { return contains(tensor.name, "vars/"); };
        m_contents.isModel = m_contents.value("keras_version") || std::ranges::any_of(m_contents.tensors, isOfKeras);
        m_contents.framework = m_contents.isModel ? Framework::Keras : Framework::Hdf5;
        return std::move(m_contents);
    }

private:
    Result<> add(const Json& dataset)
    {
        const std::string name = stringAt(dataset, "name").value_or("");
        if (dataset.contains("external")) {
            m_contents.remarks.push_back({m_source->path(), FindingCode::External,
                                          fmt::format("'{}' is kept in another file, which is not followed", name),
                                          true});
            return m_allowance.spend(KiB + name.size());
        }
        const auto dtype = dtypeNamed(stringAt(dataset, "dtype").value_or(""));
        if (!dtype || !std::cmp_equal(sizeOf(*dtype), integerAt(dataset, "width").value_or(0)))
            return {}; // strings and records
        const Shape shape = shapeOf(member(dataset, "shape")).value_or(Shape{-1});
        if (!checkedElements(shape))
            return corrupt(m_source->path(), "tensor '{}' has an impossible shape", name);
        TensorPiece piece{m_source, 0, shape, {}, {}, 0, member(dataset, "big") == true};
        if (const auto offset = integerAt(dataset, "offset"); offset || checkedElements(shape) == 0) {
            piece.offset = piece.position = offset.value_or(0);
            return m_allowance.addTensor(m_contents, CAIRN_TRY(denseTensor(name, *dtype, std::move(piece))));
        }
        Tensor tensor{.name = name, .dtype = *dtype, .shape = shape};
        CAIRN_TRY(requirePlausibleSize(tensor, m_source->size(), m_source->path()));
        const Grid grid{shape, boxFor(tensor, shapeOf(member(dataset, "chunk")).value_or(Shape()))};
        CAIRN_TRY(m_allowance.require(grid.size() * KiB));
        for (std::uint64_t i = 0; i < grid.size(); ++i)
            CAIRN_TRY(addBox(tensor, grid, grid.originOf(grid.coordinatesOf(i)), piece.bigEndian));
        return m_allowance.addTensor(m_contents, std::move(tensor));
    }

    /// Whole chunks, so that none is decoded twice, and as many of them as are worth one request.
    static Shape boxFor(const Tensor& tensor, Shape box)
    {
        constexpr std::uint64_t usualBytes = 8 * MiB;
        box.resize(tensor.shape.size(), 1);
        for (std::size_t axis = 0; axis < box.size(); ++axis)
            box[axis] = std::clamp<std::int64_t>(box[axis], 1, tensor.shape[axis]);
        for (std::size_t axis = box.size(); axis-- > 0;) {
            const auto room = std::int64_t(usualBytes / sizeOf(tensor.dtype) / checkedElements(box).value_or(1));
            box[axis] = std::min(box[axis] * std::max<std::int64_t>(room, 1), tensor.shape[axis]);
        }
        return box;
    }

    Result<> addBox(Tensor& tensor, const Grid& grid, const Shape& origin, bool isBigEndian)
    {
        constexpr std::uint64_t largestChunk = 256 * MiB;
        const Shape shape = grid.extentAt(origin);
        const std::uint64_t bytes = checkedElements(shape).value_or(0) * sizeOf(tensor.dtype);
        if (bytes > largestChunk)
            return fail(ErrorKind::Unsupported, m_source->path(), "the chunks of tensor '{}' are larger than {} MiB",
                        tensor.name, largestChunk / MiB);
        CAIRN_TRY(m_allowance.spend(KiB + tensor.name.size()));
        const Json request{{"name", tensor.name}, {"origin", origin}, {"shape", shape}};
        const auto load = [file = m_source, request, task = m_task.quiet()]() -> Result<SourcePtr> {
            return memorySource(CAIRN_TRY(hdf5::ask(*file, request, task)), file->path());
        };
        const SourcePtr source = m_contents.checked.emplace_back(m_boxes->add(m_source->path(), bytes, load));
        tensor.pieces.push_back({source, 0, shape, rowMajorStrides(shape), origin, m_source->size(), isBigEndian});
        return {};
    }

    const SourcePtr& m_source;
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents{"hdf5"};
    std::shared_ptr<ChunkSources> m_boxes = std::make_shared<ChunkSources>(1);
};

} // namespace

bool looksLikeHdf5(std::string_view head)
{
    return head.starts_with(hdf5Signature);
}

Result<bool> hasHdf5AfterUserBlock(ByteSource& source)
{
    for (std::uint64_t offset = 512; offset + hdf5Signature.size() <= source.size() && offset <= MiB; offset *= 2) {
        if (looksLikeHdf5(CAIRN_TRY(source.readString(offset, hdf5Signature.size()))))
            return true;
    }
    return false;
}

Result<Contents> readHdf5(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    return Hdf5Lister(source, allowance, task).read();
}

} // namespace cairn
