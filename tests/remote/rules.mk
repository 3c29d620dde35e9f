# The box's programs are unpacked and not installed, so that no service is ever set up. Where they
# cannot be fetched, the tests that need them skip.
BOX_PACKAGES := openssh-server libwrap0 sudo tcsh busybox-static

$(BUILD)/box/done: tests/remote/rules.mk
	@rm -rf $(@D) && mkdir -p $(@D)
	@cd $(@D) && apt-get -qq -o APT::Sandbox::User=root download $(BOX_PACKAGES) && \
		for deb in *.deb; do dpkg -x $$deb . || exit; done && \
		cp -a bin usr && rm -r bin *.deb && touch done || echo "cannot fetch $(BOX_PACKAGES)"

# Other builds and other systems may have no static libraries.
ifeq ($(BUILD) $(notdir $(shell command -v apt-get)),build apt-get)
test: static $(BUILD)/box/done
endif
