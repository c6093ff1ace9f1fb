/* slurmburst init --cloud TYPE */
#include <arpa/inet.h>
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "screen.h"
#include "slurm/site.h"
#include "templates.h"
#include "verbs.h"
#include "world/world.h"

enum {
    ID_LENGTH = 20
};

static const struct {
    const char *type, *text;
} starters[] = {
    { "gce", gce_yaml },     { "ec2", ec2_yaml },
    { "azure", azure_yaml }, { "kubernetes", kubernetes_yaml },
    { "local", local_yaml },
};

static const char *starter_for(const char *type, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(starters); i++)
        if (type && !g_ascii_strcasecmp(type, starters[i].type))
            return starters[i].text;
    fail_input(error, "give --cloud as one of gce, ec2, azure, kubernetes and local");
    return NULL;
}

/* SlurmctldHost is NAME or NAME(ADDRESS). */
static char *write_head(const Site *site, const char *id)
{
    const char *controller = site_first_controller(site) ?: g_get_host_name(),
               *bracket = strchrnul(controller, '(');
    g_autofree char *address =
        *bracket ? g_strndup(bracket + 1, strcspn(bracket + 1, ")")) : g_strdup("");
    g_autofree char *cluster = g_ascii_strdown(site_setting(site, "ClusterName") ?: "hpc", -1);
    struct in6_addr parsed;
    gboolean numeric =
        inet_pton(AF_INET, address, &parsed) == 1 || inet_pton(AF_INET6, address, &parsed) == 1;

    return g_strdup_printf(
        "# What this cluster may rent. \"man cluster.yaml\" has every key.\n"
        "cluster: %s\nid: \"%s\"  # marks this cluster's machines; never change it\n"
        "controller:\n  host: %.*s\n  %saddress: %s  # as the nodes reach it, if they cannot "
        "resolve its name\n"
        "fast_start: true\n",
        cluster, id, (int)(bracket - controller), controller, numeric ? "" : "# ",
        numeric ? address : "10.0.0.5");
}

gboolean verb_init(Call *call, GError **error)
{
    static const Usage usage = { "slurmburst init", "[FILE]",
                                 "Write a cluster.yaml to start from, filled in from slurm.conf.",
                                 0, 1 };
    g_autofree char *type = NULL, *named = NULL;
    const GOptionEntry entries[] = {
        OPTION_TEXT("cloud", &type, "TYPE", "gce, ec2, azure, kubernetes or local"),
        OPTION_TEXT("slurm-conf", &named, "FILE", "The site's slurm.conf"),
        { 0 },
    };
    const char *starter = options_parse(&usage, entries, &call->argc, &call->argv, error)
                              ? starter_for(type, error)
                              : NULL;

    if (!starter)
        return FALSE;

    const char *path = call->argc > 1 ? call->argv[1] : "cluster.yaml";
    const char *conf = named ?: g_getenv("SLURM_CONF") ?: "/etc/slurm/slurm.conf";
    gboolean has_site = named || g_file_test(conf, G_FILE_TEST_EXISTS);
    g_autoptr(Site) site = site_read(conf, has_site ? NULL : "", "cloud.conf", error);

    if (!site)
        return FALSE;
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return fail_input(error, "%s exists already; move it away, or name another file", path);

    g_autoptr(World) world = world_new_real();
    g_autofree char *id = world_random_id(world, ID_LENGTH), *head = write_head(site, id);
    g_autofree char *text = g_strconcat(head, strstr(starter, "\nclouds:"), NULL);

    if (!file_write(path, text, 0644, error))
        return FALSE;
    screen_say(INK_PLAIN, "",
               "Wrote %s%s%s. Put in your own account, image and sizes, and then run \"slurmburst "
               "generate %s%s\".",
               path, has_site ? " from " : ", with no slurm.conf to go by", has_site ? conf : "",
               path, has_site ? "" : " --standalone");
    return TRUE;
}
