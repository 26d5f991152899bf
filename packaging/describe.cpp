// SPDX-License-Identifier: GPL-3.0-or-later
// Writes cairnctl's man page and completions from its own list of verbs, so that none can fall behind.
#include "base/text.h"
#include "cli/commandline.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <utility>

namespace cairn::cli {
namespace {

std::string roff(std::string_view text)
{
    return replaceAll(replaceAll(text, "\\", "\\e"), "-", "\\-");
}

/// With that of its family before it.
std::string fullName(const VerbHelp& verb, std::string_view separator = " ")
{
    return verb.family.empty() ? verb.name : fmt::format("{}{}{}", verb.family, separator, verb.name);
}

/// With no family, the verbs at the top.
std::vector<const VerbHelp*> membersOf(const std::vector<VerbHelp>& verbs, std::string_view family)
{
    std::vector<const VerbHelp*> members;
    for (const VerbHelp& verb : verbs) {
        if (verb.family == family)
            members.push_back(&verb);
    }
    return members;
}

/// The words that it takes, with spaces between; empty if it takes any.
std::string choicesOf(const OptionHelp& option)
{
    if (option.flags.back() == "--device")
        return "auto cpu cuda";
    return option.value.starts_with('{') ? replaceAll(option.value.substr(1, option.value.size() - 2), ",", " ") : "";
}

std::string manual(const std::vector<VerbHelp>& verbs)
{
    std::string page;
    std::string group;
    for (const VerbHelp& verb : verbs) {
        if (std::exchange(group, verb.group) != verb.group)
            page += fmt::format(".SS {}\n", verb.group);
        std::string operands;
        std::string options;
        for (const OptionHelp& option : verb.options) {
            if (option.flags.empty())
                operands +=
                    fmt::format(" \\fI{}\\fR{}", roff(option.isRequired ? option.value : '[' + option.value + ']'),
                                option.repeats ? "..." : "");
            else if (!isOneOf(option.flags.back(),
                              {"--help", "--json", "--yes", "--settle", "--device", "--engine", "--threads"}))
                options += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n\\&{}{}\n", roff(join(option.flags, ", ")),
                                       roff(option.value), roff(option.text), option.isRequired ? " (required)" : "");
        }
        page += fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n", fullName(verb), operands, roff(verb.text));
        if (!options.empty())
            page += ".RS\n" + options + ".RE\n";
    }
    return page;
}

std::string bashCompletion(const std::vector<VerbHelp>& verbs)
{
    const auto namesIn = [&](std::string_view family) {
        std::vector<std::string> names;
        for (const VerbHelp* member : membersOf(verbs, family))
            names.push_back(member->name);
        return join(names, " ");
    };
    std::string cases;
    for (const VerbHelp& verb : verbs) {
        const std::string name = fullName(verb, "/");
        std::vector<std::string> flags;
        for (const OptionHelp& option : verb.options) {
            if (option.flags.empty())
                continue;
            flags.push_back(option.flags.back());
            if (option.value.starts_with('{'))
                cases += fmt::format("    {}:{}:*) words='{}' ;;\n", name, flags.back(), choicesOf(option));
        }
        if (const std::string members = namesIn(name); !members.empty())
            cases += fmt::format("    {}:*) words='{}' ;;\n", name, members);
        else
            cases += fmt::format("    {}:*:-*) words='{}' ;;\n", name, join(flags, " "));
    }
    return cases + fmt::format("    :*) words='{} --help --version' ;;\n", namesIn(""));
}

/// In single quotes, which zsh and fish both let be broken off.
std::string inQuotes(std::string_view text)
{
    return '\'' + replaceAll(text, "'", "'\\''") + '\'';
}

std::string zshFlag(const OptionHelp& option)
{
    const std::string help = replaceAll(replaceAll(replaceAll(option.text, "[", "("), "]", ")"), ":", "\\:");
    const std::string choices = choicesOf(option);
    const std::string values = choices.empty() ? ":value:_files" : fmt::format(":value:({})", choices);
    return inQuotes(fmt::format("{}{}[{}]{}", option.repeats ? "*" : "", option.flags.back(), help,
                                option.value.empty() ? "" : values));
}

std::string zshCompletion(const std::vector<VerbHelp>& verbs)
{
    const auto caseFor = [&](const std::string& name, const std::vector<OptionHelp>& options) {
        std::vector<std::string> words;
        for (const VerbHelp* member : membersOf(verbs, name))
            words.push_back(inQuotes(member->name + ':' + member->text));
        const bool isFamily = !words.empty();
        for (const OptionHelp& option : options) {
            if (!isFamily && !option.flags.empty())
                words.push_back(zshFlag(option));
        }
        return fmt::format("    '{}') {}=(\n        {}) ;;\n", name, isFamily ? "verbs" : "flags",
                           join(words, "\n        "));
    };
    std::string cases = caseFor("", {});
    for (const VerbHelp& verb : verbs)
        cases += caseFor(fullName(verb), verb.options);
    return cases;
}

std::string fishCompletion(const std::vector<VerbHelp>& verbs)
{
    std::string lines;
    for (const VerbHelp& verb : verbs) {
        lines += fmt::format("complete -c cairnctl -n '__cairnctl_at {}' -f -a {} -d {}\n", verb.family, verb.name,
                             inQuotes(verb.text));
        for (const OptionHelp& option : verb.options) {
            if (option.flags.empty())
                continue;
            const std::string choices = choicesOf(option);
            const std::string values = choices.empty() ? " -r" : " -x -a " + inQuotes(choices);
            lines +=
                fmt::format("complete -c cairnctl -n '__cairnctl_in {}' -l {}{} -d {}\n", fullName(verb),
                            option.flags.back().substr(2), option.value.empty() ? "" : values, inQuotes(option.text));
        }
    }
    return lines;
}

/// Copies `pattern` to `output`, with `text` in place of the line that ends in @VERBS@.
bool expand(const char* pattern, const char* output, const std::string& text)
{
    std::ifstream in(pattern);
    std::ofstream out(output);
    for (std::string line; std::getline(in, line);)
        out << (line.ends_with("@VERBS@") ? text : line + '\n');
    return in.eof() && out.flush();
}

} // namespace
} // namespace cairn::cli

// NOLINTNEXTLINE(bugprone-exception-escape): one that does fails the build, as it should
int main(int argc, char** argv)
{
    using namespace cairn::cli;
    const std::map<cairn::Path, decltype(&manual)> writers{
        {".1", manual}, {".bash", bashCompletion}, {".fish", fishCompletion}, {".zsh", zshCompletion}};
    return argc == 3 && expand(argv[1], argv[2], writers.at(cairn::Path(argv[1]).extension())(describeVerbs())) ? 0 : 1;
}
