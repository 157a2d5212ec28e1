# The specs on drivers that Debian lacks. They come from conda-forge, so these targets need micromamba.
.PHONY: test-intel test-mesa test-zink test-gpus test-remote

INTEL_PREFIX := scripts/conda-tool intel intel-opencl-rt=2026.2

# The suite, without its OpenGL specs, on Intel's CPU runtime, which has SPIR-V and pipes.
# It needs a newer libstdc++ than the one that Mesa would load first.
test-intel:
	@scripts/packages build drivers test
	prefix=$$($(INTEL_PREFIX)) && \
	  OCL_ICD_VENDORS="$$prefix/etc/OpenCL/vendors" LD_LIBRARY_PATH="$$prefix/lib" SPEC_REQUIRED="spirv pipes" \
	  $(MAKE) --no-print-directory check LUA=lua5.4 ARGUMENTS="--filter-out='on gl' --exclude-tags=pocl $(ARGUMENTS)"

# The OpenGL specs on a current Mesa, which shares its optimiser with AMD's and Intel's drivers.
test-mesa:
	@scripts/packages build drivers test
	scripts/with-mesa $(MAKE) --no-print-directory check ARGUMENTS="--filter='on gl' $(ARGUMENTS)"

# The OpenGL specs on Zink, which turns them into Vulkan as it does on many newer GPUs.
# Lavapipe keeps its memory in a file, so it dies in a process whose files are limited in size. Zink holds on to
# hundreds of MiB of released buffers, which is more than the specs of memory allow the library.
test-zink:
	@scripts/packages build drivers test zink
	SPEC_GL_DEVICE=zink scripts/with-mesa --zink $(MAKE) --no-print-directory check \
	  ARGUMENTS="--filter='on gl' --exclude-tags=file_limit,memory $(ARGUMENTS)"

# The library's kernels on CPU drivers that pass for GPUs, and through glslang and Intel's GPU compiler.
# ARGUMENTS may name some of the stand-ins in spec/gpus/run.lua.
test-gpus:
	@scripts/packages build drivers test ocloc
	@$(MAKE) --no-print-directory all doubles LUA=lua5.4
	intel=$$($(INTEL_PREFIX)) && ocloc=$$(scripts/ocloc-prefix) && \
	  SPEC_INTEL_PREFIX="$$intel" SPEC_OCLOC_PREFIX="$$ocloc" BUILD_ROOT=$(BUILD_ROOT) \
	  scripts/with lua5.4 spec/gpus/run.lua $(ARGUMENTS)

# examples/tiles.lua over two of PoCL 7's servers.
test-remote:
	@scripts/packages build drivers test remote
	prefix=$$(scripts/conda-tool pocl pocl-cpu=7.1 pocl-remote=7.1) && SPEC_POCL_PREFIX="$$prefix" \
	  $(MAKE) --no-print-directory check ARGUMENTS=spec/opencl/remote_spec.lua
