-- A game whose folder has no C modules.
local compute = require "computeshader.love"

print(compute.available())
print(pcall(compute.open))
love.event.quit()
