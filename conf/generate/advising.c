/* advising.c - what to do next. On 22.05, "scontrol reconfigure" after a change of nodes kills
 * slurmctld, while a restart is always safe. So a reconfigure is advised only if nothing but
 * partitions and weights has changed, and the live controller is seen to have exactly the nodes
 * that it should. */
#include "base/files.h"
#include "base/text.h"
#include "generate/target.h"
#include "slurm/site_nodes.h"

static char *old_text(const Target *target, const char *name)
{
    g_autofree char *path = target_file(target, name);

    return file_read(path, 256 * MIB, NULL, NULL);
}

static gboolean has_changed(const Target *target, const char *name)
{
    g_autofree char *old = old_text(target, name);

    return target_text(target, name) && !same(old, target_text(target, name));
}

/* What is left of a cloud.conf without the parts that a reconfigure can change. */
static char *definitions_of(const char *text)
{
    g_autoptr(GRegex) reloaded =
        g_regex_new("^(#.*|PartitionName=.*)?\n| Weight=[^ \n]*",
                    G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);

    return g_regex_replace_literal(reloaded, text ?: "", -1, 0, "", 0, NULL);
}

/* The old files cannot tell: the restart that an earlier run advised may never have happened. */
static gboolean controller_has_these_nodes(const Target *target)
{
    g_autoptr(Slurm) slurm = target_slurm(target);
    g_autoptr(Snapshot) live = slurm ? slurm_read_nodes(slurm, NULL, NULL) : NULL;

    if (!live)
        return FALSE;

    g_autoptr(GPtrArray) ours = config_nodes(target->config);
    g_autoptr(SiteNodes) theirs = site_nodes_new(target->site);
    GHashTableIter iterator;
    void *name = NULL;

    EACH (const char, node, ours)
        if (!snapshot_find(live, node))
            return FALSE;
    for (g_hash_table_iter_init(&iterator, live->by_name);
         g_hash_table_iter_next(&iterator, &name, NULL);)
        if (!site_nodes_find(theirs, name) && !config_nodeset_of(target->config, name))
            return FALSE;
    return TRUE;
}

/* With --standalone, we may have written gres.conf ourselves. */
static gboolean lacks_gres_include(const Target *target)
{
    return gres_include_reason(target) && !target_text(target, "gres.conf") &&
           !gres_includes_ours(target);
}

static Needs slurm_needs(const Target *target)
{
    g_autofree char *old = old_text(target, CLOUD_CONF);
    g_autofree char *before = definitions_of(old);
    g_autofree char *after = definitions_of(target_text(target, CLOUD_CONF));

    if (!same(before, after) || !target->site->includes->len || has_changed(target, "slurm.conf") ||
        has_changed(target, CLOUD_GRES) || !controller_has_these_nodes(target))
        return NEEDS_RESTART;
    if (lacks_gres_include(target) || topology_lacks_our_nodes(target) ||
        (has_changed(target, CLOUD_TOPOLOGY) && site_has_tree(target->site)))
        return NEEDS_RESTART;
    if (!has_changed(target, CLOUD_CONF))
        return NEEDS_NOTHING;
    /* With this flag, a reconfigure prefers the partitions in memory to those of the file. */
    if (site_list_has(site_setting(target->site, "ReconfigFlags"), "KeepPartInfo"))
        return NEEDS_RESTART;
    /* From 23.11 a reconfigure starts each slurmd anew, and a job that is still in its Prolog ten
     * seconds later never starts. */
    if (target->version >= 2311 && site_setting(target->site, "Prolog"))
        return NEEDS_RESTART;
    return NEEDS_RECONFIGURE;
}

