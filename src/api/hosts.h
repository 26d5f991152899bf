// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/sbatch.h"
#include "base/task.h"

#include <functional>
#include <vector>

namespace cairn {

/// What the user has chosen for one machine. Both programs keep it in the user's config folder.
struct HostSettings {
    std::string agentFolder; ///< where the agent is uploaded to; empty for the cache folder there
    std::string program;     ///< a cairnctl that is installed there, in place of an uploaded one
    SbatchOptions sbatch;

    bool operator==(const HostSettings&) const = default;

    CAIRN_FIELDS(agentFolder, program, sbatch)
};

// An empty origin stands for this machine.
Result<HostSettings> settingsOfHost(const std::string& origin);
Result<> saveSettingsOfHost(const std::string& origin, const HostSettings& settings);
/// Keeps those of the options that last, in place of the earlier ones.
Result<> rememberSbatchOptions(const std::string& origin, const SbatchOptions& options);

/// The hosts that an ssh config and the files that it includes name outright, in their order.
std::vector<std::string> hostsInSshConfig(const Path& file);

/// Something that ssh wants of the user.
struct Prompt {
    enum class Kind {
        Secret,   ///< a passphrase, a password or a one-time code
        Question, ///< such as whether to trust a host key; to answer at all is to agree
        Hint,     ///< such as to touch a security key
    };

    Kind kind = Kind::Secret;
    std::string origin;
    std::string text;
};

/// Waits for the user's answer, on any thread. It fails if the user declines, or the task is stopped.
using Prompter = std::function<Result<std::string>(const Prompt&, const Task&)>;

} // namespace cairn
