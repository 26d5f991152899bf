// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/console.h"

#include "base/text.h"

#include <unistd.h>

#include "api/values/address.h"
#include <utility>

namespace cairn::cli {
namespace {

std::string indented(const Json& value)
{
    return value.dump(2, ' ', true, Json::error_handler_t::replace);
}

void put(std::FILE* stream, std::string_view text)
{
    std::fwrite(text.data(), 1, text.size(), stream);
}

} // namespace

Console::Console()
    : m_isTerminal(::isatty(STDERR_FILENO) != 0)
{
}

void Console::addSpelling(const Path& given, const Path& real)
{
    m_spellings.emplace_back(given, real);
}

Path Console::realPathOf(const Path& given) const
{
    const auto found = std::ranges::find(m_spellings, given, &std::pair<Path, Path>::first);
    return found == m_spellings.end() ? Path() : found->second;
}

std::string Console::spell(const Path& path) const
{
    for (const auto& [given, real] : m_spellings) {
        if (path == real)
            return given;
        if (isWithin(path, real))
            return given == "." ? relativePath(path, real) : given / relativePath(path, real);
    }
    const bool userIsRelative =
        !m_spellings.empty() && m_spellings[0].first.is_relative() && !isRemote(m_spellings[0].first);
    return userIsRelative && isWithin(path, absolutePath(".")) ? relativePath(path, absolutePath(".")) : path;
}

void Console::write(std::string_view text)
{
    clearProgress();
    put(stdout, text);
}

void Console::line(std::string_view text)
{
    write(printable(text) + '\n');
}

void Console::writeJson(const Json& document)
{
    write(indented(document) + '\n');
}

void Console::writeJson(const Json& document, std::string_view key, std::string_view brackets,
                        const std::vector<std::string>& items)
{
    const std::string rest = indented(document);
    write(fmt::format("{{\n  \"{}\": {}", key, brackets[0]));
    for (const std::string& item : items) {
        write(&item == items.data() ? "\n    " : ",\n    ");
        write(item);
    }
    write(fmt::format("{}{},{}\n", items.empty() ? "" : "\n  ", brackets[1], rest.substr(1)));
}

void Console::warn(std::string_view text)
{
    clearProgress();
    std::fflush(stdout);
    put(stderr, "cairnctl: " + printable(text) + '\n');
}

void Console::warn(const Error& error)
{
    warn(Error{error.kind, spell(error.path), error.cause}.text());
}

Problems Console::report(const std::vector<Error>& problems)
{
    Problems list;
    for (const Error& problem : problems) {
        warn(problem);
        list.push_back(documentOf(problem));
    }
    return list;
}

void Console::showProgress(const Progress& progress)
{
    if (progress.notice)
        warn(progress.notice->text);
    if (!m_isTerminal)
        return;
    const auto time = std::chrono::steady_clock::now();
    if (time - m_lastDrawn < std::chrono::milliseconds(150))
        return;
    m_lastDrawn = time;
    m_barShown = true;
    std::string bar;
    if (progress.total > 0) {
        constexpr std::size_t width = 20;
        const double share = double(progress.done) / double(progress.total);
        bar = fmt::format("[{:<{}}] {:3.0f}% ", std::string(std::size_t(share * width), '#'), width, 100 * share);
    }
    put(stderr, "\r\x1b[K" + bar + printable(progress.activity.substr(0, 50)));
}

void Console::clearProgress()
{
    if (std::exchange(m_barShown, false))
        put(stderr, "\r\x1b[K");
}

ProblemDocument Console::documentOf(const Error& error) const
{
    return {
        .kind = error.kind, .path = error.path.empty() ? OptionalText() : spell(error.path), .message = error.cause};
}

std::string jsonItem(const Json& value)
{
    return replaceAll(indented(value), "\n", "\n    ");
}

std::string shown(const std::optional<double>& number)
{
    return number ? formatNumber(*number) : "";
}

} // namespace cairn::cli
