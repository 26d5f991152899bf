// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/options.h"

namespace cairn::cli {
namespace {

void declareReading(Grammar& grammar)
{
    grammar.beginGroup("Reading");
    {
        const auto [app, given] = grammar.verb("scan", scan, "List the runs beneath a folder, with their checkpoints");
        grammar.addOperand(app, "DIR", {&given.folder});
        addDeep(app, given.depth);
    }
    {
        const auto [app, given] = grammar.verb("history", history, "Show the metrics that a run logged");
        grammar.addOperand(app, "RUN", {&given.path});
    }
    {
        const auto [app, given] = grammar.verb("inspect", inspect, "List the values and tensors of a checkpoint");
        grammar.addOperand(app, "PATH", {&given.path});
        app.add_flag("--stats", given.statistics, "Add each tensor's range, mean and norm");
        app.add_flag("--sha256", given.sha256, "Add a hash of each tensor's elements");
        grammar.addDevice(app);
    }
    {
        const auto [app, given] =
            grammar.verb("validate", validate, "Check files, checkpoints or runs for damage and NaN");
        grammar.addOperands(app, "PATH", given.paths);
        addList(app, "--require", "KEY", given.requiredKeys,
                "Count a checkpoint without this key as corrupt; may be repeated");
        app.add_flag("--archived", given.archived, "Also read back the checkpoints that the runs have archived");
        grammar.addSlurm(app);
        grammar.addDevice(app);
    }
    {
        const auto [app, given] = grammar.verb("compare", compare, "Measure how the tensors of two checkpoints differ");
        grammar.addOperand(app, "A_AND_B", {&given.a, &given.b});
        grammar.addDevice(app);
    }
    {
        const auto [app, given] = grammar.verb("best", best, "Print the path of the best checkpoint");
        grammar.addOperand(app, "RUN", {&given.path});
        addMetric(app, given.metric);
    }
    {
        const auto [app, given] = grammar.verb("latest", latest, "Print the path of the newest checkpoint");
        grammar.addOperand(app, "RUN", {&given.path});
        app.add_flag("--valid", given.valid, "Pass over damaged, incomplete and NaN checkpoints");
        grammar.addDevice(app);
    }
    {
        const auto [app, given] = grammar.verb("find", find, "Print the path of the checkpoint saved at a step");
        grammar.addOperand(app, "RUN", {&given.path});
        app.add_option("--step", given.step)->required();
    }
    {
        const auto [app, given] =
            grammar.verb("stats", stats, "Count and size the checkpoints of each run, and name its best");
        grammar.addOperand(app, "DIR", {&given.folder});
    }
    {
        const auto [app, given] =
            grammar.verb("usage", usage, "Show where the space of a folder goes, by folder, owner and age");
        grammar.addOperand(app, "DIR", {&given.folder});
    }
    {
        const auto [app, given] =
            grammar.verb("cat", cat, "Write the original of a compressed file to standard output");
        grammar.addOperand(app, "FILE", {&given.file});
    }
    {
        const auto [app, given] = grammar.verb("devices", devices, "Show the engines and their devices");
        addText(app, "HOST", "", given.place, "Those of another machine, as ssh://HOST");
    }
    {
        CLI::App& layout = grammar.family("layout", "Try a layout that you have declared");
        const auto [app, given] = grammar.verb("check", scan, "Show what it finds in a folder, as scan would", &layout);
        addDeep(app, given.depth);
        grammar.addOperand(app, "FILE", {&given.layouts});
        grammar.addOperand(app, "DIR", {&given.folder});
    }
}

void declareRemoving(Grammar& grammar)
{
    grammar.beginGroup("Removing");
    {
        const auto [app, given] =
            grammar.change("prune", prune, "Move the checkpoints that no rule keeps to the trash");
        grammar.addOperands(app, "DIR", given.folders);
        addRules(app, given.rules);
        addRulesForOnce(app, given.rules.given);
        addScope(app, given.scope);
        grammar.addDevice(app);
        app.add_flag("--force", given.rules.given.confirmsRuns,
                     "Confirm that --keep-runs may remove the best and newest of the others");
        addPermanent(app, given.rules.given.permanent);
        grammar.addSlurm(app);
    }
    {
        const auto [app, given] = grammar.change("remove", remove, "Move these checkpoints to the trash");
        grammar.addOperands(app, "CHECKPOINT", given.checkpoints);
        addOverrides(app, given.overrides);
        addPermanent(app, given.permanent);
        grammar.addDevice(app);
    }
    {
        const auto [app, given] =
            grammar.change("watch", watch, "Keep pruning a folder while it trains, deleting at once");
        grammar.addOperand(app, "DIR", {&given.request.folder});
        addRules(app, given.rules);
        addScope(app, given.request.scope);
        grammar.addDevice(app);
        addParsed(app, "--trash-limit", "SIZE", given.request.trashLimit, parseSize,
                  "Use a trash of at most this size, rather than delete at once");
        addParsed(app, "--interval", "DURATION", given.interval, parseDuration,
                  "The time between looks; 30s unless given");
        app.add_flag("--once", given.once, "Look once and stop, as from cron");
        app.add_flag("--permanent", given.rules.given.permanent, "Delete at once, which is the default")
            ->excludes("--trash-limit");
    }
    {
        const auto [app, given] = grammar.change("trash", trash, "List the trash, empty it, or bring items back");
        grammar.addOperands(app, "DIR", given.folders);
        addScope(app, given.scope);
        app.add_flag("--empty", given.empties, "Delete it for good");
        addList(app, "--restore", "PATH", given.restored, "Bring back an item, by its listed path; may be repeated")
            ->excludes("--empty");
    }
    {
        const auto [app, given] =
            grammar.change("orphans", orphans, "List packed data whose checkpoint is no longer there, or delete it");
        grammar.addOperands(app, "PATH", given.request.paths);
        app.add_flag("--delete", given.deletes, "Delete it for good");
    }
    {
        const auto [app, given] = grammar.change("archive", archive, "Move checkpoints to another disk or a remote");
        grammar.addOperands(app, "PATH", given.paths);
        addText(app, "--to", "TARGET", given.target, "A folder, or rclone:REMOTE:PATH")->required();
        grammar.addSlurm(app);
        app.add_flag("--force", given.force, "Include protected checkpoints");
        addScope(app, given.scope);
        grammar.addDevice(app);
    }
    {
        const auto [app, given] = grammar.change("recall", recall, "Bring archived checkpoints back");
        grammar.addOperands(app, "PATH", given.paths);
        addText(app, "--from", "TARGET", given.from, "The archive, if it has moved or their run is gone");
        addText(app, "--to", "DIR", given.to, "Put them here in place of their run; PATH may then be in an archive");
        addScope(app, given.scope);
    }
    {
        const auto [app, given] = grammar.change(
            "duplicates", duplicates, "List the weight files that are there more than once, or free their space");
        grammar.addOperand(app, "DIR", {&given.request.folder});
        app.add_flag("--reflink", given.shares, "Make the copies share their blocks, where the file system can");
        app.add_flag("--remove", given.request.removes, "Move the unprotected checkpoints that are copies to the trash")
            ->excludes("--reflink");
        addPermanent(app, given.request.permanent);
        addScope(app, given.request.scope);
        grammar.addDevice(app);
    }
    {
        CLI::App& rules = grammar.family("rules", "Keep rules under a name, for prune, watch and the window");
        grammar.verb("list", listRules, "Show the saved rules", &rules);
        const auto [app, given] =
            grammar.verb("save", storeRules, "Save these rules, in place of any of that name", &rules);
        addText(app, "NAME", "", given.name, "")->required();
        addRules(app, given.rules);
        addRulesForOnce(app, given.rules.given);
        const auto [deleting, deleted] = grammar.verb("delete", forgetRules, "Forget the rules of that name", &rules);
        addText(deleting, "NAME", "", deleted.name, "")->required();
    }
}

void declareChanging(Grammar& grammar)
{
    grammar.beginGroup("Changing");
    {
        const auto [app, given] = grammar.change("promote", promote, "Make a checkpoint the best of its run");
        grammar.addOperand(app, "CHECKPOINT", {&given.checkpoint});
        app.add_flag("--force", given.force,
                     "Allow weights that are not finite, and deleting the only copy of the previous best");
        grammar.addDevice(app);
        addText(app, "--note", "TEXT", given.note, "Why, for the run's record of promotions");
        app.add_flag("--weights-only", given.weightsOnly, "Leave the optimizer's state out of the copy");
        addPermanent(app, given.permanent, "Delete the previous best at once, with no undo");
    }
    {
        const auto [app, given] = grammar.change("evaluate", evaluate, "Score checkpoints with a command of your own");
        grammar.addOperands(app, "PATH", given.request.paths);
        addText(app, "--command", "TEXT", given.request.command,
                "With {checkpoint}, {step} and {out}. It prints its scores as a line of JSON.")
            ->required();
        addCount(app, "--jobs", given.request.jobs, 1, "How many run at once; 1 unless given");
        addParsed(app, "--timeout", "DURATION", given.request.timeout, parseDuration, "End each that takes longer");
        app.add_flag("--again", given.request.again, "Include those that have a result of this command");
        app.add_flag("--unscored", given.request.unscoredOnly,
                     "Only those that have no score, or just a training loss");
        grammar.addSlurm(app);
        app.add_flag("--follow", given.follows, "Go on with each new checkpoint, until Ctrl+C");
        addParsed(app, "--interval", "DURATION", given.interval, parseDuration,
                  "The time between looks; 30s unless given");
    }
    {
        const auto [app, given] = grammar.change("pin", pin, "Protect a checkpoint from every rule, at once");
        grammar.addOperands(app, "CHECKPOINT", given.request.checkpoints, true);
        app.add_flag("--copy", given.copy, "Also copy it out of the reach of the trainer's own rotation");
    }
    {
        const auto [app, given] = grammar.change("note", note, "Show a checkpoint's note, or set it at once");
        grammar.addOperand(app, "CHECKPOINT", {&given.checkpoint});
        addText(app, "TEXT", "TEXT", given.text, "The new note; an empty one removes it");
    }
    {
        const auto [app, given] = grammar.change("unpin", pin, "Take a pin away, at once");
        grammar.addOperands(app, "CHECKPOINT", given.request.checkpoints, true);
        given.request.pinned = false;
    }
    {
        const auto [app, given] =
            grammar.change("compress", compress, "Replace tensor files by verified compressed ones");
        grammar.addOperands(app, "PATH", given.request.paths);
        app.add_option("--format", given.format, "gzip, the default, is for any program; pack is smaller and faster")
            ->type_name("")
            ->check(CLI::IsMember({"gzip", "pack"}));
        app.add_flag("--delta", given.delta, "Pack each checkpoint against its neighbour in the run");
        app.add_option("--level", given.request.level, "Of gzip, from fastest to smallest")
            ->type_name("")
            ->check(CLI::Range(minGzipLevel, maxGzipLevel))
            ->capture_default_str();
        app.add_flag("--force", given.request.force, "Include protected checkpoints");
        addScope(app, given.request.scope);
        grammar.addDevice(app);
        grammar.addSlurm(app);
    }
    {
        const auto [app, given] = grammar.change("restore", restore, "Unpack compressed checkpoints");
        grammar.addOperands(app, "PATH", given.paths);
    }
    {
        const auto [app, given] = grammar.change("strip", strip, "Drop optimizer, scheduler and random state");
        grammar.addOperands(app, "CHECKPOINT", given.paths);
        addNarrowing(app, given.dtype);
        grammar.addSlurm(app);
        app.add_flag("--finished", given.finished,
                     "Only runs whose training has ended, but with their best and newest");
        addScope(app, given.scope);
        app.add_flag("--force", given.force, "Include protected checkpoints");
        addPermanent(app, given.permanent);
        grammar.addDevice(app);
    }
    {
        const auto [app, given] =
            grammar.change("rank", rank, "Make a run remember what to rank by, at once; with no metric, forget it");
        grammar.addOperand(app, "RUN", {&given.run});
        addMetric(app, given.metric);
    }
    {
        const auto [app, given] =
            grammar.change("mark", mark, "Settle whether rules may thin a checkpoint's series, at once");
        grammar.addOperands(app, "CHECKPOINT", given.checkpoints);
        addChoice(app, "--as", given.areSaves, {{"saves", true}, {"never", false}, {"auto", std::nullopt}},
                  "saves of one run, never to be pruned, or as the evidence says")
            ->required();
    }
    {
        const auto [app, given] = grammar.change("undo", undo, "Take back the latest change beneath a folder");
        grammar.addOperand(app, "DIR", {&given.folder});
    }
    {
        const auto [app, given] = grammar.change(
            "repair", repair, "Put back backups, drop records of files that are gone, and move pins after their files");
        grammar.addOperand(app, "DIR", {&given.folder});
        addPermanent(app, given.permanent, "Delete at once a damaged checkpoint that its backup replaces");
        grammar.addDevice(app);
    }
}

void declareDeriving(Grammar& grammar)
{
    grammar.beginGroup("Making new checkpoints");
    {
        const auto [app, given] =
            grammar.change("export", exportWeights, "Write a folder with the weights alone, for inference");
        grammar.addOperand(app, "CHECKPOINT", {&given.request.checkpoint});
        addText(app, "--to", "DIR", given.request.folder, "A new or empty folder")->required();
        grammar.addDevice(app);
        addChoice(app, "--format", given.request.format,
                  {{"pt", TensorFormat::Torch}, {"safetensors", TensorFormat::Safetensors}},
                  "By default pt, or safetensors for Hugging Face");
        addWeightsOptions(app, given.dtype, given.request.model);
        addText(app, "--name", "NAME", given.request.name, "Of the weights file, without its extension");
        addList(app, "--add", "FILE", given.request.extras, "Also copy this file; may be repeated");
    }
    {
        const auto [app, given] =
            grammar.change("average", average, "Write the mean of the weights of several checkpoints");
        grammar.addOperands(app, "CHECKPOINT", given.request.paths);
        addText(app, "--to", "FILE", given.request.file, "A new file; safetensors if it is named so")->required();
        grammar.addDevice(app);
        addCount(app, "--best", given.request.best, 2, "Take the best N of the run that is named");
        addCount(app, "--last", given.request.last, 2, "Take the last N of the run that is named");
        addMetric(app, given.request.metric);
        addWeightsOptions(app, given.dtype, given.request.model);
    }
    {
        const auto [app, given] = grammar.change("incremental", incremental,
                                                 "Leave out of checkpoints the tensors that an earlier full one has");
        grammar.addOperands(app, "PATH", given.paths);
        addCount(app, "--full-every", given.fullEvery, 1, "Keep a full file every N epochs; 10 by default");
        app.add_flag("--force", given.force, "Include protected checkpoints");
        addPermanent(app, given.permanent);
        grammar.addDevice(app);
    }
    {
        const auto [app, given] =
            grammar.change("standalone", standAlone, "Turn incremental checkpoints into full ones");
        grammar.addOperands(app, "PATH", given.paths);
        addPermanent(app, given.permanent);
        grammar.addDevice(app);
    }
    {
        const auto [app, given] =
            grammar.change("register", registerFile, "Copy a checkpoint into a registry, with its score");
        grammar.addOperand(app, "FILE", {&given.request.checkpoint});
        addText(app, "--to", "DIR", given.request.registry,
                "The folder of the registry, which is created if there is none")
            ->required();
        grammar.addDevice(app);
        addText(app, "--model", "NAME", given.request.model, "The name of the model")->required();
        addText(app, "--type", "NAME", given.request.type, "The type of the model; by default its name");
        addList(app, "--metric", "NAME=VALUE", given.metrics,
                "A metric to score; may be repeated. By default, the checkpoint's own.");
        addCount(app, "--epoch", given.request.epoch, 0, "By default the checkpoint's own");
        addCount(app, "--limit", given.request.limit, 1, "Rotate out all but the N highest scores");
        app.add_flag("--force", given.request.force, "Save it whatever its score");
        app.add_flag("--chance", given.chance, "Like the trainer, save one in five of those that the rule skips");
        addPermanent(app, given.request.permanent, "Delete at once what is rotated out, with no undo");
    }
    {
        const auto [app, given] =
            grammar.change("publish", publish, "Upload a checkpoint to W&B with your own wandb program");
        grammar.addOperand(app, "CHECKPOINT", {&given.checkpoint});
        addText(app, "--model", "NAME", given.model, "The artifact is NAME_checkpoint; by default the run's name");
        addText(app, "--project", "[ENTITY/]PROJECT", given.project, "By default that of wandb's settings");
        grammar.addDevice(app);
    }
}

void declareRemote(Grammar& grammar)
{
    grammar.beginGroup("Servers and clusters");
    {
        const auto [app, given] =
            grammar.verb("download", download, "Copy a file or folder here, checked by its digest");
        grammar.addOperand(app, "PATH", {&given.source});
        addText(app, "--to", "PATH", given.destination, "What the copy is called; by default its own name");
    }
    {
        const auto [app, given] = grammar.verb("jobs", jobs, "List your Slurm jobs for a folder");
        grammar.addOperand(app, "DIR", {&given.folder});
        addText(app, "--cancel", "ID", given.cancelled, "Stop this job at a safe point");
        CLI::Option* retry = addText(app, "--retry", "ID", given.retried, "Submit again its tasks that are not done");
        retry->excludes("--cancel");
        addList(app, "--sbatch", "OPTION", given.options, "An option for that, such as --time=8:00:00; may be repeated")
            ->needs(retry);
    }
}

void declareInternal(Grammar& grammar)
{
    grammar.beginGroup("For other programs");
    {
        const auto [app, given] =
            grammar.verb("serve", serve, "Answer requests as lines of JSON, on standard input and output");
        app.add_flag("--agent", given.isAgent, "Be sparing, and stop when the input ends or falls silent");
    }
    {
        const auto [app, given] = grammar.verb("task", doTask, "Do one task of a Slurm job, as its script asks");
        addText(app, "JOB", "", given.job, "The folder of the job")->required();
        app.add_option("INDEX", given.index)->type_name("")->required();
    }
}

} // namespace

void declareVerbs(Grammar& grammar)
{
    declareReading(grammar);
    declareRemoving(grammar);
    declareChanging(grammar);
    declareDeriving(grammar);
    declareRemote(grammar);
    declareInternal(grammar);
}

} // namespace cairn::cli
