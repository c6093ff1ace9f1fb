/* life.h - one machine's time from request to end, and the jobs that ran on it. */
#pragma once
#include "model/fault.h"
#include "model/money.h"

/* A job on one node. */
typedef struct {
    const char *job, *user, *account;
    gint64 start_ms, end_ms; /* the latter is 0 while it runs */
    gint64 cpus;
} Work;

/* Its strings last only as long as the call that it is given to. */
typedef struct {
    const char *node, *nodeset, *cloud, *offer;
    const Tariff *tariff;
    Fault fault;
    gboolean has_machine, is_live, is_stray;
    gint64 start_ms, end_ms;   /* of billing; the latter is now while that goes on */
    gint64 served_ms, held_ms; /* since when, or 0 */
    const Work *works;         /* by start, each with an end */
    guint work_count;
} Life;

typedef enum {
    PHASE_WORKING,
    PHASE_IDLE,
    PHASE_BOOTING,
    PHASE_FAILED,
    PHASE_HELD,
    PHASES,
} Phase;

/* "working", "failed_boots" */
const char *phase_name(Phase phase);

/* When it first could take a job; 0 if it has not yet. */
gint64 life_ready_ms(const Life *life);

/* Cuts a life into slices that add up to it. Jobs that share a machine share its cost by their
 * CPUs; `work` is NULL for every other phase. */
typedef void (*SliceFunc)(Phase phase, const Work *work, gint64 from_ms, gint64 to_ms, double share,
                          void *data);
void life_slice(const Life *life, SliceFunc take, void *data);
