// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "base/filesystem.h"
#include "engine/engine.h"

#include <memory>

namespace cairn {

/// One that suits reading all of these.
Result<std::unique_ptr<Calculator>> calculatorFor(FileSystem& fs, const Compute& compute,
                                                  std::span<const Checkpoint> checkpoints, Task& task);

/// For a request that may have to validate one checkpoint after another, or none.
class LazyCalculator {
public:
    LazyCalculator(FileSystem& fs, Compute compute, Task& task)
        : m_fs(fs)
        , m_compute(std::move(compute))
        , m_task(task)
    {
    }

    /// The first checkpoint decides what it is.
    Result<const Calculator*> get(const Checkpoint& checkpoint);
    /// A GPU or an engine that was asked for by name must exist, even if there turns out to be no work for it.
    Result<> requireNamed(const Checkpoint& checkpoint);

private:
    FileSystem& m_fs;
    Compute m_compute;
    Task& m_task;
    std::unique_ptr<Calculator> m_calculator;
};

} // namespace cairn
