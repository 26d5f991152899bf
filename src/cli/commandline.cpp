// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/commandline.h"

#include "cli/grammar.h"

namespace cairn::cli {

std::vector<VerbHelp> describeVerbs()
{
    Grammar grammar;
    declareVerbs(grammar);
    std::vector<VerbHelp> verbs;
    for (const CLI::App* app : grammar.app().get_subcommands({})) {
        VerbHelp& verb = verbs.emplace_back(VerbHelp{app->get_group(), app->get_name(), app->get_description()});
        for (const CLI::Option* option : app->get_options()) {
            OptionHelp& help = verb.options.emplace_back();
            for (const std::string& name : option->get_snames())
                help.flags.push_back("-" + name);
            for (const std::string& name : option->get_lnames())
                help.flags.push_back("--" + name);
            if (option->get_items_expected_max() > 0)
                help.value = help.flags.empty() ? option->get_name() : option->get_type_name();
            help.value.erase(0, help.value.starts_with(':') ? 1 : 0);
            help.text = option->get_description();
            help.isRequired = option->get_required();
            help.repeats = option->get_expected_max() > 2;
        }
    }
    return verbs;
}

std::variant<Invocation, int> parseCommandLine(int argc, char** argv)
{
    Grammar grammar;
    declareVerbs(grammar);
    try {
        grammar.app().parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return grammar.app().exit(error) == 0 ? 0 : usageStatus;
    }
    return grammar.invocation();
}

} // namespace cairn::cli
