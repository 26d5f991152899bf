// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/weights.h"

#include "analysis/chunks.h"
#include "base/buffer.h"
#include "base/text.h"
#include "catalog/contents/storedfacts.h"

#include <algorithm>
#include <deque>

namespace cairn {
namespace {

/// The same tensor of each source.
using Counterparts = std::vector<const Tensor*>;

/// The elements of one new tensor, for reading once from front to back. With no calculator they are those of its input.
class MeanSource final : public ByteSource {
public:
    MeanSource(Counterparts inputs, DType dtype, const Calculator* calculator, const Task& task)
        : m_inputs(std::move(inputs))
        , m_dtype(dtype)
        , m_calculator(calculator)
        , m_buffers(m_inputs.size())
    {
        for (const Tensor* input : m_inputs)
            m_readers.emplace_back(*input, task, std::max(32 * MiB / m_inputs.size(), MiB));
    }

    const Path& path() const override { return m_inputs[0]->pieces.at(0).source->path(); }
    std::uint64_t size() const override { return m_inputs[0]->elements() * sizeOf(m_dtype); }

protected:
    Result<> readAt(std::uint64_t, MutableBytes out) override
    {
        if (!m_calculator)
            return m_readers[0].read(out);
        while (!out.empty()) {
            const std::size_t count = std::min(out.size() / sizeOf(m_dtype), m_calculator->chunkElements());
            std::vector<Chunk> chunks;
            for (std::size_t i = 0; i < m_inputs.size(); ++i) {
                const MutableBytes bytes = m_buffers[i].room(count * sizeOf(m_inputs[i]->dtype));
                CAIRN_TRY(m_readers[i].read(bytes));
                chunks.push_back({m_inputs[i]->dtype, bytes});
            }
            CAIRN_TRY(m_calculator->mean(chunks, m_dtype, out.first(count * sizeOf(m_dtype))));
            out = out.subspan(count * sizeOf(m_dtype));
        }
        return {};
    }

private:
    Counterparts m_inputs;
    DType m_dtype;
    const Calculator* m_calculator;
    std::deque<TensorReader> m_readers;
    std::vector<Buffer> m_buffers;
};

/// Equal for tensors that are one and the same in every source.
std::string placeOf(const Counterparts& tensors)
{
    std::string place;
    for (const Tensor* tensor : tensors) {
        place += fmt::format("{} {} {} {};", tensor->typeName(), formatShape(tensor->shape), tensor->negated,
                             tensor->conjugated);
        for (const TensorPiece& piece : tensor->pieces)
            place += fmt::format("{} {} {},", static_cast<const void*>(piece.source.get()), piece.offset,
                                 formatShape(piece.strides));
    }
    return place;
}

class Combination {
public:
    Combination(const WeightsRecipe& recipe, Task& task)
        : m_recipe(recipe)
        , m_task(task)
    {
    }

    Result<> open(FileSystem& fs)
    {
        for (const Checkpoint& source : m_recipe.sources) {
            const Contents& contents = m_contents.emplace_back(CAIRN_TRY(openCheckpoint(fs, source, m_task)));
            if (modelsIn(contents).empty() && !contents.problems.empty())
                return Failure(contents.problems[0]);
            m_models.push_back(CAIRN_TRY(chooseModel(contents, m_recipe.model, source.path)));
        }
        m_inputs.resize(newest().tensors.size());
        for (std::size_t i = 0; i < m_models.size(); ++i)
            CAIRN_TRY(match(i));
        std::map<std::string, std::size_t> places;
        for (std::size_t i = 0; i < m_inputs.size(); ++i) {
            CAIRN_TRY(addOutput(i));
            if (const auto [first, isNew] = places.try_emplace(placeOf(m_inputs[i]), i);
                !isNew && outputs[i].bytes() > 0)
                outputs[i].tiedTo = first->second;
        }
        return {};
    }

    Result<WeightsPreview> preview()
    {
        const Tensor& first =
            *std::ranges::max(newest().tensors, {}, [](const auto& entry) { return entry.second->elements(); }).second;
        WeightsPreview made{newest().name, first.pieces.empty() ? Path() : first.pieces[0].source->path(),
                            outputs.size()};
        made.bytes = CAIRN_TRY(sizeOfTensorFile(outputs, m_recipe.format));
        if (std::string overflow = CAIRN_TRY(describeOverflow()); !overflow.empty())
            made.notes.push_back({NoticeCode::Overflow, std::move(overflow)});
        if (const auto models = modelsIn(m_contents.back()); models.size() > 1 && m_recipe.model.name.empty())
            made.notes.push_back({NoticeCode::Weights, fmt::format("Of the models in it ({}), this takes {}.",
                                                                   join(models, ", ").substr(0, 200), made.model)});
        const auto wrapped = std::ranges::find_if(
            outputs, [](const OutputTensor& t) { return withoutWrapperPrefixes(t.name) != t.name; });
        if (wrapped != outputs.end())
            made.notes.push_back(
                {NoticeCode::Weights,
                 fmt::format("Names such as '{}' keep their prefix, which a bare model does not expect.",
                             wrapped->name)});
        if (m_recipe.format == TensorFormat::Safetensors
            && std::ranges::any_of(outputs, [](const OutputTensor& t) { return t.tiedTo.has_value(); }))
            made.notes.push_back(
                {NoticeCode::Weights,
                 "Safetensors cannot share data, so tied weights are written under each of their names."});
        return made;
    }

