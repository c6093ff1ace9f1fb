#include "engine/commit.h"

#include "engine/launcher.h"
#include "plan/refusals.h"
#include "store/counters.h"
#include "store/failures.h"
#include "store/launches.h"
#include "store/money.h"
#include "store/records.h"

typedef struct {
    Engine *engine;
    const View *view;
    GPtrArray *batches;     /* the result */
    GPtrArray *requests;    /* arrays of ACT_LAUNCH that ask for the same */
    GHashTable *by_request; /* the first Action of each -> its array */
    GHashTable *takeovers;  /* Batch -> whether we got it */
    GHashTable *afforded;   /* PowerUp -> whether its members can be paid for */
    Spending *spending;     /* as this transaction has it; NULL until needed */
    gboolean overspent;
} Commit;

static guint request_hash(const void *data)
{
    const Action *action = data;

    return g_direct_hash(action->power_up) ^ g_direct_hash(action->request.stopped);
}

static gboolean request_equal(const void *a, const void *b)
{
    const Action *first = a, *second = b;

    return first->power_up == second->power_up && first->request.offer == second->request.offer &&
           first->request.stopped == second->request.stopped &&
           first->request.attempt == second->request.attempt;
}

static void add_to_request(Commit *commit, Action *action)
{
    GPtrArray *alike = g_hash_table_lookup(commit->by_request, action);

    if (!alike) {
        alike = g_ptr_array_new();
        g_ptr_array_add(commit->requests, alike);
        g_hash_table_insert(commit->by_request, action, alike);
    }
    g_ptr_array_add(alike, action);
}

gboolean commit_launch_end(Engine *engine, const Action *action)
{
    if (!ledger_end_launch(engine->ledger, action->launch, &action->cause))
        return FALSE;
    if (action->end.created_nothing)
        ledger_note_nothing_created(engine->ledger, action->launch);
    if (action->end.counts_as_failed_boot)
        ledger_count_failed_boot(engine->ledger, action->launch, &action->cause);
    if (action->kind == ACT_STOP)
        ledger_keep_stopped(engine->ledger, action->launch);
    return TRUE;
}

/* A launch that has registered since it was read is no longer the one that was to be replaced. */
static gboolean end_replaced(Commit *commit, const Action *action)
{
    if (!action->launch)
        return TRUE;
    return ledger_is_unchanged(commit->engine->ledger, action->launch) &&
           commit_launch_end(commit->engine, action);
}

static gboolean reserve_money(Commit *commit, const NodeSet *nodeset, double hourly)
{
    if (!commit->spending) {
        g_autoptr(GPtrArray) charges = ledger_charges(commit->engine->ledger);

        commit->spending = spending_new(commit->engine->config, charges);
    }
    if (spending_refusal(commit->spending, nodeset, hourly)) {
        commit->overspent = TRUE;
        return FALSE;
    }
    spending_add(commit->spending, nodeset, hourly);
    return TRUE;
}

/* Nodes that must come together are paid for all at once, or not at all. */
static gboolean pay_for(Commit *commit, const Action *action)
{
    const Config *config = commit->engine->config;
    PowerUp *power_up = action->power_up;
    void *decided = NULL;

    if (!config->has_budget)
        return TRUE;
    if (g_hash_table_lookup_extended(commit->afforded, power_up, NULL, &decided))
        return GPOINTER_TO_INT(decided);

    gboolean paid = reserve_money(commit, config_nodeset_of(config, action->node),
                                  action->request.offer->price * (double)power_up->size);

    if (power_up->together)
        g_hash_table_insert(commit->afforded, power_up, GINT_TO_POINTER(paid));
    return paid;
}

static void mark_deleted(Engine *engine, const Launch *launch)
{
    const NodeSet *nodeset = config_nodeset_of(engine->config, launch->node);

    if (ledger_note_deleted(engine->ledger, launch))
        ledger_add_to_spend(engine->ledger, launch->serial, nodeset ? nodeset->name : NULL,
                            spending_guess(nodeset));
}

static void mark_registered(Engine *engine, const Launch *launch)
{
    if (!ledger_note_registered(engine->ledger, launch))
        return;
    ledger_count_good_boot(engine->ledger, launch);
    if (launch->batch->nodeset && !launch->batch->queue_end_ms)
        ledger_count_boot_time(engine->ledger, engine_now_ms(engine) - launch->batch->created_ms);
}

static gboolean mark_refused(Engine *engine, const Action *action)
{
    const Launch *launch = action->launch;
    BackoffScope backoff = refusal_backoff(launch->batch, action->fault, 0, 1);

    if (!ledger_is_unchanged(engine->ledger, launch))
        return FALSE;
    ledger_note_refused(engine->ledger, launch, action->fault, &action->cause);
    if (backoff.scope)
        ledger_start_backoff(engine->ledger, launch->batch, backoff.scope, backoff.size,
                             &action->cause);
    return TRUE;
}

