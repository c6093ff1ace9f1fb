#include "chart.h"

#include <math.h>

enum {
    WIDTH = 560,
    HEIGHT = 220,
    LEFT = 56,
    RIGHT = 28,
    TOP = 16,
    BOTTOM = 36,
    TICKS = 4,
};

void page_add(GString *page, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *raw = g_markup_vprintf_escaped(format, values);
    va_end(values);

    g_autofree char *valid = g_utf8_make_valid(raw, -1);

    g_string_append(page, valid);
}

/* An axis in round steps. */
typedef struct {
    double low, step;
} Axis;

static Axis axis_over(double low, double high)
{
    double rough = high > low ? (high - low) / (low > 0 ? TICKS - 1 : TICKS) : MAX(high, 1),
           power = pow(10, floor(log10(rough)));
    double step = power * (rough <= power         ? 1
                           : rough <= 2 * power   ? 2
                           : rough <= 2.5 * power ? 2.5
                           : rough <= 5 * power   ? 5
                                                  : 10);

    return (Axis){ floor(low / step) * step, step };
}

static double y_at(Axis axis, double value)
{
    return HEIGHT - BOTTOM - (value - axis.low) / (axis.step * TICKS) * (HEIGHT - BOTTOM - TOP);
}

static double x_at(Axis axis, double value)
{
    return LEFT + (value - axis.low) / (axis.step * TICKS) * (WIDTH - LEFT - RIGHT);
}

static void begin(GString *page, const char *title, const char *note, Axis axis)
{
    page_add(page,
             "<section><h2>%s</h2><p>%s</p><svg viewBox='0 0 %d %d' role='img' aria-label='%s'>",
             title, note, WIDTH, HEIGHT, title);
    for (int tick = 0; tick <= TICKS; tick++) {
        double value = axis.low + tick * axis.step, y = y_at(axis, value);

        page_add(page,
                 "<path class='grid' d='M%d %.1fH%d'/><text class='y' x='%d' y='%.1f'>%.10g</text>",
                 LEFT, y, WIDTH - RIGHT, LEFT - 6, y + 4, value);
    }
}

void chart_columns(GString *page, const char *title, const char *note, const Column *columns,
                   guint count)
{
    double highest = 0, width = (double)(WIDTH - LEFT - RIGHT) / MAX(count, 1);

    for (guint i = 0; i < count; i++)
        highest = MAX(highest, columns[i].value);

    Axis axis = axis_over(0, highest);

    begin(page, title, note, axis);
    for (guint i = 0; i < count; i++) {
        const Column *column = &columns[i];
        double x = LEFT + i * width;

        page_add(page, "<g><title>%s</title>", column->hint);
        for (int low = FALSE; low <= TRUE; low++)
            page_add(page, "<rect class='%s' x='%.2f' y='%.1f' width='%.2f' height='%.1f'/>",
                     low ? "dark" : "light", x, y_at(axis, low ? column->low : column->value),
                     width * 0.88, y_at(axis, 0) - y_at(axis, low ? column->low : column->value));
        page_add(page, "</g>");
        if (column->label)
            page_add(page, "<text x='%.1f' y='%d'>%s</text>", x + width * 0.44,
                     HEIGHT - BOTTOM + 16, column->label);
        g_free(column->hint);
    }
    page_add(page, "</svg></section>\n");
}

void chart_curve(GString *page, const char *title, const char *note, const char *x_unit,
                 const Point *points, guint count)
{
    Point low = points[0], high = points[0];

    for (guint i = 1; i < count; i++) {
        low = (Point){ NULL, 0, MIN(low.y, points[i].y) };
        high = (Point){ NULL, MAX(high.x, points[i].x), MAX(high.y, points[i].y) };
    }

    Axis across = axis_over(0, high.x), up = axis_over(low.y, high.y);

    begin(page, title, note, up);
    for (int tick = 0; tick <= TICKS; tick++)
        page_add(page, "<text x='%.1f' y='%d'>%.10g</text>", x_at(across, tick * across.step),
                 HEIGHT - BOTTOM + 16, tick * across.step);
    page_add(page, "<text x='%d' y='%d'>%s</text><polyline points='", (WIDTH + LEFT) / 2,
             HEIGHT - 3, x_unit);
    for (guint i = 0; i < count; i++)
        if (!points[i].marked)
            page_add(page, "%.1f,%.1f ", x_at(across, points[i].x), y_at(up, points[i].y));
    page_add(page, "'/>");
    for (guint i = 0; i < count; i++) {
        double x = x_at(across, points[i].x), y = y_at(up, points[i].y);

        page_add(page,
                 "<circle class='%s' cx='%.1f' cy='%.1f' r='4'/><text x='%.1f' y='%.1f'>%s</text>",
                 points[i].marked ? "mark" : "dark", x, y, x + (points[i].marked ? 0 : 8),
                 y + (points[i].marked ? 16 : -8), points[i].label);
    }
    page_add(page, "</svg></section>\n");
}
