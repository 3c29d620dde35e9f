// Walks the frames that are in the code cache, and decides which of their names can be believed.
#pragma once

#include "capture/runtimes/hotspot/jvm.h"

/** As runtime.unwind. */
bool java_stack_unwind(struct jvm *jvm, struct walk *walk, struct trace *trace);

/** Names the bare addresses of the code cache in @trace. What is in doubt becomes unnamed. */
void java_stack_name_addresses(struct jvm *jvm, struct trace *trace);
