/* takeover.h - when the slurmctld that is in charge took charge. Its start counts as a takeover,
 * and from Slurm 23.11 so does a reconfigure, which starts it anew. */
#pragma once
#include "model/slurmctld.h"

typedef struct {
    gint64 started_ms, rank;       /* as in Slurmctld; together they tell one from another */
    gint64 earliest_ms, latest_ms; /* it took charge between these, as did any just before it */
    gint64 found_ms, seen_ms;      /* when a pass first saw it in charge, and when one last did */
} Takeover;

/* `known` is what the last pass found, or all zero. Passes over `gap_ms` apart have a gap. */
Takeover takeover_of(const Slurmctld *slurmctld, const Takeover *known, gint64 gap_ms);
