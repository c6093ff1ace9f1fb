/* case.h - all that is known of one node, and the rules that judge it. Private to plan/. */
#pragma once
#include "plan/plan.h"

/* A node set whose launches are paused. */
typedef struct {
    const Breaker *breaker;
    char *reason;
    gboolean may_probe; /* until one node has taken the chance */
    gboolean stirring;  /* some node of it is powering up */
} Pause;

typedef struct {
    const View *view;
    const char *name;
    const NodeSet *nodeset; /* NULL if it is not, or no longer, configured */
    Pause *pause;           /* of its node set, or NULL */
    const Node *node;       /* NULL if Slurm did not mention it */
    Power power;
    gboolean unwanted; /* Slurm has it off, or neither Slurm nor the configuration knows it */

    const GPtrArray *launches; /* may be NULL */
    const Launch *live;        /* or NULL */
    Sighting sighting;         /* of the live launch */
    const Instance *instance;

    GPtrArray *actions;
} Case;

Action *case_act(const Case *c, ActionKind kind, const Launch *launch, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The launch that accounts for an instance, or NULL. */
const Launch *case_launch_of(const Case *c, const Instance *instance);

/* Whether Slurm has this machine's address for the node, and not the live launch's. */
gboolean case_points_at_other(const Case *c, const Instance *instance);
gboolean case_points_at_live(const Case *c);

/* Whether a node that is in service may be running its jobs on a retired launch's machine. */
gboolean case_may_be_served_by(const Case *c, const Launch *retired);

/* TRUE, with ACT_WAIT added, until listings have had time to show what the ledger may have missed.
 */
gboolean case_must_wait(const Case *c);

/* reasons.c: whose decision a node's state is. */
#define REASON_LOST "lost its machine"
#define REASON_PAUSED "paused"

/* Down or drained by us, or by Slurm because its machine let it down. */
gboolean node_is_failed(const Node *node);
gboolean node_is_failed_for(const Node *node, const char *reason);
gboolean node_is_silent(const Node *node);
gboolean node_is_too_small(const Node *node);

/* The reason of an administrator's down or drain, or NULL. */
const char *node_foreign_reason(const Node *node);

/* breaker.c: NodeSet -> Pause. */
GHashTable *plan_pauses(const View *view);

/* power.c: a node that Slurm has off or powering down, and that has no live launch. */
void plan_off(const Case *c);
void plan_falling(const Case *c);

/* The node's state and its live launch. */
void plan_node(const Case *c);

/* Every other machine that claims the node: retired, stray, or not yet recorded. */
void plan_remains(const Case *c);

/* A running machine of ours, other than the live launch's, that could be serving the node. */
const Instance *plan_find_heir(const Case *c);

void plan_debris(const View *view, GPtrArray *actions);

/* Holds back what would be a disaster if the evidence were wrong on a large scale. */
void plan_guard(const View *view, GPtrArray *actions);
