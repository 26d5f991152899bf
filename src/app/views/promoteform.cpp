// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/promoteform.h"

#include "app/models/checkpointmodel.h"
#include "app/strings.h"
#include "app/views/parts.h"
#include "app/views/tableview.h"

#include <QCheckBox>
#include <QHeaderView>
#include <QLineEdit>

#include <array>

namespace cairn::app {
namespace {

using RivalLine = std::array<Cell, 4>;

Cell verdictCell(std::optional<double> candidate, std::optional<double> best, std::optional<Direction> direction)
{
    if (!candidate || !best || !direction || *candidate == *best)
        return {};
    const bool wins = isBetter(*candidate, *best, *direction);
    return badgeCell(wins ? PromoteForm::tr("better") : PromoteForm::tr("worse"), wins ? Tone::Good : Tone::Warning);
}

Rows rivalRows(const Run& run, const Checkpoint& candidate)
{
    const Checkpoint none;
    const Checkpoint* found = run.find(run.best);
    const Checkpoint& best = found ? *found : none;
    const auto lines = std::make_shared<std::vector<RivalLine>>();
    lines->push_back({Cell{PromoteForm::tr("checkpoint")}, Cell{displayName(run, candidate)},
                      Cell{found ? displayName(run, best) : PromoteForm::tr("none")}});
    if (candidate.step || best.step)
        lines->push_back({Cell{run.axis == Axis::Step ? PromoteForm::tr("step") : PromoteForm::tr("epoch")},
                          numberCell(std::optional<double>(candidate.step)),
                          numberCell(std::optional<double>(best.step))});
    std::vector<std::string> names = run.metricNames();
    const auto ranks = [&](const std::string& name) { return run.metric && run.metric->name == name; };
    std::ranges::stable_partition(names, ranks);
    for (const std::string& name : names) {
        const auto direction = run.metric && ranks(name) ? run.metric->direction : guessDirection(name);
        if (candidate.metric(name) || best.metric(name))
            lines->push_back({Cell{shown(name)}, numberCell(candidate.metric(name)), numberCell(best.metric(name)),
                              verdictCell(candidate.metric(name), best.metric(name), direction)});
    }
    return {{{QString()},
             {PromoteForm::tr("Candidate"), {}, true},
             {PromoteForm::tr("Current best"), {}, true},
             {QString()}},
            lines->size(),
            [lines](std::size_t row, int column) { return (*lines)[row].at(column); }};
}

} // namespace

PromoteForm::PromoteForm(const Run& run, const Checkpoint& candidate, QWidget* parent)
    : QWidget(parent)
    , m_candidate(candidate.path)
    , m_note(new QLineEdit)
    , m_weightsOnly(new QCheckBox(tr("Copy the &weights alone")))
{
    constexpr int mostRowsInView = 6;
    auto* table = new TableView;
    table->setObjectName("rivalTable");
    table->setAccessibleName(tr("The candidate beside the current best"));
    table->setSortingEnabled(false);
    table->setSelectionMode(QAbstractItemView::NoSelection);
    table->setStretchColumn(3, 80);
    table->setRows(rivalRows(run, candidate));
    table->setFixedHeight((std::min(table->model()->rowCount(), mostRowsInView) + 1)
                              * table->verticalHeader()->defaultSectionSize()
                          + 10);
    m_note->setObjectName("promotionNote");
    m_note->setPlaceholderText(tr("Why this one? An optional note for the run's record"));
    m_note->setAccessibleName(tr("Note"));
    m_weightsOnly->setObjectName("weightsOnly");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(10);
    layout->addWidget(cardAround(rowOf({table})));
    layout->addLayout(rowOf({m_note, m_weightsOnly}));
    m_note->setFocus();
    connect(m_note, &QLineEdit::textChanged, this, &PromoteForm::changed);
    connect(m_weightsOnly, &QCheckBox::toggled, this, &PromoteForm::changed);
}

PromoteRequest PromoteForm::request() const
{
    return {.checkpoint = m_candidate, .note = m_note->text().toStdString(), .weightsOnly = m_weightsOnly->isChecked()};
}

} // namespace cairn::app
