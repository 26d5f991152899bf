// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/derive/weightsonly.h"

#include "base/text.h"
#include "catalog/contents/storedfacts.h"
#include "catalog/state/evaluations.h"
#include "codec/wrapper.h"
#include "formats/casting.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "formats/shards.h"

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
    StripPlanner(const Checkpoint& checkpoint, const Contents& contents, std::optional<DType> dtype,
                 const PlanContext& context)
        : m_checkpoint(checkpoint)
        , m_contents(contents)
        , m_dtype(dtype)
        , m_context(context)
    {
        for (const Tensor& tensor : contents.tensors) {
            if (tensor.knownRole == Role::Optimizer)
                m_foldersOfRanks.insert(tensor.name.substr(0, tensor.name.find('/')));
        }
    }

    Result<Stripping> survey()
    {
        for (const TreeEntry& file : m_checkpoint.files)
            CAIRN_TRY(addFile(file));
        if (m_result.endsResuming || holdsOptimizerState(m_contents))
            CAIRN_TRY(requireWeightsElsewhere());
        const auto isToBeCast = [this](const Tensor& tensor) {
            return isRealWeight(tensor) && m_dtype && narrows(tensor.dtype, *m_dtype);
        };
        m_result.keepsState = !m_result.endsResuming && holdsOptimizerState(m_contents);
        m_result.keepsWideWeights = m_result.cast.tensor.empty() && std::ranges::any_of(m_contents.tensors, isToBeCast);
        return std::move(m_result);
    }

    /// For files that are written back plain.
    Result<Stripping> plan()
    {
        Stripping stripping = CAIRN_TRY(survey());
        const auto gainsNothing = [](const Rewriting& each) { return each.bytes >= each.file.info.size; };
        const bool anyWouldGrow = std::erase_if(stripping.rewritings, gainsNothing) > 0;
        if (stripping.changesAnything())
            return stripping;
        const std::string_view lack = m_dtype ? "it has no weights to cast, and no optimizer state that Cairn can drop"
                                              : "it has no optimizer state that Cairn can drop";
        if (anyWouldGrow)
            return fail(ErrorKind::Refused, m_checkpoint.path, "{}: it would be no smaller than it is now", lack);
        if (!holdsOptimizerState(m_contents))
            return fail(ErrorKind::Refused, m_checkpoint.path, "{}", lack);
        return fail(ErrorKind::Refused, m_checkpoint.path,
                    "{}: it shares its files with the weights, in a format that Cairn does not rewrite; export the "
                    "weights instead",
                    lack);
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

    Result<> addFile(const TreeEntry& file)
    {
        FileSystem& fs = m_context.fs;
        if (const Path root = dispensableRootOf(file.path); !root.empty()) {
            m_result.droppedBytes += file.info.size;
            m_result.dropped.insert(root);
            m_result.endsResuming = true;
            return {};
        }

        const Path plain = withoutWrapperSuffix(file.path.native());
        const bool isWrapped = plain != file.path;
        const Reduction reduction{.dropsState = !parseShardName(nameOf(plain)),
                                  .dtype = m_dtype}; // an index lists its tensors
        const bool mayChange = (reduction.dropsState || m_dtype) && extensionOf(nameOf(plain)) != "distcp";
        if (roleOfFile(nameOf(plain)) != Role::Weights || !mayChange
            || (isWrapped && !isCompressedPart(nameOf(file.path))))
            return {};
        const SourcePtr source = CAIRN_TRY(fs.open(file.path));
        if (!isWrapped && !CAIRN_TRY(isTensorFile(*source)))
            return {};
        const auto reduced = CAIRN_TRY(ReducedFile::open(source, reduction, m_context.task));
        if (!reduced || CAIRN_TRY(fs.stat(file.path)).type == FileType::Link)
            return {};
        if (isWrapped && CAIRN_TRY(exists(fs, plain)))
            return fail(ErrorKind::Refused, file.path,
                        "it is there both compressed and plain; remove one of the two first");

        for (const ReducedFile::Cast& cast : reduced->casts())
            CAIRN_TRY(measure(cast, m_dtype.value_or(cast.dtype)));
        m_result.endsResuming = m_result.endsResuming || reduced->dropsState();
        const std::uint64_t bytes = CAIRN_TRY(reduced->outline())->size();
        m_result.rewritings.push_back({file, reduction, bytes});
        return {};
    }

    Result<> measure(const ReducedFile::Cast& cast, DType dtype)
    {
        const CastError error = CAIRN_TRY(measureCast(*cast.data, cast.dtype, dtype, m_context.task));
        if (error.overflows)
            return fail(ErrorKind::Refused, m_checkpoint.path, "tensor '{}' has values too large for {}", cast.name,
                        nameOf(dtype));
        m_result.cast.add({error.ofElement, error.ofNorm, cast.name.empty() ? nameOf(m_checkpoint.path) : cast.name});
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
    std::optional<DType> m_dtype;
    const PlanContext& m_context;
    std::set<std::string> m_foldersOfRanks; ///< DeepSpeed's, where the weights were gathered beside them

    Stripping m_result;
};

Result<> keepScoresThroughCast(FileSystem& fs, const Run& run, const Checkpoint& checkpoint, const Stripping& stripping,
                               std::vector<Step>& steps)
{
    Timestamp modified = 0;
    for (const TreeEntry& file : checkpoint.files)
        modified = std::max(modified, stripping.drops(file.path) ? 0 : file.info.modified);
    std::vector<Error> problems;
    std::vector<EvaluationRecord> records = readEvaluationRecords(fs, run.path, problems);
    const auto latest = std::ranges::find_if(records, [&](const EvaluationRecord& record) {
        return checkpoint.evaluation && logOf(run.path, record) == checkpoint.evaluation->log;
    });
    for (EvaluationRecord& record : records) {
        if (latest == records.end() || record.key != latest->key || record.weights != latest->weights)
            continue;
        record.wasCast = true;
        record.modified = modified;
        steps.push_back(CAIRN_TRY(recordStep(fs, fileOf(run.path, record), textOf(record))));
    }
    return {};
}

} // namespace

