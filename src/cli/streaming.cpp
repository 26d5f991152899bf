// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/server.h"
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

Result<int> serve(const Context& context, const NoArguments&)
{
    if (context.flags.json)
        return fail(ErrorKind::Usage, {}, "serve writes its own messages, and so has no --json");
    // A client that goes away must not end a change half way. Unlike SIG_IGN, a handler is not inherited by wandb.
    struct sigaction action{};
    action.sa_handler = [](int) {};
    ::sigaction(SIGPIPE, &action, nullptr);
    CAIRN_TRY(cairn::serve(context.client, STDIN_FILENO, STDOUT_FILENO, context.task));
    return 0;
}

} // namespace cairn::cli
