// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/printedline.h"

#include "api/values/direction.h"
#include "base/text.h"
#include "metrics/rowtable.h"

#include <span>
#include <utility>

namespace cairn {
namespace {

std::size_t countOfDigits(std::string_view text)
{
    return std::ranges::find_if_not(text, isDigit) - text.begin();
}

bool isPhaseWord(std::string_view word)
{
    return isOneOf(lowered(word), {"train", "training", "val", "valid", "validation", "validating", "eval",
                                   "evaluation", "evaluating", "dev", "test", "testing", "learn"});
}

bool namesAPhase(std::string_view name)
{
    return isValidationMetric(name) || hasWord(name, {"train", "training", "test"});
}

/// A number after such a word is part of a sentence.
bool isFiller(std::string_view word)
{
    return isOneOf(lowered(word), {"from", "to", "at", "in", "of", "on", "for", "by", "with", "and", "than", "after",
                                   "took", "the", "a", "info", "debug", "warning"});
}

class LineScanner {
public:
    LineScanner(std::string_view line, std::string_view phase)
        : m_rest(line)
        , m_phase(phase)
    {
    }

    PrintedLine scan()
    {
        constexpr std::size_t mostValues = 64;
        takeLeadingPlace();
        while (!m_rest.empty() && !m_line.isAboutTheBest && m_line.values.size() < mostValues) {
            if (const std::size_t length = lengthOfNumber(m_rest))
                takeNumber(length);
            else if (isLetter(m_rest[0]) || m_rest[0] == '_')
                takeWord();
            else
                takeMark();
        }
        endPhrase();
        return std::move(m_line);
    }

private:
    bool skip(std::string_view text)
    {
        const bool isThere = m_rest.starts_with(text);
        m_rest.remove_prefix(isThere ? text.size() : 0);
        return isThere;
    }

    std::string_view take(std::size_t length)
    {
        const std::string_view taken = m_rest.substr(0, length);
        m_rest.remove_prefix(taken.size());
        return taken;
    }

    bool digitsFollow(std::string_view mark) const
    {
        return m_rest.starts_with(mark) && countOfDigits(m_rest.substr(mark.size())) > 0;
    }

    /// Boosting libraries begin a line with `[12]` or `12:` and a tab, and some loops with `[epoch, batch]`.
    void takeLeadingPlace()
    {
        const bool isBracketed = m_rest.starts_with('[');
        const std::string_view inner = m_rest.substr(isBracketed ? 1 : 0, 24);
        const std::size_t digits = countOfDigits(inner);
        const auto number = parseNumber(inner.substr(0, digits));
        const std::string_view after = inner.substr(digits);
        const bool isRound =
            isBracketed ? after.starts_with("]\t") || after.starts_with("]  ") : after.starts_with(":\t");
        const bool hasBatch =
            isBracketed && after.starts_with(", ") && parseInteger(trimmed(after.substr(1, after.find(']') - 1)));
        if (!number || !(isRound || hasBatch))
            return;
        (isRound ? m_line.step : m_line.epoch) = number;
        take(m_rest.find(isBracketed ? ']' : ':') + 1);
    }

    void setPhase(std::string_view word)
    {
        m_phase = word;
        m_line.phase = word;
    }

    /// As in `Epoch(val) [3]` and `loss (train) 0.5`.
    bool takePhaseInBrackets()
    {
        const std::size_t end = m_rest.substr(0, 12).find(')');
        if (end == std::string_view::npos || m_words.empty() || !isPhaseWord(m_rest.substr(0, end)))
            return false;
        setPhase(take(end + 1).substr(0, end));
        return true;
    }

