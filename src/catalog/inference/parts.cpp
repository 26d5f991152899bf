// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/parts.h"

#include "base/encoding.h"
#include "base/text.h"
#include "catalog/inference/makeup.h"
#include "catalog/inference/names.h"
#include "catalog/inference/vocabulary.h"
#include "formats/open.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

std::optional<std::int64_t> numberOf(const Checkpoint& checkpoint)
{
    if (checkpoint.step || checkpoint.counter)
        return checkpoint.step ? checkpoint.step : checkpoint.counter;
    return checkpoint.epoch ? wholeNumber(*checkpoint.epoch) : std::nullopt;
}

/// For two that have a number in common.
bool areAtOneStep(const Checkpoint& one, const Checkpoint& other)
{
    const bool haveSteps = one.step && other.step;
    const bool haveEpochs = one.epoch && other.epoch;
    if ((haveSteps && one.step != other.step) || (haveEpochs && one.epoch != other.epoch))
        return false;
    return haveSteps || haveEpochs || one.counter || other.counter;
}

std::string_view stemOfEntry(const Checkpoint& checkpoint, const std::string& name)
{
    return checkpoint.isFolder ? std::string_view(name) : stemOf(name);
}

/// The files of one series.
struct Strand {
    std::string series;
    Terms terms;
    std::vector<Checkpoint*> members; ///< in the order of their numbers
    std::multimap<std::int64_t, Checkpoint*> byNumber;

    void add(Checkpoint& member)
    {
        members.push_back(&member);
        byNumber.emplace(*numberOf(member), &member);
        if (const auto epoch = wholeNumber(member.epoch.value_or(0.5)); epoch && epoch != numberOf(member))
            byNumber.emplace(*epoch, &member);
    }

    /// Null unless exactly one was written at that step.
    Checkpoint* at(const Checkpoint& other) const
    {
        Checkpoint* found = nullptr;
        const auto [first, last] = byNumber.equal_range(*numberOf(other));
        for (auto entry = first; entry != last; ++entry) {
            if (!areAtOneStep(*entry->second, other))
                continue;
            if (found)
                return nullptr;
            found = entry->second;
        }
        return found;
    }
};

std::vector<Strand> strandsOf(std::vector<Checkpoint>& checkpoints)
{
    std::map<std::string, std::vector<Checkpoint*>> bySeries;
    for (Checkpoint& checkpoint : checkpoints) {
        if (checkpoint.kind == CheckpointKind::Save && numberOf(checkpoint) && checkpoint.linkTarget.empty())
            bySeries[checkpoint.series].push_back(&checkpoint);
    }
    std::vector<Strand> strands;
    for (auto& [series, members] : bySeries) {
        std::ranges::stable_sort(members, {}, [](const Checkpoint* c) { return numberOf(*c); });
        Strand& strand = strands.emplace_back(Strand{series, termsOf(series)});
        for (Checkpoint* member : members)
            strand.add(*member);
    }
    std::ranges::stable_sort(strands, {}, [](const Strand& strand) {
        return std::pair(precedenceOf(strand.series), !hasCheckpointExtension(nameOf(strand.members[0]->path)));
    });
    return strands;
}

/// The words that one series has and the other lacks, less their extensions.
std::vector<std::string> differingWords(const Strand& one, const Strand& other)
{
    const auto wordsIn = [](const Strand& strand) {
        const std::vector<std::string> words = wordsOf(strand.series.substr(0, strand.series.rfind('.')));
        return Terms(words.begin(), words.end());
    };
    std::vector<std::string> words;
    std::ranges::set_symmetric_difference(wordsIn(one), wordsIn(other), std::back_inserter(words));
    return words;
}

class Joiner {
public:
    Joiner(FolderTree& tree, std::vector<Checkpoint>& checkpoints)
        : m_tree(tree)
        , m_checkpoints(checkpoints)
    {
    }

    void join(std::vector<Checkpoint>& spares, bool joinsNetworks)
    {
        std::vector<Strand> strands = strandsOf(m_checkpoints);
        const bool areSeveral = strands.size() > 1;
        for (Strand& strand : strands) {
            if (strand.members[0]->basis == Basis::Registered || (areSeveral && holdsData(strand)))
                continue;
            Strand* lead = joinsNetworks ? leadOfNetwork(strand) : nullptr;
            if (lead)
                absorbNetwork(*lead, strand);
            else
                m_leads.push_back(std::move(strand));
        }
        for (const Strand& spare : m_leads.empty() ? std::vector<Strand>() : strandsOf(spares))
            attach(spare);
        for (Checkpoint& checkpoint : m_checkpoints)
            std::ranges::sort(checkpoint.companions, naturalLess, &Path::native);
        std::erase_if(m_checkpoints, [](const Checkpoint& checkpoint) { return checkpoint.path.empty(); });
    }

private:
    Makeup makeupOfStrand(const Strand& strand)
    {
        Makeup makeup = Makeup::Unknown;
        for (std::size_t i = 0; i < std::min<std::size_t>(strand.members.size(), 2) && makeup == Makeup::Unknown; ++i) {
            if (const Checkpoint& member = *strand.members[i]; !member.isFolder)
                makeup = makeupOf(m_tree, member.files[0]);
        }
        return makeup;
    }

