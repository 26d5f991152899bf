// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/samples/samples.h"

#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/samples/samplenames.h"
#include "catalog/scan/foldertree.h"
#include "catalog/state/evaluations.h"
#include "metrics/media.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostSampleEntries = 200'000;
constexpr int deepestSampleFolder = 6;

/// Its tag is its path from `base`, less the extension. Nothing for a file of any other kind.
std::optional<Sample> sampleIn(const TreeEntry& file, const Path& base)
{
    constexpr std::string_view tableExtension = "table.json";
    const std::string name = lowered(nameOf(file.path));
    Sample sample{.file = file.path, .bytes = file.info.size, .modified = file.info.modified};
    sample.extension = name.ends_with(".table.json") ? tableExtension : name.substr(name.rfind('.') + 1);
    if (isOneOf(sample.extension, {"txt", "md", "html"}))
        sample.kind = SampleKind::Text;
    else if (sample.extension == tableExtension)
        sample.kind = SampleKind::Table;
    else if (isOneOf(sample.extension, {"wav", "mp3", "flac", "ogg", "m4a", "opus"}))
        sample.kind = SampleKind::Audio;
    else if (isOneOf(sample.extension, {"mp4", "webm", "mov", "mkv", "avi"}))
        sample.kind = SampleKind::Video;
    else if (!isOneOf(sample.extension, {"png", "jpg", "jpeg", "gif", "bmp", "webp"}))
        return std::nullopt;
    if (name.size() <= sample.extension.size() || file.info.type != FileType::File)
        return std::nullopt;
    sample.tag = relativePath(file.path, base);
    sample.tag.resize(sample.tag.size() - sample.extension.size() - 1);
    return sample;
}

bool namesSamples(std::string_view name)
{
    return hasWord(name, {"sample",        "samples",        "generated",      "generation",      "generations",
                          "preview",       "previews",       "fake",           "fakes",           "prediction",
                          "predictions",   "preds",          "completions",    "translations",    "vis",
                          "visualization", "visualizations", "reconstruction", "reconstructions", "recon"});
}

bool namesTrainingData(std::string_view folder)
{
    return isOneOf(lowered(folder), {"data", "dataset", "datasets", "wandb", "venv", "site-packages", "node_modules"});
}

class SampleFinder {
public:
    SampleFinder(FileSystem& fs, const RunData& data, const Task& task)
        : m_tree(fs)
        , m_data(data)
        , m_run(data.run)
        , m_task(task)
    {
    }

    Result<SampleList> find()
    {
        std::vector<TreeEntry> logs = m_run.logs;
        std::ranges::sort(logs, {}, [](const TreeEntry& log) { return log.info.modified; });
        for (const TreeEntry& log : logs) {
            const Result<> read = readLog(log.path);
            CAIRN_TRY(m_task.check());
            if (!read)
                m_list.problems.push_back(read.error());
        }
        std::vector<Sample> files;
        CAIRN_TRY(walk(m_run.path, 0, files));
        CAIRN_TRY(walkBeside(files));
        std::ranges::stable_sort(files, {}, &Sample::modified);
        std::ranges::move(placeByNames(std::move(files), m_run), std::back_inserter(m_list.samples));
        matchCheckpoints();
        addEvaluations();
        keepLatestOfEach();
        return std::move(m_list);
    }

private:
    Result<> readLog(const Path& log)
    {
        if (log.extension() == ".wandb")
            return addWandbMedia(log);
        if (!contains(nameOf(log), ".tfevents."))
            return {};
        return findEventSamples(*CAIRN_TRY(m_tree.fs().open(log)), m_list.samples, m_task);
    }

