// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/configurationpage.h"

#include "app/models/rowsmodel.h"
#include "app/models/runfacts.h"
#include "app/strings.h"
#include "app/views/elidedlabel.h"
#include "app/views/parts.h"
#include "app/views/tableview.h"

#include <QLineEdit>

#include <algorithm>

namespace cairn::app {
namespace {

struct Setting {
    StoredValue stored;
    QStringList elsewhere;
};

/// Those that set the run apart come first, and then those of its adapter.
Rows configurationRows(const Run& run, const RunSummaries& runs, const QString& search)
{
    constexpr qsizetype mostOthers = 8;
    RunList all;
    for (const auto& [path, other] : runs)
        all.push_back(other);
    const std::vector<std::string> differing = differingParameters(all);
    const auto settings = std::make_shared<std::vector<Setting>>();
    for (const StoredValue& stored : run.parameters) {
        if (!shown(stored.name + '=' + formatScalar(stored.value)).contains(search, Qt::CaseInsensitive))
            continue;
        QStringList& others = settings->emplace_back(Setting{stored}).elsewhere;
        if (std::ranges::count(differing, stored.name) == 0)
            continue;
        for (const Scalar* value : distinctValues(all, stored.name)) {
            if (shownValue(value) != shownValue(&stored.value))
                others << shownValue(value);
        }
        if (others.size() > mostOthers)
            others = others.first(mostOthers) << ConfigurationPage::tr("and %1 more").arg(others.size() - mostOthers);
    }
    std::ranges::stable_partition(*settings, [](const Setting& setting) { return !setting.elsewhere.isEmpty(); });
    const auto cell = [settings](std::size_t row, int column) -> Cell {
        const Setting& setting = (*settings)[row];
        if (column == 0)
            return {shown(setting.stored.name)};
        if (column == 1)
            return {shown(formatScalar(setting.stored.value)),
                    {},
                    setting.elsewhere.isEmpty() ? Tone::Plain : Tone::Accent};
        return {setting.elsewhere.join(", "), {}, Tone::Muted};
    };
    return {{{ConfigurationPage::tr("Parameter")},
             {ConfigurationPage::tr("Value")},
             {ConfigurationPage::tr("In other runs"),
              ConfigurationPage::tr("The values that other runs of this folder have")}},
            settings->size(),
            cell,
            run.path,
            [settings](std::size_t row) { return (*settings)[row].stored.name; }};
}

} // namespace

ConfigurationPage::ConfigurationPage(QWidget* parent)
    : QWidget(parent)
    , m_title(new ElidedLabel)
    , m_search(searchField("parameterSearch", tr("Search the configuration")))
    , m_table(new TableView)
{
    m_title->setProperty("role", "title");
    m_table->setObjectName("configurationTable");
    m_table->setAccessibleName(tr("Configuration"));
    m_table->setStretchColumn(2, 120);
    QHBoxLayout* heading = rowOf({m_title, m_search});
    heading->setStretch(0, 3);
    heading->setStretch(1, 1);
    QVBoxLayout* layout = pageLayout(this);
    layout->addLayout(heading);
    layout->addWidget(cardAround(rowOf({m_table})), 1);
}

void ConfigurationPage::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    connect(&session, &Session::currentChanged, this, &ConfigurationPage::rebuild);
    connect(m_search, &QLineEdit::textChanged, this, &ConfigurationPage::rebuild);
}

void ConfigurationPage::showEvent(QShowEvent*)
{
    rebuild();
}

void ConfigurationPage::rebuild()
{
    const auto current = m_session->current();
    if (!current || !isVisible())
        return;
    m_title->setText(shownRun(nameOf(m_session->shownPathOf(current->run.path))));
    m_table->setEmptyText(current->run.parameters.empty() ? tr("This run has no configuration that Cairn knows, such "
                                                               "as config.yaml, hparams.yaml or training_args.bin.")
                                                          : tr("No parameter matches."));
    m_job->start(
        JobKind::Background,
        [current, runs = m_session->runs(), search = m_search->text()](Job&) {
            return configurationRows(current->run, runs, search);
        },
        [this](Rows rows) { m_table->setRows(std::move(rows)); });
}

} // namespace cairn::app
