// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/fields.h"

#include "base/text.h"
#include "catalog/inference/dates.h"
#include "catalog/inference/vocabulary.h"

#include <algorithm>

namespace cairn {
namespace {

struct Field {
    enum class Kind { Integer, Decimal, Date };

    std::size_t start = 0;
    std::size_t end = 0;
    Kind kind = Kind::Integer;
    std::optional<std::int64_t> number; ///< of an integer, and of a date that begins with its year
    std::string word;                   ///< the one before it
    Label label = Label::None;
    bool isGlued = false; ///< to letters, as in `resnet50` and `7b`
};

std::size_t pastDigits(std::string_view text, std::size_t at)
{
    return std::min(text.find_first_not_of("0123456789", at), text.size());
}

void findLabel(std::string_view stem, Field& field)
{
    const bool followsLetter = field.start > 0 && isLetter(stem[field.start - 1]);
    const std::size_t wordEnd = followsLetter || field.start == 0 ? field.start : field.start - 1;
    if (wordEnd > 0 && isLetter(stem[wordEnd - 1]))
        field.word = wordsOf(stem.substr(0, wordEnd)).back();
    field.label = labelOf(field.word);
    const bool isLoneLetter = field.word.size() == 1 && field.word != "v";
    if (isLoneLetter && !followsLetter) // as in `Q_1000`, which is a network's name
        field.label = Label::None;
    const std::string_view rest = stem.substr(field.end);
    const std::vector<std::string> after = wordsOf(rest);
    const bool unitCloses = after.size() == 1 && rest.size() == after[0].size() + 1;
    if (field.label == Label::None && unitCloses && labelOf(after[0]) == Label::Counting)
        field.label = Label::Counting;
    if (rest.starts_with("-of-"))
        field.label = Label::Rank;
    const bool isScaled = rest.starts_with('k') && (rest.size() == 1 || !isLetter(rest[1]));
    field.isGlued = followsLetter || (!rest.empty() && isLetter(rest[0]) && !isScaled);
}

std::vector<Field> fieldsOf(std::string_view stem)
{
    std::vector<Field> fields;
    for (std::size_t at = 0; at < stem.size();) {
        Field field{at};
        if (const auto date = dateAt(stem, at)) {
            field = {at, date->end, Field::Kind::Date, date->order};
        } else if (isDigit(stem[at])) {
            field.end = pastDigits(stem, at);
            const bool hasFraction =
                stem.substr(field.end).starts_with('.') && pastDigits(stem, field.end + 1) > field.end + 1;
            const std::size_t fractionEnd = hasFraction ? pastDigits(stem, field.end + 1) : field.end;
            const bool isWhole =
                stem.substr(field.end, fractionEnd - field.end).find_first_not_of(".0") == std::string_view::npos;
            if (isWhole)
                field.number = parseInteger(stem.substr(at, std::min<std::size_t>(field.end - at, 18)));
            field.kind = hasFraction ? Field::Kind::Decimal : Field::Kind::Integer;
            field.end = fractionEnd;
        } else {
            ++at;
            continue;
        }
        findLabel(stem, field);
        const bool extendsAVersion = !fields.empty() && isOneOf(fields.back().word, {"v", "q"})
                                     && fields.back().label == Label::Variant && fields.back().end + 1 == at;
        const bool followsAnEpoch = !fields.empty() && isOneOf(fields.back().word, {"e", "ep", "epoch"});
        if (field.word == "s" && followsAnEpoch) // `e10_s100`
            field.label = Label::Counting;
        if (extendsAVersion && field.end - at < 3) // `v1_5`, `q4_0`
            field.label = Label::Variant;
        at = field.end;
        fields.push_back(std::move(field));
    }
    return fields;
}

std::string blanked(std::string_view stem, const std::vector<Field>& fields,
                    const std::function<bool(std::size_t)>& isOpen)
{
    std::string text;
    std::size_t copied = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!isOpen(i))
            continue;
        text.append(stem.substr(copied, fields[i].start - copied)).append("*");
        copied = fields[i].end;
    }
    return text.append(stem.substr(copied));
}

struct Sibling {
    std::string_view stem;
    std::vector<Field> fields;
    Numbering* numbering;

    std::string_view text(std::size_t field) const
    {
        return stem.substr(fields[field].start, fields[field].end - fields[field].start);
    }
};

/// Names that differ only in their numbers.
class Family {
public:
    explicit Family(std::vector<Sibling> siblings)
        : m_siblings(std::move(siblings))
        , m_fields(m_siblings[0].fields)
        , m_isOpen(m_fields.size())
    {
        for (std::size_t i = 0; i < m_fields.size(); ++i) {
            std::set<std::string_view> values;
            for (const Sibling& sibling : m_siblings)
                values.insert(sibling.text(i));
            m_values.push_back(values.size());
        }
    }

