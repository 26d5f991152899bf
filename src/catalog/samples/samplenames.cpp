// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/samples/samplenames.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

/// A path as its numbers, and the text before each and after the last.
struct NumberedPath {
    std::vector<std::string> texts{""};
    std::vector<std::string> digits;
    Sample sample;

    std::int64_t number(std::size_t slot) const { return parseInteger(digits[slot]).value_or(INT64_MAX); }
};

using Family = std::vector<NumberedPath>;

/// A hash differs in every file, and would make each a family of its own.
std::string withoutHashes(std::string_view path)
{
    constexpr std::size_t shortestHash = 12;
    std::string rest;
    while (!path.empty()) {
        const std::string_view word = path.substr(0, path.find_first_of("_-./ "));
        const bool isHash =
            word.size() >= shortestHash && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
        rest += path.substr(isHash ? word.size() : 0, isHash ? 1 : word.size() + 1);
        path.remove_prefix(std::min(word.size() + 1, path.size()));
    }
    return rest;
}

NumberedPath numbered(Sample sample)
{
    NumberedPath path;
    bool isInNumber = false;
    for (const char c : withoutHashes(sample.tag)) {
        if (isDigit(c) && !isInNumber) {
            path.digits.emplace_back();
            path.texts.emplace_back();
        }
        isInNumber = isDigit(c);
        (isInNumber ? path.digits : path.texts).back() += c;
    }
    path.sample = std::move(sample);
    return path;
}

/// The word that stands right before a number.
std::string labelAtEndOf(std::string_view text)
{
    text = text.substr(0, text.find_last_not_of("_-= ") + 1);
    const std::vector<std::string> words =
        text.empty() || !isLetter(text.back()) ? std::vector<std::string>() : wordsOf(text);
    return words.empty() ? "" : words.back();
}

bool labelsSampleStep(std::string_view label)
{
    return isOneOf(label, {"step", "steps", "iter", "iteration", "it", "gs", "checkpoint", "ckpt"});
}

bool labelsSampleEpoch(std::string_view label)
{
    return isOneOf(label, {"epoch", "ep", "e"});
}

std::string tidied(std::string_view tag)
{
    constexpr std::string_view separators = "_-= ./";
    std::string tidy;
    for (const char c : tag) {
        const bool isSeparator = contains(separators, {&c, 1});
        const bool followsOne = tidy.empty() || contains(separators, {&tidy.back(), 1});
        if (!isSeparator || !followsOne)
            tidy += c;
        else if (c == '/' && !tidy.empty())
            tidy.back() = c;
    }
    tidy.resize(tidy.find_last_not_of(separators) + 1);
    return tidy.empty() ? "sample" : tidy;
}

class SampleNamer {
public:
    explicit SampleNamer(const Run& run)
    {
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (checkpoint.step)
                m_steps.insert(*checkpoint.step);
            if (const auto epoch = wholeNumber(checkpoint.epoch.value_or(0.5)))
                m_epochs.insert(*epoch);
        }
    }

    void place(Family& family, std::vector<Sample>& placed) const
    {
        std::optional<Candidate> best;
        for (std::size_t slot = 0; slot < family[0].digits.size(); ++slot) {
            if (const auto candidate = weigh(family, slot); candidate && (!best || candidate->merit > best->merit))
                best = candidate;
        }
        if (!best)
            return;
        std::vector<bool> stays(family[0].digits.size());
        for (std::size_t slot = 0; slot < stays.size(); ++slot)
            stays[slot] = slot != best->slot && belongsInTag(family, slot, best->slot);
        for (NumberedPath& path : family) {
            (best->isEpoch ? path.sample.epoch : path.sample.step) = path.number(best->slot);
            path.sample.tag = tagOf(path, stays);
            placed.push_back(std::move(path.sample));
        }
    }

private:
    /// A number that may tell when the files were made.
    struct Candidate {
        std::size_t slot = 0;
        bool isEpoch = false;
        std::tuple<bool, bool, bool, bool, std::size_t, std::int64_t> merit;
    };

    std::optional<Candidate> weigh(const Family& family, std::size_t slot) const
    {
        constexpr std::int64_t smallestClock = 1'000'000'000;
        std::set<std::int64_t> values;
        for (const NumberedPath& path : family)
            values.insert(path.number(slot));
        const std::string label = labelAtEndOf(family[0].texts[slot]);
        const bool isStep = labelsSampleStep(label);
        const bool isEpoch = labelsSampleEpoch(label);
        const bool countsOtherThings = isOneOf(label, {"seed", "prompt", "rank", "idx", "index", "class", "v", "x"});
        if (countsOtherThings || (!isStep && *values.rbegin() >= smallestClock))
            return std::nullopt;
        const auto matchesIn = [&](const std::set<std::int64_t>& known) {
            return std::size_t(
                std::ranges::count_if(values, [&](std::int64_t value) { return known.contains(value); }));
        };
        const std::size_t steps = matchesIn(m_steps);
        const std::size_t epochs = matchesIn(m_epochs);
        const bool numbersABatch = *values.begin() == 0 && *values.rbegin() == std::ssize(values) - 1;
        const bool isPadded = family[0].digits[slot].size() >= 6 && family[0].digits[slot].starts_with('0');
        if (!isStep && !isEpoch && !isPadded && values.size() == 1 && steps + epochs == 0)
            return std::nullopt;
        return Candidate{slot,
                         isEpoch || (!isStep && epochs > steps),
                         {isStep, isEpoch, isPadded, !numbersABatch, std::max(steps, epochs), *values.rbegin()}};
    }

    /// It does if it tells apart the files of one step, or never changes.
    static bool belongsInTag(const Family& family, std::size_t slot, std::size_t when)
    {
        const std::string label = labelAtEndOf(family[0].texts[slot]);
        if (labelsSampleStep(label) || labelsSampleEpoch(label))
            return false;
        std::set<std::int64_t> values;
        for (const NumberedPath& path : family)
            values.insert(path.number(slot));
        const bool isNewEachTime = values.size() == family.size() && family.size() > 1;
        if (label == "seed" && isNewEachTime && family[0].digits.size() > 2)
            return false;
        std::map<std::int64_t, std::int64_t> firstAt;
        for (const NumberedPath& path : family) {
            if (firstAt.try_emplace(path.number(when), path.number(slot)).first->second != path.number(slot))
                return true;
        }
        return values.size() == 1;
    }

    static std::string tagOf(const NumberedPath& path, const std::vector<bool>& stays)
    {
        std::string tag;
        for (std::size_t slot = 0; slot < stays.size(); ++slot) {
            const std::string& text = path.texts[slot];
            const std::string label = labelAtEndOf(text);
            const bool losesLabel = !stays[slot] && (labelsSampleStep(label) || labelsSampleEpoch(label));
            tag += losesLabel ? text.substr(0, lowered(text).rfind(label)) : text;
            tag += stays[slot] ? path.digits[slot] : "";
        }
        return tidied(tag + path.texts.back());
    }

    std::set<std::int64_t> m_steps;
    std::set<std::int64_t> m_epochs;
};

} // namespace

std::vector<Sample> placeByNames(std::vector<Sample> files, const Run& run)
{
    std::map<std::pair<std::vector<std::string>, std::string>, Family> families;
    for (Sample& file : files) {
        NumberedPath path = numbered(std::move(file));
        Family& family = families[{path.texts, path.sample.extension}];
        family.push_back(std::move(path));
    }
    const SampleNamer namer(run);
    std::vector<Sample> placed;
    for (auto& [shape, family] : families)
        namer.place(family, placed);
    return placed;
}

} // namespace cairn
