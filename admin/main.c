/* slurmburst - the administrator's command. */
#include <stdio.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "verbs.h"

static const struct verb {
    const char *name;
    gboolean (*run)(int argc, char **argv, GError **error);
    const char *summary;
} verbs[] = {
    { "check", verb_check, "validate a cluster.yaml offline, and print its node sets" },
    { "generate", verb_generate, "write the files that Slurm and the nodes need" },
};

static void print_help(void)
{
    puts("Usage: slurmburst VERB [OPTION...]\n\nLet a Slurm cluster rent machines when jobs "
         "wait.\n");
    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++)
        printf("  %-10s%s\n", verbs[i].name, verbs[i].summary);
    puts("\nSee \"slurmburst VERB --help\" and slurmburst(8).");
}

static gboolean dispatch(int argc, char **argv, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (argc < 2)
        return fail_input(error, "a verb is missing; see \"slurmburst --help\"");
    if (same(argv[1], "--help") || same(argv[1], "-h") || same(argv[1], "help")) {
        print_help();
        return TRUE;
    }
    if (same(argv[1], "--version"))
        options_exit_with_version();
    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (same(argv[1], verbs[i].name))
            return verbs[i].run(argc - 1, argv + 1, error);
        array_add(names, verbs[i].name);
    }

    const char *nearest = text_nearest(argv[1], names);
    if (nearest)
        return fail_input(error, "unknown verb \"%s\"; did you mean \"%s\"?", argv[1], nearest);
    return fail_input(error, "unknown verb \"%s\"; see \"slurmburst --help\"", argv[1]);
}

int main(int argc, char **argv)
{
    process_repair();

    g_autoptr(Log) log = log_open("slurmburst", FALSE);
    g_autoptr(GError) error = NULL;

    if (dispatch(argc, argv, &error) &&
        (fflush(stdout) == 0 || fail(&error, "cannot write the output")))
        return EXIT_DONE;
    log_error("%s", error->message);
    return (int)error_exit_status(error);
}
