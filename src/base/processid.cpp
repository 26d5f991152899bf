// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/processid.h"

#include "base/digest.h"
#include "base/text.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <fstream>
#include <map>
#include <random>

namespace cairn {
namespace {

/// Empty if the file cannot be read.
std::string textOf(const Path& file)
{
    std::ifstream stream(file);
    std::string text;
    std::getline(stream, text, '\0');
    return text;
}

std::string linkText(const Path& link)
{
    std::error_code ignored;
    return std::filesystem::read_symlink(link, ignored);
}

struct Status {
    std::int64_t parent = 0;
    std::int64_t started = 0;
    bool hasEnded = false; ///< and only waits for its parent to notice
};

std::optional<Status> statusOf(std::int64_t pid)
{
    // The fields that follow the program's name, which may itself hold spaces and brackets. See proc(5).
    constexpr std::size_t stateField = 0;
    constexpr std::size_t parentField = 1;
    constexpr std::size_t threadsField = 17;
    constexpr std::size_t startField = 19;
    const std::string text = textOf(fmt::format("/proc/{}/stat", pid));
    const std::size_t nameEnd = text.rfind(") ");
    if (nameEnd == std::string::npos)
        return std::nullopt;
    const auto fields = split(std::string_view(text).substr(nameEnd + 2), ' ');
    const auto started = fields.size() > startField ? parseInteger(fields[startField]) : std::nullopt;
    if (!started)
        return std::nullopt;
    return Status{.parent = parseInteger(fields[parentField]).value_or(0),
                  .started = *started,
                  .hasEnded = fields[stateField] == "Z" && fields[threadsField] == "1"};
}

std::string hostName()
{
    std::array<char, HOST_NAME_MAX + 1> buffer{};
    ::gethostname(buffer.data(), buffer.size() - 1);
    std::string name = buffer.data();
    std::ranges::replace_if(name, [](char c) { return !isLetter(c) && !isDigit(c) && c != '.'; }, '-');
    return name.empty() ? "unnamed" : name;
}

ProcessId identify()
{
    ProcessId self{.host = hostName(), .pid = ::getpid()};
    const std::string boot = textOf("/proc/sys/kernel/random/boot_id");
    const std::string pids = linkText("/proc/self/ns/pid");
    const bool procShowsOurPids = linkText("/proc/self") == std::to_string(self.pid);
    const auto status = statusOf(self.pid);

    FastDigest space;
    if (procShowsOurPids && status && !boot.empty() && !pids.empty()) {
        self.started = status->started;
        // Machines resumed from one snapshot share a boot id, and a time namespace shifts every start time.
        space.add(self.host + boot + pids + linkText("/proc/self/ns/time"));
    } else {
        std::random_device random; // a space of its own, so that it judges nobody by pid and nobody judges it so
        space.add(fmt::format("{} {}", random(), random()));
    }
    self.space = space.hex().substr(0, 16);
    return self;
}

} // namespace

const ProcessId& thisProcess()
{
    static const ProcessId self = identify();
    return self;
}

std::vector<ProcessId> descendantsOf(std::int64_t pid)
{
    std::multimap<std::int64_t, ProcessId> children;
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
        const std::int64_t other = parseInteger(nameOf(entry->path())).value_or(0);
        if (const auto status = other > 0 ? statusOf(other) : std::nullopt)
            children.emplace(status->parent,
                             ProcessId{thisProcess().host, thisProcess().space, other, status->started});
    }
    std::vector<ProcessId> found;
    for (std::size_t next = 0; next <= found.size(); ++next) {
        const std::int64_t parent = next == 0 ? pid : found[next - 1].pid;
        while (auto child = children.extract(parent))
            found.push_back(std::move(child.mapped()));
    }
    return found;
}

Liveness livenessOf(const ProcessId& process)
{
    const bool isPid = process.pid > 0 && process.pid <= INT_MAX;
    if (!isPid || process.space != thisProcess().space)
        return Liveness::Unknown;
    if (const auto status = statusOf(process.pid))
        return status->started == process.started && !status->hasEnded ? Liveness::Running : Liveness::Ended;
    // /proc may hide the processes of other users. Signal 0 sends nothing.
    const bool isAbsent = ::kill(static_cast<pid_t>(process.pid), 0) != 0 && errno == ESRCH;
    return isAbsent ? Liveness::Ended : Liveness::Unknown;
}

} // namespace cairn
