// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "catalog/layouts/registry.h"
#include "catalog/state/runstate.h"
#include "codec/wrapper.h"
#include "operations/copying.h"
#include "operations/planners.h"

#include <algorithm>
#include <random>

namespace cairn {
namespace {

bool fitsArtifactName(char c)
{
    return isLetter(c) || isDigit(c) || c == '_' || c == '-' || c == '.';
}

/// Cairn names the run itself, since the client does not print the id in a form that could be relied on.
std::string newRunId()
{
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789";
    std::random_device random;
    std::string id(8, ' ');
    std::ranges::generate(id, [&] { return letters[random() % letters.size()]; });
    return id;
}

Result<std::string> artifactName(const Origin& origin, const PublishRequest& request)
{
    std::string model = request.model.empty() ? nameOf(origin.run->path) : request.model;
    if (request.model.empty())
        std::ranges::replace_if(model, std::not_fn(fitsArtifactName), '-');
    if (model.size() > 117 || !std::ranges::all_of(model, fitsArtifactName))
        return fail(ErrorKind::Usage, {},
                    "W&B takes only up to 117 letters, digits, dots, dashes and underscores as the name of a model");
    const std::vector<std::string_view> place = split(request.project, '/');
    if (!request.project.empty()
        && (place.size() > 2 || std::ranges::count(place, "") > 0 || contains(request.project, ":")
            || !isUtf8(request.project)))
        return fail(ErrorKind::Usage, {}, "'{}' is neither PROJECT nor ENTITY/PROJECT", request.project);
    return model + "_checkpoint";
}

/// In the registry's own fields if it has an entry there, and otherwise in the run's state.
Result<Step> recordOf(FileSystem& fs, const Origin& origin, const Publication& publication)
{
    const Run& run = *origin.run;
    FolderTree tree(fs);
    if (auto registry = run.home == run.path ? std::nullopt : findRegistry(tree, run.home)) {
        const std::vector<RegistryEntry>& entries = registry->models[nameOf(run.path)];
        const auto entry =
            std::ranges::find(entries, withoutWrapperSuffix(nameOf(origin.checkpoint.path)), &RegistryEntry::fileName);
        Json json = CAIRN_TRY(readJsonFile(fs, registry->file));
        for (std::size_t i = 0; entry != entries.end() && i < member(json, nameOf(run.path)).size(); ++i) {
            if (Json& item = json[nameOf(run.path)][i]; stringAt(item, "checkpoint_id") == entry->id) {
                item.update({{"wandb_artifact_name", publication.artifact}, {"wandb_run_id", publication.runId}});
                return recordStep(fs, registry->file, pythonJson(json));
            }
        }
    }
    std::map<Path, Publication> all = CAIRN_TRY(readRunState(fs, run.path)).publications;
    all[stateKey(run.path, origin.checkpoint.path)] = publication;
    return recordStep(fs, publicationsFile(run.path), publicationsText(all));
}

} // namespace

Result<Plan> planPublish(const Origin& origin, const PublishRequest& request, const PlanContext& context)
{
    const Checkpoint& source = origin.checkpoint;
    Plan plan{Operation::Publish};
    Publication publication;
    publication.artifact = CAIRN_TRY(artifactName(origin, request));
    publication.runId = newRunId();
    const auto program = findProgram("wandb");
    if (!program)
        return fail(ErrorKind::NotFound, {},
                    "the wandb program is not on the PATH; install it with `pip install wandb`, or start Cairn in the "
                    "environment that has it");
    if (!source.bases.empty())
        return fail(ErrorKind::Refused, source.path, "it is incremental; make it stand alone first");
    if (std::ranges::any_of(source.files, [](const TreeEntry& file) { return hasPackSuffix(file.path.native()); }))
        return fail(ErrorKind::Refused, source.path, "it is packed; restore it first");
    if (origin.isLoose && source.isFolder)
        plan.note(NoticeCode::Uploads, "It is in no run, so the record goes in a .cairn folder inside it.");
    RunChange change{origin.run->home};
    if (!CAIRN_TRY(checkCopyable(source, context, change)).finiteWeights)
        plan.note(NoticeCode::NotFinite, "Warning: its weights are not finite.");
    change.steps.push_back(CAIRN_TRY(recordOf(context.fs, origin, publication)));
    CAIRN_TRY(expect(context.fs, change, change.steps[0].path));

    const std::string name = (request.project.empty() ? "" : request.project + '/') + publication.artifact;
    const std::vector<std::string> command{*program, "artifact", "put",  "--name",          name,
                                           "--type", "model",    "--id", publication.runId, source.path};
    plan.note(NoticeCode::Uploads,
              "It leaves this machine, and undoing cannot take that back. The command is: " + join(command, " "));
    plan.details = PublishDetails{publication, command};
    plan.items.push_back({source.path, source.bytes, {{Why::Other, "as " + name}}});
    plan.add(std::move(change));
    return plan;
}

Result<> upload(const std::vector<std::string>& command, Task& task)
{
    task.describe("Uploading to W&B");
    task.begin(0);
    const ProgramResult result = CAIRN_TRY(runProgram(command, task));
    if (result.succeeded)
        return {};
    if (containsAny(lowered(result.output),
                    {"no api key", "api_key not configured", "not logged in", "wandb login", "unauthorized"}))
        return fail(ErrorKind::Refused, {}, "wandb is not logged in; run `wandb login` and try again");
    const std::string_view output = trimmed(result.output);
    return fail(ErrorKind::Unreadable, command[0], "the upload failed: {}",
                output.empty() ? "it gave no reason" : output.substr(output.rfind('\n') + 1, 500));
}

} // namespace cairn
