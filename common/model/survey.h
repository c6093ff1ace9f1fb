/* survey.h - what the clouds said during one slurmsync pass. */
#pragma once
#include "model/instance.h"
#include "model/launch.h"

typedef enum {
    SEEN_UNKNOWN,  /* nobody looked, or the listing failed */
    SEEN_UNLISTED, /* weaker than gone: listings lag and omit */
    SEEN_YES,
    SEEN_GONE, /* unlisted, and a direct look-up agrees */
} Sighting;

typedef struct Survey Survey;

Survey *survey_new(void);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* Call only once every page has been read. */
void survey_mark_listed(Survey *survey, const char *cloud, const char *location);
gboolean survey_is_listed(const Survey *survey, const char *cloud, const char *location);

/* Takes the instance. */
void survey_add(Survey *survey, Instance *instance);
void survey_mark_gone(Survey *survey, const Launch *launch);

/* Every instance, in the order added, and those that claim one node. The latter may be NULL. */
const GPtrArray *survey_instances(const Survey *survey);
const GPtrArray *survey_instances_of(const Survey *survey, const char *node);

/* Of Debris; for the engine to add to. */
GPtrArray *survey_debris(const Survey *survey);

/* `survey` may be NULL. `instance` is set for SEEN_YES, and else cleared. */
Sighting survey_sighting(const Survey *survey, const Launch *launch, const Instance **instance);

/* What the cloud said of a launch's machine, even if that it is gone; or NULL. */
const Instance *survey_last_word(const Survey *survey, const Launch *launch);

gboolean launch_made(const Launch *launch, const Instance *instance);
