// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/plan.h"

#include <deque>
#include <mutex>

namespace cairn {

/// The plans that clients have seen and may yet apply. Past a limit it forgets the oldest. Any thread may call it.
class PlanStore {
public:
    /// Returns the plan's preview, with an id that no other service gives out.
    Preview add(Plan plan);
    /// A plan can be taken only once.
    Result<Plan> take(const PlanId& id);

private:
    std::mutex m_mutex;
    std::deque<Plan> m_plans; ///< oldest first
    std::size_t m_lines = 0;
};

} // namespace cairn
