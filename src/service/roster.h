// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/validation.h"

#include <mutex>

namespace cairn {

/// What ranking needs of the runs that have been assessed, so that a leaderboard takes no new scan.
/// Any thread may call it.
class Roster {
public:
    void add(const Run& run);
    /// Null if it is not known.
    std::shared_ptr<const Run> find(const Path& run);
    /// Marks the checkpoint if the validation has found it unusable.
    void note(const Validation& validation);

private:
    std::mutex m_mutex;
    std::map<Path, std::shared_ptr<const Run>> m_runs;
};

/// Adds to a checkpoint of the run the faults that its validation found. Returns whether that is news.
bool markFaults(Run& run, const Validation& validation);

} // namespace cairn
