/* sending.c - a timeout is not a refusal. The same request goes again under the same token until
 * the cloud gives a definite answer, or until it is too late to be of use. */
#include "base/files.h"
#include "engine/flight.h"
#include "net/ssh.h"

enum {
    TURN_POLL_MS = 20,
    TURN_PATIENCE_MS = 3000
};

/* Ends the wait without the cloud's count of machines. Takes `why`. */
static void conclude(Flight *flight, GError *why)
{
    int made = flight->doubt ? -1 : (int)g_hash_table_size(flight->accepted);

    progress_clear(&flight->progress);
    flight->progress = (Progress){ .done = TRUE, .made = made, .fault = why };
}

static gboolean is_wanted(const Flight *flight)
{
    EACH (const Launch, launch, flight->launches)
        if (launch_is_live(launch))
            return !flight_is_past_last_call(flight);
    return FALSE;
}

/* The pin is saved with the request, so whoever finds the machines can push to them. */
static char *prepare_for_push(Flight *flight, Order *order, GError **error)
{
    g_autoptr(Secret) identity = push_identity(flight->engine->config, error);

    if (!identity)
        return NULL;

    g_autoptr(Secret) host_key = ssh_key_new();
    g_autofree char *client = ssh_key_public(identity);

    order->host_key = host_key;
    order->push_client = client;
    g_free(flight->batch->pin);
    flight->batch->pin = ssh_key_public(host_key);
    return calls_prepare(flight->engine->calls, order, error);
}

static char *prepare(Flight *flight, GError **error)
{
    const Config *config = flight->engine->config;
    const Batch *batch = flight->batch;
    const NodeSet *nodeset = config_nodeset(config, batch->nodeset);
    const Offer *offer = nodeset ? array_at(nodeset->offers, batch->offer_index) : NULL;

    if (batch->warm)
        return g_strdup_printf("start for %s", batch->id);
    if (!offer || !same(offer->digest, batch->digest)) {
        fail_cloud(error, FAULT_INVALID, "the offer is no longer configured");
        return NULL;
    }

    g_autofree char *path = path_beside(config->path, "startup.sh");
    g_autofree char *startup = file_read_text(path, MIB, error);
    g_autoptr(GPtrArray) nodes = startup ? hostlist_expand(batch->nodes, error) : NULL;
    Order order = { batch, nodes, nodeset, offer, startup };

    if (nodes && config->push_port && flight->provider && flight->provider->type.runs_startup &&
        !flight->provider->type.brings_key)
        return prepare_for_push(flight, &order, error);
    return nodes ? calls_prepare(flight->engine->calls, &order, error) : NULL;
}

static gboolean freeze(Flight *flight, GError **error)
{
    World *world = flight->engine->world;
    GError *why = NULL;

    if (flight->batch->attempt)
        world_sleep(world, backoff_ms(world, flight->batch->attempt + 2));
    flight->batch->request = prepare(flight, &why);
    if (!flight->batch->request)
        conclude(flight, why);
    return !flight->batch->request || flight_save(flight, error);
}

/* One round of calls, where each machine takes its own. */
typedef struct {
    Flight *flight;
    GError *failure;
} Round;

/* After one failure the rest would fail alike, so they are not sent in this round. */
static void submit_one(void *item, void *context)
{
    const Launch *launch = item;
    Round *round = context;
    Flight *flight = round->flight;
    g_autoptr(GError) error = NULL;
    char *operation = NULL;

    if (round->failure || g_hash_table_contains(flight->accepted, launch->node))
        return;
    if (calls_submit_one(flight->engine->calls, flight->batch, launch->node, &operation,
                         &flight->doubt, &error))
        g_hash_table_insert(flight->accepted, launch->node, operation);
    else if (!round->failure)
        round->failure = g_steal_pointer(&error);
}

static gboolean submit_singly(Flight *flight, GError **error)
{
    Round round = { flight };
    g_autoptr(GPtrArray) turns = g_ptr_array_new();

    /* Each round starts further on, or lost replies would keep the last nodes from their turn. */
    for (guint i = 0; i < flight->launches->len; i++)
        array_add(turns, flight->launches->pdata[(flight->first_turn + i) % flight->launches->len]);
    task_each(flight->engine->world->scheduler, ENGINE_WIDTH, turns, submit_one, &round);
    if (round.failure) {
        flight->first_turn += turns->len > ENGINE_WIDTH ? ENGINE_WIDTH : 0;
        g_propagate_error(error, round.failure);
        return FALSE;
    }
    flight->progress = (Progress){ .done = TRUE, .made = (int)flight->launches->len };
    return TRUE;
}

