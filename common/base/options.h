/* options.h - command lines, with the same --help and --version everywhere. */
#pragma once
#include "base/base.h"

typedef struct {
    const char *name;      /* "slurmburst check" */
    const char *arguments; /* "FILE" */
    const char *summary;
    int min_arguments, max_arguments;
} Usage;

#define OPTION_FLAG(name, slot, help)                   \
    {                                                   \
        name, 0, 0, G_OPTION_ARG_NONE, slot, help, NULL \
    }
#define OPTION_TEXT(name, slot, value, help)                 \
    {                                                        \
        name, 0, 0, G_OPTION_ARG_FILENAME, slot, help, value \
    }

/* Leaves the arguments in argv[1] onwards. Exits after --help and --version. */
gboolean options_parse(const Usage *usage, const GOptionEntry *entries, int *argc, char ***argv,
                       GError **error);

G_GNUC_NORETURN void options_exit_with_version(void);
