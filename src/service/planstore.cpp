// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/planstore.h"

#include "base/text.h"

#include <algorithm>
#include <random>

namespace cairn {
namespace {

constexpr std::size_t mostPlans = 256;
constexpr std::size_t mostLines = 100'000;

std::size_t linesIn(const Plan& plan)
{
    return plan.items.size() + plan.keep.size() + plan.skipped.size();
}

} // namespace

Preview PlanStore::add(Plan plan)
{
    std::random_device random;
    plan.id = fmt::format("{:08x}{:08x}", random(), random());
    Preview preview = static_cast<const Preview&>(plan);

    const std::scoped_lock lock(m_mutex);
    m_lines += linesIn(plan);
    m_plans.push_back(std::move(plan));
    while (m_plans.size() > mostPlans || (m_lines > mostLines && m_plans.size() > 1)) {
        m_lines -= linesIn(m_plans.front());
        m_plans.pop_front();
    }
    return preview;
}

Result<Plan> PlanStore::take(const PlanId& id)
{
    const std::scoped_lock lock(m_mutex);
    const auto found = std::ranges::find(m_plans, id, &Plan::id);
    if (found == m_plans.end())
        return fail(ErrorKind::NotFound, {},
                    "there is no plan '{}': it was applied already, gave way to newer ones, or is another service's",
                    printable(id.substr(0, 32)));
    m_lines -= linesIn(*found);
    Plan plan = std::move(*found);
    m_plans.erase(found);
    return plan;
}

} // namespace cairn
