// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/builder.h"

namespace cairn::pickle {

Value Builder::blob(Kind kind, std::string data)
{
    const std::uint64_t length = data.size();
    pickle.blobs.push_back({std::move(data), 0, length});
    return {kind, std::ssize(pickle.blobs) - 1};
}

Value Builder::sequence(Kind kind, std::vector<Value> items)
{
    pickle.sequences.push_back(std::move(items));
    return {kind, std::ssize(pickle.sequences) - 1};
}

Value Builder::global(std::string_view module, std::string_view name)
{
    const auto [known, isNew] = m_globals.try_emplace(fmt::format("{}.{}", module, name));
    if (isNew) {
        known->second = blob(Kind::Global, known->first);
        pickle.globalLines[known->first] = fmt::format("{}\n{}\n", module, name);
    }
    return known->second;
}

Value Builder::call(Value callable, std::vector<Value> arguments)
{
    pickle.objects.push_back({true, callable, tuple(std::move(arguments))});
    return {Kind::Object, std::ssize(pickle.objects) - 1};
}

Value Builder::orderedDict(std::vector<Value> entries)
{
    const Value made = call(global("collections", "OrderedDict"), {});
    pickle.objects.back().assigned = std::move(entries);
    return made;
}

} // namespace cairn::pickle
