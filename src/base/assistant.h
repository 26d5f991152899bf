// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <optional>
#include <vector>

namespace cairn {

/// What a filter gets in place of what it would inherit.
struct FilterSetup {
    std::optional<int> errors;          ///< the descriptor for its standard error
    std::vector<std::string> variables; ///< further ones, as NAME=VALUE
    bool leavesTerminal = false;
};

/// A program of Cairn's own, with a socket as its standard input. It is ended when this is destroyed.
class Assistant {
public:
    static Result<std::unique_ptr<Assistant>> start(const Path& program);
    /// One that answers on its standard output, and shares our standard error. `command[0]` is a path.
    static Result<std::unique_ptr<Assistant>> startFilter(const std::vector<std::string>& command,
                                                          const FilterSetup& setup = {});

    Assistant(int process, int socket)
        : m_process(process)
        , m_socket(socket)
    {
    }
    Assistant(const Assistant&) = delete;
    Assistant& operator=(const Assistant&) = delete;
    ~Assistant();

    int process() const { return m_process; }

    // These fail once the program has ended.
    Result<> send(Bytes bytes, const Task& task) const;
    Result<std::string> receive(std::size_t length, const Task& task) const;
    /// Whatever comes next, which is at least one byte.
    Result<std::string> receiveSome(const Task& task) const;
    /// Ends a wait to receive at once, in whichever thread.
    void stopReceiving() const;

private:
    Result<> waitUntil(short event, const Task& task) const;

    int m_process;
    int m_socket;
};

} // namespace cairn
