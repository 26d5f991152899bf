// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/sbatch.h"

#include "base/text.h"

#include <algorithm>
#include <map>

namespace cairn {
namespace {

std::string_view nameOfOption(std::string_view option)
{
    return option.substr(0, option.starts_with("--") ? option.find('=') : 2);
}

std::string joinedOption(std::string_view name, std::optional<std::string_view> value)
{
    static const std::map<std::string_view, std::string_view> longNames{
        {"-A", "--account"},   {"-a", "--array"}, {"-C", "--constraint"}, {"-c", "--cpus-per-task"},
        {"-D", "--chdir"},     {"-G", "--gpus"},  {"-J", "--job-name"},   {"-M", "--clusters"},
        {"-p", "--partition"}, {"-q", "--qos"},   {"-t", "--time"},       {"-W", "--wait"}};
    if (longNames.contains(name))
        name = longNames.at(name);
    return fmt::format("{}{}{}", name, value && name.starts_with("--") ? "=" : "", value.value_or(""));
}

} // namespace

Result<SbatchOptions> parseSbatchOptions(const std::vector<std::string>& words)
{
    SbatchOptions options;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string_view word = trimmed(words[i]);
        if (word.size() < 2 || word[0] != '-' || word == "--" || printable(word) != word)
            return fail(ErrorKind::Usage, {}, "'{}' is not an option of sbatch, such as --partition=gpu", word);
        const bool isLong = word.starts_with("--");
        const std::size_t end = std::min(isLong ? word.find_first_of("= ") : 2, word.size());
        std::optional<std::string_view> value;
        if (end < word.size())
            value = trimmed(word.substr(isLong ? end + 1 : end));
        else if (i + 1 < words.size() && !words[i + 1].starts_with('-') && printable(words[i + 1]) == words[i + 1])
            value = words[++i];
        options.push_back(joinedOption(word.substr(0, end), value));

        const std::string_view name = nameOfOption(options.back());
        // sbatch takes any start of a name for the whole.
        const auto standsFor = [&](std::string_view whole) { return name.size() > 3 && whole.starts_with(name); };
        if (standsFor("--array"))
            return fail(ErrorKind::Usage, {}, "Cairn makes the array itself; --tasks limits its size");
        if (std::ranges::any_of(std::array{"--chdir", "--clusters", "--test-only", "--wait", "--wrap"}, standsFor))
            return fail(ErrorKind::Usage, {}, "with {}, Cairn could not follow the job", name);
    }
    return options;
}

SbatchOptions overlaid(const SbatchOptions& usual, const SbatchOptions& given)
{
    SbatchOptions options = usual;
    for (const std::string& option : given) {
        std::erase_if(options, [&](const std::string& other) { return nameOfOption(other) == nameOfOption(option); });
        if (option != std::string(nameOfOption(option)) + '=')
            options.push_back(option);
    }
    return options;
}

SbatchOptions lastingAmong(SbatchOptions options)
{
    std::erase_if(options, [](const std::string& option) {
        return !isOneOf(nameOfOption(option), {"--account", "--partition", "--time", "--gpus", "--gres", "--qos",
                                               "--mem", "--cpus-per-task", "--constraint"});
    });
    return options;
}

std::string sbatchValue(const SbatchOptions& options, std::string_view name)
{
    const auto found = std::ranges::find(options, name, nameOfOption);
    return found == options.end() ? std::string() : found->substr(std::min(name.size() + 1, found->size()));
}

std::string directivesFor(const SbatchOptions& options)
{
    std::string lines;
    for (const std::string& option : options) {
        const bool needsQuotes = option.find_first_of(" #'\"\\") != std::string::npos;
        const std::string escaped = replaceAll(replaceAll(option, "\\", "\\\\"), "\"", "\\\"");
        lines += needsQuotes ? fmt::format("#SBATCH \"{}\"\n", escaped) : fmt::format("#SBATCH {}\n", option);
    }
    return lines;
}

} // namespace cairn
