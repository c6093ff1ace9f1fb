/* offers.c - which offers are worth asking. One that has refused rests for `cooldown`, and twice as
 * long each time that it refuses again. */
#include "plan/case.h"

#define LONGEST_REST_MS (30 * MINUTE_MS)

static gint64 rest_end_ms(const Config *config, const Rest *rest)
{
    return rest->since_ms + MIN(config->cooldown_ms << CLAMP(rest->strikes - 1, 0, 20),
                                MAX(LONGEST_REST_MS, config->cooldown_ms));
}

/* A refusal of several machines together says nothing of fewer. */
const Rest *plan_rest_of(const View *view, const Offer *offer, gint64 size)
{
    EACH (const Rest, rest, view->records->rests)
        if ((same(rest->scope, offer->digest) || same(rest->scope, offer->quota)) &&
            rest->size <= size && view->now_ms < rest_end_ms(view->config, rest))
            return rest;
    return NULL;
}

gint64 plan_rest_end_ms(const View *view, const Offer *offer)
{
    const Rest *rest = plan_rest_of(view, offer, 1);

    return rest ? rest_end_ms(view->config, rest) : 0;
}

static const char *obstacle_of(const View *view, const NodeSet *nodeset, const Offer *offer,
                               gint64 size)
{
    const Rest *rest = plan_rest_of(view, offer, size);

    return spending_refusal(view->spending, nodeset, offer->price * (double)size)
               ?: rest ? rest->cause
                       : NULL;
}

const char *plan_exhaustion(const View *view, const NodeSet *nodeset)
{
    const char *cause = NULL;

    EACH (const Offer, offer, nodeset->offers)
        if (!(cause = obstacle_of(view, nodeset, offer, 1)))
            break;
    return cause;
}

int plan_next_offer(const Case *c, gint64 first, gint64 size, const char *zone, const char **why)
{
    for (gint64 i = first; i < c->nodeset->offers->len; i++) {
        const Offer *offer = c->nodeset->offers->pdata[i];
        const char *obstacle = obstacle_of(c->view, c->nodeset, offer, size);

        if (zone && !same(zone, offer->zone))
            continue;
        if (!obstacle)
            return (int)i;
        *why = *why ?: obstacle;
    }
    return -1;
}

int plan_offer_of(const NodeSet *nodeset, const Batch *batch)
{
    for (guint i = 0; i < nodeset->offers->len; i++)
        if (same(((const Offer *)nodeset->offers->pdata[i])->digest, batch->digest))
            return (int)i;
    return -1;
}

gboolean plan_is_outdated(const NodeSet *nodeset, const Launch *launch)
{
    return launch->batch->digest && plan_offer_of(nodeset, launch->batch) < 0;
}

/* The first two tries are at once, since Slurm may well pick another node set. */
gint64 plan_retry_delay_ms(const Action *give_back, const Job *job)
{
    if (give_back->blameless || job->restarts < 2)
        return 0;
    return MIN(15 * SECOND_MS << MIN(job->restarts - 2, 20), HOUR_MS);
}
