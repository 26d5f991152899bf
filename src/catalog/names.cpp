// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/names.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view separators = "-_=.: ";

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

        if (!m_name.step && isOneOf(word, {"step", "globalstep", "gs", "iter", "iteration", "it", "update", "ba"}))
            return take(m_name.step, value, start, end, true);
        // A lone "e" is an epoch only where it cannot be the exponent in 1e4.
        if (!m_name.epoch
            && (isOneOf(word, {"epoch", "ep"})
                || (word == "e" && joined && (start < 2 || !isDigit(m_stem[start - 2])))))
            return take(m_name.epoch, value, start, end, true);
        if (!m_name.isNumbered() && isOneOf(word, {"checkpoint", "ckpt", "chkpt", "ckp", "snapshot"}))
            return take(m_name.counter, value, start, endOfTimestamp(start, end), true);
        if (m_name.isNumbered() && label == "-v" && end == m_stem.size()) { // added on a clash of names
            m_copied = end;
            return end;
        }

        const bool decimal = end + 1 < m_stem.size() && m_stem[end] == '.' && isDigit(m_stem[end + 1]);
        if (decimal)
            return readDecimal(label, start, endOfDigits(m_stem, end + 1));
        const std::size_t last = endOfTimestamp(start, end);
        if (!m_name.step && isOneOf(m_stem.substr(end), {"_steps", "-steps", "steps"}))
            return take(m_name.step, value, start, end, false);
        const bool closes =
            last == m_stem.size() || (isSeparator(m_stem[end]) && (start == 0 || isOneOf(word, {"model", "weights"})));
        if (m_name.isNumbered() && (end - start >= 6 || guessDirection(word))) { // a time, or a rounded score
            blank(start, last);
            return last;
        }
        if (!m_name.isNumbered() && closes && (!joined || isOneOf(word, {"model", "net", "weights"})))
            return take(m_name.counter, value, start, last, false);
        return last;
    }

    std::size_t readDecimal(std::string_view label, std::size_t start, std::size_t end)
    {
        const bool negative = label.ends_with("=-");
        const std::string metric = metricNamedBy(label.substr(0, label.size() - (negative ? 1 : 0)));
        const bool ranks = guessDirection(metric).has_value();
        if (ranks)
            m_name.metrics[metric] = parseNumber(m_stem.substr(start, end - start)).value_or(0) * (negative ? -1 : 1);
        // Any other fraction before the step is a setting, which tells one series from another.
        if (ranks || (m_name.isNumbered() && (metric.empty() || label.ends_with('='))))
            blank(start - (negative ? 1 : 0), end);
        return end;
    }

    /// Takes in the time after a date, as in 20260310_001235.
    std::size_t endOfTimestamp(std::size_t start, std::size_t end) const
    {
        const bool timeFollows = end - start == 8 && end < m_stem.size() && isSeparator(m_stem[end])
                                 && endOfDigits(m_stem, end + 1) == end + 7;
        return timeFollows ? end + 7 : end;
    }

    std::string wordBefore(std::size_t at) const
    {
        const std::size_t end = at > 0 && isSeparator(m_stem[at - 1]) ? at - 1 : at;
        return end > 0 && isLetter(m_stem[end - 1]) ? wordsOf(m_stem.substr(0, end)).back() : std::string();
    }

    std::size_t take(std::optional<std::int64_t>& field, std::optional<std::int64_t> value, std::size_t start,
                     std::size_t end, bool labelled)
    {
        if (endOfDigits(m_stem, start) == end)
            field = value;
        else
            m_name.counter = *value * 1'000'000 + *parseInteger(m_stem.substr(end - 6, 6));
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
    return contains(stem, "-of-")
           || hasWord(stem,
                      {"data",  "dataset", "batch",  "chunk",       "embedding", "embeddings",  "emb",     "features",
                       "feats", "latents", "preds",  "predictions", "logits",    "activations", "samples", "sample",
                       "cache", "tokens",  "buffer", "labels",      "images",    "outputs",     "results", "grads"})
           || (!words.empty() && !parseName(stem).labelled
               && isOneOf(words.back(), {"shard", "part", "rank", "layer", "seed", "fold", "run", "trial", "version",
                                         "v", "exp", "split", "client", "consolidated", "dim", "size", "bs", "lr"}));
}

bool isCheckpointContainer(std::string_view folderName)
{
    return isOneOf(lowered(folderName), {"checkpoints", "checkpoint", "ckpts", "ckpt", "chkpts", "weights", "models",
                                         "model", "saved_models", "saves", "snapshots", "artifacts"});
}

bool isLogContainer(std::string_view folderName)
{
    return isOneOf(lowered(folderName), {"logs", "log", "tb", "tensorboard", "tb_logs", "lightning_logs", "train",
                                         "validation", "val", "eval", "runs", "wandb", "metrics", "summaries"});
}

} // namespace cairn
