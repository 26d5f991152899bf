// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/commandline.h"

#include "base/units.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

namespace cairn::cli {
namespace {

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
        declareLayouts();
        declareRemoving();
        declareChanging();
        declareDeriving();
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
    const CLI::App& app() const { return m_app; }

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

    template <typename T>
    static void addParsed(CLI::App& app, const char* name, const char* type, std::optional<T>& target,
                          std::optional<T> (*parse)(std::string_view), const char* help)
    {
        const auto store = [=, &target](const std::string& text) {
            target = parse(text);
            if (!target)
                throw CLI::ValidationError(name, fmt::format("'{}' is not a valid {}", text, type));
        };
        app.add_option_function<std::string>(name, store, help)->type_name(type);
    }

    void addPermanent(CLI::App& app, const char* help = "Delete at once, with no trash and no undo")
    {
        app.add_flag("--permanent", m_arguments.permanent, help);
    }

    void addNote(CLI::App& app, const char* name, const char* help)
    {
        app.add_option_function<std::string>(
               name, [this](const std::string& text) { m_arguments.note = text; }, help)
            ->type_name("TEXT");
    }

    /// Those that prune and watch share.
    void addRules(CLI::App& app)
    {
        RetentionRules& rules = m_arguments.rules;
        addCount(app, "--keep-last", rules.keepLast, 0, "Keep the newest N");
        addCount(app, "--keep-best", rules.keepBest, 0, "Keep the best N");
        addMetric(app);
        addCount(app, "--keep-every", rules.keepEvery, 1, "Keep those whose step is a multiple of N");
        addParsed(app, "--keep-every-epochs", "NUMBER", rules.keepEveryEpochs, parseRatio,
                  "Keep one for every so many epochs, such as 5 or 1/4");
        addParsed(app, "--keep-newer-than", "DURATION", rules.keepNewerThan, parseDuration,
                  "Keep those written within a time, such as 12h or 7d");
        app.add_flag("--rolling", rules.rolling, "Of the rolling saves, keep only the newest");
        addParsed(app, "--fit", "SIZE", rules.fitBytes, parseSize,
                  "Remove only what it takes for the folder and its trash to fit, such as in 1TB");
        app.add_flag("--leftovers", rules.leftovers, "Remove the debris of crashed saves");
        app.add_flag("--damaged", rules.damaged, "Validate every checkpoint, and remove the corrupt ones");
        addDevice(app);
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
        verb("cat", cat, "FILE", 1, "Write the original of a compressed file to standard output");
        verb("devices", devices, "", 0, "Show the LibTorch version and its devices");
    }

    void declareLayouts()
    {
        CLI::App& layout = *m_app.add_subcommand("layout", "Try a layout that you have declared")->group(m_group);
        CLI::App& check =
            *layout.require_subcommand(1)->add_subcommand("check", "Show what it finds in a folder, as scan would");
        check.callback([this] { m_command = checkLayout; });
        check.add_flag("--json", m_arguments.json, "Print one JSON document");
        check.add_flag("--deep", m_arguments.deep, "Also read the values stored inside checkpoints");
        for (const char* operand : {"FILE", "DIR"})
            check
                .add_option_function<std::string>(operand, [this](const std::string& path) { m_paths.push_back(path); })
                ->required()
                ->type_name("");
    }

    void declareRemoving()
    {
        m_group = "Removing";
        RetentionRules& rules = m_arguments.rules;
        CLI::App& pruneVerb = change("prune", prune, "DIR", 1, "Move the checkpoints that no rule keeps to the trash");
        addRules(pruneVerb);
        addParsed(pruneVerb, "--free", "SIZE", rules.freeBytes, parseSize,
                  "Remove only what it takes to free that much, such as 200GB");
        addCount(pruneVerb, "--keep-runs", rules.keepRuns, 1,
                 "Remove the checkpoints of all but the best N finished runs");
        pruneVerb.add_flag("--force", rules.confirmsRuns,
                           "Confirm that --keep-runs may remove the best and newest of the others");
        addPermanent(pruneVerb);

        CLI::App& removeVerb = change("remove", remove, "CHECKPOINT", -1, "Move these checkpoints to the trash");
        const auto addOverrides = [this](const std::vector<std::string>& names) {
            for (const std::string& name : names)
                m_arguments.overrides.insert(overridableProtections().at(name));
        };
        removeVerb
            .add_option_function<std::vector<std::string>>("--force", addOverrides,
                                                           "The protections to override, joined by commas")
            ->type_name("")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->check(CLI::IsMember(overridableProtections()));
        addPermanent(removeVerb);
        addDevice(removeVerb);

        CLI::App& watchVerb =
            change("watch", watch, "DIR", 1, "Keep pruning a folder while it trains, deleting at once");
        addRules(watchVerb);
        addParsed(watchVerb, "--trash-limit", "SIZE", m_arguments.trashLimit, parseSize,
                  "Use a trash of at most this size, rather than delete at once");
        addParsed(watchVerb, "--interval", "DURATION", m_arguments.interval, parseDuration,
                  "The time between looks; 30s unless given");
        watchVerb.add_flag("--once", m_arguments.once, "Look once and stop, as from cron");
        watchVerb.add_flag("--permanent", m_arguments.permanent, "Delete at once, which is the default")
            ->excludes("--trash-limit");

        CLI::App& trashVerb = change("trash", trash, "DIR", 1, "List the trash, empty it, or bring items back");
        trashVerb.add_flag("--empty", m_arguments.empty, "Delete it for good");
        const auto addItems = [this](const std::vector<std::string>& items) {
            m_arguments.putBack.assign(items.begin(), items.end());
        };
        trashVerb
            .add_option_function<std::vector<std::string>>("--restore", addItems,
                                                           "Bring back an item, by its listed path; may be repeated")
            ->type_name("PATH")
            ->allow_extra_args(false)
            ->excludes("--empty");
        change("orphans", orphans, "PATH", -1, "List packed data whose checkpoint is no longer there, or delete it")
            .add_flag("--delete", m_arguments.empty, "Delete it for good");
    }

