/* history.c - which jobs ran on which machines, reading each machine's life, and forgetting. */
#include "store/tables.h"

enum {
    PRUNED_AT_ONCE = 5000
};

static gboolean state_is(const Job *job, const char *states)
{
    return job->state[0] && strstr(states, job->state);
}

/* A job that was ended while its nodes were booting has a start time too. */
static void add_work(Ledger *ledger, const Job *job, gint64 end_ms)
{
    gboolean may_not_have_run = state_is(job, "CANCELLED NODE_FAIL BOOT_FAIL");

    EACH (const char, node, job->nodes)
        db_run(ledger->db,
               "INSERT OR IGNORE INTO work SELECT serial, ?1, ?2, nullif(?3, 0), ?4, ?5, ?6 FROM"
               " (SELECT serial, served_ms FROM launch WHERE node = ?7 AND ref IS NOT NULL AND "
               "state > 0 AND NOT orphan"
               "   AND (seen_ms < ?1 + 1000 OR " LIVE ") AND coalesce(gone_ms > ?1, 1)"
               "  ORDER BY seen_ms < ?1 + 1000 DESC, serial DESC LIMIT 1)"
               " WHERE NOT ?8 OR served_ms <= ?3",
               "isiisssn", job->start_ms, job->id, end_ms, MAX(job->cpus / job->nodes->len, 1),
               job->user, job->account, node, may_not_have_run);
}

static void end_work(Ledger *ledger, const char *job, gint64 start_ms, gint64 end_ms)
{
    db_run(ledger->db,
           "UPDATE work INDEXED BY open_work SET end_ms = ? WHERE job = ? AND start_ms = ? AND "
           "end_ms IS NULL",
           "isi", end_ms, job, start_ms);
}

/* `run` has each start of a job that Slurm still lists, so that its nodes are looked up only once.
 * One that has left the list, as by a requeue, ended at some time since the last pass. */
void ledger_note_work(Ledger *ledger, const Jobs *jobs)
{
    g_autoptr(GHashTable) known = times_new();
    sqlite3_stmt *row = db_query(ledger->db, "SELECT start_ms || ' ' || job, ended FROM run", "");
    GHashTableIter iterator;
    void *key = NULL;

    while (db_next(ledger->db, row))
        times_put(known, TEXT(row, 0), sqlite3_column_int64(row, 1));
    EACH (const Job, job, jobs->all) {
        g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT " %s", job->start_ms, job->id);
        const gint64 *ended = g_hash_table_lookup(known, name);
        gint64 end_ms = state_is(job, "RUNNING SUSPENDED STOPPED SIGNALING RESIZING")
                            ? 0
                            : MIN(job->end_ms, now_ms(ledger));

        if (!job->nodes->len || !job->start_ms || state_is(job, "PENDING CONFIGURING"))
            continue;
        if (!ended)
            add_work(ledger, job, end_ms);
        else if (!*ended && end_ms)
            end_work(ledger, job->id, job->start_ms, end_ms);
        if (!ended || (!*ended && end_ms))
            db_run(ledger->db, "REPLACE INTO run VALUES (?, ?, ?)", "sin", job->id, job->start_ms,
                   end_ms != 0);
        g_hash_table_remove(known, name);
    }
    for (g_hash_table_iter_init(&iterator, known); g_hash_table_iter_next(&iterator, &key, NULL);) {
        char *job = NULL;
        gint64 start_ms = g_ascii_strtoll(key, &job, 10);

        end_work(ledger, job + 1, start_ms, now_ms(ledger));
        db_run(ledger->db, "DELETE FROM run WHERE job = ? AND start_ms = ?", "si", job + 1,
               start_ms);
    }
}

/* The oldest launches are the first to be over, but for a few that live long. */
#define OLD                                                                                   \
    "SELECT serial FROM (SELECT serial, gone_ms FROM launch WHERE state = 5 ORDER BY serial " \
    "LIMIT ?2) WHERE gone_ms < ?1"

