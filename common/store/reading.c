/* reading.c - from the ledger's rows to Records. */
#include "store/tables.h"

#define GROUP_MEMORY_MS (30 * 24 * HOUR_MS)
#define LAUNCH_COLUMNS                                                                           \
    "serial, batch, node, state, ref, address, announced, fault, cause, seen_ms, retired_ms, "   \
    "destroyed_ms, unwanted, idle_ms, jobs, stopper, stopped_ms, keyed_ms, misfire, served_ms, " \
    "gone_ms, "                                                                                  \
    "retired_why, held_ms"

static Batch *read_batch(Ledger *ledger, gint64 serial)
{
    Batch *batch = g_new0(Batch, 1);
    sqlite3_stmt *row = db_query(
        ledger->db,
        "SELECT id, cloud, location, nodeset, offer, offer_index, attempt, nodes, token, request,"
        "  operation, runner, created_ms, deadline_ms, answered_ms, settled_ms, doubtful,"
        "  zone, digest, quota, spot, warm, gang, anchor, placement, job, pin"
        " FROM batch WHERE serial = ?",
        "i", serial);

    while (db_next(ledger->db, row))
        *batch = (Batch){
            .id = db_text(row, 0),
            .cloud = db_text(row, 1),
            .location = db_text(row, 2),
            .nodeset = db_text(row, 3),
            .offer = db_text(row, 4),
            .offer_index = sqlite3_column_int64(row, 5),
            .attempt = sqlite3_column_int64(row, 6),
            .nodes = db_text(row, 7),
            .token = db_text(row, 8),
            .request = db_text(row, 9),
            .operation = db_text(row, 10),
            .runner = sqlite3_column_int64(row, 11),
            .created_ms = sqlite3_column_int64(row, 12),
            .deadline_ms = sqlite3_column_int64(row, 13),
            .answered_ms = sqlite3_column_int64(row, 14),
            .settled_ms = sqlite3_column_int64(row, 15),
            .doubtful = sqlite3_column_int(row, 16),
            .zone = db_text(row, 17),
            .digest = db_text(row, 18),
            .quota = db_text(row, 19),
            .spot = sqlite3_column_int(row, 20),
            .warm = sqlite3_column_int(row, 21),
            .gang = db_text(row, 22),
            .anchor = db_text(row, 23),
            .placement = db_text(row, 24),
            .job = db_text(row, 25),
            .pin = db_text(row, 26),
        };
    batch->serial = serial;
    batch->attended = (!batch->settled_ms || (batch->pin && now_ms(ledger) < batch->deadline_ms)) &&
                      world_is_locked(ledger->world, ledger->locks, batch->runner);
    return batch;
}

static void read_launches(Ledger *ledger, sqlite3_stmt *row, Records *records, GHashTable *batches)
{
    while (db_next(ledger->db, row)) {
        gint64 batch_serial = sqlite3_column_int64(row, 1);
        Batch *batch = g_hash_table_lookup(batches, &batch_serial);
        Launch *launch = g_new(Launch, 1);

        if (!batch) {
            batch = read_batch(ledger, batch_serial);
            g_hash_table_insert(batches, &batch->serial, batch);
            g_ptr_array_add(records->batches, batch);
        }
        *launch = (Launch){
            .serial = sqlite3_column_int64(row, 0),
            .batch = batch,
            .node = db_text(row, 2),
            .state = sqlite3_column_int(row, 3),
            .ref = db_text(row, 4),
            .address = db_text(row, 5),
            .announced = sqlite3_column_int(row, 6),
            .fault = sqlite3_column_int(row, 7),
            .cause = db_text(row, 8),
            .seen_ms = sqlite3_column_int64(row, 9),
            .retired_ms = sqlite3_column_int64(row, 10),
            .destroyed_ms = sqlite3_column_int64(row, 11),
            .unwanted = sqlite3_column_int(row, 12),
            .idle_ms = sqlite3_column_int64(row, 13),
            .jobs = db_text(row, 14),
            .parked = sqlite3_column_int64(row, 15) != 0,
            .stopped_ms = sqlite3_column_int64(row, 16),
            .keyed_ms = sqlite3_column_int64(row, 17),
            .misfire = db_text(row, 18),
            .served_ms = sqlite3_column_int64(row, 19),
            .gone_ms = sqlite3_column_int64(row, 20),
            .retired_why = db_text(row, 21),
            .held_ms = sqlite3_column_int64(row, 22),
        };
        launch->stopping =
            launch->parked && !launch->stopped_ms &&
            world_is_locked(ledger->world, ledger->locks, sqlite3_column_int64(row, 15));
        g_ptr_array_add(records->launches, launch);
    }
}

static void read_breakers(Db *db, Records *records)
{
    sqlite3_stmt *row = db_query(
        db, "SELECT nodeset, failures, probes, failed_ms, probed_ms, node, cause FROM breaker", "");

    while (db_next(db, row)) {
        Breaker *breaker = g_new(Breaker, 1);

        *breaker = (Breaker){ db_text(row, 0),
                              sqlite3_column_int64(row, 1),
                              sqlite3_column_int64(row, 2),
                              sqlite3_column_int64(row, 3),
                              sqlite3_column_int64(row, 4),
                              db_text(row, 5),
                              db_text(row, 6) };
        g_ptr_array_add(records->breakers, breaker);
    }
}

