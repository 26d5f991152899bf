// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/testdir.h"

#include "base/json.h"
#include "base/text.h"
#include "codec/gzipwriter.h"
#include "service/service.h"
#include "support/dice.h"

#include <algorithm>
#include <fstream>

namespace cairn::test {
namespace {

constexpr std::int64_t week = 7 * 86400;

} // namespace

Path sourcePath(const Path& relative)
{
    return Path(qgetenv("CAIRN_SOURCE_DIR").toStdString()) / relative;
}

std::string contentsOf(const Path& file)
{
    return must(readFile(realFileSystem(), file, UINT32_MAX));
}

std::string safetensors(const Floats& tensors)
{
    std::vector<std::string> entries;
    std::string data;
    for (const auto& [name, values] : tensors) {
        const std::size_t start = data.size();
        data.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
        entries.push_back(fmt::format(R"("{}":{{"dtype":"F32","shape":[{}],"data_offsets":[{},{}]}})", name,
                                      values.size(), start, data.size()));
    }
    const std::string header = "{" + join(entries, ",") + "}";
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::string weights(float seed, bool withOptimizer)
{
    Floats tensors{{"model/fc.weight", std::vector<float>(200, seed)}};
    if (withOptimizer)
        tensors["optimizer/state/0/exp_avg"].assign(200, 0.5F);
    return safetensors(tensors);
}

std::string trainedWeights(int step, std::size_t count)
{
    Dice dice(1);
    std::vector<float> frozen(count);
    std::vector<float> moving(count);
    std::ranges::generate(frozen, [&] { return 0.02F * dice.normal(); });
    for (int i = 0; i <= step; ++i) {
        for (float& value : moving)
            value += (i == 0 ? 0.02F : 1e-5F) * dice.normal();
    }
    return safetensors({{"body.weight", frozen}, {"head.weight", moving}});
}

Result<std::string> originalOf(const Path& file)
{
    StringSink sink;
    Task task;
    CAIRN_TRY(
        makeService()->ask(ContentsRequest{file}, task, [&](const Block& block) { return sink.write(block.bytes); }));
    return sink.bytes;
}

std::string gzipped(const std::string& bytes, int level)
{
    StringSink sink;
    Task task;
    must(writeGzip(*memorySource(bytes), sink, level, task));
    return sink.bytes;
}

TestDir::TestDir()
    : m_path(std::filesystem::canonical(m_folder.path().toStdString()) / "a/b/c/root")
{
    // So deep that looking for the run above a folder never reaches what else the machine keeps beside it.
    std::filesystem::create_directories(m_path);
}

Path TestDir::write(const Path& relative, std::string_view contents) const
{
    Path file = m_path / relative;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << contents;
    setAge(relative, week);
    return file;
}

Path TestDir::copy(const Path& source, const Path& relative) const
{
    const Path from = sourcePath(source);
    for (const TreeEntry& entry : must(listTree(realFileSystem(), from))) {
        if (entry.info.type == FileType::File)
            write((relative / relativePath(entry.path, from) / "x").lexically_normal().parent_path(),
                  contentsOf(entry.path));
    }
    return absolutePath(m_path / relative);
}

void TestDir::copySamples() const
{
    for (const Path folder : {"classifier", "language"})
        copy("resources/samples" / folder, folder);
}

void TestDir::link(const Path& relative, const Path& target) const
{
    std::filesystem::create_directories((m_path / relative).parent_path());
    std::filesystem::create_symlink(target, m_path / relative);
}

void TestDir::move(const Path& from, const Path& to) const
{
    std::filesystem::create_directories((m_path / to).parent_path());
    std::filesystem::rename(m_path / from, m_path / to);
}

void TestDir::setAge(const Path& relative, std::int64_t seconds) const
{
    FileInfo info = must(realFileSystem().stat(m_path / relative));
    info.modified = m_created - seconds * nanosPerSecond;
    must(realFileSystem().setAttributes(m_path / relative, info));
}

void TestDir::writeRun(const Path& relative, const std::vector<double>& losses) const
{
    std::string log = "step,val_loss\n";
    for (std::size_t step = 1; step <= losses.size(); ++step) {
        write(relative / fmt::format("step_{}.pt", step), weights(float(step)));
        log += fmt::format("{},{}\n", step, losses[step - 1]);
    }
    write(relative / "log.csv", log);
}

void TestDir::writeRegistry(const std::vector<double>& scores) const
{
    Json entries = Json::array();
    for (std::size_t n = 1; n <= scores.size(); ++n) {
        const std::string id = fmt::format("m_20260101_{:06}", n);
        write("m/" + id + ".pt", weights(float(n)));
        entries.push_back({{"checkpoint_id", id},
                           {"model_name", "m"},
                           {"model_type", "test"},
                           {"file_path", "saved/m/" + id + ".pt"},
                           {"created_at", fmt::format("2026-01-01T00:00:{:02}", n)},
                           {"file_size_mb", 0.1},
                           {"performance_score", scores[n - 1]}});
    }
    write("checkpoint_metadata.json", pythonJson({{"m", entries}}));
}

bool TestDir::has(const Path& relative) const
{
    return must(exists(realFileSystem(), m_path / relative));
}

Snapshot TestDir::snapshot(bool withState) const
{
    Snapshot files;
    for (const TreeEntry& entry : must(listTree(realFileSystem(), m_path))) {
        if (entry.info.type == FileType::File && (withState || !contains(entry.path.native(), "/.cairn/")))
            files[relativePath(entry.path, m_path)] = contentsOf(entry.path);
    }
    return files;
}

QString TestDir::names(const std::vector<Path>& paths) const
{
    QStringList list;
    for (const Path& path : paths)
        list << QString::fromStdString(path.empty() ? Path("-") : relativePath(path, m_path));
    return list.join(' ');
}

std::string reasonsFor(const std::vector<PlanItem>& items, const std::string& name)
{
    const auto found = std::ranges::find_if(items, [&](const PlanItem& item) { return nameOf(item.path) == name; });
    return found == items.end() ? "(not listed)" : describe(found->reasons);
}

std::uint64_t allocatedSize(const Path& file)
{
    return must(realFileSystem().stat(file)).allocated;
}

Outcome mustApply(const TestService& service, Result<Plan> plan)
{
    Task task;
    Outcome outcome = service.apply(must(std::move(plan)), task);
    if (outcome.error)
        throw std::runtime_error(outcome.error->text());
    return outcome;
}

std::string textOf(const std::vector<Notice>& notices)
{
    std::vector<std::string> texts(notices.size());
    std::ranges::transform(notices, texts.begin(), &Notice::text);
    return join(texts, " ");
}

} // namespace cairn::test
