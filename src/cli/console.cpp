// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/console.h"

#include "base/text.h"

#include <unistd.h>

#include <array>
#include <cmath>
#include <utility>

namespace cairn::cli {
namespace {

void makeStrict(Json& value)
{
    if (value.is_structured()) {
        for (Json& item : value)
            makeStrict(item);
    } else if (value.is_number_float() && !std::isfinite(value.get<double>())) {
        value = formatNumber(value.get<double>());
    }
}

std::string strictText(Json value)
{
    makeStrict(value);
    return value.dump(2, ' ', true, Json::error_handler_t::replace);
}

void put(std::FILE* stream, std::string_view text)
{
    std::fwrite(text.data(), 1, text.size(), stream);
}

std::string_view nameOfKind(ErrorKind kind)
{
    // In the order of the enumeration.
    constexpr auto names = std::to_array<std::string_view>(
        {"corrupt", "unsupported", "unreadable", "not-found", "no-space", "refused", "usage", "engine", "cancelled"});
    return names.at(std::size_t(kind));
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

std::string Console::spell(const Path& path) const
{
    for (const auto& [given, real] : m_spellings) {
        if (path == real)
            return given;
        if (isWithin(path, real))
            return given == "." ? relativePath(path, real) : given / relativePath(path, real);
    }
    const bool userIsRelative = !m_spellings.empty() && m_spellings[0].first.is_relative();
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

void Console::writeJson(Json document)
{
    write(strictText(std::move(document)) + '\n');
}

void Console::writeJson(Json document, std::string_view key, std::string_view brackets,
                        const std::vector<std::string>& items)
{
    const std::string rest = strictText(std::move(document));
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

Json Console::report(const std::vector<Error>& problems)
{
    Json list = Json::array();
    for (const Error& problem : problems) {
        warn(problem);
        list.push_back(toJson(problem));
    }
    return list;
}

void Console::showProgress(const Progress& progress)
{
    if (!progress.notice.empty())
        warn(progress.notice);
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

Json Console::toJson(const Error& error) const
{
    return {{"kind", nameOfKind(error.kind)},
            {"path", error.path.empty() ? Json() : Json(spell(error.path))},
            {"message", error.cause}};
}

std::string jsonItem(Json value)
{
    return replaceAll(strictText(std::move(value)), "\n", "\n    ");
}

Json toJson(const Scalar& value)
{
    return std::visit([](const auto& inner) { return Json(inner); }, value);
}

Json toJson(const std::vector<StoredValue>& values)
{
    Json object = Json::object();
    for (const StoredValue& stored : values)
        object[stored.name] = toJson(stored.value);
    return object;
}

Json toJson(std::string_view series, const Evidence& evidence)
{
    constexpr std::array standings{"saves", "unread", "unknown", "not-saves"};
    return {{"name", series},
            {"standing", standings.at(std::size_t(evidence.standing))},
            {"evidence", evidence.why},
            {"marked", evidence.isChosen}};
}

Json toJson(const std::vector<Finding>& findings)
{
    Json list = Json::array();
    for (const Finding& finding : findings) {
        list.push_back({{"code", finding.code},
                        {"message", finding.message},
                        {"severity", finding.verdict == Verdict::Ok ? "note" : nameOf(finding.verdict)}});
        if (!finding.tensor.empty())
            list.back()["tensor"] = finding.tensor;
    }
    return list;
}

Json wholeIfPossible(double number)
{
    const auto whole = wholeNumber(number);
    return whole ? Json(*whole) : Json(number);
}

std::string shown(const std::optional<double>& number)
{
    return number ? formatNumber(*number) : "";
}

} // namespace cairn::cli
