#include "model/takeover.h"

/* Slurm says only when a slurmctld started, and one of several may have stood by since then. */
Takeover takeover_of(const Slurmctld *slurmctld, const Takeover *known, gint64 pass_ms,
                     gint64 now_ms)
{
    gint64 started_ms = slurmctld->started_ms, rank = slurmctld->rank;

    if (!slurmctld->has_backup)
        return (Takeover){ started_ms, rank, started_ms, started_ms };
    if (known->started_ms == started_ms && known->rank == rank)
        return *known;
    return (Takeover){ started_ms, rank, MIN(pass_ms ?: now_ms, now_ms), now_ms };
}
