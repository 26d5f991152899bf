// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/storedpaths.h"

#include "base/text.h"
#include "catalog/state/runstate.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

namespace cairn {
namespace {

Path asPath(std::string_view stored)
{
    return replaceAll(stored.substr(0, stored.find_last_not_of("/\\") + 1), "\\", "/");
}

int sharedFolders(Path one, Path other)
{
    int count = 0;
    for (;; ++count) {
        one = one.parent_path();
        other = other.parent_path();
        if (!one.has_filename() || one.filename() != other.filename())
            return count;
    }
}

} // namespace

StoredPaths::StoredPaths(const Run& run)
{
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.kind == CheckpointKind::Kept)
            continue;
        const std::string name = nameOf(stateKey(run.path, checkpoint.path));
        m_byName.emplace(name, &checkpoint);
        m_byStem.emplace(stemOf(name), &checkpoint);
        for (const Path& part : checkpoint.companions)
            m_byName.emplace(withoutWrapperSuffix(nameOf(part)), &checkpoint);
    }
}

const Checkpoint* StoredPaths::closest(const ByName& names, const Path& stored, bool takesCopies)
{
    const Checkpoint* best = nullptr;
    const std::string name = nameOf(stored);
    const auto [first, last] = names.equal_range(withoutWrapperSuffix(name));
    for (auto entry = first; entry != last; ++entry) {
        const Checkpoint* candidate = entry->second;
        const bool isCloser = !best || sharedFolders(candidate->path, stored) > sharedFolders(best->path, stored);
        if (isCloser && (takesCopies || candidate->isOriginal()))
            best = candidate;
    }
    return best;
}

const Checkpoint* StoredPaths::findOriginal(std::string_view stored) const
{
    return closest(m_byName, asPath(stored), false);
}

const Checkpoint* StoredPaths::find(std::string_view stored) const
{
    return closest(m_byName, asPath(stored), true);
}

const Checkpoint* StoredPaths::findLoosely(std::string_view stored) const
{
    const Path path = asPath(stored);
    if (const Checkpoint* named = closest(m_byName, path, true))
        return named;
    if (const Checkpoint* byStem = closest(m_byStem, path, false))
        return byStem;
    return closest(m_byName, path.parent_path(), true);
}

std::string storedName(std::string_view stored)
{
    return nameOf(asPath(stored));
}

} // namespace cairn
