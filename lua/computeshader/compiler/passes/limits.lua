-- Refuses, in the kernel's own terms, what a driver would refuse in its own.
local types = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"
local families = require "computeshader.compiler.typing.families"

-- The least that OpenCL promises.
local MOST_ARGUMENT_BYTES, MOST_IMAGES_WRITTEN, MOST_TEXTURES = 1024, 8, 16

---@param unit cs.Translation
return function(unit)
  local target, most_blocks = unit.target, unit.language.most_blocks
  most_blocks = most_blocks and (target.limits.storage_blocks or most_blocks)
  local totals = setmetatable({}, {
    __index = function()
      return 0
    end,
  })
  local function count(what, amount, most, advice, place)
    totals[what] = totals[what] + amount
    if totals[what] > most then
      problem.throw(place or unit.place, "the kernel needs over %.0f %s; %s", most, what, advice)
    end
  end
  -- A later build may have the checks that this one lacks, and must not be the first to fail.
  if most_blocks and not (unit.options.unchecked or unit.fault or unit.prints) then
    totals["storage blocks"] = 1
  end
  for _, resource in ipairs(unit.resources) do
    local kind, bytes = resource.kind, resource.type and 4 * types.words(resource.type)
    if resource.parts or resource.words then
      local numbers = resource.numbers or bytes / 4
      count("numbers in captured tables", numbers, families.MAX_WORDS, "pass the large ones as buffers")
    elseif kind == "shared" then
      count(
        "bytes of shared memory",
        types.shared_bytes(resource.type),
        target.limits.local_memory,
        "use smaller arrays",
        resource.place
      )
    elseif kind ~= "private" and kind ~= "computed" then
      local size = (kind == "value" or kind == "hidden") and bytes or 8
      count("bytes of parameters", size, MOST_ARGUMENT_BYTES, "pass the large ones in a buffer")
    end
    if most_blocks and kind == "buffer" then
      local views = resource.views or {}
      local blocks = 1 + (views[2] and 1 or 0) + (views[4] and 1 or 0)
      count("storage blocks", blocks, most_blocks, "join some buffers into a buffer of structs")
    elseif kind == "image" and resource.is_stored then
      count("images to write", 1, MOST_IMAGES_WRITTEN, "split it")
      if resource.axes == 3 and not target.writes_3d_images then
        problem.unsupported(unit.place, "this device cannot write 3D images: it lacks cl_khr_3d_image_writes")
      end
    elseif kind == "image" then
      count("images and samplers to read", 1 + #resource.samplers, MOST_TEXTURES, "split it")
    end
  end
end
