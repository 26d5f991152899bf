// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/evidence.h"

#include "base/text.h"
#include "catalog/inference/kinship.h"
#include "catalog/inference/names.h"
#include "formats/roles.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace cairn {
namespace {

using Saves = std::vector<const Checkpoint*>;

Evidence saves(std::string why)
{
    return {Evidence::Standing::Saves, std::move(why)};
}

Evidence notSaves(std::string why)
{
    return {Evidence::Standing::NotSaves, std::move(why)};
}

bool liesInDownloadCache(const Checkpoint& save)
{
    const std::string& path = (save.files.empty() ? save.path : save.files[0].path).native();
    return containsAny(path, {"/models--", "/hub/checkpoints/", "/.cache/huggingface/", "/.cache/torch/",
                              "/modelscope/hub/", "/kagglehub/", "/.keras/models/", "/.ollama/", "/dist-packages/"});
}

/// Weighs one series.
class Weigher {
public:
    Weigher(const Opener& opener, const RunData& data, const Saves& members, bool opensSaves)
        : m_opener(opener)
        , m_data(data)
        , m_members(members)
        , m_opensSaves(opensSaves)
    {
    }

    Result<Evidence> weigh(const std::set<Path>& pointedAt)
    {
        if (auto settled = byDecree())
            return *settled;
        CAIRN_TRY(readFacts());
        if (2 * count(Basis::Data) > m_members.size())
            return notSaves("they hold no model");
        if (differInShapes())
            return notSaves("their tensors differ in names or shapes");
        if (count(Basis::CountingWord) > 0)
            return saves("a word in their names counts training");
        if (count(Basis::Variant) > 0)
            return notSaves("a word in their names says that the number tells models apart");
        const bool repeatOneStep = storeOneStep();
        if (count(Basis::CheckpointWord) > 0 && !repeatOneStep)
            return saves("their names number checkpoints");
        if (storeTheirNumbers())
            return saves("each stores the step that its name has");
        return byKinship(repeatOneStep, pointedAt);
    }

private:
    std::size_t count(Basis basis) const { return std::ranges::count(m_members, basis, &Checkpoint::basis); }

    std::optional<Evidence> byDecree() const
    {
        if (count(Basis::Spared) > 0)
            return Evidence{Evidence::Standing::NotSaves, "they are marked as never to be pruned", true};
        if (count(Basis::Registered) > 0)
            return notSaves(fmt::format("the {} layout lets no rule remove them", m_data.run.layout));
        if (count(Basis::Confirmed) > 0)
            return Evidence{Evidence::Standing::Saves, "they are marked as saves of one run", true};
        const Path folder = m_members[0]->path.parent_path();
        const bool wasDownloaded =
            m_opener.tree.find(folder, ".cache") && m_opener.tree.find(folder / ".cache/huggingface", "download");
        if (wasDownloaded || liesInDownloadCache(*m_members[0]))
            return notSaves("they were downloaded");
        if (count(Basis::Layout) > 0)
            return saves(fmt::format("they follow the {} layout", m_data.run.layout));
        return std::nullopt;
    }

    Result<> readFacts()
    {
        constexpr std::size_t mostRead = 64;
        for (std::size_t i = m_members.size() - std::min(m_members.size(), mostRead);
             m_opensSaves && i < m_members.size(); ++i) {
            const Checkpoint& save = *m_members[i];
            if (save.isUnusable() || save.hasFinding(FindingCode::Incomplete))
                continue;
            m_sound.push_back(&save);
            m_facts.push_back(CAIRN_TRY(m_opener.read(save)));
        }
        return {};
    }

    /// A model may grow once or twice in a training, but not at most of its saves.
    bool differInShapes() const
    {
        std::size_t pairs = 0;
        std::size_t changes = 0;
        for (std::size_t i = 1; i < m_facts.size(); ++i) {
            const StoredFacts& earlier = *m_facts[i - 1];
            const StoredFacts& later = *m_facts[i];
            if (earlier.shapes.empty() || later.shapes.empty() || earlier.storedBase || later.storedBase)
                continue;
            ++pairs;
            changes += earlier.shapes == later.shapes ? 0 : 1;
        }
        const bool isCounted = count(Basis::CountingWord) + count(Basis::CheckpointWord) > 0;
        return isCounted ? changes > 1 && changes == pairs : 2 * changes >= std::max<std::size_t>(pairs, 1);
    }

    static std::pair<std::optional<double>, std::optional<std::int64_t>>
    progressOf(const std::shared_ptr<const StoredFacts>& facts)
    {
        return {facts->epoch, facts->step};
    }

    bool allStoreProgress() const
    {
        return m_facts.size() > 1
               && std::ranges::all_of(m_facts, [](const auto& facts) { return facts->epoch || facts->step; });
    }

    bool storeOneStep() const
    {
        return allStoreProgress()
               && std::ranges::count(m_facts, progressOf(m_facts[0]), progressOf) == std::ssize(m_facts);
    }

    bool storeRisingSteps() const
    {
        return allStoreProgress()
               && std::ranges::adjacent_find(m_facts, std::greater_equal(), progressOf) == m_facts.end();
    }

    bool storeTheirNumbers() const
    {
        for (std::size_t i = 0; i < m_facts.size(); ++i) {
            const auto isNear = [&](std::optional<double> stored) {
                return stored && m_sound[i]->counter && std::abs(*stored - double(*m_sound[i]->counter)) <= 1;
            };
            if (!isNear(m_facts[i]->epoch) && !isNear(m_facts[i]->step))
                return false;
        }
        return m_facts.size() == 1 || storeRisingSteps();
    }

