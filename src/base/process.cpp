// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/process.h"

#include "base/descriptor.h"
#include "base/processid.h"
#include "base/text.h"
#include "base/worker.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace cairn {
namespace {

struct OutputPipe {
    Descriptor reading;
    Descriptor writing;
};

Result<OutputPipe> makeOutputPipe(const Path& program)
{
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        return systemFailure(errno, program, "cannot start");
    return OutputPipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

/// The child leads a process group of its own. The descriptors are closed here, so that only it holds them.
Result<pid_t> spawn(std::vector<std::string> command, std::optional<Descriptor> input, Descriptor output,
                    Descriptor errors)
{
    std::vector<char*> arguments;
    for (std::string& argument : command)
        arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    if (input)
        ::posix_spawn_file_actions_adddup2(&actions, input->get(), STDIN_FILENO);
    else
        ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
    sigset_t usual;
    ::sigemptyset(&usual);
    ::sigaddset(&usual, SIGPIPE); // which Cairn may be ignoring
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigdefault(&attributes, &usual);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    const int code = ::posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
        return systemFailure(code, command[0], "cannot start");
    return child;
}

/// Writes a source to a program on a thread of its own. It uses a socket, where a reader that has gone raises no
/// signal.
class Feeder {
public:
    /// Returns the program's end.
    Result<Descriptor> start(const Path& program, const SourcePtr& input)
    {
        std::array<int, 2> ends{};
        if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
            return systemFailure(errno, program, "cannot start");
        m_socket.emplace(ends[0]);
        m_worker = Worker([this, input, socket = ends[0]](const std::stop_token& stop) {
            Task task(stop, {});
            m_fed = forEachBlock(*input, task, [&](Bytes block) { return send(socket, block, task); });
            if (m_fed)
                ::shutdown(socket, SHUT_WR);
        });
        return Descriptor(ends[1]);
    }

    /// Fails once the input has proved unreadable.
    Result<> check() const
    {
        const bool hasEnded = m_worker.wasStarted() && m_worker.waitFor({});
        return hasEnded && !m_fed.failedAs(ErrorKind::Cancelled) ? m_fed : Result<>();
    }

private:
    static Result<> send(int socket, Bytes bytes, const Task& task)
    {
        while (!bytes.empty()) {
            CAIRN_TRY(task.check());
            pollfd writable{socket, POLLOUT, 0};
            if (::poll(&writable, 1, 20) <= 0)
                continue;
            const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
            if (count < 0 && errno != EAGAIN && errno != EINTR) // the program's own status says why
                return fail(ErrorKind::Cancelled, {}, "it stopped reading");
            bytes = bytes.subspan(std::max<ssize_t>(count, 0));
        }
        return {};
    }

    std::optional<Descriptor> m_socket;
    Result<> m_fed;
    Worker m_worker; ///< last, so that it ends before the rest does
};

class RunningProgram {
public:
    RunningProgram(pid_t child, int output, int errors, const Listener& listener)
        : m_child(child)
        , m_streams{{{output, POLLIN, 0}, {errors, POLLIN, 0}}}
        , m_listener(listener)
    {
    }

    /// It is left a zombie, so that its number cannot pass to another process or group.
    bool hasEnded() const
    {
        siginfo_t info{};
        return ::waitid(P_PID, m_child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
    }

    /// Whether anything came within the time.
    bool listen(int milliseconds)
    {
        if (::poll(m_streams.data(), m_streams.size(), milliseconds) <= 0)
            return false;
        std::array<char, 16384> buffer{};
        for (std::size_t i = 0; i < m_streams.size(); ++i) {
            if (m_streams[i].revents == 0)
                continue;
            const ssize_t count = ::read(m_streams[i].fd, buffer.data(), buffer.size());
            if (count > 0)
                m_listener(Stream(i), {buffer.data(), std::size_t(count)});
            else
                m_streams[i].fd = -1;
        }
        return true;
    }

    /// Asks first, and kills whatever is left a little later. Launchers put their workers in groups of their own.
    void end()
    {
        const std::vector<ProcessId> descendants = descendantsOf(m_child);
        signalAll(descendants, SIGTERM);
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
        while (!hasEnded() && std::chrono::steady_clock::now() < deadline)
            listen(20);
        signalAll(descendantsOf(m_child), SIGKILL);
        signalAll(descendants, SIGKILL);
    }

    /// The end of the program counts, not of its output, which a service that it started may hold open.
    int finish()
    {
        constexpr int mostReads = 200;
        int status = -1;
        TEMP_FAILURE_RETRY(::waitpid(m_child, &status, 0));
        for (int reads = 0; reads < mostReads && listen(0);)
            ++reads;
        return status;
    }

private:
    void signalAll(const std::vector<ProcessId>& descendants, int signal) const
    {
        ::kill(-m_child, signal);
        for (const ProcessId& process : descendants) {
            if (livenessOf(process) == Liveness::Running)
                ::kill(pid_t(process.pid), signal);
        }
    }

    pid_t m_child;
    std::array<pollfd, 2> m_streams; ///< in the order of Stream
    const Listener& m_listener;
};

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

Result<ProgramEnd> superviseProgram(const std::vector<std::string>& command, const Listener& listener,
                                    std::optional<std::chrono::seconds> timeout, const Task& task,
                                    const SourcePtr& input)
{
    Feeder feeder;
    std::optional<Descriptor> fed;
    if (input)
        fed.emplace(CAIRN_TRY(feeder.start(command[0], input)));
    OutputPipe output = CAIRN_TRY(makeOutputPipe(command[0]));
    OutputPipe errors = CAIRN_TRY(makeOutputPipe(command[0]));
    const pid_t child = CAIRN_TRY(spawn(command, std::move(fed), std::move(output.writing), std::move(errors.writing)));
    RunningProgram program(child, output.reading.get(), errors.reading.get(), listener);
    const auto start = std::chrono::steady_clock::now();
    ProgramEnd end;
    Result<> goesOn;
    while (goesOn && !end.timedOut && !program.hasEnded()) {
        goesOn = task.check();
        if (goesOn)
            goesOn = feeder.check();
        end.timedOut = timeout && std::chrono::steady_clock::now() - start > *timeout;
        program.listen(20);
    }
    if (!goesOn || end.timedOut)
        program.end();
    end.status = program.finish();
    CAIRN_TRY(goesOn); // a program that is asked to end may still exit with 0
    return end;
}

Result<ProgramResult> runProgram(const std::vector<std::string>& command, const Task& task)
{
    constexpr std::size_t mostKept = 16384;
    std::string output;
    const auto keepEnd = [&](Stream, std::string_view text) {
        output += text;
        output.erase(0, output.size() - std::min(output.size(), mostKept));
    };
    const ProgramEnd end = CAIRN_TRY(superviseProgram(command, keepEnd, std::nullopt, task));
    return ProgramResult{end.succeeded(), std::move(output)};
}

} // namespace cairn
