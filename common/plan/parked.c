/* parked.c - machines that are stopped, not deleted, to be started for the node's next power-up.
 *
 * Their identity is reused, so a late stop could hit a running job. A machine is therefore stopped
 * once, by one program, and is not started until that program has ended, the machine has been seen
 * stopped, and listing_lag has passed since. Whatever goes otherwise, it is deleted. */
#include "plan/case.h"

#define SLOW_STOP_MS (15 * MINUTE_MS)

static gboolean is_worth_keeping(const Case *c, const Launch *launch)
{
    return c->nodeset && c->nodeset->stops && !c->nodeset->retiring &&
           c->view->records->mode != MODE_CLOSING && plan_offer_of(c->nodeset, launch->batch) >= 0;
}

/* A spot machine cannot be stopped by us, and an unanswered start might yet undo the stop. */
gboolean plan_should_park(const Case *c)
{
    const Launch *live = c->live;

    return live->state == LAUNCH_SERVED && !live->batch->spot && !live->batch->doubtful &&
           live->batch->settled_ms && !node_is_failed(c->node) &&
           !node_is_being_replaced(c->node) && is_worth_keeping(c, live);
}

static gboolean is_affordable(const Case *c, const Launch *launch)
{
    const Offer *offer = c->nodeset->offers->pdata[plan_offer_of(c->nodeset, launch->batch)];

    return !spending_refusal(c->view->spending, c->nodeset, offer->price);
}

const Launch *plan_find_parked(const Case *c)
{
    EACH (const Launch, launch, c->launches)
        if (launch->parked && launch->stopped_ms &&
            c->view->now_ms - launch->stopped_ms >= c->view->config->listing_lag_ms &&
            is_worth_keeping(c, launch) && is_affordable(c, launch))
            return launch;
    return NULL;
}

static const char *reason_to_delete(const Case *c, const Launch *launch, const Instance *instance)
{
    gint64 age_ms = c->view->now_ms - launch->retired_ms;

    if (!is_worth_keeping(c, launch))
        return "its stopped machine is no longer of use";
    EACH (const Launch, other, c->launches)
        if (other == c->live || (other->parked && other->serial > launch->serial))
            return "it has another machine than the one that was stopped";
    if (instance->state == INSTANCE_STOPPED || launch->stopping)
        return NULL;
    if (age_ms >=
        (instance->state == INSTANCE_STOPPING ? SLOW_STOP_MS : c->view->config->listing_lag_ms))
        return "its old machine has not stopped";
    return NULL;
}

/* An old ledger may have it as stopped, when another has since started it for this very node. */
void plan_parked(const Case *c, const Launch *launch, const Instance *instance)
{
    const char *why = reason_to_delete(c, launch, instance);

    if (why && (c->live || c->unwanted || instance_is_dead(instance) ||
                (c->node && (c->node->flags & NODE_DOWN))))
        case_act(c, ACT_UNPARK, launch, "%s", why);
    else if (instance->state == INSTANCE_STOPPED && !launch->stopping && !launch->stopped_ms)
        case_act(c, ACT_PARKED, launch, "its machine has stopped");
}
