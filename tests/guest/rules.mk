# make test-guest: builds opar for arm64 and runs it in qemu, where it has a PMU, modules and a
# whole machine to itself. The host's build then checks what it wrote.
# GUEST_KERNEL=bullseye boots the kernel of that Debian release, which is Linux 5.10. GUEST_CASES
# picks cases of tests/guest/init; for another kernel they are those in which it makes a difference.
ifdef GUEST_KERNEL
export GUEST_CASES ?= cycles module swapped bpf tracepoints all wakers_perf deadlock_perf waits_all \
	quota controllers limited bystander brief paranoid_record paranoid_count paranoid_ophelp \
	timer timer_calls user user_all waits_cpu_perf waits_cpu_auto
endif
GUEST := build/guest
GUEST_ROOT := $(abspath $(GUEST)/debian)
GUEST_LIBRARIES := $(GUEST_ROOT)/usr/lib/aarch64-linux-gnu $(GUEST_ROOT)/lib/aarch64-linux-gnu
GUEST_CC := aarch64-linux-gnu-gcc
GUEST_JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc))

.PHONY: test-guest guest-opar

$(GUEST)/unpacked: tests/guest/fetch packages/build.txt packages/static.txt
	@tests/guest/fetch $(GUEST)
	@touch $@

$(GUEST)/%/kernel-unpacked: tests/guest/fetch-kernel
	@$< $(GUEST) $*
	@touch $@

GUEST_MAKE = PKG_CONFIG_SYSROOT_DIR=$(GUEST_ROOT) \
	PKG_CONFIG_LIBDIR=$(firstword $(GUEST_LIBRARIES))/pkgconfig:$(GUEST_ROOT)/usr/share/pkgconfig \
	$(MAKE) --no-print-directory BUILD=$(GUEST)/arm64 SANITIZE= CC=$(GUEST_CC) CFLAGS=-O2 \
		CPPFLAGS='-isystem $(GUEST_ROOT)/usr/include' \
		LDFLAGS='$(foreach folder,$(GUEST_LIBRARIES),-L$(folder) -Wl,-rpath-link,$(folder))'

guest-opar: $(GUEST)/unpacked
	+@$(GUEST_MAKE) all static-programs

$(GUEST)/workload-signed: PROTECTION := -mbranch-protection=standard
$(GUEST)/workload $(GUEST)/workload-signed: tests/guest/workload.c
	@mkdir -p $(@D)
	@$(GUEST_CC) -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-cp -fno-ipa-icf $(PROTECTION) \
		-D_GNU_SOURCE $(WARNINGS) -o $@ $<

$(GUEST)/fragile: tests/timer/fragile.c
	@mkdir -p $(@D)
	@$(GUEST_CC) -O1 -static -pthread -o $@ $<

test-guest: $(BUILD)/packages-installed
	@scripts/need-packages packages/test.txt packages/guest.txt
	@$(MAKE) --no-print-directory $(GUEST_JOBS) guest-opar all $(GUEST)/workload \
		$(GUEST)/workload-signed $(GUEST)/fragile $(GUEST_KERNEL:%=$(GUEST)/%/kernel-unpacked)
	@GUEST_KERNEL=$(GUEST_KERNEL) tests/guest/boot $(GUEST)
	@BUILD=$(BUILD) SANITIZE=$(SANITIZE) tests/run tests/guest/guest.bats
