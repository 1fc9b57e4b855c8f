/* The optimizer's search for a contraction order, for callers who contract by other means. */
#include "api/config.h"
#include "driver/engine.h"
#include "optimizer/search/search.h"
#include "support/clock.h"

typedef struct {
    const tl_contraction *product;
    tl_settings settings;
    const atomic_bool *cancel;
    int *steps;
    tl_arena arena;
} ordering;

static tl_status read_network(tl_arena *arena, const tl_contraction *product, tl_network *network,
                              tl_diag *diag)
{
    int index_count = product->index_count;
    if (product->factor_count < 1 || index_count < 0)
        return tl_fail(diag, TL_ERR_INPUT, "a product needs a factor");
    *network = (tl_network){
        product->factor_count, index_count, TL_NEW(arena, tl_ids, product->factor_count),
        TL_NEW(arena, double, index_count), .is_open = TL_NEW(arena, bool, index_count)};
    for (int i = 0; i < index_count; i++) {
        if (product->extents[i] < 0)
            return tl_fail(diag, TL_ERR_INPUT, "index %d has a negative extent", i);
        network->weights[i] = log2(fmax(1, (double)product->extents[i]));
    }
    int *last_holder = TL_NEW(arena, int, index_count); /* counted from 1 */
    const int *index = product->indices;
    for (int tensor = 0; tensor <= product->factor_count; tensor++)
        for (int axis = 0; axis < product->ranks[tensor]; axis++, index++) {
            if (*index < 0 || *index >= index_count)
                return tl_fail(diag, TL_ERR_INPUT, "there is no index %d", *index);
            if (tensor == product->factor_count) {
                network->is_open[*index] = last_holder[*index] > 0;
            } else if (last_holder[*index] != tensor + 1) {
                TL_PUSH(arena, network->tensors[tensor], *index);
                last_holder[*index] = tensor + 1;
            }
        }
    return TL_OK;
}

static tl_search_options standard_search(const ordering *o, tl_dtype dtype)
{
    const tl_settings *settings = &o->settings;
    tl_engine engine = tl_engine_for(settings, settings->backends.items[0]);
    tl_machine machine = tl_engine_machine(&engine);
    tl_search_options search = {.prices = {.multiply_add = 1, .ceiling = INFINITY},
                                .seconds = tl_machine_prices(&machine, dtype),
                                .max_seconds = TL_STANDARD_SEARCH_SECONDS,
                                .share = TL_STANDARD_SEARCH_SHARE,
                                .threads = settings->threads,
                                .cancel = o->cancel};
    if (settings->objective == TL_MINIMIZE_TIME)
        search.prices = search.seconds;
    if (settings->objective == TL_MINIMIZE_SIZE)
        search.prices.ceiling = 1;
    if (o->product->max_cells > 0)
        search.prices.ceiling = fmin(search.prices.ceiling, o->product->max_cells);
    return search;
}

static const tl_pair *best_tree(ordering *o, const tl_network *network, tl_dtype dtype)
{
    tl_search_options search = standard_search(o, dtype);
    const tl_pair *first = tl_search(&o->arena, network, &search);
    double seconds = o->settings.search_seconds;
    if (network->tensor_count <= TL_ALWAYS_EXACT ||
        (seconds == 0 && !o->settings.pipeline.aggressive))
        return first;
    search.is_timed = true;
    search.max_seconds = seconds > 0 ? seconds : TL_AGGRESSIVE_SEARCH_SECONDS;
    search.share = seconds > 0 ? INFINITY : TL_AGGRESSIVE_SEARCH_SHARE;
    const tl_pair *second = tl_search(&o->arena, network, &search);
    return tl_score_beats(tl_tree_measure(&o->arena, network, second, &search.prices).score,
                          tl_tree_measure(&o->arena, network, first, &search.prices).score)
               ? second
               : first;
}

static tl_status order(void *context, tl_diag *diag)
{
    ordering *o = context;
    tl_host host;
    tl_network network;
    tl_dtype dtype = TL_F32;
    TL_TRY(tl_settings_use_one_context(&o->settings, diag));
    TL_TRY(tl_settings_complete(&o->settings, &host, diag));
    if (o->settings.source.dtype)
        TL_TRY(tl_dtype_parse(o->settings.source.dtype, &dtype, diag));
    TL_TRY(read_network(&o->arena, o->product, &network, diag));
    if (network.tensor_count == 1)
        return TL_OK;
    const tl_pair *tree = best_tree(o, &network, dtype);
    for (int i = 0; i < 2 * (network.tensor_count - 1); i++)
        o->steps[i] = tree[i / 2].operands[i % 2];
    return tl_cancelled(o->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

tl_status tl_find_order(const tl_contraction *product, tl_config *config, int *steps,
                        tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    ordering o = {product, .steps = steps};
    if (config) {
        o.settings = config->options.settings;
        o.cancel = &config->monitor.cancel;
    }
    tl_status status = tl_arena_guard(&o.arena, order, &o, &call.diag);
    tl_arena_release(&o.arena);
    return tl_leave(&call, config ? tl_config_resume(config, status) : status, NULL, error);
}
