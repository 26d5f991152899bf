// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/messages.h"

#include "api/json.h"
#include "api/values/address.h"
#include "base/text.h"

namespace cairn {
namespace {

template <typename R>
concept HasParts = requires { typename R::Part; };

json::Writer writerFor(const Dialect& dialect)
{
    using Style = json::Writer::Style;
    return json::Writer(dialect.isTerse ? Style::Terse : Style::Exact,
                        dialect.origin.empty() ? json::PathMap() : withoutOrigin);
}

template <typename T>
Result<T> answerFromJson(const Json& json, const Dialect& dialect)
{
    // Whatever the other end says, its paths cannot come to name this machine or a third.
    const auto claim = [&](const Path& path) {
        return path.is_absolute() || isRemote(path) ? withOrigin(dialect.origin, path) : path;
    };
    return json::Reader(json::Reader::UnknownKeys::Ignored, dialect.origin.empty() ? json::PathMap() : claim)
        .read<T>(json);
}

template <typename T>
Json anyToJson(const std::any& value, const Dialect& dialect)
{
    return writerFor(dialect)(std::any_cast<const T&>(value));
}

template <typename T>
Result<std::any> anyFromJson(const Json& json, const Dialect& dialect)
{
    T value = CAIRN_TRY(answerFromJson<T>(json, dialect));
    return Result<std::any>(tl::in_place, std::move(value));
}

} // namespace

std::string lineOf(const Json& message)
{
    return message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::vector<Path> pathsIn(const Request& request)
{
    std::vector<Path> paths;
    const auto note = [&](const Path& path) {
        if (!path.empty())
            paths.push_back(path);
        return Path();
    };
    json::Writer(json::Writer::Style::Terse, note)(request);
    return paths;
}

Json requestToJson(const Request& request, const Dialect& dialect)
{
    return writerFor(dialect)(request);
}

Result<Request> requestFromJson(const Json& json)
{
    return json::Reader(json::Reader::UnknownKeys::Refused).read<Request>(json);
}

Json replyToJson(const Request& request, const std::any& reply, const Dialect& dialect)
{
    return std::visit([&]<typename R>(const R&) { return anyToJson<typename R::Reply>(reply, dialect); }, request);
}

Result<std::any> replyFromJson(const Request& request, const Json& json, const Dialect& dialect)
{
    return std::visit([&]<typename R>(const R&) { return anyFromJson<typename R::Reply>(json, dialect); }, request);
}

Json partToJson(const Request& request, const std::any& part, const Dialect& dialect)
{
    const auto write = [&]<typename R>(const R&) {
        if constexpr (HasParts<R>)
            return anyToJson<typename R::Part>(part, dialect);
        else
            return Json();
    };
    return std::visit(write, request);
}

Result<std::any> partFromJson(const Request& request, const Json& json, const Dialect& dialect)
{
    const auto read = [&]<typename R>(const R&) -> Result<std::any> {
        if constexpr (HasParts<R>)
            return anyFromJson<typename R::Part>(json, dialect);
        else
            return fail(ErrorKind::Usage, {}, "a {} has no parts", R::tag);
    };
    return std::visit(read, request);
}

Json errorToJson(const Error& error)
{
    return json::Writer()(error);
}

Result<Error> errorFromJson(const Json& json, const Dialect& dialect)
{
    return answerFromJson<Error>(json, dialect);
}

Json progressToJson(const Progress& progress)
{
    return json::Writer()(progress);
}

Result<Progress> progressFromJson(const Json& json)
{
    return answerFromJson<Progress>(json, {});
}

void LineCutter::add(std::string_view bytes, const std::function<void(Result<std::string_view>)>& take)
{
    while (!bytes.empty()) {
        const std::size_t end = std::min(bytes.find('\n'), bytes.size());
        if (!m_isDropping && m_line.size() + end > m_longest) {
            m_isDropping = true;
            m_line = std::string();
            take(fail(ErrorKind::Usage, {}, "a message is longer than {} MiB", m_longest / MiB));
        }
        if (!m_isDropping)
            m_line.append(bytes.substr(0, end));
        if (end == bytes.size())
            return;

        if (!trimmed(m_line).empty())
            take(std::string_view(m_line));
        m_line.clear();
        m_isDropping = false;
        bytes.remove_prefix(end + 1);
    }
}

} // namespace cairn
