// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/checkpointmodel.h"

#include "app/models/health.h"
#include "app/session.h"
#include "app/strings.h"

#include <algorithm>

namespace cairn::app {

QString displayName(const Run& run, const Checkpoint& checkpoint)
{
    const bool usual = checkpoint.path.parent_path() == run.latest.parent_path();
    return shown(usual ? nameOf(checkpoint.path) : relativePath(checkpoint.path, run.path).native());
}

CheckpointModel::CheckpointModel(const Session& session, QObject* parent)
    : RowsModel(parent)
    , m_session(session)
{
    connect(&session, &Session::currentChanged, this, &CheckpointModel::load);
    connect(&session, &Session::healthChanged, this, &RowsModel::refreshCells);
    load();
}

void CheckpointModel::load()
{
    m_data = m_session.current() ? m_session.current() : std::make_shared<RunData>();
    m_metrics = m_data->run.metricNames();
    if (const auto& ranking = m_data->run.metric)
        std::ranges::stable_partition(m_metrics, [&](const std::string& name) { return name == ranking->name; });
    m_indexByPath.clear();
    for (const Checkpoint& checkpoint : m_data->run.checkpoints)
        m_indexByPath.emplace(checkpoint.path, m_indexByPath.size());

    QList<Column> columns{{tr("Checkpoint"), tr("Right-click here to choose the columns")},
                          {tr("Step"), tr("Its place on the plot"), true},
                          {tr("Epoch"), tr("As the trainer counts them"), true}};
    for (const std::string& metric : m_metrics)
        columns.append({shown(metric), tr("%1 at the checkpoint's step").arg(shown(metric)), true});
    columns.append({tr("Size"), tr("Of all its files"), true});
    columns.append({tr("Age"), tr("Since any of its files was written"), true, true});
    columns.append({tr("Health"), tr("Validate a checkpoint to have every byte of it checked")});
    setRows({columns, m_data->run.checkpoints.size(),
             [this, data = m_data, metrics = m_metrics](std::size_t row, int column) {
                 return cell(data->run, metrics, row, column);
             },
             m_data->run.path});
}

QModelIndex CheckpointModel::indexOf(const Path& checkpoint) const
{
    const auto found = m_indexByPath.find(checkpoint);
    return found == m_indexByPath.end() || rowCount() == 0 ? QModelIndex() : index(rowOfSource(found->second), 0);
}

CheckpointModel::Worth CheckpointModel::worthOf(int column) const
{
    const auto anyHas = [&](auto field) {
        return std::ranges::any_of(m_data->run.checkpoints,
                                   [&](const Checkpoint& c) { return (c.*field).has_value(); });
    };
    if (column == stepColumn)
        return m_data->run.axis == Axis::Step && anyHas(&Checkpoint::step) ? Worth::Always : Worth::OnRequest;
    if (column == epochColumn)
        return anyHas(&Checkpoint::epoch) ? Worth::Always : Worth::OnRequest;
    const int metric = column - firstMetricColumn;
    if (metric <= 0 || metric >= std::ssize(m_metrics))
        return Worth::Always;
    return metric < 8 && guessDirection(m_metrics[metric]) ? Worth::IfThereIsRoom : Worth::OnRequest;
}

Cell CheckpointModel::cell(const Run& run, const std::vector<std::string>& metrics, std::size_t row, int column) const
{
    const Checkpoint& checkpoint = run.checkpoints[row];
    if (column == 0)
        return nameCell(run, checkpoint);
    if (column < firstMetricColumn)
        return numberCell(column == stepColumn ? std::optional<double>(checkpoint.step) : checkpoint.epoch);
    const auto pastMetrics = column - firstMetricColumn - std::ssize(metrics);
    if (pastMetrics < 0)
        return numberCell(checkpoint.metric(metrics[column - firstMetricColumn]));
    if (pastMetrics == 0)
        return bytesCell(checkpoint.bytes);
    if (pastMetrics == 1)
        return ageCell(checkpoint.modified);
    const Health health = healthOf(checkpoint, m_session.validationOf(checkpoint));
    if (health.tone == Tone::Muted)
        return {health.label, double(health.tone), health.tone, health.details.join('\n')};
    return {{}, double(health.tone), health.tone, health.details.join('\n'), {{health.label, health.tone}}};
}

Cell CheckpointModel::nameCell(const Run& run, const Checkpoint& checkpoint)
{
    Cell cell{displayName(run, checkpoint),
              {},
              checkpoint.isOriginal() && checkpoint.archived.empty() ? Tone::Plain : Tone::Muted,
              shown(checkpoint.path.native())};
    if (checkpoint.path == run.best)
        cell.badges.append({tr("best"), Tone::Gold});
    if (checkpoint.path == run.latest)
        cell.badges.append({tr("latest"), Tone::Accent});
    if (checkpoint.pinned)
        cell.badges.append({tr("pinned"), Tone::Good});
    if (!checkpoint.archived.empty()) {
        cell.badges.append({tr("archived"), Tone::Muted});
        cell.toolTip += '\n' + tr("Archived at %1").arg(shown(checkpoint.archived));
    }
    if (!checkpoint.note.empty()) {
        cell.badges.append({tr("note"), Tone::Muted});
        cell.toolTip += '\n' + shown(checkpoint.note);
    }
    if (!checkpoint.source.empty())
        cell.badges.append({tr("copy"), Tone::Muted});
    if (const std::size_t parts = checkpoint.companions.size() + (checkpoint.twin() ? 0 : 1); parts > 1)
        cell.badges.append({tr("%1 parts").arg(parts), Tone::Muted});
    if (!checkpoint.bases.empty())
        cell.badges.append({tr("incremental"), Tone::Muted});
    if (const TreeEntry* twin = checkpoint.twin())
        cell.badges.append(
            {tr("+ %1, %2").arg(shown(twin->path.extension().native()), shown(formatBytes(twin->info.size))),
             Tone::Muted});
    if (checkpoint.compressed && checkpoint.isFolder)
        cell.badges.append({tr("compressed"), Tone::Muted});
    return cell;
}

} // namespace cairn::app
