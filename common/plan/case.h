/* case.h - all that is known of one node, and the rules that judge it. Private to plan/. */
#pragma once
#include "plan/plan.h"

typedef struct {
    const View *view;
    const char *name;
    const NodeSet *nodeset; /* NULL if it is not, or no longer, configured */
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

/* The node's state and its live launch. */
void plan_node(const Case *c);

/* Every other machine that claims the node: retired, stray, or not yet recorded. */
void plan_remains(const Case *c);

/* A running machine of ours, other than the live launch's, that could be serving the node. */
const Instance *plan_find_heir(const Case *c);

void plan_debris(const View *view, GPtrArray *actions);

/* Holds back what would be a disaster if the evidence were wrong on a large scale. */
void plan_guard(const View *view, GPtrArray *actions);
