// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "base/task.h"

#include <variant>

namespace cairn {

/// One file of a new copy: made from another file, or from text.
struct CopiedFile {
    using Rewriter = std::function<Result<>(FileSystem& fs, const SourcePtr& from, ByteSink& sink, Task& task)>;

    Path name; ///< within the copy; empty if the copy is this one file
    Path from;
    std::string text;
    Rewriter rewrite;                   ///< if set, it writes a checkpoint in place of the bytes of `from`
    std::vector<Path> others;           ///< that it takes from too, so that `from` alone cannot stand in for the copy
    std::optional<std::uint64_t> bytes; ///< what `rewrite` writes, if that is known
    /// If set, it gives the text once the files before this one have been written.
    std::function<Result<std::string>(FileSystem& fs, Task& task)> lateText;
};

/// Moves the path to the trash, or in a permanent change deletes it.
struct TrashStep {
    bool leavesFolder = false; ///< while it is being deleted, it may not lie where it was
};

/// Puts a verified copy at the path.
struct InstallStep {
    /// Gives the place in staging of what an earlier step of the same change installs at a path.
    using StagedPlaces = std::function<Path(const Path&)>;
    /// It leaves at `staged` what it has synced, read back and matched.
    using Builder = std::function<Result<>(FileSystem& fs, const Path& staged, const StagedPlaces& others, Task& task)>;

    std::vector<CopiedFile> files; ///< not journalled
    Path source;                   ///< what it is a copy of
    std::string sourceState;       ///< stateOf(source)
    std::string digest;            ///< of the copy, once it is made
    bool isOrdinary = false;       ///< its files get the owner and permissions of any new file; not journalled
    Builder build;                 ///< if set, it makes the copy in place of `files`; not journalled
    bool isFromElsewhere = false;  ///< `source` is absent, so undoing keeps the copy in the trash; not journalled
};

/// Replaces the file at the path by `output`, which is its compressed or its plain form.
struct TranscodeStep {
    bool compresses = true;
    Path output;
    int level = 0;                 ///< of gzip
    Path store;                    ///< if the packed form is a reference: the folder of its pack
    Path neighbour;                ///< and the reference that it is coded against, if any
    std::uint64_t outputBytes = 0; ///< as the plan expects; not journalled
};

inline constexpr std::uint64_t maxRecordBytes = 64 * MiB;

/// Replaces the text of the small file at the path.
struct RecordStep {
    std::optional<std::string> before; ///< absent if there was no file
    std::string after;
};

/// Renames the path to `output`.
struct MoveStep {
    Path output;
    std::string digest; ///< sampleOf() what is moved
};

/// Deletes the path, which is in the trash. It alone is not journalled, and cannot be taken back.
struct PurgeStep {};

/// The unit of change. Each leaves enough on disk to tell whether it happened.
struct Step {
    Path path;
    std::variant<TrashStep, InstallStep, TranscodeStep, RecordStep, MoveStep, PurgeStep> action;
    /// If `path` is inside a checkpoint folder: the time of its parent, which must stay, since trainers sort by it.
    std::optional<Timestamp> folderTime;
    std::optional<std::size_t> partner; ///< a trash and an install at one path are a replacement; not journalled

    template <typename Action>
    bool is() const
    {
        return std::holds_alternative<Action>(action);
    }
    /// Null if it is of another kind.
    template <typename Action>
    const Action* as() const
    {
        return std::get_if<Action>(&action);
    }
    template <typename Action>
    Action* as()
    {
        return std::get_if<Action>(&action);
    }

    /// Null unless it turns a compressed file into a plain one.
    const TranscodeStep* asRestore() const;
    /// Every path in it that is not empty, for moving it somewhere else.
    std::vector<Path*> paths();
};

inline bool isTranscode(const Step& step)
{
    return step.is<TranscodeStep>();
}

/// False for the restoring of a wrapper that Cairn cannot write.
bool canBeReversed(const Step& step);

Step trashStep(const Path& path);
/// A step that puts a new copy of `source` at `destination`.
Result<Step> installStep(FileSystem& fs, const Path& destination, const Path& source, std::vector<CopiedFile> files);

Result<Step> moveStep(FileSystem& fs, const Path& from, const Path& to);

/// A step that gives a small file new text.
Result<Step> recordStep(FileSystem& fs, const Path& file, std::string text);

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

} // namespace cairn
