// SPDX-License-Identifier: GPL-3.0-or-later
#include "batch/jobfolder.h"

#include "api/json.h"

namespace cairn {
namespace {

constexpr int jobVersion = 1;

template <typename T>
Result<> writeRecord(FileSystem& fs, const Path& file, const T& record)
{
    Json document = json::Writer()(record);
    document["version"] = jobVersion;
    return writeAtomically(fs, file, document.dump() + '\n');
}

template <typename T>
Result<T> readRecord(FileSystem& fs, const Path& file)
{
    const Json document = CAIRN_TRY(parseJson(CAIRN_TRY(readFile(fs, file, 2048 * MiB)), file));
    if (integerAt(document, "version") > jobVersion)
        return fail(ErrorKind::Unsupported, file, "a later Cairn wrote it; upgrade to use it");
    Result<T> record = json::Reader(json::Reader::UnknownKeys::Ignored).read<T>(document);
    if (!record || !document.contains("version"))
        return corrupt(file, "it is not the record of a job");
    return record;
}

template <typename T>
Result<T> readIfThere(FileSystem& fs, const Path& file)
{
    Result<T> record = readRecord<T>(fs, file);
    return record.failedAs(ErrorKind::NotFound) ? T() : std::move(record);
}

} // namespace

Path JobFolder::fileOf(std::string_view kind, std::size_t task) const
{
    return m_path / fmt::format("{}-{}.json", kind, task);
}

Path JobFolder::logOf(std::size_t task) const
{
    return m_path / fmt::format("task-{}.log", task);
}

Result<> JobFolder::create(const WholeJob& job, std::string_view scriptText) const
{
    CAIRN_TRY(makeFolders(m_fs, m_path));
    FileInfo attributes = CAIRN_TRY(m_fs.stat(m_path));
    attributes.mode = 0700;
    CAIRN_TRY(m_fs.setAttributes(m_path, attributes));
    CAIRN_TRY(writeAtomically(m_fs, script(), scriptText));
    CAIRN_TRY(writeRecord(m_fs, m_path / "order.json", job.order));
    for (std::size_t task = 0; task < job.shares.size(); ++task)
        CAIRN_TRY(writeRecord(m_fs, fileOf("share", task), job.shares[task]));
    return write(job.heading);
}

Result<std::unique_ptr<FileLock>> JobFolder::lock(const Task& task) const
{
    constexpr int attempts = 100;
    auto held = m_fs.lock(m_path / "lock");
    for (int attempt = 0; attempt < attempts && held.failedAs(ErrorKind::Refused); ++attempt) {
        CAIRN_TRY(task.sleep(std::chrono::milliseconds(100)));
        held = m_fs.lock(m_path / "lock");
    }
    return held;
}

Result<std::unique_ptr<FileLock>> JobFolder::lockTask(std::size_t task) const
{
    return m_fs.lock(m_path / fmt::format("lock-{}", task));
}

Result<JobHeading> JobFolder::heading() const
{
    return readRecord<JobHeading>(m_fs, m_path / "job.json");
}

Result<JobOrder> JobFolder::order() const
{
    return readRecord<JobOrder>(m_fs, m_path / "order.json");
}

Result<Share> JobFolder::share(std::size_t task) const
{
    return readRecord<Share>(m_fs, fileOf("share", task));
}

Result<TaskStatus> JobFolder::status(std::size_t task) const
{
    return readIfThere<TaskStatus>(m_fs, fileOf("status", task));
}

Result<TaskResult> JobFolder::result(std::size_t task) const
{
    return readIfThere<TaskResult>(m_fs, fileOf("result", task));
}

Result<> JobFolder::write(const JobHeading& heading) const
{
    return writeRecord(m_fs, m_path / "job.json", heading);
}

Result<> JobFolder::write(std::size_t task, const TaskStatus& status) const
{
    return writeRecord(m_fs, fileOf("status", task), status);
}

Result<> JobFolder::write(std::size_t task, const TaskResult& result) const
{
    return writeRecord(m_fs, fileOf("result", task), result);
}

} // namespace cairn
