// SPDX-License-Identifier: GPL-3.0-or-later
#include "batch/slurm.h"

#include "base/process.h"
#include "base/text.h"

#include <unistd.h>

#include "base/bytesource.h"
#include <algorithm>
#include <set>

namespace cairn::slurm {
namespace {

Result<Path> findSlurmProgram(std::string_view name)
{
    if (const auto program = findProgram(name))
        return *program;
    return fail(ErrorKind::Refused, {},
                "there is no {} on the PATH; use a login node of the cluster, where the shell loads Slurm even if it "
                "is not interactive",
                name);
}

/// Returns its standard output.
Result<std::string> runSlurm(std::string_view name, std::vector<std::string> arguments, const Task& task)
{
    const Path program = CAIRN_TRY(findSlurmProgram(name));
    // They take options from variables too, which could hide a job or change its tasks.
    arguments.insert(arguments.begin(),
                     {"/usr/bin/env", "-u", "SQUEUE_STATES", "-u", "SQUEUE_PARTITION", "-u", "SQUEUE_ACCOUNT", "-u",
                      "SQUEUE_NAMES", "-u", "SQUEUE_QOS", "-u", "SBATCH_WAIT", "-u", "SBATCH_ARRAY_INX", program});
    std::string output;
    std::string errors;
    const auto keep = [&](Stream stream, std::string_view text) {
        std::string& kept = stream == Stream::Output ? output : errors;
        kept += text.substr(0, kept.size() < (stream == Stream::Output ? 64 * MiB : KiB) ? text.size() : 0);
    };
    const ProgramEnd end = CAIRN_TRY(superviseProgram(arguments, keep, std::chrono::seconds(120), task));
    if (end.timedOut)
        return fail(ErrorKind::Refused, {}, "{} gave no answer in two minutes", name);
    if (!end.succeeded())
        return fail(ErrorKind::Refused, {}, "{} failed: {}", name, replaceAll(trimmed(errors), "\n", "; "));
    return output;
}

bool isJobId(std::string_view text)
{
    return !text.empty() && std::ranges::all_of(text, isDigit);
}

std::string ownUser()
{
    return fmt::format("--user={}", ::getuid());
}

} // namespace

Result<> require()
{
    CAIRN_TRY(findSlurmProgram("sbatch"));
    return {};
}

Result<std::string> submit(const Path& script, const SbatchOptions& options, const Task& task)
{
    CAIRN_TRY(task.check());
    std::vector<std::string> arguments{"--parsable", "--chdir=" + script.parent_path().native()};
    std::ranges::copy(options, std::back_inserter(arguments));
    arguments.push_back(script);
    // It cannot be stopped, or a job might run whose id nobody has.
    const std::string output = CAIRN_TRY(runSlurm("sbatch", std::move(arguments), {}));
    std::string id;
    for (const std::string_view line : split(output, '\n')) { // a site's own checks may print too
        if (const std::string_view word = trimmed(line.substr(0, line.find(';'))); isJobId(word))
            id = word;
    }
    if (id.empty())
        return fail(ErrorKind::Refused, {}, "sbatch gave no id, but said: {}", trimmed(output).substr(0, 200));
    return id;
}

Result<std::set<std::string>> liveJobs(const Task& task)
{
    const std::string output = CAIRN_TRY(runSlurm("squeue", {"--noheader", "--all", ownUser(), "--format=%F"}, task));
    std::set<std::string> ids;
    for (const std::string_view line : split(output, '\n'))
        ids.emplace(trimmed(line));
    return ids;
}

Result<> cancel(const std::string& id, const Task& task)
{
    if (!isJobId(id))
        return fail(ErrorKind::Usage, {}, "'{}' is not the id of a job", id);
    CAIRN_TRY(runSlurm("scancel", {ownUser(), id}, task));
    return {};
}

} // namespace cairn::slurm
