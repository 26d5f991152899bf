// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/derivations.h"

#include "app/strings.h"
#include "app/views/plandialog.h"
#include "app/views/registerform.h"
#include "app/views/weightsform.h"
#include "formats/roles.h"
#include "ui_incrementoptions.h"
#include "ui_publishoptions.h"

#include <QPointer>

namespace cairn::app {

Derivations::Derivations(Session& session, Changes& changes)
    : m_session(session)
    , m_workspace(session.workspace())
    , m_changes(changes)
{
}

void Derivations::offerModels(WeightsForm& form, const Path& checkpoint)
{
    m_session.jobs().start(
        JobKind::Background,
        [&workspace = m_workspace, checkpoint](Job& job) { return workspace.models(checkpoint, job.task); },
        [shownIn = QPointer(&form)](const Result<std::vector<std::string>>& models) {
            if (shownIn && models)
                shownIn->setModels(*models);
        });
}

void Derivations::exportWeights()
{
    const Path run = m_session.currentRunPath();
    const Path source = m_session.selection().at(0);
    PlanDialog* dialog =
        m_changes.openPlan(tr("Export %1 for inference").arg(m_changes.describeSelection()), tr("Export"), run);
    auto* form = new WeightsForm(WeightsForm::Use::Export, run / "export", dialog);
    dialog->addOptions(form);
    offerModels(*form, source);
    const auto replan = [this, dialog, form, source] {
        dialog->replan([&workspace = m_workspace, source, how = form->exportOptions(),
                        options = m_session.changeOptions()](const Consent&, Task& task) {
            return workspace.planExport(source, how, options, task);
        });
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
    const auto replan = [this, dialog, form, run, selection] {
        dialog->replan([&workspace = m_workspace, run, selection, how = form->averageOptions(),
                        options = m_session.changeOptions()](const Consent&, Task& task) {
            return workspace.planAverage(how.best || how.last ? std::vector{run} : selection, how, options, task);
        });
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
    const auto replan = [this, dialog, fields, paths = m_session.selectionOrRun()] {
        dialog->replan([&workspace = m_workspace, paths, every = fields.fullEvery->value(),
                        force = fields.force->isChecked(),
                        options = m_session.changeOptions()](const Consent& consent, Task& task) {
            return workspace.planIncrements(paths, {every, force, consent.permanent}, options, task);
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
        ->replan([&workspace = m_workspace, paths = m_session.selectionOrRun(),
                  options = m_session.changeOptions()](const Consent& consent, Task& task) {
            return workspace.planStandAlone(paths, consent.permanent, options, task);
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
    const auto replan = [this, dialog, form, path = source.path] {
        dialog->replan([&workspace = m_workspace, path, chosen = form->options(),
                        options = m_session.changeOptions()](const Consent& consent, Task& task) -> Result<Plan> {
            RegisterOptions how = CAIRN_TRY(chosen);
            how.permanent = consent.permanent;
            return workspace.planRegister(path, how, options, task);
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
    const auto replan = [this, dialog, fields, path = m_session.selection().at(0)] {
        const PublishOptions how{fields.modelName->text().trimmed().toStdString(),
                                 fields.project->text().trimmed().toStdString()};
        dialog->replan([&workspace = m_workspace, path, how, options = m_session.changeOptions()](
                           const Consent&, Task& task) { return workspace.planPublish(path, how, options, task); });
    };
    for (const QLineEdit* field : {fields.modelName, fields.project})
        connect(field, &QLineEdit::textChanged, dialog, replan);
    replan();
}

} // namespace cairn::app
