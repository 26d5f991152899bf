// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/storedfacts.h"
#include "formats/roles.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

/// `.ckpt` files with `key=value` names, which record inside them what their callback thinks is the best.
class LightningLayout final : public Layout {
public:
    std::string_view name() const override { return "lightning"; }

    std::string_view choosesBestBy() const override { return "the best_model_path inside its checkpoints"; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        return std::ranges::any_of(holding.checkpoints, [&](const Checkpoint& c) {
            return extensionOf(nameOf(c.path)) == "ckpt"
                   && (contains(nameOf(c.path), "=") || tree.find(holding.folder.parent_path(), "hparams.yaml"));
        });
    }

    void describe(FolderTree&, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        data.epochShift = 0;
        data.run.epochsFromZero = true;
        // A resumed run saves the same name again with `-v1`, and the log keeps only the later attempt.
        std::map<std::string, std::pair<std::int64_t, Checkpoint*>> newestAttempt;
        for (Checkpoint& checkpoint : data.run.checkpoints) {
            const std::string stem(stemOf(nameOf(checkpoint.path)));
            const std::size_t mark = stem.rfind("-v");
            const auto version =
                mark == std::string::npos ? std::nullopt : parseInteger(std::string_view(stem).substr(mark + 2));
            auto& [highest, newest] =
                newestAttempt[checkpoint.path.parent_path() / (version ? stem.substr(0, mark) : stem)];
            Checkpoint* loser = &checkpoint;
            if (!newest || version.value_or(0) > highest) {
                highest = version.value_or(0);
                loser = std::exchange(newest, &checkpoint);
            }
            if (loser)
                loser->superseded = true;
        }
    }

    void interpret(const std::vector<const StoredFacts*>& facts, Run& run) const override
    {
        const StoredFacts* newest = *std::ranges::max_element(facts, {}, [](const StoredFacts* f) { return f->step; });
        constexpr std::string_view ending = "/monitor";
        for (const StoredValue& stored : newest->values) {
            // With nothing monitored, the callback calls the latest its best.
            const auto* monitor = std::get_if<std::string>(&stored.value);
            if (!monitor || !stored.name.starts_with("callbacks/ModelCheckpoint") || !stored.name.ends_with(ending))
                continue;
            const std::string callback = stored.name.substr(0, stored.name.size() - ending.size());
            if (!run.metric)
                run.metric = {*monitor, contains(callback, "'mode': 'max'") ? Direction::Max : Direction::Min};
            const auto* path = std::get_if<std::string>(newest->value(callback + "/best_model_path"));
            if (const Checkpoint* best = path ? findByStoredPath(run, *path) : nullptr; best && run.trainerBest.empty())
                run.trainerBest = best->path;
        }
    }
};

} // namespace

const Layout& lightningLayout()
{
    static const LightningLayout layout;
    return layout;
}

} // namespace cairn
