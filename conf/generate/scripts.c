/* scripts.c - the files that are a template of conf/templates/ with its @NAMES@ filled in. */
#include "base/files.h"
#include "generate/target.h"
#include "templates.h"

#define PROLOG_MARGIN_S 2
#define SLURM_NO_TIMEOUT 65533

char *template_fill(const char *template, Quoting quoting, const char *const *values)
{
    GString *text = g_string_new(NULL);

    while (*template) {
        const char *const *pair = values;

        while (pair[0] && !g_str_has_prefix(template, pair[0]))
            pair += 2;
        if (g_str_has_prefix(template, "@MARK@")) {
            g_string_append(text, MARK_LINE);
            template += strlen("@MARK@");
        } else if (pair[0]) {
            g_autofree char *value =
                quoting == AS_SHELL_WORD ? g_shell_quote(pair[1]) : g_strdup(pair[1]);

            g_string_append(text, value);
            template += strlen(pair[0]);
        } else {
            g_string_append_c(text, *template ++);
        }
    }
    return g_string_free(text, FALSE);
}

/* Slurm fails a job whose prolog outlasts the site's timeout, so our wait ends before that. */
static gint64 prolog_limit_s(const Target *target)
{
    const char *written = site_setting(target->site, "PrologTimeout")
                              ?: site_setting(target->site, "PrologEpilogTimeout");
    gint64 timeout_s = written ? g_ascii_strtoll(written, NULL, 10) : 0;
    gint64 limit_s = target->config->resume_timeout_ms / 1000;

    if (timeout_s > 0 && timeout_s < SLURM_NO_TIMEOUT)
        limit_s = MIN(limit_s, MAX(timeout_s * 9 / 10 - PROLOG_MARGIN_S, 0));
    return limit_s;
}

static char *render_prolog(const Target *target, const char *config_path)
{
    /* By 24.11 Slurm runs every PrologSlurmctld that is named, so it runs the site's itself. */
    const char *site =
        target->version < 2411 ? site_setting(target->site, "PrologSlurmctld") : NULL;
    g_autofree char *self = target_file(target, "cloud_prolog.sh");
    g_autofree char *prolog = target_program(target, "prolog");
    g_autofree char *limit = g_strdup_printf("%" G_GINT64_FORMAT, prolog_limit_s(target));

    return template_fill(cloud_prolog_sh, AS_SHELL_WORD,
                         CHOICES("@SITE_PROLOG@", site && !same(site, self) ? site : "", "@PROLOG@",
                                 prolog, "@CONFIG@", config_path, "@LIMIT@", limit));
}

/* One word of a unit's list of paths, which need not exist. */
static void append_unit_path(GString *text, const char *path)
{
    g_string_append(text, "ReadWritePaths=\"-");
    for (; *path; path++) {
        if (strchr("\"\\%", *path))
            g_string_append_c(text, *path == '%' ? '%' : '\\');
        g_string_append_c(text, *path);
    }
    g_string_append(text, "\"\n");
}

static char *render_confinement(const Config *config)
{
    EACH (const CloudConfig, cloud, config->clouds)
        if (cloud->type->on_controller)
            return g_strdup("# A pass may start a local node's slurmd, which must outlive it, and\n"
                            "# would hand any sandbox on to its jobs.\nKillMode=process\n");

    GString *text = g_string_new(slurmsync_sandbox_conf);
    g_autofree char *metrics =
        config->metrics_path ? g_path_get_dirname(config->metrics_path) : NULL;

    append_unit_path(text, config->state_dir);
    append_unit_path(text, config->log_path);
    if (metrics)
        append_unit_path(text, metrics);
    return g_string_free(text, FALSE);
}

void render_scripts(Target *target)
{
    g_autofree char *config_path = target_file(target, "config.yaml");
    g_autofree char *slurmsync = target_program(target, "slurmsync");
    g_autofree char *confinement = render_confinement(target->config);
    g_autofree char *interval =
        g_strdup_printf("%" G_GINT64_FORMAT, target->config->interval_ms / 1000);

    if (target->config->nodesets->len)
        target_add_file(target, "startup.sh", render_startup(target));
    if (target->config->fast_start)
        target_add_file(target, "cloud_prolog.sh", render_prolog(target, config_path));
    target_add_file(target, "slurmsync.service",
                    template_fill(slurmsync_service, AS_IS,
                                  CHOICES("@USER@", target->slurm_user, "@SLURM_CONF@",
                                          target->slurm_conf, "@SLURMSYNC@", slurmsync, "@CONFIG@",
                                          config_path, "@CONFINEMENT@", confinement)));
    target_add_file(target, "slurmsync.timer",
                    template_fill(slurmsync_timer, AS_IS, CHOICES("@INTERVAL@", interval)));
}
