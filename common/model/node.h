/* node.h - what Slurm says of a node. */
#pragma once
#include "base/base.h"

/* Every reason that we give a node starts so. */
#define REASON_PREFIX "slurmburst: "

typedef enum {
    NODE_IDLE = 1 << 0,
    NODE_BUSY = 1 << 1, /* allocated, wholly or in part */
    NODE_DOWN = 1 << 2,
    NODE_COMPLETING = 1 << 3,
    NODE_DRAIN = 1 << 4,
    NODE_NOT_RESPONDING = 1 << 5,
    NODE_REBOOTING = 1 << 6,
    NODE_POWER_UP_ASKED = 1 << 7,
    NODE_POWERING_UP = 1 << 8,
    NODE_POWER_DOWN_ASKED = 1 << 9,
    NODE_POWERING_DOWN = 1 << 10,
    NODE_POWERED_DOWN = 1 << 11,
    NODE_INVALID = 1 << 12, /* its slurmd registered with less than Slurm was told */
} NodeFlag;

typedef struct {
    unsigned flags;
    char *reason; /* or NULL. It outlives the state that it explained. */
    gint64 reason_ms;
} Node;

typedef enum {
    POWER_UNKNOWN, /* not in Slurm's answer, or in a state that we do not know */
    POWER_OFF,
    POWER_WANTED, /* still off, but Slurm is about to call resume */
    POWER_RISING,
    POWER_ON,
    POWER_FALLING,
} Power;

/* `node` may be NULL. */
Power node_power(const Node *node);

/* In a word, such as "booting"; and its reason, if that still explains anything. Both take NULL. */
const char *node_describe(const Node *node);
const char *node_reason(const Node *node);

/* One complete answer from Slurm. */
typedef struct {
    GHashTable *by_name; /* nodes in the same state share a Node */
    GPtrArray *states;
} Snapshot;

Snapshot *snapshot_new(void);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

void snapshot_add(Snapshot *snapshot, const GPtrArray *names, const Node *state);
const Node *snapshot_find(const Snapshot *snapshot, const char *name);
