// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/server.h"

#include "api/pipe/messages.h"
#include "api/pipe/zstdstream.h"
#include "base/json.h"
#include "base/worker.h"

#include <array>
#include <atomic>
#include <fcntl.h>
#include <list>
#include <mutex>
#include <poll.h>
#include <unistd.h>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t mostCalls = 256;
constexpr std::chrono::milliseconds progressInterval(100);
constexpr std::chrono::milliseconds lookInterval(50);

/// Writes whole messages. Any thread may call it.
class Outlet {
public:
    explicit Outlet(int descriptor)
        : m_descriptor(descriptor)
    {
    }

    Result<> send(const Json& id, const char* key, Json value)
    {
        Json message{{"id", id}};
        message[key] = std::move(value);
        return send(message);
    }

    Result<> send(const Json& message)
    {
        std::string line = lineOf(message);
        const std::scoped_lock lock(m_mutex);
        if (m_compressor)
            line = CAIRN_TRY(m_compressor->compress(line));
        for (std::string_view rest = line; !rest.empty();) {
            const ssize_t count = ::write(m_descriptor, rest.data(), rest.size());
            if (count >= 0) {
                rest.remove_prefix(count);
            } else if (errno == EAGAIN && !m_isBroken) {
                pollfd room{m_descriptor, POLLOUT, 0};
                ::poll(&room, 1, int(lookInterval.count()));
            } else if (errno != EINTR) {
                m_isBroken = true;
                return systemFailure(errno, {}, "cannot write the output");
            }
        }
        return {};
    }

    void beginCompressing()
    {
        const std::scoped_lock lock(m_mutex);
        m_compressor.emplace();
    }

    /// From now on it waits for no room.
    void giveUp() { m_isBroken = true; }

    /// Whether the other end has gone, which shows even while there is nothing to write.
    bool isBroken() const
    {
        pollfd state{m_descriptor, 0, 0};
        return m_isBroken || ::poll(&state, 1, 0) > 0;
    }

private:
    int m_descriptor;
    std::mutex m_mutex;
    std::optional<MessageCompressor> m_compressor;
    std::atomic<bool> m_isBroken = false;
};

class Server {
public:
    Server(Client& service, int output)
        : m_service(service)
        , m_outlet(output)
    {
    }

    ~Server()
    {
        for (Call& call : m_calls)
            call.worker.requestStop();
    }

    Result<> run(int input, const Task& task, std::optional<std::chrono::milliseconds> mostSilence)
    {
        const auto goesOn = [&] { return task.check() && !m_outlet.isBroken() && !m_refusal; };
        bool hasInput = true;
        const auto hasFallenSilent = [&] {
            return mostSilence && std::chrono::steady_clock::now() - m_lastHeard > *mostSilence;
        };
        while (hasInput && goesOn() && !hasFallenSilent())
            hasInput = CAIRN_TRY(readSome(input));
        if (mostSilence)
            m_outlet.giveUp();
        while (!mostSilence && !m_calls.empty() && goesOn()) {
            if (m_calls.front().worker.waitFor(lookInterval))
                m_calls.pop_front();
        }
        if (m_refusal)
            return Failure(*m_refusal);
        return {};
    }

private:
    struct Call {
        CallId id = 0;
        std::atomic<bool> isAnswered = false;
        Worker worker; ///< last, so that it ends before the rest does
    };

    /// False at the end of the input.
    Result<bool> readSome(int input)
    {
        if (pollfd waiting{input, POLLIN, 0}; ::poll(&waiting, 1, int(lookInterval.count())) <= 0)
            return true;
        std::array<char, 64 * KiB> buffer{};
        const ssize_t count = ::read(input, buffer.data(), buffer.size());
        if (count < 0 && (errno == EINTR || errno == EAGAIN))
            return true;
        if (count < 0)
            return systemFailure(errno, {}, "cannot read the input");
        m_lastHeard = std::chrono::steady_clock::now();
        // The last line need not have its line feed.
        const std::string_view bytes = count == 0 ? "\n" : std::string_view(buffer.data(), count);
        m_lines.add(bytes, [this](const Result<std::string_view>& line) { take(line); });
        return count > 0;
    }

    void take(const Result<std::string_view>& line)
    {
        if (m_refusal)
            return;
        Json id;
        Result<> outcome = line ? handle(*line, id) : Failure(line.error());
        if (outcome)
            return;
        outcome.error().kind = outcome.failedAs(ErrorKind::Refused) ? ErrorKind::Refused : ErrorKind::Usage;
        std::ignore = m_outlet.send(id, "error", errorToJson(outcome.error()));
        if (!m_isGreeted) // the other side may be no client of Cairn's at all
            m_refusal = outcome.error();
    }

