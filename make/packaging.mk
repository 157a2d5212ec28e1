# `make rock` packs the last commit as build/rock/*.src.rock. `make test-install` tries each way to install it.
RELEASE := $(basename $(notdir $(lastword $(sort $(filter-out %-dev-1.rockspec,$(wildcard rockspec/*.rockspec))))))
ARCHIVE := $(RELEASE:%-1=%)

.PHONY: rock test-install

rock:
	@scripts/packages rocks
	@rm -rf $(BUILD_ROOT)/rock && mkdir -p $(BUILD_ROOT)/rock
	git archive --prefix=$(ARCHIVE)/ -o $(BUILD_ROOT)/rock/$(ARCHIVE).tar.gz HEAD
	cd $(BUILD_ROOT)/rock && zip -qj $(RELEASE).src.rock $(ARCHIVE).tar.gz "$(CURDIR)/rockspec/$(RELEASE).rockspec"

test-install: rock
	@scripts/packages build drivers
	scripts/try-installs $(BUILD_ROOT)/rock/$(RELEASE).src.rock
