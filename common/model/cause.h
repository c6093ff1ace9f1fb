/* cause.h - why we act. Every action has a cause, and so does every reason that we give a node.
 *
 * Code decides by a cause's code and flags. Its text is for people: it starts with the words of the
 * code's row in the table, and goes on with the details of this case. Slurm keeps only text, so
 * cause_of_reason() turns a reason back into a code, and nothing else may search one. */
#pragma once
#include "base/base.h"

/* Every reason that we give a node or a job starts so. */
#define REASON_PREFIX "slurmburst: "

/* The ledger stores each code's id, so the order here is free. */
typedef enum {
    CAUSE_NONE,
    CAUSE_UNKNOWN,

    /* A cloud refused a call. */
    CAUSE_CLOUD_ERROR,
    CAUSE_NO_CAPACITY,
    CAUSE_CLUSTER_FULL,
    CAUSE_OVER_QUOTA,
    CAUSE_THROTTLED,
    CAUSE_DENIED,
    CAUSE_SIGN_IN_REFUSED,
    CAUSE_UNREADABLE_FILE,
    CAUSE_BAD_REQUEST,
    CAUSE_NOT_FOUND,
    CAUSE_NAME_TAKEN,
    CAUSE_UNREACHABLE,
    CAUSE_INSTANCE_FAILURE,

    /* A node cannot be used. */
    CAUSE_TOO_FEW_INSTANCES,
    CAUSE_BOOT_FAILED,
    CAUSE_HOOK_FAILED,
    CAUSE_MOUNT_FAILED,
    CAUSE_BAD_GPU,
    CAUSE_INSTANCE_TOO_SMALL,
    CAUSE_INSTANCE_LOST,
    CAUSE_PREEMPTED,
    CAUSE_TRIAL_FAILED,
    CAUSE_NO_LEDGER,
    CAUSE_NODE_REMOVED,

    /* Slurm itself has taken a node out of service. */
    CAUSE_RESUME_TIMEOUT,
    CAUSE_NOT_RESPONDING,
    CAUSE_UNEXPECTED_REBOOT,
    CAUSE_LOW_RESOURCES,
    CAUSE_SCRIPT_FAILED,

    /* Jobs are kept off a node that has not failed. */
    CAUSE_OVER_BUDGET,
    CAUSE_OFFERS_IN_BACKOFF,
    CAUSE_FAILED_BOOTS,
    CAUSE_PAUSED,
    CAUSE_TEARDOWN,
    CAUSE_HELD,
    CAUSE_UNHEALTHY,
    CAUSE_OUTDATED,
    CAUSE_SINGLE_USE,
    CAUSE_OLD_DEFINITION,
    CAUSE_NEW_DEFINITION,

    /* Reserved capacity, queues and slices. */
    CAUSE_RESERVATION_NOT_BEGUN,
    CAUSE_RESERVATION_INACTIVE,
    CAUSE_JOB_TOO_LONG,
    CAUSE_TIME_LIMIT_UNKNOWN,
    CAUSE_INSTANCES_END,
    CAUSE_NO_END,
    CAUSE_TIME_IS_UP,
    CAUSE_IN_QUEUE,
    CAUSE_QUEUE_TIMEOUT,
    CAUSE_REQUEST_UNWANTED,
    CAUSE_SLICE_NEEDS_NODE,
    CAUSE_SLICE_INCOMPLETE,

    /* A node powers up. */
    CAUSE_POWERING_UP,
    CAUSE_POWERING_UP_AGAIN,
    CAUSE_PROBE,
    CAUSE_JOB_MOVED_ON,
    CAUSE_JOB_WOULD_END,
    CAUSE_NAME_IN_USE,
    CAUSE_CREATE_RUNNING,
    CAUSE_CREATE_ABANDONED,
    CAUSE_INSTANCE_SEEN,
    CAUSE_NEW_ADDRESS,
    CAUSE_ADDRESS_BY_DNS,
    CAUSE_ADDRESS_IN_DOUBT,
    CAUSE_KEY_AWAITED,
    CAUSE_REGISTERED,

    /* A node set's policies. */
    CAUSE_MIN_NODES,
    CAUSE_TOO_FEW_SPARE,
    CAUSE_TOO_MANY_SPARE,
    CAUSE_NODE_IDLE,
    CAUSE_NODE_BUSY,
    CAUSE_IDLE_TOO_LONG,
    CAUSE_DRAINED_AND_IDLE,
    CAUSE_READY_AGAIN,
    CAUSE_NOT_SCHEDULED,

    /* A node powers down. */
    CAUSE_POWERED_DOWN,
    CAUSE_ADDRESS_RELEASED,
    CAUSE_INSTANCE_STOPPED,
    CAUSE_STOPPED_UNWANTED,
    CAUSE_STOPPED_TOO_LONG,
    CAUSE_STOP_FAILED,
    CAUSE_STILL_EXISTS,
    CAUSE_DELETE_NOT_SENT,
    CAUSE_INSTANCE_DELETED,
    CAUSE_NOTHING_CREATED,
    CAUSE_LEFTOVER,

    /* The ledger, a cloud and Slurm disagree. */
    CAUSE_NOT_IN_LEDGER,
    CAUSE_RUNS_FOR_NODE,
    CAUSE_ORPHAN,
    CAUSE_TWIN,
    CAUSE_NODE_UNKNOWN,
    CAUSE_OLD_INSTANCE_MAY_SERVE,
    CAUSE_SYNC_GAP,

    /* The administrator is needed. */
    CAUSE_NOT_IN_SLURM,
    CAUSE_OTHER_OWNER,
    CAUSE_DELETE_STUCK,
    CAUSE_MANY_VANISHED,
    CAUSE_MANY_SILENT,
    CAUSE_MANY_ORPHANS,

    /* There is nothing to do. */
    CAUSE_HAS_INSTANCE,
    CAUSE_NO_INSTANCE,
    CAUSE_POWER_UP_PENDING,
    CAUSE_NOT_OUR_NODE,
    CAUSE_STATE_UNKNOWN,

    /* Slinky's NodeSets. */
    CAUSE_POOL_SIZE,
    CAUSE_POOL_JOB,
    CAUSE_POOL_BLOCKED,

    /* Jobs. */
    CAUSE_JOB_NOT_STARTED,
    CAUSE_ACCOUNT_SPENT,
    CAUSE_ACCOUNT_HAS_BUDGET,
    CAUSE_OVERFLOW,
    CAUSE_NO_OVERFLOW,

    CAUSE_CODES,
} CauseCode;

