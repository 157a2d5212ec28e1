-- Runs the library's own kernels on CPU drivers that pass for GPUs, and gives their text to other compilers.
-- Usage: run.lua [names of stand-ins]. `make test-gpus` installs what it needs, and sets the two prefixes.
local compilers = require "spec.gpus.compilers"
local coverage = require "spec.gpus.coverage"
local support = require "spec.support"

local quote = support.quote

local INTEL = quote(assert(os.getenv("SPEC_INTEL_PREFIX"), "run this with `make test-gpus`"))
local ON_CL = ("OCL_ICD_VENDORS=%s/etc/OpenCL/vendors LD_LIBRARY_PATH=%s/lib OPENCL_LAYERS=%s "):format(
  INTEL,
  INTEL,
  quote(support.double("cl_gpu"))
)
-- Mesa offers this extension, and glslang does not know it.
local ON_GL = "MESA_EXTENSION_OVERRIDE=-GL_NV_shader_atomic_float "
local ALGORITHMS = "spec/algorithms spec/grids"
local EXAMPLES =
  "$(grep -lr run_example --include='*_spec.lua' spec | grep -v 'spec/algorithms\\|spec/grids\\|remote')"
local EVERYTHING = ALGORITHMS .. " spec/noise " .. EXAMPLES
local ONLY_ALGORITHMS = "--filter-out=example " .. ALGORITHMS

-- `shape` is what the library must choose for its algorithms there. `lanes` is the width of the sub-groups in which
-- Intel's CPU runtime really runs the items, and llvmpipe's is 8. `is_compiled` sends its kernels to the backend's compiler.
local STAND_INS = {
  {
    name = "intel",
    backend = "cl",
    lanes = 16,
    shape = "gpu",
    wrapper = ON_CL .. "SPEC_GROUP_SIZE=256 SPEC_LOCAL_MEMORY=65536 SPEC_NO_DOUBLE=1",
    is_compiled = true,
  },
  {
    name = "amd",
    backend = "cl",
    lanes = 64,
    shape = "gpu",
    wrapper = ON_CL .. "SPEC_GROUP_SIZE=256 SPEC_LOCAL_MEMORY=65536",
  },
  {
    name = "nvidia",
    backend = "cl",
    lanes = 32,
    shape = "opencl_with_subgroups",
    wrapper = ON_CL .. "SPEC_GROUP_SIZE=1024 SPEC_LOCAL_MEMORY=49152",
    preload = "spec.gpus.warps",
  },
  -- A GPU with too little shared memory for tiles. Its items never work together, so it can do without the
  -- runtime's vectoriser, which gets the nested branches of simplex noise wrong.
  {
    name = "small",
    backend = "cl",
    shape = "cpu",
    wrapper = ON_CL
      .. "SPEC_GROUP_SIZE=256 SPEC_LOCAL_MEMORY=16384 SPEC_NO_DOUBLE=1 CL_CONFIG_USE_VECTORIZER=false",
    runs_everything = true,
    is_compiled = true,
  },
  {
    name = "radeon",
    backend = "gl",
    shape = "gpu",
    wrapper = ON_GL .. "force_gl_renderer=Radeon MESA_DEBUG=silent scripts/with-mesa",
    runs_everything = true,
    is_compiled = true,
  },
  -- These three are what they seem. They build the kernels that no GPU gets.
  { name = "cpu", backend = "cl", shape = "cpu", wrapper = ON_CL .. "SPEC_STAYS_CPU=1", is_compiled = true },
  {
    name = "mesa",
    backend = "gl",
    shape = "cpu",
    wrapper = ON_GL .. "scripts/with-mesa",
    is_compiled = true,
  },
  { name = "llvmpipe", backend = "gl", shape = "cpu_with_loop_limit", wrapper = ON_GL, is_compiled = true },
}
local COMPILERS = { cl = compilers.ocloc, gl = compilers.glslang }

local function succeeds(command)
  local result = os.execute(command)
  return result == true or result == 0
end

---@return string prefix for a command that runs on the stand-in, and leaves what it builds in `folder`
local function prefix_of(stand_in, folder)
  local start = ("package.path = package.path .. ';' .. %q require('spec.gpus.coverage').record(%q)"):format(
    support.root .. "/?.lua",
    folder .. "/functions"
  )
  return table.concat({
    "SPEC_STAND_IN=" .. stand_in.shape,
    "SPEC_BACKEND=" .. stand_in.backend,
    "SPEC_LANES=" .. (stand_in.lanes or 0),
    (stand_in.backend == "cl" and "SPEC_SOURCES=" or "MESA_SHADER_DUMP_PATH=") .. quote(folder),
    "LUA_INIT_5_4=" .. quote(start .. (stand_in.preload and (" require %q"):format(stand_in.preload) or "")),
    stand_in.wrapper,
    "lua5.4",
    "",
  }, " ")
end

local function run_specs(stand_in, folder)
  local prefix, all = prefix_of(stand_in, folder), stand_in.runs_everything
  print(("-- %s, on %s"):format(stand_in.name, stand_in.backend))
  -- Small tiles stand in for a GPU's in `make test`. Here the real ones run.
  return succeeds(
    prefix .. "spec/support/busted.lua spec/gpus/disguise.lua " .. (all and "spec/gpus/extras.lua" or "")
  ) and succeeds(
    prefix
      .. "spec/support/parallel.lua --filter-out='small tiles' "
      .. (all and EVERYTHING or ONLY_ALGORITHMS)
  )
end

local FOLDER = ("%s/%s/gpus/"):format(support.root, support.build)
assert(
  succeeds(
    ("rm -rf %s && mkdir %s && cd %s && mkdir cl gl others"):format(
      quote(FOLDER),
      quote(FOLDER),
      quote(FOLDER)
    )
  )
)
io.stdout:setvbuf("line")

local wanted, failed, has_sources = {}, {}, {}
local function note(passed, name)
  failed[#failed + 1] = not passed and name or nil
end
for _, name in ipairs(arg) do
  wanted[name] = true
end
for _, stand_in in ipairs(STAND_INS) do
  if #arg == 0 or wanted[stand_in.name] then
    local subfolder = stand_in.is_compiled and stand_in.backend or "others"
    wanted[stand_in.name], has_sources[subfolder] = nil, true
    note(run_specs(stand_in, FOLDER .. subfolder), stand_in.name)
  end
end
for name in pairs(wanted) do
  note(false, name .. " (there is no such stand-in)")
end
for _, backend in ipairs(support.BACKENDS) do
  if has_sources[backend] then
    note(COMPILERS[backend](FOLDER .. backend), "the compiler for " .. backend)
    note(
      #arg > 0 or coverage.check(FOLDER .. backend .. "/functions", backend),
      "the coverage on " .. backend
    )
  end
end
if #failed > 0 then
  print("Failed: " .. table.concat(failed, ", "))
  os.exit(1)
end
