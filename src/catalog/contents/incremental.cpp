// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/contents/incremental.h"

#include "base/text.h"
#include "catalog/contents/sameness.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/torchdocument.h"

#include <algorithm>
#include <mutex>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view weightsPrefix = "model_state_dict/";

std::string storedDigestOf(const Contents& contents)
{
    const auto* digest = std::get_if<std::string>(contents.value(baseDigestKey));
    return digest ? *digest : std::string();
}

/// Picks among the files that the base of one dependent may be.
class BaseChooser {
public:
    BaseChooser(FileSystem& fs, const Path& dependent, const Contents& contents, BaseCheck check, const Task& task)
        : m_fs(fs)
        , m_dependent(dependent)
        , m_contents(contents)
        , m_check(check)
        , m_task(task)
    {
    }

    /// The one that has the stored digest. If none has, the likeliest, as an error.
    Result<Path> byDigest(const std::vector<Path>& candidates, const std::string& wanted) const
    {
        if (m_check == BaseCheck::Quick && candidates.size() == 1)
            return candidates[0];
        std::optional<Error> unread;
        for (const Path& candidate : candidates) {
            const auto digest = digestOfFile(candidate);
            if (digest == wanted)
                return candidate;
            if (!digest && !unread)
                unread = unreadable(candidate, digest.error());
        }
        const std::string cause = fmt::format(
            "{} is not the file that it was built on, so it holds only part of the weights", shown(candidates[0]));
        return Failure(unread.value_or(Error{ErrorKind::Corrupt, m_dependent, cause, true}));
    }

    /// With no digest to go by, what speaks against the first candidate; empty if nothing does.
    std::string doubtAbout(const std::vector<Path>& candidates, const Contents& base) const
    {
        const Path& chosen = candidates[0];
        for (const Path& other : candidates) {
            const bool isTwin = withoutWrapperSuffix(other.native()) == withoutWrapperSuffix(chosen.native());
            if (!isTwin && digestOfFile(other).value_or("") != digestOfFile(chosen).value_or("?"))
                return fmt::format("it may be {} or {}, and those differ", shown(chosen), shown(other));
        }
        const Path namesake = chosen.parent_path() / m_dependent.filename();
        if (!isSameFile(namesake, m_dependent) && exists(m_fs, namesake).value_or(false))
            return fmt::format("{} lies in what seems to be another run", shown(chosen));
        constexpr Timestamp slack = 120 * nanosPerSecond; // a copy of the run writes its files in any order
        if (timeOf(chosen) > timeOf(m_dependent) + slack && exists(m_fs, m_dependent).value_or(false))
            return fmt::format("{} was written after it", shown(chosen));
        const auto* ownEpoch = std::get_if<std::int64_t>(m_contents.value("epoch"));
        const auto* baseEpoch = std::get_if<std::int64_t>(base.value("epoch"));
        if (ownEpoch && baseEpoch && *baseEpoch > *ownEpoch)
            return fmt::format("{} is of a later epoch", shown(chosen));
        return hasOtherShapes(base) ? fmt::format("{} has tensors of other shapes", shown(chosen)) : "";
    }

    Error unreadable(const Path& base, const Error& error) const
    {
        return {error.kind, m_dependent, fmt::format("its base cannot be read ({}: {})", nameOf(base), error.cause),
                error.needsWhatIsElsewhere};
    }

private:
    std::string shown(const Path& file) const
    {
        return file.parent_path() == m_dependent.parent_path() ? nameOf(file) : file.native();
    }

    Timestamp timeOf(const Path& file) const { return statTarget(m_fs, file).value_or(FileInfo()).modified; }

    bool isSameFile(const Path& one, const Path& other) const
    {
        return m_fs.resolve(one).value_or(one) == m_fs.resolve(other).value_or(other);
    }

    bool hasOtherShapes(const Contents& base) const
    {
        std::map<std::string_view, const Tensor*> own;
        for (const Tensor& tensor : m_contents.tensors)
            own[tensor.name] = &tensor;
        return std::ranges::any_of(base.tensors, [&](const Tensor& tensor) {
            const auto found = own.find(tensor.name);
            return tensor.name.starts_with(weightsPrefix) && found != own.end() && found->second->shape != tensor.shape;
        });
    }

    /// Many files share a base, so a scan reads it once.
    Result<std::string> digestOfFile(const Path& file) const
    {
        static std::mutex mutex;
        static std::map<std::string, std::string> known;
        const FileInfo info = CAIRN_TRY(statTarget(m_fs, file));
        const std::string signature = fmt::format("{}/{} {} {}", file.native(), info.size, info.modified, info.inode);
        if (m_check == BaseCheck::Quick) {
            const std::scoped_lock lock(mutex);
            if (const auto found = known.find(signature); found != known.end())
                return found->second;
        }
        std::string digest = CAIRN_TRY(baseDigestOf(CAIRN_TRY(openFile(m_fs, file, m_task)), m_task));
        const std::scoped_lock lock(mutex);
        return known[signature] = std::move(digest);
    }

    FileSystem& m_fs;
    const Path& m_dependent;
    const Contents& m_contents;
    BaseCheck m_check;
    const Task& m_task;
};

} // namespace

Result<std::string> baseDigestOf(const Contents& base, const Task& task)
{
    std::vector<const Tensor*> weights;
    for (const Tensor& tensor : base.tensors) {
        if (tensor.name.starts_with(weightsPrefix))
            weights.push_back(&tensor);
    }
    return "1:" + CAIRN_TRY(digestOfTensors(weights, true, task));
}

