/* remains.c - the rules for machines that back no node: retired, stray, or someone else's. */
#include "base/units.h"
#include "plan/case.h"

#define SLOW_DELETE_MS (15 * MINUTE_MS)

static gboolean is_ours(const Case *c, const Instance *instance)
{
    return same(instance->owner, c->view->config->owner);
}

/* Slurm ignores a machine that booted before it asked, so an old stray cannot end a power-up. */
static gboolean could_serve(const Case *c, const Instance *instance)
{
    const Launch *launch = case_launch_of(c, instance);

    if (!is_ours(c, instance) || instance_is_stillborn(instance))
        return FALSE;
    return !launch ||
           (launch->state == LAUNCH_STRAY && (c->power != POWER_RISING || !launch->unwanted));
}

const Instance *plan_find_heir(const Case *c)
{
    const Instance *heir = NULL;

    EACH (const Instance, instance, survey_instances_of(c->view->survey, c->name))
        if (could_serve(c, instance) && (!heir || case_points_at_other(c, instance)))
            heir = instance;
    return heir;
}

static void plan_still_there(const Case *c, const Launch *launch)
{
    gint64 age_ms = c->view->now_ms - launch->retired_ms;
    g_autofree char *age = duration_format(age_ms - age_ms % MINUTE_MS);

    if (c->view->now_ms - launch->destroyed_ms >= c->view->config->listing_lag_ms)
        case_act(c, ACT_DESTROY, launch, "its old machine is still there");
    if (age_ms >= SLOW_DELETE_MS)
        case_act(c, ACT_ALERT, launch,
                 "its old machine has outlived its delete by %s; look for "
                 "deletion protection or a missing permission in %s",
                 age, launch->batch->cloud);
}

static void plan_retired(const Case *c, const Launch *launch)
{
    const Batch *batch = launch->batch;
    const Instance *instance;
    Sighting sighting = survey_sighting(c->view->survey, launch, &instance);

    if (c->view->survey && sighting == SEEN_UNKNOWN)
        return;
    if (!batch->settled_ms) {
        /* A delete sent now could overtake the create. */
        if (!batch->attended)
            case_act(c, ACT_FINISH, launch, "no program is seeing its launch through");
    } else if (sighting == SEEN_GONE) {
        case_act(c, ACT_FORGET, launch, "its old machine is gone");
    } else if (launch->parked) {
        if (instance)
            plan_parked(c, launch, instance);
    } else if (case_may_be_served_by(c, launch) || launch_guards_name(launch, c->view->now_ms)) {
        return;
    } else if (sighting == SEEN_YES) {
        plan_still_there(c, launch);
    } else if (launch->ref) {
        if (!launch->destroyed_ms)
            case_act(c, ACT_DESTROY, launch, "its old machine has not been deleted");
    } else if (!batch->doubtful ||
               (sighting == SEEN_UNLISTED &&
                c->view->now_ms > batch->deadline_ms + c->view->config->listing_lag_ms)) {
        case_act(c, ACT_FORGET, launch, "its old launch made no machine");
    }
}

/* Why a stray is surely serving no job, or NULL. */
static const char *proof_of_idleness(const Case *c, const Launch *stray, const Instance *instance)
{
    if (c->unwanted)
        return c->node ? "the node is powered down"
                       : "the node is in neither the configuration nor Slurm";
    if (c->power != POWER_ON || !c->instance || (c->node->flags & NODE_REBOOTING))
        return NULL;
    if (instance_is_dead(instance) ||
        (case_points_at_live(c) && (stray->seen_ms < c->live->batch->created_ms ||
                                    !(c->node->flags & (NODE_BUSY | NODE_COMPLETING)))))
        return "another machine serves the node";
    return NULL;
}

/* The stray was recorded by an earlier pass, so this is at least the second to see it. */
static void plan_stray(const Case *c, const Launch *launch)
{
    const Instance *instance;
    Sighting sighting = survey_sighting(c->view->survey, launch, &instance);

    if (sighting == SEEN_GONE)
        case_act(c, ACT_FORGET, launch, "its stray machine is gone");
    else if (sighting == SEEN_YES && is_ours(c, instance) &&
             proof_of_idleness(c, launch, instance) &&
             (c->view->now_ms - launch->seen_ms >= c->view->config->orphan_grace_ms ||
              c->view->records->mode == MODE_CLOSING))
        case_act(c, ACT_RETIRE, launch, "an orphan: its machine has our tags, but %s",
                 proof_of_idleness(c, launch, instance));
}

static void plan_unrecorded(const Case *c, const Instance *instance)
{
    Action *action =
        is_ours(c, instance)
            ? case_act(c, ACT_RECORD, NULL, "%s has a machine with our tags that the ledger lacks",
                       instance->cloud)
            : case_act(c, ACT_ALERT, NULL,
                       "a machine in %s has our cluster id but the owner \"%s\", so "
                       "it is left alone; give each controller its own id, or delete the machine",
                       instance->cloud, instance->owner ?: "");

    action->instance = instance;
    action->unwanted = c->unwanted;
}

void plan_remains(const Case *c)
{
    EACH (const Launch, launch, c->launches) {
        if (launch->state == LAUNCH_RETIRED)
            plan_retired(c, launch);
        else if (launch->state == LAUNCH_STRAY)
            plan_stray(c, launch);
    }
    EACH (const Instance, instance, survey_instances_of(c->view->survey, c->name))
        if (instance->state != INSTANCE_GONE && !case_launch_of(c, instance))
            plan_unrecorded(c, instance);
}

static gboolean has_machine(const View *view, const Debris *debris)
{
    EACH (const Instance, instance,
          debris->is_group ? survey_instances(view->survey)
                           : survey_instances_of(view->survey, debris->node))
        if (same(instance->batch, debris->batch) && instance->state != INSTANCE_GONE)
            return TRUE;
    return FALSE;
}

/* A disk or interface has no tags. What makes it ours is a launch of its id in our own ledger. */
void plan_debris(const Plan *plan)
{
    const View *view = plan->view;

    EACH (const Debris, debris, survey_debris(view->survey)) {
        const Case c = { plan, view, debris->node };

        if (debris->gone_ms && view->now_ms - debris->gone_ms >= view->config->listing_lag_ms &&
            !has_machine(view, debris))
            case_act(&c, ACT_SWEEP, NULL, "%s",
                     debris->is_group ? "no machine is in this placement group any more"
                                      : "a launch that is over left a disk or interface behind")
                ->debris = debris;
    }
}
