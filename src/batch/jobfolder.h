// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "batch/record.h"

#include <memory>

namespace cairn {

/// The files of one job, on a disk that the compute nodes share. Each is replaced atomically, and those of a task are
/// written by that task alone, or while it is not queued.
class JobFolder {
public:
    JobFolder(FileSystem& fs, Path path)
        : m_fs(fs)
        , m_path(std::move(path))
    {
    }

    const Path& path() const { return m_path; }
    Path script() const { return m_path / "job.sh"; }
    Path logOf(std::size_t task) const;

    /// Only its user can read it, since a command may hold a secret.
    Result<> create(const WholeJob& job, std::string_view scriptText) const;
    /// Waits a little for whoever has it. It guards the heading.
    Result<std::unique_ptr<FileLock>> lock(const Task& task) const;
    /// Refused while another process does that task.
    Result<std::unique_ptr<FileLock>> lockTask(std::size_t task) const;

    Result<JobHeading> heading() const;
    Result<JobOrder> order() const;
    Result<Share> share(std::size_t task) const;
    // These two are empty until the task has begun.
    Result<TaskStatus> status(std::size_t task) const;
    Result<TaskResult> result(std::size_t task) const;

    Result<> write(const JobHeading& heading) const;
    Result<> write(std::size_t task, const TaskStatus& status) const;
    Result<> write(std::size_t task, const TaskResult& result) const;

private:
    Path fileOf(std::string_view kind, std::size_t task) const;

    FileSystem& m_fs;
    Path m_path;
};

} // namespace cairn
