// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/task.h"
#include "cli/documents.h"

#include <chrono>

namespace cairn::cli {

/// Standard output carries the result; standard error carries messages and progress.
class Console {
public:
    Console();

    /// Makes paths at and beneath `real` print the way the user wrote `given`.
    void addSpelling(const Path& given, const Path& real);
    /// As it was added; empty if it was not.
    Path realPathOf(const Path& given) const;
    /// A form of `path` that opens from the working directory.
    std::string spell(const Path& path) const;

    /// Text that is already safe to print, such as a Table's.
    void write(std::string_view text);
    /// One line, made printable.
    void line(std::string_view text);
    void writeJson(const Json& document);
    /// For a result too large to hold as a Json. `document`, which is not empty, gains the member `key`: a list or an
    /// object, by `brackets`, of `items` that are JSON text already.
    void writeJson(const Json& document, std::string_view key, std::string_view brackets,
                   const std::vector<std::string>& items);
    void warn(std::string_view text);
    void warn(const Error& error);
    /// Warns of each, and returns them for the JSON.
    Problems report(const std::vector<Error>& problems);

    /// Draws a bar if standard error is a terminal.
    void showProgress(const Progress& progress);
    void clearProgress();

    ProblemDocument documentOf(const Error& error) const;

private:
    std::vector<std::pair<Path, Path>> m_spellings;
    bool m_isTerminal;
    bool m_barShown = false;
    std::chrono::steady_clock::time_point m_lastDrawn = std::chrono::steady_clock::now();
};

/// Indented to be one of the items of writeJson().
std::string jsonItem(const Json& value);

/// For a cell of a table.
std::string shown(const std::optional<double>& number);

} // namespace cairn::cli
