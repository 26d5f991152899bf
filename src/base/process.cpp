// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/process.h"

#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace cairn {
namespace {

/// Returns an `errno` value, or 0.
int spawn(std::vector<std::string> command, int output, pid_t& child)
{
    std::vector<char*> arguments;
    for (std::string& argument : command)
        arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        ::posix_spawn_file_actions_adddup2(&actions, output, stream);
    const int code = ::posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    return code;
}

/// Whether anything came within the time.
bool readSome(int from, std::string& output, int milliseconds)
{
    constexpr std::size_t mostKept = 16384;
    std::array<char, 4096> buffer{};
    pollfd waiting{from, POLLIN, 0};
    if (::poll(&waiting, 1, milliseconds) <= 0)
        return false;
    const ssize_t count = ::read(from, buffer.data(), buffer.size());
    if (count <= 0) {
        ::poll(nullptr, 0, milliseconds); // it has closed its output, but may not have ended
        return false;
    }
    output.append(buffer.data(), count);
    output.erase(0, output.size() - std::min(output.size(), mostKept));
    return true;
}

} // namespace

std::optional<Path> findProgram(std::string_view name)
{
    const char* folders = std::getenv("PATH"); // NOLINT(concurrency-mt-unsafe): nothing sets variables
    for (const Path folder : split(folders ? folders : "", ':')) {
        std::error_code unknown;
        if (Path file = folder / name; folder.is_absolute() && std::filesystem::is_regular_file(file, unknown)
                                       && ::access(file.c_str(), X_OK) == 0)
            return file;
    }
    return std::nullopt;
}

Result<ProgramResult> runProgram(const std::vector<std::string>& command, const Task& task)
{
    constexpr int patience = 50; // in turns of the loop, before a program that ignores the request to end is killed
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        return systemFailure(errno, command[0], "cannot start");
    pid_t child = 0;
    const int code = spawn(command, ends[1], child);
    ::close(ends[1]);
    ProgramResult result;
    int status = -1;
    // The end of the program counts, not of its output, which a service that it started may hold open.
    for (int turnsStopped = 0; code == 0 && ::waitpid(child, &status, WNOHANG) == 0;) {
        if (!task.check() && turnsStopped++ % patience == 0)
            ::kill(child, turnsStopped == 1 ? SIGTERM : SIGKILL);
        readSome(ends[0], result.output, 100);
    }
    for (int turns = 0; turns < patience && readSome(ends[0], result.output, 0);)
        ++turns;
    ::close(ends[0]);
    if (code != 0)
        return systemFailure(code, command[0], "cannot start");
    result.succeeded = status == 0;
    if (!result.succeeded)
        CAIRN_TRY(task.check());
    return result;
}

} // namespace cairn
