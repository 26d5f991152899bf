// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/database.h"

#include "base/text.h"

#include <dlfcn.h>
#include <sqlite3.h>

namespace cairn {
namespace {

void* sqliteLibrary()
{
    static void* const library = ::dlopen("libsqlite3.so.0", RTLD_LAZY | RTLD_LOCAL);
    return library;
}

// Most runs have no database, so no start of a program should pay for the library.
#define CAIRN_SQLITE(name)                                                                                             \
    [] {                                                                                                               \
        static const auto function =                                                                                   \
            reinterpret_cast<decltype(&sqlite3_##name)>(::dlsym(sqliteLibrary(), "sqlite3_" #name));                   \
        return function;                                                                                               \
    }()

std::mutex& turnAtDatabases()
{
    static std::mutex mutex;
    return mutex;
}

/// In write-ahead mode a reader would make two files beside the database, which its owner might be unable to write.
Result<std::string> addressOf(FileSystem& fs, const Path& file)
{
    constexpr std::size_t writeVersionAt = 18;
    const std::string head = CAIRN_TRY(CAIRN_TRY(fs.open(file))->head(writeVersionAt + 1));
    if (head.size() <= writeVersionAt || !head.starts_with("SQLite format 3"))
        return corrupt(file, "it does not begin as an SQLite database does");
    const std::string real = CAIRN_TRY(fs.resolve(file));
    const bool isAtRest = head[writeVersionAt] == 2 && !CAIRN_TRY(exists(fs, real + "-wal"));
    const std::string escaped = replaceAll(replaceAll(replaceAll(real, "%", "%25"), "?", "%3f"), "#", "%23");
    return "file:" + escaped + (isAtRest ? "?immutable=1" : "?mode=ro&readonly_shm=1");
}

} // namespace

std::string DatabaseRow::text(int column) const
{
    const unsigned char* text = CAIRN_SQLITE(column_text)(m_statement, column);
    return text ? reinterpret_cast<const char*>(text) : "";
}

std::optional<double> DatabaseRow::number(int column) const
{
    const int type = CAIRN_SQLITE(column_type)(m_statement, column);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return std::nullopt;
    return CAIRN_SQLITE(column_double)(m_statement, column);
}

Database::Database(Path file, Task task)
    : m_turn(turnAtDatabases())
    , m_file(std::move(file))
    , m_task(std::move(task))
{
}

Database::~Database()
{
    if (m_connection)
        CAIRN_SQLITE(close)(m_connection);
}

Result<std::unique_ptr<Database>> Database::open(FileSystem& fs, const Path& file, const Task& task)
{
    constexpr int patienceInMilliseconds = 3000;
    constexpr int stepsBetweenChecks = 10'000;
    if (!sqliteLibrary())
        return fail(ErrorKind::Unreadable, file, "reading it needs SQLite, and libsqlite3.so.0 is not installed");
    auto database = std::make_unique<Database>(file, task.quiet());
    sqlite3*& connection = database->m_connection;
    const std::string address = CAIRN_TRY(addressOf(fs, file));
    const int code =
        CAIRN_SQLITE(open_v2)(address.c_str(), &connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
    if (code != SQLITE_OK)
        return database->failure(code);
    for (const int feature :
         {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA})
        CAIRN_SQLITE(db_config)(connection, feature, 0, nullptr);
    CAIRN_SQLITE(limit)(connection, SQLITE_LIMIT_LENGTH, int(MiB));
    CAIRN_SQLITE(busy_timeout)(connection, patienceInMilliseconds);
    const auto isStopped = [](void* stoppable) { return static_cast<const Task*>(stoppable)->check() ? 0 : 1; };
    CAIRN_SQLITE(progress_handler)(connection, stepsBetweenChecks, isStopped, &database->m_task);
    return database;
}

Failure Database::failure(int code) const
{
    if (const Result<> running = m_task.check(); !running)
        return Failure(running.error());
    if (code == SQLITE_BUSY)
        return fail(ErrorKind::Unreadable, m_file, "another program keeps it locked");
    if (code == SQLITE_READONLY)
        return fail(ErrorKind::Unreadable, m_file,
                    "a write to it was interrupted, and its own program must open it first");
    const bool isDamaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return fail(isDamaged ? ErrorKind::Corrupt : ErrorKind::Unreadable, m_file, "SQLite says: {}",
                CAIRN_SQLITE(errmsg)(m_connection));
}

Result<bool> Database::hasTable(const std::string& name)
{
    bool isThere = false;
    CAIRN_TRY(query("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1", name,
                    [&](const DatabaseRow&) { isThere = true; }));
    return isThere;
}

Result<> Database::query(const char* sql, const std::string& argument,
                         const std::function<void(const DatabaseRow&)>& take)
{
    sqlite3_stmt* prepared = nullptr;
    if (const int code = CAIRN_SQLITE(prepare_v2)(m_connection, sql, -1, &prepared, nullptr); code != SQLITE_OK)
        return failure(code);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared, CAIRN_SQLITE(finalize));
    CAIRN_SQLITE(bind_text)(prepared, 1, argument.c_str(), -1, nullptr);
    for (std::size_t rows = 0; rows <= mostRows; ++rows) {
        const int code = CAIRN_SQLITE(step)(prepared);
        if (code == SQLITE_DONE)
            return {};
        if (code != SQLITE_ROW)
            return failure(code);
        take(DatabaseRow(prepared));
    }
    return fail(ErrorKind::Unsupported, m_file, "one run has more than the limit of {} rows", formatCount(mostRows));
}

} // namespace cairn
