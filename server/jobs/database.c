#include "jobs/database.h"

#include "base/clock.h"
#include "base/problem.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_COLUMNS = 9 };

/* How long a statement waits for a lock. A writer that waits keeps new readers out, so the
   recorder gives up soon and comes back later. */
#define START_PATIENCE_SECONDS 10.0
#define REQUEST_PATIENCE_SECONDS 5.0
#define RECORDER_PATIENCE_SECONDS 0.1

/* Entry n takes the schema from version n to n + 1. Add entries; never change one. */
static const char *const MIGRATIONS[] = {
    "CREATE TABLE jobs (id TEXT PRIMARY KEY, service INTEGER NOT NULL, op TEXT NOT NULL,"
    "  state TEXT NOT NULL, idempotency_key TEXT, summary TEXT, document TEXT NOT NULL,"
    "  events TEXT);"
    "CREATE INDEX jobs_by_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;"
    "CREATE INDEX jobs_unfinished ON jobs (service) WHERE state IN ('queued', 'running');"
    "CREATE TABLE tunings (question TEXT PRIMARY KEY, answer TEXT NOT NULL);",
    /* `early_events` holds the events of a job that has not ended, in stretches that are only ever
       appended. A file of version 1 may have all of this already. */
    "CREATE TABLE IF NOT EXISTS early_events (job TEXT NOT NULL, first_byte INTEGER NOT NULL,"
    "  lines TEXT NOT NULL, PRIMARY KEY (job, first_byte));"
    "CREATE TRIGGER IF NOT EXISTS early_events_go_with_their_job AFTER DELETE ON jobs"
    "  BEGIN DELETE FROM early_events WHERE job = old.id; END;"
    "CREATE INDEX IF NOT EXISTS jobs_by_op ON jobs (op, id);"
    "CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state, id);"
    "CREATE INDEX IF NOT EXISTS jobs_by_op_and_state ON jobs (op, state, id);",
};

static const char *file_of(const SqlConnection *connection) {
    return sqlite3_db_filename(connection->sqlite, "main");
}

static pencil_status refuse_history(const SqlConnection *connection, const char *why) {
    return REFUSE(HISTORY_UNAVAILABLE, "", "the history %s: %s", file_of(connection), why);
}

static pencil_status fail_sqlite(const SqlConnection *connection) {
    int code = sqlite3_errcode(connection->sqlite);
    Phrase why = phrase_of("%s", sqlite3_errmsg(connection->sqlite));
    if (code == SQLITE_BUSY)
        phrase_append(&why, "; another program is in the middle of reading or writing it");
    errno = sqlite3_system_errno(connection->sqlite);
    if (code == SQLITE_IOERR && errno != 0)
        phrase_append(&why, ": %m");
    return refuse_history(connection, why.text);
}

/* Waiting for another thread counts against the patience too. */
static pencil_status take(SqlConnection *connection) {
    int64_t deadline = calendar_microseconds() + (int64_t)(1e6 * connection->patience);
    if (pthread_mutex_timedlock(&connection->lock,
                                &(struct timespec){deadline / 1000000, deadline % 1000000 * 1000}))
        return REFUSE(HISTORY_UNAVAILABLE, "",
                      "the history is locked by another program, or its disk is slow");
    sqlite3_busy_timeout(connection->sqlite, (int)((deadline - calendar_microseconds()) / 1000));
    return PENCIL_OK;
}

static pencil_status execute(SqlConnection *connection, const char *statements) {
    if (sqlite3_exec(connection->sqlite, statements, NULL, NULL, NULL) != SQLITE_OK)
        return fail_sqlite(connection);
    return PENCIL_OK;
}

pencil_status sql_run(SqlConnection *connection, const char *sql, int count,
                      const char *const parameters[], RowFunction on_row, void *user) {
    TRY(take(connection));
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(connection->sqlite, sql, -1, &statement, NULL);
    for (int i = 0; i < count && i < sqlite3_bind_parameter_count(statement) && code == SQLITE_OK;
         i++)
        code = sqlite3_bind_text(statement, i + 1, parameters[i], -1, SQLITE_STATIC);
    while (code == SQLITE_OK || code == SQLITE_ROW) {
        code = sqlite3_step(statement);
        const char *columns[MAX_COLUMNS] = {NULL};
        for (int i = 0; i < sqlite3_data_count(statement) && i < MAX_COLUMNS; i++)
            columns[i] = (const char *)sqlite3_column_text(statement, i);
        if (code == SQLITE_ROW && on_row)
            on_row(user, columns);
    }
    pencil_status status = code == SQLITE_DONE ? PENCIL_OK : fail_sqlite(connection);
    sqlite3_finalize(statement);
    pthread_mutex_unlock(&connection->lock);
    return status;
}

static void keep_number(void *number, const char *const columns[]) {
    *(long *)number = columns[0] ? strtol(columns[0], NULL, 10) : -1;
}

pencil_status sql_number(SqlConnection *connection, const char *sql, long *number) {
    return sql_run(connection, sql, 0, NULL, keep_number, number);
}

/* Past the limit even overwriting fails, so a write could not be rolled back, and would leave the
   file unreadable to this process. */
static pencil_status check_size_limit(const SqlConnection *connection) {
    struct rlimit limit;
    struct stat file;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        stat(file_of(connection), &file) == 0 && (rlim_t)file.st_size > limit.rlim_cur)
        return refuse_history(connection, "the file is larger than ulimit -f allows");
    return PENCIL_OK;
}

