// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/reasons.h"

#include "base/enumnames.h"
#include "base/text.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace cairn {
namespace {

std::uint64_t sumOf(const std::vector<PlanItem>& items, std::uint64_t PlanItem::* field)
{
    return std::transform_reduce(items.begin(), items.end(), std::uint64_t(0), std::plus(), std::mem_fn(field));
}

} // namespace

const std::map<std::string, Why>& overridableProtections()
{
    static const std::map<std::string, Why> names{
        {"best", Why::Best},         {"newest", Why::Newest},
        {"sound", Why::NewestSound}, {"resumable", Why::NewestResumable},
        {"pinned", Why::Pinned},     {"linked", Why::LinkTarget},
        {"base", Why::Base},         {"copy", Why::Copy},
    };
    return names;
}

std::string_view overrideNameOf(Why protection)
{
    for (const auto& [name, why] : overridableProtections()) {
        if (why == protection)
            return name;
    }
    return {};
}

std::string describe(const std::vector<Reason>& reasons)
{
    std::vector<std::string> texts(reasons.size());
    std::ranges::transform(reasons, texts.begin(), &Reason::text);
    return join(texts, "; ");
}

PlanItem itemFor(const Checkpoint& checkpoint, std::vector<Reason> reasons)
{
    PlanItem item{checkpoint.path, checkpoint.bytes, std::move(reasons)};
    if (!checkpoint.companions.empty())
        item.parts = checkpoint.roots();
    return item;
}

std::vector<PlanItem> itemsWith(ItemAction action, const std::vector<PlanItem>& items)
{
    std::vector<PlanItem> found;
    std::ranges::copy_if(items, std::back_inserter(found), [&](const PlanItem& item) { return item.action == action; });
    return found;
}

std::vector<PlanItem> removedAmong(std::vector<PlanItem> items)
{
    std::erase_if(items, [](const PlanItem& item) {
        return item.action == ItemAction::Shrink || item.action == ItemAction::Archive;
    });
    return items;
}

std::uint64_t bytesOf(const std::vector<PlanItem>& items)
{
    return sumOf(items, &PlanItem::bytes);
}

std::uint64_t bytesAfterOf(const std::vector<PlanItem>& items)
{
    return sumOf(items, &PlanItem::bytesAfter);
}

std::string labelOf(ItemAction action)
{
    std::string label = replaceAll(enumName(action), "-", " ");
    label[0] = char(std::toupper(label[0]));
    return label;
}

} // namespace cairn
