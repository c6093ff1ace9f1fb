/* takeover.h - when the slurmctld that is in charge took charge. Its start counts as a takeover,
 * and from Slurm 23.11 so does a reconfigure, which starts it anew. */
#pragma once
#include "model/slurmctld.h"

typedef struct {
    gint64 started_ms, rank;       /* as in Slurmctld; together they tell one from another */
    gint64 earliest_ms, latest_ms; /* it took charge between these */
} Takeover;

/* `known` is what the last pass found, which was made at `pass_ms`; both are zero if none was. */
Takeover takeover_of(const Slurmctld *slurmctld, const Takeover *known, gint64 pass_ms,
                     gint64 now_ms);
