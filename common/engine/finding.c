/* finding.c - which of a batch's machines exist. A listing may lag, so one is taken as not made
 * only if the cloud's own count agrees, or if a direct look-up fails to find it, after a clear
 * failure or after listing_lag. */
#include "engine/flight.h"

enum {
    FEW = 25 /* so many unlisted machines are worth asking after one by one at once */
};

static void note_found(Flight *flight, Instance *instance)
{
    if (flight->batch->warm || same(instance->batch, flight->batch->id))
        g_hash_table_replace(flight->found, instance->node, instance);
    else
        instance_free(instance);
}

/* Takes the array, which may be NULL. */
static void note_all_found(Flight *flight, GPtrArray *instances)
{
    if (!instances)
        return;
    EACH (Instance, instance, instances)
        note_found(flight, instance);
    g_ptr_array_set_free_func(instances, NULL);
    g_ptr_array_unref(instances);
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

/* The launches that may have a machine, and for which none has been found. */
static GPtrArray *unfound(const Flight *flight)
{
    GPtrArray *missing = g_ptr_array_new();

    if (flight->progress.made >= 0 &&
        (int)g_hash_table_size(flight->found) >= flight->progress.made)
        return missing;
    EACH (const Launch, launch, flight->launches)
        if (!g_hash_table_contains(flight->found, launch->node))
            array_add(missing, launch);
    return missing;
}

/* Whether some machine is still worth watching: it has no address yet or, where no operation
 * speaks for the whole batch, its create may yet fail. */
static gboolean any_unready(const Flight *flight, gboolean overdue)
{
    gboolean may_fail =
        flight->provider && flight->provider->submit_one && !flight_is_past_last_call(flight);

    EACH (const Launch, launch, flight->launches) {
        const Instance *instance = g_hash_table_lookup(flight->found, launch->node);

        if (instance && !instance_is_stillborn(instance) &&
            ((!instance->address && !overdue) ||
             (may_fail && instance->state == INSTANCE_STARTING)))
            return TRUE;
    }
    return FALSE;
}

static void explain_failure(void *item, void *context)
{
    const Launch *launch = item;
    Flight *flight = context;
    Instance *instance = g_hash_table_lookup(flight->found, launch->node);
    const char *operation = g_hash_table_lookup(flight->accepted, launch->node);
    g_auto(Progress) progress = { 0 };
    g_autoptr(Instance) detailed = NULL;

    if (operation && calls_poll(flight->engine->calls, flight->batch, operation, &progress, NULL))
        instance->fault = g_steal_pointer(&progress.fault);
    if (!instance->fault && calls_get(flight->engine->calls, launch, &detailed, NULL) && detailed)
        instance->fault = g_steal_pointer(&detailed->fault);
}

static void explain_failures(Flight *flight)
{
    g_autoptr(GPtrArray) unexplained = g_ptr_array_new();

    EACH (const Launch, launch, flight->launches) {
        const Instance *instance = g_hash_table_lookup(flight->found, launch->node);

        if (instance && instance->state == INSTANCE_FAILED && !instance->fault)
            array_add(unexplained, launch);
    }
    task_each(flight->engine->world->scheduler, ENGINE_WIDTH, unexplained, explain_failure, flight);
}

static gboolean is_complete(Flight *flight, gboolean overdue, gboolean decisive)
{
    const Batch *batch = flight->batch;
    g_autoptr(GPtrArray) sought = unfound(flight);

    if (sought->len || any_unready(flight, overdue))
        note_all_found(flight, calls_list(flight->engine->calls, batch->cloud,
                                          (Query){ batch->location, batch->id }, &flight->trouble));

    g_autoptr(GPtrArray) unlisted = unfound(flight);
    if (decisive || unlisted->len <= FEW)
        task_each(flight->engine->world->scheduler, ENGINE_WIDTH, unlisted, look_up, flight);

    g_autoptr(GPtrArray) missing = unfound(flight);
    return (!missing->len || (decisive && !flight->trouble)) && !any_unready(flight, overdue);
}

/* It keeps the tags of the batch that made it, and may read as stopped for a while yet. */
static gboolean is_started(Flight *flight, gboolean overdue)
{
    const Launch *launch = flight->launches->pdata[0];

    look_up((void *)launch, flight);

    const Instance *instance = g_hash_table_lookup(flight->found, launch->node);
    return !flight->trouble && (!instance || overdue || flight->progress.fault ||
                                (instance->address && !instance_is_stillborn(instance)));
}

gboolean flight_find_machines(Flight *flight)
{
    Progress *progress = &flight->progress;
    gboolean overdue = flight_now_ms(flight) >=
                       flight->batch->answered_ms + flight->engine->config->listing_lag_ms;

    g_clear_error(&flight->trouble);
    note_all_found(flight, g_steal_pointer(&progress->instances));
    if (flight->batch->warm
            ? !is_started(flight, overdue)
            : !is_complete(flight, overdue,
                           overdue || (progress->fault && progress->made < 0 && !flight->doubt))) {
        if (flight->trouble)
            flight_log_trouble(flight, flight->trouble);
        if (!overdue || flight_now_ms(flight) <= flight->batch->deadline_ms)
            return FALSE;
        flight->doubt = TRUE;
    }
    explain_failures(flight);
    return TRUE;
}
