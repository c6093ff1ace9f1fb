/* ledger.h - the durable record of every launch, shared by all programs.
 *
 * Each change names the state that it starts from, so one that was planned from a stale reading
 * does nothing. Changes go between ledger_begin() and ledger_commit(), which reports any failure;
 * never yield between the two. */
#pragma once
#include "model/demand.h"
#include "model/instance.h"
#include "model/job.h"
#include "model/launch.h"
#include "model/life.h"
#include "world/world.h"

typedef struct Ledger Ledger;

typedef enum {
    LEDGER_WRITE,   /* created or migrated as needed, and set aside if it proves corrupt */
    LEDGER_INSPECT, /* the file is left as it is, and a missing one reads as empty */
    LEDGER_READ, /* the same, but with no copy unless it must be migrated, so nothing may be written
                  */
} LedgerMode;

Ledger *ledger_open(World *world, const char *state_dir, LedgerMode mode, GError **error);
void ledger_close(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_close)

/* `id` is NULL if the ledger is new. */
gboolean ledger_cluster_id(Ledger *ledger, char **id, GError **error);

/* Marks a new ledger as this cluster's, and refuses another cluster's. */
gboolean ledger_bind(Ledger *ledger, const char *id, GError **error);

/* The launches of `nodes`, or of all nodes if that is NULL. */
Records *ledger_read(Ledger *ledger, const GPtrArray *nodes, GError **error);

/* The launches of a node's latest power-up, gone or not. */
Records *ledger_read_history(Ledger *ledger, const char *node, GError **error);
/* The node that was last launched for a job, or NULL. */
char *ledger_node_of_job(Ledger *ledger, const char *job);

/* Each launch that was billed or refused between two times, oldest first. */
typedef void (*LifeFunc)(const Life *life, void *data);
gboolean ledger_each_life(Ledger *ledger, gint64 from_ms, gint64 to_ms, LifeFunc take, void *data,
                          GError **error);

/* Of Charge, with one for what each node set has spent this month on machines that are gone. The
 * second is for inside a transaction. */
GPtrArray *ledger_read_charges(Ledger *ledger, GError **error);
GPtrArray *ledger_charges(Ledger *ledger);

/* Each counter, and each pool's `replicas` and `wanted`. `labels` are values joined by line breaks.
 */
typedef void (*CounterFunc)(const char *name, const char *labels, gint64 value, void *data);
gboolean ledger_each_counter(Ledger *ledger, CounterFunc take, void *data, GError **error);

/* Fills in `gone_ms` of each Debris. */
gboolean ledger_date_debris(Ledger *ledger, GPtrArray *debris, GError **error);

/* The caller frees `memory->idle`, whatever the result. */
gboolean ledger_recall_pool(Ledger *ledger, const char *pool, gint64 window_ms, Memory *memory,
                            GError **error);

void ledger_begin(Ledger *ledger);
gboolean ledger_commit(Ledger *ledger, GError **error);

/* Whether a node has a live launch, or has had one since `records` were read. */
gboolean ledger_is_taken(Ledger *ledger, const char *node, const Records *records);

/* Sets batch->serial, and makes this program its runner until the ledger is closed. */
void ledger_add_batch(Ledger *ledger, Batch *batch);

/* `ref` is NULL unless the batch is warm. */
void ledger_claim(Ledger *ledger, const Batch *batch, const char *node, const char *jobs,
                  const char *ref);

/* Becomes the runner of a batch whose runner has ended, unless another program just has. */
gboolean ledger_take_over(Ledger *ledger, const Batch *batch);

/* Saves the request, the operation and the outcome. */
void ledger_save_batch(Ledger *ledger, const Batch *batch);

void ledger_note_machine(Ledger *ledger, const Launch *launch, const Instance *instance);
void ledger_note_fault(Ledger *ledger, const Launch *launch, Fault fault, const char *cause);
/* That the key was delivered, or why it never will be. */
void ledger_note_push(Ledger *ledger, gint64 launch_serial, const char *misfire);
void ledger_note_announced(Ledger *ledger, const Launch *launch, const char *address);
void ledger_note_served(Ledger *ledger, const Launch *launch);
void ledger_note_destroyed(Ledger *ledger, gint64 launch_serial);
void ledger_note_unaddressed(Ledger *ledger, const char *node);
void ledger_note_pass(Ledger *ledger, gint64 watch_ms);
void ledger_note_idle(Ledger *ledger, const Launch *launch, gboolean idle);

void ledger_note_good_pass(Ledger *ledger);
void ledger_set_mode(Ledger *ledger, Mode mode);
/* FALSE if the node has no machine, or with an `until_ms` of 0, no hold to end. */
gboolean ledger_hold(Ledger *ledger, const char *node, gint64 until_ms);
/* Forgets its failed boots, and these offers' refusals. */
void ledger_reset_breaker(Ledger *ledger, const char *nodeset, const GPtrArray *offers);
void ledger_note_price(Ledger *ledger, const char *nodeset, const char *digest, double hourly);
/* From every job that Slurm still remembers. */
void ledger_note_work(Ledger *ledger, const Jobs *jobs);
void ledger_count_up(Ledger *ledger, const char *name, const char *labels, gint64 amount);
/* Drops some of what was over before then, so that no pass takes long. */
void ledger_prune(Ledger *ledger, gint64 before_ms);

/* That a pool should have so many replicas for this moment alone. */
void ledger_note_wish(Ledger *ledger, const char *pool, gint64 replicas);
void ledger_note_pool(Ledger *ledger, const char *pool, gint64 replicas, gint64 wanted,
                      GHashTable *idle);

/* That so many machines cannot be had together, and that so many could. */
void ledger_note_refusal(Ledger *ledger, const Batch *batch, const char *scope, gint64 size,
                         const char *cause);
void ledger_note_supply(Ledger *ledger, const Batch *batch, gint64 size);

/* For a launch that has just been retired: this program is the one to stop its machine. */
void ledger_park(Ledger *ledger, const Launch *launch);
void ledger_note_stopped(Ledger *ledger, const Launch *launch);

/* Takes a stopped machine, to start it or to delete it. FALSE if another program has. */
gboolean ledger_unpark(Ledger *ledger, const Launch *launch);

/* Counts once for a batch, and not at all if any of its machines has served. */
void ledger_note_failed_boot(Ledger *ledger, const Launch *launch, const char *cause);

/* FALSE if another program has taken this probe, or the breaker has been reset. */
gboolean ledger_claim_probe(Ledger *ledger, const Breaker *breaker);

/* Whether it has advanced no further than when it was read. */
gboolean ledger_is_unchanged(Ledger *ledger, const Launch *launch);

/* FALSE if it had been retired or adopted meanwhile. A launch that was clearly refused has no
 * machine to wait for, and is gone at once. */
gboolean ledger_retire(Ledger *ledger, const Launch *launch, const char *why);
/* One with no price of its own goes into the month's spend of `nodeset`, at `guess` an hour. */
void ledger_forget(Ledger *ledger, const Launch *launch, const char *nodeset, double guess);

/* FALSE if a launch, however new, accounts for the instance. */
gboolean ledger_record_stray(Ledger *ledger, const Instance *instance, gboolean unwanted);

/* Makes a stray its node's live launch, unless the node has one. */
gboolean ledger_adopt(Ledger *ledger, const Instance *instance, gboolean serving,
                      gint64 deadline_ms);
