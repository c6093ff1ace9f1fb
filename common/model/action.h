/* action.h - one thing that the planner wants done, and why. */
#pragma once
#include "model/instance.h"
#include "model/launch.h"

typedef enum {
    ACT_NONE,  /* explains why a node is left alone */
    ACT_WAIT,  /* for listings to catch up, after which the pass is worth repeating */
    ACT_ALERT, /* needs the administrator */

    /* The ledger alone. */
    ACT_RECORD, /* `instance` as a stray */
    ACT_ADOPT,  /* `instance` as the node's machine, in place of `launch` if set */
    ACT_NOTE,   /* that `launch` has `instance`, at its present address */
    ACT_SERVE,  /* `launch` has brought its node up */
    ACT_CLOCK,  /* that the node of `launch` has become `idle`, or is no longer */
    ACT_PARKED, /* that the machine of `launch` has stopped */
    ACT_FORGET, /* `launch` has no machine and never will */

    /* The ledger, then the cloud. */
    ACT_LAUNCH,  /* a new machine, in place of `launch` if set */
    ACT_FINISH,  /* the batch of `launch`, whose runner has left it */
    ACT_RETIRE,  /* `launch`, and destroy its machine, or stop it if the action `parks` */
    ACT_UNPARK,  /* `launch`, and destroy its machine after all */
    ACT_DESTROY, /* the machine of a launch that is already retired */

    /* The cloud alone. */
    ACT_SWEEP, /* `debris` */
    ACT_PUSH,  /* the cluster's key, to the machine of `launch` */

    ACT_SCALE, /* a pool, whose name is in `node` */

    /* Slurm, then the ledger. */
    ACT_ANNOUNCE,  /* the address of `launch` */
    ACT_UNADDRESS, /* a node whose machine is going, so that the address can be another's */
    ACT_GIVE_BACK, /* set the node down, power it down, free its jobs, and retire any `launch` */

    /* Slurm alone. */
    ACT_POWER_UP,
    ACT_POWER_DOWN,
    ACT_REPLACE, /* a node's machine: let it take no new job, and power it down once it has none */
    ACT_FREE,    /* a node whose machine is gone, before SuspendTimeout ends */
    ACT_HOLD_BACK, /* a powered-down node, so that Slurm picks others */
    ACT_RETURN,    /* a node that we set down or held back, to service */
} ActionKind;

/* What ACT_LAUNCH asks for. The strings are as in Batch, and in an Action they are its own. */
typedef struct {
    gint64 offer_index, attempt, deadline_ms;
    gint64 size;          /* of its gang, or 1 */
    const Launch *parked; /* whose machine to start, or NULL for a new one */
    const char *gang, *anchor, *placement, *job;
} Intent;

/* Its pointers, but for `reason` and `job`, are borrowed from the view that it was planned from. */
typedef struct {
    ActionKind kind;
    const char *node;
    char *reason;
    const Launch *launch;
    const Instance *instance;
    const Debris *debris;
    gboolean spares_machine; /* `launch` is retired, but its machine is not yet to be deleted */
    gboolean failed_boot;    /* `launch` counts towards the breaker, and its console is saved */

    Intent intent;           /* ACT_LAUNCH; its deadline also for ACT_ADOPT */
    const Breaker *probing;  /* ACT_LAUNCH: the breaker that lets it through */
    const char *kept_reason; /* ACT_GIVE_BACK: an administrator's, to be left in place of ours */
    gboolean keeps_power;    /* ACT_GIVE_BACK: no power-down, which would end that one's drain */
    gboolean blameless; /* ACT_GIVE_BACK: a working machine was lost, so its job may run at once */
    gboolean parks, idle;
    char *job;         /* ACT_NONE: the one that a pool's note is about */
    gboolean unwanted; /* ACT_RECORD: as in Launch */
    gboolean serving;  /* ACT_ADOPT: the node is up, and Slurm has its address */
} Action;

GPtrArray *actions_new(void);
void action_set_intent(Action *action, const Intent *intent);
const char *action_name(ActionKind kind);

/* What the cloud calls the machine in question, and its address. Each may be NULL. */
const char *action_ref(const Action *action);
const char *action_address(const Action *action);

/* A dropped action keeps its place, and is neither carried out nor logged. */
void action_drop(Action *action);
