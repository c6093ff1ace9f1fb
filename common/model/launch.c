#include "model/launch.h"

void batch_free(Batch *batch)
{
    g_free(batch->id);
    g_free(batch->cloud);
    g_free(batch->location);
    g_free(batch->nodeset);
    g_free(batch->offer);
    g_free(batch->zone);
    g_free(batch->digest);
    g_free(batch->quota);
    g_free(batch->gang);
    g_free(batch->anchor);
    g_free(batch->placement);
    g_free(batch->job);
    g_free(batch->nodes);
    g_free(batch->token);
    g_free(batch->request);
    g_free(batch->operation);
    g_free(batch->pin);
    g_free(batch);
}

static void launch_free(void *data)
{
    Launch *launch = data;

    g_free(launch->node);
    g_free(launch->ref);
    g_free(launch->address);
    g_free(launch->cause);
    g_free(launch->jobs);
    g_free(launch->misfire);
    g_free(launch->retired_why);
    g_free(launch);
}

static void breaker_free(void *data)
{
    Breaker *breaker = data;

    g_free(breaker->nodeset);
    g_free(breaker->node);
    g_free(breaker->cause);
    g_free(breaker);
}

static void rest_free(void *data)
{
    Rest *rest = data;

    g_free(rest->scope);
    g_free(rest->cause);
    g_free(rest);
}

Records *records_new(void)
{
    Records *records = g_new0(Records, 1);

    records->launches = g_ptr_array_new_with_free_func(launch_free);
    records->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    records->breakers = g_ptr_array_new_with_free_func(breaker_free);
    records->rests = g_ptr_array_new_with_free_func(rest_free);
    return records;
}

void records_free(Records *records)
{
    g_ptr_array_unref(records->launches);
    g_ptr_array_unref(records->batches);
    g_ptr_array_unref(records->breakers);
    g_ptr_array_unref(records->rests);
    g_free(records);
}

gboolean launch_is_live(const Launch *launch)
{
    return launch->state >= LAUNCH_CLAIMED && launch->state <= LAUNCH_SERVED;
}

gboolean launch_guards_name(const Launch *launch, gint64 now_ms)
{
    return launch->fault && launch->ref && launch->batch->doubtful &&
           now_ms <= launch->batch->deadline_ms;
}

gint64 batch_last_call_ms(const Batch *batch, gint64 resume_timeout_ms)
{
    return batch->deadline_ms - resume_timeout_ms / 4;
}
