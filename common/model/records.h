/* records.h - one reading of the ledger: its launches, and what it remembers of failures. */
#pragma once
#include "model/launch.h"
#include "model/reservation.h"
#include "model/takeover.h"

/* A node set's failed boots since its last good one. */
typedef struct {
    char *nodeset;
    gint64 failures; /* batches of which some instance failed to boot, and none registered */
    gint64 probes;
    gint64 failed_ms, probed_ms; /* the latest of each */
    char *node;                  /* of the latest failure */
    Cause cause;                 /* likewise */
} Breaker;

/* A refusal that keeps an offer from being asked for a while. */
typedef struct {
    char *scope; /* an offer's digest, its quota, or its cloud's name */
    gint64 size; /* the fewest instances that cannot be had together */
    gint64 strikes, since_ms;
    Cause cause;
} Backoff;

typedef struct {
    char *digest; /* of the offer that draws on it */
    Reservation reservation;
    gint64 read_ms;
} KnownReservation;

/* What the administrator has asked of the whole cluster. The ledger stores these numbers. */
typedef enum {
    MODE_NORMAL = 0,
    MODE_PAUSED = 1,
    MODE_TEARDOWN = 2,
} Mode;

typedef struct {
    GPtrArray *launches; /* oldest first; none that is deleted, but in a history */
    GPtrArray *batches;
    GPtrArray *breakers, *backoffs, *reservations;
    Mode mode;
    gint64 last_serial;   /* of any launch at all */
    guint recent_orphans; /* deleted within the last hour */
    gboolean has_groups;  /* some placement group may still exist */
    gint64 pass_ms;       /* when slurmsync last made a pass, or 0 */
    gint64 good_ms;       /* when it last made one in which nothing failed */
    gint64 watch_ms;      /* since when it had made them with no gap */
    Takeover takeover;    /* as the last pass found it */
    gint64 returned_ms;   /* when it last had Slurm schedule the nodes marked NOT_RESPONDING */
} Records;

Records *records_new(void);
void records_free(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)

/* NULL if the cloud has never been asked. `digest` may be NULL. */
const KnownReservation *records_find_reservation(const Records *records, const char *digest);
const KnownReservation *records_put_reservation(Records *records, const char *digest,
                                                const Reservation *reservation, gint64 read_ms);
