#include "cloud/cloud.h"

#include <sys/stat.h>

#include "config/yaml.h"
#include "store/layout.h"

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

static void add_file_times(GString *identity, const Doc *doc)
{
    struct stat status;

    if (doc->text && doc->text[0] == '/' && stat(doc->text, &status) == 0)
        g_string_append_printf(identity, " %ld.%ld", (long)status.st_mtim.tv_sec,
                               status.st_mtim.tv_nsec);
    EACH (const Doc, item, doc->items)
        add_file_times(identity, item);
}

Credential *cloud_credential_new(Cloud *cloud, CredentialFetch fetch)
{
    g_autofree char *settings = yaml_write(cloud->settings);
    g_autoptr(GString) identity = g_string_new(settings);

    add_file_times(identity, doc_get(cloud->settings, "credentials"));
    return credential_new(&cloud->client, identity->str, fetch, cloud);
}

void progress_clear(Progress *progress)
{
    g_free(progress->operation);
    g_clear_error(&progress->fault);
    g_clear_pointer(&progress->instances, g_ptr_array_unref);
    g_clear_pointer(&progress->rejects, g_ptr_array_unref);
    *progress = (Progress){ 0 };
}

Fault fault_lookup(const FaultRule *rules, const char *code)
{
    for (; rules->code; rules++)
        if (same(rules->code, code))
            return rules->fault;
    return FAULT_NONE;
}

InstanceState state_lookup(const StateRule *rules, const char *word)
{
    for (; word && rules->word; rules++)
        if (!g_ascii_strcasecmp(rules->word, word))
            return rules->state;
    return INSTANCE_UNKNOWN;
}

void fault_set(GError **error, Fault fault, const char *code, const char *message)
{
    fail_cloud(error, fault, "%s%s%s", code ? code : "", code && message ? ": " : "",
               message ? message : "");
}

void cloud_set_tags(const Cloud *cloud, const Order *order, Json *tags)
{
    g_autoptr(Json) labels = json_from_text_doc(doc_get(order->offer->settings, "labels"));

    json_merge(tags, labels);
    json_set_text(tags, TAG_CLUSTER, cloud->config->id);
    json_set_text(tags, TAG_OWNER, cloud->config->owner);
    json_set_text(tags, TAG_BATCH, order->batch_id);
}
