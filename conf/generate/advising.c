/* advising.c - what to do next. On 22.05, "scontrol reconfigure" after a change of nodes kills
 * slurmctld, while a restart is always safe. So a reconfigure is advised only if partitions alone
 * have changed and the live controller is seen to have exactly the nodes that it should. */
#include "base/files.h"
#include "generate/target.h"

static const char *new_text(const Target *target, const char *name)
{
    guint index = 0;

    return g_ptr_array_find_with_equal_func(target->names, name, g_str_equal, &index)
               ? target->texts->pdata[index]
               : NULL;
}

static char *old_text(const Target *target, const char *name)
{
    g_autofree char *path = target_file(target, name);

    return file_read(path, 256 * MIB, NULL, NULL);
}

static gboolean has_changed(const Target *target, const char *name)
{
    g_autofree char *old = old_text(target, name);

    return new_text(target, name) && !same(old, new_text(target, name));
}

static char *without_partitions(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    GString *rest = g_string_new(NULL);

    for (char **line = lines; *line; line++)
        if (**line && **line != '#' && !g_str_has_prefix(*line, "PartitionName="))
            g_string_append_printf(rest, "%s\n", *line);
    return g_string_free(rest, FALSE);
}

static GHashTable *site_nodes(const Site *site)
{
    GHashTable *nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (const SiteLine, line, site->lines) {
        g_autoptr(GPtrArray) names = hostlist_expand(site_line_value(line, "NodeName") ?: "", NULL);

        EACH (const char, name, names)
            g_hash_table_add(nodes, g_strdup(name));
    }
    return nodes;
}

/* The old files cannot tell: the restart that an earlier run advised may never have happened. */
static gboolean controller_has_these_nodes(const Target *target)
{
    g_autoptr(Slurm) slurm = target_slurm(target);
    g_autoptr(Snapshot) live = slurm ? slurm_read_nodes(slurm, NULL, NULL) : NULL;

    if (!live)
        return FALSE;

    g_autoptr(GPtrArray) ours = config_nodes(target->config);
    g_autoptr(GHashTable) theirs = site_nodes(target->site);
    GHashTableIter iterator;
    void *name = NULL;

    EACH (const char, node, ours)
        if (!snapshot_find(live, node))
            return FALSE;
    for (g_hash_table_iter_init(&iterator, live->by_name);
         g_hash_table_iter_next(&iterator, &name, NULL);)
        if (!g_hash_table_contains(theirs, name) && !config_nodeset_of(target->config, name))
            return FALSE;
    return TRUE;
}

static Needs slurm_needs(const Target *target)
{
    g_autofree char *old = old_text(target, CLOUD_CONF);
    g_autofree char *before = without_partitions(old);
    g_autofree char *after = without_partitions(new_text(target, CLOUD_CONF));

    if (!same(before, after) || !target->site->includes->len || has_changed(target, "slurm.conf") ||
        has_changed(target, "cloud_gres.conf") || !controller_has_these_nodes(target))
        return NEEDS_RESTART;
    return has_changed(target, CLOUD_CONF) ? NEEDS_RECONFIGURE : NEEDS_NOTHING;
}

static void advise_includes(Target *target)
{
    g_autofree char *home = g_path_get_dirname(target->slurm_conf);
    g_autofree char *gres = old_text(target, "gres.conf");

    if (!same(home, target->out_dir))
        target_step(target, "Copy the files to %s, beside slurm.conf.", home);
    if (!target->site->includes->len)
        target_step(target, "Add \"Include " CLOUD_CONF "\" as the last line of %s.",
                    target->slurm_conf);
    if (target_has_gpus(target) && !target->standalone_text &&
        !strstr(gres ?: "", "cloud_gres.conf"))
        target_step(target, "Add \"Include cloud_gres.conf\" to %s/gres.conf.", home);
}

void advise(Target *target)
{
    g_autofree char *service = target_file(target, "slurmsync.service");
    g_autofree char *timer = target_file(target, "slurmsync.timer");

    if (target->config->nodesets->len) {
        advise_includes(target);
        target->report->needs = slurm_needs(target);
    }
    if (target->report->needs == NEEDS_RESTART)
        target_step(target, "Restart slurmctld%s.",
                    target->version < 2302
                        ? ": on 22.05, reloading it in place after a change of nodes kills it"
                        : "");
    else if (target->report->needs == NEEDS_RECONFIGURE)
        target_step(target,
                    "Run \"scontrol reconfigure\": only partitions and timers have changed.");
    if (has_changed(target, "slurmsync.service") || has_changed(target, "slurmsync.timer"))
        target_step(target, "Start the timer: systemctl enable --now %s %s", service, timer);
    if (target->report->steps->len)
        target_step(target, "Run \"slurmburst doctor\".");
}
