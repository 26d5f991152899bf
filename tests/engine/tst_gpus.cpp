// SPDX-License-Identifier: GPL-3.0-or-later
// No test here needs a GPU. They use an engine that imitates some, and the real worker on its CPU.
#include "analysis/validate.h"
#include "base/parallel.h"
#include "base/processid.h"
#include "engine/builtinengine.h"
#include "engine/gpuworker.h"
#include "support/testdir.h"

#include <unistd.h>

#include <cmath>
#include <csignal>

#include <array>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::uint64_t GiB = 1024 * MiB;
constexpr Workload huge{1024 * GiB};

/// Counts values, and takes `delay` over each chunk. On a GPU it fails after so many calls.
class PretendEngine final : public Engine {
public:
    const char* version() const override { return "2.0"; }
    int gpuCount() const override { return 2; }

    NonFinite countNonFinite(int gpu, Chunk chunk) const override
    {
        if (gpu != noGpu && soundCalls-- <= 0)
            throw std::runtime_error(error);
        std::this_thread::sleep_for(gpu == noGpu ? cpuDelay : gpuDelay);
        return BuiltinEngine().countNonFinite(noGpu, chunk);
    }

    Moments moments(int, Chunk) const override { throw std::logic_error("unused"); }
    void histogram(int, Chunk, double, double, std::span<double>) const override { throw std::logic_error("unused"); }
    Difference difference(int, Chunk, Chunk) const override { throw std::logic_error("unused"); }
    void mean(int, std::span<const Chunk>, DType, std::span<char>) const override { throw std::logic_error("unused"); }

    mutable std::atomic<int> soundCalls = INT32_MAX;
    std::string error;
    std::chrono::milliseconds gpuDelay{};
    std::chrono::milliseconds cpuDelay{};
};

Chunk chunkOf(const std::vector<float>& values)
{
    return {DType::Float32, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)}};
}

std::vector<ProcessId> childProcesses()
{
    return descendantsOf(::getpid());
}

} // namespace

class GpusTest : public QObject {
    Q_OBJECT

private:
    Result<std::unique_ptr<Calculator>> open(const Compute& compute, const Workload& workload = huge)
    {
        const auto start = [this](const Task&) -> Result<Gpus> {
            ++m_starts;
            return Gpus{m_engine, {"2.0", {{"cpu"}, {"cuda:0", {}, m_free[0]}, {"cuda:1", {}, m_free[1]}}}};
        };
        return openCalculator(compute, workload, m_task,
                              {[] { return true; }, start, [this] { return m_engine.get(); }});
    }

    std::shared_ptr<PretendEngine> m_engine;
    std::array<std::optional<std::uint64_t>, 2> m_free;
    int m_starts = 0;
    std::string m_notices;
    Task m_task;

private Q_SLOTS:
    void init()
    {
        m_engine = std::make_shared<PretendEngine>();
        m_free = {};
        m_starts = 0;
        m_notices.clear();
        m_task = Task({}, [this](const Progress& progress) { m_notices += progress.notice.value_or(Notice()).text; });
    }

    void namedDevicesAreUsedOrRefused()
    {
        QCOMPARE(must(open({"cuda"}, {}))->device(), "cuda:0");
        QCOMPARE(must(open({"cuda:1"}, {}))->device(), "cuda:1");
        VERIFY_CONTAINS(errorOf(open({"cuda:2"})), "offers cpu, cuda:0, cuda:1");
        VERIFY_CONTAINS(errorOf(findGpu("cuda", {"1.13", {{"cpu"}}})), "device 'cuda' is not available");
        QVERIFY(open({"tpu"}).failedAs(ErrorKind::Usage));
        QVERIFY(open({"cuda", EngineChoice::Builtin}).failedAs(ErrorKind::Usage));
    }

    void eachChoiceHasItsEngineOrSaysWhyNot()
    {
        QCOMPARE(must(open({"cpu"}))->engine(), EngineChoice::Builtin);
        QCOMPARE(must(open({"cpu", EngineChoice::LibtorchIfPresent}))->engine(), EngineChoice::Libtorch);
        const auto absent = fail(ErrorKind::Engine, {}, "install it");
        const Engines none{[] { return true; }, [&](const Task&) { return Result<Gpus>(absent); },
                           [&] { return Result<const Engine*>(absent); }};
        const auto without = [&](const Compute& compute) { return openCalculator(compute, huge, m_task, none); };
        QCOMPARE(must(without({"auto", EngineChoice::LibtorchIfPresent}))->engine(), EngineChoice::Builtin);
        VERIFY_CONTAINS(errorOf(without({"cpu", EngineChoice::Libtorch})), "install it");
        VERIFY_CONTAINS(errorOf(without({"cuda"})), "device 'cuda' is not available: install it");
    }

    void autoStartsNoGpuForASmallJob()
    {
        QCOMPARE(must(open({}, {4 * GiB}))->device(), "cpu");
        QCOMPARE(must(open({"auto", EngineChoice::Builtin}))->device(), "cpu");
        QCOMPARE(m_starts, 0);
    }

    void autoTakesTheGpuWithRoom()
    {
        m_free = {3 * GiB, 40 * GiB};
        QCOMPARE(must(open({}))->device(), "cuda:1");
        m_free = {100 * MiB, GiB};
        QCOMPARE(must(open({}))->device(), "cpu");
        VERIFY_CONTAINS(m_notices, "No GPU has memory to spare");
    }

