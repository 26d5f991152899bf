// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/commands.h"
#include "cli/console.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <csignal>

namespace cairn::cli {
namespace {

constexpr int usageStatus = 2;

/// Declares the verbs, and fills in Arguments from the command line.
class CommandLine {
public:
    CommandLine()
    {
        m_app.set_version_flag("--version", "cairnctl " CAIRN_VERSION);
        m_app.require_subcommand(1);
        m_app.add_flag("--json", m_arguments.json, "Print one JSON document");
        m_app.footer("Exit status: 0 done; 1 a finding or a refusal; 2 wrong usage.");
        declareReading();
        declareChanging();
    }

    /// The exit status, if there is nothing more to do.
    std::optional<int> parse(int argc, char** argv)
    {
        try {
            m_app.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return m_app.exit(error) == 0 ? 0 : usageStatus;
        }
        m_arguments.paths.assign(m_paths.begin(), m_paths.end());
        if (!m_mode.empty())
            m_arguments.rules.metric.direction = m_mode == "min" ? Direction::Min : Direction::Max;
        return std::nullopt;
    }

    const Arguments& arguments() const { return m_arguments; }
    Command command() const { return m_command; }

private:
    /// `count` paths, or any number above zero for -1.
    CLI::App& verb(const char* name, Command run, const char* operand, int count, const char* help)
    {
        CLI::App& app = *m_app.add_subcommand(name, help)->group(m_group);
        app.callback([this, run] { m_command = run; });
        app.add_flag("--json", m_arguments.json, "Print one JSON document");
        if (count != 0) {
            // One at a time, or the library would read a name such as "[a,b]" as a list.
            app.add_option(operand, m_paths)
                ->required()
                ->type_name("")
                ->expected(std::max(count, 1), count < 0 ? INT16_MAX : count)
                ->allow_extra_args(count < 0);
        }
        return app;
    }

    CLI::App& change(const char* name, Command run, const char* operand, int count, const char* help)
    {
        CLI::App& app = verb(name, run, operand, count, help);
        app.add_flag("-y,--yes", m_arguments.yes, "Apply the plan, rather than only print it");
        app.add_option("--settle", m_arguments.change.settleSeconds, "Leave alone what changed this recently")
            ->type_name("SECONDS")
            ->check(CLI::Range(std::int64_t(0), std::int64_t(INT32_MAX)).description(""))
            ->capture_default_str();
        return app;
    }

    void addDevice(CLI::App& app)
    {
        app.add_option("--device", m_arguments.change.device, "auto, cpu, cuda or cuda:N")
            ->type_name("DEVICE")
            ->capture_default_str();
    }

    void addMetric(CLI::App& app)
    {
        app.add_option("--metric", m_arguments.rules.metric.name, "Rank by this metric")->type_name("NAME");
        app.add_option("--mode", m_mode, "Which end of the metric is best")
            ->type_name("")
            ->check(CLI::IsMember({"min", "max"}));
    }

    template <typename T>
    static void addCount(CLI::App& app, const char* name, std::optional<T>& target, int least, const char* help)
    {
        app.add_option_function<int>(
               name, [&target](const int& count) { target = count; }, help)
            ->type_name("N")
            ->check(CLI::Range(least, INT32_MAX).description(""));
    }

    void declareReading()
    {
        m_group = "Reading";
        verb("scan", scan, "DIR", 1, "List the runs beneath a folder, with their checkpoints")
            .add_flag("--deep", m_arguments.deep, "Also read the values stored inside checkpoints");
        verb("history", history, "RUN", 1, "Show the metrics that a run logged");

        CLI::App& inspectVerb = verb("inspect", inspect, "PATH", 1, "List the values and tensors of a checkpoint");
        inspectVerb.add_flag("--stats", m_arguments.inspect.statistics, "Add each tensor's range, mean and norm");
        inspectVerb.add_flag("--sha256", m_arguments.inspect.sha256, "Add a hash of each tensor's elements");
        addDevice(inspectVerb);
        CLI::App& validateVerb =
            verb("validate", validate, "PATH", -1, "Check files, checkpoints or runs for damage and NaN");
        validateVerb
            .add_option("--require", m_arguments.requiredKeys,
                        "Count a checkpoint without this key as corrupt; may be repeated")
            ->type_name("KEY")
            ->allow_extra_args(false);
        addDevice(validateVerb);
        addDevice(verb("compare", compare, "A_AND_B", 2, "Measure how the tensors of two checkpoints differ"));
        addMetric(verb("best", best, "RUN", 1, "Print the path of the best checkpoint"));

        CLI::App& latestVerb = verb("latest", latest, "RUN", 1, "Print the path of the newest checkpoint");
        latestVerb.add_flag("--valid", m_arguments.valid, "Pass over damaged, incomplete and NaN checkpoints");
        addDevice(latestVerb);
        verb("find", find, "RUN", 1, "Print the path of the checkpoint saved at a step")
            .add_option("--step", m_arguments.step)
            ->required();
        verb("stats", stats, "DIR", 1, "Count and size the checkpoints of each run, and name its best");
        verb("devices", devices, "", 0, "Show the LibTorch version and its devices");
    }

