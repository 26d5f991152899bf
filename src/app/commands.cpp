// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/commands.h"

#include "app/strings.h"
#include "app/views/comparedialog.h"

#include <QClipboard>
#include <QGuiApplication>

#include <algorithm>

namespace cairn::app {
namespace {

Notice noticeOf(const std::vector<Validation>& results)
{
    if (results.empty())
        return {};
    const Validation& worst = *std::ranges::max_element(results, {}, &Validation::verdict);
    const QString lead =
        Commands::tr("Validated %1 on %2").arg(shown(countOf(results.size(), "checkpoint")), shown(worst.device));
    const auto troubled = std::ssize(results) - std::ranges::count(results, Verdict::Ok, &Validation::verdict);
    if (troubled == 0)
        return {Tone::Good, Commands::tr("%1: no damage, and every weight is finite.").arg(lead)};
    return {
        worst.verdict == Verdict::Corrupt ? Tone::Bad : Tone::Warning,
        Commands::tr("%1: %2 to look at. In %3, %4.")
            .arg(lead, QString::number(troubled), shown(nameOf(worst.path)), shown(gravestMessage(worst.findings)))};
}

} // namespace

Commands::Commands(Session& session, QWidget* window)
    : m_session(session)
    , m_workspace(session.workspace())
    , m_window(window)
    , m_comparison(session.jobs())
{
}

void Commands::validate()
{
    runValidation(m_session.selectionOrRun());
}

void Commands::validateRun()
{
    m_session.select({});
    validate();
}

void Commands::runValidation(const std::vector<Path>& paths)
{
    m_session.jobs().start(
        JobKind::Reading,
        [&session = m_session, paths, device = m_session.device()](Job& job) {
            return session.workspace().validate(paths, {device}, job.task, [&](const Validation& validation) {
                job.post([&session, validation] { session.record(validation); });
            });
        },
        [this](const Result<std::vector<Validation>>& results) {
            if (results)
                Q_EMIT m_session.noticed(noticeOf(*results));
            else
                m_session.report(results.error());
        });
}

void Commands::compare()
{
    m_comparison.start(
        JobKind::Reading,
        [&workspace = m_workspace, paths = m_session.selection(), device = m_session.device()](Job& job) {
            return workspace.compare(paths.at(0), paths.at(1), device, job.task);
        },
        [this](Result<Comparison> comparison) {
            if (comparison)
                (new CompareDialog(std::make_shared<Comparison>(std::move(*comparison)), m_window))->show();
            else
                m_session.report(comparison.error());
        });
}

void Commands::copyPaths()
{
    QStringList lines;
    for (const Path& path :
         m_session.selection().empty() ? std::vector{m_session.currentRunPath()} : m_session.selection())
        lines << QFile::decodeName(path.c_str());
    QGuiApplication::clipboard()->setText(lines.join('\n'));
}

} // namespace cairn::app
