// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/trash.h"
#include "catalog/storedfacts.h"
#include "engine/engine.h"
#include "workspace/locator.h"
#include "workspace/validationstore.h"
#include "workspace/workspace.h"

#include <algorithm>

// What the files that implement Workspace share.

namespace cairn {

/// A link in one run may point into another, and so may the base of an incremental file.
inline void addLinks(PlanContext& context, const Run& run)
{
    std::ranges::copy(referencesOutOf(run), std::back_inserter(context.links));
}

struct Workspace::Private {
    Private(FileSystem& fileSystem, const Path& cacheFolder)
        : fs(fileSystem)
        , store(fs, cacheFolder.empty() ? cacheFolder : cacheFolder / "validations")
    {
    }

    Result<Validation> validate(const Checkpoint& checkpoint, const Calculator& calculator,
                                const std::vector<std::string>& requiredKeys, Task& task)
    {
        Validation validation = CAIRN_TRY(validateCheckpoint(fs, checkpoint, calculator, requiredKeys, task));
        if (!requiredKeys.empty())
            return validation;
        store.save(validation);
        const std::scoped_lock lock(mutex);
        validations[checkpoint.path] = validation;
        return validation;
    }

    /// Planning asks about the same checkpoints whenever a rule is edited, so it reuses answers until a file changes.
    Result<Validation> validateOnce(const Checkpoint& checkpoint, std::string_view device, Task& task)
    {
        {
            const std::scoped_lock lock(mutex);
            if (const auto known = validations.find(checkpoint.path);
                known != validations.end() && known->second.signature == signatureOf(checkpoint))
                return known->second;
        }
        task.begin(checkpoint.bytes);
        return validate(checkpoint, *CAIRN_TRY(openCalculator(device, task)), {}, task);
    }

    PlanContext context(const ChangeOptions& options, Task& task)
    {
        return {fs,
                task,
                [this, &options, &task](const Checkpoint& checkpoint) {
                    return validateOnce(checkpoint, options.device, task);
                },
                options.settleSeconds,
                {},
                [this, &task](const Run& run) { return scanner.load(run.path, Depth::Deep, task); }};
    }

    PlanContext context(const std::vector<Selection>& selections, const ChangeOptions& options, Task& task)
    {
        PlanContext made = context(options, task);
        for (const Selection& selection : selections) {
            addLinks(made, selection.run);
            std::ranges::copy(selection.outsideLinks, std::back_inserter(made.links));
        }
        return made;
    }

    /// Adds what is true of every plan.
    Result<Plan> complete(const ChangeOptions& options, const Task& task, Result<Plan> plan) const
    {
        if (plan) {
            plan->settleSeconds = options.settleSeconds;
            noteUnusedPacks(fs, *plan, task);
        }
        return plan;
    }

    /// The runs that hold these checkpoints, and their paths as the runs know them.
    Result<std::vector<Selection>> selectWhole(const std::vector<Path>& checkpoints, Depth depth, Task& task) const
    {
        std::vector<Selection> selections = CAIRN_TRY(locator.select(checkpoints, depth, task));
        for (const Selection& selection : selections) {
            for (const Path& path : selection.paths) {
                if (const Checkpoint* owner = selection.run.owner(path); owner && owner->path != path)
                    return fail(ErrorKind::Refused, path, "it is only a part of the checkpoint {}",
                                owner->path.native());
                if (selection.isLoose || !selection.run.find(path))
                    return fail(ErrorKind::Refused, path, "it is not a checkpoint of a run");
            }
        }
        return selections;
    }

    Result<Selection> selectInOneRun(const std::vector<Path>& checkpoints, Depth depth, Task& task) const
    {
        std::vector<Selection> selections = CAIRN_TRY(selectWhole(checkpoints, depth, task));
        if (selections.size() != 1)
            return fail(ErrorKind::Usage, {}, "the checkpoints must all be of one run");
        return std::move(selections[0]);
    }

    Result<ScanResult> scanSome(const Path& folder, Task& task) const
    {
        ScanResult scanned = CAIRN_TRY(scanner.scan(CAIRN_TRY(locator.real(folder)), Depth::Deep, task));
        if (scanned.runs.empty())
            return fail(ErrorKind::NotFound, folder, "no checkpoints were found there");
        return scanned;
    }

    Result<std::vector<Path>> stateOwners(const Path& path, Task& task) const
    {
        return scanner.findStateOwners(CAIRN_TRY(locator.real(path)), task);
    }

    FileSystem& fs;
    ValidationStore store;
    FactsCache facts;
    Scanner scanner{fs, facts};
    Locator locator{fs, facts};
    std::mutex mutex;
    std::map<Path, Validation> validations;
};

} // namespace cairn
