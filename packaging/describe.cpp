// SPDX-License-Identifier: GPL-3.0-or-later
// Writes cairnctl's man page and bash completion from its own list of verbs, so that neither can fall behind.
#include "base/text.h"
#include "cli/commandline.h"

#include <algorithm>
#include <fstream>
#include <utility>

namespace cairn::cli {
namespace {

std::string roff(std::string_view text)
{
    return replaceAll(replaceAll(text, "\\", "\\e"), "-", "\\-");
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
            else if (!isOneOf(option.flags.back(), {"--help", "--json", "--yes", "--settle", "--device"}))
                options += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n\\&{}{}\n", roff(join(option.flags, ", ")),
                                       roff(option.value), roff(option.text), option.isRequired ? " (required)" : "");
        }
        page += fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n", verb.name, operands, roff(verb.text));
        if (!options.empty())
            page += ".RS\n" + options + ".RE\n";
    }
    return page;
}

std::string completion(const std::vector<VerbHelp>& verbs)
{
    std::vector<std::string> names;
    std::string cases;
    for (const VerbHelp& verb : verbs) {
        names.push_back(verb.name);
        std::vector<std::string> flags;
        for (const OptionHelp& option : verb.options) {
            if (option.flags.empty())
                continue;
            flags.push_back(option.flags.back());
            if (option.value.starts_with('{'))
                cases += fmt::format("    {}:{}:*) words='{}' ;;\n", verb.name, flags.back(),
                                     replaceAll(option.value.substr(1, option.value.size() - 2), ",", " "));
        }
        cases += fmt::format("    {}:*:-*) words='{}' ;;\n", verb.name, join(flags, " "));
    }
    return cases + fmt::format("    :*) words='{} --help --version' ;;\n", join(names, " "));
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
    const std::vector<VerbHelp> verbs = describeVerbs();
    return argc == 5 && expand(argv[1], argv[2], manual(verbs)) && expand(argv[3], argv[4], completion(verbs)) ? 0 : 1;
}