typedef enum {
    CAUSE_IS_REASON = 1 << 0,       /* we give it to nodes as their reason in Slurm */
    CAUSE_IS_FAILURE = 1 << 1,      /* something went wrong, so `why` shows it as the cause */
    CAUSE_SKIPS_COOLDOWN = 1 << 2,  /* the node is not at fault, and may return at once */
    CAUSE_RESTARTS_JOB = 1 << 3,    /* a job that was requeued for this may run again at once */
    CAUSE_STARTS_BACKOFF = 1 << 4,  /* asking the same offer again soon would fail alike */
    CAUSE_IS_ORDER = 1 << 5,        /* the administrator asked for it */
    CAUSE_IS_REPLACEMENT = 1 << 6,  /* the instance is not to be used again */
    CAUSE_WRAPS_CAUSE = 1 << 7,     /* its words are followed by ": " and another cause's text */
    CAUSE_SLURM_SETS_DOWN = 1 << 8, /* Slurm gives this reason with DOWN, and never with DRAIN */
    CAUSE_MAY_GIVE_REMEDY = 1 << 9, /* its text may end with "; " and a more exact remedy */
} CauseFlag;

typedef struct {
    const char *id;     /* "no-capacity", in JSON, the ledger and the manual */
    const char *words;  /* how its text starts */
    const char *remedy; /* the administrator's next step, or NULL */
    unsigned flags;
} CauseInfo;

const CauseInfo *cause_info(CauseCode code);
gboolean cause_has(CauseCode code, CauseFlag flag);

/* CAUSE_UNKNOWN if no row has that id. */
CauseCode cause_of_id(const char *id);

/* A Cause owns its text, which is NULL only for CAUSE_NONE. */
typedef struct {
    CauseCode code;
    char *text;
} Cause;

/* The table's words alone; and those words, continued by `format`. */
Cause cause_plain(CauseCode code);
Cause cause_new(CauseCode code, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For a code that has CAUSE_WRAPS_CAUSE. */
Cause cause_wrap(CauseCode code, const Cause *inner);
Cause cause_copy(const Cause *cause);
void cause_clear(Cause *cause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cause, cause_clear)

/* NULL if it needs none. */
const char *cause_remedy(const Cause *cause);
char *cause_without_remedy(const Cause *cause);

/* "TEXT; REMEDY"; and the same after REASON_PREFIX, for Slurm. */
char *cause_with_remedy(const Cause *cause);
char *cause_to_reason(const Cause *cause);

/* The cause of a node's reason or a job's comment, which may be NULL. It is CAUSE_NONE unless we
 * wrote the text, in this release or an earlier one, or Slurm wrote it of a failed instance. */
CauseCode cause_of_reason(const char *reason);
Cause cause_from_reason(const char *reason);

/* From the ledger, where rows from before version 3 have a text and no id. Either may be NULL. */
Cause cause_from_stored(const char *id, const char *text);
