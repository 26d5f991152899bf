// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/messages.h"
#include "api/pipe/server.h"
#include "base/parallel.h"
#include "cli/commands.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace cairn::cli {

Result<int> cat(const Context& context, const ContentsRequest& request)
{
    if (context.flags.json)
        return fail(ErrorKind::Usage, {}, "cat writes the file itself, and so has no --json");
    if (::isatty(STDOUT_FILENO))
        return fail(ErrorKind::Usage, {}, "cat writes binary data; send it to a file or a pipe");
    const auto write = [](const Block& block) -> Result<> {
        if (std::fwrite(block.bytes.data(), 1, block.bytes.size(), stdout) != block.bytes.size())
            return systemFailure(errno, {}, "cannot write the output");
        return {};
    };
    CAIRN_TRY(context.client.ask(request, context.task, write));
    return 0;
}

Result<int> serve(const Context& context, const ServeArguments& arguments)
{
    if (context.flags.json)
        return fail(ErrorKind::Usage, {}, "serve writes its own messages, and so has no --json");
    // A client that goes away must not end a change half way. Unlike SIG_IGN, a handler is not inherited by wandb.
    struct sigaction action{};
    action.sa_handler = [](int) {};
    ::sigaction(SIGPIPE, &action, nullptr);
    std::optional<std::chrono::milliseconds> mostSilence;
    if (arguments.isAgent) { // on a login node, which many share
        constexpr int niceness = 10;
        constexpr int missedBeats = 6;
        std::ignore = ::nice(niceness);
        limitCores(context.flags.threads > 0 ? context.flags.threads : 2);
        mostSilence = missedBeats * heartbeatInterval;
    }
    CAIRN_TRY(cairn::serve(context.client, STDIN_FILENO, STDOUT_FILENO, context.task, mostSilence));
    return 0;
}

} // namespace cairn::cli