    /// They are named `<key>_<count of calls>_<hash>`, in a folder for each kind. A list shares its key and count.
    Result<> addWandbMedia(const Path& log)
    {
        const Path media = log.parent_path() / "files/media";
        std::vector<TreeEntry> files = m_tree.filesUnder(media);
        if (files.empty())
            return {};
        const auto [steps, logged] = CAIRN_TRY(readWandbMedia(*CAIRN_TRY(m_tree.fs().open(log)), m_task));
        std::map<Path, std::size_t> order;
        for (const std::string& name : logged)
            order.emplace(media.parent_path() / name, order.size());
        std::ranges::stable_sort(files, {}, [&](const TreeEntry& file) { return order[file.path]; });
        std::map<std::string, int> counts;
        for (const TreeEntry& file : files) {
            auto sample = sampleIn(file, media / *relativePath(file.path, media).begin());
            if (!sample)
                continue;
            const std::string keyAndCall = sample->tag.substr(0, sample->tag.rfind('_'));
            const std::size_t divide = keyAndCall.rfind('_');
            const auto call = divide == std::string::npos ? std::nullopt : parseInteger(keyAndCall.substr(divide + 1));
            if (!call)
                continue;
            const int place = ++counts[keyAndCall];
            sample->tag = keyAndCall.substr(0, divide) + (place > 1 ? fmt::format(" ({})", place) : "");
            const auto after = steps.upper_bound(*call);
            sample->step = after == steps.begin() ? call : wholeNumber(std::prev(after)->second);
            m_list.samples.push_back(std::move(*sample));
        }
        return {};
    }

    Result<> walk(const Path& folder, int depth, std::vector<Sample>& files)
    {
        CAIRN_TRY(m_task.check());
        const bool isAnotherRun = depth > 0 && hasOwnLog(folder) && !m_run.owner(folder);
        if (isAnotherRun)
            return {};
        for (const DirEntry& entry : m_tree.list(folder)) {
            if (++m_entries == mostSampleEntries)
                m_list.problems.push_back(
                    {ErrorKind::Unsupported, m_run.path,
                     fmt::format("only its first {} files were searched for samples", formatCount(mostSampleEntries))});
            if (m_entries >= mostSampleEntries)
                break;
            const Path path = folder / entry.name;
            const bool isLink = entry.info.type == FileType::Link;
            const bool isMount = std::ranges::count(m_run.mounts, path, &Mount::link) > 0;
            const bool isFollowed = isLink && (isMount || namesSamples(entry.name));
            const FileInfo info = isFollowed ? statTarget(m_tree.fs(), path).value_or(FileInfo()) : entry.info;
            if (entry.name.starts_with('.') || namesTrainingData(entry.name))
                continue;
            if (info.type == FileType::Folder && depth < deepestSampleFolder)
                CAIRN_TRY(walk(path, depth + 1, files));
            else if (auto sample = sampleIn({path, info}, m_base); sample && isLikelySample(*sample))
                files.push_back(std::move(*sample));
        }
        return {};
    }

    /// With no log to show where the run begins, it is just its `checkpoints/`, and the samples lie beside that.
    Result<> walkBeside(std::vector<Sample>& files)
    {
        if (!isCheckpointContainer(nameOf(m_run.path)))
            return {};
        m_base = m_run.path.parent_path();
        for (const DirEntry& entry : m_tree.list(m_base)) {
            if (entry.info.type == FileType::Folder && namesSamples(entry.name))
                CAIRN_TRY(walk(m_base / entry.name, 1, files));
        }
        return {};
    }

    bool hasOwnLog(const Path& folder)
    {
        const std::vector<Path>& logs = m_tree.logsIn(folder);
        const auto isTheRuns = [&](const Path& log) {
            return std::ranges::count(m_run.logs, log, &TreeEntry::path) > 0;
        };
        return !logs.empty() && !namesSamples(nameOf(folder)) && std::ranges::none_of(logs, isTheRuns);
    }

    /// Runs are full of text files, and may hold pictures that they train on.
    static bool isLikelySample(const Sample& sample)
    {
        if (namesSamples(sample.tag))
            return true;
        return sample.kind != SampleKind::Text
               && hasWord(sample.tag, {"step", "iter", "iteration", "epoch", "gs", "checkpoint", "output", "outputs",
                                       "results", "validation", "videos", "audios", "testset"});
    }

