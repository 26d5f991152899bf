// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/plandialog.h"

#include "app/strings.h"
#include "app/views/parts.h"
#include "app/views/plantree.h"
#include "ui_plandialog.h"

#include <QToolButton>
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

/// The same rules can end in any of these.
QString verbFor(const Preview& plan, const QString& usual)
{
    const std::map<Operation, QString> verbs{
        {Operation::Prune, plan.permanent ? PlanDialog::tr("Delete for Good") : PlanDialog::tr("Move to Trash")},
        {Operation::Shrink, PlanDialog::tr("Shrink")},
        {Operation::Archive, PlanDialog::tr("Archive")},
        {Operation::Reflink, PlanDialog::tr("Share Blocks")},
    };
    return verbs.contains(plan.operation) ? verbs.at(plan.operation) : usual;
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
    for (QWidget* widget : std::initializer_list<QWidget*>{m_ui->notes, m_ui->progress, m_ui->permanent,
                                                           m_ui->itemButton, m_ui->slurmButton})
        widget->hide();
    connect(m_ui->permanent, &QCheckBox::toggled, this, &PlanDialog::startPlanning);
    m_ui->planTable->setStretchColumn(3, 160);
    m_ui->planTable->setSelectionMode(QAbstractItemView::NoSelection);
    m_ui->planTable->rowsModel().sortWith(session.jobs());
    m_ui->previewCard->hide();
    resize(width(), 460);

    m_pause.setSingleShot(true);
    m_pause.setInterval(400);
    connect(&m_pause, &QTimer::timeout, this, [this] { replan(m_describer); });
    m_progressTimer.setInterval(200);
    connect(&m_progressTimer, &QTimer::timeout, this, &PlanDialog::showProgress);
    connect(m_ui->cancelButton, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_ui->applyButton, &QPushButton::clicked, this, [this] {
        if (m_plan.uncheckedBytes > 0) {
            m_checksHere = true;
            return startPlanning();
        }
        accept();
        Q_EMIT approved(m_plan);
    });
    connect(m_ui->slurmButton, &QPushButton::clicked, this, [this] {
        accept();
        if (m_request)
            Q_EMIT submissionRequested(*m_request, m_plan);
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
    resize(1160, 700);
}

void PlanDialog::addTicks(std::vector<Path> paths)
{
    m_tree = new PlanTree(m_session, std::move(paths), this);
    m_ui->planTable->hide();
    m_ui->planLayout->addWidget(m_tree);
    connect(&m_tree->plan(), &PlanTreeModel::ticksChanged, this, [this] { replan(m_describer); });
    connect(m_tree, &PlanTree::visited, this, [this](const Path& run, const Path& item) {
        if (!m_ui->previewCard->isVisible() || !m_session.runs().contains(run))
            return;
        m_session.showRun(run);
        m_session.select({item});
    });

    const auto button = [this](const char* name, const QString& text, PlanTreeModel::Runs runs) {
        QToolButton* made = linkButton(name, text);
        connect(made, &QToolButton::clicked, this, [this, runs] { m_tree->plan().tick(runs); });
        return made;
    };
    m_tickButtons = new QWidget(this);
    m_tickButtons->setLayout(
        rowOf({plainLabel("muted", tr("Tick")), button("tickAll", tr("all runs"), PlanTreeModel::Runs::All),
               button("tickOwn", tr("only mine"), PlanTreeModel::Runs::Own),
               button("tickNone", tr("none"), PlanTreeModel::Runs::None)}));
    m_tickButtons->layout()->setContentsMargins({});
    m_tickButtons->hide();
    m_ui->consents->insertWidget(0, m_tickButtons);
}

void PlanDialog::setScope(const QString& title, Path base, std::vector<Path> paths)
{
    m_tree->plan().ticks().aimAt(std::move(paths));
    m_ui->title->setText(title);
    m_base = std::move(base);
}

void PlanDialog::addItemAction(const QString& text, const std::function<void(const std::vector<PlanItem>&)>& act)
{
    m_tree->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_ui->itemButton->setText(text);
    m_ui->itemButton->setEnabled(false);
    m_ui->itemButton->show();
    connect(m_tree->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this] { m_ui->itemButton->setEnabled(m_tree->selectionModel()->hasSelection()); });
    connect(m_ui->itemButton, &QPushButton::clicked, this, [this, act] {
        const std::vector<PlanItem> items = m_tree->selectedItems();
        reject();
        act(items);
    });
}

void PlanDialog::replan(Change change)
{
    replan([fixed = std::move(change)](const Consent&) { return fixed; });
}

void PlanDialog::replanSoon(Describer describer)
{
    m_describer = std::move(describer);
    m_job.abandon();
    m_ui->applyButton->setEnabled(false);
    m_ui->slurmButton->setEnabled(false);
    m_pause.start();
}

void PlanDialog::replan(Describer describer)
{
    m_pause.stop();
    m_describer = std::move(describer);
    // An override was given for what was on show, and must not carry over to other checkpoints.
    for (const auto& [why, box] : m_overrides) {
        const QSignalBlocker quiet(box);
        box->setChecked(false);
    }
    startPlanning();
}

Consent PlanDialog::consent() const
{
    Consent given{.permanent = m_ui->permanent->isChecked(),
                  .scope = m_tree ? m_tree->plan().ticks().scope() : Scope()};
    for (const auto& [why, box] : m_overrides) {
        if (box->isChecked())
            given.overrides.insert(why);
    }
    return given;
}

bool PlanDialog::maySubmit() const
{
    return m_session.hasSlurm() && !m_isStanding && m_request && canBeSubmitted(m_request->change);
}

void PlanDialog::startPlanning()
{
    m_ui->applyButton->setEnabled(false);
    m_ui->slurmButton->setEnabled(false);
    m_progressTimer.start();
    const Result<Change> change = m_describer(consent());
    m_request.reset();
    if (change) {
        m_request = {.change = *change, .settings = m_session.planSettings(), .dryRun = m_isStanding};
        if (maySubmit() && !m_checksHere)
            m_request->validatesAtMost = lightReading;
    }
    const auto makePlan = [&client = m_session.client(), change, request = m_request](Job& job) -> Result<Preview> {
        if (!request)
            return Failure(change.error());
        return client.ask(*request, job.task);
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
    if (m_tree) {
        m_tree->setPlan(m_plan, m_base, m_ui->previewCard->isHidden() ? Path() : m_session.currentRunPath());
        m_tickButtons->setVisible(m_tree->plan().rowCount() > 1);
        m_tickButtons->findChild<QWidget*>("tickOwn")->setVisible(m_tree->plan().hasRunsOfOthers());
    } else {
        m_ui->planTable->setRows(planRows(m_plan, m_base));
    }
    m_ui->summary->setText(plan ? shown(m_plan.summary) : tr("Nothing will be changed."));
    showButtons(plan.has_value());
    Q_EMIT planned(m_plan);
}

void PlanDialog::showButtons(bool hasPlan)
{
    const bool isUnchecked = m_plan.uncheckedBytes > 0;
    const bool mayGoAhead = hasPlan && (m_isStanding || m_plan.changesAnything) && !m_plan.refusal;
    m_ui->applyButton->setText(m_isStanding || !hasPlan ? m_verb : verbFor(m_plan, m_verb));
    if (isUnchecked)
        m_ui->applyButton->setText(tr("Validate &Here First"));
    m_ui->applyButton->setEnabled(mayGoAhead || isUnchecked);
    const bool destroys = m_plan.permanent && !isUnchecked
                          && (m_plan.mayBePermanent
                              || (m_plan.operation != Operation::Archive && m_plan.operation != Operation::Reflink));
    theme::setTone(m_ui->applyButton, destroys ? Tone::Bad : Tone::Plain);

    // Removing only renames, however large the files are.
    const bool readsMuch = m_plan.operation != Operation::Prune && bytesOf(m_plan.items) >= heavyWork;
    const bool recommendsSlurm = maySubmit() && mayGoAhead && (isUnchecked || readsMuch);
    m_ui->slurmButton->setVisible(maySubmit());
    m_ui->slurmButton->setEnabled(mayGoAhead);
    (recommendsSlurm ? m_ui->slurmButton : m_ui->applyButton)->setDefault(true);
    if (recommendsSlurm)
        m_ui->summary->setText(m_ui->summary->text() + ' ' + tr("That is heavy work for a login node."));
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

Session* remoteSessionOf(const QWidget* form)
{
    const auto* dialog = qobject_cast<const PlanDialog*>(form->window());
    return dialog && isRemote(dialog->session().folder()) ? &dialog->session() : nullptr;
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
