// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/json.h"
#include "formats/allowance.h"

namespace cairn {

/// The most that the JSON parser holds of `text` while it runs, apart from what it builds.
std::uint64_t jsonScratchBytes(std::string_view text);

/// All of `source` as a tree. What neither parses nor begins as JSON does is unrecognised().
Result<Json> readJsonDocument(ByteSource& source, Allowance& allowance, const Task& task);

/// Adds each number, text and boolean under the keys that lead to it.
Result<> addJsonValues(Contents& contents, const Json& document, Allowance& allowance);

/// Null unless it is a list of whole numbers.
std::optional<Shape> shapeOf(const Json& list);

} // namespace cairn
