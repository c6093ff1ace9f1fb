#include "store/records.h"

#include "base/hostlist.h"
#include "store/tables.h"

#define GROUP_MEMORY_MS (30 * 24 * HOUR_MS)

/* Each list pairs a table's columns with a struct's fields. It makes both the SELECT and the code
 * that reads a row, so the two cannot drift apart. */
#define COLUMN_NAME(column, field) column ", "
#define TAKE_COLUMN(column, field) db_take(&rows, &(field));

/* clang-format off */
#define POWER_UP_COLUMNS(X)                 \
    X("members", power_up->members)         \
    X("together", power_up->together)       \
    X("zone", power_up->zone)               \
    X("job", power_up->job.id)              \
    X("user", power_up->job.user)           \
    X("account", power_up->job.account)     \
    X("started_ms", power_up->started_ms)   \
    X("queues_ms", power_up->queues_ms)     \
    X("time_limit_ms", power_up->time_limit_ms) \
    X("deadline_ms", power_up->deadline_ms)

#define BATCH_COLUMNS(X)                    \
    X("id", batch->id)                      \
    X("cloud", batch->cloud)                \
    X("location", batch->location)          \
    X("nodeset", batch->nodeset)            \
    X("offer", batch->offer)                \
    X("offer_index", batch->offer_index)    \
    X("zone", batch->zone)                  \
    X("digest", batch->digest)              \
    X("quota", batch->quota)                \
    X("spot", batch->spot)                  \
    X("warm", batch->restarts_instance)     \
    X("placement", batch->placement)        \
    X("attempt", batch->attempt)            \
    X("nodes", batch->nodes)                \
    X("token", batch->token)                \
    X("request", batch->request)            \
    X("pin", batch->host_key)               \
    X("operation", batch->operation)        \
    X("runner", batch->owner_lock)          \
    X("created_ms", batch->created_ms)      \
    X("queue_end_ms", batch->queue_end_ms)  \
    X("run_ms", batch->run_ms)              \
    X("jobs_end_ms", batch->jobs_end_ms)    \
    X("waits_for", batch->waits_for)        \
    X("cancelled", batch->cancelled_for)    \
    X("answered_ms", batch->answered_ms)    \
    X("settled_ms", batch->finished_ms)     \
    X("doubtful", batch->outcome_unknown)   \
    X("judged", batch->boot_counted)

#define LAUNCH_COLUMNS(X)                       \
    X("serial", launch->serial)                 \
    X("node", launch->node)                     \
    X("state", launch->state)                   \
    X("ref", launch->ref)                       \
    X("address", launch->address)               \
    X("announced", launch->address_set)         \
    X("unwanted", launch->found_powered_down)   \
    X("fault", launch->fault)                   \
    X("cause", launch->refusal.text)            \
    X("misfire", launch->join_error)            \
    X("jobs", launch->jobs)                     \
    X("seen_ms", launch->seen_ms)               \
    X("keyed_ms", launch->keyed_ms)             \
    X("served_ms", launch->registered_ms)       \
    X("idle_ms", launch->idle_ms)               \
    X("held_ms", launch->held_ms)               \
    X("retired_ms", launch->ended_ms)           \
    X("stopped_ms", launch->stopped_ms)         \
    X("destroyed_ms", launch->delete_sent_ms)   \
    X("gone_ms", launch->deleted_ms)

#define BREAKER_COLUMNS(X)              \
    X("nodeset", breaker->nodeset)      \
    X("failures", breaker->failures)    \
    X("probes", breaker->probes)        \
    X("failed_ms", breaker->failed_ms)  \
    X("probed_ms", breaker->probed_ms)  \
    X("node", breaker->node)

#define BACKOFF_COLUMNS(X)              \
    X("scope", backoff->scope)          \
    X("size", backoff->size)            \
    X("strikes", backoff->strikes)      \
    X("since_ms", backoff->since_ms)

#define RESERVATION_COLUMNS(X)              \
    X("active", reservation.is_active)      \
    X("start_ms", reservation.start_ms)     \
    X("end_ms", reservation.end_ms)         \
    X("prepaid", reservation.is_prepaid)

#define SELECT_LAUNCH "SELECT " LAUNCH_COLUMNS(COLUMN_NAME) \
    "end_cause_id, retired_why, stopper, batch, power_up FROM launch "
/* clang-format on */

