// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/json.h"

#include "api/queries.h"
#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <openssl/evp.h>
#include <utility>

namespace cairn::json {

std::vector<std::string> keysIn(std::string_view fieldNames)
{
    std::vector<std::string> keys;
    for (const std::string_view name : split(fieldNames, ',')) {
        if (!name.empty())
            keys.push_back(separatedWords(trimmed(name), '_'));
    }
    return keys;
}

Json Writer::operator()(const std::string& text) const
{
    if (m_style == Style::Plain || isUtf8(text))
        return text;
    return std::vector<unsigned char>(text.begin(), text.end());
}

Json Writer::operator()(double number) const
{
    return std::isfinite(number) ? Json(number) : Json(formatNumber(number));
}

Json Writer::operator()(const Point& point) const
{
    return (*this)(std::pair(point.step, point.value));
}

Json Writer::operator()(const Scalar& value) const
{
    if (const auto* text = std::get_if<std::string>(&value))
        return (*this)(*text);
    // As a bare string it could not be told from the text "NaN".
    if (const auto* number = std::get_if<double>(&value); number && !std::isfinite(*number))
        return m_style == Style::Plain ? (*this)(*number) : Json{{"number", (*this)(*number)}};
    return std::visit([](const auto& plain) { return Json(plain); }, value);
}

Json Writer::operator()(const Block& block) const
{
    std::string text((block.bytes.size() + 2) / 3 * 4 + 1, '\0');
    const int length =
        EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                        reinterpret_cast<const unsigned char*>(block.bytes.data()), int(block.bytes.size()));
    text.resize(length);
    return text;
}

bool Reader::into(const Json& json, std::string& text)
{
    if (json.is_string()) {
        text = json.get<std::string>();
        return true;
    }
    std::vector<unsigned char> bytes;
    if (!json.is_array() || !into(json, bytes)) {
        m_place.clear();
        return expected("text");
    }
    text.assign(bytes.begin(), bytes.end());
    return true;
}

bool Reader::into(const Json& json, Path& path)
{
    std::string text;
    if (!into(json, text))
        return false;
    if (text.find('\0') != std::string::npos) // the system would take only what comes before it
        return expected("a path, which has no NUL");
    path = m_paths ? m_paths(std::move(text)) : Path(std::move(text));
    return true;
}

bool Reader::into(const Json& json, bool& flag)
{
    flag = json == true;
    return json.is_boolean() || expected("true or false");
}

bool Reader::into(const Json& json, double& number)
{
    const std::string* text = json.get_ptr<const std::string*>();
    if (text && isOneOf(*text, {"NaN", "Infinity", "-Infinity"}))
        number = parseNumber(*text).value_or(NAN);
    else if (json.is_number())
        number = json.get<double>();
    else
        return expected("a number");
    return true;
}

bool Reader::into(const Json& json, Point& point)
{
    std::pair<double, double> pair;
    const bool isRead = into(json, pair);
    point = {pair.first, pair.second};
    return isRead;
}

bool Reader::into(const Json& json, Scalar& value)
{
    if (json.is_null()) {
        value = nullptr;
        return true;
    }
    if (json.is_boolean())
        return into(json, value.emplace<bool>());
    if (json.is_number_integer())
        return into(json, value.emplace<std::int64_t>());
    if (json.is_number() || json.is_object())
        return into(json.is_object() ? member(json, "number") : json, value.emplace<double>());
    return into(json, value.emplace<std::string>());
}

bool Reader::into(const Json& json, Block& block)
{
    const std::string* text = json.get_ptr<const std::string*>();
    if (!text)
        return expected("base64");
    const auto bytes = std::make_shared<std::string>(text->size(), '\0');
    const int length = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes->data()),
                                       reinterpret_cast<const unsigned char*>(text->data()), int(text->size()));
    const int padding = int(text->ends_with("=")) + int(text->ends_with("=="));
    if (length < padding)
        return expected("base64");
    bytes->resize(length - padding);
    block = {*bytes, bytes};
    return true;
}

bool Reader::isIntegerWithin(const Json& json, std::int64_t least, std::uint64_t most)
{
    if (!json.is_number_integer())
        return expected("a whole number");
    const bool isNegative = !json.is_number_unsigned() && json.get<std::int64_t>() < 0;
    const bool fits = isNegative ? json.get<std::int64_t>() >= least : json.get<std::uint64_t>() <= most;
    return fits || expected(fmt::format("from {} to {}", least, most));
}

bool Reader::isObjectOf(const Json& json, const std::vector<std::string>& keys, bool isTagged)
{
    if (!json.is_object())
        return expected("an object");
    if (m_unknownKeys == UnknownKeys::Ignored)
        return true;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
        const bool isKnown = std::ranges::count(keys, key) > 0 || (isTagged && key == "kind");
        if (isKnown)
            continue;
        m_fault = keys.empty() ? "is unknown" : "is unknown; there are " + join(keys, ", ");
        return within(key);
    }
    return true;
}

std::optional<std::size_t> Reader::indexAmong(const Json& json, const std::vector<std::string>& names)
{
    const std::string* name = json.get_ptr<const std::string*>();
    if (const auto found = name ? std::ranges::find(names, *name) : names.end(); found != names.end())
        return found - names.begin();
    expected("one of " + join(names, ", "));
    return std::nullopt;
}

bool Reader::expected(std::string_view what)
{
    m_fault = fmt::format("must be {}", what);
    return false;
}

bool Reader::within(std::string_view key)
{
    constexpr std::size_t longestShown = 60;
    m_place = printable(key.substr(0, longestShown)) + (m_place.empty() ? "" : ".") + m_place;
    return false;
}

Failure Reader::takeFault()
{
    const std::string place = std::exchange(m_place, {});
    return fail(ErrorKind::Usage, {}, "{} {}", place.empty() ? "it" : "'" + place + "'", m_fault);
}

} // namespace cairn::json
