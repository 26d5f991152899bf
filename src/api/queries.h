// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/assessment.h"
#include "api/values/comparison.h"
#include "api/values/device.h"
#include "api/values/sample.h"
#include "api/values/scope.h"
#include "api/values/usage.h"
#include "base/bytesource.h"

namespace cairn {

// The requests that change nothing. Paths go in as the user gave them, and come out absolute. Each request names its
// `Reply`, and its `Part` if results come before the end.

struct Location {
    Path path;             ///< absolute, and free of links other than the mounts of a run
    Path folder;           ///< the same, but a file stands for the folder that it is in
    Timestamp time = 0;    ///< by the clock of its machine
    bool hasSlurm = false; ///< that machine has `sbatch`

    CAIRN_FIELDS(path, folder, time, hasSlurm)
};

struct LocateRequest {
    static constexpr std::string_view tag = "locate";
    using Reply = Location;

    Path path;

    CAIRN_FIELDS(path)
};

struct FoundRun {
    Run run;
    std::optional<Assessment> assessment;

    CAIRN_FIELDS(run, assessment)
};

struct ScanEnd {
    std::vector<Error> problems; ///< outside any run

    CAIRN_FIELDS(problems)
};

/// Finds the runs beneath a folder. Each comes as a part as soon as it is read, in no particular order.
struct ScanRequest {
    static constexpr std::string_view tag = "scan";
    using Reply = ScanEnd;
    using Part = FoundRun;

    Path folder;
    Depth depth = Depth::Shallow;
    bool assesses = false;
    Path layouts;            ///< if given, only the runs that the layouts in this file find
    std::string layoutsText; ///< if given, it stands for the contents of that file
    bool listsFiles = true;  ///< they are most of a part; if not, only a checkpoint with a twin has its files

    CAIRN_FIELDS(folder, depth, assesses, layouts, layoutsText, listsFiles)
};

struct LoadedRun {
    RunData data;
    std::optional<Assessment> assessment;

    CAIRN_FIELDS(data, assessment)
};

/// The run that a path is, or is part of, with its history.
struct RunRequest {
    static constexpr std::string_view tag = "run";
    using Reply = LoadedRun;

    Path path;
    Depth depth = Depth::Shallow;
    bool assesses = false;
    std::optional<std::size_t> mostPoints; ///< if set, longer curves are thinned() to about this many

    CAIRN_FIELDS(path, depth, assesses, mostPoints)
};

/// Finds the images, texts, sounds and videos of a run. It decodes none.
struct SamplesRequest {
    static constexpr std::string_view tag = "samples";
    using Reply = SampleList;

    Path run;

    CAIRN_FIELDS(run)
};

/// One checkpoint of a run, with its pin and note. It may be an archived one.
struct CheckpointRequest {
    static constexpr std::string_view tag = "checkpoint";
    using Reply = Checkpoint;

    Path path;

    CAIRN_FIELDS(path)
};

struct ChangedFolders {
    std::string token;         ///< for the next request
    std::vector<Path> folders; ///< in which something is new, gone or changed

    CAIRN_FIELDS(token, folders)
};

/// What has changed beneath a folder. It opens no file, so it is cheap enough to poll.
struct ChangedRequest {
    static constexpr std::string_view tag = "changed";
    using Reply = ChangedFolders;

    Path folder;
    std::string since;              ///< the token of an earlier reply; if the service has forgotten it, all has changed
    std::int64_t recentSeconds = 0; ///< with no token, what was written this recently has changed

    CAIRN_FIELDS(folder, since, recentSeconds)
};

/// The best checkpoint of a run, or of all the runs in a folder. It is validated if there is an engine.
struct BestRequest {
    static constexpr std::string_view tag = "best";
    using Reply = Pick;

    Path path;
    MetricChoice metric;

    CAIRN_FIELDS(path, metric)
};

/// Ranks runs as a BestRequest does, but validates nothing: it passes over only what is known to be unusable.
struct LeaderboardRequest {
    static constexpr std::string_view tag = "leaderboard";
    using Reply = Ranking;

    Path folder;
    /// If given, these runs as they were last assessed, in place of a new scan of the folder.
    std::optional<std::vector<Path>> runs;
    MetricChoice metric;

    CAIRN_FIELDS(folder, runs, metric)
};

struct LatestRequest {
    static constexpr std::string_view tag = "latest";
    using Reply = Pick;

