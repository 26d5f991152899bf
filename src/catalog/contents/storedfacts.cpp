// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/contents/storedfacts.h"

#include "base/digest.h"
#include "base/text.h"
#include "catalog/contents/sameness.h"
#include "catalog/inference/makeup.h"
#include "codec/wrapper.h"
#include "formats/fileset.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "formats/spanning.h"
#include "formats/tensorreader.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t maxKeptValues = 512;

std::optional<double> numberIn(const Scalar* value)
{
    if (const auto* integer = std::get_if<std::int64_t>(value))
        return double(*integer);
    const auto* number = std::get_if<double>(value);
    return number ? std::optional(*number) : std::nullopt;
}

/// A name within its file. In a folder, names start with the file; those of the optimizer's files give nothing.
std::string_view withinFile(std::string_view name, bool isFolder)
{
    if (!isFolder)
        return name;
    // Lightning's records lie deeper where DeepSpeed writes the files.
    if (const std::size_t file = name.find("model_states.pt/"); file != std::string_view::npos)
        return name.substr(name.find('/', file) + 1);
    const std::size_t slash = name.find('/');
    const std::string_view file = name.substr(0, slash);
    return slash == std::string_view::npos || roleOfFile(file) != Role::Weights || contains(file, "config")
               ? ""
               : name.substr(slash + 1);
}

void keepValues(StoredFacts& facts, const Contents& contents, bool isFolder)
{
    const auto wanted = [&](std::string_view name) {
        return !name.empty() && facts.values.size() < maxKeptValues && !contains(name, "/best_k_models/")
               && (std::ranges::count(name, '/') == 0 || name.starts_with("callbacks/") || name.starts_with("meta/")
                   || name.starts_with("metrics/"));
    };
    for (const StoredValue& stored : contents.values) {
        if (const std::string_view name = withinFile(stored.name, isFolder); wanted(name))
            facts.values.push_back({std::string(name), stored.value});
    }
    for (const Tensor& tensor : contents.tensors) {
        const std::string_view name = withinFile(tensor.name, isFolder);
        if (!tensor.shape.empty() || !wanted(name) || (contains(name, ".") && !contains(name, "/")))
            continue;
        if (const auto value = scalarValue(tensor))
            facts.values.push_back({std::string(name), *value});
    }
}

void deriveProgress(StoredFacts& facts)
{
    const auto firstOf = [&](Words names) -> std::optional<double> {
        for (const std::string_view name : names) {
            if (const auto number = numberIn(facts.value(name)); number && std::isfinite(*number))
                return number;
        }
        return std::nullopt;
    };
    facts.epoch = firstOf({"epoch", "current_epoch", "meta/epoch"});
    if (facts.epoch.value_or(0) < 0) // -1 marks a finished model
        facts.epoch.reset();
    if (const auto step =
            firstOf({"global_step", "global_steps", "step", "steps", "iteration", "iter", "iter_num", "meta/iter"}))
        facts.step = wholeNumber(*step);
    for (const StoredValue& stored : facts.values) {
        const bool listed = stored.name.starts_with("metrics/");
        const std::string name = stored.name.substr(listed ? 8 : 0);
        // A "best so far" describes some earlier checkpoint.
        const auto number = numberIn(&stored.value);
        if (number
            && (listed || (!contains(name, "/") && guessDirection(name) && !hasWord(name, {"best", "min", "max"}))))
            facts.metrics[name] = *number;
    }
}

std::vector<const Tensor*> denseWeights(const Contents& contents)
{
    std::vector<const Tensor*> weights;
    for (const Tensor& tensor : contents.tensors) {
        if (tensor.kind == TensorKind::Dense && tensor.role() == Role::Weights)
            weights.push_back(&tensor);
    }
    return weights;
}

bool holdsNan(const Tensor& tensor, std::string_view elements)
{
    const std::size_t size = sizeOf(tensor.dtype);
    for (std::size_t at = 0; isFloating(tensor.dtype) && at + size <= elements.size(); at += size) {
        if (std::isnan(elementValue(tensor.dtype, elements.data() + at)))
            return true;
    }
    return false;
}

