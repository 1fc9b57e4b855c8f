/* The one table of passes and levels, and how users name them. */
#include <string.h>

#include "optimizer/passes/passes.h"
#include "support/spelling.h"

static const tl_pass passes[] = {
    {"simplify", "folds constants and identities, and drops copies and axes of extent 1",
     .run = tl_pass_simplify, .keeps_complex = true},
    {"cse", "computes equal tensors once, whatever their indices are called", .run = tl_pass_cse,
     .keeps_complex = true},
    {"dce", "drops tensors that no output needs", .run_whole = tl_pass_dce, .keeps_complex = true},
    {"unroll", "writes out a short recurrence of heavy steps, such as a stack of attention layers",
     .run_whole = tl_pass_unroll, .keeps_complex = true},
    {"crop", "computes only the cells of a tensor that its readers take", .run_whole = tl_pass_crop,
     .keeps_complex = true},
    {"prefix", "takes a sum over all earlier positions in chunks, in linear time",
     .run_whole = tl_pass_prefix, .keeps_complex = true},
    {"guards", "visits only the terms that a band or a one-hot factor leaves",
     .run_whole = tl_pass_guards, .keeps_complex = true},
    {"phases", "turns writes through index arithmetic into reads, and splits strides into phases",
     .run_whole = tl_pass_phases, .keeps_complex = true},
    {"flatten", "merges nested products and reductions into one, across equations",
     .run = tl_pass_flatten, .keeps_complex = true},
    {"sparse",
     "visits only the cells that differ from a tensor's background, and stores only those",
     .run_whole = tl_pass_sparse, .keeps_complex = true},
    {"factor", "moves work out of reductions, and turns FORALL and -> into contractions",
     .run = tl_pass_factor, .keeps_complex = true},
    {"order", "picks the order in which a product's factors are contracted", .run = tl_pass_order,
     .run_whole = tl_pass_order_joins, .keeps_complex = true},
    {"seminaive", "makes a round of a fixpoint work only from the cells that changed",
     .run_whole = tl_pass_seminaive},
    {"boolean", "packs truth values into bits, so that AND and OR work on whole words",
     .run = tl_pass_boolean},
    {"fuse", "merges elementwise steps into their neighbours", .run = tl_pass_fuse},
    {"layout", "chooses the axis order of intermediate tensors", .run = tl_pass_layout},
    {"recompute", "makes a vast tensor anew, block by block, for each group of its readers",
     .run = tl_pass_recompute},
    {"block", "runs chains of steps block by block, so that they stay in cache",
     .run = tl_pass_block},
    {"checkpoint", "drops tensors between their uses and makes them again, until the program fits",
     .run = tl_pass_checkpoint},
};

/* `factor` judges whole products, and leaves new ones: hence `flatten` on both sides of it. */
static const char standard[] =
    "simplify,cse,dce,unroll,crop,prefix,guards,phases,flatten,sparse,factor,flatten,order,"
    "seminaive,cse,boolean,fuse,layout,recompute,block,checkpoint";

typedef struct {
    const char *name, *digit, *passes;
    bool aggressive;
} level;

static const level levels[] = {
    {"none", "0", "", false},
    {"basic", "1", "simplify,cse,dce,fuse", false},
    {"standard", "2", standard, false},
    {"aggressive", "3", standard, true},
};

const tl_pass *tl_passes(int *count)
{
    *count = TL_COUNT(passes);
    return passes;
}

static const tl_pass *find_pass(const char *name)
{
    for (int i = 0; i < TL_COUNT(passes); i++)
        if (strcmp(name, passes[i].name) == 0)
            return &passes[i];
    return NULL;
}

static const level *find_level(const char *name)
{
    for (int i = 0; i < TL_COUNT(levels); i++)
        if (strcmp(name, levels[i].name) == 0 || strcmp(name, levels[i].digit) == 0)
            return &levels[i];
    return NULL;
}

static tl_status fail_unknown(const char *name, tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = name};
    for (int i = 0; i < TL_COUNT(passes); i++)
        tl_suggestion_offer(&suggestion, passes[i].name);
    for (int i = 0; i < TL_COUNT(levels); i++)
        tl_suggestion_offer(&suggestion, levels[i].name);
    tl_status status = tl_fail(diag, TL_ERR_INPUT, "unknown pass or level '%s'", name);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "the levels are none, basic, standard and aggressive (0 to 3), and "
                        "`tlbench passes` lists the passes");
    return status;
}

static tl_status remove_pass(tl_pipeline *pipeline, const char *name, tl_diag *diag)
{
    const tl_pass *pass = find_pass(name);
    if (!pass && !find_level(name))
        return fail_unknown(name, diag);
    int kept = 0;
    for (int i = 0; i < pipeline->count; i++)
        if (pipeline->passes[i] != pass)
            pipeline->passes[kept++] = pipeline->passes[i];
    if (kept == pipeline->count) {
        tl_status status = tl_fail(diag, TL_ERR_INPUT,
                                   "cannot leave out '%s': it is not a pass named before", name);
        tl_advise(diag, "name a level and then one of its passes, as in 'standard,-fuse'");
        return status;
    }
    pipeline->count = kept;
    return TL_OK;
}

static tl_status add_items(tl_pipeline *pipeline, const char *text, tl_diag *diag);

static tl_status add_item(tl_pipeline *pipeline, const char *name, tl_diag *diag)
{
    if (name[0] == '-')
        return remove_pass(pipeline, name + 1, diag);
    const level *named = find_level(name);
    if (named) {
        pipeline->aggressive |= named->aggressive;
        return add_items(pipeline, named->passes, diag);
    }
    const tl_pass *pass = find_pass(name);
    if (!pass)
        return fail_unknown(name, diag);
    if (pipeline->count == TL_MAX_PIPELINE)
        return tl_fail(diag, TL_ERR_INPUT, "a pipeline holds at most %d passes", TL_MAX_PIPELINE);
    pipeline->passes[pipeline->count++] = pass;
    return TL_OK;
}

typedef struct {
    char text[64]; /* a longer name is cut, and so unknown */
} item;

/* Takes the next item of a list separated by commas or blanks; it is empty at the end. */
static item next_item(const char **text)
{
    static const char separators[] = ", \t\r\n";
    const char *start = *text + strspn(*text, separators);
    *text = start + strcspn(start, separators);
    item next = {0};
    size_t length = (size_t)(*text - start);
    memcpy(next.text, start, length < sizeof next.text ? length : sizeof next.text - 1);
    return next;
}

static tl_status add_items(tl_pipeline *pipeline, const char *text, tl_diag *diag)
{
    for (item name = next_item(&text); name.text[0]; name = next_item(&text))
        TL_TRY(add_item(pipeline, name.text, diag));
    return TL_OK;
}

tl_status tl_pipeline_parse(const char *text, tl_pipeline *pipeline, tl_diag *diag)
{
    const char *rest = text;
    item first = next_item(&rest);
    if (!first.text[0]) {
        tl_status status = tl_fail(diag, TL_ERR_INPUT, "the list of passes is empty");
        tl_advise(diag, "to run no pass, write 'none'");
        return status;
    }
    const level *only = next_item(&rest).text[0] ? NULL : find_level(first.text);
    *pipeline = (tl_pipeline){.level = only ? only->name : NULL};
    return add_items(pipeline, text, diag);
}