/* One reading, in which launches that share a batch or a power-up share its struct. */
typedef struct {
    Ledger *ledger;
    Records *records;
    GHashTable *batches, *power_ups; /* by serial and by id */
} Reader;

static Reader reader_begin(Ledger *ledger)
{
    db_begin(ledger->db, DB_READ);
    return (Reader){
        .ledger = ledger,
        .records = records_new(),
        .batches = g_hash_table_new(g_int64_hash, g_int64_equal),
        .power_ups = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
}

static Records *reader_finish(Reader *reader, GError **error)
{
    g_autoptr(Records) records = reader->records;

    g_hash_table_unref(reader->batches);
    g_hash_table_unref(reader->power_ups);
    return db_commit(reader->ledger->db, error) ? g_steal_pointer(&records) : NULL;
}

/* From two columns: its id, and its text. */
static Cause take_cause(DbRows *rows)
{
    const char *id = db_text(rows);

    return cause_from_stored(id, db_text(rows));
}

static PowerUp *read_power_up(Reader *reader, gint64 id)
{
    PowerUp *power_up = g_hash_table_lookup(reader->power_ups, &id);

    if (power_up)
        return power_up_ref(power_up);

    DbRows rows =
        db_query(reader->ledger->db,
                 "SELECT " POWER_UP_COLUMNS(COLUMN_NAME) "id FROM power_up WHERE id = ?", id);

    power_up = power_up_new(0, 0);
    power_up->id = id;
    while (db_next(&rows)) {
        POWER_UP_COLUMNS(TAKE_COLUMN)
    }
    if (power_up->together && power_up->members) {
        g_autoptr(Hostlist) members = hostlist_parse(power_up->members, NULL);

        power_up->size = members ? hostlist_count(members) : 1;
    }
    g_hash_table_insert(reader->power_ups, &power_up->id, power_up);
    return power_up;
}

static gboolean is_alive(const Reader *reader, gint64 owner_lock)
{
    return world_is_locked(reader->ledger->world, reader->ledger->locks, owner_lock);
}

/* Its owner is at work until the outcome is known, and after that while it pushes the key. */
static gboolean may_have_owner(const Reader *reader, const Batch *batch)
{
    return !batch->finished_ms ||
           (batch->host_key && now_ms(reader->ledger) < batch->power_up->deadline_ms);
}

static Batch *read_batch(Reader *reader, gint64 serial)
{
    Batch *batch = g_hash_table_lookup(reader->batches, &serial);
    gint64 power_up = 0, deadline_ms = 0;

    if (batch)
        return batch;

    DbRows rows = db_query(
        reader->ledger->db,
        "SELECT " BATCH_COLUMNS(COLUMN_NAME) "power_up, deadline_ms FROM batch WHERE serial = ?",
        serial);

    batch = g_new0(Batch, 1);
    batch->serial = serial;
    while (db_next(&rows)) {
        BATCH_COLUMNS(TAKE_COLUMN)
        power_up = db_integer(&rows);
        deadline_ms = db_integer(&rows);
    }
    /* An orphan's batch was part of no power-up that this ledger knows. */
    if (power_up)
        batch->power_up = read_power_up(reader, power_up);
    else
        batch->power_up = power_up_new(batch->created_ms, deadline_ms - batch->created_ms);
    batch->owner_alive = may_have_owner(reader, batch) && is_alive(reader, batch->owner_lock);
    g_hash_table_insert(reader->batches, &batch->serial, batch);
    g_ptr_array_add(reader->records->batches, batch);
    return batch;
}

/* Of SELECT_LAUNCH. */
static void read_launches(Reader *reader, DbRows rows)
{
    while (db_next(&rows)) {
        Launch *launch = g_new0(Launch, 1);

        LAUNCH_COLUMNS(TAKE_COLUMN)
        launch->refusal.code = fault_cause_code(launch->fault);
        launch->end_cause = take_cause(&rows);

        gint64 stopper = db_integer(&rows);
        gint64 batch = db_integer(&rows);
        gint64 adopted_in = db_integer(&rows);

        launch->kept_stopped = stopper != 0;
        launch->stopper_alive = stopper && !launch->stopped_ms && is_alive(reader, stopper);
        launch->batch = read_batch(reader, batch);
        launch->power_up =
            adopted_in ? read_power_up(reader, adopted_in) : power_up_ref(launch->batch->power_up);
        g_ptr_array_add(reader->records->launches, launch);
    }
}

static void read_breakers(Db *db, Records *records)
{
    DbRows rows =
        db_query(db, "SELECT " BREAKER_COLUMNS(COLUMN_NAME) "cause_id, cause FROM breaker");

    while (db_next(&rows)) {
        Breaker *breaker = g_new(Breaker, 1);

        BREAKER_COLUMNS(TAKE_COLUMN)
        breaker->cause = take_cause(&rows);
        g_ptr_array_add(records->breakers, breaker);
    }
}

static void read_backoffs(Db *db, Records *records)
{
    DbRows rows = db_query(db, "SELECT " BACKOFF_COLUMNS(COLUMN_NAME) "cause_id, cause FROM rest");

    while (db_next(&rows)) {
        Backoff *backoff = g_new(Backoff, 1);

        BACKOFF_COLUMNS(TAKE_COLUMN)
        backoff->cause = take_cause(&rows);
        g_ptr_array_add(records->backoffs, backoff);
    }
}

static void read_reservations(Db *db, Records *records)
{
    DbRows rows =
        db_query(db, "SELECT " RESERVATION_COLUMNS(COLUMN_NAME) "read_ms, digest FROM reservation");

    while (db_next(&rows)) {
        Reservation reservation;

        RESERVATION_COLUMNS(TAKE_COLUMN)

        gint64 read_ms = db_integer(&rows);

        records_put_reservation(records, db_text(&rows), &reservation, read_ms);
    }
}

static gint64 read_meta(Db *db, const char *key)
{
    return db_number(db, "SELECT value FROM meta WHERE key = ?", key);
}

/* What only a pass over every node needs. */
static void read_everything(Reader *reader)
{
    Db *db = reader->ledger->db;
    Records *records = reader->records;
    gint64 present_ms = now_ms(reader->ledger);

    records->recent_orphans = db_number(
        db, "SELECT count(*) FROM launch WHERE orphan AND retired_ms > ? AND end_cause_id IS NOT ?",
        present_ms - HOUR_MS, cause_info(CAUSE_TWIN)->id);
    records->has_groups = present_ms - read_meta(db, "group_ms") < GROUP_MEMORY_MS;
    records->pass_ms = read_meta(db, "pass_ms");
    records->watch_ms = read_meta(db, "watch_ms");
    records->takeover = (Takeover){
        .started_ms = read_meta(db, "slurmctld_started_ms"),
        .rank = read_meta(db, "slurmctld_rank"),
        .earliest_ms = read_meta(db, "takeover_earliest_ms"),
        .latest_ms = read_meta(db, "takeover_latest_ms"),
        .found_ms = read_meta(db, "takeover_found_ms"),
        .seen_ms = read_meta(db, "slurmctld_seen_ms"),
    };
    records->returned_ms = read_meta(db, "returned_ms");
    read_launches(reader, db_query(db, SELECT_LAUNCH "INDEXED BY open_launches WHERE " OPEN));
}

static void read_suspensions(Db *db, Records *records)
{
    records->mode = (Mode)read_meta(db, "mode");
    read_breakers(db, records);
    read_backoffs(db, records);
}

Records *ledger_read(Ledger *ledger, const GPtrArray *nodes, GError **error)
{
    Db *db = ledger->db;
    Reader reader = reader_begin(ledger);
    Records *records = reader.records;

    records->last_serial = db_number(db, "SELECT max(serial) FROM launch");
    records->good_ms = read_meta(db, "good_ms");
    read_suspensions(db, records);
    read_reservations(db, records);
    if (!nodes)
        read_everything(&reader);
    EACH (const char, node, nodes)
        read_launches(&reader, db_query(db, SELECT_LAUNCH "WHERE node = ? AND " OPEN, node));
    return reader_finish(&reader, error);
}

gboolean ledger_reread_suspensions(Ledger *ledger, Records *records, GError **error)
{
    g_ptr_array_set_size(records->breakers, 0);
    g_ptr_array_set_size(records->backoffs, 0);
    db_begin(ledger->db, DB_READ);
    read_suspensions(ledger->db, records);
    return db_commit(ledger->db, error);
}

Records *ledger_read_batch(Ledger *ledger, gint64 serial, GError **error)
{
    Reader reader = reader_begin(ledger);

    read_launches(
        &reader,
        db_query(ledger->db, SELECT_LAUNCH "WHERE batch = ? AND " OPEN " ORDER BY serial", serial));
    return reader_finish(&reader, error);
}

GArray *ledger_read_live_batches(Ledger *ledger, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GArray) serials = g_array_sized_new(FALSE, FALSE, sizeof(gint64), nodes->len);

    db_begin(ledger->db, DB_READ);
    EACH (const char, node, nodes) {
        gint64 serial =
            db_number(ledger->db, "SELECT batch FROM launch WHERE node = ? AND " LIVE, node);

        g_array_append_val(serials, serial);
    }
    return db_commit(ledger->db, error) ? g_steal_pointer(&serials) : NULL;
}

