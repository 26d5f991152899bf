// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "catalog/finding.h"
#include "formats/value.h"
#include "metrics/direction.h"
#include "metrics/history.h"

namespace cairn {

// Plain values. Every path in them is absolute.

enum class CheckpointKind {
    Save,     ///< one of a numbered series: the only kind that a retention rule may remove
    Backup,   ///< a `.backup` that is the only copy of its step
    BestCopy, ///< `best.*` or `best_model/`
    LastCopy, ///< `last.*`, or the one file that a loop overwrites
    Export,   ///< a final model
    Kept,     ///< a copy in `cairn-kept/`, out of the trainer's reach
};

std::string_view nameOf(CheckpointKind kind);

using Metrics = std::map<std::string, double>;

/// Where a checkpoint was uploaded to W&B.
struct Publication {
    std::string artifact;
    std::string runId;
};

struct Checkpoint {
    Path path;
    /// Files beside it that go with it: a compressed twin, or the optimizer state of the same step.
    std::vector<Path> companions;
    bool isFolder = false;
    CheckpointKind kind = CheckpointKind::Save;
    std::string series; ///< retention rules apply to each series separately

    std::optional<std::int64_t> step; ///< on the axis of the run's history
    std::optional<double> epoch;
    std::optional<std::int64_t> counter; ///< a number in its name that may be either
    bool counterIsIndex = false;         ///< it is neither, and only gives the order
    Metrics metrics;
    bool superseded = false; ///< what the log says at its step is of another save

    std::vector<TreeEntry> files; ///< with those of the companions; a link is described by its target
    std::vector<TreeEntry> packs; ///< all in `.cairn/packs/` that it needs
    std::uint64_t bytes = 0;      ///< of its files, and of its own packs
    Timestamp modified = 0;       ///< of its newest file
    bool compressed = false;      ///< any of its files is

    std::vector<Finding> findings;    ///< what shows without reading tensor data
    bool resumable = false;           ///< known from its files, or after a deep scan from its contents
    std::uint64_t optimizerBytes = 0; ///< likewise
    bool mayLackTensors = false;      ///< its trainer takes any payload as a checkpoint
    bool isRolling = false;           ///< its trainer deletes it once there is a newer one
    bool pinned = false;
    std::string note; ///< the user's
    std::optional<Publication> publication;
    std::vector<Path>
        bases;   ///< of an incremental file, after a deep scan: all that it may depend on, the likeliest first
    Path source; ///< what a copy was made from, if that is still there

    /// `path` and the companions.
    std::vector<Path> roots() const;
    /// The compressed file beside a plain one, if there is one.
    const TreeEntry* twin() const;
    /// Each plain file of it that has a compressed one beside it, and that one.
    std::vector<std::pair<Path, Path>> twins() const;
    /// Whether it is one of the roots, or inside one.
    bool owns(const Path& file) const;
    /// Whether it is part of the run's own sequence, and no copy or export.
    bool isOriginal() const { return kind == CheckpointKind::Save || kind == CheckpointKind::Backup; }
    /// Whether it has a file of that name, compressed or not.
    bool hasFile(std::string_view name) const;
    std::optional<double> metric(const std::string& name) const;
};

/// What a crash left behind.
struct Leftover {
    Path path;
    std::string reason;
    Path spareOf; ///< for a backup: the checkpoint that must be sound before it may go
    std::uint64_t bytes = 0;
    Timestamp modified = 0;
};

struct Link {
    Path path;
    Path target;
};

struct RankingMetric {
    std::string name;
    Direction direction = Direction::Min;
};

/// A checkpoint that someone made the best. Its paths are relative to the run, and have no `.gz`.
struct Promotion {
    Path source;
    Path destination;
    Path trainerBest; ///< the trainer's own choice, whose record the promotion may have replaced
    std::string time;
    std::string user;
    std::string note;
};

/// "2026-03-01 14:05: root promoted step_3.pt: best on the held-out set"
std::string describe(const Promotion& promotion);

struct Run {
    Path path;
    Path home; ///< where its lock, journal and trash are: the run itself, or the folder of its registry
    std::string layout;
    std::vector<StoredValue> parameters; ///< the settings that it was started with
    std::uint64_t bytes =
        0; ///< of everything in it but runs nested inside, and of `.cairn/` only its checkpoints' packs
    std::uint64_t trashBytes = 0; ///< with the packs that no checkpoint stands for
    Axis axis = Axis::Step;
    bool epochsFromZero = false; ///< its trainer is known to count so
    bool stepsFromZero = false;
    Timestamp modified = 0;              ///< of the newest of its checkpoints, leftovers and logs
    bool isUnfinished = false;           ///< its records show that training had further to go
    std::vector<Checkpoint> checkpoints; ///< oldest first
    std::vector<Leftover> leftovers;
    std::vector<Link> links;
    std::vector<Error> problems;       ///< logs, records and folders that could not be read
    std::optional<Error> stateProblem; ///< pins or the promotion could not be read, so nothing may be changed

    std::optional<RankingMetric> metric;    ///< the user's choice, or else `ownMetric`
    std::optional<RankingMetric> ownMetric; ///< the trainer's, or else the likeliest
    bool metricIsChosen = false;
    Series trend; ///< a few dozen points of `metric`, the last among them
    // Each of these is a checkpoint's path, or empty.
    Path promoted;
    Path trainerBest;
    Path best;
    Path latest;
    std::string whyBest;
    std::vector<Promotion> promotions; ///< oldest first; the last is in effect

    const Checkpoint* find(const Path& checkpoint) const;
    const Checkpoint* owner(const Path& file) const;
    /// The names of its checkpoints' metrics, the most telling first.
    std::vector<std::string> metricNames() const;
};

struct RunData {
    Run run;
    History history;
    bool hasLog = false;                 ///< if not, the history is made of the checkpoints' own metrics
    bool logGoesWithCheckpoints = false; ///< removing them all would lose it
    /// What to add to a checkpoint's epoch to get the log's, where the trainer is known.
    std::optional<double> epochShift;
};

} // namespace cairn
