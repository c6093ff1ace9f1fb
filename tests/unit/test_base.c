#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"
#include "support.h"

static const struct expand_case {
    const char *name, *text, *names; /* NULL if it is refused */
} expand_cases[] = {
    { "lower-bound-sets-the-width", "n[08-11],m[8-010]", "n08 n09 n10 n11 m8 m9 m10" },
    { "widths-are-different-names", "n[1,01,001]", "n1 n01 n001" },
    { "order-and-repeats-are-kept", "b2,,a1 n[1-2,1]", "b2 a1 n1 n2 n1" },
    { "two-brackets", "r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2" },
    { "suffix", "n[1-2]-ib", "n1-ib n2-ib" },
    { "empty", " ", "" },
    { "backwards", "n[3-1]", NULL },
    { "empty-brackets", "n[]", NULL },
    { "letters", "n[a-b]", NULL },
    { "trailing-comma", "n[1-2,]", NULL },
    { "unclosed", "n[1-", NULL },
    { "nested", "n[[1-2]]", NULL },
    { "stray-bracket", "n1]", NULL },
    { "blank-in-range", "n[1 -2]", NULL },
    { "overlong-number", "n[12345678901234567890123]", NULL },
    { "range-past-slurms-limit", "n[1-65537]", NULL },
    { "product-past-our-limit", "a[1-65536]b[1-65536]c[1-65536]d[1-65536]e[1-65536]", NULL },
    { "text-past-our-limit",
      "a-name-that-is-far-longer-than-any-host-may-have-and-many-of-them[1-8]n[1-62500]", NULL },
};

static void test_expand(const void *data)
{
    const struct expand_case *c = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) names = hostlist_expand(c->text, &error);
    g_autofree char *joined = names ? text_join(names, " ") : NULL;

    g_assert_cmpstr(joined, ==, c->names);
    g_assert_true((error != NULL) == (c->names == NULL));
}

static void test_round_trip(void)
{
    static const char *const stems[] = { "n", "n-", "n0", "r1n", "" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 2000; round++) {
        g_autoptr(GPtrArray) names = strings_new();

        for (int runs = g_rand_int_range(random, 1, 5); runs; runs--) {
            const char *stem = stems[g_rand_int_range(random, 0, G_N_ELEMENTS(stems))];
            const char *tail = g_rand_int_range(random, 0, 6) ? "" : "-ib";
            int low = g_rand_int_range(random, 0, 105), width = g_rand_int_range(random, 1, 4);

            for (int n = g_rand_int_range(random, 1, 9); n; n--)
                g_ptr_array_add(names, g_strdup_printf("%s%0*d%s", stem, width, low++, tail));
        }

        g_autofree char *text = hostlist_compress(names);
        g_autoptr(Hostlist) hostlist = hostlist_parse(text, NULL);
        g_autoptr(GPtrArray) again = hostlist_names(hostlist);
        guint first = 0;

        g_assert_cmpuint(again->len, ==, names->len);
        for (guint i = 0; i < names->len; i++) {
            g_assert_cmpstr(again->pdata[i], ==, names->pdata[i]);
            g_ptr_array_find_with_equal_func(names, names->pdata[i], g_str_equal, &first);
            g_assert_cmpint(hostlist_find(hostlist, names->pdata[i]), ==, first);
        }
    }
}

static void test_compress_and_find(void)
{
    g_autoptr(Hostlist) hostlist = hostlist_parse("n[1-60000],n[60001-70000],m[08-10]-ib", NULL);
    g_autoptr(GPtrArray) names = hostlist_names(hostlist);
    g_autofree char *text = hostlist_compress(names);

    g_assert_cmpstr(text, ==, "n[1-65536,65537-70000],m08-ib,m09-ib,m10-ib");
    g_assert_cmpint(hostlist_find(hostlist, "m09-ib"), ==, 70001);
    for (const char *const *other = (const char *const[]){ "n0", "n01", "n", "m9-ib", "m09", NULL };
         *other; other++)
        g_assert_cmpint(hostlist_find(hostlist, *other), ==, -1);
}

static gint64 seconds_in(const char *text)
{
    gint64 duration_ms = 0;

    return duration_parse(text, &duration_ms, NULL) ? duration_ms / 1000 : -1;
}

static gint64 mib_in(const char *text)
{
    gint64 size_mib = 0;

    return size_parse(text, &size_mib, NULL) ? size_mib : -1;
}

static void test_units(void)
{
    g_autofree char *duration = duration_format(5430 * SECOND_MS);

    g_assert_cmpstr(duration, ==, "1h30m30s");
    g_assert_cmpint(seconds_in(duration), ==, 5430);
    g_assert_cmpint(seconds_in("1.5 Hours"), ==, 5400);
    g_assert_cmpint(seconds_in("300"), ==, -1);
    g_assert_cmpint(seconds_in("5ms"), ==, -1);
    g_assert_cmpint(seconds_in("1,5h"), ==, -1);
    g_assert_cmpint(mib_in("1.5gib"), ==, 1536);
    g_assert_cmpint(mib_in("2 G"), ==, 2048);
    g_assert_cmpint(mib_in("2GB"), ==, 1907);
    g_assert_cmpint(mib_in("2048"), ==, -1);
}

static void test_urls(void)
{
    g_assert_true(url_check("https://example.org:8443/a?b", NULL));
    g_assert_true(url_check("http://127.0.0.1:80/token", NULL));
    g_assert_false(url_check("http://example.org", NULL));
    g_assert_false(url_check("http://127.0.0.1.example.org/", NULL));
    g_assert_false(url_check("http://127.0.0.1@example.org/", NULL));
    g_assert_false(url_check("http://127.999.0.1/", NULL));
    g_assert_false(url_check("file:///etc/passwd", NULL));
}

static void test_one_line(void)
{
    g_autofree char *flat = text_one_line("a\r\n\033[0mb\xff", 40);
    g_autofree char *cut = text_one_line("ééééééé", 10);

    g_assert_cmpstr(flat, ==, "a [0mb\xef\xbf\xbd");
    g_assert_cmpstr(cut, ==, "ééé...");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_CASES("/hostlist/", expand_cases, test_expand);
    g_test_add_func("/hostlist/round-trip", test_round_trip);
    g_test_add_func("/hostlist/compress-and-find", test_compress_and_find);
    g_test_add_func("/units", test_units);
    g_test_add_func("/urls", test_urls);
    g_test_add_func("/text/one-line", test_one_line);
    return g_test_run();
}
