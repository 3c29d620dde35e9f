.PHONY: install-fleet uninstall-fleet
UNIT_DIR = $(DESTDIR)$(PREFIX)/lib/systemd/system
UNITS = opar-record.service opar-metrics.service opar-metrics.timer

install: install-fleet
install-fleet:
	install -D scripts/fleet/opar-fleet '$(BIN_DIR)/opar-fleet'
	install -Dm644 scripts/fleet/grafana-dashboard.json '$(SHARE_DIR)/opar/grafana-dashboard.json'
	for unit in $(UNITS); do sed 's|/usr/bin/opar |$(PREFIX)/bin/opar |' scripts/fleet/$$unit | \
		install -Dm644 /dev/stdin '$(UNIT_DIR)'/$$unit || exit; done

uninstall: uninstall-fleet
uninstall-fleet:
	rm -f '$(BIN_DIR)/opar-fleet' '$(SHARE_DIR)/opar/grafana-dashboard.json' \
		$(foreach unit,$(UNITS),'$(UNIT_DIR)/$(unit)')
