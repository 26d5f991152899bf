// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/pagecache.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <atomic>
#include <chrono>
#include <random>

namespace cairn {
namespace {

constexpr std::uint64_t smallestStreamed = MiB;
constexpr std::uint64_t smallestBulkRead = 32 * KiB;
constexpr std::uint64_t dropWindow = 32 * MiB; // far more than the threads that share a file get apart

/// So much may stay cached for each process, which spares a small job from reading its files twice.
constexpr std::uint64_t allowance = 256 * MiB;
std::atomic<std::uint64_t> readCold = 0;

void dropCached(int file, std::uint64_t from, std::uint64_t length)
{
    if (readCold > allowance)
        ::posix_fadvise(file, off_t(from), off_t(length), POSIX_FADV_DONTNEED);
}

} // namespace

CacheManners::~CacheManners()
{
    if (m_isCold)
        dropCached(m_file, 0, 0);
}

/// Not by mincore(), which calls all of another user's file cached. Asking about a page fetches it, so the pages are
/// picked by chance. A file system that cannot be asked counts as not cached.
bool CacheManners::seemsCached() const
{
    constexpr std::uint64_t probes = 3;
    std::mt19937_64 dice(std::chrono::steady_clock::now().time_since_epoch().count());
    const std::uint64_t stretch = m_size / probes;
    for (std::uint64_t i = probes; i-- > 0;) {
        char byte = 0;
        const iovec into{&byte, 1};
        if (::preadv2(m_file, &into, 1, off_t(i * stretch + dice() % stretch), RWF_NOWAIT) != 1)
            return false;
    }
    return true;
}

void CacheManners::beforeRead(std::uint64_t offset, std::uint64_t length)
{
    if (m_size < smallestStreamed || length < smallestBulkRead)
        return;
    std::call_once(m_probed, [this] {
        m_isCold = !seemsCached();
        if (m_isCold)
            ::posix_fadvise(m_file, 0, 0, POSIX_FADV_SEQUENTIAL);
    });
    if (!m_isCold)
        return;
    readCold += length;

    const std::uint64_t behind = std::max<std::uint64_t>(offset / dropWindow, 1) * dropWindow - dropWindow;
    if (const std::uint64_t from = m_dropped.exchange(behind); from < behind)
        dropCached(m_file, from, behind - from);
}

} // namespace cairn
