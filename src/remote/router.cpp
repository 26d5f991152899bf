// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/router.h"

#include "api/pipe/messages.h"
#include "api/values/address.h"
#include "api/values/location.h"
#include "remote/host.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace cairn {
namespace {

/// Calls `onPaths` for the exclusions of a request, and `onArchive` for each archive that it names as text.
template <typename OnPaths, typename OnArchive>
void visitPlaces(Request& request, const OnPaths& onPaths, const OnArchive& onArchive)
{
    const auto visit = [&](auto& own) {
        if constexpr (requires { own.scope; })
            onPaths(own.scope.exclude);
        if constexpr (requires { own.rules; })
            onArchive(own.rules.archiveTo);
        if constexpr (requires { own.target; })
            onArchive(own.target);
        if constexpr (requires { own.from; })
            onArchive(own.from);
    };
    auto* draft = std::get_if<DraftRequest>(&request);
    if (auto* plan = draft ? std::get_if<PlanRequest>(&draft->work) : std::get_if<PlanRequest>(&request))
        std::visit(visit, plan->change);
    else
        std::visit(visit, request);
}

/// An exclusion or an archive can only be on the machine of the checkpoints, so it may leave out the origin.
Result<Request> fittedTo(const std::string& origin, Request request)
{
    const auto complete = [&](std::vector<Path>& paths) {
        for (Path& path : paths)
            path = path.is_absolute() ? withOrigin(origin, path) : path;
    };
    std::vector<Path> strangers;
    const auto shorten = [&](std::string& archive) {
        if (isRemote(archive) && originOf(archive) == origin)
            archive = withoutOrigin(archive);
        else if (!archive.empty() && !archive.starts_with('/') && !ArchiveLocation::namesRemote(archive))
            strangers.emplace_back(archive);
    };
    visitPlaces(request, complete, shorten);
    std::ranges::copy_if(pathsIn(request), std::back_inserter(strangers), [&](const Path& path) {
        return originOf(path) != origin && !ArchiveLocation::namesRemote(path.native());
    });
    if (!strangers.empty())
        return fail(ErrorKind::Usage, strangers[0],
                    "it is not on {0}, and one request works on one machine; write {0}/PATH, or download first",
                    origin);
    return request;
}

class Router final : public Client {
public:
    Router(Client& local, RouterOptions options)
        : m_local(local)
        , m_options(std::move(options))
    {
    }

    Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) override
    {
        const auto* applying = std::get_if<ApplyRequest>(&request);
        const std::vector<Path> paths = applying ? std::vector<Path>{applying->plan} : pathsIn(request);
        const auto remote = std::ranges::find_if(paths, isRemote);
        if (remote == paths.end()) {
            const bool isHarmless =
                std::holds_alternative<LocateRequest>(request) || std::holds_alternative<DevicesRequest>(request);
            if (!applying && !isHarmless)
                CAIRN_TRY(requireOwn(paths));
            return m_local.send(request, task, receiver);
        }
        const std::string origin = originOf(*remote);
        CAIRN_TRY(Login::parse(origin));
        return hostAt(origin).send(CAIRN_TRY(fittedTo(origin, request)), task, receiver);
    }

private:
    Host& hostAt(const std::string& origin)
    {
        const std::scoped_lock lock(m_mutex);
        return m_hosts.try_emplace(origin, origin, m_options).first->second;
    }

    /// An empty or relative path may have come from a server, which must not be able to aim a request at this machine.
    Result<> requireOwn(const std::vector<Path>& paths)
    {
        const std::scoped_lock lock(m_mutex);
        const auto relative = std::ranges::find_if(paths, &Path::is_relative);
        if (!m_hosts.empty() && (paths.empty() || relative != paths.end()))
            return fail(ErrorKind::Usage, paths.empty() ? Path() : *relative,
                        "beside ssh:// paths, one of this machine must be absolute");
        return {};
    }

    Client& m_local;
    const RouterOptions m_options;
    std::mutex m_mutex;
    std::map<std::string, Host> m_hosts;
};

} // namespace

std::unique_ptr<Client> makeRouter(Client& local, RouterOptions options)
{
    return std::make_unique<Router>(local, std::move(options));
}

} // namespace cairn