    void takeWord()
    {
        const auto joins = [this](std::size_t i) {
            const bool nameGoesOn = i + 1 < m_rest.size() && (isLetter(m_rest[i + 1]) || isDigit(m_rest[i + 1]));
            return isLetter(m_rest[i]) || isDigit(m_rest[i]) || m_rest[i] == '_'
                   || (nameGoesOn && contains("/.-@'", m_rest.substr(i, 1)));
        };
        std::size_t length = 1;
        while (length < m_rest.size() && joins(length))
            ++length;
        const std::string_view word = take(length);
        if ((word == "tensor" || word == "Array" || word.starts_with("np.")) && skip("(")) {
            if (const std::size_t digits = lengthOfNumber(m_rest))
                takeNumber(digits);
            take(m_rest.find(')')); // its device and its type
            return;
        }
        if (isOneOf(word, {"is", "was", "reached"}))
            return;
        if (isOneOf(lowered(word), {"saving", "saved"}) && !m_line.values.empty()) // a file's name follows
            m_rest = {};
        if (m_isNamed)
            endPhrase();
        if (isPhaseWord(word))
            setPhase(word);
        // A line that begins by speaking of the best so far is about some earlier step.
        const bool hasNoNumberYet = m_line.values.empty() && !m_line.epoch && !m_line.step;
        m_line.isAboutTheBest = m_line.isAboutTheBest || (equalsLowered(word, "best") && hasNoNumberYet);
        if (isFiller(word))
            m_words.clear();
        else
            m_words.push_back(word);
    }

    void takeMark()
    {
        const char mark = take(1)[0];
        if (mark == '(' && takePhaseInBrackets())
            return;
        const bool isWideGap = mark == ' ' && m_rest.starts_with(' ') && !m_isNamed && !numberComesNext();
        const bool opensCount = mark == '[' && !m_words.empty() && axisOf(m_words.back());
        if (mark == ':' || mark == '=')
            m_isNamed = !m_words.empty();
        else if (isWideGap || !(opensCount || contains(" '\"#", {&mark, 1})))
            endPhrase();
    }

    bool numberComesNext() const { return lengthOfNumber(trimmed(m_rest.substr(0, 64))) > 0; }

    void endPhrase()
    {
        const auto isBest = [](std::string_view word) { return equalsLowered(word, "best"); };
        m_line.isAboutTheBest = m_line.isAboutTheBest || std::ranges::any_of(m_words, isBest);
        m_words.clear();
        m_isNamed = false;
    }

    /// Null if the word counts neither steps nor epochs.
    std::optional<double>* axisOf(std::string_view word)
    {
        const std::string name = lowered(word);
        if (isOneOf(name, {"epoch", "ep", "current_epoch"}))
            return &m_line.epoch;
        const bool isStep = RowTable::isAxis(name) || isOneOf(name, {"it", "num_timesteps", "timesteps", "updates"});
        return isStep && name != "epochs" ? &m_line.step : nullptr;
    }

    void takeNumber(std::size_t length)
    {
        std::string digits(take(length));
        std::optional<double>* axis = m_words.empty() ? nullptr : axisOf(m_words.back());
        const bool isPhaseAlone = m_words.size() == 1 && isPhaseWord(m_words[0]);
        if (isPhaseAlone && m_isNamed && m_rest.starts_with(" [")) // `Train: 2 [39/40]`
            axis = &m_line.epoch;
        const bool mayGoOn = !m_words.empty() && countOfDigits(digits) == digits.size();
        std::optional<double> value = mayGoOn ? takeCommas(digits, axis != nullptr) : parseNumber(digits);
        std::optional<double> whole;
        if (digitsFollow("/") && skip("/"))
            whole = parseNumber(take(lengthOfNumber(m_rest)));
        if (!takeUnit())
            value.reset();

        if (value && axis && !*axis)
            *axis = value;
        else if (value && whole && (m_words.empty() || isPhaseAlone || equalsLowered(m_words.back(), "batch"))
                 && !m_line.progress)
            m_line.progress = {*value, *whole};
        else if (value && !axis && !m_words.empty())
            addValue(*value, whole);
        m_words.clear();
        m_isNamed = false;
    }

    /// `1,000` is a thousand only in a count, or before a decimal point. Elsewhere it might be 1, and is left out.
    std::optional<double> takeCommas(std::string digits, bool isCount)
    {
        const std::size_t plain = digits.size();
        while (digits != "0" && digitsFollow(",") && countOfDigits(m_rest.substr(1)) == 3)
            digits += take(4).substr(1);
        const bool isGrouped = digits.size() > plain;
        if (isGrouped && !isCount && !digitsFollow("."))
            return std::nullopt;
        const bool hasDecimals = isGrouped ? digitsFollow(".") : !isCount && digitsFollow(",");
        if (hasDecimals) {
            take(1);
            digits.append(".").append(take(lengthOfNumber(m_rest)));
        }
        return parseNumber(digits);
    }

