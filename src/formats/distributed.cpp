// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/distributed.h"

#include "formats/open.h"
#include "formats/pickle/pickle.h"

#include <algorithm>

namespace cairn {
namespace {

using pickle::Pickle;
using pickle::Value;

/// Where one chunk of a tensor, or one other value, is stored: a whole torch file within a data file.
struct Slice {
    std::string file;
    std::uint64_t offset;
    std::uint64_t length;
    std::string_view key;
    Shape origin;
};

class DistributedReader {
public:
    DistributedReader(const Pickle& metadata, const DataFileOpener& open, const Task& task)
        : m_metadata(metadata)
        , m_open(open)
        , m_task(task)
    {
    }

    Result<Contents> read()
    {
        m_contents.imports[path()] = m_metadata.imports;
        readNames();
        CAIRN_TRY(declareTensors());
        std::vector<Slice> slices = CAIRN_TRY(readSlices());
        std::ranges::sort(slices, {}, [](const Slice& slice) { return std::tie(slice.file, slice.offset); });
        for (std::size_t i = 0; i < slices.size(); ++i) {
            if (i == 0 || slices[i].file != slices[i - 1].file)
                m_file = note(m_open(slices[i].file)).value_or(nullptr);
            if (m_file && !note(readSlice(slices[i], i)))
                m_file = nullptr; // one problem is enough for a file
            CAIRN_TRY(m_task.check());
        }
        for (const auto& [key, index] : m_indexOf) {
            const Tensor& tensor = m_contents.tensors[index];
            if (m_stored[index] < tensor.elements() && m_contents.problems.empty())
                return corrupt(path(), "part of tensor '{}' is stored nowhere", tensor.name);
        }
        std::size_t index = 0;
        std::erase_if(m_contents.tensors, [&](const Tensor& tensor) { return m_stored[index++] < tensor.elements(); });
        return std::move(m_contents);
    }

private:
    const Path& path() const { return m_metadata.source->path(); }
    Value field(std::string_view name) const { return m_metadata.get(m_metadata.root, name); }
    Failure damaged() const { return corrupt(path(), "it is not the metadata of a distributed checkpoint"); }

    template <typename T>
    Result<T> note(Result<T> result)
    {
        if (!result)
            m_contents.problems.push_back(result.error());
        return result;
    }

    void readNames()
    {
        const auto entries = m_metadata.entries(field("planner_data"));
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            std::string name;
            for (const Value part : m_metadata.items(entries[i + 1])) {
                if (name.size() < 4096)
                    name = joinName(name, m_metadata.text(part).value_or(std::to_string(part.bits)));
            }
            m_names[m_metadata.text(entries[i]).value_or("")] = std::move(name);
        }
    }

    std::string nameOf(std::string_view key) const
    {
        const auto found = m_names.find(key);
        return found == m_names.end() ? std::string(key) : found->second;
    }

    Result<> declareTensors()
    {
        if (field("state_dict_metadata").kind != pickle::Kind::Dict)
            return damaged();
        const auto entries = m_metadata.entries(field("state_dict_metadata"));
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            const auto key = m_metadata.text(entries[i]);
            const auto shape = m_metadata.shape(m_metadata.get(entries[i + 1], "size"));
            if (!key || (shape && !checkedElements(*shape)))
                return damaged();
            if (!shape || !m_indexOf.try_emplace(*key, m_contents.tensors.size()).second)
                continue;
            Tensor& tensor = m_contents.tensors.emplace_back(Tensor{nameOf(*key)});
            tensor.shape = *shape;
        }
        m_stored.resize(m_contents.tensors.size());
        return {};
    }

    Result<std::vector<Slice>> readSlices() const
    {
        std::vector<Slice> slices;
        const auto entries = m_metadata.entries(field("storage_data"));
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            const auto key = m_metadata.text(m_metadata.get(entries[i], "fqn"));
            const auto file = m_metadata.text(m_metadata.get(entries[i + 1], "relative_path"));
            const auto offset = Pickle::integer(m_metadata.get(entries[i + 1], "offset"));
            const auto length = Pickle::integer(m_metadata.get(entries[i + 1], "length"));
            if (!key || !file || file->size() > 4096 || !offset || !length)
                return damaged();
            slices.push_back({std::string(*file), std::uint64_t(*offset), std::uint64_t(*length), *key,
                              m_metadata.shape(m_metadata.get(entries[i], "offset")).value_or(Shape())});
        }
        return slices;
    }

    Result<> readSlice(const Slice& slice, std::uint64_t position)
    {
        Contents part = CAIRN_TRY(openSource(CAIRN_TRY(sliceSource(m_file, slice.offset, slice.length)), m_task));
        const auto index = m_indexOf.find(slice.key);
        if (index != m_indexOf.end()) {
            Tensor& tensor = m_contents.tensors[index->second];
            if (part.tensors.size() != 1 || !fits(part.tensors[0], slice.origin, tensor))
                return corrupt(m_file->path(), "a chunk of tensor '{}' is not what the metadata describes",
                               tensor.name);
            tensor.dtype = part.tensors[0].dtype;
            TensorPiece& piece = tensor.pieces.emplace_back(std::move(part.tensors[0].pieces[0]));
            piece.origin = slice.origin;
            piece.position = position;
            m_stored[index->second] += part.tensors[0].elements();
            part.tensors.clear();
        }
        const std::size_t declared = m_contents.tensors.size();
        m_contents.absorb(std::move(part), nameOf(slice.key));
        m_stored.resize(declared + (m_contents.tensors.size() - declared),
                        UINT64_MAX); // tensors inside a value are whole
        return {};
    }

    static bool fits(const Tensor& chunk, const Shape& origin, const Tensor& whole)
    {
        const std::size_t rank = whole.shape.size();
        if (chunk.kind != TensorKind::Dense || chunk.shape.size() != rank || origin.size() != rank
            || (!whole.pieces.empty() && chunk.dtype != whole.dtype))
            return false;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (origin[axis] < 0 || origin[axis] > whole.shape[axis] - chunk.shape[axis])
                return false;
        }
        return true;
    }

    const Pickle& m_metadata;
    const DataFileOpener& m_open;
    const Task& m_task;
    Contents m_contents{"torch-distributed"};
    SourcePtr m_file;
    std::map<std::string_view, std::string> m_names;
    std::map<std::string_view, std::size_t> m_indexOf;
    std::vector<std::uint64_t> m_stored; ///< elements found so far, for each tensor
};

} // namespace

Result<Contents> readDistributed(const SourcePtr& metadata, const DataFileOpener& open, const Task& task)
{
    const Pickle graph = CAIRN_TRY(pickle::readPickle(metadata, 0, task));
    return DistributedReader(graph, open, task).read();
}

} // namespace cairn