    Path path;
    bool valid = false; ///< pass over damaged, incomplete and non-finite checkpoints
    std::string device = "auto";
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(path, valid, device, engine)
};

/// The checkpoint saved at a step.
struct FindRequest {
    static constexpr std::string_view tag = "find";
    using Reply = Pick;

    Path path;
    std::int64_t step = 0;

    CAIRN_FIELDS(path, step)
};

/// By the path of each run from the folder, or a registry's name for it.
struct StatisticsRequest {
    static constexpr std::string_view tag = "stats";
    using Reply = std::map<std::string, ModelStatistics>;

    Path folder;

    CAIRN_FIELDS(folder)
};

/// What the plans for a whole folder would free. It opens each checkpoint, but validates only as many as is quick, and
/// takes the rest to be sound.
struct SavingsRequest {
    static constexpr std::string_view tag = "savings";
    using Reply = Savings;

    Path folder;
    Scope scope;

    CAIRN_FIELDS(folder, scope)
};

/// Where the space beneath a folder goes, whether to runs or not. It follows no link, and opens no file.
struct UsageRequest {
    static constexpr std::string_view tag = "usage";
    using Reply = DiskUsage;

    Path folder;

    CAIRN_FIELDS(folder)
};

/// Finds the weight files beneath a folder that are there more than once. It reads those in full.
struct DuplicatesRequest {
    static constexpr std::string_view tag = "duplicates";
    using Reply = Duplicates;

    Path folder;

    CAIRN_FIELDS(folder)
};

struct FreeSpaceRequest {
    static constexpr std::string_view tag = "free-space";
    using Reply = std::uint64_t;

    Path folder;

    CAIRN_FIELDS(folder)
};

struct InspectRequest {
    static constexpr std::string_view tag = "inspect";
    using Reply = Inspection;

    Path path;
    bool statistics = false;
    bool sha256 = false;
    std::string device = "auto";
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(path, statistics, sha256, device, engine)
};

/// The names by which a ModelChoice can pick among a checkpoint's models.
struct ModelsRequest {
    static constexpr std::string_view tag = "models";
    using Reply = std::vector<std::string>;

    Path checkpoint;

    CAIRN_FIELDS(checkpoint)
};

/// Reads every byte, whatever is remembered. Each result also comes as a part, so a stop loses none that is finished.
struct ValidateRequest {
    static constexpr std::string_view tag = "validate";
    using Reply = std::vector<Validation>;
    using Part = Validation;

    std::vector<Path> paths;
    std::string device = "auto";
    std::vector<std::string> requiredKeys; ///< a checkpoint that lacks one is corrupt

    /// Also read back the archived checkpoints of runs. One that is named, or an archive itself, is read in any case.
    bool archived = false;
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(paths, device, requiredKeys, archived, engine)
};

struct CompareRequest {
    static constexpr std::string_view tag = "compare";
    using Reply = Comparison;

    Path a;
    Path b;
    std::string device = "auto";
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(a, b, device, engine)
};

struct TensorAddress {
    Path checkpoint;
    std::string name;

    CAIRN_FIELDS(checkpoint, name)
};

struct DistributionRequest {
    static constexpr std::string_view tag = "distribution";
    using Reply = Distribution;

    std::vector<TensorAddress> tensors;
    std::string device = "auto";
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(tensors, device, engine)
};

struct DriftRequest {
    static constexpr std::string_view tag = "drift";
    using Reply = Drift;

    Path run;
    std::string device = "auto";
    EngineChoice engine = EngineChoice::Auto;

    CAIRN_FIELDS(run, device, engine)
};

/// Bytes of a file, valid only during the call that hands them over.
struct Block {
    Bytes bytes;
    std::shared_ptr<const std::string> storage; ///< if they came through a pipe
};

/// The original of a compressed file, or a plain file as it is. It stops before any part of a pack that is damaged.
/// The reply is the number of bytes.
struct ContentsRequest {
    static constexpr std::string_view tag = "contents";
    using Reply = std::uint64_t;
    using Part = Block;

    Path file;
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> length; ///< if set, only that many bytes from `offset`, as they are stored

    CAIRN_FIELDS(file, offset, length)
};

/// Loads LibTorch.
struct DevicesRequest {
    static constexpr std::string_view tag = "devices";
    using Reply = EngineInfo;

    Path place; ///< any path on the machine that is meant

    CAIRN_FIELDS(place)
};

} // namespace cairn
