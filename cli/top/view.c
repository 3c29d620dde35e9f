#include "cli/top/view.h"

#include "analyze/charging/wait_callers.h"
#include "archive/store/reader.h"
#include "base/os/file.h"
#include "base/text.h"
#include "cli/common/messages.h"
#include "formats/out/annotation.h"
#include "formats/out/text/facts.h"
#include "formats/out/text/report.h"

#define SHEET_TYPE "(asasasasxb)"
#define SHEET_FORMAT "(^as^as^as^asxb)"

/** The head and the body are one text until it is finished. */
struct draft_sheet {
	char *text;
	size_t size, head_size;
	struct text_report report;
	GPtrArray *keys, *events;
	int64_t end;
	bool awaits_files;
};

/** The same function has the same key in every analysis. Clean text holds no tab. */
static char *routine_key(const struct routine *routine)
{
	return g_strjoin("\t", routine->name, routine->full_name, routine->file,
			 routine->object_path, NULL);
}

static void write_table(const struct top_view *view, struct draft_sheet *draft)
{
	const struct analysis *analysis = draft->report.analysis;
	struct ranking_options options = { { KEY_FUNCTION }, 1, .limit = view->nr_rows };
	if (view->page == PAGE_THREADS)
		options = (struct ranking_options){ { KEY_THREAD, KEY_PROCESS },
						    2,
						    .limit = view->nr_rows };
	else if (view->by_total)
		options.order = ORDER_TOTAL;
	g_autoptr(Ranking) ranking = ranking_build(analysis, &options);
	ranking->nr_hidden = 0; // the writer would advise options of `report`
	text_write_ranking(&draft->report, ranking);
	for (uint32_t i = 0; i < ranking->nr_rows; i++) {
		const struct ranking_row *row = &ranking->rows[i];
		int32_t tid = profile_thread(analysis->profile, row->thread)->tid;
		g_ptr_array_add(draft->keys,
				view->page == PAGE_THREADS
					? g_strdup_printf("%d", tid)
					: routine_key(analysis_site_routine(analysis, row->site)));
	}
}

static void write_function(const struct top_view *view, const struct top_options *options,
			   const struct draft_sheet *draft)
{
	const struct text_report *report = &draft->report;
	g_autoptr(GArray) routines = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t i = 0; i < report->analysis->nr_routines; i++) {
		g_autofree char *key = routine_key(&report->analysis->routines[i]);
		if (g_str_equal(key, view->function))
			g_array_append_val(routines, i);
	}
	if (!routines->len) {
		fputs("The function has no samples in this time.\n", report->out);
	} else if (view->page == PAGE_CALLERS) {
		struct neighbourhood_options wanted = { routines, .callers = true,
							.callees = true };
		text_write_neighbourhoods(report, &wanted);
	} else {
		struct annotation_options wanted = { .source = true,
						     .assembly = true,
						     .source_dirs = options->source_dirs };
		g_autoptr(Annotation) annotation =
			annotation_build(report->analysis, routines, &wanted);
		annotation_write_text(annotation,
				      view->assembly ? VIEW_INTERLEAVED : VIEW_AUTOMATIC,
				      ANNOTATION_DEFAULT_CONTEXT, report->style, report->out);
	}
}

/** A recorder gives each file a verdict, once it has stored it or given up. */
static bool awaits_files(const struct analysis *analysis)
{
	for (uint32_t id = 1; id < analysis->objects->len; id++)
		if (profile_object(analysis->profile, id)->kind == OBJECT_FILE &&
		    !object_facts_at(analysis->objects, id)->verdict.kind)
			return true;
	return false;
}

