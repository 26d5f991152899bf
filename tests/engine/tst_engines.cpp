// SPDX-License-Identifier: GPL-3.0-or-later
// Holds the built-in engine to LibTorch, on every dtype and with every set of instructions that this processor has.
#include "base/text.h"
#include "engine/builtinengine.h"
#include "engine/engine.h"
#include "engine/loader.h"
#include "support/testdir.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include <algorithm>
#include <array>
#include <map>

using namespace cairn;
using namespace cairn::test;

namespace {

enum class Values { Weights, Huge, Tiny, WithSpecials, AnyBits };
constexpr std::array allValues{Values::Weights, Values::Huge, Values::Tiny, Values::WithSpecials, Values::AnyBits};
constexpr std::array<std::size_t, 6> lengths{1, 15, 17, 1024, 1025, 5003}; // around those of a vector and a block

struct Elements {
    DType dtype;
    std::string bytes;

    Chunk chunk() const { return {dtype, bytes}; }
};

Elements sampleOf(DType dtype, Values kind, std::size_t count, std::mt19937& random)
{
    Elements sample{dtype, std::string(count * sizeOf(dtype), '\0')};
    if (kind == Values::AnyBits || !isFloating(dtype) || sizeOf(dtype) == 1) {
        std::ranges::generate(sample.bytes, [&] { return char(kind == Values::Tiny ? random() % 2 : random()); });
        return sample;
    }
    const double scale =
        std::map<Values, double>{
            {Values::Huge, 1e25}, {Values::Tiny, 1e-25}, {Values::Weights, 0.02}, {Values::WithSpecials, 1}}
            .at(kind);
    std::vector<double> values(count * (isComplex(dtype) ? 2 : 1));
    for (double& value : values) {
        const std::array<double, 4> specials{NAN, HUGE_VAL, -HUGE_VAL, -0.0};
        const bool isSpecial = kind == Values::WithSpecials && random() % 300 == 0;
        value = isSpecial ? specials.at(random() % specials.size()) : std::normal_distribution(0.0, scale)(random);
    }
    availableKernels().back()->narrow(values, dtype, sample.bytes.data());
    return sample;
}

/// The same but for the low bit of a few elements.
Elements nudged(Elements sample, std::mt19937& random)
{
    for (int i = 0; i < 3; ++i)
        sample.bytes[random() % (sample.bytes.size() / sizeOf(sample.dtype)) * sizeOf(sample.dtype)] ^= 1;
    return sample;
}

/// Empty if they differ by at most a share of `scale`. What is not finite must be so in the same way.
std::string gap(const char* name, double own, double theirs, double share, double scale = 0)
{
    const bool isSame = own == theirs || (std::isnan(own) && std::isnan(theirs));
    const bool isNear = std::isfinite(theirs) && std::abs(own - theirs) <= share * std::max(std::abs(theirs), scale);
    return isSame || isNear ? "" : fmt::format("{} is {}, and {} in LibTorch. ", name, own, theirs);
}

template <typename... T>
std::string bitsOf(T... figures)
{
    return (replaceAll(fmt::format("{:a} ", double(figures)), "-nan", "nan") + ...);
}

} // namespace

class EnginesTest : public QObject {
    Q_OBJECT

private:
    static void addDtypes()
    {
        QTest::addColumn<int>("type");
        for (int type = 0; type <= int(DType::Complex128); ++type)
            QTest::addRow("%s", std::string(nameOf(DType(type))).c_str()) << type;
    }

    /// Stops at the first failure, and says on what.
    void forEachSample(const std::function<void(const Elements&, Values, std::size_t)>& check)
    {
        QFETCH(int, type);
        for (const Values kind : allValues) {
            for (const std::size_t count : lengths) {
                check(sampleOf(DType(type), kind, count, m_random), kind, count);
                if (QTest::currentTestFailed())
                    return qWarning("with values of kind %d, and %zu elements", int(kind), count);
            }
        }
    }

    void compareDifferences(const Elements& a, const Elements& b) const
    {
        const auto bits = [](const Difference& d) {
            return bitsOf(d.equal, d.maxAbs, d.squaredDistance, d.squaredNormA, d.squaredNormB, d.dot);
        };
        const Difference own = m_builtin.difference(noGpu, a.chunk(), b.chunk());
        const Difference theirs = m_libtorch->difference(noGpu, a.chunk(), b.chunk());
        const double norms = std::sqrt(theirs.squaredNormA) * std::sqrt(theirs.squaredNormB);
        constexpr double share = 1e-5;
        QCOMPARE(own.equal, theirs.equal);
        QCOMPARE(gap("the largest change", own.maxAbs, theirs.maxAbs, 1e-7)
                     + gap("the distance", own.squaredDistance, theirs.squaredDistance, share)
                     + gap("the first norm", own.squaredNormA, theirs.squaredNormA, share)
                     + gap("the second norm", own.squaredNormB, theirs.squaredNormB, share),
                 "");
        if (std::isfinite(norms)) // or else it depends on the order of the sum, and there is no cosine
            QCOMPARE(gap("the dot product", own.dot, theirs.dot, share, norms), "");
        for (const Kernels* kernels : availableKernels())
            QCOMPARE(bits(BuiltinEngine(*kernels).difference(noGpu, a.chunk(), b.chunk())), bits(own));
    }