    /// The numbers in the names. None for dates.
    std::vector<std::int64_t> numbers() const
    {
        std::set<std::int64_t> found;
        for (const Checkpoint* save : m_members) {
            if (save->counter && *save->counter < smallestDate)
                found.insert(*save->counter);
        }
        return {found.begin(), found.end()};
    }

    /// What remains after a prune is no longer evenly spaced, but still has the interval as a factor.
    std::optional<std::int64_t> interval() const
    {
        std::vector<std::int64_t> all = numbers();
        if (all.size() > 3) // training may end between two saves
            all.pop_back();
        std::int64_t common = 0;
        for (std::size_t i = 1; i < all.size(); ++i)
            common = std::gcd(common, all[i] - all[0]);
        const bool isEven = all.size() > 2 && common > 1 && all.back() - all[0] == common * (std::ssize(all) - 1);
        const bool startsOnIt = common > 0 && (all[0] % common <= 1 || all[0] % common == common - 1);
        const bool isRound =
            all.size() > 2 ? common % 5 == 0 && startsOnIt : common % 100 == 0 && all.size() == 2 && all[0] % 100 == 0;
        return common > 0 && ((isEven && startsOnIt) || isRound) ? std::optional(common) : std::nullopt;
    }

    bool matchTheLog() const
    {
        const History& history = m_data.history;
        const std::vector<std::int64_t> all = numbers();
        if (!m_data.hasLog || all.empty())
            return false;
        const auto isLogged = [&](std::int64_t number) {
            const auto hasIt = [&](const auto& named) {
                return valueAt(named.second, double(number)) || valueAt(named.second, double(number - 1));
            };
            return std::ranges::any_of(history.series, hasIt) || stepAtEndOf(history.epochs, double(number));
        };
        constexpr std::size_t mostLooked = 16;
        const auto looked = std::span(all).last(std::min(all.size(), mostLooked));
        return 2 * std::ranges::count_if(looked, isLogged) > std::ssize(looked);
    }

    Result<Evidence> byKinship(bool repeatOneStep, const std::set<Path>& pointedAt) const
    {
        const Kinship kinship = CAIRN_TRY(kinshipOf(m_opener.tree.fs(), m_sound, m_opener.task));
        const std::optional<std::int64_t> gap = interval();
        if (kinship == Kinship::Unrelated)
            return notSaves("their weights are unrelated, as those of separate models are");
        if (repeatOneStep && !(kinship == Kinship::Drifting && gap))
            return notSaves("they all store the same step");
        const std::vector<std::int64_t> all = numbers();
        if (!all.empty() && all[0] >= 1990 && all.back() < 2050 && !gap)
            return Evidence{Evidence::Standing::Unknown, "their numbers may be years"};
        if (kinship == Kinship::Drifting)
            return saves("their weights drift from each to the next");
        // Models that stopped early may store rising steps by chance.
        if (storeRisingSteps() && (kinship != Kinship::Spread || gap) && (m_facts.size() > 2 || gap))
            return saves("the steps that they store rise");
        if (kinship == Kinship::Spread && !gap)
            return notSaves("their weights are all equally far apart, as those of models tuned from one start are");
        if (gap)
            return saves(fmt::format("their numbers are {} apart, or a multiple of that", formatCount(*gap)));
        const std::string name = nameOf(m_members.back()->path);
        if (matchTheLog() && !hasWord(name, {"best"}))
            return saves("their numbers are those of the log");
        if (std::ranges::any_of(m_members, [&](const Checkpoint* save) { return pointedAt.contains(save->path); }))
            return saves("a record of the latest save names one of them");
        const bool skipsSome = all.size() > 2 && all.back() - all[0] >= std::ssize(all);
        if (skipsSome && std::ranges::count(m_members[0]->series, '*') > 1 && contains(stemOf(name), "."))
            return saves("each name has a score beside a number that skips ahead");
        const bool isPadded = contains(name, "000") && all.size() > 1 && all[0] > 0;
        if (isPadded && (parseName(stemOf(name)).padded || !m_members.back()->companions.empty()))
            return saves("their numbers are padded as a trainer's are");
        if (!m_opensSaves)
            return Evidence{Evidence::Standing::Unread, "only their contents can tell"};
        return Evidence{Evidence::Standing::Unknown, "nothing shows that they are states of one training"};
    }

    const Opener& m_opener;
    const RunData& m_data;
    const Saves& m_members;
    bool m_opensSaves;
    Saves m_sound;
    std::vector<std::shared_ptr<const StoredFacts>> m_facts; ///< of those
};

} // namespace

Result<> weighEvidence(const Opener& opener, RunData& data, bool opensSaves)
{
    std::map<std::string, Saves> bySeries;
    for (const Checkpoint& checkpoint : data.run.checkpoints) {
        if (checkpoint.isOriginal())
            bySeries[checkpoint.series].push_back(&checkpoint);
    }
    std::set<Path> pointedAt;
    for (const Link& link : data.run.links) {
        if (copyKindOf(stemOf(nameOf(link.path))) == CheckpointKind::LastCopy)
            pointedAt.insert(link.target);
    }
    for (const auto& [series, members] : bySeries)
        data.run.evidence[series] = CAIRN_TRY(Weigher(opener, data, members, opensSaves).weigh(pointedAt));
    return {};
}

} // namespace cairn
