#include "base/hostlist.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    g_autofree char *text = g_strndup((const char *)bytes, count);
    g_autoptr(GError) error = NULL;
    g_autoptr(Hostlist) hostlist = hostlist_parse(text, &error);

    assert_one_of(hostlist, error);
    if (!hostlist || hostlist_count(hostlist) > 300)
        return 0;

    g_autoptr(GPtrArray) names = hostlist_names(hostlist);
    g_autofree char *compressed = hostlist_compress(names);
    g_autoptr(GPtrArray) again = hostlist_expand(compressed, NULL);

    g_assert_true(again && again->len == names->len && names->len == hostlist_count(hostlist));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = hostlist_at(hostlist, i);

        g_assert_cmpstr(name, ==, names->pdata[i]);
        g_assert_cmpstr(name, ==, again->pdata[i]);
        g_assert_cmpstr(name, ==, array_at(names, hostlist_find(hostlist, name)));
    }
    return 0;
}
