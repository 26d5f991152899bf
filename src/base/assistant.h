// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn {

/// A file in `lib/cairn/` of the installation that the running program belongs to.
Result<Path> installedFile(std::string_view name);

/// A program of Cairn's own, with a socket as its standard input. It is ended when this is destroyed.
class Assistant {
public:
    static Result<std::unique_ptr<Assistant>> start(const Path& program);

    Assistant(int process, int socket)
        : m_process(process)
        , m_socket(socket)
    {
    }
    Assistant(const Assistant&) = delete;
    Assistant& operator=(const Assistant&) = delete;
    ~Assistant();

    // These fail once the program has ended.
    Result<> send(Bytes bytes, const Task& task) const;
    Result<std::string> receive(std::size_t length, const Task& task) const;

private:
    Result<> waitUntil(short event, const Task& task) const;

    int m_process;
    int m_socket;
};

} // namespace cairn
