// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"

namespace cairn {

/// The user's own command, with `{checkpoint}`, `{step}` and `{out}` still in it.
class UserCommand {
public:
    /// Splits it into words as a shell would, expands nothing, and finds its program.
    static Result<UserCommand> parse(std::string_view text);

    bool uses(std::string_view placeholder) const;
    /// Whether it has a word such as `|`, which only a shell would act on.
    bool expectsShell() const;
    /// The same for the same words, however they are quoted.
    std::string digest() const;
    /// What is put in stays in its word, and is not searched again.
    Result<std::vector<std::string>> filledIn(const Path& checkpoint, std::optional<std::int64_t> step,
                                              const Path& out) const;

private:
    bool isScript(std::size_t word) const;

    std::vector<std::string> m_words;
    Path m_program;
};

/// Finds the last line of an output that is a JSON object, in bounded memory.
class ScoreCatcher {
public:
    void add(std::string_view output);
    /// Its numbers, with the keys of nested objects joined by `/`. Nothing if there was no such line.
    std::optional<Metrics> finish();

private:
    void endLine();

    std::string m_line;
    std::optional<Metrics> m_last;
};

} // namespace cairn
