/* sizing.h - how many replicas a pool should have. Pure, like the rest of the planner. */
#pragma once
#include "config/config.h"
#include "model/demand.h"

typedef struct {
    const Pool *pool;
    const Scale *scale;
    const Snapshot *slurm;
    GHashTable *usage; /* node -> Shape */
    const GPtrArray *demands;
    const Snapshot *later; /* the nodes again, read after the demands */
    GHashTable *served;    /* the ids of jobs that an earlier pool has counted */
    Memory memory;
    gint64 now_ms;
} Crowd;

typedef struct {
    gint64 wish;     /* for this moment alone */
    gint64 replicas; /* with the window and the guards */
    char *reason;
    char *refusal;      /* why the pool must be left as it is, or NULL */
    GHashTable *notes;  /* Demand -> what became of it, for each of the pool's partition */
    GHashTable *idle;   /* as in Memory, for the next pass */
    GPtrArray *counted; /* the ids of the jobs that it serves */
    GPtrArray *ignored; /* the ids of jobs that have not started on idle nodes */
} Sizing;

Sizing *plan_size(const Crowd *crowd);
void sizing_free(Sizing *sizing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sizing, sizing_free)
