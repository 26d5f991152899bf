// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/sweep.h"

#include <utility>

namespace cairn::app {

void Sweep::change(const std::function<void(SweepChoices&)>& edit)
{
    edit(m_choices);
    Q_EMIT changed();
}

void Sweep::setShown(const std::vector<Path>& runs, bool areShown)
{
    for (const Path& run : runs) {
        if (areShown)
            m_choices.hiddenRuns.erase(run);
        else
            m_choices.hiddenRuns.insert(run);
    }
    Q_EMIT changed();
}

void Sweep::setFilter(const QString& filter)
{
    if (std::exchange(m_filter, filter) != filter)
        Q_EMIT changed();
}

void Sweep::highlight(std::set<Path> runs)
{
    if (runs == m_highlighted)
        return;
    m_highlighted = std::move(runs);
    Q_EMIT highlightChanged();
}

void Sweep::setInks(std::map<Path, Ink> inks)
{
    m_inks = std::move(inks);
    Q_EMIT inksChanged();
}

} // namespace cairn::app
