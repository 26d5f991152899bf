// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/units.h"
#include "cli/grammar.h"

namespace cairn::cli {

// The kinds of option that verbs have. Each stores its value in `target`.

template <typename T>
CLI::Option* addText(CLI::App& app, const char* name, const char* type, T& target, const char* help)
{
    const auto store = [&target](const std::string& text) { target = text; };
    return app.add_option_function<std::string>(name, store, help)->type_name(type);
}

/// It may be repeated.
template <typename T>
CLI::Option* addList(CLI::App& app, const char* name, const char* type, std::vector<T>& target, const char* help)
{
    const auto store = [&target](const std::vector<std::string>& words) { target.assign(words.begin(), words.end()); };
    return app.add_option_function<std::vector<std::string>>(name, store, help)
        ->type_name(type)
        ->allow_extra_args(false);
}

template <typename T>
CLI::Option* addChoice(CLI::App& app, const char* name, T& target,
                       const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices, const char* help)
{
    std::vector<std::string> words(choices.size());
    std::ranges::transform(choices, words.begin(), [](const auto& choice) { return choice.first; });
    const auto store = [&target, words, choices](const std::string& word) {
        target = choices.at(std::ranges::find(words, word) - words.begin()).second;
    };
    return app.add_option_function<std::string>(name, store, help)->type_name("")->check(CLI::IsMember(words));
}

template <typename T>
void addCount(CLI::App& app, const char* name, T& target, int least, const char* help)
{
    const auto store = [&target](const int& count) { target = count; };
    app.add_option_function<int>(name, store, help)
        ->type_name("N")
        ->check(CLI::Range(least, INT32_MAX).description(""));
}

template <typename T>
void addParsed(CLI::App& app, const char* name, const char* type, std::optional<T>& target,
               std::optional<T> (*parse)(std::string_view), const char* help)
{
    const auto store = [=, &target](const std::string& text) {
        target = parse(text);
        if (!target)
            throw CLI::ValidationError(name, fmt::format("'{}' is not a valid {}", text, type));
    };
    app.add_option_function<std::string>(name, store, help)->type_name(type);
}

void addDeep(CLI::App& app, Depth& target);
void addMetric(CLI::App& app, MetricChoice& target);
void addPermanent(CLI::App& app, bool& target, const char* help = "Delete at once, with no trash and no undo");
void addOverrides(CLI::App& app, std::set<Why>& target);
/// Those that prune and watch share.
void addRules(CLI::App& app, RulesArguments& arguments);
/// Those that make sense only once, and so are not for a watch.
void addRulesForOnce(CLI::App& app, RetentionRules& rules);
void addScope(CLI::App& app, Scope& scope);
void addNarrowing(CLI::App& app, std::optional<DType>& target);
void addWeightsOptions(CLI::App& app, std::string& dtype, ModelChoice& model);

} // namespace cairn::cli
