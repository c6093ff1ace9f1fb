/* identity.c - which Slurm this is: its version, and whose controller. */
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "slurm/command.h"

int slurm_parse_version(const char *text)
{
    const char *number = text + strcspn(text, "0123456789");

    if (!text_matches(number, "(?s)[0-9]{2}\\.[0-9]{2}([^0-9].*)?"))
        return 0;
    return (int)(g_ascii_strtoull(number, NULL, 10) * 100 + g_ascii_strtoull(number + 3, NULL, 10));
}

/* Even for --version, sinfo wants a valid slurm.conf, and the site's may include a cloud.conf that
 * has yet to be written. */
gboolean slurm_read_version(World *world, const char *bin_dir, int *version, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("slurmburst-XXXXXX", error);

    if (!directory)
        return FALSE;

    g_autofree char *conf = g_build_filename(directory, "slurm.conf", NULL);
    g_autoptr(Slurm) slurm = slurm_new(world, bin_dir, conf);
    g_autofree char *text = NULL;

    if (file_write(conf, "ClusterName=none\nSlurmctldHost=localhost\n", 0600, error))
        text = slurm_run(slurm, "sinfo", ARGUMENTS("--version"), error);
    unlink(conf);
    rmdir(directory);
    if (!text)
        return FALSE;
    *version = slurm_parse_version(text);
    return *version || fail(error, "\"sinfo --version\" printed no version");
}

/* From lines such as "ClusterName     = hpc". */
char *slurm_setting(const char *text, const char *name)
{
    g_autofree char *start = g_strconcat("\n", name, " ", NULL);
    const char *at = strstr(text, start);

    if (!at)
        return NULL;
    at += strlen(start);
    at += strspn(at, " =");
    return at[strcspn(at, "\n")] ? g_strndup(at, strcspn(at, " \n")) : NULL;
}

void controllers_clear(Controllers *controllers)
{
    g_clear_pointer(&controllers->cluster, g_free);
    g_clear_pointer(&controllers->first, g_free);
    g_clear_pointer(&controllers->silent, g_ptr_array_unref);
    g_clear_pointer(&controllers->hosts, g_ptr_array_unref);
}

/* From the last lines, such as "Slurmctld(backup) at ctl2 is UP". */
static void read_hosts(const char *text, Controllers *controllers)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^Slurmctld\\([a-z0-9]+\\) at ([^ .\\n]+)\\S* is (UP|DOWN)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *state = g_match_info_fetch(match, 2);
        char *host = g_match_info_fetch(match, 1);

        g_ptr_array_add(controllers->hosts, host);
        if (!same(state, "UP")) {
            array_add(controllers->silent, host);
        } else if (!controllers->in_charge) {
            controllers->in_charge = host;
            controllers->slurmctld.rank = controllers->hosts->len - 1;
        }
    }
}

static Slurmctld read_slurmctld(const char *text)
{
    g_autofree char *version = slurm_setting(text, "SLURM_VERSION");
    g_autofree char *started = slurm_setting(text, "BOOT_TIME");
    g_autofree char *timeout = slurm_setting(text, "BatchStartTimeout");
    g_autofree char *prolog = slurm_setting(text, "Prolog") ?: slurm_setting(text, "Prolog[0]");

    return (Slurmctld){
        .version = slurm_parse_version(version ?: ""),
        .started_ms = slurm_cell_time_ms(started ?: ""),
        .has_backup = strstr(text, "\nSlurmctldHost[1]") != NULL,
        .batch_start_timeout_ms = slurm_cell_duration_ms(timeout ?: ""),
        .has_prolog = prolog && !slurm_cell_is_empty(prolog),
    };
}

gboolean slurm_parse_controllers(const char *text, Controllers *controllers, GError **error)
{
    g_autofree char *cluster = slurm_setting(text, "ClusterName");
    g_autofree char *first = slurm_setting(text, "SlurmctldHost[0]");

    if (!cluster || !first)
        return fail(error, "\"scontrol show config\" gave no ClusterName or SlurmctldHost");
    *controllers = (Controllers){
        .cluster = g_steal_pointer(&cluster),
        .first = g_steal_pointer(&first),
        .slurmctld = read_slurmctld(text),
        .hosts = strings_new(),
        .silent = g_ptr_array_new(),
    };
    if (controllers->slurmctld.has_backup)
        read_hosts(text, controllers);
    return TRUE;
}

char *slurm_read_settings(Slurm *slurm, GError **error)
{
    return slurm_run(slurm, "scontrol", ARGUMENTS("show", "config"), error);
}

gboolean slurm_read_controllers(Slurm *slurm, Controllers *controllers, GError **error)
{
    g_autofree char *text = slurm_read_settings(slurm, error);

    return text && slurm_parse_controllers(text, controllers, error);
}

gboolean controllers_has_standby(const Controllers *controllers, const char *host)
{
    g_autofree char *name = g_strndup(host, strcspn(host, "."));

    if (!controllers->in_charge)
        return FALSE;
    EACH (const char, each, controllers->hosts)
        if (!g_ascii_strcasecmp(each, name))
            return g_ascii_strcasecmp(each, controllers->in_charge) != 0;
    return FALSE;
}