    void declareChanging()
    {
        m_group = "Changing";
        RetentionRules& rules = m_arguments.rules;
        CLI::App& pruneVerb = change("prune", prune, "DIR", 1, "Move the checkpoints that no rule keeps to the trash");
        addCount(pruneVerb, "--keep-last", rules.keepLast, 0, "Keep the newest N");
        addCount(pruneVerb, "--keep-best", rules.keepBest, 0, "Keep the best N");
        addCount(pruneVerb, "--keep-every", rules.keepEvery, 1, "Keep those whose step is a multiple of N");
        addMetric(pruneVerb);
        pruneVerb.add_flag("--leftovers", rules.leftovers, "Remove the debris of crashed saves");
        pruneVerb.add_flag("--damaged", rules.damaged, "Validate every checkpoint, and remove the corrupt ones");
        pruneVerb.add_flag("--permanent", rules.permanent, "Delete at once, with no trash and no undo");
        addDevice(pruneVerb);

        CLI::App& promoteVerb = change("promote", promote, "CHECKPOINT", 1, "Make a checkpoint the best of its run");
        promoteVerb.add_flag("--force", m_arguments.force, "Allow weights that are NaN or infinite");
        addDevice(promoteVerb);
        change("pin", pin, "CHECKPOINT", 1, "Protect a checkpoint from every rule, at once");
        change("unpin", unpin, "CHECKPOINT", 1, "Take a pin away, at once");

        CLI::App& compressVerb =
            change("compress", compress, "PATH", -1, "Replace tensor files by verified compressed ones");
        compressVerb.add_option("--format")->description("The format to write")->check(CLI::IsMember({"gzip"}));
        compressVerb.add_option("--level", m_arguments.level, "From fastest to smallest")
            ->type_name("")
            ->check(CLI::Range(minGzipLevel, maxGzipLevel))
            ->capture_default_str();
        compressVerb.add_flag("--force", m_arguments.force, "Include protected checkpoints");
        addDevice(compressVerb);
        change("restore", restore, "PATH", -1, "Unpack compressed checkpoints");
        change("undo", undo, "DIR", 1, "Take back the latest change beneath a folder");
        change("trash", trash, "DIR", 1, "List the trash, or empty it")
            .add_flag("--empty", m_arguments.empty, "Delete it for good");
    }

    CLI::App m_app{"Browse and manage machine-learning checkpoints.", "cairnctl"};
    Arguments m_arguments;
    std::vector<std::string> m_paths;
    std::string m_mode;
    const char* m_group = "";
    Command m_command = nullptr;
};

/// The first interrupt asks the work to stop cleanly; a second one kills it, which is safe too.
std::stop_token stopOnInterrupt()
{
    static std::stop_source source; // nothing registers a callback, so requesting a stop only sets an atomic flag
    struct sigaction action{};
    action.sa_handler = [](int) { source.request_stop(); };
    action.sa_flags = int(SA_RESETHAND) | SA_RESTART;
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
    return source.get_token();
}

int run(int argc, char** argv)
{
    CommandLine commandLine;
    if (const auto status = commandLine.parse(argc, argv))
        return *status;
    const Arguments& arguments = commandLine.arguments();
    const Workspace workspace;
    Console console;
    for (const Path& path : arguments.paths) {
        if (const auto real = workspace.realPath(path))
            console.addSpelling(path, *real);
    }
    Task task(stopOnInterrupt(), [&](const Progress& progress) { console.showProgress(progress); });
    const auto syntax = checkDeviceSyntax(arguments.change.device);
    const Result<int> status =
        syntax ? commandLine.command()({workspace, arguments, console, task}) : Failure(syntax.error());
    console.clearProgress();
    if (!status) {
        console.warn(status.error());
        if (arguments.json)
            console.writeJson({{"error", console.toJson(status.error())}});
    }
    if (std::fflush(stdout) != 0) {
        console.warn(systemFailure(errno, {}, "cannot write the output").value());
        return 1;
    }
    return status.value_or(status.failedAs(ErrorKind::Usage) ? usageStatus : 1);
}

} // namespace
} // namespace cairn::cli

int main(int argc, char** argv)
{
    try {
        return cairn::cli::run(argc, argv);
    } catch (const std::exception& error) { // in practice, memory running out
        std::fprintf(stderr, "cairnctl: %s\n", error.what());
        return 1;
    }
}
