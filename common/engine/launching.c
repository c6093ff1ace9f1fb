/* launching.c - seeing one batch through: freeze its request, send it, wait for the cloud, and
 * record for each node its machine or its fault. Any program can pick up at any of those steps.
 *
 * A timeout is not a refusal. The same request goes again under the same token until the cloud
 * gives a definite answer, or until it is too late to be of use. */
#include "base/files.h"
#include "base/log.h"
#include "engine/engine.h"

enum {
    FIRST_POLL_MS = 200,
    LONGEST_POLL_MS = 3000,
    FEW = 25, /* so many missing machines are worth asking after one by one at once */
};

typedef struct {
    Engine *engine;
    Batch *batch;
    GPtrArray *launches;
    Progress progress;
    gboolean doubt; /* a request may have taken effect unheard */
    gint64 pause_ms;

    GHashTable *found; /* node -> Instance */
    GError *trouble;   /* of the last listing or look-up */
} Flight;

static gint64 now_ms(const Flight *flight)
{
    return world_now_ms(flight->engine->world);
}

static gboolean save(Flight *flight, GError **error)
{
    ledger_begin(flight->engine->ledger);
    ledger_save_batch(flight->engine->ledger, flight->batch);
    return ledger_commit(flight->engine->ledger, error);
}

/* FALSE if this program does not wait, and leaves the batch for the next slurmsync. */
static gboolean wait_a_little(Flight *flight)
{
    if (!flight->engine->patient)
        return FALSE;
    flight->pause_ms = CLAMP(flight->pause_ms * 3 / 2, FIRST_POLL_MS, LONGEST_POLL_MS);
    world_sleep(flight->engine->world, world_jitter(flight->engine->world, flight->pause_ms));
    return TRUE;
}

/* Ends the wait without the cloud's count of machines. Takes `why`. */
static void conclude(Flight *flight, GError *why)
{
    progress_clear(&flight->progress);
    flight->progress = (Progress){ .done = TRUE, .made = flight->doubt ? -1 : 0, .fault = why };
}

static gboolean is_wanted(const Flight *flight)
{
    if (now_ms(flight) >
        batch_last_call_ms(flight->batch, flight->engine->config->resume_timeout_ms))
        return FALSE;
    EACH (const Launch, launch, flight->launches)
        if (launch_is_live(launch))
            return TRUE;
    return FALSE;
}

static char *prepare(Flight *flight, GError **error)
{
    const Config *config = flight->engine->config;
    const Batch *batch = flight->batch;
    const NodeSet *nodeset = config_nodeset(config, batch->nodeset);
    const Offer *offer = nodeset ? array_at(nodeset->offers, batch->offer_index) : NULL;

    if (!offer || !same(offer->label, batch->offer)) {
        fail_cloud(error, FAULT_INVALID, "the offer is no longer configured");
        return NULL;
    }

    g_autofree char *path = path_beside(config->path, "startup.sh");
    g_autofree char *startup = file_read_text(path, MIB, error);
    g_autoptr(GPtrArray) nodes = startup ? hostlist_expand(batch->nodes, error) : NULL;
    const Order order = { batch->id, nodes, nodeset, offer, startup };

    return nodes ? calls_prepare(flight->engine->calls, &order, error) : NULL;
}

static gboolean freeze(Flight *flight, GError **error)
{
    GError *why = NULL;

    if (flight->batch->attempt)
        world_sleep(flight->engine->world,
                    backoff_ms(flight->engine->world, flight->batch->attempt + 2));
    flight->batch->request = prepare(flight, &why);
    if (!flight->batch->request)
        conclude(flight, why);
    return !flight->batch->request || save(flight, error);
}

static void log_retry(const Flight *flight, const GError *cause)
{
    g_autofree char *why = fault_describe(cause, flight->batch->offer);

    log_warning("%s: no answer yet, and the launch will be tried again: %s", flight->batch->nodes,
                why);
}

