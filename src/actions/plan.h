// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/run.h"

namespace cairn {

enum class Operation { Prune, Promote, Compress, Restore, Pin, Unpin, Undo, EmptyTrash };

std::string_view nameOf(Operation operation);
std::optional<Operation> operationNamed(std::string_view name);
/// "promotion", for use in a sentence.
std::string_view nounFor(Operation operation);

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
    // These are the user's own rules.
    LastN,
    BestK,
    EveryN,
    Unranked,
    // These explain the rest.
    NoRule,
    Leftover,
    Damaged,
    Other,
};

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
};

/// One file of a new copy: made from another file, or from text.
struct CopiedFile {
    Path name; ///< within the copy; empty if the copy is this one file
    Path from;
    std::string text;
};

enum class StepKind {
    Trash,    ///< moves `path` to the trash
    Install,  ///< puts a verified copy at `path`
    Compress, ///< replaces `path` by `output`
    Restore,  ///< the same, the other way
    Record,   ///< replaces the text of the small file at `path`
    Purge,    ///< deletes `path`, which is in the trash
};

/// The unit of change. Each can be taken back, and each leaves enough on disk to tell whether it happened.
struct Step {
    StepKind kind = StepKind::Trash;
    Path path;
    Path output;
    int level = 0;                ///< of gzip
    bool keepsFolderTime = false; ///< some trainers sort checkpoint folders by it

    std::vector<CopiedFile> files; ///< Install; not journalled
    Path source;                   ///< Install: what it is a copy of
    std::string sourceState;       ///< Install: stateOf(source)
    std::string digest;            ///< Install: of the copy, once it is made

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
};

/// What a change will do. Making one changes nothing; the preview and the real run share it.
struct Plan {
    Operation operation = Operation::Prune;
    std::vector<PlanItem> keep;
    std::vector<PlanItem> items;    ///< what changes
    std::vector<PlanItem> skipped;  ///< what a rule passed over
    std::vector<std::string> notes; ///< to be read before agreeing
    bool permanent = false;         ///< removals bypass the trash
    std::uint64_t freedBytes = 0;   ///< by the removals, once they have left the trash
    std::string undoneId;           ///< Undo: the operation taken back
    Operation undone = Operation::Prune;
    std::vector<RunChange> changes;

    bool isEmpty() const { return changes.empty(); }
    /// Joins it to any other change in the same home, so that one lock and one journal entry serve both.
    void add(RunChange change);
};

/// What applying a plan did. It is filled in even if the work stopped early.
struct Outcome {
    std::string id;
    std::vector<PlanItem> items; ///< those that changed, with their real sizes
    std::vector<PlanItem> skipped;
    std::optional<Error> error; ///< why it stopped; Cancelled if the user asked
};

std::uint64_t bytesOf(const std::vector<PlanItem>& items);
std::uint64_t bytesAfterOf(const std::vector<PlanItem>& items);

/// Of the files at and beneath `path`.
Result<std::uint64_t> sizeOfTree(FileSystem& fs, const Path& path);
/// A digest of the names, sizes and times of the files at and beneath `path`, which tells whether they changed.
Result<std::string> stateOf(FileSystem& fs, const Path& path);
/// Makes the change depend on `path` staying as it is now, be that present or absent.
Result<> expect(FileSystem& fs, RunChange& change, const Path& path);
/// Makes the change depend on the checkpoint staying as it was when it was scanned.
Result<> expect(FileSystem& fs, RunChange& change, const Checkpoint& checkpoint);
/// A step that gives a small file new text.
Result<Step> recordStep(FileSystem& fs, const Path& file, std::string text);

} // namespace cairn