    /// `id` receives that of the request, if an error is to be its answer.
    Result<> handle(std::string_view line, Json& id)
    {
        const Json message = CAIRN_TRY(parseJson(line, {}));
        if (!m_isGreeted)
            return greet(message);
        if (message.contains("cancel"))
            return cancel(member(message, "cancel"));

        const auto number = idIn(member(message, "id"));
        if (!number)
            return fail(ErrorKind::Usage, {}, "a message needs an 'id' that is a whole number");
        if (findOpen(*number))
            return fail(ErrorKind::Usage, {}, "request {} has not been answered yet, so its id is taken", *number);
        id = *number;
        if (message.size() != 2 || !message.contains("request"))
            return fail(ErrorKind::Usage, {}, "a message has an 'id' and a 'request', and nothing else");
        return start(*number, CAIRN_TRY(requestFromJson(member(message, "request"))));
    }

    static std::optional<CallId> idIn(const Json& json)
    {
        const bool isTooLarge = json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX;
        return json.is_number_integer() && !isTooLarge ? std::optional(json.get<CallId>()) : std::nullopt;
    }

    Result<> greet(const Json& message)
    {
        const auto version = integerAt(member(message, "hello"), "protocol");
        if (!version)
            return fail(ErrorKind::Usage, {}, R"(the first message must be {{"hello": {{"protocol": {}}}}})",
                        protocolVersion);
        if (*version != protocolVersion)
            return fail(ErrorKind::Refused, {}, "cairnctl {} speaks protocol {}, and not {}", CAIRN_VERSION,
                        protocolVersion, *version);
        m_isGreeted = true;
        m_dialect.isTerse = member(member(message, "hello"), "terse") == true;
        const bool compresses = member(member(message, "hello"), "compression") == "zstd";
        Json hello{{"protocol", protocolVersion}, {"version", CAIRN_VERSION}};
        if (compresses)
            hello["compression"] = "zstd";
        CAIRN_TRY(m_outlet.send({{"hello", hello}}));
        if (compresses)
            m_outlet.beginCompressing();
        return {};
    }

    Call* findOpen(CallId id)
    {
        const auto found =
            std::ranges::find_if(m_calls, [&](const Call& call) { return call.id == id && !call.isAnswered; });
        return found == m_calls.end() ? nullptr : &*found;
    }

    /// One that is not open is no error, since its answer may be on the way.
    Result<> cancel(const Json& id)
    {
        const auto number = idIn(id);
        if (!number)
            return fail(ErrorKind::Usage, {}, "'cancel' must be the id of a request");
        if (Call* call = findOpen(*number))
            call->worker.requestStop();
        return {};
    }

    Result<> start(CallId id, Request request)
    {
        m_calls.remove_if([](const Call& call) { return call.worker.waitFor({}); });
        const auto open = std::ranges::count_if(m_calls, [](const Call& call) { return !call.isAnswered; });
        if (std::cmp_greater_equal(open, mostCalls))
            return fail(ErrorKind::Refused, {}, "{} requests are being answered already", mostCalls);
        Call& call = m_calls.emplace_back();
        call.id = id;
        call.worker = Worker([this, &call, request = std::move(request)](const std::stop_token& stop) {
            Result<Json> reply = answer(call.id, request, stop);
            call.isAnswered = true; // first, since the client may use the id again as soon as it has the answer
            std::ignore = reply ? m_outlet.send(call.id, "reply", *reply)
                                : m_outlet.send(call.id, "error", errorToJson(reply.error()));
        });
        return {};
    }

    Result<Json> answer(CallId id, const Request& request, const std::stop_token& stop)
    {
        std::chrono::steady_clock::time_point due;
        std::uint64_t total = 0;
        Task task(stop, [&](const Progress& progress) {
            const auto time = std::chrono::steady_clock::now();
            const bool beginsAnew = std::exchange(total, progress.total) != progress.total;
            if (time < due && !progress.notice && !beginsAnew)
                return;
            due = time + progressInterval;
            std::ignore = m_outlet.send(id, "progress", progressToJson(progress));
        });
        const auto sendPart = [&](const std::any& part) {
            return m_outlet.send(id, "part", partToJson(request, part, m_dialect));
        };
        try {
            const std::any reply = CAIRN_TRY(m_service.send(request, task, sendPart));
            return Result<Json>(tl::in_place, replyToJson(request, reply, m_dialect));
        } catch (const std::exception& error) { // in practice, memory running out
            return fail(ErrorKind::Unreadable, {}, "the request failed: {}", error.what());
        }
    }

    Client& m_service;
    Outlet m_outlet;
    LineCutter m_lines{longestRequest};
    bool m_isGreeted = false;
    Dialect m_dialect;
    std::chrono::steady_clock::time_point m_lastHeard = std::chrono::steady_clock::now();
    std::optional<Error> m_refusal;
    std::list<Call> m_calls; ///< last, so that they end before the rest does
};

} // namespace

Result<> serve(Client& service, int input, int output, const Task& task,
               std::optional<std::chrono::milliseconds> mostSilence)
{
    if (mostSilence) // or a write to a link that has died would wait for ever
        ::fcntl(output, F_SETFL, ::fcntl(output, F_GETFL) | O_NONBLOCK);
    return Server(service, output).run(input, task, mostSilence);
}

} // namespace cairn