static gboolean commit_launch(Commit *commit, Action *action)
{
    Ledger *ledger = commit->engine->ledger;
    const LaunchRequest *request = &action->request;

    if (!pay_for(commit, action))
        return FALSE;
    if (request->probing && !ledger_claim_probe(ledger, request->probing))
        return FALSE;
    if (!end_replaced(commit, action) ||
        ledger_is_taken(ledger, action->node, commit->view->records))
        return FALSE;
    if (request->stopped) {
        if (!ledger_take_stopped(ledger, request->stopped))
            return FALSE;
        /* The instance now belongs to the new launch. */
        mark_deleted(commit->engine, request->stopped);
    }
    add_to_request(commit, action);
    return TRUE;
}

/* Takes `nodes`. The first batch of a request that needs a placement group names it. */
static Batch *add_batch(Commit *commit, const Action *first, char *nodes, char **placement)
{
    Engine *engine = commit->engine;
    const NodeSet *nodeset = config_nodeset_of(engine->config, first->node);
    const LaunchRequest *request = &first->request;
    const Offer *offer = request->offer;
    Batch *batch = g_new(Batch, 1);

    *batch = (Batch){
        .id = world_random_id(engine->world, BATCH_ID_LENGTH),
        .power_up = power_up_ref(first->power_up),
        .cloud = g_strdup(offer->cloud),
        .location = g_strdup(offer->location),
        .nodeset = g_strdup(nodeset->name),
        .offer = g_strdup(offer->label),
        .offer_index = request->offer_index,
        .zone = g_strdup(offer->zone),
        .digest = g_strdup(offer->digest),
        .quota = g_strdup(offer->quota),
        .spot = offer->spot,
        .restarts_instance = request->stopped != NULL,
        .attempt = request->attempt,
        .queue_end_ms = request->queue_end_ms,
        .run_ms = request->run_ms,
        .jobs_end_ms = request->jobs_end_ms,
        .nodes = nodes,
        .token = world_random_uuid(engine->world),
    };
    if (!*placement && request->makes_placement && first->power_up->size > 1)
        *placement = cloud_group_name(engine->config, batch->id);
    batch->placement = g_strdup(request->stopped ? request->stopped->batch->placement : *placement);
    ledger_add_batch(engine->ledger, batch);
    ledger_note_prices(engine->ledger, nodeset->name, offer);
    owned_batches_add(commit->batches, batch);
    return batch;
}

static void claim(Commit *commit, const Batch *batch, const Action *action)
{
    g_autofree char *jobs = jobs_ids(commit->view->jobs, action->node);
    const Launch *stopped = action->request.stopped;

    /* A follow-up does not read the jobs, so a fallback keeps those of the launch before it. */
    if (!jobs && action->launch)
        jobs = g_strdup(action->launch->jobs);
    ledger_claim(commit->engine->ledger, batch, action->node, jobs, stopped ? stopped->ref : NULL);
}

/* As many of the nodes from `first` on as the provider takes in one request, as a hostlist. */
static char *slice_for(const Provider *provider, const GPtrArray *nodes, guint first, guint *count)
{
    for (*count = MIN(nodes->len - first, provider->max_create);; *count = *count * 3 / 4) {
        char *hostlist = hostlist_compress_slice(nodes, first, *count);

        if (!provider->max_hostlist || strlen(hostlist) <= provider->max_hostlist || *count == 1)
            return hostlist;
        g_free(hostlist);
    }
}

static void commit_request(Commit *commit, const GPtrArray *actions)
{
    const Action *first = actions->pdata[0];
    const Provider *provider = calls_provider(commit->engine->calls, first->request.offer->cloud);
    g_autofree char *placement = g_strdup(first->request.placement);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();

    EACH (const Action, action, actions)
        array_add(nodes, action->node);
    for (guint at = 0, count = 0; at < nodes->len; at += count) {
        char *hostlist = slice_for(provider, nodes, at, &count);
        g_autoptr(Batch) batch = add_batch(commit, first, hostlist, &placement);

        for (guint i = at; i < at + count; i++)
            claim(commit, batch, actions->pdata[i]);
    }
}

static gint64 size_of_request(const void *element)
{
    const GPtrArray *actions = *(GPtrArray *const *)element;
    const Action *first = actions->pdata[0];

    return first->power_up->size;
}

static int smaller_first(const void *a, const void *b)
{
    return (int)(size_of_request(a) - size_of_request(b));
}