static gboolean send_request(Flight *flight, GError **error)
{
    Batch *batch = flight->batch;
    g_autoptr(GError) cause = NULL;

    if (!is_wanted(flight)) {
        conclude(flight, g_steal_pointer(&flight->trouble));
        return TRUE;
    }
    if (calls_submit(flight->engine->calls, batch, &flight->progress, &flight->doubt, &cause)) {
        flight->doubt = FALSE;
        batch->operation = g_strdup(flight->progress.operation);
        return flight->progress.done || save(flight, error);
    }

    Fault fault = fault_of(cause);
    if (fault_is_passing(fault) && (flight->doubt || fault == FAULT_THROTTLED)) {
        log_retry(flight, cause);
        g_clear_error(&flight->trouble);
        flight->trouble = g_steal_pointer(&cause);
    } else {
        conclude(flight, g_steal_pointer(&cause));
    }
    return TRUE;
}

static void poll_operation(Flight *flight)
{
    g_autoptr(GError) cause = NULL;
    gboolean answered = calls_poll(flight->engine->calls, flight->batch, &flight->progress, &cause);

    if (flight->progress.done)
        return;
    if ((answered || fault_is_passing(fault_of(cause))) &&
        now_ms(flight) <= flight->batch->deadline_ms) {
        if (cause)
            log_retry(flight, cause);
        return;
    }
    flight->doubt = TRUE;
    conclude(flight, g_steal_pointer(&cause));
}

/* Leaves progress.done unset if the batch is left for later. */
static gboolean await_answer(Flight *flight, GError **error)
{
    Batch *batch = flight->batch;

    flight->doubt = batch->request && !batch->operation;
    if (!batch->request && is_wanted(flight) && !freeze(flight, error))
        return FALSE;
    while (!flight->progress.done) {
        if (!batch->operation && !send_request(flight, error))
            return FALSE;
        if (batch->operation && !flight->progress.done)
            poll_operation(flight);
        if (!flight->progress.done && !wait_a_little(flight))
            break;
    }
    return TRUE;
}

static void note_found(Flight *flight, Instance *instance)
{
    if (same(instance->batch, flight->batch->id))
        g_hash_table_replace(flight->found, instance->node, instance);
    else
        instance_free(instance);
}

static void look_up(void *item, void *context)
{
    Flight *flight = context;
    g_autoptr(GError) error = NULL;
    Instance *instance = NULL;

    if (!flight->trouble && calls_get(flight->engine->calls, item, &instance, &error) && instance)
        note_found(flight, instance);
    if (!flight->trouble)
        flight->trouble = g_steal_pointer(&error);
}

/* The launches with no machine found, or one with no address yet. */
static GPtrArray *unaccounted(const Flight *flight)
{
    GPtrArray *missing = g_ptr_array_new();
    gboolean all_made = flight->progress.made >= 0 &&
                        (int)g_hash_table_size(flight->found) >= flight->progress.made;

    EACH (const Launch, launch, flight->launches) {
        const Instance *instance = g_hash_table_lookup(flight->found, launch->node);

        if (instance ? !instance->address && !instance_is_dead(instance) : !all_made)
            array_add(missing, launch);
    }
    return missing;
}

static void list_batch(Flight *flight)
{
    const Batch *batch = flight->batch;
    g_autoptr(GPtrArray) listed = calls_list(flight->engine->calls, batch->cloud, batch->location,
                                             batch->id, &flight->trouble);

    if (listed)
        g_ptr_array_set_free_func(listed, NULL);
    EACH (Instance, instance, listed)
        note_found(flight, instance);
}

/* A listing may lag, so a machine is taken as not made only if the cloud's own count agrees, or
 * if a direct look-up fails to find it after a clear failure or after listing_lag. */
