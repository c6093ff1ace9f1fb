/* scripts.c - the files that are a template of conf/templates/ with its @NAMES@ filled in. */
#include "base/files.h"
#include "cloud/local/local.h"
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
    /* From 24.05 Slurm runs every PrologSlurmctld that is named, so it runs the site's itself. */
    const char *site =
        target->version < 2405 ? site_setting(target->site, "PrologSlurmctld") : NULL;
    g_autofree char *self = target_file(target, "cloud_prolog.sh");
    g_autofree char *prolog = target_program(target, "prolog");
    g_autofree char *limit = g_strdup_printf("%" G_GINT64_FORMAT, prolog_limit_s(target));
    /* As it stops, 24.11 saves its jobs and then kills their prologs. 26.05 kills them first. */
    const char *option = target->version > 2411 ? "--requeueable-only" : "";

    return template_fill(cloud_prolog_sh, AS_SHELL_WORD,
                         CHOICES("@SITE_PROLOG@", site && !same(site, self) ? site : "", "@PROLOG@",
                                 prolog, "@CONFIG@", config_path, "@LIMIT@", limit, "@OPTION@",
                                 option));
}

/* As it is written between double quotes in a unit. */
static char *unit_escape(const char *path)
{
    GString *text = g_string_new(NULL);

    for (; *path; path++) {
        if (strchr("\"\\%", *path))
            g_string_append_c(text, *path == '%' ? '%' : '\\');
        g_string_append_c(text, *path);
    }
    return g_string_free(text, FALSE);
}

/* The path need not exist. */
static void allow_writing(GString *text, const char *path)
{
    g_autofree char *escaped = unit_escape(path);

    g_string_append_printf(text, "ReadWritePaths=\"-%s\"\n", escaped);
}

static char *render_confinement(const Config *config)
{
    GString *text = g_string_new(slurmsync_sandbox_conf);
    g_autofree char *metrics =
        config->metrics_path ? g_path_get_dirname(config->metrics_path) : NULL;

    allow_writing(text, config->state_dir);
    allow_writing(text, config->log_path);
    if (metrics)
        allow_writing(text, metrics);
    return g_string_free(text, FALSE);
}

/* Adds the unit of the local nodes. Gives the lines by which slurmsync.service enables it. */
static char *add_local_unit(Target *target)
{
    g_autofree char *unit = target_file(target, LOCAL_UNIT);
    g_autofree char *fifo = local_launcher_fifo(target->config);
    g_autofree char *escaped = unit_escape(fifo);

    target_add_file(target, LOCAL_UNIT,
                    template_fill(slurmburst_local_service, AS_IS,
                                  CHOICES("@USER@", target->slurm_user, "@FIFO@", escaped)));
    return template_fill(slurmsync_local_conf, AS_IS, CHOICES("@UNIT@", unit));
}

void render_scripts(Target *target)
{
    g_autofree char *config_path = target_file(target, "config.yaml");
    g_autofree char *slurmsync = target_program(target, "slurmsync");
    g_autofree char *confinement = render_confinement(target->config);
    g_autofree char *local =
        target_has_local_nodes(target, TRUE) ? add_local_unit(target) : g_strdup("");
    g_autofree char *interval =
        g_strdup_printf("%" G_GINT64_FORMAT, target->config->interval_ms / 1000);

    if (target->config->nodesets->len)
        target_add_file(target, "startup.sh", render_startup(target));
    if (target->config->fast_start || target->config->account_budgets || target_has_pods(target))
        target_add_file(target, "cloud_prolog.sh", render_prolog(target, config_path));
    target_add_file(
        target, "slurmsync.service",
        template_fill(slurmsync_service, AS_IS,
                      CHOICES("@USER@", target->slurm_user, "@SLURM_CONF@", target->slurm_conf,
                              "@SLURMSYNC@", slurmsync, "@CONFIG@", config_path, "@LOCAL@", local,
                              "@CONFINEMENT@", confinement)));
    target_add_file(target, "slurmsync.timer",
                    template_fill(slurmsync_timer, AS_IS, CHOICES("@INTERVAL@", interval)));
}
