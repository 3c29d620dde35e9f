# The program that runs in the kernel becomes an array in program.c. It finds the kernel's layouts
# when it is loaded, so one object serves every kernel and both architectures.
# `make BPF=` leaves it out, and then needs neither clang nor libbpf.
BPF ?= 1
BPF_CC ?= clang
BPF_FLAGS = -target bpfel -ffreestanding -iquote . -idirafter /usr/include/$(shell uname -m)-linux-gnu
COPIER := capture/samplers/bpf/copier.bpf
SOURCES := $(filter-out $(COPIER).c,$(SOURCES))
ifneq ($(BPF),)
LIBRARIES += libbpf
GENERATED_HEADERS += $(BUILD)/generated/copier.inc
else
UNNEEDED_PACKAGES += clang libbpf-dev
$(addprefix $(BUILD)/capture/samplers/bpf/,program.o scheduler.o): override CPPFLAGS += -DWITHOUT_BPF
endif

$(BUILD)/%.bpf.o: %.bpf.c | $(BUILD)/packages-installed
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(BPF_CC) $(BPF_FLAGS) $(WARNINGS) -O2 -g -fdebug-compilation-dir=. -MMD -MP -c -o $@ $<

$(BUILD)/generated/copier.inc: $(BUILD)/$(COPIER).o
$(addprefix $(BUILD)/generated/,copier.inc heap_library.inc heap_probes.inc):
	@mkdir -p $(@D)
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

-include $(BUILD)/$(COPIER).d
