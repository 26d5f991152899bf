// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"
#include "cli/table.h"

#include <algorithm>

namespace cairn::cli {
namespace {

struct ShareDocument {
    std::string name;
    std::uint64_t bytes = 0;

    CAIRN_FIELDS(name, bytes)
};

using Shares = std::vector<ShareDocument>;

struct UsageDocument {
    std::uint64_t bytes = 0;
    Shares folders;
    Shares owners;
    Shares ages;
    Problems problems;

    CAIRN_FIELDS(bytes, folders, owners, ages, problems)
};

struct GroupDocument {
    std::vector<std::string> paths;
    std::uint64_t bytes = 0;

    CAIRN_FIELDS(paths, bytes)
};

struct DuplicatesDocument {
    std::vector<GroupDocument> groups;
    std::uint64_t wastedBytes = 0;
    bool canReflink = false;
    Problems problems;

    CAIRN_FIELDS(groups, wastedBytes, canReflink, problems)
};

void printShares(Console& console, const char* heading, const Shares& shares, std::uint64_t total)
{
    Table table({heading, ">SIZE", ">SHARE"});
    for (const auto& [name, bytes] : shares) {
        if (bytes > 0)
            table.add({name, formatBytes(bytes), fmt::format("{:.1f}%", 100 * double(bytes) / double(total))});
    }
    if (const std::string text = table.text(); !text.empty())
        console.write(text + '\n');
}

void printGroups(Console& console, const DuplicatesDocument& document)
{
    for (const GroupDocument& group : document.groups) {
        console.line(fmt::format("{} of {} each", countOf(group.paths.size(), "file"), formatBytes(group.bytes)));
        for (const std::string& path : group.paths)
            console.line("  " + path);
    }
    if (document.groups.empty())
        console.line("No weight file is there twice.");
    else
        console.line(fmt::format("The copies take {}. Add {}--remove to see a plan that frees it.",
                                 formatBytes(document.wastedBytes), document.canReflink ? "--reflink or " : ""));
}

} // namespace

Result<int> usage(const Context& context, const UsageRequest& request)
{
    Console& console = context.console;
    const DiskUsage measured = CAIRN_TRY(context.client.ask(request, context.task));
    const FolderUsage& whole = measured.folders.at(0);
    UsageDocument document{.bytes = whole.bytes, .problems = console.report(measured.problems)};
    for (const FolderUsage& folder : measured.folders) {
        if (folder.path.parent_path() == whole.path && folder.path != whole.path)
            document.folders.push_back({console.spell(folder.path), folder.bytes});
    }
    for (const auto& [owner, bytes] : whole.byOwner)
        document.owners.push_back({owner, bytes});
    std::ranges::stable_sort(document.owners, std::greater(), &ShareDocument::bytes);
    for (std::size_t i = 0; i < whole.byAge.size(); ++i)
        document.ages.push_back({std::string(ageNames.at(i)), whole.byAge[i]});

    if (context.flags.json) {
        console.writeJson(toJson(document));
        return 0;
    }
    printShares(console, "FOLDER", document.folders, whole.bytes);
    printShares(console, "OWNER", document.owners, whole.bytes);
    printShares(console, "LAST WRITTEN", document.ages, whole.bytes);
    console.line(fmt::format("{}{} in all", measured.problems.empty() ? "" : "At least ", formatBytes(whole.bytes)));
    return 0;
}

Result<int> duplicates(const Context& context, const DuplicatesArguments& arguments)
{
    if (arguments.request.removes)
        return carryOut(context, arguments.request, context.flags.yes, removalFields);
    if (arguments.shares)
        return carryOut(context, arguments.request, context.flags.yes, deletionFields);

    Console& console = context.console;
    const Duplicates found = CAIRN_TRY(context.client.ask(DuplicatesRequest{arguments.request.folder}, context.task));
    DuplicatesDocument document{.canReflink = found.canShareBlocks, .problems = console.report(found.problems)};
    for (const DuplicateGroup& group : found.groups) {
        document.groups.push_back({.bytes = group.bytes});
        for (const Path& path : group.paths)
            document.groups.back().paths.push_back(console.spell(path));
        document.wastedBytes += group.bytes * (group.paths.size() - 1);
    }
    if (context.flags.json)
        console.writeJson(toJson(document));
    else
        printGroups(console, document);
    return 0;
}

} // namespace cairn::cli
