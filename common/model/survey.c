#include "model/survey.h"

struct Survey {
    GPtrArray *instances, *debris;
    GHashTable *by_node; /* name -> array of Instance */
    GHashTable *listed;  /* "cloud/location" */
    GHashTable *gone;    /* Launch */
};

Survey *survey_new(void)
{
    Survey *survey = g_new(Survey, 1);

    survey->instances = instances_new();
    survey->debris = debris_list_new();
    survey->by_node =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    survey->listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey->gone = g_hash_table_new(NULL, NULL);
    return survey;
}

void survey_free(Survey *survey)
{
    g_hash_table_unref(survey->by_node);
    g_hash_table_unref(survey->listed);
    g_hash_table_unref(survey->gone);
    g_ptr_array_unref(survey->instances);
    g_ptr_array_unref(survey->debris);
    g_free(survey);
}

void survey_mark_listed(Survey *survey, const char *cloud, const char *location)
{
    g_hash_table_add(survey->listed, g_strconcat(cloud, "/", location, NULL));
}

gboolean survey_is_listed(const Survey *survey, const char *cloud, const char *location)
{
    g_autofree char *key = g_strconcat(cloud, "/", location, NULL);

    return g_hash_table_contains(survey->listed, key);
}

void survey_add(Survey *survey, Instance *instance)
{
    GPtrArray *claimants = g_hash_table_lookup(survey->by_node, instance->node);

    if (!claimants)
        index_put(survey->by_node, instance->node, claimants = g_ptr_array_sized_new(1));
    g_ptr_array_add(claimants, instance);
    g_ptr_array_add(survey->instances, instance);
}

void survey_mark_gone(Survey *survey, const Launch *launch)
{
    g_hash_table_add(survey->gone, (void *)launch);
}

const GPtrArray *survey_instances(const Survey *survey)
{
    return survey->instances;
}

const GPtrArray *survey_instances_of(const Survey *survey, const char *node)
{
    return survey ? g_hash_table_lookup(survey->by_node, node) : NULL;
}

GPtrArray *survey_debris(const Survey *survey)
{
    return survey ? survey->debris : NULL;
}

gboolean launch_made(const Launch *launch, const Instance *instance)
{
    if (!same(launch->batch->cloud, instance->cloud) ||
        !same(launch->batch->location, instance->location))
        return FALSE;
    if (launch->ref)
        return same(launch->ref, instance->ref);
    return same(launch->batch->id, instance->batch) && same(launch->node, instance->node);
}

const Instance *survey_last_word(const Survey *survey, const Launch *launch)
{
    const Instance *last = NULL;

    EACH (const Instance, claimant, survey_instances_of(survey, launch->node))
        if (launch_made(launch, claimant))
            last = claimant;
    return last;
}

Sighting survey_sighting(const Survey *survey, const Launch *launch, const Instance **instance)
{
    const Instance *said = survey_last_word(survey, launch);

    *instance = NULL;
    if (!survey || !survey_is_listed(survey, launch->batch->cloud, launch->batch->location))
        return SEEN_UNKNOWN;
    if (said && said->state != INSTANCE_GONE) {
        *instance = said;
        return SEEN_YES;
    }
    return said || g_hash_table_contains(survey->gone, launch) ? SEEN_GONE : SEEN_UNLISTED;
}
