// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/commands.h"

#include <unistd.h>

#include <cstdio>

namespace cairn::cli {

Result<int> cat(const Context& context)
{
    if (context.arguments.json)
        return fail(ErrorKind::Usage, {}, "cat writes the file itself, and so has no --json");
    if (::isatty(STDOUT_FILENO))
        return fail(ErrorKind::Usage, {}, "cat writes binary data; send it to a file or a pipe");
    const auto write = [](Bytes block) -> Result<> {
        if (std::fwrite(block.data(), 1, block.size(), stdout) != block.size())
            return systemFailure(errno, {}, "cannot write the output");
        return {};
    };
    CAIRN_TRY(context.workspace.stream(context.arguments.paths[0], write, context.task));
    return 0;
}

} // namespace cairn::cli
