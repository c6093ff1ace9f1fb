/* case.h - all that is known of one node, and the rules that judge it. Private to plan/. */
#pragma once
#include "plan/plan.h"

/* One making of a plan: what its cases share. */
typedef struct {
    const View *view;
    GPtrArray *actions;
    gboolean whole;       /* Slurm's answer has every configured node */
    GHashTable *judged;   /* names */
    GHashTable *launches; /* name -> array of Launch */
    GHashTable *pauses;   /* NodeSet -> Pause */
    GHashTable *stocks;   /* NodeSet -> Stock */
    GHashTable *gangs;
} Plan;

/* A node set whose launches are paused. */
typedef struct {
    char *reason;
    const Breaker *breaker; /* NULL if it is that every offer rests */
    gboolean may_probe;     /* until one node has taken the chance */
    gboolean stirring;      /* some node of it is powering up */
} Pause;

typedef struct {
    const Plan *plan;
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
} Case;

/* case.c */
Case case_of(const Plan *plan, const char *name);
Action *case_act(const Case *c, ActionKind kind, const Launch *launch, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
Action *case_give_back(const Case *c, const char *why);

/* FALSE if no other machine of ours could be serving the node. */
gboolean case_adopt(const Case *c);
gboolean case_is_lost(const Case *c);

/* The launch that accounts for an instance, or NULL. */
const Launch *case_launch_of(const Case *c, const Instance *instance);

/* Whether Slurm has this machine's address for the node, and not the live launch's. */
gboolean case_points_at_other(const Case *c, const Instance *instance);
gboolean case_points_at_live(const Case *c);

/* Whether a node that is in service may be running its jobs on a retired launch's machine. */
gboolean case_may_be_served_by(const Case *c, const Launch *retired);

/* TRUE, with ACT_WAIT added, until listings have had time to show what the ledger may lack. */
gboolean case_must_wait(const Case *c);

/* TRUE, with an action added, if the live launch may be from an old ledger and an old power-up. */
gboolean case_may_be_overtaken(const Case *c);

/* reasons.c: whose decision a node's state is. Ours that start so carry no blame. */
#define REASON_LOST "lost its machine"
#define REASON_PAUSED "paused"
#define REASON_BY_PAUSE REASON_PAUSED " by the administrator; run \"slurmburst unpause\""
#define REASON_BY_TEARDOWN REASON_PAUSED " by teardown; run \"slurmburst unpause\""
#define REASON_HELD "held"
#define REASON_TOO_FEW "too few machines for its job"
#define REASON_REPLACED "to be replaced"

/* Down or drained by us, or by Slurm because its machine let it down. */
gboolean node_is_failed(const Node *node);
gboolean node_is_blameless(const Node *node);
gboolean node_is_being_replaced(const Node *node);
gboolean node_is_silent(const Node *node);
gboolean node_is_too_small(const Node *node);
gboolean node_is_plainly_off(const Node *node);

/* The reason of an administrator's down or drain, or NULL. */
const char *node_foreign_reason(const Node *node);

/* nodes.c: the node's state and its live launch. */
void plan_node(const Case *c);
void plan_unsettled(const Case *c);
void plan_tend(const Case *c);
void plan_loss(const Case *c);

/* starting.c */
void plan_rising(const Case *c);
gboolean plan_needs_machine(const Case *c);
gboolean plan_was_refused(const Case *c);

/* offers.c. The first from `first` on that is in `zone`, unless that is NULL, and is neither
 * resting nor over budget; or -1, with `why` set if it was NULL and some offer is. */
int plan_next_offer(const Case *c, gint64 first, gint64 size, const char *zone, const char **why);

/* The offer that would make the same machines as a batch did, or -1. */
int plan_offer_of(const NodeSet *nodeset, const Batch *batch);

/* One of the causes, if each of the node set's offers is resting or over budget; else NULL. */
const char *plan_exhaustion(const View *view, const NodeSet *nodeset);
const Rest *plan_rest_of(const View *view, const Offer *offer, gint64 size);

/* gangs.c */
typedef struct {
    GPtrArray *members;

    /* Of a new one. */
    char *hostlist;
    const Batch *anchor; /* of a machine that its job already has, or NULL */
    gboolean warm;

    /* Of one under way. */
    const Batch *latest;  /* of its latest try */
    const Launch *failed; /* in that try, or NULL */
    gboolean undecided;   /* some member is unanswered, or outside this pass */
    gboolean broken;      /* some member got a machine, or is no longer powering up */
} Gang;

GHashTable *gangs_new(void);

/* Each gives NULL for a node that starts by itself. */
const Gang *plan_new_gang(const Case *c);
const Gang *plan_gang_under_way(const Case *c);
gboolean plan_lags_gang(const Case *c, const Gang *gang);

/* breaker.c: NodeSet -> Pause. */
GHashTable *plan_pauses(const View *view);
gint64 plan_next_probe_ms(const Config *config, const Breaker *breaker);

/* power.c: a node that Slurm has off or powering down, and that has no live launch. */
void plan_off(const Case *c);
void plan_falling(const Case *c);

/* For a pass over a few nodes: the rest of each paused node set in which it gives one back. */
void plan_hold_backs(const Plan *plan);

/* upkeep.c */
typedef struct {
    gint64 surplus;     /* nodes that are idle or about to be, less `spare` */
    gint64 replaceable; /* outdated machines that may still go in this pass */
} Stock;

Stock *plan_stock(const Case *c);
void plan_single_use(const Case *c);
void plan_upkeep(const Case *c);

/* parked.c */
gboolean plan_should_park(const Case *c);
const Launch *plan_find_parked(const Case *c); /* one that may be started now, or NULL */
void plan_parked(const Case *c, const Launch *launch, const Instance *instance);

/* remains.c: every other machine that claims the node: retired, stray, or not yet recorded. */
void plan_remains(const Case *c);

/* A running machine of ours, other than the live launch's, that could be serving the node. */
const Instance *plan_find_heir(const Case *c);

void plan_debris(const Plan *plan);

/* overrides.c: what the administrator has asked for. TRUE if the usual rules are not to follow. */
gboolean plan_override(const Case *c);
void plan_freeze(GPtrArray *actions);

/* guards.c: holds back what would be a disaster if the evidence were wrong on a large scale. */
void plan_guard(const View *view, GPtrArray *actions);
