// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "formats/readers.h"

namespace cairn {
namespace {

constexpr std::size_t longestName = 4096;

void addValues(Contents& contents, const Json& value, const std::string& name)
{
    if (contents.values.size() == maxValues || name.size() > longestName || name == "log_history")
        return;
    if (value.is_structured()) {
        for (const auto& item : value.items())
            addValues(contents, item.value(), joinName(name, item.key()));
    } else if (value.is_boolean()) {
        contents.addValue(name, value.get<bool>());
    } else if (value.is_number_integer() && value.get<double>() < 0x1p63) {
        contents.addValue(name, value.get<std::int64_t>());
    } else if (value.is_number()) {
        contents.addValue(name, value.get<double>());
    } else {
        contents.addValue(name, value.is_string() ? Scalar(value.get<std::string>()) : Scalar(nullptr));
    }
}

} // namespace

bool looksLikeJson(std::string_view head)
{
    const std::string_view text = trimmed(head.substr(head.starts_with("\xef\xbb\xbf") ? 3 : 0));
    return (text.starts_with('{') || text.starts_with('[')) && text.find('\0') == std::string_view::npos;
}

Result<Contents> readJsonValues(const SourcePtr& source, const Task& task)
{
    if (source->size() > maxHeaderBytes)
        return fail(ErrorKind::Unsupported, source->path(), "it is larger than the limit of {} bytes", maxHeaderBytes);
    const Json document = CAIRN_TRY(parseJson(CAIRN_TRY(source->head(maxHeaderBytes)), source->path()));
    CAIRN_TRY(task.check());
    Contents contents{"json"};
    addValues(contents, document, {});
    return contents;
}

} // namespace cairn
