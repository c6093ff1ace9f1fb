/* slurmburst import FILE */
#include "import/import.h"

#include <stdio.h>

#include "cloud/cloud.h"
#include "config/blanks.h"
#include "verbs.h"

gboolean verb_import(Call *call, GError **error)
{
    static const Usage usage = {
        "slurmburst import", "FILE",
        "Print a cluster.yaml from another tool's file, and list what is not carried over.", 1, 1
    };
    g_autofree char *parameters = NULL;
    g_auto(GStrv) settings = NULL;
    const GOptionEntry entries[] = {
        OPTION_TEXT("parameters", &parameters, "FILE", "The values for a CycleCloud template"),
        { "set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings, "Give what the file does not say",
          "KEY=VALUE" },
        { 0 },
    };
    g_auto(Imported) imported = { 0 };

    if (!options_parse(&usage, entries, &call->argc, &call->argv, error) ||
        !import_file(call->argv[1], parameters, settings, &imported, error))
        return FALSE;
    fputs(imported.text, stdout);
    fflush(stdout);
    EACH (const char, note, imported.notes)
        fprintf(stderr, "%s\n", note);
    if (strstr(imported.text, BLANK)) {
        fputs("Replace each FILL-IN, or give the --set that it names; then run \"slurmburst "
              "check\".\n",
              stderr);
        return !ferror(stdout) || fail(error, "cannot write the output");
    }

    g_autoptr(Config) config =
        config_parse("the result needs mending, at line", imported.text, strlen(imported.text),
                     CONFIG_SOURCE, cloud_types, error);

    return config && (!ferror(stdout) || fail(error, "cannot write the output"));
}
