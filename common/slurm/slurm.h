/* slurm.h - Slurm, through its commands. libslurm changes with every release; the commands let
 * one binary serve 22.05 to 26.05. Everything here that takes a Slurm yields. */
#pragma once
#include "model/demand.h"
#include "model/job.h"
#include "model/node.h"
#include "model/slurmctld.h"
#include "world/world.h"

/* A program can stall, and a ledger can be replaced behind it. What rests on a reading of Slurm
 * that is older than this is left for the next pass to plan anew. */
#define SLURM_FRESH_MS (15 * SECOND_MS)

typedef struct Slurm Slurm;

/* `conf` is the slurm.conf to use, or NULL for Slurm's own default. */
Slurm *slurm_new(World *world, const char *bin_dir, const char *conf);
void slurm_free(Slurm *slurm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slurm, slurm_free)

/* $SLURM_CONF, else the slurm.conf beside config.yaml, else NULL. */
char *slurm_conf_for(const char *config_path);

/* How long each command may take. */
void slurm_set_timeout(Slurm *slurm, gint64 timeout_ms);

/* 2205 for "22.05.8", or 0 for text that is no version. */
int slurm_parse_version(const char *text);
gboolean slurm_read_version(World *world, const char *bin_dir, int *version, GError **error);

typedef struct {
    char *cluster;
    char *first;           /* the first SlurmctldHost, as NAME or NAME(ADDRESS) */
    Slurmctld slurmctld;   /* the one that answered */
    GPtrArray *hosts;      /* short names; empty unless there is a backup */
    GPtrArray *silent;     /* those of them that do not answer */
    const char *in_charge; /* the first of them that answers, or NULL */
} Controllers;

void controllers_clear(Controllers *controllers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Controllers, controllers_clear)

/* The text of "scontrol show config", and one setting of it, or NULL. */
char *slurm_read_settings(Slurm *slurm, GError **error);
char *slurm_setting(const char *text, const char *name);

/* A short job on one node, submitted as the user that this process is. */
typedef struct {
    const char *node, *partition;
    const char *account, *qos; /* or NULL, for the user's defaults */
    const char *command;       /* for sh */
} Submission;

/* What the command prints. */
char *slurm_run_job(Slurm *slurm, const Submission *job, GError **error);
/* Whether Slurm would accept the job. It starts nothing, and powers no node up. */
gboolean slurm_test_job(Slurm *slurm, const Submission *job, GError **error);

gboolean slurm_read_controllers(Slurm *slurm, Controllers *controllers, GError **error);

/* Whether `host` is a controller, and another one is in charge. */
gboolean controllers_has_standby(const Controllers *controllers, const char *host);

/* The whole answer or an error. It covers at least `nodes`, or every node if that is NULL. */
Snapshot *slurm_read_nodes(Slurm *slurm, const GPtrArray *nodes, GError **error);

/* The nodes of `partitions`, which have commas between. */
Snapshot *slurm_read_partitions(Slurm *slurm, const char *partitions, GError **error);

/* Each node's NodeAddr, by name. For a few nodes: the cost grows with their square. */
GHashTable *slurm_read_addresses(Slurm *slurm, const GPtrArray *nodes, GError **error);

/* By name, as times_new(): when each node's slurmd last said that it had booted, if one ever has.
 */
GHashTable *slurm_read_boot_times(Slurm *slurm, const GPtrArray *nodes, GError **error);

typedef enum {
    CHANGE_ADDRESS,
    CHANGE_NO_ADDRESS,
    CHANGE_DOWN, /* requeues the node's jobs, and takes its address */
    CHANGE_DRAIN,
    CHANGE_POWER_DOWN, /* once it has no job */
    CHANGE_POWER_OFF,  /* at once, even if it is still powering up */
    CHANGE_POWER_SOON, /* once it has no job, and it takes no new one */
    CHANGE_POWER_UP,
    CHANGE_IDLE,         /* from down or drained */
    CHANGE_POWERED_DOWN, /* from powering down */
} ChangeKind;

typedef struct {
    ChangeKind kind;
    GPtrArray *nodes;
    GPtrArray *addresses; /* CHANGE_ADDRESS: one for each node */
    const char *reason;   /* needed to set it down or drain it */
} Change;

/* Makes the change in as few commands as fit. Adds to `missed`, a set of borrowed names, each
 * node that is not known to have changed, and fails if there is one. */
gboolean slurm_change(Slurm *slurm, const Change *change, GHashTable *missed, GError **error);

/* The jobs that hold any of `nodes`. */
Jobs *slurm_read_jobs(Slurm *slurm, const GPtrArray *nodes, GError **error);

/* The job with that `id`, and the other tasks if it is an array's. slurmctld answers this quickly
 * however long its queue is. */
Jobs *slurm_read_job(Slurm *slurm, const char *id, GError **error);

/* Those of `jobs` whose slurmd answers that it has no batch step for them. It borrows them. A step
 * outlasts its script while it tries to tell slurmctld of the end. */
GPtrArray *slurm_find_absent_steps(Slurm *slurm, const GPtrArray *jobs, GError **error);

/* Every job that Slurm still remembers, or the one with that `id`. They are not indexed by node. */
Jobs *slurm_read_queue(Slurm *slurm, const char *id, GError **error);
/* Adds `excluded_nodes` to each job of `queue` that has not ended. */
gboolean slurm_read_exclusions(Slurm *slurm, Jobs *queue, GError **error);
/* Every pending job, the most urgent first. */
GPtrArray *slurm_read_demands(Slurm *slurm, GError **error);
/* By name, the Shape that jobs have taken of each of these nodes that Slurm knows. Its
 * cores and threads_per_core are the node's own. */
GHashTable *slurm_read_usage(Slurm *slurm, const GPtrArray *nodes, GError **error);
/* Fails, with a remedy, unless Slurm has that partition. */
gboolean slurm_check_partition(Slurm *slurm, const char *partition, GError **error);

/* Puts `text` on the terminal of each Job that has one, and in the AdminComment of each that has no
 * comment of the site's. */
gboolean slurm_tell_jobs(Slurm *slurm, const GPtrArray *jobs, const char *text, GError **error);

/* `jobs` is a pending job's id, or an array's with some tasks in brackets. */
gboolean slurm_set_partitions(Slurm *slurm, const char *jobs, const char *partitions,
                              GError **error);

/* Sets the ExcNodeList of each Job, which must be pending. */
gboolean slurm_exclude_nodes(Slurm *slurm, const GPtrArray *jobs, const char *nodes,
                             GError **error);

/* For a batch job whose script has not begun, which is safe even if it has --no-requeue. */
gboolean slurm_requeue_job(Slurm *slurm, const Job *job, GError **error);

/* Lets each Job that was requeued start again after `delay_ms`, not Slurm's two minutes. Logs any
 * that Slurm is holding. */
gboolean slurm_restart_jobs(Slurm *slurm, const GPtrArray *jobs, gint64 delay_ms, GError **error);
