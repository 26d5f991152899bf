// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/inference/parts.h"
#include "catalog/inference/torn.h"
#include "catalog/layouts/declaration.h"
#include "catalog/layouts/layout.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

const TreeEntry* fileMatching(const Checkpoint& save, const Pattern& pattern)
{
    const auto found = std::ranges::find_if(save.files, [&](const TreeEntry& file) {
        const bool isInside = save.isFolder && isWithin(file.path, save.path);
        const std::string_view path = file.path.native();
        const std::size_t end =
            isInside ? save.path.native().size() : path.rfind('/'); // of the folder that it is seen from
        return end < path.size() && pattern.matches(path.substr(end + 1));
    });
    return found == save.files.end() ? nullptr : &*found;
}

/// Tries one declaration on one folder.
class Matcher {
public:
    Matcher(FolderTree& tree, const Declaration& declaration, Holding& holding)
        : m_tree(tree)
        , m_declared(declaration)
        , m_holding(holding)
        , m_folder(holding.folder)
        , m_root(holding.folder)
    {
    }

    bool claim()
    {
        const bool isFound = m_declared.namesItsSaves() ? findSaves() : recogniseSaves();
        if (!isFound || (m_declared.hook && !m_declared.hook->claim(m_tree, m_holding)))
            return false;
        addRecords();
        m_holding.declaration = &m_declared;
        m_holding.layout = m_declared.hook ? m_declared.hook : &plainLayout();
        m_holding.isReadStrictly = m_declared.isStrict && m_tree.logsIn(m_folder).empty();
        return true;
    }

    /// Leaves out what is part of the saves in a sister folder.
    void yieldToSister()
    {
        for (const Pattern& part : m_declared.parts) {
            const auto liesBeside = [&](const Pattern& save) { return save.folders() == part.folders(); };
            const auto root = part.folders().empty() || std::ranges::any_of(m_declared.saves, liesBeside)
                                  ? std::nullopt
                                  : part.rootAbove(m_folder);
            const auto isThere = [&](const Pattern& save) { return !save.expand(m_tree, *root, 1).empty(); };
            if (!root || !hasMarkers(*root) || std::ranges::none_of(m_declared.saves, isThere))
                continue;
            std::erase_if(m_holding.checkpoints, [&](const Checkpoint& c) {
                return part.matches(relativePath(c.files.empty() ? c.path : c.files[0].path, *root).native());
            });
        }
    }

private:
    using Key = std::tuple<std::string, std::optional<std::int64_t>, std::optional<std::int64_t>,
                           std::optional<std::int64_t>, std::optional<std::int64_t>>;

    struct Match {
        const DirEntry* entry;
        const Pattern* pattern;
        Fields fields;
        CheckpointKind kind;
    };

    static Key keyOf(const Fields& fields)
    {
        return {fields.name, fields.step, fields.epoch, fields.index, fields.number};
    }

    bool hasMarkers(const Path& root)
    {
        return std::ranges::none_of(m_declared.markers,
                                    [&](const Pattern& marker) { return marker.expand(m_tree, root, 1).empty(); });
    }

    bool holdsItsMark(const Path& path, bool isFolder)
    {
        return std::ranges::any_of(m_declared.holds, [&](const Pattern& pattern) {
            return isFolder ? !pattern.expand(m_tree, path, 1).empty() : pattern.matches(nameOf(path));
        });
    }

    /// The saves are those that inference has found.
    bool recogniseSaves()
    {
        if (!hasMarkers(m_root))
            return false;
        std::set<std::string> series;
        std::map<std::string_view, std::size_t> tries;
        constexpr std::size_t mostTries = 16; // of each series, from its newest
        for (std::size_t i = m_holding.checkpoints.size(); !m_declared.holds.empty() && i-- > 0;) {
            const Checkpoint& c = m_holding.checkpoints[i];
            const bool counts = (c.isOriginal() || !c.isFolder) && !series.contains(c.series);
            if (counts && ++tries[c.series] <= mostTries && holdsItsMark(c.path, c.isFolder))
                series.insert(c.series);
        }
        for (std::size_t i = 0; !series.empty() && i < m_holding.checkpoints.size(); ++i) {
            Checkpoint& save = m_holding.checkpoints[i];
            if (series.contains(save.series) && save.isOriginal())
                finish(save, m_declared.hook && save.isFolder);
        }
        return m_declared.holds.empty() || !series.empty();
    }

