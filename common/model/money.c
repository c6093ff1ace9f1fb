#include "model/money.h"

typedef struct {
    gint64 since_ms;
    double hourly;
} Step;

struct Tariffs {
    GHashTable *by_offer;
};

Tariffs *tariffs_new(void)
{
    Tariffs *tariffs = g_new(Tariffs, 1);

    tariffs->by_offer =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return tariffs;
}

void tariffs_free(Tariffs *tariffs)
{
    g_hash_table_unref(tariffs->by_offer);
    g_free(tariffs);
}

static char *key_of(const char *nodeset, const char *digest)
{
    return g_strconcat(nodeset, " ", digest, NULL);
}

void tariffs_add(Tariffs *tariffs, const char *nodeset, const char *digest, gint64 since_ms,
                 double hourly)
{
    g_autofree char *key = key_of(nodeset, digest);
    GArray *steps = g_hash_table_lookup(tariffs->by_offer, key);

    if (!steps)
        g_hash_table_insert(tariffs->by_offer, g_steal_pointer(&key),
                            steps = g_array_new(FALSE, FALSE, sizeof(Step)));
    g_array_append_vals(steps, &(Step){ steps->len ? since_ms : 0, hourly }, 1);
}

const Tariff *tariffs_find(const Tariffs *tariffs, const char *nodeset, const char *digest)
{
    g_autofree char *key = nodeset && digest ? key_of(nodeset, digest) : NULL;

    return key ? g_hash_table_lookup(tariffs->by_offer, key) : NULL;
}

double tariff_cost(const Tariff *tariff, gint64 from_ms, gint64 to_ms)
{
    double sum = tariff ? 0 : NAN;

    for (guint i = tariff ? tariff->len : 0; i-- && to_ms > from_ms;) {
        const Step *step = &g_array_index(tariff, Step, i);
        gint64 start_ms = MAX(from_ms, step->since_ms);

        if (start_ms < to_ms) {
            sum += step->hourly * (double)(to_ms - start_ms) / HOUR_MS;
            to_ms = start_ms;
        }
    }
    return sum;
}

double tariff_hourly(const Tariff *tariff, gint64 at_ms)
{
    return tariff_cost(tariff, at_ms, at_ms + 1) * HOUR_MS;
}

gint64 month_start_ms(gint64 time_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / SECOND_MS);

    return time_ms - time_ms % (24 * HOUR_MS) -
           24 * HOUR_MS * (g_date_time_get_day_of_month(time) - 1);
}

static void charge_free(void *data)
{
    Charge *charge = data;

    g_free(charge->nodeset);
    g_free(charge->node);
    g_free(charge->digest);
    g_free(charge);
}

GPtrArray *charges_new(void)
{
    return g_ptr_array_new_with_free_func(charge_free);
}
