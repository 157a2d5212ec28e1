-- A thread that counts requests on a device of its own.
local backend, requests, replies = ...

local count = require("computeshader.love").open(backend):buffer("int", 1)
while requests:demand() do
  count:set(0, count:get(0) + 1)
  replies:push(count:get(0))
end
