/* heap.c - most of a seed's time is SQLite's, and much of that is malloc's. So its small blocks are
 * kept for reuse, by size, unless a sanitizer is to watch them. */
#include "sim.h"

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED TRUE
#else
#define IS_SANITIZED FALSE
#endif

enum {
    GRAIN = 16,
    CLASSES = 512,
};

typedef struct Block {
    gsize grains;
    struct Block *next;
} Block;

static Block *spare[CLASSES];

static int round_up(int size)
{
    return (size + GRAIN - 1) / GRAIN * GRAIN;
}

static void *take(int size)
{
    gsize grains = round_up(size) / GRAIN;
    Block *block = grains < CLASSES ? spare[grains] : NULL;

    if (block)
        spare[grains] = block->next;
    else
        block = g_malloc(sizeof(Block) + grains * GRAIN);
    block->grains = grains;
    return block + 1;
}

static void give(void *memory)
{
    Block *block = (Block *)memory - 1;

    if (block->grains >= CLASSES) {
        g_free(block);
        return;
    }
    block->next = spare[block->grains];
    spare[block->grains] = block;
}

static int size_of(void *memory)
{
    return (int)((Block *)memory)[-1].grains * GRAIN;
}

static void *resize(void *memory, int size)
{
    void *moved = memcpy(take(size), memory, MIN(size, size_of(memory)));

    give(memory);
    return moved;
}

static int start(void *unused)
{
    (void)unused;
    return SQLITE_OK;
}

void heap_prepare(void)
{
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD); /* only one task runs at a time */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    if (!IS_SANITIZED)
        sqlite3_config(SQLITE_CONFIG_MALLOC,
                       &(sqlite3_mem_methods){ take, give, resize, size_of, round_up, start });
}
