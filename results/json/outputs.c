#include "results/json/json.h"
#include "results/json/schema.h"

static void write_cells(FILE *out, const tl_output *output, int axis, int64_t *cell)
{
    if (axis == output->node->rank) {
        const char *quote = isfinite(tl_tensor_get(output->tensor, *cell)) ? "" : "\"";
        fprintf(out, "%s%s%s", quote, tl_output_show_exactly(output, (*cell)++).text, quote);
        return;
    }
    fputc('[', out);
    for (int64_t at = 0; at < output->node->indices[axis].extent && !ferror(out); at++) {
        fputs(at > 0 ? ", " : "", out);
        write_cells(out, output, axis + 1, cell);
    }
    fputc(']', out);
}

static json_t *members_json(const tl_output *output, int axis)
{
    if (!tl_output_axis_is_named(output, axis))
        return json_null();
    json_t *names = json_array();
    for (int64_t at = 0; at < output->node->indices[axis].extent; at++)
        names = tl_json_append(
            names, tl_json_text(tl_module_member(output->module, output->number, axis, at)));
    return names;
}

static json_t *description_json(const tl_output *output)
{
    const tl_node *node = output->node;
    json_t *shape = json_array(), *axes = json_array(), *members = json_array();
    for (int axis = 0; axis < node->rank; axis++) {
        shape = tl_json_append(shape, json_integer(node->indices[axis].extent));
        axes = tl_json_append(axes, tl_json_text(node->indices[axis].name));
        members = tl_json_append(members, members_json(output, axis));
    }
    return json_pack("{so so so so}", "name", tl_json_text(node->name), "shape", shape, "axes",
                     axes, "members", members);
}

tl_status tl_outputs_write_json(tl_arena *arena, FILE *out, const tl_runner *runner, tl_diag *diag)
{
    tl_heading heading;
    TL_TRY(tl_describe_program(arena, &runner->program, &heading, diag));
    /* The heading and then each output's description, made before anything is written. */
    json_t *parts = json_pack("[o]", tl_record_write(&tl_heading_type, &heading));
    for (int i = 0; i < runner->outputs.count; i++) {
        tl_output output = tl_output_of(runner, i);
        parts = tl_json_append(parts, description_json(&output));
    }
    if (!parts)
        return tl_fail_memory(diag);
    fputc('{', out);
    json_dumpf(json_array_get(parts, 0), out, JSON_EMBED);
    fputs(", \"outputs\": [", out);
    for (int i = 0; i < runner->outputs.count; i++) {
        tl_output output = tl_output_of(runner, i);
        fputs(i > 0 ? ",\n  {" : "\n  {", out);
        json_dumpf(json_array_get(parts, (size_t)i + 1), out, JSON_EMBED);
        fputs(", \"values\": ", out);
        write_cells(out, &output, 0, &(int64_t){0});
        fputc('}', out);
    }
    fputs("\n]}\n", out);
    json_decref(parts);
    return TL_OK;
}
