// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/hosts.h"
#include "api/pipe/connection.h"
#include "base/assistant.h"
#include "base/descriptor.h"
#include "base/worker.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

namespace cairn {

/// The user's own ssh, running `sh` on a server. It is ended when this is destroyed.
class SshProcess final : public Channel {
public:
    /// With no prompter, ssh asks on the terminal. Otherwise it has none.
    static Result<std::unique_ptr<SshProcess>> start(const std::string& origin, Prompter prompter);

    explicit SshProcess(std::string origin, Prompter prompter);
    ~SshProcess() override;

    Result<> send(Bytes bytes, const Task& task) override;
    Result<std::string> receiveSome(const Task& task) override;
    void stopReceiving() override;

    /// From now on, what it prints is kept only to explain its end.
    void noteLogin();

private:
    Result<> prepareForPrompts(FilterSetup& setup);
    void attend(const Task& task);
    bool readErrors();
    void answerPrompt(const Task& task);
    void terminate() const;
    Failure ended(const Task& task);

    const std::string m_origin;
    const Prompter m_prompter;
    Path m_promptFolder;
    std::optional<Descriptor> m_prompts;
    std::optional<Descriptor> m_errors;
    std::unique_ptr<Assistant> m_ssh;
    std::atomic<bool> m_isLoggedIn = false;
    std::atomic<bool> m_wasDeclined = false;

    std::mutex m_mutex; ///< guards the last words, and the reading of them
    std::string m_lastWords;

    Worker m_attendant;
};

} // namespace cairn
