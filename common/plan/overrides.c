/* overrides.c - hold, pause and teardown. Each keeps jobs off a node by draining it, and the reason
 * carries no blame, so the usual rules bring the node back as soon as it has ended. */
#include "plan/case.h"

gboolean plan_is_held(const View *view, const Launch *launch)
{
    return launch && launch_is_live(launch) && launch->held_ms > view->now_ms &&
           view->records->mode != MODE_CLOSING;
}

/* A machine that stays still needs its address told, and its key. */
static void look_after(const Case *c)
{
    if (!c->live || (c->power != POWER_ON && c->power != POWER_RISING) || case_is_lost(c))
        return;
    if (!c->live->batch->settled_ms)
        plan_unsettled(c);
    else if (c->live->ref)
        plan_tend(c);
}

/* Slurm's idle timer may power it down all the same. Its machine stays, and no job can wake it. */
static gboolean hold(const Case *c)
{
    g_autoptr(GDateTime) end = g_date_time_new_from_unix_utc(c->live->held_ms / SECOND_MS);
    g_autofree char *until = g_date_time_format(end, "%F %R UTC");

    if (c->power == POWER_ON && case_is_lost(c))
        return FALSE;
    case_act(c, c->node->flags & NODE_DRAIN ? ACT_NONE : ACT_HOLD_BACK, c->live,
             REASON_HELD " until %s; run \"slurmburst release %s\"", until, c->name);
    look_after(c);
    return TRUE;
}

static gboolean is_open_to_jobs(const Case *c)
{
    return c->unwanted && !(c->node->flags & (NODE_DRAIN | NODE_DOWN | NODE_BUSY));
}

/* Its machine could register, and a job begin there, before a give-back reached Slurm. */
static gboolean may_soon_run_a_job(const Case *c)
{
    unsigned flags = c->node->flags;

    return c->power == POWER_RISING && c->live && c->live->ref && !plan_needs_machine(c) &&
           !case_is_lost(c) && ((flags & NODE_BUSY) || !(flags & (NODE_DRAIN | NODE_DOWN)));
}

static gboolean close_down(const Case *c)
{
    gboolean busy = (c->node->flags & NODE_BUSY) != 0;
    gboolean stays = c->view->forced ? c->power == POWER_ON && !busy
                                     : c->power == POWER_ON || may_soon_run_a_job(c);

    if (!stays && (c->power == POWER_RISING || c->power == POWER_ON))
        case_give_back(c, REASON_BY_TEARDOWN)->keeps_power = FALSE;
    else if (c->power == POWER_ON && !(c->node->flags & NODE_POWER_DOWN_ASKED))
        case_act(c, ACT_REPLACE, c->live, REASON_BY_TEARDOWN);
    /* Draining a node that is powering up would requeue its job. */
    else if (is_open_to_jobs(c) || (c->power == POWER_RISING && !busy))
        case_act(c, ACT_HOLD_BACK, NULL, REASON_BY_TEARDOWN);
    if (stays && busy)
        look_after(c);
    return !c->live || !(c->unwanted ||
                         (c->power == POWER_ON && !(busy && c->view->forced) && case_is_lost(c)));
}

gboolean plan_override(const Case *c)
{
    Mode mode = c->view->records->mode;

    if (!c->nodeset || !c->node)
        return FALSE;
    if (mode == MODE_CLOSING)
        return close_down(c);
    if (plan_is_held(c->view, c->live))
        return hold(c);
    if (mode == MODE_PAUSED && is_open_to_jobs(c))
        case_act(c, ACT_HOLD_BACK, NULL, REASON_BY_PAUSE);
    return mode == MODE_PAUSED && c->unwanted;
}

/* In a pause, power-ups that have begun go on, and nothing else starts, stops or is deleted. */
void plan_freeze(GPtrArray *actions)
{
    static const guint64 frozen = 1 << ACT_RETIRE | 1 << ACT_UNPARK | 1 << ACT_DESTROY |
                                  1 << ACT_SWEEP | 1 << ACT_POWER_UP | 1 << ACT_POWER_DOWN |
                                  1 << ACT_REPLACE;

    for (guint i = actions->len; i--;) {
        Action *action = actions->pdata[i];

        action->spares_machine = TRUE;
        if (frozen >> action->kind & 1)
            g_ptr_array_remove_index(actions, i);
    }
}