static gboolean find_machines(Flight *flight)
{
    const Progress *progress = &flight->progress;
    gboolean overdue =
        now_ms(flight) >= flight->batch->answered_ms + flight->engine->config->listing_lag_ms;
    gboolean decisive = overdue || (progress->fault && progress->made < 0 && !flight->doubt);
    g_autoptr(GPtrArray) sought = unaccounted(flight);

    g_clear_error(&flight->trouble);
    if (sought->len)
        list_batch(flight);

    g_autoptr(GPtrArray) unlisted = unaccounted(flight);
    if (decisive || unlisted->len <= FEW)
        task_each(flight->engine->world->scheduler, ENGINE_WIDTH, unlisted, look_up, flight);

    g_autoptr(GPtrArray) missing = unaccounted(flight);
    if (!missing->len || (decisive && !flight->trouble))
        return TRUE;
    if (flight->trouble)
        log_retry(flight, flight->trouble);
    if (!overdue || now_ms(flight) <= flight->batch->deadline_ms)
        return FALSE;
    flight->doubt = TRUE;
    return TRUE;
}

static gboolean settle(Flight *flight, GError **error)
{
    Ledger *ledger = flight->engine->ledger;
    Progress *progress = &flight->progress;

    if (!progress->fault && flight->doubt)
        fail_cloud(&progress->fault, FAULT_UNKNOWN, "no answer came in time");
    else if (!progress->fault && progress->made >= 0 && flight->batch->request)
        fail_cloud(&progress->fault, FAULT_CAPACITY, "too few machines came, with no cause given");
    else if (!progress->fault)
        fail_cloud(&progress->fault, FAULT_UNKNOWN, "no machine came, with no cause given");

    g_autofree char *cause = fault_describe(progress->fault, flight->batch->offer);

    flight->batch->settled_ms = now_ms(flight);
    flight->batch->doubtful = flight->doubt;
    ledger_begin(ledger);
    ledger_save_batch(ledger, flight->batch);
    EACH (const Launch, launch, flight->launches) {
        const Instance *instance = g_hash_table_lookup(flight->found, launch->node);

        if (instance)
            ledger_note_machine(ledger, launch, instance);
        if (!instance || instance_is_dead(instance))
            ledger_note_fault(ledger, launch, fault_of(progress->fault), cause);
    }
    if (!ledger_commit(ledger, error))
        return FALSE;
    EACH (const Launch, launch, flight->launches)
        g_ptr_array_add(flight->engine->settled, g_strdup(launch->node));
    return TRUE;
}

static gboolean fly(Flight *flight, GError **error)
{
    Batch *batch = flight->batch;

    if (!await_answer(flight, error))
        return FALSE;
    if (!flight->progress.done)
        return TRUE;
    if (!batch->answered_ms)
        batch->answered_ms = now_ms(flight);
    flight->pause_ms = 0;
    while (!find_machines(flight))
        if (!wait_a_little(flight))
            return save(flight, error);
    return settle(flight, error);
}

static void run_flight(void *item, void *context)
{
    g_autoptr(Batch) claimed = item;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) launches = g_ptr_array_new();
    g_autoptr(GHashTable) found =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)instance_free);
    Flight flight = { context, .launches = launches, .found = found };
    g_autoptr(GPtrArray) nodes = hostlist_expand(claimed->nodes, &error);
    g_autoptr(Records) records = nodes ? ledger_read(flight.engine->ledger, nodes, &error) : NULL;

    EACH (Launch, launch, records ? records->launches : NULL) {
        if (launch->batch->serial == claimed->serial && launch->state != LAUNCH_STRAY) {
            flight.batch = launch->batch;
            array_add(launches, launch);
        }
    }
    if (!records || (flight.batch && !fly(&flight, &error)))
        engine_fail(flight.engine, "%s: the launch is left for slurmsync: %s", claimed->nodes,
                    error->message);
    progress_clear(&flight.progress);
    g_clear_error(&flight.trouble);
}

void stage_launch(Engine *engine, const GPtrArray *batches)
{
    EACH (const Batch, batch, batches) {
        Batch *claimed = g_new(Batch, 1);

        *claimed = (Batch){ .serial = batch->serial, .nodes = g_strdup(batch->nodes) };
        task_group_add(engine->work, run_flight, claimed, engine);
    }
}
