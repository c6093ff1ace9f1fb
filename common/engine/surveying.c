/* surveying.c - listing every place where a machine of ours could be, then asking directly after
 * those that the ledger has and the listings lack. */
#include "engine/engine.h"

typedef struct {
    const char *cloud, *location;
    GPtrArray *instances; /* NULL if the listing failed */
    GPtrArray *debris;
    gboolean has_groups;
} Place;

typedef struct {
    Engine *engine;
    Survey *survey;
    gint64 asked_ms;
    GError *failure; /* the first; later look-ups would most likely fail alike, and slowly */
} Lookups;

static void add_place(GPtrArray *places, GHashTable *known, const char *cloud, const char *location)
{
    if (!g_hash_table_add(known, g_strconcat(cloud, "/", location, NULL)))
        return;

    Place *place = g_new(Place, 1);
    *place = (Place){ cloud, location, NULL, debris_list_new() };
    g_ptr_array_add(places, place);
}

static gboolean may_have_groups(const Config *config, const Records *records, const char *cloud)
{
    const CloudConfig *account = config_cloud(config, cloud);
    gboolean wanted = records->has_groups;

    EACH (const NodeSet, nodeset, config->nodesets)
        EACH (const Offer, offer, nodeset->compact ? nodeset->offers : NULL)
            wanted |= same(offer->cloud, cloud);
    return wanted && account && account->type->has_groups;
}

static GPtrArray *places_of(const Config *config, const Records *records)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (const NodeSet, nodeset, config->nodesets)
        EACH (const Offer, offer, nodeset->offers)
            add_place(places, known, offer->cloud, offer->location);
    EACH (const Doc, place, config->old_places)
        add_place(places, known, doc_text(place, "cloud"), doc_text(place, "location"));
    EACH (const Batch, batch, records->batches)
        add_place(places, known, batch->cloud, batch->location);
    EACH (Place, place, places)
        place->has_groups = may_have_groups(config, records, place->cloud);
    return places;
}

static void list_place(void *item, void *context)
{
    Place *place = item;
    Engine *engine = context;
    g_autoptr(GError) error = NULL;

    place->instances = calls_list(engine->calls, place->cloud,
                                  (Query){ place->location, .debris = place->debris }, &error);
    if (place->instances &&
        (!place->has_groups ||
         calls_list_groups(engine->calls, place->cloud, place->location, place->debris, &error)))
        return;

    g_autofree char *where = g_strchomp(g_strconcat(place->cloud, " ", place->location, NULL));
    g_autofree char *why = fault_describe(error, where);
    engine_fail(engine, "cannot list %s: %s",
                place->instances ? "placement groups, so none was removed"
                                 : "machines, so nothing there was changed",
                why);
}

/* A machine may have lost the tag that tells its node, but the ledger still knows it by its ref. */
static void take_listing(Survey *survey, Place *place, GHashTable *by_ref)
{
    g_autoptr(GPtrArray) instances = g_steal_pointer(&place->instances);
    g_autoptr(GPtrArray) debris = g_steal_pointer(&place->debris);

    if (!instances)
        return;
    survey_mark_listed(survey, place->cloud, place->location);
    g_ptr_array_set_free_func(instances, NULL);
    g_ptr_array_set_free_func(debris, NULL);
    EACH (Instance, instance, instances) {
        const Launch *launch = g_hash_table_lookup(by_ref, instance->ref);

        if (launch && launch_made(launch, instance) && !same(launch->node, instance->node))
            set_string(&instance->node, launch->node);
        survey_add(survey, instance);
    }
    EACH (Debris, each, debris) {
        each->cloud = place->cloud;
        g_ptr_array_add(survey_debris(survey), each);
    }
}

static void look_up(void *item, void *context)
{
    const Launch *launch = item;
    Lookups *lookups = context;
    g_autoptr(GError) error = NULL;
    Instance *instance = NULL;

    if (lookups->failure)
        return;
    if (!calls_get(lookups->engine->calls, launch, &instance, &error)) {
        if (lookups->failure)
            return;

        g_autofree char *why = fault_describe(error, launch->batch->cloud);
        engine_fail(lookups->engine, "cannot look up %s, so it is left as it is: %s", launch->ref,
                    why);
        lookups->failure = g_steal_pointer(&error);
    } else if (instance) {
        /* It may have lost its tags, and with them its node's name. */
        set_string(&instance->node, launch->node);
        survey_add(lookups->survey, instance);
    } else if (plan_is_past_lag(lookups->engine->config, launch, lookups->asked_ms)) {
        survey_mark_gone(lookups->survey, launch);
    }
}

Survey *stage_survey(Engine *engine, const Records *records)
{
    Scheduler *scheduler = engine->world->scheduler;
    Lookups lookups = { engine, survey_new() };
    g_autoptr(GPtrArray) places = places_of(engine->config, records);
    g_autoptr(GHashTable) by_ref = index_new();
    g_autoptr(GError) error = NULL;

    task_each(scheduler, ENGINE_WIDTH, places, list_place, engine);
    EACH (const Launch, launch, records->launches)
        if (launch->ref)
            index_put(by_ref, launch->ref, launch);
    EACH (Place, place, places)
        take_listing(lookups.survey, place, by_ref);
    if (survey_debris(lookups.survey)->len &&
        !ledger_date_debris(engine->ledger, survey_debris(lookups.survey), &error))
        engine_fail(engine, "%s", error->message);

    lookups.asked_ms = world_now_ms(engine->world);

    g_autoptr(GPtrArray) missing =
        plan_lookups(engine->config, records, lookups.survey, lookups.asked_ms);
    task_each(scheduler, ENGINE_WIDTH, missing, look_up, &lookups);
    g_clear_error(&lookups.failure);
    return lookups.survey;
}

typedef struct {
    Engine *engine;
    GHashTable *boots;
} Consoles;

static void read_console(void *item, void *context)
{
    const Launch *launch = item;
    Consoles *consoles = context;
    g_autofree char *text = calls_console(consoles->engine->calls, launch->batch->cloud,
                                          launch->batch->location, launch->ref, NULL);

    if (text)
        g_hash_table_insert(consoles->boots, item, boot_parse(text));
}

GHashTable *stage_read_boots(Engine *engine, const GPtrArray *launches)
{
    Consoles consoles = { engine,
                          g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)boot_free) };

    task_each(engine->world->scheduler, ENGINE_WIDTH, launches, read_console, &consoles);
    return consoles.boots;
}
