// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/discovery.h"

namespace cairn {

struct StoredFacts;

/// A file that goes into a best-model folder beside the copy, for the trainer's own tools.
struct PromotionRecord {
    std::string name;
    std::string text;
};

/// New text for one of a trainer's own files.
struct Rewrite {
    Path file;
    std::string text;
};

/// The code for a trainer's records, which its declaration names as its hook. It has no state, and any thread may call
/// it.
class Layout {
public:
    virtual ~Layout() = default;

    virtual std::string_view name() const = 0;

    /// Whether `holding`, which fits the declaration, is this trainer's work. May correct it, and only if so.
    virtual bool claim(FolderTree&, Holding&) const { return true; }

    /// Whether the folder that holds the checkpoints is the run, whatever logs lie above it.
    virtual bool keepsOwnLog() const { return false; }

    /// Whether a script may write several networks side by side, which are then one save.
    virtual bool leavesSavesToTheScript() const { return false; }

    /// Where the run's lock, journal and trash go.
    virtual Path homeOf(const Path& run) const { return run; }

    /// Adds what the trainer's records say: steps, metrics, missing files, the best, and perhaps the history.
    /// A history left empty is read from the run's logs.
    virtual void describe(FolderTree&, RunData&, const std::vector<Path>& /*logs*/, const Task&) const {}

    /// What must be rewritten in `home` when these files are removed from its runs.
    virtual Result<std::optional<Rewrite>> recordsAfterRemoving(FolderTree&, const Path& /*home*/,
                                                                const std::vector<Path>&) const
    {
        return std::nullopt;
    }

    /// What the `current` record becomes when these files come back. `earlier` is its text from before they went.
    virtual Result<std::optional<Rewrite>>
    recordsAfterRestoring(const Rewrite& /*current*/, std::string_view /*earlier*/, const std::vector<Path>&) const
    {
        return std::nullopt;
    }

    /// Whether its trainer fails to resume if a save that its records list is gone, and rewrites those as it runs.
    virtual bool insistsOnListedSaves() const { return false; }

    /// The files that the records in `home` list, and that are gone.
    virtual std::vector<Path> danglingRecords(FolderTree&, const Path& /*home*/) const { return {}; }

    /// What its trainer goes by to load its best, if no copy can change that: "the highest score in its registry".
    virtual std::string_view choosesBestBy() const { return {}; }

    /// What to write into the best-model folder when `source` is promoted.
    virtual std::vector<PromotionRecord> promotionRecords(const Checkpoint& source) const;
};

/// The first layout that claims the checkpoints directly in `folder`. Null if there are none.
/// `focus` is that of discoverByName().
std::optional<Holding> findHolding(FolderTree& tree, const Path& folder, const Path& focus = {});
/// The hook of that name, or else the one that does nothing.
const Layout& layoutNamed(std::string_view name);

/// It applies to the folder that it lies in, and to all beneath.
inline constexpr std::string_view layoutFileName = "cairn-layout.yaml";

const std::vector<Declaration>& builtInLayouts();
/// They last as long as the program.
Result<std::vector<const Declaration*>> readLayouts(FileSystem& fs, const Path& file);
/// The same, for a file that has been read.
Result<std::vector<const Declaration*>> layoutsInText(const std::string& text, const Path& file);
/// Those of the nearest file come first, and those in the user's config folder last.
const OwnLayouts& ownLayoutsFor(FolderTree& tree, const Path& folder);

/// The layout whose trainer lists its saves in a file of that name.
const Layout& layoutOfRecord(const Path& file);

/// Adds the best of each of Lightning's callbacks, whatever the layout. `facts` has one for each checkpoint.
void adoptCallbackRecords(const std::vector<const StoredFacts*>& facts, Run& run);

// One for each file in this folder. layout.cpp lists them.
const Layout& registryLayout();
const Layout& rayTrainLayout();
const Layout& rayTuneLayout();
const Layout& rollingLayout();
const Layout& lightningLayout();
const Layout& ultralyticsLayout();
const Layout& huggingFaceLayout();
const Layout& stepdirsLayout();
const Layout& plainLayout();

// For the layouts' own use.

inline constexpr std::string_view bestModelInfoName = "best_model_info.json";
inline constexpr std::string_view raySnapshotName = "checkpoint_manager_snapshot.json";

/// Puts `saves` in the holding, in place of what the names alone made of the same files.
void replaceCheckpoints(Holding& holding, std::vector<Checkpoint> saves);
/// The history in the first of these files that is among `logs` and has any.
History readLogsNamed(FolderTree& tree, const std::vector<Path>& logs, std::initializer_list<std::string_view> names,
                      const Task& task);
/// Notes that the trainer calls the checkpoint at a stored path its best. The first to be noted is the run's.
void addRecordedBest(Run& run, const Checkpoint* best, std::string_view stored, std::string by = {});
/// Marks a checkpoint as unfit to resume from if it lacks any of `names`.
void requireForResuming(Checkpoint& checkpoint, std::initializer_list<std::string_view> names);
/// Ranks the run by the metric in which `best` has the value that the trainer recorded as the best.
void adoptMetricWithValue(Run& run, const Metrics& best, double value);

} // namespace cairn
