/* The journal is a rollback journal: WAL needs shared memory, and the SQLite of our oldest
 * distributions can corrupt it when separate processes write and checkpoint together. */
#include "store/ledger.h"

#include "base/error.h"
#include "store/layout.h"
#include "store/migrations.h"

#define LIVE "state BETWEEN 1 AND 3"
#define OPEN "state < 5"
#define LAUNCH_COLUMNS                                                                         \
    "serial, batch, node, state, ref, address, announced, fault, cause, seen_ms, retired_ms, " \
    "destroyed_ms, unwanted"

struct Ledger {
    World *world;
    Db *db;
    char *path, *locks;
    gint64 runner;
    Lock *running;
};

Ledger *ledger_open(World *world, const char *state_dir, LedgerMode mode, GError **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);

    ledger->world = world;
    ledger->path = g_build_filename(state_dir, LEDGER_FILE, NULL);
    ledger->locks = g_build_filename(state_dir, LOCKS_FILE, NULL);
    if (mode == LEDGER_WRITE) {
        ledger->runner = LOCK_FIRST_RUNNER + world_random(world);
        ledger->running = world_try_lock(world, ledger->locks, ledger->runner, error);
        if (!ledger->running)
            return NULL;
    }
    ledger->db =
        mode == LEDGER_WRITE ? db_open(ledger->path, error) : db_open_copy(ledger->path, error);
    if (!ledger->db)
        return NULL;
    db_script(ledger->db, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL");
    return migrations_apply(ledger->db, ledger->path, error) ? g_steal_pointer(&ledger) : NULL;
}

void ledger_close(Ledger *ledger)
{
    if (ledger->running && ledger->db)
        db_set_aside_if_corrupt(ledger->db);
    db_close(ledger->db);
    g_clear_pointer(&ledger->running, lock_free);
    g_free(ledger->locks);
    g_free(ledger->path);
    g_free(ledger);
}

void ledger_begin(Ledger *ledger)
{
    db_begin(ledger->db, DB_WRITE);
}

gboolean ledger_commit(Ledger *ledger, GError **error)
{
    return db_commit(ledger->db, error);
}

static gint64 now_ms(const Ledger *ledger)
{
    return world_now_ms(ledger->world);
}

gboolean ledger_cluster_id(Ledger *ledger, char **id, GError **error)
{
    db_begin(ledger->db, DB_READ);

    sqlite3_stmt *rows = db_query(ledger->db, "SELECT value FROM meta WHERE key = 'cluster'", "");
    while (db_next(ledger->db, rows))
        *id = db_text(rows, 0);
    return db_commit(ledger->db, error);
}

gboolean ledger_bind(Ledger *ledger, const char *id, GError **error)
{
    g_autofree char *bound = NULL;

    if (!ledger_cluster_id(ledger, &bound, error))
        return FALSE;
    if (!bound) {
        ledger_begin(ledger);
        db_run(ledger->db, "INSERT OR IGNORE INTO meta VALUES ('cluster', ?)", "s", id);
        if (!ledger_commit(ledger, error) || !ledger_cluster_id(ledger, &bound, error))
            return FALSE;
    }
    return same(bound, id) ||
           fail_input(error,
                      "%s belongs to cluster id %s, not %s; set \"id: %s\" in cluster.yaml, "
                      "or give this cluster its own paths.state",
                      ledger->path, bound, id, bound);
}

static Batch *read_batch(Ledger *ledger, gint64 serial)
{
    Batch *batch = g_new0(Batch, 1);
    sqlite3_stmt *row = db_query(
        ledger->db,
        "SELECT id, cloud, location, nodeset, offer, offer_index, attempt, nodes, token, request,"
        "  operation, runner, created_ms, deadline_ms, answered_ms, settled_ms, doubtful"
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
        };
    batch->serial = serial;
    batch->attended =
        !batch->settled_ms && world_is_locked(ledger->world, ledger->locks, batch->runner);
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
        };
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