static gboolean has_smaller_ahead(const Flight *flight)
{
    EACH (const Flight, other, flight->engine->unsent)
        if (other->size < flight->size && same(other->batch->cloud, flight->batch->cloud))
            return TRUE;
    return FALSE;
}

/* A large gang that takes the last machines only gives them back, so smaller ones go first. */
static void await_smaller(const Flight *flight)
{
    for (int waited = 0; waited < TURN_PATIENCE_MS && has_smaller_ahead(flight);
         waited += TURN_POLL_MS)
        world_sleep(flight->engine->world, TURN_POLL_MS);
}

static gboolean submit(Flight *flight, GError **error)
{
    Calls *calls = flight->engine->calls;
    const Launch *first = flight->launches->pdata[0];

    if (flight->batch->warm)
        return calls_start(calls, first, &flight->progress, &flight->doubt, error);
    if (flight->batch->placement && !flight->has_group &&
        !calls_make_group(calls, flight->batch, error))
        return FALSE;
    flight->has_group = TRUE;
    await_smaller(flight);
    if (flight->provider && flight->provider->submit_one)
        return submit_singly(flight, error);
    return calls_submit(calls, flight->batch, &flight->progress, &flight->doubt, error);
}

static gboolean send_request(Flight *flight, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (!is_wanted(flight)) {
        conclude(flight, g_steal_pointer(&flight->trouble));
        return TRUE;
    }

    gboolean accepted = submit(flight, &cause);
    g_ptr_array_remove(flight->engine->unsent, flight);
    if (accepted) {
        /* Only a token makes an answer speak for the earlier tries too. */
        flight->doubt &= flight->provider->submit_one || flight->batch->warm;
        flight->batch->operation = g_strdup(flight->progress.operation);
        flight->batch->doubtful = flight->doubt;
        return flight->progress.done || flight_save(flight, error);
    }

    Fault fault = fault_of(cause);
    /* Names and tokens are random, so only our own earlier request can have taken one. */
    flight->doubt |= fault == FAULT_EXISTS;
    if (fault_is_passing(fault) && (flight->doubt || fault == FAULT_THROTTLED)) {
        flight_log_trouble(flight, cause);
        g_clear_error(&flight->trouble);
        flight->trouble = g_steal_pointer(&cause);
    } else {
        conclude(flight, g_steal_pointer(&cause));
    }
    return TRUE;
}

static void poll_operation(Flight *flight)
{
    const Batch *batch = flight->batch;
    g_autoptr(GError) cause = NULL;
    gboolean answered =
        calls_poll(flight->engine->calls, batch, batch->operation, &flight->progress, &cause);

    if (flight->progress.done)
        return;
    if ((answered || fault_is_passing(fault_of(cause))) &&
        flight_now_ms(flight) <= batch->deadline_ms) {
        if (cause)
            flight_log_trouble(flight, cause);
        return;
    }
    flight->doubt = TRUE;
    conclude(flight, g_steal_pointer(&cause));
}

gboolean flight_await_answer(Flight *flight, GError **error)
{
    Batch *batch = flight->batch;

    if (batch->operation)
        g_ptr_array_remove(flight->engine->unsent, flight);
    /* An earlier runner had the answer, and only the search for the machines is left. */
    if (batch->answered_ms && !batch->operation) {
        flight->doubt = batch->doubtful;
        flight->progress = (Progress){ .done = TRUE, .made = -1 };
        return TRUE;
    }
    flight->doubt = batch->doubtful || (batch->request && !batch->operation);
    if (!batch->request && is_wanted(flight) && !freeze(flight, error))
        return FALSE;
    while (!flight->progress.done) {
        if (!batch->operation && !send_request(flight, error))
            return FALSE;
        if (batch->operation && !flight->progress.done)
            poll_operation(flight);
        if (!flight->progress.done && !flight_wait(flight))
            break;
    }
    return TRUE;
}
