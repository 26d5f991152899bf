// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/declaration.h"
#include "catalog/layouts/layout.h"
#include "catalog/samples/samples.h"
#include "catalog/scan/statistics.h"
#include "policy/outlook.h"
#include "policy/ranking.h"
#include "service/answers.h"
#include "service/selecting.h"

#include "base/process.h"
#include <algorithm>

namespace cairn {
namespace {

Result<ScanResult> tryLayouts(const Workspace& workspace, const ScanRequest& request, Task& task)
{
    Scanner scanner = workspace.scanner;
    scanner.trialLayouts = CAIRN_TRY(request.layoutsText.empty() ? readLayouts(workspace.fs, request.layouts)
                                                                 : layoutsInText(request.layoutsText, request.layouts));
    ScanResult result = CAIRN_TRY(scanner.scan(CAIRN_TRY(workspace.locator.real(request.folder)), request.depth, task));
    std::erase_if(result.runs, [&](const Run& run) {
        return std::ranges::count(scanner.trialLayouts, run.layout, &Declaration::name) == 0;
    });
    return result;
}

void dropFileLists(Run& run)
{
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.twin())
            checkpoint.files.clear();
    }
}

} // namespace

Assessment assessRun(Workspace& workspace, Run& run)
{
    std::vector<Validation> remembered = workspace.validations.remembered(run);
    std::map<std::string_view, const Validation*> byPath;
    bool hasNewFaults = false;
    for (const Validation& validation : remembered) {
        byPath[validation.path.native()] = &validation;
        hasNewFaults = markFaults(run, validation) || hasNewFaults;
    }
    if (hasNewFaults)
        std::ignore = chooseBest(run);
    workspace.roster.add(run);

    const auto presume = [&](const Checkpoint& checkpoint) {
        const auto known = byPath.find(checkpoint.path.native());
        return known == byPath.end() ? presumedValidation(checkpoint) : *known->second;
    };
    Assessment assessment = assess(run, {.time = now(), .validate = presume});
    assessment.validations = std::move(remembered);
    return assessment;
}

Result<Location> answer(Workspace& workspace, const LocateRequest& request, Task&)
{
    const Path path = CAIRN_TRY(workspace.locator.real(request.path));
    const bool isFolder = CAIRN_TRY(statTarget(workspace.fs, path)).type == FileType::Folder;
    return Location{.path = path,
                    .folder = isFolder ? path : path.parent_path(),
                    .time = now(),
                    .hasSlurm = findProgram("sbatch").has_value()};
}

Result<ScanEnd> answer(Workspace& workspace, const ScanRequest& request, Task& task, const Receiver<FoundRun>& receiver)
{
    std::mutex mutex;
    Result<> received;
    const auto pass = [&](Run run) {
        auto assessment = request.assesses ? std::optional(assessRun(workspace, run)) : std::nullopt;
        if (!request.listsFiles)
            dropFileLists(run);
        Result<> outcome = receiver({std::move(run), std::move(assessment)});
        const std::scoped_lock lock(mutex);
        if (received)
            received = std::move(outcome);
    };
    ScanResult result = CAIRN_TRY(request.layouts.empty() && request.layoutsText.empty()
                                      ? scanAll(workspace, request.folder, request.depth, task, pass)
                                      : tryLayouts(workspace, request, task));
    for (Run& run : result.runs)
        pass(std::move(run));
    CAIRN_TRY(received);
    return ScanEnd{std::move(result.problems)};
}

Result<LoadedRun> answer(Workspace& workspace, const RunRequest& request, Task& task)
{
    LoadedRun loaded;
    loaded.data = CAIRN_TRY(loadRun(workspace, request.path, request.depth, task));
    if (request.assesses)
        loaded.assessment = assessRun(workspace, loaded.data.run);
    if (request.mostPoints) {
        History& history = loaded.data.history;
        for (auto& [name, series] : history.series)
            series = thinned(series, *request.mostPoints);
        history.epochs = thinned(history.epochs, *request.mostPoints);
        history.times = thinned(history.times, *request.mostPoints);
    }
    return loaded;
}

Result<SampleList> answer(Workspace& workspace, const SamplesRequest& request, Task& task)
{
    return findSamples(workspace.fs, CAIRN_TRY(loadRun(workspace, request.run, Depth::Headers, task)), task);
}

Result<Checkpoint> answer(Workspace& workspace, const CheckpointRequest& request, Task& task)
{
    if (auto archived = findArchived(workspace, request.path, task))
        return std::move(*archived);
    const Selection selection = CAIRN_TRY(selectInOneRun(workspace, {request.path}, Depth::Names, task));
    CAIRN_TRY(requireKnownState(selection.run));
    return *selection.run.find(selection.paths[0]);
}

Result<ChangedFolders> answer(Workspace& workspace, const ChangedRequest& request, Task& task)
{
    const auto folder = realFolderOf(workspace, request.folder);
    if (!folder && request.since.empty()) // otherwise, that it is gone is the change
        return Failure(folder.error());
    return workspace.changes.look(workspace.fs, folder.value_or(absolutePath(request.folder)), request, task);
}

Result<StatisticsRequest::Reply> answer(Workspace& workspace, const StatisticsRequest& request, Task& task)
{
    const Path real = CAIRN_TRY(workspace.locator.real(request.folder));
    return statisticsOf(workspace.fs, real, CAIRN_TRY(scanAll(workspace, real, Depth::Deep, task)).runs);
}

} // namespace cairn
