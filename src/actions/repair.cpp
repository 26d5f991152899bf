// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/planners.h"
#include "catalog/layouts/layout.h"
#include "catalog/names.h"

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

    Result<> repairRecords(const Layout& layout, const Path& home, const Path& folder)
    {
        std::vector<Path> gone = layout.danglingRecords(m_tree, home);
        std::erase_if(gone, [&](const Path& file) { return !isWithin(file, folder); });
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
            change.steps.push_back({StepKind::Trash, original});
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
        homes.try_emplace(run.home, &layoutNamed(run.layout));
    }
    for (const auto& [home, layout] : homes)
        CAIRN_TRY(repairer.repairRecords(*layout, home, folder));
    repairer.plan.permanent = permanent && repairer.plan.removes();
    return std::move(repairer.plan);
}

} // namespace cairn
