// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/calculators.h"

namespace cairn {

Result<std::unique_ptr<Calculator>> calculatorFor(FileSystem& fs, const Compute& compute,
                                                  std::span<const Checkpoint> checkpoints, Task& task)
{
    Workload workload{.isFarAway = !checkpoints.empty() && fs.isFarAway(checkpoints[0].path.parent_path())};
    for (const Checkpoint& checkpoint : checkpoints)
        workload.bytes += checkpoint.bytes;
    const bool mayLoad = compute.engine == EngineChoice::Libtorch || compute.engine == EngineChoice::LibtorchIfPresent;
    if (mayLoad || compute.namesGpu())
        task.describe("Loading LibTorch");
    return openCalculator(compute, workload, task);
}

Result<const Calculator*> LazyCalculator::get(const Checkpoint& checkpoint)
{
    if (!m_calculator)
        m_calculator = CAIRN_TRY(calculatorFor(m_fs, m_compute, {&checkpoint, 1}, m_task));
    return m_calculator.get();
}

Result<> LazyCalculator::requireNamed(const Checkpoint& checkpoint)
{
    if (m_compute.namesGpu() || m_compute.engine == EngineChoice::Libtorch)
        CAIRN_TRY(get(checkpoint));
    return checkCompute(m_compute);
}

} // namespace cairn
