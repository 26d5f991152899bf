// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include "base/encoding.h"
#include <algorithm>
#include <mutex>

namespace cairn::cli {
namespace {

struct TwinDocument {
    OptionalText path;
    std::uint64_t bytes = 0;

    CAIRN_FIELDS(path, bytes)
};

struct CheckpointDocument {
    OptionalText path;
    std::optional<std::int64_t> step;
    Scalar epoch;
    std::uint64_t bytes = 0;
    Metrics metrics;
    CheckpointKind kind = CheckpointKind::Save;
    bool compressed = false;
    bool pinned = false;
    OptionalText note;
    std::string series;
    std::optional<Publication> publication;
    OptionalText base;
    std::optional<TwinDocument> twin;
    std::vector<FindingDocument> findings;
    std::vector<OptionalText> parts;
    OptionalText archived;

    CAIRN_FIELDS(path, step, epoch, bytes, metrics, kind, compressed, pinned, note, series, publication, base, twin,
                 findings, parts, archived)
};

struct LinkDocument {
    OptionalText path;
    std::string target;

    CAIRN_FIELDS(path, target)
};

struct OrphanDocument {
    OptionalText path;
    OptionalText checkpoint;
    std::uint64_t bytes = 0;

    CAIRN_FIELDS(path, checkpoint, bytes)
};

struct PromotionDocument {
    OptionalText source;
    OptionalText destination;
    std::string time;
    std::string user;
    OptionalText note;

    CAIRN_FIELDS(source, destination, time, user, note)
};

struct LeftoverDocument {
    OptionalText path;
    std::uint64_t bytes = 0;
    std::string reason;

    CAIRN_FIELDS(path, bytes, reason)
};

struct RunDocument {
    OptionalText path;
    std::string realPath;
    std::string layout;
    std::uint64_t bytes = 0;
    std::uint64_t trashBytes = 0;
    std::string owner;
    OptionalText lastWritten;
    OptionalText lastRead;
    OptionalText best;
    OptionalText whyBest;
    OptionalText latest;
    std::map<std::string, Scalar> parameters;
    bool onHold = false;
    std::vector<CheckpointDocument> checkpoints;
    std::vector<SeriesDocument> series;
    std::vector<LeftoverDocument> leftovers;
    std::vector<LinkDocument> links;
    std::vector<OrphanDocument> orphans;
    std::vector<PromotionDocument> promotions;
    Problems problems;

    CAIRN_FIELDS(path, realPath, layout, bytes, trashBytes, owner, lastWritten, lastRead, best, whyBest, latest,
                 parameters, onHold, checkpoints, series, leftovers, links, orphans, promotions, problems)
};

/// The runs are added to it as text, one by one.
struct ScanDocument {
    Problems problems;

    CAIRN_FIELDS(problems)
};

OptionalText timeOf(Timestamp time)
{
    return time > 0 ? OptionalText(formatLocalTime(time).substr(0, 19)) : OptionalText();
}

struct RunDescriber {
    const Run& run;
    const Path& root;

    OptionalText name(const Path& path) const
    {
        return path.empty() ? OptionalText() : relativePath(run.shownAs(path), root).native();
    }

    CheckpointDocument checkpoint(const Checkpoint& c) const
    {
        CheckpointDocument document{.path = name(c.path),
                                    .step = c.step,
                                    .epoch = c.epoch ? wholeIfPossible(*c.epoch) : nullptr,
                                    .bytes = c.bytes,
                                    .metrics = c.metrics,
                                    .kind = c.kind,
                                    .compressed = c.compressed,
                                    .pinned = c.pinned,
                                    .note = unlessEmpty(c.note),
                                    .series = c.series,
                                    .publication = c.publication,
                                    .findings = documentsOf(c.findings),
                                    .archived = unlessEmpty(c.archived.starts_with('/')
                                                                ? withOrigin(originOf(root), c.archived).native()
                                                                : c.archived)};
        if (!c.bases.empty())
            document.base = name(c.bases[0]);
        if (const TreeEntry* twin = c.twin())
            document.twin = {name(twin->path), twin->info.size};
        document.parts.push_back(document.path);
        for (const Path& companion : c.companions)
            document.parts.push_back(name(companion));
        return document;
    }

