// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/digest.h"

#include <openssl/evp.h>
#include <xxhash.h>

#include <array>

namespace cairn {

FastDigest::FastDigest()
    : m_state(XXH3_createState(), XXH3_freeState)
{
    XXH3_128bits_reset(m_state.get());
}

void FastDigest::add(Bytes bytes)
{
    XXH3_128bits_update(m_state.get(), bytes.data(), bytes.size());
}

std::string FastDigest::hex() const
{
    const XXH128_hash_t hash = XXH3_128bits_digest(m_state.get());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Sha256::Sha256()
    : m_context(EVP_MD_CTX_new(), EVP_MD_CTX_free)
{
    EVP_DigestInit_ex(m_context.get(), EVP_sha256(), nullptr);
}

void Sha256::add(Bytes bytes)
{
    EVP_DigestUpdate(m_context.get(), bytes.data(), bytes.size());
}

std::string Sha256::finishHex()
{
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(m_context.get(), digest.data(), nullptr);
    std::string hex;
    for (const unsigned char byte : digest)
        hex += fmt::format("{:02x}", byte);
    return hex;
}

Result<std::string> digestOf(ByteSource& source, Task& task)
{
    FastDigest digest;
    CAIRN_TRY(forEachBlock(source, task, [&](Bytes block) {
        digest.add(block);
        return Result<>();
    }));
    return digest.hex();
}

} // namespace cairn
