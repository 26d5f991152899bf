// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/weights.h"
#include "catalog/incremental.h"
#include "catalog/score.h"

#include <set>

namespace cairn {

enum class Operation {
    Prune,
    Promote,
    Compress,
    Restore,
    Pin,
    Unpin,
    Undo,
    EmptyTrash,
    Note,
    Keep,
    PutBack,
    Repair,
    Rank,
    Strip,
    Export,
    Average,
    Increment,
    StandAlone,
    Register,
    Publish,
    DropOrphans,
    Mark,
};

std::string_view nameOf(Operation operation);
std::optional<Operation> operationNamed(std::string_view name);
/// "promotion", for use in a sentence.
std::string_view nounFor(Operation operation);

/// Pins, notes, marks and the ranking change no checkpoint, so undo passes over them.
constexpr bool onlyAnnotates(Operation operation)
{
    return operation == Operation::Pin || operation == Operation::Unpin || operation == Operation::Note
           || operation == Operation::Rank || operation == Operation::Mark;
}

enum class Why {
    // These protect a checkpoint from every rule.
    Best,
    Newest,
    NewestSound,
    NewestResumable,
    Pinned,
    LinkTarget,
    Base,
    Copy,
    BeingWritten,
    Held,     ///< something is amiss in its run
    Unproven, ///< it is not known to be an earlier state of a training
    // These are the user's own rules.
    LastN,
    BestK,
    EveryN,
    Recent,
    Budget,
    Unranked,
    // These explain the rest.
    NoRule,
    Leftover,
    Damaged,
    Other,
};

/// The protections that the user may override, by the names that do so: "best", "pinned".
const std::map<std::string, Why>& overridableProtections();
std::string_view nameOf(Why protection);

struct Reason {
    Why why = Why::Other;
    std::string text;
};

std::string describe(const std::vector<Reason>& reasons);

/// A line of a plan, for people.
struct PlanItem {
    Path path;
    std::uint64_t bytes = 0;
    std::vector<Reason> reasons;
    Path output;                  ///< what it becomes, if anything
    std::uint64_t bytesAfter = 0; ///< of the output; an estimate until the plan is applied
    std::vector<Path> parts;      ///< every file or folder that it stands for; empty if that is only `path`
};

/// The line for a checkpoint, with its companions.
PlanItem itemFor(const Checkpoint& checkpoint, std::vector<Reason> reasons);

/// One file of a new copy: made from another file, or from text.
struct CopiedFile {
    Path name; ///< within the copy; empty if the copy is this one file
    Path from;
    std::string text;
    Path base;                            ///< if `from` is incremental: the file whose tensors complete it
    bool strips = false;                  ///< leaves out what only resuming needs
    std::optional<Increment> increment;   ///< leaves out what its base has
    std::optional<WeightsRecipe> weights; ///< in place of the bytes of `from`, which gives only the attributes

    bool isRewritten() const { return !base.empty() || strips || increment || weights; }
};

enum class StepKind {
    Trash,    ///< moves `path` to the trash, or in a permanent plan deletes it
    Install,  ///< puts a verified copy at `path`
    Compress, ///< replaces `path` by `output`
    Restore,  ///< the same, the other way
    Record,   ///< replaces the text of the small file at `path`
    Move,     ///< renames `path` to `output`
    Purge,    ///< deletes `path`, which is in the trash
};

inline constexpr std::uint64_t maxRecordBytes = 64 * MiB;

/// The unit of change. Each can be taken back, and each leaves enough on disk to tell whether it happened.
struct Step {
    StepKind kind = StepKind::Trash;
    Path path;
    Path output;
    int level = 0;  ///< of gzip
    Path store;     ///< if the packed form is a reference: the folder of its pack
    Path neighbour; ///< and the reference that it is coded against, if any
    /// If `path` is inside a checkpoint folder: the time of its parent, which must stay, since trainers sort by it.
    std::optional<Timestamp> folderTime;
    bool leavesFolder = false;          ///< Trash: while it is being deleted, it may not lie where it was
    std::optional<std::size_t> partner; ///< a Trash and an Install at one path are a replacement; not journalled
    std::uint64_t outputBytes = 0;      ///< Compress and Restore: as the plan expects; not journalled

    std::vector<CopiedFile> files; ///< Install; not journalled
    Path source;                   ///< Install: what it is a copy of
    std::string sourceState;       ///< Install: stateOf(source)
    std::string digest;            ///< Install: of the copy, once it is made. Move: sampleOf(path)

