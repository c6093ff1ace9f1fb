/* standing.c - each node set in sum, for people and for metrics. */
#include "plan/case.h"

static void standing_free(void *data)
{
    Standing *standing = data;

    g_ptr_array_unref(standing->resting);
    g_free(standing->pause);
    g_free(standing);
}

static void count_nodes(const View *view, const NodeSet *nodeset, Standing *standing)
{
    g_autoptr(GPtrArray) names = hostlist_names(nodeset->nodes);

    EACH (const char, name, names) {
        const Node *node = snapshot_find(view->slurm, name);
        Power power = node_power(node);

        if (!node || (node->flags & NODE_DOWN))
            standing->down++;
        else if (power == POWER_ON)
            standing->up++;
        else if (power == POWER_RISING || power == POWER_WANTED)
            standing->booting++;
        else
            standing->off++;
    }
}

static void add_setbacks(const View *view, const NodeSet *nodeset, const Pause *pause,
                         Standing *standing)
{
    EACH (const Offer, offer, nodeset->offers) {
        gint64 end_ms = plan_rest_end_ms(view, offer);

        if (!end_ms)
            continue;
        g_ptr_array_add(standing->resting,
                        g_strconcat(offer->label, ": ", plan_rest_of(view, offer, 1)->cause, NULL));
        standing->rest_end_ms = MIN(standing->rest_end_ms ?: end_ms, end_ms);
    }
    EACH (const Breaker, breaker, view->records->breakers)
        if (same(breaker->nodeset, nodeset->name))
            standing->breaker = breaker;
    if (view->records->mode != MODE_NORMAL)
        standing->pause =
            g_strdup(view->records->mode == MODE_PAUSED ? REASON_BY_PAUSE : REASON_BY_TEARDOWN);
    else if (pause)
        standing->pause = g_strdup(pause->reason);
    if (pause && pause->breaker)
        standing->probe_ms = plan_next_probe_ms(view->config, pause->breaker);
}

GPtrArray *plan_standings(const View *view)
{
    GPtrArray *standings = g_ptr_array_new_with_free_func(standing_free);
    g_autoptr(GHashTable) pauses = plan_pauses(view), by_nodeset = g_hash_table_new(NULL, NULL);

    EACH (NodeSet, nodeset, view->config->nodesets) {
        Standing *standing = g_new(Standing, 1);

        *standing = (Standing){ .resting = strings_new() };
        count_nodes(view, nodeset, standing);
        add_setbacks(view, nodeset, g_hash_table_lookup(pauses, nodeset), standing);
        g_hash_table_insert(by_nodeset, nodeset, standing);
        g_ptr_array_add(standings, standing);
    }

    g_autoptr(GHashTable) newest = g_hash_table_new(NULL, NULL);

    EACH (Launch, launch, view->records->launches) {
        const NodeSet *nodeset = config_nodeset_of(view->config, launch->node);
        Standing *standing = g_hash_table_lookup(by_nodeset, nodeset);
        const Launch *rival = g_hash_table_lookup(newest, nodeset);

        if (standing)
            standing->orphans += launch->state == LAUNCH_STRAY;
        if (!standing || !launch_is_live(launch) || launch->fault)
            continue;
        standing->outdated += plan_is_outdated(nodeset, launch);
        standing->held += plan_is_held(view, launch);
        if (!rival || launch->serial > rival->serial) {
            g_hash_table_insert(newest, (void *)nodeset, launch);
            standing->offer = launch->batch->offer;
        }
    }
    return standings;
}

gboolean plan_is_timer_late(const View *view)
{
    return view->now_ms - view->records->good_ms >
           4 * view->config->interval_ms + view->config->listing_lag_ms;
}