    void compareMeans(const std::vector<Chunk>& chunks, DType dtype)
    {
        const std::size_t size = chunks[0].bytes.size() / sizeOf(chunks[0].dtype) * sizeOf(dtype);
        const auto meanBy = [&](const Engine& engine) {
            std::string bytes(size, '\0');
            must(Calculator({.libtorch = &engine}, m_task).mean(chunks, dtype, bytes));
            return QByteArray::fromStdString(bytes);
        };
        const QByteArray theirs = meanBy(*m_libtorch);
        for (const Kernels* kernels : availableKernels())
            QCOMPARE(meanBy(BuiltinEngine(*kernels)), theirs);
    }

    const BuiltinEngine m_builtin;
    const Engine* m_libtorch = nullptr;
    std::mt19937 m_random{1}; // NOLINT(bugprone-random-generator-seed): a failure must come again
    Task m_task;

private Q_SLOTS:
    void initTestCase() { m_libtorch = must(loadLibtorch()); }

    void statisticsAgree_data() { addDtypes(); }
    void statisticsAgree()
    {
        forEachSample([this](const Elements& sample, Values, std::size_t) {
            const auto bits = [](const Moments& m) {
                return bitsOf(m.nonFinite.nan, m.nonFinite.inf, m.count, m.min, m.max, m.sum, m.sumOfSquares);
            };
            const Moments own = m_builtin.moments(noGpu, sample.chunk());
            const Moments theirs = m_libtorch->moments(noGpu, sample.chunk());
            const NonFinite counted = m_libtorch->countNonFinite(noGpu, sample.chunk());
            QCOMPARE(bitsOf(own.nonFinite.nan, own.nonFinite.inf, own.count),
                     bitsOf(counted.nan, counted.inf, theirs.count));
            QCOMPARE(gap("the least", own.min, theirs.min, 0) + gap("the greatest", own.max, theirs.max, 0)
                         + gap("the sum of squares", own.sumOfSquares, theirs.sumOfSquares, 1e-12),
                     "");
            if (std::isfinite(theirs.sumOfSquares))
                QCOMPARE(gap("the sum", own.sum, theirs.sum, 1e-12, std::sqrt(theirs.sumOfSquares)), "");
            for (const Kernels* kernels : availableKernels())
                QCOMPARE(bits(BuiltinEngine(*kernels).moments(noGpu, sample.chunk())), bits(own));
        });
    }

    void histogramsAgree_data() { addDtypes(); }
    void histogramsAgree()
    {
        forEachSample([this](const Elements& sample, Values, std::size_t) {
            const Moments moments = m_builtin.moments(noGpu, sample.chunk());
            // Uneven margins keep values off the edges of bins, where rounding would decide.
            const double margin = std::max(std::abs(moments.min), std::abs(moments.max)) / 1000;
            const double low = moments.min - std::numbers::sqrt2 * margin;
            const double high = moments.max + std::numbers::sqrt3 * margin;
            if (moments.count == 0 || margin == 0 || !std::isfinite(48 * (high - low)))
                return;
            std::vector<double> own(48);
            std::vector<double> theirs(48);
            m_builtin.histogram(noGpu, sample.chunk(), low, high, own);
            m_libtorch->histogram(noGpu, sample.chunk(), low, high, theirs);
            QCOMPARE(own, theirs);
            QCOMPARE(std::reduce(own.begin(), own.end()), double(moments.count));
        });
    }

    void differencesAgree_data() { addDtypes(); }
    void differencesAgree()
    {
        forEachSample([this](const Elements& a, Values kind, std::size_t count) {
            const auto anyType = DType(m_random() % (int(DType::Complex128) + 1));
            compareDifferences(a, a);
            compareDifferences(a, nudged(a, m_random));
            compareDifferences(a, sampleOf(a.dtype, kind, count, m_random));
            compareDifferences(a, sampleOf(anyType, kind, count, m_random));
            compareDifferences(a, {a.dtype, std::string(a.bytes.size(), '\0')});
        });
    }

    void castsAndMeansAreTheSameBytes_data()
    {
        QTest::addColumn<int>("type");
        for (int type = int(DType::Float8E4M3); type <= int(DType::Complex128); ++type)
            QTest::addRow("%s", std::string(nameOf(DType(type))).c_str()) << type;
    }

    void castsAndMeansAreTheSameBytes()
    {
        forEachSample([this](const Elements& a, Values kind, std::size_t count) {
            const Elements b = sampleOf(a.dtype, kind, count, m_random);
            const Elements c = sampleOf(isComplex(a.dtype) ? DType::Complex64 : DType::Float32, kind, count, m_random);
            const std::vector reals{DType::Float16, DType::BFloat16, DType::Float32, DType::Float64};
            for (const DType dtype : isComplex(a.dtype) ? std::vector{a.dtype} : reals) {
                compareMeans({a.chunk()}, dtype);
                compareMeans({a.chunk(), b.chunk()}, dtype);
                compareMeans({a.chunk(), b.chunk(), c.chunk()}, dtype);
            }
        });
    }

    void everyValueOf16BitsIsReadTheSame()
    {
        std::vector<std::uint16_t> codes(65536);
        std::iota(codes.begin(), codes.end(), 0);
        for (const DType dtype : {DType::Float16, DType::BFloat16})
            compareMeans({{dtype, {reinterpret_cast<const char*>(codes.data()), 2 * codes.size()}}}, DType::Float64);
    }
};

QTEST_GUILESS_MAIN(EnginesTest)
#include "tst_engines.moc"
