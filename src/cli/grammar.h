// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cli/commandline.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace cairn::cli {

/// The verbs of the command line. Each has its own arguments, which parsing fills in.
class Grammar {
public:
    template <typename Arguments>
    using Command = Result<int> (*)(const Context&, const Arguments&);

    /// One verb, for adding its operands and options.
    template <typename Arguments>
    struct Verb {
        CLI::App& app;
        Arguments& given;
    };

    Grammar();

    /// The verbs that follow are listed under this title.
    void beginGroup(const char* title) { m_group = title; }
    /// A word that only leads to further verbs.
    CLI::App& family(const char* name, const char* help);

    template <typename Arguments>
    Verb<Arguments> verb(const char* name, Command<Arguments> run, const char* help, CLI::App* family = nullptr)
    {
        const auto given = std::make_shared<Arguments>();
        CLI::App& app =
            addVerb(name, help, family, [run, given](const Context& context) { return run(context, *given); });
        return {app, *given};
    }

    /// A verb that takes --yes and --settle.
    template <typename Arguments>
    Verb<Arguments> change(const char* name, Command<Arguments> run, const char* help)
    {
        const Verb<Arguments> made = verb(name, run, help);
        addConsent(made.app);
        return made;
    }

    /// As many paths as there are targets, under one name.
    void addOperand(CLI::App& app, const char* name, const std::vector<Path*>& targets);
    /// One path or more; with `single`, exactly one.
    void addOperands(CLI::App& app, const char* name, std::vector<Path>& target, bool single = false);
    void addDevice(CLI::App& app);
    /// Lets Slurm do the verb. One that has no --yes gets it.
    void addSlurm(CLI::App& app);

    CLI::App& app() { return m_app; }
    /// After parsing.
    const Invocation& invocation() const { return m_invocation; }

private:
    CLI::App& addVerb(const char* name, const char* help, CLI::App* family,
                      std::function<Result<int>(const Context&)> command);
    void addCommonFlags(CLI::App& app);
    void addConsent(CLI::App& app);
    void addPaths(CLI::App& app, const char* name, int count, const std::function<void(std::vector<Path>)>& store);

    CLI::App m_app{"Browse and manage machine-learning checkpoints.", "cairnctl"};
    Invocation m_invocation;
    const char* m_group = "";
};

void declareVerbs(Grammar& grammar);

} // namespace cairn::cli
