/* slurmburst policy CLOUD */
#include "admin.h"
#include "base/text.h"

gboolean verb_policy(Call *call, GError **error)
{
    static const Usage usage = {
        "slurmburst policy", "CLOUD",
        "Print the least rights that this configuration needs of one of its clouds.", 1, 1
    };
    g_auto(Admin) admin = { 0 };

    if (!admin_read(&admin, call, &usage, NULL, error))
        return FALSE;

    g_autoptr(Calls) calls = calls_new(admin.config, admin.world, NULL, 0);
    g_autoptr(Json) policy = calls_policy(calls, call->argv[1]);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (policy) {
        json_print(policy);
        return TRUE;
    }
    if (config_cloud(admin.config, call->argv[1]))
        return fail_input(error, "cloud \"%s\" has no rights to grant", call->argv[1]);
    EACH (const CloudConfig, cloud, admin.config->clouds)
        array_add(names, cloud->name);

    g_autofree char *all = text_join(names, ", ");

    return fail_input(error, "there is no cloud \"%s\"; choose from %s", call->argv[1], all);
}
