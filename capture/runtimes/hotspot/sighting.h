// A JVM's memory is read some milliseconds after a sample, when a method may have been freed and
// another put in its place. So whatever is learnt there is kept with the times at which it was
// seen.
#pragma once

#include "capture/runtimes/hotspot/jvm.h"

/** When a method or a blob was seen at its address. */
struct java_sighting {
	uint64_t calm_since; // no class was unloaded from this time until the first
	uint64_t first;	     // it was there by this time
	uint64_t last;	     // and still at this one
	uint64_t checked;    // it need not be looked for again for samples before this time

	// It took the place of another, and when is not known.
	bool has_rival;
	uint64_t rival_key;
};

enum presence {
	PRESENCE_DOUBTFUL, // a class that has been unloaded may have been in its place
	PRESENCE_LIKELY,   // if the frame fits it
	PRESENCE_PROVEN,   // it was seen both before and after
};

/** Finds the JVM's count of unloaded classes. */
void sightings_prepare(struct jvm *jvm);

/** Returns false if that has changed. Then all that was seen is due to be checked. */
bool sightings_watch(struct jvm *jvm);

/** For what has just been read. Returns false if it may be a mixture of two things. */
bool sighting_init(struct jvm *jvm, struct java_sighting *sighting);

static inline bool sighting_is_due(const struct jvm *jvm, const struct java_sighting *sighting)
{
	return jvm->host->sample.time >= sighting->checked || sighting->checked < jvm->calm_since;
}

void sighting_note(const struct jvm *jvm, struct java_sighting *sighting, bool is_there);

/** Whether it was there at the time of the present sample. */
enum presence sighting_judge(const struct jvm *jvm, const struct java_sighting *sighting);
