// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"

#include "base/encoding.h"
#include "base/text.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {
namespace {

constexpr int depthLimit = 200;
constexpr std::uint64_t sizeLimit = 512 * MiB;

/// Stands for a non-finite number while the strict library holds the text.
struct Constant {
    std::string_view word;
    std::string_view quoted;
    double value;
};
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array constants{
    Constant{"NaN", R"("\u0000NaN")", std::numeric_limits<double>::quiet_NaN()},
    Constant{"Infinity", R"("\u0000Infinity")", infinity},
    Constant{"-Infinity", R"("\u0000-Infinity")", -infinity},
};

void restoreConstants(Json& value)
{
    if (value.is_structured()) {
        for (Json& item : value)
            restoreConstants(item);
    } else if (const auto* text = value.get_ptr<const std::string*>(); text && text->starts_with('\0')) {
        const auto* found = std::ranges::find(constants, std::string_view(*text).substr(1), &Constant::word);
        if (found != constants.end())
            value = found->value;
    }
}

void hideConstants(Json& value)
{
    if (value.is_structured()) {
        for (Json& item : value)
            hideConstants(item);
    } else if (value.is_number_float() && !std::isfinite(value.get<double>())) {
        value = '\0' + formatNumber(value.get<double>());
    }
}

/// `text` with its bare constants quoted; empty if it has none.
Result<std::string> quoteConstants(std::string_view text, const Path& path)
{
    std::string quoted;
    std::size_t copied = 0;
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '"') {
            for (++i; i < text.size() && text[i] != '"'; ++i)
                i += text[i] == '\\' ? 1 : 0;
        } else if (c == '[' || c == '{') {
            if (++depth > depthLimit)
                return fail(ErrorKind::Unsupported, path, "its JSON is nested deeper than {} levels", depthLimit);
        } else if (c == ']' || c == '}') {
            --depth;
        } else if (c == 'N' || c == 'I' || c == '-') {
            for (const Constant& constant : constants) {
                if (text.substr(i).starts_with(constant.word)) {
                    quoted.append(text.substr(copied, i - copied)).append(constant.quoted);
                    copied = i + constant.word.size();
                    i = copied - 1;
                    break;
                }
            }
        }
    }
    if (copied > 0)
        quoted.append(text.substr(copied));
    return quoted;
}

} // namespace

Result<Json> parseJson(std::string_view text, const Path& path)
{
    if (hasUtf16Mark(text))
        return corrupt(path, "it is saved as UTF-16; save it as UTF-8");
    const std::string quoted = CAIRN_TRY(quoteConstants(text, path));
    try {
        Json value = Json::parse(quoted.empty() ? text : std::string_view(quoted));
        if (!quoted.empty())
            restoreConstants(value);
        return Result<Json>(tl::in_place, std::move(value));
    } catch (const Json::exception& error) {
        std::string_view why = error.what();
        why.remove_prefix(why.find("] ") + 2);
        return corrupt(path, "its JSON is damaged or cut off ({})",
                       why.substr(0, std::min<std::size_t>(why.find(';'), 160)));
    }
}

Result<Json> readJsonFile(FileSystem& fs, const Path& path)
{
    return parseJson(CAIRN_TRY(readFile(fs, path, sizeLimit)), path);
}

std::string pythonJson(const Json& value)
{
    Json copy = value;
    hideConstants(copy);
    std::string text = copy.dump(2, ' ', true, Json::error_handler_t::replace);
    for (const Constant& constant : constants)
        text = replaceAll(text, constant.quoted, constant.word);
    return text;
}

const Json& member(const Json& object, std::string_view key)
{
    static const Json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
}

std::optional<double> numberAt(const Json& object, std::string_view key)
{
    const Json& value = member(object, key);
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::optional<std::int64_t> integerAt(const Json& object, std::string_view key)
{
    const Json& value = member(object, key);
    if (value.is_number_integer())
        return value.get<std::int64_t>();
    return value.is_number() ? wholeNumber(value.get<double>()) : std::nullopt;
}

std::optional<std::string> stringAt(const Json& object, std::string_view key)
{
    const Json& value = member(object, key);
    return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

Json pathToJson(const Path& path)
{
    if (isUtf8(path.native()))
        return path.native();
    return std::vector<unsigned char>(path.native().begin(), path.native().end());
}

std::optional<Path> pathFromJson(const Json& value)
{
    if (value.is_string())
        return value.get<std::string>();
    if (!value.is_array() || !std::ranges::all_of(value, &Json::is_number_unsigned))
        return std::nullopt;
    const auto bytes = value.get<std::vector<unsigned char>>();
    return std::string(bytes.begin(), bytes.end());
}

} // namespace cairn
