// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/login.h"

#include "base/parallel.h"
#include "base/text.h"
#include "base/userfolders.h"
#include "remote/agent.h"
#include "remote/sshprocess.h"

#include <map>
#include <random>

#include <sys/utsname.h>

namespace cairn {
namespace {

constexpr const char* bootstrapScript =
#include "bootstrap.sh.inc"
    ;

/// A variable comes before what is stored.
Result<HostSettings> settingsInForce(const std::string& origin)
{
    HostSettings settings = CAIRN_TRY(settingsOfHost(origin));
    for (const auto& [name, value] :
         {std::pair("CAIRN_AGENT_DIR", &settings.agentFolder), {"CAIRN_REMOTE_PROGRAM", &settings.program}}) {
        if (std::string given = environmentVariable(name); !given.empty())
            *value = std::move(given);
        if (value->starts_with("~/")) // the script starts at home
            value->replace(0, 1, ".");
    }
    return settings;
}

std::string thisMachine()
{
    utsname system{};
    ::uname(&system);
    return fmt::format("{} {}", std::string_view(system.sysname), std::string_view(system.machine));
}

/// What the script says after its mark, and to the end of that line.
struct Word {
    std::string name;
    std::string detail;
};

/// Skips all that a login prints.
Result<Word> nextWord(SshProcess& ssh, const std::string& mark, std::string& heard, const Task& task)
{
    for (;;) {
        const std::size_t start = heard.find('\n' + mark + ' ');
        const std::size_t end = start == std::string::npos ? start : heard.find('\n', start + 1);
        if (end != std::string::npos) {
            const std::string line = heard.substr(0, end).substr(start + mark.size() + 2);
            heard.erase(0, end);
            const std::size_t space = std::min(line.find(' '), line.size());
            return Word{line.substr(0, space), std::string(trimmed(line.substr(space)))};
        }
        heard.erase(0, heard.size() - std::min<std::size_t>(heard.size(), 8 * KiB));
        heard += CAIRN_TRY(ssh.receiveSome(task));
    }
}

std::string explain(const Word& refusal)
{
    const std::string_view otherFolder =
        "name a folder of your own for it, under Options in Open Remote or in CAIRN_AGENT_DIR";
    const std::string_view ownProgram =
        "install cairnctl there, and name it under Options in Open Remote or in CAIRN_REMOTE_PROGRAM";
    const auto& [name, detail] = refusal;
    if (name == "machine")
        return fmt::format("it is {}, and this Cairn's agent is for {}; {}", detail, thisMachine(), ownProgram);
    if (name == "tool")
        return fmt::format("it has no {}, which uploading the agent takes; {}", detail, ownProgram);
    if (name == "folder")
        return fmt::format("the agent cannot be written to {}; {}", detail, otherFolder);
    if (name == "owner")
        return fmt::format("{} is another user's, who could replace the agent; {}", detail, otherFolder);
    if (name == "room")
        return fmt::format("the agent did not arrive whole in {}, which may be full; {}", detail, otherFolder);
    if (name == "start")
        return fmt::format("the agent does not start ({}); if its disk allows no programs, {}", detail, otherFolder);
    return fmt::format("the cairnctl that you chose does not run there, or is too old ({}); give its full path, or "
                       "leave it out to have an agent uploaded",
                       detail);
}

Result<> upload(SshProcess& ssh, const Agent& agent, const std::string& origin, Task& task)
{
    task.describe("Uploading the agent to " + origin);
    const SourcePtr bytes = memorySource(CAIRN_TRY(agent.compressed(task)));
    task.begin(bytes->size());
    CAIRN_TRY(ssh.send(fmt::format("{}\n", bytes->size()), task));
    return forEachBlock(*bytes, task, [&](Bytes block) { return ssh.send(block, task); });
}

} // namespace

Result<std::unique_ptr<Connection>> logIn(const std::string& origin, const Prompter& prompter, Task& task)
{
    const HostSettings settings = CAIRN_TRY(settingsInForce(origin));
    task.describe("Connecting to " + origin);
    std::unique_ptr<SshProcess> ssh = CAIRN_TRY(SshProcess::start(origin, prompter));
    const Agent agent = settings.program.empty() ? CAIRN_TRY(Agent::gather(task)) : Agent();

    std::random_device random;
    const std::string mark = fmt::format("cairn-{:08x}{:08x}", random(), random());
    const std::map<std::string_view, std::string> variables{
        {"mark", mark},
        {"threads", threadLimit() ? std::to_string(*threadLimit()) : ""},
        {"program", settings.program},
        {"folder", settings.agentFolder},
        {"machine", thisMachine()},
        {"name", agent.name()},
        {"files", agent.manifest()}};
    std::string script = "{\n";
    for (const auto& [name, value] : variables)
        script += fmt::format("{}={}\n", name, shellWord(value));
    CAIRN_TRY(ssh->send(script + bootstrapScript + "}\n", task));

    std::string heard;
    Word word = CAIRN_TRY(nextWord(*ssh, mark, heard, task));
    ssh->noteLogin();
    if (word.name == "upload") {
        // If the server stops reading, it says why.
        const Result<> sent = upload(*ssh, agent, origin, task);
        if (!sent && !sent.failedAs(ErrorKind::Disconnected))
            return Failure(sent.error());
        word = CAIRN_TRY(nextWord(*ssh, mark, heard, task));
    }
    if (word.name != "ready")
        return fail(ErrorKind::Disconnected, origin, "{}", explain(word));
    return connectToAgent(std::move(ssh), origin);
}

} // namespace cairn
