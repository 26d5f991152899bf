// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/derive/weightsonly.h"

#include "base/text.h"
#include "catalog/contents/storedfacts.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "formats/shards.h"
#include "formats/stripping.h"

#include <algorithm>

namespace cairn {
namespace {

/// A name says only what a file may be: `scaler.pkl` can hold a data set's means, and `opt_policy.pt` a model.
bool onlyServesResuming(const Path& file, const PlanContext& context)
{
    const std::string name = nameOf(file);
    if (!hasCheckpointExtension(name) || roleOfFile(name) == Role::Weights)
        return false;
    if (hasWord(name, {"optim", "optims", "optimizer", "optimizers", "optimiser", "rng"})
        || contains(lowered(name), "random_state"))
        return true;
    if (!hasWord(name, {"opt", "scheduler", "scaler"}))
        return false;
    const auto contents = openFile(context.fs, file, context.task);
    return contents && std::ranges::any_of(contents->values, [](const StoredValue& stored) {
               return containsAny(stored.name, {"param_groups", "last_epoch", "growth_factor"});
           });
}

bool isRealWeight(const Tensor& tensor)
{
    return tensor.role() == Role::Weights && tensor.elements() > 0;
}

class StripPlanner {
public:
    StripPlanner(const Checkpoint& checkpoint, const Contents& contents, const PlanContext& context)
        : m_checkpoint(checkpoint)
        , m_contents(contents)
        , m_context(context)
    {
        m_result.output = checkpoint.path;
        for (const Tensor& tensor : contents.tensors) {
            if (tensor.knownRole == Role::Optimizer)
                m_foldersOfRanks.insert(tensor.name.substr(0, tensor.name.find('/')));
        }
    }

    Result<Stripping> plan()
    {
        for (const TreeEntry& file : m_checkpoint.files)
            CAIRN_TRY(addFile(file));
        if (m_result.steps.empty() && !holdsOptimizerState(m_contents))
            return fail(ErrorKind::Refused, m_checkpoint.path, "it has no optimizer state that Cairn can drop");
        CAIRN_TRY(requireWeightsElsewhere());
        if (m_result.steps.empty())
            return fail(ErrorKind::Refused, m_checkpoint.path, "it has no optimizer state that Cairn can drop: {}",
                        m_obstacle);
        return std::move(m_result);
    }

private:
    /// The file itself or a folder around it, if that only serves resuming.
    Path dispensableRootOf(const Path& file) const
    {
        if (m_checkpoint.isFolder && isWithin(file, m_checkpoint.path)) {
            const Path top = *relativePath(file, m_checkpoint.path).begin();
            const bool pointsAtRanks = top == "latest" && !m_foldersOfRanks.empty();
            if (pointsAtRanks || m_foldersOfRanks.contains(top)
                || !optimizerFolderOf(file.native(), m_checkpoint.path.native()).empty())
                return m_checkpoint.path / top;
        }
        return onlyServesResuming(file, m_context) ? file : Path();
    }

    Result<> trash(const Path& path)
    {
        m_result.steps.push_back(trashStep(path));
        if (m_checkpoint.isFolder)
            m_result.steps.back().folderTime = CAIRN_TRY(m_context.fs.stat(path.parent_path())).modified;
        return {};
    }

    Result<> addFile(const TreeEntry& file)
    {
        FileSystem& fs = m_context.fs;
        if (const Path root = dispensableRootOf(file.path); !root.empty()) {
            m_result.saved += file.info.size;
            return m_result.dropped.insert(root).second ? trash(root) : Result<>();
        }
        const Path plain = withoutWrapperSuffix(file.path.native());
        const bool isWrapped = plain != file.path;
        const bool isListedElsewhere = parseShardName(nameOf(plain)) || extensionOf(nameOf(plain)) == "distcp";
        if (roleOfFile(nameOf(plain)) != Role::Weights || isListedElsewhere
            || (isWrapped && !isCompressedPart(nameOf(file.path))))
            return {};
        const SourcePtr source = CAIRN_TRY(fs.open(file.path));
        if (!isWrapped && !CAIRN_TRY(isTensorFile(*source)))
            return {};
        const auto size = CAIRN_TRY(strippedSize(source, m_context.task));
        if (!size || CAIRN_TRY(fs.stat(file.path)).type == FileType::Link)
            return {};
        if (*size >= file.info.size) {
            m_obstacle = "it would be no smaller than it is now";
            return {};
        }
        if (isWrapped && CAIRN_TRY(exists(fs, plain)))
            return fail(ErrorKind::Refused, file.path,
                        "it is there both compressed and plain; remove one of the two first");
        CAIRN_TRY(trash(file.path));
        const auto rewrite = [](FileSystem&, const SourcePtr& whole, ByteSink& sink, Task& task) {
            return writeStripped(whole, sink, task);
        };
        m_result.steps.push_back(
            CAIRN_TRY(installStep(fs, plain, file.path, {{.from = file.path, .rewrite = rewrite}})));
        if (isWrapped) { // under two names, the new file is in place before the old one goes
            const auto lastTwo = std::span(m_result.steps).last(2);
            lastTwo[1].folderTime = lastTwo[0].folderTime;
            std::swap(lastTwo[0], lastTwo[1]);
        }
        m_result.output = file.path == m_checkpoint.path ? plain : m_result.output;
        m_result.unpacks = m_result.unpacks || isWrapped;
        m_result.saved += file.info.size - *size;
        m_result.written += *size;
        return {};
    }

