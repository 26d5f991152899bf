// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/names.h"

#include "base/text.h"
#include "catalog/inference/vocabulary.h"
#include "formats/roles.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view separators = "-_=.:+ ";

bool isSeparator(char c)
{
    return contains(separators, {&c, 1});
}

std::size_t endOfDigits(std::string_view text, std::size_t at)
{
    while (at < text.size() && isDigit(text[at]))
        ++at;
    return at;
}

/// The metric whose name ends `label`: "val_loss" for "-val_loss=".
std::string metricNamedBy(std::string_view label)
{
    const bool assigned = label.ends_with('=');
    label = label.substr(0, label.find_last_not_of(separators) + 1);
    label.remove_prefix(label.find_last_of("-=. ") + 1);
    label.remove_prefix(std::min(label.find_first_not_of('_'), label.size()));
    if (assigned)
        return std::string(label);
    // Without a "=", what precedes the metric is part of it only if it names a split.
    const auto words = split(label, '_');
    const bool qualified =
        words.size() > 1 && isOneOf(words[words.size() - 2], {"val", "valid", "eval", "test", "train"});
    return std::string(
        label.substr(label.size() - words.back().size() - (qualified ? words[words.size() - 2].size() + 1 : 0)));
}

class NameParser {
public:
    explicit NameParser(std::string_view stem)
        : m_stem(stem)
    {
    }

    ParsedName parse()
    {
        for (std::size_t at = 0; at < m_stem.size();)
            at = isDigit(m_stem[at]) ? readNumber(at) : at + 1;
        m_name.series += m_stem.substr(m_copied);
        return m_name;
    }

private:
    /// Returns where the number ends.
    std::size_t readNumber(std::size_t start)
    {
        const std::string_view label = m_stem.substr(m_copied, start - m_copied);
        const std::size_t end = endOfDigits(m_stem, start);
        const auto value = parseInteger(m_stem.substr(start, std::min<std::size_t>(end - start, 18)));
        const std::string word = wordBefore(start);
        const bool joined = start > 0 && !isSeparator(m_stem[start - 1]);

        if (const std::size_t date = endOfDate(start, end); date != end)
            return readDate(start, date);
        if (!m_name.step && isOneOf(word, {"step", "globalstep", "gs", "iter", "iteration", "it", "update", "ba"}))
            return takeScaled(m_name.step, start, true);
        if (!m_name.epoch && (isOneOf(word, {"epoch", "ep"}) || (word == "e" && joined && standsApart(start - 1, end))))
            return take(m_name.epoch, value, start, end, true);
        if (!m_name.isNumbered() && isOneOf(word, {"checkpoint", "ckpt", "chkpt", "ckp", "snapshot"}))
            return takeScaled(m_name.counter, start, true);
        if (m_name.isNumbered() && label == "-v" && end == m_stem.size()) { // added on a clash of names
            m_copied = end;
            return end;
        }

        if (const std::size_t decimal = endOfDecimal(end);
            decimal != end || (m_name.isNumbered() && guessDirection(word)))
            return readDecimal(label, start, decimal);
        if (!m_name.step && isOneOf(m_stem.substr(end), {"_steps", "-steps", "steps"}))
            return take(m_name.step, value, start, end, false);
        if (start == 0 && m_stem.substr(end) == "epoch") // as ESPnet writes
            return take(m_name.epoch, value, start, end, true);
        if (m_name.isNumbered() && end - start >= 6) // a time
            return readDate(start, end);
        // Of two bare numbers the first may be a shard, and the last is the one that counts.
        const bool leads = end < m_stem.size() && isSeparator(m_stem[end])
                           && (start == 0 || isOneOf(word, {"model", "weights"})) && !endsInInteger();
        const bool closes = end == m_stem.size() || isOneOf(m_stem.substr(end), {"k", "K"});
        if (!m_name.isNumbered() && (closes || leads) && (!joined || isOneOf(word, {"model", "net", "weights"}))) {
            m_name.padded = end - start >= 6 && m_stem[start] == '0';
            return takeScaled(m_name.counter, start, false);
        }
        return end;
    }

