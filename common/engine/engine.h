/* engine.h - what the stages of a pass share. Private to engine/.
 *
 * A program has one thread. Its tasks take turns, and give way only in calls that are said to
 * yield, so nothing here needs a lock. */
#pragma once
#include "cloud/calls.h"
#include "engine/options.h"
#include "slurm/slurm.h"
#include "store/ledger.h"

enum {
    ENGINE_WIDTH = 32 /* calls under way at once */
};

typedef struct Engine Engine;

struct Engine {
    const Config *config;
    const PassOptions *options;
    World *world;
    Ledger *ledger;
    GError *unwritable;    /* if set, the ledger is only a copy, and this is why */
    gboolean has_no_state; /* the state directory is gone */
    gint64 first_pass_ms;  /* set once a pass could not be noted in the ledger */
    Slurm *slurm;
    Slurmctld slurmctld;
    Calls *calls;
    gboolean may_block; /* it may wait on the clouds' operations, which slurmsync never does */
    ExitStatus status;

    /* The tasks that acting on a plan has started. */
    TaskGroup *work;
    guint open_batches;   /* those that have no outcome yet */
    GPtrArray *unsent;    /* the BatchRuns that have yet to send their first request */
    GArray *deletes_sent; /* serials of launches whose deletes were accepted, not yet saved */
    GHashTable *pushes;   /* a launch's serial -> Push, while it waits for the key; or NULL */

    /* What those tasks leave for a follow-up. */
    GPtrArray *follow_ups; /* names of nodes whose launches have an outcome for the planner */
    gboolean has_refusal;  /* one of those outcomes is a failure */

    GString *gauges; /* slurmsync's metrics, as of its latest reading; or NULL */

    /* While some clouds are slow to list their instances, slurmsync makes rounds without them. */
    void (*round_without_slow_clouds)(Engine *engine); /* or NULL */
    GHashTable *slow_clouds;                           /* their names, during such a round */
};

/* Logs a failure, after which the pass goes on with whatever else it can do. */
void engine_fail(Engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Commits the ledger's transaction, and logs a failure. */
void engine_commit(Engine *engine);

/* Logs one line for all the nodes that share an action. */
void engine_log_actions(Engine *engine, const GPtrArray *actions, PassKind pass);

/* Has the planner look again at the nodes of a hostlist. The nodes of one job are planned for
 * together, whichever batch each of them is in. */
void engine_ask_for_follow_up(Engine *engine, const PowerUp *power_up, const char *hostlist,
                              gboolean was_refused);

gint64 engine_now_ms(const Engine *engine);
