-- What a typed kernel uses: which functions, which resources and how, and the sites that may report.
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"

local usage = {}

---@class cs.Usage
---@field functions cs.Function[] each after those that it calls
---@field resources cs.Resource[]
---@field sites table[] a site's number is its place here
---@field fault cs.Resource where an item keeps its first fault
---@field report cs.Resource
---@field fault_values integer the most that a site keeps
---@field [string] any

---Drivers inline every call, so this bounds their work.
local MAX_INLINED = 2000000
local LOOP_CUT = "this driver cut the loop short, since it allows 65,535 iterations in all; do less in one run, "
  .. 'or use cs.open("cl") or a GPU'

local function use(self, user, resource)
  if not user.uses[resource] then
    user.uses[resource], user.uses[#user.uses + 1] = true, resource
  end
  if not self.resources[resource] then
    self.resources[resource], self.resources[#self.resources + 1] = true, resource
  end
end

local visit

local function add_site(self, site)
  if not site.number then
    self.sites[#self.sites + 1], site.number = site, #self.sites + 1
    for _, value in ipairs(site.late or {}) do
      visit(self, self.finish, value)
    end
  end
end

local function visit_function(self, instance)
  if not instance.uses then
    instance.uses, instance.cost = {}, 0
    visit(self, instance, instance.body)
    self.functions[#self.functions + 1] = instance
  end
end

local notes = {}

function notes.resource(self, user, node)
  use(self, user, node.resource)
end

function notes.call(self, user, node)
  local callee = node.instance
  visit_function(self, callee)
  for _, resource in ipairs(callee.uses) do
    use(self, user, resource)
  end
  user.cost = user.cost + callee.cost
  if user.cost > MAX_INLINED then
    problem.throw(node.place, "the kernel is too large once its helpers are expanded; call them from loops")
  end
  return callee.body.first_loop
end

function notes.size_fits(self, _, node)
  local need = node.need
  for _, known in ipairs(self.needs) do
    if known.resource == need.resource and known.side == need.side and known.axis == need.axis then
      return
    end
  end
  self.needs[#self.needs + 1] = need
end

---Whether the condition holds where the size fits.
local function is_settled(condition)
  if condition and condition.symbol == "&&" then
    return is_settled(condition[1]) and is_settled(condition[2])
  end
  return condition and condition.symbol == "||" and condition[1].op == "size_fits"
end

function notes.check(self, user, node)
  self.checks_items = self.checks_items or not is_settled(node[1])
  add_site(self, node.site)
  use(self, user, self.fault)
  self.fault_values = math.max(self.fault_values, #node - 1)
end

function notes.print(self, user, node)
  add_site(self, node.site)
  use(self, user, self.report)
  use(self, user, self.grid.size)
  self.prints = true
end

function notes.barrier(self)
  self.has_barrier = true
end

function notes.assign(_, _, node)
  local place = node[1]
  local resource = (place.op == "wide" and place[1] or ir.root(place)).resource
  if resource then
    resource.is_stored, resource.stores = true, (resource.stores or 0) + 1
  end
end

function notes.wide(_, _, node)
  local resource = node[1].resource
  resource.views = resource.views or {}
  resource.views[node.type.count] = node.type
end

function notes.atomic(_, _, node)
  local resource, action = node[1].resource, node.action
  resource.atomics = resource.atomics or {}
  resource.atomics[action], resource.is_stored = true, resource.is_stored or action ~= "load"
  local may_retry = action == "add" or action == "min" or action == "max"
  return may_retry and node[1].type.element == kinds.float and node.place or nil
end

function notes.texel(_, _, node)
  local image = node[1].resource
  image[node.action == "set" and "is_stored" or "is_read"] = true
  if image.is_stored and image.is_read then
    problem.throw(
      node.place,
      "a kernel reads the image '%s' or writes it, not both; use a second image",
      image.name
    )
  elseif node[3] and node.action == "sample" and not image.samplers[node[3].resource] then
    image.samplers[node[3].resource], image.samplers[#image.samplers + 1] = true, node[3].resource
  end
end

function notes.loop(_, _, node)
  return node.place
end

notes["for"] = notes.loop

---@return cs.Place? first_loop within the node
function visit(self, user, node)
  local note = notes[node.op]
  local first_loop = note and note(self, user, node)
  user.cost = user.cost + 1
  if node.resource then
    node.resource.mentions = (node.resource.mentions or 0) + 1
  end
  for i = 1, #node do
    local inner = visit(self, user, node[i])
    first_loop = first_loop or inner
  end
  node.first_loop = first_loop
  return first_loop
end

---A run may give one buffer for several parameters, so a write to any of them may show in any other.
local function note_buffers(self)
  local buffers, stored = {}, 0
  for _, resource in ipairs(self.resources) do
    if resource.kind == "buffer" then
      buffers[#buffers + 1], stored = resource, stored + (resource.is_stored and 1 or 0)
    end
  end
  for _, buffer in ipairs(buffers) do
    buffer.is_read = (buffer.mentions or 0) > (buffer.stores or 0)
    buffer.may_be_aliased = stored > (buffer.is_stored and not buffer.views and 1 or 0)
    self.shares_buffers = self.shares_buffers or buffer.is_read and buffer.is_stored
  end
end

---@param kernel cs.Function
---@param grid cs.Position
---@param target cs.Target
---@return cs.Usage
function usage.collect(kernel, grid, target)
  local self = { functions = {}, resources = {}, sites = {}, needs = {}, grid = grid, fault_values = 0 }
  self.fault = { kind = "fault", name = "cs_fault", is_ours = true }
  self.report = { kind = "report", name = "cs_report", is_ours = true }
  self.finish = { uses = {}, cost = 0 }
  visit_function(self, kernel)
  for _, statement in ipairs(target.is_llvmpipe and kernel.body or {}) do
    if statement.first_loop then
      statement.probe = { place = statement.first_loop, format = LOOP_CUT, types = {} }
      notes.check(self, kernel, { site = statement.probe })
    end
  end
  if self.resources[self.fault] then
    for _, resource in ipairs({ self.fault, self.report, grid.size, grid.ids[1], grid.ids[2], grid.ids[3] }) do
      use(self, self.finish, resource)
    end
  end
  for _, resource in ipairs({ grid.size, grid.base, grid.ids[1], grid.ids[2], grid.ids[3] }) do
    use(self, kernel, resource)
  end
  note_buffers(self)
  return self
end

return usage