Records *ledger_read_history(Ledger *ledger, const char *node, GError **error)
{
    Reader reader = reader_begin(ledger);

    read_launches(
        &reader, db_query(ledger->db,
                          "WITH recent AS (SELECT launch.serial AS own,"
                          "    coalesce(launch.power_up, batch.power_up, -launch.serial) AS part_of"
                          "  FROM launch JOIN batch ON batch = batch.serial"
                          "  WHERE node = ? ORDER BY launch.serial DESC LIMIT 300) " SELECT_LAUNCH
                          "JOIN recent ON serial = own"
                          " WHERE " OPEN
                          " OR part_of = (SELECT part_of FROM recent ORDER BY own DESC LIMIT 1)"
                          " ORDER BY serial",
                          node));
    return reader_finish(&reader, error);
}

char *ledger_node_of_job(Ledger *ledger, const char *job)
{
    char *node = NULL;

    db_begin(ledger->db, DB_READ);

    DbRows rows =
        db_query(ledger->db,
                 "SELECT node FROM launch WHERE instr(',' || jobs || ',', ',' || ? || ',')"
                 " ORDER BY serial DESC LIMIT 1",
                 job);

    while (db_next(&rows))
        db_take(&rows, &node);
    db_commit(ledger->db, NULL);
    return node;
}

