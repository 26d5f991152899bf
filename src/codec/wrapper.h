// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/suffixes.h"
#include "codec/decodedsource.h"

#include <string_view>

namespace cairn {

/// A compression format that wraps a whole file.
struct Wrapper {
    std::string_view name;
    std::string_view suffix;
    std::string_view magic;
    std::unique_ptr<Decoder> (*decoder)(SourcePtr input); ///< null for a pack, which is no stream
    /// The likely size of what is inside, without decoding it.
    Result<std::uint64_t> (*innerSize)(ByteSource& input);
};

const Wrapper& gzipWrapper();
const Wrapper& packWrapper();

/// Told by content. Null for a plain file.
Result<const Wrapper*> wrapperOf(ByteSource& source);

/// What is inside one wrapper, for random access. A stream is decoded and checked in full first.
Result<SourcePtr> unwrap(const SourcePtr& source, const Wrapper& wrapper, const Task& task);

/// Hands what is inside one wrapper to `sink` in a single pass, advancing `task` by the decoded bytes.
Result<> forEachUnwrappedBlock(const SourcePtr& source, const Wrapper& wrapper, Task& task,
                               const std::function<Result<>(Bytes)>& sink);

/// Whether unwrapping `wrapped` gives exactly `plain`. Reads both, advancing `task` by the size of `plain`.
Result<bool> unwrapsTo(const SourcePtr& wrapped, const SourcePtr& plain, Task& task);

/// What may follow the name of a file, the empty suffix first.
std::vector<std::string_view> wrapperSuffixes();
bool hasWrapperSuffix(std::string_view name);
bool hasPackSuffix(std::string_view name);

} // namespace cairn
