// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/dtype.h"
#include "api/values/preview.h"
#include "api/values/rules.h"
#include "api/values/scope.h"
#include "api/values/weights.h"

namespace cairn {

// The changes that can be planned. A `tag` is the name of one in the protocol.

inline constexpr int minGzipLevel = 1;
inline constexpr int defaultGzipLevel = 6;
inline constexpr int maxGzipLevel = 9;

/// Removes the checkpoints beneath a folder that no rule keeps. A budget is for all the folders together.
struct PruneRequest {
    static constexpr std::string_view tag = "prune";

    Path folder;
    RetentionRules rules;

    std::vector<Path> more; ///< further folders
    Scope scope;

    CAIRN_FIELDS(folder, rules, more, scope)
};

/// Removes these very checkpoints, of any runs. The plan is refused unless each protection is overridden.
struct RemoveRequest {
    static constexpr std::string_view tag = "remove";

    std::vector<Path> checkpoints;
    std::set<Why> overrides;
    bool permanent = false;

    CAIRN_FIELDS(checkpoints, overrides, permanent)
};

/// Gives a backup its checkpoint's name again if it is the only good copy, drops records of files that are gone, and
/// moves pins to checkpoints that have moved.
struct RepairRequest {
    static constexpr std::string_view tag = "repair";

    Path folder;
    bool permanent = false;

    CAIRN_FIELDS(folder, permanent)
};

/// Makes a checkpoint the best of its run.
struct PromoteRequest {
    static constexpr std::string_view tag = "promote";

    Path checkpoint;
    bool force = false;     ///< allow weights that are not finite
    bool permanent = false; ///< delete the previous best
    std::string note;
    bool givesUpOnlyCopy = false; ///< lets a permanent promotion delete a previous best that exists nowhere else
    bool weightsOnly = false;     ///< leave optimizer, scheduler and random state out of the copy

    CAIRN_FIELDS(checkpoint, force, permanent, note, givesUpOnlyCopy, weightsOnly)
};

/// Copies checkpoints of one run into its `cairn-kept/`, where no trainer's rotation looks.
struct KeepRequest {
    static constexpr std::string_view tag = "keep";

    std::vector<Path> checkpoints;

    CAIRN_FIELDS(checkpoints)
};

struct CompressRequest {
    static constexpr std::string_view tag = "compress";

    std::vector<Path> paths;
    int level = defaultGzipLevel;
    bool force = false; ///< include protected checkpoints
    Compression compression = Compression::Gzip;
    bool compares = false; ///< also estimate the other ways, which takes longer

    Scope scope;

    CAIRN_FIELDS(paths, level, force, compression, compares, scope)
};

/// Unpacks compressed files. A path may also be that of an orphan, or where its reference was.
struct RestoreRequest {
    static constexpr std::string_view tag = "restore";

    std::vector<Path> paths;

    CAIRN_FIELDS(paths)
};

/// Deletes the packs at these paths whose references are gone. No other change does.
struct DropOrphansRequest {
    static constexpr std::string_view tag = "drop-orphans";

    std::vector<Path> paths;

    CAIRN_FIELDS(paths)
};

/// Drops optimizer, scheduler and random state.
struct StripRequest {
    static constexpr std::string_view tag = "strip";

    std::vector<Path> paths;
    bool force = false; ///< include protected checkpoints
    bool permanent = false;
    std::optional<DType> dtype; ///< also cast the weights
    /// Only the runs whose training has ended, but with their best and newest checkpoints and the copies of those.
    bool finished = false;
    Scope scope;

    CAIRN_FIELDS(paths, force, permanent, dtype, finished, scope)
};

/// Moves checkpoints to an archive. They go only once their copies have been read back.
struct ArchiveRequest {
    static constexpr std::string_view tag = "archive";

    std::vector<Path> paths;
    std::string target; ///< a folder, or `rclone:REMOTE:PATH`
    bool force = false; ///< include protected checkpoints
    Scope scope;

    CAIRN_FIELDS(paths, target, force, scope)
};

/// Copies checkpoints back from an archive, which keeps them.
struct RecallRequest {
    static constexpr std::string_view tag = "recall";

    std::vector<Path> paths; ///< where they were, their runs, or folders of runs; with `to`, places in an archive
    std::string from;        ///< the archive to search, where the runs do not know of it or are gone
    Path to;                 ///< the folder that takes the place of their run
    Scope scope;

    CAIRN_FIELDS(paths, from, to, scope)
};

/// Frees the space of the weight files beneath a folder that are there more than once.
struct DeduplicateRequest {
    static constexpr std::string_view tag = "deduplicate";

    Path folder;
    bool removes = false; ///< remove the checkpoints that are copies, rather than have the files share their blocks
    bool permanent = false;
    Scope scope;

    CAIRN_FIELDS(folder, removes, permanent, scope)
};

/// The checkpoints are of one run. One that is gone can still be unpinned.
struct PinRequest {
    static constexpr std::string_view tag = "pin";

    std::vector<Path> checkpoints;
    bool pinned = true;

    CAIRN_FIELDS(checkpoints, pinned)
};

struct NoteRequest {
    static constexpr std::string_view tag = "note";

    Path checkpoint;
    std::string text; ///< empty takes the note away

    CAIRN_FIELDS(checkpoint, text)
};

/// Makes a run remember whether rules may thin the series of these checkpoints.
struct MarkRequest {
    static constexpr std::string_view tag = "mark";

    std::vector<Path> checkpoints;
    std::optional<bool> areSaves; ///< with neither, the evidence decides again

