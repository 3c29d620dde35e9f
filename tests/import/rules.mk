# Sysprof's own library writes the captures that the tests read. Its package would pull in a
# desktop, so it is only unpacked. Where it cannot be fetched, those tests skip.
test-programs: $(BUILD)/tests/sysprof_capture

SYSPROF := $(BUILD)/sysprof

$(BUILD)/tests/sysprof_capture: tests/import/sysprof_capture.c
	@mkdir -p $(@D) $(SYSPROF)
	@test -d $(SYSPROF)/usr || (cd $(SYSPROF) && apt-get -qq download libsysprof-4-dev \
		2>/dev/null && dpkg -x libsysprof-4-dev_*.deb .) || echo "cannot fetch libsysprof-4-dev"
	@test ! -d $(SYSPROF)/usr || $(CC) -D_GNU_SOURCE -O1 -g -Wl,--build-id -pthread -o $@ $< \
		-isystem $(SYSPROF)/usr/include/sysprof-4 $(SYSPROF)/usr/lib/*/libsysprof-capture-4.a