    /// A lone "e" is an epoch in `G_e5` and `e5s200`, but not as the exponent in 1e4 or in a hash such as e5a3f9.
    bool standsApart(std::size_t start, std::size_t end) const
    {
        const bool stepFollows = m_stem.substr(end).starts_with('s') && endOfDigits(m_stem, end + 1) > end + 1;
        return (start == 0 || !isDigit(m_stem[start - 1]))
               && (end == m_stem.size() || !isLetter(m_stem[end]) || stepFollows);
    }

    bool endsInInteger() const
    {
        const std::size_t before = m_stem.find_last_not_of("0123456789");
        return before + 1 < m_stem.size() && (m_stem[before] == '_' || m_stem[before] == '-');
    }

    /// Past the fraction and exponent that follow the digits ending at `end`, if there are any.
    std::size_t endOfDecimal(std::size_t end) const
    {
        for (const std::string_view mark : {".", "e-"}) {
            if (const std::size_t from = end + mark.size();
                m_stem.substr(end).starts_with(mark) && endOfDigits(m_stem, from) > from)
                end = endOfDigits(m_stem, from);
        }
        return end;
    }

    /// Past a date such as 2024-12-30 or 20260310_001235, with any time that follows it.
    std::size_t endOfDate(std::size_t start, std::size_t end) const
    {
        const auto next = [&](std::size_t at, std::size_t digits) {
            return at < m_stem.size() && (isSeparator(m_stem[at]) || m_stem[at] == 'T')
                   && endOfDigits(m_stem, at + 1) == at + 1 + digits;
        };
        std::size_t last = end;
        if (end - start == 4 && m_stem.substr(start, 2) == "20" && next(end, 2) && next(end + 3, 2)) {
            for (int field = 0; field < 5 && next(last, 2); ++field)
                last += 3;
        }
        return (end - start == 8 || last - start == 10) && next(last, 6) ? last + 7 : last;
    }

    /// A date orders the saves if nothing else does.
    std::size_t readDate(std::size_t start, std::size_t end)
    {
        std::string digits;
        std::ranges::copy_if(m_stem.substr(start, end - start), std::back_inserter(digits), isDigit);
        digits.resize(14, '0');
        m_name.stamped = m_name.isNumbered();
        m_name.labelled = m_name.labelled || isOneOf(wordBefore(start), {"checkpoint", "ckpt"});
        if (!m_name.isNumbered())
            m_name.counter = parseInteger(digits);
        blank(start, end);
        return end;
    }

    /// Takes 900, 900k or 1.5M.
    std::size_t takeScaled(std::optional<std::int64_t>& field, std::size_t start, bool labelled)
    {
        const std::size_t digits = endOfDigits(m_stem, start);
        const std::size_t end = endOfDecimal(digits);
        const bool alone = end < m_stem.size() && (end + 1 == m_stem.size() || !isLetter(m_stem[end + 1]));
        if (!alone || !contains("kKM", m_stem.substr(end, 1)))
            return take(field, parseInteger(m_stem.substr(start, std::min<std::size_t>(digits - start, 18))), start,
                        digits, labelled);
        const double number =
            parseNumber(m_stem.substr(start, end - start)).value_or(0) * (m_stem[end] == 'M' ? 1e6 : 1e3);
        return take(field, wholeNumber(std::round(number)), start, end + 1, labelled);
    }

    std::size_t readDecimal(std::string_view label, std::size_t start, std::size_t end)
    {
        const bool negative = label.ends_with("=-");
        std::string metric = metricNamedBy(label.substr(0, label.size() - (negative ? 1 : 0)));
        const bool ranks = guessDirection(metric).has_value();
        // Ignite keeps the highest score, so its users negate a loss.
        const bool negated =
            negative && guessDirection(metric) == Direction::Min
            && (metric.starts_with("neg_") || (!m_name.step && !m_name.epoch && hasWord(m_stem, {"best"})));
        metric.erase(0, negated && metric.starts_with("neg_") ? 4 : 0);
        if (ranks)
            m_name.metrics[metric] =
                parseNumber(m_stem.substr(start, end - start)).value_or(0) * (negative && !negated ? -1 : 1);
        // Any other fraction before the step is a setting, which tells one series from another.
        if (ranks || (m_name.isNumbered() && (metric.empty() || label.ends_with('='))))
            blank(start - (negative ? 1 : 0), end);
        return end;
    }