    CAIRN_FIELDS(checkpoints, areSaves)
};

/// Makes a run remember what to rank by.
struct RankRequest {
    static constexpr std::string_view tag = "rank";

    Path run;
    MetricChoice metric; ///< empty leaves that to the trainer again

    CAIRN_FIELDS(run, metric)
};

/// Takes back the latest change beneath a folder, in every run that it touched.
struct UndoRequest {
    static constexpr std::string_view tag = "undo";

    Path folder;
    Path linkedRun; ///< also aimed at, if given: a run that lies behind a link in the folder

    CAIRN_FIELDS(folder, linkedRun)
};

/// The items of its plan are the contents of the trash.
struct EmptyTrashRequest {
    static constexpr std::string_view tag = "empty-trash";

    Path folder;
    std::optional<std::uint64_t> limit; ///< if set, only the oldest prunes go, until the rest is within it
    Path linkedRun;                     ///< also aimed at, if given: a run that lies behind a link in the folder

    std::vector<Path> more; ///< further folders
    Scope scope;            ///< an excluded item keeps all that the same change put in the trash of its run

    CAIRN_FIELDS(folder, limit, linkedRun, more, scope)
};

/// Brings items back from the trash, with what they need in order to load.
struct PutBackRequest {
    static constexpr std::string_view tag = "put-back";

    Path folder;
    std::vector<Path> items; ///< where they were, or where they lie
    Path linkedRun;          ///< also aimed at, if given: a run that lies behind a link in the folder

    CAIRN_FIELDS(folder, items, linkedRun)
};

/// Writes a folder with the weights alone. The first item of its plan is the weights file.
struct ExportRequest {
    static constexpr std::string_view tag = "export";

    Path checkpoint;
    Path folder;                        ///< absent or empty
    std::optional<TensorFormat> format; ///< by default safetensors for Hugging Face's models, and otherwise torch
    std::optional<DType> dtype;
    ModelChoice model;
    std::string name; ///< of the weights file, without its extension
    std::vector<Path> extras;

    CAIRN_FIELDS(checkpoint, folder, format, dtype, model, name, extras)
};

/// Writes the mean of several checkpoints. The first item of its plan is the new file, and it keeps the sources.
struct AverageRequest {
    static constexpr std::string_view tag = "average";

    std::vector<Path> paths; ///< the checkpoints; or with `best` or `last`, one run to pick sound ones from
    Path file;               ///< safetensors if it is named so
    std::optional<DType> dtype;
    ModelChoice model;
    std::optional<std::size_t> best;
    std::optional<std::size_t> last;
    MetricChoice metric;

    CAIRN_FIELDS(paths, file, dtype, model, best, last, metric)
};

/// Leaves out of checkpoints the tensors that an earlier full one has.
struct IncrementRequest {
    static constexpr std::string_view tag = "incremental";

    std::vector<Path> paths;
    std::int64_t fullEvery = 10; ///< epochs
    bool force = false;          ///< include protected checkpoints
    bool permanent = false;

    CAIRN_FIELDS(paths, fullEvery, force, permanent)
};

/// Turns incremental checkpoints into full ones.
struct StandAloneRequest {
    static constexpr std::string_view tag = "standalone";

    std::vector<Path> paths;
    bool permanent = false;

    CAIRN_FIELDS(paths, permanent)
};

/// Copies a checkpoint into a registry. The first item of its plan is the new file, unless the rule skips it.
struct RegisterRequest {
    static constexpr std::string_view tag = "register";

    Path checkpoint;
    Path registry; ///< its folder
    std::string model;
    std::string type;
    SuppliedMetrics metrics; ///< if there are none, those of the checkpoint
    std::optional<std::int64_t> epoch;
    std::optional<std::size_t> limit; ///< without it nothing is rotated out
    bool force = false;               ///< save whatever the score
    bool winsChance = false;          ///< the trainer's one save in five, which the caller draws
    bool permanent = false;

    CAIRN_FIELDS(checkpoint, registry, model, type, metrics, epoch, limit, force, winsChance, permanent)
};

/// Uploads a checkpoint to W&B.
struct PublishRequest {
    static constexpr std::string_view tag = "publish";

    Path checkpoint;
    std::string model;   ///< by default the name of the run
    std::string project; ///< `project` or `entity/project`; by default that of the user's settings

    CAIRN_FIELDS(checkpoint, model, project)
};

/// Runs the user's command on checkpoints, and records the scores that it prints. docs/evaluating.md has the rules.
struct EvaluateRequest {
    static constexpr std::string_view tag = "evaluate";

    std::vector<Path> paths;
    std::string command;
    std::size_t jobs = 1;                ///< at once
    std::optional<std::int64_t> timeout; ///< in seconds, for each
    bool again = false;                  ///< even where these weights have a result of this command
    bool unscoredOnly = false;
    bool retries = true;                 ///< include those on which this command has failed
    std::optional<Timestamp> savedAfter; ///< by the clock of their disk

    CAIRN_FIELDS(paths, command, jobs, timeout, again, unscoredOnly, retries, savedAfter)
};

using Change = std::variant<PruneRequest, RemoveRequest, RepairRequest, PromoteRequest, KeepRequest, CompressRequest,
                            RestoreRequest, DropOrphansRequest, StripRequest, PinRequest, NoteRequest, MarkRequest,
                            RankRequest, UndoRequest, EmptyTrashRequest, PutBackRequest, ExportRequest, AverageRequest,
                            IncrementRequest, StandAloneRequest, RegisterRequest, PublishRequest, EvaluateRequest,
                            ArchiveRequest, RecallRequest, DeduplicateRequest>;

} // namespace cairn
