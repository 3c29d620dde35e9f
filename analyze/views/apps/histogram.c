#include "analyze/views/apps/histogram.h"

#include "base/limits.h"
#include "base/sorted.h"

#define LEAST_BIN_SIZE 2 // gprof's own unit of address
#define MOST_BINS (32 * MIB)

static bool has_addresses(const struct app_report *report, const struct app_row *row)
{
	const struct profile *profile = report->analysis->profile;
	uint32_t kind = profile_object(profile, row->symbol->object)->kind;
	return row->details &&
	       (kind == OBJECT_FILE || kind == OBJECT_KERNEL || kind == OBJECT_MODULE) &&
	       profile_frame(profile, g_array_index(row->details, struct app_detail, 0).frame)
			       ->kind != FRAME_NAMED;
}

/** The profiled program comes first, then other applications, then libraries; each by weight. */
static uint32_t choose_object(const struct app_report *report)
{
	uint32_t nr_objects = profile_len(report->analysis->profile, TABLE_OBJECT), best = 0;
	struct standing {
		int rank;
		double samples;
	};
	g_autofree struct standing *all = g_new0(struct standing, nr_objects);
	for (unsigned i = 0; i < report->rows->len; i++) {
		const struct app_row *row = report->rows->pdata[i];
		const struct app_owner *owner = row->module->owner;
		if (!has_addresses(report, row) || !app_counts_get(row->counts, 0))
			continue;
		struct standing *its = &all[row->symbol->object];
		its->rank =
			MAX(its->rank, row->module->image == owner->app ? 2 + owner->is_target : 1);
		its->samples += app_counts_get(row->counts, 0);
	}
	for (uint32_t id = 1; id < nr_objects; id++)
		if (all[id].rank > all[best].rank ||
		    (all[id].rank == all[best].rank && all[id].samples > all[best].samples))
			best = id;
	return best;
}

static void add_row(struct histogram *histogram, const struct app_row *row)
{
	const struct app_symbol *symbol = row->symbol;
	for (unsigned i = 0; i < row->details->len; i++) {
		const struct app_detail *detail =
			&g_array_index(row->details, struct app_detail, i);
		struct bin bin = { analysis_frame_address(histogram->report->analysis,
							  detail->frame),
				   symbol, detail->samples };
		// gprof gives a bin that two functions share to the second.
		uint64_t end = symbol->address + symbol->size;
		if (symbol->size > 1 && end % LEAST_BIN_SIZE && bin.address == end - 1)
			bin.address--;
		if (detail->class == 0 && bin.samples > 0)
			g_array_append_val(histogram->bins, bin);
	}
}

static void fill_bins(struct histogram *histogram)
{
	const GPtrArray *rows = histogram->report->rows;
	for (unsigned i = 0; i < rows->len; i++) {
		const struct app_row *row = rows->pdata[i];
		if (row->symbol->object == histogram->object &&
		    has_addresses(histogram->report, row))
			add_row(histogram, row);
	}
	if (!histogram->bins->len)
		return;
	g_array_sort(histogram->bins, sorted_compare);

	struct bin *bins = (struct bin *)histogram->bins->data;
	uint64_t span = bins[histogram->bins->len - 1].address - bins[0].address;
	for (histogram->bin_size = LEAST_BIN_SIZE; span / histogram->bin_size >= MOST_BINS;)
		histogram->bin_size *= 2;
	unsigned kept = 0;
	for (unsigned i = 0; i < histogram->bins->len; i++) {
		bins[i].address -= bins[i].address % histogram->bin_size;
		if (kept && bins[kept - 1].address == bins[i].address)
			bins[kept - 1].samples +=
				MIN(bins[i].samples, INT64_MAX - bins[kept - 1].samples);
		else
			bins[kept++] = bins[i];
	}
	g_array_set_size(histogram->bins, kept);
}

static void add_call(struct histogram *histogram, const struct app_call *call)
{
	const struct app_symbol *caller = call->caller->symbol, *callee = call->callee->symbol;
	if (call->class != 0 || call->samples <= 0 || caller->object != histogram->object ||
	    callee->object != histogram->object || !callee->size)
		return;
	struct histogram_arc arc = { analysis_frame_address(histogram->report->analysis,
							    call->site),
				     callee->address, call->samples };
	// A call that does not return leaves an address just past its function.
	if (caller->size && arc.from - caller->address >= caller->size)
		arc.from = caller->address + caller->size - 1;
	g_array_append_val(histogram->arcs, arc);
}

struct histogram histogram_build(const struct app_report *report)
{
	struct histogram histogram = {
		report,
		choose_object(report),
		.bins = g_array_new(false, false, sizeof(struct bin)),
		.arcs = g_array_new(false, false, sizeof(struct histogram_arc)),
	};
	if (histogram.object)
		fill_bins(&histogram);
	for (unsigned i = 0; i < report->calls->len; i++)
		add_call(&histogram, &g_array_index(report->calls, struct app_call, i));
	return histogram;
}

void histogram_clear(struct histogram *histogram)
{
	g_array_unref(histogram->bins);
	g_array_unref(histogram->arcs);
}