    bool holdsData(const Strand& strand)
    {
        const std::string name = nameOf(strand.members[0]->path);
        if (insistsOnModel(name) || namesStateOrMarker(name) || makeupOfStrand(strand) != Makeup::Data)
            return false;
        for (Checkpoint* member : strand.members)
            member->basis = member->basis == Basis::Layout ? Basis::Layout : Basis::Data;
        return strand.members[0]->basis == Basis::Data;
    }

    /// A crash may cut off the last saves of either, and a rotation the first.
    static bool keepPace(const Strand& lead, const Strand& other)
    {
        constexpr std::size_t mostTorn = 2;
        std::map<std::int64_t, int> holders;
        for (const Strand* strand : {&lead, &other}) {
            for (const Checkpoint* member : strand->members)
                holders[*numberOf(*member)] |= strand == &lead ? 1 : 2;
        }
        std::string marks;
        for (const auto& [number, held] : holders)
            marks += held == 3 ? '=' : '-';
        const std::size_t first = marks.find('=');
        const std::size_t last = marks.rfind('=');
        if (first == std::string::npos || marks.size() - 1 - last > mostTorn)
            return false;
        const std::string_view span = std::string_view(marks).substr(first, last - first + 1);
        const bool endsInStep = last == 0 || marks[last - 1] == '=';
        return endsInStep && 4 * std::ranges::count(span, '-') <= std::ssize(span)
               && lead.at(*other.members[other.members.size() > mostTorn ? other.members.size() - 1 - mostTorn : 0])
                      != nullptr;
    }

    /// Whether the files of each step were written before any of the next.
    static bool wereWrittenTogether(const Strand& lead, const Strand& other)
    {
        std::vector<std::pair<Timestamp, Timestamp>> spans;
        for (const Checkpoint* member : other.members) {
            if (const Checkpoint* save = lead.at(*member))
                spans.emplace_back(std::minmax(save->modified, member->modified));
        }
        const auto overlap = [](const auto& earlier, const auto& later) { return earlier.second >= later.first; };
        return spans.size() > 1 && std::ranges::adjacent_find(spans, overlap) == spans.end();
    }

    /// Experiments that run side by side have scores of their own, under their own words.
    bool areToldApartByLogs(const Strand& lead, const Strand& other)
    {
        std::vector<std::string> terms;
        std::ranges::set_symmetric_difference(lead.terms, other.terms, std::back_inserter(terms));
        std::erase_if(terms, [](const std::string& term) { return labelOf(term) != Label::None || namesModel(term); });
        const Path folder = lead.members[0]->path.parent_path();
        for (const Path& place : {folder, folder.parent_path(), folder / "logs", folder.parent_path() / "logs"}) {
            for (const Path& log : m_tree.logsIn(place)) {
                const auto source = m_tree.fs().open(log);
                const Terms logged =
                    termsOf(nameOf(log) + ' ' + (source ? textHead(**source, 4 * KiB).value_or("") : ""));
                const auto isLogged = [&](const std::string& term) { return logged.contains(term); };
                if (std::ranges::any_of(terms, isLogged) || logged.contains("fold") || logged.contains("seed"))
                    return true;
            }
        }
        return false;
    }

    bool haveSameShapes(const Strand& one, const Strand& other)
    {
        const auto shapes = [&](const Strand& strand) {
            const bool isModel = makeupOfStrand(strand) == Makeup::Model;
            return isModel ? shapesOf(openFile(m_tree.fs(), strand.members[0]->path, {}).value_or(Contents())) : "";
        };
        return shapes(one) == shapes(other);
    }

    bool belongTogether(const Strand& lead, const Strand& other)
    {
        const std::vector<std::string> words = differingWords(lead, other);
        const auto marksACopy = [](const std::string& word) {
            return copyKindOf(word) && labelOf(word) == Label::None;
        };
        const bool haveOwnScores = !lead.members[0]->metrics.empty() && !other.members[0]->metrics.empty();
        const bool isData = other.members[0]->basis == Basis::Layout && makeupOfStrand(other) == Makeup::Data;
        if (areVariants(lead.terms, other.terms) || std::ranges::any_of(words, marksACopy) || haveOwnScores || isData
            || !keepPace(lead, other))
            return false;
        const bool isGan = lead.terms.contains("g") || lead.terms.contains("d");
        const auto isExplained = [&](const std::string& word) {
            return namesPartOfASave(word) || namesModel(word) || labelOf(word) == Label::Checkpoint
                   || (isGan && word.size() == 1);
        };
        const auto stem = [](const Strand& strand) {
            return strand.series.substr(0, strand.series.find_last_of("./"));
        };
        if (stem(lead) == stem(other)) // unless it was converted later
            return makeupOfStrand(other) != Makeup::Model || wereWrittenTogether(lead, other);
        if (std::ranges::any_of(words, namesPartOfASave) && std::ranges::all_of(words, isExplained))
            return true;
        if (!wereWrittenTogether(lead, other) || areToldApartByLogs(lead, other))
            return false;
        return words.empty() || !haveSameShapes(lead, other); // as two jobs that run at once would
    }

