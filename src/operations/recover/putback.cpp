// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/contents/incremental.h"
#include "catalog/inference/names.h"
#include "catalog/inference/vocabulary.h"
#include "catalog/layouts/layout.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "journal/packs/reconcile.h"
#include "operations/planners.h"
#include "operations/purposes.h"
#include "operations/recover/trash.h"

#include <algorithm>

namespace cairn {
namespace {

struct Trashed {
    const TrashBatch* batch;
    const PlanItem* item;
};

std::optional<std::int64_t> numberIn(const std::string& name)
{
    const ParsedName parsed = numberNames({stemOf(name)}, true)[0].name;
    if (parsed.step || parsed.counter)
        return parsed.step ? parsed.step : parsed.counter;
    return parsed.epoch;
}

/// A compressed twin, or what may be another part of the same save.
bool goTogether(const Path& one, const Path& other)
{
    const bool areSisters = one.parent_path().parent_path() == other.parent_path().parent_path();
    const bool areNeighbours = one.parent_path() == other.parent_path();
    const auto liesInPartFolder = [](const Path& path) {
        return std::ranges::any_of(wordsOf(nameOf(path.parent_path())), namesPartOfASave);
    };
    if (!areNeighbours && !(areSisters && (liesInPartFolder(one) || liesInPartFolder(other))))
        return false;
    const std::string first = nameOf(one);
    const std::string second = nameOf(other);
    if (withoutWrapperSuffix(first) == withoutWrapperSuffix(second))
        return true;
    const auto number = numberIn(first);
    const bool mayMatch = number ? contains(second, std::to_string(*number)) : roleOfFile(second) != Role::Weights;
    return mayMatch && number == numberIn(second) && !areVariants(termsOf(first), termsOf(second));
}

class PutBackPlanner {
public:
    PutBackPlanner(FileSystem& fs, const std::vector<TrashBatch>& batches, Task& task)
        : m_fs(fs)
        , m_task(task)
    {
        for (const TrashBatch& batch : batches) {
            for (const PlanItem& item : batch.items) {
                if (!item.output.empty())
                    m_newestFirst.push_back({&batch, &item});
            }
        }
        std::ranges::reverse(m_newestFirst);
    }

    Result<Plan> plan(const std::vector<Path>& paths)
    {
        for (const Path& path : paths) {
            const auto found = std::ranges::find_if(m_newestFirst, [&](const Trashed& t) {
                const bool hasItsName = t.item->path.filename() == path.filename();
                return t.item->output == path || t.item->path == path
                       || (hasItsName && realPlaceOf(m_fs, t.item->path) == path);
            });
            if (found == m_newestFirst.end())
                return fail(ErrorKind::NotFound, path, "it is not in the trash");
            CAIRN_TRY(add(*found, "comes back from the trash"));
        }
        for (const auto& [batch, returned] : m_returned)
            CAIRN_TRY(relist(*batch, returned));
        for (const auto& [run, rewrite] : m_rewrites) {
            RunChange change{run};
            CAIRN_TRY(expect(m_fs, change, rewrite.file));
            change.steps.push_back(CAIRN_TRY(recordStep(m_fs, rewrite.file, rewrite.text)));
            m_plan.add(std::move(change));
        }
        return std::move(m_plan);
    }

private:
    Result<> add(const Trashed& trashed, std::string why, bool bringsParts = true)
    {
        const PlanItem& item = *trashed.item;
        if (!m_taken.insert(&item).second)
            return {};
        const Path target = CAIRN_TRY(freeNameFor(trashed));
        if (target == item.path)
            m_returned[trashed.batch].push_back(target);
        else
            why =
                fmt::format("its {}, so it comes back as {}",
                            liesInside(m_fs, item.path, trashed.batch->run) ? "name is taken" : "folder is now a link",
                            relativePath(target, trashed.batch->run).native());
        RunChange change{trashed.batch->run};
        CAIRN_TRY(expect(m_fs, change, item.output));
        CAIRN_TRY(expect(m_fs, change, target));
        change.steps.push_back(CAIRN_TRY(moveStep(m_fs, item.output, target)));
        m_plan.add(std::move(change));
        m_plan.items.push_back({target, item.bytes, {{Why::Other, std::move(why)}}});

        for (const PlanItem& other : trashed.batch->items) {
            if (bringsParts && !m_taken.contains(&other) && goTogether(item.path, other.path))
                CAIRN_TRY(add({trashed.batch, &other}, "goes with " + nameOf(item.path), false));
        }
        return addBase(trashed);
    }

