// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/direction.h"
#include "api/values/finding.h"
#include "api/values/history.h"
#include "api/values/scalar.h"
#include "base/filesystem.h"
#include "base/suffixes.h"

namespace cairn {

// Plain values. Every path in them is absolute.

inline constexpr std::string_view stateFolderName = ".cairn";
/// Begins the name that something has while it is being deleted for good.
inline constexpr std::string_view doomedPrefix = ".cairn-deleted-";

enum class Depth {
    Names,   ///< only the checkpoints at or beside the path, and what they lack; no logs
    Newest,  ///< names, logs and records; a checkpoint is opened only to tell whether `last.*` is the latest
    Shallow, ///< names, logs and records; a checkpoint is opened only to find what `best.*` is a copy of
    Headers, ///< as Deep, except in a run that has a checkpoint which would take long to decompress
    Deep,    ///< also the values stored inside every checkpoint
};

enum class CheckpointKind {
    Save,     ///< one of a numbered series: the only kind that a retention rule may remove
    Backup,   ///< a `.backup` that is the only copy of its step
    BestCopy, ///< `best.*` or `best_model/`
    LastCopy, ///< `last.*`, or the one file that a loop overwrites
    Export,   ///< a final model
    Kept,     ///< a copy in `cairn-kept/`, out of the trainer's reach
};

std::string_view nameOf(CheckpointKind kind);

/// What is known, before any weights are compared, of whether a save is one state of a training among others.
enum class Basis {
    None,
    CheckpointWord, ///< its number follows a word such as `checkpoint`
    CountingWord,   ///< its number follows a word such as `epoch`
    Layout,         ///< a layout declares it
    Confirmed,      ///< the user says so
    Variant,        ///< its number follows a word such as `seed`
    Data,           ///< it holds no model
    Registered,     ///< its layout says that no rule may remove it
    Spared,         ///< the user says that
};

/// Whether the members of a series are states of one training, which rules may thin.
struct Evidence {
    enum class Standing { Saves, Unread, Unknown, NotSaves };

    Standing standing = Standing::Unknown;
    std::string why;
    bool isChosen = false; ///< by the user

    CAIRN_FIELDS(standing, why, isChosen)
};

/// "model_*.pt: rules may thin them, since their weights drift from each to the next"
std::string describe(std::string_view series, const Evidence& evidence);

/// A file, whatever its name: its device and its inode.
using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;

/// Where a checkpoint was uploaded to W&B.
struct Publication {
    std::string artifact;
    std::string runId;

    CAIRN_FIELDS(artifact, runId)
};

/// The latest evaluation of a checkpoint by the user's own command.
struct LastEvaluation {
    Path log;
    std::string error; ///< empty if it succeeded

    CAIRN_FIELDS(log, error)
};

struct Checkpoint {
    Path path;
    /// The other files and folders of the same save: a compressed twin, ranks, networks, state and markers.
    std::vector<Path> companions;
    bool isFolder = false;
    Path linkTarget; ///< if `path` is a link to a folder: that folder, which is not the run's to change
    CheckpointKind kind = CheckpointKind::Save;
    std::string series; ///< retention rules apply to each series separately
    Basis basis = Basis::None;

    std::optional<std::int64_t> step; ///< on the axis of the run's history
    std::optional<double> epoch;
    std::optional<std::int64_t> counter; ///< a number in its name that may be either
    bool counterIsIndex = false;         ///< it is neither, and only gives the order
    Metrics metrics;
    Path scoreFile;            ///< a small file in or beside it that may have its scores
    bool hasOwnScores = false; ///< it shares its step with other models, so the log adds none
    bool superseded = false;   ///< what the log says at its step is of another save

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
    std::optional<LastEvaluation> evaluation;
    std::vector<Path>
        bases;            ///< of an incremental file, after a deep scan: all that it may depend on, the likeliest first
    Path source;          ///< what a copy was made from, if that is still there
    std::string archived; ///< if it is one of the archived checkpoints of its run: where it is now

    /// `path` and the companions.
    std::vector<Path> roots() const;
    /// Whether it takes a folder to hold a copy of it.
    bool spansFolders() const;
    /// What one of its files is called in such a copy.
    Path nameWithin(const Path& file) const;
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
    bool hasFinding(FindingCode code) const;
    /// Whether it is known to be damaged, or to have weights that are not finite.
    bool isUnusable() const;

