/* replies.c - refusals, and what a pod's status means. */
#include "cloud/kubernetes/parts.h"
#include "model/boot.h"

/* Three classes share 403, and only the message tells them apart. */
static Fault classify(const HttpReply *reply, Json *status, const char *message)
{
    if (reply->status == 403 && strstr(message, "exceeded quota"))
        return FAULT_QUOTA;
    if (reply->status == 403 &&
        (strstr(message, "violates PodSecurity") ||
         strstr(message, "error looking up service account") || strstr(message, "failed quota") ||
         strstr(message, "being terminated")))
        return FAULT_INVALID;
    if (reply->status == 404 && same(json_text(status, "details.kind"), "pods"))
        return FAULT_NOT_FOUND;
    return reply->status == 409 && status ? FAULT_EXISTS : reply_fault(reply);
}

/* Not every refusal is JSON: a 429 is plain text. */
void kube_read_refusal(const HttpReply *reply, GError **error)
{
    g_autoptr(Json) status = json_parse(reply->body->str, reply->body->len, NULL);
    g_autofree char *code = g_strdup_printf("HTTP %ld", reply->status);
    g_autofree char *message = text_one_line(json_text(status, "message") ?: reply->body->str, KIB);

    fault_set(error, classify(reply, status, message), code, message);
}

static Json *condition(Json *pod, const char *type, const char *status)
{
    EACH_JSON (each, json_at(pod, "status.conditions"))
        if (same(json_text(each, "type"), type) && same(json_text(each, "status"), status))
            return each;
    return NULL;
}

gboolean kube_is_overdue(Json *pod, gint64 now_ms)
{
    return now_ms >= json_number(pod, "metadata.annotations." NOTE_GIVE_UP, G_MAXINT64);
}

static void blame(Instance *instance, Fault fault, Json *why)
{
    instance->state = INSTANCE_FAILED;
    if (!instance->fault)
        fault_set(&instance->fault, fault, json_text(why, "reason"), json_text(why, "message"));
}

/* Being unschedulable is what makes a node autoscaler add hosts, so it gets its grace. */
static void read_wait(Json *pod, gint64 now_ms, Instance *instance)
{
    Json *unscheduled = condition(pod, "PodScheduled", "False");
    gboolean overdue = kube_is_overdue(pod, now_ms);

    instance->state = INSTANCE_STARTING;
    if (overdue && same(json_text(unscheduled, "reason"), "Unschedulable"))
        blame(instance, FAULT_CAPACITY, unscheduled);
    for (const char *const *list =
             CHOICES("status.initContainerStatuses", "status.containerStatuses");
         *list; list++) {
        EACH_JSON (container, json_at(pod, *list)) {
            const char *reason = json_text(container, "state.waiting.reason") ?: "";

            if (g_strv_contains(CHOICES("InvalidImageName", "CreateContainerConfigError"),
                                reason) ||
                (overdue && g_strv_contains(CHOICES("ErrImagePull", "ImagePullBackOff"), reason)))
                blame(instance, FAULT_INVALID, json_at(container, "state.waiting"));
        }
    }
}

/* The container's last words are the end of its log. */
static void read_end(Json *pod, Instance *instance)
{
    Json *why = json_at(pod, "status");

    EACH_JSON (container,
               json_text(why, "reason") ? NULL : json_at(pod, "status.containerStatuses"))
        why = json_at(container, "state.terminated") ?: why;

    g_autoptr(Boot) boot = boot_parse(json_text(why, "message") ?: "");

    instance->state = INSTANCE_STOPPED;
    fault_set(&instance->fault, FAULT_MACHINE, json_text(why, "reason") ?: "Ended",
              boot->failure ?: json_text(why, "message"));
}

Instance *kube_read_pod(Json *pod, gint64 now_ms, GError **error)
{
    const char *name = json_text(pod, "metadata.name"), *uid = json_text(pod, "metadata.uid");
    const char *phase = json_text(pod, "status.phase");
    Json *labels = json_at(pod, "metadata.labels");

    if (!name || !uid) {
        fail_cloud(error, FAULT_UNKNOWN, "the reply has a pod with no name");
        return NULL;
    }

    Instance *instance = g_new(Instance, 1);

    *instance = (Instance){
        .ref = g_strconcat(name, "@", uid, NULL),
        .node = instance_node(name, json_text(labels, TAG_BATCH)),
        .cluster = g_strdup(json_text(labels, TAG_CLUSTER)),
        .owner = g_strdup(json_text(labels, TAG_OWNER)),
        .batch = g_strdup(json_text(labels, TAG_BATCH)),
        .address = g_strdup(json_text(pod, "status.podIP")),
    };
    if (same(phase, "Failed") || same(phase, "Succeeded"))
        read_end(pod, instance);
    else if (json_at(pod, "metadata.deletionTimestamp"))
        instance->state = INSTANCE_STOPPING;
    else if (same(phase, "Running"))
        instance->state = INSTANCE_RUNNING;
    else if (same(phase, "Pending"))
        read_wait(pod, now_ms, instance);
    /* The condition alone may be left over from an eviction that was called off. */
    instance->preempted = instance_is_dead(instance) && condition(pod, "DisruptionTarget", "True");
    return instance;
}

static double quantity(Json *value)
{
    static const struct {
        const char *suffix;
        double factor;
    } units[] = { { "", 1 },        { "m", 1e-3 },   { "k", 1e3 },     { "M", 1e6 },
                  { "G", 1e9 },     { "T", 1e12 },   { "Ki", 0x1p10 }, { "Mi", 0x1p20 },
                  { "Gi", 0x1p30 }, { "Ti", 0x1p40 } };
    char *end = NULL;
    double number = g_ascii_strtod(json_object_get_string(value) ?: "", &end);

    for (guint i = 0; i < G_N_ELEMENTS(units) && number > 0 && number < 1e15; i++)
        if (same(end, units[i].suffix))
            return MIN(number * units[i].factor, 1e15);
    return 0;
}

void kube_read_limits(Json *container, Shape *shape)
{
    shape->memory_mib = (gint64)(quantity(json_at(container, "resources.limits.memory")) / 0x1p20);
    shape->cpus =
        shape->memory_mib ? (gint64)quantity(json_at(container, "resources.limits.cpu")) : 0;
}