    Strand* leadOfNetwork(const Strand& strand)
    {
        constexpr std::size_t mostCompared = 64; // so that many series cost no more than their number
        if (strand.members[0]->basis == Basis::Variant)
            return nullptr;
        for (std::size_t i = m_leads.size() - std::min(m_leads.size(), mostCompared); i < m_leads.size(); ++i) {
            const bool isOfData =
                m_leads[i].members[0]->basis == Basis::Layout && makeupOfStrand(m_leads[i]) == Makeup::Data;
            if (!isOfData && belongTogether(m_leads[i], strand))
                return &m_leads[i];
        }
        return nullptr;
    }

    static void absorbNetwork(Strand& lead, const Strand& other)
    {
        for (Checkpoint* member : other.members) {
            if (Checkpoint* save = lead.at(*member)) {
                addPart(*save, *member);
                member->path.clear();
            } else { // all that is there of its save
                member->series = lead.series;
                member->basis = lead.members[0]->basis;
                lead.add(*member);
            }
        }
    }

    /// The series that has its steps and most of its words.
    const Strand* leadOfSpare(const Strand& spare) const
    {
        const Strand* closest = nullptr;
        std::pair<std::ptrdiff_t, std::ptrdiff_t> most(-1, 0);
        for (const Strand& lead : m_leads) {
            const auto words =
                std::ranges::count_if(spare.terms, [&](const std::string& term) { return lead.terms.contains(term); });
            if (words < most.first || areVariants(lead.terms, spare.terms))
                continue;
            const auto steps =
                std::ranges::count_if(spare.members, [&](const Checkpoint* c) { return lead.at(*c) != nullptr; });
            if (steps > 0 && std::pair(words, steps) > most) {
                most = {words, steps};
                closest = &lead;
            }
        }
        return closest;
    }

    bool isPartOf(const Strand& lead, const Strand& spare)
    {
        const Checkpoint& part =
            **std::ranges::find_if(spare.members, [&](const Checkpoint* c) { return lead.at(*c) != nullptr; });
        const Checkpoint& save = *lead.at(part);
        const std::string name = nameOf(part.path);
        const std::string saveName = nameOf(save.path);
        const std::string_view stem = stemOfEntry(save, saveName);
        if (!part.isFolder && namesTrainerState(name))
            return true;
        const bool extendsTheName = name.starts_with(stem) && !isDigit(name[stem.size()]);
        const bool sharesTheStem = extendsTheName && name[stem.size()] == '.';
        std::string own = extendsTheName ? name.substr(stem.size()) : name;
        if (part.path.parent_path() != save.path.parent_path())
            own += ' ' + nameOf(part.path.parent_path());
        const bool isBuffer = hasWord(own, {"buffer", "vecnormalize"});
        const bool isShard = sharesTheStem && contains(own, "-of-");
        if (isBuffer || isShard)
            return true;
        if (namesData(own) || namesScores(own))
            return false;
        if (part.isFolder || part.bytes == 0)
            return namesStateOrMarker(own);
        const Makeup makeup =
            isOneOf(extensionOf(name), {"json", "yaml", "yml"}) ? Makeup::Values : makeupOfStrand(spare);
        if (makeup == Makeup::Model)
            return belongTogether(lead, spare);
        return makeup == Makeup::Optimizer || (makeup != Makeup::Data && (sharesTheStem || namesStateOrMarker(own)));
    }

    void attach(const Strand& spare)
    {
        const Strand* lead = leadOfSpare(spare);
        if (!lead)
            return;
        const std::string name = nameOf(spare.members[0]->path);
        const bool isPart = isPartOf(*lead, spare);
        const bool mayHaveScores = isOneOf(extensionOf(name), {"json", "yaml", "yml"}) && (isPart || namesScores(name));
        for (const Checkpoint* member : spare.members) {
            Checkpoint* save = lead->at(*member);
            if (save && isPart)
                addPart(*save, *member);
            if (save && mayHaveScores && (save->scoreFile.empty() || namesScores(name)))
                save->scoreFile = member->path;
        }
    }

    FolderTree& m_tree;
    std::vector<Checkpoint>& m_checkpoints;
    std::vector<Strand> m_leads;
};

} // namespace

void addPart(Checkpoint& save, const Checkpoint& part)
{
    std::ranges::copy(part.roots(), std::back_inserter(save.companions));
    addFiles(save, part.files);
    std::ranges::copy(part.findings, std::back_inserter(save.findings));
    save.metrics.insert(part.metrics.begin(), part.metrics.end());
}

void joinSaves(FolderTree& tree, std::vector<Checkpoint>& checkpoints, std::vector<Checkpoint> spares,
               bool joinsNetworks)
{
    const auto isOfAnotherSeries = [&](const Checkpoint& c) {
        return c.isOriginal() && c.series != checkpoints[0].series;
    };
    if (!spares.empty() || std::ranges::any_of(checkpoints, isOfAnotherSeries))
        Joiner(tree, checkpoints).join(spares, joinsNetworks);
}

} // namespace cairn
