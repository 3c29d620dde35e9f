// The parts of JSON documents that say what a profile is. schemas/report.schema.json defines them.
#pragma once

#include "analyze/analysis.h"
#include "formats/out/encoders/json_stream.h"

/** Writes the members "sources", "duration", "events" and "quality". */
void json_write_facts(struct json_stream *stream, const struct analysis *analysis);

/** An object with a function's name, object, file and line. */
json_t *json_routine(const struct routine *routine);

/** Sets @key to the samples of @costs, one for each event, and KEY_weight to their weights. */
void json_set_costs(json_t *object, const char *key, const struct analysis *analysis,
		    const struct cost *costs);

/** Sets @key unless @text is empty: what is unknown is absent. */
void json_set_known(json_t *object, const char *key, const char *text);
