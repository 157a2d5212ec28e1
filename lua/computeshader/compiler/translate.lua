-- The compiler's entrance: a Lua function and its types in, OpenCL C or GLSL out. It knows no device.
local guess = require "computeshader.compiler.optimise.guess"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"
local streams = require "computeshader.compiler.optimise.streams"

---@class cs.Target
---@field language "cl"|"glsl"
---@field limits { group_size: integer, group_extent: integer[], local_memory: integer, storage_blocks?: integer }
---@field ptx? boolean its OpenCL C takes NVIDIA's assembly
---@field subgroups? boolean it has sub-groups of 32
---@field float_atomics? boolean GL_NV_shader_atomic_float
---@field narrow_storage? boolean its GLSL buffers hold 8-bit and 16-bit integers, by GL_NV_gpu_shader5
---@field is_cpu? boolean it is OpenCL on a CPU, which divides exactly
---@field is_pocl? boolean
---@field reports_to_host? boolean the report buffer lies in the host's memory
---@field most_local_elements? integer in the arrays that have run-time indices
---@field is_nvidia_glsl? boolean
---@field is_mesa? boolean
---@field is_llvmpipe? boolean
---@field may_lose_alpha? boolean it may read an alpha of 0 from a format that has none
---@field writes_3d_images? boolean

---@class cs.TranslateOptions
---@field group_size? integer[] all three axes
---@field unchecked? boolean
---@field name? string in place of the function's own
---@field live? boolean every captured number that can change is an argument from the first build
---@field history? cs.CaptureHistory
---@field optimise? boolean false leaves out the optimising passes
---@field is_helper? boolean the function returns a value, and is only typed
---@field stop_after? string the name of the last pass to run

---One kernel on its way through the passes. Each pass reads what the earlier ones left, and adds its own.
---@class cs.Translation
---@field fn function|string
---@field specs table
---@field target cs.Target
---@field language cs.TargetLanguage
---@field options cs.TranslateOptions
--- From `parse`:
---@field definition cs.Definition
---@field sources table<string, cs.Source> while they are held, their files are not parsed again
---@field name string
--- From `type`:
---@field parameters cs.Resource[]
---@field geometry cs.ItemLayout
---@field group_size integer[]
---@field body cs.Node a block
---@field captures cs.Capture[] the outer values that it depends on
---@field place cs.Place
---@field whole_groups boolean no item of a group may be left out
---@field result_type? cs.TypeSpec of a helper
--- From `uniformity`:
---@field synchronises? boolean its items meet at barriers, or in sub-groups
--- From `races`:
---@field races? cs.RaceFacts
---@field tracked? cs.Tracked
---@field track fun(tracked: cs.Tracked): cs.Translation makes the first build that tracks those arrays instead
--- From `race_checks`:
---@field record? cs.Record
--- From `census`:
---@field census cs.Census
--- From here on, for one build:
---@field sample cs.Sample
---@field specialise fun(sample: cs.Sample): cs.Translation makes another build of the same kernel
---@field variants? cs.Variants for the host to keep, on the first build
--- From the optimising passes:
---@field terms? cs.Terms with the guards that a run must pass; nil if the kernel is not optimised
---@field sizes cs.Quantity[] of the run, by axis
---@field misses? integer proofs that failed for the sample, and might not for another run
---@field edges { first: table<integer, cs.Quantity>, last: table<integer, cs.Quantity> } of the interior, by axis
---@field interior? table<integer, cs.Node> the same as arguments, if the interior has a body of its own
---@field is_disjoint? boolean no buffer that it writes shares memory with another
---@field may_overlap? boolean it is the build for runs in which one does
---@field tile? integer[] the items that a group takes, if a work item has several; `geometry` then lays out work items
--- From `runaway`:
---@field polls? boolean some loop looks whether to stop
--- From `large_arrays`, `table_words` and `many_checks`:
---@field is_out_of_line? boolean the body is a function that the kernel calls
---@field calls_checks? boolean checks are calls too
---@field table_buffer? cs.Resource which the host fills with its `words`
--- From `reports`:
---@field sites cs.Site[] by the number that a report gives
---@field site_numbers table<cs.Site, integer>
---@field fault? cs.Resource where an item keeps its first fault
---@field prints? boolean
--- From `usage`:
---@field resources cs.Resource[] those that the body uses
---@field shares_buffers? boolean it reads a buffer that it writes
--- From `render`:
---@field source string
---@field entry string
---@field slots { resource: cs.Resource, name?: string, sampler?: cs.Resource }[] by position, or by name in GLSL

---The run that a build is made for.
---@class cs.Sample
---@field read fun(input: cs.Input): number NaN if nothing may be assumed of it
---@field is_guess? boolean

local LANGUAGES = {
  cl = require "computeshader.compiler.emit.opencl",
  glsl = require "computeshader.compiler.emit.glsl",
}