    void number(bool trustsLoners)
    {
        const std::optional<std::size_t> lead = chooseLead(trustsLoners);
        if (!lead)
            return;
        bool isRanked = false;
        bool hasFollowers = false;
        for (std::size_t i = 0; i < m_fields.size(); ++i) {
            const bool isRank = m_fields[i].label == Label::Rank;
            const bool follows = i != *lead && !isRank && movesWith(i, *lead);
            isRanked = isRanked || isRank;
            hasFollowers = hasFollowers || follows;
            m_isOpen[i] = i == *lead || isRank || follows || m_fields[i].label == Label::Counting;
        }
        for (const Sibling& sibling : m_siblings)
            renumber(sibling, *lead, isRanked, isRanked || hasFollowers);
    }

private:
    bool isScore(std::size_t field) const
    {
        return m_fields[field].kind == Field::Kind::Decimal && guessDirection(m_fields[field].word).has_value();
    }

    /// How well a field would serve as the step; 0 if it cannot.
    int fitnessOf(std::size_t index, bool trustsLoners) const
    {
        const Field& field = m_fields[index];
        const bool varies = m_values[index] > 1;
        if (field.label == Label::Counting)
            return varies ? 6 : 5;
        if (field.label == Label::Rank || field.label == Label::Variant || field.label == Label::Progress)
            return 0;
        if (field.kind == Field::Kind::Date)
            return varies ? 2 : 0;
        if (field.kind == Field::Kind::Decimal)
            return varies && isScore(index) ? 1 : 0;
        const auto isLong = [&](const Sibling& sibling) {
            return sibling.text(index).size() >= 3 || sibling.text(index) == "0";
        };
        const bool isLoose =
            field.label == Label::Checkpoint || !field.isGlued || std::ranges::all_of(m_siblings, isLong);
        if (!isLoose || guessDirection(field.word))
            return 0;
        if (varies)
            return 4;
        const bool isKnown = m_siblings[0].numbering->name.isNumbered() || hasRanks();
        return trustsLoners || isKnown ? 3 : 0;
    }

    bool hasRanks() const { return std::ranges::count(m_fields, Label::Rank, &Field::label) > 0; }

    std::int64_t highest(std::size_t field) const
    {
        std::int64_t most = 0;
        for (const Sibling& sibling : m_siblings)
            most = std::max(most, sibling.fields[field].number.value_or(0));
        return most;
    }

    /// Ranks and seeds count from 0 or 1, so of two bare numbers the one that gets higher is the step.
    std::optional<std::size_t> chooseLead(bool trustsLoners) const
    {
        std::optional<std::size_t> lead;
        std::tuple<int, std::int64_t> best{1, -1};
        for (std::size_t i = 0; i < m_fields.size(); ++i) {
            int fitness = fitnessOf(i, trustsLoners);
            const bool datesVary =
                std::ranges::count(m_fields, Field::Kind::Date, &Field::kind) > 0 && m_siblings.size() > 1;
            if (fitness == 3 && datesVary)
                fitness = 1;
            if (const std::tuple standing(fitness, highest(i)); standing >= best) {
                best = standing;
                lead = i;
            }
        }
        return lead;
    }

    /// Whether a field has one value at each step, and as a number never falls.
    bool movesWith(std::size_t index, std::size_t lead) const
    {
        const Field& field = m_fields[index];
        if (isScore(index) || field.label == Label::Progress)
            return true;
        if (m_values[index] == 1 || field.label == Label::Variant || field.label == Label::Counting)
            return false;
        const bool precedesTheCount = m_fields[lead].label == Label::Counting && index < lead;
        if (precedesTheCount && field.word == "e")
            return true;
        if (precedesTheCount && field.label == Label::None
            && field.kind == Field::Kind::Integer) // as in `unet_128_epoch50`
            return false;
        // Two names always seem to rise together.
        const bool isTelling =
            m_values[lead] > 2 || field.label == Label::Checkpoint || field.kind != Field::Kind::Integer;
        if (!isTelling || (field.isGlued && field.label == Label::None && field.kind == Field::Kind::Integer))
            return false;
        std::map<std::pair<std::string, std::optional<std::int64_t>>, const Sibling*> byStep;
        for (const Sibling& sibling : m_siblings) {
            const auto [known, isNew] = byStep.try_emplace({variantOf(sibling), sibling.fields[lead].number}, &sibling);
            if (!isNew && known->second->text(index) != sibling.text(index))
                return false;
        }
        if (field.kind == Field::Kind::Decimal && !field.number) // a setting repeats, and a score does not
            return 2 * m_values[index] > m_values[lead] && m_fields[lead].start < field.start;
        const auto placeOf = [&](const auto& entry) {
            return std::pair(entry.first.first, entry.second->fields[index].number);
        };
        return std::ranges::is_sorted(byStep, {}, placeOf);
    }

