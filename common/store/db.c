#include "store/db.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

enum {
    BUSY_TIMEOUT_MS = 30000
};

struct Db {
    sqlite3 *handle;
    char *path;
    GHashTable *statements; /* by the address of their text */
    GError *failure;
    gboolean corrupt, is_copy;
};

static const char *advice_for(int code)
{
    switch (code & 0xff) {
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return "check that its disk has room and is healthy";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return "slurmsync sets it aside, and rebuilds it from the machines' tags";
    case SQLITE_BUSY:
        return "look for a stopped program that holds it open";
    default:
        return "check that it and its directory are SlurmUser's to write";
    }
}

static gboolean check(Db *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return TRUE;
    db->corrupt |= (code & 0xff) == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    if (!db->failure)
        fail(&db->failure, "%s: %s; %s", db->path, sqlite3_errmsg(db->handle), advice_for(code));
    return FALSE;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static Db *open_as(const char *path, const char *file, int flags, GError **error)
{
    Db *db = g_new0(Db, 1);

    db->path = g_strdup(path);
    db->is_copy = !file[0];
    db->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (!check(db, sqlite3_open_v2(file, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL))) {
        g_propagate_error(error, g_steal_pointer(&db->failure));
        db_close(db);
        return NULL;
    }
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
    return db;
}

Db *db_open(const char *path, GError **error)
{
    return open_as(path, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
}

Db *db_open_copy(const char *path, GError **error)
{
    Db *copy = open_as(path, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);

    if (!copy || (access(path, F_OK) < 0 && errno == ENOENT))
        return copy;

    /* Opened for writing where allowed, since a crash may have left a journal to roll back. */
    Db *source = open_as(path, path, SQLITE_OPEN_READWRITE, error);
    if (source) {
        sqlite3_backup *backup = sqlite3_backup_init(copy->handle, "main", source->handle, "main");
        int code = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;

        sqlite3_backup_finish(backup);
        db_close(source);
        if (code == SQLITE_DONE)
            return copy;
        fail(error, "%s: %s; %s", path, sqlite3_errstr(code), advice_for(code));
    }
    db_close(copy);
    return NULL;
}

static gboolean has_moved(Db *db)
{
    int moved = 0;

    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved && !db->is_copy;
}

void db_set_aside_if_corrupt(Db *db)
{
    g_autofree char *aside = g_strconcat(db->path, ".corrupt", NULL);

    if (db->corrupt && !has_moved(db) && rename(db->path, aside) == 0)
        log_warning("%s is corrupt, and is now %s; only history is lost", db->path, aside);
}

void db_close(Db *db)
{
    if (!db)
        return;
    g_hash_table_unref(db->statements);
    sqlite3_close(db->handle);
    g_clear_error(&db->failure);
    g_free(db->path);
    g_free(db);
}

void db_script(Db *db, const char *sql)
{
    if (!db->failure)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

void db_begin(Db *db, DbAccess access)
{
    if (!db->failure && has_moved(db))
        fail(&db->failure, "%s has been removed or replaced; the next program uses the new one",
             db->path);
    db_script(db, access == DB_WRITE ? "BEGIN IMMEDIATE" : "BEGIN");
}

gboolean db_commit(Db *db, GError **error)
{
    db_script(db, "COMMIT");
    if (!db->failure)
        return TRUE;
    sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&db->failure));
    return FALSE;
}

static sqlite3_stmt *bind(Db *db, const char *sql, const char *types, va_list values)
{
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);

    if (db->failure)
        return NULL;
    if (!statement && !check(db, sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL)))
        return NULL;
    if (!g_hash_table_contains(db->statements, sql))
        g_hash_table_insert(db->statements, (void *)sql, statement);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 's')
            sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        else if (types[i] == 'n')
            sqlite3_bind_int(statement, i + 1, va_arg(values, int));
        else
            sqlite3_bind_int64(statement, i + 1, va_arg(values, gint64));
    }
    return statement;
}

#define BIND(db, sql, types)                                \
    ({                                                      \
        va_list values;                                     \
        va_start(values, types);                            \
        sqlite3_stmt *bound = bind(db, sql, types, values); \
        va_end(values);                                     \
        bound;                                              \
    })

gboolean db_next(Db *db, sqlite3_stmt *rows)
{
    if (!rows)
        return FALSE;

    int code = sqlite3_step(rows);
    if (code == SQLITE_ROW)
        return TRUE;
    check(db, code);
    sqlite3_reset(rows);
    return FALSE;
}

static int finish(Db *db, sqlite3_stmt *statement)
{
    while (db_next(db, statement))
        continue;
    return db->failure ? 0 : sqlite3_changes(db->handle);
}

int db_run(Db *db, const char *sql, const char *types, ...)
{
    return finish(db, BIND(db, sql, types));
}

gint64 db_insert(Db *db, const char *sql, const char *types, ...)
{
    return finish(db, BIND(db, sql, types)) ? sqlite3_last_insert_rowid(db->handle) : 0;
}

gint64 db_number(Db *db, const char *sql, const char *types, ...)
{
    sqlite3_stmt *rows = BIND(db, sql, types);

    if (!db_next(db, rows))
        return 0;

    gint64 number = sqlite3_column_int64(rows, 0);
    sqlite3_reset(rows);
    return number;
}

sqlite3_stmt *db_query(Db *db, const char *sql, const char *types, ...)
{
    return BIND(db, sql, types);
}

char *db_text(sqlite3_stmt *rows, int column)
{
    return g_strdup((const char *)sqlite3_column_text(rows, column));
}
