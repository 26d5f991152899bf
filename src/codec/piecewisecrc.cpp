// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/piecewisecrc.h"

#include "codec/checksums.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostGaps = 64; // each thread that reads leaves one at most

} // namespace

void PiecewiseCrc::add(std::uint64_t offset, Bytes bytes)
{
    std::unique_lock lock(m_mutex);
    Stretch piece{std::max(offset, m_known.end), offset + bytes.size()};
    if (piece.end <= piece.begin || (offset > m_known.end && m_ahead.size() >= mostGaps))
        return;
    lock.unlock();
    piece.crc = updateCrc32(0, bytes.subspan(piece.begin - offset));
    lock.lock();

    m_ahead.insert(std::ranges::upper_bound(m_ahead, piece.begin, {}, &Stretch::begin), piece);
    std::size_t kept = 0;
    for (const Stretch next : m_ahead) {
        Stretch& last = kept == 0 ? m_known : m_ahead[kept - 1];
        if (next.begin == last.end)
            last = {last.begin, next.end, joinCrc32(last.crc, next.crc, next.end - next.begin)};
        else if (next.begin > last.end)
            m_ahead[kept++] = next;
    }
    m_ahead.resize(kept);
}

PiecewiseCrc::Stretch PiecewiseCrc::known() const
{
    const std::scoped_lock lock(m_mutex);
    return m_known;
}

} // namespace cairn
