// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/theme.h"
#include "base/fields.h"
#include "base/path.h"

#include <QObject>

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace cairn::app {

/// The tags that one chart shows.
using ChartTags = std::vector<std::string>;

/// How the user likes to see the runs of a folder. It is remembered for each folder.
struct SweepChoices {
    std::set<Path> hiddenRuns;
    bool showsTraining = true;
    std::string colorBy;              ///< a parameter; empty for a colour to each run
    std::vector<std::string> groupBy; ///< parameters
    std::vector<ChartTags> pinnedCharts;
    std::optional<std::vector<std::string>> columns; ///< of the leaderboard; unless set, the parameters that differ
    std::vector<std::string> reviewGroups;           ///< as PlotOptions::groups

    CAIRN_FIELDS(hiddenRuns, showsTraining, colorBy, groupBy, pinnedCharts, columns, reviewGroups)
};

/// A colour, whatever the theme.
struct Ink {
    std::size_t index = 0;
    std::optional<double> shade; ///< if set, a place on theme::rampColor()

    QColor color() const { return shade ? theme::rampColor(*shade) : theme::curveColor(index); }
};

/// What the views of several runs share.
class Sweep : public QObject {
    Q_OBJECT

public:
    const SweepChoices& choices() const { return m_choices; }
    void change(const std::function<void(SweepChoices&)>& edit);
    void setShown(const std::vector<Path>& runs, bool areShown);

    /// For a RunFilter.
    const QString& filter() const { return m_filter; }
    void setFilter(const QString& filter);

    /// The runs that the mouse is on, in any view.
    const std::set<Path>& highlighted() const { return m_highlighted; }
    void highlight(std::set<Path> runs);

    /// Of the runs that the charts show.
    const std::map<Path, Ink>& inks() const { return m_inks; }
    void setInks(std::map<Path, Ink> inks);

Q_SIGNALS:
    /// The choices or the filter.
    void changed();
    void highlightChanged();
    void inksChanged();

private:
    SweepChoices m_choices;
    QString m_filter;
    std::set<Path> m_highlighted;
    std::map<Path, Ink> m_inks;
};

} // namespace cairn::app
