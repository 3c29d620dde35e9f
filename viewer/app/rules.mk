# opar-viewer.html: app.html, with its styles, scripts, the module and an example put in line.
APP := viewer/app
APP_BUILD := $(BUILD)/viewer/app
APP_MODULES := $(patsubst %,viewer/page/%.js,dom format packed) \
	$(patsubst %,$(APP)/%.js,engine picks drops inputs status stage period saving files main)
VIEWER_FILES += $(BUILD)/viewer/opar-viewer.html

$(APP_BUILD)/app.js: $(APP_MODULES)
	@mkdir -p $(@D)
	@$(call join_modules,$^) >$@

$(APP_BUILD)/app.css: $(BUILD)/generated/page.css $(APP)/app.css
	@mkdir -p $(@D)
	@cat $^ >$@

# Usage: COMMAND | $(call as_element,ID)
as_element = { echo '<script type="text/plain" id="$1">' && cat && echo '</script>'; }
as_packed_element = gzip -9n | base64 -w0 | $(as_element)

$(APP_BUILD)/data.html: $(BUILD)/viewer/opar.wasm $(APP)/example.opar $(BUILD)/viewer/licences \
		$(BUILD)/viewer/host.js viewer/page/packed.js viewer/host/browser_worker.js
	@mkdir -p $(@D)
	@cat $< | $(call as_packed_element,module-data) >$@
	@cat $(word 2,$^) | $(call as_packed_element,example-data) >>$@
	@cd $(word 3,$^) && tail -n +1 NOTICE LICENSE $$(ls | grep -vx 'NOTICE\|LICENSE') | \
		$(call as_packed_element,licence-data) >>$(abspath $@)
	@{ echo '"use strict";' && $(call join_modules,$(filter %.js,$^)); } | \
		$(call as_element,worker-script) >>$@

$(BUILD)/viewer/opar-viewer.html: $(APP)/app.html $(addprefix $(APP_BUILD)/,app.css app.js data.html) \
		base/version.h
	@echo "  PACK  $@"
	@sed -e 's/@VERSION@/$(PACKAGE_VERSION)/' $(call put_in_line,app,$(APP_BUILD)) \
		-e '/<!-- data -->/r $(word 4,$^)' $< >$@
