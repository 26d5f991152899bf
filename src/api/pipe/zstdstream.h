// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <functional>
#include <memory>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace cairn {

/// Makes one zstd stream of many messages, each of which can be read as soon as it has come.
class MessageCompressor {
public:
    MessageCompressor();
    Result<std::string> compress(std::string_view message);

private:
    std::shared_ptr<ZSTD_CCtx_s> m_context;
};

class MessageExpander {
public:
    MessageExpander();
    /// Calls `take` with what these bytes stand for, a bounded piece at a time.
    Result<> expand(std::string_view bytes, const std::function<Result<>(std::string_view)>& take);

private:
    std::shared_ptr<ZSTD_DCtx_s> m_context;
    std::string m_buffer;
};

} // namespace cairn
