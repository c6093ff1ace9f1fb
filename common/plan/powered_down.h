/* powered_down.h - the rules for a node that Slurm has off, or is powering down. Private to plan/.
 */
#pragma once
#include "plan/context.h"

/* For an unwanted node: takes its address from Slurm, and deletes or stops its instance. */
void powered_down_clear_address(const NodeContext *c);
void powered_down_end_launch(const NodeContext *c);

/* For a node that has no live launch. */
void powering_down_plan(const NodeContext *c);
void powered_down_plan(const NodeContext *c);

/* For a pass over a few nodes. If it fails a node of a node set whose launches are suspended, this
 * drains the rest, so that the job does not land on one of them next. */
void powered_down_drain_suspended(Plan *plan);

/* For any node, whatever its cloud's listing says. See view_may_have_unscheduled_nodes(). */
void powered_down_return_unscheduled(const NodeContext *c);
