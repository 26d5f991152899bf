// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/download.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"

namespace cairn::cli {
namespace {

struct DownloadedFile {
    std::string path;
    std::uint64_t bytes = 0;
    std::string sha256;

    CAIRN_FIELDS(path, bytes, sha256)
};

struct DownloadDocument {
    std::string output;
    std::vector<DownloadedFile> files;
    std::uint64_t bytes = 0;
    std::uint64_t resumedBytes = 0;

    CAIRN_FIELDS(output, files, bytes, resumedBytes)
};

Result<Download> fetch(const Context& context, const Path& source, const Path& destination)
{
    Result<Download> done = cairn::download(context.client, source, destination, context.task);
    if (done.failedAs(ErrorKind::Disconnected) || done.failedAs(ErrorKind::Cancelled))
        done.error().cause += "; the same command goes on from where this one stopped";
    return done;
}

} // namespace

Result<int> download(const Context& context, const DownloadArguments& arguments)
{
    if (!isRemote(arguments.source))
        return fail(ErrorKind::Usage, arguments.source,
                    "it is on this machine already; a download is from ssh://HOST/PATH");
    // The name is the user's own, and never one that the server gives.
    const std::string name = nameOf(absolutePath("/" / withoutOrigin(arguments.source)));
    const Path given = arguments.destination.empty() ? Path(name) : arguments.destination;
    const Download done = CAIRN_TRY(fetch(context, arguments.source, given));
    const Path& destination = done.output;

    DownloadDocument document{.output = destination, .bytes = done.bytes, .resumedBytes = done.resumedBytes};
    for (const FileDigest& file : done.files)
        document.files.push_back({file.name.empty() ? destination : destination / file.name, file.bytes, file.sha256});
    if (context.flags.json)
        context.console.writeJson(toJson(document));
    else
        context.console.line(fmt::format("Downloaded {} ({}) to {}, and matched every digest.",
                                         countOf(done.files.size(), "file"), formatBytes(done.bytes),
                                         destination.native()));
    return 0;
}

Result<int> exportAndDownload(const Context& context, ExportRequest request, Fields fields)
{
    const auto& [client, flags, console, task] = context;
    const Path destination = request.folder;
    CAIRN_TRY(checkDownloadTo(destination));
    const StagingRequest staging{request.checkpoint, absolutePath(destination)};
    request.folder = CAIRN_TRY(client.ask(staging, task)) / nameOf(absolutePath(destination));
    console.addSpelling(destination, request.folder);
    if (!flags.yes)
        return carryOutOnRecalled(context, request.checkpoint, [&] { return request; }, fields);

    const auto found = client.ask(CheckpointRequest{request.checkpoint}, task);
    if (found && !found->archived.empty())
        CAIRN_TRY(applyUnseen(context, RecallRequest{.paths = {request.checkpoint}}));
    const Preview plan = CAIRN_TRY(client.ask(PlanRequest{request, flags.settings}, task));
    const Outcome outcome = CAIRN_TRY(client.ask(ApplyRequest{.plan = plan.id, .rechecks = false}, task));
    const Result<Download> fetched = outcome.error ? Download() : fetch(context, request.folder, destination);
    if (!fetched.failedAs(ErrorKind::Disconnected))
        std::ignore = client.ask(staging, task);
    CAIRN_TRY(fetched);
    return report(context, plan, outcome, true, fields);
}

} // namespace cairn::cli
