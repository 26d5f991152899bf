// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/connection.h"
#include "api/pipe/messages.h"
#include "api/pipe/server.h"
#include "base/json.h"
#include "base/worker.h"
#include "support/testdir.h"

#include <array>
#include <csignal>
#include <sys/socket.h>
#include <unistd.h>

using namespace cairn;
using namespace cairn::test;

namespace {

/// A drift lasts until it is stopped, a free-space ends at once, and anything else throws.
class ScriptedService final : public Client {
public:
    Result<std::any> send(const Request& request, Task& task, const PartReceiver&) override
    {
        if (std::holds_alternative<FreeSpaceRequest>(request))
            return Result<std::any>(tl::in_place, std::uint64_t(7));
        if (!std::holds_alternative<DriftRequest>(request))
            throw std::bad_alloc();
        task.describe("Waiting");
        for (;;)
            CAIRN_TRY(task.sleep(std::chrono::seconds(1)));
    }
};

/// The other end of a server in this process.
class Conversation {
public:
    Conversation()
    {
        ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, m_ends.data());
        m_server = Worker([this](const std::stop_token& stop) {
            m_outcome = serve(m_service, m_ends[1], m_ends[1], Task(stop, {}));
        });
    }

    ~Conversation()
    {
        m_server = Worker();
        ::close(m_ends[0]);
        ::close(m_ends[1]);
    }

    void say(const std::string& message) const
    {
        const std::string line = message + '\n';
        QCOMPARE(::write(m_ends[0], line.data(), line.size()), std::ssize(line));
    }

    Json hear() const
    {
        std::string line;
        for (char c = 0; ::read(m_ends[0], &c, 1) == 1 && c != '\n';)
            line += c;
        return Json::parse(line);
    }

    void greet() const
    {
        say(R"({"hello": {"protocol": 1}})");
        QCOMPARE(hear().at("hello").at("protocol").get<int>(), 1);
    }

    void hangUp() const
    {
        std::signal(SIGPIPE, SIG_IGN);
        ::shutdown(m_ends[0], SHUT_RDWR);
    }

    Result<> outcome() const
    {
        if (!m_server.waitFor(std::chrono::minutes(1)))
            throw std::runtime_error("the server never ended");
        return m_outcome;
    }

private:
    std::array<int, 2> m_ends{};
    ScriptedService m_service;
    Result<> m_outcome;
    Worker m_server;
};

std::string cairnctl()
{
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../bin/cairnctl";
}

} // namespace

class PipeTest : public QObject {
    Q_OBJECT

    Task m_task;

private Q_SLOTS:
    void aSlowRequestHoldsUpNoOtherAndCanBeCancelled()
    {
        Conversation talk;
        talk.greet();
        talk.say(R"({"id": 1, "request": {"kind": "drift"}})");
        QCOMPARE(talk.hear().at("progress").at("activity").get<std::string>(), "Waiting");
        talk.say(R"({"id": 2, "request": {"kind": "free-space"}})");
        QCOMPARE(talk.hear().dump(), R"({"id":2,"reply":7})");

        talk.say(R"({"id": 1, "request": {"kind": "free-space"}})");
        const Json taken = talk.hear();
        QVERIFY(taken.at("id").is_null()); // or it would pass for the answer to the first
        VERIFY_CONTAINS(taken.dump(), "its id is taken");

        talk.say(R"({"cancel": 1})");
        const Json stopped = talk.hear();
        QCOMPARE(stopped.at("id").get<int>(), 1);
        QCOMPARE(stopped.at("error").at("kind").get<std::string>(), "cancelled");
    }

