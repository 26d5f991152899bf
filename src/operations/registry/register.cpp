// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "catalog/layouts/registry.h"
#include "catalog/scan/storedpaths.h"
#include "formats/open.h"
#include "operations/copying.h"
#include "operations/derive/outputs.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t trainersDefaultLimit = 5;

/// Why the trainer would not save it; nothing if it would.
std::optional<std::string> reasonToSkip(const std::vector<RegistryEntry>& entries, double score, std::size_t limit)
{
    if (entries.size() < limit)
        return std::nullopt;
    const double lowest = std::ranges::min(entries, {}, &RegistryEntry::score).score;
    const double highest = bestOf(entries).score;
    const double share = highest > 100 ? 0.999 : 0.9;
    if (score > lowest || score >= highest * share)
        return std::nullopt;
    return fmt::format("its score, {}, neither beats the lowest of the {} kept, {}, nor reaches {}% of the highest, {}",
                       formatNumber(score, 6), entries.size(), formatNumber(lowest, 6), formatNumber(100 * share),
                       formatNumber(highest, 6));
}

class Registrar {
public:
    Registrar(const Origin& origin, const RegisterRequest& request, const PlanContext& context)
        : m_source(origin.checkpoint)
        , m_request(request)
        , m_context(context)
        , m_fs(context.fs)
        , m_metrics(request.metrics.empty() ? metricsForRegistry(m_source) : request.metrics)
        , m_change{.run = request.registry, .createsHome = true}
    {
        m_plan.permanent = request.permanent;
        m_plan.details = RegisterDetails{scoreOf(m_metrics)};
    }

    Result<Plan> plan(const Run* existing)
    {
        CAIRN_TRY(checkRequest());
        CAIRN_TRY(readRegistry());
        const Validation validation = CAIRN_TRY(checkCopyable(m_source, m_context, m_change));
        const SourcePtr plain = CAIRN_TRY(openPlain());
        m_plan.notes.insert(m_plan.notes.begin(),
                            {NoticeCode::Registration, describe(m_plan.detailsAs<RegisterDetails>().score)});
        if (const auto reason = reasonToSkip(m_entries, score(), m_request.limit.value_or(trainersDefaultLimit))) {
            if (!m_request.force && !m_request.winsChance) {
                m_plan.skipped.push_back({m_source.path, m_source.bytes, {{Why::Other, *reason}}});
                return std::move(m_plan);
            }
            m_plan.note(NoticeCode::Registration,
                        fmt::format("It is saved {}, though {}.",
                                    m_request.force ? "by force" : "by the one-in-five chance", *reason));
        }
        if (!validation.finiteWeights)
            m_plan.note(NoticeCode::NotFinite, "Warning: its weights are not finite.");
        CAIRN_TRY(addEntry(plain->size()));
        if (m_request.limit)
            CAIRN_TRY(rotate(existing, validation));
        if (existing && m_context.isLive(*existing))
            m_plan.note(NoticeCode::TrainerIsLive,
                        "A trainer that is still running never rereads the registry, and will overwrite this entry.");
        // The file comes before its entry, and an entry goes before its file.
        m_change.steps.insert(m_change.steps.begin() + 1, CAIRN_TRY(recordStep(m_fs, m_file, pythonJson(m_json))));
        m_plan.add(std::move(m_change));
        return std::move(m_plan);
    }

private:
    double score() const { return m_plan.detailsAs<RegisterDetails>().score.total; }

    Result<> checkRequest() const
    {
        const std::string& model = m_request.model;
        if (model.empty() || model.starts_with('.') || containsAny(model, {"/", "\\"})
            || !isUtf8(model + m_request.type + m_request.registry.native()))
            return fail(ErrorKind::Usage, {}, "the model needs a name that can be a folder's, in valid UTF-8");
        if (m_request.limit == 0U)
            return fail(ErrorKind::Usage, {}, "the limit must be 1 or more");
        if (m_request.epoch.value_or(0) < 0)
            return fail(ErrorKind::Usage, {}, "the epoch cannot be negative");
        if (!std::isfinite(score()))
            return fail(ErrorKind::Refused, m_source.path,
                        "its metrics give the score {}, which a registry cannot rank", formatNumber(score()));
        return {};
    }

