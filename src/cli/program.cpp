// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/program.h"

#include "cli/commandline.h"
#include "cli/console.h"

#include "base/parallel.h"
#include <csignal>
#include <malloc.h>

namespace cairn::cli {
namespace {

/// The first interrupt asks the work to stop cleanly; a second one kills it, which is safe too.
std::stop_token stopOnInterrupt()
{
    static std::stop_source source; // nothing registers a callback, so requesting a stop only sets an atomic flag
    struct sigaction action{};
    action.sa_handler = [](int) { source.request_stop(); };
    action.sa_flags = int(SA_RESETHAND) | SA_RESTART;
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
    // A closed terminal does not reach the programs that Cairn runs. Under nohup it is to be ignored.
    if (struct sigaction hangUp{}; ::sigaction(SIGHUP, nullptr, &hangUp) == 0 && hangUp.sa_handler != SIG_IGN)
        ::sigaction(SIGHUP, &action, nullptr);
    return source.get_token();
}

/// Otherwise the buffers for each file go back to the system, and are faulted in again for the next.
void keepFreedBuffers()
{
#ifdef M_TRIM_THRESHOLD
    // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet
    ::mallopt(M_MMAP_THRESHOLD, int(4 * MiB));
    ::mallopt(M_TRIM_THRESHOLD, int(16 * MiB));
    // NOLINTEND(concurrency-mt-unsafe)
#endif
}

Result<int> runCommand(const std::function<Result<int>(const Context&)>& command, const Context& context)
{
    CAIRN_TRY(checkCompute(computeOf(context.flags.settings)));
    for (const Path& path : context.flags.operands) {
        if (isRemote(path) && path.native() == originOf(path) && Login::parse(path.native()))
            return fail(ErrorKind::Usage, path, "add the folder on that host, such as /scratch/runs or /~/runs");
        const auto real = context.client.ask(LocateRequest{path}, context.task);
        if (real)
            context.console.addSpelling(path, real->path);
        else if (real.failedAs(ErrorKind::Disconnected)) // another attempt would ask for the password again
            return Failure(real.error());
    }
    return command(context);
}

} // namespace

int runProgram(Client& client, int argc, char** argv)
{
    keepFreedBuffers();
    const auto parsed = parseCommandLine(argc, argv);
    if (const int* status = std::get_if<int>(&parsed))
        return *status;
    const auto& [command, flags] = std::get<Invocation>(parsed);

    limitThreads(flags.threads);

    Console console;
    Task task(stopOnInterrupt(), [&](const Progress& progress) { console.showProgress(progress); });
    const Result<int> status = runCommand(command, {client, flags, console, task});
    console.clearProgress();
    if (!status) {
        console.warn(status.error());
        if (flags.json)
            console.writeJson(toJson(FailureDocument{console.documentOf(status.error())}));
    }
    if (std::fflush(stdout) != 0) {
        console.warn(systemFailure(errno, {}, "cannot write the output").value());
        return 1;
    }
    return status.value_or(status.failedAs(ErrorKind::Usage) ? usageStatus : 1);
}

} // namespace cairn::cli