---@alias cs.Pass { name: string, run: fun(unit: cs.Translation) }

---Once a kernel.
---@type cs.Pass[]
local FRONT = {
  { name = "parse", run = require "computeshader.compiler.syntax.parse" },
  { name = "type", run = require "computeshader.compiler.typing.kernel" },
  { name = "random", run = require "computeshader.compiler.passes.random" },
  -- Analyse.
  { name = "uniformity", run = require "computeshader.compiler.passes.uniformity" },
  { name = "races", run = require "computeshader.compiler.passes.races" },
}

---Once for each set of arrays in which the device looks for races.
---@type cs.Pass[]
local MIDDLE = {
  { name = "race_checks", run = require "computeshader.compiler.passes.race_checks" },
  { name = "early_ends", run = require "computeshader.compiler.passes.early_ends" },
  { name = "image_copies", run = require "computeshader.compiler.passes.image_copies" },
  { name = "census", run = require "computeshader.compiler.passes.census" },
}

---Once a build. They share what the first passes made, and leave it as it is.
---@type cs.Pass[]
local BACK = {
  -- Optimise.
  { name = "ranges", run = require "computeshader.compiler.optimise.ranges" },
  { name = "overlap", run = require "computeshader.compiler.optimise.overlap" },
  { name = "interior", run = require "computeshader.compiler.optimise.interior" },
  { name = "tidy", run = require "computeshader.compiler.optimise.tidy" },
  -- Lower to what both languages have.
  { name = "integers", run = require "computeshader.compiler.passes.integers" },
  { name = "runaway", run = require "computeshader.compiler.passes.runaway" },
  { name = "clear_shared", run = require "computeshader.compiler.passes.clear_shared" },
  { name = "large_arrays", run = require "computeshader.compiler.passes.large_arrays" },
  { name = "table_words", run = require "computeshader.compiler.passes.table_words" },
  { name = "loop_probes", run = require "computeshader.compiler.passes.loop_probes" },
  { name = "reports", run = require "computeshader.compiler.passes.reports" },
  { name = "widen", run = streams.widen },
  { name = "tiles", run = require "computeshader.compiler.optimise.tiles" },
  { name = "look_ahead", run = streams.look_ahead },
  { name = "narrow", run = require "computeshader.compiler.passes.narrow" },
  { name = "nvidia_tests", run = require "computeshader.compiler.passes.nvidia_tests" },
  { name = "precise", run = require "computeshader.compiler.passes.precise" },
  { name = "barrier_regions", run = require "computeshader.compiler.passes.barrier_regions" },
  { name = "exits", run = require "computeshader.compiler.passes.exits" },
  { name = "alpha", run = require "computeshader.compiler.passes.alpha" },
  -- Render.
  { name = "usage", run = require "computeshader.compiler.passes.usage" },
  { name = "limits", run = require "computeshader.compiler.passes.limits" },
  { name = "many_checks", run = require "computeshader.compiler.passes.many_checks" },
  { name = "render", run = require "computeshader.compiler.emit.render" },
}

---@param unit cs.Translation
---@param passes cs.Pass[]
---@return boolean is_done whether it ran them all
local function run_passes(unit, passes)
  for _, pass in ipairs(passes) do
    pass.run(unit)
    if pass.name == unit.options.stop_after then
      return false
    end
  end
  return true
end

---@param typed cs.Translation
---@param sample cs.Sample
---@return cs.Translation
local function specialise(typed, sample)
  local unit = nodes.copy(typed --[[@as any]]) --[[@as cs.Translation]]
  unit.sample = sample
  run_passes(unit, BACK)
  return unit
end

---@param analysed cs.Translation
---@param tracked? cs.Tracked
---@return cs.Translation
local function first_build(analysed, tracked)
  local unit = nodes.copy(analysed --[[@as any]]) --[[@as cs.Translation]]
  unit.tracked = tracked
  function unit.specialise(sample)
    return problem.guard(specialise, unit, sample)
  end
  return run_passes(unit, MIDDLE) and specialise(unit, guess(unit)) or unit
end

---@param unit cs.Translation
---@return cs.Translation
local function analyse_and_build(unit)
  function unit.track(tracked)
    return problem.guard(first_build, unit, tracked)
  end
  return run_passes(unit, FRONT) and first_build(unit, unit.tracked) or unit
end

---@param fn function|string
---@param specs table the parameters' types, by position or by name
---@param target cs.Target
---@param options? cs.TranslateOptions
---@return cs.Translation
return function(fn, specs, target, options)
  local language = LANGUAGES[target.language]
  local unit = { fn = fn, specs = specs, target = target, options = options or {} }
  unit.language = target.ptx and language.with_ptx or language
  return problem.guard(analyse_and_build, unit)
end