    void declareChanging()
    {
        m_group = "Changing";

        CLI::App& promoteVerb = change("promote", promote, "CHECKPOINT", 1, "Make a checkpoint the best of its run");
        promoteVerb.add_flag("--force", m_arguments.force,
                             "Allow weights that are not finite, and deleting the only copy of the previous best");
        addDevice(promoteVerb);
        addNote(promoteVerb, "--note", "Why, for the run's record of promotions");
        addPermanent(promoteVerb, "Delete the previous best at once, with no undo");
        change("pin", pin, "CHECKPOINT", 1, "Protect a checkpoint from every rule, at once")
            .add_flag("--copy", m_arguments.copy, "Also copy it out of the reach of the trainer's own rotation");
        addNote(change("note", note, "CHECKPOINT", 1, "Show a checkpoint's note, or set it at once"), "TEXT",
                "The new note; an empty one removes it");
        change("unpin", unpin, "CHECKPOINT", 1, "Take a pin away, at once");

        CLI::App& compressVerb =
            change("compress", compress, "PATH", -1, "Replace tensor files by verified compressed ones");
        compressVerb
            .add_option("--format", m_arguments.format,
                        "gzip, the default, is for any program; pack is smaller and faster")
            ->type_name("")
            ->check(CLI::IsMember({"gzip", "pack"}));
        compressVerb.add_flag("--delta", m_arguments.delta, "Pack each checkpoint against its neighbour in the run");
        compressVerb.add_option("--level", m_arguments.level, "Of gzip, from fastest to smallest")
            ->type_name("")
            ->check(CLI::Range(minGzipLevel, maxGzipLevel))
            ->capture_default_str();
        compressVerb.add_flag("--force", m_arguments.force, "Include protected checkpoints");
        addDevice(compressVerb);
        change("restore", restore, "PATH", -1, "Unpack compressed checkpoints");
        CLI::App& stripVerb = change("strip", strip, "CHECKPOINT", -1, "Drop optimizer, scheduler and random state");
        stripVerb.add_flag("--force", m_arguments.force, "Include protected checkpoints");
        addPermanent(stripVerb);
        addDevice(stripVerb);
        addMetric(
            change("rank", rank, "RUN", 1, "Make a run remember what to rank by, at once; with no metric, forget it"));
        change("mark", mark, "CHECKPOINT", -1, "Settle whether rules may thin a checkpoint's series, at once")
            .add_option("--as", m_arguments.mark, "saves of one run, never to be pruned, or as the evidence says")
            ->type_name("")
            ->required()
            ->check(CLI::IsMember({"saves", "never", "auto"}));
        change("undo", undo, "DIR", 1, "Take back the latest change beneath a folder");
        CLI::App& repairVerb =
            change("repair", repair, "DIR", 1,
                   "Put back backups, drop records of files that are gone, and move pins after their files");
        addPermanent(repairVerb, "Delete at once a damaged checkpoint that its backup replaces");
        addDevice(repairVerb);
    }

    void addDestination(CLI::App& app, const char* type, const char* help)
    {
        app.add_option("--to", m_arguments.destination, help)->type_name(type)->required();
        addDevice(app);
    }

    void addWeightsOptions(CLI::App& app)
    {
        app.add_option("--dtype", m_arguments.dtype, "Cast floats to float16, bfloat16, float32 or float64")
            ->type_name("NAME");
        app.add_option("--model", m_arguments.model.name, "Of several models in a checkpoint, the one under this key")
            ->type_name("KEY");
        app.add_flag("--ema", m_arguments.model.ema, "Take the moving average of the weights");
        app.add_flag("--strip-prefixes", m_arguments.model.stripsPrefixes, "Remove module. and _orig_mod. from names");
    }