std::optional<std::string> storedBaseOf(const Contents& contents)
{
    const auto* isFull = std::get_if<bool>(contents.value("is_full"));
    if (!isFull || *isFull)
        return std::nullopt;
    const auto* base = std::get_if<std::string>(contents.value("base_checkpoint"));
    return base ? *base : std::string();
}

std::vector<Path> findBases(FileSystem& fs, const Path& dependent, const std::string& stored)
{
    const Path path = replaceAll(stored, "\\", "/");
    const Path folder = dependent.parent_path();
    std::vector<Path> guesses{folder / path.filename()};
    const bool namesOtherFolder = path.has_parent_path() && path.parent_path().filename() != folder.filename();
    if (path.is_absolute() || namesOtherFolder)
        guesses.push_back(folder / path);
    if (namesOtherFolder)
        guesses.push_back(folder.parent_path() / path.parent_path().filename() / path.filename());

    const Path itself = fs.resolve(folder).value_or(folder) / dependent.filename();
    std::vector<Path> found;
    for (const Path& guess : guesses) {
        for (const Path& file : {guess, Path(guess) += gzipWrapper().suffix, Path(guess) += packWrapper().suffix}) {
            const Path real = fs.resolve(file.parent_path()).value_or(folder) / file.filename();
            if (statTarget(fs, file).value_or(FileInfo()).type == FileType::File && real != itself
                && std::ranges::count(found, real) == 0)
                found.push_back(real);
        }
    }
    return found;
}

Result<> addBaseTensors(FileSystem& fs, const Path& dependent, Contents& contents, const Task& task, BaseCheck check)
{
    const auto stored = storedBaseOf(contents);
    if (!stored)
        return {};
    const std::vector<Path> bases = findBases(fs, dependent, *stored);
    if (bases.empty()) {
        contents.problems.push_back(
            {ErrorKind::Corrupt, dependent,
             fmt::format("its base '{}' is missing, so it holds only part of the weights", nameOf(Path(*stored))),
             true});
        return {};
    }
    const BaseChooser chooser(fs, dependent, contents, check, task);
    const std::string digest = storedDigestOf(contents);
    const Result<Path> chosen = digest.empty() ? bases[0] : chooser.byDigest(bases, digest);
    if (!chosen) {
        contents.problems.push_back(chosen.error());
        return task.check();
    }
    contents.base = *chosen;
    auto base = openFile(fs, *chosen, task);
    if (!base) {
        contents.problems.push_back(chooser.unreadable(*chosen, base.error()));
        return task.check();
    }
    if (const std::string doubt = digest.empty() ? chooser.doubtAbout(bases, *base) : ""; !doubt.empty())
        contents.problems.push_back({ErrorKind::Refused, dependent, "its base is in doubt: " + doubt, true});
    std::set<std::string> own;
    for (const Tensor& tensor : contents.tensors)
        own.insert(tensor.name);
    std::erase_if(base->tensors, [&](const Tensor& tensor) {
        return !tensor.name.starts_with(weightsPrefix) || own.contains(tensor.name);
    });
    base->values.clear();
    contents.absorb(std::move(*base), {});
    return task.check();
}

Result<> writeStandAlone(const SourcePtr& dependent, const SourcePtr& base, ByteSink& sink, Task& task)
{
    using pickle::Ref;
    constexpr std::string_view weightsKey = "model_state_dict";
    const TorchDocument own = CAIRN_TRY(openTorchDocument(dependent, task));
    const TorchDocument under = CAIRN_TRY(openTorchDocument(base, task));
    const auto weightsOf = [&](const TorchDocument& d) { return d.ref(d.pickle.get(d.pickle.root, weightsKey)); };
    if (under.pickle.entries(weightsOf(under).value).empty())
        return fail(ErrorKind::Unsupported, base->path(), "it has no {} to build on", weightsKey);

    const std::string digest = storedDigestOf(CAIRN_TRY(openSource(dependent, task)));
    if (!digest.empty() && digest != CAIRN_TRY(baseDigestOf(CAIRN_TRY(openSource(base, task)), task)))
        return fail(ErrorKind::Refused, dependent->path(), "{} is not the file that it was built on",
                    base->path().native());

    // The base's dict is the one that is filled, since it has the order and the `_metadata` of a whole state dict.
    pickle::Recipe recipe{own.ref(own.pickle.root)};
    std::vector<Ref>& weights = recipe.entries[weightsOf(under)];
    std::map<std::string_view, std::size_t> places;
    for (const TorchDocument* layer : {&under, &own}) {
        const auto pairs = layer->pickle.entries(weightsOf(*layer).value);
        for (std::size_t i = 0; i < pairs.size(); i += 2) {
            const auto name = layer->pickle.text(pairs[i]);
            if (!name)
                return fail(ErrorKind::Unsupported, dependent->path(), "a key of its {} is not text", weightsKey);
            const auto [place, isNew] = places.try_emplace(*name, weights.size() + 1);
            if (isNew)
                weights.resize(weights.size() + 2, layer->ref(pairs[i]));
            weights[place->second] = layer->ref(pairs[i + 1]);
        }
    }

    std::vector<Ref>& top = recipe.entries[recipe.root];
    const auto pairs = own.pickle.entries(own.pickle.root);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
        const auto key = own.pickle.text(pairs[i]);
        const Ref value = own.ref(key == "is_full" ? pickle::Value{pickle::Kind::Bool, 1} : pairs[i + 1]);
        if (key != "base_checkpoint" && key != baseDigestKey)
            top.insert(top.end(), {own.ref(pairs[i]), key == weightsKey ? weightsOf(under) : value});
    }
    return writeTorchZip({&own, &under}, recipe, sink, task);
}

} // namespace cairn
