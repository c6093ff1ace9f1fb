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

gboolean cloud_check_labels(const Doc *offer, const LabelRule *rule, GError **error)
{
    const GPtrArray *labels = doc_items(offer, "labels");

    if (labels && labels->len > rule->most)
        return doc_fail_key(doc_get(offer, "labels"), error,
                            "this cloud has room for %u; remove some", rule->most);
    EACH (const Doc, label, labels) {
        if (!g_ascii_strncasecmp(label->key, "slurmburst-", strlen("slurmburst-")))
            return doc_fail_key(label, error,
                                "labels that start so mark machines as ours; choose another name");
        if (!text_matches(label->key, rule->key_pattern) ||
            !text_matches(label->text, rule->value_pattern))
            return doc_fail_key(label, error, "this cloud would refuse the label; write %s",
                                rule->rule);
    }
    return TRUE;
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

char *cloud_startup_script(const Order *order, const char *prelude, const char *site_script)
{
    const char *body = strchrnul(order->startup, '\n');
    g_autofree char *site = g_shell_quote(site_script ? site_script : "");

    return g_strdup_printf("%.*s\nbatch=%s\nsite_script=%s\n%s%s", (int)(body - order->startup),
                           order->startup, order->batch_id, site, prelude, body);
}