    void aBadMessageGetsAnErrorAndTheNextAnAnswer_data()
    {
        QTest::addColumn<QByteArray>("message");
        QTest::addColumn<QString>("complaint");
        QTest::newRow("no JSON") << QByteArray("\xff{") << "JSON is damaged";
        QTest::newRow("UTF-16") << QByteArray("\xff\xfe{") << "UTF-16";
        QTest::newRow("no object") << QByteArray("3") << "needs an 'id'";
        QTest::newRow("no request") << QByteArray(R"({"id": 5})") << "an 'id' and a 'request'";
        QTest::newRow("an option outside the request")
            << QByteArray(R"({"id": 5, "dry_run": true, "request": {"kind": "devices"}})") << "nothing else";
        QTest::newRow("a bad cancel") << QByteArray(R"({"cancel": "all"})") << "must be the id";
        QTest::newRow("deep") << QByteArray(100'000, '[') << "nested deeper";
        QTest::newRow("long") << QByteArray(longestRequest + 1, 'x') << "longer than 16 MiB";
        QTest::newRow("throwing") << QByteArray(R"({"id": 5, "request": {"kind": "devices"}})") << "the request failed";
    }

    void aBadMessageGetsAnErrorAndTheNextAnAnswer()
    {
        QFETCH(QByteArray, message);
        QFETCH(QString, complaint);
        Conversation talk;
        talk.greet();
        talk.say(message.toStdString());
        VERIFY_CONTAINS(talk.hear().at("error").dump(), complaint.toStdString());
        talk.say(R"({"id": 5, "request": {"kind": "free-space"}})");
        QCOMPARE(talk.hear().dump(), R"({"id":5,"reply":7})");
    }

    void anotherProtocolIsRefused()
    {
        Conversation talk;
        talk.say(R"({"hello": {"protocol": 2}})");
        VERIFY_CONTAINS(talk.hear().dump(), "speaks protocol 1, and not 2");
        QVERIFY(talk.outcome().failedAs(ErrorKind::Refused));
    }

    void aClientThatGoesAwayCancelsItsRequests()
    {
        Conversation talk;
        talk.greet();
        talk.say(R"({"id": 1, "request": {"kind": "drift"}})");
        QVERIFY(talk.hear().contains("progress"));
        talk.hangUp();
        QCOMPARE(errorOf(talk.outcome()), "");
    }

    void aChangeAndItsBytesGoThroughARealServer()
    {
        const TestDir dir;
        dir.writeRun("caf\xe9", {3, 2, 1});
        const Path run = dir / "caf\xe9";
        const auto client = must(connectTo({cairnctl(), "serve"}, m_task));

        std::string bytes;
        const auto append = [&](const Block& block) {
            bytes.append(block.bytes.begin(), block.bytes.end());
            return Result<>();
        };
        QCOMPARE(must(client->ask(ContentsRequest{run / "step_1.pt"}, m_task, append)), weights(1).size());
        QVERIFY(bytes == weights(1));

        const Preview preview = must(client->ask(PlanRequest{PruneRequest{run, {.keepLast = 1}}}, m_task));
        QCOMPARE(preview.items.at(0).path, run / "step_1.pt");
        QCOMPARE(preview.items.at(0).action, ItemAction::Remove);
        QCOMPARE(must(client->ask(ApplyRequest{preview.id}, m_task)).items.size(), 2U);
        QVERIFY(!dir.has("caf\xe9/step_1.pt"));
    }

    void aReceiverThatFailsEndsItsRequest()
    {
        const TestDir dir;
        const Path file = dir.write("large", std::string(8 * MiB, 'x'));
        const auto client = must(connectTo({cairnctl(), "serve"}, m_task));
        const auto refuse = [](const Block&) -> Result<> { return fail(ErrorKind::NoSpace, {}, "full"); };
        QCOMPARE(errorOf(client->ask(ContentsRequest{file}, m_task, refuse)), "full");
        QCOMPARE(must(client->ask(LocateRequest{file}, m_task)).folder, dir.path());
    }

    void aProgramThatIsNoServerIsNamed()
    {
        VERIFY_CONTAINS(errorOf(connectTo({"/bin/sh", "-c", "echo Welcome; read line"}, m_task)), "it wrote 'Welcome'");
        VERIFY_CONTAINS(errorOf(connectTo({"/bin/true"}, m_task)), "/bin/true: the connection to it has ended");
        const auto dying =
            must(connectTo({"/bin/sh", "-c", R"(read a; echo '{"hello": {"protocol": 1}}'; read b)"}, m_task));
        VERIFY_CONTAINS(errorOf(dying->ask(DevicesRequest(), m_task)), "the connection to it has ended");
    }
};

QTEST_APPLESS_MAIN(PipeTest)
#include "tst_pipe.moc"
