// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/pickle/pickle.h"

namespace cairn::pickle {

/// Makes new values, for writePickle().
class Builder {
public:
    Builder() { pickle.source = memorySource({}); }

    static Value integer(std::int64_t number) { return {Kind::Int, number}; }
    static Value boolean(bool truth) { return {Kind::Bool, truth ? 1 : 0}; }
    Value text(std::string text) { return blob(Kind::Text, std::move(text)); }
    Value global(std::string_view module, std::string_view name);
    Value tuple(std::vector<Value> items) { return sequence(Kind::Tuple, std::move(items)); }
    Value persistent(Value id) { return sequence(Kind::Persistent, {id}); }
    Value call(Value callable, std::vector<Value> arguments);
    /// Keys and values alternate.
    Value orderedDict(std::vector<Value> entries);

    Pickle pickle;

private:
    Value blob(Kind kind, std::string data);
    Value sequence(Kind kind, std::vector<Value> items);

    std::map<std::string, Value> m_globals;
};

} // namespace cairn::pickle
