// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/grammar.h"

#include "cli/options.h"

#include "base/enumnames.h"
#include <algorithm>

namespace cairn::cli {

Grammar::Grammar()
{
    m_app.set_version_flag("--version", "cairnctl " CAIRN_VERSION);
    m_app.require_subcommand(1);
    addCommonFlags(m_app);
    m_app.footer("Any path may be ssh://[USER@]HOST[:PORT]/PATH.\nExit status: 0 done; 1 a finding or a refusal; 2 "
                 "wrong usage.");
}

CLI::App& Grammar::family(const char* name, const char* help)
{
    return *m_app.add_subcommand(name, help)->group(m_group)->require_subcommand(1);
}

CLI::App& Grammar::addVerb(const char* name, const char* help, CLI::App* family,
                           std::function<Result<int>(const Context&)> command)
{
    CLI::App& app = family ? *family->add_subcommand(name, help) : *m_app.add_subcommand(name, help)->group(m_group);
    app.callback([this, run = std::move(command)] { m_invocation.command = run; });
    addCommonFlags(app);
    return app;
}

void Grammar::addCommonFlags(CLI::App& app)
{
    constexpr std::size_t mostThreads = 1024;
    app.add_flag("--json", m_invocation.flags.json, "Print one JSON document");
    app.add_option("--threads", m_invocation.flags.threads, "Divide the work among at most so many threads")
        ->type_name("N")
        ->check(CLI::Range(std::size_t(1), mostThreads).description(""));
}

void Grammar::addConsent(CLI::App& app)
{
    app.add_flag("-y,--yes", m_invocation.flags.yes, "Apply the plan, rather than only print it");
    app.add_option("--settle", m_invocation.flags.settings.settleSeconds, "Leave alone what changed this recently")
        ->type_name("SECONDS")
        ->check(CLI::Range(std::int64_t(0), std::int64_t(INT32_MAX)).description(""))
        ->capture_default_str();
}

void Grammar::addDevice(CLI::App& app)
{
    app.add_option("--device", m_invocation.flags.settings.device, "auto, cpu, cuda or cuda:N")
        ->type_name("DEVICE")
        ->capture_default_str();
    const auto choose = [this](const std::string& name) {
        const std::vector<std::string>& names = enumNames<EngineChoice>();
        m_invocation.flags.settings.engine = EngineChoice(std::ranges::find(names, name) - names.begin());
    };
    app.add_option_function<std::string>("--engine", choose, "What does the arithmetic; auto takes the quicker")
        ->type_name("")
        ->check(CLI::IsMember({"auto", "builtin", "libtorch"}));
}

void Grammar::addSlurm(CLI::App& app)
{
    SlurmFlags& slurm = m_invocation.flags.slurm;
    CLI::Option* submits =
        app.add_flag("--slurm", slurm.submits, "Print a batch script that does it; --yes submits that");
    addList(app, "--sbatch", "OPTION", slurm.options, "An option for sbatch, such as --partition=gpu; may be repeated")
        ->needs(submits);
    app.add_option("--tasks", slurm.tasks, "Divide the job into at most so many tasks")
        ->type_name("N")
        ->check(CLI::Range(std::size_t(1), mostTasks).description(""))
        ->capture_default_str()
        ->needs(submits);
    app.add_flag("--wait", slurm.waits, "Wait for the job, and print its result")->needs(submits);
    if (!app.get_option_no_throw("--yes"))
        app.add_flag("-y,--yes", m_invocation.flags.yes, "Submit the job, rather than only print it")->needs(submits);
}

/// `count` paths, or any number above zero for -1.
void Grammar::addPaths(CLI::App& app, const char* name, int count, const std::function<void(std::vector<Path>)>& store)
{
    const auto take = [this, store](const std::vector<std::string>& words) {
        std::ranges::copy(words, std::back_inserter(m_invocation.flags.operands));
        store({words.begin(), words.end()});
    };
    // One at a time, or the library would read a name such as "[a,b]" as a list.
    app.add_option_function<std::vector<std::string>>(name, take)
        ->required()
        ->type_name("")
        ->expected(std::max(count, 1), count)
        ->allow_extra_args(count < 0);
}

void Grammar::addOperand(CLI::App& app, const char* name, const std::vector<Path*>& targets)
{
    addPaths(app, name, int(targets.size()), [targets](const std::vector<Path>& paths) {
        for (std::size_t i = 0; i < targets.size(); ++i)
            *targets[i] = paths.at(i);
    });
}

void Grammar::addOperands(CLI::App& app, const char* name, std::vector<Path>& target, bool single)
{
    addPaths(app, name, single ? 1 : -1, [&target](std::vector<Path> paths) { target = std::move(paths); });
}

} // namespace cairn::cli
