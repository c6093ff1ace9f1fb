/* plan.c - applies the rules to each node, and then checks the plan as a whole.
 *
 * Three sets of rules look at every node, and their actions add up:
 *
 *   1. inactive.c: its instances other than the live launch's, such as old ones and orphans;
 *   2. orders.c:   a hold, a pause or a teardown, which may keep the third set from running;
 *   3. by its power state in Slurm: powering_up.c, powered_up.c or powered_down.c.
 *
 * A node that Slurm has stopped scheduling is returned to service even if its cloud gave no
 * listing.
 *
 * Nodes are planned in order, and share a few things: a probe, the count of spare nodes, and the
 * power-up that they join. After the last node, guards.c holds back what would be a disaster if the
 * evidence were wrong, and a pause removes what must wait for its end. */
#include "plan/plan.h"

#include "plan/evidence.h"
#include "plan/guards.h"
#include "plan/inactive.h"
#include "plan/maintenance.h"
#include "plan/orders.h"
#include "plan/powered_down.h"
#include "plan/powered_up.h"
#include "plan/powering_up.h"
#include "plan/small_instance.h"
#include "plan/upkeep.h"

static void plan_by_power(const NodeContext *c)
{
    switch (c->power) {
    case POWERING_UP:
        powering_up_plan(c);
        break;
    case POWER_ON:
        powered_up_plan(c);
        break;
    case POWERING_DOWN:
        powering_down_plan(c);
        break;
    case POWER_OFF:
        powered_down_plan(c);
        break;
    case POWER_UP_REQUESTED:
        upkeep_plan_pending_power_up(c);
        break;
    case POWER_UNKNOWN:
        context_act(c, ACT_NO_OP, NULL, cause_plain(CAUSE_STATE_UNKNOWN));
        break;
    }
}

static void plan_by_state(const NodeContext *c)
{
    if (c->unwanted)
        powered_down_clear_address(c);
    else if (c->nodeset && c->node)
        upkeep_plan_last_job(c);

    if (c->live && c->unwanted)
        powered_down_end_launch(c);
    else if (!c->nodeset)
        context_act(c, ACT_NO_OP, NULL, cause_plain(CAUSE_NOT_OUR_NODE));
    else if (!c->node)
        context_act(c, ACT_ALERT, NULL, cause_plain(CAUSE_NOT_IN_SLURM));
    else if (small_instance_is_refused(c))
        small_instance_fail_node(c);
    else
        plan_by_power(c);
}

/* Saying why nothing is done helps with a few nodes, and would drown a whole cluster. */
static void remove_needless_no_ops(Plan *plan, guint first)
{
    GPtrArray *actions = plan->actions;

    for (guint i = actions->len; i-- > first;) {
        const Action *action = actions->pdata[i];
        gboolean is_alone = actions->len == first + 1;

        if (action->kind == ACT_NO_OP && (plan->view->pass == PASS_SYNC || !is_alone))
            g_ptr_array_remove_index(actions, i);
    }
}

static void plan_node(Plan *plan, const char *name)
{
    const NodeContext c = context_of(plan, name);
    guint first = plan->actions->len;

    inactive_plan(&c);
    orders_plan(&c);
    if (orders_allow_usual_rules(&c) && !evidence_listing_failed(&c))
        plan_by_state(&c);
    powered_down_return_unscheduled(&c);
    remove_needless_no_ops(plan, first);
}

GPtrArray *plan_make(const View *view)
{
    g_autoptr(Plan) plan = plan_new(view);

    EACH (const char, name, plan->names)
        plan_node(plan, name);
    if (view->pass == PASS_SYNC) {
        inactive_plan_leftovers(plan);
        maintenance_plan(plan);
    } else {
        powered_down_drain_suspended(plan);
    }
    guards_apply(view, plan->actions);
    if (view->records->mode == MODE_PAUSED)
        orders_apply_pause(plan->actions);
    return plan_finish(plan);
}
