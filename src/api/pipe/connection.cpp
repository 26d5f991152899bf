// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/connection.h"

#include "api/pipe/messages.h"
#include "base/assistant.h"
#include "base/json.h"
#include "base/text.h"
#include "base/worker.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace cairn {
namespace {

class Connection final : public Client {
public:
    Connection(Path program, std::unique_ptr<Assistant> server)
        : m_program(std::move(program))
        , m_server(std::move(server))
    {
        m_inboxes.try_emplace(handshake);
        m_listener = Worker([this](const std::stop_token& stop) { listen(Task(stop, {})); });
    }

    Result<> shakeHands(const Task& task)
    {
        std::ignore = write({{"hello", {{"protocol", protocolVersion}}}}); // if it has ended, the listener says so
        std::optional<Json> message;
        while (!message) {
            CAIRN_TRY(task.check());
            message = CAIRN_TRY(next(handshake));
        }
        close(handshake);
        if (message->contains("error"))
            return fail(ErrorKind::Refused, m_program, "{}", CAIRN_TRY(errorFromJson(member(*message, "error"))).cause);
        if (integerAt(member(*message, "hello"), "protocol") != protocolVersion)
            return fail(ErrorKind::Refused, m_program, "it does not speak protocol {}", protocolVersion);
        return {};
    }

    Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) override
    {
        const CallId id = open();
        Result<std::any> reply = converse(id, request, task, receiver);
        close(id);
        return reply;
    }

private:
    static constexpr CallId handshake = 0;
    /// Past this many, the server waits for a slow receiver.
    static constexpr std::size_t mostWaiting = 64;

    Result<std::any> converse(CallId id, const Request& request, Task& task, const PartReceiver& receiver)
    {
        CAIRN_TRY(write({{"id", id}, {"request", requestToJson(request)}}));
        Result<> received;
        bool isCancelled = false;
        // Even after a stop it waits for the answer, which says what a change had done by then.
        for (;;) {
            if ((!task.check() || !received) && !std::exchange(isCancelled, true))
                CAIRN_TRY(write({{"cancel", id}}));
            const std::optional<Json> message = CAIRN_TRY(next(id));
            if (!message)
                continue;
            if (message->contains("reply") || message->contains("error")) {
                CAIRN_TRY(received);
                return resultIn(*message, request);
            }
            if (received)
                received = passOn(*message, request, task, receiver);
        }
    }

    static Result<std::any> resultIn(const Json& message, const Request& request)
    {
        if (message.contains("error"))
            return Failure(CAIRN_TRY(errorFromJson(member(message, "error"))));
        return replyFromJson(request, member(message, "reply"));
    }

    static Result<> passOn(const Json& message, const Request& request, Task& task, const PartReceiver& receiver)
    {
        if (message.contains("part"))
            return receiver(CAIRN_TRY(partFromJson(request, member(message, "part"))));
        if (message.contains("progress"))
            task.relay(CAIRN_TRY(progressFromJson(member(message, "progress"))));
        return {};
    }

    Result<> write(const Json& message)
    {
        const std::string line = lineOf(message);
        if (line.size() > longestRequest)
            return fail(ErrorKind::Usage, {}, "the request is longer than {} MiB", longestRequest / MiB);
        const std::scoped_lock lock(m_writing);
        if (!m_server->send(line, {})) // it cannot be stopped, since half a line would spoil the next
            return lost();
        return {};
    }

    Failure lost() const { return fail(ErrorKind::Unreadable, m_program, "the connection to it has ended"); }

    CallId open()
    {
        const std::scoped_lock lock(m_mutex);
        m_inboxes.try_emplace(++m_lastId);
        return m_lastId;
    }

    void close(CallId id)
    {
        const std::scoped_lock lock(m_mutex);
        m_inboxes.erase(id);
        m_changed.notify_all();
    }

    /// Nothing if no message came for a short while, so that the caller can look for a stop.
    Result<std::optional<Json>> next(CallId id)
    {
        std::unique_lock lock(m_mutex);
        std::deque<Json>& inbox = m_inboxes.at(id);
        m_changed.wait_for(lock, std::chrono::milliseconds(20), [&] { return !inbox.empty() || m_end; });
        if (inbox.empty() && m_end)
            return Failure(*m_end);
        std::optional<Json> message;
        if (!inbox.empty()) {
            message.emplace(std::move(inbox.front()));
            inbox.pop_front();
            m_changed.notify_all();
        }
        return message;
    }

    void listen(const Task& task)
    {
        LineCutter lines(longestReply);
        Result<> state;
        while (state) {
            const Result<std::string> bytes = m_server->receiveSome(task);
            if (!bytes)
                state = lost();
            lines.add(bytes.value_or(""), [&](const Result<std::string_view>& line) {
                if (state)
                    state = line ? deliver(*line, task) : Failure(line.error());
            });
        }
        const std::scoped_lock lock(m_mutex);
        m_end = state.error();
        m_changed.notify_all();
    }

    Result<> deliver(std::string_view line, const Task& task)
    {
        Result<Json> message = parseJson(line, m_program);
        if (!message)
            return fail(ErrorKind::Refused, m_program, "it wrote '{}', which is no message of Cairn's",
                        printable(line.substr(0, 80)));
        const CallId id = integerAt(*message, "id").value_or(handshake);
        std::unique_lock lock(m_mutex);
        while (m_inboxes.contains(id) && m_inboxes.at(id).size() >= mostWaiting) {
            CAIRN_TRY(task.check());
            m_changed.wait_for(lock, std::chrono::milliseconds(20));
        }
        if (m_inboxes.contains(id))
            m_inboxes.at(id).push_back(std::move(*message));
        m_changed.notify_all();
        return {};
    }

    const Path m_program;
    const std::unique_ptr<Assistant> m_server;
    std::mutex m_writing;

    std::mutex m_mutex; ///< guards the rest
    std::condition_variable m_changed;
    CallId m_lastId = handshake;
    std::map<CallId, std::deque<Json>> m_inboxes;
    std::optional<Error> m_end; ///< why no more will come

    Worker m_listener; ///< last, so that it ends before the rest does
};

} // namespace

Result<std::unique_ptr<Client>> connectTo(const std::vector<std::string>& command, const Task& task)
{
    auto connection = std::make_unique<Connection>(command.at(0), CAIRN_TRY(Assistant::startFilter(command)));
    CAIRN_TRY(connection->shakeHands(task));
    return connection;
}

} // namespace cairn
