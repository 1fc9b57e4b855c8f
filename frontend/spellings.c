#include "frontend/spellings.h"

#include <string.h>

#include "frontend/syntax/lexer.h"
#include "frontend/syntax/words.h"

/* A rule may have any of these words for a variable, and a declaration or an equation may not. */
static bool has_meaning(const char *word)
{
    double value;
    tl_binder binder;
    return tl_word_kind(word) != TL_TOKEN_NAME || tl_constant_named(word, &value) ||
           tl_reducer_named(word, &binder);
}

/* `stem` itself if no index has it yet and nothing else can be meant by it. */
static const char *fresh_name(tl_spellings *s, const char *stem, bool is_domain)
{
    const tl_symbol *symbol = tl_find_symbol(s->program, stem);
    void **slot = tl_map_slot(s->arena, &s->taken, stem, strlen(stem));
    bool is_free = !*slot && (is_domain || !((symbol && symbol->array) || has_meaning(stem)));
    int *copies = *slot = *slot ? *slot : TL_NEW(s->arena, int, 1);
    while (!is_free) {
        const char *name =
            tl_arena_printf(s->arena, "%.*s_%d", (int)strcspn(stem, "'"), stem, ++*copies + 1);
        slot = tl_map_slot(s->arena, &s->taken, name, strlen(name));
        if (!*slot && !tl_find_symbol(s->program, name)) {
            *slot = TL_NEW(s->arena, int, 1);
            return name;
        }
    }
    return stem;
}

const void *tl_domain_key(const tl_dimension *root)
{
    return root->members ? (const void *)root->members : root->domain;
}

const char *tl_spell_domain(tl_spellings *s, const tl_dimension *root)
{
    const void *key = tl_domain_key(root);
    void **slot = tl_map_slot(s->arena, &s->domain_names, &key, sizeof key);
    if (!*slot) {
        *slot = (void *)fresh_name(s, root->domain ? root->domain->text : "Members", true);
        TL_PUSH(s->arena, s->domains, (tl_spelled_axis){*slot, root});
    }
    return *slot;
}

const char *tl_spell_index(tl_spellings *s, const tl_symbol *symbol, tl_dimension *dimension)
{
    const tl_dimension *root = tl_dimension_root(dimension);
    const uintptr_t key[] = {(uintptr_t)symbol, (uintptr_t)tl_domain_key(root),
                             (uintptr_t)root->size};
    void **slot = tl_map_slot(s->arena, &s->aliases, key, sizeof key);
    if (!*slot) {
        bool is_nameless = !symbol || tl_is_wildcard(symbol);
        *slot = (void *)fresh_name(s, is_nameless ? "axis" : symbol->text, false);
        TL_PUSH(s->arena, s->indices, (tl_spelled_axis){*slot, root});
        if (tl_domain_key(root))
            tl_spell_domain(s, root);
    }
    return *slot;
}

/* Once a tensor is declared, its name calls no function. The word in another case still does. */
const char *tl_spell_call(tl_spellings *s, const char *word)
{
    char *spelling = tl_arena_printf(s->arena, "%s", word);
    for (char *letter = spelling; *letter; letter++) {
        const tl_symbol *symbol = tl_find_symbol(s->program, spelling);
        if (!symbol || !symbol->array)
            break;
        *letter ^= *letter >= 'A' ? 'a' ^ 'A' : 0;
    }
    return spelling;
}