pencil_status sql_write(SqlConnection *connection, Transaction work, void *user) {
    TRY(check_size_limit(connection));
    TRY(take(connection));
    pencil_status status = execute(connection, "BEGIN EXCLUSIVE");
    if (status == PENCIL_OK)
        status = work(connection, user);
    if (status == PENCIL_OK)
        status = execute(connection, "COMMIT");
    if (!sqlite3_get_autocommit(connection->sqlite))
        sqlite3_exec(connection->sqlite, "ROLLBACK", NULL, NULL, NULL);
    pthread_mutex_unlock(&connection->lock);
    return status;
}

static pencil_status read_version(SqlConnection *connection, long *version) {
    TRY(sql_number(connection, "PRAGMA user_version", version));
    if (*version >= 0 && *version <= COUNT_OF(MIGRATIONS))
        return PENCIL_OK;
    return FAIL(PENCIL_SYSTEM_ERROR,
                "the history %s has schema version %ld, and this pencild reads up to %d; use a "
                "newer pencild, or another --state-dir",
                file_of(connection), *version, COUNT_OF(MIGRATIONS));
}

static pencil_status migrate(SqlConnection *connection, void *unused) {
    (void)unused;
    long version = 0;
    TRY(read_version(connection, &version));
    for (; version < COUNT_OF(MIGRATIONS); version++) {
        TRY(execute(connection, MIGRATIONS[version]));
        TRY(execute(connection, phrase_of("PRAGMA user_version = %ld", version + 1).text));
    }
    return PENCIL_OK;
}

static struct flock liveness_byte(uint32_t service) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = service, .l_len = 1};
}

static void sql_is_alive(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const Database *database = sqlite3_user_data(context);
    uint32_t service = (uint32_t)sqlite3_value_int64(arguments[0]);
    struct flock byte = liveness_byte(service);
    bool is_gone = service != database->service &&
                   fcntl(database->liveness_file, F_OFD_GETLK, &byte) == 0 &&
                   byte.l_type == F_UNLCK;
    sqlite3_result_int(context, !is_gone);
}

static pencil_status fail_path(const char *action, const char *path) {
    return FAIL(PENCIL_SYSTEM_ERROR, "cannot %s %s: %m; give a writable --state-dir", action, path);
}

static pencil_status make_directories(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct stat existing;
        if (stat(path, &existing) != 0 && mkdir(path, 0700) != 0 && errno != EEXIST)
            return fail_path("create", path);
        *slash = '/';
    }
    return PENCIL_OK;
}

static pencil_status announce_life(Database *database, const char *directory) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/services.lock", directory);
    TRY(make_directories(path));
    database->liveness_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (database->liveness_file < 0)
        return fail_path("open", path);
    struct flock byte = liveness_byte(database->service);
    if (fcntl(database->liveness_file, F_OFD_SETLK, &byte) != 0)
        return FAIL(PENCIL_SYSTEM_ERROR,
                    "cannot lock %s: %m; give a --state-dir on a file system with working locks",
                    path);
    return PENCIL_OK;
}

static pencil_status connect_to(Database *database, const char *path, SqlConnection *connection) {
    if (sqlite3_open(path, &connection->sqlite) != SQLITE_OK)
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot open %.300s: %s", path,
                    sqlite3_errmsg(connection->sqlite));
    sqlite3_busy_timeout(connection->sqlite, (int)(1e3 * START_PATIENCE_SECONDS));
    if (sqlite3_create_function(connection->sqlite, "is_alive", 1, SQLITE_UTF8, database,
                                sql_is_alive, NULL, NULL) != SQLITE_OK)
        return fail_sqlite(connection);
    /* EXTRA also syncs the directory, without which a power cut can bring the journal back. Some
       builds overwrite what is deleted, which takes as much space again for the journal. */
    return execute(connection, "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = OFF");
}

static pencil_status open_files(Database *database, const char *directory) {
    char path[PATH_MAX] = ":memory:";
    if (getentropy(&database->service, sizeof database->service) != 0)
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot get random bytes: %m");
    database->service >>= 2; /* old network file systems lock only the first 2^31 bytes */
    if (directory) {
        TRY(announce_life(database, directory));
        snprintf(path, sizeof path, "%s/history.sqlite3", directory);
        TRY(connect_to(database, path, &database->for_recorder));
    }
    TRY(connect_to(database, path, &database->for_requests));
    /* A history that needs no migration opens even if it cannot be written. */
    long version = 0;
    TRY(read_version(&database->for_requests, &version));
    if (version < COUNT_OF(MIGRATIONS))
        TRY(sql_write(&database->for_requests, migrate, NULL));
    database->for_requests.patience = REQUEST_PATIENCE_SECONDS;
    return PENCIL_OK;
}

pencil_status database_open(const char *directory, Database **opened) {
    Database *database = malloc(sizeof *database);
    if (!database)
        return FAIL_ALLOCATION("the history");
    *database = (Database){
        .references = 1,
        .for_requests = {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, NULL, START_PATIENCE_SECONDS},
        .for_recorder = {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, NULL, RECORDER_PATIENCE_SECONDS},
        .liveness_file = -1};
    pencil_status status = open_files(database, directory);
    if (status == PENCIL_OK)
        *opened = database;
    else
        database_close(database);
    return status;
}

Database *database_retain(Database *database) {
    database->references++;
    return database;
}

void database_close(Database *database) {
    if (!database || --database->references > 0)
        return;
    sqlite3_close(database->for_requests.sqlite);
    sqlite3_close(database->for_recorder.sqlite);
    if (database->liveness_file >= 0)
        close(database->liveness_file);
    free(database);
}

SqlConnection *database_for_recorder(Database *database) {
    return database->for_recorder.sqlite ? &database->for_recorder : &database->for_requests;
}