    /// Returns false if what follows makes the number part of a time, a date, a version or a word.
    bool takeUnit()
    {
        const bool goesOn = digitsFollow(":") || digitsFollow(".") || digitsFollow("-");
        const auto belongs = [goesOn](char c) {
            return isLetter(c) || c == '_' || (goesOn && (isDigit(c) || contains(":.-,", {&c, 1})));
        };
        const std::string_view unit = take(std::ranges::find_if_not(m_rest, belongs) - m_rest.begin());
        skip("%");
        return isOneOf(unit, {"", "s", "ms"});
    }

    /// In `Loss 0.52 (0.61)`, the second is the mean over the epoch so far.
    std::optional<double> takeMean()
    {
        if (!m_rest.starts_with(" ("))
            return std::nullopt;
        const std::string_view ahead = m_rest.substr(0, 32);
        const std::size_t end = ahead.find(')');
        const auto mean = end == std::string_view::npos ? std::nullopt : parseNumber(trimmed(ahead.substr(2, end - 2)));
        if (mean)
            take(end + 1);
        return mean;
    }

    void addValue(double value, std::optional<double> whole)
    {
        constexpr std::size_t mostWords = 3;
        const auto words = std::span(m_words).last(std::min(m_words.size(), mostWords));
        std::string name = join({words.begin(), words.end()}, " ");
        if (words.size() == 1 && isPhaseWord(name) && !m_measure.empty()) // `loss train 0.5 valid 0.6`
            name = m_measure + ' ' + name;
        else
            m_measure = words.size() > 1 && isPhaseWord(words.back()) ? words.front() : "";
        const bool isShare = whole && *whole > 0 && hasWord(name, {"acc", "accuracy"}) && wholeNumber(value);
        const bool isBookkeeping = hasWord(name, {"batch", "rank", "gpu", "eta"}) && !guessDirection(name);
        if (isBookkeeping || hasWord(name, {"best"}) || (whole && !isShare))
            return;
        const auto isTaken = [&] {
            return std::ranges::count(m_line.values, name, &std::pair<std::string, double>::first) > 0;
        };
        if (!m_phase.empty() && !namesAPhase(name) && (guessDirection(name) || isTaken()))
            name = std::string(m_phase) + ' ' + name;
        if (!isTaken())
            m_line.values.emplace_back(name, isShare ? 100 * value / *whole : takeMean().value_or(value));
    }

    std::string_view m_rest;
    PrintedLine m_line;
    std::vector<std::string_view> m_words; ///< those since the last number or separator
    bool m_isNamed = false;                ///< a colon or an equals sign has followed them
    std::string_view m_phase;
    std::string m_measure; ///< the last name, less its phase
};

} // namespace

std::size_t lengthOfNumber(std::string_view text)
{
    const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
    for (const std::string_view word : {"nan", "inf"}) {
        const std::size_t end = sign + word.size();
        if (equalsLowered(text.substr(sign, word.size()), word)
            && (text.size() == end || !(isLetter(text[end]) || text[end] == '_')))
            return end;
    }
    std::size_t length = sign + countOfDigits(text.substr(sign));
    if (text.substr(length).starts_with('.') && countOfDigits(text.substr(length + 1)) > 0)
        length += 1 + countOfDigits(text.substr(length + 1));
    if (length == sign)
        return 0;
    const std::string_view rest = text.substr(length);
    if (rest.size() < 2 || lowerOf(rest[0]) != 'e')
        return length;
    const std::size_t start = rest[1] == '-' || rest[1] == '+' ? 2 : 1;
    const std::size_t digits = countOfDigits(rest.substr(start));
    return digits > 0 ? length + start + digits : length;
}

std::string withoutTerminalCodes(std::string_view line)
{
    std::string plain;
    for (std::size_t i = 0; i < line.size(); ++i) {
        if (line.substr(i).starts_with("\x1b["))
            i = std::find_if(line.begin() + i + 2, line.end(), isLetter) - line.begin();
        else if (line[i] != '\b')
            plain += line[i];
    }
    return replaceAll(replaceAll(plain, "\xc2\xa0", " "), "\xe2\x88\x92", "-"); // a fixed space, and a true minus
}

PrintedLine parsePrintedLine(std::string_view line, std::string_view phase)
{
    return LineScanner(line, phase).scan();
}

} // namespace cairn