static bool write_page(const struct top_view *view, const struct top_options *options,
		       const char *store, struct draft_sheet *draft, GError **error)
{
	g_autoptr(Input) input = input_open(store, error);
	g_autoptr(Profile) profile = profile_new();
	struct container_summary summary = { 0 };
	if (!input || !store_load(profile, input, view->dates, &summary, cli_feedback(), error))
		return false;
	struct analysis_options wanted = { options->selection, .own = view->own,
					   .short_names = view->width };
	wanted.symbolize.jobs = 1; // the other CPUs are the target's
	wanted.selection.dates = view->dates;
	if (view->thread)
		selection_add(&wanted.selection, FILTER_THREAD, view->thread, NULL);
	if (view->event)
		selection_add(&wanted.selection, FILTER_EVENT, view->event, NULL);
	g_autoptr(Analysis) analysis = analysis_new(profile, &wanted, cli_feedback(), error);
	if (!analysis)
		return false;
	if (view->page == PAGE_FUNCTIONS)
		wait_callers_charge(analysis);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		g_ptr_array_add(draft->events, g_strdup(analysis->events[i].name));
	draft->end = analysis->origin + analysis->end_offset;
	draft->awaits_files = awaits_files(analysis);

	struct text_report *report = &draft->report;
	report->analysis = analysis;
	if (view->page != PAGE_ANNOTATION) { // which begins with them by itself
		text_write_facts(analysis, report->style, report->out);
		fputc('\n', report->out);
	}
	(void)fflush(report->out);
	draft->head_size = draft->size;
	if (analysis_is_empty(analysis))
		fputs("There are no samples in this time.\n", report->out);
	else if (view->page == PAGE_FUNCTIONS || view->page == PAGE_THREADS)
		write_table(view, draft);
	else
		write_function(view, options, draft);
	return true;
}

static char **split_lines(const char *text, size_t size)
{
	g_autofree char *valid = g_utf8_make_valid(text, (gssize)(size - (size > 0)));
	if (size && !*valid)
		return g_strdupv((char *[]){ "", NULL });
	return g_strsplit(valid, "\n", -1);
}

void view_render(const struct top_view *view, const struct top_options *options, const char *store,
		 int out)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
	struct draft_sheet draft = { .report.style.width = view->width,
				     .keys = keys,
				     .events = events };
	FILE *text = draft.report.out = open_memstream(&draft.text, &draft.size);
	if (!text)
		g_error("out of memory");
	g_autoptr(GError) error = NULL;
	if (!write_page(view, options, store, &draft, &error)) {
		g_autofree char *excuse = text_clean(error->message);
		text_write_wrapped(excuse, draft.report.style, text);
	}
	(void)fclose(text);
	g_autofree char *all = draft.text;
	if (keys->len) { // the table's headings stay in place too
		draft.head_size = draft.size;
		for (unsigned i = 0; i < keys->len; i++)
			draft.head_size = (char *)memrchr(all, '\n', draft.head_size - 1) + 1 - all;
	}
	g_auto(GStrv) head = split_lines(all, draft.head_size);
	g_auto(GStrv) body = split_lines(all + draft.head_size, draft.size - draft.head_size);
	g_ptr_array_add(keys, NULL);
	g_ptr_array_add(events, NULL);
	g_autoptr(GVariant) sheet =
		g_variant_ref_sink(g_variant_new(SHEET_FORMAT, head, body, keys->pdata,
						 events->pdata, draft.end, draft.awaits_files));
	fd_write_all(out, g_variant_get_data(sheet), g_variant_get_size(sheet));
}

bool sheet_decode(struct sheet *sheet, GBytes *bytes)
{
	g_autoptr(GVariant) variant = g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(SHEET_TYPE), bytes, false));
	if (!g_bytes_get_size(bytes) || !g_variant_is_normal_form(variant))
		return false;
	sheet_clear(sheet);
	g_variant_get(variant, SHEET_FORMAT, &sheet->head, &sheet->body, &sheet->keys,
		      &sheet->events, &sheet->end, &sheet->awaits_files);
	return true;
}

void sheet_clear(struct sheet *sheet)
{
	g_strfreev(sheet->head);
	g_strfreev(sheet->body);
	g_strfreev(sheet->keys);
	g_strfreev(sheet->events);
	*sheet = (struct sheet){ 0 };
}
