// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/assistant.h"

#include "base/filesystem.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace cairn {
namespace {

/// It points into `own`.
std::vector<char*> environmentWith(std::vector<std::string>& own)
{
    std::vector<char*> variables;
    for (char** inherited = environ; *inherited; ++inherited) {
        const std::string_view name(*inherited, std::strcspn(*inherited, "="));
        const auto replaces = [&](const std::string& variable) {
            return variable.starts_with(std::string(name) + '=');
        };
        if (std::ranges::none_of(own, replaces))
            variables.push_back(*inherited);
    }
    for (std::string& variable : own)
        variables.push_back(variable.data());
    variables.push_back(nullptr);
    return variables;
}

Result<std::unique_ptr<Assistant>> spawnAssistant(std::vector<std::string> command, bool isFilter, FilterSetup setup)
{
    const Path program = command.at(0);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        return systemFailure(errno, program, "cannot start");
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    if (isFilter) {
        ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    } else {
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
            ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
    }
    if (setup.errors)
        ::posix_spawn_file_actions_adddup2(&actions, *setup.errors, STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, setup.leavesTerminal ? POSIX_SPAWN_SETSID : 0);
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
    pid_t process = 0;
    const int code = ::posix_spawn(&process, program.c_str(), &actions, &attributes, arguments.data(),
                                   environmentWith(setup.variables).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
    if (code == 0)
        return std::make_unique<Assistant>(process, ends[0]);
    ::close(ends[0]);
    return systemFailure(code, program, "cannot start");
}

} // namespace

Result<std::unique_ptr<Assistant>> Assistant::start(const Path& program)
{
    return spawnAssistant({program}, false, {});
}

Result<std::unique_ptr<Assistant>> Assistant::startFilter(const std::vector<std::string>& command,
                                                          const FilterSetup& setup)
{
    return spawnAssistant(command, true, setup);
}

Assistant::~Assistant()
{
    ::close(m_socket);
    ::kill(m_process, SIGKILL);
    ::waitpid(m_process, nullptr, 0);
}

Result<> Assistant::waitUntil(short event, const Task& task) const
{
    constexpr int milliseconds = 50;
    for (pollfd waiting{m_socket, event, 0}; ::poll(&waiting, 1, milliseconds) <= 0;)
        CAIRN_TRY(task.check());
    return task.check();
}

Result<> Assistant::send(Bytes bytes, const Task& task) const
{
    while (!bytes.empty()) {
        const ssize_t count = ::send(m_socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            bytes = bytes.subspan(count);
        else if (errno == EAGAIN)
            CAIRN_TRY(waitUntil(POLLOUT, task));
        else
            return systemFailure(errno, {}, "cannot write");
    }
    return {};
}

Result<std::string> Assistant::receive(std::size_t length, const Task& task) const
{
    std::string bytes(length, '\0');
    for (std::size_t have = 0; have < length;) {
        CAIRN_TRY(waitUntil(POLLIN, task));
        const ssize_t count = ::recv(m_socket, bytes.data() + have, length - have, MSG_DONTWAIT);
        if (count <= 0)
            return systemFailure(count == 0 ? EPIPE : errno, {}, "cannot read");
        have += count;
    }
    return bytes;
}

Result<std::string> Assistant::receiveSome(const Task& task) const
{
    CAIRN_TRY(waitUntil(POLLIN, task));
    std::string bytes(64 * KiB, '\0');
    const ssize_t count = ::recv(m_socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count <= 0)
        return systemFailure(count == 0 ? EPIPE : errno, {}, "cannot read");
    bytes.resize(count);
    return bytes;
}

void Assistant::stopReceiving() const
{
    ::shutdown(m_socket, SHUT_RD);
}

} // namespace cairn
