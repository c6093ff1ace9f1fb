/* google.c - what Toolkit blueprints and slurm-gcp's own files have in common. */
#include "base/text.h"
#include "import/parts.h"

Doc *google_cloud(Import *import, const char *project, const char *key_file)
{
    Doc *cloud = draft_cloud(import, "gce", "");

    draft_fill(import, cloud, "project", "project", project, "the project's id");
    draft_credentials(import, cloud, key_file);
    return cloud;
}

const char *google_path(const char *link)
{
    return link && g_str_has_prefix(link, "https://") ? strstr(link, "projects/") ?: link : link;
}

void google_mount(Import *import, const Doc *mount)
{
    const Doc *type = source_find(mount, "fs_type");

    if (!source_find(mount, "local_mount") ||
        (type && !text_matches(type->text ?: "", "(?i)nfs4?|(managed_)?lustre")))
        return;

    gboolean is_lustre = !text_matches(source_text(import, mount, "fs_type") ?: "nfs", "(?i)nfs4?");
    const char *server = source_text(import, mount, "server_ip"),
               *remote = source_text(import, mount, "remote_mount"), *source = NULL;

    if (same(server, "$controller"))
        source = draft_export(import, remote);
    else if (server && remote && !blank_is_one(server) && !blank_is_one(remote))
        source = import_format(import, "%s%s:%s%s", server,
                               is_lustre && !strchr(server, '@') ? "@tcp" : "",
                               remote[0] == '/' ? "" : "/", remote);
    draft_mount(import, mount, source_text(import, mount, "local_mount"),
                is_lustre ? "lustre" : "nfs", source, source_text(import, mount, "mount_options"));
}

void google_timers(Import *import, const Doc *parameters)
{
    draft_timeout(import, "resume", source_number(import, parameters, "resume_timeout", 300));
    draft_timeout(import, "suspend", source_number(import, parameters, "suspend_timeout", 0));
}

/* These series take no compact placement policy. */
void google_placement(Doc *nodeset, const char *machine)
{
    if (!text_matches(machine ?: "", "(?i)(e2|n1|t2[ad]|m[123]|f1|g1|custom)-.*"))
        draft_put(nodeset, "placement", "compact");
}

/* A node set's `number` counts its partitions. */
void google_join(Import *import, Doc *partition, const Doc *nodeset)
{
    if (!nodeset)
        return;
    draft_append(partition, "nodesets", nodeset->key);
    doc_get(doc_get(import->draft, "nodesets"), nodeset->key)->number++;
}

void google_exclusive(Import *import, const Doc *origin, Doc *partition)
{
    const Doc *nodesets = doc_get(import->draft, "nodesets");
    gboolean fresh = !source_find(partition, "slurm.OverSubscribe");

    EACH (const Doc, name, doc_items(partition, "nodesets"))
        fresh &=
            !doc_get(doc_get(nodesets, name->text), "min") && doc_number(nodesets, name->text) <= 1;
    EACH (const Doc, name, fresh ? doc_items(partition, "nodesets") : NULL)
        draft_put(doc_get(nodesets, name->text), "exclusive", "true");
    if (fresh)
        return;
    if (!source_find(partition, "slurm.OverSubscribe"))
        draft_put(doc_section(partition, "slurm"), "OverSubscribe", "EXCLUSIVE");
    import_note(import, origin,
                "jobs in %s get no fresh machines, as it has static or shared nodes, or its own "
                "OverSubscribe",
                partition->key);
}
