/* records.c - what stands in for a cloud's memory. */
#include "base/files.h"
#include "cloud/ssh/parts.h"

#define LOCK_WAIT_MS (2 * SECOND_MS)

char *ssh_record_path(const Cloud *cloud, const char *node)
{
    return g_build_filename(cloud->config->state_dir, "ssh", cloud->name, node, NULL);
}

Lock *ssh_lock(Cloud *cloud, const char *node, GError **error)
{
    g_autofree char *directory = ssh_record_path(cloud, NULL),
                    *path = ssh_record_path(cloud, ".locks");
    g_autoptr(GError) cause = NULL;
    Lock *lock = directory_make(directory, 0750, &cause)
                     ? world_lock(cloud->client.world, path, g_str_hash(node), LOCK_WAIT_MS, &cause)
                     : NULL;

    if (!lock)
        fail_cloud(error, cause ? FAULT_INVALID : FAULT_THROTTLED, "%s",
                   cause ? cause->message : "another program is busy with it");
    return lock;
}

Json *ssh_record_read(const Cloud *cloud, const char *node, GError **error)
{
    g_autofree char *path = ssh_record_path(cloud, node);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, 16 * MIB, &cause);
    Json *record = text ? json_parse(text, strlen(text), &cause) : NULL;

    if (g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return json_object_new_object();
    if (cause)
        fail_cloud(error, FAULT_INVALID, "%s: %s", path, cause->message);
    return record;
}

gboolean ssh_record_write(const Cloud *cloud, const char *node, Json *record, GError **error)
{
    g_autofree char *path = ssh_record_path(cloud, node), *text = json_write(record);

    return file_write(path, text, 0640, error);
}

/* A host is never asked how it is: Slurm notices one that dies, and silence proves nothing. */
Instance *ssh_record_instance(const char *node, Json *record)
{
    const char *phase = json_text(record, "phase"), *batch = json_text(record, "batch");
    Instance *instance = batch ? g_new(Instance, 1) : NULL;

    if (!instance)
        return NULL;
    *instance = (Instance){
        .ref = instance_name(node, batch),
        .node = g_strdup(node),
        .cluster = g_strdup(json_text(record, "cluster")),
        .owner = g_strdup(json_text(record, "owner")),
        .batch = g_strdup(batch),
        .address = g_strdup(json_text(record, "address")),
        .state = same(phase, PHASE_STARTED)  ? INSTANCE_RUNNING
                 : same(phase, PHASE_FAILED) ? INSTANCE_FAILED
                                             : INSTANCE_STARTING,
    };
    if (json_text(record, "fault"))
        fail_cloud(&instance->fault, FAULT_MACHINE, "%s", json_text(record, "fault"));
    return instance;
}
