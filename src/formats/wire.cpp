// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/wire.h"

namespace cairn {

Result<> forEachField(ByteReader& in, std::uint64_t end, const std::function<Result<>(const WireField&)>& visit)
{
    enum WireType { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };
    const std::uint64_t size = in.position() + in.remaining();
    while (in.position() < end) {
        const std::uint64_t key = CAIRN_TRY(in.varint());
        const std::uint64_t type = key & 7;
        WireField field{.number = key >> 3, .hasBytes = type == Delimited};
        if (type == Varint || type == Delimited)
            field.value = CAIRN_TRY(in.varint());
        else if (type == Fixed32)
            field.value = CAIRN_TRY(in.number<std::uint32_t>());
        else if (type == Fixed64)
            field.value = CAIRN_TRY(in.number<std::uint64_t>());
        else
            field.number = 0;
        field.start = in.position();
        if (field.hasBytes && end == size && field.value > in.remaining())
            return in.skip(field.value); // says how much is missing
        if (field.number == 0 || field.start > end || (field.hasBytes && field.value > end - field.start))
            return corrupt(in.path(), "its protobuf is damaged before byte {}", field.start);
        CAIRN_TRY(visit(field));
        if (in.position() > field.end())
            return corrupt(in.path(), "its protobuf is damaged before byte {}", in.position());
        CAIRN_TRY(in.skip(field.end() - in.position()));
    }
    return {};
}

} // namespace cairn
