// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/names.h"
#include "catalog/layouts/layout.h"
#include "catalog/state/runstate.h"
#include "operations/annotate/annotations.h"
#include "operations/planners.h"

#include <algorithm>

namespace cairn {
namespace {

class Repairer {
public:
    explicit Repairer(const PlanContext& context)
        : m_context(context)
        , m_fs(context.fs)
        , m_tree(context.fs)
    {
    }

    Result<> repairBackups(const Run& run)
    {
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (checkpoint.kind == CheckpointKind::Backup)
                CAIRN_TRY(putBack(run, checkpoint, nullptr));
        }
        for (const Leftover& leftover : run.leftovers) {
            const Checkpoint* original = run.find(leftover.spareOf);
            if (original && CAIRN_TRY(m_context.validate(*original)).verdict == Verdict::Corrupt
                && !isUnreadable(*original))
                CAIRN_TRY(putBack(
                    run,
                    checkpointAt(m_tree, leftover.path, CAIRN_TRY(m_fs.stat(leftover.path)), CheckpointKind::Backup),
                    original));
        }
        return {};
    }

    /// A pin moves to the one checkpoint that has the name of the one it was on.
    Result<> repairPins(const Run& run)
    {
        std::vector<Path> found;
        std::vector<Path> lost;
        for (const Path& pin : run.lostPins) {
            std::vector<const Checkpoint*> namesakes;
            for (const Checkpoint& checkpoint : run.checkpoints) {
                if (checkpoint.kind != CheckpointKind::Kept
                    && nameOf(stateKey(run.path, checkpoint.path)) == nameOf(pin))
                    namesakes.push_back(&checkpoint);
            }
            if (namesakes.size() != 1) {
                const char* why =
                    namesakes.empty() ? "no checkpoint has its name" : "several checkpoints have its name";
                plan.skipped.push_back(
                    {pin, 0, {{Why::Pinned, fmt::format("it is pinned and gone, and {}; unpin it", why)}}});
                continue;
            }
            lost.push_back(pin);
            found.push_back(namesakes[0]->path);
            plan.items.push_back({found.back(),
                                  namesakes[0]->bytes,
                                  {{Why::Pinned, "takes over the pin of " + relativePath(pin, run.path).native()}}});
        }
        if (!lost.empty())
            CAIRN_TRY(changePins(m_fs, run, found, lost, plan));
        return {};
    }

    /// Applying any plan moves such state. This makes it worth applying one.
    void repairStrays(const Run& run)
    {
        for (const Path& folder : run.strictFolders) {
            if (!m_tree.find(folder, stateFolderName))
                continue;
            plan.items.push_back({stateFolder(folder), 0, {{Why::Held, "Accelerate fails on it, so it moves up"}}});
            plan.add({run.home});
        }
    }

    Result<> repairRecords(const Layout& layout, const Path& home, const Path& folder)
    {
        std::vector<Path> gone = layout.danglingRecords(m_tree, home);
        std::erase_if(gone, [&](const Path& file) { return !isWithin(file, folder) && isWithin(folder, home); });
        auto rewrite = gone.empty() ? std::nullopt : CAIRN_TRY(layout.recordsAfterRemoving(m_tree, home, gone));
        if (!rewrite)
            return {};
        if (const auto reason = m_context.unsettled(CAIRN_TRY(m_fs.stat(rewrite->file)).modified)) {
            plan.skipped.push_back({rewrite->file, 0, {*reason}});
            return {};
        }
        RunChange change{home};
        for (const Path& file : gone) {
            CAIRN_TRY(expect(m_fs, change, file));
            plan.items.push_back(
                {file, 0, {{Why::Other, "it is gone, so its entry is dropped from " + nameOf(rewrite->file)}}});
        }
        CAIRN_TRY(expect(m_fs, change, rewrite->file));
        change.steps.push_back(CAIRN_TRY(recordStep(m_fs, rewrite->file, std::move(rewrite->text))));
        plan.add(std::move(change));
        return {};
    }

    Plan plan{Operation::Repair};

private:
    /// `damaged` has the name that the backup is to get, if anything has.
    Result<> putBack(const Run& run, const Checkpoint& backup, const Checkpoint* damaged)
    {
        const auto skip = [&](Reason reason) {
            plan.skipped.push_back({backup.path, backup.bytes, {std::move(reason)}});
            return Result<>();
        };
        // A trainer in the middle of a save has a backup too, and its newest file is in the staging folder.
        if (const auto reason = m_context.unsettled(run.modified))
            return skip({reason->why, "its run " + reason->text});
        if (const Validation validation = CAIRN_TRY(m_context.validate(backup)); validation.verdict == Verdict::Corrupt)
            return skip({Why::Damaged, "damaged: " + gravestMessage(validation.findings)});

        const std::string& name = backup.path.native();
        const Path original = name.substr(0, name.size() - backupSuffix.size());
        RunChange change{run.home};
        CAIRN_TRY(expect(m_fs, change, backup));
        CAIRN_TRY(expect(m_fs, change, original));
        if (damaged) {
            change.steps.push_back(trashStep(original));
            plan.items.push_back({original, damaged->bytes, {{Why::Damaged, "damaged, and its backup is not"}}});
        }
        change.steps.push_back(CAIRN_TRY(moveStep(m_fs, backup.path, original)));
        plan.items.push_back({backup.path,
                              backup.bytes,
                              {{Why::Copy, fmt::format("the only {}copy, which becomes {} again",
                                                       damaged ? "good " : "", nameOf(original))}},
                              original});
        plan.add(std::move(change));
        return {};
    }

    const PlanContext& m_context;
    FileSystem& m_fs;
    FolderTree m_tree;
};

} // namespace

Result<Plan> planRepair(const Path& folder, const std::vector<Run>& runs, bool permanent, const PlanContext& context)
{
    Repairer repairer(context);
    // A registry whose model folders are all gone has no run to be found by.
    std::map<Path, const Layout*> homes{{folder, &registryLayout()}};
    for (const Run& run : runs) {
        if (const Result<> known = requireKnownState(run); !known) {
            repairer.plan.skipped.push_back({run.path, run.bytes, {{Why::Other, known.error().cause}}});
            continue;
        }
        CAIRN_TRY(repairer.repairBackups(run));
        CAIRN_TRY(repairer.repairPins(run));
        repairer.repairStrays(run);
        if (run.insistsOnListedSaves)
            homes[run.home] = &layoutNamed(run.layout);
        else
            homes.try_emplace(run.home, &layoutNamed(run.layout));
    }
    for (const auto& [home, layout] : homes)
        CAIRN_TRY(repairer.repairRecords(*layout, home, folder));
    repairer.plan.permanent = permanent && repairer.plan.removes();
    return std::move(repairer.plan);
}

} // namespace cairn
