/* committing.c - the plan goes into the ledger before anything is sent, so that whoever comes
 * after a crash knows what may exist. */
#include "engine/engine.h"

typedef struct {
    Engine *engine;
    const View *view;
    GPtrArray *batches;    /* the result */
    GPtrArray *groups;     /* arrays of ACT_LAUNCH that ask for the same */
    GHashTable *by_key;    /* the same arrays */
    GHashTable *takeovers; /* Batch -> whether we got it */
    Spending *spending;    /* as this transaction has it; NULL until needed */
    GHashTable *gangs;     /* its hostlist -> whether it can be afforded */
} Commit;

static const Offer *offer_of(const Config *config, const Action *action)
{
    return config_nodeset_of(config, action->node)->offers->pdata[action->intent.offer_index];
}

static void add_to_group(Commit *commit, const Action *action)
{
    const Intent *intent = &action->intent;
    char *key = g_strdup_printf("%p %p %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s %s",
                                (const void *)offer_of(commit->engine->config, action),
                                (const void *)intent->parked, intent->attempt, intent->deadline_ms,
                                intent->gang ?: "", intent->job ?: "");
    GPtrArray *group = g_hash_table_lookup(commit->by_key, key);

    if (!group)
        g_ptr_array_add(commit->groups, group = g_ptr_array_new());
    g_hash_table_insert(commit->by_key, key, group);
    array_add(group, action);
}

gboolean stage_retire(Engine *engine, const Action *action)
{
    if (!ledger_retire(engine->ledger, action->launch, action->reason))
        return FALSE;
    if (action->failed_boot)
        ledger_note_failed_boot(engine->ledger, action->launch, action->reason);
    if (action->parks)
        ledger_park(engine->ledger, action->launch);
    return TRUE;
}

/* A launch that has served since it was read is no longer the one that was to be replaced. */
static gboolean make_room(Commit *commit, const Action *action)
{
    return !action->launch || (ledger_is_unchanged(commit->engine->ledger, action->launch) &&
                               stage_retire(commit->engine, action));
}

/* A gang is paid for whole, or not at all. */
static gboolean afford(Commit *commit, const Action *action)
{
    Engine *engine = commit->engine;
    const NodeSet *nodeset = config_nodeset_of(engine->config, action->node);
    const char *gang = action->intent.gang;
    double hourly =
        offer_of(engine->config, action)->price * (double)(gang ? action->intent.size : 1);
    void *allowed = NULL;

    if (!engine->config->has_budget)
        return TRUE;
    if (gang && g_hash_table_lookup_extended(commit->gangs, gang, NULL, &allowed))
        return allowed != NULL;
    if (!commit->spending) {
        g_autoptr(GPtrArray) charges = ledger_charges(engine->ledger);

        commit->spending = spending_new(engine->config, charges);
    }
    allowed = GINT_TO_POINTER(!spending_refusal(commit->spending, nodeset, hourly));
    spending_add(commit->spending, nodeset, allowed ? hourly : 0);
    if (gang)
        index_put(commit->gangs, gang, allowed);
    engine->overspent |= !allowed;
    return allowed != NULL;
}

static void forget(Engine *engine, const Launch *launch)
{
    const NodeSet *nodeset = config_nodeset_of(engine->config, launch->node);

    ledger_forget(engine->ledger, launch, nodeset ? nodeset->name : NULL, spending_guess(nodeset));
}

static gboolean commit_launch(Commit *commit, const Action *action)
{
    Ledger *ledger = commit->engine->ledger;
    const Launch *parked = action->intent.parked;

    if (!afford(commit, action) ||
        (action->probing && !ledger_claim_probe(ledger, action->probing)) ||
        !make_room(commit, action) ||
        ledger_is_taken(ledger, action->node, commit->view->records) ||
        (parked && !ledger_unpark(ledger, parked)))
        return FALSE;
    if (parked)
        forget(commit->engine, parked);
    add_to_group(commit, action);
    return TRUE;
}

/* Takes `hostlist`. The first batch of a gang that needs a placement group names it. */
static Batch *commit_batch(Commit *commit, const Action *first, char *hostlist, char **placement)
{
    Engine *engine = commit->engine;
    const NodeSet *nodeset = config_nodeset_of(engine->config, first->node);
    const Offer *offer = offer_of(engine->config, first);
    const Intent *intent = &first->intent;
    Batch *batch = g_new(Batch, 1);

    *batch = (Batch){
        .id = world_random_id(engine->world, BATCH_ID_LENGTH),
        .cloud = g_strdup(offer->cloud),
        .location = g_strdup(offer->location),
        .nodeset = g_strdup(nodeset->name),
        .offer = g_strdup(offer->label),
        .offer_index = intent->offer_index,
        .zone = g_strdup(offer->zone),
        .digest = g_strdup(offer->digest),
        .quota = g_strdup(offer->quota),
        .spot = offer->spot,
        .warm = intent->parked != NULL,
        .gang = g_strdup(intent->gang),
        .anchor = g_strdup(intent->anchor),
        .job = g_strdup(intent->job),
        .attempt = intent->attempt,
        .nodes = hostlist,
        .token = world_random_uuid(engine->world),
        .deadline_ms = intent->deadline_ms,
    };
    if (!*placement && nodeset->compact && intent->size > 1 && !batch->warm)
        *placement = cloud_group_name(engine->config, batch->id);
    batch->placement = g_strdup(intent->parked ? intent->parked->batch->placement : *placement);
    g_ptr_array_add(commit->batches, batch);
    ledger_add_batch(engine->ledger, batch);
    ledger_note_price(engine->ledger, nodeset->name, offer->digest, offer->price);
    return batch;
}

