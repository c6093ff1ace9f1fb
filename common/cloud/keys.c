#include "cloud/keys.h"

#include "base/text.h"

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

gint64 cloud_disk_gib(const Doc *disk)
{
    return (doc_number(disk, "size") + 1023) / 1024;
}

gboolean cloud_check_disks(const Doc *offer, guint most, GError **error)
{
    if (array_at(doc_items(offer, "extra_disks"), most))
        return doc_fail_key(doc_get(offer, "extra_disks"), error, "there may be %u; remove some",
                            most);
    EACH (const Doc, disk, doc_items(offer, "extra_disks"))
        if (!doc_get(disk, "size"))
            return doc_fail(disk, error, "\"size\" is missing; a blank disk needs one");
    return TRUE;
}

gboolean cloud_check_source(const Doc *cloud, const char *const *sources, GError **error)
{
    const Doc *credentials = doc_get(cloud, "credentials");
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    guint named = 0;

    for (; *sources; sources++) {
        array_add(known, *sources);
        named += same(*sources, "instance") ? doc_number(credentials, *sources)
                                            : doc_get(credentials, *sources) != NULL;
    }

    g_autofree char *all = text_join(known, ", ");
    return named == 1 || doc_fail_key(credentials, error, "this names %s; give one of %s",
                                      named ? "several sources" : "no source", all);
}

gboolean cloud_check_needs(const Doc *map, const char *key, const char *other, GError **error)
{
    return !doc_get(map, key) || doc_get(map, other) ||
           doc_fail_key(doc_get(map, key), error, "this goes with \"%s\"; add that, or remove this",
                        other);
}

gboolean cloud_check_market(const Doc *offer, const char *const *reserved, GError **error)
{
    gboolean spot = FALSE;

    EACH (const Doc, market, doc_items(offer, "market"))
        spot |= same(market->text, "spot");
    if (!spot && doc_get(offer, "max_price"))
        return doc_fail_key(doc_get(offer, "max_price"), error,
                            "this is for spot machines; add spot to \"market\", or remove this");
    for (; spot && *reserved; reserved++)
        if (doc_get(offer, *reserved))
            return doc_fail_key(
                doc_get(offer, *reserved), error,
                "spot machines cannot use this; give it an on-demand offer of its own");
    return TRUE;
}
