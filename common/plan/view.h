/* view.h - everything that the planner is told: the ledger, the clouds' listings and Slurm.
 *
 * The rules are safe only if those three were read in that order. A launch that was recorded before
 * Slurm said "powered down" belongs to a power cycle that is over, however long the reader has
 * stalled since, so its instance can be deleted without harm to a later job. */
#pragma once
#include "config/config.h"
#include "model/job.h"
#include "model/listing.h"
#include "model/maintenance.h"
#include "model/node.h"
#include "model/records.h"
#include "plan/budget.h"

typedef enum {
    PASS_POWER,           /* resume or suspend: Slurm has just called, for these nodes */
    PASS_POWER_FOLLOW_UP, /* the same program, after a create call has ended */
    PASS_SYNC,            /* slurmsync: every node, and the clouds' listings */
    PASS_SYNC_FOLLOW_UP,  /* slurmsync, after a create call has ended */
} PassKind;

typedef struct {
    PassKind pass;
    const Config *config;
    gint64 now_ms; /* from before the clouds and Slurm were read, or a stall would age them */
    const GPtrArray *nodes; /* the names to look at; in PASS_SYNC, every configured one */
    gboolean confirmed; /* the administrator has lifted the limits on orphans and silent nodes */
    gboolean forced;    /* a teardown may end running jobs */

    Slurmctld slurmctld;
    gint64 first_pass_ms;  /* when this program, which repeats its pass, began the first; or 0 */
    gboolean has_no_state; /* the state directory is gone, so the ledger is this program's alone */

    const Records *records;
    const Listing *listing; /* NULL but in PASS_SYNC */
    const Snapshot *slurm;

    /* Each of these may be NULL. */
    const Spending *spending;  /* if there is a budget */
    GHashTable *account_spend; /* from amounts_new(), if accounts have budgets */
    GHashTable *addresses;     /* NodeAddr, for the nodes of queries_contested_nodes() */
    GHashTable *boots;         /* Launch -> Boot, for those of queries_consoles() */
    const Jobs *jobs;          /* of the nodes that need an instance */
    const Jobs *jobs_at_risk;  /* of the nodes of queries_nodes_at_risk() */
    GHashTable *boot_times;    /* Slurm's BootTime, for queries_unregistered_nodes(); read first */
    GPtrArray *maintenances;   /* ours in Slurm, in PASS_SYNC; read before the ledger */
} View;

/* The time since `then_ms`. If that lies in the future, the clock has been set back since, and the
 * age is taken to be longer than any wait. */
gint64 view_age_ms(const View *view, gint64 then_ms);

/* `launch` may be NULL. */
gboolean view_is_held(const View *view, const Launch *launch);

/* The longest time between two slurmsync passes that is not a gap. */
gint64 view_longest_gap_ms(const View *view);

/* Since when this ledger is known to have seen all that happened. After a gap in the passes it may
 * be a restored copy, and lack instances that no listing shows yet. */
gint64 view_watch_start_ms(const View *view);

/* Whether slurmsync has made no good pass for a while. */
gboolean view_sync_is_late(const View *view);

/* Only for PASS_SYNC. */
Takeover view_takeover(const View *view);

/* "state=resume" marks a node that was DOWN or drained as NOT_RESPONDING, until it next boots or is
 * powered down. Slurm 22.05 and 24.11 stop scheduling such a node whenever they read slurm.conf.
 * This says whether that may have happened since slurmsync last returned those nodes to service. */
gboolean view_may_have_unscheduled_nodes(const View *view);
