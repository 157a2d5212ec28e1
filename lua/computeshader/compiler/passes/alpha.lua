-- A pixel of a format with no alpha has an alpha of 1, also beyond a border. PoCL gives 0 for integer formats,
-- and any driver does beyond the border of an image that is padded to four channels. So the host says which
-- images lack an alpha, and each read puts it right.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

---@param unit cs.Translation
return function(unit)
  if not (unit.census.kinds.image and unit.target.may_lose_alpha) then
    return
  end
  unit.body = nodes.rewrite(unit.body, {
    texel = function(node)
      if node.action == "set" then
        return nil
      end
      local image, zero = node[1].resource, ir.literal(0, types.int)
      -- It is -1 or 0, as OpenCL's `select` takes it.
      image.lacks_alpha = image.lacks_alpha
        or { kind = "hidden", name = image.name .. "_lacks_alpha", type = types.int }
      local mask =
        ir.construct(types.vector(types.int, 4), { zero, zero, zero, ir.resource(image.lacks_alpha) })
      return ir.intrinsic(
        "select",
        node.type,
        node,
        ir.construct(node.type, { ir.literal(1, image.scalar) }),
        mask
      )
    end,
  })
end