void sampleWeights(StoredFacts& facts, const Contents& contents, const Task& task)
{
    constexpr std::size_t maxSamples = 256;
    const std::vector<const Tensor*> weights = denseWeights(contents);
    // Read in the order of storage, since going backwards in a compressed file is slow, and digested in their own.
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < weights.size(); i += weights.size() / maxSamples + 1)
        chosen.push_back(i);
    std::ranges::sort(chosen, {}, [&](std::size_t i) { return weights[i]->position(); });
    std::map<std::size_t, std::string> samples;
    for (const std::size_t i : chosen) {
        std::string& sample = samples[i] = std::string(std::min<std::uint64_t>(weights[i]->bytes(), 64), '\0');
        if (!TensorReader(*weights[i], task, sample.size()).read(sample))
            return;
    }
    FastDigest digest;
    bool anyNan = false;
    for (const auto& [i, sample] : samples) {
        digest.add(sample);
        anyNan = anyNan || holdsNan(*weights[i], sample);
    }
    facts.weightsSample = weights.empty() ? std::string() : digest.hex();
    if (anyNan)
        facts.findings.push_back({Verdict::Warning, FindingCode::NanWeights, "its weights hold NaN"});
}

/// Adds either the files beside a checkpoint that are named as its trainer's state, or all its other parts.
Result<> addCompanions(FileSystem& fs, const Checkpoint& checkpoint, bool takesState, Contents& contents,
                       const Task& task)
{
    const Path folder = checkpoint.path.parent_path();
    std::vector<Path> files;
    Path base = folder;
    const std::vector<Path> external =
        checkpoint.companions.empty() ? std::vector<Path>() : externalDataOf(fs, checkpoint.path);
    for (std::size_t i = 0; !checkpoint.companions.empty() && i < checkpoint.files.size(); ++i) {
        const Path& file = checkpoint.files[i].path;
        const std::string plain(withoutWrapperSuffix(file.native()));
        const bool isOwn = isWithin(file, checkpoint.path) || plain == checkpoint.path.native()
                           || isReadThrough(plain, std::string(withoutWrapperSuffix(checkpoint.path.native())));
        const bool isState = file.parent_path() == folder && roleOfFile(nameOf(file)) != Role::Weights;
        if (isOwn || isState != takesState || std::ranges::count(external, file) > 0)
            continue;
        files.push_back(file);
        base = isWithin(file, folder) ? base : folder.parent_path();
    }
    if (!files.empty())
        contents.absorb(CAIRN_TRY(openFileSet(fs, base, files, task)), {});
    return {};
}

} // namespace

Result<Contents> openCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Task& task, BaseCheck check)
{
    Contents all;
    if (checkpoint.isFolder) {
        std::vector<Path> files;
        for (const TreeEntry& file : checkpoint.files) {
            if (checkpoint.companions.empty() || isWithin(file.path, checkpoint.path))
                files.push_back(file.path);
        }
        all = CAIRN_TRY(openFileSet(fs, checkpoint.path, files, task));
    } else if (auto contents = openFile(fs, checkpoint.path, task)) {
        all = std::move(*contents);
    } else {
        CAIRN_TRY(task.check());
        all.problems.push_back(contents.error());
    }
    CAIRN_TRY(addCompanions(fs, checkpoint, true, all, task));
    if (!checkpoint.isFolder)
        CAIRN_TRY(addBaseTensors(fs, checkpoint.path, all, task, check));
    return all;
}

Result<Contents> openWholeSave(FileSystem& fs, const Checkpoint& checkpoint, const Task& task)
{
    Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task));
    CAIRN_TRY(addCompanions(fs, checkpoint, false, contents, task));
    return contents;
}

