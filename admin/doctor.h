/* doctor.h - the checks of slurmburst doctor. */
#pragma once
#include "admin.h"

typedef struct {
    Admin *admin;
    Json *report;
    guint faults;
    gboolean has_state; /* the state directory is SlurmUser's, and we are that user */
} Doctor;

/* A fault's text ends with its remedy, after "; ". */
void doctor_pass(Doctor *doctor, const char *check, const char *format, ...) G_GNUC_PRINTF(3, 4);
void doctor_fault(Doctor *doctor, const char *check, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* doctor_slurm.c. Root becomes SlurmUser on the way. */
void doctor_check_controller(Doctor *doctor);
/* doctor_clouds.c */
void doctor_check_clouds(Doctor *doctor);
