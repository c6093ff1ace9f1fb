#include "timeline.h"

#include "store/layout.h"

static void event_free(void *data)
{
    g_free(((Event *)data)->text);
    g_free(data);
}

G_GNUC_PRINTF(4, 5)
static void add(GPtrArray *events, gint64 at_ms, gboolean is_setback, const char *format, ...)
{
    Event *event = at_ms ? g_new(Event, 1) : NULL;
    va_list values;

    if (!event)
        return;
    va_start(values, format);
    *event = (Event){ at_ms, g_strdup_vprintf(format, values), is_setback };
    va_end(values);
    g_ptr_array_add(events, event);
}

static gboolean is_routine(const char *why)
{
    return g_str_has_prefix(why, "Slurm ") || strstr(why, "slurmburst unpause") ||
           strstr(why, "slurmburst release");
}

static void add_launch(GPtrArray *events, const Launch *launch, gboolean is_first)
{
    const Batch *batch = launch->batch;

    if (is_first && batch->offer)
        add(events, batch->created_ms, FALSE, "%s%s",
            launch->jobs ? "wanted by job " : "powered up with no job", launch->jobs ?: "");
    if (batch->offer && !batch->settled_ms && !launch->ref)
        add(events, batch->created_ms, FALSE, "%s: asked", batch->offer);
    if (launch->fault)
        add(events, batch->settled_ms, TRUE, "%s", launch->cause);
    else if (launch->ref)
        add(events, launch->seen_ms, FALSE, "%s: %s as %s%s%s", batch->offer ?: batch->cloud,
            batch->offer ? "running" : "found", launch->ref, launch->address ? " at " : "",
            launch->address ?: "");
    add(events, launch->keyed_ms, FALSE, "the cluster's key is delivered");
    add(events, launch->served_ms, FALSE, "its slurmd has registered");
    if (!launch->fault && launch->retired_why)
        add(events, launch->retired_ms, !is_routine(launch->retired_why), "%s",
            launch->retired_why);
    add(events, launch->stopped_ms, FALSE, "its machine has stopped");
    add(events, launch->ref ? launch->gone_ms : 0, FALSE, "%s is gone", launch->ref ?: "");
}

static int earlier_first(const void *a, const void *b)
{
    gint64 first = (*(const Event *const *)a)->at_ms, second = (*(const Event *const *)b)->at_ms;

    return (first > second) - (first < second);
}

GPtrArray *timeline_of(const Records *history)
{
    GPtrArray *events = g_ptr_array_new_with_free_func(event_free);
    gint64 deadline_ms = 0;

    EACH (const Launch, launch, history->launches) {
        add_launch(events, launch, launch->batch->deadline_ms != deadline_ms);
        deadline_ms = launch->batch->deadline_ms;
    }
    g_ptr_array_sort(events, earlier_first);
    return events;
}

/* Our own causes end with their next step. Those that are Slurm's or a cloud's words have it here.
 */
char *timeline_fix(const char *cause)
{
    static const char *const fixes[][2] = {
        { "preempt", "none is needed if the job can be requeued; to avoid it, offer on-demand "
                     "machines first" },
        { "lost its machine", "look in the cloud's audit log for who stopped or deleted it" },
        { "smaller than the shape", "lower the node set's shape to what its machines have, then "
                                    "run \"slurmburst generate\" and restart slurmctld" },
        { "ResumeTimeout", "read its console; if it was only slow, raise timeouts.resume" },
        { "Not responding", "open SlurmdPort on the nodes to the controller" },
        { "failed boots in a row",
          "mend the boot, then run \"slurmburst release\" on the node set" },
        { "the hook ", "mend that hook; its output is in the console" },
        { "cannot mount", "check the export, and that the nodes may reach its server" },
        { "refuses slurmd", "give the image the controller's key and Slurm release" },
        { "denied at", "check the credentials, and grant what \"slurmburst policy\" prints" },
    };

    for (guint i = 0; i < G_N_ELEMENTS(fixes); i++)
        if (strstr(cause, fixes[i][0]))
            return g_strdup(fixes[i][1]);
    return g_strdup(g_strrstr(cause, "; ") ? g_strrstr(cause, "; ") + 2 : NULL);
}

char *timeline_console_path(const Config *config, const char *node)
{
    return g_strdup_printf("%s/" CONSOLES_DIR "/%s.log", config->state_dir, node);
}
