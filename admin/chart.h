/* chart.h - charts as inline SVG, with no script and nothing to fetch. All text is escaped here. */
#pragma once
#include "base/base.h"

typedef struct {
    const char *label; /* under the column, or NULL */
    char *hint;        /* shown on hovering; the chart frees it */
    double low, value; /* `low` is a darker part of it, or 0 */
} Column;

void chart_columns(GString *page, const char *title, const char *note, const Column *columns,
                   guint count);

typedef struct {
    const char *label;
    double x, y;
    gboolean marked;
} Point;

/* A line through those that are not marked. */
void chart_curve(GString *page, const char *title, const char *note, const char *x_unit,
                 const Point *points, guint count);

/* Like g_string_append_printf(), with each argument escaped. */
void page_add(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
