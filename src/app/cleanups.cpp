// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cleanups.h"

#include "app/plots/runplot.h"
#include "app/strings.h"
#include "app/views/compressoptions.h"
#include "app/views/parts.h"
#include "app/views/pathfield.h"
#include "app/views/plandialog.h"
#include "app/views/pruneoptions.h"
#include "app/views/savedrulesbutton.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QMenu>
#include <QPointer>
#include <QRadioButton>

#include <algorithm>

namespace cairn::app {
namespace {

QWidget* widgetAround(QLayout* layout)
{
    auto* widget = new QWidget;
    layout->setContentsMargins({});
    widget->setLayout(layout);
    return widget;
}

QCheckBox* protectedSwitch()
{
    auto* box = new QCheckBox(Cleanups::tr("Include &protected checkpoints"));
    box->setObjectName("force");
    return box;
}

Result<WatchRequest> optionsIn(const PruneOptions& form, const OutcomeForm& outcome)
{
    WatchRequest options = CAIRN_TRY(form.options());
    options.rules = CAIRN_TRY(outcome.appliedTo(options.rules));
    return options;
}

PlanDialog::Describer pruneOf(const Target& target, const Result<WatchRequest>& options, bool watches)
{
    return [=](const Consent& consent) -> Result<Change> {
        const WatchRequest all = CAIRN_TRY(options);
        RetentionRules rules = watches ? all.roundRules() : all.rules;
        rules.permanent = rules.permanent || consent.permanent;
        rules.confirmsRuns = consent.overrides == std::set{Why::Best, Why::Newest};
        rules.nestedRuns = target.kind == Target::Kind::Folder;
        return PruneRequest{target.paths.at(0), rules, {target.paths.begin() + 1, target.paths.end()}, consent.scope};
    };
}

} // namespace

Cleanups::Cleanups(Session& session, Changes& changes)
    : m_session(session)
    , m_changes(changes)
    , m_watcher(session)
{
}

Target Cleanups::folder(const Path& path)
{
    return {Target::Kind::Folder, shown(nameOf(path)), path, {path}};
}

Target Cleanups::runs(std::vector<Path> paths) const
{
    if (paths.size() == 1)
        return {Target::Kind::Runs, shown(nameOf(paths[0])), paths[0], paths};
    return {Target::Kind::Runs, shown(countOf(paths.size(), "run")), m_session.folder(), std::move(paths)};
}

Target Cleanups::selection() const
{
    if (m_session.selection().empty())
        return currentRun();
    return {Target::Kind::Checkpoints, m_changes.describeSelection(), m_session.currentRunPath(),
            m_session.selection()};
}

std::vector<Path> Cleanups::checkpointsOf(const Target& target) const
{
    std::vector<Path> paths;
    for (const Path& path : target.paths) {
        const auto run = m_session.runs().find(path);
        if (target.kind == Target::Kind::Runs && run != m_session.runs().end())
            std::ranges::transform(run->second->checkpoints, std::back_inserter(paths), &Checkpoint::path);
        else
            paths.push_back(path);
    }
    return paths;
}

PlanDialog* Cleanups::openPlan(const QString& title, const QString& verb, const Target& target)
{
    PlanDialog* dialog = m_changes.openPlan(title.arg(target.name), verb, target.base);
    dialog->addTicks(target.paths);
    return dialog;
}

void Cleanups::prune(const Target& target, OutcomeForm::Way way)
{
    openRules(target, way, false);
}

void Cleanups::toggleWatch()
{
    const bool wasWatching = !m_watcher.folder().empty();
    m_watcher.stop();
    if (!wasWatching)
        openRules(currentRun(), OutcomeForm::Way::Remove, true);
}

void Cleanups::openRules(const Target& target, OutcomeForm::Way way, bool watches)
{
    const auto isInTarget = [&](const auto& run) {
        return std::ranges::any_of(target.paths, [&](const Path& path) {
            return isWithin(run.first, path) || isWithin(run.second->shownPath, path);
        });
    };
    const RunSummaries& all = m_session.runs();
    const auto current = all.find(m_session.currentRunPath());
    if (const auto first = std::ranges::find_if(all, isInTarget);
        first != all.end() && (current == all.end() || !isInTarget(*current)))
        m_session.showRun(first->first);

    const bool isOneRun = target.kind == Target::Kind::Runs && target.paths.size() == 1;
    const bool mayWiden =
        isOneRun && all.size() > 1 && isWithin(m_session.shownPathOf(target.base), m_session.folder());
    const auto narrowReach = mayWiden ? PruneOptions::Reach::OneRunOrMore : PruneOptions::Reach::OneRun;
    const QString title = watches ? tr("Keep pruning %1 while it trains") : tr("Prune %1");
    PlanDialog* dialog = openPlan(title, watches ? tr("Start Watching") : tr("Prune"), target);
    auto* form = new PruneOptions(m_session.current()->run, isOneRun ? narrowReach : PruneOptions::Reach::ManyRuns,
                                  watches ? PruneOptions::Use::Watch : PruneOptions::Use::Once, dialog);
    auto* outcome = new OutcomeForm(way);
    auto* saved = new SavedRulesButton(
        [form, outcome]() -> Result<RetentionRules> { return CAIRN_TRY(optionsIn(*form, *outcome)).rules; });
    QHBoxLayout* row = rowOf({outcome, saved});
    row->setStretch(0, 1);
    dialog->addOptions(widgetAround(row));
    auto* preview = new RunPlot(dialog);
    preview->setObjectName("previewPlot");
    preview->attach(m_session, true);
    dialog->addRules(form, preview);

    const auto aim = [=, this] { return mayWiden && form->appliesToAllRuns() ? folder(m_session.folder()) : target; };
    const auto describer = [=] {
        dialog->setScope(title.arg(aim().name), aim().base, aim().paths);
        return pruneOf(aim(), optionsIn(*form, *outcome), watches);
    };
    const auto replan = [=] { dialog->replan(describer()); };
    connect(form, &PruneOptions::changed, dialog, replan);
    connect(outcome, &OutcomeForm::changed, dialog, replan);
    connect(outcome, &OutcomeForm::typed, dialog, [=] { dialog->replanSoon(describer()); });
    connect(saved, &SavedRulesButton::chosen, dialog, [=](const RetentionRules& rules) {
        outcome->setRules(rules);
        form->setRules(rules);
    });
    connect(dialog, &PlanDialog::approved, outcome, &OutcomeForm::remember);
    connect(dialog, &PlanDialog::submissionRequested, outcome, &OutcomeForm::remember);
    if (watches) {
        dialog->setStanding();
        disconnect(dialog, &PlanDialog::approved, &m_changes, nullptr);
        connect(dialog, &PlanDialog::approved, this, [=, this] {
            WatchRequest request = optionsIn(*form, *outcome).value();
            request.folder = aim().base;
            request.rules.nestedRuns = aim().kind == Target::Kind::Folder;
            request.scope = dialog->consent().scope;
            m_watcher.start(request);
        });
    }
    replan();
}

void Cleanups::compress(const Target& target)
{
    PlanDialog* dialog = openPlan(tr("Compress %1"), tr("Compress"), target);
    auto* form = new CompressOptionsForm(dialog);
    dialog->addOptions(form);
    const auto replan = [dialog, form, paths = checkpointsOf(target)] {
        dialog->replan([paths, chosen = form->options()](const Consent& consent) {
            CompressRequest request = chosen;
            request.paths = paths;
            request.scope = consent.scope;
            return request;
        });
    };
    connect(form, &CompressOptionsForm::changed, dialog, replan);
    connect(dialog, &PlanDialog::planned, form, &CompressOptionsForm::showEstimates);
    replan();
}

void Cleanups::strip(const Target& target, bool finished)
{
    PlanDialog* dialog = openPlan(tr("Strip the optimizer state from %1"), tr("Strip"), target);
    QCheckBox* force = protectedSwitch();
    auto* onlyFinished = new QCheckBox(tr("Only &finished runs, but with their best and newest"));
    onlyFinished->setObjectName("finished");
    onlyFinished->setChecked(finished);
    QComboBox* precision = precisionChooser();
    dialog->addOptions(widgetAround(rowOf({onlyFinished, force, nullptr, precision})));
    const auto replan = [=, paths = checkpointsOf(target)] {
        const StripRequest chosen{.paths = paths,
                                  .force = force->isChecked(),
                                  .dtype = precisionIn(*precision),
                                  .finished = onlyFinished->isChecked()};
        dialog->replan([chosen](const Consent& consent) {
            StripRequest request = chosen;
            request.permanent = consent.permanent;
            request.scope = consent.scope;
            return request;
        });
    };
    for (const QCheckBox* box : {force, onlyFinished})
        connect(box, &QCheckBox::toggled, dialog, replan);
    connect(precision, &QComboBox::currentIndexChanged, dialog, replan);
    replan();
}

void Cleanups::archive(const Target& target)
{
    PlanDialog* dialog = openPlan(tr("Archive %1"), tr("Archive"), target);
    PathField* field = targetField();
    QCheckBox* force = protectedSwitch();
    dialog->addOptions(widgetAround(rowOf({plainLabel("strong", tr("To")), field, force})));
    const auto describer = [=, paths = checkpointsOf(target)]() -> PlanDialog::Describer {
        return [paths, where = targetIn(*field), all = force->isChecked()](const Consent& consent) -> Result<Change> {
            const std::string location = CAIRN_TRY(where);
            return ArchiveRequest{.paths = paths, .target = location, .force = all, .scope = consent.scope};
        };
    };
    connect(field, &QLineEdit::textChanged, dialog, [=] { dialog->replanSoon(describer()); });
    connect(force, &QCheckBox::toggled, dialog, [=] { dialog->replan(describer()); });
    connect(dialog, &PlanDialog::approved, field, [field] { rememberTarget(*field); });
    connect(dialog, &PlanDialog::submissionRequested, field, [field] { rememberTarget(*field); });
    dialog->replan(describer());
}

void Cleanups::deduplicate(const Path& path)
{
    PlanDialog* dialog = openPlan(tr("Duplicate weights in %1"), tr("Move to Trash"), folder(path));
    auto* shares = new QRadioButton(tr("&Share their blocks, and keep every file"));
    auto* removes = new QRadioButton(tr("&Remove the copies that nothing protects"));
    shares->setObjectName("shareBlocks");
    shares->setEnabled(false);
    shares->setToolTip(tr("This takes a file system with reflinks, such as XFS or Btrfs"));
    removes->setChecked(true);
    dialog->addOptions(widgetAround(rowOf({shares, removes, nullptr})));
    const auto replan = [=] {
        dialog->replan([path, removing = removes->isChecked()](const Consent& consent) {
            return DeduplicateRequest{
                .folder = path, .removes = removing, .permanent = consent.permanent, .scope = consent.scope};
        });
    };
    connect(removes, &QRadioButton::toggled, dialog, replan);

    // The first plan has found the duplicates, so asking about them again reads nothing.
    const auto offerSharing = [this, path, button = QPointer(shares)] {
        m_session.jobs().start(
            JobKind::Background,
            [&client = m_session.client(), path](Job& job) { return client.ask(DuplicatesRequest{path}, job.task); },
            [button](const Result<Duplicates>& found) {
                if (!button || !found || !found->canShareBlocks)
                    return;
                button->setEnabled(true);
                button->setChecked(true);
            });
    };
    connect(dialog, &PlanDialog::planned, this, offerSharing, Qt::SingleShotConnection);
    replan();
}

void Cleanups::showTrash(const Target& target)
{
    PlanDialog* dialog = openPlan(tr("The trash of %1"), tr("Empty Trash"), target);
    dialog->addItemAction(tr("&Put Back Selected…"),
                          [this](const std::vector<PlanItem>& items) { m_changes.putBack(items); });
    const Path linkedRun = target.paths == std::vector{m_session.folder()} ? m_session.linkedRun() : Path();
    dialog->replan([paths = target.paths, linkedRun](const Consent& consent) {
        return EmptyTrashRequest{.folder = paths.at(0),
                                 .linkedRun = linkedRun,
                                 .more = {paths.begin() + 1, paths.end()},
                                 .scope = consent.scope};
    });
}

void Cleanups::fillMenu(QMenu& menu, const Target& target)
{
    const auto add = [&](const QString& text, const std::function<void()>& act) {
        menu.addAction(text, this, act)->setEnabled(!m_session.jobs().isChanging());
    };
    add(tr("&Prune…"), [=, this] { prune(target); });
    add(tr("S&hrink…"), [=, this] { prune(target, OutcomeForm::Way::Shrink); });
    add(tr("&Archive…"), [=, this] { prune(target, OutcomeForm::Way::Archive); });
    add(tr("&Recall…"), [=, this] { m_changes.recall(target.name, target.base, target.paths); });
    menu.addSeparator();
    add(tr("&Compress…"), [=, this] { compress(target); });
    add(tr("&Strip Finished Runs…"), [=, this] { strip(target, true); });
    if (target.kind == Target::Kind::Folder)
        add(tr("Find &Duplicates…"), [=, this] { deduplicate(target.base); });
    add(tr("&Trash…"), [=, this] { showTrash(target); });
}

} // namespace cairn::app
