// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/testservice.h"

#include <QTemporaryDir>
#include <QTest>

namespace cairn::test {

Path sourcePath(const Path& relative);
std::string contentsOf(const Path& file);

using Floats = std::map<std::string, std::vector<float>>;
/// A safetensors file of float32 vectors.
std::string safetensors(const Floats& tensors);
/// Compressible weights that differ with `seed`, with or without optimizer state.
std::string weights(float seed, bool withOptimizer = true);
/// Weights as at a step of training: `count` that are frozen, and as many that drift a little at each step.
std::string trainedWeights(int step, std::size_t count = 4096);
std::string gzipped(const std::string& bytes, int level = 6);

class StringSink final : public ByteSink {
public:
    std::string bytes;

    Result<> write(Bytes block) override
    {
        bytes.append(block.data(), block.size());
        return {};
    }
};

/// What a compressed file stands for.
Result<std::string> originalOf(const Path& file);

/// Every file beneath a folder with its contents, `.cairn/` aside unless asked for.
using Snapshot = std::map<std::string, std::string>;

/// A real temporary folder. What it writes is a week old, so that nothing counts as still being written.
class TestDir {
public:
    TestDir();

    const Path& path() const { return m_path; }
    Path operator/(const Path& relative) const { return m_path / relative; }

    /// Creates the folders that lead to it.
    Path write(const Path& relative, std::string_view contents) const;
    /// Copies a file or folder of the source tree.
    Path copy(const Path& source, const Path& relative) const;
    /// The sample runs, but for the sweep and the painter.
    void copySamples() const;
    /// These two create the folders that lead to the new name. `target` is stored as it is given.
    void link(const Path& relative, const Path& target) const;
    void move(const Path& from, const Path& to) const;
    void setAge(const Path& relative, std::int64_t seconds) const;
    /// `step_<n>.pt` for each step from 1, and a log in which that step has the given `val_loss`.
    void writeRun(const Path& relative, const std::vector<double>& losses) const;

    /// A registry with one model, `m`, and a file for each score: `m/m_20260101_00000<n>.pt` from 1.
    void writeRegistry(const std::vector<double>& scores) const;

    bool has(const Path& relative) const;
    Snapshot snapshot(bool withState = false) const;
    /// The paths from this folder, joined by spaces.
    QString names(const std::vector<Path>& paths) const;

    template <typename T>
    QString names(const std::vector<T>& things) const
    {
        std::vector<Path> paths;
        paths.reserve(things.size());
        for (const T& thing : things)
            paths.push_back(thing.path);
        return names(paths);
    }

private:
    QTemporaryDir m_folder;
    Path m_path;
    Timestamp m_created = now();
};

/// The value of a result that must have one. Otherwise it throws, which fails the test with the error's text.
template <typename T>
T must(Result<T> result)
{
    if (!result)
        throw std::runtime_error(result.error().text());
    return std::move(result).take();
}

/// The error's text, or nothing if there is none.
template <typename T>
std::string errorOf(const Result<T>& result)
{
    return result ? std::string() : result.error().text();
}

/// Their texts, joined by spaces.
std::string textOf(const std::vector<Notice>& notices);
/// The reasons given for the item of that name.
std::string reasonsFor(const std::vector<PlanItem>& items, const std::string& name);
std::uint64_t allocatedSize(const Path& file);

/// Applies a plan that must exist and must succeed.
Outcome mustApply(const TestService& service, Result<Plan> plan);

} // namespace cairn::test

/// With these, a failed comparison shows both values.
template <>
inline char* QTest::toString(const std::string& text)
{
    return QTest::toString(QByteArray::fromStdString(text));
}

template <>
inline char* QTest::toString(const std::filesystem::path& path)
{
    return QTest::toString(path.native());
}

#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const auto whole = std::string(text);                                                                          \
        QVERIFY2(whole.find(part) != std::string::npos, whole.c_str());                                                \
    } while (false)
