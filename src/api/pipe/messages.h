// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/requests.h"
#include "base/task.h"

#include <any>
#include <nlohmann/json_fwd.hpp>

namespace cairn {

// What goes through a pipe: one line of JSON for each message. docs/serve.md describes them.

/// Raised only by a change that an earlier client would misread.
inline constexpr int protocolVersion = 1;
inline constexpr std::size_t longestRequest = 16 * MiB;
inline constexpr std::size_t longestReply = 1024 * MiB;

/// A client of an agent sends something this often, if only an empty line.
inline constexpr std::chrono::seconds heartbeatInterval(15);

using CallId = std::int64_t;

/// Compact, and ended by a line feed.
std::string lineOf(const nlohmann::json& message);

/// How the messages of one connection are written.
struct Dialect {
    bool isTerse = false; ///< members at their defaults are left out
    std::string origin;   ///< of the other end: paths lose it on their way there, and gain it on their way back
};

/// Every path in a request that is not empty.
std::vector<Path> pathsIn(const Request& request);

nlohmann::json requestToJson(const Request& request, const Dialect& dialect = {});
Result<Request> requestFromJson(const nlohmann::json& json);

// The request tells the type.
nlohmann::json replyToJson(const Request& request, const std::any& reply, const Dialect& dialect = {});
Result<std::any> replyFromJson(const Request& request, const nlohmann::json& json, const Dialect& dialect = {});
nlohmann::json partToJson(const Request& request, const std::any& part, const Dialect& dialect = {});
Result<std::any> partFromJson(const Request& request, const nlohmann::json& json, const Dialect& dialect = {});

nlohmann::json errorToJson(const Error& error);
Result<Error> errorFromJson(const nlohmann::json& json, const Dialect& dialect = {});
nlohmann::json progressToJson(const Progress& progress);
Result<Progress> progressFromJson(const nlohmann::json& json);

/// Cuts a stream into lines, and holds no more than one of them.
class LineCutter {
public:
    explicit LineCutter(std::size_t longest)
        : m_longest(longest)
    {
    }

    /// Calls `take` for each line that these bytes complete. A line that is too long is an error as soon as that is
    /// known, and the rest of it is dropped.
    void add(std::string_view bytes, const std::function<void(Result<std::string_view>)>& take);

private:
    std::size_t m_longest;
    std::string m_line;
    bool m_isDropping = false;
};

} // namespace cairn
