/* replies.c - what GCE's answers mean. */
#include "cloud/gce/parts.h"

/* A refusal's `reason`, an operation's `code`, and the `reason` of either's details. A throttle's
 * message also begins "Quota exceeded", so text is no guide. */
static const FaultRule faults[] = {
    { "ZONE_RESOURCE_POOL_EXHAUSTED", FAULT_CAPACITY },
    { "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", FAULT_CAPACITY },
    { "RESOURCE_POOL_EXHAUSTED", FAULT_CAPACITY },
    { "INSUFFICIENT_CAPACITY", FAULT_CAPACITY },
    { "RESOURCE_AVAILABILITY", FAULT_CAPACITY },
    { "quotaExceeded", FAULT_QUOTA },
    { "QUOTA_EXCEEDED", FAULT_QUOTA },
    { "rateLimitExceeded", FAULT_THROTTLED },
    { "userRateLimitExceeded", FAULT_THROTTLED },
    { "RESOURCE_OPERATION_RATE_EXCEEDED", FAULT_THROTTLED },
    { "backendError", FAULT_UNKNOWN },
    { "internalError", FAULT_UNKNOWN },
    { "resourceNotReady", FAULT_UNKNOWN },
    { "INTERNAL_ERROR", FAULT_UNKNOWN },
    { "RESOURCE_NOT_READY", FAULT_UNKNOWN },
    { "forbidden", FAULT_DENIED },
    { "insufficientPermissions", FAULT_DENIED },
    { "accessNotConfigured", FAULT_DENIED },
    { "PERMISSIONS_ERROR", FAULT_DENIED },
    { "invalid", FAULT_INVALID },
    { "badRequest", FAULT_INVALID },
    { "invalidResourceUsage", FAULT_INVALID },
    { "CONDITION_NOT_MET", FAULT_INVALID },
    { "UNSUPPORTED_OPERATION", FAULT_INVALID },
    { "INVALID_USAGE", FAULT_INVALID },
    { "alreadyExists", FAULT_EXISTS },
    { "RESOURCE_ALREADY_EXISTS", FAULT_EXISTS },
    { "resourceInUseByAnotherResource", FAULT_EXISTS },
    { "notFound", FAULT_NOT_FOUND },
    { "RESOURCE_NOT_FOUND", FAULT_NOT_FOUND },
    { 0 },
};

/* It comes first in a failed bulk insert, and the cause after it. */
#define SUMMARY_CODE "VM_MIN_COUNT_NOT_REACHED"

static gboolean is_spent_reservation(const char *message)
{
    g_autofree char *lower = g_ascii_strdown(message ? message : "", -1);

    return strstr(lower, "reservation") &&
           (strstr(lower, "available resources") || strstr(lower, "fully consumed"));
}

static Fault classify(const char *code, const char *message)
{
    if ((code && strstr(code, "IP_SPACE_EXHAUSTED")) || is_spent_reservation(message))
        return FAULT_CAPACITY;
    return fault_lookup(faults, code);
}

void gce_read_refusal(const HttpReply *reply, GError **error)
{
    g_autoptr(Json) json = reply_json(reply, NULL);
    Json *entries = json_at(json, "error.errors"), *details = json_at(json, "error.details");
    const char *message = json_text(json, "error.message"), *code = NULL;
    Fault fault = FAULT_NONE;

    /* A stock-out can come as a 429 or a 503, and only its details tell. */
    for (gsize i = 0; !fault && i < json_length(details); i++)
        if (classify(code = json_text(json_item(details, i), "reason"), NULL) == FAULT_CAPACITY)
            fault = FAULT_CAPACITY;
    for (gsize i = 0; !fault && i < json_length(entries); i++)
        fault = classify(code = json_text(json_item(entries, i), "reason"), message);
    if (!fault || reply->status == 401 || (reply->status == 429 && fault != FAULT_CAPACITY))
        fault = same(code, SUMMARY_CODE) ? FAULT_CAPACITY : reply_fault(reply);

    g_autofree char *status = g_strdup_printf("HTTP %ld", reply->status);
    fault_set(error, fault, code ? code : status, message);
}

