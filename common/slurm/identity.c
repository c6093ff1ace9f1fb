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

/* Readable, and within every cloud's rules for a tag. The digest keeps apart what that blurs. */
char *slurm_owner(const char *cluster, const char *first_controller)
{
    g_autofree char *host = g_strndup(first_controller, strcspn(first_controller, "("));
    g_autofree char *joined = g_strconcat(cluster, "/", host, NULL);
    g_autofree char *lower = g_ascii_strdown(joined, -1);
    g_autofree char *digest = text_digest(lower, 6);

    return g_strdup_printf("%.56s-%s", g_strcanon(lower, G_CSET_a_2_z G_CSET_DIGITS, '-'), digest);
}

/* From lines such as "ClusterName     = hpc". */
static char *setting_of(const char *text, const char *name)
{
    g_autofree char *start = g_strconcat("\n", name, " ", NULL);
    const char *at = strstr(text, start);

    if (!at)
        return NULL;
    at += strlen(start);
    at += strspn(at, " =");
    return at[strcspn(at, "\n")] ? g_strndup(at, strcspn(at, " \n")) : NULL;
}

char *slurm_read_owner(Slurm *slurm, GError **error)
{
    g_autofree char *text = slurm_run(slurm, "scontrol", ARGUMENTS("show", "config"), error);

    if (!text)
        return NULL;

    g_autofree char *cluster = setting_of(text, "ClusterName");
    g_autofree char *controller = setting_of(text, "SlurmctldHost[0]");

    if (cluster && controller)
        return slurm_owner(cluster, controller);
    fail(error, "\"scontrol show config\" gave no ClusterName or SlurmctldHost");
    return NULL;
}
