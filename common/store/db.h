/* db.h - a thin skin on SQLite. Private to store/.
 *
 * The first failure inside a transaction sticks: later statements do nothing, and db_commit()
 * rolls back and reports it. So a transaction reads as its list of statements, with one check. */
#pragma once
#include <sqlite3.h>

#include "base/base.h"

typedef struct Db Db;

/* Creates the file if need be. */
Db *db_open(const char *path, GError **error);

/* A private copy, which vanishes when closed. A missing file gives an empty one. */
Db *db_open_copy(const char *path, GError **error);
void db_close(Db *db);

/* If any statement has found the file corrupt, renames it, so that the next program starts anew. */
void db_set_aside_if_corrupt(Db *db);

typedef enum {
    DB_READ,
    DB_WRITE,
} DbAccess;

/* Never yield before the commit: other programs are waiting. */
void db_begin(Db *db, DbAccess access);
gboolean db_commit(Db *db, GError **error);

/* Several statements, with no parameters. */
void db_script(Db *db, const char *sql);

/* `sql` must outlive the Db. `types` has a letter for each parameter: i for gint64, n for int,
 * and s for a string or NULL. */

/* Returns the number of rows changed. */
int db_run(Db *db, const char *sql, const char *types, ...);

/* Returns the new row's id, or 0 if none was inserted. */
gint64 db_insert(Db *db, const char *sql, const char *types, ...);

/* The first column of the first row, or 0. */
gint64 db_number(Db *db, const char *sql, const char *types, ...);

/* Step through it to its end with db_next(). */
sqlite3_stmt *db_query(Db *db, const char *sql, const char *types, ...);
gboolean db_next(Db *db, sqlite3_stmt *rows);
char *db_text(sqlite3_stmt *rows, int column);
