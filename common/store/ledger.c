/* The journal is a rollback journal: WAL needs shared memory, and the SQLite of our oldest
 * distributions can corrupt it when separate processes write and checkpoint together. */
#include "base/error.h"
#include "store/layout.h"
#include "store/migrations.h"
#include "store/tables.h"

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
    if (mode == LEDGER_READ && g_file_test(ledger->path, G_FILE_TEST_EXISTS)) {
        ledger->db = db_open(ledger->path, NULL);
        if (ledger->db && migrations_are_done(ledger->db))
            return g_steal_pointer(&ledger);
        db_close(ledger->db);
    }
    ledger->db =
        mode == LEDGER_WRITE ? db_open(ledger->path, error) : db_open_copy(ledger->path, error);
    if (!ledger->db)
        return NULL;
    db_script(ledger->db, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;"
                          " PRAGMA secure_delete = ON");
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
    g_clear_pointer(&ledger->tariffs, tariffs_free);
    return db_commit(ledger->db, error);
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
    batch->serial = db_insert(
        ledger->db,
        "INSERT INTO batch (id, cloud, location, nodeset, offer, offer_index, attempt, nodes,"
        "  token, runner, created_ms, deadline_ms, zone, digest, quota, spot, warm, gang, anchor,"
        "  placement, job) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "sssssiissiiisssnnssss", batch->id, batch->cloud, batch->location, batch->nodeset,
        batch->offer, batch->offer_index, batch->attempt, batch->nodes, batch->token, batch->runner,
        batch->created_ms, batch->deadline_ms, batch->zone, batch->digest, batch->quota,
        batch->spot, batch->warm, batch->gang, batch->anchor, batch->placement, batch->job);
    if (batch->placement)
        db_run(ledger->db, "REPLACE INTO meta VALUES ('group_ms', ?)", "i", batch->created_ms);
}

void ledger_claim(Ledger *ledger, const Batch *batch, const char *node, const char *jobs,
                  const char *ref)
{
    db_run(ledger->db, "INSERT INTO launch (batch, node, state, jobs, ref) VALUES (?, ?, ?, ?, ?)",
           "isnss", batch->serial, node, LAUNCH_CLAIMED, jobs, ref);
}

gboolean ledger_take_over(Ledger *ledger, const Batch *batch)
{
    return db_run(ledger->db,
                  "UPDATE batch SET runner = ?"
                  " WHERE serial = ? AND runner = ? AND settled_ms IS NULL",
                  "iii", ledger->runner, batch->serial, batch->runner);
}

/* A settled batch is never sent again, and its request may hold a host key. */
void ledger_save_batch(Ledger *ledger, const Batch *batch)
{
    db_run(ledger->db,
           "UPDATE batch SET request = ?, operation = ?, answered_ms = nullif(?, 0),"
           "  settled_ms = nullif(?, 0), doubtful = ?, pin = ? WHERE serial = ?",
           "ssiinsi", batch->settled_ms ? NULL : batch->request, batch->operation,
           batch->answered_ms, batch->settled_ms, batch->doubtful, batch->pin, batch->serial);
}

void ledger_note_machine(Ledger *ledger, const Launch *launch, const Instance *instance)
{
    db_run(ledger->db,
           "UPDATE launch SET ref = ?1, announced = announced AND address IS coalesce(?2, address),"
           "  address = coalesce(?2, address), seen_ms = coalesce(seen_ms, ?3),"
           "  fault = CASE fault WHEN ?7 THEN 0 ELSE fault END,"
           "  state = CASE state WHEN ?4 THEN ?5 ELSE state END WHERE serial = ?6",
           "ssinnin", instance->ref, instance->address, now_ms(ledger), LAUNCH_CLAIMED,
           LAUNCH_BOOTED, launch->serial, launch->fault);
}

void ledger_note_fault(Ledger *ledger, const Launch *launch, Fault fault, const char *cause)
{
    db_run(ledger->db, "UPDATE launch SET fault = ?, cause = ? WHERE serial = ?", "nsi", fault,
           cause, launch->serial);
}

void ledger_note_push(Ledger *ledger, gint64 launch_serial, const char *misfire)
{
    db_run(ledger->db,
           "UPDATE launch SET keyed_ms = nullif(?, 0), misfire = ? WHERE serial = ? AND keyed_ms "
           "IS NULL",
           "isi", misfire ? 0 : now_ms(ledger), misfire, launch_serial);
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

void ledger_note_good_pass(Ledger *ledger)
{
    db_run(ledger->db, "REPLACE INTO meta VALUES ('good_ms', ?)", "i", now_ms(ledger));
}

void ledger_set_mode(Ledger *ledger, Mode mode)
{
    db_run(ledger->db, "REPLACE INTO meta VALUES ('mode', ?)", "n", mode);
}

gboolean ledger_hold(Ledger *ledger, const char *node, gint64 until_ms)
{
    return db_run(ledger->db,
                  "UPDATE launch SET held_ms = ?1, held_from_ms = coalesce(held_from_ms, ?2)"
                  " WHERE node = ?3 AND " LIVE " AND ref IS NOT NULL AND (?1 OR held_ms > ?2)",
                  "iis", until_ms, now_ms(ledger), node);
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

void ledger_note_idle(Ledger *ledger, const Launch *launch, gboolean idle)
{
    db_run(ledger->db, "UPDATE launch SET idle_ms = ? WHERE serial = ?", "ii",
           idle ? now_ms(ledger) : 0, launch->serial);
}

void ledger_park(Ledger *ledger, const Launch *launch)
{
    db_run(ledger->db, "UPDATE launch SET stopper = ? WHERE serial = ?", "ii", ledger->runner,
           launch->serial);
}

void ledger_note_stopped(Ledger *ledger, const Launch *launch)
{
    db_run(ledger->db, "UPDATE launch SET stopped_ms = ? WHERE serial = ?", "ii", now_ms(ledger),
           launch->serial);
}

gboolean ledger_unpark(Ledger *ledger, const Launch *launch)
{
    return db_run(ledger->db,
                  "UPDATE launch SET stopper = NULL WHERE serial = ? AND stopper AND " OPEN, "i",
                  launch->serial);
}

void ledger_forget(Ledger *ledger, const Launch *launch, const char *nodeset, double guess)
{
    if (db_run(ledger->db,
               "UPDATE launch SET state = ?, gone_ms = ? WHERE serial = ? AND state = ?", "niin",
               LAUNCH_GONE, now_ms(ledger), launch->serial, launch->state))
        ledger_close_account(ledger, launch->serial, nodeset, guess);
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
                  "  WHERE node = ?2 AND " OPEN " AND coalesce(ref = ?4, batch = ?1))",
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
