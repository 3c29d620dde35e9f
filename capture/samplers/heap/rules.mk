# The preloaded library and the probes become arrays in preloader.c and probes.c. Both exist for
# x86-64 and arm64. The library has flags of its own: it needs its tail calls and no C library.
HEAP := capture/samplers/heap
HEAP_MACHINE := $(filter x86_64 aarch64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))
ifneq ($(filter -m32,$(CC) $(CFLAGS) $(CPPFLAGS)),)
HEAP_MACHINE :=
endif
PRELOAD_SOURCES := $(filter $(HEAP)/preload/%,$(SOURCES))
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%.c=$(BUILD)/%.o)
PRELOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -iquote . -O2 -fPIC -ffreestanding -fvisibility=hidden \
	-fno-stack-protector -U_FORTIFY_SOURCE -fno-plt -fasynchronous-unwind-tables \
	$(if $(filter aarch64,$(HEAP_MACHINE)),$(shell $(CC) -mno-outline-atomics -E -xc /dev/null \
	>/dev/null 2>&1 && echo -mno-outline-atomics))
SOURCES := $(filter-out $(PRELOAD_SOURCES) $(HEAP)/probes.bpf.c,$(SOURCES))

ifneq ($(HEAP_MACHINE),)
GENERATED_HEADERS += $(BUILD)/generated/heap_library.inc
else
$(BUILD)/$(HEAP)/preloader.o: override CPPFLAGS += -DWITHOUT_LIBRARY
endif
ifneq ($(and $(BPF),$(HEAP_MACHINE)),)
GENERATED_HEADERS += $(BUILD)/generated/heap_probes.inc
else
$(BUILD)/$(HEAP)/probes.o: override CPPFLAGS += -DWITHOUT_BPF
endif

$(PRELOAD_OBJECTS): $(BUILD)/%.o: %.c | $(BUILD)/packages-installed
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(PRELOAD_FLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(BUILD)/$(HEAP)/library.so: $(PRELOAD_OBJECTS)
	@echo "  LINK  $@"
	@$(CC) -shared -nostdlib -Wl,-Bsymbolic,--build-id,--hash-style=both,--eh-frame-hdr \
		-Wl,-z,now,-z,noexecstack -o $@ $^

$(BUILD)/$(HEAP)/probes.bpf.o: BPF_FLAGS += $(if $(filter x86_64,$(HEAP_MACHINE)),-DFOR_X86_64)

$(BUILD)/generated/heap_library.inc: $(BUILD)/$(HEAP)/library.so
$(BUILD)/generated/heap_probes.inc: $(BUILD)/$(HEAP)/probes.bpf.o

-include $(PRELOAD_OBJECTS:.o=.d) $(BUILD)/$(HEAP)/probes.bpf.d
