#include "capture/record/worker/audit_book.h"

void audit_book_init(struct audit_book *book, struct requests *requests, unsigned nr_events)
{
	*book = (struct audit_book){ requests, nr_events, g_new0(struct audit, nr_events),
				     g_new0(int64_t, nr_events) };
}

void audit_book_clear(struct audit_book *book)
{
	g_clear_pointer(&book->written, g_free);
	g_clear_pointer(&book->edges, g_free);
}

static int64_t take(int64_t *written, int64_t total, double share)
{
	int64_t part = share < 1 ? (int64_t)((double)(total - *written) * share) : total - *written;
	*written += part;
	return part;
}

/**
 * The meter is read @lag after the stretch has ended, since records take time to get here. The
 * stretch gets its @share of the growth, and the rest is left for the next.
 */
static struct audit take_row(struct audit_book *book, const struct meter_reading *reading,
			     unsigned event, double share, int64_t lag)
{
	struct audit *written = &book->written[event];
	const struct audit *total = &reading->events[event];
	int64_t growth = MAX(total->cpu_time - written->cpu_time, 0);
	int64_t left = (int64_t)((double)growth * (1 - share));
	int64_t misplaced = MIN(growth, MAX(lag, 2 * left));
	return (struct audit){
		.cpu_time = take(&written->cpu_time, total->cpu_time, share),
		.kernel_time = take(&written->kernel_time, total->kernel_time, share),
		.stolen = take(&written->stolen, total->stolen, share),
		.doubt = take(&written->doubt, total->doubt, share) +
			 take(&book->edges[event], reading->precision + misplaced, 1),
		.followed = take(&written->followed, total->followed, share),
		.running = take(&written->running, total->running, share),
		.count = take(&written->count, total->count, share),
		.has = total->has,
	};
}

void audit_book_write(struct audit_book *book, struct profile *profile, const uint32_t *series,
		      int64_t origin, int64_t since, int64_t until)
{
	g_autofree struct reply *reply = NULL;
	requests_ask(book->requests, &(struct request){ REQUEST_READ_METER }, NULL, &reply);
	size_t size = sizeof(struct meter_reading) + book->nr_events * sizeof(struct audit);
	if (reply->error || reply->size != size)
		return;
	g_autofree struct meter_reading *reading = g_memdup2(reply->text, size);
	int64_t duration = MAX(until - since, 0), lag = MAX(reading->time - until, 0);
	double share = lag ? (double)duration / (double)(duration + lag) : 1;
	for (unsigned i = 0; i < book->nr_events; i++) {
		if (!series[i] || !reading->events[i].has)
			continue;
		struct audit row = take_row(book, reading, i, share, lag);
		row.start = since - origin;
		row.duration = duration;
		row.series = series[i];
		profile_add_audit(profile, &row);
	}
}

// An archive's doubts add up to the doubt at its start and the doubt at its end.
void audit_book_turn_page(struct audit_book *book)
{
	for (unsigned i = 0; i < book->nr_events; i++)
		book->edges[i] = -book->edges[i];
}
