/* adoption.h - which of another tool's machines serves which of our nodes. */
#pragma once
#include "config/config.h"
#include "model/instance.h"
#include "model/node.h"

typedef struct {
    const Config *config;
    const char *old_cluster; /* as the other tool's tags give it */
    const GPtrArray *instances;
    const Snapshot *slurm;
    GHashTable *addresses; /* NodeAddr, by node */
} Estate;

typedef struct {
    char *node;         /* NULL for a machine of the old cluster that matches none */
    Instance *instance; /* NULL for a node that is up with no machine in sight */
    char *obstacle;     /* why it is left alone, or NULL */
    gboolean is_ours;   /* already */
} Match;

GPtrArray *plan_adoption(const Estate *estate);
