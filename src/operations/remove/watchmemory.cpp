// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/remove/watchmemory.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/state/runstate.h"

#include <cmath>

namespace cairn {
namespace {

Path memoryFile(const Run& run)
{
    return stateFolder(run.path) / "watch.json";
}

std::set<std::string> metricsInUse(const Run& run, const std::optional<RankingMetric>& chosen)
{
    std::set<std::string> names;
    for (const std::optional<RankingMetric>& metric : {chosen, run.metric, run.ownMetric}) {
        if (metric)
            names.insert(metric->name);
    }
    return names;
}

} // namespace

Result<WatchMemory> WatchMemory::read(FileSystem& fs, const Run& run)
{
    WatchMemory memory(run);
    const Json document = CAIRN_TRY(readVersionedFile(fs, memoryFile(run)));
    if (document.is_null())
        return memory;
    memory.m_text = pythonJson(document) + '\n';
    const auto pathOf = [](const Json& item) { return pathFromJson(member(item, "path")).value_or(Path()); };
    for (const Json& log : member(document, "logs"))
        memory.m_logSizes[absolutePath(run.path / pathOf(log))] = std::uint64_t(integerAt(log, "bytes").value_or(0));
    std::map<Path, const Checkpoint*> byKey;
    for (const Checkpoint& checkpoint : run.checkpoints)
        byKey[stateKey(run.path, checkpoint.path)] = &checkpoint;
    for (const Json& item : member(document, "protected")) {
        if (const Checkpoint* checkpoint = byKey[pathOf(item)])
            memory.m_protected.push_back(
                {checkpoint, stringAt(item, "metric").value_or(""), numberAt(item, "value").value_or(0)});
    }
    return memory;
}

std::vector<Error> WatchMemory::holds(FileSystem& fs) const
{
    std::map<Path, std::uint64_t> listed;
    for (const TreeEntry& log : m_run->logs)
        listed[log.path] = log.info.size;
    std::vector<Error> holds;
    for (const auto& [log, bytes] : m_logSizes) {
        const auto info = statTarget(fs, log);
        const bool wasShortWhenRead = listed.contains(log) && listed.at(log) < bytes;
        if (!info || info->size < bytes || wasShortWhenRead)
            holds.push_back({ErrorKind::Corrupt, log,
                             fmt::format("the log is {}; if that is as it should be, delete {}",
                                         info ? "shorter than it was" : "gone",
                                         relativePath(memoryFile(*m_run), m_run->path).native())});
    }
    return holds;
}

bool WatchMemory::stillStands(const Protected& entry, const std::optional<RankingMetric>& chosen) const
{
    if (entry.metric.empty())
        return m_run->trainerBest.empty();
    return entry.checkpoint->metric(entry.metric) != entry.value
           || !metricsInUse(*m_run, chosen).contains(entry.metric);
}

KeepReasons WatchMemory::protections(const std::optional<RankingMetric>& chosen) const
{
    KeepReasons reasons;
    for (const Protected& entry : m_protected) {
        if (!stillStands(entry, chosen))
            continue;
        const std::string why = entry.metric.empty()
                                    ? "as the trainer's best"
                                    : fmt::format("for its {} of {}", entry.metric, formatNumber(entry.value));
        reasons[entry.checkpoint->path].push_back({Why::Held, "the watch has protected it " + why});
    }
    return reasons;
}

std::optional<Memo> WatchMemory::after(const RunJudgement& judged) const
{
    std::map<std::pair<Path, std::string>, double> entries;
    const auto add = [&](const Checkpoint& checkpoint, const std::string& metric, double value) {
        entries.emplace(std::pair(stateKey(m_run->path, checkpoint.path), metric), value);
    };
    for (const Protected& entry : m_protected) {
        if (stillStands(entry, judged.metric))
            add(*entry.checkpoint, entry.metric, entry.value);
    }
    for (const Judgement& judgement : judged.checkpoints) {
        const Checkpoint& checkpoint = *judgement.checkpoint;
        if (!checkpoint.isOriginal() || (!judgement.has(Why::Best) && !judgement.has(Why::BestK)))
            continue;
        if (checkpoint.path == m_run->trainerBest)
            add(checkpoint, {}, 0);
        for (const std::string& metric : metricsInUse(*m_run, judged.metric)) {
            if (const auto value = checkpoint.metric(metric); value && std::isfinite(*value))
                add(checkpoint, metric, *value);
        }
    }

    Json document{{"version", stateVersion}, {"logs", Json::array()}, {"protected", Json::array()}};
    for (const TreeEntry& log : m_run->logs)
        document["logs"].push_back(
            {{"path", pathToJson(relativePath(log.path, m_run->path))}, {"bytes", log.info.size}});
    for (const auto& [key, value] : entries)
        document["protected"].push_back({{"path", pathToJson(key.first)}, {"metric", key.second}, {"value", value}});
    const std::string text = pythonJson(document) + '\n';
    const bool hasNothingToSay = m_text.empty() && entries.empty() && m_run->logs.empty();
    return text == m_text || hasNothingToSay ? std::nullopt : std::optional(Memo{memoryFile(*m_run), text});
}

} // namespace cairn
