#include "results/identity.h"

#include <string.h>

#include "support/digest.h"
#include "support/map.h"

enum { MAX_EINSUM_NAME_BYTES = 48 };

const char *tl_einsum_name(tl_arena *arena, const char *equation)
{
    char *name = tl_arena_strdup(arena, equation), *end = name;
    for (const char *at = equation; *at; at++)
        if (*at != ' ')
            *end++ = *at;
    *end = '\0';
    if (end - name <= MAX_EINSUM_NAME_BYTES)
        return name[0] ? name : "einsum";
    return tl_arena_printf(arena, "einsum-%s",
                           tl_digest_text(arena, tl_digest(0, name, (size_t)(end - name))));
}

const char *tl_current_id(tl_arena *arena, const tl_result *result)
{
    const tl_heading *heading = &result->heading;
    size_t length = strlen("einsum");
    bool is_old_einsum = !result->settings && strcmp(heading->name, "einsum") == 0 &&
                         strncmp(heading->id, "einsum", length) == 0 &&
                         strlen(result->program) > MAX_EINSUM_NAME_BYTES &&
                         !strpbrk(result->program, "=[(");
    if (!is_old_einsum)
        return heading->id;
    return tl_arena_printf(arena, "%s%s", tl_einsum_name(arena, result->program),
                           heading->id + length);
}

static bool same_known_text(const char *a, const char *b)
{
    return *a && strcmp(a, b) == 0;
}

bool tl_same_benchmark(const tl_result *a, const tl_result *b)
{
    return strcmp(a->program, b->program) == 0 ||
           same_known_text(a->heading.equations, b->heading.equations) ||
           (a->settings && b->settings && same_known_text(a->settings->path, b->settings->path));
}

typedef struct {
    const tl_result *result;
    int number;
} numbered_result;

/* The results of one name so far, and how many benchmarks they are. */
typedef struct {
    TL_LIST(numbered_result) seen;
    int count;
} namesakes;

static int number_among(tl_arena *arena, namesakes *others, const tl_result *result)
{
    int number = 0;
    for (int i = others->seen.count - 1; i >= 0 && number == 0; i--)
        if (tl_same_benchmark(result, others->seen.items[i].result))
            number = others->seen.items[i].number;
    if (number == 0)
        number = ++others->count;
    TL_PUSH(arena, others->seen, (numbered_result){result, number});
    return number;
}

tl_results tl_results_distinguish(tl_arena *arena, tl_results results)
{
    tl_results copies = {0};
    tl_map by_name = {0};
    for (int i = 0; i < results.count; i++) {
        tl_result *copy = tl_arena_copy(arena, results.items[i], 1, sizeof *copy);
        tl_heading *heading = &copy->heading;
        heading->id = tl_current_id(arena, copy);
        const char *sizes = strstr(heading->id, "/input_id:");
        size_t length = sizes ? (size_t)(sizes - heading->id) : strlen(heading->id);
        void **slot = tl_map_slot(arena, &by_name, heading->id, length);
        if (!*slot)
            *slot = TL_NEW(arena, namesakes, 1);
        int number = number_among(arena, *slot, copy);
        if (number > 1) {
            heading->id = tl_arena_printf(arena, "%s #%d", heading->id, number);
            heading->name = tl_arena_printf(arena, "%s #%d", heading->name, number);
        }
        TL_PUSH(arena, copies, copy);
    }
    return copies;
}
