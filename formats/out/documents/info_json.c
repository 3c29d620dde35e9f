#include <inttypes.h>

#include "analyze/views/inventory.h"
#include "base/quantity.h"
#include "formats/out/documents/json_facts.h"
#include "formats/out/info.h"

static json_t *item_json(const struct analysis *analysis, const struct inventory_item *item)
{
	json_t *files = json_array();
	for (guint i = 0; i < item->links->len; i++) {
		const struct link *link = &g_array_index(item->links, struct link, i);
		const struct blob *blob = profile_blob(analysis->profile, link->blob);
		json_array_append_new(files,
				      json_pack("{ss ss ss sI}", "role", link_role_name(link->role),
						"name", analysis_text(analysis, link->name),
						"sha256", analysis_text(analysis, blob->sha256),
						"size", (json_int_t)blob->size));
	}
	return json_pack("{ss ss ss ss ss sb sI so}", "name", item->path, "kind", item->kind,
			 "build_id", item->build_id, "status", holding_names[item->holding],
			 "reason", item->reason, "lines", item->has_lines, "samples",
			 (json_int_t)item->samples, "files", files);
}

void info_write_json(const struct analysis *analysis, const struct container_summary *summary,
		     FILE *out)
{
	struct json_stream stream = json_stream_start(out, "opar.info/1");
	if (summary->version)
		json_stream_put(&stream, "archive",
				json_pack("{si sI sI}", "version", summary->version, "sample_bytes",
					  (json_int_t)summary->tables_size, "file_bytes",
					  (json_int_t)summary->files_size));
	if (summary->nr_pieces)
		json_stream_put(&stream, "store",
				json_pack("{si si}", "pieces", summary->nr_pieces, "unfinished",
					  summary->nr_unfinished));
	json_write_facts(&stream, analysis);
	g_autoptr(GPtrArray) commands =
		inventory_texts(analysis, TABLE_PROCESS, offsetof(struct process, arguments));
	json_stream_put(&stream, "command_lines", json_strings(commands));
	json_stream_open_array(&stream, "objects");
	g_autoptr(GArray) items = inventory_build(analysis);
	for (guint i = 0; i < items->len; i++)
		json_stream_put(
			&stream, NULL,
			item_json(analysis, &g_array_index(items, struct inventory_item, i)));
	json_stream_close(&stream);
	json_stream_close(&stream);
}

static json_t *piece_json(const struct store_piece *piece)
{
	const struct piece_name *name = &piece->name;
	quantity_text start, end;
	return json_pack("{ss so ss ss so sI ss sI}", "id", name->id, "path",
			 json_sprintf(STORE_PIECES "/%s/%s" PIECE_EXTENSION, name->day, name->id),
			 "start", quantity_date(start, name->start), "latest_end",
			 quantity_date(end, name->end), "run",
			 json_sprintf("%016" PRIx64, name->run), "number", (json_int_t)name->number,
			 "state", piece_state_name(piece->state), "size", (json_int_t)piece->size);
}

void info_write_pieces_json(const GArray *pieces, FILE *out)
{
	struct json_stream stream = json_stream_start(out, "opar.pieces/1");
	json_stream_open_array(&stream, "pieces");
	for (guint i = 0; i < pieces->len; i++)
		json_stream_put(&stream, NULL,
				piece_json(&g_array_index(pieces, struct store_piece, i)));
	json_stream_close(&stream);
	json_stream_close(&stream);
}