std::vector<Finding> structuralFindings(const Checkpoint& checkpoint, const Contents& contents)
{
    std::vector<Finding> findings;
    bool weightsUnknown = false;
    const bool hasWeights = std::ranges::any_of(contents.tensors, [](const Tensor& tensor) {
        // A module's own parameter names count, whatever the file that they are in is called.
        return tensor.name.ends_with(".weight") || tensor.role() == Role::Weights;
    });
    for (const Error& problem : contents.problems) {
        Finding& finding = findings.emplace_back(
            findingOf(problem, checkpoint.isFolder ? checkpoint.path : checkpoint.path.parent_path()));
        // Some trainers keep a counter as text, under the extension of their weights.
        const auto file = std::ranges::find(checkpoint.files, problem.path, &TreeEntry::path);
        const bool isTiny = hasWeights && file != checkpoint.files.end() && file->info.size < 256;
        const bool ofWeights = roleOfFile(nameOf(problem.path)) == Role::Weights && !isTiny;
        weightsUnknown = weightsUnknown || ofWeights;
        if (finding.verdict == Verdict::Unsupported && !ofWeights && checkpoint.isFolder)
            finding.verdict = Verdict::Ok;
    }
    for (const Remark& remark : contents.remarks) {
        const Path name =
            relativePath(remark.path, checkpoint.isFolder ? checkpoint.path : checkpoint.path.parent_path());
        findings.push_back(
            {remark.warns ? Verdict::Warning : Verdict::Ok, remark.code, name.native() + ": " + remark.text});
    }
    const bool hasPayload = checkpoint.mayLackTensors && (!contents.values.empty() || !contents.tensors.empty());
    if (checkpoint.isFolder && !hasWeights && !hasPayload && !weightsUnknown
        && verdictOf(checkpoint.findings) != Verdict::Corrupt)
        findings.push_back({Verdict::Corrupt, FindingCode::MissingWeights, "the folder holds no model weights"});
    return findings;
}

bool holdsOptimizerState(const Contents& contents)
{
    return std::ranges::any_of(contents.values,
                               [](const StoredValue& stored) { return contains(stored.name, "param_groups"); })
           || std::ranges::any_of(contents.tensors,
                                  [](const Tensor& tensor) { return tensor.role() == Role::Optimizer; });
}

const Scalar* StoredFacts::value(std::string_view name) const
{
    const auto found = std::ranges::find(values, name, &StoredValue::name);
    return found == values.end() ? nullptr : &found->value;
}

Result<std::shared_ptr<const StoredFacts>> FactsCache::read(FileSystem& fs, const Checkpoint& checkpoint,
                                                            const Task& task)
{
    const std::string signature = signatureOf(checkpoint);
    {
        const std::scoped_lock lock(m_mutex);
        if (const auto known = m_known.find(checkpoint.path);
            known != m_known.end() && known->second.first == signature)
            return known->second.second;
    }
    Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task, BaseCheck::Quick));
    auto facts = std::make_shared<StoredFacts>();
    keepValues(*facts, contents, checkpoint.isFolder);
    deriveProgress(*facts);
    facts->makeup = makeupOf(contents);
    facts->shapes = contents.problems.empty() ? shapesOf(contents) : "";
    sampleWeights(*facts, contents, task);
    CAIRN_TRY(addCompanions(fs, checkpoint, false, contents, task));
    std::ranges::move(structuralFindings(checkpoint, contents),
                      std::inserter(facts->findings, facts->findings.begin()));
    facts->hasOptimizer = holdsOptimizerState(contents);
    for (const Tensor& tensor : contents.tensors)
        facts->optimizerBytes += tensor.role() == Role::Optimizer ? tensor.bytes() : 0;
    facts->storedBase = storedBaseOf(contents);
    if (facts->storedBase) {
        facts->bases = findBases(fs, checkpoint.path, *facts->storedBase);
        std::ranges::stable_partition(facts->bases, [&](const Path& base) { return base == contents.base; });
    }
    CAIRN_TRY(task.check());

    const std::scoped_lock lock(m_mutex);
    if (!facts->storedBase) // the signature does not cover a base
        m_known[checkpoint.path] = {signature, facts};
    return facts;
}

Result<std::string> FactsCache::weightsDigest(FileSystem& fs, const Checkpoint& checkpoint, const Task& task)
{
    const std::string signature = signatureOf(checkpoint);
    {
        const std::scoped_lock lock(m_mutex);
        if (const auto known = m_digests.find(signature); known != m_digests.end())
            return known->second;
    }
    const Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task));
    std::string digest = digestOfTensors(denseWeights(contents), false, task).value_or("");
    CAIRN_TRY(task.check());
    const std::scoped_lock lock(m_mutex);
    if (!storedBaseOf(contents))
        m_digests[signature] = digest;
    return digest;
}

} // namespace cairn
