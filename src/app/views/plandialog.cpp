// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/plandialog.h"

#include "app/models/reports.h"
#include "app/strings.h"
#include "ui_plandialog.h"

#include <algorithm>

namespace cairn::app {
namespace {

QString overrideLabel(Why protection)
{
    const std::map<Why, QString> labels{
        {Why::Best, PlanDialog::tr("Give up the best")},
        {Why::Newest, PlanDialog::tr("Give up the newest")},
        {Why::NewestSound, PlanDialog::tr("Give up the newest sound one")},
        {Why::NewestResumable, PlanDialog::tr("Give up the resume point")},
        {Why::Pinned, PlanDialog::tr("Ignore the pin")},
        {Why::LinkTarget, PlanDialog::tr("Break the link to it")},
        {Why::Base, PlanDialog::tr("Break what is built on it")},
        {Why::Copy, PlanDialog::tr("Give up the named copy")},
    };
    return labels.at(protection);
}

bool needsCare(const Preview& plan)
{
    return !plan.overrides.empty() || plan.shortBytes > 0 || std::ranges::any_of(plan.notes, &Notice::isWarning);
}

} // namespace

PlanDialog::PlanDialog(Session& session, const QString& title, const QString& verb, Path base, QWidget* parent)
    : QDialog(parent)
    , m_ui(std::make_unique<Ui::PlanDialog>())
    , m_session(session)
    , m_job(session.jobs())
    , m_verb(verb)
    , m_base(std::move(base))
{
    m_ui->setupUi(this);
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(verb);
    m_ui->title->setText(title);
    m_ui->title->setMinimumWidth(1);
    m_ui->applyButton->setText(verb);
    for (QWidget* widget :
         std::initializer_list<QWidget*>{m_ui->notes, m_ui->progress, m_ui->permanent, m_ui->itemButton})
        widget->hide();
    connect(m_ui->permanent, &QCheckBox::toggled, this, &PlanDialog::startPlanning);
    m_ui->planTable->setStretchColumn(3, 160);
    m_ui->planTable->setSelectionMode(QAbstractItemView::NoSelection);
    m_ui->planTable->rowsModel().sortWith(session.jobs());
    m_ui->previewCard->hide();
    resize(width(), 460);

    m_progressTimer.setInterval(200);
    connect(&m_progressTimer, &QTimer::timeout, this, &PlanDialog::showProgress);
    connect(m_ui->cancelButton, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_ui->applyButton, &QPushButton::clicked, this, [this] {
        accept();
        Q_EMIT approved(m_plan);
    });
}

PlanDialog::~PlanDialog() = default;

void PlanDialog::addOptions(QWidget* options)
{
    m_ui->optionsLayout->addWidget(options);
    resize(width(), std::max(540, 440 + options->sizeHint().height()));
}

void PlanDialog::addRules(QWidget* form, QWidget* preview)
{
    m_ui->body->insertWidget(0, form, 0, Qt::AlignTop);
    m_ui->previewLayout->addWidget(preview);
    m_ui->previewCard->show();
    resize(1120, 660);
}

void PlanDialog::setScope(const QString& title, Path base)
{
    m_ui->title->setText(title);
    m_base = std::move(base);
}

void PlanDialog::addItemAction(const QString& text, const std::function<void(const std::vector<PlanItem>&)>& act)
{
    TableView* table = m_ui->planTable;
    table->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_ui->itemButton->setText(text);
    m_ui->itemButton->setEnabled(false);
    m_ui->itemButton->show();
    connect(table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this, table] { m_ui->itemButton->setEnabled(table->selectionModel()->hasSelection()); });
    connect(m_ui->itemButton, &QPushButton::clicked, this, [this, table, act] {
        std::vector<PlanItem> items;
        for (const std::size_t row : table->selectedSourceRows()) {
            if (row < m_plan.items.size()) // they come first
                items.push_back(m_plan.items[row]);
        }
        reject();
        act(items);
    });
}

