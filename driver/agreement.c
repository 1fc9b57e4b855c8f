#include "driver/agreement.h"

#include <string.h>

#include "driver/tensors.h"
#include "support/digest.h"

static uint64_t add_text(uint64_t digest, const char *text)
{
    return text ? tl_digest(digest, text, strlen(text) + 1) : digest;
}

static uint64_t digest_of_program(const tl_program *program)
{
    const tl_source *source = &program->settings.source;
    const tl_module *module = program->module;
    uint64_t digest = tl_digest(module->graph->dtype, source->text, source->length);
    for (int i = 0; i < module->size_count; i++)
        digest = tl_digest(digest, &module->sizes[i].size, sizeof module->sizes[i].size);
    return add_text(add_text(digest, module->strategy), source->gradients);
}

static uint64_t digest_of_settings(const tl_settings *settings)
{
    const tl_timing *timing = &settings->timing;
    int numbers[] = {
        timing->iterations, timing->warmup,      timing->batch,       (int)timing->phases,
        timing->cold,       settings->no_verify, settings->objective, settings->backends.count};
    return add_text(tl_digest(0, numbers, sizeof numbers), settings->passes);
}

tl_status tl_check_same_program(const tl_program *program, tl_diag *diag)
{
    tl_ranks *ranks = program->settings.ranks;
    if (!ranks)
        return TL_OK;
    TL_TRY(tl_ranks_check_same(ranks, digest_of_program(program), "another program", diag));
    return tl_ranks_check_same(ranks, digest_of_settings(&program->settings),
                               "other flags or devices", diag);
}

tl_status tl_check_same_inputs(const tl_program *program, tl_diag *diag)
{
    tl_ranks *ranks = program->settings.ranks;
    return ranks ? tl_ranks_check_same(ranks, tl_tensors_digest(&program->inputs.tensors),
                                       "other inputs", diag)
                 : TL_OK;
}