static void read_rests(Db *db, Records *records)
{
    sqlite3_stmt *row = db_query(db, "SELECT scope, size, strikes, since_ms, cause FROM rest", "");

    while (db_next(db, row)) {
        Rest *rest = g_new(Rest, 1);

        *rest = (Rest){ db_text(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                        sqlite3_column_int64(row, 3), db_text(row, 4) };
        g_ptr_array_add(records->rests, rest);
    }
}

static gint64 read_meta(Db *db, const char *key)
{
    return db_number(db, "SELECT value FROM meta WHERE key = ?", "s", key);
}

Records *ledger_read(Ledger *ledger, const GPtrArray *nodes, GError **error)
{
    g_autoptr(Records) records = records_new();
    g_autoptr(GHashTable) batches = g_hash_table_new(g_int64_hash, g_int64_equal);
    Db *db = ledger->db;

    db_begin(db, DB_READ);
    records->last_serial = db_number(db, "SELECT max(serial) FROM launch", "");
    read_breakers(db, records);
    read_rests(db, records);
    records->mode = (Mode)read_meta(db, "mode");
    records->good_ms = read_meta(db, "good_ms");
    if (!nodes) {
        records->recent_orphans =
            db_number(db, "SELECT count(*) FROM launch WHERE orphan AND retired_ms > ?", "i",
                      now_ms(ledger) - HOUR_MS);
        records->has_groups = now_ms(ledger) - read_meta(db, "group_ms") < GROUP_MEMORY_MS;
        records->pass_ms = read_meta(db, "pass_ms");
        records->watch_ms = read_meta(db, "watch_ms");
        read_launches(ledger,
                      db_query(db,
                               "SELECT " LAUNCH_COLUMNS " FROM launch"
                               " INDEXED BY open_launches WHERE " OPEN,
                               ""),
                      records, batches);
    }
    EACH (const char, node, nodes)
        read_launches(ledger,
                      db_query(db,
                               "SELECT " LAUNCH_COLUMNS " FROM launch"
                               " WHERE node = ? AND " OPEN,
                               "s", node),
                      records, batches);
    return db_commit(db, error) ? g_steal_pointer(&records) : NULL;
}

Records *ledger_read_history(Ledger *ledger, const char *node, GError **error)
{
    g_autoptr(Records) records = records_new();
    g_autoptr(GHashTable) batches = g_hash_table_new(g_int64_hash, g_int64_equal);

    db_begin(ledger->db, DB_READ);
    read_launches(
        ledger,
        db_query(ledger->db,
                 "WITH mine AS (SELECT serial AS own, (SELECT deadline_ms FROM batch WHERE serial "
                 "= batch) AS due"
                 "  FROM launch WHERE node = ?1 ORDER BY serial DESC LIMIT 300)"
                 " SELECT " LAUNCH_COLUMNS " FROM launch JOIN mine ON serial = own"
                 " WHERE " OPEN
                 " OR due = (SELECT due FROM mine ORDER BY own DESC LIMIT 1) ORDER BY serial",
                 "s", node),
        records, batches);
    return db_commit(ledger->db, error) ? g_steal_pointer(&records) : NULL;
}

char *ledger_node_of_job(Ledger *ledger, const char *job)
{
    char *node = NULL;

    db_begin(ledger->db, DB_READ);

    sqlite3_stmt *row = db_query(ledger->db,
                                 "SELECT node FROM launch WHERE instr(',' || jobs || ',', ',' || ? "
                                 "|| ',') ORDER BY serial DESC LIMIT 1",
                                 "s", job);

    while (db_next(ledger->db, row))
        node = db_text(row, 0);
    db_commit(ledger->db, NULL);
    return node;
}

static gint64 date_part(Db *db, const Debris *part)
{
    return db_number(
        db,
        "SELECT min(coalesce(gone_ms, 0)) FROM launch JOIN batch ON batch = batch.serial"
        " WHERE node = ? AND id = ? AND cloud = ?",
        "sss", part->node, part->batch, part->cloud);
}

/* A group is ours by its name, so one that the ledger has never heard of is as good as done with.
 */
static gint64 date_group(Db *db, const Debris *group)
{
    return !db_number(
        db,
        "SELECT 1 FROM launch INDEXED BY open_launches JOIN batch ON batch = batch.serial"
        " WHERE " OPEN " AND placement = ?",
        "s", group->node);
}

gboolean ledger_date_debris(Ledger *ledger, GPtrArray *debris, GError **error)
{
    db_begin(ledger->db, DB_READ);
    EACH (Debris, each, debris)
        each->gone_ms = (each->is_group ? date_group : date_part)(ledger->db, each);
    return db_commit(ledger->db, error);
}
