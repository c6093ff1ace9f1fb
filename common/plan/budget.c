#include "plan/budget.h"

#define ROUNDING 1e-7

typedef struct {
    Spend spend;
    Budget budget;
    char *over_hourly, *over_monthly;
} Account;

struct Spending {
    GHashTable *accounts; /* NodeSet, or NULL for the cluster -> Account */
};

static void account_free(void *data)
{
    Account *account = data;

    g_free(account->over_hourly);
    g_free(account->over_monthly);
    g_free(account);
}

static void open_account(Spending *spending, const NodeSet *nodeset, Budget budget)
{
    Account *account = g_new(Account, 1);
    g_autofree char *key =
        nodeset ? g_strdup_printf("nodesets.%s.budget", nodeset->name) : g_strdup("budget");

    *account = (Account){ .budget = budget };
    account->over_hourly = g_strdup_printf(
        OVER_BUDGET
        ": more machines would pass %.10g an hour; wait for some to go, or raise %s.hourly",
        budget.hourly, key);
    account->over_monthly = g_strdup_printf(
        OVER_BUDGET ": this month's %.10g is spent; wait for the next month, or raise %s.monthly",
        budget.monthly, key);
    g_hash_table_insert(spending->accounts, (void *)nodeset, account);
}

double spending_guess(const NodeSet *nodeset)
{
    double dearest = NAN;

    EACH (const Offer, offer, nodeset ? nodeset->offers : NULL)
        dearest = isnan(dearest) || offer->price > dearest ? offer->price : dearest;
    return dearest;
}

static double price_of(const NodeSet *nodeset, const Charge *charge)
{
    EACH (const Offer, offer, nodeset ? nodeset->offers : NULL)
        if (same(offer->digest, charge->digest))
            return offer->price;
    return isnan(charge->hourly) ? spending_guess(nodeset) : charge->hourly;
}

static void add(Spending *spending, const NodeSet *nodeset, Spend more)
{
    Account *own = nodeset ? g_hash_table_lookup(spending->accounts, nodeset) : NULL;

    for (Account **each = (Account *[]){ g_hash_table_lookup(spending->accounts, NULL), own, NULL };
         *each; each++) {
        (*each)->spend.hourly += more.hourly;
        (*each)->spend.month += more.month;
    }
}

Spending *spending_new(const Config *config, const GPtrArray *charges)
{
    Spending *spending = g_new(Spending, 1);

    spending->accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free);
    open_account(spending, NULL, config->budget);
    EACH (const NodeSet, nodeset, config->nodesets)
        open_account(spending, nodeset, nodeset->budget);
    EACH (const Charge, charge, charges) {
        const NodeSet *nodeset = charge->node ? config_nodeset_of(config, charge->node)
                                              : config_nodeset(config, charge->nodeset);
        double price = price_of(nodeset, charge);
        Spend more = { charge->running ? price * (double)charge->running : 0, charge->month };

        if (isnan(more.month))
            more.month = charge->month_ms ? price * (double)charge->month_ms / HOUR_MS : 0;
        /* An orphan of no node set must not make a budget unknowable, and so void. */
        if (config->has_budget && (!nodeset || nodeset->retiring))
            more =
                (Spend){ isnan(more.hourly) ? 0 : more.hourly, isnan(more.month) ? 0 : more.month };
        add(spending, nodeset, more);
    }
    return spending;
}

void spending_free(Spending *spending)
{
    g_hash_table_unref(spending->accounts);
    g_free(spending);
}

Spend spending_of(const Spending *spending, const NodeSet *nodeset)
{
    return ((const Account *)g_hash_table_lookup(spending->accounts, nodeset))->spend;
}

void spending_add(Spending *spending, const NodeSet *nodeset, double hourly)
{
    add(spending, nodeset, (Spend){ hourly, 0 });
}

static const char *refusal_of(const Account *account, double hourly)
{
    if (hourly != 0 && account->spend.month >= account->budget.monthly)
        return account->over_monthly;
    return hourly > 0 && account->spend.hourly + hourly > account->budget.hourly + ROUNDING
               ? account->over_hourly
               : NULL;
}

const char *spending_refusal(const Spending *spending, const NodeSet *nodeset, double hourly)
{
    if (!spending)
        return NULL;
    return refusal_of(g_hash_table_lookup(spending->accounts, NULL), hourly)
               ?: refusal_of(g_hash_table_lookup(spending->accounts, nodeset), hourly);
}
