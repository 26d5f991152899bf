// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/askpass.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace cairn {
namespace {

Result<Descriptor> socketAt(const Path& path, int (*attach)(int, const sockaddr*, socklen_t))
{
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.native().size() >= sizeof address.sun_path)
        return fail(ErrorKind::Unreadable, path, "it is too long for a socket; set TMPDIR to a shorter folder");
    path.native().copy(address.sun_path, path.native().size());
    Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    if (attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return systemFailure(errno, path, "cannot open the socket");
    return socket;
}

} // namespace

Result<Descriptor> listenForPrompts(const Path& path)
{
    Descriptor socket = CAIRN_TRY(socketAt(path, ::bind));
    if (::listen(socket.get(), 4) != 0)
        return systemFailure(errno, path, "cannot listen");
    return socket;
}

Result<Descriptor> connectForPrompt(const Path& path)
{
    return socketAt(path, ::connect);
}

bool sendPacket(const Descriptor& socket, std::string_view text)
{
    const std::string packet = std::string(text.substr(0, longestPacket - 1)) + '\n'; // an empty one would mean the end
    return ::send(socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL) > 0;
}

std::optional<std::string> receivePacket(const Descriptor& socket)
{
    std::string packet(longestPacket, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(::recv(socket.get(), packet.data(), packet.size(), 0));
    if (count <= 0)
        return std::nullopt;
    packet.resize(count - 1);
    return packet;
}

} // namespace cairn