    std::string variantOf(const Sibling& sibling) const
    {
        return blanked(sibling.stem, sibling.fields,
                       [&](std::size_t i) { return m_fields[i].label != Label::Variant; });
    }

    void renumber(const Sibling& sibling, std::size_t lead, bool isRanked, bool changesSeries) const
    {
        Numbering& numbering = *sibling.numbering;
        ParsedName& name = numbering.name;
        const Field& field = sibling.fields[lead];
        const bool isNamed = name.step || name.epoch;
        if (field.label == Label::Counting && !field.number) {
            numbering.fractionalEpoch = name.epoch ? parseNumber(sibling.text(lead)) : std::nullopt;
            changesSeries = true;
        }
        if (field.label == Label::Counting && field.word == "s")
            name.step = field.number;
        const bool isAsParsed =
            isNamed
            || (name.counter && (name.counter == field.number || sibling.stem.substr(field.end).starts_with('k')));
        if (!isAsParsed || changesSeries) {
            name.series = blanked(sibling.stem, sibling.fields, [&](std::size_t i) { return m_isOpen[i]; });
            name.stamped = false;
        }
        numbering.isRanked = isRanked;
        numbering.isInferred = true;
        numbering.isTimed = !isNamed && field.kind != Field::Kind::Integer && field.label != Label::Counting;
        if (!isAsParsed) {
            name.counter = isScore(lead) ? std::nullopt : field.number;
            name.padded =
                field.kind == Field::Kind::Integer && field.end - field.start >= 6 && sibling.stem[field.start] == '0';
        }
        for (const Field& other : name.step || name.counter ? std::vector<Field>() : sibling.fields) {
            if (other.word == "batch")
                name.step = other.number;
            else if (other.label == Label::Progress && m_values[lead] == 1)
                name.counter = other.number;
        }
        const auto isLabelled = [&](Label label) {
            for (std::size_t i = 0; i < m_fields.size(); ++i) {
                if (m_isOpen[i] && m_fields[i].label == label)
                    return true;
            }
            return false;
        };
        numbering.basis = Basis::None;
        if (isNamed || isLabelled(Label::Counting))
            numbering.basis = Basis::CountingWord;
        else if (isLabelled(Label::Checkpoint))
            numbering.basis = Basis::CheckpointWord;
        name.labelled = name.labelled || numbering.basis != Basis::None;
    }

    std::vector<Sibling> m_siblings;
    std::vector<Field> m_fields; ///< of the first
    std::vector<bool> m_isOpen;
    std::vector<std::size_t> m_values; ///< how many each field has
};

bool hasDigit(std::string_view text)
{
    return std::ranges::any_of(text, isDigit);
}

} // namespace

Basis basisOf(std::string_view stem, const ParsedName& name)
{
    if (name.step || name.epoch)
        return Basis::CountingWord;
    if (name.labelled)
        return Basis::CheckpointWord;
    for (const Field& field : name.counter ? fieldsOf(stem) : std::vector<Field>()) {
        if (field.number != name.counter)
            continue;
        if (field.label == Label::Counting)
            return Basis::CountingWord;
        if (field.label == Label::None)
            return Basis::None;
        if (field.label == Label::Variant || field.label == Label::Rank)
            return Basis::Variant;
    }
    return Basis::None;
}

std::vector<Numbering> numberNames(const std::vector<std::string_view>& stems, bool trustsLoners)
{
    std::vector<Numbering> numberings(stems.size());
    std::map<std::string, std::vector<Sibling>> families;
    for (std::size_t i = 0; i < stems.size(); ++i) {
        Numbering& numbering = numberings[i];
        numbering.name = parseName(stems[i]);
        numbering.basis = basisOf(stems[i], numbering.name);
        const ParsedName& name = numbering.name;
        const bool isPlain = name.labelled && !hasDigit(name.series) && !name.stamped; // nothing is left to explain
        const bool isCopy = !name.isNumbered() && copyKindOf(stems[i]);
        if (isPlain || isCopy || !hasDigit(stems[i]))
            continue;
        std::vector<Field> fields = fieldsOf(stems[i]);
        std::string skeleton = blanked(stems[i], fields, [](std::size_t) { return true; }) + char(fields.size());
        families[std::move(skeleton)].push_back({stems[i], std::move(fields), &numbering});
    }
    for (auto& [skeleton, siblings] : families)
        Family(std::move(siblings)).number(trustsLoners);
    return numberings;
}

std::string skeletonOf(std::string_view name)
{
    return blanked(name, fieldsOf(name), [](std::size_t) { return true; });
}

} // namespace cairn
