local ffi = require "ffi"

local tools = {}

ffi.cdef([[
  int malloc_trim(size_t);
  struct heap { size_t unused[4], mapped, more[2], allocated, rest[2]; } mallinfo2(void);
]])

local function show(value)
  local is_binary = type(value) == "string" and value:find("[%c\128-\255]")
  return is_binary and table.concat({ value:byte(1, 64) }, " ") or tostring(value)
end

function tools.equal(expected, found)
  if expected ~= found then
    error(("expected %s, found %s"):format(show(expected), show(found)), 2)
  end
end

function tools.raises(kind, fragment, action, ...)
  local ok, message = pcall(action, ...)
  assert(not ok, "expected a " .. kind .. " error")
  assert(message:find(kind .. " error: ", 1, true) and message:find(fragment, 1, true), message)
  assert(not message:find("^computeshader/"), message)
end

-- The bytes of what `draw(...)` draws.
function tools.drawn(width, height, draw, ...)
  local canvas = love.graphics.newCanvas(width, height)
  love.graphics.setCanvas(canvas)
  draw(...)
  love.graphics.setCanvas()
  return canvas:newImageData():getString()
end

function tools.resident_megabytes()
  if ffi.os == "Linux" then
    ffi.C.malloc_trim(0) -- glibc may keep tens of MiB of what the driver has freed
  end
  local file = assert(io.open("/proc/" .. (os.getenv("SPEC_PROCESS") or "self") .. "/status"))
  local kilobytes = file:read("*a"):match("VmRSS:%s*(%d+)")
  file:close()
  return kilobytes / 1024
end

-- What malloc has given out, which is exact. It is 0 on Windows.
function tools.heap_megabytes()
  local heap = ffi.os == "Linux" and ffi.C.mallinfo2()
  return heap and tonumber(heap.mapped + heap.allocated) / 2 ^ 20 or 0
end

-- NVIDIA's driver passes pixels through a ring of a fixed size, whose pages count only once it has been round.
function tools.fill_staging(gpu)
  local canvas = love.graphics.newCanvas(256, 256)
  local picture = require("computeshader.love").wrap(gpu, canvas)
  for _ = 1, 200 do
    picture:write(picture:read())
  end
  picture:release()
  canvas:release()
end

return tools
