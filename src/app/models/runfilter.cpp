// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/runfilter.h"

#include "app/folderclock.h"
#include "app/models/leaderboard.h"
#include "app/models/translate.h"
#include "app/strings.h"
#include "base/units.h"

#include <QProcess>

#include <algorithm>

namespace cairn::app {
namespace {

bool namesAge(const std::string& name)
{
    return isOneOf(name, {"written", "read"});
}

std::optional<Scalar> factNamed(const Run& run, const std::string& name)
{
    if (name == "owner")
        return run.user;
    if (const Timestamp time = name == "read" ? run.accessed : run.modified; namesAge(name) && time > 0)
        return (folderTime() - time) / nanosPerSecond;
    if (const Scalar* value = parameterOf(run, name))
        return *value;
    const std::string wanted = lowered(name);
    for (const StoredValue& parameter : run.parameters) {
        if (const std::string own = lowered(parameter.name); own == wanted || own.ends_with('/' + wanted))
            return parameter.value;
    }
    if (const auto best = statisticOf(run, name, Statistic::Best))
        return *best;
    return statisticOf(run, name, Statistic::Last);
}

} // namespace

RunFilter::RunFilter(const QString& text)
{
    const QRegularExpression spacedRelation(R"(\s*(<=|>=|!=|==|=|<|>)\s*)");
    const QRegularExpression comparison("^(.+?)(<=|>=|!=|==|=|<|>)(.*)$");
    for (const QString& word : QProcess::splitCommand(QString(text).replace(spacedRelation, "\\1"))) {
        const QRegularExpressionMatch match = comparison.match(word);
        if (!match.hasMatch())
            m_words << word;
        else if (!match.captured(3).isEmpty()) // otherwise it is still being typed
            m_conditions.push_back({match.captured(1).toStdString(), match.captured(2), match.captured(3)});
    }
}

bool RunFilter::Condition::holdsFor(const Run& run) const
{
    const std::optional<Scalar> fact = factNamed(run, name);
    if (!fact)
        return relation == "!=";
    const auto number = asNumber(*fact);
    const std::string text = value.toStdString();
    const auto bound = namesAge(name) ? std::optional<double>(parseDuration(text)) : parseNumber(text);
    const bool areNumbers = number && bound;
    const bool isEqual =
        (areNumbers && *number == *bound) || shownValue(&*fact).compare(value, Qt::CaseInsensitive) == 0;
    if (relation == "!=")
        return !isEqual;
    if (isEqual)
        return relation.endsWith('=');
    if (!areNumbers)
        return false;
    return relation.startsWith(*number < *bound ? '<' : '>');
}

bool RunFilter::passes(const RunSummary& run, const QString& name, const HealthCounts& health) const
{
    const auto holds = [&](const Condition& condition) {
        const bool isInItsName = !factNamed(run, condition.name) && condition.relation == "="
                                 && name.contains(shown(condition.name) + '=' + condition.value);
        return isInItsName || condition.holdsFor(run);
    };
    if (!std::ranges::all_of(m_conditions, holds))
        return false;
    if (m_words.isEmpty())
        return true;
    QStringList facts{name, shown(run.user), shown(run.layout), describeHealth(health).text};
    if (folderTime() < run.liveUntil)
        facts << tr("training");
    if (!run.promoted.empty())
        facts << tr("promoted");
    for (const StoredValue& parameter : run.parameters)
        facts << shown(parameter.name) + '=' + shownValue(&parameter.value);
    const QString all = facts.join('\n');
    return std::ranges::all_of(m_words, [&](const QString& word) { return all.contains(word, Qt::CaseInsensitive); });
}

QString RunFilter::unknownName(const RunSummaries& runs) const
{
    for (const Condition& condition : m_conditions) {
        if (std::ranges::none_of(runs,
                                 [&](const auto& run) { return factNamed(*run.second, condition.name).has_value(); }))
            return shown(condition.name);
    }
    return {};
}

} // namespace cairn::app
