#include "capture/record/supervisor/broker.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/os/thread.h"
#include "capture/record/supervisor/lender.h"
#include "capture/record/supervisor/waiting.h"
#include "capture/target/clock.h"

static void set_text(struct reply *reply, const char *text)
{
	g_strlcpy(reply->text, text, sizeof(reply->text));
	reply->size = strlen(reply->text) + 1;
}

static void set_failure(struct reply *reply, const GError *error)
{
	reply->error = EIO;
	set_text(reply, error->message);
}

static void start(struct broker *broker, struct reply *reply)
{
	g_autoptr(GError) error = NULL;
	if (broker->started)
		return;
	if (!meter_start(broker->meter, &error)) {
		set_failure(reply, error);
		return;
	}
	if (!broker->sampler->plan->options->target.command) {
		broker->sampler->type->start(broker->sampler);
	} else if (!broker->launch->pid || !launch_release(broker->launch, &error)) {
		if (error)
			set_failure(reply, error);
		return;
	}
	broker->started = clock_now();
}

static int create_archive(struct broker *broker, struct reply *reply)
{
	g_autoptr(GError) error = NULL;
	const char *path;
	int fd = shelf_create(&broker->shelf, &path, &error);
	if (fd < 0)
		set_failure(reply, error);
	else
		set_text(reply, path);
	return fd;
}

static int serve_store(struct broker *broker, const struct request *request, struct reply *reply)
{
	g_autoptr(GError) error = NULL;
	if (broker->keeper ||
	    (broker->keeper = storekeeper_new(broker->shelf.options, broker->feedback, &error)))
		return storekeeper_answer(broker->keeper, request, reply, broker->started);
	set_failure(reply, error);
	return -1;
}

static int refuse(struct reply *reply)
{
	reply->error = EINVAL;
	return -1;
}

static int answer(void *user, const struct request *request, struct reply *reply)
{
	struct broker *broker = user;
	const struct record_options *options = broker->shelf.options;
	switch (request->kind) {
	case REQUEST_START:
		start(broker, reply);
		break;
	case REQUEST_READ_METER:
		meter_read(broker->meter, reply);
		break;
	case REQUEST_CREATE_ARCHIVE:
		return options->is_store ? refuse(reply) : create_archive(broker, reply);
	case REQUEST_STORE_DRAFT ... REQUEST_STORE_TIDY:
		return options->is_store ? serve_store(broker, request, reply) : refuse(reply);
	case REQUEST_RETIRE_ARCHIVE:
		if (broker->started)
			shelf_retire(&broker->shelf);
		break;
	case REQUEST_KEEP_ARCHIVE:
	case REQUEST_NAME_ARCHIVE:
		shelf_note_samples(&broker->shelf, request->kind == REQUEST_NAME_ARCHIVE);
		break;
	case REQUEST_WAITING_THREAD:
		if (!roster_has(broker->roster, request->pid) ||
		    !waiting_describe(broker->sampler, request, reply))
			reply->error = ESRCH;
		break;
	case REQUEST_OPEN_WAITS:
		return waiting_open_list(broker->sampler, reply);
	default:
		return lender_answer(broker->roster, options, request, reply);
	}
	return -1;
}

static void *run(void *data)
{
	struct broker *broker = data;
	channel_serve(broker->channel, answer, broker);
	return NULL;
}

bool broker_start(struct broker *broker, GError **error)
{
	broker->shelf.options = broker->sampler->plan->options;
	broker->thread = thread_start("opar-broker", run, broker, error);
	return broker->thread;
}

void broker_stop(struct broker *broker)
{
	shutdown(broker->channel, SHUT_RDWR);
	g_thread_join(broker->thread);
	if (broker->keeper)
		storekeeper_free(g_steal_pointer(&broker->keeper), broker->started);
}
