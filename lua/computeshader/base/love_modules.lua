-- Inside LÖVE, lets `require` find our C modules in the game, which may be a packed .love file.
local files = require "computeshader.base.files"

local filesystem = love.filesystem
local LIBRARY = debug.getinfo(1, "S").source:match("^@(.*/)base/")
local UNPACKED = "computeshader-modules/"

---The system cannot load a module from inside an archive, so a copy is kept in the save directory.
---@param path string
---@return string path on the disk
local function unpacked(path)
  local real = filesystem.getRealDirectory(path) .. "/" .. path
  if files.read(real, 1) then
    return real
  end
  local contents, copy = assert(files.read(path)), UNPACKED .. path:match("[^/]*$")
  real = filesystem.getSaveDirectory() .. "/" .. copy
  if files.read(real) ~= contents then
    local ok, reason = files.write(copy, contents)
    assert(ok, ("cannot unpack %s to %s: %s"):format(path, real, reason))
  end
  return real
end

---@param name string
---@return function? loader
local function find_module(name)
  local part = name:match("^computeshader%.(%l+)$")
  local path = part and files.in_game(LIBRARY .. part .. ".so")
  return path and assert(package.loadlib(unpacked(path), "luaopen_computeshader_" .. part)) or nil
end

table.insert(rawget(package, "loaders") or rawget(package, "searchers"), 2, find_module)
