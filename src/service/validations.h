// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/validation.h"
#include "base/task.h"

#include "service/calculators.h"
#include <mutex>

namespace cairn {

class Calculator;

/// Validates, and remembers the results: in memory, and in the cache folder, whose failures it ignores.
/// Any thread may call it.
class Validations {
public:
    using Observer = std::function<void(const Validation&)>;

    /// With an empty folder it writes nothing. `observer` sees each new result.
    Validations(FileSystem& fs, Path folder, Observer observer);

    /// Reads every byte.
    Result<Validation> read(const Checkpoint& checkpoint, const Calculator& calculator,
                            const std::vector<std::string>& requiredKeys, Task& task);
    /// For decisions. It reads again unless the last result is less than a day old, the scan sees the same, and no file
    /// that it read has been touched since. Damage that another process found is always read again.
    Result<Validation> recent(const Checkpoint& checkpoint, LazyCalculator& calculator, Task& task);
    /// What recent() would answer without reading.
    std::optional<Validation> stillKnown(const Checkpoint& checkpoint);
    /// For display: results of any age, of the run's checkpoints that look unchanged.
    std::vector<Validation> remembered(const Run& run);

private:
    struct Entry {
        std::string judge;
        Timestamp time = 0;
        std::string ownState;   ///< of the checkpoint, before it was read
        std::string otherState; ///< of the validation's other files
        Validation validation;

        CAIRN_FIELDS(judge, time, ownState, otherState, validation)
    };

    struct Known {
        Entry entry;
        bool isOwn = false; ///< this process read the bytes
    };

    Path folderFor(const Path& parent) const;
    Path fileFor(const Path& checkpoint) const;
    std::optional<Known> inMemory(const Path& checkpoint);
    std::optional<Known> load(const Path& checkpoint);
    bool stillHolds(const Known& known, const Checkpoint& checkpoint);
    void save(const Entry& entry);
    void dropUnused();

    FileSystem& m_fs;
    const Path m_folder;
    const Observer m_observer;
    std::once_flag m_firstSave;
    std::mutex m_mutex; ///< guards the rest
    std::map<Path, Known> m_known;
};

} // namespace cairn
