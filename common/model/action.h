/* action.h - one thing that the planner wants done, and its cause. action.c has each kind's name,
 * meaning and traits. */
#pragma once
#include "model/instance.h"
#include "model/maintenance.h"
#include "model/offer.h"
#include "model/records.h"

typedef enum {
    ACT_DROPPED, /* it was overtaken or failed, and is neither carried out further nor logged */
    ACT_NO_OP,
    ACT_WAIT,
    ACT_ALERT,

    ACT_LAUNCH,
    ACT_TAKE_OVER,
    ACT_POLL,
    ACT_CANCEL,
    ACT_UPDATE_INSTANCE,
    ACT_MARK_REFUSED,
    ACT_SET_ADDRESS,
    ACT_PUSH_KEY,
    ACT_MARK_REGISTERED,
    ACT_MARK_IDLE,
    ACT_MARK_BUSY,

    ACT_CLEAR_ADDRESS,
    ACT_DELETE,
    ACT_RETRY_DELETE,
    ACT_MARK_DELETED,
    ACT_STOP,
    ACT_MARK_STOPPED,
    ACT_DELETE_STOPPED,
    ACT_DELETE_LEFTOVER,

    ACT_FAIL_NODE,
    ACT_DRAIN,
    ACT_RETURN_TO_SERVICE,
    ACT_POWER_UP,
    ACT_POWER_DOWN,
    ACT_POWER_DOWN_ASAP,
    ACT_MARK_POWERED_DOWN,
    ACT_RESERVE,
    ACT_UNRESERVE,

    ACT_RECORD_ORPHAN,
    ACT_ADOPT,
    ACT_SCALE,
    ACT_OVERFLOW,
    ACT_EXCLUDE_NODES,
    ACT_ALLOW_NODES,
    ACT_REQUEUE,
    ACTION_KINDS,
} ActionKind;

typedef enum {
    ACTION_IS_COMMITTED = 1 << 0,     /* it goes into the ledger before anything is sent */
    ACTION_NEEDS_LEDGER = 1 << 1,     /* it is dropped if that commit fails */
    ACTION_DELETES_INSTANCE = 1 << 2, /* that of `launch`, if there is one */
    ACTION_WAITS_IN_PAUSE = 1 << 3,
    ACTION_SHOWS_REMEDY = 1 << 4,
    ACTION_SHOWS_INSTANCE = 1 << 5,
    ACTION_IS_ROUTINE = 1 << 6, /* it comes in every pass, so it is logged only with --verbose */
} ActionTrait;

typedef struct {
    const char *name;    /* in the log and in JSON */
    const char *meaning; /* for the manual */
    unsigned traits;
} ActionInfo;

const ActionInfo *action_info(ActionKind kind);

/* What ACT_LAUNCH asks for. */
typedef struct {
    const Offer *offer;
    gint64 offer_index, attempt;
    const Launch *stopped;                    /* whose instance to start, or NULL for a new one */
    const char *placement;                    /* a placement group to join, or NULL */
    gboolean makes_placement;                 /* if there is none to join */
    gint64 queue_end_ms, run_ms, jobs_end_ms; /* as in Batch */
    const Breaker *probing;                   /* the breaker that lets it through, or NULL */
} LaunchRequest;

/* What else follows when an action ends its `launch`. */
typedef struct {
    gboolean keeps_instance;  /* the instance is not to be deleted yet */
    gboolean created_nothing; /* the launch was clearly refused, so there is nothing to delete */
    gboolean saves_console;
    gboolean counts_as_failed_boot;
} LaunchEnd;

/* What ACT_OVERFLOW tells Slurm. The action owns both. */
typedef struct {
    char *jobs, *partitions;
} JobMove;

/* What ACT_EXCLUDE_NODES and ACT_ALLOW_NODES tell Slurm. The action owns both, but not the Jobs. */
typedef struct {
    GPtrArray *jobs;
    char *nodes; /* their new ExcNodeList */
} Exclusion;

/* It owns `cause` and a reference to `power_up`. All else is borrowed from the planner's view. */
typedef struct {
    ActionKind kind;
    const char *node; /* or the name of a NodeSet, a partition, an account, a job or a resource */
    Cause cause;
    const Launch *launch;
    const Instance *instance;
    LaunchEnd end;

    PowerUp *power_up;        /* ACT_LAUNCH and ACT_ADOPT: the one that the new launch is part of */
    LaunchRequest request;    /* ACT_LAUNCH */
    Fault fault;              /* ACT_MARK_REFUSED */
    const Leftover *leftover; /* ACT_DELETE_LEFTOVER */
    gboolean node_is_off;     /* ACT_RECORD_ORPHAN */
    gboolean node_is_up;      /* ACT_ADOPT: Slurm has the instance's address already */
    const char *kept_reason;  /* ACT_FAIL_NODE: an administrator's, to be left in place of ours */
    gboolean keeps_power;     /* ACT_FAIL_NODE: no power-down, which would end that one's drain */
    char *job;                /* the id of the job that it is about, which it owns; or NULL */
    JobMove overflow;
    Exclusion exclusion;
    Maintenance *maintenance; /* ACT_RESERVE and ACT_UNRESERVE, which own it */
} Action;

GPtrArray *actions_new(void);

/* Takes `cause`. */
Action *actions_add(GPtrArray *actions, ActionKind kind, const char *node, Cause cause);

const char *action_name(const Action *action);
gboolean action_has(const Action *action, ActionTrait trait);

/* Its cause, with the offer that it asks or the remedy where it has one. */
char *action_reason(const Action *action);

/* What the cloud calls the instance in question, and its address. Each may be NULL. */
const char *action_ref(const Action *action);
const char *action_address(const Action *action);

/* The instance that the action has ended the launch of, if that is to be deleted now; or NULL. */
const char *action_ref_to_delete(const Action *action);

/* Makes it another action for the same node and launch. Takes `cause`. */
void action_replace(Action *action, ActionKind kind, Cause cause);
