// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/validate.h"

#include "analysis/imports.h"
#include "analysis/pipeline.h"
#include "base/text.h"
#include "catalog/contents/storedfacts.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include "base/enumnames.h"
#include <algorithm>
#include <deque>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t maxFindingsOfAKind = 20;

class Validator {
public:
    Validator(FileSystem& fs, const Checkpoint& checkpoint, const Calculator& calculator, Task& task)
        : m_fs(fs)
        , m_checkpoint(checkpoint)
        , m_folder(checkpoint.isFolder ? checkpoint.path : checkpoint.path.parent_path())
        , m_calculator(calculator)
        , m_task(task)
    {
    }

    Result<Validation> run(const std::vector<std::string>& requiredKeys)
    {
        const Contents contents = CAIRN_TRY(openWholeSave(m_fs, m_checkpoint, m_task));
        for (const auto& findings :
             {m_checkpoint.findings, structuralFindings(m_checkpoint, contents), importFindings(contents, m_folder)}) {
            for (const Finding& finding : findings) {
                if (finding.code != FindingCode::NanWeights) // that is from a sample, and the tensors are counted below
                    add(finding);
            }
        }
        checkKeys(contents, requiredKeys);
        checkHollowWeights(contents);
        if (!contents.base.empty())
            add({hasWrapperSuffix(contents.base.native()) ? Verdict::Warning : Verdict::Ok, FindingCode::Incremental,
                 fmt::format("it needs its base, {}{}", nameOf(contents.base),
                             hasWrapperSuffix(contents.base.native())
                                 ? ", which the trainer cannot read while it is compressed"
                                 : "")});
        CAIRN_TRY(checkTensors(contents.tensors));
        for (const SourcePtr& source : contents.checked)
            CAIRN_TRY(record(source->verify(m_task), tensorIn(contents, *source)));
        for (const auto& [plain, twin] : m_checkpoint.twins())
            CAIRN_TRY(record(checkTwin(plain, twin), {}));
        for (const auto& [code, count] : m_counts) {
            if (count > maxFindingsOfAKind)
                m_result.findings.push_back(
                    {Verdict::Ok, code, fmt::format("and {} more like it", count - maxFindingsOfAKind)});
        }

        m_result.path = m_checkpoint.path;
        m_result.signature = signatureOf(m_checkpoint);
        m_result.otherFiles = otherFilesIn(contents);
        m_result.device = m_calculator.device();
        m_result.engine = enumName(m_calculator.engine());
        m_result.tensors = contents.tensors.size();
        m_result.verdict = verdictOf(m_result.findings);
        m_result.complete =
            !m_counts.contains(FindingCode::Incomplete) && !m_counts.contains(FindingCode::DoubtfulBase);
        m_result.resumable = m_result.isSound() && m_finiteOptimizer && holdsOptimizerState(contents);
        return std::move(m_result);
    }

private:
    std::vector<Path> otherFilesIn(const Contents& contents) const
    {
        std::set<std::string_view> read{contents.base.native()};
        for (const Tensor& tensor : contents.tensors) {
            for (const auto& piece : tensor.pieces)
                read.insert(piece.source->path().native());
        }
        read.erase("");
        for (const TreeEntry& own : m_checkpoint.files)
            read.erase(own.path.native());
        return {read.begin(), read.end()};
    }

    void add(const Finding& finding)
    {
        const bool known = std::ranges::any_of(m_result.findings, [&](const Finding& other) {
            return other.message == finding.message || other.message.starts_with(finding.message + " (tensor");
        });
        if (!known && ++m_counts[finding.code] <= maxFindingsOfAKind)
            m_result.findings.push_back(finding);
    }

    /// Turns an error that is about the file into a finding. `tensor` finds the name of the one affected.
    Result<> record(Result<> outcome, const std::function<std::string()>& tensor)
    {
        if (outcome || outcome.failedAs(ErrorKind::Cancelled) || outcome.failedAs(ErrorKind::Engine))
            return outcome;
        Finding finding = findingOf(outcome.error(), m_folder);
        finding.tensor = tensor ? tensor() : "";
        if (!finding.tensor.empty())
            finding.message += fmt::format(" (tensor '{}')", finding.tensor);
        add(finding);
        return {};
    }

    static std::function<std::string()> tensorIn(const Contents& contents, const ByteSource& source)
    {
        return [&] {
            const auto found = std::ranges::find_if(contents.tensors, [&](const Tensor& tensor) {
                return !tensor.pieces.empty() && tensor.pieces[0].source.get() == &source;
            });
            return found == contents.tensors.end() ? std::string() : found->name;
        };
    }

    /// In a folder, a key may be in any of its files.
    void checkKeys(const Contents& contents, const std::vector<std::string>& keys)
    {
        for (const std::string& key : keys) {
            const auto isUnder = [&](std::string_view name) { return name == key || name.starts_with(key + "/"); };
            const auto matches = [&](const auto& thing) {
                return isUnder(thing.name)
                       || (m_checkpoint.isFolder
                           && isUnder(std::string_view(thing.name).substr(thing.name.find('/') + 1)));
            };
            if (!contents.format.empty() && std::ranges::none_of(contents.tensors, matches)
                && std::ranges::none_of(contents.values, matches))
                add({Verdict::Corrupt, FindingCode::MissingKey,
                     fmt::format("it has no '{}', which was required", key)});
        }
    }

