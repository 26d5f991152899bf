// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/archive/rclone.h"

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t longestMessage = 400;
constexpr std::size_t longestLogLine = 64 * KiB;
constexpr int missingFolderStatus = 3;
constexpr int missingFileStatus = 4;

std::string withoutSecretsOfAddress(std::string_view word)
{
    const std::size_t scheme = word.find("://");
    if (scheme == std::string_view::npos)
        return std::string(word);
    std::string_view rest = word.substr(scheme + 3);
    rest = rest.substr(0, rest.find('?'));
    if (const std::size_t user = rest.rfind('@'); user != std::string_view::npos)
        rest.remove_prefix(user + 1);
    return fmt::format("{}://{}", word.substr(0, scheme), rest);
}

/// Takes in rclone's log, of which most lines are JSON.
class Log {
public:
    Log(Rclone::Reply& reply, Task& task)
        : m_reply(reply)
        , m_task(task)
        , m_start(task.done())
    {
    }

    void add(std::string_view text)
    {
        m_pending += text;
        for (std::size_t end = m_pending.find('\n'); end != std::string::npos; end = m_pending.find('\n')) {
            addLine(m_pending.substr(0, end));
            m_pending.erase(0, end + 1);
        }
        m_pending.resize(std::min(m_pending.size(), longestLogLine));
    }

    std::string cause() const { return m_firstError.empty() ? m_lastWords : m_firstError; }

private:
    void addLine(const std::string& line)
    {
        const Json entry = parseJson(line, {}).value_or(Json());
        if (const auto bytes = integerAt(member(entry, "stats"), "bytes"))
            return m_task.advanceTo(m_start + std::uint64_t(*bytes));
        const std::string message = withoutSecrets(stringAt(entry, "msg").value_or(line)).substr(0, longestMessage);
        if (!message.empty())
            m_lastWords = message;
        if (stringAt(entry, "level") != "error")
            return;
        if (const auto file = stringAt(entry, "object"))
            m_reply.failures.try_emplace(*file, message);
        if (m_firstError.empty())
            m_firstError = message;
    }

    Rclone::Reply& m_reply;
    Task& m_task;
    std::uint64_t m_start;
    std::string m_pending;
    std::string m_firstError;
    std::string m_lastWords;
};

Error errorOf(int status, const std::string& cause, const Path& name)
{
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    const std::string text = lowered(cause);
    const std::string said = cause.empty() ? "rclone failed, and gave no reason" : "rclone says: " + cause;
    if (code == missingFolderStatus || code == missingFileStatus)
        return {ErrorKind::NotFound, name, "it is not there; " + said};
    if (containsAny(text, {"no space left", "quota", "insufficient", "storage full", "storagefull"}))
        return {ErrorKind::NoSpace, name, "it is full; " + said};
    if (containsAny(text, {"accessdenied", "invalidaccesskey", "signaturedoesnotmatch", "expiredtoken", "forbidden",
                           "unauthorized", "unable to authenticate"}))
        return {ErrorKind::Unreadable, name, "the remote refuses its credentials; " + said};
    return {ErrorKind::Unreadable, name, said};
}

} // namespace

std::string withoutSecrets(std::string message)
{
    constexpr std::size_t shortestSecret = 6;
    for (char** variable = environ; *variable; ++variable) {
        const std::string_view entry = *variable;
        const std::string name = lowered(entry.substr(0, entry.find('=')));
        const std::string_view value = entry.substr(std::min(name.size() + 1, entry.size()));
        if (value.size() >= shortestSecret && containsAny(name, {"secret", "pass", "token", "key", "sas_url"}))
            message = replaceAll(message, value, "***");
    }
    std::ranges::replace_if(message, [](char c) { return c == '\n' || c == '\t'; }, ' ');
    std::vector<std::string> words;
    for (const std::string_view word : split(message, ' ')) {
        if (!word.empty())
            words.push_back(withoutSecretsOfAddress(word));
    }
    return join(words, " ");
}

Result<Rclone> Rclone::find(const ArchiveLocation& location)
{
    Rclone rclone;
    rclone.m_name = location.text();
    rclone.m_program = findProgram("rclone").value_or(Path());
    if (rclone.m_program.empty())
        return fail(ErrorKind::Refused, rclone.m_name,
                    "it needs rclone, which is not on the PATH; install it, and set up the remote with rclone config");
    return rclone;
}

std::string Rclone::operandFor(const ArchiveLocation& location)
{
    return location.remote + ':' + location.path.native();
}

Result<Rclone::Reply> Rclone::run(const std::vector<std::string>& options, const std::vector<std::string>& operands,
                                  Task& task, const SourcePtr& input) const
{
    // Cairn resumes a transfer itself, and a wrong password should not take minutes to say so.
    std::vector<std::string> command{
        m_program,       "--ask-password=false",    "--retries=1", "--low-level-retries=3", "--use-json-log",
        "--stats=500ms", "--stats-log-level=NOTICE"};
    command.insert(command.begin() + 1, options.begin(), options.end());
    command.emplace_back("--");
    command.insert(command.end(), operands.begin(), operands.end());

    Reply reply;
    Log log(reply, task);
    const auto listen = [&](Stream stream, std::string_view text) {
        if (stream == Stream::Output)
            reply.output += text;
        else
            log.add(text);
    };
    const ProgramEnd end = CAIRN_TRY(superviseProgram(command, listen, std::nullopt, task, input));
    log.add("\n");
    if (!end.succeeded())
        reply.error = errorOf(end.status, log.cause(), m_name);
    return reply;
}

Result<> Rclone::require(const std::vector<std::string>& options, const std::vector<std::string>& operands, Task& task,
                         const SourcePtr& input) const
{
    const Reply reply = CAIRN_TRY(run(options, operands, task, input));
    return reply.error ? Failure(*reply.error) : Result<>();
}

} // namespace cairn