static gint64 date_part(Db *db, const Leftover *part)
{
    return db_number(
        db,
        "SELECT min(coalesce(gone_ms, 0)) FROM launch JOIN batch ON batch = batch.serial"
        " WHERE node = ? AND id = ? AND cloud = ?",
        part->node, part->batch, part->cloud);
}

/* A group is ours by its name alone. So one that no open launch uses has been unused for ever, even
 * if the ledger has never heard of it. */
static gint64 date_group(Db *db, const Leftover *group)
{
    gint64 is_used = db_number(db,
                               "SELECT 1 FROM launch INDEXED BY open_launches"
                               " JOIN batch ON batch = batch.serial WHERE " OPEN
                               " AND (placement = ? OR id = ?)",
                               group->node, group->batch);

    return is_used ? 0 : 1;
}

gboolean ledger_date_leftovers(Ledger *ledger, GPtrArray *leftovers, GError **error)
{
    db_begin(ledger->db, DB_READ);
    EACH (Leftover, leftover, leftovers)
        leftover->unused_ms =
            leftover->is_group ? date_group(ledger->db, leftover) : date_part(ledger->db, leftover);
    return db_commit(ledger->db, error);
}

void ledger_note_pass(Ledger *ledger, gint64 watch_ms)
{
    db_run(ledger->db, "REPLACE INTO meta VALUES ('pass_ms', ?), ('watch_ms', ?)", now_ms(ledger),
           watch_ms);
}

void ledger_note_good_pass(Ledger *ledger)
{
    db_run(ledger->db, "REPLACE INTO meta VALUES ('good_ms', ?)", now_ms(ledger));
}

void ledger_note_takeover(Ledger *ledger, const Takeover *takeover)
{
    db_run(ledger->db,
           "REPLACE INTO meta VALUES ('slurmctld_started_ms', ?), ('slurmctld_rank', ?),"
           " ('takeover_earliest_ms', ?), ('takeover_latest_ms', ?),"
           " ('takeover_found_ms', ?), ('slurmctld_seen_ms', ?)",
           takeover->started_ms, takeover->rank, takeover->earliest_ms, takeover->latest_ms,
           takeover->found_ms, takeover->seen_ms);
}

void ledger_note_returned(Ledger *ledger, gint64 returned_ms)
{
    db_run(ledger->db, "REPLACE INTO meta VALUES ('returned_ms', ?)", returned_ms);
}
