// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/open.h"
#include "formats/readers.h"

#include <algorithm>

namespace cairn {
namespace {

using pickle::Pickle;
using pickle::Value;
using DataFileOpener = std::function<Result<SourcePtr>(const std::string& name)>;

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
    DistributedReader(const Pickle& metadata, const DataFileOpener& open, Allowance& allowance, const Task& task)
        : m_metadata(metadata)
        , m_open(open)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    /// Its tensors may lack chunks.
    Result<Contents> read()
    {
        m_contents.imports[path()] = m_metadata.imports;
        CAIRN_TRY(readNames());
        CAIRN_TRY(declareTensors());
        std::vector<Slice> slices = CAIRN_TRY(readSlices());
        std::ranges::sort(slices, {}, [](const Slice& slice) { return std::tie(slice.file, slice.offset); });
        for (auto first = slices.begin(); first != slices.end();) {
            const auto last = std::find_if(first, slices.end(), [&](const Slice& s) { return s.file != first->file; });
            // One problem is enough for a file.
            if (const auto read = readDataFile({first, last}, first - slices.begin()); !read)
                m_contents.problems.push_back(read.error());
            CAIRN_TRY(m_task.check());
            first = last;
        }
        return std::move(m_contents);
    }

private:
    const Path& path() const { return m_metadata.source->path(); }
    Value field(std::string_view name) const { return m_metadata.get(m_metadata.root, name); }
    Failure damaged() const { return corrupt(path(), "its list of tensors or chunks is damaged"); }

    /// Charges for looking up the fields of a record, and for copying its key.
    Result<> chargeFor(Value key, Value record)
    {
        const std::size_t searches = m_metadata.searchLength(key) + m_metadata.searchLength(record);
        return m_allowance.spend(Allowance::nodeOverhead + 3 * searches + m_metadata.text(key).value_or("").size());
    }

    Result<> readNames()
    {
        const auto entries = m_metadata.entries(field("planner_data"));
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            std::string name;
            for (const Value part : m_metadata.items(entries[i + 1])) {
                if (name.size() >= 4096)
                    break;
                name = joinName(name, m_metadata.text(part).value_or(std::to_string(part.bits)));
                CAIRN_TRY(m_allowance.work(name.size()));
            }
            CAIRN_TRY(chargeFor(entries[i], {}));
            CAIRN_TRY(m_allowance.spend(Allowance::nodeOverhead + name.capacity()));
            m_names[m_metadata.text(entries[i]).value_or("")] = std::move(name);
        }
        return {};
    }

    std::string nameOf(std::string_view key) const
    {
        const auto found = m_names.find(key);
        return found == m_names.end() ? std::string(key) : found->second;
    }

    Result<> declareTensors()
    {
        if (field("state_dict_metadata").kind != pickle::Kind::Dict)
            return fail(ErrorKind::Unsupported, path(), "it is not the metadata of a distributed checkpoint");
        const auto entries = m_metadata.entries(field("state_dict_metadata"));
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            CAIRN_TRY(chargeFor(entries[i], entries[i + 1]));
            const auto key = m_metadata.text(entries[i]);
            const auto shape = m_metadata.shape(m_metadata.get(entries[i + 1], "size"));
            if (!key || (shape && !checkedElements(*shape)))
                return damaged();
            if (!shape || !m_indexOf.try_emplace(*key, m_contents.tensors.size()).second)
                continue;
            Tensor tensor{.name = nameOf(*key), .shape = *shape};
            CAIRN_TRY(m_allowance.addTensor(m_contents, std::move(tensor)));
        }
        return {};
    }

    Result<std::vector<Slice>> readSlices()
    {
        std::vector<Slice> slices;
        const auto entries = m_metadata.entries(field("storage_data"));
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            CAIRN_TRY(chargeFor(entries[i], entries[i + 1]));
            const auto key = m_metadata.text(m_metadata.get(entries[i], "fqn"));
            const auto file = m_metadata.text(m_metadata.get(entries[i + 1], "relative_path"));
            const auto offset = Pickle::integer(m_metadata.get(entries[i + 1], "offset"));
            const auto length = Pickle::integer(m_metadata.get(entries[i + 1], "length"));
            if (!key || !file || file->size() > 4096 || !offset || !length)
                return damaged();
            CAIRN_TRY(m_allowance.makeRoom(slices));
            slices.push_back({std::string(*file), std::uint64_t(*offset), std::uint64_t(*length), *key,
                              m_metadata.shape(m_metadata.get(entries[i], "offset")).value_or(Shape())});
            CAIRN_TRY(m_allowance.spend(file->size() + key->size() + Allowance::heldBy(slices.back().origin)));
        }
        return slices;
    }

    /// `slices` are all those of one file, in order, and `position` is the place of the first in reading order.
    Result<> readDataFile(std::span<const Slice> slices, std::uint64_t position)
    {
        m_file = CAIRN_TRY(m_open(slices.front().file));
        // A file that was encrypted or compressed under its own name has none of its slices where they were.
        CAIRN_TRY(requireKnownHeader(*m_file, m_task));
        if (const std::uint64_t end = slices.back().offset + slices.back().length; m_file->size() != end) {
            if (const auto plain = unwrapFully(m_file, m_task); plain && (*plain)->size() == end)
                m_file = *plain;
        }
        m_allowance.admit(*m_file);
        std::uint64_t readUpTo = 0;
        for (const Slice& slice : slices) {
            CAIRN_TRY(m_task.check());
            if (slice.offset < readUpTo) // or a little data could be decoded over and over
                return fail(ErrorKind::Unsupported, m_file->path(), "the metadata gives it chunks that overlap");
            CAIRN_TRY(readSlice(slice, position++));
            readUpTo = slice.offset + slice.length;
        }
        return {};
    }

    Result<> readSlice(const Slice& slice, std::uint64_t position)
    {
        const SourcePtr bytes = CAIRN_TRY(sliceSource(m_file, slice.offset, slice.length));
        Contents part = CAIRN_TRY(openFileSlice(bytes, m_allowance, m_task));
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
            part.tensors.clear();
        }
        return m_allowance.absorb(m_contents, std::move(part), nameOf(slice.key));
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
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents{"torch-distributed"};
    SourcePtr m_file;
    std::map<std::string_view, std::string> m_names;
    std::map<std::string_view, std::size_t> m_indexOf;
};

