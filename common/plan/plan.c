#include "plan/case.h"

/* Whether a listing failed in a place where this node has, or could have, a machine. */
static gboolean is_in_the_dark(const Case *c)
{
    const Survey *survey = c->view->survey;

    if (!survey)
        return FALSE;
    if (c->live && c->sighting == SEEN_UNKNOWN)
        return TRUE;
    if (c->live && c->instance && !instance_is_dead(c->instance))
        return FALSE;
    if (c->live && !c->live->ref)
        return FALSE;
    EACH (const Offer, offer, c->nodeset ? c->nodeset->offers : NULL)
        if (!survey_is_listed(survey, offer->cloud, offer->location))
            return TRUE;
    return FALSE;
}

/* Whether Slurm's answer has every configured node, so that a name missing from it means
 * something. Only a pass over the whole cluster can tell. */
static gboolean slurm_is_whole(const View *view)
{
    if (!view->survey)
        return FALSE;
    EACH (const char, name, view->nodes)
        if (!snapshot_find(view->slurm, name))
            return FALSE;
    return TRUE;
}

static void judge(const Plan *plan, const char *name)
{
    const Case c = case_of(plan, name);
    GPtrArray *actions = plan->actions;
    guint before = actions->len;

    plan_remains(&c);
    if (!plan_override(&c) && !is_in_the_dark(&c))
        plan_node(&c);

    /* Saying why nothing is done helps with a few nodes, and would drown a whole cluster. */
    for (guint i = actions->len; i-- > before;)
        if (((Action *)actions->pdata[i])->kind == ACT_NONE &&
            (c.view->survey || actions->len > before + 1))
            g_ptr_array_remove_index(actions, i);
}

static GHashTable *group_by_node(const GPtrArray *launches)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);

    EACH (const Launch, launch, launches) {
        GPtrArray *group = g_hash_table_lookup(groups, launch->node);

        if (!group)
            index_put(groups, launch->node, group = g_ptr_array_sized_new(1));
        array_add(group, launch);
    }
    return groups;
}

/* The names asked for and, with a survey, any other that has a launch or a machine. */
static GPtrArray *names_to_judge(const View *view, GHashTable *known)
{
    GPtrArray *names = g_ptr_array_new();

    EACH (char, name, view->nodes)
        if (g_hash_table_add(known, name))
            array_add(names, name);
    if (!view->survey)
        return names;
    EACH (const Launch, launch, view->records->launches)
        if (g_hash_table_add(known, launch->node))
            array_add(names, launch->node);
    EACH (const Instance, instance, survey_instances(view->survey))
        if (g_hash_table_add(known, instance->node))
            array_add(names, instance->node);
    return names;
}

GPtrArray *plan_make(const View *view)
{
    g_autoptr(GHashTable) judged = index_new();
    g_autoptr(GHashTable) launches = group_by_node(view->records->launches);
    g_autoptr(GHashTable) pauses = plan_pauses(view);
    g_autoptr(GHashTable) stocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) gangs = gangs_new();
    g_autoptr(GPtrArray) names = names_to_judge(view, judged);
    const Plan plan = { view,   actions_new(), slurm_is_whole(view), judged, launches, pauses,
                        stocks, gangs };

    EACH (const char, name, names)
        judge(&plan, name);
    if (!view->survey)
        plan_hold_backs(&plan);
    plan_debris(&plan);
    plan_guard(view, plan.actions);
    if (view->records->mode == MODE_PAUSED)
        plan_freeze(plan.actions);
    return plan.actions;
}
