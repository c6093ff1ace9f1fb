#include "plan/case.h"

enum {
    MAX_CONFIRMATIONS = 200 /* of deletes in one pass, which must stay short enough to repair */
};

GPtrArray *plan_lookups(const Config *config, const Records *records, const Survey *survey,
                        gint64 now_ms)
{
    GPtrArray *missing = g_ptr_array_new();
    const Instance *instance;
    guint retired = 0;

    EACH (const Launch, launch, records->launches)
        if (launch->ref && now_ms - launch->seen_ms >= config->listing_lag_ms &&
            survey_sighting(survey, launch, &instance) == SEEN_UNLISTED &&
            (launch->state != LAUNCH_RETIRED || retired++ < MAX_CONFIRMATIONS))
            array_add(missing, launch);
    return missing;
}

GPtrArray *plan_contested(const Config *config, const Survey *survey)
{
    GPtrArray *nodes = g_ptr_array_new();

    EACH (const Instance, instance, survey_instances(survey)) {
        const GPtrArray *claimants = survey_instances_of(survey, instance->node);
        guint living = 0;

        EACH (const Instance, claimant, claimants->pdata[0] == instance ? claimants : NULL)
            living += !instance_is_dead(claimant);
        if (living > 1 && config_nodeset_of(config, instance->node))
            array_add(nodes, instance->node);
    }
    return nodes;
}

GPtrArray *plan_undersized(const Records *records, const Snapshot *slurm)
{
    GPtrArray *launches = g_ptr_array_new();
    g_autoptr(GHashTable) nodesets = index_new();

    EACH (const Launch, launch, records->launches) {
        const Node *node = snapshot_find(slurm, launch->node);

        if (launch_is_live(launch) && launch->ref && launch->batch->nodeset && node &&
            (node->flags & NODE_INVALID) && node_is_too_small(node) &&
            !strpbrk(node->reason, G_CSET_DIGITS) &&
            g_hash_table_add(nodesets, launch->batch->nodeset))
            array_add(launches, launch);
    }
    return launches;
}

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

static void judge(Case c, GHashTable *pauses, gboolean whole)
{
    c.nodeset = config_nodeset_of(c.view->config, c.name);
    c.pause = g_hash_table_lookup(pauses, c.nodeset);
    c.node = snapshot_find(c.view->slurm, c.name);
    c.power = node_power(c.node);
    c.unwanted = c.power == POWER_OFF || c.power == POWER_FALLING || (whole && !c.node);
    EACH (const Launch, launch, c.launches)
        if (launch_is_live(launch))
            c.live = launch;
    if (c.live)
        c.sighting = survey_sighting(c.view->survey, c.live, &c.instance);

    guint before = c.actions->len;
    plan_remains(&c);
    if (!is_in_the_dark(&c))
        plan_node(&c);

    /* Saying why nothing is done helps with a few nodes, and would drown a whole cluster. */
    for (guint i = c.actions->len; i-- > before;)
        if (((Action *)c.actions->pdata[i])->kind == ACT_NONE &&
            (c.view->survey || c.actions->len > before + 1))
            g_ptr_array_remove_index(c.actions, i);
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
static GPtrArray *names_to_judge(const View *view)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) known = index_new();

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
    GPtrArray *actions = actions_new();
    g_autoptr(GHashTable) launches = group_by_node(view->records->launches);
    g_autoptr(GPtrArray) names = names_to_judge(view);
    g_autoptr(GHashTable) pauses = plan_pauses(view);
    gboolean whole = slurm_is_whole(view);

    EACH (const char, name, names) {
        Case c = { view, name, .launches = g_hash_table_lookup(launches, name),
                   .actions = actions };

        judge(c, pauses, whole);
    }
    plan_debris(view, actions);
    plan_guard(view, actions);
    return actions;
}
