/* node.h - what Slurm says of a node. */
#pragma once
#include "model/cause.h"

typedef enum {
    NODE_IDLE = 1 << 0,
    NODE_BUSY = 1 << 1, /* allocated, wholly or in part */
    NODE_DOWN = 1 << 2,
    NODE_COMPLETING = 1 << 3,
    NODE_DRAIN = 1 << 4,
    NODE_NOT_RESPONDING = 1 << 5,
    NODE_REBOOTING = 1 << 6,
    NODE_POWER_UP_REQUESTED = 1 << 7,
    NODE_POWERING_UP = 1 << 8,
    NODE_POWER_DOWN_REQUESTED = 1 << 9,
    NODE_POWERING_DOWN = 1 << 10,
    NODE_POWERED_DOWN = 1 << 11,
    NODE_INVALID = 1 << 12, /* its slurmd registered with less than Slurm was told */
} NodeFlag;

typedef struct {
    unsigned flags;
    char *reason; /* or NULL. It outlives the state that it explained. */
    gint64 reason_ms;
    CauseCode reason_code; /* set by snapshot_add() */
} Node;

typedef enum {
    POWER_UNKNOWN, /* not in Slurm's answer, or in a state that we do not know */
    POWER_OFF,
    POWER_UP_REQUESTED, /* still off, but Slurm is about to call resume */
    POWERING_UP,
    POWER_ON,
    POWERING_DOWN,
} Power;

/* `node` may be NULL. */
Power node_power(const Node *node);
gboolean node_has_job(const Node *node);

/* Powered down, and with nothing else to say of it. */
gboolean node_is_plainly_off(const Node *node);

/* It has no job, and is neither down nor drained. */
gboolean node_is_open_to_jobs(const Node *node);

/* Why it is down or drained, if that is by us, or by Slurm for a failed instance. An
 * administrator's down or drain always brings its own reason, and gives CAUSE_NONE. */
CauseCode node_cause(const Node *node);

/* Whether it has such a cause, and is not merely rebooting. */
gboolean node_is_failed(const Node *node);

/* The reason of an administrator's down or drain, or NULL. */
const char *node_foreign_reason(const Node *node);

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
