// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/layouts/layout.h"

#include <algorithm>

namespace cairn {
namespace {

struct RollingName {
    std::string project; ///< with any `rolling-` or `last-` before it
    std::int64_t epoch;
    std::int64_t step;
};

/// `<project>-ep<E>-gs<S>`, read from the right because the project's name can hold anything.
std::optional<RollingName> parseRollingName(std::string_view name)
{
    const std::size_t gs = name.rfind("-gs");
    const std::size_t ep = gs == std::string_view::npos ? gs : name.rfind("-ep", gs);
    if (ep == std::string_view::npos)
        return std::nullopt;
    const auto epoch = parseInteger(name.substr(ep + 3, gs - ep - 3));
    const auto step = parseInteger(name.substr(gs + 3));
    return epoch && step ? std::optional(RollingName{std::string(name.substr(0, ep)), *epoch, *step}) : std::nullopt;
}

/// Diffusers pipelines: ordinary saves, a rolling one to resume from, and a last one.
class RollingLayout final : public Layout {
public:
    std::string_view name() const override { return "rolling"; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        std::vector<Checkpoint> saves;
        for (const DirEntry& entry : tree.list(holding.folder)) {
            const auto parsed = entry.info.type == FileType::Folder ? parseRollingName(entry.name) : std::nullopt;
            if (!parsed)
                continue;
            Checkpoint& save =
                saves.emplace_back(checkpointAt(tree, holding.folder / entry.name, entry.info, CheckpointKind::Save));
            save.step = parsed->step;
            save.epoch = parsed->epoch;
            save.isRolling = entry.name.starts_with("rolling-");
            save.counter.reset();
            save.metrics.clear();
            save.series = parsed->project + "-ep*-gs*/";
        }
        const auto isPipeline = [](const Checkpoint& c) {
            return c.hasFile("model_index.json") || nameOf(c.path).starts_with("rolling-");
        };
        if (std::ranges::none_of(saves, isPipeline))
            return false;
        for (Checkpoint& save : saves) {
            if (!save.hasFile("model_index.json"))
                save.findings.push_back({Verdict::Corrupt, FindingCode::MissingFile,
                                         "model_index.json is missing: the save did not finish"});
        }
        replaceCheckpoints(holding, std::move(saves));
        return true;
    }

    void describe(FolderTree&, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        Run& run = data.run;
        run.epochsFromZero = true;
        run.stepsFromZero = true;
        // A normal end writes a `last-` save. Rolling saves older than that are of earlier attempts.
        const auto newest = std::ranges::max_element(run.checkpoints, {}, &Checkpoint::step);
        run.isUnfinished = std::ranges::any_of(run.checkpoints, &Checkpoint::isRolling)
                           && std::ranges::none_of(run.checkpoints, [&](const Checkpoint& c) {
                                  return c.step == newest->step && nameOf(c.path).starts_with("last-");
                              });
    }
};

} // namespace

const Layout& rollingLayout()
{
    static const RollingLayout layout;
    return layout;
}

} // namespace cairn
