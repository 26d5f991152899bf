// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/evaluate/command.h"

#include "base/digest.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t longestScoreLine = MiB;
constexpr std::size_t mostScores = 1000;

/// wordexp() would also expand, and refuses braces.
Result<std::vector<std::string>> splitIntoWords(std::string_view text)
{
    std::vector<std::string> words;
    bool isInWord = false;
    char quote = '\0';
    for (std::size_t i = 0; i < text.size(); ++i) {
        const std::string_view here = text.substr(i, 1);
        const std::string_view next = text.substr(i + 1, 1);
        const bool escapes = here == "\\" && !next.empty() && (!quote || (quote == '"' && contains("\"\\$`\n", next)));
        if (escapes && next == "\n") {
            ++i;
            continue;
        }
        if (!quote && contains(" \t\r\n", here)) {
            isInWord = false;
            continue;
        }
        if (!std::exchange(isInWord, true))
            words.emplace_back();
        if (escapes)
            words.back() += text[++i];
        else if (quote ? text[i] == quote : contains("'\"", here))
            quote = quote ? '\0' : text[i];
        else
            words.back() += here;
    }
    if (quote)
        return fail(ErrorKind::Usage, {}, "the command has a {} that is never closed", quote);
    return words;
}

bool isInertInShell(std::string_view text)
{
    return std::ranges::all_of(text,
                               [](char c) { return isLetter(c) || isDigit(c) || contains("/._-=+,:@%", {&c, 1}); });
}

void addScoresIn(const Json& object, const std::string& prefix, Metrics& metrics)
{
    constexpr std::size_t longestName = 200;
    for (const auto& [key, value] : object.items()) {
        if (prefix.size() + key.size() > longestName || metrics.size() >= mostScores)
            continue;
        if (value.is_number())
            metrics[prefix + key] = value.get<double>();
        else if (value.is_object())
            addScoresIn(value, prefix + key + '/', metrics);
    }
}

} // namespace

Result<UserCommand> UserCommand::parse(std::string_view text)
{
    UserCommand command;
    command.m_words = CAIRN_TRY(splitIntoWords(text));
    if (command.m_words.empty() || text.find('\0') != std::string_view::npos)
        return fail(ErrorKind::Usage, {}, "give a command, such as: python evaluate.py {{checkpoint}}");
    const std::string& name = command.m_words[0];
    if (containsAny(name, {"{checkpoint}", "{step}", "{out}"}))
        return fail(ErrorKind::Usage, {}, "the command must begin with a program of your own, and not with {}", name);
    command.m_program = contains(name, "/") ? absolutePath(name) : findProgram(name).value_or(Path());
    if (command.m_program.empty())
        return fail(ErrorKind::NotFound, name, "there is no such program on the PATH{}",
                    contains(name, "=") ? "; to set a variable, begin the command with env" : "");
    return command;
}

bool UserCommand::uses(std::string_view placeholder) const
{
    return std::ranges::any_of(m_words, [&](const std::string& word) { return contains(word, placeholder); });
}

bool UserCommand::expectsShell() const
{
    return std::ranges::any_of(m_words, [](const std::string& word) {
        return isOneOf(word, {"|", ">", ">>", "<", "2>", "2>&1", "&&", "||", ";"}) || word.starts_with("~/");
    });
}

std::string UserCommand::digest() const
{
    FastDigest digest;
    for (const std::string& word : m_words)
        digest.add(word + '\0');
    return digest.hex();
}

/// Whether it is the text that follows a shell's `-c`.
bool UserCommand::isScript(std::size_t word) const
{
    const auto isShell = [](const std::string& name) {
        return isOneOf(nameOf(name), {"sh", "bash", "dash", "zsh", "ksh", "fish"});
    };
    const std::string& option = m_words[word - 1];
    return option.starts_with('-') && !option.starts_with("--") && contains(option, "c")
           && std::ranges::any_of(std::span(m_words).first(word), isShell);
}

Result<std::vector<std::string>> UserCommand::filledIn(const Path& checkpoint, std::optional<std::int64_t> step,
                                                       const Path& out) const
{
    if (!step && uses("{step}"))
        return fail(ErrorKind::Refused, checkpoint, "the command uses {{step}}, and its step is not known");
    const std::map<std::string_view, std::string> values{
        {"{checkpoint}", checkpoint}, {"{step}", std::to_string(step.value_or(0))}, {"{out}", out}};
    std::vector<std::string> words{m_program};
    for (std::size_t i = 1; i < m_words.size(); ++i) {
        std::string& filled = words.emplace_back();
        for (std::string_view rest = m_words[i]; !rest.empty();) {
            const auto found =
                std::ranges::find_if(values, [&](const auto& value) { return rest.starts_with(value.first); });
            const bool isPlaceholder = found != values.end();
            if (isPlaceholder && isScript(i) && !isInertInShell(found->second))
                return fail(ErrorKind::Refused, checkpoint,
                            "a shell would read its path as code; pass it as an argument: sh -c '… \"$1\"' sh {}",
                            found->first);
            filled += isPlaceholder ? found->second : rest.substr(0, 1);
            rest.remove_prefix(isPlaceholder ? found->first.size() : 1);
        }
    }
    return words;
}

void ScoreCatcher::add(std::string_view output)
{
    for (const char c : output) {
        if (c == '\n' || c == '\r') // a progress bar ends in either
            endLine();
        else if (m_line.size() < longestScoreLine)
            m_line += c;
    }
}

void ScoreCatcher::endLine()
{
    const std::string line = std::exchange(m_line, {});
    if (!trimmed(line).starts_with('{'))
        return;
    if (const auto object = parseJson(line, {}))
        addScoresIn(*object, "", m_last.emplace());
}

std::optional<Metrics> ScoreCatcher::finish()
{
    endLine();
    return m_last;
}

} // namespace cairn
