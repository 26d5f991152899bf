// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/users.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>

namespace cairn {

std::string userNamed(std::uint32_t id)
{
    static std::mutex mutex;
    static std::map<std::uint32_t, std::string> names;
    const std::scoped_lock lock(mutex);
    const auto [name, isNew] = names.try_emplace(id);
    if (isNew) {
        std::array<char, 4096> buffer{};
        passwd record{};
        passwd* found = nullptr;
        ::getpwuid_r(id, &record, buffer.data(), buffer.size(), &found);
        name->second = found ? found->pw_name : std::to_string(id);
    }
    return name->second;
}

std::string currentUser()
{
    return userNamed(::geteuid());
}

} // namespace cairn