static void read_failure(Json *entries, GError **fault)
{
    Json *chosen = json_item(entries, 0);
    Fault class = FAULT_NONE;

    for (gsize i = 0; !class && i < json_length(entries); i++) {
        Json *entry = json_item(entries, i);

        class = classify(json_text(entry, "code"), json_text(entry, "message"));
        if (class || same(json_text(chosen, "code"), SUMMARY_CODE))
            chosen = entry;
    }
    if (!class)
        class = same(json_text(chosen, "code"), SUMMARY_CODE) ? FAULT_CAPACITY : FAULT_UNKNOWN;
    fault_set(fault, class, chosen ? json_text(chosen, "code") : "the operation failed",
              json_text(chosen, "message"));
}

/* Counts of zero are left out of the reply. */
static int count_made(Json *operation)
{
    Json *zones = json_at(operation, "instancesBulkInsertOperationMetadata.perLocationStatus");
    gint64 made = 0;

    if (!json_object_is_type(zones, json_type_object) || !json_object_object_length(zones))
        return -1;
    json_object_object_foreach (zones, zone, status) {
        gint64 created = json_number(status, "createdVmCount", 0);
        gint64 deleted = json_number(status, "deletedVmCount", 0);

        (void)zone;
        made += CLAMP(created, 0, G_MAXUINT16) - CLAMP(deleted, 0, G_MAXUINT16);
    }
    return (int)CLAMP(made, 0, G_MAXINT);
}

gboolean gce_read_operation(Json *operation, Progress *progress, GError **error)
{
    const char *name = json_text(operation, "name"), *status = json_text(operation, "status");

    if (!name || !status)
        return fail_cloud(error, FAULT_UNKNOWN, "the reply is not an operation");
    progress->operation = g_strdup(name);
    progress->done = same(status, "DONE");
    progress->made = count_made(operation);
    if (progress->done && json_at(operation, "error"))
        read_failure(json_at(operation, "error.errors"), &progress->fault);
    return TRUE;
}

static InstanceState state_of(const char *status)
{
    /* TERMINATED means stopped and still there. A REPAIRING machine may come back as it was, and
     * one in PENDING_STOP is still running its jobs. */
    static const StateRule states[] = {
        { "PENDING", INSTANCE_STARTING },     { "PROVISIONING", INSTANCE_STARTING },
        { "STAGING", INSTANCE_STARTING },     { "RUNNING", INSTANCE_RUNNING },
        { "PENDING_STOP", INSTANCE_RUNNING }, { "STOPPING", INSTANCE_STOPPING },
        { "SUSPENDING", INSTANCE_STOPPING },  { "DEPROVISIONING", INSTANCE_STOPPING },
        { "TERMINATED", INSTANCE_STOPPED },   { "STOPPED", INSTANCE_STOPPED },
        { "SUSPENDED", INSTANCE_STOPPED },    { 0 },
    };

    return state_lookup(states, status);
}

static const char *primary_address(Json *interfaces)
{
    for (gsize i = 0; i < json_length(interfaces); i++)
        if (same(json_text(json_item(interfaces, i), "name"), "nic0"))
            return json_text(json_item(interfaces, i), "networkIP");
    return json_text(json_item(interfaces, 0), "networkIP");
}