    std::vector<OutputTensor> outputs;

private:
    const Model& newest() const { return m_models.back(); }

    std::uint64_t bytesOfSources() const
    {
        std::uint64_t bytes = 0;
        for (const Checkpoint& source : m_recipe.sources)
            bytes += source.bytes;
        return bytes;
    }

    Result<> match(std::size_t source)
    {
        const Path& path = m_recipe.sources[source].path;
        const std::string other = nameOf(m_recipe.sources.back().path);
        std::map<std::string, const Tensor*> own(m_models[source].tensors.begin(), m_models[source].tensors.end());
        for (std::size_t i = 0; i < m_inputs.size(); ++i) {
            const auto& [key, wanted] = newest().tensors[i];
            const auto found = own.extract(key);
            if (!found)
                return fail(ErrorKind::Refused, path, "it lacks tensor '{}', which {} has", key, other);
            const Tensor& tensor = *found.mapped();
            if (tensor.shape != wanted->shape)
                return fail(ErrorKind::Refused, path, "tensor '{}' has the shape {} here and {} in {}", key,
                            formatShape(tensor.shape), formatShape(wanted->shape), other);
            if (isFloating(tensor.dtype) != isFloating(wanted->dtype)
                || isComplex(tensor.dtype) != isComplex(wanted->dtype))
                return fail(ErrorKind::Refused, path, "tensor '{}' is {} here and {} in {}", key, tensor.typeName(),
                            wanted->typeName(), other);
            if (isFloating(tensor.dtype) || &tensor == wanted)
                m_inputs[i].push_back(&tensor);
        }
        if (!own.empty())
            return fail(ErrorKind::Refused, path, "it has tensor '{}', which {} lacks", own.begin()->first, other);
        return {};
    }

    Result<> addOutput(std::size_t index)
    {
        const auto& [key, tensor] = newest().tensors[index];
        const DType dtype = isFloating(tensor->dtype) && !isComplex(tensor->dtype)
                                ? m_recipe.dtype.value_or(tensor->dtype)
                                : tensor->dtype;
        const bool computes = m_inputs[index].size() > 1 || dtype != tensor->dtype;
        if (computes && sizeOf(dtype) == 1)
            return fail(ErrorKind::Refused, m_recipe.sources.back().path,
                        "the mean of tensor '{}' cannot be written as {}; choose a dtype", key, nameOf(dtype));
        if (computes && !m_calculator)
            m_calculator = CAIRN_TRY(openCalculator(m_recipe.compute, {bytesOfSources()}, m_task));
        outputs.push_back({key, dtype, tensor->shape, {}, [this, index, dtype, computes] {
                               return std::make_shared<MeanSource>(m_inputs[index], dtype,
                                                                   computes ? m_calculator.get() : nullptr, m_task);
                           }});
        return {};
    }

    /// Whether it has a finite value that rounds to infinity.
    Result<bool> overflows(const Tensor& tensor, DType dtype)
    {
        const std::map<DType, double> limits{
            {DType::Float16, 65520}, {DType::BFloat16, 0x1.ffp127}, {DType::Float32, 0x1.ffffffp127}};
        if (dtype == tensor.dtype || !limits.contains(dtype)
            || (dtype == DType::Float32 && tensor.dtype != DType::Float64))
            return false;
        const Tensor stored = inStorageOrder(tensor);
        for (ChunkReader reader(stored, m_calculator->chunkElements(), m_task); !reader.atEnd();) {
            if (const Moments moments = CAIRN_TRY(m_calculator->moments(CAIRN_TRY(reader.next())));
                std::max(moments.max, -moments.min) >= limits.at(dtype))
                return true;
        }
        return false;
    }

    Result<std::string> describeOverflow()
    {
        std::vector<const OutputTensor*> found;
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            bool any = false;
            for (const Tensor* input : m_inputs[i])
                any = any || CAIRN_TRY(overflows(*input, outputs[i].dtype));
            if (any)
                found.push_back(&outputs[i]);
        }
        if (found.empty())
            return "";
        return fmt::format("Warning: values overflow {} and become infinite in {}, first in '{}'.",
                           nameOf(found[0]->dtype), countOf(found.size(), "tensor"), found[0]->name);
    }

    const WeightsRecipe& m_recipe;
    Task& m_task;
    std::deque<Contents> m_contents;
    std::vector<Model> m_models;
    std::vector<Counterparts> m_inputs;
    std::unique_ptr<Calculator> m_calculator;
};

} // namespace

Result<WeightsPreview> previewWeights(FileSystem& fs, const WeightsRecipe& recipe, Task& task)
{
    Combination combination(recipe, task);
    CAIRN_TRY(combination.open(fs));
    return combination.preview();
}

Result<> writeWeights(FileSystem& fs, const WeightsRecipe& recipe, ByteSink& sink, Task& task)
{
    Combination combination(recipe, task);
    CAIRN_TRY(combination.open(fs));
    CAIRN_TRY(writeTensors(combination.outputs, recipe.format, sink, task));
    for (const Checkpoint& source : recipe.sources) {
        for (const TreeEntry& file : source.files) {
            if (const FileInfo info = CAIRN_TRY(statTarget(fs, file.path));
                info.size != file.info.size || info.modified != file.info.modified)
                return fail(ErrorKind::Refused, file.path, "it changed while it was being read");
        }
    }
    return {};
}

} // namespace cairn