    Result<> addBase(const Trashed& trashed)
    {
        const PlanItem& item = *trashed.item;
        const auto contents = openFile(m_fs, item.output, m_task);
        const auto stored = contents ? storedBaseOf(*contents) : std::nullopt;
        if (!stored)
            return m_task.check();
        const Path base = item.path.parent_path() / Path(replaceAll(*stored, "\\", "/")).filename();
        // Its own base is the first of that name to have gone with it or after it.
        const auto found = std::find_if(m_newestFirst.rbegin(), m_newestFirst.rend(), [&](const Trashed& t) {
            return t.batch >= trashed.batch && withoutWrapperSuffix(t.item->path.native()) == base.native();
        });
        const bool hasOne = !findBases(m_fs, item.path, *stored).empty();
        if (found != m_newestFirst.rend() && hasOne)
            return fail(ErrorKind::Refused, item.path,
                        "its base is in the trash, and another file now has the name {}; move that first",
                        nameOf(base));
        if (found != m_newestFirst.rend())
            return add(*found, "the base of " + nameOf(item.path));
        if (!hasOne)
            m_plan.note(NoticeCode::NeedsItsBase,
                        fmt::format("{} holds only part of the weights, and its base {} is gone.", nameOf(item.path),
                                    nameOf(base)));
        return {};
    }

    /// Its old name if that is free, and otherwise one among the kept copies of its run.
    Result<Path> freeNameFor(const Trashed& trashed)
    {
        const Path& path = trashed.item->path;
        const Path& home = trashed.batch->run;
        FolderTree tree(m_fs);
        const auto holding = findHolding(tree, path.parent_path());
        const Path run = holding && holding->layout->keepsOwnLog() ? holding->folder : home;
        Path target = path;
        // Some loaders take a compressed twin in place of the file that they were asked for.
        const auto isTaken = [&] {
            const bool isOutOfReach = target == path && !liesInside(m_fs, path, home);
            return isOutOfReach || tree.find(target.parent_path(), withoutWrapperSuffix(nameOf(target))) != nullptr;
        };
        for (int attempt = 1; isTaken() || !m_targets.insert(target).second; ++attempt)
            target = run / keptFolderName / ((attempt > 1 ? fmt::format("copy{}-", attempt) : "") + nameOf(path));
        return target;
    }

    /// A record that lost entries when these went gets them back.
    Result<> relist(const TrashBatch& batch, const std::vector<Path>& returned)
    {
        if (!batch.entry || (!batch.entry->purpose.thinsOut && operationOf(*batch.entry) != Operation::Register))
            return {};
        for (const Step& step : batch.entry->steps) {
            const auto* record = step.as<RecordStep>();
            if (!record || !record->before || nameOf(step.path.parent_path()) == stateFolderName)
                continue;
            const auto pending = m_rewrites.find(batch.run);
            const std::string current = pending == m_rewrites.end()
                                            ? CAIRN_TRY(readFile(m_fs, step.path, maxRecordBytes))
                                            : pending->second.text;
            if (auto rewrite = CAIRN_TRY(
                    layoutOfRecord(step.path).recordsAfterRestoring({step.path, current}, *record->before, returned)))
                m_rewrites[batch.run] = std::move(*rewrite);
        }
        return {};
    }

    FileSystem& m_fs;
    Task& m_task;
    Plan m_plan{Operation::PutBack};
    std::vector<Trashed> m_newestFirst;
    std::set<const PlanItem*> m_taken;
    std::set<Path> m_targets;
    std::map<const TrashBatch*, std::vector<Path>> m_returned;
    std::map<Path, Rewrite> m_rewrites;
};

} // namespace

Result<Plan> planPutBack(FileSystem& fs, const std::vector<Path>& runs, const std::vector<Path>& paths, Task& task)
{
    const std::vector<TrashBatch> batches = CAIRN_TRY(listTrash(fs, runs));
    return PutBackPlanner(fs, batches, task).plan(paths);
}

} // namespace cairn
