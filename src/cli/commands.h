// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"
#include "api/values/address.h"

namespace cairn::cli {

class Console;

struct SlurmFlags {
    bool submits = false;
    std::vector<std::string> options;
    std::size_t tasks = defaultTasks;
    bool waits = false;
};

/// The flags that many verbs share.
struct CommonFlags {
    bool json = false;
    bool yes = false;
    std::size_t threads = 0;    ///< 0 leaves it to the affinity mask
    PlanSettings settings;      ///< its device and engine are also for the verbs that only read
    std::vector<Path> operands; ///< as the user wrote them
    SlurmFlags slurm;

    /// Of the machine that the operands are on; empty for this one.
    std::string origin() const
    {
        const auto remote = std::ranges::find_if(operands, isRemote);
        return remote == operands.end() ? std::string() : originOf(*remote);
    }
};

template <typename R>
R onDevice(R request, const CommonFlags& flags)
{
    return computedOn(computeOf(flags.settings), std::move(request));
}

struct Context {
    Client& client;
    const CommonFlags& flags;
    Console& console;
    Task& task;
};

// Most verbs take their request straight from the command line. These take a little more, or text to be read first.

struct NoArguments {};

struct PinArguments {
    PinRequest request;
    bool copy = false;
};

struct NoteArguments {
    Path checkpoint;
    std::optional<std::string> text;
};

struct CompressArguments {
    CompressRequest request;
    std::string format;
    bool delta = false;
};

/// Rules that are given one by one, on top of any that are saved.
struct RulesArguments {
    RetentionRules given;
    std::string saved;
};

/// With the archive's location as the service needs it.
Result<RetentionRules> rulesFrom(const RulesArguments& arguments, const CommonFlags& flags);

struct PruneArguments {
    std::vector<Path> folders;
    RulesArguments rules;
    Scope scope;
};

struct SavedRulesArguments {
    std::string name;
    RulesArguments rules;
};

struct DuplicatesArguments {
    DeduplicateRequest request;
    bool shares = false;
};

struct TrashArguments {
    std::vector<Path> folders;
    Scope scope;
    bool empties = false;
    std::vector<Path> restored;
};

struct OrphansArguments {
    DropOrphansRequest request;
    bool deletes = false;
};

struct WatchArguments {
    WatchRequest request;
    RulesArguments rules;
    std::optional<std::int64_t> interval;
    bool once = false;
};

struct EvaluateArguments {
    EvaluateRequest request;
    bool follows = false;
    std::optional<std::int64_t> interval;
};

template <typename R>
struct WeightsArguments {
    R request;
    std::string dtype;
};

struct RegisterArguments {
    RegisterRequest request;
    std::vector<std::string> metrics; ///< NAME=VALUE
    bool chance = false;
};

struct ServeArguments {
    bool isAgent = false;
};

struct DownloadArguments {
    Path source;
    Path destination;
};

struct JobsArguments {
    Path folder;
    std::string cancelled;
    std::string retried;
    std::vector<std::string> options;
};

// Each prints its result and returns the exit status, or returns an error having printed nothing.

Result<int> scan(const Context& context, const ScanRequest& request);
Result<int> history(const Context& context, const RunRequest& request);
Result<int> best(const Context& context, const BestRequest& request);
Result<int> latest(const Context& context, const LatestRequest& request);
Result<int> find(const Context& context, const FindRequest& request);
Result<int> stats(const Context& context, const StatisticsRequest& request);
Result<int> inspect(const Context& context, const InspectRequest& request);
Result<int> validate(const Context& context, const ValidateRequest& request);
Result<int> compare(const Context& context, const CompareRequest& request);
Result<int> devices(const Context& context, const DevicesRequest& request);
Result<int> cat(const Context& context, const ContentsRequest& request);
Result<int> serve(const Context& context, const ServeArguments& arguments);
Result<int> download(const Context& context, const DownloadArguments& arguments);
Result<int> jobs(const Context& context, const JobsArguments& arguments);
Result<int> doTask(const Context& context, const TaskRequest& request);

Result<int> usage(const Context& context, const UsageRequest& request);
Result<int> duplicates(const Context& context, const DuplicatesArguments& arguments);
Result<int> listRules(const Context& context, const NoArguments& arguments);
Result<int> storeRules(const Context& context, const SavedRulesArguments& arguments);
Result<int> forgetRules(const Context& context, const SavedRulesArguments& arguments);

Result<int> prune(const Context& context, const PruneArguments& arguments);
Result<int> archive(const Context& context, const ArchiveRequest& request);
Result<int> recall(const Context& context, const RecallRequest& request);
Result<int> remove(const Context& context, const RemoveRequest& request);
Result<int> repair(const Context& context, const RepairRequest& request);
Result<int> promote(const Context& context, const PromoteRequest& request);
Result<int> compress(const Context& context, const CompressArguments& arguments);
Result<int> restore(const Context& context, const RestoreRequest& request);
Result<int> strip(const Context& context, const StripRequest& request);
Result<int> undo(const Context& context, const UndoRequest& request);
Result<int> trash(const Context& context, const TrashArguments& arguments);
Result<int> orphans(const Context& context, const OrphansArguments& arguments);
Result<int> watch(const Context& context, const WatchArguments& arguments);

Result<int> pin(const Context& context, const PinArguments& arguments);
Result<int> note(const Context& context, const NoteArguments& arguments);
Result<int> rank(const Context& context, const RankRequest& request);
Result<int> mark(const Context& context, const MarkRequest& request);

Result<int> exportWeights(const Context& context, const WeightsArguments<ExportRequest>& arguments);
Result<int> average(const Context& context, const WeightsArguments<AverageRequest>& arguments);
Result<int> incremental(const Context& context, const IncrementRequest& request);
Result<int> standAlone(const Context& context, const StandAloneRequest& request);
Result<int> registerFile(const Context& context, const RegisterArguments& arguments);
Result<int> evaluate(const Context& context, const EvaluateArguments& arguments);
Result<int> publish(const Context& context, const PublishRequest& request);

} // namespace cairn::cli