    Result<> readRegistry()
    {
        FolderTree tree(m_fs);
        auto registry = findRegistry(tree, m_request.registry);
        m_file = registry ? registry->file : m_request.registry / usualRegistryName;
        CAIRN_TRY(expect(m_fs, m_change, m_file));
        if (CAIRN_TRY(exists(m_fs, m_file)))
            m_json = CAIRN_TRY(readJsonFile(m_fs, m_file));
        if (!registry && (!m_json.is_object() || std::ranges::any_of(m_json, [](const Json& list) {
                return list != Json::array();
            })))
            return fail(ErrorKind::Refused, m_file, "it is not a registry, and will not be overwritten");
        if (registry)
            m_entries = registry->models[m_request.model];
        return {};
    }

    /// The trainer hands the path to torch.load as it is.
    Result<SourcePtr> openPlain()
    {
        SourcePtr plain =
            m_source.isFolder ? nullptr : CAIRN_TRY(unwrapFully(CAIRN_TRY(m_fs.open(m_source.path)), m_context.task));
        if (!plain || !CAIRN_TRY(isTorchFile(*plain)))
            return fail(ErrorKind::Refused, m_source.path,
                        "a registry holds single files of torch.save; export it as .pt first");
        const Contents contents = CAIRN_TRY(openSource(plain, m_context.task));
        if (storedBaseOf(contents))
            return fail(ErrorKind::Refused, m_source.path, "it is incremental; make it stand alone first");
        if (std::ranges::none_of(contents.tensors,
                                 [](const Tensor& t) { return t.name.starts_with("model_state_dict/"); }))
            m_plan.note(NoticeCode::Registration,
                        "It is copied as it is, and has no model_state_dict as the trainer's own files do.");
        return plain;
    }

    std::string idAt(Timestamp time) const
    {
        const std::string second = formatLocalTime(time).substr(0, 19);
        return m_request.model + '_' + replaceAll(replaceAll(replaceAll(second, "-", ""), ":", ""), "T", "_");
    }

    /// Names have only seconds, so saves in quick succession run ahead of the clock. The new one goes after them all,
    /// since a gap among them may be the name of one in the trash.
    Timestamp nextFreeTime(const Path& folder) const
    {
        constexpr Timestamp lookAhead = 600 * nanosPerSecond;
        FolderTree tree(m_fs);
        std::set<std::string> ids;
        for (const RegistryEntry& entry : m_entries)
            ids.insert(entry.id);
        const Timestamp start = now();
        Timestamp free = start;
        for (Timestamp time = start; time < start + lookAhead || time == free; time += nanosPerSecond) {
            const std::string id = idAt(time);
            if (ids.contains(id) || tree.find(folder, id + ".pt"))
                free = time + nanosPerSecond;
        }
        return free;
    }

    Result<> addEntry(std::uint64_t bytes)
    {
        const Path folder = m_request.registry / m_request.model;
        const Timestamp time = nextFreeTime(folder);
        const std::string id = idAt(time);
        const Path file = folder / (id + ".pt");
        Json entry{{"checkpoint_id", id},
                   {"model_name", m_request.model},
                   {"model_type", m_request.type.empty() ? m_request.model : m_request.type},
                   {"file_path", file.native()},
                   {"created_at", formatLocalTime(time)},
                   {"file_size_mb", double(bytes) / MiB},
                   {"performance_score", score()}};
        for (const char* name : {"accuracy", "loss", "val_accuracy", "val_loss", "reward", "pnl", "epoch",
                                 "training_time_hours", "total_parameters", "wandb_run_id", "wandb_artifact_name"})
            entry[name] = nullptr;
        for (const auto& [name, value] : m_metrics) {
            if (entry.contains(name) && std::ranges::count(scoredMetrics(), name) > 0)
                entry[name] = value;
        }
        if (const auto epoch = m_request.epoch ? m_request.epoch : wholeNumber(m_source.epoch.value_or(0.5)))
            entry["epoch"] = *epoch;
        m_json[m_request.model].push_back(std::move(entry));

        CAIRN_TRY(requireSpace(m_fs, folder, bytes));
        CAIRN_TRY(expect(m_fs, m_change, file));
        m_change.steps.push_back(CAIRN_TRY(installStep(m_fs, file, m_source.path, {{{}, m_source.path}})));
        m_plan.items.push_back({file, bytes, {{Why::Copy, "a copy of " + nameOf(m_source.path)}}});
        m_plan.writtenBytes = bytes;
        return {};
    }