    void addMatches(const Declaration::Patterns& patterns, CheckpointKind kind)
    {
        for (const Pattern& pattern : patterns) {
            const auto root = pattern.rootAbove(m_folder);
            if (!root || (!m_matches.empty() && *root != m_root))
                continue;
            const std::size_t before = m_matches.size();
            for (const DirEntry& entry : m_tree.list(m_folder)) {
                auto fields = pattern.match(entry);
                // A link such as `best.pt` is no checkpoint of its own.
                const bool isAlias =
                    fields && entry.info.type == FileType::Link
                    && (kind != CheckpointKind::Save || !statTarget(m_tree.fs(), m_folder / entry.name));
                if (fields && !isAlias && !entry.name.starts_with('.') && m_taken.insert(entry.name).second)
                    m_matches.push_back({&entry, &pattern, std::move(*fields), kind});
            }
            if (m_matches.size() > before)
                m_root = *root;
        }
    }

    bool findSaves()
    {
        addMatches(m_declared.best, CheckpointKind::BestCopy);
        addMatches(m_declared.last, CheckpointKind::LastCopy);
        addMatches(m_declared.finals, CheckpointKind::Export);
        addMatches(m_declared.saves, CheckpointKind::Save);
        const auto isMarked = [&](const Match& match) {
            return holdsItsMark(m_folder / match.entry->name, match.pattern->isFolder());
        };
        const auto isRun = [&](const Match& match) {
            return match.pattern->isFolder() && m_tree.find(m_folder / match.entry->name, stateFolderName);
        };
        if (m_matches.empty() || !hasMarkers(m_root) || (!m_declared.holds.empty() && !endsHave(isMarked)))
            return false;
        for (const Match& match : m_matches) {
            if (isRun(match))
                m_taken.erase(match.entry->name);
            else
                addSave(match);
        }
        addParts(m_declared.parts, false);
        addParts(m_declared.unfinished, true);
        addLeftovers();
        const auto isTaken = [&](const Path& path) { return m_taken.contains(nameOf(path)); };
        std::erase_if(m_holding.checkpoints,
                      [&](const Checkpoint& c) { return std::ranges::any_of(c.roots(), isTaken); });
        std::erase_if(m_holding.leftovers, [&](const Leftover& leftover) { return isTaken(leftover.path); });
        std::ranges::move(m_leftovers, std::back_inserter(m_holding.leftovers));
        for (Checkpoint& save : m_saves) {
            std::ranges::sort(save.companions, naturalLess, &Path::native);
            finish(save, false);
        }
        m_holding.checkpoints.insert(m_holding.checkpoints.begin(), std::move_iterator(m_saves.begin()),
                                     std::move_iterator(m_saves.end()));
        return !m_holding.checkpoints.empty();
    }

    /// Looking into every numbered folder would cost too much where the layout is another.
    bool endsHave(const std::function<bool(const Match&)>& test) const
    {
        const std::size_t few = std::min<std::size_t>(m_matches.size(), 4);
        return std::ranges::any_of(std::span(m_matches).last(few), test)
               || std::ranges::any_of(std::span(m_matches).first(few), test);
    }

    void addSave(const Match& match)
    {
        const Fields& fields = match.fields;
        const std::string& name = match.entry->name;
        Checkpoint save = checkpointAt(m_tree, m_folder / name, match.entry->info, match.kind);
        if (match.kind == CheckpointKind::Save) {
            save.series = fields.series + (save.isFolder ? "/" : "");
            save.step = fields.step ? fields.step : save.step;
            save.epoch = fields.epoch ? std::optional<double>(fields.epoch) : save.epoch;
            save.counter = fields.index ? fields.index : fields.number;
            save.counterIsIndex = fields.index.has_value();
            if (fields.number && (save.step == fields.number || save.epoch == double(*fields.number)))
                save.counter.reset();
            if (fields.step || fields.epoch || fields.index)
                save.basis = Basis::Layout;
        }
        // Ranks and compressed twins have the same fields. Whatever else a wildcard tells apart is another save.
        const std::string plain(withoutWrapperSuffix(name));
        const auto [first, isFirst] =
            m_byPlace.try_emplace({match.pattern->has("rank") ? save.series : plain, keyOf(fields)}, m_saves.size());
        if (!isFirst)
            return addPart(m_saves[first->second], save);
        m_byKey.emplace(keyOf(fields), m_saves.size());
        m_byName.emplace(plain, m_saves.size());
        m_byStem.emplace(save.isFolder ? plain : stemOf(name), m_saves.size());
        m_saves.push_back(std::move(save));
    }

