#include "backends/cpu/emit/routines.h"

#include "backends/cpu/emit/function.h"
#include "ir/cost.h"

typedef struct {
    const tl_kernel_set *kernels;
    tl_jit_functions *functions;
} listing;

static LLVMValueRef write_nest(const tl_emitter *e, tl_arena *arena, const void *nest,
                               const char *name)
{
    return tl_write_function(e, arena, nest, name);
}

static double weight_of(const tl_nest *nest)
{
    double points = nest->vectors;
    TL_EACH_INDEX (index, nest->unrolled)
        points *= (double)nest->step.indices[index].extent;
    return points * (2 + tl_expr_latency(nest->step.body) + tl_expr_latency(nest->step.epilogue));
}

static tl_status list_routines(void *context, tl_diag *diag)
{
    (void)diag;
    const listing *l = context;
    tl_arena *arena = &l->kernels->graph->arena;
    for (int k = 0; k < l->kernels->kernels.count; k++) {
        const tl_kernel *kernel = l->kernels->kernels.items[k];
        for (int r = 0; r < kernel->routines.count; r++) {
            tl_routine *routine = &kernel->routines.items[r];
            const char *name = r == kernel->routines.count - 1
                                   ? tl_arena_printf(arena, "%s%d", kernel->kind, k)
                                   : tl_arena_printf(arena, "%s%d_pack%d", kernel->kind, k, r);
            TL_PUSH(arena, l->functions->list,
                    (tl_jit_function){name, routine->nest, weight_of(routine->nest),
                                      (void *)&routine->run});
        }
    }
    return TL_OK;
}

tl_status tl_list_routines(const tl_kernel_set *kernels, tl_jit_functions *functions, tl_diag *diag)
{
    *functions = (tl_jit_functions){kernels->target, kernels->graph->dtype, .write = write_nest};
    return tl_arena_guard(&kernels->graph->arena, list_routines, &(listing){kernels, functions},
                          diag);
}
