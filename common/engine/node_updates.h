/* node_updates.h - carrying the plan into Slurm. Slurm is told first and the ledger after, so that
 * a crash between the two makes the next pass repeat the update, and never skip it. Private to
 * engine/.
 */
#pragma once
#include "engine/engine.h"
#include "plan/view.h"

/* The plan was made from `planned`, for which Slurm was asked at `read_ms`. An action that could
 * not be carried out is dropped, so the instance of a node that was not set DOWN stays. Yields. */
void node_updates_apply(Engine *engine, GPtrArray *actions, const Snapshot *planned,
                        gint64 read_ms);

/* Afterwards: notes if every node that Slurm had stopped scheduling is now back in service. */
void node_updates_note_returned(Engine *engine, const View *view, const GPtrArray *actions);