    void matchCheckpoints()
    {
        std::map<std::int64_t, const Checkpoint*> byStep;
        std::map<double, const Checkpoint*> byEpoch;
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            if (checkpoint.step && checkpoint.source.empty())
                byStep.emplace(*checkpoint.step, &checkpoint);
            if (checkpoint.epoch && checkpoint.source.empty())
                byEpoch.emplace(*checkpoint.epoch, &checkpoint);
            else if (checkpoint.counter && checkpoint.source.empty()) // a bare number may be either
                byEpoch.emplace(double(*checkpoint.counter), &checkpoint);
        }
        std::set<std::int64_t> sampled;
        for (const Sample& sample : m_list.samples)
            sampled.insert(sample.step.value_or(-1));
        for (Sample& sample : m_list.samples) {
            const Checkpoint* saved = nullptr;
            if (sample.epoch) {
                saved = byEpoch[double(*sample.epoch)];
                sample.step =
                    m_run.axis == Axis::Epoch
                        ? sample.epoch
                        : wholeNumber(stepAtEndOf(m_data.history.epochs, double(*sample.epoch)).value_or(0.5));
            } else if (sample.step && *sample.step < INT64_MAX) {
                // A log that counts from 0 has the samples of the save after step 30 at 29.
                const std::int64_t next = *sample.step + 1;
                saved = byStep[*sample.step] || sampled.contains(next) ? byStep[*sample.step] : byStep[next];
            }
            if (saved)
                attach(sample, *saved);
        }
    }

    static void attach(Sample& sample, const Checkpoint& checkpoint)
    {
        sample.checkpoint = checkpoint.path;
        sample.step = checkpoint.step ? checkpoint.step : sample.step;
    }

    void addEvaluations()
    {
        std::map<Path, const Checkpoint*> byKey;
        std::map<Path, const Checkpoint*> byLog; // which finds one that has moved
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            byKey[stateKey(m_run.path, checkpoint.path)] = &checkpoint;
            if (checkpoint.evaluation)
                byLog[checkpoint.evaluation->log] = &checkpoint;
        }
        for (const EvaluationRecord& record : readEvaluationRecords(m_tree.fs(), m_run.path, m_list.problems)) {
            const Checkpoint* checkpoint =
                byKey.contains(record.key) ? byKey[record.key] : byLog[logOf(m_run.path, record)];
            const bool isItsOwn = checkpoint && checkpoint->evaluation && checkpoint->step == record.step;
            const bool wasTrainedAgain = checkpoint && !isItsOwn && checkpoint->step == record.step;
            if (record.output.empty() || wasTrainedAgain)
                continue;
            const Path folder = evaluationsFolder(m_run.path) / record.output;
            for (const TreeEntry& file : m_tree.filesUnder(folder)) {
                auto sample = sampleIn(file, folder);
                if (!sample)
                    continue;
                sample->tag.insert(0, "evaluation/");
                sample->step = record.step;
                if (const Checkpoint* source = isItsOwn ? m_run.find(checkpoint->source) : nullptr; isItsOwn)
                    attach(*sample, source ? *source : *checkpoint);
                m_list.samples.push_back(std::move(*sample));
            }
        }
    }

    /// A resumed run makes some of its samples again. An image and its caption may share a name.
    void keepLatestOfEach()
    {
        std::map<std::string, SampleKind> kinds;
        std::map<std::tuple<std::string, std::optional<std::int64_t>, std::optional<std::int64_t>, Path>, Sample>
            latest;
        for (Sample& sample : std::exchange(m_list.samples, {})) {
            if (kinds.try_emplace(sample.tag, sample.kind).first->second != sample.kind)
                sample.tag += '.' + sample.extension;
            const auto place =
                std::tuple(sample.tag, sample.step, sample.step ? std::nullopt : sample.epoch, sample.checkpoint);
            latest[place] = std::move(sample);
        }
        for (auto& [place, sample] : latest)
            m_list.samples.push_back(std::move(sample));
    }

    FolderTree m_tree;
    const RunData& m_data;
    const Run& m_run;
    const Task& m_task;
    Path m_base = m_run.path; ///< from which tags are spelled
    SampleList m_list;
    std::size_t m_entries = 0;
};

} // namespace

Result<SampleList> findSamples(FileSystem& fs, const RunData& data, const Task& task)
{
    return SampleFinder(fs, data, task).find();
}

} // namespace cairn