    std::string wordBefore(std::size_t at) const
    {
        const std::size_t end = at > 0 && isSeparator(m_stem[at - 1]) ? at - 1 : at;
        return end > 0 && isLetter(m_stem[end - 1]) ? wordsOf(m_stem.substr(0, end)).back() : std::string();
    }

    std::size_t take(std::optional<std::int64_t>& field, std::optional<std::int64_t> value, std::size_t start,
                     std::size_t end, bool labelled)
    {
        field = value;
        m_name.labelled = m_name.labelled || labelled;
        blank(start, end);
        return end;
    }

    void blank(std::size_t start, std::size_t end)
    {
        m_name.series.append(m_stem.substr(m_copied, start - m_copied)).append("*");
        m_copied = end;
    }

    std::string_view m_stem;
    std::size_t m_copied = 0;
    ParsedName m_name;
};

} // namespace

ParsedName parseName(std::string_view stem)
{
    return NameParser(stem).parse();
}

std::optional<CheckpointKind> copyKindOf(std::string_view stem)
{
    if (hasWord(stem, {"best", "bestmodel"}))
        return CheckpointKind::BestCopy;
    if (hasWord(stem, {"last", "latest"}) || isOneOf(lowered(stem), {"checkpoint", "ckpt"}))
        return CheckpointKind::LastCopy;
    if (hasWord(stem, {"final"}))
        return CheckpointKind::Export;
    return std::nullopt;
}

bool namesModel(std::string_view stem)
{
    return hasWord(
        stem, {"model",  "models", "net",   "network",   "weights", "state",         "params",     "g",     "d",
               "netg",   "netd",   "gen",   "generator", "disc",    "discriminator", "ema",        "actor", "critic",
               "policy", "agent",  "optim", "optimizer", "opt",     "scheduler",     "checkpoint", "ckpt"});
}

bool namesSomethingElse(std::string_view stem)
{
    const std::vector<std::string> words = wordsOf(stem);
    const ParsedName name = parseName(stem);
    // `style_v2-000001`, and Lightning's `best-v1`
    const bool followsAVersion =
        !words.empty() && words.back() == "v" && (name.padded || (copyKindOf(stem) && contains(stem, "-v")));
    return contains(stem, "-of-") || namesData(stem) || hasWord(stem, {"batch", "samples", "tokens"})
           || (!words.empty() && !name.labelled && !followsAVersion
               && isOneOf(words.back(), {"shard", "part", "rank", "layer", "seed", "fold", "run", "trial", "version",
                                         "v", "exp", "split", "client", "consolidated", "dim", "size", "bs", "lr"}));
}

bool numbersPartsOfASave(std::string_view series)
{
    return isOneOf(series,
                   {"model_*", "pytorch_model_*", "pytorch_model_fsdp_*", "custom_checkpoint_*", "dl_state_dict_*"});
}

bool isCheckpointContainer(std::string_view folderName)
{
    return isOneOf(lowered(folderName), {"checkpoints", "checkpoint", "ckpts", "ckpt", "chkpts", "weights", "models",
                                         "model", "saved_models", "saves", "save", "snapshots", "artifacts"});
}

bool mayHoldOutput(std::string_view folderName)
{
    return isCheckpointContainer(folderName)
           || hasWord(folderName, {"checkpoints", "ckpts", "out", "output", "outputs", "results", "scratch", "save"});
}

bool namesTrainerState(std::string_view fileName)
{
    const std::string_view stem = stemOf(fileName);
    const bool namesMeasurements =
        hasWord(stem, {"metrics", "losses", "stats", "history", "log", "logs", "results", "args", "config"});
    if (namesMeasurements || roleOfFile(fileName) == Role::Weights)
        return false;
    const bool isRandomState = hasWord(stem, {"random"}) && hasWord(stem, {"state", "states"});
    return roleOfFile(fileName) == Role::Optimizer || isRandomState
           || hasWord(stem, {"scheduler", "schedulers", "sched", "rng", "scaler", "sampler", "dataloader"});
}

bool isLogContainer(std::string_view folderName)
{
    return isOneOf(lowered(folderName), {"logs", "log", "tb", "tensorboard", "tb_logs", "lightning_logs", "runs",
                                         "wandb", "metrics", "summaries"});
}

} // namespace cairn
