// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <optional>
#include <vector>

namespace cairn {

enum class SampleKind { Image, Text, Table, Audio, Video };

/// Something that a run or an evaluation made for people to look at. A ContentsRequest reads it.
struct Sample {
    std::string tag; ///< the same for its counterparts at other steps
    SampleKind kind = SampleKind::Image;
    std::optional<std::int64_t> step; ///< on the axis of the run's history
    std::optional<std::int64_t> epoch;
    Path checkpoint; ///< the one that was saved there, if any

    Path file;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::string extension;     ///< that of its format, without the dot
    std::int64_t modified = 0; ///< of the file, unless that is a log

    CAIRN_FIELDS(tag, kind, step, epoch, checkpoint, file, offset, bytes, extension, modified)
};

struct SampleList {
    std::vector<Sample> samples;
    std::vector<Error> problems;

    CAIRN_FIELDS(samples, problems)
};

} // namespace cairn
