/* launch.h - the ledger's records. A batch is one create request. A launch is one attempt to back
 * one node, known by the node's name and its batch's random id, and so never reused. */
#pragma once
#include "model/fault.h"

typedef struct {
    gint64 serial;
    char *id; /* random; in the name or the tags of each machine */
    char *cloud, *location;
    char *nodeset, *offer; /* the offer's label */
    gint64 offer_index;
    char *zone, *digest, *quota; /* as the offer had them */
    gboolean spot;
    gboolean warm;   /* it starts one stopped machine, and creates none */
    char *gang;      /* a hostlist of the nodes that must come together, or NULL */
    char *anchor;    /* the zone that they must come in, or NULL */
    char *placement; /* the name of their placement group, or NULL */
    char *job;       /* its id, user and account, one to a line, if the machines are for it alone */
    gint64 attempt;  /* earlier batches of this power-up that tried the same offer */
    char *nodes;     /* a hostlist, in the order of the request */
    char *token;     /* a UUID that makes sending again harmless */
    char *request;   /* frozen before it is first sent; NULL means never sent */
    char *pin;       /* the host key to push the cluster's key to, or NULL */
    char *operation; /* the cloud's handle, once it has accepted the request */
    gint64 runner;   /* the lock that the program in charge holds while it lives */
    gint64 created_ms;
    gint64 deadline_ms; /* when Slurm stops waiting for these nodes */
    gint64 answered_ms; /* when the cloud was done with it, or 0 */
    gint64 settled_ms;  /* when each launch had its machine or its fault, or 0 */
    gboolean doubtful;  /* a request went unanswered, so machines may yet appear */
    gboolean attended;  /* not stored: its runner was alive when the ledger was read */
} Batch;

/* The ledger stores these numbers. They only grow. */
typedef enum {
    LAUNCH_STRAY = 0,   /* a machine with our tags that this ledger did not launch */
    LAUNCH_CLAIMED = 1, /* committed, and perhaps sent */
    LAUNCH_BOOTED = 2,  /* its machine has been seen */
    LAUNCH_SERVED = 3,  /* Slurm has had the node up */
    LAUNCH_RETIRED = 4, /* to be destroyed */
    LAUNCH_GONE = 5,
} LaunchState;

typedef struct {
    gint64 serial;
    char *node;
    Batch *batch;
    LaunchState state;
    char *ref; /* the cloud's name for its machine, once seen */
    char *address;
    gboolean announced; /* Slurm has been told the address */
    gboolean unwanted;  /* a stray that was found behind a powered-down node */
    Fault fault;        /* why it got no usable machine */
    char *cause;
    gint64 seen_ms; /* when its machine was first seen */
    gint64 retired_ms;
    gint64 destroyed_ms; /* when the cloud last accepted its delete */
    gint64 idle_ms;      /* since when slurmsync has seen its node idle, where that matters; or 0 */
    char *jobs;          /* the ids of those that it was launched for */
    gboolean parked;     /* retired, but stopped in place of deleted */
    gboolean stopping;   /* not stored: the program that was to stop it is alive */
    gint64 stopped_ms;   /* when it was first seen stopped after that */
    gint64 served_ms, gone_ms;
    char *retired_why;
    gint64 held_ms;  /* until when the administrator keeps its machine, or 0 */
    gint64 keyed_ms; /* when it had been pushed the key */
    char *misfire;   /* why its machine, though running, will never join; or NULL */
} Launch;

/* A node set's failed boots since its last good one. */
typedef struct {
    char *nodeset;
    gint64 failures; /* batches of which some machine failed to boot, and none served */
    gint64 probes;
    gint64 failed_ms, probed_ms; /* the latest of each */
    char *node, *cause;          /* of the latest failure */
} Breaker;

/* A refusal that is remembered. */
typedef struct {
    char *scope; /* an offer's digest, or its quota */
    gint64 size; /* the fewest machines that cannot be had together */
    gint64 strikes, since_ms;
    char *cause;
} Rest;

/* What the administrator has asked of the whole cluster. The ledger stores these numbers. */
typedef enum {
    MODE_NORMAL = 0,
    MODE_PAUSED = 1,
    MODE_CLOSING = 2, /* by teardown */
} Mode;

/* One reading of the ledger. */
typedef struct {
    GPtrArray *launches; /* oldest first; none that is gone, but in a history */
    GPtrArray *batches;
    gint64 last_serial;   /* of any launch at all */
    guint recent_orphans; /* retired within the last hour */
    GPtrArray *breakers, *rests;
    gboolean has_groups; /* some placement group may still exist */
    gint64 pass_ms;      /* when slurmsync last made a pass, or 0 */
    gint64 good_ms;      /* when it last made one in which nothing failed */
    Mode mode;
    gint64 watch_ms; /* since when it had made them with no gap */
} Records;

Records *records_new(void);
void records_free(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)

void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

/* A node has at most one live launch. */
gboolean launch_is_live(const Launch *launch);

/* Where creates have no token, a failed machine's name is all that stops an unanswered request from
 * landing late and making a twin. So that machine stays until a twin could no longer join. */
gboolean launch_guards_name(const Launch *launch, gint64 now_ms);

/* After this, too little of ResumeTimeout is left for a new machine to boot. */
gint64 batch_last_call_ms(const Batch *batch, gint64 resume_timeout_ms);