    std::optional<std::string> before; ///< Record: absent if there was no file
    std::string after;
};

/// A path, and the stateOf() it that the plan relied on.
struct Expectation {
    Path path;
    std::string state;
};

struct RunChange {
    Path run; ///< the run's home, which the runs of a registry share
    std::vector<Step> steps;
    std::vector<Expectation> expectations;
    std::uint64_t freedBytes = 0; ///< its share of the plan's
    bool createsHome = false;
    bool isWitness = false;    ///< it gets a journal entry even with no steps, so that an undo can start there
    std::vector<Path> givesUp; ///< orphaned packs that the user has asked to delete
    std::vector<Link> outsideReferences; ///< to its packs, which the plan saw in other runs
};

/// What a watch notes about a run before it removes anything.
struct Memo {
    Path file;
    std::string text;
};

enum class Compression { Gzip, Pack, Delta };

std::string_view nameOf(Compression compression);

/// What compressing the same files one way would give, judged from samples.
struct CompressionEstimate {
    Compression compression = Compression::Gzip;
    std::uint64_t bytes = 0;
    std::uint64_t bytesAfter = 0;
};

/// What a change will do. Making one changes nothing; the preview and the real run share it.
struct Plan {
    Operation operation = Operation::Prune;
    std::vector<PlanItem> keep;
    std::vector<PlanItem> items;    ///< what changes
    std::vector<PlanItem> skipped;  ///< what a rule passed over
    std::vector<std::string> notes; ///< to be read before agreeing
    bool permanent = false;         ///< removals bypass the trash
    std::uint64_t freedBytes = 0;   ///< allocated to the removals, and free once they have left the trash
    std::uint64_t shortBytes = 0;   ///< by which a budget is missed
    std::set<Why> overrides;        ///< the protections that it breaks
    std::optional<Error> refusal;   ///< why it may be shown but not applied: an override that was not given
    std::int64_t settleSeconds = 0; ///< checked again by the disk's own clock when it is applied
    std::string undoneId;           ///< Undo: the operation taken back
    Operation undone = Operation::Prune;
    std::vector<RunChange> changes;
    std::vector<CompressionEstimate> estimates; ///< Compress, if asked for: one for each way
    std::uint64_t writtenBytes = 0;             ///< for new files that replace nothing; about
    std::optional<Score> score;                 ///< Register
    std::vector<std::string> upload;            ///< Publish: the command, which runs before any step
    Publication publication;
    std::vector<Mount> mounts; ///< items go by the paths in their runs, and steps by those behind these
    std::vector<Path> strays;  ///< folders that a trainer reads strictly, whose `.cairn/` is moved out afterwards
    std::vector<Memo> memos;

    bool isEmpty() const { return changes.empty(); }
    /// Whether each item is rewritten under its own name.
    bool rewritesInPlace() const
    {
        return operation == Operation::Strip || operation == Operation::Increment || operation == Operation::StandAlone;
    }
    /// Whether it takes something away, and so could be permanent.
    bool removes() const;
    /// Joins it to any other change in the same home, so that one lock and one journal entry serve both.
    void add(RunChange change);
};

/// What applying a plan did. It is filled in even if the work stopped early.
struct Outcome {
    std::string id;
    std::vector<PlanItem> items; ///< those that changed, with their real sizes
    std::vector<PlanItem> skipped;
    std::vector<std::string> warnings; ///< of work that is left to a later change
    std::optional<Error> error;        ///< why it stopped; Cancelled if the user asked
};

/// Whether it is one of `roots`, or lies beneath one.
bool liesInAny(const Path& file, const std::set<Path>& roots);

std::uint64_t bytesOf(const std::vector<PlanItem>& items);
std::uint64_t bytesAfterOf(const std::vector<PlanItem>& items);

/// Of the files at and beneath `path`, and of the packs that they stand for.
Result<std::uint64_t> sizeOfTree(FileSystem& fs, const Path& path);
/// A digest of the names, sizes and times of the files at and beneath `path`, which tells whether they changed.
Result<std::string> stateOf(FileSystem& fs, const Path& path);
/// A digest of the names, sizes and both ends of those files. Unlike stateOf(), it survives a copy of the run.
Result<std::string> sampleOf(FileSystem& fs, const Path& path);
/// Makes the change depend on `path` staying as it is now, be that present or absent.
Result<> expect(FileSystem& fs, RunChange& change, const Path& path);
/// Makes the change depend on the checkpoint staying as it was when it was scanned.
Result<> expect(FileSystem& fs, RunChange& change, const Checkpoint& checkpoint);
/// A step that puts a new copy of `source` at `destination`.
Result<Step> installStep(FileSystem& fs, const Path& destination, const Path& source, std::vector<CopiedFile> files);
Result<Step> moveStep(FileSystem& fs, const Path& from, const Path& to);
/// A step that gives a small file new text.
Result<Step> recordStep(FileSystem& fs, const Path& file, std::string text);

} // namespace cairn
