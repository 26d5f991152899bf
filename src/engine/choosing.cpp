// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/parallel.h"
#include "engine/engine.h"
#include "engine/gpuworker.h"
#include "engine/kernels.h"
#include "engine/loader.h"

#include <unistd.h>

namespace cairn {
namespace {

/// Starting CUDA takes seconds, in which one core works through about this much.
constexpr std::uint64_t leastForAGpu = 16'384 * MiB;
/// For CUDA's own context, with a margin for the training job that may be there.
constexpr std::uint64_t leastFreeOnAGpu = 2048 * MiB;

/// One whose driver gives no figure is taken to have just enough.
int roomiestGpu(const EngineInfo& info)
{
    int best = noGpu;
    std::uint64_t most = leastFreeOnAGpu - 1;
    for (std::size_t i = 1; i < info.devices.size(); ++i) {
        if (const std::uint64_t free = info.devices[i].freeBytes.value_or(leastFreeOnAGpu); free > most) {
            most = free;
            best = int(i) - 1;
        }
    }
    return best;
}

Result<> addNamedGpu(const Compute& compute, const Engines& engines, const Task& task, Calculator::Setup& setup)
{
    const auto gpus = engines.startGpus(task);
    CAIRN_TRY(task.check());
    setup.gpu = CAIRN_TRY(findGpu(compute.device, gpus ? gpus->info : EngineInfo{.advice = gpus.error().cause}));
    setup.gpus = gpus->engine;
    return {};
}

void addOptionalGpu(const Engines& engines, Task& task, Calculator::Setup& setup)
{
    const auto gpus = engines.startGpus(task);
    if (!gpus || gpus->info.devices.size() == 1)
        return;
    setup.gpu = roomiestGpu(gpus->info);
    setup.isOptional = true;
    if (setup.gpu == noGpu)
        task.notify({NoticeCode::FellBackToCpu, "No GPU has memory to spare, so the CPU does the work."});
    else
        setup.gpus = gpus->engine;
}

} // namespace

const Engines& installedEngines()
{
    static const Engines engines{
        .hasGpuDriver = [] { return ::access("/dev/nvidiactl", F_OK) == 0 || ::access("/dev/dxg", F_OK) == 0; },
        .startGpus = startGpuWorker,
        .loadLibtorch = loadLibtorch};
    return engines;
}

Result<EngineInfo> describeEngines(const Task& task)
{
    const auto gpus = startGpuWorker(task);
    CAIRN_TRY(task.check());
    EngineInfo info = gpus ? gpus->info : EngineInfo{.devices = {{"cpu", "CPU"}}, .advice = gpus.error().cause};
    info.vectors = availableKernels().front()->name();
    return info;
}

Result<std::unique_ptr<Calculator>> openCalculator(const Compute& compute, const Workload& workload, Task& task,
                                                   const Engines& engines)
{
    CAIRN_TRY(checkCompute(compute));
    Calculator::Setup setup{.readsFromAfar = workload.isFarAway};
    const bool mayChooseGpu = compute.device == "auto" && compute.engine != EngineChoice::Builtin;
    if (compute.namesGpu())
        CAIRN_TRY(addNamedGpu(compute, engines, task, setup));
    else if (mayChooseGpu && workload.bytes >= leastForAGpu * streamWorkers() && engines.hasGpuDriver())
        addOptionalGpu(engines, task, setup);

    if (compute.engine == EngineChoice::Libtorch || compute.engine == EngineChoice::LibtorchIfPresent) {
        const auto libtorch = engines.loadLibtorch();
        if (!libtorch && compute.engine == EngineChoice::Libtorch)
            return Failure(libtorch.error());
        setup.libtorch = libtorch.value_or(nullptr);
    }
    auto calculator = std::make_unique<Calculator>(std::move(setup), task);
    const float probe = 0; // finds a broken driver before any work is begun
    CAIRN_TRY(calculator->countNonFinite({DType::Float32, {reinterpret_cast<const char*>(&probe), sizeof probe}}));
    return calculator;
}

} // namespace cairn