void CastReport::add(const CastReport& other)
{
    ofElement = std::max(ofElement, other.ofElement);
    if (!other.tensor.empty() && (tensor.empty() || other.ofNorm > ofNorm))
        std::tie(ofNorm, tensor) = std::tie(other.ofNorm, other.tensor);
}

void CastReport::note(std::optional<DType> dtype, Plan& plan) const
{
    if (dtype && !tensor.empty())
        plan.note(NoticeCode::Casts, fmt::format("The weights are rounded to {}. The largest relative error is {:.3g}% "
                                                 "for one weight, and {:.3g}% for a whole tensor ({}).",
                                                 nameOf(*dtype), 100 * ofElement, 100 * ofNorm, tensor));
}

std::uint64_t Stripping::written() const
{
    std::uint64_t bytes = 0;
    for (const Rewriting& each : rewritings)
        bytes += each.bytes;
    return bytes;
}

std::uint64_t Stripping::saved() const
{
    std::uint64_t bytes = droppedBytes;
    for (const Rewriting& each : rewritings)
        bytes += each.file.info.size - std::min(each.file.info.size, each.bytes);
    return bytes;
}

Result<Stripping> surveyStripping(const Checkpoint& checkpoint, std::optional<DType> dtype, const PlanContext& context)
{
    const Contents contents = CAIRN_TRY(openWholeSave(context.fs, checkpoint, context.task));
    return StripPlanner(checkpoint, contents, dtype, context).survey();
}

Result<Stripping> strippingOf(const Checkpoint& checkpoint, std::optional<DType> dtype, const PlanContext& context)
{
    if (!checkpoint.packs.empty())
        return fail(ErrorKind::Refused, checkpoint.path,
                    "it is packed with deltas, which others may need; restore it first");
    const Contents contents = CAIRN_TRY(openWholeSave(context.fs, checkpoint, context.task));
    return StripPlanner(checkpoint, contents, dtype, context).plan();
}

Result<> addStepWithin(FileSystem& fs, const Checkpoint& checkpoint, Step step, std::vector<Step>& steps)
{
    if (checkpoint.isFolder)
        step.folderTime = CAIRN_TRY(fs.stat(step.path.parent_path())).modified;
    steps.push_back(std::move(step));
    return {};
}

Result<> addDropping(FileSystem& fs, const Run& run, const Checkpoint& checkpoint, const Stripping& stripping,
                     std::vector<Step>& steps)
{
    for (const Path& root : stripping.dropped)
        CAIRN_TRY(addStepWithin(fs, checkpoint, trashStep(root), steps));
    const bool hasScoresAtStake = checkpoint.evaluation && !stripping.cast.tensor.empty();
    return hasScoresAtStake ? keepScoresThroughCast(fs, run, checkpoint, stripping, steps) : Result<>();
}

CopiedFile::Rewriter rewriterFor(const Reduction& reduction)
{
    return [reduction](FileSystem&, const SourcePtr& whole, ByteSink& sink, Task& task) -> Result<> {
        const auto reduced = CAIRN_TRY(ReducedFile::open(whole, reduction, task));
        if (!reduced)
            return fail(ErrorKind::Refused, whole->path(), "it has changed since the plan was made");
        return reduced->write(sink, task);
    };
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
    const Stripping stripping = CAIRN_TRY(StripPlanner(plain, contents, std::nullopt, context).plan());
    std::erase_if(copies, [&](const CopiedFile& copy) { return stripping.drops(copy.from); });
    for (const auto& [file, reduction, bytes] : stripping.rewritings) {
        if (const auto copy = std::ranges::find(copies, file.path, &CopiedFile::from); copy != copies.end()) {
            copy->rewrite = rewriterFor(reduction);
            copy->bytes = bytes;
        }
    }
    return {};
}

std::vector<Reason> describeDropped(const Stripping& stripping)
{
    const std::set<Path>& dropped = stripping.dropped;
    constexpr std::size_t mostNamed = 6;
    if (dropped.empty())
        return {};
    std::vector<std::string> names;
    std::ranges::transform(dropped, std::back_inserter(names), [](const Path& file) { return nameOf(file); });
    if (names.size() > mostNamed) {
        names.resize(mostNamed);
        names.back() = countOf(dropped.size() - mostNamed + 1, "more file");
    }
    return {{Why::Other, "loses " + join(names, ", ")}};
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