    /// Under ZeRO-3 the optimizer's files hold the only weights.
    Result<> requireWeightsElsewhere() const
    {
        const auto goes = [&](const Tensor& tensor) {
            const auto holdsIt = [&](const Path& root) { return isWithin(tensor.pieces[0].source->path(), root); };
            return isRealWeight(tensor) && !tensor.pieces.empty() && std::ranges::any_of(m_result.dropped, holdsIt);
        };
        if (std::ranges::none_of(m_contents.tensors, isRealWeight) || std::ranges::any_of(m_contents.tensors, goes))
            return fail(ErrorKind::Usage, m_checkpoint.path, "it has no weights outside its optimizer state");
        return {};
    }

    const Checkpoint& m_checkpoint;
    const Contents& m_contents;
    const PlanContext& m_context;
    std::set<std::string> m_foldersOfRanks; ///< DeepSpeed's, where the weights were gathered beside them
    std::string_view m_obstacle = "it shares its files with the weights, in a format that Cairn does not rewrite; "
                                  "export the weights instead";
    Stripping m_result;
};

} // namespace

Result<Stripping> strippingOf(const Checkpoint& checkpoint, const PlanContext& context)
{
    if (!checkpoint.packs.empty())
        return fail(ErrorKind::Refused, checkpoint.path,
                    "it is packed with deltas, which others may need; restore it first");
    const Contents contents = CAIRN_TRY(openWholeSave(context.fs, checkpoint, context.task));
    return StripPlanner(checkpoint, contents, context).plan();
}

Result<> leaveOutState(const Checkpoint& checkpoint, std::vector<CopiedFile>& copies, const PlanContext& context)
{
    if (!checkpoint.bases.empty())
        return fail(ErrorKind::Refused, checkpoint.path,
                    "it is incremental; make it stand alone to copy only its weights");
    const Contents contents = CAIRN_TRY(openWholeSave(context.fs, checkpoint, context.task));
    if (!holdsOptimizerState(contents))
        return {};
    // The copies are unpacked in any case, so it is their plain size that stripping must beat.
    Checkpoint plain = checkpoint;
    for (TreeEntry& file : plain.files) {
        const SourcePtr source = CAIRN_TRY(context.fs.open(file.path));
        if (const Wrapper* wrapper = CAIRN_TRY(wrapperOf(*source)))
            file.info.size = CAIRN_TRY(wrapper->innerSize(*source));
    }
    const Stripping stripping = CAIRN_TRY(StripPlanner(plain, contents, context).plan());
    std::erase_if(copies, [&](const CopiedFile& copy) {
        return std::ranges::any_of(stripping.dropped, [&](const Path& root) { return isWithin(copy.from, root); });
    });
    for (const Step& step : stripping.steps) {
        const auto* install = step.as<InstallStep>();
        const auto copy = install ? std::ranges::find(copies, install->source, &CopiedFile::from) : copies.end();
        if (copy == copies.end())
            continue;
        copy->rewrite = install->files[0].rewrite;
        copy->bytes = CAIRN_TRY(strippedSize(CAIRN_TRY(context.fs.open(copy->from)), context.task));
    }
    return {};
}

std::string_view loaderBrokenBy(const Stripping& stripping, const Checkpoint& checkpoint, const Run& run)
{
    const auto loses = [&](Words parts) {
        return std::ranges::any_of(stripping.dropped,
                                   [&](const Path& path) { return containsAny(nameOf(path), parts); });
    };
    if (loses({"global_step"}))
        return "DeepSpeed cannot load these saves at all afterwards. The gathered weights beside its folder still "
               "load.";
    if (loses({"zero_pp_rank"}))
        return "DeepSpeed cannot load a ZeRO save that lacks its optimizer files at all, not even for the weights. "
               "Cairn can still export those.";
    if (run.layout == "accelerate" || loses({"optimizer_0"}))
        return "Accelerate's load_state() fails on a save that lacks its optimizer. Load the model's own file instead.";
    if (checkpoint.hasFile("_CHECKPOINT_METADATA"))
        return "Orbax then restores these saves only when it is asked for the items that are left.";
    if (run.layout == "speechbrain")
        return "SpeechBrain fails to recover a save that lacks its optimizer, unless partial loads are allowed.";
    if (run.layout == "lightning")
        return "Lightning's fit(ckpt_path=...) fails on a file with no optimizer; load_from_checkpoint() still works.";
    return {};
}

} // namespace cairn
