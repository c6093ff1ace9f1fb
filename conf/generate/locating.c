/* locating.c - where Slurm, its slurm.conf and our own programs are. */
#include "base/files.h"
#include "generate/target.h"
#include "slurm/slurm.h"

enum {
    OLDEST_SLURM = 2205
};

static gboolean exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *find_slurm_conf(const GenerateOptions *options)
{
    const char *named = g_getenv("SLURM_CONF");
    g_autofree char *out_dir = options->out_dir ? path_absolute(options->out_dir) : NULL;
    g_autofree char *in_out = out_dir ? g_build_filename(out_dir, "slurm.conf", NULL) : NULL;

    if (options->slurm_conf)
        named = options->slurm_conf;
    else if (in_out && (options->standalone || exists(in_out)))
        return g_steal_pointer(&in_out);
    else if (!named || !*named)
        named = "/etc/slurm/slurm.conf";

    /* If slurm.conf is a link, Slurm still looks for the other files beside the link. */
    g_autofree char *written = g_path_get_dirname(named);
    g_autofree char *directory = path_absolute(written);
    g_autofree char *name = g_path_get_basename(named);
    if (!options->slurm_conf && in_out && !exists(named))
        return g_steal_pointer(&in_out);
    return g_build_filename(directory, name, NULL);
}

/* Beside this program in a build tree; else where "cmake --install" puts them, from here. */
static char *find_programs(void)
{
    g_autofree char *self = path_absolute("/proc/self/exe");
    g_autofree char *beside = path_beside(self, "resume");
    g_autofree char *installed = path_beside(self, BIN_TO_LIBEXEC);

    return exists(beside) ? g_path_get_dirname(self) : path_absolute(installed);
}

static gboolean find_slurm(Target *target, GError **error)
{
    const char *named = target->options->slurm_version;

    if (!target->config->slurm_bin) {
        g_autofree char *sinfo = named ? NULL : g_find_program_in_path("sinfo");
        g_autofree char *directory = g_path_get_dirname(sinfo ? sinfo : "/usr/bin/sinfo");

        config_set_slurm_bin(target->config, directory);
    }

    if (named)
        target->version = slurm_parse_version(named);
    else if (!slurm_read_version(target->world, target->config->slurm_bin, &target->version, error))
        return fail_as(error, BURST_ERROR, BURST_ERROR_INPUT) ||
               fail_in(
                   error,
                   "cannot tell Slurm's version; set paths.slurm_bin, or give --slurm-version: ");
    if (!target->version)
        return fail_input(error, "--slurm-version \"%s\" is no version; write one such as 24.11",
                          named);
    return target->version >= OLDEST_SLURM ||
           fail_input(error, "Slurm %d.%02d is too old; slurmburst needs 22.05 or later",
                      target->version / 100, target->version % 100);
}

/* These are written into slurm.conf and systemd units, which have no way to say some characters. */
static gboolean check_paths(const Target *target, GError **error)
{
    const char *paths[] = { target->slurm_conf, target->install_dir,
                            target->options->standalone ? target->config->state_dir : "" };

    for (guint i = 0; i < G_N_ELEMENTS(paths); i++)
        if (strpbrk(paths[i], "\"#$%\\\n\r"))
            return fail_input(error,
                              "the path %s has a character that slurm.conf or systemd would "
                              "misread, one of \" # $ %% \\; choose another",
                              paths[i]);
    return TRUE;
}

static gboolean read_site(Target *target, GError **error)
{
    const Doc *settings = doc_get(target->config->doc, "slurm");

    if (target->options->standalone)
        target->standalone_text = render_standalone(target);
    else if (settings && settings->items->len && !target->is_review)
        return doc_fail_key(settings, error,
                            "these settings are for the slurm.conf that --standalone "
                            "writes; give that option, or move them to your own slurm.conf") ||
               fail_in(error, "%s:", target->config->path);
    target->has_site =
        target->standalone_text || target->options->slurm_conf || exists(target->slurm_conf);
    target->site = site_read(target->slurm_conf, target->has_site ? target->standalone_text : "",
                             CLOUD_CONF, error);
    if (!target->site)
        return FALSE;
    target->slurm_user = site_setting(target->site, "SlurmUser");
    if (!target->slurm_user)
        target->slurm_user = target->has_site ? "root" : g_get_user_name();
    return TRUE;
}

gboolean locate(Target *target, GError **error)
{
    const GenerateOptions *options = target->options;

    target->slurm_conf = find_slurm_conf(options);
    target->out_dir =
        options->out_dir ? path_absolute(options->out_dir) : g_path_get_dirname(target->slurm_conf);
    target->install_dir =
        options->install_dir ? path_absolute(options->install_dir) : find_programs();
    return check_paths(target, error) && find_slurm(target, error) && read_site(target, error);
}
