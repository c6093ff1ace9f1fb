#include "slurm/command.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

enum {
    MAX_TEXT = 450
};

Slurm *slurm_new(World *world, const char *bin_dir, const char *conf)
{
    Slurm *slurm = g_new0(Slurm, 1);

    slurm->world = world;
    slurm->bin_dir = g_strdup(bin_dir);
    slurm->timeout_ms = MINUTE_MS;
    /* Nothing else is passed on: SINFO_PARTITION and its kin would hide nodes. */
    slurm->env[0] = g_strdup("SLURM_TIME_FORMAT=%s");
    slurm->env[1] = g_strdup("SLURM_BITSTR_LEN=0"); /* or a long list of tasks is cut short */
    slurm->env[2] = conf ? g_strconcat("SLURM_CONF=", conf, NULL) : NULL;
    return slurm;
}

void slurm_free(Slurm *slurm)
{
    for (char **setting = slurm->env; *setting; setting++)
        g_free(*setting);
    g_free(slurm->bin_dir);
    g_free(slurm);
}

char *slurm_conf_for(const char *config_path)
{
    const char *named = g_getenv("SLURM_CONF");
    g_autofree char *beside = path_beside(config_path, "slurm.conf");

    if (named && *named)
        return path_absolute(named);
    return g_file_test(beside, G_FILE_TEST_EXISTS) ? g_steal_pointer(&beside) : NULL;
}

void slurm_set_timeout(Slurm *slurm, gint64 timeout_ms)
{
    slurm->timeout_ms = timeout_ms;
}

static void add_all(GPtrArray *array, const char *const *words)
{
    for (; *words; words++)
        array_add(array, *words);
}

CommandResult *slurm_run_whole(Slurm *slurm, const char *tool, const char *const *arguments,
                               GError **error)
{
    g_autofree char *path = g_build_filename(slurm->bin_dir, tool, NULL);
    g_autoptr(GPtrArray) argv = g_ptr_array_new();

    array_add(argv, path);
    add_all(argv, arguments);

    g_autofree char *line = text_join(argv, " ");
    log_debug("running %.300s", line);
    array_add(argv, NULL);

    const Command command = { (const char *const *)argv->pdata, (const char *const *)slurm->env,
                              slurm->timeout_ms };
    g_autoptr(CommandResult) result = world_run(slurm->world, &command, error);
    if (!result)
        return NULL;
    if (result->status == 0)
        return g_steal_pointer(&result);

    g_autofree char *said = text_one_line((result->err->len ? result->err : result->out)->str, 300);
    fail(error, "%s exited with %d: %s", tool, result->status, said);
    return NULL;
}

char *slurm_run(Slurm *slurm, const char *tool, const char *const *arguments, GError **error)
{
    g_autoptr(CommandResult) result = slurm_run_whole(slurm, tool, arguments, error);

    return result ? g_strdup(result->out->str) : NULL;
}

/* scontrol strips a double quote from either end. */
char *slurm_text_argument(const char *prefix, const char *text)
{
    g_autofree char *line = text_one_line(text, MAX_TEXT);

    return g_strconcat(prefix, g_strdelimit(line, "\"", '\''), NULL);
}

GPtrArray *slurm_parse_table(const char *text, const char *mark, guint columns, GError **error)
{
    g_autoptr(GPtrArray) cells = strings_new();
    const char *end = text + strlen(text);

    g_assert(columns > 0);

    while (text < end || cells->len % columns) {
        const char *found = memmem(text, end - text, mark, strlen(mark));

        if (found) {
            g_ptr_array_add(cells, g_strndup(text, found - text));
            text = found + strlen(mark);
        }
        if (!found || (cells->len % columns == 0 && *text++ != '\n')) {
            fail(error, "its answer is cut short, or is not the table that was asked for");
            return NULL;
        }
    }
    return g_steal_pointer(&cells);
}

GPtrArray *slurm_table(Slurm *slurm, const char *tool, const char *const *options,
                       const char *const *fields, GError **error)
{
    g_autofree char *id = world_random_id(slurm->world, 10);
    g_autofree char *mark = g_strconcat("@", id, "@", NULL);
    gboolean has_letters = fields[0][0] == '%';
    g_autoptr(GString) format = g_string_new(has_letters ? "--format=" : "--Format=");
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    guint columns = 0;

    for (; fields[columns]; columns++) {
        if (has_letters)
            g_string_append_printf(format, "%s%s", fields[columns], mark);
        else
            g_string_append_printf(format, "%s%s:%s", columns ? "," : "", fields[columns], mark);
    }
    add_all(arguments, ARGUMENTS("--all", "--noheader", format->str));
    add_all(arguments, options);
    array_add(arguments, NULL);

    g_autofree char *text = slurm_run(slurm, tool, (const char *const *)arguments->pdata, error);
    GPtrArray *cells = text ? slurm_parse_table(text, mark, columns, error) : NULL;

    if (text && !cells)
        g_prefix_error(error, "%s: ", tool);
    return cells;
}

gboolean slurm_cell_is_empty(const char *cell)
{
    return !*cell || same(cell, "(null)");
}

char *slurm_cell_text(const char *cell)
{
    return slurm_cell_is_empty(cell) ? NULL : g_strdup(cell);
}

gint64 slurm_cell_time_ms(const char *cell)
{
    return (gint64)MIN(g_ascii_strtoull(cell, NULL, 10), G_MAXUINT32) * SECOND_MS;
}

gint64 slurm_cell_duration_ms(const char *cell)
{
    const char *dash = strchr(cell, '-');
    gint64 days = dash ? (gint64)MIN(g_ascii_strtoull(cell, NULL, 10), G_MAXUINT16) : 0;
    g_auto(GStrv) parts = g_strsplit(dash ? dash + 1 : cell, ":", 3);
    gint64 seconds = 0;

    for (char **part = parts; *part; part++)
        seconds = seconds * 60 + (gint64)MIN(g_ascii_strtoull(*part, NULL, 10), G_MAXUINT16);
    return days * 24 * HOUR_MS + seconds * SECOND_MS;
}