Instance *gce_read_instance(Json *json, GError **error)
{
    const char *name = json_text(json, "name"), *batch = json_text(json, "labels." TAG_BATCH);

    if (!name) {
        fail_cloud(error, FAULT_UNKNOWN, "the reply has an instance with no name");
        return NULL;
    }

    Instance *instance = g_new(Instance, 1);
    *instance = (Instance){
        .ref = instance_ref(name, batch),
        .node = instance_node(name, batch),
        .cluster = g_strdup(json_text(json, "labels." TAG_CLUSTER)),
        .owner = g_strdup(json_text(json, "labels." TAG_OWNER)),
        .batch = g_strdup(batch),
        .address = g_strdup(primary_address(json_at(json, "networkInterfaces"))),
        .state = state_of(json_text(json, "status")),
    };
    if (same(json_text(json, "labels.slurm_instance_role"), "compute"))
        instance->old_cluster = g_strdup(json_text(json, "labels.slurm_cluster_name"));
    if (json_at(json, "resourceStatus.upcomingMaintenance"))
        instance->ailment = g_strdup_printf(
            "maintenance is due from %s",
            json_text(json, "resourceStatus.upcomingMaintenance.windowStartTime") ?: "now");
    return instance;
}

/* An empty zone has no `items`, so `kind` is what tells it from some other JSON object. */
gboolean gce_read_page(Json *page, GPtrArray *instances, char **next, GError **error)
{
    Json *items = json_at(page, "items");
    const char *warning = json_text(page, "warning.code"),
               *token = json_text(page, "nextPageToken");

    if (!same(json_text(page, "kind"), "compute#instanceList") ||
        (items && !json_object_is_type(items, json_type_array)))
        return fail_cloud(error, FAULT_UNKNOWN, "the reply is not a list of instances");
    if (same(warning, "UNREACHABLE") || same(warning, "PARTIAL_SUCCESS"))
        return fail_cloud(error, FAULT_UNKNOWN, "the list is partial (%s)", warning);
    for (gsize i = 0; i < json_length(items); i++) {
        Instance *instance = gce_read_instance(json_item(items, i), error);

        if (!instance)
            return FALSE;
        g_ptr_array_add(instances, instance);
    }
    *next = token && *token ? g_strdup(token) : NULL;
    return TRUE;
}

gboolean gce_read_preemption(Json *operations, const char *name)
{
    g_autofree char *suffix = g_strconcat("/instances/", name, NULL);

    EACH_JSON (operation, json_at(operations, "items"))
        if (same(json_text(operation, "operationType"), PREEMPTED) &&
            g_str_has_suffix(json_text(operation, "targetLink") ?: "", suffix))
            return TRUE;
    return FALSE;
}

/* "nvidia-tesla-a100" is "a100" in gres. */
static void read_gpus(Json *entry, const char *type_member, const char *count_member, Shape *shape)
{
    const char *type = json_text(entry, type_member);

    if (!type || !strstr(type, "nvidia-"))
        return;
    type = strstr(type, "nvidia-") + strlen("nvidia-");
    shape->gpu_type =
        g_intern_string(type + (g_str_has_prefix(type, "tesla-") ? strlen("tesla-") : 0));
    shape->gpus = json_number(entry, count_member, 0);
}

gboolean gce_read_machine_type(Json *json, Shape *shape, GError **error)
{
    *shape = (Shape){ .cpus = json_number(json, "guestCpus", 0),
                      .memory_mib = json_number(json, "memoryMb", 0) };
    if (shape->cpus < 1 || shape->memory_mib < 1)
        return fail_cloud(error, FAULT_UNKNOWN, "the reply is not a machine type");
    read_gpus(json_item(json_at(json, "accelerators"), 0), "guestAcceleratorType",
              "guestAcceleratorCount", shape);
    return TRUE;
}

void gce_adjust_shape(Json *properties, Shape *shape)
{
    /* These series have one thread a core to begin with. */
    gboolean single =
        text_matches(json_text(properties, "machineType") ?: "", "(t2[ad]|h3|h4d|[acn]4[ax])-.*");

    if (json_number(properties, "advancedMachineFeatures.threadsPerCore", 0) == 1 && !single)
        shape->cpus = MAX(shape->cpus / 2, 1);
    read_gpus(json_item(json_at(properties, "guestAccelerators"), 0), "acceleratorType",
              "acceleratorCount", shape);
}
