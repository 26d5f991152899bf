// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/commandline.h"

#include "cli/console.h"
#include "cli/grammar.h"

namespace cairn::cli {
namespace {

/// From the bare words, since parsing them has failed.
bool asksForJson(const std::vector<std::string_view>& words)
{
    return std::ranges::find(words, "--json") < std::ranges::find(words, "--");
}

} // namespace

std::vector<VerbHelp> describeVerbs()
{
    Grammar grammar;
    declareVerbs(grammar);
    std::vector<const CLI::App*> apps;
    for (const CLI::App* app : grammar.app().get_subcommands({})) {
        apps.push_back(app);
        std::ranges::copy(app->get_subcommands({}), std::back_inserter(apps));
    }
    std::vector<VerbHelp> verbs;
    for (const CLI::App* app : apps) {
        const CLI::App* family = app->get_parent() == &grammar.app() ? nullptr : app->get_parent();
        VerbHelp& verb = verbs.emplace_back(VerbHelp{.group = (family ? family : app)->get_group(),
                                                     .family = family ? family->get_name() : "",
                                                     .name = app->get_name(),
                                                     .text = app->get_description()});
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
        if (grammar.app().exit(error) == 0)
            return 0;
        if (Console console; asksForJson({argv + 1, argv + argc}))
            console.writeJson(toJson(FailureDocument{console.documentOf({ErrorKind::Usage, {}, error.what()})}));
        return usageStatus;
    }
    return grammar.invocation();
}

} // namespace cairn::cli