    CAIRN_FIELDS(path, companions, isFolder, linkTarget, kind, series, basis, step, epoch, counter, counterIsIndex,
                 metrics, scoreFile, hasOwnScores, superseded, files, packs, bytes, modified, compressed, findings,
                 resumable, optimizerBytes, mayLackTensors, isRolling, pinned, note, publication, evaluation, bases,
                 source, archived)
};

/// Changes whenever a file of the checkpoint does.
std::string signatureOf(const Checkpoint& checkpoint);

/// How the state names a checkpoint: relative to the run, and the same when it is compressed or a `.backup`.
Path stateKey(const Path& run, const Path& checkpoint);

/// What a crash left behind.
struct Leftover {
    Path path;
    std::string reason;
    Path spareOf; ///< for a backup: the checkpoint that must be sound before it may go
    std::uint64_t bytes = 0;
    Timestamp modified = 0;

    CAIRN_FIELDS(path, reason, spareOf, bytes, modified)
};

/// A link or a pointer file, and one thing that it leads to or through.
struct Link {
    Path path;
    Path target;

    CAIRN_FIELDS(path, target)
};

/// A link by which a run keeps its checkpoints somewhere else, such as `checkpoints/` on a scratch disk.
struct Mount {
    Path link;
    Path target; ///< free of links
    Path home;   ///< where changes behind the link are recorded, so that the trash is on the same disk

    bool operator==(const Mount&) const = default;

    CAIRN_FIELDS(link, target, home)
};

/// Where `path` really is, if it lies behind one of the mounts.
Path behind(const std::vector<Mount>& mounts, const Path& path);

/// A pack whose reference is not where it was, and was not removed by Cairn.
struct Orphan {
    Path pack;
    Path reference; ///< where that was; empty if it is not known
    std::uint64_t bytes = 0;

    CAIRN_FIELDS(pack, reference, bytes)
};

/// A checkpoint that one of the trainer's records calls the best.
struct RecordedBest {
    Path path;
    std::string by; ///< the metric, if the trainer has a record for each of several

    CAIRN_FIELDS(path, by)
};

/// The finite extremes of a logged metric.
struct Extremes {
    Point lowest;
    Point highest;

    CAIRN_FIELDS(lowest, highest)
};

/// What a whole curve comes to. `min` and `max` are of its finite values, and NaN if it has none.
struct CurveSummary {
    double min = 0;
    double max = 0;
    double last = 0;

    CAIRN_FIELDS(min, max, last)
};

struct RankingMetric {
    std::string name;
    Direction direction = Direction::Min;

    CAIRN_FIELDS(name, direction)
};

/// What the user asked to rank by. Whatever is left out comes from the run.
struct MetricChoice {
    std::string name;
    std::optional<Direction> direction;

    bool isEmpty() const { return name.empty() && !direction; }

    CAIRN_FIELDS(name, direction)
};

/// A checkpoint that someone made the best. Its paths are relative to the run, and have no `.gz`.
struct Promotion {
    Path source;
    Path destination;
    Path trainerBest; ///< the trainer's own choice, whose record the promotion may have replaced
    std::string time;
    std::string user;
    std::string note;
    std::string series; ///< the name of its source, with `*` for the numbers; not stored

    CAIRN_FIELDS(source, destination, trainerBest, time, user, note, series)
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
    std::uint64_t trashBytes = 0; ///< with the packs that only the trash needs
    Axis axis = Axis::Step;
    bool epochsFromZero = false; ///< its trainer is known to count so
    bool stepsFromZero = false;
    Timestamp modified = 0;              ///< of the newest of its checkpoints, leftovers and logs
    Timestamp accessed = 0;              ///< when any of its checkpoints was last read
    std::string user;                    ///< who owns its folder
    bool isOwn = true;                   ///< that is the user whom Cairn runs as
    bool isUnfinished = false;           ///< its records show that training had further to go
    std::vector<Checkpoint> checkpoints; ///< oldest first
    /// Those that are in an archive, and no longer here. They have no files, and no rule counts them.
    std::vector<Checkpoint> archived;
    std::map<std::string, Evidence> evidence; ///< for each series of saves
    std::vector<Leftover> leftovers;
    std::vector<Orphan> orphans;
    std::vector<TreeEntry> logs;
    bool logsAreBehind = false; ///< they end before several saves that were written earlier than they were
    std::map<std::string, Extremes> extremes;   ///< of the validation metrics, and of `metric`
    std::map<std::string, CurveSummary> curves; ///< of every metric

    std::vector<Link> links;
    std::vector<Mount> mounts;
    Link via;                          ///< the link that the scan followed to reach it; empty if none
    std::vector<Path> strictFolders;   ///< those in which its trainer tolerates nothing but saves
    std::vector<Path> annexes;         ///< other folders whose `.cairn/` speaks of its checkpoints; free of links
    bool insistsOnListedSaves = false; ///< its trainer cannot resume if a save that it lists is gone
    bool uploadsItsFolder = false;     ///< its trainer sends all that is in it to a hub