    /// Saving a sharded model without gathering it writes parameters of no elements. DeepSpeed's own files do so too,
    /// but have the weights beside them.
    void checkHollowWeights(const Contents& contents)
    {
        std::vector<const Tensor*> hollow;
        std::size_t weights = 0;
        for (const Tensor& tensor : contents.tensors) {
            if (tensor.role() != Role::Weights || contains(tensor.name, "zero_pp_rank_"))
                continue;
            ++weights;
            if (tensor.shape == Shape{0})
                hollow.push_back(&tensor);
        }
        const bool anyIsAWeight =
            std::ranges::any_of(hollow, [](const Tensor* tensor) { return tensor->name.ends_with(".weight"); });
        if (anyIsAWeight || 2 * hollow.size() > weights) {
            m_result.finiteWeights = false;
            add({Verdict::Warning, FindingCode::Placeholder,
                 fmt::format("{} of its {} are empty placeholders, first '{}'", hollow.size(),
                             countOf(weights, "tensor"), hollow[0]->name),
                 hollow[0]->name});
        }
    }

    Result<> checkTensors(const std::vector<Tensor>& tensors)
    {
        const std::vector<std::size_t> order = readingOrder(tensors);
        std::vector<Operands> operands;
        std::vector<std::size_t> owners;
        std::deque<std::vector<Tensor>> separated;
        for (const std::size_t i : order) {
            for (const Tensor& part : denseParts(tensors[i])) {
                if (!isFloating(part.dtype))
                    continue;
                const std::vector<Tensor>& pieces = separated.emplace_back(separatePieces(part));
                if (pieces.empty())
                    operands.push_back({&part});
                for (const Tensor& piece : pieces)
                    operands.push_back({&piece});
                owners.resize(operands.size(), i);
            }
        }
        std::vector<NonFinite> totals(tensors.size());
        CAIRN_TRY(forEachChunk<NonFinite>(
            operands, m_calculator, m_task,
            [&](const ChunkPair& chunks) { return m_calculator.countNonFinite(chunks[0]); },
            [&](std::size_t index, const Result<NonFinite>& found) {
                if (!found)
                    return record(Failure(found.error()), [&] { return tensors[owners[index]].name; });
                totals[owners[index]].nan += found->nan;
                totals[owners[index]].inf += found->inf;
                return Result<>();
            }));
        for (const std::size_t i : order)
            judge(tensors[i], totals[i]);
        return {};
    }

    void judge(const Tensor& tensor, NonFinite total)
    {
        const Role role = tensor.role();
        if (tensor.kind == TensorKind::Placeholder && role == Role::Weights) {
            m_result.finiteWeights = false;
            add({Verdict::Warning, FindingCode::Placeholder, fmt::format("'{}' has a shape but no data", tensor.name),
                 tensor.name});
        }
        // Attention masks and the bounds of quantization observers are infinite by design.
        if (containsAny(tensor.name.substr(tensor.name.find_last_of("./") + 1), {"mask", "min_val", "max_val"}))
            total.inf = 0;
        if (role == Role::Other || total.nan + total.inf == 0)
            return;

        (role == Role::Weights ? m_result.finiteWeights : m_finiteOptimizer) = false;
        std::vector<std::string> counts;
        if (total.nan > 0)
            counts.push_back(formatCount(total.nan) + " NaN");
        if (total.inf > 0)
            counts.push_back(formatCount(total.inf) + " infinite");
        add({Verdict::Warning, FindingCode::NonFinite,
             fmt::format("'{}' has {} among its {}", tensor.name, join(counts, " and "),
                         countOf(tensor.elements(), "value")),
             tensor.name});
    }

    Result<> checkTwin(const Path& plain, const Path& twin)
    {
        const auto same = unwrapsTo(CAIRN_TRY(m_fs.open(twin)), CAIRN_TRY(m_fs.open(plain)), m_task);
        CAIRN_TRY(m_task.check());
        if (!same.value_or(false))
            add({Verdict::Warning, FindingCode::TwinDiffers,
                 fmt::format("{} does not hold the same as {}, and some loaders prefer it", nameOf(twin),
                             nameOf(plain))});
        return {};
    }

    FileSystem& m_fs;
    const Checkpoint& m_checkpoint;
    Path m_folder;
    const Calculator& m_calculator;
    Task& m_task;
    Validation m_result;
    bool m_finiteOptimizer = true;
    std::map<FindingCode, std::size_t> m_counts; ///< of findings, by code
};

} // namespace

Result<Validation> validateCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Calculator& calculator,
                                      const std::vector<std::string>& requiredKeys, Task& task)
{
    task.describe("Validating " + nameOf(checkpoint.path));
    const std::uint64_t end = task.done() + checkpoint.bytes;
    auto validation = Validator(fs, checkpoint, calculator, task).run(requiredKeys);
    task.advanceTo(end);
    return validation;
}

} // namespace cairn
