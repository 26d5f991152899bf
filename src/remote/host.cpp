// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/host.h"

#include "api/values/address.h"
#include "remote/login.h"

#include <algorithm>

namespace cairn {

Host::Host(std::string origin, RouterOptions options)
    : m_origin(std::move(origin))
    , m_options(std::move(options))
{
}

Result<std::shared_ptr<Connection>> Host::connection(Initiative initiative, Task& task)
{
    const Clock::time_point asked = Clock::now();
    std::unique_lock lock(m_mutex, std::defer_lock);
    while (!lock.try_lock())
        CAIRN_TRY(task.sleep(std::chrono::milliseconds(2)));
    const bool isAutomatic = initiative == Initiative::Automatic;
    const bool isOpen = m_connection && !m_connection->hasEnded();
    if (isOpen && isAutomatic)
        return m_connection;
    const HostSettings settings = settingsOfHost(m_origin).value_or(m_settings);
    if (isOpen && settings.program == m_settings.program && settings.agentFolder == m_settings.agentFolder)
        return m_connection;
    m_connection.reset(); // the requests that are under way keep theirs
    m_settings = settings;

    if (m_failure && (m_failedAt > asked || (isAutomatic && asked < m_failedAt + m_pause)))
        return Failure(*m_failure);
    if (isAutomatic && m_needsUser)
        return fail(ErrorKind::Disconnected, m_origin, "the connection was lost, and logging in again needs you");
    return connect(initiative, task);
}

Result<std::shared_ptr<Connection>> Host::connect(Initiative initiative, Task& task)
{
    Prompter prompter;
    if (m_options.prompter) {
        prompter = [this, initiative](const Prompt& prompt, const Task& asking) -> Result<std::string> {
            m_needsUser = true;
            if (initiative == Initiative::Automatic)
                return fail(ErrorKind::Refused, m_origin, "nobody has asked to log in");
            return m_options.prompter(prompt, asking);
        };
    }
    m_needsUser = false;
    auto made = logIn(m_origin, prompter, task);
    if (made) {
        m_failure.reset();
        m_pause = {};
        m_connection = std::move(*made);
        return m_connection;
    }
    if (!made.failedAs(ErrorKind::Cancelled)) {
        // Servers ban those who knock too often.
        constexpr std::chrono::seconds longestPause(60);
        m_failure = made.error();
        m_failedAt = Clock::now();
        m_pause = std::clamp(2 * m_pause, std::chrono::seconds(1), longestPause);
    }
    return Failure(made.error());
}

Result<std::any> Host::forward(const Request& request, Task& task, const PartReceiver& receiver)
{
    const bool opens = std::holds_alternative<LocateRequest>(request) || std::holds_alternative<ListRequest>(request);
    return CAIRN_TRY(connection(opens ? Initiative::User : Initiative::Automatic, task))->send(request, task, receiver);
}

Result<std::any> Host::send(const Request& request, Task& task, const PartReceiver& receiver)
{
    if (const auto* applying = std::get_if<ApplyRequest>(&request))
        return Result<std::any>(tl::in_place, CAIRN_TRY(apply(*applying, task)));
    Result<std::any> reply = forward(request, task, receiver);
    if (reply && std::holds_alternative<PlanRequest>(request))
        *reply = remember(std::any_cast<Preview>(std::move(*reply)));
    if (const auto* place = reply ? std::any_cast<Location>(&*reply) : nullptr) {
        if (!isRemote(place->path) || !isRemote(place->folder))
            return fail(ErrorKind::Refused, m_origin, "its agent gives a path that is not absolute");
    }
    if (!reply && reply.error().path.native().starts_with("./")) // as its home was named to it
        reply.error().path = m_origin + "/~" + reply.error().path.native().substr(1);
    const bool submits =
        std::holds_alternative<SubmitRequest>(request) || std::holds_alternative<RetryJobRequest>(request);
    if (submits && reply.failedAs(ErrorKind::Disconnected))
        reply.error().cause += "; the list of jobs shows whether this one was submitted";
    return reply;
}

/// The id that it returns leads back to this host.
Preview Host::remember(Preview plan)
{
    constexpr std::size_t mostPlans = 8;
    if (plan.id.empty())
        return plan;
    const std::scoped_lock lock(m_plansMutex);
    m_plans.push_back(plan);
    if (m_plans.size() > mostPlans)
        m_plans.pop_front();
    plan.id = m_origin + '/' + plan.id;
    return plan;
}

Result<Outcome> Host::apply(ApplyRequest request, Task& task)
{
    request.plan.erase(0, m_origin.size() + 1);
    std::optional<Preview> plan;
    {
        const std::scoped_lock lock(m_plansMutex);
        if (const auto found = std::ranges::find(m_plans, request.plan, &Preview::id); found != m_plans.end())
            plan = *found;
    }
    Result<Outcome> outcome = CAIRN_TRY(connection(Initiative::Automatic, task))->ask(request, task);
    if (!outcome.failedAs(ErrorKind::Disconnected))
        return outcome;
    if (plan)
        outcome = learnAftermath(*plan, task);
    if (!outcome)
        return fail(ErrorKind::Disconnected, m_origin,
                    "the connection was lost during the change, which stops at a safe point; once you are back, a new "
                    "plan shows what is left");
    return outcome;
}

Result<Outcome> Host::learnAftermath(const Preview& plan, Task& task)
{
    AftermathRequest request{plan};
    request.plan.keep.clear();
    request.plan.skipped.clear();
    const Clock::time_point deadline = Clock::now() + m_options.patience;
    for (Initiative initiative = Initiative::User;; initiative = Initiative::Automatic) {
        CAIRN_TRY(task.check());
        const auto link = connection(initiative, task);
        Result<Outcome> outcome = link ? (*link)->ask(request, task) : Failure(link.error());
        if (outcome) {
            outcome->skipped = plan.skipped;
            return outcome;
        }
        if (!outcome.failedAs(ErrorKind::Disconnected) || Clock::now() > deadline)
            return outcome;
        task.begin(0);
        task.describe("Waiting for " + hostOf(m_origin) + ", to learn what became of the change");
        CAIRN_TRY(task.sleep(std::chrono::milliseconds(500)));
    }
}

} // namespace cairn