static void claim(Commit *commit, const Batch *batch, const Action *action)
{
    g_autofree char *jobs = jobs_ids(commit->view->jobs, action->node);

    ledger_claim(commit->engine->ledger, batch, action->node,
                 jobs
                     ?: action->launch ? action->launch->jobs
                                       : NULL,
                 action->intent.parked ? action->intent.parked->ref : NULL);
}

/* As few batches as the provider's limits allow. */
static void commit_group(Commit *commit, const GPtrArray *group)
{
    Engine *engine = commit->engine;
    const Action *first = group->pdata[0];
    const Provider *provider =
        calls_provider(engine->calls, offer_of(engine->config, first)->cloud);
    g_autofree char *placement = g_strdup(first->intent.placement);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();

    EACH (const Action, action, group)
        array_add(nodes, action->node);
    for (guint at = 0; at < nodes->len;) {
        guint count = MIN(nodes->len - at, provider->max_create);
        char *hostlist = hostlist_compress_slice(nodes, at, count);

        while (provider->max_hostlist && strlen(hostlist) > provider->max_hostlist && count > 1) {
            g_free(hostlist);
            hostlist = hostlist_compress_slice(nodes, at, count = count * 3 / 4);
        }

        const Batch *batch = commit_batch(commit, first, hostlist, &placement);
        for (; count; count--, at++)
            claim(commit, batch, group->pdata[at]);
    }
}

static int smaller_first(const void *a, const void *b)
{
    const Action *first = (*(GPtrArray *const *)a)->pdata[0],
                 *second = (*(GPtrArray *const *)b)->pdata[0];

    return (first->intent.size > second->intent.size) - (first->intent.size < second->intent.size);
}

static gboolean commit_finish(Commit *commit, const Batch *batch)
{
    void *taken = NULL;

    if (g_hash_table_lookup_extended(commit->takeovers, batch, NULL, &taken))
        return taken != NULL;
    if (ledger_take_over(commit->engine->ledger, batch)) {
        Batch *ours = g_new(Batch, 1);

        *ours = (Batch){ .serial = batch->serial, .nodes = g_strdup(batch->nodes) };
        g_ptr_array_add(commit->batches, taken = ours);
    }
    g_hash_table_insert(commit->takeovers, (void *)batch, taken);
    return taken != NULL;
}

/* FALSE if the action no longer applies. */
static gboolean commit_action(Commit *commit, const Action *action)
{
    Ledger *ledger = commit->engine->ledger;

    switch (action->kind) {
    case ACT_RECORD:
        return ledger_record_stray(ledger, action->instance, action->unwanted);
    case ACT_ADOPT:
        return make_room(commit, action) &&
               ledger_adopt(ledger, action->instance, action->serving, action->intent.deadline_ms);
    case ACT_NOTE:
        ledger_note_machine(ledger, action->launch, action->instance);
        return TRUE;
    case ACT_SERVE:
        ledger_note_served(ledger, action->launch);
        return TRUE;
    case ACT_CLOCK:
        ledger_note_idle(ledger, action->launch, action->idle);
        return TRUE;
    case ACT_PARKED:
        ledger_note_stopped(ledger, action->launch);
        return TRUE;
    case ACT_UNPARK:
        return ledger_unpark(ledger, action->launch);
    case ACT_FORGET:
        forget(commit->engine, action->launch);
        return TRUE;
    case ACT_LAUNCH:
        return commit_launch(commit, action);
    case ACT_FINISH:
        return commit_finish(commit, action->launch->batch);
    case ACT_RETIRE:
        return stage_retire(commit->engine, action);
    case ACT_DESTROY:
        if (action->instance && !action->launch->ref)
            ledger_note_machine(ledger, action->launch, action->instance);
        return TRUE;
    default:
        return TRUE;
    }
}

static gboolean needs_ledger(const GPtrArray *actions)
{
    EACH (const Action, action, actions)
        if (action->kind >= ACT_RECORD && action->kind <= ACT_DESTROY)
            return TRUE;
    return FALSE;
}

GPtrArray *stage_commit(Engine *engine, const View *view, GPtrArray *actions, GError **error)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) takeovers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) overtaken = g_ptr_array_new();
    g_autoptr(GHashTable) gangs = index_new();
    Commit commit = { engine, view, batches, groups, by_key, takeovers, .gangs = gangs };

    if (!view->survey && !needs_ledger(actions))
        return g_steal_pointer(&batches);
    if (engine->unwritable) {
        fail(error, "%s", engine->unwritable->message);
        return NULL;
    }
    ledger_begin(engine->ledger);
    if (view->survey)
        ledger_note_pass(engine->ledger, plan_watch_start_ms(view));
    EACH (Action, action, actions)
        if (!commit_action(&commit, action))
            array_add(overtaken, action);
    g_clear_pointer(&commit.spending, spending_free);
    g_ptr_array_sort(groups, smaller_first);
    EACH (const GPtrArray, group, groups)
        commit_group(&commit, group);
    if (!ledger_commit(engine->ledger, error))
        return NULL;
    EACH (Action, action, overtaken)
        action_drop(action);
    return g_steal_pointer(&batches);
}
