// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/connection.h"

#include "api/pipe/messages.h"
#include "api/pipe/zstdstream.h"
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

class ProgramChannel final : public Channel {
public:
    ProgramChannel(Path program, std::unique_ptr<Assistant> server)
        : m_program(std::move(program))
        , m_server(std::move(server))
    {
    }

    Result<> send(Bytes bytes, const Task& task) override { return m_server->send(bytes, task) ? Result<>() : lost(); }

    Result<std::string> receiveSome(const Task& task) override
    {
        Result<std::string> bytes = m_server->receiveSome(task);
        return bytes ? std::move(bytes) : lost();
    }

    void stopReceiving() override { m_server->stopReceiving(); }

private:
    Failure lost() const { return fail(ErrorKind::Unreadable, m_program, "the connection to it has ended"); }

    const Path m_program;
    const std::unique_ptr<Assistant> m_server;
};

class Conversation final : public Connection {
public:
    Conversation(Path program, std::unique_ptr<Channel> server, Dialect dialect)
        : m_program(std::move(program))
        , m_server(std::move(server))
        , m_dialect(std::move(dialect))
    {
        m_inboxes.try_emplace(handshake);
        m_listener = Worker([this](const std::stop_token& stop) { listen(Task(stop, {})); });
    }

    /// It wakes its threads, since every short command would otherwise wait for their next look.
    ~Conversation() override
    {
        m_listener.requestStop();
        m_server->stopReceiving();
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
        return checkGreeting(*message);
    }

    /// The first request follows at once, which saves a round trip. A bad answer ends the connection.
    void greetFarEnd()
    {
        close(handshake);
        std::ignore = write({{"hello", {{"protocol", protocolVersion}, {"terse", true}, {"compression", "zstd"}}}});
        m_heart = Worker([this](const std::stop_token& stop) { beat(stop); });
    }

    bool hasEnded() override
    {
        const std::scoped_lock lock(m_mutex);
        return m_end.has_value();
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
    /// How long a request without effects waits for a far end to confirm its stop.
    static constexpr std::chrono::seconds patienceAfterStop{1};

    bool isFar() const { return !m_dialect.origin.empty(); }

    Result<> checkGreeting(const Json& message) const
    {
        if (message.contains("error"))
            return fail(ErrorKind::Refused, m_program, "{}", CAIRN_TRY(errorFromJson(member(message, "error"))).cause);
        if (integerAt(member(message, "hello"), "protocol") != protocolVersion)
            return fail(ErrorKind::Refused, m_program, "it does not speak protocol {}", protocolVersion);
        return {};
    }

    void beat(const std::stop_token& stop)
    {
        std::condition_variable_any pause;
        std::unique_lock lock(m_writing);
        while (!pause.wait_for(lock, stop, heartbeatInterval, [&] { return stop.stop_requested(); }))
            std::ignore = m_server->send(std::string_view("\n"), Task(stop, {}));
    }

    Result<std::any> converse(CallId id, const Request& request, Task& task, const PartReceiver& receiver)
    {
        CAIRN_TRY(write({{"id", id}, {"request", requestToJson(request, m_dialect)}}));
        Result<> received;
        bool hasExplained = false;
        std::optional<std::chrono::steady_clock::time_point> cancelled;
        // Even after a stop it waits for the answer, which says what a change had done by then.
        for (;;) {
            if ((!task.check() || !received) && !cancelled) {
                cancelled = std::chrono::steady_clock::now();
                CAIRN_TRY(write({{"cancel", id}}));
            }
            const bool isOverdue = cancelled && std::chrono::steady_clock::now() - *cancelled > patienceAfterStop;
            if (isOverdue && isFar() && !hasEffects(request))
                return Failure(received ? task.check().error() : received.error());
            if (isOverdue && isFar() && !std::exchange(hasExplained, true))
                task.notify({NoticeCode::AwaitsServer,
                             "Waiting for the server to stop at a safe point. It does so even if you leave."});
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

    Result<std::any> resultIn(const Json& message, const Request& request) const
    {
        if (message.contains("error"))
            return Failure(CAIRN_TRY(errorFromJson(member(message, "error"), m_dialect)));
        return replyFromJson(request, member(message, "reply"), m_dialect);
    }

    Result<> passOn(const Json& message, const Request& request, Task& task, const PartReceiver& receiver) const
    {
        if (message.contains("part"))
            return receiver(CAIRN_TRY(partFromJson(request, member(message, "part"), m_dialect)));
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
        return m_server->send(line, {}); // it cannot be stopped, since half a line would spoil the next
    }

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
        const auto cut = [&](std::string_view text) {
            lines.add(text, [&](const Result<std::string_view>& line) {
                if (state)
                    state = line ? deliver(*line, task) : Failure(line.error());
            });
            return state;
        };
        const auto take = [&](std::string_view bytes) -> Result<> {
            while (!m_isGreeted && !bytes.empty()) { // compression may begin with the next line
                const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
                CAIRN_TRY(cut(line));
                bytes.remove_prefix(line.size());
            }
            return m_expander && !bytes.empty() ? m_expander->expand(bytes, cut) : cut(bytes);
        };
        while (state) {
            const Result<std::string> bytes = m_server->receiveSome(task);
            state = bytes ? take(*bytes) : Failure(bytes.error());
        }
        if (isFar())
            state = fail(ErrorKind::Disconnected, m_program, "{}", state.error().cause);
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
        if (!std::exchange(m_isGreeted, true) && isFar()) {
            CAIRN_TRY(checkGreeting(*message));
            if (member(member(*message, "hello"), "compression") == "zstd")
                m_expander.emplace();
        }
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
    const std::unique_ptr<Channel> m_server;
    const Dialect m_dialect;
    // The listener's own.
    bool m_isGreeted = false;
    std::optional<MessageExpander> m_expander;
    std::mutex m_writing;

    std::mutex m_mutex; ///< guards the rest
    std::condition_variable m_changed;
    CallId m_lastId = handshake;
    std::map<CallId, std::deque<Json>> m_inboxes;
    std::optional<Error> m_end; ///< why no more will come

    // Last, so that they end before the rest does.
    Worker m_listener;
    Worker m_heart;
};

} // namespace

Result<std::unique_ptr<Client>> connectTo(const std::vector<std::string>& command, const Task& task)
{
    auto channel = std::make_unique<ProgramChannel>(command.at(0), CAIRN_TRY(Assistant::startFilter(command)));
    auto connection = std::make_unique<Conversation>(command.at(0), std::move(channel), Dialect());
    CAIRN_TRY(connection->shakeHands(task));
    return connection;
}

std::unique_ptr<Connection> connectToAgent(std::unique_ptr<Channel> channel, const std::string& origin)
{
    auto connection =
        std::make_unique<Conversation>(origin, std::move(channel), Dialect{.isTerse = true, .origin = origin});
    connection->greetFarEnd();
    return connection;
}

} // namespace cairn
