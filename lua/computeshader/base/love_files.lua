-- Inside LÖVE, files and our own C modules come from the game, which may be a packed .love file.
local files = require "computeshader.base.files"

local filesystem = love.filesystem
local read_plain, write_plain = files.read, files.write

---@param path string
---@return string? path as love.filesystem takes it; nil if it lies outside the game
local function game_path(path)
  local plain = files.join("", path)
  return not plain:find("^/") and not plain:find("^%.%./") and plain ~= "" and plain or nil
end

---@param path string
---@return string? path
local function existing_game_path(path)
  local inner = game_path(path)
  local info = inner and filesystem.getInfo(inner)
  return info and info.type ~= "directory" and inner or nil
end

---What the game lacks is looked for as usual: the library itself may be installed outside it.
---@param path string
---@param most? integer
---@return string? contents
---@return string? reason
local function read(path, most)
  local inner = existing_game_path(path)
  if not inner then
    return read_plain(path, most)
  end
  local contents, reason =
    filesystem.read(inner, most and math.min(most, filesystem.getInfo(inner).size or most))
  return contents, not contents and reason or nil
end

---A relative path is in the save directory.
---@param path string
---@param contents string
---@return boolean? ok
---@return string? reason
local function write(path, contents)
  local inner = game_path(path)
  if not inner then
    return write_plain(path, contents)
  end
  filesystem.createDirectory(files.folder(inner)) -- which also makes the save directory
  return write_plain(filesystem.getSaveDirectory() .. "/" .. inner, contents)
end

files.read, files.write = read, write

local LIBRARY = debug.getinfo(1, "S").source:match("^@(.*/)base/")
local UNPACKED = "computeshader-modules/"

---The system loads no module from inside an archive, so a copy is kept in the save directory.
---@param path string
---@return string path on the disk
local function unpacked(path)
  local real = filesystem.getRealDirectory(path) .. "/" .. path
  if read_plain(real, 1) then
    return real
  end
  local contents, copy = assert(read(path)), UNPACKED .. path:match("[^/]*$")
  real = filesystem.getSaveDirectory() .. "/" .. copy
  if read_plain(real) ~= contents then
    local ok, reason = write(copy, contents)
    assert(ok, ("cannot unpack %s to %s: %s"):format(path, real, reason))
  end
  return real
end

---@param name string
---@return function? loader
local function find_module(name)
  local part = name:match("^computeshader%.(%l+)$")
  local path = part and existing_game_path(LIBRARY .. part .. ".so")
  return path and assert(package.loadlib(unpacked(path), "luaopen_computeshader_" .. part)) or nil
end

table.insert(rawget(package, "loaders") or rawget(package, "searchers"), 2, find_module)
