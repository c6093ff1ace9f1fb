#include "plan/case.h"

Action *case_act(const Case *c, ActionKind kind, const Launch *launch, const char *format, ...)
{
    Action *action = g_new(Action, 1);
    va_list values;

    *action = (Action){ .kind = kind, .node = c->name, .launch = launch };
    va_start(values, format);
    action->reason = g_strdup_vprintf(format, values);
    va_end(values);
    if (launch) {
        survey_sighting(c->view->survey, launch, &action->instance);
        action->spares_machine = launch_guards_name(launch, c->view->now_ms);
    }
    g_ptr_array_add(c->actions, action);
    return action;
}

const Launch *case_launch_of(const Case *c, const Instance *instance)
{
    EACH (const Launch, launch, c->launches)
        if (launch_made(launch, instance))
            return launch;
    return NULL;
}

static gboolean points_at(const Case *c, const Instance *instance)
{
    return c->view->addresses && instance && instance->address &&
           same(g_hash_table_lookup(c->view->addresses, c->name), instance->address);
}

gboolean case_points_at_live(const Case *c)
{
    return points_at(c, c->instance) && !instance_is_dead(c->instance);
}

gboolean case_points_at_other(const Case *c, const Instance *instance)
{
    return points_at(c, instance) && !case_points_at_live(c);
}

gboolean case_may_be_served_by(const Case *c, const Launch *retired)
{
    const Instance *instance;
    Sighting sighting = survey_sighting(c->view->survey, retired, &instance);

    if (c->power != POWER_ON || (c->node->flags & NODE_DOWN) || !c->nodeset ||
        sighting == SEEN_GONE || (instance && instance_is_dead(instance)))
        return FALSE;
    if (c->live)
        return case_points_at_other(c, instance);
    return (instance || retired->ref) && !plan_find_heir(c);
}

static gint64 longest_gap_ms(const Config *config)
{
    return config->listing_lag_ms + config->interval_ms;
}

/* A launch as young as the gap that we allow cannot have been overtaken by another ledger's. */
gboolean case_must_wait(const Case *c)
{
    const Config *config = c->view->config;
    gint64 since_ms = plan_watch_start_ms(c->view);

    if (c->view->called ||
        (c->view->survey &&
         (c->view->now_ms - since_ms >= config->listing_lag_ms ||
          (c->live && c->live->batch->created_ms >= since_ms - longest_gap_ms(config)))))
        return FALSE;
    case_act(c, ACT_WAIT, c->live,
             "after a gap in the passes, it may have a machine that no listing shows yet");
    return TRUE;
}

gint64 plan_watch_start_ms(const View *view)
{
    const Records *records = view->records;

    if (view->now_ms - records->pass_ms > longest_gap_ms(view->config))
        return view->now_ms;
    return MIN(records->watch_ms, view->now_ms);
}
