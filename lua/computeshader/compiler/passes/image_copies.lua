-- OpenCL 1.2 lets a kernel read an image or write it, not both. So a kernel that does both reads a copy, which
-- the host makes before each run. That is Lua's answer as long as an item reads nothing after it has written.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"

local LATE_READ = "this may read the image '%s' after the item has written it; "
  .. "do all the reading first, or use a second image or a grid"

local function images_written_in(node)
  local written = {}
  nodes.each(node, function(part)
    if part.op == "texel" and part.action == "set" then
      written[part[1].resource] = true
    end
  end)
  return written
end

---Follows the paths through a statement or an expression.
---@param is_written boolean whether the image may have been written before it
---@param exits table<any, boolean> the same, on leaving each label
---@return boolean is_written the same after it
local function refuse_late_reads(node, image, is_written, exits)
  local before = is_written
  if node.op == "exit" then
    exits[node.label] = exits[node.label] or is_written
    return false
  elseif node.op == "if" then
    refuse_late_reads(node[1], image, before, exits)
    is_written = refuse_late_reads(node[2], image, before, exits)
    return refuse_late_reads(node[3], image, before, exits) or is_written
  end
  for i = 1, #node do
    is_written = refuse_late_reads(node[i], image, is_written, exits)
  end
  if node.op == "texel" and node[1].resource == image then
    if is_written and node.action ~= "set" then
      problem.throw(node.place, LATE_READ, image.name)
    end
    return node.action == "set"
  elseif nodes.is_loop(node) then
    if is_written and not before then
      refuse_late_reads(node[#node], image, true, exits) -- the next turn
    end
    is_written = is_written or before
  end
  return is_written or nodes.STATEMENTS[node.op] and exits[node.label] or false
end

---@param unit cs.Translation
return function(unit)
  local has_images = false
  for _, parameter in ipairs(unit.parameters) do
    has_images = has_images or parameter.kind == "image"
  end
  local written, copies = has_images and images_written_in(unit.body) or {}, {}
  if not next(written) then
    return
  end
  local body = nodes.rewrite(unit.body, {
    texel = function(node)
      local image = node[1].resource
      if node.action ~= "set" and written[image] then
        image.copy = image.copy
          or {
            kind = "image",
            name = image.name .. "_before",
            type = image.type,
            scalar = image.scalar,
            axes = image.axes,
            samplers = {},
          }
        copies[image], node = true, nodes.copy(node)
        node[1] = ir.resource(image.copy)
        return node
      end
    end,
  })
  for _, image in ipairs(unit.parameters) do
    if copies[image] then
      refuse_late_reads(unit.body, image, false, {})
    end
  end
  unit.body = body
end
