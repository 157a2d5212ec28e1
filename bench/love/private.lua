-- A thread that times a round of dispatches in a private context on each request.
local backend, requests, replies = ...

local round = require("dispatch").timer(require("computeshader").open(backend))
while requests:demand() do
  replies:push(round())
end