    void declareDeriving()
    {
        m_group = "Making new checkpoints";

        CLI::App& exportVerb =
            change("export", exportWeights, "CHECKPOINT", 1, "Write a folder with the weights alone, for inference");
        addDestination(exportVerb, "DIR", "A new or empty folder");
        exportVerb.add_option("--format", m_arguments.format, "By default pt, or safetensors for Hugging Face")
            ->type_name("")
            ->check(CLI::IsMember({"pt", "safetensors"}));
        addWeightsOptions(exportVerb);
        exportVerb.add_option("--name", m_arguments.exporting.name, "Of the weights file, without its extension")
            ->type_name("NAME");
        exportVerb.add_option("--add", m_arguments.extras, "Also copy this file; may be repeated")
            ->type_name("FILE")
            ->allow_extra_args(false);

        CLI::App& averageVerb =
            change("average", average, "CHECKPOINT", -1, "Write the mean of the weights of several checkpoints");
        addDestination(averageVerb, "FILE", "A new file; safetensors if it is named so");
        addCount(averageVerb, "--best", m_arguments.averaging.best, 2, "Take the best N of the run that is named");
        addCount(averageVerb, "--last", m_arguments.averaging.last, 2, "Take the last N of the run that is named");
        addMetric(averageVerb);
        addWeightsOptions(averageVerb);

        CLI::App& incrementalVerb = change("incremental", incremental, "PATH", -1,
                                           "Leave out of checkpoints the tensors that an earlier full one has");
        addCount(incrementalVerb, "--full-every", m_arguments.fullEvery, 1,
                 "Keep a full file every N epochs; 10 by default");
        incrementalVerb.add_flag("--force", m_arguments.force, "Include protected checkpoints");
        for (CLI::App* app : {&incrementalVerb, &change("standalone", standAlone, "PATH", -1,
                                                        "Turn incremental checkpoints into full ones")}) {
            addPermanent(*app);
            addDevice(*app);
        }

        RegisterOptions& registering = m_arguments.registering;
        CLI::App& registerVerb =
            change("register", registerFile, "FILE", 1, "Copy a checkpoint into a registry, with its score");
        addDestination(registerVerb, "DIR", "The folder of the registry, which is created if there is none");
        registerVerb.add_option("--model", registering.model, "The name of the model")->type_name("NAME")->required();
        registerVerb.add_option("--type", registering.type, "The type of the model; by default its name")
            ->type_name("NAME");
        registerVerb
            .add_option("--metric", m_arguments.metrics,
                        "A metric to score; may be repeated. By default, the checkpoint's own.")
            ->type_name("NAME=VALUE")
            ->allow_extra_args(false);
        addCount(registerVerb, "--epoch", registering.epoch, 0, "By default the checkpoint's own");
        addCount(registerVerb, "--limit", registering.limit, 1, "Rotate out all but the N highest scores");
        registerVerb.add_flag("--force", m_arguments.force, "Save it whatever its score");
        registerVerb.add_flag("--chance", m_arguments.chance,
                              "Like the trainer, save one in five of those that the rule skips");
        addPermanent(registerVerb, "Delete at once what is rotated out, with no undo");

        CLI::App& publishVerb =
            change("publish", publish, "CHECKPOINT", 1, "Upload a checkpoint to W&B with your own wandb program");
        publishVerb
            .add_option("--model", m_arguments.publishing.model,
                        "The artifact is NAME_checkpoint; by default the run's name")
            ->type_name("NAME");
        publishVerb.add_option("--project", m_arguments.publishing.project, "By default that of wandb's settings")
            ->type_name("[ENTITY/]PROJECT");
        addDevice(publishVerb);
    }

    CLI::App m_app{"Browse and manage machine-learning checkpoints.", "cairnctl"};
    Arguments m_arguments;
    std::vector<std::string> m_paths;
    std::string m_mode;
    const char* m_group = "";
    Command m_command = nullptr;
};

} // namespace

std::vector<VerbHelp> describeVerbs()
{
    const CommandLine commandLine;
    std::vector<VerbHelp> verbs;
    for (const CLI::App* app : commandLine.app().get_subcommands({})) {
        VerbHelp& verb = verbs.emplace_back(VerbHelp{app->get_group(), app->get_name(), app->get_description()});
        for (const CLI::Option* option : app->get_options()) {
            OptionHelp& help = verb.options.emplace_back();
            for (const std::string& name : option->get_snames())
                help.flags.push_back("-" + name);
            for (const std::string& name : option->get_lnames())
                help.flags.push_back("--" + name);
            if (option->get_items_expected_max() > 0)
                help.value = help.flags.empty() ? option->get_name() : option->get_type_name();
            help.value.erase(0, help.value.starts_with(':') ? 1 : 0);
            help.text = option->get_description();
            help.isRequired = option->get_required();
            help.repeats = option->get_expected_max() > 2;
        }
    }
    return verbs;
}

std::variant<Invocation, int> parseCommandLine(int argc, char** argv)
{
    CommandLine commandLine;
    if (const auto status = commandLine.parse(argc, argv))
        return *status;
    return Invocation{commandLine.command(), commandLine.arguments()};
}

} // namespace cairn::cli