    /// What protected a checkpoint until now, less what the new one takes over.
    Result<KeepReasons> protectionsAfter(const Run& run, const Validation& validation) const
    {
        CAIRN_TRY(requireKnownState(run));
        KeepReasons protections = CAIRN_TRY(protectionsOf(run, m_context));
        const bool isBest =
            !m_entries.empty() && score() > bestOf(m_entries).score && validation.isSound() && !run.metricIsChosen;
        for (auto& [path, reasons] : protections) {
            std::erase_if(reasons, [&, isPromoted = path == run.promoted](const Reason& reason) {
                return reason.why == Why::Newest || (reason.why == Why::NewestSound && validation.isSound())
                       || (reason.why == Why::NewestResumable && validation.resumable)
                       || (reason.why == Why::Best && isBest && !isPromoted);
            });
        }
        return protections;
    }

    Result<> rotate(const Run* run, const Validation& validation)
    {
        std::vector<RegistryEntry> ranked = m_entries;
        ranked.push_back({.score = score()});
        if (ranked.size() <= *m_request.limit)
            return {};
        std::ranges::stable_sort(
            ranked, [](double a, double b) { return isBetter(a, b, Direction::Max); }, &RegistryEntry::score);
        if (run && !run->holds.empty()) {
            m_plan.note(NoticeCode::RunOnHold,
                        fmt::format("Nothing is rotated out. {}.", describeHolds(*run, run->holds)));
            return {};
        }
        const std::optional<StoredPaths> paths = run ? std::optional(StoredPaths(*run)) : std::nullopt;
        KeepReasons protections = run ? CAIRN_TRY(protectionsAfter(*run, validation)) : KeepReasons();
        if (run)
            CAIRN_TRY(expectState(m_fs, m_change, *run));
        for (const RegistryEntry& entry : std::span(ranked).subspan(*m_request.limit)) {
            const Checkpoint* checkpoint = paths ? paths->findOriginal(entry.fileName) : nullptr;
            if (entry.id.empty()) {
                m_plan.note(NoticeCode::Registration,
                            "By its score the trainer would rotate it out at once. It stays, as the newest.");
            } else if (!checkpoint) {
                m_plan.skipped.push_back({m_request.registry / m_request.model / entry.fileName,
                                          0,
                                          {{Why::Other, "its file is not here; a repair drops such entries"}}});
            } else if (const std::vector<Reason>& reasons = protections[checkpoint->path]; !reasons.empty()) {
                m_plan.skipped.push_back(
                    {checkpoint->path, checkpoint->bytes, {{reasons[0].why, "protected: " + describe(reasons)}}});
            } else {
                CAIRN_TRY(rotateOut(entry, *checkpoint));
            }
        }
        return {};
    }

    Result<> rotateOut(const RegistryEntry& entry, const Checkpoint& checkpoint)
    {
        CAIRN_TRY(expect(m_fs, m_change, checkpoint));
        for (const Path& root : checkpoint.roots())
            m_change.steps.push_back(trashStep(root));
        m_plan.items.push_back(
            itemFor(checkpoint, {{Why::NoRule, fmt::format("its score, {}, is not among the best {}",
                                                           formatNumber(entry.score, 6), *m_request.limit)}}));
        std::erase_if(m_json[m_request.model].get_ref<Json::array_t&>(),
                      [&](const Json& item) { return stringAt(item, "checkpoint_id") == entry.id; });
        return {};
    }

    const Checkpoint& m_source;
    const RegisterRequest& m_request;
    const PlanContext& m_context;
    FileSystem& m_fs;
    SuppliedMetrics m_metrics;
    RunChange m_change;
    Plan m_plan{Operation::Register};
    Path m_file;
    Json m_json = Json::object();
    std::vector<RegistryEntry> m_entries;
};

} // namespace

Result<Plan> planRegister(const Origin& origin, const Run* existing, const RegisterRequest& request,
                          const PlanContext& context)
{
    return Registrar(origin, request, context).plan(existing);
}

} // namespace cairn
