// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/requests.h"
#include "base/task.h"

#include <any>

namespace cairn {

/// The one way into Cairn, for the window, for cairnctl and for other programs. The service is a Client, and so is a
/// pipe to one.
///
/// Every call may take long. Any number of threads may call at once, each with its own Task.
class Client {
public:
    /// Gets a request's `Part`s, perhaps on several threads at once. It must ask nothing itself. A failure ends the
    /// request.
    using PartReceiver = std::function<Result<>(std::any part)>;

    virtual ~Client() = default;

    /// The result holds the request's `Reply`.
    virtual Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) = 0;

    template <typename R>
    Result<typename R::Reply> ask(R request, Task& task)
    {
        return replyOf<R>(send(std::move(request), task, [](const std::any&) { return Result<>(); }));
    }

    template <typename R>
    Result<typename R::Reply> ask(R request, Task& task, const std::function<Result<>(typename R::Part)>& receiver)
    {
        const auto pass = [&](std::any part) { return receiver(std::any_cast<typename R::Part>(std::move(part))); };
        return replyOf<R>(send(std::move(request), task, pass));
    }

private:
    template <typename R>
    static Result<typename R::Reply> replyOf(Result<std::any> answer)
    {
        if (!answer)
            return Failure(std::move(answer.error()));
        return std::any_cast<typename R::Reply>(std::move(*answer));
    }
};

} // namespace cairn