    Checkpoint* ownerOf(const Pattern& part, const Fields& fields)
    {
        const auto lookUp = [&](const auto& index, const auto& key) {
            const auto found = index.find(key);
            return found == index.end() ? nullptr : &m_saves[found->second];
        };
        if (part.has("save"))
            return lookUp(m_byName, fields.save);
        return part.has("stem") ? lookUp(m_byStem, fields.stem) : lookUp(m_byKey, keyOf(fields));
    }

    void addParts(const Declaration::Patterns& patterns, bool markUnfinished)
    {
        for (const Pattern& pattern : patterns) {
            const bool liesBeside = pattern.rootAbove(m_folder) == m_root;
            const Path folder = liesBeside ? m_folder : m_root / pattern.folders();
            const DirEntry* sister = liesBeside ? nullptr : m_tree.find(folder.parent_path(), nameOf(folder));
            if (!liesBeside
                && (folder.parent_path() != m_folder.parent_path() || !sister || sister->info.type != FileType::Folder))
                continue;
            for (const DirEntry& entry : m_tree.list(folder)) {
                const auto fields = pattern.match(entry);
                Checkpoint* save = fields && !isTemporaryName(entry.name) ? ownerOf(pattern, *fields) : nullptr;
                if (!save || !m_taken.insert(liesBeside ? entry.name : (folder / entry.name).native()).second)
                    continue;
                addPart(*save, checkpointAt(m_tree, folder / entry.name, entry.info, save->kind));
                m_needsItsRoot = m_needsItsRoot || !liesBeside;
                if (markUnfinished)
                    markIncomplete(*save, entry.name + " says that it was never finished");
            }
        }
    }

    void addLeftovers()
    {
        for (const Pattern& pattern : m_declared.leftovers) {
            for (const DirEntry& entry : m_tree.list(m_folder)) {
                if (pattern.rootAbove(m_folder) == m_root && pattern.match(entry) && m_taken.insert(entry.name).second)
                    m_leftovers.push_back(
                        leftoverAt(m_tree, m_folder / entry.name, entry.info, "a save that never finished"));
            }
        }
    }

    void finish(Checkpoint& save, bool isProven) const
    {
        if (isProven)
            save.basis = Basis::Layout;
        if (!m_declared.allowsRules)
            save.basis = Basis::Registered;
        for (const Pattern& needed : m_declared.needs) {
            if (save.isOriginal() && !fileMatching(save, needed))
                markIncomplete(save, "it lacks " + needed.text());
        }
        for (const Pattern& scores : m_declared.scores) {
            if (const TreeEntry* file = fileMatching(save, scores))
                save.scoreFile = file->path;
        }
    }

    void addRecords()
    {
        for (const Pattern& pattern : m_declared.pointers)
            std::ranges::move(pattern.expand(m_tree, m_root), std::back_inserter(m_holding.pointers));
        for (const Pattern& pattern : m_declared.logs)
            std::ranges::move(pattern.expand(m_tree, m_root), std::back_inserter(m_holding.logs));
        if (m_needsItsRoot || !m_holding.logs.empty() || (m_root != m_folder && !m_declared.markers.empty()))
            m_holding.run = m_root;
    }

    FolderTree& m_tree;
    const Declaration& m_declared;
    Holding& m_holding;
    const Path& m_folder;
    Path m_root;
    bool m_needsItsRoot = false;
    std::vector<Match> m_matches;
    std::set<std::string> m_taken;
    std::vector<Checkpoint> m_saves;
    std::vector<Leftover> m_leftovers;
    std::map<std::pair<std::string, Key>, std::size_t> m_byPlace;
    std::map<Key, std::size_t> m_byKey;
    std::map<std::string, std::size_t> m_byName;
    std::map<std::string, std::size_t> m_byStem;
};

} // namespace

std::optional<Holding> findHolding(FolderTree& tree, const Path& folder, const Path& focus)
{
    // What inference proposes stands only where no layout says otherwise.
    Holding holding = discoverByName(tree, folder, focus);
    std::vector<const Declaration*> layouts = tree.trialLayouts;
    std::ranges::copy(ownLayoutsFor(tree, folder).layouts, std::back_inserter(layouts));
    for (const Declaration* own : layouts)
        Matcher(tree, *own, holding).yieldToSister();
    for (const Declaration& builtIn : builtInLayouts())
        layouts.push_back(&builtIn);
    for (const Declaration* declaration : layouts) {
        if (!Matcher(tree, *declaration, holding).claim())
            continue;
        joinParts(tree, holding, holding.layout->leavesSavesToTheScript());
        return holding;
    }
    return std::nullopt;
}

} // namespace cairn
