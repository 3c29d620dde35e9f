.PHONY: install-fleet uninstall-fleet
FLEET_UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/opar-record.service

install: install-fleet
install-fleet:
	install -D scripts/fleet/opar-fleet '$(BIN_DIR)/opar-fleet'
	sed 's|/usr/bin/opar |$(PREFIX)/bin/opar |' scripts/fleet/opar-record.service | \
		install -Dm644 /dev/stdin '$(FLEET_UNIT)'

uninstall: uninstall-fleet
uninstall-fleet:
	rm -f '$(BIN_DIR)/opar-fleet' '$(FLEET_UNIT)'
