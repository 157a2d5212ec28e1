-- Buffers over LÖVE's Meshes. LÖVE keeps a copy of a Mesh's vertices, which it reads from and may upload whole, so
-- the methods that use that copy are replaced by ones that first bring it up to date.
local buffer = require "computeshader.memory.buffer"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local hosted = require "computeshader.love.hosted"
local objects = require "computeshader.base.objects"
local sdl = require "computeshader.love.sdl"
local vertices = require "computeshader.love.vertices"

local meshes = {}

---@class cs.WrappedMesh
---@field size integer in bytes
---@field wrappers table<cs.Buffer, true>
---@field name integer in OpenGL
---@field window? integer in whose context it has that name; nil while LÖVE has none
---@field is_stale? boolean a command may have changed the vertices since LÖVE's copy was last right

---@type table<any, cs.WrappedMesh>
local wrapped = hosted.weak_table()

---@param mesh any
---@param entry cs.WrappedMesh
local function update_copy(mesh, entry)
  if entry.is_stale and entry.window == sdl.window_id() and hosted.is_usable(mesh, mesh.flush) then
    local data = require("love.data").newByteData(entry.size)
    errors.check(core.download(hosted.opengl(), "buffer", entry.name, data:getPointer(), entry.size))
    entry.is_stale = false
    mesh:setVertices(data)
    data:release()
  end
  entry.is_stale = false
end

---Whether a call of setVertices leaves nothing of the old vertices.
---@param mesh any
---@param entry cs.WrappedMesh
---@return boolean
local function replaces_all(mesh, entry, values, start, count)
  local total = mesh:getVertexCount()
  return (start or 1) == 1
    and (count or total) == total
    and (
      type(values) == "table" and #values == total
      or hosted.is_a(values, "Data") and values:getSize() >= entry.size
    )
end

local is_watching = false

---Replaces the methods, for all Meshes. Repeating it is harmless.
function meshes.watch()
  local methods = debug.getregistry().Mesh
  if is_watching or not methods then
    return
  end
  is_watching = true
  for _, name in ipairs({
    "getVertex",
    "getVertexAttribute",
    "setVertex",
    "setVertexAttribute",
    "setVertices",
  }) do
    local original = methods[name]
    methods[name] = function(mesh, ...)
      local entry = wrapped[mesh]
      if entry and entry.is_stale and not (name == "setVertices" and replaces_all(mesh, entry, ...)) then
        update_copy(mesh, entry)
      end
      return original(mesh, ...)
    end
  end
end

---LÖVE hides OpenGL names, but uploading a change binds the buffer, so that we can ask.
---@param mesh any
---@param entry cs.WrappedMesh
local function find_name(mesh, entry)
  entry.is_stale = false
  mesh:setVertexAttribute(1, 1, mesh:getVertexAttribute(1, 1))
  mesh:flush()
  entry.name, entry.window = errors.check(core.bound_name(hosted.opengl(), "buffer")), sdl.window_id()
end

---@param gpu cs.Device
---@param mesh any
---@param spec? cs.TypeSpec
---@return cs.Buffer
function meshes.wrap(gpu, mesh, spec)
  local upload_changes = hosted.guard(mesh, mesh.flush)
  upload_changes()
  local attributes = vertices.attributes(mesh:getVertexFormat())
  if spec == nil then
    spec = vertices.type_of(attributes)
  end
  local cells = buffer.describe(gpu, spec).cells
  vertices.check(attributes, cells)
  local entry = wrapped[mesh]
    or { name = 0, size = mesh:getVertexCount() * cells.stride, wrappers = hosted.weak_table() }
  if entry.window ~= sdl.window_id() then
    find_name(mesh, entry)
  end
  local result = gpu:wrap_buffer(entry.name, spec)
  wrapped[mesh], entry.wrappers[result] = entry, true
  return objects.adopt(result, {
    before_use = function()
      upload_changes()
      entry.is_stale = true
    end,
  })
end

---Before LÖVE replaces its context, after which it uploads its own copy.
function meshes.save()
  for mesh, entry in pairs(wrapped) do
    update_copy(mesh, entry)
    entry.window = nil
  end
end

---In the new context.
function meshes.restore()
  for mesh, entry in pairs(wrapped) do
    if hosted.is_usable(mesh, mesh.flush) then
      find_name(mesh, entry)
      hosted.rewrap(entry.wrappers, entry.name)
    end
  end
end

return meshes
