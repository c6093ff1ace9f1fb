#include "fast_start.h"

#include "base/error.h"
#include "base/files.h"
#include "slurm/slurm.h"
#include "store/layout.h"

enum {
    REFRESH_MS = 250,
    FIRST_LOOK_MS = 100,
    LONGEST_LOOK_MS = 600, /* a thousand prologs may be looking */
};

/* A thousand waiting jobs must not ask slurmctld a thousand times, so whoever holds the lock asks
 * for all, and leaves three lines: when it asked, the nodes that are booting, and those that are
 * off or down. */
static gboolean refresh(const Config *config, World *world, Slurm *slurm, const char *path,
                        GError **error)
{
    gint64 asked_ms = world_now_ms(world);
    g_autoptr(Snapshot) snapshot = slurm_read_nodes(slurm, NULL, error);
    g_autoptr(GPtrArray) names = config_nodes(config);
    g_autoptr(GPtrArray) booting = g_ptr_array_new();
    g_autoptr(GPtrArray) off = g_ptr_array_new();

    if (!snapshot)
        return FALSE;
    EACH (const char, name, names) {
        const Node *node = snapshot_find(snapshot, name);
        Power power = node_power(node);
        gboolean is_down = node && (node->flags & NODE_DOWN);

        if (!is_down && (power == POWERING_UP || power == POWER_UP_REQUESTED))
            array_add(booting, name);
        else if (is_down || power != POWER_ON)
            array_add(off, name);
    }

    g_autofree char *booting_list = hostlist_compress(booting);
    g_autofree char *off_list = hostlist_compress(off);
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT "\n%s\n%s", asked_ms, booting_list, off_list);
    return file_write(path, text, 0644, error);
}

static gboolean has_any(const char *list, const GPtrArray *names)
{
    g_autoptr(Hostlist) hostlist = hostlist_parse(list, NULL);

    if (!hostlist)
        return FALSE;
    EACH (const char, name, names)
        if (hostlist_find(hostlist, name) >= 0)
            return TRUE;
    return FALSE;
}

static GPtrArray *ours_among(const Config *config, const GPtrArray *names)
{
    GPtrArray *ours = g_ptr_array_new();

    EACH (const char, name, names)
        if (config_nodeset_of(config, name))
            array_add(ours, name);
    return ours;
}

/* A slurmctld that has begun to stop would mark the job as running, and never send it. It answers
 * no query either, so the prolog ends straight after an answer, or waits here to be killed. */
static gboolean await_answer(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autoptr(Snapshot) snapshot = slurm_read_nodes(slurm, nodes, error);

    return snapshot != NULL;
}

gboolean fast_start_wait(const Config *config, World *world, const char *nodes, gint64 limit_ms,
                         GError **error)
{
    gint64 start_ms = world_now_ms(world), now_ms;
    g_autoptr(GPtrArray) names = hostlist_expand(nodes, error);
    g_autoptr(GPtrArray) ours = ours_among(config, names);
    g_autofree char *path = g_build_filename(config->state_dir, BOOTING_FILE, NULL);
    g_autofree char *locks = g_build_filename(config->state_dir, LOCKS_FILE, NULL);
    g_autofree char *conf = slurm_conf_for(config->path);
    g_autoptr(Slurm) slurm = slurm_new(world, config->slurm_bin, conf);
    gboolean has_refreshed = FALSE;

    while (ours->len && (now_ms = world_now_ms(world)) < start_ms + limit_ms) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(Lock) lock = world_try_lock(world, locks, LOCK_BOOTING, &cause);
        g_autofree char *text = file_read(path, 16 * MIB, NULL, NULL);
        g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", 3);
        gint64 asked_ms = g_strv_length(lines) == 3 ? g_ascii_strtoll(lines[0], NULL, 10) : 0;
        gboolean current = asked_ms >= start_ms && asked_ms <= world_now_ms(world);

        slurm_set_timeout(slurm, MIN(start_ms + limit_ms - now_ms, 15 * SECOND_MS));
        if (current && (!has_any(lines[1], ours) || has_any(lines[2], ours))) {
            g_clear_pointer(&lock, lock_free);
            return has_refreshed || await_answer(slurm, ours, error);
        }
        if (lock && ABS(now_ms - asked_ms) >= REFRESH_MS &&
            refresh(config, world, slurm, path, &cause)) {
            has_refreshed = TRUE;
            continue;
        }
        if (cause)
            return fail(error, "%s", cause->message);
        g_clear_pointer(&lock, lock_free);

        /* Only one prolog made the latest reading, so that one can afford to look again sooner. */
        gint64 longest_ms = has_refreshed ? REFRESH_MS : LONGEST_LOOK_MS;

        world_sleep(world, CLAMP((now_ms - start_ms) / 20, FIRST_LOOK_MS, longest_ms));
        has_refreshed = FALSE;
    }
    return names != NULL;
}
