// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/jsonvalues.h"

#include "base/encoding.h"
#include "base/text.h"
#include "formats/foreign.h"
#include "formats/readers.h"

namespace cairn {
namespace {

constexpr std::size_t longestName = 4096;

Scalar scalarOfJson(const Json& value)
{
    if (value.is_boolean())
        return value.get<bool>();
    if (value.is_number_integer() && value.get<double>() < 0x1p63)
        return value.get<std::int64_t>();
    if (value.is_number())
        return value.get<double>();
    return value.is_string() ? Scalar(value.get<std::string>()) : Scalar(nullptr);
}

Result<> addValues(Contents& contents, const Json& value, const std::string& name, Allowance& allowance)
{
    CAIRN_TRY(allowance.work(name.size()));
    if (contents.values.size() == maxValues || name.size() > longestName || name == "log_history")
        return {};
    if (!value.is_structured())
        return allowance.addValue(contents, name, scalarOfJson(value));
    for (const auto& item : value.items())
        CAIRN_TRY(addValues(contents, item.value(), joinName(name, item.key()), allowance));
    return {};
}

bool isControlCharacter(char c)
{
    return static_cast<unsigned char>(c) < ' ';
}

/// An estimate from above: each of these characters may start a value, and an object or a key is a node of a map.
std::uint64_t jsonTreeBytes(std::string_view text)
{
    const auto nodes = std::ranges::count_if(text, [](char c) { return c == ',' || c == ':' || c == '[' || c == '{'; });
    return text.size() + 64 * std::uint64_t(nodes);
}

} // namespace

bool looksLikeJson(std::string_view head)
{
    const std::string decoded = decodeText(head, {}).value_or("");
    const std::size_t end = decoded.find_last_not_of('\0') + 1; // a save that did not finish may end in zeros
    const std::string_view text = trimmed(std::string_view(decoded).substr(0, end));
    const bool isBinary =
        std::ranges::any_of(text, [](char c) { return isControlCharacter(c) && c != '\n' && c != '\r' && c != '\t'; });
    return (text.starts_with('{') || text.starts_with('[')) && !isBinary;
}

std::uint64_t jsonScratchBytes(std::string_view text)
{
    // It keeps two copies of a token, and an error quotes the token several times, with eight bytes for a newline.
    return 8 * text.size() + 48 * std::uint64_t(std::ranges::count_if(text, isControlCharacter));
}

Result<Json> readJsonDocument(ByteSource& source, Allowance& allowance, const Task& task)
{
    if (source.size() > maxHeaderBytes)
        return fail(ErrorKind::Unsupported, source.path(), "it is larger than the limit of {} bytes", maxHeaderBytes);
    CAIRN_TRY(allowance.require(2 * source.size())); // the text grows as it is read
    CAIRN_TRY(allowance.spend(source.size()));
    const std::string text = CAIRN_TRY(textHead(source, maxHeaderBytes));
    CAIRN_TRY(allowance.spend(jsonTreeBytes(text)));
    CAIRN_TRY(allowance.require(jsonScratchBytes(text)));
    auto document = parseJson(text, source.path());
    CAIRN_TRY(task.check());
    if (!document && !looksLikeJson(std::string_view(text).substr(0, 512)))
        return unrecognised(source, task);
    return document;
}

Result<Contents> readJsonValues(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    const Json document = CAIRN_TRY(readJsonDocument(*source, allowance, task));
    Contents contents{"json"};
    CAIRN_TRY(addValues(contents, document, {}, allowance));
    return contents;
}

Result<> addJsonValues(Contents& contents, const Json& document, Allowance& allowance)
{
    return addValues(contents, document, {}, allowance);
}

std::optional<Shape> shapeOf(const Json& list)
{
    if (!list.is_array() || !std::ranges::all_of(list, &Json::is_number_integer))
        return std::nullopt;
    return list.get<Shape>();
}

} // namespace cairn
