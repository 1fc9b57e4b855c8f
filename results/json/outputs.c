#include "results/json/json.h"
#include "results/json/schema.h"

static void write_value(FILE *out, const tl_output *output, double value)
{
    const char *quote = isfinite(value) ? "" : "\"";
    fputs_unlocked(quote, out);
    fputs_unlocked(tl_output_show_exactly(output, value).text, out);
    fputs_unlocked(quote, out);
}

static void write_cell(FILE *out, const tl_output *output, tl_output_value value)
{
    if (!output->node->holds_complex) {
        write_value(out, output, value.real);
        return;
    }
    fputs_unlocked("{\"re\": ", out);
    write_value(out, output, value.real);
    fputs_unlocked(", \"im\": ", out);
    write_value(out, output, value.imaginary);
    fputc_unlocked('}', out);
}

static void write_array(FILE *out, const tl_output *output, int axis, tl_cell_walk *walk)
{
    if (axis == tl_node_own_rank(output->node)) {
        tl_output_value value = {0};
        tl_output_next(output, walk, &value);
        write_cell(out, output, value);
        return;
    }
    fputc('[', out);
    for (int64_t at = 0; at < output->node->indices[axis].extent && !ferror(out); at++) {
        fputs_unlocked(at > 0 ? ", " : "", out);
        write_array(out, output, axis + 1, walk);
    }
    fputc(']', out);
}

static void write_list(FILE *out, const tl_output *output)
{
    fputs("null, \"background\": ", out);
    write_value(out, output, output->background);
    fputs(", \"cells\": [", out);
    tl_cell_walk walk = tl_output_walk(output);
    for (const char *start = "["; !ferror_unlocked(out) && tl_walk_next(&walk); start = ", [") {
        fputs_unlocked(start, out);
        for (int axis = 0; axis < output->node->rank; axis++) {
            fputs_unlocked(tl_show_position(walk.positions[axis], &(tl_shown){0}), out);
            fputs_unlocked(", ", out);
        }
        write_value(out, output, walk.value);
        fputc_unlocked(']', out);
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
    for (int axis = 0; axis < tl_node_own_rank(node); axis++) {
        shape = tl_json_append(shape, json_integer(node->indices[axis].extent));
        axes = tl_json_append(axes, tl_json_text(node->indices[axis].name));
        members = tl_json_append(members, members_json(output, axis));
    }
    return json_pack("{so so so so}", "name", tl_json_text(node->name), "shape", shape, "axes",
                     axes, "members", members);
}

static json_t *heading_json(const tl_heading *heading, const tl_rounds *rounds)
{
    json_t *object = tl_record_write(&tl_heading_type, heading);
    if (rounds->count == 0)
        return object;
    json_t *fixpoints = json_array();
    for (int i = 0; i < rounds->count; i++)
        fixpoints =
            tl_json_append(fixpoints, tl_record_write(&tl_fixpoint_type, &rounds->items[i]));
    if (json_object_set_new(object, "fixpoints", fixpoints) == 0)
        return object;
    json_decref(object);
    return NULL;
}

tl_status tl_outputs_write_json(tl_arena *arena, FILE *out, const tl_runner *runner, tl_diag *diag)
{
    tl_heading heading;
    TL_TRY(tl_describe_program(arena, &runner->program, &heading, diag));
    /* The heading and then each output's description, made before anything is written. */
    json_t *parts = json_pack("[o]", heading_json(&heading, &runner->rounds));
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
        if (output.is_listed)
            write_list(out, &output);
        else
            write_array(out, &output, 0,
                        &(tl_cell_walk){output.tensor, output.node, .skipped = NAN});
        fputc('}', out);
    }
    fputs("\n]}\n", out);
    json_decref(parts);
    return TL_OK;
}