    void autoKeepsOnlyAGpuThatIsTheQuicker()
    {
        const std::vector<float> values(16);
        for (const bool gpuIsQuicker : {true, false}) {
            m_engine->gpuDelay = std::chrono::milliseconds(gpuIsQuicker ? 0 : 40);
            m_engine->cpuDelay = std::chrono::milliseconds(gpuIsQuicker ? 100 : 0);
            const auto calculator = must(open({"auto", EngineChoice::Libtorch}));
            for (int chunk = 0; chunk < 20; ++chunk)
                must(calculator->countNonFinite(chunkOf(values)));
            QCOMPARE(calculator->device(), gpuIsQuicker ? "cuda:0" : "cpu");
            QCOMPARE(m_engine.use_count(), gpuIsQuicker ? 2 : 1);
        }
    }

    void aGpuThatFailsGivesWayToTheCpu_data()
    {
        QTest::addColumn<QString>("device");
        QTest::addColumn<QString>("error");
        QTest::addColumn<QString>("notice");
        const QString isFull = "The memory of cuda:0 is full, so the CPU does the work.";
        QTest::addRow("full") << "cuda" << "CUDA out of memory. Tried to allocate 2.00 MiB" << isFull;
        QTest::addRow("a full MIG slice") << "cuda" << "NVML_SUCCESS == r INTERNAL ASSERT FAILED" << isFull;
        QTest::addRow("any error, on auto")
            << "auto" << "uncorrectable ECC error\nwith a trace"
            << "LibTorch failed on cuda:0: uncorrectable ECC error. The CPU does the work.";
    }

    void aGpuThatFailsGivesWayToTheCpu()
    {
        QFETCH(QString, device);
        QFETCH(QString, error);
        QFETCH(QString, notice);
        const TestDir dir;
        std::vector<float> values(5'000'000, 1);
        values.front() = values[2'500'000] = values.back() = NAN;
        const Path file = dir.write("step_1.safetensors", safetensors({{"fc.weight", values}}));
        const Checkpoint checkpoint = must(TestService().ask(CheckpointRequest{file}, m_task));
        for (const int calls : {0, 3, 100}) {
            init();
            m_engine->soundCalls = calls;
            m_engine->error = error.toStdString();
            const Validation validation =
                must(validateCheckpoint(realFileSystem(), checkpoint, *must(open({device.toStdString()})), {}, m_task));
            VERIFY_CONTAINS(validation.findings.at(0).message, "has 3 NaN");
            QCOMPARE(validation.device, calls == 100 ? "cuda:0" : "cpu");
            QCOMPARE(validation.engine, calls == 100 ? "libtorch" : "builtin");
            QCOMPARE(m_notices, calls == 100 ? "" : notice.toStdString());
        }
    }

    void aBrokenGpuThatWasNamedIsAnError()
    {
        m_engine->soundCalls = 0;
        m_engine->error = "the driver is too old";
        VERIFY_CONTAINS(errorOf(open({"cuda"})), "failed on cuda:0: the driver is too old");
    }

    void theWorkerComputesAndEndsWithItsJob()
    {
        const std::vector<float> a(2'000'000, 1);
        const std::vector<float> b(a.size(), 3);
        Gpus gpus = must(startGpuWorker(m_task));
        QCOMPARE(childProcesses().size(), 1U);
        must(runInAnyOrder(6, 3, [&](std::size_t, std::size_t) {
            const bool isRight = gpus.engine->difference(noGpu, chunkOf(a), chunkOf(b)).maxAbs == 2;
            return isRight ? Result<>() : fail(ErrorKind::Engine, {}, "the answers were mixed up");
        }));
        QCOMPARE(gpus.engine->moments(noGpu, chunkOf(b)).sum, 6e6);
        QCOMPARE(gpus.engine->countNonFinite(noGpu, chunkOf({1, NAN, NAN})).nan, 2U);
        std::vector<double> counts(2);
        gpus.engine->histogram(noGpu, chunkOf({0, 1, 3}), 0, 4, counts);
        QCOMPARE(counts, (std::vector<double>{2, 1}));
        std::vector<float> mean(a.size());
        gpus.engine->mean(noGpu, std::array{chunkOf(a), chunkOf(b)}, DType::Float32,
                          {reinterpret_cast<char*>(mean.data()), a.size() * sizeof(float)});
        QCOMPARE(mean, std::vector<float>(a.size(), 2));

        constexpr int absentGpu = 100;
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, gpus.engine->moments(absentGpu, chunkOf(a)));
        QCOMPARE(gpus.engine->moments(noGpu, chunkOf(a)).sum, 2e6);
        gpus = {};
        QVERIFY(childProcesses().empty());
    }

    void aWorkerThatDiesLeavesTheWorkToTheCpu()
    {
        const Calculator calculator({.gpus = must(startGpuWorker(m_task)).engine, .gpu = 0, .isOptional = true},
                                    m_task);
        ::kill(pid_t(childProcesses().at(0).pid), SIGKILL);
        QCOMPARE(must(calculator.countNonFinite(chunkOf({1, INFINITY}))).inf, 1U);
        VERIFY_CONTAINS(m_notices, "the process that runs LibTorch has ended. The CPU does the work");
        QVERIFY(childProcesses().empty());
    }
};

QTEST_GUILESS_MAIN(GpusTest)
#include "tst_gpus.moc"
