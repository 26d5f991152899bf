// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <nlohmann/json.hpp>

namespace cairn {

/// Objects keep their keys sorted, so that a look-up in a large one stays fast.
using Json = nlohmann::json;

/// Parses JSON as Python writes it: bare `NaN`, `Infinity` and `-Infinity` become numbers. `path` is for errors.
Result<Json> parseJson(std::string_view text, const Path& path);
Result<Json> readJsonFile(FileSystem& fs, const Path& path);

/// Indented by two, as Python's `json` module writes it, bare `NaN` included.
std::string pythonJson(const Json& value);

/// Look-ups that tolerate a missing key, a wrong type, and a value that is no object.
const Json& member(const Json& object, std::string_view key);
std::optional<double> numberAt(const Json& object, std::string_view key);
std::optional<std::int64_t> integerAt(const Json& object, std::string_view key);
std::optional<std::string> stringAt(const Json& object, std::string_view key);

/// A path that survives JSON even if it is not UTF-8: a string, or else an array of bytes.
Json pathToJson(const Path& path);
std::optional<Path> pathFromJson(const Json& value);

} // namespace cairn
