// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/remove/budgeting.h"

#include "base/text.h"
#include "catalog/state/runstate.h"
#include "operations/recover/trash.h"
#include "operations/remove/diskmeter.h"
#include "operations/shrink/shrinker.h"

#include <set>

namespace cairn {
namespace {

/// Measures by fixed gains.
class TableMeter final : public SpaceMeter {
public:
    TableMeter(const Shrinker::Gains& gains, std::uint64_t freed)
        : m_gains(gains)
        , m_freed(freed)
    {
    }

    std::uint64_t freed() const override { return m_freed; }
    std::uint64_t gainFrom(const Checkpoint& checkpoint) const override
    {
        return m_gains.contains(&checkpoint) ? m_gains.at(&checkpoint) : 0;
    }
    void giveUp(const Checkpoint& checkpoint) override { m_freed += gainFrom(checkpoint); }
    std::size_t reachOf(const Checkpoint&) const override { return 1; }

private:
    const Shrinker::Gains& m_gains;
    std::uint64_t m_freed;
};

/// Measures removals where whatever stays is shrunk, so that removing frees only what shrinking leaves.
class BeyondShrinking final : public SpaceMeter {
public:
    BeyondShrinking(DiskMeter& disk, const Shrinker::Gains& gains, std::uint64_t ofAll)
        : m_disk(disk)
        , m_shrinking(gains, 0)
        , m_ofAll(ofAll)
    {
    }

    std::uint64_t freed() const override { return m_disk.freed() + m_ofAll - m_shrinking.freed(); }

    std::uint64_t gainFrom(const Checkpoint& checkpoint) const override
    {
        const std::uint64_t whole = m_disk.gainFrom(checkpoint);
        return whole - std::min(whole, m_shrinking.gainFrom(checkpoint));
    }

    void giveUp(const Checkpoint& checkpoint) override
    {
        m_disk.giveUp(checkpoint);
        m_shrinking.giveUp(checkpoint);
    }

    std::size_t reachOf(const Checkpoint& checkpoint) const override { return m_disk.reachOf(checkpoint); }

private:
    DiskMeter& m_disk;
    TableMeter m_shrinking;
    std::uint64_t m_ofAll;
};

std::uint64_t totalOf(const Shrinker::Gains& gains)
{
    std::uint64_t total = 0;
    for (const auto& [checkpoint, gain] : gains)
        total += gain;
    return total;
}

class Budgeter {
public:
    Budgeter(const Budget& budget, std::vector<RunJudgement>& judged, const PlanContext& context, Plan& plan)
        : m_budget(budget)
        , m_rules(budget.rules)
        , m_judged(judged)
        , m_context(context)
        , m_plan(plan)
    {
    }

    Result<std::uint64_t> meet(Shrinker* shrinker)
    {
        std::uint64_t target = m_rules.freeBytes.value_or(0);
        if (m_rules.fitBytes) {
            const std::uint64_t used = CAIRN_TRY(usedSpace());
            target = used - std::min(used, *m_rules.fitBytes);
        }
        FreedSpace freed(m_context.fs, judgedHomes(), m_context.task);
        std::uint64_t unusedPacks = 0;
        for (const Path& home : judgedHomes()) { // any change there clears these, so they come before all else
            const std::uint64_t unused = target > 0 ? addUnusedPacks(freed, home, m_plan) : 0;
            unusedPacks += unused;
            target -= std::min(target, unused);
        }
        for (const RunJudgement& judged : m_judged) {
            for (const Judgement& judgement : judged.checkpoints) {
                if (judgement.goes && !judgement.has(Why::NoRule) && (!shrinker || judgement.has(Why::Damaged)))
                    freed.add(CAIRN_TRY(filesBeneath(m_context.fs, judgement.checkpoint->roots())));
            }
            const CheckpointIndex index(*judged.run);
            for (const PlanItem& leftover : judged.leftovers) {
                if (!index.owner(leftover.path))
                    freed.add(CAIRN_TRY(filesBeneath(m_context.fs, {leftover.path})));
            }
        }
        CAIRN_TRY(spendTrash(target, freed));
        const std::uint64_t reached =
            CAIRN_TRY(shrinker ? shrinkUntil(target, freed, *shrinker) : removeUntil(target, freed));
        m_plan.shortBytes = target - std::min(target, reached);
        if (m_plan.shortBytes > 0)
            m_plan.note(
                NoticeCode::BudgetMissed,
                fmt::format("The budget is missed by {}: the rest is protected, kept by a rule, or no checkpoint.",
                            formatBytes(m_plan.shortBytes)));
        return unusedPacks;
    }

private:
    /// These two return all that is then freed.
    Result<std::uint64_t> removeUntil(std::uint64_t target, FreedSpace& freed)
    {
        DiskMeter meter = CAIRN_TRY(DiskMeter::survey(m_context.fs, m_judged, freed));
        fitBudget(m_judged, target, meter);
        return freed.bytes();
    }