    RunDocument whole(const Console& console) const
    {
        RunDocument document{.path = name(run.path),
                             .realPath = run.path,
                             .layout = run.layout,
                             .bytes = run.bytes,
                             .trashBytes = run.trashBytes,
                             .owner = run.user,
                             .lastWritten = timeOf(run.modified),
                             .lastRead = timeOf(run.accessed),
                             .best = name(run.best),
                             .whyBest = run.best.empty() ? OptionalText() : run.whyBest,
                             .latest = name(run.latest),
                             .parameters = byName(run.parameters),
                             .onHold = !run.holds.empty()};
        document.checkpoints.reserve(run.checkpoints.size());
        const std::vector<Checkpoint> merged = run.archived.empty() ? std::vector<Checkpoint>() : withArchived(run);
        for (const Checkpoint& each : merged.empty() ? run.checkpoints : merged)
            document.checkpoints.push_back(checkpoint(each));
        for (const auto& [series, evidence] : run.evidence)
            document.series.push_back(cli::documentOf(series, evidence));
        for (const Leftover& leftover : run.leftovers)
            document.leftovers.push_back({name(leftover.path), leftover.bytes, leftover.reason});
        for (const Mount& mount : run.mounts)
            document.links.push_back({name(mount.link), mount.target});
        for (const Orphan& orphan : run.orphans)
            document.orphans.push_back({name(run.knownAs(orphan.pack)), name(orphan.reference), orphan.bytes});
        for (const Promotion& p : run.promotions)
            document.promotions.push_back({.source = name(run.path / p.source),
                                           .destination = name(run.path / p.destination),
                                           .time = p.time,
                                           .user = p.user,
                                           .note = unlessEmpty(p.note)});
        for (const Error& problem : run.problems)
            document.problems.push_back(console.documentOf(problem));
        return document;
    }
};

constexpr std::size_t metricColumns = 3;
constexpr std::size_t mostParameters = 12;

std::string remarksOn(const Checkpoint& checkpoint, const Run& run)
{
    std::vector<std::string> remarks;
    if (checkpoint.path == run.best)
        remarks.push_back("best: " + run.whyBest);
    if (checkpoint.path == run.latest)
        remarks.emplace_back("latest");
    if (!checkpoint.archived.empty())
        remarks.push_back("archived at " + checkpoint.archived);
    if (checkpoint.pinned)
        remarks.emplace_back("pinned");
    if (!checkpoint.note.empty())
        remarks.push_back("note: " + checkpoint.note);
    if (const auto& published = checkpoint.publication)
        remarks.push_back(fmt::format("in W&B as {}, run {}", published->artifact, published->runId));
    if (!checkpoint.linkTarget.empty())
        remarks.push_back("a link to " + checkpoint.linkTarget.native());
    if (!checkpoint.source.empty())
        remarks.push_back("copy of " + nameOf(checkpoint.source));
    if (!checkpoint.bases.empty())
        remarks.push_back("on top of " + nameOf(checkpoint.bases[0]));
    if (const TreeEntry* twin = checkpoint.twin())
        remarks.push_back(fmt::format("{} plain and {} as {}", formatBytes(checkpoint.files[0].info.size),
                                      formatBytes(twin->info.size), nameOf(twin->path)));
    if (const std::size_t others = checkpoint.companions.size() - (checkpoint.twin() ? 1 : 0); others > 0)
        remarks.push_back(
            "with "
            + (others == 1 && !checkpoint.twin() ? nameOf(checkpoint.companions[0]) : countOf(others, "more part")));
    if (!checkpoint.findings.empty())
        remarks.push_back(gravestMessage(checkpoint.findings));
    return join(remarks, "; ");
}

std::string textOf(const Run& run, const Console& console)
{
    std::string text;
    const auto line = [&](std::string_view words) { text += printable(words) + '\n'; };
    line(fmt::format("{}  ({}, {}, {}{})", console.spell(run.shownAs(run.path)), run.layout,
                     countOf(run.checkpoints.size(), "checkpoint"), formatBytes(run.bytes),
                     run.isOwn ? "" : ", owned by " + run.user));
    if (!run.via.path.empty())
        line("  it is really in " + run.path.native());
    for (const Mount& mount : run.mounts)
        line(fmt::format("  {} is really in {}", relativePath(mount.link, run.path).native(), mount.target.native()));
    std::vector<std::string> parameters;
    for (const StoredValue& parameter : run.parameters)
        parameters.push_back(parameter.name + "=" + formatScalar(parameter.value));
    if (!parameters.empty() && parameters.size() <= mostParameters) // a whole configuration would bury the table
        line("  " + join(parameters, ", "));
    std::vector<std::string> metrics = run.metricNames();
    metrics.resize(std::min(metrics.size(), metricColumns));
    std::vector<std::string> headings{"CHECKPOINT", ">STEP", ">EPOCH", ">SIZE"};
    for (const std::string& metric : metrics)
        headings.push_back(">" + metric);
    headings.emplace_back();
    Table table(headings);
    const std::vector<Checkpoint> merged = run.archived.empty() ? std::vector<Checkpoint>() : withArchived(run);
    for (const Checkpoint& c : merged.empty() ? run.checkpoints : merged) {
        std::vector<std::string> cells{relativePath(c.path, run.path), run.axis == Axis::Step ? shown(c.step) : "",
                                       shown(c.epoch), formatBytes(c.bytes)};
        for (const std::string& metric : metrics)
            cells.push_back(shown(c.metric(metric)));
        cells.push_back(remarksOn(c, run));
        table.add(std::move(cells));
    }
    text += table.text("  ");
    std::map<std::string_view, std::size_t> sizes;
    for (const Checkpoint& c : run.checkpoints)
        ++sizes[c.series];
    for (const auto& [series, evidence] : run.evidence) {
        if (sizes[series] > 1 || evidence.isChosen)
            line("  " + describe(series, evidence));
    }
    for (const Leftover& leftover : run.leftovers)
        line(fmt::format("  leftover: {} ({}), {}", relativePath(leftover.path, run.path).native(),
                         formatBytes(leftover.bytes), leftover.reason));
    for (const Orphan& orphan : run.orphans)
        line(fmt::format("  orphan: {} ({}), {}", relativePath(run.knownAs(orphan.pack), run.path).native(),
                         formatBytes(orphan.bytes), describe(run, orphan)));
    for (const Promotion& promotion : run.promotions)
        line("  " + describe(promotion));
    return text + '\n';
}

} // namespace

Result<int> scan(const Context& context, const ScanRequest& request)
{
    Console& console = context.console;
    ScanRequest resolved = request;
    resolved.listsFiles = !isRemote(request.folder);
    resolved.folder = console.realPathOf(request.folder);
    if (resolved.folder.empty())
        resolved.folder = CAIRN_TRY(context.client.ask(LocateRequest{request.folder}, context.task)).path;

    if (isRemote(request.folder) && !request.layouts.empty() && !isRemote(request.layouts)) {
        resolved.layoutsText = CAIRN_TRY(readTextFile(realFileSystem(), request.layouts, MiB));
        resolved.layouts.clear();
    }

    // Each run is put into words by the thread that read it, and only those are kept.
    struct Report {
        std::string path;
        std::uint64_t bytes;
        std::vector<Error> problems;
        std::string text;
    };
    std::vector<Report> reports;
    std::mutex mutex;
    const auto receive = [&](const FoundRun& found) -> Result<> {
        const Run& run = found.run;
        std::string text = context.flags.json ? jsonItem(toJson(RunDescriber{run, resolved.folder}.whole(console)))
                                              : textOf(run, console);
        const std::scoped_lock lock(mutex);
        reports.push_back({run.shownAs(run.path), run.bytes, run.problems, std::move(text)});
        return {};
    };
    const ScanEnd end = CAIRN_TRY(context.client.ask(resolved, context.task, receive));
    std::ranges::sort(reports, naturalLess, &Report::path);

    std::vector<std::string> items;
    std::uint64_t bytes = 0;
    for (Report& report : reports) {
        bytes += report.bytes;
        if (context.flags.json)
            items.push_back(std::move(report.text));
        else
            console.write(report.text);
        console.report(report.problems);
    }
    const ScanDocument document{console.report(end.problems)};
    if (context.flags.json)
        console.writeJson(toJson(document), "runs", "[]", items);
    else
        console.line(fmt::format("{}, {}", countOf(reports.size(), "run"), formatBytes(bytes)));
    return 0;
}

} // namespace cairn::cli
