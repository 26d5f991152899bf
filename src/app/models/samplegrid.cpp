// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/samplegrid.h"

#include "app/models/checkpointmodel.h"
#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>

namespace cairn::app {
namespace {

using MomentKey = std::tuple<std::optional<std::int64_t>, std::optional<std::int64_t>, Path>;

MomentKey momentOf(const Sample& sample)
{
    return {sample.step, sample.step ? std::nullopt : sample.epoch, sample.checkpoint};
}

SampleGrid::Moment describeMoment(const Run& run, const CheckpointIndex& index, const MomentKey& key)
{
    const auto& [step, epoch, path] = key;
    QString place = tr("no step");
    if (step || epoch)
        place = (step && run.axis == Axis::Step ? tr("step %1") : tr("epoch %1")).arg(step.value_or(epoch.value_or(0)));
    const Checkpoint* checkpoint = index.find(path);
    if (!checkpoint)
        return {place, tr("not saved")};
    QStringList details;
    if (path == run.best)
        details << tr("★ best");
    if (checkpoint->pinned)
        details << tr("pinned");
    if (run.metric && checkpoint->metric(run.metric->name))
        details << shown(run.metric->name + ' ' + formatNumber(checkpoint->metrics.at(run.metric->name)));
    return {displayName(run, *checkpoint), details.isEmpty() ? place : details.join(" · "), path};
}

} // namespace

const Sample* SampleGrid::at(int row, int column) const
{
    const auto found = samples.find({row, column});
    return found == samples.end() ? nullptr : &found->second;
}

SampleGrid makeSampleGrid(const Run& run, const SampleList& list, const QString& search, bool onlySaved)
{
    SampleGrid grid{.run = run.path, .total = list.samples.size()};
    std::vector<const Sample*> kept;
    std::set<MomentKey> unsaved;
    for (const Sample& sample : list.samples) {
        if (!shown(sample.tag).contains(search, Qt::CaseInsensitive))
            continue;
        kept.push_back(&sample);
        grid.hasSavedSteps = grid.hasSavedSteps || !sample.checkpoint.empty();
        if (sample.checkpoint.empty())
            unsaved.insert(momentOf(sample));
    }
    grid.unsavedSteps = unsaved.size();
    if (onlySaved && grid.hasSavedSteps)
        std::erase_if(kept, [](const Sample* sample) { return sample->checkpoint.empty(); });

    std::map<std::string, int> rows;
    std::map<MomentKey, int> columns;
    for (const Sample* sample : kept) {
        rows[sample->tag];
        columns[momentOf(*sample)];
    }
    std::vector<std::string> tags;
    tags.reserve(rows.size());
    for (const auto& [tag, row] : rows)
        tags.push_back(tag);
    std::ranges::stable_sort(tags, naturalLess);
    for (const std::string& tag : tags) {
        rows[tag] = int(grid.tags.size());
        grid.tags << shown(tag);
    }
    const CheckpointIndex index(run);
    for (auto& [key, column] : columns) {
        column = int(grid.moments.size());
        grid.moments.push_back(describeMoment(run, index, key));
    }
    for (const Sample* sample : kept)
        grid.samples[{rows[sample->tag], columns[momentOf(*sample)]}] = *sample;
    return grid;
}

std::shared_ptr<const SampleGrid> SampleModel::setGrid(std::shared_ptr<const SampleGrid> grid)
{
    beginResetModel();
    m_grid.swap(grid);
    endResetModel();
    return grid;
}

int SampleModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : int(m_grid->tags.size());
}

int SampleModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : int(m_grid->moments.size());
}

QVariant SampleModel::data(const QModelIndex& index, int role) const
{
    const Sample* sample = m_grid->at(index.row(), index.column());
    if (!sample || (role != Qt::AccessibleTextRole && role != Qt::ToolTipRole))
        return {};
    const QString text = m_grid->tags[index.row()] + ", " + m_grid->moments[index.column()].name;
    return role == Qt::ToolTipRole ? asToolTip(text + '\n' + shown(relativePath(sample->file, m_grid->run).native()))
                                   : text;
}

QVariant SampleModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    const bool isTag = orientation == Qt::Vertical;
    if (section < 0 || section >= (isTag ? rowCount() : columnCount())
        || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    const QString text =
        isTag ? m_grid->tags[section] : m_grid->moments[section].name + '\n' + m_grid->moments[section].detail;
    return role == Qt::ToolTipRole ? asToolTip(text) : text;
}

} // namespace cairn::app
