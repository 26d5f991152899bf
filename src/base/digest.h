// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

struct XXH3_state_s;
struct evp_md_ctx_st;

namespace cairn {

/// XXH3-128: tells whether two streams that Cairn read or wrote are the same.
class FastDigest {
public:
    FastDigest();
    void add(Bytes bytes);
    std::string hex() const;

private:
    std::shared_ptr<XXH3_state_s> m_state;
};

class Sha256 {
public:
    Sha256();
    void add(Bytes bytes);
    /// Ends the digest.
    std::string finishHex();

private:
    std::shared_ptr<evp_md_ctx_st> m_context;
};

/// The FastDigest of all of `source`.
Result<std::string> digestOf(ByteSource& source, Task& task);

} // namespace cairn
