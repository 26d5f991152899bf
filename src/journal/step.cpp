// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/step.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "journal/treestate.h"

namespace cairn {

const TranscodeStep* Step::asRestore() const
{
    const auto* transcode = as<TranscodeStep>();
    return transcode && !transcode->compresses ? transcode : nullptr;
}

std::vector<Path*> Step::paths()
{
    std::vector<Path*> all{&path};
    if (auto* install = as<InstallStep>())
        all.push_back(&install->source);
    if (auto* transcode = as<TranscodeStep>()) {
        for (Path* each : {&transcode->output, &transcode->store, &transcode->neighbour})
            all.push_back(each);
    }
    if (auto* move = as<MoveStep>())
        all.push_back(&move->output);
    std::erase_if(all, [](const Path* each) { return each->empty(); });
    return all;
}

bool canBeReversed(const Step& step)
{
    return !step.asRestore() || lowered(step.path.extension().native()) == gzipSuffix
           || hasPackSuffix(step.path.native());
}

Step trashStep(const Path& path)
{
    return {path, TrashStep()};
}

Result<Step> installStep(FileSystem& fs, const Path& destination, const Path& source, std::vector<CopiedFile> files)
{
    std::string state = CAIRN_TRY(stateOf(fs, source));
    return Step{destination, InstallStep{.files = std::move(files), .source = source, .sourceState = std::move(state)}};
}

Result<Step> moveStep(FileSystem& fs, const Path& from, const Path& to)
{
    std::string digest = CAIRN_TRY(sampleOf(fs, from));
    return Step{from, MoveStep{.output = to, .digest = std::move(digest)}};
}

Result<Step> recordStep(FileSystem& fs, const Path& file, std::string text)
{
    RecordStep record{.after = std::move(text)};
    if (CAIRN_TRY(exists(fs, file)))
        record.before = CAIRN_TRY(readFile(fs, file, maxRecordBytes));
    return Step{file, std::move(record)};
}

} // namespace cairn