void PlanDialog::replan(Change change)
{
    replan([fixed = std::move(change)](const Consent&) { return fixed; });
}

void PlanDialog::replan(Describer describer)
{
    m_describer = std::move(describer);
    // An override was given for what was on show, and must not carry over to other checkpoints.
    for (const auto& [why, box] : m_overrides) {
        const QSignalBlocker quiet(box);
        box->setChecked(false);
    }
    startPlanning();
}

void PlanDialog::startPlanning()
{
    Consent consent{m_ui->permanent->isChecked()};
    for (const auto& [why, box] : m_overrides) {
        if (box->isChecked())
            consent.overrides.insert(why);
    }
    m_ui->applyButton->setEnabled(false);
    m_progressTimer.start();
    const auto makePlan = [&client = m_session.client(), change = m_describer(consent),
                           settings = m_session.planSettings(), dryRun = m_isStanding](Job& job) -> Result<Preview> {
        if (!change)
            return Failure(change.error());
        return client.ask(PlanRequest{.change = *change, .settings = settings, .dryRun = dryRun}, job.task);
    };
    m_job.start(JobKind::Reading, makePlan, [this](Result<Preview> plan) { showPlan(std::move(plan)); });
}

void PlanDialog::showProgress()
{
    const auto job = m_session.jobs().foremost();
    m_ui->summary->setText(job && !job->progress.activity.empty() ? shown(job->progress.activity) + "…"
                                                                  : tr("Planning…"));
    m_ui->progress->show();
}

void PlanDialog::showPlan(Result<Preview> plan)
{
    m_progressTimer.stop();
    m_ui->progress->hide();
    showNotes(plan);
    m_plan = plan ? std::move(*plan) : Preview();
    showConsents();
    m_ui->planTable->setRows(planRows(m_plan, m_base));
    m_ui->summary->setText(plan ? shown(m_plan.summary) : tr("Nothing will be changed."));
    const bool isPrune = m_plan.operation == Operation::Prune && !m_isStanding;
    m_ui->applyButton->setText(m_plan.permanent && isPrune ? tr("Delete for Good") : m_verb);
    m_ui->applyButton->setEnabled(plan && (m_isStanding || m_plan.changesAnything) && !m_plan.refusal);
    theme::setTone(m_ui->applyButton, m_plan.permanent ? Tone::Bad : Tone::Plain);
    Q_EMIT planned(m_plan);
}

void PlanDialog::showNotes(const Result<Preview>& plan)
{
    constexpr int most = 4;
    QStringList notes;
    if (!plan)
        notes << shown(Error{{}, nameOf(plan.error().path), plan.error().cause}.text());
    for (const Notice& note : plan ? plan->notes : std::vector<Notice>())
        notes << shown(note.text);
    m_ui->notes->setToolTip(asToolTip(notes.size() > most ? notes.join('\n') : QString()));
    if (notes.size() > most)
        notes = notes.first(most - 1) << tr("There are %1 more such notes.").arg(notes.size() - most + 1);
    m_ui->notes->setText(notes.join('\n'));
    m_ui->notes->setVisible(!notes.isEmpty());
    theme::setTone(m_ui->notes, plan && !needsCare(*plan) ? Tone::Plain : Tone::Warning);
}

void PlanDialog::showConsents()
{
    m_ui->permanent->setVisible(!m_isStanding && (m_plan.mayBePermanent || m_ui->permanent->isChecked()));
    for (const Why why : m_plan.overrides) {
        if (m_overrides.contains(why))
            continue;
        auto* box = new QCheckBox(overrideLabel(why), this);
        box->setObjectName("override-" + shown(overrideNameOf(why)));
        connect(box, &QCheckBox::toggled, this, &PlanDialog::startPlanning);
        m_ui->overrides->addWidget(box, int(m_overrides.size() / 3), int(m_overrides.size() % 3));
        m_overrides[why] = box;
    }
    for (const auto& [why, box] : m_overrides)
        box->setVisible(m_plan.overrides.contains(why));
}

} // namespace cairn::app
