// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/userfolders.h"
#include "catalog/contents/storedfacts.h"
#include "operations/disk/duplicates.h"
#include "service/changelog.h"
#include "service/jobs/draftstore.h"
#include "service/locator.h"
#include "service/planstore.h"
#include "service/roster.h"
#include "service/validations.h"

namespace cairn {

/// What the service keeps from one request to the next. Any thread may use any of it.
struct Workspace {
    explicit Workspace(FileSystem& fileSystem = realFileSystem(), const Path& cacheFolder = {})
        : fs(fileSystem)
        , validations(fs, cacheFolder.empty() ? cacheFolder : cacheFolder / "validations",
                      [this](const Validation& validation) { roster.note(validation); })
    {
    }

    FileSystem& fs;
    FactsCache facts;
    Scanner scanner{fs, facts};
    Locator locator{fs, facts};
    DuplicateFinder duplicates{fs};
    Roster roster;
    Validations validations;
    PlanStore plans;
    DraftStore drafts;
    Path jobsFolder = userJobsFolder();
    ChangeLog changes;
};

} // namespace cairn
