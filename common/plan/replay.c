#include "plan/replay.h"

/* A node, after the last job that has been replayed on it. */
typedef struct {
    gint64 free_ms, boot_ms, idle_ms;
    double hourly;
} Track;

struct Replay {
    const Config *config;
    gint64 from_ms, to_ms;
    GHashTable *tracks;
    Outcome outcomes[IDLE_CHOICES];
};

Replay *replay_new(const Config *config, gint64 from_ms, gint64 to_ms)
{
    static const gint64 minutes[IDLE_CHOICES - 1] = { 1, 2, 5, 10, 20, 30, 60, 120 };
    Replay *replay = g_new(Replay, 1);

    *replay = (Replay){ config, from_ms, to_ms,
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    for (guint i = 0; i < IDLE_CHOICES; i++)
        replay->outcomes[i].idle_ms = i < G_N_ELEMENTS(minutes) ? minutes[i] * MINUTE_MS : -1;
    return replay;
}

void replay_free(Replay *replay)
{
    g_hash_table_unref(replay->tracks);
    g_free(replay);
}

static double hours_within(const Replay *replay, gint64 from_ms, gint64 to_ms)
{
    return (double)MAX(MIN(to_ms, replay->to_ms) - MAX(from_ms, replay->from_ms), 0) / HOUR_MS;
}

static void charge_all(Replay *replay, const Life *life, gint64 from_ms, gint64 to_ms)
{
    double cost =
        tariff_cost(life->tariff, MAX(from_ms, replay->from_ms), MIN(to_ms, replay->to_ms));

    for (guint i = 0; life->tariff && i < IDLE_CHOICES; i++)
        replay->outcomes[i].cost += cost;
}

/* The node is wanted at one time, and busy from another: the same, if it was really kept on. */
static void bridge(Replay *replay, const Track *track, gint64 wanted_ms, gint64 start_ms)
{
    for (guint i = 0; i < IDLE_CHOICES; i++) {
        Outcome *outcome = &replay->outcomes[i];
        gint64 off_ms = track->free_ms ? track->free_ms + (outcome->idle_ms < 0 ? track->idle_ms
                                                                                : outcome->idle_ms)
                                       : 0;
        double booting = hours_within(replay, start_ms - track->boot_ms, start_ms);

        outcome->cost +=
            track->hourly * hours_within(replay, track->free_ms, MIN(off_ms, wanted_ms));
        if (wanted_ms <= off_ms || booting <= 0)
            continue;
        outcome->cost += track->hourly * booting;
        outcome->wait_hours += booting;
        outcome->boots++;
    }
}

static void replay_works(Replay *replay, Track *track, const Life *life)
{
    gint64 ready_ms = life_ready_ms(life), at_ms = ready_ms;

    track->boot_ms = ready_ms - life->start_ms;
    track->hourly = life->tariff ? tariff_hourly(life->tariff, ready_ms) : 0;
    for (guint i = 0; i < life->work_count; i++) {
        gint64 start_ms = CLAMP(life->works[i].start_ms, at_ms, life->end_ms),
               end_ms = CLAMP(life->works[i].end_ms, start_ms, life->end_ms);

        if (!i)
            bridge(replay, track, life->start_ms, ready_ms);
        else if (start_ms > at_ms)
            bridge(replay, track, start_ms, start_ms);
        charge_all(replay, life, i ? start_ms : ready_ms, end_ms);
        track->free_ms = at_ms = end_ms;
    }
}

/* A machine that the idle time had no say in costs what it did. */
void replay_add(Replay *replay, const Life *life)
{
    const NodeSet *nodeset = config_nodeset(replay->config, life->nodeset);
    Track *track = g_hash_table_lookup(replay->tracks, life->node);

    if (!life->has_machine)
        return;
    if (!life->work_count || life->held_ms || !nodeset || nodeset->spare || nodeset->exclusive ||
        (nodeset->min && hostlist_find(nodeset->nodes, life->node) < (int)nodeset->min)) {
        charge_all(replay, life, life->start_ms, life->end_ms);
        return;
    }
    if (!track)
        g_hash_table_insert(replay->tracks, g_strdup(life->node), track = g_new0(Track, 1));
    track->idle_ms = nodeset->idle_ms;
    replay_works(replay, track, life);
}

const Outcome *replay_finish(Replay *replay)
{
    GHashTableIter iterator;
    void *track = NULL;

    for (g_hash_table_iter_init(&iterator, replay->tracks);
         g_hash_table_iter_next(&iterator, NULL, &track);) {
        ((Track *)track)->boot_ms = 0;
        bridge(replay, track, replay->to_ms, replay->to_ms);
    }
    return replay->outcomes;
}
