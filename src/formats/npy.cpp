// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "formats/archives.h"
#include "formats/pickle/numpy.h"
#include "formats/pickle/walker.h"

#include <utility>

namespace cairn {
namespace {

/// What follows `'key':` in the header, which is a Python dict literal.
std::string_view after(std::string_view header, std::string_view key)
{
    const std::size_t colon = header.find(':', header.find(key));
    return colon == std::string_view::npos ? std::string_view() : trimmed(header.substr(colon + 1));
}

std::optional<Shape> shapeIn(std::string_view header)
{
    const std::string_view tuple = after(header, "shape");
    if (!tuple.starts_with('(') || !contains(tuple, ")"))
        return std::nullopt;
    const std::string_view sizes = tuple.substr(1, tuple.find(')') - 1);
    if (std::cmp_greater(std::ranges::count(sizes, ','), maxRank))
        return std::nullopt;
    Shape shape;
    for (std::string_view size : split(sizes, ',')) {
        size = trimmed(size.substr(0, size.find('L')));
        if (!size.empty())
            shape.push_back(parseInteger(size).value_or(-1));
    }
    return checkedElements(shape) ? std::optional(shape) : std::nullopt;
}

} // namespace

bool looksLikeNpy(std::string_view head)
{
    return head.starts_with("\x93NUMPY");
}

Result<Contents> readNpy(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    ByteReader in(*source, 6);
    const bool isVersion1 = (CAIRN_TRY(in.number<std::uint16_t>()) & 0xff) == 1;
    const std::uint32_t length =
        isVersion1 ? CAIRN_TRY(in.number<std::uint16_t>()) : CAIRN_TRY(in.number<std::uint32_t>());
    if (length > 16 * MiB)
        return corrupt(source->path(), "its npy header is impossibly long");
    CAIRN_TRY(allowance.spend(length));
    const std::string header(CAIRN_TRY(in.take(length)));
    const std::string_view quoted = after(header, "descr");
    const auto shape = shapeIn(header);
    if (!shape || quoted.empty())
        return corrupt(source->path(), "its npy header is damaged");

    const std::string_view description = quoted.substr(1, quoted.find(quoted[0], 1) - 1);
    if (description == "|O") { // np.save of a dict, or of any other object
        Contents contents = CAIRN_TRY(readPlainPickle(source, in.position(), allowance, task));
        contents.format = "npy";
        return contents;
    }
    const auto type = pickle::parseNumpyType(description);
    if (!type)
        return fail(ErrorKind::Unsupported, source->path(), "there is no reader for arrays of '{}'",
                    description.substr(0, 40));
    const Shape strides =
        after(header, "fortran_order").starts_with("True") ? pickle::columnMajorStrides(*shape) : Shape();
    const TensorPiece piece{source, in.position(), *shape, strides, {}, 0, type->bigEndian};
    Contents contents{"npy"};
    CAIRN_TRY(allowance.addTensor(contents, CAIRN_TRY(denseTensor({}, type->dtype, piece))));
    return contents;
}

Result<Contents> readNpz(const ZipIndex& index, Allowance& allowance, const Task& task)
{
    Contents contents{"npz"};
    for (const auto& [name, member] : membersByPosition(index)) {
        CAIRN_TRY(task.check());
        if (!looksLikeNpy(CAIRN_TRY(member.data->head(6)))) {
            Task quiet = task.quiet();
            CAIRN_TRY(member.data->verify(quiet));
            return fail(ErrorKind::Unsupported, member.data->path(), "its record '{}' is not an array", name);
        }
        auto array = readNpy(member.data, allowance, task);
        member.release();
        if (allowance.wasExceeded())
            return allowance.exceeded();
        // An array of strings or dates beside the weights is no reason to give up on those.
        if (!array.failedAs(ErrorKind::Unsupported)) {
            const std::string_view prefix = std::string_view(name).substr(0, name.size() - 4);
            CAIRN_TRY(allowance.absorb(contents, CAIRN_TRY(std::move(array)), prefix));
        }
    }
    return contents;
}

} // namespace cairn
