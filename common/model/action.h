/* action.h - one thing that the planner wants done, and why. */
#pragma once
#include "model/instance.h"
#include "model/launch.h"

typedef enum {
    ACT_NONE,  /* explains why a node is left alone */
    ACT_ALERT, /* needs the administrator */

    /* The ledger alone. */
    ACT_RECORD, /* `instance` as a stray */
    ACT_ADOPT,  /* `instance` as the node's machine, in place of `launch` if set */
    ACT_NOTE,   /* that `launch` has `instance`, at its present address */
    ACT_SERVE,  /* `launch` has brought its node up */
    ACT_FORGET, /* `launch` has no machine and never will */

    /* The ledger, then the cloud. */
    ACT_LAUNCH,  /* a new machine, in place of `launch` if set */
    ACT_FINISH,  /* the batch of `launch`, whose runner has left it */
    ACT_RETIRE,  /* `launch`, and destroy its machine */
    ACT_DESTROY, /* the machine of a launch that is already retired */

    /* The cloud alone. */
    ACT_SWEEP, /* `debris` */

    /* Slurm, then the ledger. */
    ACT_ANNOUNCE,  /* the address of `launch` */
    ACT_GIVE_BACK, /* set the node down, power it down, free its jobs, and retire `launch` */
    ACT_POWER_UP,
    ACT_POWER_DOWN,
    ACT_RETURN, /* a node that we set down, to service */
} ActionKind;

/* Its pointers, but for `reason`, are borrowed from the view that it was planned from. */
typedef struct {
    ActionKind kind;
    const char *node;
    char *reason;
    const Launch *launch;
    const Instance *instance;
    const Debris *debris;
    gboolean failed_boot; /* the console of `launch` is worth saving before its machine goes */

    gint64 offer_index, attempt, deadline_ms; /* ACT_LAUNCH; the deadline also for ACT_ADOPT */
    const char *kept_reason; /* ACT_GIVE_BACK: an administrator's, to be left in place of ours */
    gboolean serving;        /* ACT_ADOPT: the node is up, and Slurm has its address */
} Action;

GPtrArray *actions_new(void);
const char *action_name(ActionKind kind);

/* What the cloud calls the machine in question, and its address. Each may be NULL. */
const char *action_ref(const Action *action);
const char *action_address(const Action *action);
