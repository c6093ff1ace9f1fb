/* slurmburst check FILE */
#include "cloud/cloud.h"
#include "verbs.h"

gboolean verb_check(Call *call, GError **error)
{
    static const Usage usage = { "slurmburst check", "FILE",
                                 "Validate a cluster.yaml offline, and print its node sets.", 1,
                                 1 };
    gboolean json = FALSE;
    const GOptionEntry entries[] = { OPTION_FLAG("json", &json, "Print JSON"), { 0 } };

    if (!options_parse(&usage, entries, &call->argc, &call->argv, error))
        return FALSE;

    g_autoptr(Config) config = config_load(call->argv[1], CONFIG_SOURCE, cloud_types, error);
    if (!config)
        return FALSE;
    if (json) {
        g_autoptr(Json) report = nodesets_json(config);

        json_print(report);
    } else {
        nodesets_print(config);
    }
    return TRUE;
}
