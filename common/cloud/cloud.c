#include "cloud/cloud.h"

#include "cloud/gce/gce.h"
#include "cloud/local/local.h"
#include "store/layout.h"

const CloudType *const cloud_types[] = {
    &gce_provider.type,
    &local_provider.type,
    NULL,
};

Cloud *cloud_open(const Config *config, const CloudConfig *account, World *world,
                  const char *state_dir)
{
    Cloud *cloud = g_new(Cloud, 1);

    *cloud = (Cloud){
        .provider = (const Provider *)account->type,
        .config = config,
        .name = account->name,
        .settings = account->settings,
        .client = { .world = world,
                    .ca_file = doc_text(account->settings, "ca_file"),
                    .proxy = doc_text(account->settings, "proxy"),
                    .cache_dir = state_dir ? g_build_filename(state_dir, TOKENS_DIR, NULL) : NULL },
    };
    if (cloud->provider->open)
        cloud->provider->open(cloud);
    return cloud;
}

void cloud_close(Cloud *cloud)
{
    if (cloud->provider->close)
        cloud->provider->close(cloud);
    g_free(cloud->client.cache_dir);
    g_free(cloud);
}

void progress_clear(Progress *progress)
{
    g_free(progress->operation);
    g_clear_error(&progress->fault);
    *progress = (Progress){ 0 };
}

Fault fault_lookup(const FaultRule *rules, const char *code)
{
    for (; rules->code; rules++)
        if (same(rules->code, code))
            return rules->fault;
    return FAULT_NONE;
}

char *cloud_startup_script(const Order *order, const char *prelude, const char *site_script)
{
    const char *body = strchrnul(order->startup, '\n');
    g_autofree char *site = g_shell_quote(site_script ? site_script : "");

    return g_strdup_printf("%.*s\nbatch=%s\nsite_script=%s\n%s%s", (int)(body - order->startup),
                           order->startup, order->batch_id, site, prelude, body);
}
