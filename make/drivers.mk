# The specs on drivers that Debian lacks. They come from conda-forge, so these targets need micromamba.
.PHONY: test-intel test-mesa test-remote

# The whole suite on Intel's CPU runtime, which has SPIR-V and pipes.
# It needs a newer libstdc++ than the one that Mesa would load first.
test-intel:
	@scripts/packages build drivers test
	prefix=$$(scripts/conda-tool intel intel-opencl-rt=2026.2) && \
	  OCL_ICD_VENDORS="$$prefix/etc/OpenCL/vendors" LD_LIBRARY_PATH="$$prefix/lib" SPEC_REQUIRED="spirv pipes" \
	  $(MAKE) --no-print-directory check LUA=lua5.4 ARGUMENTS="--exclude-tags=pocl $(ARGUMENTS)"

# The OpenGL specs on a current Mesa, which shares its optimiser with AMD's and Intel's drivers.
test-mesa:
	@scripts/packages build drivers test
	scripts/with-mesa $(MAKE) --no-print-directory check ARGUMENTS="--filter='on gl' $(ARGUMENTS)"

# examples/tiles.lua over two of PoCL 7's servers.
test-remote:
	@scripts/packages build drivers test remote
	prefix=$$(scripts/conda-tool pocl pocl-cpu=7.1 pocl-remote=7.1) && SPEC_POCL_PREFIX="$$prefix" \
	  $(MAKE) --no-print-directory check ARGUMENTS=spec/opencl/remote_spec.lua
