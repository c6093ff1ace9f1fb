#include "base/options.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

void options_exit_with_version(void)
{
    puts("slurmburst " SLURMBURST_VERSION);
    exit(EXIT_DONE);
}

gboolean options_parse(const Usage *usage, const GOptionEntry *entries, int *argc, char ***argv,
                       GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage->arguments);
    g_autoptr(GError) cause = NULL;
    gboolean version = FALSE;
    const GOptionEntry common[] = { OPTION_FLAG("version", &version, "Print the version"), { 0 } };

    g_set_prgname(usage->name);
    setlocale(LC_CTYPE, ""); /* for the help text; no other category, as numbers are parsed */
    g_option_context_set_summary(context, usage->summary);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    if (!g_option_context_parse(context, argc, argv, &cause))
        return fail_input(error, "%s; see \"%s --help\"", cause->message, usage->name);
    if (version)
        options_exit_with_version();
    if (*argc - 1 < usage->min_arguments)
        return fail_input(error, "%s is missing; see \"%s --help\"", usage->arguments, usage->name);
    if (*argc - 1 > usage->max_arguments)
        return fail_input(error, "\"%s\" is one argument too many; see \"%s --help\"",
                          (*argv)[usage->max_arguments + 1], usage->name);
    return TRUE;
}