    std::vector<Path> lostPins;        ///< where pinned checkpoints were that are no longer there
    std::vector<Error> holds;          ///< why no rule may remove anything from it; also among the problems
    std::vector<Error> problems;       ///< logs, records and folders that could not be read
    std::optional<Error> stateProblem; ///< pins or the promotion could not be read, so nothing may be changed

    std::optional<RankingMetric> metric;    ///< the user's choice, or else `ownMetric`
    std::optional<RankingMetric> ownMetric; ///< the trainer's, or else the likeliest
    bool metricIsChosen = false;
    std::map<std::string, Direction> directions; ///< of the metrics for which the trainer recorded one
    Series trend;                                ///< a few dozen points of `metric`, the last among them
    // Each of these is a checkpoint's path, or empty.
    Path promoted;
    Path trainerBest;
    Path best;
    Path latest;
    std::string whyBest;
    std::vector<RecordedBest> otherBests;  ///< beside `trainerBest`
    std::vector<std::string> missingBests; ///< the names of those that the trainer recorded, and that are gone
    std::vector<Promotion> promotions;     ///< oldest first; the last is in effect

    // These two search the checkpoints in turn. For many questions, use a CheckpointIndex.
    const Checkpoint* find(const Path& checkpoint) const;
    const Checkpoint* owner(const Path& file) const;
    /// The run's own name for a path that may lie behind one of its mounts.
    Path knownAs(const Path& real) const;
    /// A path of the run as it is reached from where the scan began.
    Path shownAs(const Path& file) const;
    void hold(Error why);
    /// What it takes, which includes its trash.
    std::uint64_t bytesOnDisk() const { return bytes + trashBytes; }
    /// Null for a copy, and for a save that rules may remove.
    const Evidence* doubtAbout(const Checkpoint& checkpoint) const;
    /// The names of its checkpoints' metrics, the most telling first.
    std::vector<std::string> metricNames() const;

    CAIRN_FIELDS(path, home, layout, parameters, bytes, trashBytes, axis, epochsFromZero, stepsFromZero, modified,
                 accessed, user, isOwn, isUnfinished, checkpoints, archived, evidence, leftovers, orphans, logs,
                 logsAreBehind, extremes, curves, links, mounts, via, strictFolders, annexes, insistsOnListedSaves,
                 uploadsItsFolder, lostPins, holds, problems, stateProblem, metric, ownMetric, metricIsChosen,
                 directions, trend, promoted, trainerBest, best, latest, whyBest, otherBests, missingBests, promotions)
};

/// "the data of step_3.pt.cairn, which is no longer there"
std::string describe(const Run& run, const Orphan& orphan);

/// The checkpoints with the archived ones in their places, for showing them.
std::vector<Checkpoint> withArchived(const Run& run);

using Sequence = std::vector<const Checkpoint*>;
/// The run's saves and backups by series, newest first.
std::map<std::string, std::vector<const Checkpoint*>> seriesOf(const Run& run);

/// Finds a run's checkpoints by path. They must stay where they are while it is in use.
class CheckpointIndex {
public:
    explicit CheckpointIndex(const Run& run);

    const Checkpoint* find(const Path& checkpoint) const;
    const Checkpoint* owner(const Path& file) const;

private:
    const Run& m_run;
    std::map<std::string_view, const Checkpoint*> m_byRoot;
};

struct RunData {
    Run run;
    History history;
    bool hasLog = false;                 ///< if not, the history is made of the checkpoints' own metrics
    bool logGoesWithCheckpoints = false; ///< removing them all would lose it
    /// What to add to a checkpoint's epoch to get the log's, where the trainer is known.
    std::optional<double> epochShift;
    // Or else the first epoch in its names, and in a log that does not show its own.
    std::optional<std::int64_t> firstEpochOfNames;
    std::int64_t firstEpochOfLog = 1;

    CAIRN_FIELDS(run, history, hasLog, logGoesWithCheckpoints, epochShift, firstEpochOfNames, firstEpochOfLog)
};

/// Where a curve came from: "train.log", "tb/events.1 and 2 more files", or "the checkpoints".
std::string describeSource(const RunData& data, const std::string& metric);

/// A checkpoint that was looked up, and why it is the answer.
struct Pick {
    Path path;
    std::string why;
    std::vector<Error> warnings;

    CAIRN_FIELDS(path, why, warnings)
};

} // namespace cairn
