// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <functional>
#include <mutex>

struct sqlite3;
struct sqlite3_stmt;

namespace cairn {

/// A row of an answer, valid during the call that is given it.
class DatabaseRow {
public:
    explicit DatabaseRow(sqlite3_stmt* statement)
        : m_statement(statement)
    {
    }

    std::string text(int column) const;
    /// Null for NULL, and for text.
    std::optional<double> number(int column) const;

private:
    sqlite3_stmt* m_statement;
};

/// An SQLite file that another program may be writing. Nothing is written to it or beside it, its views and triggers
/// do not run, and it is locked only while a query runs. The library is loaded when the first one is opened.
class Database {
public:
    static constexpr std::size_t mostRows = 20'000'000;

    /// Waits until no other is open in this process: closing a file would drop the locks of them all.
    static Result<std::unique_ptr<Database>> open(FileSystem& fs, const Path& file, const Task& task);

    Database(Path file, Task task);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;
    ~Database();

    const Path& path() const { return m_file; }
    Result<bool> hasTable(const std::string& name);
    /// `argument` stands for `?1`.
    Result<> query(const char* sql, const std::string& argument, const std::function<void(const DatabaseRow&)>& take);

private:
    Failure failure(int code) const;

    std::unique_lock<std::mutex> m_turn;
    Path m_file;
    Task m_task;
    sqlite3* m_connection = nullptr;
};

} // namespace cairn
