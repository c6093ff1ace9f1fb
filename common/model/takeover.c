#include "model/takeover.h"

/* The jobs of a takeover that was found this recently may not have been asked after yet. */
#define RECENT_MS (10 * MINUTE_MS)
/* Within this time each node registers again, and Slurm itself finds the jobs that it lacks. */
#define LONGEST_SPAN_MS (30 * MINUTE_MS)

static gboolean is_known(const Slurmctld *slurmctld, const Takeover *known, gint64 gap_ms)
{
    /* The clock has been set back, so the times that are known are of no use. */
    if (slurmctld->read_ms < known->seen_ms)
        return FALSE;
    /* A backup does not start anew when it steps down and takes over again. */
    if (slurmctld->rank && slurmctld->read_ms - known->seen_ms > gap_ms)
        return FALSE;
    return known->started_ms == slurmctld->started_ms && known->rank == slurmctld->rank;
}

static Takeover find(const Slurmctld *slurmctld, const Takeover *before)
{
    /* Slurm says only when a slurmctld started, and one of several may have stood by since. */
    gint64 latest_ms = slurmctld->has_backup ? slurmctld->read_ms : slurmctld->started_ms;
    gboolean follows_closely = slurmctld->read_ms - before->found_ms < RECENT_MS;
    gint64 earliest_ms = follows_closely ? before->earliest_ms : before->seen_ms;

    return (Takeover){
        .started_ms = slurmctld->started_ms,
        .rank = slurmctld->rank,
        .earliest_ms = CLAMP(earliest_ms ?: latest_ms, latest_ms - LONGEST_SPAN_MS, latest_ms),
        .latest_ms = latest_ms,
        .found_ms = slurmctld->read_ms,
    };
}

Takeover takeover_of(const Slurmctld *slurmctld, const Takeover *known, gint64 gap_ms)
{
    Takeover takeover = is_known(slurmctld, known, gap_ms) ? *known : find(slurmctld, known);

    takeover.seen_ms = slurmctld->read_ms;
    return takeover;
}
