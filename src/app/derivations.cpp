// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/derivations.h"

#include "app/strings.h"
#include "app/views/plandialog.h"
#include "app/views/registerform.h"
#include "app/views/weightsform.h"
#include "ui_incrementoptions.h"
#include "ui_publishoptions.h"

#include <QPointer>

namespace cairn::app {

Derivations::Derivations(Session& session, Changes& changes)
    : m_session(session)

    , m_changes(changes)
{
}

void Derivations::offerModels(WeightsForm& form, const Path& checkpoint)
{
    m_session.jobs().start(
        JobKind::Background,
        [&client = m_session.client(), checkpoint](Job& job) {
            return client.ask(ModelsRequest{checkpoint}, job.task);
        },
        [shownIn = QPointer(&form)](const Result<std::vector<std::string>>& models) {
            if (shownIn && models)
                shownIn->setModels(*models);
        });
}

void Derivations::exportWeights()
{
    if (m_changes.recallsFirst([this] { exportWeights(); }))
        return;
    const Path run = m_session.currentRunPath();
    const Path source = m_session.selection().at(0);
    PlanDialog* dialog =
        m_changes.openPlan(tr("Export %1 for inference").arg(m_changes.describeSelection()), tr("Export"), run);
    auto* form = new WeightsForm(WeightsForm::Use::Export, run / "export", dialog);
    dialog->addOptions(form);
    offerModels(*form, source);
    const auto replan = [dialog, form, source] {
        ExportRequest request = form->exportOptions();
        request.checkpoint = source;
        dialog->replan(request);
    };
    connect(form, &WeightsForm::changed, dialog, replan);
    replan();
}

void Derivations::average()
{
    const Path run = m_session.currentRunPath();
    const std::vector<Path> selection = m_session.selection();
    PlanDialog* dialog =
        m_changes.openPlan(tr("Average checkpoints of %1").arg(shownRun(nameOf(run))), tr("Average"), run);
    auto* form =
        new WeightsForm(selection.size() > 1 ? WeightsForm::Use::AverageSelection : WeightsForm::Use::AverageRun,
                        run / "average.pt", dialog);
    dialog->addOptions(form);
    offerModels(*form, m_session.selectionOrRun().back());
    const auto replan = [dialog, form, run, selection] {
        AverageRequest request = form->averageOptions();
        request.paths = request.best || request.last ? std::vector{run} : selection;
        dialog->replan(request);
    };
    connect(form, &WeightsForm::changed, dialog, replan);
    replan();
}

void Derivations::makeIncremental()
{
    PlanDialog* dialog = m_changes.openPlan(tr("Make %1 incremental").arg(m_changes.describeSelection()), tr("Convert"),
                                            m_session.currentRunPath());
    auto* form = new QWidget(dialog);
    Ui::IncrementOptions fields{};
    fields.setupUi(form);
    dialog->addOptions(form);
    const auto replan = [dialog, fields, paths = m_session.selectionOrRun()] {
        dialog->replan([paths, every = fields.fullEvery->value(),
                        force = fields.force->isChecked()](const Consent& consent) {
            return IncrementRequest{.paths = paths, .fullEvery = every, .force = force, .permanent = consent.permanent};
        });
    };
    connect(fields.fullEvery, &QSpinBox::valueChanged, dialog, replan);
    connect(fields.force, &QCheckBox::toggled, dialog, replan);
    replan();
}

void Derivations::makeStandAlone()
{
    m_changes
        .openPlan(tr("Make %1 stand alone").arg(m_changes.describeSelection()), tr("Convert"),
                  m_session.currentRunPath())
        ->replan([paths = m_session.selectionOrRun()](const Consent& consent) {
            return StandAloneRequest{paths, consent.permanent};
        });
}

void Derivations::registerFile()
{
    const Run& run = m_session.current()->run;
    const Checkpoint& source = *m_session.selected().at(0);
    // A registry that is open is the likeliest one.
    Path registry = (run.path == m_session.folder() ? run.path.parent_path() : m_session.folder()) / "registry";
    for (const auto& [path, other] : m_session.runs())
        registry = other->home == path ? registry : other->home;
    PlanDialog* dialog =
        m_changes.openPlan(tr("Register %1").arg(m_changes.describeSelection()), tr("Register"), m_session.folder());
    auto* form = new RegisterForm(
        {.registry = registry, .model = nameOf(run.path), .metrics = metricsForRegistry(source)}, dialog);
    dialog->addOptions(form);
    const auto replan = [dialog, form, path = source.path] {
        dialog->replan([path, chosen = form->options()](const Consent& consent) -> Result<Change> {
            RegisterRequest request = CAIRN_TRY(chosen);
            request.checkpoint = path;
            request.permanent = consent.permanent;
            return request;
        });
    };
    connect(form, &RegisterForm::changed, dialog, replan);
    replan();
}

void Derivations::publish()
{
    PlanDialog* dialog = m_changes.openPlan(tr("Publish %1 to W&B").arg(m_changes.describeSelection()), tr("Upload"),
                                            m_session.currentRunPath());
    auto* form = new QWidget(dialog);
    Ui::PublishOptions fields{};
    fields.setupUi(form);
    fields.modelName->setPlaceholderText(shown(nameOf(m_session.currentRunPath())));
    dialog->addOptions(form);
    const auto replan = [dialog, fields, path = m_session.selection().at(0)] {
        dialog->replan(PublishRequest{.checkpoint = path,
                                      .model = fields.modelName->text().trimmed().toStdString(),
                                      .project = fields.project->text().trimmed().toStdString()});
    };
    for (const QLineEdit* field : {fields.modelName, fields.project})
        connect(field, &QLineEdit::textChanged, dialog, replan);
    replan();
}

} // namespace cairn::app