static gint64 read_time(Db *db, const char *key)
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
    if (!nodes) {
        records->recent_orphans =
            db_number(db, "SELECT count(*) FROM launch WHERE orphan AND retired_ms > ?", "i",
                      now_ms(ledger) - HOUR_MS);
        records->pass_ms = read_time(db, "pass_ms");
        records->watch_ms = read_time(db, "watch_ms");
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

gboolean ledger_date_debris(Ledger *ledger, GPtrArray *debris, GError **error)
{
    db_begin(ledger->db, DB_READ);
    EACH (Debris, each, debris)
        each->gone_ms = db_number(
            ledger->db,
            "SELECT min(coalesce(gone_ms, 0)) FROM launch JOIN batch ON batch = batch.serial"
            " WHERE node = ? AND id = ? AND cloud = ?",
            "sss", each->node, each->batch, each->cloud);
    return db_commit(ledger->db, error);
}

gboolean ledger_is_taken(Ledger *ledger, const char *node, const Records *records)
{
    return db_number(ledger->db,
                     "SELECT 1 FROM launch WHERE node = ?1 AND serial > ?2 AND state > 0"
                     " UNION ALL SELECT 1 FROM launch WHERE node = ?1 AND " LIVE,
                     "si", node, records->last_serial) != 0;
}

void ledger_add_batch(Ledger *ledger, Batch *batch)
{
    batch->runner = ledger->runner;
    batch->created_ms = now_ms(ledger);
    batch->serial =
        db_insert(ledger->db,
                  "INSERT INTO batch (id, cloud, location, nodeset, offer, offer_index, attempt, "
                  "nodes, token,"
                  "  runner, created_ms, deadline_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  "sssssiissiii", batch->id, batch->cloud, batch->location, batch->nodeset,
                  batch->offer, batch->offer_index, batch->attempt, batch->nodes, batch->token,
                  batch->runner, batch->created_ms, batch->deadline_ms);
}

void ledger_claim(Ledger *ledger, const Batch *batch, const char *node, const char *jobs)
{
    db_run(ledger->db, "INSERT INTO launch (batch, node, state, jobs) VALUES (?, ?, ?, ?)", "isns",
           batch->serial, node, LAUNCH_CLAIMED, jobs);
}

gboolean ledger_take_over(Ledger *ledger, const Batch *batch)
{
    return db_run(ledger->db,
                  "UPDATE batch SET runner = ?"
                  " WHERE serial = ? AND runner = ? AND settled_ms IS NULL",
                  "iii", ledger->runner, batch->serial, batch->runner);
}

/* A settled batch is never sent again, and its request is the bulk of its row. */
void ledger_save_batch(Ledger *ledger, const Batch *batch)
{
    db_run(ledger->db,
           "UPDATE batch SET request = ?, operation = ?, answered_ms = nullif(?, 0),"
           "  settled_ms = nullif(?, 0), doubtful = ? WHERE serial = ?",
           "ssiini", batch->settled_ms ? NULL : batch->request, batch->operation,
           batch->answered_ms, batch->settled_ms, batch->doubtful, batch->serial);
}

void ledger_note_machine(Ledger *ledger, const Launch *launch, const Instance *instance)
{
    db_run(ledger->db,
           "UPDATE launch SET ref = ?1, announced = announced AND address IS coalesce(?2, address),"
           "  address = coalesce(?2, address), seen_ms = coalesce(seen_ms, ?3), fault = 0,"
           "  state = CASE state WHEN ?4 THEN ?5 ELSE state END WHERE serial = ?6",
           "ssinni", instance->ref, instance->address, now_ms(ledger), LAUNCH_CLAIMED,
           LAUNCH_BOOTED, launch->serial);
}

void ledger_note_fault(Ledger *ledger, const Launch *launch, Fault fault, const char *cause)
{
    db_run(ledger->db, "UPDATE launch SET fault = ?, cause = ? WHERE serial = ?", "nsi", fault,
           cause, launch->serial);
}

void ledger_note_announced(Ledger *ledger, const Launch *launch, const char *address)
{
    db_run(ledger->db, "UPDATE launch SET announced = 1 WHERE serial = ? AND address = ?", "is",
           launch->serial, address);
}

void ledger_note_unaddressed(Ledger *ledger, const char *node)
{
    db_run(ledger->db, "UPDATE launch SET announced = 0 WHERE node = ? AND " OPEN, "s", node);
}

void ledger_note_pass(Ledger *ledger, gint64 watch_ms)
{
    db_run(ledger->db, "REPLACE INTO meta VALUES ('pass_ms', ?), ('watch_ms', ?)", "ii",
           now_ms(ledger), watch_ms);
}

/* TRUE the first time for each batch. */
static gboolean judge(Ledger *ledger, const Batch *batch)
{
    return db_run(ledger->db, "UPDATE batch SET judged = 1 WHERE serial = ? AND NOT judged", "i",
                  batch->serial);
}

void ledger_note_served(Ledger *ledger, const Launch *launch)
{
    if (!db_run(ledger->db,
                "UPDATE launch SET state = ?, served_ms = ? WHERE serial = ? AND state = ?", "niin",
                LAUNCH_SERVED, now_ms(ledger), launch->serial, LAUNCH_BOOTED))
        return;
    judge(ledger, launch->batch);
    db_run(ledger->db, "DELETE FROM breaker WHERE nodeset = ?", "s", launch->batch->nodeset);
}

void ledger_note_failed_boot(Ledger *ledger, const Launch *launch, const char *cause)
{
    const char *nodeset = launch->batch->nodeset;

    if (!nodeset || !judge(ledger, launch->batch))
        return;
    db_run(ledger->db, "INSERT OR IGNORE INTO breaker (nodeset) VALUES (?)", "s", nodeset);
    db_run(ledger->db,
           "UPDATE breaker SET failures = failures + 1, failed_ms = ?, node = ?, cause = ? WHERE "
           "nodeset = ?",
           "isss", now_ms(ledger), launch->node, cause, nodeset);
}

gboolean ledger_claim_probe(Ledger *ledger, const Breaker *breaker)
{
    return db_run(
        ledger->db,
        "UPDATE breaker SET probes = probes + 1, probed_ms = ? WHERE nodeset = ? AND probes = ?",
        "isi", now_ms(ledger), breaker->nodeset, breaker->probes);
}

gboolean ledger_is_unchanged(Ledger *ledger, const Launch *launch)
{
    return db_number(ledger->db, "SELECT state = ? FROM launch WHERE serial = ?", "ni",
                     launch->state, launch->serial) != 0;
}

void ledger_note_destroyed(Ledger *ledger, gint64 launch_serial)
{
    db_run(ledger->db, "UPDATE launch SET destroyed_ms = ? WHERE serial = ?", "ii", now_ms(ledger),
           launch_serial);
}

gboolean ledger_retire(Ledger *ledger, const Launch *launch, const char *why)
{
    gboolean stray = launch->state == LAUNCH_STRAY;

    if (!db_run(ledger->db,
                "UPDATE launch SET state = ?, retired_ms = ?, retired_why = ?, orphan = ?"
                " WHERE serial = ? AND state BETWEEN ? AND ?",
                "nisninn", LAUNCH_RETIRED, now_ms(ledger), why, stray, launch->serial,
                stray ? LAUNCH_STRAY : LAUNCH_CLAIMED, stray ? LAUNCH_STRAY : LAUNCH_SERVED))
        return FALSE;
    if (launch->fault && !launch->batch->doubtful)
        db_run(ledger->db,
               "UPDATE launch SET state = ?, gone_ms = retired_ms"
               " WHERE serial = ? AND ref IS NULL",
               "ni", LAUNCH_GONE, launch->serial);
    return TRUE;
}

void ledger_forget(Ledger *ledger, const Launch *launch)
{
    db_run(ledger->db, "UPDATE launch SET state = ?, gone_ms = ? WHERE serial = ? AND state = ?",
           "niin", LAUNCH_GONE, now_ms(ledger), launch->serial, launch->state);
}

static gint64 batch_of(Ledger *ledger, const Instance *instance)
{
    const char *id = instance->batch ? instance->batch : "";

    db_run(ledger->db,
           "INSERT OR IGNORE INTO batch (id, cloud, location, created_ms, deadline_ms,"
           "  settled_ms) VALUES (?1, ?2, ?3, ?4, ?4, ?4)",
           "sssi", id, instance->cloud, instance->location, now_ms(ledger));
    return db_number(ledger->db,
                     "SELECT serial FROM batch WHERE id = ? AND cloud = ? AND location = ?", "sss",
                     id, instance->cloud, instance->location);
}

gboolean ledger_record_stray(Ledger *ledger, const Instance *instance, gboolean unwanted)
{
    return db_run(ledger->db,
                  "INSERT INTO launch (batch, node, state, ref, address, seen_ms, unwanted)"
                  " SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7 WHERE NOT EXISTS (SELECT 1 FROM launch"
                  "  WHERE node = ?2 AND " OPEN " AND batch = ?1 AND coalesce(ref, ?4) = ?4)",
                  "isnssin", batch_of(ledger, instance), instance->node, LAUNCH_STRAY,
                  instance->ref, instance->address, now_ms(ledger), unwanted);
}

gboolean ledger_adopt(Ledger *ledger, const Instance *instance, gboolean serving,
                      gint64 deadline_ms)
{
    gint64 batch = batch_of(ledger, instance);

    if (!db_run(ledger->db,
                "UPDATE OR IGNORE launch SET state = ?, announced = ?, address = ?"
                " WHERE node = ? AND " OPEN " AND batch = ? AND ref = ? AND state = ?",
                "nnssisn", serving ? LAUNCH_SERVED : LAUNCH_BOOTED, serving, instance->address,
                instance->node, batch, instance->ref, LAUNCH_STRAY))
        return FALSE;
    db_run(ledger->db, "UPDATE batch SET deadline_ms = max(deadline_ms, ?) WHERE serial = ?", "ii",
           deadline_ms, batch);
    return TRUE;
}
