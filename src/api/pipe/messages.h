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

using CallId = std::int64_t;

/// Compact, and ended by a line feed.
std::string lineOf(const nlohmann::json& message);

nlohmann::json requestToJson(const Request& request);
Result<Request> requestFromJson(const nlohmann::json& json);

// The request tells the type.
nlohmann::json replyToJson(const Request& request, const std::any& reply);
Result<std::any> replyFromJson(const Request& request, const nlohmann::json& json);
nlohmann::json partToJson(const Request& request, const std::any& part);
Result<std::any> partFromJson(const Request& request, const nlohmann::json& json);

nlohmann::json errorToJson(const Error& error);
Result<Error> errorFromJson(const nlohmann::json& json);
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