static void advise_includes(Target *target)
{
    g_autofree char *home = g_path_get_dirname(target->slurm_conf);

    if (!same(home, target->out_dir))
        target_step(target, "Copy the files to %s, beside slurm.conf.", home);
    if (!target->site->includes->len)
        target_step(target, "Add \"Include " CLOUD_CONF "\" as the last line of %s.",
                    target->slurm_conf);
    if (lacks_gres_include(target))
        target_step(target, "Add \"Include " CLOUD_GRES "\" to %s/gres.conf: without it, %s.", home,
                    gres_include_reason(target));
    if (topology_lacks_our_nodes(target))
        target_step(target,
                    "Add \"Include " CLOUD_TOPOLOGY
                    "\" to %s/topology.conf: Slurm refuses jobs on nodes that are under no switch.",
                    home);
}

static GPtrArray *changed_slurm_files(const Target *target)
{
    GPtrArray *names = g_ptr_array_new();

    if (has_changed(target, CLOUD_CONF))
        array_add(names, CLOUD_CONF);
    if (gres_include_reason(target) && has_changed(target, CLOUD_GRES))
        array_add(names, CLOUD_GRES);
    if (site_has_tree(target->site) && has_changed(target, CLOUD_TOPOLOGY))
        array_add(names, CLOUD_TOPOLOGY);
    return names;
}

/* A site that is configless by its own choice has its hosts fetch the files from slurmctld. */
static void advise_site_hosts(Target *target)
{
    g_autoptr(GPtrArray) names = changed_slurm_files(target);
    g_autofree char *list = text_join(names, ", ");

    if (!names->len || !target->has_site || target->standalone_text ||
        site_list_has(site_setting(target->site, "SlurmctldParameters"), "enable_configless"))
        return;

    const char *next = "";

    if (!target->site->includes->len)
        next = " Only then copy the new slurm.conf, since Slurm's commands hang while an included "
               "file is missing.";
    else if (target->report->needs == NEEDS_RESTART)
        next = " Restart their slurmd after slurmctld.";
    target_step(target,
                "Copy %s to every login and compute host that has its own copy of slurm.conf.%s",
                list, next);
}

/* A backup runs our programs too, so it needs every file. */
static void advise_backups(Target *target)
{
    g_autoptr(GPtrArray) controllers = target_controllers(target);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GPtrArray) backups = g_ptr_array_new();

    EACH (const char, name, target->names)
        if (has_changed(target, name))
            array_add(changed, name);
    EACH (const Controller, controller, controllers)
        if (controller != controllers->pdata[0])
            array_add(backups, controller->name);
    if (!changed->len || !backups->len)
        return;

    g_autofree char *files = text_join(changed, ", ");
    g_autofree char *hosts = text_join(backups, ", ");
    g_autofree char *home = g_path_get_dirname(target->slurm_conf);

    target_step(target,
                "Copy %s to %s on each backup controller (%s), unless that directory is shared.",
                files, home, hosts);
    /* The unit names the log, and startup.sh names the backups. */
    if (has_changed(target, "slurmsync.service") || has_changed(target, "startup.sh"))
        target_step(target, "Create %s on each backup controller, owned by %s, unless it is there.",
                    target->config->log_path, target->slurm_user);
}

void advise(Target *target)
{
    g_autofree char *service = target_file(target, "slurmsync.service");
    g_autofree char *timer = target_file(target, "slurmsync.timer");

    if (target->config->nodesets->len) {
        target->report->settings = cluster_settings(target);
        target->report->needs = slurm_needs(target);
        advise_includes(target);
        advise_site_hosts(target);
        advise_backups(target);
    }
    if (target->report->needs == NEEDS_RESTART)
        target_step(target, "Restart slurmctld%s.",
                    target->version < 2302
                        ? ": on 22.05, reloading it in place after a change of nodes kills it"
                        : "");
    else if (target->report->needs == NEEDS_RECONFIGURE)
        target_step(
            target,
            "Run \"scontrol reconfigure\": only partitions, timers and weights have changed.");
    if (has_changed(target, "slurmsync.service") || has_changed(target, "slurmsync.timer"))
        target_step(target, "Start the timer: systemctl enable --now %s %s", service, timer);
    if (target->report->steps->len)
        target_step(target, "Run \"slurmburst doctor\".");
}