void ledger_prune(Ledger *ledger, gint64 before_ms)
{
    if (!db_number(ledger->db, "SELECT count(*) FROM (" OLD ")", "in", before_ms, PRUNED_AT_ONCE))
        return;
    db_run(ledger->db, "DELETE FROM work WHERE launch IN (" OLD ")", "in", before_ms,
           PRUNED_AT_ONCE);
    db_run(
        ledger->db,
        "DELETE FROM batch WHERE serial IN (SELECT batch FROM launch WHERE serial IN (" OLD "))"
        " AND NOT EXISTS (SELECT 1 FROM launch WHERE batch = batch.serial AND serial NOT IN (" OLD
        "))",
        "in", before_ms, PRUNED_AT_ONCE);
    db_run(ledger->db, "DELETE FROM launch WHERE serial IN (" OLD ")", "in", before_ms,
           PRUNED_AT_ONCE);
    db_run(ledger->db,
           "DELETE FROM price AS old WHERE EXISTS (SELECT 1 FROM price WHERE nodeset = old.nodeset"
           " AND digest = old.digest AND since_ms > old.since_ms AND since_ms < ?)",
           "i", before_ms);
    db_run(ledger->db, "DELETE FROM spent WHERE month_ms < ?", "i", month_start_ms(before_ms));
}

/* The work table, stepped through beside the launches, since both are in the same order. */
typedef struct {
    Db *db;
    sqlite3_stmt *row;
    gboolean has_row;
    GArray *works;
    GStringChunk *texts;
} Works;

static const char *keep(Works *works, int column)
{
    const char *text = TEXT(works->row, column);

    return text ? g_string_chunk_insert(works->texts, text) : NULL;
}

static void take_works(Works *works, gint64 serial, Life *life)
{
    g_array_set_size(works->works, 0);
    for (; works->has_row && sqlite3_column_int64(works->row, 0) <= serial;
         works->has_row = db_next(works->db, works->row)) {
        if (sqlite3_column_int64(works->row, 0) < serial)
            continue;

        const Work work = { keep(works, 1),
                            keep(works, 2),
                            keep(works, 3),
                            sqlite3_column_int64(works->row, 4),
                            sqlite3_column_int64(works->row, 5) ?: life->end_ms,
                            sqlite3_column_int64(works->row, 6) };

        g_array_append_val(works->works, work);
    }
    life->works = (const Work *)works->works->data;
    life->work_count = works->works->len;
}

gboolean ledger_each_life(Ledger *ledger, gint64 from_ms, gint64 to_ms, LifeFunc take, void *data,
                          GError **error)
{
    Db *db = ledger->db;
    gint64 present_ms = now_ms(ledger);
    guint lives = 0;

    db_begin(db, DB_READ);

    g_autoptr(Tariffs) tariffs = ledger_read_tariffs(ledger);
    Works works = { db,
                    db_query(db,
                             "SELECT launch, job, user, account, start_ms, end_ms, cpus FROM work "
                             "ORDER BY launch, start_ms",
                             ""),
                    FALSE, g_array_new(FALSE, FALSE, sizeof(Work)), g_string_chunk_new(4 * KIB) };
    sqlite3_stmt *row = db_query(
        db,
        "SELECT launch.serial, node, nodeset, cloud, offer, digest, fault, ref IS NOT NULL, state,"
        " " BILLED_FROM " AS began, coalesce(" BILLED_TO ", ?3) AS ended, served_ms, held_from_ms"
        " FROM launch CROSS JOIN batch ON batch = batch.serial WHERE began < ?2 AND ended >= ?1 "
        "ORDER BY launch.serial",
        "iii", from_ms, to_ms, present_ms);

    works.has_row = db_next(db, works.row);
    while (db_next(db, row)) {
        int state = sqlite3_column_int(row, 8);
        Life life = { TEXT(row, 1),
                      TEXT(row, 2),
                      TEXT(row, 3),
                      TEXT(row, 4),
                      tariffs_find(tariffs, TEXT(row, 2), TEXT(row, 5)),
                      sqlite3_column_int(row, 6),
                      sqlite3_column_int(row, 7),
                      state >= LAUNCH_CLAIMED && state <= LAUNCH_SERVED,
                      !TEXT(row, 2),
                      sqlite3_column_int64(row, 9),
                      MAX(sqlite3_column_int64(row, 10), sqlite3_column_int64(row, 9)),
                      sqlite3_column_int64(row, 11),
                      sqlite3_column_int64(row, 12) };

        if (++lives % 1024 == 0)
            g_string_chunk_clear(works.texts);
        take_works(&works, sqlite3_column_int64(row, 0), &life);
        take(&life, data);
    }
    sqlite3_reset(works.row);
    g_array_unref(works.works);
    g_string_chunk_free(works.texts);
    return db_commit(db, error);
}
