#include "model/life.h"

const char *phase_name(Phase phase)
{
    return (const char *const[]){ "working", "idle", "booting", "failed_boots", "held" }[phase];
}

/* slurmsync sees a node up only at its next pass, and Slurm knows when its first job began. */
gint64 life_ready_ms(const Life *life)
{
    gint64 ready_ms = life->is_stray ? life->start_ms : life->served_ms;

    if (life->work_count && (!ready_ms || life->works[0].start_ms < ready_ms))
        ready_ms = life->works[0].start_ms;
    return ready_ms ? CLAMP(ready_ms, life->start_ms, life->end_ms) : 0;
}

static void slice_rest(const Life *life, Phase phase, gint64 from_ms, gint64 to_ms, SliceFunc take,
                       void *data)
{
    gint64 held_ms = life->held_ms ? CLAMP(life->held_ms, from_ms, to_ms) : to_ms;

    if (held_ms > from_ms)
        take(phase, NULL, from_ms, held_ms, 1, data);
    if (to_ms > held_ms)
        take(PHASE_HELD, NULL, held_ms, to_ms, 1, data);
}

void life_slice(const Life *life, SliceFunc take, void *data)
{
    gint64 at_ms = life_ready_ms(life);
    g_autofree const Work **running = g_new(const Work *, life->work_count + 1);
    guint next = 0, count = 0;

    slice_rest(life, at_ms || life->is_live ? PHASE_BOOTING : PHASE_FAILED, life->start_ms,
               at_ms ?: life->end_ms, take, data);
    while (at_ms && at_ms < life->end_ms) {
        gint64 until_ms = life->end_ms, cpus = 0;

        while (next < life->work_count && life->works[next].start_ms <= at_ms)
            running[count++] = &life->works[next++];
        if (next < life->work_count)
            until_ms = MIN(until_ms, life->works[next].start_ms);
        for (guint i = count; i--;) {
            if (running[i]->end_ms <= at_ms) {
                running[i] = running[--count];
                continue;
            }
            until_ms = MIN(until_ms, running[i]->end_ms);
            cpus += MAX(running[i]->cpus, 1);
        }
        for (guint i = 0; i < count; i++)
            take(PHASE_WORKING, running[i], at_ms, until_ms,
                 (double)MAX(running[i]->cpus, 1) / (double)cpus, data);
        if (!count)
            slice_rest(life, PHASE_IDLE, at_ms, until_ms, take, data);
        at_ms = until_ms;
    }
}