    /// A checkpoint shrinks less when its neighbours are not chosen with it, so a choice that falls short is made
    /// again.
    Result<std::uint64_t> shrinkUntil(std::uint64_t target, const FreedSpace& before, Shrinker& shrinker)
    {
        constexpr int mostAttempts = 6;
        const std::vector<RunJudgement> undecided = m_judged;
        shrinker.divertAll(m_judged);
        Shrinker::Gains gains = CAIRN_TRY(shrinker.gainsFrom(m_judged));
        std::uint64_t settled = 0; // by those that are shrunk whatever the budget
        for (const RunJudgement& run : undecided) {
            for (const Judgement& judgement : run.checkpoints) {
                if (const auto gain =
                        isForTheBudget(judgement) ? Shrinker::Gains::node_type() : gains.extract(judgement.checkpoint))
                    settled += gain.mapped();
            }
        }

        const std::uint64_t ofAll = settled + totalOf(gains);
        const bool isEnough = before.bytes() + ofAll >= target;
        std::uint64_t reached = 0;
        std::uint64_t aim = target;
        for (int attempt = 0; attempt < mostAttempts && (attempt == 0 || reached < target); ++attempt) {
            m_judged = undecided;
            FreedSpace freed = before;
            if (isEnough) {
                shrinker.keepShrunk(m_judged);
                TableMeter meter(gains, freed.bytes() + settled);
                fitBudget(m_judged, aim, meter);
                shrinker.divertAll(m_judged);
            } else {
                DiskMeter disk = CAIRN_TRY(DiskMeter::survey(m_context.fs, m_judged, freed));
                BeyondShrinking meter(disk, gains, ofAll);
                fitBudget(m_judged, aim, meter);
                shrinker.divertSpared(m_judged);
            }
            reached = freed.bytes() + totalOf(CAIRN_TRY(shrinker.gainsFrom(m_judged)));
            aim += (target - std::min(target, reached)) << attempt;
        }
        return reached;
    }

    /// What `du` would say of the folders, the runs and their trash.
    Result<std::uint64_t> usedSpace() const
    {
        std::set<Path> all(m_budget.folders.begin(), m_budget.folders.end());
        for (const Run& run : m_budget.runs) {
            all.insert({run.path, trashFolder(run.home)});
            for (const Mount& mount : run.mounts) {
                all.insert(mount.target);
                for (const TrashBatch& batch : CAIRN_TRY(listTrash(m_context.fs, {mount.home, mount.target})))
                    all.insert(batch.folder);
            }
        }
        std::vector<Path> roots;
        for (const Path& path : all) {
            if (roots.empty() || !isWithin(path, roots.back()))
                roots.push_back(path);
        }
        return allocatedTo(CAIRN_TRY(filesBeneath(m_context.fs, roots)));
    }

    std::set<Path> judgedHomes() const
    {
        std::set<Path> homes;
        for (const RunJudgement& judged : m_judged) {
            homes.insert(judged.run->home);
            for (const Mount& mount : judged.run->mounts)
                homes.insert({mount.home, mount.target});
        }
        for (const Run* run : m_budget.held) {
            homes.erase(run->home);
            for (const Mount& mount : run->mounts) {
                homes.erase(mount.home);
                homes.erase(mount.target);
            }
        }
        return homes;
    }

    /// What earlier prunes left in the trash is worth less than any checkpoint, so it is given up first.
    Result<> spendTrash(std::uint64_t target, FreedSpace& freed)
    {
        const std::set<Path> homes = judgedHomes();
        const std::uint64_t before = freed.bytes();
        for (const TrashBatch& batch : CAIRN_TRY(listTrash(m_context.fs, {homes.begin(), homes.end()}))) {
            if (freed.bytes() >= target || !batch.isExpendable())
                continue;
            freed.add(CAIRN_TRY(filesBeneath(m_context.fs, {batch.folder})));
            if (!m_rules.permanent)
                continue;
            CAIRN_TRY(addPurge(m_context.fs, batch, m_plan));
            m_plan.items.push_back(
                {batch.folder, bytesOf(batch.items), {{Why::Budget, "the trash of " + batch.entry->title()}}});
            for (const PlanItem& item : batch.items)
                m_plan.items.back().parts.push_back(item.output);
        }
        if (!m_rules.permanent && freed.bytes() > before)
            m_plan.note(NoticeCode::BudgetInTrash,
                        fmt::format("{} of the budget is in the trash already, and is freed by emptying it.",
                                    formatBytes(freed.bytes() - before)));
        return {};
    }

    const Budget& m_budget;
    const RetentionRules& m_rules;
    std::vector<RunJudgement>& m_judged;
    const PlanContext& m_context;
    Plan& m_plan;
};

} // namespace

Result<std::uint64_t> meetBudget(const Budget& budget, std::vector<RunJudgement>& judged, Shrinker* shrinker,
                                 const PlanContext& context, Plan& plan)
{
    return Budgeter(budget, judged, context, plan).meet(shrinker);
}

} // namespace cairn