bool lacksChunks(const Tensor& tensor)
{
    std::uint64_t stored = 0;
    for (const TensorPiece& piece : tensor.pieces)
        stored += checkedElements(piece.shape).value_or(0);
    return tensor.kind == TensorKind::Dense && stored < tensor.elements();
}

Result<Contents> readMetadata(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    const SourcePtr metadata = CAIRN_TRY(unwrapFully(CAIRN_TRY(parts.open(name, name)), task));
    allowance.admit(*metadata);
    const Pickle graph = CAIRN_TRY(readLeadingPickle(metadata, allowance, task));
    const DataFileOpener open = [&](const std::string& file) { return parts.open(placeOf(name) + file, name); };
    return DistributedReader(graph, open, allowance, task).read();
}

/// Joins the chunks of one rank to those of the earlier. What each rank has whole is listed once.
Result<> addRank(Contents& all, Contents rank, const std::string& name, Allowance& allowance)
{
    std::map<std::string_view, Tensor*> known;
    for (Tensor& tensor : all.tensors)
        known[tensor.name] = &tensor;
    std::vector<Tensor> own;
    for (Tensor& tensor : rank.tensors) {
        const auto found = known.find(tensor.name);
        Tensor* earlier = found == known.end() ? nullptr : found->second;
        if (earlier && earlier->pieces.empty())
            earlier->dtype = tensor.dtype;
        if (!earlier || earlier->shape != tensor.shape || (earlier->dtype != tensor.dtype && !tensor.pieces.empty())) {
            tensor.name = joinName(earlier ? nameOf(Path(name)) : "", tensor.name);
            own.push_back(std::move(tensor));
            continue;
        }
        for (TensorPiece& piece : tensor.pieces) {
            if (std::ranges::count(earlier->pieces, piece.origin, &TensorPiece::origin) == 0)
                earlier->pieces.push_back(std::move(piece));
        }
    }
    rank.tensors = std::move(own);
    rank.values.clear();
    return allowance.absorb(all, std::move(rank), {});
}

} // namespace

Result<Contents> readDistributed(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    Contents contents = CAIRN_TRY(readMetadata(parts, name, allowance, task));
    for (int rank = 1; name.ends_with("__0.metadata"); ++rank) {
        const std::string next = fmt::format("{}__{}.metadata", placeOf(name), rank);
        if (parts.find(next).empty())
            break;
        CAIRN_TRY(addRank(contents, CAIRN_TRY(readMetadata(parts, next, allowance, task)), next, allowance));
    }
    const auto partial = std::ranges::find_if(contents.tensors, lacksChunks);
    if (partial != contents.tensors.end() && contents.problems.empty())
        return corrupt(parts.folder() / name, "part of tensor '{}' is stored nowhere", partial->name);
    std::erase_if(contents.tensors, lacksChunks);
    return contents;
}

} // namespace cairn
