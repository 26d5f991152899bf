// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string_view>

/// Lists the members of a plain struct, which gives it JSON in both directions: see api/json.h. The names become those
/// of the protocol, in snake case. A list that leaves out a member does not compile once that JSON is used.
#define CAIRN_FIELDS(...)                                                                                              \
    static constexpr std::string_view fieldNames = #__VA_ARGS__;                                                       \
    template <typename Visitor>                                                                                        \
    void visitFields(Visitor&& visitor)                                                                                \
    {                                                                                                                  \
        visitor(__VA_ARGS__);                                                                                          \
    }                                                                                                                  \
    template <typename Visitor>                                                                                        \
    void visitFields(Visitor&& visitor) const                                                                          \
    {                                                                                                                  \
        visitor(__VA_ARGS__);                                                                                          \
    }                                                                                                                  \
    template <typename Self>                                                                                           \
    static void requireEveryField([[maybe_unused]] const Self& self)                                                   \
    {                                                                                                                  \
        __VA_OPT__([[maybe_unused]] const auto& [__VA_ARGS__] = self;)                                                 \
    }
