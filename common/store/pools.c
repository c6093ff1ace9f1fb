/* pools.c - what the ledger remembers of Slinky's NodeSets: when each count was last wished. */
#include "store/tables.h"

gboolean ledger_recall_pool(Ledger *ledger, const char *pool, gint64 window_ms, Memory *memory,
                            GError **error)
{
    db_begin(ledger->db, DB_READ);
    memory->highest =
        db_number(ledger->db,
                  "SELECT coalesce(max(replicas), -1) FROM wish WHERE pool = ?2 "
                  "AND at_ms >= min(?1, (SELECT max(at_ms) FROM wish WHERE pool = ?2))",
                  "is", now_ms(ledger) - window_ms, pool);
    memory->idle = times_new();

    sqlite3_stmt *row =
        db_query(ledger->db, "SELECT job, since_ms FROM idle_job WHERE pool = ?", "s", pool);

    while (db_next(ledger->db, row))
        times_put(memory->idle, (const char *)sqlite3_column_text(row, 0),
                  sqlite3_column_int64(row, 1));
    return db_commit(ledger->db, error);
}

void ledger_note_wish(Ledger *ledger, const char *pool, gint64 replicas)
{
    db_run(ledger->db, "REPLACE INTO wish VALUES (?, ?, ?)", "sii", pool, replicas, now_ms(ledger));
}

void ledger_note_pool(Ledger *ledger, const char *pool, gint64 replicas, gint64 wanted,
                      GHashTable *idle)
{
    GHashTableIter iterator;
    void *job = NULL, *since_ms = NULL;

    db_run(ledger->db, "REPLACE INTO pool VALUES (?, ?, ?)", "sii", pool, replicas, wanted);
    db_run(ledger->db, "DELETE FROM idle_job WHERE pool = ?", "s", pool);
    for (g_hash_table_iter_init(&iterator, idle);
         g_hash_table_iter_next(&iterator, &job, &since_ms);)
        db_run(ledger->db, "INSERT INTO idle_job VALUES (?, ?, ?)", "ssi", pool, job,
               *(const gint64 *)since_ms);
}
