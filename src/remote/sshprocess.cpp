// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/sshprocess.h"

#include "api/values/address.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/processid.h"
#include "base/text.h"
#include "base/userfolders.h"
#include "remote/askpass.h"

#include <csignal>

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace cairn {
namespace {

constexpr int lookMilliseconds = 20;

Result<std::vector<std::string>> sshCommand(const std::string& origin)
{
    const Login login = CAIRN_TRY(Login::parse(origin));
    const std::string own = environmentVariable("CAIRN_SSH");
    if (own.empty() && !findProgram("ssh"))
        return fail(ErrorKind::Disconnected, origin, "there is no ssh on the PATH; install OpenSSH's client");
    // Only CAIRN_SSH is read by this shell. Ctrl+C must not reach ssh, which has yet to bring the answer to the stop.
    std::vector<std::string> command{"/bin/sh", "-c",
                                     fmt::format(R"(trap '' INT; {} "$@")", own.empty() ? "exec ssh" : own), "ssh"};
    // What a config has for a login by hand would open ports, or run something else.
    command.insert(command.end(),
                   {"-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oServerAliveInterval=15"});
    if (login.port)
        command.insert(command.end(), {"-p", std::to_string(*login.port)});
    command.insert(command.end(), {"--", login.user.empty() ? login.host : login.user + '@' + login.host, "sh"});
    return command;
}

Prompt promptIn(std::string_view packet, const std::string& origin)
{
    const std::string_view hint = packet.substr(0, packet.find('\n'));
    Prompt prompt{.origin = origin, .text = std::string(trimmed(packet.substr(hint.size())))};
    if (hint == "none")
        prompt.kind = Prompt::Kind::Hint;
    else if (hint == "confirm" || contains(prompt.text, "(yes/no")) // ssh gives no hint with a host key
        prompt.kind = Prompt::Kind::Question;
    return prompt;
}

} // namespace

SshProcess::SshProcess(std::string origin, Prompter prompter)
    : m_origin(std::move(origin))
    , m_prompter(std::move(prompter))
{
}

Result<std::unique_ptr<SshProcess>> SshProcess::start(const std::string& origin, Prompter prompter)
{
    const std::vector<std::string> command = CAIRN_TRY(sshCommand(origin));
    auto ssh = std::make_unique<SshProcess>(origin, std::move(prompter));
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        return systemFailure(errno, origin, "cannot start ssh");
    ssh->m_errors.emplace(ends[0]);
    ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
    const Descriptor errors(ends[1]);

    FilterSetup setup{.errors = errors.get()};
    if (ssh->m_prompter)
        CAIRN_TRY(ssh->prepareForPrompts(setup));
    ssh->m_ssh = CAIRN_TRY(Assistant::startFilter(command, setup));
    ssh->m_attendant = Worker([self = ssh.get()](const std::stop_token& stop) { self->attend(Task(stop, {})); });
    return ssh;
}

Result<> SshProcess::prepareForPrompts(FilterSetup& setup)
{
    std::error_code unknown;
    std::string folder = std::filesystem::temp_directory_path(unknown) / "cairn-XXXXXX";
    if (!::mkdtemp(folder.data()))
        return systemFailure(errno, folder, "cannot create");
    m_promptFolder = folder;
    m_prompts.emplace(CAIRN_TRY(listenForPrompts(m_promptFolder / "prompts")));
    const Path askpass = CAIRN_TRY(installedFile("askpass"));
    setup.variables = {"SSH_ASKPASS=" + askpass.native(), "SSH_ASKPASS_REQUIRE=force",
                       fmt::format("{}={}/prompts", askpassVariable, folder)};
    // Before OpenSSH 8.4, it takes a display and the lack of a terminal.
    if (environmentVariable("DISPLAY").empty())
        setup.variables.emplace_back("DISPLAY=none");
    setup.leavesTerminal = true;
    return {};
}

SshProcess::~SshProcess()
{
    m_attendant = Worker();
    if (m_ssh && !m_isLoggedIn) {
        terminate();
        // Before it is killed, ssh must be able to give the terminal its echo back.
        for (int look = 0; look < 10 && readErrors(); ++look)
            ::poll(nullptr, 0, lookMilliseconds);
    }
    std::error_code ignored;
    if (!m_promptFolder.empty())
        std::filesystem::remove_all(m_promptFolder, ignored);
}

/// Only for a login that has not succeeded: after one, its children may carry a connection that others share.
void SshProcess::terminate() const
{
    for (const ProcessId& child : descendantsOf(m_ssh->process()))
        ::kill(pid_t(child.pid), SIGTERM);
    ::kill(m_ssh->process(), SIGTERM);
}

void SshProcess::noteLogin()
{
    readErrors();
    const std::scoped_lock lock(m_mutex);
    m_isLoggedIn = true;
    m_lastWords.clear();
}

void SshProcess::attend(const Task& task)
{
    std::array<pollfd, 2> sources{{{m_errors->get(), POLLIN, 0}, {m_prompts ? m_prompts->get() : -1, POLLIN, 0}}};
    while (task.check()) {
        if (::poll(sources.data(), sources.size(), lookMilliseconds) <= 0)
            continue;
        if (sources[0].revents != 0 && !readErrors())
            sources[0].fd = -1;
        if (sources[1].revents != 0)
            answerPrompt(task);
    }
}

/// False once no more can come.
bool SshProcess::readErrors()
{
    constexpr std::size_t mostKept = 4096;
    const std::scoped_lock lock(m_mutex);
    std::array<char, 16384> buffer{};
    const ssize_t count = ::read(m_errors->get(), buffer.data(), buffer.size());
    if (count <= 0)
        return count < 0;
    const std::string text = replaceAll({buffer.data(), std::size_t(count)}, "\r", "");
    m_lastWords += text;
    m_lastWords.erase(0, m_lastWords.size() - std::min(m_lastWords.size(), mostKept));
    if (!m_isLoggedIn && !m_prompter && ::isatty(STDERR_FILENO)) { // a site may say there how to get in
        for (const std::string_view line : split(trimmed(text), '\n'))
            fmt::print(stderr, "{}\n", printable(line));
    }
    return true;
}

void SshProcess::answerPrompt(const Task& task)
{
    const Descriptor helper(::accept4(m_prompts->get(), nullptr, nullptr, SOCK_CLOEXEC));
    const auto packet = receivePacket(helper);
    if (!packet)
        return;
    Result<std::string> answer;
    const Worker asking(
        [&](const std::stop_token& stop) { answer = m_prompter(promptIn(*packet, m_origin), Task(stop, {})); });
    while (!asking.waitFor(std::chrono::milliseconds(lookMilliseconds))) {
        if (pollfd gone{helper.get(), POLLIN, 0}; !task.check() || ::poll(&gone, 1, 0) > 0)
            return;
    }
    if (answer) {
        sendPacket(helper, *answer);
        return;
    }
    // Left to itself, ssh would go on with an empty password, and a few of those lock an account.
    m_wasDeclined = true;
    terminate();
}

Failure SshProcess::ended(const Task& task)
{
    if (const Result<> wanted = task.check(); !wanted)
        return Failure(wanted.error());
    if (m_wasDeclined)
        return fail(ErrorKind::Disconnected, m_origin, "the login needs an answer from you");
    for (int look = 0; look < 5 && readErrors(); ++look)
        ::poll(nullptr, 0, lookMilliseconds);

    constexpr std::size_t mostLines = 3;
    const std::scoped_lock lock(m_mutex);
    std::vector<std::string> lines;
    for (const std::string_view line : split(m_lastWords, '\n')) {
        if (!trimmed(line).empty())
            lines.emplace_back(trimmed(line).substr(0, 300));
    }
    lines.erase(lines.begin(), lines.end() - std::ptrdiff_t(std::min(lines.size(), mostLines)));
    return fail(ErrorKind::Disconnected, m_origin, "{}{}{}",
                m_isLoggedIn ? "the connection was lost" : "cannot log in and run sh", lines.empty() ? "" : ": ",
                join(lines, " "));
}

Result<> SshProcess::send(Bytes bytes, const Task& task)
{
    return m_ssh->send(bytes, task) ? Result<>() : ended(task);
}

Result<std::string> SshProcess::receiveSome(const Task& task)
{
    Result<std::string> bytes = m_ssh->receiveSome(task);
    return bytes ? std::move(bytes) : ended(task);
}

void SshProcess::stopReceiving()
{
    m_ssh->stopReceiving();
}

} // namespace cairn
