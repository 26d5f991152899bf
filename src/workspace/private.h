// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/storedfacts.h"
#include "engine/engine.h"
#include "workspace/locator.h"
#include "workspace/validationstore.h"
#include "workspace/workspace.h"

#include <algorithm>

// What the files that implement Workspace share.

namespace cairn {

/// The line of a plan for a run that the change may not reach.
PlanItem itemBehindLink(const Run& run, const Path& link);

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
    /// The signature does not cover a base.
    Result<Validation> validateOnce(const Checkpoint& checkpoint, std::string_view device, Task& task)
    {
        {
            const std::scoped_lock lock(mutex);
            if (const auto known = validations.find(checkpoint.path);
                known != validations.end() && checkpoint.bases.empty()
                && known->second.signature == signatureOf(checkpoint))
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

    /// With all that may refer to the checkpoints of the selections, which `given` were made from.
    PlanContext context(const std::vector<Selection>& selections, const std::vector<Path>& given,
                        const ChangeOptions& options, Task& task);

    /// Adds what is true of every plan. `given` are the paths that it was aimed at.
    Result<Plan> complete(const ChangeOptions& options, const Task& task, Result<Plan> plan,
                          const std::vector<const Run*>& runs, const std::vector<Path>& given) const;

    using Planner = std::function<Result<Plan>(const std::vector<Selection>&, const PlanContext&)>;

    /// Plans for the selections that a change may reach, and lists the others as passed over.
    Result<Plan> planFor(std::vector<Selection> selections, const std::vector<Path>& given,
                         const ChangeOptions& options, Task& task, const Planner& planner);

    /// The runs that hold these checkpoints, and their paths as the runs know them.
    Result<std::vector<Selection>> selectWhole(const std::vector<Path>& checkpoints, Depth depth, Task& task) const;
    /// The run that knows of something at a path that is not there, by `knows`.
    Result<Selection> selectAbsent(const Path& path, const std::function<bool(const Run&, const Path&)>& knows,
                                   Task& task) const;
    /// As Locator::select(), but a path may also be that of an orphan's pack or of its reference.
    Result<std::vector<Selection>> selectWithOrphans(const std::vector<Path>& paths, Task& task) const;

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

    struct StateOwners {
        std::vector<Path> folders;
        std::vector<Path> strays;
    };
    Result<StateOwners> stateOwners(const std::vector<Path>& paths, Task& task) const;

    FileSystem& fs;
    ValidationStore store;
    FactsCache facts;
    Scanner scanner{fs, facts};
    Locator locator{fs, facts};
    std::mutex mutex;
    std::map<Path, Validation> validations;
};

} // namespace cairn
