// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/contents/sameness.h"
#include "catalog/inference/names.h"
#include "catalog/inference/vocabulary.h"
#include "catalog/layouts/layout.h"
#include "catalog/state/runstate.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "journal/entry.h"
#include "operations/copying.h"
#include "operations/derive/weightsonly.h"
#include "operations/planners.h"

#include <algorithm>

namespace cairn {
namespace {

struct Destination {
    Path path;
    bool isFolder = true;
    std::vector<Path> occupants; ///< what must make way
    const Checkpoint* previous = nullptr;
};

/// Whether a name such as `best_G` has a word that another series has and the source's does not.
bool namesAnotherSeries(const Run& run, const Checkpoint& source, const Path& best)
{
    const std::string own = nameOf(source.path);
    for (const auto& [series, saves] : source.isOriginal() ? seriesOf(run) : decltype(seriesOf(run))()) {
        for (const std::string& word : wordsOf(stemOf(nameOf(saves[0]->path)))) {
            if (word != "best" && hasWord(stemOf(nameOf(best)), {word}) && !hasWord(own, {word}))
                return true;
        }
    }
    return false;
}

/// Its other ranks and networks.
std::ptrdiff_t countOfWeights(const Checkpoint& checkpoint)
{
    return std::ranges::count_if(checkpoint.companions, [&](const Path& file) {
        const std::string name = nameOf(file);
        const bool isTwin = withoutWrapperSuffix(file.native()) == checkpoint.path.native();
        const bool isExtra = namesStateOrMarker(name) || hasWord(name, {"ema", "onnx"});
        return !isTwin && !isExtra && hasCheckpointExtension(name) && roleOfFile(name) == Role::Weights;
    });
}

/// A lone `best_G` is meant to have just that network.
bool hasRoomFor(const Checkpoint& copy, const Checkpoint& source)
{
    const auto namesItsNetwork = [&](const std::string& word) {
        return namesPartOfASave(word) && word != "rank" && hasWord(nameOf(source.path), {word});
    };
    return copy.isFolder || countOfWeights(copy) >= countOfWeights(source)
           || std::ranges::any_of(wordsOf(nameOf(copy.path)), namesItsNetwork);
}

/// Loaders go by the extension, so a copy may take another only among those of pickles.
std::string familyOf(const Path& file)
{
    const std::string extension = extensionOf(nameOf(file));
    const bool isOfOneFormat =
        isOneOf(extension, {"safetensors", "keras", "weights.h5", "h5", "hdf5", "onnx", "msgpack", "gguf", "zip", "pt2",
                            "npz", "npy", "index", "ubj", "weights.json"});
    return isOfOneFormat ? extension : "";
}

/// The run's own `best.*` file or best-model folder, if the source can take its place; otherwise `best_model/`.
Result<Destination> destinationFor(FileSystem& fs, const Run& run, const Checkpoint& source)
{
    const bool needsAFolder = source.spansFolders() || namesItsParts(fs, source);
    const auto fitsFile = [&](const Path& best) {
        return !needsAFolder && familyOf(best) == familyOf(source.path) && !namesAnotherSeries(run, source, best);
    };
    // With `best_G` and `best_D`, or one for each metric, the name that shares the most words is meant.
    const auto closeness = [&](const Path& best) {
        const std::vector<std::string> words = wordsOf(nameOf(source.path));
        const std::vector<std::string> own = wordsOf(nameOf(best));
        return std::pair(
            std::ranges::count_if(own, [&](const std::string& word) { return std::ranges::count(words, word) > 0; }),
            -std::ssize(own));
    };
    std::optional<Destination> chosen;
    const auto offer = [&](Destination candidate) {
        if (!chosen
            || std::pair(!candidate.isFolder, closeness(candidate.path))
                   > std::pair(!chosen->isFolder, closeness(chosen->path)))
            chosen = std::move(candidate);
    };
    for (const Checkpoint& copy : run.checkpoints) {
        // Lightning's `best-v1` is another of its top few, which its own record still lists.
        const bool isVersion = contains(stemOf(nameOf(copy.path)), "-v") && copy.path != run.trainerBest;
        if (copy.kind == CheckpointKind::BestCopy && !isVersion && hasRoomFor(copy, source)
            && (copy.isFolder ? copy.hasFile(bestModelInfoName) || nameOf(copy.path) == "best_model"
                              : fitsFile(copy.path)))
            offer({withoutWrapperSuffix(copy.path.native()), copy.isFolder, copy.roots(), &copy});
    }
    for (const Link& link : run.links) {
        const std::string name = nameOf(link.path);
        if (hasCheckpointExtension(name) && copyKindOf(stemOf(name)) == CheckpointKind::BestCopy
            && !run.owner(link.path) && fitsFile(link.path))
            offer({link.path, false, {link.path}});
    }
    if (chosen)
        return *chosen;
    Destination fresh{run.path / "best_model"};
    if (const auto info = fs.stat(fresh.path)) { // some trainers make it, empty, as they start
        if (info->type == FileType::File || (info->type == FileType::Folder && !CAIRN_TRY(fs.list(fresh.path)).empty()))
            return fail(ErrorKind::Refused, fresh.path,
                        "it is in the way, and is not a copy of a checkpoint; move it first");
        fresh.occupants.push_back(fresh.path);
    }
    return fresh;
}

std::vector<CopiedFile> filesOfCopy(FileSystem& fs, const Run& run, const Checkpoint& source,
                                    const Destination& destination)
{
    if (!destination.isFolder)
        return {copyOf(source, source.path)};
    std::vector<CopiedFile> files = copiesOfFiles(fs, source);
    for (PromotionRecord& record : layoutNamed(run.layout).promotionRecords(source)) {
        std::erase_if(files, [&](const CopiedFile& file) { return file.name == record.name; });
        files.push_back({record.name, {}, std::move(record.text)});
    }
    return files;
}

/// `best_optimizer.pt` beside `best_model.pt` gets the source's own file of that role, or is reported as lost.
Result<std::vector<Step>> companionCopies(FileSystem& fs, const Checkpoint& source, const Destination& destination,
                                          Plan& plan)
{
    std::vector<Step> steps;
    std::vector<Path> unused = source.companions;
    for (const Path& old :
         destination.previous && !destination.isFolder ? destination.previous->companions : std::vector<Path>()) {
        if (withoutWrapperSuffix(old.native()) == destination.path.native()) // a compressed twin
            continue;
        const Terms terms = termsOf(withoutWrapperSuffix(nameOf(old)));
        const auto likeness = [&](const Path& file) {
            const bool isOfItsKind = roleOfFile(nameOf(file)) == roleOfFile(nameOf(old))
                                     && withoutWrapperSuffix(file.native()) != source.path.native();
            const auto shared = std::ranges::count_if(termsOf(nameOf(file)),
                                                      [&](const std::string& term) { return terms.contains(term); });
            return isOfItsKind ? shared : -1;
        };
        auto match = std::ranges::max_element(unused, {}, likeness);
        if (match != unused.end() && likeness(*match) < 0)
            match = unused.end();
        if (match == unused.end()) {
            plan.note(NoticeCode::EndsResuming,
                      fmt::format("{} has nothing to replace {} with, so training cannot resume from the new best.",
                                  nameOf(source.path), nameOf(old)));
            continue;
        }
        steps.push_back(CAIRN_TRY(installStep(fs, withoutWrapperSuffix(old.native()), *match, {{{}, *match}})));
        unused.erase(match);
    }
    return steps;
}

Result<> keepOnlyWeights(const Checkpoint& source, std::vector<Step>& installs, const PlanContext& context, Plan& plan)
{
    for (Step& install : installs)
        CAIRN_TRY(leaveOutState(source, install.as<InstallStep>()->files, context));
    std::erase_if(installs, [](const Step& install) { return install.as<InstallStep>()->files.empty(); });
    plan.note(NoticeCode::EndsResuming,
              fmt::format("The copy has no optimizer state, so training can resume only from {} itself.",
                          nameOf(source.path)));
    return {};
}

Result<> checkReplaceable(const Run& run, const Checkpoint& previous, const PlanContext& context, RunChange& change,
                          Plan& plan)
{
    if (const auto reason = context.unsettled(previous.modified))
        return fail(ErrorKind::Refused, previous.path, "it {}", reason->text);
    const auto isItsName = [&](const Path& pin) { return nameOf(pin) == nameOf(stateKey(run.path, previous.path)); };
    if (previous.pinned || std::ranges::any_of(run.lostPins, isItsName))
        return fail(ErrorKind::Refused, previous.path, "it is pinned, and the promotion would replace it");
    for (const Checkpoint& other : run.checkpoints) {
        if (std::ranges::count(other.bases, previous.path) > 0)
            return fail(ErrorKind::Refused, previous.path, "it is the base of {}, and the promotion would replace it",
                        nameOf(other.path));
    }
    for (const Link& link : run.links) {
        const Checkpoint* alias = previous.owns(link.target) ? run.owner(link.path) : nullptr;
        if (alias && alias->isOriginal())
            return fail(ErrorKind::Refused, previous.path, "{} is a link to it, and would get other weights",
                        nameOf(alias->path));
    }
    // A record or a sample names the source, but only all its bytes show that it still has what the copy has.
    const Checkpoint* source = run.find(previous.source);
    if (source && !context.unsettled(source->modified)
        && CAIRN_TRY(context.validate(*source)).verdict != Verdict::Corrupt
        && CAIRN_TRY(holdsAllOf(context.fs, *source, previous, context.task)))
        return expect(context.fs, change, *source);
    plan.note(
        NoticeCode::Promotion,
        fmt::format("{} {} the only copy of the previous best. {}", nameOf(previous.path), source ? "may be" : "is",
                    plan.permanent ? "It will be gone for good." : "It stays in the trash until that is emptied."));
    if (plan.permanent)
        plan.overrides = {Why::Copy};
    return {};
}

void noteTrainersChoice(const Run& run, const Checkpoint& source, const Destination& destination, Plan& plan)
{
    if (run.trainerBest.empty() || run.trainerBest == source.path)
        return;
    if (const std::string_view rule = layoutNamed(run.layout).choosesBestBy(); !rule.empty())
        plan.note(
            NoticeCode::Promotion,
            fmt::format(
                "The trainer goes by {}, which Cairn does not falsify. It will still load {}, which stays protected.",
                rule, nameOf(run.trainerBest)));
    else if (!destination.previous)
        plan.note(NoticeCode::Promotion, fmt::format("The trainer's own record still names {}, which stays protected.",
                                                     nameOf(run.trainerBest)));
}

} // namespace

Result<Plan> planPromote(const Run& run, const Checkpoint& source, const PromoteRequest& request,
                         const PlanContext& context)
{
    CAIRN_TRY(requireKnownState(run));
    if (!isUtf8(request.note))
        return fail(ErrorKind::Usage, {}, "the note is not valid UTF-8");
    FileSystem& fs = context.fs;
    const Destination destination = CAIRN_TRY(destinationFor(fs, run, source));
    if (destination.previous == &source)
        return fail(ErrorKind::Refused, source.path, "it is the run's copy of its best already");

    Plan plan{Operation::Promote};
    plan.permanent = request.permanent && !destination.occupants.empty();
    RunChange change{run.home};
    const Validation validation = CAIRN_TRY(checkCopyable(source, context, change));
    if (!validation.finiteWeights && !request.force)
        return fail(ErrorKind::Refused, source.path, "its weights are not usable ({})",
                    gravestMessage(validation.findings));
    if (validation.verdict != Verdict::Ok)
        plan.note(NoticeCode::Weights, gravestMessage(validation.findings));
    if (destination.previous)
        CAIRN_TRY(checkReplaceable(run, *destination.previous, context, change, plan));
    if (!plan.overrides.empty() && !request.givesUpOnlyCopy)
        plan.refusal = {ErrorKind::Refused, destination.path,
                        "deleting the only copy of the previous best needs an override"};
    noteTrainersChoice(run, source, destination, plan);
    CAIRN_TRY(expect(fs, change, destination.path));
    CAIRN_TRY(expectState(fs, change, run));

    std::vector<Step> installs = CAIRN_TRY(companionCopies(fs, source, destination, plan));
    installs.push_back(
        CAIRN_TRY(installStep(fs, destination.path, source.path, filesOfCopy(fs, run, source, destination))));
    if (request.weightsOnly)
        CAIRN_TRY(keepOnlyWeights(source, installs, context, plan));
    const std::uint64_t bytes = CAIRN_TRY(requireRoom(fs, destination.path.parent_path(), installs));
    const std::string how = source.bases.empty() ? "copied" : "merged with " + nameOf(source.bases[0]);
    plan.items.push_back(
        {source.path, source.bytes, {{Why::Best, how + ", and becomes the best"}}, destination.path, bytes});
    for (const Path& occupant : destination.occupants) {
        CAIRN_TRY(expect(fs, change, occupant));
        change.steps.push_back(trashStep(occupant));
        const std::uint64_t size = CAIRN_TRY(sizeOfTree(fs, occupant));
        plan.items.push_back(
            {occupant,
             size,
             {{Why::Other, plan.permanent ? "the previous best is deleted" : "the previous best goes to the trash"}}});
    }
    std::ranges::move(installs, std::back_inserter(change.steps));

    std::vector<Promotion> promotions = run.promotions;
    promotions.push_back(
        {stateKey(run.path, source.path), stateKey(run.path, destination.path),
         run.trainerBest.empty() || run.trainerBest == run.promoted ? Path() : stateKey(run.path, run.trainerBest),
         formatLocalTime(now()), currentUser(), request.note});
    change.steps.push_back(CAIRN_TRY(recordStep(fs, promotionFile(run.path), promotionsText(promotions))));
    plan.add(std::move(change));
    return plan;
}

} // namespace cairn