static gboolean take_over(Commit *commit, Batch *batch, gboolean gives_up)
{
    void *decided = NULL;

    if (g_hash_table_lookup_extended(commit->takeovers, batch, NULL, &decided))
        return GPOINTER_TO_INT(decided);

    gboolean taken = ledger_take_over(commit->engine->ledger, batch);

    if (taken)
        owned_batches_add(commit->batches, batch)->gives_up = gives_up;
    g_hash_table_insert(commit->takeovers, batch, GINT_TO_POINTER(taken));
    return taken;
}

/* FALSE if the action no longer applies. */
static gboolean commit_action(Commit *commit, Action *action)
{
    Ledger *ledger = commit->engine->ledger;

    switch (action->kind) {
    case ACT_LAUNCH:
        return commit_launch(commit, action);
    case ACT_TAKE_OVER:
    case ACT_POLL:
    case ACT_CANCEL:
        return take_over(commit, action->launch->batch, action->kind == ACT_CANCEL);
    case ACT_UPDATE_INSTANCE:
        ledger_note_instance(ledger, action->launch, action->instance);
        return TRUE;
    case ACT_MARK_REFUSED:
        return mark_refused(commit->engine, action);
    case ACT_MARK_REGISTERED:
        mark_registered(commit->engine, action->launch);
        return TRUE;
    case ACT_MARK_IDLE:
    case ACT_MARK_BUSY:
        ledger_note_idle(ledger, action->launch, action->kind == ACT_MARK_IDLE);
        return TRUE;
    case ACT_DELETE:
    case ACT_STOP:
        return commit_launch_end(commit->engine, action);
    case ACT_RETRY_DELETE:
        if (action->instance && !action->launch->ref)
            ledger_note_instance(ledger, action->launch, action->instance);
        return TRUE;
    case ACT_MARK_DELETED:
        mark_deleted(commit->engine, action->launch);
        return TRUE;
    case ACT_MARK_STOPPED:
        ledger_note_stopped(ledger, action->launch);
        return TRUE;
    case ACT_DELETE_STOPPED:
        return ledger_take_stopped(ledger, action->launch);
    case ACT_RECORD_ORPHAN:
        return ledger_record_orphan(ledger, action->instance, action->node_is_off);
    case ACT_ADOPT:
        return end_replaced(commit, action) &&
               ledger_adopt(ledger, action->instance, action->node_is_up, action->power_up);
    default:
        g_assert_not_reached();
    }
}

static void note_pass(Ledger *ledger, const View *view)
{
    const Takeover takeover = view_takeover(view);

    ledger_note_pass(ledger, view_watch_start_ms(view));
    /* A teardown may be made while slurmctld is down. */
    if (takeover.seen_ms)
        ledger_note_takeover(ledger, &takeover);
}

static gboolean write_plan(Commit *commit, GPtrArray *actions, GError **error)
{
    Ledger *ledger = commit->engine->ledger;
    g_autoptr(GPtrArray) overtaken = g_ptr_array_new();

    ledger_begin(ledger);
    if (commit->view->pass == PASS_SYNC)
        note_pass(ledger, commit->view);
    EACH (Action, action, actions)
        if (action_has(action, ACTION_IS_COMMITTED) && !commit_action(commit, action))
            array_add(overtaken, action);
    g_ptr_array_sort(commit->requests, smaller_first);
    EACH (const GPtrArray, request, commit->requests)
        commit_request(commit, request);
    if (!ledger_commit(ledger, error))
        return FALSE;
    EACH (Action, action, overtaken)
        action->kind = ACT_DROPPED;
    return TRUE;
}

static gboolean has_anything_to_write(const View *view, const GPtrArray *actions)
{
    EACH (const Action, action, actions)
        if (action_has(action, ACTION_IS_COMMITTED))
            return TRUE;
    return view->pass == PASS_SYNC;
}

GPtrArray *commit_plan(Engine *engine, const View *view, GPtrArray *actions, gboolean *overspent,
                       GError **error)
{
    if (!has_anything_to_write(view, actions))
        return owned_batches_new();
    if (engine->unwritable && !view->has_no_state) {
        fail(error, "%s", engine->unwritable->message);
        return NULL;
    }

    Commit commit = {
        .engine = engine,
        .view = view,
        .batches = owned_batches_new(),
        .requests = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .by_request = g_hash_table_new(request_hash, request_equal),
        .takeovers = g_hash_table_new(NULL, NULL),
        .afforded = g_hash_table_new(NULL, NULL),
    };

    if (!write_plan(&commit, actions, error))
        g_clear_pointer(&commit.batches, g_ptr_array_unref);
    *overspent = commit.overspent;
    g_clear_pointer(&commit.spending, spending_free);
    g_ptr_array_unref(commit.requests);
    g_hash_table_unref(commit.by_request);
    g_hash_table_unref(commit.takeovers);
    g_hash_table_unref(commit.afforded);
    return commit.batches;
}
